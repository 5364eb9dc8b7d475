/*
 * lookup.c
 *	  Looking up objects by name.
 *
 * A refusal of HEAD gives no reason.  The key may be missing or unfit for the store, the object
 * unreadable, or the credentials wrong.  Only the last is a fault of the look-up, or else one bad
 * message would block its queue for ever.  Listings tell the cases apart.
 */
#include "postgres.h"

#include "store/cloud/bucket.h"
#include "store/source.h"

static bool
read_head(Call *call, Head *head, Fault *fault)
{
	const HttpRequest *answer = &call->http;
	const char *size = http_answer_header(answer, "x-goog-stored-content-length");

	if (strcmp(http_answer_header(answer, "x-ms-meta-hdi_isfolder"), "true") == 0 ||
		strcmp(http_answer_header(answer, "x-ms-resource-type"), "directory") == 0)
		return fault_set(fault, FAULT_MISSING, "it is a folder, not an object");
	if (size[0] == '\0')
		size = http_answer_header(answer, "content-length");
	head->size = strtoll(size, NULL, 10);
	head->modified = parse_service_time(http_answer_header(answer, "last-modified"));
	strlcpy(head->generation, http_answer_header(answer, "x-goog-generation"),
			sizeof(head->generation));
	return (isdigit((unsigned char) size[0]) &&
			http_parse_etag(http_answer_header(answer, "etag"), head->etag)) ||
		   refusal_of_nonsense(call, fault);
}

static Call *
send_head(Client *client, const ObjectName *name, Fault *fault)
{
	Call *call = call_object(client, "HEAD", name->bucket, name->key, fault);

	if (call != NULL)
		http_send(&call->http);
	return call;
}

static bool
receive_head(Call *call, Head *head, Fault *fault)
{
	bool found = call_finish(call, fault) && read_head(call, head, fault);

	call_free(call);
	return found;
}

bool
bucket_look_up(Client *client, const ObjectName *name, Head *head, Fault *fault)
{
	Call *call = send_head(client, name, fault);

	return call != NULL && receive_head(call, head, fault);
}

/* FAULT_MISSING if the prefix can be listed, and the key is not its first. */
static bool
find_in_listing(Client *client, const char *prefix, const char *key, Head *head, Fault *fault)
{
	Call *call = page_call(client, &(PageRequest){.prefix = prefix, .max_entries = "1"}, fault);
	Page page = {0};
	bool found = call != NULL && page_receive(&page, call, fault);
	size_t count;
	const PageEntry *first = page_entries(&page, &count);

	if (found && (count == 0 || first->is_marker || strcmp(first->key, key) != 0))
		found = fault_set(fault, FAULT_MISSING, "the object does not exist");
	else if (found)
	{
		*head = (Head){.size = first->size, .modified = first->modified};
		strlcpy(head->etag, first->etag, ETAG_SIZE);
	}
	page_free(&page);
	call_free(call);
	return found;
}

/* A policy for one folder lets it be listed only with its slash. */
static bool
find_after_refusal(Client *client, const char *key, Head *head, Fault *fault)
{
	const char *location = url_below(client->origin, client->settings[SETTING_URL]);
	const char *prefixes[] = {key, psprintf("%s/", key),
							  psprintf("%s%s", location, location[0] ? "/" : "")};

	for (size_t i = 0; i < lengthof(prefixes) && fault->kind == FAULT_DENIED; i++)
		if (find_in_listing(client, prefixes[i], key, head, fault))
			return true;
	return false;
}

static Call *
begin_stat(Client *client, const char *url, Fault *fault)
{
	ObjectName name;

	return bucket_name_object(client, url, &name, fault) ? send_head(client, &name, fault) : NULL;
}

static bool
finish_stat(Call *call, const char *url, FileInfo *file, Fault *fault)
{
	Client *client = call->client;
	Head head = {0};

	if (!receive_head(call, &head, fault) &&
		!find_after_refusal(client, url_below(client->origin, url), &head, fault))
		return false;
	*file = (FileInfo){
		.url = pstrdup(url),
		.version = pstrdup(head.etag),
		.size = head.size,
		.modified = timestamp_of(head.modified),
		.complete = true,
	};
	return true;
}

bool
bucket_stat(Store *store, const char *url, FileInfo *file, Fault *fault)
{
	Call *call = begin_stat(((CloudStore *) store)->client, url, fault);

	return call != NULL && finish_stat(call, url, file, fault);
}

int
bucket_stat_many(Store *store, List *urls, FileInfo *files, Fault *fault)
{
	Call **calls = palloc0(list_length(urls) * sizeof(Call *));
	bool failed = false;
	int found = 0;

	for (int i = 0; i < list_length(urls) && !failed; i++)
	{
		calls[i] = begin_stat(((CloudStore *) store)->client, list_nth(urls, i), fault);
		failed = calls[i] == NULL && fault->kind != FAULT_MISSING;
	}
	for (int i = 0; i < list_length(urls); i++)
	{
		if (failed || calls[i] == NULL)
			call_free(calls[i]);
		else if (finish_stat(calls[i], list_nth(urls, i), &files[found], fault))
			found++;
		else
			failed = fault->kind != FAULT_MISSING;
	}
	pfree(calls);
	return failed ? -1 : found;
}
