/*
 * fuzz_json.c
 *	  Any bytes through the JSON reader, which must give the same through a small window.
 *
 * The first byte picks the options.
 */
#include "outline.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size == 0)
		return 0;

	ReadOptions options = {
		.allow_comments = data[0] & 1,
		.allow_unquoted_names = data[0] & 2,
		.primitives_as_string = data[0] & 4,
		.multi_line = data[0] & 8 ? CHOICE_NO : CHOICE_UNSET,
		.line_separator = data[0] & 16 ? "||" : NULL,
	};
	ReadRequest request = {.options = &options, .hold_back = data[0] & 32};
	const char *text = (const char *) data + 1;
	Outline whole = outline_read(json_open, request, text, size - 1, USUAL_WINDOW);
	Outline pieces = outline_read(json_open, request, text, size - 1, 20 + (data[0] >> 6));

	CHECK(outlines_agree(&whole, &pieces), "%s %s\n %s %s", whole.text.data, whole.errors.data,
		  pieces.text.data, pieces.errors.data);
	outline_free(&whole);
	outline_free(&pieces);
	return 0;
}
