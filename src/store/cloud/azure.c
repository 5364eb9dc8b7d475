/*
 * azure.c
 *	  Azure Blob Storage, and Data Lake Storage Gen2 through the same Blob API.
 *
 * With a hierarchical namespace that API lists folders as empty blobs, marked in their properties
 * and metadata.
 */
#include "postgres.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "store/cloud/credentials.h"
#include "store/cloud/provider.h"

#define API_VERSION "2021-12-02"
#define COPY_POLL_MS 500

static void
append_container_url(const Client *client, const char *container, Bytes *url)
{
	if (client->settings[SETTING_ENDPOINT])
		bytes_printf(url, "%s/%s", client->settings[SETTING_ENDPOINT], container);
	else
		bytes_printf(url, "https://%s.blob.%s/%s", client->account, client->domain, container);
}

/* The account, the path as it is sent, and a line for each decoded parameter. */
static void
append_canonical_resource(Bytes *text, const char *account, const char *url)
{
	int length;
	const char *path = http_host(url, &length);

	path += length;
	length = (int) strcspn(path, "?");
	bytes_printf(text, "/%s%.*s", account, length, path);
	for (const char *parameter = path + length; *parameter++ != '\0'; parameter += length)
	{
		int name_length = (int) strcspn(parameter, "=");

		length = (int) strcspn(parameter, "&");
		bytes_printf(text, "\n%.*s:", name_length, parameter);
		append_percent_decoded(text, parameter + name_length + 1, length - name_length - 1, false);
	}
}

/* No call to Azure has a body, so the standard headers that describe one stay empty. */
static void
append_string_to_sign(Bytes *text, Call *call)
{
	HttpRequest *request = &call->http;

	bytes_printf(text, "%s\n\n\n\n\n\n\n\n%s\n%s\n\n%s\n", request->method,
				 http_header(request, "if-match"), http_header(request, "if-none-match"),
				 http_header(request, "range"));
	for (int i = 0; i < request->header_count; i++)
		if (strncmp(request->headers[i].name, "x-ms-", 5) == 0)
			bytes_printf(text, "%s:%s\n", request->headers[i].name, request->headers[i].value);
	append_canonical_resource(text, call->client->account, bytes_text(&request->url));
}

static void
sign_with_key(Call *call)
{
	unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
	Bytes key = {0};
	Bytes text = {0};

	if (append_base64_decoded(&key, call->client->credentials.secret))
	{
		append_string_to_sign(&text, call);
		HMAC(EVP_sha256(), key.data, (int) key.length, (unsigned char *) text.data, text.length,
			 digest, NULL);
		text.length = 0;
		append_base64(&text, digest, sizeof(digest));
		http_set_header(&call->http, "authorization", "SharedKey %s:%s", call->client->account,
						bytes_text(&text));
	}
	else
		fault_set(&call->http.fault, FAULT_DENIED, "the user mapping's account_key is not Base64");
	bytes_free(&key);
	bytes_free(&text);
}

static void
sign(Call *call)
{
	const Credentials *credentials = &call->client->credentials;
	char now[TIME_TEXT_SIZE];

	format_utc(now, "%a, %d %b %Y %H:%M:%S GMT", time(NULL));
	http_set_header(&call->http, "x-ms-date", "%s", now);
	http_set_header(&call->http, "x-ms-version", API_VERSION);
	if (call->client->settings[SETTING_SAS_TOKEN])
		bytes_printf(&call->http.url, "%c%s", call->query.length > 0 ? '&' : '?',
					 credentials->token);
	else if (credentials->secret[0])
		sign_with_key(call);
	else if (credentials->token[0])
		http_set_header(&call->http, "authorization", "Bearer %s", credentials->token);
}

static void
ask_for_page(Bytes *query, const PageRequest *request)
{
	append_parameter(query, "comp", "list");
	append_parameter(query, "delimiter", request->one_level ? "/" : NULL);
	append_parameter(query, "include", "metadata");
	append_parameter(query, "marker", request->token);
	append_parameter(query, "maxresults", request->max_entries);
	append_parameter(query, "prefix", request->prefix[0] ? request->prefix : NULL);
	append_parameter(query, "restype", "container");
}

static void
read_page(void *arg, const XmlElement *element)
{
	Page *page = arg;
	PageEntry *entry = &page->entry;

	if (xml_is(element, "Blob", "Name") || xml_is(element, "BlobPrefix", "Name"))
	{
		entry->key = page_copy(page, element->text);
		entry->is_encoded = element->is_encoded;
		entry->is_folder = strcmp(element->parent, "BlobPrefix") == 0;
	}
	else if (xml_is(element, "Properties", "Etag"))
		entry->etag = page_copy(page, element->text);
	else if (xml_is(element, "Properties", "Content-Length"))
		entry->size = strtoll(element->text, NULL, 10);
	else if (xml_is(element, "Properties", "Last-Modified"))
		entry->modified = parse_service_time(element->text);
	else if (xml_is(element, "Properties", "ResourceType"))
		entry->is_marker |= strcmp(element->text, "directory") == 0;
	else if (xml_is(element, "Metadata", "hdi_isfolder"))
		entry->is_marker |= strcmp(element->text, "true") == 0;
	else if (xml_is(element, "Blobs", "Blob") || xml_is(element, "Blobs", "BlobPrefix"))
		page_add_entry(page);
	else if (xml_is(element, "EnumerationResults", "NextMarker") && element->text[0])
		page->token = page_copy(page, element->text);
}

/* Runs a call on a copy's destination, and says how far the copy is. */
static bool
run_for_copy_status(Call *call, char status[NAME_SIZE], Fault *fault)
{
	bool answered = call != NULL && call_finish(call, fault);

	if (answered)
		strlcpy(status, http_answer_header(&call->http, "x-ms-copy-status"), NAME_SIZE);
	call_free(call);
	return answered;
}

static bool
copy(Client *client, const ObjectName *from, const Head *version, const ObjectName *to,
	 Fault *fault)
{
	Call *call = call_object(client, "PUT", to->bucket, to->key, fault);
	char status[NAME_SIZE];
	Bytes source = {0};

	if (call == NULL)
		return false;
	append_container_url(client, from->bucket, &source);
	bytes_append_char(&source, '/');
	append_percent_encoded(&source, from->key, "/");
	if (client->settings[SETTING_SAS_TOKEN])
		bytes_printf(&source, "?%s", client->credentials.token);
	http_set_header(&call->http, "x-ms-copy-source", "%s", bytes_text(&source));
	http_set_header(&call->http, "x-ms-source-if-match", "\"%s\"", version->etag);
	call->path.failed |= source.failed;
	bytes_free(&source);

	while (run_for_copy_status(call, status, fault))
	{
		if (strcmp(status, "pending") != 0)
			return strcmp(status, "success") == 0 ||
				   fault_set(fault, FAULT_TRANSIENT, "the copy to the destination failed");
		if (!http_wait(NULL, 0, COPY_POLL_MS, fault))
			break;
		call = call_object(client, "HEAD", to->bucket, to->key, fault);
	}
	return false;
}

const Provider azure_provider = {
	.name = "Azure Storage",
	.obtain_credentials = azure_credentials,
	.append_bucket_url = append_container_url,
	.sign = sign,
	.ask_for_page = ask_for_page,
	.page_root = "EnumerationResults",
	.read_page = read_page,
	.copy = copy,
};
