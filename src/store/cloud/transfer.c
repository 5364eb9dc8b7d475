/*
 * transfer.c
 *	  One attempt at a request: libcurl's options and callbacks, and the headers.
 *
 * Redirects are never followed, so credentials reach only the host that they were meant for.
 * Content is never decoded: an object's bytes are the ones that were stored.  A range is checked
 * against its answer's headers before any of it is kept, as not every server heeds conditions.
 */
#include "postgres.h"

#include "base/limits.h"
#include "store/cloud/transfer.h"
#include "store/cloud/wire.h"

#define MAX_CONTENT (64 * MEGABYTE)
#define MAX_ERROR_PAGE ((size_t) 64 * 1024)
#define RECEIVE_BUFFER (256L * 1024)

void
http_set_header(HttpRequest *request, const char *name, const char *format, ...)
{
	HttpHeader *header = request->headers;
	HttpHeader *end = header + request->header_count;
	char *value;
	va_list args;

	va_start(args, format);
	int length = vasprintf(&value, format, args);
	va_end(args);

	if (length < 0)
	{
		fault_out_of_memory(&request->fault);
		return;
	}
	if (strpbrk(value, "\r\n"))
		fault_set(&request->fault, FAULT_DENIED, "HTTP header \"%s\" would hold a line break",
				  name);
	while (header < end && strcmp(header->name, name) < 0)
		header++;
	if (header < end && strcmp(header->name, name) == 0)
		free(header->value);
	else
	{
		Assert(request->header_count < HTTP_MAX_HEADERS);
		memmove(header + 1, header, (end - header) * sizeof(HttpHeader));
		request->header_count++;
	}
	*header = (HttpHeader){name, value};
}

const char *
http_header(const HttpRequest *request, const char *name)
{
	for (int i = 0; i < request->header_count; i++)
		if (strcmp(request->headers[i].name, name) == 0)
			return request->headers[i].value;
	return "";
}

const char *
http_answer_header(const HttpRequest *request, const char *name)
{
	const Bytes *lines = &request->answer_headers;
	size_t length = strlen(name);

	for (size_t at = 0; at < lines->length && !lines->failed; at += strlen(lines->data + at) + 1)
	{
		const char *line = lines->data + at;

		if (pg_strncasecmp(line, name, length) == 0 && line[length] == ':')
			return line + length + 1 + strspn(line + length + 1, " \t");
	}
	return "";
}

bool
http_parse_etag(const char *text, char etag[ETAG_SIZE])
{
	size_t length = 0;

	if (strncmp(text, "W/", 2) == 0)
		text += 2;
	for (; *text && length < ETAG_SIZE - 1; text++)
		if (*text != '"' && *text > ' ' && *text <= '~')
			etag[length++] = *text;
		else if (*text != '"')
			break;
	etag[length] = '\0';
	return length > 0 && *text == '\0';
}

static size_t
take_header(char *line, size_t one, size_t size, void *arg)
{
	HttpRequest *request = arg;
	size_t length = size;

	request->silent_ms = 0;
	if (size > 5 && memcmp(line, "HTTP/", 5) == 0)
	{
		request->answer_headers.length = 0;
		curl_easy_getinfo(request->transfer, CURLINFO_RESPONSE_CODE, &request->status);
	}
	while (length > 0 && (unsigned char) line[length - 1] <= ' ')
		length--;
	bytes_append(&request->answer_headers, line, length);
	bytes_append_char(&request->answer_headers, '\0');
	return request->answer_headers.length <= MAX_ERROR_PAGE ? size : 0;
}

static bool
is_the_range_asked_for(HttpRequest *request)
{
	const char *range = http_answer_header(request, "content-range");
	int64 start = strncmp(range, "bytes ", 6) == 0 ? strtoll(range + 6, NULL, 10) : 0;
	char etag[ETAG_SIZE];

	if (http_parse_etag(http_answer_header(request, "etag"), etag) &&
		strcmp(etag, request->etag) != 0)
		return fault_set(&request->fault, FAULT_REWRITTEN,
						 "the object was replaced after it was listed");
	if (start != request->offset + (int64) request->resumed_at)
		return fault_set(&request->fault, FAULT_TRANSIENT,
						 "the server did not send the range of bytes that was asked for");
	return bytes_reserve(&request->content, request->length - request->resumed_at) ||
		   fault_out_of_memory(&request->fault);
}

static size_t
take_content(char *data, size_t one, size_t size, void *arg)
{
	HttpRequest *request = arg;
	Bytes *content = &request->content;
	size_t room = (request->length > 0 ? (size_t) request->length : MAX_CONTENT) - content->length;

	request->silent_ms = 0;
	if (request->status / 100 != 2)
	{
		bytes_append(&request->error_page, data, size);
		return request->error_page.length <= MAX_ERROR_PAGE ? size : 0;
	}
	if (request->length > 0 && content->length == request->resumed_at &&
		!is_the_range_asked_for(request))
		return 0;
	bytes_append(content, data, Min(size, room));
	return size <= room && !content->failed ? size : 0;
}

