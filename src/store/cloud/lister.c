/*
 * lister.c
 *	  The objects below a prefix, by name.
 *
 * A flat listing takes a request for each page of keys.  One that prunes goes level by level: it
 * takes a request for each folder, but none for those that are refused.
 *
 * The pages being worked through form a stack.  While one is, its next page and the first pages of
 * its next few folders are fetched.
 */
#include "postgres.h"

#include "store/cloud/bucket.h"
#include "store/source.h"

#define FOLDERS_AHEAD 16

typedef struct Level
{
	struct Level *parent;
	char *prefix;
	bool one_level;
	Page page;
	size_t position; /* in the page */
	Call *next_page;

	/* The first pages of the wanted folders from "position" up to "scouted" */
	size_t scouted;
	Call *folders[FOLDERS_AHEAD];
	int folder_count;
} Level;

typedef struct BucketLister
{
	Lister lister;
	Client *client;
	ListRequest request;
	const char *start_after; /* a key */
	size_t folder_length;	 /* of the listed folder's key, with its slash */
	Level *top;
	Bytes url;

	/* The innermost folder that was last asked about, with its slash, and the answer */
	Bytes folder;
	bool folder_is_wanted;
} BucketLister;

static bool
ask(BucketLister *self, const char *key, size_t length, bool is_folder)
{
	self->url.length = 0;
	bytes_append_string(&self->url, self->client->origin);
	bytes_append_char(&self->url, '/');
	bytes_append(&self->url, key, length);

	const char *url = bytes_text(&self->url);

	return self->url.failed || self->request.wanted == NULL ||
		   self->request.wanted(self->request.arg, url, is_folder);
}

/* Asks about each folder on the way to a key, as a walk of real folders would have. */
static bool
is_in_wanted_folder(BucketLister *self, const char *key)
{
	const char *known = bytes_text(&self->folder);
	size_t start = self->folder_length;

	if (self->folder.length > 0 && strncmp(key, known, self->folder.length) == 0)
	{
		if (!self->folder_is_wanted)
			return false;
		start = self->folder.length;
	}
	for (const char *slash = strchr(key + start, '/'); slash; slash = strchr(slash + 1, '/'))
	{
		self->folder.length = 0;
		bytes_append(&self->folder, key, slash + 1 - key);
		if (!(self->folder_is_wanted = ask(self, key, slash - key, true)))
			return false;
	}
	return true;
}

static bool
belongs(const Level *level, const PageEntry *entry)
{
	return !entry->is_marker && strncmp(entry->key, level->prefix, strlen(level->prefix)) == 0;
}

static Call *
ask_for_page(BucketLister *self, const char *prefix, const char *token, bool one_level,
			 Fault *fault)
{
	PageRequest request = {prefix, token, one_level ? NULL : self->start_after, one_level, NULL};

	return page_call(self->client, &request, fault);
}

/* Takes over the call for the first page. */
static bool
push_level(BucketLister *self, const char *prefix, bool one_level, Call *call, Fault *fault)
{
	Level *level = calloc(1, sizeof(Level));

	if (level == NULL)
	{
		call_free(call);
		fault_out_of_memory(fault);
		return false;
	}
	*level = (Level){self->top, strdup(prefix), one_level, .next_page = call};
	self->top = level;
	return level->prefix != NULL || fault_out_of_memory(fault);
}

static void
pop_level(BucketLister *self)
{
	Level *level = self->top;

	self->top = level->parent;
	for (int i = 0; i < level->folder_count; i++)
		call_free(level->folders[i]);
	call_free(level->next_page);
	page_free(&level->page);
	free(level->prefix);
	free(level);
}

static bool
turn_page(BucketLister *self, Level *level, Fault *fault)
{
	Page before = level->page;
	Call *call = level->next_page;

	level->page = (Page){0};
	level->position = level->scouted = 0;
	level->next_page = NULL;

	bool turned = page_receive(&level->page, call, fault);
	const char *token = level->page.token;

	if (turned && token && before.token && strcmp(token, before.token) == 0)
		turned = refusal_of_nonsense(call, fault);
	page_free(&before);
	call_free(call);
	if (!turned || token == NULL)
		return turned;
	level->next_page = ask_for_page(self, level->prefix, token, level->one_level, fault);
	http_poll();
	return level->next_page != NULL;
}

