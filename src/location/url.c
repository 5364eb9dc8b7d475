/*
 * url.c
 *	  One spelling for each place.
 *
 * History is kept by URL, so two spellings of one file would load it twice.  Local paths are
 * resolved as the kernel would, except that a part which cannot be looked at is taken as written:
 * the folder may come later, and no error tells what exists.
 */
#include "postgres.h"

#include <limits.h>
#include <unistd.h>

#include "lib/stringinfo.h"

#include "location/url.h"
#include "store/printable.h"
#include "store/source.h"

/* As many as Linux follows. */
#define MAX_LINKS 40

static const struct
{
	const char *prefix;
	StoreKind kind;
} schemes[] = {
	{"file://localhost", STORE_LOCAL},
	{"file://", STORE_LOCAL},
	{"file:", STORE_LOCAL},
	{"s3://", STORE_S3},
	{"s3a://", STORE_S3},
	{"s3n://", STORE_S3},
	{"gs://", STORE_GCS},
	{"gcs://", STORE_GCS},
	{"abfss://", STORE_AZURE},
	{"abfs://", STORE_AZURE},
	{"wasbs://", STORE_AZURE},
	{"az://", STORE_AZURE},
	{"azure://", STORE_AZURE},
};

/* Any other domain would be an endpoint, which only superusers may choose. */
static const char *const azure_domains[] = {"core.windows.net", "core.usgovcloudapi.net",
											"core.chinacloudapi.cn"};

/* A URL that is refused may hold a password, so neither it nor its statement is repeated. */
static void __attribute__((noreturn)) refuse_url(const char *problem, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("%s", problem),
			errhint("%s", hint), errhidestmt(true), errhidecontext(true));
	pg_unreachable();
}

static void __attribute__((noreturn)) refuse_credentials(void)
{
	refuse_url("a URL must not hold credentials", "Put them in a user mapping for the server.");
}

bool
path_is_absolute(const char *path)
{
	return path[0] == '/' || strstr(path, "://") || pg_strncasecmp(path, "file:/", 6) == 0;
}

static const char *
skip_scheme(const char *path, StoreKind *kind)
{
	*kind = STORE_LOCAL;
	for (size_t i = 0; i < lengthof(schemes); i++)
	{
		size_t length = strlen(schemes[i].prefix);

		if (pg_strncasecmp(path, schemes[i].prefix, length) == 0)
		{
			*kind = schemes[i].kind;
			return path + length;
		}
	}
	if (path[0] != '/' && path_is_absolute(path))
		refuse_url("the URL's scheme is not supported",
				   "Use an absolute path, or s3://, abfss://, az:// or gs://.");
	return path;
}

static void
set_azure_origin(Url *url, const char *account, const char *domain)
{
	if (!is_plain_name(account, ""))
		refuse_url("invalid storage account name", "It consists of letters and digits.");
	url->origin = psprintf("abfss://%s@%s.dfs.%s", url->bucket, account, domain);
	for (char *c = strchr(url->origin, '@'); *c; c++)
		*c = (char) pg_ascii_tolower(*c);
}

void
url_set_account(Url *url, const char *account)
{
	set_azure_origin(url, account, azure_domains[0]);
}

/* Takes account.dfs.domain or account.blob.domain. */
static void
parse_azure_host(Url *url, const char *host)
{
	size_t length = strcspn(host, ".");

	for (size_t i = 0; i < lengthof(azure_domains); i++)
		if (pg_strcasecmp(host + length, psprintf(".dfs.%s", azure_domains[i])) == 0 ||
			pg_strcasecmp(host + length, psprintf(".blob.%s", azure_domains[i])) == 0)
		{
			set_azure_origin(url, pnstrdup(host, length), azure_domains[i]);
			return;
		}
	refuse_url("the URL's host is not an Azure storage account",
			   "Write abfss://container@account.dfs.core.windows.net/path or az://container/path.");
}

