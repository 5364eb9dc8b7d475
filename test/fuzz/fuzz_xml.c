/*
 * fuzz_xml.c
 *	  Any bytes through the XML reader.  The first byte picks the options and the window.
 */
#include "outline.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size == 0)
		return 0;

	ReadOptions options = {
		.row_tag = data[0] & 1 ? "r" : NULL,
		.ignore_namespace = data[0] & 2,
		.exclude_attributes = data[0] & 4,
		.ignore_surrounding_spaces = data[0] & 8 ? CHOICE_NO : CHOICE_UNSET,
	};
	Outline outline = outline_read(xml_open, (ReadRequest){.options = &options},
								   (const char *) data + 1, size - 1, 2 << (data[0] >> 4));

	outline_free(&outline);
	return 0;
}
