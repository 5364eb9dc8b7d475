/*
 * oauth.c
 *	  Credentials for Azure and Google: keys as they are, or tokens that are exchanged for them.
 *
 * The address of a token service never comes from a user mapping, not even from the "token_uri" of
 * a service account's key: whoever may write a mapping could aim the server at any host.
 */
#include "postgres.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "store/cloud/credentials.h"

#define AZURE_METADATA "http://169.254.169.254"
#define AZURE_RESOURCE "https://storage.azure.com/"
#define GOOGLE_METADATA "http://metadata.google.internal"
#define GOOGLE_TOKENS "https://oauth2.googleapis.com"
#define GOOGLE_SCOPE "https://www.googleapis.com/auth/cloud-platform"
#define ASSERTION_SECONDS 3600

static bool
take_token(Call *call, Credentials *credentials, Fault *fault)
{
	json_object *answer = call_run_for_json(call, fault);
	const char *token = json_text_at(answer, "access_token");
	bool taken = answer != NULL &&
				 (token[0] || fault_set(fault, FAULT_DENIED, "the answer holds no token")) &&
				 credentials_set(credentials, NULL, NULL, token, fault);

	credentials->expires_at = time(NULL) + json_object_get_int(json_at(answer, "expires_in"));
	json_object_put(answer);
	return taken;
}

static const char *
azure_authority(const Client *client)
{
	if (client->settings[SETTING_TOKEN_ENDPOINT])
		return client->settings[SETTING_TOKEN_ENDPOINT];
	if (strcmp(client->domain, "core.usgovcloudapi.net") == 0)
		return "https://login.microsoftonline.us";
	if (strcmp(client->domain, "core.chinacloudapi.cn") == 0)
		return "https://login.chinacloudapi.cn";
	return "https://login.microsoftonline.com";
}

/* A service principal proves itself by a secret, or by another issuer's assertion. */
static bool
from_entra(Client *client, const char *tenant, const char *client_id, const char *secret,
		   const char *assertion, Credentials *credentials, Fault *fault)
{
	Call *call = call_unsigned(client, "POST", azure_authority(client), fault);

	if (call == NULL)
		return false;

	Bytes *form = call_form(call);

	bytes_printf(&call->path, "/%s/oauth2/v2.0/token", tenant);
	append_parameter(form, "grant_type", "client_credentials");
	append_parameter(form, "scope", AZURE_RESOURCE ".default");
	append_parameter(form, "client_id", client_id);
	append_parameter(form, "client_secret", secret);
	append_parameter(form, "client_assertion", assertion);
	if (assertion)
		append_parameter(form, "client_assertion_type",
						 "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
	return take_token(call, credentials, fault);
}

/* Azure's metadata service gives these while it is being updated. */
static bool
is_updating(HttpRequest *request)
{
	return request->status == 404 || request->status == 410;
}

static bool
from_azure_machine(Client *client, Credentials *credentials, Fault *fault)
{
	const char *tenant = environment("AZURE_TENANT_ID");
	const char *client_id = environment("AZURE_CLIENT_ID");
	const char *secret = environment("AZURE_CLIENT_SECRET");

	if (tenant && client_id && secret)
		return from_entra(client, tenant, client_id, secret, NULL, credentials, fault);
	if (tenant && client_id && environment("AZURE_FEDERATED_TOKEN_FILE"))
	{
		Bytes assertion = {0};
		bool taken =
			read_named_file("AZURE_FEDERATED_TOKEN_FILE", &assertion, fault) &&
			from_entra(client, tenant, client_id, NULL, bytes_text(&assertion), credentials, fault);

		bytes_free(&assertion);
		return taken;
	}

	Call *call = call_metadata(client, "GET", AZURE_METADATA, fault);

	if (call == NULL)
		return false;
	bytes_set_text(&call->path, "/metadata/identity/oauth2/token");
	append_parameter(&call->query, "api-version", "2018-02-01");
	append_parameter(&call->query, "client_id", client_id);
	append_parameter(&call->query, "resource", AZURE_RESOURCE);
	http_set_header(&call->http, "metadata", "true");
	call->http.is_transient = is_updating;
	return take_token(call, credentials, fault);
}

bool
azure_credentials(Client *client, Credentials *credentials, Fault *fault)
{
	const char *const *settings = client->settings;
	const char *sas = settings[SETTING_SAS_TOKEN];

	if (settings[SETTING_CLIENT_SECRET])
		return from_entra(client, settings[SETTING_TENANT_ID], settings[SETTING_CLIENT_ID],
						  settings[SETTING_CLIENT_SECRET], NULL, credentials, fault);
	if (settings[SETTING_ACCOUNT_KEY] || sas || !settings[SETTING_MACHINE_CREDENTIALS])
		return credentials_set(credentials, NULL, settings[SETTING_ACCOUNT_KEY],
							   sas && sas[0] == '?' ? sas + 1 : sas, fault);
	return from_azure_machine(client, credentials, fault);
}

static void
append_base64url(Bytes *out, const void *data, size_t length)
{
	size_t start = out->length;

	append_base64(out, data, length);
	while (out->length > start && out->data[out->length - 1] == '=')
		out->length--;
	for (size_t i = start; i < out->length; i++)
		if (out->data[i] == '+' || out->data[i] == '/')
			out->data[i] = out->data[i] == '+' ? '-' : '_';
}

static bool
append_rsa_signature(Bytes *jwt, const char *pem)
{
	BIO *input = BIO_new_mem_buf(pem, -1);

	/* Without a pass phrase of ours, OpenSSL would ask for one at the terminal. */
	EVP_PKEY *key = input ? PEM_read_bio_PrivateKey(input, NULL, NULL, "") : NULL;
	EVP_MD_CTX *signer = EVP_MD_CTX_new();
	unsigned char signature[1024];
	size_t length = sizeof(signature);
	bool is_signed =
		key && signer && EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) == 1 &&
		EVP_DigestSign(signer, signature, &length, (unsigned char *) jwt->data, jwt->length) == 1;

	if (is_signed)
	{
		bytes_append_char(jwt, '.');
		append_base64url(jwt, signature, length);
	}
	EVP_MD_CTX_free(signer);
	EVP_PKEY_free(key);
	BIO_free(input);
	ERR_clear_error();
	return is_signed;
}

