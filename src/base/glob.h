/*
 * glob.h
 *	  Patterns for paths: ?, *, [a-z], [^a], {ab,c{de,fh}}, a "**" segment, and \ to escape.
 *
 * Every string is a pattern: a bracket or brace that is never closed stands for itself.
 */
#ifndef BASE_GLOB_H
#define BASE_GLOB_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

typedef struct Glob Glob;

typedef struct GlobMatch
{
	ssize_t length; /* of the longest run of leading whole segments that matches; -1 if none */
	bool below;		/* a path below this one could match */
} GlobMatch;

/* Compiles into glob_size() bytes of the caller's.  The pattern must last as long as the result. */
extern size_t glob_size(const char *pattern);
extern Glob *glob_compile(void *memory, const char *pattern);

extern GlobMatch glob_match(Glob *glob, const char *path);

/* The length of the start of a pattern that stands only for itself. */
extern size_t glob_plain_length(const char *pattern);

#endif
