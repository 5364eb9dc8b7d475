/*
 * test_glob.c
 *	  Globs, by example and against the C library's matcher.
 */
#include <fnmatch.h>
#include <string.h>

#include "base/glob.h"
#include "check.h"

static GlobMatch
match(const char *pattern, const char *path)
{
	Glob *glob = glob_compile(malloc(glob_size(pattern)), pattern);
	GlobMatch result = glob_match(glob, path);

	free(glob);
	return result;
}

static void
test_examples(void)
{
	static const struct
	{
		const char *pattern;
		const char *path;
		ssize_t length;
		bool below;
	} cases[] = {
		{"{ab,c{de,fh}}", "cfh", 3, false},
		{"{ab,c{de,fh}}", "cf", -1, false},
		{"a{,b}", "a", 1, false},
		{"{a/b,c}", "a", -1, true},
		{"a*", "ab/c/d", 2, false},
		{"*/x", "a", -1, true},
		{"**/x", "x", 1, true},
		{"**/x", "a/b/x/y", 5, true},
		{"**/x", "ax", -1, true},
		{"?", "é", 2, false},
		{"[à-ü]", "é", 2, false},
		{"a[^x]b", "a/b", -1, false},
		{"{a,b", "{a,b", 4, false},
		{"a,b}", "a,b}", 4, false},
		{"[a", "[a", 2, false},
		{"{[,}],\\,}", "}", 1, false},
		{"a\\", "a\\", 2, false},
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
	{
		GlobMatch result = match(cases[i].pattern, cases[i].path);

		CHECK(result.length == cases[i].length && result.below == cases[i].below, "%s on %s",
			  cases[i].pattern, cases[i].path);
	}
}

static void
spell(uint64_t *seed, char *text, const char *const *parts, uint32_t choices)
{
	for (uint32_t count = random_below(seed, 7); count > 0; count--)
		text = stpcpy(text, parts[random_below(seed, choices)]);
}

static void
test_against_fnmatch(void)
{
	static const char *const parts[] = {"a",	"b",	"/",	"]",	 "*",  "?",
										"[ab]", "[!a]", "[]a]", "[a-c]", "\\*"};
	uint64_t seed = 1;

	for (int i = 0; i < 300000; i++)
	{
		char pattern[64] = "";
		char path[64] = "";

		spell(&seed, pattern, parts, sizeof(parts) / sizeof(parts[0]));
		spell(&seed, path, parts, 5);
		CHECK(strstr(pattern, "**/") || (match(pattern, path).length == (ssize_t) strlen(path)) ==
											(fnmatch(pattern, path, FNM_PATHNAME) == 0),
			  "%s on %s", pattern, path);
	}
}

/* A matcher that backtracks, or expands braces, would never finish this. */
static void
test_many_choices(void)
{
	char pattern[2048] = "";
	char path[256] = "";
	char *end = pattern;

	for (int i = 0; i < 200; i++)
		end = stpcpy(end, "*{a,aa}");
	stpcpy(end, "b");
	memset(path, 'a', sizeof(path) - 1);
	CHECK(match(pattern, path).length == -1, "matched");
}

int
main(void)
{
	test_examples();
	test_against_fnmatch();
	test_many_choices();
	return 0;
}