/* Starts to list the next wanted folders, and marks the others to be passed over. */
static bool
scout(BucketLister *self, Level *level, Fault *fault)
{
	size_t count;
	PageEntry *entries = page_entries(&level->page, &count);

	for (; level->scouted < count && level->folder_count < FOLDERS_AHEAD; level->scouted++)
	{
		PageEntry *entry = &entries[level->scouted];

		if (!entry->is_folder)
			continue;
		entry->is_marker = !belongs(level, entry) || strcmp(entry->key, level->prefix) == 0 ||
						   !is_in_wanted_folder(self, entry->key);
		if (entry->is_marker)
			continue;
		level->folders[level->folder_count] = ask_for_page(self, entry->key, NULL, true, fault);
		if (level->folders[level->folder_count++] == NULL)
			return false;
	}
	return true;
}

static bool
enter_folder(BucketLister *self, Level *level, const char *key, Fault *fault)
{
	Call *call = level->folders[0];

	memmove(level->folders, level->folders + 1, --level->folder_count * sizeof(Call *));
	return push_level(self, key, true, call, fault);
}

/* 1 with an entry of the top level, 0 after a step that gave none, or -1. */
static int
step(BucketLister *self, const PageEntry **entry, Fault *fault)
{
	Level *level = self->top;
	size_t count;
	const PageEntry *entries = page_entries(&level->page, &count);

	if (level->position == count && level->next_page == NULL)
	{
		pop_level(self);
		return 0;
	}
	if (level->position == count)
		return turn_page(self, level, fault) ? 0 : -1;
	if (!scout(self, level, fault))
		return -1;
	*entry = &entries[level->position++];
	if (!belongs(level, *entry))
		return 0;
	if ((*entry)->is_folder)
		return enter_folder(self, level, (*entry)->key, fault) ? 0 : -1;
	return 1;
}

static int
lister_next(Lister *lister, FileInfo *file, Fault *fault)
{
	BucketLister *self = (BucketLister *) lister;
	const PageEntry *entry;

	while (self->top != NULL)
	{
		int found = step(self, &entry, fault);

		if (found < 0)
			return -1;
		if (found == 0 || !is_in_wanted_folder(self, entry->key) ||
			!ask(self, entry->key, strlen(entry->key), false))
			continue;
		*file = (FileInfo){
			.url = bytes_text(&self->url),
			.version = entry->etag,
			.size = entry->size,
			.modified = timestamp_of(entry->modified),
			.complete = true,
		};
		return self->url.failed ? (fault_out_of_memory(fault), -1) : 1;
	}
	return 0;
}

static void
lister_close(Lister *lister)
{
	BucketLister *self = (BucketLister *) lister;

	while (self->top != NULL)
		pop_level(self);
	bytes_free(&self->url);
	bytes_free(&self->folder);
	free(self);
}

static bool
start(BucketLister *self, const char *prefix, bool one_level, Fault *fault)
{
	Call *call = ask_for_page(self, prefix, NULL, one_level, fault);

	return call != NULL && push_level(self, prefix, one_level, call, fault) &&
		   turn_page(self, self->top, fault);
}

Lister *
bucket_list(Store *store, const ListRequest *request, Fault *fault)
{
	Client *client = ((CloudStore *) store)->client;
	const char *folder = bucket_key(client, request->folder, fault);

	if (folder == NULL)
		return NULL;

	BucketLister *self = malloc(sizeof(BucketLister));
	Bytes prefix = {0};

	if (self == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	*self = (BucketLister){
		.lister = {lister_next, lister_close}, .client = client, .request = *request};
	if (request->start_after != NULL)
		self->start_after = url_below(client->origin, request->start_after);
	bytes_printf(&prefix, "%s%s", folder, folder[0] ? "/" : "");
	self->folder_length = prefix.length;
	bytes_append_string(&prefix, request->name_prefix ? request->name_prefix : "");

	bool started = prefix.failed ? fault_out_of_memory(fault)
								 : start(self, bytes_text(&prefix), request->prunes, fault);

	bytes_free(&prefix);
	if (started)
		return &self->lister;
	lister_close(&self->lister);
	return NULL;
}
