/*
 * fuzz_glob.c
 *	  A pattern, a NUL and a path.  Pruning must never hide a match.
 */
#include <stdint.h>
#include <string.h>

#include "base/glob.h"
#include "check.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *pattern = strndup((const char *) data, size);
	size_t used = strlen(pattern) + (strlen(pattern) < size);
	char *path = strndup((const char *) data + used, size - used);
	Glob *glob = glob_compile(malloc(glob_size(pattern)), pattern);
	GlobMatch match = glob_match(glob, path);
	char *slash = match.length > 0 ? memrchr(path, '/', match.length) : NULL;

	CHECK(match.length < 0 || path[match.length] == '/' || path[match.length] == '\0', "mid-name");
	if (slash != NULL)
	{
		*slash = '\0';
		CHECK(glob_match(glob, path).below, "the folder of a match is pruned");
	}
	free(glob);
	free(path);
	free(pattern);
	return 0;
}
