/*
 * lines.h
 *	  Text that is read a line at a time, and may grow at its end: CSV and plain text.
 *
 * Positions are indexes into the window's data.  A parser takes the window's end for the end of the
 * file, and asks lines_need_more() afterwards whether it came too near to trust what it found.
 */
#ifndef FORMAT_LINES_H
#define FORMAT_LINES_H

#include "format/reader.h"
#include "format/window.h"

/* Of a line's or a field's separator.  Comparing this many bytes stays inside the padding. */
#define MAX_SEPARATOR_BYTES 32

typedef struct Lines
{
	Window window;
	const char *separator; /* NULL for any of LF, CR LF and CR */
	size_t separator_length;
	int64_t count;	   /* of line ends before window.start */
	ReadEnding ending; /* of what lies before window.start */
	size_t clean_end;  /* from window.start to here, the text is UTF-8 with no NUL */
} Lines;

typedef enum TextState
{
	TEXT_CLEAN,
	TEXT_HAS_NUL,
	TEXT_NOT_UTF8
} TextState;

/* The error of a record that is TEXT_NOT_UTF8. */
#define NOT_UTF8_ERROR "text is not valid UTF-8; set the option \"encoding\" to the file's encoding"

extern bool lines_check_separator(const char *separator, Fault *fault);
extern bool lines_open(Lines *lines, const ReadRequest *request, Fault *fault);
extern bool lines_refill(Lines *lines, Fault *fault);

/* The length of the line end that stands here, or 0. */
static inline size_t
lines_end_length(const Lines *lines, size_t at)
{
	const char *text = lines->window.data + at;

	if (lines->separator != NULL)
		return memcmp(text, lines->separator, lines->separator_length) == 0
				   ? lines->separator_length
				   : 0;
	return text[0] == '\r' ? 1 + (text[1] == '\n') : text[0] == '\n';
}

/* Where the next line end stands, or else the window's end. */
extern size_t lines_find_end(const Lines *lines, size_t from);

/* Could more input change what a parser found, having looked as far as "reach"? */
static inline bool
lines_need_more(const Lines *lines, size_t reach)
{
	return reach + MAX_SEPARATOR_BYTES >= lines->window.end && !lines->window.at_eof;
}

/* Consumes all before "end", which holds "breaks" line ends, and the line end that stands there. */
static inline void
lines_consume(Lines *lines, size_t end, int64_t breaks)
{
	size_t length = lines_end_length(lines, end);

	lines->window.start = end + length;
	lines->count += breaks + (length > 0);
	if (length == 0 && lines->ending == ENDING_CLOSED)
		lines->ending = ENDING_OPEN_LINE;
}

extern TextState text_state(const char *bytes, size_t length);

/* The same for what lies between window.start and "end", checking far ahead in one go. */
extern TextState lines_text_state(Lines *lines, size_t end);

/* A row from window.start that ends before this place is clean text, and needs no more. */
extern size_t lines_safe_end(Lines *lines);

/* Moves on to where an earlier read stopped, as ReadRequest describes. */
extern bool lines_resume(Lines *lines, ReadPosition resume, Fault *fault);

extern ReadPosition lines_position(const Lines *lines);

#endif
