/*
 * archive.c
 *	  Deleting and moving one version of an object.
 *
 * A move is a copy inside the store and then a deletion, each bound to the version.  It replaces
 * nothing.  If it was interrupted between the two, the same bytes are found at the destination.
 */
#include "postgres.h"

#include "base/limits.h"
#include "store/cloud/bucket.h"

#define TAKEN "another object is at the destination"
#define COMPARED_AT_ONCE ((int64) (8 * MEGABYTE))

/* A destination may be in another bucket, of a store that bucket_can_move_to() allows. */
static bool
name_destination(const char *url, ObjectName *name, Fault *fault)
{
	int length;
	const char *host = http_host(url, &length);

	strlcpy(name->bucket, host, Min(strcspn(host, "@/") + 1, NAME_SIZE));
	name->key = host + length + (host[length] == '/');
	return (name->key[0] && !key_has_dot_segment(name->key)) ||
		   fault_set(fault, FAULT_OPTION, "the destination is no name for an object");
}

/* Looked at first, since not every store heeds the condition on a DELETE. */
static bool
find_version(Client *client, const FileInfo *file, ObjectName *name, Head *head, Fault *fault)
{
	return bucket_name_object(client, file->url, name, fault) &&
		   bucket_look_up(client, name, head, fault) &&
		   (strcmp(head->etag, file->version) == 0 ||
			fault_set(fault, FAULT_REWRITTEN, "the object was replaced after it was loaded"));
}

bool
bucket_remove(Store *store, const FileInfo *file, Fault *fault)
{
	Client *client = ((CloudStore *) store)->client;
	ObjectName name;
	Head head;

	if (!find_version(client, file, &name, &head, fault))
		return false;

	Call *call = call_object(client, "DELETE", name.bucket, name.key, fault);

	if (call == NULL)
		return false;
	if (head.generation[0] && client->config.kind == STORE_GCS)
		http_set_header(&call->http, "x-goog-if-generation-match", "%s", head.generation);
	else
		http_set_header(&call->http, "if-match", "\"%s\"", head.etag);

	/* An attempt whose answer was lost may have deleted it. */
	return call_run(call, fault) || fault->kind == FAULT_MISSING;
}

static bool
compare_range(Call *const calls[2], int64 length, Fault *fault)
{
	return call_finish(calls[0], fault) && call_finish(calls[1], fault) &&
		   (memcmp(calls[0]->http.content.data, calls[1]->http.content.data, length) == 0 ||
			fault_set(fault, FAULT_DENIED, TAKEN));
}

/* A copy need not keep its ETag, so only the bytes can tell. */
static bool
is_copy(Client *client, const ObjectName *from, const Head *original, const ObjectName *to,
		const Head *copy, Fault *fault)
{
	bool same = original->size == copy->size || fault_set(fault, FAULT_DENIED, TAKEN);

	for (int64 offset = 0; same && offset < copy->size; offset += COMPARED_AT_ONCE)
	{
		int64 length = Min(COMPARED_AT_ONCE, copy->size - offset);
		Call *calls[] = {bucket_fetch(client, from, original->etag, offset, length, fault),
						 bucket_fetch(client, to, copy->etag, offset, length, fault)};

		same = calls[0] && calls[1] && compare_range(calls, length, fault);
		call_free(calls[0]);
		call_free(calls[1]);
	}
	return same;
}

static bool
ensure_copy(Client *client, const ObjectName *from, const Head *original, const ObjectName *to,
			Fault *fault)
{
	Head copy;

	if (bucket_look_up(client, to, &copy, fault))
		return is_copy(client, from, original, to, &copy, fault);
	return fault->kind == FAULT_MISSING &&
		   client->provider->copy(client, from, original, to, fault);
}

bool
bucket_move(Store *store, const FileInfo *file, const char *destination, Fault *fault)
{
	Client *client = ((CloudStore *) store)->client;
	ObjectName from;
	ObjectName to;
	Head original;

	if (strcmp(destination, file->url) == 0)
		return fault_set(fault, FAULT_DENIED, TAKEN);
	if (!name_destination(destination, &to, fault) ||
		!find_version(client, file, &from, &original, fault))
		return false;
	if (ensure_copy(client, &from, &original, &to, fault))
		return bucket_remove(store, file, fault);

	/* It is the destination that is missing, and the file is still to be moved. */
	if (fault->kind == FAULT_MISSING)
		fault->kind = FAULT_DENIED;
	return false;
}

bool
bucket_is_copy(Store *store, const FileInfo *file, const char *destination)
{
	Client *client = ((CloudStore *) store)->client;
	ObjectName from;
	ObjectName to;
	Head original;
	Head copy;
	Fault ignored;

	return name_destination(destination, &to, &ignored) &&
		   find_version(client, file, &from, &original, &ignored) &&
		   bucket_look_up(client, &to, &copy, &ignored) &&
		   is_copy(client, &from, &original, &to, &copy, &ignored);
}

static bool
have_same(const Client *a, const Client *b, Setting setting)
{
	return strcmp(or_else(a->settings[setting], ""), or_else(b->settings[setting], "")) == 0;
}

/* The copy is made with this store's credentials, which must not reach where the other's do not. */
bool
bucket_can_move_to(Store *store, Store *other)
{
	const Client *a = ((CloudStore *) store)->client;
	const Client *b = ((CloudStore *) other)->client;

	for (Setting setting = FIRST_MAPPING_SETTING; setting < SETTING_COUNT; setting++)
		if (!have_same(a, b, setting))
			return false;
	return a->provider == b->provider && have_same(a, b, SETTING_ENDPOINT) &&
		   have_same(a, b, SETTING_MACHINE_CREDENTIALS) &&
		   strcmp(or_else(a->account, ""), or_else(b->account, "")) == 0;
}
