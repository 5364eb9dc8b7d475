/*
 * options.c
 *	  Finding options by name, and checking that they go together.
 */
#include "postgres.h"

#include <limits.h>

#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "format/csv/syntax.h"
#include "format/lines.h"
#include "options/table.h"

/* One option as the user gave it. */
typedef struct Setting
{
	const OptionDef *def;
	const char *text; /* NULL for an array */
	List *items;
} Setting;

char *
option_fold(const char *name)
{
	static const char prefix[] = "cloudfiles";
	char *folded = palloc(strlen(name) + 1);
	char *end = folded;

	for (; *name != '\0'; name++)
	{
		if (*name != '_' && *name != '.')
			*end++ = (char) pg_ascii_tolower(*name);
	}
	*end = '\0';
	return strncmp(folded, prefix, strlen(prefix)) == 0 ? folded + strlen(prefix) : folded;
}

/* 0 for the same name.  Holding the other whole, as "separator" does "sep", counts as near. */
static int
name_distance(const char *folded, const char *name)
{
	if (name == NULL)
		return INT_MAX;

	const char *other = option_fold(name);
	int distance = varstr_levenshtein(folded, (int) strnlen(folded, 100), other,
									  (int) strlen(other), 1, 1, 1, true);
	bool nested = strncmp(folded, other, Min(strlen(folded), strlen(other))) == 0;

	return nested ? Min(distance, 2) : distance;
}

static const OptionDef *
find_option(const char *name)
{
	const char *folded = option_fold(name);
	const char *nearest = NULL;
	int least = INT_MAX;

	for (const OptionDef *def = option_table; def->name != NULL; def++)
	{
		if (strcmp(folded, option_fold(def->name)) == 0 ||
			(def->alias != NULL && strcmp(folded, option_fold(def->alias)) == 0))
			return def;
	}
	for (const OptionDef *def = option_table; def->name != NULL; def++)
	{
		int by_name = name_distance(folded, def->name);
		int by_alias = name_distance(folded, def->alias);

		if (Min(by_name, by_alias) < least)
		{
			least = Min(by_name, by_alias);
			nearest = by_alias < by_name ? def->alias : def->name;
		}
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown option \"%s\"; the nearest is \"%s\"", name, nearest));
	pg_unreachable();
}

static Setting *
find_setting(List *settings, const OptionDef *def)
{
	ListCell *cell;

	foreach (cell, settings)
	{
		if (((Setting *) lfirst(cell))->def == def)
			return lfirst(cell);
	}
	return NULL;
}

static List *
add_setting(List *settings, const OptionDef *def, const char *text, List *items)
{
	Setting *earlier = find_setting(settings, def);
	Setting *setting = palloc(sizeof(Setting));

	if (earlier != NULL && (!text || !earlier->text || strcmp(text, earlier->text) != 0))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"%s\" is given twice, with different values", def->name));
	*setting = (Setting){def, text, items};
	return lappend(settings, setting);
}

static char *
scalar_text(JsonbValue *value)
{
	if (value->type == jbvString)
		return pnstrdup(value->val.string.val, value->val.string.len);
	return JsonbToCString(NULL, &JsonbValueToJsonb(value)->root, 0);
}

/* Arrays are lists, and an Avro schema is JSON in itself. */
static List *
add_json_setting(List *settings, const char *name, JsonbValue *value)
{
	const OptionDef *def = find_option(name);
	List *items = NIL;

	if (value->type == jbvNull)
		return settings;
	if (value->type != jbvBinary || def->offset == offsetof(Options, read.avro_schema))
		return add_setting(settings, def, scalar_text(value), NIL);

	JsonbContainer *array = value->val.binary.data;

	if (def->type != OPTION_LIST || !JsonContainerIsArray(array))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"%s\" takes %s", def->name,
					   def->type == OPTION_LIST ? "a list of names" : "a single value"));
	for (uint32 i = 0; i < JsonContainerSize(array); i++)
		items = lappend(items, scalar_text(getIthJsonbValueFromContainer(array, i)));
	return add_setting(settings, def, NULL, items);
}

static List *
settings_from_jsonb(Jsonb *given)
{
	List *settings = NIL;
	JsonbValue key;
	JsonbValue value;

	if (given == NULL)
		return NIL;
	if (!JB_ROOT_IS_OBJECT(given))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("options must be a JSON object"),
				errhint("For example: options => '{\"sep\": \";\"}'."));

	JsonbIterator *iterator = JsonbIteratorInit(&given->root);

	JsonbIteratorNext(&iterator, &key, true);
	while (JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
	{
		JsonbIteratorNext(&iterator, &value, true);
		settings = add_json_setting(settings, scalar_text(&key), &value);
	}
	return settings;
}

static void
push_string(JsonbParseState **state, JsonbIteratorToken token, const char *string)
{
	JsonbValue value = {.type = jbvString, .val.string = {(int) strlen(string), (char *) string}};

	pushJsonbValue(state, token, &value);
}

