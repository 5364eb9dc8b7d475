/*
 * column_list.c
 *	  The syntax of "id BIGINT, tags ARRAY<STRING>".
 *
 * A name that both systems know, such as TIMESTAMP or FLOAT, means what it does in PostgreSQL.
 */
#include "value/column_list.h"

static const struct
{
	const char *spark;
	const char *postgres;
} type_names[] = {
	{"string", "pg_catalog.text"},
	{"long", "bigint"},
	{"short", "smallint"},
	{"byte", "smallint"},
	{"tinyint", "smallint"},
	{"double", "double precision"},
	{"binary", "pg_catalog.bytea"},
	{"timestamp_ntz", "timestamp without time zone"},
	{"timestamp_ltz", "timestamp with time zone"},
};

static Cursor
cursor_of(const char *string)
{
	return (Cursor){string, string + strlen(string)};
}

static const char *
take_name(Cursor *text, char *name)
{
	char quote = cursor_peek(text);
	char *out = name;

	if (quote == '"' || quote == '`')
	{
		text->at++;
		while (!cursor_take(text, quote) || cursor_peek(text) == quote)
		{
			if (text->at == text->end)
				return "a quote is not closed";
			*out++ = *text->at++;
		}
	}
	else
		while (text->at < text->end && !is_blank(*text->at) && *text->at != ',' && *text->at != ':')
			*out++ = *text->at++;
	*out = '\0';
	return out == name ? "a column has no name" : NULL;
}

/* Up to a comma that is outside brackets and quotes. */
static const char *
take_type(Cursor *text, Cursor *type)
{
	const char *start = text->at;
	char quote = '\0';
	long depth = 0;

	for (; text->at < text->end && depth >= 0 && (quote || depth > 0 || *text->at != ',');
		 text->at++)
	{
		char c = *text->at;

		if (quote != '\0')
			quote = c == quote ? '\0' : quote;
		else if (c == '"' || c == '`' || c == '\'')
			quote = c;
		else
			depth += (c == '(' || c == '<') - (c == ')' || c == '>');
	}
	*type = cursor_trimmed(start, (size_t) (text->at - start));
	if (quote != '\0' || depth != 0)
		return "a quote or bracket is not closed";
	return type->at == type->end ? "a column has no type" : NULL;
}

/* If the type is word<...>, leaves what is inside. */
static bool
unwrap(Cursor *type, const char *word)
{
	Cursor rest = *type;

	if (!cursor_is(cursor_take_letters(&rest), word))
		return false;
	cursor_skip_blanks(&rest);
	if (!cursor_take(&rest, '<') || rest.end[-1] != '>')
		return false;
	*type = cursor_trimmed(rest.at, cursor_left(&rest) - 1);
	return true;
}

static void
translate(ColumnEntry *entry)
{
	Cursor *type = &entry->type;

	entry->is_array = unwrap(type, "array");
	if (unwrap(type, "array") || unwrap(type, "struct") || unwrap(type, "map") ||
		cursor_is(*type, "variant"))
		*entry = (ColumnEntry){.type = cursor_of("pg_catalog.jsonb")};
	for (size_t i = 0; i < sizeof(type_names) / sizeof(*type_names); i++)
		if (cursor_is(*type, type_names[i].spark))
			*type = cursor_of(type_names[i].postgres);
}

const char *
column_list_take(Cursor *text, char *name, ColumnEntry *entry)
{
	cursor_skip_blanks(text);

	const char *wrong = take_name(text, name);

	if (wrong != NULL)
		return wrong;
	cursor_skip_blanks(text);
	cursor_take(text, ':');
	wrong = take_type(text, &entry->type);
	if (wrong != NULL)
		return wrong;
	translate(entry);
	cursor_take(text, ',');
	cursor_skip_blanks(text);
	return NULL;
}
