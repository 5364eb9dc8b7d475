/*
 * http.h
 *	  Concurrent HTTP requests that retry by themselves.
 *
 * Nothing here raises an error or uses palloc.  A request moves only inside http_poll() and
 * http_wait(); between those, the kernel's socket buffers go on filling.
 */
#ifndef STORE_CLOUD_HTTP_H
#define STORE_CLOUD_HTTP_H

#include <curl/curl.h>

#include "lib/ilist.h"

#include "base/bytes.h"
#include "base/fault.h"

#define HTTP_MAX_HEADERS 16
#define HTTP_FOR_EVER (-1)

typedef enum HttpState
{
	HTTP_NEW,
	HTTP_QUEUED, /* for a connection, or until its back-off ends */
	HTTP_RUNNING,
	HTTP_DONE
} HttpState;

typedef struct HttpHeader
{
	const char *name; /* in lower case */
	char *value;
} HttpHeader;

typedef struct HttpRequest HttpRequest;

/* All zeros, with a method and a URL, is a request. */
struct HttpRequest
{
	const char *method;
	Bytes url;
	Bytes body;
	HttpHeader headers[HTTP_MAX_HEADERS]; /* by name, as signatures need them */
	int header_count;

	/* With a length: these bytes of that version.  A retry asks for what is still missing. */
	int64 offset;
	int64 length;
	const char *etag;

	int timeout_ms; /* of silence, while we wait */
	int retries;	/* in a row, without progress */
	const char *ca_file;
	bool avoids_proxy;

	/* Optional: called before each attempt, to date and sign it. */
	void (*prepare)(HttpRequest *request);

	/* Optional: is an answer that its status does not mark as such worth another attempt? */
	bool (*is_transient)(HttpRequest *request);

	/* The outcome: a fault, or else an answer of any status */
	HttpState state;
	Fault fault;
	long status;
	Bytes answer_headers;
	Bytes content;	  /* of a 2xx answer; a range's may be read as it grows */
	Bytes error_page; /* of any other */

	/* Private */
	dlist_node node;
	CURL *transfer;
	struct curl_slist *header_lines;
	int failures;
	int64 not_before;
	int64 silent_ms;
	size_t resumed_at;
};

/* Replaces any header of that name. */
extern void http_set_header(HttpRequest *request, const char *name, const char *format, ...)
	pg_attribute_printf(3, 4);

/* Both give "" for a header that is not there. */
extern const char *http_header(const HttpRequest *request, const char *name);
extern const char *http_answer_header(const HttpRequest *request, const char *name);

/* Starts a new request, or repeats one that is done. */
extern void http_send(HttpRequest *request);

/* Moves all requests along, without waiting. */
extern void http_poll(void);

/*
 * Waits until the request is done, or has this much content, or the time is up.  Without a request
 * it only sleeps.  False if interrupted.
 */
extern bool http_wait(HttpRequest *request, size_t content, int timeout_ms, Fault *fault);

/* Cancels the request if need be, and frees what it holds. */
extern void http_release(HttpRequest *request);

static inline bool
http_is_success(const HttpRequest *request)
{
	return request->fault.kind == FAULT_NONE && request->status / 100 == 2;
}

/* The host and port of a URL; its path follows. */
static inline const char *
http_host(const char *url, int *length)
{
	const char *host = strstr(url, "://");

	host = host ? host + 3 : url;
	*length = (int) strcspn(host, "/?");
	return host;
}

/* Copies an entity tag without its quotes.  False unless it can go back into a header. */
#define ETAG_SIZE 128
extern bool http_parse_etag(const char *text, char etag[ETAG_SIZE]);

#endif