static char *
take_segment(const char **path)
{
	size_t length = strcspn(*path, "/");
	char *segment = pnstrdup(*path, length);

	*path += length;
	return segment;
}

/* Fills in the bucket and the origin, and returns what follows them. */
static const char *
parse_origin(Url *url, const char *rest)
{
	char *bucket = take_segment(&rest);
	char *host = url->kind == STORE_AZURE ? strchr(bucket, '@') : NULL;

	if (host)
		*host++ = '\0';
	else if (url->kind == STORE_AZURE && strchr(bucket, '.') && rest[0] == '/')
	{
		host = bucket;
		rest++;
		bucket = take_segment(&rest);
	}
	if (strpbrk(bucket, ":@"))
		refuse_credentials();
	if (!is_plain_name(bucket, url->kind == STORE_AZURE ? "-$" : "-._"))
		refuse_url("invalid bucket or container name",
				   "It consists of letters, digits, hyphens and dots, and cannot be a glob.");
	url->bucket = bucket;
	if (host)
		parse_azure_host(url, host);
	else if (url->kind != STORE_AZURE)
		url->origin = psprintf("%s://%s", url->kind == STORE_S3 ? "s3" : "gs", bucket);
	return rest;
}

static bool
is_signed(const char *path)
{
	const char *query = strchr(path, '?');

	return query &&
		   (strstr(query, "?sig=") || strstr(query, "&sig=") || strcasestr(query, "signature="));
}

/* Appends the segments of a path to "out", which is empty or starts with a slash. */
static void
append_segments(StringInfo out, const char *path, int *links_left)
{
	while (*(path += strspn(path, "/")))
	{
		const char *segment = take_segment(&path);
		int parent_length = out->len;
		char target[PATH_MAX];
		ssize_t length;

		if (strcmp(segment, "..") == 0)
			while (out->len > 0 && out->data[--out->len] != '/')
				;
		else if (strcmp(segment, ".") != 0)
		{
			appendStringInfo(out, "/%s", segment);
			if (*links_left > 0 && (length = readlink(out->data, target, sizeof(target))) > 0)
			{
				--*links_left;
				out->len = target[0] == '/' ? 0 : parent_length;
				path = psprintf("%.*s%s", (int) length, target, path);
			}
		}
		out->data[out->len] = '\0';
	}
}

static char *
normalize(const char *path, int links)
{
	StringInfoData out;

	initStringInfo(&out);
	append_segments(&out, path, &links);
	return out.data;
}

static const char *
parse_pattern(const char *glob)
{
	if (glob[strspn(glob, "/")] == '\0')
		return NULL;
	if (strstr(psprintf("/%s/", glob), "/../"))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"..\" cannot follow a glob in a path"));
	return normalize(glob, 0) + 1;
}

Url
url_parse(const char *path)
{
	Url url = {0};
	const char *rest = skip_scheme(path, &url.kind);

	if (strlen(rest) >= PATH_MAX)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("path is longer than %d bytes", PATH_MAX - 1));
	if (url.kind != STORE_LOCAL && is_signed(rest))
		refuse_credentials();
	if (url.kind != STORE_LOCAL)
		rest = parse_origin(&url, rest);
	else if (rest[0] == '/')
		url.origin = "";
	else
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("path \"%s\" is not absolute", printable(path)),
				errhint("Files are read by the database server. Give a path on its machine that "
						"starts with \"/\", or a URL such as s3://bucket/folder."));

	size_t literal_length = glob_literal_length(rest);

	url.literal = pnstrdup(rest, literal_length);
	url.pattern = parse_pattern(rest + literal_length);
	return url;
}

char *
url_root(const Url *url, bool follow_links)
{
	if (url->kind != STORE_LOCAL)
		return psprintf("%s%s", url->origin, normalize(url->literal, 0));

	char *path = normalize(url->literal, follow_links ? MAX_LINKS : 0);

	return path[0] ? path : pstrdup("/");
}
