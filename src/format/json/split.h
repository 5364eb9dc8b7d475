/*
 * split.h
 *	  Finding the records in JSON text, however they are laid out.
 */
#ifndef FORMAT_JSON_SPLIT_H
#define FORMAT_JSON_SPLIT_H

#include "format/json/extent.h"
#include "format/json/record.h"
#include "format/window.h"

typedef enum Step
{
	STEP_DONE,
	STEP_NEEDS_MORE,
	STEP_FAULT
} Step;

typedef struct JsonReader
{
	Reader reader;
	Window window;
	JsonRecordParser parser;
	JsonLayout layout;
	size_t lookahead; /* nothing this near to the window's end is decided */
	bool hold_back;
	bool arrays_hold_records;
	bool finished;
	int64_t line;		  /* at the window's start, from 1 */
	int64_t line_offset;  /* where that line starts in the input */
	int64_t failed_until; /* the furthest offset at which a record turned out to be broken */
	int64_t reread;		  /* bytes that were examined past the end of a record */
} JsonReader;

/* Stages the record at the window's start and consumes it, or finds that the file is finished. */
extern Step json_take_next(JsonReader *json, Fault *fault);

static inline char *
unread(const JsonReader *json)
{
	return json->window.data + json->window.start;
}

static inline const char *
text_end(const JsonReader *json)
{
	return json->window.data + json->window.end;
}

static inline int64_t
offset_of(const JsonReader *json, const char *at)
{
	return json->window.offset + (at - json->window.data);
}

static inline bool
needs_more(const JsonReader *json, const char *at)
{
	return (size_t) (text_end(json) - at) <= json->lookahead && !json->window.at_eof;
}

static inline JsonLexer *
restart_lexer(JsonReader *json)
{
	JsonLexer *lexer = &json->parser.lexer;

	lexer->end = text_end(json);
	lexer->line_ends = 0;
	lexer->in_comment = false;
	return lexer;
}

#endif
