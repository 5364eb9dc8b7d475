/*
 * provider.h
 *	  What differs between the clouds' object stores.
 */
#ifndef STORE_CLOUD_PROVIDER_H
#define STORE_CLOUD_PROVIDER_H

#include "base/arena.h"
#include "store/cloud/client.h"

typedef struct PageRequest
{
	const char *prefix;
	const char *token;		 /* from the page before, or NULL */
	const char *start_after; /* a key, or NULL; may be ignored */
	bool one_level;			 /* folders come as entries, without what is in them */
	const char *max_entries; /* or NULL */
} PageRequest;

typedef struct PageEntry
{
	const char *key;
	const char *etag;
	int64 size;
	time_t modified;
	bool is_encoded; /* the key is still percent-encoded */
	bool is_folder;	 /* one level's folder, with a slash at its end */
	bool is_marker;	 /* an object that stands for a folder */
} PageEntry;

/* All zeros is an empty page. */
typedef struct Page
{
	Arena arena;
	Bytes entries;	 /* PageEntry's */
	PageEntry entry; /* the one being parsed */
	const char *token;
	bool is_truncated;
	bool has_form_keys; /* all keys are encoded as in a form */
	bool failed;
} Page;

typedef struct ObjectName
{
	char bucket[NAME_SIZE];
	const char *key; /* "" for the bucket itself */
} ObjectName;

/* What a HEAD request tells. */
typedef struct Head
{
	char etag[ETAG_SIZE];
	char generation[32]; /* Google's; else "" */
	int64 size;
	time_t modified;
} Head;

typedef struct Provider
{
	const char *name;

	/* Sets the client's credentials: from the user mapping, the machine, or none. */
	bool (*obtain_credentials)(Client *client, Credentials *credentials, Fault *fault);

	void (*append_bucket_url)(const Client *client, const char *bucket, Bytes *url);
	void (*sign)(Call *call);

	/* Listing: the query, the answer's root, and a visitor that fills a Page. */
	void (*ask_for_page)(Bytes *query, const PageRequest *request);
	const char *page_root;
	void (*read_page)(void *page, const XmlElement *element);

	/* Copies that version of an object to another place in the same store. */
	bool (*copy)(Client *client, const ObjectName *from, const Head *version, const ObjectName *to,
				 Fault *fault);
} Provider;

extern const Provider s3_provider;
extern const Provider gcs_provider;
extern const Provider azure_provider;

/* page.c: for the providers' visitors */
extern const char *page_copy(Page *page, const char *text);
extern void page_add_entry(Page *page);

/* page.c: for the store */
extern Call *page_call(Client *client, const PageRequest *request, Fault *fault);
extern bool page_receive(Page *page, Call *call, Fault *fault); /* sorts it by key */
extern void page_free(Page *page);

static inline PageEntry *
page_entries(const Page *page, size_t *count)
{
	*count = page->entries.length / sizeof(PageEntry);
	return (PageEntry *) page->entries.data;
}

#endif
