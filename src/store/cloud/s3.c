/*
 * s3.c
 *	  S3, and Google Cloud Storage through its XML API, which follows S3's.
 */
#include "postgres.h"

#include "store/cloud/aws.h"
#include "store/cloud/credentials.h"
#include "store/cloud/provider.h"

/* S3 copies up to 5 GiB in one call, and up to 10,000 parts of that size. */
#define COPY_PART_SIZE ((int64) 5 << 30)

/* A copy answers when it is done. */
#define COPY_PATIENCE 20

static bool
uses_virtual_host(const Client *client, const char *bucket)
{
	const char *style = client->settings[SETTING_URL_STYLE];

	if (style != NULL)
		return pg_strcasecmp(style, "virtual") == 0;

	/* The providers' certificates do not cover a name with dots. */
	return client->settings[SETTING_ENDPOINT] == NULL &&
		   bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")] == '\0';
}

static void
append_bucket_url(const Client *client, const char *bucket, Bytes *url)
{
	const char *endpoint = client->settings[SETTING_ENDPOINT];
	char standard[2 * NAME_SIZE] = "https://storage.googleapis.com";
	int length;

	if (client->config.kind == STORE_S3)
		snprintf(standard, sizeof(standard), "https://s3.%s.%s", client->region,
				 aws_domain(client->region));
	endpoint = or_else(endpoint, standard);

	const char *host = http_host(endpoint, &length);

	if (uses_virtual_host(client, bucket))
		bytes_printf(url, "%.*s%s.%s", (int) (host - endpoint), endpoint, bucket, host);
	else
		bytes_printf(url, "%s/%s", endpoint, bucket);
}

static void
sign(Call *call)
{
	const Credentials *credentials = &call->client->credentials;

	if (credentials->secret[0])
		sigv4_sign(&call->http, credentials, or_else(call->region, call->client->region),
				   or_else(call->service, "s3"));
	else if (credentials->token[0])
		http_set_header(&call->http, "authorization", "Bearer %s", credentials->token);
}

static void
ask_for_page(Bytes *query, const PageRequest *request)
{
	append_parameter(query, "continuation-token", request->token);
	append_parameter(query, "delimiter", request->one_level ? "/" : NULL);
	append_parameter(query, "encoding-type", "url");
	append_parameter(query, "list-type", "2");
	append_parameter(query, "max-keys", request->max_entries);
	append_parameter(query, "prefix", request->prefix);
	append_parameter(query, "start-after", request->token ? NULL : request->start_after);
}

static void
read_page(void *arg, const XmlElement *element)
{
	Page *page = arg;
	PageEntry *entry = &page->entry;

	if (xml_is(element, "Contents", "Key"))
		entry->key = page_copy(page, element->text);
	else if (xml_is(element, "Contents", "ETag"))
		entry->etag = page_copy(page, element->text);
	else if (xml_is(element, "Contents", "Size"))
		entry->size = strtoll(element->text, NULL, 10);
	else if (xml_is(element, "Contents", "LastModified"))
		entry->modified = parse_service_time(element->text);
	else if (xml_is(element, "ListBucketResult", "Contents"))
		page_add_entry(page);
	else if (xml_is(element, "CommonPrefixes", "Prefix"))
	{
		*entry = (PageEntry){.key = page_copy(page, element->text), .is_folder = true};
		page_add_entry(page);
	}
	else if (xml_is(element, "ListBucketResult", "NextContinuationToken") && element->text[0])
		page->token = page_copy(page, element->text);
	else if (xml_is(element, "ListBucketResult", "IsTruncated"))
		page->is_truncated = strcmp(element->text, "true") == 0;
	else if (xml_is(element, "ListBucketResult", "EncodingType"))
		page->has_form_keys = strcmp(element->text, "url") == 0;
}

static Call *
call_copy(Client *client, const ObjectName *from, const Head *version, const ObjectName *to,
		  Fault *fault)
{
	Call *call = call_object(client, "PUT", to->bucket, to->key, fault);
	bool is_google = client->config.kind == STORE_GCS && client->credentials.secret[0] == '\0';
	Bytes source = {0};

	if (call == NULL)
		return NULL;
	append_percent_encoded(&source, from->key, "/");
	http_set_header(&call->http, is_google ? "x-goog-copy-source" : "x-amz-copy-source", "/%s/%s",
					from->bucket, bytes_text(&source));
	http_set_header(&call->http,
					is_google ? "x-goog-copy-source-if-match" : "x-amz-copy-source-if-match",
					"\"%s\"", version->etag);
	call->http.timeout_ms *= COPY_PATIENCE;
	call->path.failed |= source.failed;
	bytes_free(&source);
	return call;
}

