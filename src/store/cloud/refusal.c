/*
 * refusal.c
 *	  From a service's error to a fault that says what to put right.
 *
 * Error pages quote tokens and signed strings, so of a page only its code is ever repeated.
 */
#include "postgres.h"

#include "store/cloud/provider.h"

#define CHECK_MAPPING "Check the user mapping for this server."

static const struct
{
	const char *code;
	FaultKind kind;
	const char *meaning;
	const char *hint;
} known_codes[] = {
	{"NoSuchBucket", FAULT_MISSING, "the bucket does not exist",
	 "Check the server's options \"url\" and \"endpoint\"."},
	{"ContainerNotFound", FAULT_MISSING, "the container does not exist",
	 "Check the server's options \"url\" and \"account_name\"."},
	{"InvalidAccessKeyId", FAULT_DENIED, "the access key ID is not known", CHECK_MAPPING},
	{"InvalidClientTokenId", FAULT_DENIED, "the access key ID or session token is not known",
	 CHECK_MAPPING},
	{"SignatureDoesNotMatch", FAULT_DENIED, "the secret access key is wrong", CHECK_MAPPING},
	{"ExpiredToken", FAULT_DENIED, "the session token has expired", CHECK_MAPPING},
	{"InvalidToken", FAULT_DENIED, "the session token is not valid", CHECK_MAPPING},
	{"InvalidTokenId", FAULT_DENIED, "the session token is not valid", CHECK_MAPPING},
	{"AuthenticationFailed", FAULT_DENIED, "the key or token is wrong or has expired",
	 CHECK_MAPPING},
	{"AuthorizationFailure", FAULT_DENIED, "the key, token or network is not accepted",
	 "Check the user mapping for this server, and the storage account's firewall."},
	{"invalid_client", FAULT_DENIED, "the client ID or secret is wrong", CHECK_MAPPING},
	{"invalid_grant", FAULT_DENIED, "the key is not accepted", CHECK_MAPPING},
	{"RequestTimeTooSkewed", FAULT_DENIED, "this machine's clock is wrong", ""},
	{"InvalidObjectState", FAULT_UNSUPPORTED, "the object is archived", "Restore it first."},
	{"BlobArchived", FAULT_UNSUPPORTED, "the object is archived", "Rehydrate it first."},
	{"QueueDoesNotExist", FAULT_MISSING, "the queue does not exist", ""},
	{"QueueNotFound", FAULT_MISSING, "the queue does not exist", ""},
};

/* The three places are AWS's, Google's and OAuth's. */
static void
find_json_code(Bytes *page, char code[NAME_SIZE])
{
	json_object *error = json_tokener_parse(bytes_text(page));
	const char *text = json_text_at(error, "__type");

	if (strchr(text, '#'))
		text = strchr(text, '#') + 1;
	if (text[0] == '\0')
		text = json_text_at(error, "error.status");
	strlcpy(code, text[0] ? text : json_text_at(error, "error"), NAME_SIZE);
	json_object_put(error);
}

void
refusal_code(HttpRequest *request, char code[NAME_SIZE])
{
	Bytes *page = request->status / 100 == 2 ? &request->content : &request->error_page;

	strlcpy(code, http_answer_header(request, "x-ms-error-code"), NAME_SIZE);
	if (code[0] == '\0' && !xml_find(page, "Code", code, NAME_SIZE))
		find_json_code(page, code);
	if (!is_plain_name(code, "._") || strlen(code) > 64)
		code[0] = '\0';
}

bool
refusal_region(Call *call, char region[NAME_SIZE])
{
	HttpRequest *request = &call->http;

	if (call->base != NULL || (request->status != 400 && request->status / 100 != 3))
		return false;
	strlcpy(region, http_answer_header(request, "x-amz-bucket-region"), NAME_SIZE);
	if (region[0] == '\0')
		xml_find(&request->error_page, "Region", region, NAME_SIZE);

	/* Another call may have taught the client since this one was signed. */
	const char *signed_region = strchr(http_header(request, "authorization"), '/');

	return is_plain_name(region, "-") &&
		   (signed_region ? !strstr(signed_region, region) : request->status != 400);
}

static bool
explain_status(Call *call, const char *answer, Fault *fault)
{
	const Credentials *credentials = &call->client->credentials;
	long status = call->http.status;

	if (status == 412 || status == 416)
		return fault_set(fault, FAULT_REWRITTEN, "the object was replaced after it was listed");
	if (status == 404 && call->is_signed)
		return fault_set(fault, FAULT_MISSING, "the %s does not exist (%s)",
						 call->base			 ? "queue"
						 : call->path.length ? "object"
											 : "bucket",
						 answer);
	if (status / 100 == 3)
	{
		fault_set(fault, FAULT_DENIED, "the request was redirected (%s)", answer);
		return fault_hint(fault, "Redirects are not followed. Check the server's options "
								 "\"region\" and \"endpoint\".");
	}
	if (status != 401 && status != 403)
		return fault_set(fault,
						 status / 100 == 4 && status != 408 && status != 429 ? FAULT_DENIED
																			 : FAULT_TRANSIENT,
						 "the request failed (%s)", answer);
	fault_set(fault, FAULT_DENIED, "access is denied (%s)", answer);
	if (call->is_signed && credentials->secret[0] == '\0' && credentials->token[0] == '\0')
		return fault_hint(fault, "The request was anonymous. Give credentials with CREATE USER "
								 "MAPPING for this role and server.");
	return fault_hint(fault, "Check the credentials, and the rights that they have in %s.",
					  call->client->provider->name);
}

bool
refusal_explain(Call *call, Fault *fault)
{
	HttpRequest *request = &call->http;
	char code[NAME_SIZE];
	char region[NAME_SIZE];
	char answer[NAME_SIZE];
	int length;
	const char *host = http_host(bytes_text(&request->url), &length);

	if (request->fault.kind != FAULT_NONE)
	{
		*fault = request->fault;
		return false;
	}
	if (refusal_region(call, region))
	{
		fault_set(fault, FAULT_DENIED, "the bucket is in region \"%s\", not \"%s\"", region,
				  call->client->region);
		return fault_hint(fault, "Set the server's option \"region\" to '%s'.", region);
	}
	refusal_code(request, code);
	snprintf(answer, sizeof(answer), "%.*s answered %ld%s%s", length, host, request->status,
			 code[0] ? " " : "", code);
	for (size_t i = 0; i < lengthof(known_codes); i++)
		if (strcmp(code, known_codes[i].code) == 0)
		{
			fault_set(fault, known_codes[i].kind, "%s (%s)", known_codes[i].meaning, answer);
			return fault_hint(fault, "%s", known_codes[i].hint);
		}
	return explain_status(call, answer, fault);
}

bool
refusal_of_nonsense(Call *call, Fault *fault)
{
	int length;
	const char *host = http_host(bytes_text(&call->http.url), &length);

	fault_set(fault, FAULT_TRANSIENT, "the answer from \"%.*s\" is not one that %s gives", length,
			  host, call->client->provider->name);
	return fault_hint(fault, "Check the server's endpoints.");
}
