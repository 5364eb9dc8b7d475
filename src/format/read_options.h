/*
 * read_options.h
 *	  The options that readers heed.  options/ fills them; all zeros gives the defaults.
 */
#ifndef FORMAT_READ_OPTIONS_H
#define FORMAT_READ_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum Choice
{
	CHOICE_UNSET,
	CHOICE_NO,
	CHOICE_YES
} Choice;

typedef enum FormatKind
{
	FORMAT_AUTO,
	FORMAT_CSV,
	FORMAT_JSON,
	FORMAT_XML,
	FORMAT_PARQUET,
	FORMAT_AVRO,
	FORMAT_ORC,
	FORMAT_TEXT,
	FORMAT_BINARY
} FormatKind;

/* Which calendar dates before 1582 were written in. */
typedef enum RebaseMode
{
	REBASE_AUTO, /* as the file's metadata says */
	REBASE_CORRECTED,
	REBASE_LEGACY,
	REBASE_EXCEPTION
} RebaseMode;

/* Strings are UTF-8, and NULL when not given. */
typedef struct ReadOptions
{
	FormatKind format;
	const char *encoding;
	const char *line_separator;
	Choice multi_line;

	/* CSV */
	const char *separator;
	const char *quote;
	const char *escape;
	const char *comment;
	const char *null_value;
	const char *empty_value;
	const char *nan_value;
	Choice header;
	int64_t skip_rows;
	bool ignore_leading_space;
	bool ignore_trailing_space;

	/* JSON */
	bool allow_comments;
	bool allow_unquoted_names;
	bool primitives_as_string;
	Choice allow_single_quotes;
	Choice allow_non_numeric_numbers;

	/* XML */
	const char *row_tag;
	const char *attribute_prefix;
	const char *value_tag;
	bool exclude_attributes;
	bool ignore_namespace;
	Choice ignore_surrounding_spaces;

	/* Parquet, Avro and ORC */
	const char *avro_schema;
	RebaseMode datetime_rebase;
	RebaseMode int96_rebase;

	/* text */
	bool whole_text;
} ReadOptions;

#endif