static bool
make_assertion(const char *key_json, Bytes *jwt, Fault *fault)
{
	static const char header[] = "{\"alg\":\"RS256\",\"typ\":\"JWT\"}";
	json_object *key = json_tokener_parse(key_json);
	json_object *issuer = json_at(key, "client_email");
	int64 now = time(NULL);
	Bytes claims = {0};

	bytes_printf(&claims,
				 "{\"iss\":%s,\"scope\":\"" GOOGLE_SCOPE "\",\"aud\":\"" GOOGLE_TOKENS "/token\","
				 "\"iat\":" INT64_FORMAT ",\"exp\":" INT64_FORMAT "}",
				 json_object_to_json_string(issuer), now, now + ASSERTION_SECONDS);
	append_base64url(jwt, header, strlen(header));
	bytes_append_char(jwt, '.');
	append_base64url(jwt, claims.data, claims.length);

	bool made = issuer != NULL && append_rsa_signature(jwt, json_text_at(key, "private_key"));

	bytes_free(&claims);
	json_object_put(key);
	if (made)
		return true;
	fault_set(fault, FAULT_DENIED, "the service account's key is not valid");
	return fault_hint(fault, "It is the whole JSON file, with client_email and private_key.");
}

static bool
from_service_account(Client *client, const char *key_json, Credentials *credentials, Fault *fault)
{
	const char *base = or_else(client->settings[SETTING_TOKEN_ENDPOINT], GOOGLE_TOKENS);
	Bytes jwt = {0};
	Call *call =
		make_assertion(key_json, &jwt, fault) ? call_unsigned(client, "POST", base, fault) : NULL;

	if (call != NULL)
	{
		Bytes *form = call_form(call);

		bytes_set_text(&call->path, "/token");
		append_parameter(form, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
		append_parameter(form, "assertion", bytes_text(&jwt));
	}
	bytes_free(&jwt);
	return call != NULL && take_token(call, credentials, fault);
}

static bool
from_google_machine(Client *client, Credentials *credentials, Fault *fault)
{
	if (environment("GOOGLE_APPLICATION_CREDENTIALS"))
	{
		Bytes key = {0};
		bool taken = read_named_file("GOOGLE_APPLICATION_CREDENTIALS", &key, fault) &&
					 from_service_account(client, bytes_text(&key), credentials, fault);

		bytes_free(&key);
		return taken;
	}

	Call *call = call_metadata(client, "GET", GOOGLE_METADATA, fault);

	if (call == NULL)
		return false;
	bytes_set_text(&call->path, "/computeMetadata/v1/instance/service-accounts/default/token");
	http_set_header(&call->http, "metadata-flavor", "Google");
	return take_token(call, credentials, fault);
}

bool
google_credentials(Client *client, Credentials *credentials, Fault *fault)
{
	const char *const *settings = client->settings;

	if (settings[SETTING_SERVICE_ACCOUNT_KEY])
		return from_service_account(client, settings[SETTING_SERVICE_ACCOUNT_KEY], credentials,
									fault);
	if (settings[SETTING_ACCESS_KEY_ID] || !settings[SETTING_MACHINE_CREDENTIALS])
		return credentials_set(credentials, settings[SETTING_ACCESS_KEY_ID],
							   settings[SETTING_SECRET_ACCESS_KEY], NULL, fault);
	return from_google_machine(client, credentials, fault);
}
