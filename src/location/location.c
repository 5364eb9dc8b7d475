/*
 * location.c
 *	  From a user's path to a source that the current user may read.
 *
 * A location is a foreign server of our wrapper.  Of those that the user may use and that cover a
 * path, the innermost gives the settings and credentials, and all of them give rights.
 *
 * A refusal repeats the path as it was written, and reads the same whatever is or is not there.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_foreign_server.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/syscache.h"

#include "compat.h"
#include "location/location.h"
#include "location/settings.h"
#include "location/url.h"
#include "store/printable.h"

typedef struct Location
{
	ForeignServer *server;
	StoreConfig config;
	const char *url;
} Location;

static Location *
load_location(Oid server)
{
	Location *location = palloc(sizeof(Location));

	location->server = GetForeignServer(server);
	location->config = settings_of_server(location->server->options);
	location->url = location->config.settings[SETTING_URL];
	return location;
}

static List *
usable_locations(Oid user)
{
	Oid wrapper = get_foreign_data_wrapper_oid("autoloader", true);
	Relation servers = table_open(ForeignServerRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(servers, ForeignServerNameIndexId, true, NULL, 0, NULL);
	List *locations = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_foreign_server server = (Form_pg_foreign_server) GETSTRUCT(tuple);

		if (server->srvfdw == wrapper && compat_may_use_server(server->oid, user))
			locations = lappend(locations, load_location(server->oid));
	}
	systable_endscan(scan);
	table_close(servers, AccessShareLock);
	return locations;
}

static List *
covering(List *locations, const char *url)
{
	List *result = NIL;
	ListCell *cell;

	foreach (cell, locations)
		if (url_below(((Location *) lfirst(cell))->url, url))
			result = lappend(result, lfirst(cell));
	return result;
}

/* az://container leaves the storage account to the location that covers it. */
static void
find_account(Url *url, List *locations, const char *path)
{
	const char *container = psprintf("abfss://%s@", url->bucket);
	ListCell *cell;

	foreach (cell, locations)
	{
		const Location *location = lfirst(cell);
		Url candidate = *url;

		if (strncmp(location->url, container, strlen(container)) != 0)
			continue;
		candidate.origin = url_parse(location->url).origin;
		if (!url_below(location->url, url_root(&candidate, false)))
			continue;
		if (url->origin && strcmp(url->origin, candidate.origin) != 0)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_PARAMETER),
					errmsg("path \"%s\" fits servers of several storage accounts", path),
					errhint("Write abfss://container@account.dfs.core.windows.net/path."));
		url->origin = candidate.origin;
	}
}

/* Where ".." leads from a folder outside all locations would tell whether that is a link. */
static bool
climbs_outside(const Url *url, List *locations)
{
	for (const char *up = url->literal; (up = strstr(up, "/..")) != NULL; up++)
	{
		Url folder = *url;

		folder.literal = pnstrdup(url->literal, up - url->literal);
		if ((up[3] == '/' || up[3] == '\0') && covering(locations, url_root(&folder, true)) == NIL)
			return true;
	}
	return false;
}

/* Sets the canonical root of the URL, if it has one, and returns the locations that cover it. */
static List *
locate(Url *url, List *locations, const char *path, char **root)
{
	if (url->origin == NULL)
		find_account(url, locations, path);
	*root = url->origin ? url_root(url, true) : NULL;
	if (*root == NULL || (url->kind == STORE_LOCAL && climbs_outside(url, locations)))
		return NIL;
	return covering(locations, *root);
}

static bool
reads_anywhere(const Url *url, Oid user)
{
	return url->kind == STORE_LOCAL && has_privs_of_role(user, ROLE_PG_READ_SERVER_FILES);
}

static bool
has_mapping(const Location *location, Oid user)
{
	Datum server = ObjectIdGetDatum(location->server->serverid);

	return SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(user), server) ||
		   SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(InvalidOid), server);
}

/* Among equals, one with credentials for the user; then the first by name. */
static Location *
innermost(List *locations, Oid user)
{
	Location *best = linitial(locations);
	ListCell *cell;

	for_each_from (cell, locations, 1)
	{
		Location *location = lfirst(cell);
		int order = strcmp(location->url, best->url);

		if (order > 0 || (order == 0 && !has_mapping(best, user) && has_mapping(location, user)))
			best = location;
	}
	return best;
}

