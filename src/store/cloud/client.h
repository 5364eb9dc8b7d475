/*
 * client.h
 *	  Signed calls to one cloud, with one set of credentials.
 */
#ifndef STORE_CLOUD_CLIENT_H
#define STORE_CLOUD_CLIENT_H

#include "utils/palloc.h"

#include "store/cloud/cloud.h"
#include "store/cloud/http.h"
#include "store/cloud/wire.h"

#define NAME_SIZE 256

/* Keys, a token or both; all empty for anonymous access. */
typedef struct Credentials
{
	char key_id[NAME_SIZE];
	char secret[NAME_SIZE];
	char token[12 * 1024];
	time_t renew_at; /* 0 if they do not expire */
	time_t expires_at;
} Credentials;

typedef struct Client
{
	StoreConfig config;
	const char *const *settings;
	const struct Provider *provider;
	const char *bucket;	 /* the location's */
	const char *origin;	 /* its canonical URL */
	const char *account; /* Azure: the storage account ... */
	const char *domain;	 /* ... and its cloud, such as core.windows.net */
	char region[NAME_SIZE];
	Credentials credentials;
	bool has_credentials;
	dlist_head calls;
	MemoryContextCallback cleanup;
} Client;

/* A request that is freed with its client at the latest. */
typedef struct Call
{
	HttpRequest http;
	Client *client;
	dlist_node node;

	/* The URL is made of a bucket or a base, a path that is already encoded, and a query */
	char bucket[NAME_SIZE];
	const char *base;
	Bytes path;
	Bytes query; /* sorted by name */

	const char *service; /* for AWS's signature, if not S3 ... */
	const char *region;	 /* ... and not the bucket's */
	bool is_signed;
	bool was_repeated;
} Call;

/* Lives in the current memory context, with its own copy of the configuration. */
extern Client *client_create(const StoreConfig *config);

/*
 * Calls on an object, or on the bucket if "key" is NULL; on another service; and, unsigned, on a
 * source of credentials.  The first two renew the client's credentials if that is due.
 */
extern Call *call_object(Client *client, const char *method, const char *bucket, const char *key,
						 Fault *fault);
extern Call *call_service(Client *client, const char *method, const char *base, Fault *fault);
extern Call *call_unsigned(Client *client, const char *method, const char *base, Fault *fault);

/*
 * Sends the call if it is new, and waits for it to end or to have this much content.  Any answer
 * but a success is a fault.
 */
extern bool call_await(Call *call, size_t content, Fault *fault);

static inline bool
call_finish(Call *call, Fault *fault)
{
	return call_await(call, SIZE_MAX, fault);
}

/* Takes NULL too. */
extern void call_free(Call *call);

/* Finishes and frees a call whose answer does not matter. */
extern bool call_run(Call *call, Fault *fault);

/* The same for an answer in JSON, which the caller releases with json_object_put(). */
extern json_object *call_run_for_json(Call *call, Fault *fault);

/* refusal.c */

/* The service's name for what went wrong, or "". */
extern void refusal_code(HttpRequest *request, char code[NAME_SIZE]);

/* The bucket's true region, if that is why the call failed. */
extern bool refusal_region(Call *call, char region[NAME_SIZE]);

/* These return false. */
extern bool refusal_explain(Call *call, Fault *fault);
extern bool refusal_of_nonsense(Call *call, Fault *fault);

/* sigv4.c */
extern void sigv4_sign(HttpRequest *request, const Credentials *credentials, const char *region,
					   const char *service);

#endif
