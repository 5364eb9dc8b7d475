/*
 * wire.c
 *	  The encodings that the services speak.
 */
#include "postgres.h"

#include <ctype.h>
#include <curl/curl.h>
#include <expat.h>
#include <openssl/evp.h>

#include "store/cloud/wire.h"

/* No answer that we read nests deeper or has longer names, save in users' metadata. */
#define XML_DEPTH 8
#define XML_NAME_SIZE 40

const char *
bytes_text(Bytes *bytes)
{
	if (!bytes_reserve(bytes, 0))
		return "";
	bytes->data[bytes->length] = '\0';
	return bytes->data;
}

void
bytes_set_text(Bytes *bytes, const char *text)
{
	bytes->length = 0;
	bytes_append_string(bytes, text);
}

void
append_percent_encoded(Bytes *out, const char *text, const char *kept)
{
	for (const char *c = text; *c; c++)
		if ((!IS_HIGHBIT_SET(*c) && isalnum((unsigned char) *c)) || strchr("-._~", *c) ||
			strchr(kept, *c))
			bytes_append_char(out, *c);
		else
			bytes_printf(out, "%%%02X", (unsigned char) *c);
}

void
append_percent_decoded(Bytes *out, const char *text, size_t length, bool is_form)
{
	for (size_t i = 0; i < length; i++)
		if (text[i] == '%' && i + 2 < length && isxdigit((unsigned char) text[i + 1]) &&
			isxdigit((unsigned char) text[i + 2]))
		{
			char digits[] = {text[i + 1], text[i + 2], '\0'};

			bytes_append_char(out, (char) strtol(digits, NULL, 16));
			i += 2;
		}
		else
			bytes_append_char(out, (char) (is_form && text[i] == '+' ? ' ' : text[i]));
}

void
append_parameter(Bytes *query, const char *name, const char *value)
{
	if (value == NULL)
		return;
	bytes_printf(query, "%s%s=", query->length > 0 ? "&" : "", name);
	append_percent_encoded(query, value, "");
}

void
append_base64(Bytes *out, const void *data, size_t length)
{
	if (bytes_reserve(out, (length + 2) / 3 * 4))
		out->length +=
			EVP_EncodeBlock((unsigned char *) out->data + out->length, data, (int) length);
}

bool
append_base64_decoded(Bytes *out, const char *text)
{
	size_t length = strlen(text);

	if (length == 0 || !bytes_reserve(out, length))
		return false;

	int decoded = EVP_DecodeBlock((unsigned char *) out->data + out->length,
								  (const unsigned char *) text, (int) length);

	if (decoded < 3)
		return false;
	out->length += decoded - (text[length - 1] == '=') - (text[length - 2] == '=');
	return true;
}

time_t
parse_service_time(const char *text)
{
	struct tm fields = {0};

	if (strptime(text, "%Y-%m-%dT%H:%M:%S", &fields) != NULL)
		return timegm(&fields);
	return curl_getdate(text, NULL);
}

/* The server keeps LC_TIME at "C", so days and months have their English names. */
void
format_utc(char text[TIME_TEXT_SIZE], const char *format, time_t time)
{
	struct tm fields;

	if (strftime(text, TIME_TEXT_SIZE, format, gmtime_r(&time, &fields)) == 0)
		text[0] = '\0';
}

typedef struct XmlWalk
{
	void (*visit)(void *arg, const XmlElement *element);
	void *arg;
	int depth;
	char names[XML_DEPTH][XML_NAME_SIZE];
	bool is_encoded;
	Bytes text;
} XmlWalk;

static void
enter_element(void *arg, const char *name, const char **attributes)
{
	XmlWalk *walk = arg;

	if (++walk->depth < XML_DEPTH)
		strlcpy(walk->names[walk->depth], name, XML_NAME_SIZE);
	walk->text.length = 0;
	walk->is_encoded = attributes[0] && strcmp(attributes[0], "Encoded") == 0 &&
					   strcmp(attributes[1], "true") == 0;
}

static void
leave_element(void *arg, const char *name)
{
	XmlWalk *walk = arg;

	if (--walk->depth < XML_DEPTH)
		walk->visit(walk->arg, &(XmlElement){walk->names[walk->depth], name,
											 bytes_text(&walk->text), walk->is_encoded});
	walk->text.length = 0;
}

static void
take_text(void *arg, const char *text, int length)
{
	bytes_append(&((XmlWalk *) arg)->text, text, length);
}

bool
xml_walk(const Bytes *document, const char *root,
		 void (*visit)(void *arg, const XmlElement *element), void *arg)
{
	XmlWalk walk = {.visit = visit, .arg = arg};
	XML_Parser parser = XML_ParserCreate(NULL);
	size_t start = 0;

	if (parser == NULL)
		return false;

	/* A slow S3 call sends spaces to keep its connection alive. */
	while (start < document->length && isspace((unsigned char) document->data[start]))
		start++;
	XML_SetUserData(parser, &walk);
	XML_SetElementHandler(parser, enter_element, leave_element);
	XML_SetCharacterDataHandler(parser, take_text);

	bool is_whole = start < document->length &&
					XML_Parse(parser, document->data + start, (int) (document->length - start),
							  true) == XML_STATUS_OK &&
					!walk.text.failed;

	XML_ParserFree(parser);
	bytes_free(&walk.text);
	return is_whole && (root == NULL || strcmp(walk.names[1], root) == 0);
}

typedef struct XmlSearch
{
	const char *name;
	char *text;
	size_t size;
	bool found;
} XmlSearch;

static void
match_element(void *arg, const XmlElement *element)
{
	XmlSearch *search = arg;

	if (!search->found && strcmp(element->name, search->name) == 0)
		search->found = strlcpy(search->text, element->text, search->size) < search->size;
}

bool
xml_find(const Bytes *document, const char *name, char *text, size_t size)
{
	XmlSearch search = {name, text, size, false};

	xml_walk(document, NULL, match_element, &search);
	if (!search.found)
		text[0] = '\0';
	return search.found;
}

void
append_json_string(Bytes *out, const char *text)
{
	json_object *string = json_object_new_string(text);

	out->failed |= string == NULL;
	bytes_append_string(out,
						json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(string);
}

json_object *
json_at(json_object *object, const char *path)
{
	while (object != NULL && *path)
	{
		char key[64];
		size_t length = strcspn(path, ".");

		strlcpy(key, path, Min(length + 1, sizeof(key)));
		object = json_object_object_get(object, key);
		path += length + (path[length] == '.');
	}
	return object;
}

const char *
json_text_at(json_object *object, const char *path)
{
	const char *text = json_object_get_string(json_at(object, path));

	return text ? text : "";
}

size_t
json_count(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}
