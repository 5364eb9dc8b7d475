/*
 * detect.h
 *	  Telling a file's format from its name and its first bytes.
 */
#ifndef FORMAT_DETECT_H
#define FORMAT_DETECT_H

#include "format/reader.h"

/* A file's first bytes, or all of them. */
typedef struct Head
{
	const char *bytes;
	size_t length;
} Head;

/* In any letter case, and before that of a compression. */
extern bool detect_has_extension(const char *path, const char *extension);

/* What the "format" option or else the extension says; FORMAT_AUTO if neither does. */
extern FormatKind detect_expected_format(const ReadRequest *request);

/*
 * From decompressed bytes: a binary format, or FORMAT_AUTO for what must be text.  A file that we
 * do not read, or that is not of the format asked for, is a fault.
 */
extern bool detect_binary_format(const ReadRequest *request, Head head, FormatKind *format,
								 Fault *fault);

/* The same from decoded text, among the text formats. */
extern bool detect_text_format(const ReadRequest *request, Head head, FormatKind *format,
							   Fault *fault);

/* Copies the encoding that an XML declaration names, if there is one. */
extern bool detect_xml_encoding(Head head, char *encoding, size_t capacity);

/* As messages spell it. */
extern const char *format_title(FormatKind format);

#endif
