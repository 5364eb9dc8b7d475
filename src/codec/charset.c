/*
 * charset.c
 *	  Text in any encoding, read as UTF-8 through iconv.
 */
#include "codec/charset.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define CHUNK_BYTES 32768

typedef struct Transcoder
{
	Input input;
	Input *encoded;
	iconv_t converter;
	char encoding[64];
	bool ended;
	int64_t bytes_read;

	size_t in_length; /* not converted yet: at most part of a character, unless "out" filled up */
	size_t out_start;
	size_t out_end;
	char in[CHUNK_BYTES];
	char out[2 * CHUNK_BYTES];
} Transcoder;

const char *
charset_from_mark(const char *head, size_t length, size_t *mark_length)
{
	/* UTF-32LE comes before UTF-16LE, whose mark begins its own. */
	static const struct
	{
		const char *mark;
		size_t length;
		const char *encoding;
	} marks[] = {
		{"\xEF\xBB\xBF", 3, "UTF-8"},	 {"\xFF\xFE\0\0", 4, "UTF-32LE"},
		{"\0\0\xFE\xFF", 4, "UTF-32BE"}, {"\xFF\xFE", 2, "UTF-16LE"},
		{"\xFE\xFF", 2, "UTF-16BE"},
	};

	for (size_t i = 0; i < sizeof(marks) / sizeof(marks[0]); i++)
	{
		*mark_length = marks[i].length;
		if (length >= marks[i].length && memcmp(head, marks[i].mark, marks[i].length) == 0)
			return marks[i].encoding;
	}
	*mark_length = 0;
	return NULL;
}

bool
charset_is_utf8(const char *encoding)
{
	return strcasecmp(encoding, "UTF-8") == 0 || strcasecmp(encoding, "UTF8") == 0;
}

static bool
convert_chunk(Transcoder *self, Fault *fault)
{
	ssize_t count = input_read_fully(self->encoded, self->in + self->in_length,
									 sizeof(self->in) - self->in_length, fault);

	if (count < 0 || fault_if_interrupted(fault))
		return false;
	self->bytes_read += count;
	self->in_length += count;
	self->ended = self->in_length == 0;

	/* At the end, iconv gives up a letter that it kept back in case an accent followed. */
	char *in = self->ended ? NULL : self->in;
	char *out = self->out;
	size_t room = sizeof(self->out);
	bool stopped = iconv(self->converter, &in, &self->in_length, &out, &room) == (size_t) -1;

	if (stopped && errno == EILSEQ)
	{
		fault_set(fault, FAULT_OPTION, "byte %lld of the text is not valid in encoding \"%s\"",
				  (long long) self->bytes_read - (long long) self->in_length + 1, self->encoding);
		return fault_hint(fault,
						  "Set the option \"encoding\" to the one that the file was saved in.");
	}
	if (stopped && errno == EINVAL && count == 0 && in == self->in)
		return fault_set(fault, FAULT_TRUNCATED, "file ends within a character of encoding \"%s\"",
						 self->encoding);
	if (in != NULL)
		memmove(self->in, in, self->in_length);
	self->out_start = 0;
	self->out_end = out - self->out;
	return true;
}

static ssize_t
transcoder_read(Input *input, char *buffer, size_t capacity, Fault *fault)
{
	Transcoder *self = (Transcoder *) input;

	while (self->out_start == self->out_end && !self->ended)
	{
		if (!convert_chunk(self, fault))
			return -1;
	}

	size_t count = self->out_end - self->out_start;

	if (count > capacity)
		count = capacity;
	memcpy(buffer, self->out + self->out_start, count);
	self->out_start += count;
	return (ssize_t) count;
}

static void
transcoder_close(Input *input)
{
	iconv_close(((Transcoder *) input)->converter);
	free(input);
}

Input *
charset_open(const char *encoding, Input *encoded, Fault *fault)
{
	Transcoder *self = malloc(sizeof(Transcoder));

	if (self == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	memset(self, 0, offsetof(Transcoder, in));
	self->input = (Input){.read = transcoder_read, .close = transcoder_close, .size = -1};
	self->encoded = encoded;

	/* PostgreSQL's WIN1252 is iconv's CP1252. */
	bool is_code_page =
		strncasecmp(encoding, "WIN", 3) == 0 && strspn(encoding + 3, "0123456789") > 0;

	snprintf(self->encoding, sizeof(self->encoding), is_code_page ? "CP%s" : "%s",
			 is_code_page ? encoding + 3 : encoding);
	self->converter = iconv_open("UTF-8", self->encoding);
	if (self->converter != (iconv_t) -1)
		return &self->input;

	fault_set(fault, FAULT_OPTION, "encoding \"%s\" is not known", encoding);
	fault_hint(fault,
			   "The option \"encoding\" takes names such as UTF-16LE, windows-1252 or Shift_JIS.");
	free(self);
	return NULL;
}
