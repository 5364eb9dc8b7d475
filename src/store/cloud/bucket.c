/*
 * bucket.c
 *	  A bucket as a Store: its bounds, and the table of its parts.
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
		.stat_many = bucket_stat_many,
		.open = bucket_open,
		.will_open = bucket_will_open,
		.remove = bucket_remove,
		.move = bucket_move,
		.can_move_to = bucket_can_move_to,
		.is_copy = bucket_is_copy,
	};
	cloud->client = client_create(config);
	dlist_init(&cloud->ahead);

	/* Callbacks run last to first, so this one comes before the client's. */
	cloud->cleanup = (MemoryContextCallback){.func = drop_objects_ahead, .arg = cloud};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &cloud->cleanup);
	return &cloud->store;
}
