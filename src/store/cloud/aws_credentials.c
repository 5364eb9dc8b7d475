/*
 * aws_credentials.c
 *	  Keys for AWS: the user mapping's, or else the machine's, in the order of AWS's own tools.
 */
#include "postgres.h"

#include "store/cloud/aws.h"
#include "store/cloud/credentials.h"

#define INSTANCE_METADATA "http://169.254.169.254"
#define CONTAINER_METADATA "http://169.254.170.2"
#define ROLES_PATH "/latest/meta-data/iam/security-credentials/"

static bool
check_temporary_keys(Credentials *credentials, const char *expiration, Fault *fault)
{
	credentials->expires_at = parse_service_time(expiration);
	return (credentials->key_id[0] && credentials->secret[0] && credentials->expires_at > 0) ||
		   fault_set(fault, FAULT_DENIED, "the answer holds no keys");
}

static bool
take_json_keys(Call *call, Credentials *credentials, Fault *fault)
{
	json_object *answer = call_run_for_json(call, fault);
	bool taken = answer != NULL &&
				 credentials_set(credentials, json_text_at(answer, "AccessKeyId"),
								 json_text_at(answer, "SecretAccessKey"),
								 json_text_at(answer, "Token"), fault) &&
				 check_temporary_keys(credentials, json_text_at(answer, "Expiration"), fault);

	json_object_put(answer);
	return taken;
}

static bool
take_xml_keys(const Bytes *answer, Credentials *credentials, Fault *fault)
{
	char expiration[NAME_SIZE];

	xml_find(answer, "AccessKeyId", credentials->key_id, sizeof(credentials->key_id));
	xml_find(answer, "SecretAccessKey", credentials->secret, sizeof(credentials->secret));
	xml_find(answer, "SessionToken", credentials->token, sizeof(credentials->token));
	xml_find(answer, "Expiration", expiration, sizeof(expiration));
	return check_temporary_keys(credentials, expiration, fault);
}

static bool
from_web_identity(Client *client, Credentials *credentials, Fault *fault)
{
	char sts[2 * NAME_SIZE];
	Bytes token = {0};
	Call *call = NULL;

	snprintf(sts, sizeof(sts), "https://sts.%s.%s", client->region, aws_domain(client->region));
	if (read_named_file("AWS_WEB_IDENTITY_TOKEN_FILE", &token, fault))
		call = call_unsigned(client, "POST", or_else(client->settings[SETTING_TOKEN_ENDPOINT], sts),
							 fault);
	if (call != NULL)
	{
		Bytes *form = call_form(call);

		append_parameter(form, "Action", "AssumeRoleWithWebIdentity");
		append_parameter(form, "Version", "2011-06-15");
		append_parameter(form, "RoleArn", environment("AWS_ROLE_ARN"));
		append_parameter(form, "RoleSessionName",
						 or_else(environment("AWS_ROLE_SESSION_NAME"), "pg_autoloader"));
		append_parameter(form, "WebIdentityToken", bytes_text(&token));
	}

	bool taken = call != NULL && call_finish(call, fault) &&
				 take_xml_keys(&call->http.content, credentials, fault);

	bytes_free(&token);
	call_free(call);
	return taken;
}

static bool
from_container(Client *client, Credentials *credentials, Fault *fault)
{
	const char *path = environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
	const char *base =
		path ? CONTAINER_METADATA : environment("AWS_CONTAINER_CREDENTIALS_FULL_URI");
	Bytes token = {0};
	Call *call = NULL;

	bytes_set_text(&token, or_else(environment("AWS_CONTAINER_AUTHORIZATION_TOKEN"), ""));
	if (environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") == NULL ||
		read_named_file("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", &token, fault))
		call = call_metadata(client, "GET", base, fault);
	if (call != NULL)
	{
		bytes_set_text(&call->path, or_else(path, ""));
		http_set_header(&call->http, "authorization", "%s", bytes_text(&token));
	}
	bytes_free(&token);
	return call != NULL && take_json_keys(call, credentials, fault);
}

static Call *
ask_instance(Client *client, Call *session, const char *role, Fault *fault)
{
	Call *call = call_metadata(client, "GET", INSTANCE_METADATA, fault);

	if (call == NULL)
		return NULL;
	bytes_set_text(&call->path, ROLES_PATH);
	append_percent_encoded(&call->path, role, "+=,@");
	http_set_header(&call->http, "x-aws-ec2-metadata-token", "%s",
					bytes_text(&session->http.content));
	return call;
}

/* Version 2 of the service: a session, the role's name, and then its keys. */
static bool
from_instance(Client *client, Credentials *credentials, Fault *fault)
{
	Call *session = call_metadata(client, "PUT", INSTANCE_METADATA, fault);
	Call *role = NULL;
	Call *keys = NULL;

	if (session == NULL)
		return false;
	bytes_set_text(&session->path, "/latest/api/token");
	http_set_header(&session->http, "x-aws-ec2-metadata-token-ttl-seconds", "300");
	if (call_finish(session, fault))
		role = ask_instance(client, session, "", fault);
	if (role != NULL && call_finish(role, fault))
		keys = ask_instance(client, session, bytes_text(&role->http.content), fault);
	call_free(session);
	call_free(role);
	return keys != NULL && take_json_keys(keys, credentials, fault);
}

bool
aws_credentials(Client *client, Credentials *credentials, Fault *fault)
{
	const char *const *settings = client->settings;

	if (settings[SETTING_ACCESS_KEY_ID] || !settings[SETTING_MACHINE_CREDENTIALS])
		return credentials_set(credentials, settings[SETTING_ACCESS_KEY_ID],
							   settings[SETTING_SECRET_ACCESS_KEY], settings[SETTING_SESSION_TOKEN],
							   fault);
	if (environment("AWS_ACCESS_KEY_ID") && environment("AWS_SECRET_ACCESS_KEY"))
		return credentials_set(credentials, environment("AWS_ACCESS_KEY_ID"),
							   environment("AWS_SECRET_ACCESS_KEY"),
							   environment("AWS_SESSION_TOKEN"), fault);
	if (environment("AWS_WEB_IDENTITY_TOKEN_FILE") && environment("AWS_ROLE_ARN"))
		return from_web_identity(client, credentials, fault);
	if (environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
		environment("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
		return from_container(client, credentials, fault);
	if (settings[SETTING_METADATA_ENDPOINT] == NULL &&
		pg_strcasecmp(or_else(environment("AWS_EC2_METADATA_DISABLED"), ""), "true") == 0)
		return fault_set(fault, FAULT_DENIED,
						 "the environment holds none, and AWS_EC2_METADATA_DISABLED is set");
	return from_instance(client, credentials, fault);
}
