/*
 * location.h
 *	  From a user's path to a source that the current user may read.
 */
#ifndef LOCATION_LOCATION_H
#define LOCATION_LOCATION_H

#include "nodes/pg_list.h"

#include "store/source.h"

/* Finds the server or the right that covers the path, or raises an error. */
extern Source *location_resolve(const char *path);

/* The same for the bytes of a source's "url", which need not be text. */
extern Source *location_resolve_url(const char *url);

/* The same for a foreign table: "path", which may be relative or NULL, under this server's url. */
extern Source *location_resolve_in(Oid server, Oid user, const char *path);

/* The canonical spelling of a path or glob.  Needs no rights on it, and so opens nothing. */
extern char *location_canonical(const char *path);

/* Checks the options of the wrapper, a server or a user mapping. */
extern void location_validate(List *options, Oid catalog);

#endif
