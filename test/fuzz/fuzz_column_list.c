/*
 * fuzz_column_list.c
 *	  The syntax of the options schema and schemaHints.
 */
#include "check.h"
#include "value/column_list.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Cursor text = cursor_trimmed((const char *) data, size);
	char *name = malloc(size + 1);
	ColumnEntry entry;

	for (const char *before = text.at; column_list_take(&text, name, &entry) == NULL;
		 before = text.at)
		CHECK(text.at > before && entry.type.at <= entry.type.end, "no progress, or no type");
	free(name);
	return 0;
}
