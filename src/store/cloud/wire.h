/*
 * wire.h
 *	  The encodings that the services speak.
 */
#ifndef STORE_CLOUD_WIRE_H
#define STORE_CLOUD_WIRE_H

#include <json-c/json.h>
#include <time.h>

#include "base/bytes.h"

static inline const char *
or_else(const char *value, const char *fallback)
{
	return value ? value : fallback;
}

/* The bytes as a C string, until they next change. */
extern const char *bytes_text(Bytes *bytes);
extern void bytes_set_text(Bytes *bytes, const char *text);

/* Strict and upper-case, as signatures need it.  "kept" are further characters to leave alone. */
extern void append_percent_encoded(Bytes *out, const char *text, const char *kept);

/* In a form, as S3 writes keys, a plus is a space. */
extern void append_percent_decoded(Bytes *out, const char *text, size_t length, bool is_form);

/* Appends name=value to a query or a form, unless the value is NULL. */
extern void append_parameter(Bytes *query, const char *name, const char *value);

extern void append_base64(Bytes *out, const void *data, size_t length);
extern bool append_base64_decoded(Bytes *out, const char *text);

/* Whole seconds from an ISO 8601 time in UTC, or an HTTP date; -1 if it is neither. */
extern time_t parse_service_time(const char *text);

#define TIME_TEXT_SIZE 32
extern void format_utc(char text[TIME_TEXT_SIZE], const char *format, time_t time);

typedef struct XmlElement
{
	const char *parent; /* "" for the root */
	const char *name;
	const char *text;
	bool is_encoded; /* has Azure's attribute Encoded="true" */
} XmlElement;

/* Visits each element at its end.  False unless the document is whole and has this root, if any. */
extern bool xml_walk(const Bytes *document, const char *root,
					 void (*visit)(void *arg, const XmlElement *element), void *arg);

/* Copies the text of the first such element.  False if there is none, or it does not fit. */
extern bool xml_find(const Bytes *document, const char *name, char *text, size_t size);

static inline bool
xml_is(const XmlElement *element, const char *parent, const char *name)
{
	return strcmp(element->name, name) == 0 && strcmp(element->parent, parent) == 0;
}

extern void append_json_string(Bytes *out, const char *text);

/* These take a path of keys such as "s3.object.key", and NULL for an object. */
extern json_object *json_at(json_object *object, const char *path);
extern const char *json_text_at(json_object *object, const char *path); /* "" if there is none */
extern size_t json_count(json_object *array);							/* 0 for anything else */

#endif
