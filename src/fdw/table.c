/*
 * table.c
 *	  What a foreign table's options say: where its files are, and how to read them.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/pg_foreign_table.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "utils/rel.h"

#include "fdw/table.h"
#include "location/location.h"
#include "schema/types.h"

static Options *
parse_table_options(List *definitions, const char **path)
{
	List *others = NIL;
	ListCell *cell;

	*path = NULL;
	foreach (cell, definitions)
	{
		DefElem *definition = lfirst_node(DefElem, cell);

		if (pg_strcasecmp(definition->defname, "path") == 0)
			*path = defGetString(definition);
		else if (pg_strcasecmp(definition->defname, "filename") == 0)
			ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
					errmsg("unknown option \"%s\"", definition->defname),
					errhint("Name the file, folder or glob in the option \"path\"."));
		else
			others = lappend(others, definition);
	}

	Options *options = options_from_list(others, SCOPE_READ);

	value_rules_check(&options->values);
	return options;
}

static void
apply_column_options(List *definitions, Column *column)
{
	ListCell *cell;

	foreach (cell, definitions)
	{
		DefElem *definition = lfirst_node(DefElem, cell);

		if (strcmp(definition->defname, INFERRED_OPTION) == 0)
			column->inferred = defGetBoolean(definition);
		else if (strcmp(definition->defname, FIELD_OPTION) == 0)
		{
			column->role = COLUMN_DATA;
			column->fields = list_make1(defGetString(definition));
			column->numbered = true;
		}
		else
			ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
					errmsg("unknown column option \"%s\"", definition->defname),
					errhint("The options of a column are \"%s\" and \"%s\".", FIELD_OPTION,
							INFERRED_OPTION));
	}
}

PG_FUNCTION_INFO_V1(autoloader_fdw_validator);

Datum
autoloader_fdw_validator(PG_FUNCTION_ARGS)
{
	List *definitions = untransformRelOptions(PG_GETARG_DATUM(0));
	Oid catalog = PG_GETARG_OID(1);
	const char *path;

	if (catalog == ForeignTableRelationId)
		parse_table_options(definitions, &path);
	else if (catalog == AttributeRelationId)
		apply_column_options(definitions, &(Column){0});
	else
		location_validate(definitions, catalog);
	PG_RETURN_VOID();
}

ReadSpec
table_files(Oid server, List *definitions, Oid user)
{
	const char *path;
	const Options *options = parse_table_options(definitions, &path);

	return (ReadSpec){.source = location_resolve_in(server, user, path), .options = options};
}

ReadSpec
table_read_spec(Relation relation, Oid user)
{
	ForeignTable *table = GetForeignTable(RelationGetRelid(relation));
	ReadSpec spec = table_files(table->serverid, table->options, user);

	spec.schema = read_schema(RelationGetDescr(relation), spec.options);
	for (int i = 0; i < spec.schema->count; i++)
	{
		Column *column = &spec.schema->columns[i];

		if (column->role != COLUMN_DROPPED)
			apply_column_options(GetForeignColumnOptions(table->relid, (AttrNumber) (i + 1)),
								 column);
	}
	return spec;
}