/* Runs a call that can fail after its status of 200 was sent, and takes a value from its answer. */
static bool
run_for_value(Call *call, const char *name, char *value, size_t size, Fault *fault)
{
	bool done = call_finish(call, fault) &&
				(xml_find(&call->http.content, name, value, size) || refusal_explain(call, fault));

	call_free(call);
	return done;
}

static bool
copy_whole(Client *client, const ObjectName *from, const Head *version, const ObjectName *to,
		   Fault *fault)
{
	Call *call = call_copy(client, from, version, to, fault);
	char etag[ETAG_SIZE];

	return call != NULL && run_for_value(call, "ETag", etag, sizeof(etag), fault);
}

static bool
copy_parts(Client *client, const ObjectName *from, const Head *version, const ObjectName *to,
		   const char *upload, Bytes *manifest, Fault *fault)
{
	bytes_set_text(manifest, "<CompleteMultipartUpload>");
	for (int64 offset = 0; offset < version->size; offset += COPY_PART_SIZE)
	{
		Call *call = call_copy(client, from, version, to, fault);
		int number = (int) (offset / COPY_PART_SIZE) + 1;
		char etag[ETAG_SIZE];

		if (call == NULL)
			return false;
		bytes_printf(&call->query, "partNumber=%d", number);
		append_parameter(&call->query, "uploadId", upload);
		http_set_header(&call->http, "x-amz-copy-source-range",
						"bytes=" INT64_FORMAT "-" INT64_FORMAT, offset,
						Min(offset + COPY_PART_SIZE, version->size) - 1);
		if (!run_for_value(call, "ETag", etag, sizeof(etag), fault))
			return false;
		bytes_printf(manifest, "<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>", number,
					 etag);
	}
	bytes_append_string(manifest, "</CompleteMultipartUpload>");
	return true;
}

/* Completes an upload, or with no manifest abandons it. */
static bool
end_upload(Client *client, const ObjectName *to, const char *upload, Bytes *manifest, Fault *fault)
{
	Call *call = call_object(client, manifest ? "POST" : "DELETE", to->bucket, to->key, fault);
	char etag[ETAG_SIZE];

	if (call == NULL)
		return false;
	append_parameter(&call->query, "uploadId", upload);
	if (manifest == NULL)
		return call_run(call, fault);
	bytes_set_text(&call->http.body, bytes_text(manifest));
	call->http.timeout_ms *= COPY_PATIENCE;
	return run_for_value(call, "ETag", etag, sizeof(etag), fault);
}

static bool
copy_in_s3(Client *client, const ObjectName *from, const Head *version, const ObjectName *to,
		   Fault *fault)
{
	if (version->size <= COPY_PART_SIZE)
		return copy_whole(client, from, version, to, fault);

	Call *call = call_object(client, "POST", to->bucket, to->key, fault);
	char upload[2048];
	Bytes manifest = {0};
	Fault ignored;

	if (call == NULL)
		return false;
	append_parameter(&call->query, "uploads", "");
	if (!run_for_value(call, "UploadId", upload, sizeof(upload), fault))
		return false;

	bool done = copy_parts(client, from, version, to, upload, &manifest, fault) &&
				end_upload(client, to, upload, &manifest, fault);

	if (!done)
		end_upload(client, to, upload, NULL, &ignored);
	bytes_free(&manifest);
	return done;
}

const Provider s3_provider = {
	.name = "S3",
	.obtain_credentials = aws_credentials,
	.append_bucket_url = append_bucket_url,
	.sign = sign,
	.ask_for_page = ask_for_page,
	.page_root = "ListBucketResult",
	.read_page = read_page,
	.copy = copy_in_s3,
};

const Provider gcs_provider = {
	.name = "Google Cloud Storage",
	.obtain_credentials = google_credentials,
	.append_bucket_url = append_bucket_url,
	.sign = sign,
	.ask_for_page = ask_for_page,
	.page_root = "ListBucketResult",
	.read_page = read_page,
	.copy = copy_whole,
};
