/*
 * types.c
 *	  Choosing PostgreSQL types.  The decisions are made in value/; here they get their OIDs.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "schema/types.h"
#include "schema/types_notation.h"
#include "schema/types_numeric.h"
#include "value/column_list.h"
#include "value/evidence.h"

struct TypeGuess
{
	const ValueRules *rules;
	Notation notation;
	Evidence evidence;
};

static const Oid kind_types[] = {[KIND_INT2] = INT2OID,
								 [KIND_INT4] = INT4OID,
								 [KIND_INT8] = INT8OID,
								 [KIND_NUMERIC] = NUMERICOID,
								 [KIND_FLOAT4] = FLOAT4OID,
								 [KIND_FLOAT8] = FLOAT8OID,
								 [KIND_DATE] = DATEOID,
								 [KIND_TIMESTAMP] = TIMESTAMPOID,
								 [KIND_TIMESTAMPTZ] = TIMESTAMPTZOID,
								 [KIND_TIME] = TIMEOID,
								 [KIND_BOOLEAN] = BOOLOID,
								 [KIND_UUID] = UUIDOID,
								 [KIND_BYTES] = BYTEAOID,
								 [KIND_TEXT] = TEXTOID,
								 [KIND_JSON] = JSONBOID};

static void
to_server_type(ValueType chosen, Oid *type, int32 *typmod)
{
	*type = chosen.is_list ? get_array_type(kind_types[chosen.kind]) : kind_types[chosen.kind];
	*typmod = chosen.kind == KIND_NUMERIC && chosen.precision > 0
				  ? numeric_typmod_of(chosen.precision, chosen.scale)
				  : -1;
}

static ValueType
from_server_type(Oid type, int32 typmod)
{
	Oid element = get_element_type(type);
	ValueType result = {.is_list = OidIsValid(element)};

	for (size_t kind = 0; kind < lengthof(kind_types); kind++)
		if (kind_types[kind] == (result.is_list ? element : type))
			result.kind = (ValueKind) kind;
	if (result.kind == KIND_NUMERIC && numeric_is_bounded(typmod))
	{
		result.precision = numeric_precision_of(typmod);
		result.scale = numeric_scale_of(typmod);
	}
	return result;
}

TypeGuess *
guess_create(const ValueRules *rules)
{
	TypeGuess *guess = palloc0(sizeof(TypeGuess));

	guess->rules = rules;
	notation_from_rules(&guess->notation, rules);
	return guess;
}

void
guess_declare(TypeGuess *guess, const DeclaredType *declared)
{
	evidence_declare(&guess->evidence, declared);
}

void
guess_observe(TypeGuess *guess, const Cell *cells, int count)
{
	evidence_observe(&guess->evidence, &guess->notation,
					 guess->rules->infer_timestamps != CHOICE_NO, cells, count);
}

void
guess_type(const TypeGuess *guess, Oid *type, int32 *typmod)
{
	const Evidence *evidence = &guess->evidence;
	ValueType chosen = evidence_type(evidence);

	/* What a format declares is not inferred. */
	if (guess->rules->infer_types == CHOICE_NO &&
		(evidence->declared.kind == KIND_UNKNOWN || evidence_count(evidence) > 0))
		chosen = (ValueType){.kind = KIND_TEXT};
	to_server_type(chosen, type, typmod);
}

bool
guess_widen(const TypeGuess *guess, Oid *type, int32 *typmod)
{
	ValueType current = from_server_type(*type, *typmod);

	if (!evidence_widen(&guess->evidence, &current))
		return false;
	to_server_type(current, type, typmod);
	return true;
}

Spelling
guess_spelling(const TypeGuess *guess)
{
	return guess->evidence.shown;
}

typedef struct ListPlace
{
	const char *option;
	const char *column;
} ListPlace;

static void
report_list_place(void *arg)
{
	const ListPlace *place = arg;

	/* The position would be one within the type's name, not within the user's statement. */
	errposition(0);
	errcontext("type of column \"%s\" in option \"%s\"", place->column, place->option);
}

static NamedType *
resolve_entry(const char *name, const ColumnEntry *entry, const char *option_name)
{
	NamedType *column = palloc(sizeof(NamedType));
	ListPlace place = {option_name, name};
	ErrorContextCallback context = {error_context_stack, report_list_place, &place};
	char *type_name = psprintf("%.*s%s", (int) cursor_left(&entry->type), entry->type.at,
							   entry->is_array ? "[]" : "");

	error_context_stack = &context;
	column->name = pstrdup(name);
	typenameTypeIdAndMod(NULL, compat_parse_type_name(type_name), &column->type, &column->typmod);
	if (get_typtype(column->type) == TYPTYPE_PSEUDO)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a column cannot have the pseudo-type %s", format_type_be(column->type)));
	error_context_stack = context.previous;
	return column;
}

static bool
has_column(List *columns, const char *name)
{
	ListCell *item;

	foreach (item, columns)
		if (strcmp(((NamedType *) lfirst(item))->name, name) == 0)
			return true;
	return false;
}

List *
parse_column_list(const char *text, const char *option_name)
{
	Cursor rest = cursor_trimmed(text, strlen(text));
	char *name = palloc(strlen(text) + 1);
	List *columns = NIL;

	while (rest.at < rest.end)
	{
		ColumnEntry entry;
		const char *wrong = column_list_take(&rest, name, &entry);

		if (wrong == NULL && has_column(columns, name))
			wrong = psprintf("column \"%s\" is named twice", name);
		if (wrong == NULL && list_length(columns) == MaxHeapAttributeNumber)
			wrong = "it has more columns than a table can";
		if (wrong != NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("invalid column list in option \"%s\": %s", option_name, wrong),
					errhint("Write it as in: id bigint, \"unit price\" numeric(10,2)."));
		columns = lappend(columns, resolve_entry(name, &entry, option_name));
	}
	return columns;
}
