/*
 * page.c
 *	  One page of a listing, from any provider.
 *
 * A listing that passes for complete when it is not would make files seem gone, so an answer that
 * lacks anything is a fault.
 */
#include "postgres.h"

#include "common/string.h"

#include "store/cloud/provider.h"

Call *
page_call(Client *client, const PageRequest *request, Fault *fault)
{
	Call *call = call_object(client, "GET", client->bucket, NULL, fault);

	if (call == NULL)
		return NULL;
	client->provider->ask_for_page(&call->query, request);
	http_send(&call->http);
	return call;
}

const char *
page_copy(Page *page, const char *text)
{
	const char *copy = arena_copy(&page->arena, text, strlen(text));

	page->failed |= copy == NULL;
	return copy;
}

void
page_add_entry(Page *page)
{
	bytes_append(&page->entries, &page->entry, sizeof(PageEntry));
	page->entry = (PageEntry){0};
}

/* Hadoop and Amazon EMR mark the folder "a" with an empty object "a_$folder$". */
static bool
is_hadoop_marker(const PageEntry *entry)
{
	return entry->size == 0 && pg_str_endswith(entry->key, "_$folder$");
}

/* S3 may say only after the keys that they are encoded. */
static bool
decode_entry(Page *page, PageEntry *entry, Bytes *scratch)
{
	char etag[ETAG_SIZE];

	if (entry->key == NULL || entry->size < 0)
		return false;
	if ((entry->is_encoded || page->has_form_keys) && strpbrk(entry->key, "%+"))
	{
		scratch->length = 0;
		append_percent_decoded(scratch, entry->key, strlen(entry->key), page->has_form_keys);

		/* A key with a NUL has no URL.  Passed over as a marker, it cannot stand for another. */
		entry->is_marker |= strlen(bytes_text(scratch)) != scratch->length;
		if ((entry->key = page_copy(page, bytes_text(scratch))) == NULL)
			return false;
	}

	size_t length = strlen(entry->key);

	entry->is_marker |= length == 0 || (entry->key[length - 1] == '/') != entry->is_folder ||
						is_hadoop_marker(entry);
	if (entry->is_folder || entry->is_marker)
		return true;
	return entry->etag != NULL && http_parse_etag(entry->etag, etag) &&
		   (entry->etag = page_copy(page, etag)) != NULL;
}

static int
compare_keys(const void *a, const void *b)
{
	return strcmp(((const PageEntry *) a)->key, ((const PageEntry *) b)->key);
}

bool
page_receive(Page *page, Call *call, Fault *fault)
{
	const Provider *provider = call->client->provider;

	if (!call_finish(call, fault))
		return false;

	bool is_valid = xml_walk(&call->http.content, provider->page_root, provider->read_page, page) &&
					(page->token != NULL || !page->is_truncated);
	size_t count;
	PageEntry *entries = page_entries(page, &count);
	Bytes scratch = {0};

	for (size_t i = 0; i < count && is_valid; i++)
		is_valid = decode_entry(page, &entries[i], &scratch);
	page->failed |= scratch.failed || page->entries.failed;
	bytes_free(&scratch);
	if (page->failed)
		return fault_out_of_memory(fault);
	if (!is_valid)
		return refusal_of_nonsense(call, fault);
	if (count > 1)
		qsort(entries, count, sizeof(PageEntry), compare_keys);
	return true;
}

void
page_free(Page *page)
{
	arena_free(&page->arena);
	bytes_free(&page->entries);
	*page = (Page){0};
}
