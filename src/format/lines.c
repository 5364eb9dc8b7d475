/*
 * lines.c
 *	  Text that is read a line at a time, and may grow at its end.
 */
#include "format/lines.h"

#include "codec/utf8.h"

bool
lines_check_separator(const char *separator, Fault *fault)
{
	if (separator != NULL && (separator[0] == '\0' || strlen(separator) > MAX_SEPARATOR_BYTES))
		return fault_set(fault, FAULT_OPTION, "option \"lineSep\" must be 1 to %d bytes long",
						 MAX_SEPARATOR_BYTES);
	return true;
}

bool
lines_open(Lines *lines, const ReadRequest *request, Fault *fault)
{
	const char *separator = request->options->line_separator;

	*lines = (Lines){.separator = separator, .separator_length = separator ? strlen(separator) : 0};
	return lines_check_separator(separator, fault) &&
		   window_open(&lines->window, request->input, fault);
}

bool
lines_refill(Lines *lines, Fault *fault)
{
	lines->clean_end = 0;
	if (window_refill(&lines->window, fault))
		return true;
	if (fault->kind == FAULT_LIMIT)
		fault->line = lines->count + 1;
	return false;
}

size_t
lines_find_end(const Lines *lines, size_t from)
{
	const Window *window = &lines->window;

	if (lines->separator != NULL)
	{
		const char *found = memmem(window->data + from, window->end - from, lines->separator,
								   lines->separator_length);

		return found == NULL ? window->end : (size_t) (found - window->data);
	}

	/* strcspn() stops at a NUL too, such as the one after the window. */
	for (;; from++)
	{
		from += strcspn(window->data + from, "\r\n");
		if (from == window->end || window->data[from] != '\0')
			return from;
	}
}

TextState
text_state(const char *bytes, size_t length)
{
	size_t at = utf8_clean_prefix(bytes, length);

	if (at == length)
		return TEXT_CLEAN;
	while (at < length && bytes[at] == '\0')
		at += 1 + utf8_clean_prefix(bytes + at + 1, length - at - 1);
	return at == length ? TEXT_HAS_NUL : TEXT_NOT_UTF8;
}

static size_t
find_clean_end(Lines *lines)
{
	const Window *window = &lines->window;

	if (lines->clean_end <= window->start)
		lines->clean_end = window->start + utf8_clean_prefix(window->data + window->start,
															 window->end - window->start);
	return lines->clean_end;
}

TextState
lines_text_state(Lines *lines, size_t end)
{
	const Window *window = &lines->window;

	return end <= find_clean_end(lines)
			   ? TEXT_CLEAN
			   : text_state(window->data + window->start, end - window->start);
}

size_t
lines_safe_end(Lines *lines)
{
	size_t end = find_clean_end(lines);

	if (!lines_need_more(lines, end))
		return end;
	return end > MAX_SEPARATOR_BYTES ? end - MAX_SEPARATOR_BYTES : 0;
}

bool
lines_resume(Lines *lines, ReadPosition resume, Fault *fault)
{
	Window *window = &lines->window;

	if (position_is_start(resume))
		return true;
	if (resume.offset < window->offset + (int64_t) window->start)
		return fault_set(fault, FAULT_CONTINUED,
						 "lines that were read as rows now precede the header");
	if (!window_skip_to(window, resume.offset, fault))
		return false;
	lines->clean_end = 0;
	lines->count = resume.line;
	while (lines_need_more(lines, window->start))
	{
		if (!lines_refill(lines, fault))
			return false;
	}

	lines->ending = window->start == window->end ? resume.ending : ENDING_CLOSED;
	if (lines->ending == resume.ending)
		return true;
	if (resume.ending == ENDING_OPEN_RECORD || lines_end_length(lines, window->start) == 0)
		return fault_set(fault, FAULT_CONTINUED, "the last record that was read has grown");
	lines_consume(lines, window->start, 0);
	return true;
}

ReadPosition
lines_position(const Lines *lines)
{
	const Window *window = &lines->window;
	ReadPosition position = {window->offset + (int64_t) window->start, lines->count, lines->ending};

	/* A last CR may be half of a line end, so the next read takes it again. */
	if (lines->ending == ENDING_CLOSED && lines->separator == NULL && window->start > 0 &&
		window->start == window->end && window->data[window->start - 1] == '\r')
		return (ReadPosition){position.offset - 1, position.line - 1, ENDING_OPEN_LINE};
	return position;
}
