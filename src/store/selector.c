/*
 * selector.c
 *	  Which names below its root a source takes.
 *
 * What the user names outright is taken as it is.  The rules for hidden and temporary names apply
 * to what is found below that.
 */
#include "postgres.h"

#include "base/glob.h"
#include "store/selector.h"

struct Selector
{
	const Source *source;
	const Options *options;
	Glob *path;
	Glob *name;
};

static Glob *
compile(const char *pattern)
{
	return pattern ? glob_compile(palloc(glob_size(pattern)), pattern) : NULL;
}

Selector *
selector_create(const Source *source, const Options *options)
{
	Selector *selector = palloc(sizeof(Selector));

	*selector =
		(Selector){source, options, compile(source->pattern), compile(options->path_glob_filter)};
	return selector;
}

static bool
is_partition(const char *name, size_t length)
{
	return memchr(name, '=', length) != NULL;
}

static bool
is_temporary(const char *name, size_t length)
{
	static const char *const endings[] = {".tmp", ".part", ".filepart", ".crdownload",
										  "._COPYING_"};
	const char *dot = memrchr(name, '.', length);
	size_t size = dot ? (size_t) (name + length - dot) : 0;

	for (size_t i = 0; i < lengthof(endings); i++)
		if (size == strlen(endings[i]) && pg_strncasecmp(dot, endings[i], size) == 0)
			return true;
	return false;
}

static bool
has_hidden_segment(const char *path, bool is_folder)
{
	for (const char *name = path, *end; *name != '\0'; name = end + (*end == '/'))
	{
		end = strchrnul(name, '/');

		bool partition = (is_folder || *end == '/') && is_partition(name, end - name);

		if (*name == '.' || (!partition && (*name == '_' || is_temporary(name, end - name))))
			return true;
	}
	return false;
}

/* Without recursion only key=value folders are entered, as in Spark. */
static bool
is_within_depth(const Selector *selector, const char *rest, bool is_folder)
{
	if (selector->options->recursive)
		return true;
	for (const char *name = rest + (*rest == '/'), *end; *name != '\0'; name = end + (*end == '/'))
	{
		end = strchrnul(name, '/');
		if ((is_folder || *end == '/') && !is_partition(name, end - name))
			return false;
	}
	return true;
}

static bool
matches_pattern(Selector *selector, const char *path, bool is_folder)
{
	if (selector->path == NULL)
		return is_within_depth(selector, path, is_folder);

	GlobMatch match = glob_match(selector->path, path);

	/* A folder's real name may look like a pattern. */
	const char *rest = url_below(selector->source->pattern, path);

	if (match.length >= 0)
		rest = path + match.length;
	if (rest != NULL && is_within_depth(selector, rest, is_folder))
		return true;
	return is_folder && (match.below || url_below(path, selector->source->pattern) != NULL);
}

static bool
is_among_files(const Selector *selector, const char *path, bool is_folder)
{
	ListCell *cell;

	foreach (cell, selector->options->files)
		if (is_folder ? url_below(path, lfirst(cell)) != NULL : strcmp(path, lfirst(cell)) == 0)
			return true;
	return false;
}

bool
selector_takes(Selector *selector, const char *url, bool is_folder)
{
	const char *path = url_below(selector->source->root, url);

	if (path == NULL)
		return false;
	if (!is_folder && selector->name != NULL &&
		glob_match(selector->name, strrchr(url, '/') + 1).length < 0)
		return false;
	if (*path == '\0' || strcmp(url, selector->source->url) == 0)
		return is_folder || *path != '\0' || selector->path == NULL;
	if (selector->options->files != NIL)
		return is_among_files(selector, path, is_folder);
	return !has_hidden_segment(path, is_folder) && matches_pattern(selector, path, is_folder);
}

bool
source_covers_time(const Options *options, const FileInfo *file)
{
	return file->modified > options->modified_after && file->modified < options->modified_before;
}

bool
source_covers(const Source *source, const Options *options, const char *url)
{
	Selector *selector = selector_create(source, options);
	bool covered = selector_takes(selector, url, false);

	if (selector->path != NULL)
		pfree(selector->path);
	if (selector->name != NULL)
		pfree(selector->name);
	pfree(selector);
	return covered;
}
