/*
 * client.c
 *	  Signed calls to one cloud, with one set of credentials.
 *
 * A call's URL and signature are made anew for each attempt, so that a retry has the time, the
 * token and the region of the moment.
 */
#include "postgres.h"

#include "store/cloud/credentials.h"
#include "store/cloud/provider.h"

#define DEFAULT_TIMEOUT "15"
#define DEFAULT_RETRIES "6"

static void
free_calls(void *arg)
{
	Client *client = arg;
	dlist_mutable_iter iterator;

	dlist_foreach_modify (iterator, &client->calls)
		call_free(dlist_container(Call, node, iterator.cur));
	explicit_bzero(&client->credentials, sizeof(Credentials));
}

static void
parse_origin(Client *client)
{
	const char *url = client->settings[SETTING_URL];
	int length;
	const char *host = http_host(url, &length);

	client->origin = pnstrdup(url, host + length - url);
	client->bucket = pnstrdup(host, strcspn(host, "@/"));
	if (client->config.kind == STORE_AZURE)
	{
		const char *account = strchr(client->origin, '@') + 1;

		client->account = pnstrdup(account, strcspn(account, "."));
		client->domain = account + strlen(client->account) + strlen(".dfs.");
	}
}

Client *
client_create(const StoreConfig *config)
{
	static const Provider *const providers[] = {
		[STORE_S3] = &s3_provider, [STORE_AZURE] = &azure_provider, [STORE_GCS] = &gcs_provider};
	Client *client = palloc0(sizeof(Client));
	const char **settings = client->config.settings;
	const char *region = config->settings[SETTING_REGION];

	client->config = *config;
	for (Setting setting = 0; setting < SETTING_COUNT; setting++)
		if (settings[setting])
			settings[setting] = pstrdup(settings[setting]);
	if (settings[SETTING_TIMEOUT] == NULL)
		settings[SETTING_TIMEOUT] = DEFAULT_TIMEOUT;
	if (settings[SETTING_RETRIES] == NULL)
		settings[SETTING_RETRIES] = DEFAULT_RETRIES;
	if (region == NULL)
		region = config->kind == STORE_GCS ? "auto" : "us-east-1";
	strlcpy(client->region, region, NAME_SIZE);
	client->settings = settings;
	client->provider = providers[config->kind];
	parse_origin(client);
	dlist_init(&client->calls);
	client->cleanup = (MemoryContextCallback){.func = free_calls, .arg = client};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &client->cleanup);
	return client;
}

static void
prepare_attempt(HttpRequest *request)
{
	Call *call = (Call *) request;
	Bytes *url = &request->url;

	bytes_set_text(url, call->base ? call->base : "");
	if (call->base == NULL)
		call->client->provider->append_bucket_url(call->client, call->bucket, url);
	bytes_append(url, call->path.data, call->path.length);
	if (call->query.length > 0)
		bytes_printf(url, "?%s", bytes_text(&call->query));
	url->failed |= call->path.failed || call->query.failed;
	if (call->is_signed)
		call->client->provider->sign(call);
}

/* AWS says these with status 400, and a copy that fails after it has begun with 200. */
static bool
is_transient(HttpRequest *request)
{
	static const char *const codes[] = {"RequestTimeout", "Throttl", "InternalError", "SlowDown",
										"IDPCommunicationError"};
	char code[NAME_SIZE];

	if (request->status != 400 && request->status != 403 && strcmp(request->method, "PUT") != 0)
		return false;
	refusal_code(request, code);
	for (size_t i = 0; i < lengthof(codes); i++)
		if (strstr(code, codes[i]))
			return true;
	return false;
}

Call *
call_unsigned(Client *client, const char *method, const char *base, Fault *fault)
{
	Call *call = calloc(1, sizeof(Call));

	if (call == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	call->http.method = method;
	call->http.timeout_ms = (int) strtol(client->settings[SETTING_TIMEOUT], NULL, 10) * 1000;
	call->http.retries = (int) strtol(client->settings[SETTING_RETRIES], NULL, 10);
	call->http.ca_file = client->settings[SETTING_CA_FILE];
	call->http.prepare = prepare_attempt;
	call->http.is_transient = is_transient;
	call->client = client;
	call->base = base;
	dlist_push_tail(&client->calls, &call->node);
	return call;
}

Call *
call_service(Client *client, const char *method, const char *base, Fault *fault)
{
	if (!credentials_ensure(client, false, fault))
		return NULL;

	Call *call = call_unsigned(client, method, base, fault);

	if (call != NULL)
		call->is_signed = true;
	return call;
}

Call *
call_object(Client *client, const char *method, const char *bucket, const char *key, Fault *fault)
{
	Call *call = call_service(client, method, NULL, fault);

	if (call == NULL)
		return NULL;
	strlcpy(call->bucket, bucket, NAME_SIZE);
	if (key == NULL)
		return call;
	bytes_append_char(&call->path, '/');
	append_percent_encoded(&call->path, key, "/");

	/* Else Google would decompress what was stored with a Content-Encoding, and ignore ranges. */
	if (client->config.kind == STORE_GCS)
		http_set_header(&call->http, "accept-encoding", "gzip");
	return call;
}

/* Learns the region if none was given, or replaces a token that may have been withdrawn. */
static bool
is_worth_repeating(Call *call)
{
	Client *client = call->client;
	char code[NAME_SIZE];
	char region[NAME_SIZE];
	Fault ignored;

	if (!call->is_signed || call->was_repeated || call->http.fault.kind != FAULT_NONE)
		return false;
	if (client->settings[SETTING_REGION] == NULL && refusal_region(call, region))
	{
		strlcpy(client->region, region, NAME_SIZE);
		return true;
	}
	refusal_code(&call->http, code);
	return client->credentials.expires_at != 0 &&
		   (call->http.status == 401 || strstr(code, "Token") ||
			strcmp(code, "AuthenticationFailed") == 0) &&
		   credentials_ensure(client, true, &ignored);
}

bool
call_await(Call *call, size_t content, Fault *fault)
{
	HttpRequest *request = &call->http;

	if (request->state == HTTP_NEW)
		http_send(request);
	while (http_wait(request, content, HTTP_FOR_EVER, fault))
	{
		if (request->content.length >= content || http_is_success(request))
			return true;
		if (!is_worth_repeating(call))
			return refusal_explain(call, fault);
		call->was_repeated = true;
		http_send(request);
	}
	return false;
}

void
call_free(Call *call)
{
	if (call == NULL)
		return;
	dlist_delete(&call->node);
	http_release(&call->http);
	bytes_free(&call->path);
	bytes_free(&call->query);
	free(call);
}

bool
call_run(Call *call, Fault *fault)
{
	bool succeeded = call_finish(call, fault);

	call_free(call);
	return succeeded;
}

json_object *
call_run_for_json(Call *call, Fault *fault)
{
	json_object *answer = NULL;

	if (call_finish(call, fault) &&
		(answer = json_tokener_parse(bytes_text(&call->http.content))) == NULL)
		refusal_of_nonsense(call, fault);
	call_free(call);
	return answer;
}
