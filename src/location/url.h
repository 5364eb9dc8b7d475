/*
 * url.h
 *	  One spelling for each place.
 */
#ifndef LOCATION_URL_H
#define LOCATION_URL_H

#include "store/cloud/cloud.h"

/* A path as the user wrote it, taken apart. */
typedef struct Url
{
	StoreKind kind;
	const char *origin; /* canonical scheme://bucket; "" if local, NULL if az:// lacks an account */
	const char *bucket; /* NULL if local */
	const char *literal; /* what follows the origin, up to any glob; not canonical */
	const char *pattern; /* the glob, or NULL */
} Url;

/* Does the path start with a slash or a scheme? */
extern bool path_is_absolute(const char *path);

/* Raises an error for what is not an absolute path or a URL of a known store. */
extern Url url_parse(const char *path);

/* Completes az://container with a storage account's name. */
extern void url_set_account(Url *url, const char *account);

/* The canonical URL of the part before the glob.  It need not exist. */
extern char *url_root(const Url *url, bool follow_links);

#endif
