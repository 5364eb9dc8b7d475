/*
 * syntax.c
 *	  The characters that have a meaning in a CSV file, as far as the options tell them.
 */
#include "format/csv/syntax.h"

#include "format/detect.h"

void
syntax_set_separator(Syntax *syntax, const char *separator, size_t length)
{
	memcpy(syntax->separator, separator, length);
	syntax->separator[length] = '\0';
	syntax->separator_length = length;
}

bool
syntax_check_options(const ReadOptions *options, Fault *fault)
{
	const char *separator = options->separator;
	const char *quote = options->quote == NULL ? "\"" : options->quote;
	const char *line_ends = options->line_separator == NULL ? "\r\n" : options->line_separator;

	if (strlen(quote) > 1 || (options->escape != NULL && strlen(options->escape) > 1))
		return fault_set(fault, FAULT_OPTION,
						 "options \"quote\" and \"escape\" must be one ASCII character, or empty");
	if (options->comment != NULL && strlen(options->comment) > MAX_SEPARATOR_BYTES)
		return fault_set(fault, FAULT_OPTION, "option \"comment\" must be at most %d bytes long",
						 MAX_SEPARATOR_BYTES);
	if (separator != NULL && (separator[0] == '\0' || strlen(separator) > MAX_SEPARATOR_BYTES))
		return fault_set(fault, FAULT_OPTION, "option \"sep\" must be 1 to %d bytes long",
						 MAX_SEPARATOR_BYTES);
	if (strpbrk(line_ends, quote) != NULL ||
		(separator != NULL &&
		 (strpbrk(separator, quote) != NULL || strcmp(separator, line_ends) == 0 ||
		  (options->line_separator == NULL && strpbrk(separator, line_ends) != NULL))))
		return fault_set(fault, FAULT_OPTION,
						 "options \"sep\", \"quote\" and \"lineSep\" must differ");
	return true;
}

Syntax
syntax_from_options(const ReadRequest *request)
{
	const ReadOptions *options = request->options;
	Syntax syntax = {
		.quote = options->quote == NULL		 ? '"'
				 : options->quote[0] == '\0' ? NO_CHARACTER
											 : options->quote[0],
		.escape = '\\',
		.multi_line = options->multi_line != CHOICE_NO,
		.trim_leading = options->ignore_leading_space,
		.trim_trailing = options->ignore_trailing_space,
	};
	const char *separator = options->separator;

	if (options->escape != NULL && options->escape[0] != '\0' && options->escape[0] != syntax.quote)
	{
		syntax.escape = options->escape[0];
		syntax.escaping = syntax.quote == NO_CHARACTER ? ESCAPING_EVERYWHERE : ESCAPING_IN_QUOTES;
	}
	if (separator == NULL)
		separator = detect_has_extension(request->path, "tsv") ? "\t" : ",";
	else if (strcmp(separator, "\\t") == 0)
		separator = "\t";
	syntax_set_separator(&syntax, separator, strlen(separator));
	return syntax;
}

bool
syntax_may_escape(const ReadOptions *options, const Syntax *syntax)
{
	return (options->escape == NULL || syntax->escaping != ESCAPING_NONE) &&
		   strchr(syntax->separator, syntax->escape) == NULL;
}