static void
list_headers(HttpRequest *request)
{
	Bytes line = {0};

	/* A header without a value is one that libcurl is not to add. */
	if (http_header(request, "content-type")[0] == '\0')
		http_set_header(request, "content-type", "%s", "");
	http_set_header(request, "expect", "%s", "");
	for (int i = 0; i < request->header_count; i++)
	{
		line.length = 0;
		bytes_printf(&line, "%s: %s", request->headers[i].name, request->headers[i].value);

		struct curl_slist *lines = curl_slist_append(request->header_lines, bytes_text(&line));

		if (lines == NULL || line.failed)
			fault_out_of_memory(&request->fault);
		if (lines != NULL)
			request->header_lines = lines;
	}
	bytes_free(&line);
}

static void
set_options(HttpRequest *request, CURL *transfer)
{
	curl_easy_setopt(transfer, CURLOPT_URL, bytes_text(&request->url));
	curl_easy_setopt(transfer, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, request->header_lines);
	curl_easy_setopt(transfer, CURLOPT_USERAGENT, "pg_autoloader/" AUTOLOADER_VERSION);
	curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(transfer, CURLOPT_PRIVATE, request);
	curl_easy_setopt(transfer, CURLOPT_HEADERFUNCTION, take_header);
	curl_easy_setopt(transfer, CURLOPT_HEADERDATA, request);
	curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, take_content);
	curl_easy_setopt(transfer, CURLOPT_WRITEDATA, request);

	/* HTTP/2 would put all ranges on one connection, and stores limit each one's speed. */
	curl_easy_setopt(transfer, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
#if LIBCURL_VERSION_NUM >= 0x075700
	/* A cancel does not wait for the name server. */
	curl_easy_setopt(transfer, CURLOPT_QUICK_EXIT, 1L);
#endif
	if (request->length > CURL_MAX_WRITE_SIZE)
		curl_easy_setopt(transfer, CURLOPT_BUFFERSIZE, Min((long) request->length, RECEIVE_BUFFER));
	if (request->ca_file)
		curl_easy_setopt(transfer, CURLOPT_CAINFO, request->ca_file);
	if (request->avoids_proxy)
		curl_easy_setopt(transfer, CURLOPT_NOPROXY, "*");
	if (strcmp(request->method, "HEAD") == 0)
		curl_easy_setopt(transfer, CURLOPT_NOBODY, 1L);
	else
		curl_easy_setopt(transfer, CURLOPT_CUSTOMREQUEST, request->method);
	if (strcmp(request->method, "PUT") == 0 || strcmp(request->method, "POST") == 0)
		curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, bytes_text(&request->body));
}

bool
transfer_open(HttpRequest *request)
{
	request->status = 0;
	request->silent_ms = 0;
	request->answer_headers.length = 0;
	request->error_page.length = 0;
	if (request->length == 0)
		request->content.length = 0;
	request->resumed_at = request->content.length;
	if (request->length > 0)
	{
		http_set_header(request, "if-match", "\"%s\"", request->etag);
		http_set_header(request, "range", "bytes=" INT64_FORMAT "-" INT64_FORMAT,
						request->offset + (int64) request->resumed_at,
						request->offset + request->length - 1);
	}
	if (request->prepare)
		request->prepare(request);
	list_headers(request);
	request->transfer = curl_easy_init();
	if (request->transfer != NULL)
		set_options(request, request->transfer);
	if (request->transfer == NULL || request->url.failed || request->body.failed)
		fault_out_of_memory(&request->fault);
	return request->fault.kind == FAULT_NONE;
}

static bool
conclude_failure(HttpRequest *request, CURLcode result)
{
	bool is_untrusted =
		result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
	int length;
	const char *host = http_host(bytes_text(&request->url), &length);

	fault_set(&request->fault, is_untrusted ? FAULT_DENIED : FAULT_TRANSIENT,
			  "request to \"%.*s\" failed: %s", length, host,
			  result == CURLE_WRITE_ERROR ? "the answer is too large" : curl_easy_strerror(result));
	if (is_untrusted)
		fault_hint(&request->fault,
				   "For a private certificate authority, set the server option \"ca_file\".");
	else if (result == CURLE_SSL_CONNECT_ERROR)
		fault_hint(&request->fault, "An endpoint without TLS must start with http://.");
	return !is_untrusted && result != CURLE_WRITE_ERROR;
}

bool
transfer_conclude(HttpRequest *request, CURLcode result)
{
	long status = request->status;

	if (request->content.failed || request->answer_headers.failed)
		fault_out_of_memory(&request->fault);
	if (request->fault.kind != FAULT_NONE)
		return false;
	if (request->length > 0 && status / 100 == 2)
	{
		if ((int64) request->content.length == request->length)
			return false;
		if (result == CURLE_OK)
			result = CURLE_PARTIAL_FILE;
	}
	if (result != CURLE_OK && status < 300)
		return conclude_failure(request, result);
	return status == 408 || status == 429 || (status >= 500 && status != 501) ||
		   (request->is_transient && request->is_transient(request));
}

void
transfer_close(HttpRequest *request)
{
	curl_easy_cleanup(request->transfer);
	curl_slist_free_all(request->header_lines);
	request->transfer = NULL;
	request->header_lines = NULL;
}