static Jsonb *
settings_to_jsonb(List *settings)
{
	JsonbParseState *state = NULL;
	ListCell *cell;
	ListCell *item;

	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	foreach (cell, settings)
	{
		Setting *setting = lfirst(cell);

		if (setting->def->type == OPTION_MOOT)
			continue;
		push_string(&state, WJB_KEY, setting->def->name);
		if (setting->text != NULL)
		{
			push_string(&state, WJB_VALUE, setting->text);
			continue;
		}
		pushJsonbValue(&state, WJB_BEGIN_ARRAY, NULL);
		foreach (item, setting->items)
			push_string(&state, WJB_ELEM, lfirst(item));
		pushJsonbValue(&state, WJB_END_ARRAY, NULL);
	}
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}

static void
check_applies(const OptionDef *def, OptionScope scope, FormatKind format)
{
	if (!(def->scopes & scope))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"%s\" does not apply to %s", def->name,
					   scope == SCOPE_READ	 ? "reading files"
					   : scope == SCOPE_COPY ? "copy_into"
											 : "streams"),
				errhint("Use it with %s.", def->scopes & SCOPE_COPY ? "autoloader.copy_into"
																	: "autoloader.create_stream"));
	if (def->formats != 0 && format != FORMAT_AUTO && !(def->formats & (1 << format)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"%s\" does not apply to this format", def->name));
}

static void
refuse_if(bool conflict, const char *message)
{
	if (conflict)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg_internal("%s", message));
}

static void
check_combinations(const Options *options)
{
	refuse_if(options->schema && options->schema_hints,
			  "options \"schema\" and \"schemaHints\" cannot be used together");
	refuse_if(options->sequence_by && !options->merge_keys,
			  "option \"sequenceBy\" needs \"mergeKeys\"");
	refuse_if(options->clean_source == CLEAN_MOVE && !options->move_destination,
			  "\"cleanSource\" MOVE needs option \"cleanSource.moveDestination\"");
	refuse_if(options->clean_source != CLEAN_MOVE && options->move_destination,
			  "option \"cleanSource.moveDestination\" needs \"cleanSource\" MOVE");
	refuse_if(options->max_bad_records >= 0 && options->mode != PARSE_PERMISSIVE,
			  "option \"maxBadRecords\" needs \"mode\" PERMISSIVE");
	refuse_if(options->rescued_column[0] == '\0' || strlen(options->rescued_column) >= NAMEDATALEN,
			  "option \"rescuedDataColumn\" must be a column's name");
}

/* So that a stream is refused when it is made, and not at its first file. */
static void
check_separators(const ReadOptions *options)
{
	Fault fault = {0};

	refuse_if(!lines_check_separator(options->line_separator, &fault) ||
				  !syntax_check_options(options, &fault),
			  fault.message);
}

static void
name_option(void *arg)
{
	errcontext("option \"%s\"", ((const OptionDef *) arg)->name);
}

static Options *
options_from_settings(List *settings, OptionScope scope)
{
	Options *options = palloc(sizeof(Options));

	*options = option_defaults;
	for (const OptionDef *def = option_table; def->name != NULL; def++)
	{
		Setting *setting = find_setting(settings, def);
		ErrorContextCallback context = {error_context_stack, name_option, (void *) def};

		if (setting == NULL)
			continue;
		check_applies(def, scope, options->read.format);

		/* The server's own parsers do not know what they are parsing. */
		if (def->type == OPTION_DURATION || def->type == OPTION_TIME)
			error_context_stack = &context;
		option_assign(options, def, setting->text, setting->items);
		error_context_stack = context.previous;
	}
	check_combinations(options);
	check_separators(&options->read);
	options->given = settings_to_jsonb(settings);
	return options;
}

Options *
options_parse(const char *format, Jsonb *given, OptionScope scope)
{
	List *settings = settings_from_jsonb(given);

	if (format != NULL && format[strspn(format, " \n")] == '{')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("options were passed as the format"),
				errhint("Name the argument: options => %s.", quote_literal_cstr(format)));
	if (format != NULL)
		settings = add_setting(settings, find_option("format"), pstrdup(format), NIL);
	return options_from_settings(settings, scope);
}

Options *
options_from_list(List *definitions, OptionScope scope)
{
	List *settings = NIL;
	ListCell *cell;

	foreach (cell, definitions)
	{
		DefElem *definition = lfirst_node(DefElem, cell);

		settings = add_setting(settings, find_option(definition->defname),
							   pstrdup(defGetString(definition)), NIL);
	}
	return options_from_settings(settings, scope);
}

Jsonb *
options_with_default(Jsonb *given, const char *name, const char *value)
{
	List *settings = settings_from_jsonb(given);
	const OptionDef *def = find_option(name);

	if (find_setting(settings, def) == NULL)
		settings = add_setting(settings, def, value, NIL);
	return settings_to_jsonb(settings);
}
