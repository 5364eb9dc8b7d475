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

/* A destination may be in another bucket, but the store itself must be able to copy to it. */
static bool
name_destination(const Client *client, const char *url, ObjectName *name, Fault *fault)
{
	int length;
	size_t scheme_length = http_host(client->origin, &length) - client->origin;
	const char *account = client->origin + scheme_length + strlen(client->bucket);

	if (strncmp(url, client->origin, scheme_length) == 0 && !key_has_dot_segment(url))
	{
		const char *bucket = url + scheme_length;
		size_t bucket_length = strcspn(bucket, "@/");
		const char *rest = bucket + bucket_length;

		strlcpy(name->bucket, bucket, Min(bucket_length + 1, NAME_SIZE));
		if (strncmp(rest, account, strlen(account)) == 0 && rest[strlen(account)] == '/')
		{
			name->key = rest + strlen(account) + 1;
			return true;
		}
	}
	return fault_set(fault, FAULT_OPTION, "the destination is not in the same %s",
					 client->account ? "storage account" : "store");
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
	if (!name_destination(client, destination, &to, fault) ||
		!find_version(client, file, &from, &original, fault))
		return false;
	if (ensure_copy(client, &from, &original, &to, fault))
		return bucket_remove(store, file, fault);

	/* It is the destination that is missing, and the file is still to be moved. */
	if (fault->kind == FAULT_MISSING)
		fault->kind = FAULT_DENIED;
	return false;
}
