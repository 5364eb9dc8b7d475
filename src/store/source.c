/*
 * source.c
 *	  Listing the files that a user's path stands for.
 *
 * A path that is a file's very name, glob characters and all, stands for that file.  Otherwise the
 * store walks the root, asking at each name whether to go on.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/glob.h"
#include "store/selector.h"

typedef struct SourceLister
{
	Lister lister;
	MemoryContext context;
	MemoryContextCallback cleanup;
	const Source *source;
	const Options *options;
	Selector *selector;
	SourceFilter filter;

	/* The files come from the store's lister, or from a list */
	Lister *walk;
	List *named;
	int next_named;
} SourceLister;

static bool
is_wanted(void *arg, const char *url, bool is_folder)
{
	SourceLister *self = arg;
	const SourceFilter *filter = &self->filter;

	if (!is_folder && filter->start_after != NULL && strcmp(url, filter->start_after) <= 0)
		return false;
	return selector_takes(self->selector, url, is_folder) &&
		   (filter->wanted == NULL || filter->wanted(filter->arg, url, is_folder));
}

static int
next_candidate(SourceLister *self, FileInfo *file, Fault *fault)
{
	if (self->walk != NULL)
		return self->walk->next(self->walk, file, fault);
	if (self->next_named == list_length(self->named))
		return 0;
	*file = *(FileInfo *) list_nth(self->named, self->next_named++);
	return 1;
}

static int
source_next(Lister *lister, FileInfo *file, Fault *fault)
{
	SourceLister *self = (SourceLister *) lister;
	int found;

	do
		found = next_candidate(self, file, fault);
	while (found > 0 && !source_covers_time(self->options, file));
	return found;
}

static void
close_walk(void *arg)
{
	SourceLister *self = arg;

	if (self->walk != NULL)
		self->walk->close(self->walk);
	self->walk = NULL;
}

static void
source_close(Lister *lister)
{
	close_walk(lister);
	MemoryContextDelete(((SourceLister *) lister)->context);
}

static bool
add_named(SourceLister *self, const char *url, Fault *fault)
{
	Store *store = self->source->store;
	FileInfo *file = palloc(sizeof(FileInfo));
	ListCell *cell;

	if (!store->stat(store, url, file, fault))
		return false;
	foreach (cell, self->named)
		if (strcmp(((FileInfo *) lfirst(cell))->url, file->url) == 0)
			return true;
	if (is_wanted(self, url, false))
		self->named = lappend(self->named, file);
	return true;
}

static bool
is_plain_relative_path(const char *path)
{
	const char *padded = psprintf("/%s/", path);

	return !strstr(padded, "//") && !strstr(padded, "/./") && !strstr(padded, "/../");
}

static bool
find_named_files(SourceLister *self, Fault *fault)
{
	ListCell *cell;

	foreach (cell, self->options->files)
	{
		const char *name = lfirst(cell);

		if (!is_plain_relative_path(name))
			return fault_set(fault, FAULT_OPTION,
							 "\"%s\" in option \"files\" is not a plain path below the folder",
							 name);
		if (!add_named(self, url_join(self->source->root, name), fault) &&
			!(fault->kind == FAULT_MISSING && self->options->ignore_missing_files))
			return fault_set(fault, fault->kind, "\"%s\": %s", name, pstrdup(fault->message));
	}
	return true;
}

static bool
start_walk(SourceLister *self, Fault *fault)
{
	const Source *source = self->source;
	const char *pattern = source->pattern;
	size_t plain = pattern ? glob_plain_length(pattern) : 0;
	ListRequest request = {
		.folder = source->root,
		.name_prefix = plain > 0 ? pnstrdup(pattern, plain) : NULL,
		.start_after = self->filter.start_after,
		.prunes = (pattern != NULL && strchr(pattern, '/') != NULL) ||
				  self->filter.wanted != NULL || !self->options->recursive,
		.any_order = self->filter.any_order,
		.wanted = is_wanted,
		.arg = self,
	};

	self->walk = source->store->list(source->store, &request, fault);
	return self->walk != NULL;
}

static bool
start_listing(SourceLister *self, Fault *fault)
{
	if (self->options->files != NIL)
		return find_named_files(self, fault);
	if (add_named(self, self->source->url, fault))
		return true;
	return fault->kind == FAULT_MISSING && start_walk(self, fault);
}

Lister *
source_list(const Source *source, const Options *options, const SourceFilter *filter, Fault *fault)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader listing", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	SourceLister *self = palloc(sizeof(SourceLister));

	*self = (SourceLister){
		.lister = {source_next, source_close},
		.context = context,
		.cleanup = {.func = close_walk, .arg = self},
		.source = source,
		.options = options,
		.selector = selector_create(source, options),
		.filter = filter ? *filter : (SourceFilter){0},
	};
	MemoryContextRegisterResetCallback(context, &self->cleanup);

	bool started = start_listing(self, fault);

	MemoryContextSwitchTo(caller);
	if (started)
		return &self->lister;
	MemoryContextDelete(context);
	return NULL;
}
