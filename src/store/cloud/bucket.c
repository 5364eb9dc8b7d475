/*
 * bucket.c
 *	  A bucket as a Store: its bounds, and looking up one object.
 */
#include "postgres.h"

#include "store/cloud/bucket.h"
#include "store/source.h"

/* A key may hold these, but a proxy or a store could resolve them, and Azure takes \ for /. */
bool
key_has_dot_segment(const char *key)
{
	for (size_t length; *key; key += length + (key[length] != '\0'))
	{
		length = strcspn(key, "/\\");
		if (length > 0 && length <= 2 && strspn(key, ".") == length)
			return true;
	}
	return false;
}

const char *
bucket_key(const Client *client, const char *url, Fault *fault)
{
	if (url_below(client->settings[SETTING_URL], url) == NULL)
		fault_set(fault, FAULT_DENIED, "it is not under the server's url");
	else if (key_has_dot_segment(url))
		fault_set(fault, FAULT_MISSING, "a key with \".\" or \"..\" as a folder is not read");
	else
		return url_below(client->origin, url);
	return NULL;
}

bool
bucket_name_object(const Client *client, const char *url, ObjectName *name, Fault *fault)
{
	strlcpy(name->bucket, client->bucket, NAME_SIZE);
	name->key = bucket_key(client, url, fault);
	return name->key != NULL &&
		   (name->key[0] || fault_set(fault, FAULT_MISSING, "it is a bucket, not an object"));
}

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

bool
bucket_look_up(Client *client, const ObjectName *name, Head *head, Fault *fault)
{
	Call *call = call_object(client, "HEAD", name->bucket, name->key, fault);
	bool found = call != NULL && call_finish(call, fault) && read_head(call, head, fault);

	call_free(call);
	return found;
}

Call *
bucket_fetch(Client *client, const ObjectName *name, const char *etag, int64 offset, int64 length,
			 Fault *fault)
{
	Call *call = call_object(client, "GET", name->bucket, name->key, fault);

	if (call == NULL)
		return NULL;
	call->http.offset = offset;
	call->http.length = length;
	call->http.etag = etag;
	http_send(&call->http);
	return call;
}

/* Is this key the first with the prefix?  FAULT_MISSING if a listing can be had, and it is not. */
static bool
is_listed(Client *client, const char *prefix, const char *key, Fault *fault)
{
	Call *call = page_call(client, &(PageRequest){.prefix = prefix, .max_entries = "1"}, fault);
	Page page = {0};
	bool listed = call != NULL && page_receive(&page, call, fault);
	size_t count;
	const PageEntry *first = page_entries(&page, &count);

	if (listed && (count == 0 || strcmp(first->key, key) != 0))
		listed = fault_set(fault, FAULT_MISSING, "the object does not exist");
	page_free(&page);
	call_free(call);
	return listed;
}

/*
 * A refusal of HEAD gives no reason.  It may mean just that there is no such key, or that the
 * region is not yet known.  A listing tells, but a policy for one folder allows that only with its
 * slash.
 */
static bool
look_up_after_refusal(Client *client, const ObjectName *name, Head *head, Fault *fault)
{
	if (is_listed(client, name->key, name->key, fault))
		return bucket_look_up(client, name, head, fault);
	if (fault->kind == FAULT_DENIED)
		is_listed(client, psprintf("%s/", name->key), name->key, fault);
	return false;
}

static bool
bucket_stat(Store *store, const char *url, FileInfo *file, Fault *fault)
{
	Client *client = ((CloudStore *) store)->client;
	ObjectName name;
	Head head;

	if (!bucket_name_object(client, url, &name, fault))
		return false;
	if (!bucket_look_up(client, &name, &head, fault) &&
		!(fault->kind == FAULT_DENIED && client->has_credentials &&
		  look_up_after_refusal(client, &name, &head, fault)))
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

static void
drop_objects_ahead(void *arg)
{
	bucket_will_open(arg, NULL, 0);
}

Store *
cloud_store_create(const StoreConfig *config)
{
	CloudStore *cloud = palloc0(sizeof(CloudStore));

	cloud->store = (Store){
		.list = bucket_list,
		.stat = bucket_stat,
		.open = bucket_open,
		.will_open = bucket_will_open,
		.remove = bucket_remove,
		.move = bucket_move,
	};
	cloud->client = client_create(config);
	dlist_init(&cloud->ahead);

	/* Callbacks run last to first, so this one comes before the client's. */
	cloud->cleanup = (MemoryContextCallback){.func = drop_objects_ahead, .arg = cloud};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &cloud->cleanup);
	return &cloud->store;
}
