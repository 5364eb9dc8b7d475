/*
 * sigv4.c
 *	  AWS Signature Version 4, and Google's dialect of it.
 *
 * libcurl can sign too, but how it treats paths, queries and payloads differs between its versions.
 * The URLs given here are already canonical: strictly encoded, with a sorted query.
 */
#include "postgres.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "store/cloud/client.h"

#define HEX_SIZE (2 * SHA256_DIGEST_LENGTH + 1)

typedef struct Dialect
{
	const char *name;
	const char *terminator;
	const char *header_prefix;
	const char *date_header;
	const char *payload_header;
} Dialect;

static const Dialect amazon = {"AWS4", "aws4_request", "x-amz-", "x-amz-date",
							   "x-amz-content-sha256"};
static const Dialect google = {"GOOG4", "goog4_request", "x-goog-", "x-goog-date",
							   "x-goog-content-sha256"};

static bool
has_prefix(const HttpHeader *header, const Dialect *dialect)
{
	return strncmp(header->name, dialect->header_prefix, strlen(dialect->header_prefix)) == 0;
}

/* Google speaks both, but not in one request. */
static const Dialect *
choose_dialect(const HttpRequest *request)
{
	for (int i = 0; i < request->header_count; i++)
		if (has_prefix(&request->headers[i], &google))
			return &google;
	return &amazon;
}

static void
to_hex(const unsigned char digest[SHA256_DIGEST_LENGTH], char hex[HEX_SIZE])
{
	for (int i = 0; i < 2 * SHA256_DIGEST_LENGTH; i++)
		hex[i] = "0123456789abcdef"[digest[i / 2] >> (i % 2 ? 0 : 4) & 15];
	hex[HEX_SIZE - 1] = '\0';
}

static void
hash_to_hex(const Bytes *bytes, char hex[HEX_SIZE])
{
	unsigned char digest[SHA256_DIGEST_LENGTH] = {0};

	SHA256((const unsigned char *) bytes->data, bytes->length, digest);
	to_hex(digest, hex);
}

/* Hashes the canonical request, and lists the headers that it covers. */
static void
hash_request(HttpRequest *request, const Dialect *dialect, Bytes *names, char hex[HEX_SIZE])
{
	int length;
	const char *path = http_host(bytes_text(&request->url), &length);
	Bytes text = {0};

	http_set_header(request, "host", "%.*s", length, path);
	path += length;
	length = (int) strcspn(path, "?");
	bytes_printf(&text, "%s\n%.*s\n%s\n", request->method, Max(length, 1), length > 0 ? path : "/",
				 path + length + (path[length] == '?'));
	for (const HttpHeader *header = request->headers;
		 header < request->headers + request->header_count; header++)
		if (has_prefix(header, dialect) || strcmp(header->name, "host") == 0)
		{
			bytes_printf(&text, "%s:%s\n", header->name, header->value);
			bytes_printf(names, "%s%s", names->length > 0 ? ";" : "", header->name);
		}
	bytes_printf(&text, "\n%s\n%s", bytes_text(names),
				 http_header(request, dialect->payload_header));
	hash_to_hex(&text, hex);
	bytes_free(&text);
}

static void
mix(unsigned char key[SHA256_DIGEST_LENGTH], const void *old_key, size_t old_length,
	const char *text, size_t length)
{
	HMAC(EVP_sha256(), old_key, (int) old_length, (const unsigned char *) text, length, key, NULL);
}

/*
 * The key is the secret mixed with each part of the scope.  It changes once a day, so it is kept.
 */
static const unsigned char *
signing_key(const Dialect *dialect, const char *secret, const char *scope)
{
	static unsigned char key[SHA256_DIGEST_LENGTH];
	static char made_from[3 * NAME_SIZE];
	char input[sizeof(made_from)];
	size_t length = strcspn(scope, "/");

	snprintf(input, sizeof(input), "%s%s%s", dialect->name, secret, scope);
	if (strcmp(input, made_from) == 0)
		return key;
	strlcpy(made_from, input, sizeof(made_from));
	mix(key, input, strlen(dialect->name) + strlen(secret), scope, length);
	while (scope[length] == '/')
	{
		scope += length + 1;
		length = strcspn(scope, "/");
		mix(key, key, sizeof(key), scope, length);
	}
	return key;
}

void
sigv4_sign(HttpRequest *request, const Credentials *credentials, const char *region,
		   const char *service)
{
	const Dialect *dialect = choose_dialect(request);
	unsigned char signature[SHA256_DIGEST_LENGTH] = {0};
	char now[TIME_TEXT_SIZE];
	char scope[NAME_SIZE + 64];
	char text[2 * NAME_SIZE];
	char hex[HEX_SIZE];
	Bytes names = {0};

	format_utc(now, "%Y%m%dT%H%M%SZ", time(NULL));
	snprintf(scope, sizeof(scope), "%.8s/%s/%s/%s", now, region,
			 dialect == &google ? "storage" : service, dialect->terminator);
	hash_to_hex(&request->body, hex);
	http_set_header(request, dialect->payload_header, "%s", hex);
	http_set_header(request, dialect->date_header, "%s", now);
	if (credentials->token[0])
		http_set_header(request, "x-amz-security-token", "%s", credentials->token);

	hash_request(request, dialect, &names, hex);
	snprintf(text, sizeof(text), "%s-HMAC-SHA256\n%s\n%s\n%s", dialect->name, now, scope, hex);
	mix(signature, signing_key(dialect, credentials->secret, scope), SHA256_DIGEST_LENGTH, text,
		strlen(text));
	to_hex(signature, hex);
	http_set_header(request, "authorization",
					"%s-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
					dialect->name, credentials->key_id, scope, bytes_text(&names), hex);
	bytes_free(&names);
}
