/*
 * bucket.c
 *	  A bucket as a Store: its bounds, and looking up, moving and deleting one object.
 */
#include "postgres.h"

#include "store/cloud/bucket.h"
#include "store/source.h"

/* What a HEAD request tells. */
typedef struct Head
{
	char etag[ETAG_SIZE];
	char generation[32]; /* Google's; else "" */
	int64 size;
	time_t modified;
} Head;

/* A key may hold these, but a proxy or a store could resolve them, and Azure takes \ for /. */
static bool
has_dot_segment(const char *key)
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
	else if (has_dot_segment(url))
		fault_set(fault, FAULT_MISSING, "a key with \".\" or \"..\" as a folder is not read");
	else
		return url_below(client->origin, url);
	return NULL;
}

static bool
name_object(const Client *client, const char *url, ObjectName *name, Fault *fault)
{
	strlcpy(name->bucket, client->bucket, NAME_SIZE);
	name->key = bucket_key(client, url, fault);
	return name->key != NULL &&
		   (name->key[0] || fault_set(fault, FAULT_MISSING, "it is a bucket, not an object"));
}

/* A destination may be in another bucket, but the store itself must be able to copy to it. */
static bool
name_destination(const Client *client, const char *url, ObjectName *name, Fault *fault)
{
	int length;
	size_t scheme_length = http_host(client->origin, &length) - client->origin;
	const char *account = client->origin + scheme_length + strlen(client->bucket);

	if (strncmp(url, client->origin, scheme_length) == 0 && !has_dot_segment(url))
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

static bool
look_up(Client *client, const ObjectName *name, Head *head, Fault *fault)
{
	Call *call = call_object(client, "HEAD", name->bucket, name->key, fault);
	bool found = call != NULL && call_finish(call, fault) && read_head(call, head, fault);

	call_free(call);
	return found;
}

/* Sets the fault: the listing's own, or else one that says whether this key is in it. */
static bool
probe_listing(Client *client, const char *prefix, const char *key, Fault *fault)
{
	Call *call = page_call(client, &(PageRequest){.prefix = prefix, .max_entries = "1"}, fault);
	Page page = {0};
	bool listed = call != NULL && page_receive(&page, call, fault);
	size_t count;
	const PageEntry *first = page_entries(&page, &count);

	if (listed && count > 0 && strcmp(first->key, key) == 0)
		fault_set(fault, FAULT_DENIED, "the credentials may list the object, but not read it");
	else if (listed)
		fault_set(fault, FAULT_MISSING, "the object does not exist");
	page_free(&page);
	call_free(call);
	return listed;
}

/*
 * A refusal of HEAD gives no reason, and may mean just that there is no such key.  A listing tells.
 * A policy for one folder allows that only with the folder's slash.
 */
static void
explain_refused_head(Client *client, const char *key, Fault *fault)
{
	if (!probe_listing(client, key, key, fault) && fault->kind == FAULT_DENIED)
		probe_listing(client, psprintf("%s/", key), key, fault);
}

static bool
bucket_stat(Store *store, const char *url, FileInfo *file, Fault *fault)
{
	Client *client = ((CloudStore *) store)->client;
	ObjectName name;
	Head head;

	if (!name_object(client, url, &name, fault))
		return false;
	if (!look_up(client, &name, &head, fault))
	{
		if (fault->kind == FAULT_DENIED && client->has_credentials)
			explain_refused_head(client, name.key, fault);
		return false;
	}
	*file = (FileInfo){
		.url = pstrdup(url),
		.version = pstrdup(head.etag),
		.size = head.size,
		.modified = timestamp_of(head.modified),
		.complete = true,
	};
	return true;
}

/* Looked at first, since not every store heeds the condition on a DELETE. */
static bool
find_version(Client *client, const FileInfo *file, ObjectName *name, Head *head, Fault *fault)
{
	return name_object(client, file->url, name, fault) && look_up(client, name, head, fault) &&
		   (strcmp(head->etag, file->version) == 0 ||
			fault_set(fault, FAULT_REWRITTEN, "the object was replaced after it was loaded"));
}

static bool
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

/* Replaces nothing.  The same content at the destination is taken for an interrupted move. */
static bool
bucket_move(Store *store, const FileInfo *file, const char *destination, Fault *fault)
{
	Client *client = ((CloudStore *) store)->client;
	ObjectName from;
	ObjectName to;
	Head head;

	if (!name_destination(client, destination, &to, fault) ||
		!find_version(client, file, &from, &head, fault))
		return false;
	if (look_up(client, &to, &head, fault))
	{
		if (strcmp(destination, file->url) == 0 || head.size != file->size ||
			strcmp(head.etag, file->version) != 0)
			return fault_set(fault, FAULT_DENIED, "the destination exists already");
	}
	else if (fault->kind != FAULT_MISSING)
		return false;
	else if (!client->provider->copy(client, &from, file, &to, fault))
	{
		/* It is the destination's bucket that is missing, and the file is still to be moved. */
		if (fault->kind == FAULT_MISSING)
			fault->kind = FAULT_DENIED;
		return false;
	}
	return bucket_remove(store, file, fault);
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
