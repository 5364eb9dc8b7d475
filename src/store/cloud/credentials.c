/*
 * credentials.c
 *	  Keys and tokens: when they are renewed, and what their sources share.
 *
 * A stream makes a new client for each run, to check its rights again.  So that it does not also
 * ask for a new token each time, the process keeps those that expire, by a digest of the settings
 * that got them.
 */
#include "postgres.h"

#include <openssl/sha.h>

#include "store/cloud/credentials.h"
#include "store/cloud/provider.h"

#define KEPT_COUNT 16
#define RENEW_AHEAD_SECONDS 300
#define RENEW_AGAIN_SECONDS 10
#define MAX_FILE_BYTES 65536

/* A metadata service is on the local link: it answers at once, or is not there. */
#define METADATA_TIMEOUT_MS 3000
#define METADATA_RETRIES 2

typedef struct Kept
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	Credentials credentials;
} Kept;

static Kept kept[KEPT_COUNT];

/* The entry for these settings, or else an emptied one.  NULL if memory runs out. */
static Kept *
find_kept(const Client *client)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	Kept *oldest = kept;
	Bytes text = {0};

	for (Setting setting = 0; setting < SETTING_COUNT; setting++)
		bytes_printf(&text, "%s%c", or_else(client->settings[setting], ""), '\0');

	bool hashed = !text.failed && SHA256((unsigned char *) text.data, text.length, digest);

	bytes_free(&text);
	if (!hashed)
		return NULL;
	for (Kept *entry = kept; entry < kept + KEPT_COUNT; entry++)
	{
		if (memcmp(entry->digest, digest, sizeof(digest)) == 0)
			return entry;
		if (entry->credentials.expires_at < oldest->credentials.expires_at)
			oldest = entry;
	}
	memset(oldest, 0, sizeof(Kept));
	memcpy(oldest->digest, digest, sizeof(digest));
	return oldest;
}

/* If the source fails, credentials that have not yet expired serve a little longer. */
static bool
renew(Client *client, Credentials *credentials, time_t now, Fault *fault)
{
	Credentials fresh = {0};

	if (client->provider->obtain_credentials(client, &fresh, fault))
	{
		if (fresh.expires_at != 0)
			fresh.renew_at =
				fresh.expires_at - Min(RENEW_AHEAD_SECONDS, (fresh.expires_at - now) / 2);
		*credentials = fresh;
		return true;
	}
	if (fault->kind == FAULT_INTERRUPTED)
		return false;
	credentials->renew_at = Min(now + RENEW_AGAIN_SECONDS, credentials->expires_at);
	if (now < credentials->expires_at)
		return true;

	Fault cause = *fault;

	fault_set(fault, cause.kind, "could not get credentials for %s: %s", client->provider->name,
			  cause.message);
	return fault_hint(fault, "%s", cause.hint);
}

bool
credentials_ensure(Client *client, bool were_refused, Fault *fault)
{
	time_t now = time(NULL);

	if (client->has_credentials && !were_refused &&
		(client->credentials.expires_at == 0 || now < client->credentials.renew_at))
		return true;

	Kept *entry = find_kept(client);

	if (entry == NULL)
		return fault_out_of_memory(fault);
	if ((were_refused || now >= entry->credentials.renew_at) &&
		!renew(client, &entry->credentials, now, fault))
		return false;
	client->credentials = entry->credentials;
	client->has_credentials = true;
	return true;
}

static bool
copy_whole(char *to, const char *from, size_t size)
{
	return strlcpy(to, or_else(from, ""), size) < size;
}

bool
credentials_set(Credentials *credentials, const char *key_id, const char *secret, const char *token,
				Fault *fault)
{
	return (copy_whole(credentials->key_id, key_id, sizeof(credentials->key_id)) &&
			copy_whole(credentials->secret, secret, sizeof(credentials->secret)) &&
			copy_whole(credentials->token, token, sizeof(credentials->token))) ||
		   fault_set(fault, FAULT_DENIED, "a key or token is too long");
}

const char *
environment(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] ? value : NULL;
}

bool
read_named_file(const char *variable, Bytes *content, Fault *fault)
{
	if (!bytes_reserve(content, MAX_FILE_BYTES))
		return fault_out_of_memory(fault);

	FILE *file = fopen(environment(variable), "re");

	if (file == NULL)
		return fault_set(fault, FAULT_DENIED, "could not open the file that %s names: %s", variable,
						 strerror(errno));
	content->length = fread(content->data, 1, MAX_FILE_BYTES, file);
	fclose(file);
	while (content->length > 0 && isspace((unsigned char) content->data[content->length - 1]))
		content->length--;
	return true;
}

Call *
call_metadata(Client *client, const char *method, const char *base, Fault *fault)
{
	Call *call = call_unsigned(client, method,
							   or_else(client->settings[SETTING_METADATA_ENDPOINT], base), fault);

	if (call == NULL)
		return NULL;
	call->http.avoids_proxy = true;
	call->http.timeout_ms = Min(call->http.timeout_ms, METADATA_TIMEOUT_MS);
	call->http.retries = Min(call->http.retries, METADATA_RETRIES);
	return call;
}

Bytes *
call_form(Call *call)
{
	http_set_header(&call->http, "content-type", "application/x-www-form-urlencoded");
	return &call->http.body;
}
