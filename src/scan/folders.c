/*
 * folders.c
 *	  The values that key=value folders give to the files below them, as Hive writes them.
 */
#include "postgres.h"

#include "codec/utf8.h"
#include "scan/folders.h"
#include "scan/raise.h"
#include "schema/names.h"
#include "store/cloud/wire.h"

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

static char *
percent_decode(const char *start, const char *end, size_t *length)
{
	size_t size = end - start + 1;

	/* Decoding only shortens, so this buffer is never grown. */
	Bytes out = {.data = palloc0(size + 1), .capacity = size + 1};

	append_percent_decoded(&out, start, end - start, false);
	*length = out.length;
	return out.data;
}

static Cell
folder_value(const char *start, const char *end)
{
	size_t length;
	const char *text = percent_decode(start, end, &length);

	if (length == 0 || strcmp(text, HIVE_NULL) == 0)
		return (Cell){.kind = CELL_NULL};
	return (Cell){
		.bytes = text,
		.length = (uint32) length,
		.kind = CELL_TEXT,
		.flags = (utf8_clean_prefix(text, length) < length ? CELL_UNCLEAN : 0) |
				 (length == 2 ? CELL_PADDED : 0),
	};
}

static bool
is_named(const Folder *folder, List *names)
{
	const char *key = name_in_form(printable_text(folder->key, folder->key_length), NAME_FOLDED);
	ListCell *cell;

	foreach (cell, names)
	{
		if (strcmp(key, name_in_form(lfirst(cell), NAME_FOLDED)) == 0)
			return true;
	}
	return false;
}

List *
folders_of(const char *url, bool is_folder, const Source *source, const Options *options)
{
	List *folders = NIL;

	if (strchr(url, '=') == NULL)
		return NIL;
	for (const char *start = url, *end; *start != '\0'; start = *end == '/' ? end + 1 : end)
	{
		end = start + strcspn(start, "/");

		const char *equals = memchr(start, '=', end - start);

		if (equals == NULL || equals == start || (*end == '\0' && !is_folder))
			continue;

		Folder *folder = palloc(sizeof(Folder));

		folder->key = percent_decode(start, equals, &folder->key_length);
		folder->value = folder_value(equals + 1, end);
		folder->is_optional =
			!options->partition_columns_given && (size_t) (end - url) <= strlen(source->root);
		if (!options->partition_columns_given || is_named(folder, options->partition_columns))
			folders = lappend(folders, folder);
	}
	return folders;
}