static const char *
outermost_url(List *locations)
{
	const char *url = NULL;
	ListCell *cell;

	foreach (cell, locations)
		if (url == NULL || strcmp(((Location *) lfirst(cell))->url, url) < 0)
			url = ((Location *) lfirst(cell))->url;
	return url;
}

/* A server of one's own must not make another's credentials writable. */
static bool
is_writable(List *locations, Oid user)
{
	ListCell *cell;

	foreach (cell, locations)
	{
		const Location *location = lfirst(cell);

		if (location->config.settings[SETTING_WRITABLE] &&
			(location->config.kind == STORE_LOCAL ||
			 has_privs_of_role(location->server->owner, innermost(locations, user)->server->owner)))
			return true;
	}
	return has_privs_of_role(user, ROLE_PG_WRITE_SERVER_FILES);
}

static Store *
open_cloud_store(Location *location, Oid user)
{
	if (has_mapping(location, user))
		settings_add_mapping(&location->config,
							 GetUserMapping(user, location->server->serverid)->options);
	location->config.for_superuser = superuser_arg(user);
	return cloud_store_create(&location->config);
}

static Source *
make_source(const Url *url, const char *root, List *locations, Oid user, bool confined)
{
	Source *source = palloc0(sizeof(Source));

	source->root = root;
	source->pattern = url->pattern;
	source->url = url->pattern ? url_join(root, url->pattern) : root;
	source->writable = is_writable(locations, user);
	if (url->kind == STORE_LOCAL)
		source->store = local_store_create(confined ? outermost_url(locations) : NULL);
	else
		source->store = open_cloud_store(innermost(locations, user), user);
	return source;
}

static void __attribute__((noreturn)) refuse_path(const Url *url, const char *path)
{
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for path \"%s\"", path),
			errdetail("It is not under the url of a server that role \"%s\" may use.",
					  GetUserNameFromId(GetUserId(), false)),
			errhint("Run CREATE SERVER name FOREIGN DATA WRAPPER autoloader OPTIONS (url '...'), "
					"and GRANT USAGE ON FOREIGN SERVER name.%s",
					url->kind == STORE_LOCAL
						? " Roles with privileges of pg_read_server_files may read any local path."
						: " Credentials go into a user mapping for that server."));
	pg_unreachable();
}

/* "path" is how messages spell it. */
static Source *
resolve(Url url, const char *path)
{
	Oid user = GetUserId();
	char *root;
	List *locations = locate(&url, usable_locations(user), path, &root);
	bool confined = !reads_anywhere(&url, user);

	if (confined && locations == NIL)
		refuse_path(&url, path);
	return make_source(&url, root, locations, user, confined);
}

Source *
location_resolve(const char *path)
{
	return resolve(url_parse(path_from_text(path)), path);
}

Source *
location_resolve_url(const char *url)
{
	return resolve(url_parse(url), printable(url));
}

/* As with any wrapper, USAGE on the server was needed to make the table, not to read it. */
Source *
location_resolve_in(Oid server, Oid user, const char *path)
{
	Location *location = load_location(server);

	if (path == NULL)
		path = "";

	const char *bytes = path_from_text(path);
	Url url = url_parse(path_is_absolute(bytes) ? bytes : url_join(location->url, bytes));
	char *root;
	List *locations = locate(&url, list_make1(location), path, &root);

	if (locations == NIL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("path \"%s\" is not under the url of server \"%s\"", path,
					   location->server->servername));
	return make_source(&url, root, locations, user, true);
}

/* Links are not followed where the user may not look. */
char *
location_canonical(const char *path)
{
	Oid user = GetUserId();
	Url url = url_parse(path_from_text(path));
	char *root;
	List *locations = locate(&url, usable_locations(user), path, &root);

	if (root == NULL)
		refuse_path(&url, path);
	if (locations == NIL && !reads_anywhere(&url, user))
		root = url_root(&url, false);
	return url.pattern ? url_join(root, url.pattern) : root;
}
