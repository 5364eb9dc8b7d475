/*
 * url.c
 *	  Canonical URLs, and the files that they name.
 */
#include "postgres.h"

#include "base/glob.h"
#include "store/source.h"

const char *
url_below(const char *folder, const char *url)
{
	size_t length = strlen(folder);

	if (strncmp(folder, url, length) != 0)
		return NULL;
	if (url[length] == '\0' || folder[length - 1] == '/')
		return url + length;
	return url[length] == '/' ? url + length + 1 : NULL;
}

char *
url_join(const char *folder, const char *below)
{
	return psprintf("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, below);
}

size_t
glob_literal_length(const char *path)
{
	size_t length = glob_plain_length(path);

	if (path[length] == '\0')
		return length;
	while (length > 0 && path[length] != '/')
		length--;
	return length;
}

FileInfo
file_info_copy(const FileInfo *file)
{
	FileInfo copy = *file;

	copy.url = pstrdup(file->url);
	copy.version = pstrdup(file->version);
	return copy;
}
