/*
 * define.c
 *	  Foreign tables whose columns come from their files: an empty list, and IMPORT FOREIGN SCHEMA.
 *
 * An event trigger fills in an empty list, because it loads the library by itself; a utility hook
 * would need preloading.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "executor/spi.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "fdw/table.h"
#include "scan/raise.h"
#include "schema/name_map.h"
#include "schema/names.h"

/* Would the column's name alone fail to bring it its field? */
static bool
needs_field_option(const Column *column, const Options *options)
{
	NameForm form = options->case_sensitive ? NAME_FOLDED_CASED : NAME_FOLDED;

	return column->fields != NIL &&
		   (column->numbered || strcmp(name_in_form(column->name, form),
									   name_in_form(linitial(column->fields), form)) != 0);
}

static void
append_column_options(StringInfo sql, const Column *column, const Options *options)
{
	bool has_field = needs_field_option(column, options);
	bool is_strict = column->inferred && column->type != TEXTOID;

	if (has_field)
		appendStringInfo(sql, " OPTIONS (" FIELD_OPTION " %s",
						 quote_literal_cstr(linitial(column->fields)));
	if (is_strict)
		appendStringInfo(sql, "%s" INFERRED_OPTION " 'true'", has_field ? ", " : " OPTIONS (");
	if (has_field || is_strict)
		appendStringInfoChar(sql, ')');
}

static bool
names_rescued_column(const Options *options)
{
	static const char name[] = "rescuedDataColumn";

	return getKeyJsonValueFromContainer(&options->given->root, name, sizeof(name) - 1, NULL) !=
		   NULL;
}

/* The columns as SQL, each after the prefix; NULL if the files show none. */
static char *
infer_columns(const ReadSpec *files, const char *prefix)
{
	const Options *options = files->options;
	Schema *schema = read_infer_schema(files->source, options);
	StringInfoData sql;

	if (schema->count == 0)
		return NULL;
	if (names_rescued_column(options) && schema_find_role(schema, COLUMN_RESCUED) < 0)
		schema_append_rescued(schema, options);
	initStringInfo(&sql);
	for (int i = 0; i < schema->count; i++)
	{
		const Column *column = &schema->columns[i];

		appendStringInfo(&sql, "%s%s%s %s", i > 0 ? ", " : "", prefix,
						 quote_identifier(column->name), column_type_name(column));
		append_column_options(&sql, column, options);
	}
	return sql.data;
}

static void
add_inferred_columns(Oid relid)
{
	ForeignTable *table = GetForeignTable(relid);
	ReadSpec files = table_files(table->serverid, table->options, GetUserId());
	char *columns = infer_columns(&files, "ADD COLUMN ");

	if (columns == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("no file in \"%s\" shows any column", printable(files.source->url)),
				errhint("List the table's columns, or create it once a file is there."));

	char *name = quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
											get_rel_name(relid));

	SPI_connect();
	SPI_execute(psprintf("ALTER FOREIGN TABLE %s %s", name, columns), false, 0);
	SPI_finish();
}

PG_FUNCTION_INFO_V1(autoloader_infer_foreign_table);

Datum
autoloader_infer_foreign_table(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("function must be called as an event trigger"));

	Node *statement = ((EventTriggerData *) fcinfo->context)->parsetree;

	if (!IsA(statement, CreateForeignTableStmt) || IsBinaryUpgrade)
		PG_RETURN_VOID();

	RangeVar *name = ((CreateForeignTableStmt *) statement)->base.relation;
	Oid relid = get_relname_relid(name->relname, RangeVarGetCreationNamespace(name));

	/* IF NOT EXISTS may have met some other table. */
	if (get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE && get_attname(relid, 1, true) == NULL &&
		!get_rel_relispartition(relid) && is_our_server(GetForeignTable(relid)->serverid))
		add_inferred_columns(relid);
	PG_RETURN_VOID();
}

static List *
with_path(List *definitions, const char *path)
{
	return lcons(makeDefElem("path", (Node *) makeString(pstrdup(path)), -1),
				 list_copy(definitions));
}

/* Notes each folder right below the root, and enters none. */
static bool
note_folder(void *arg, const char *url, const FileInfo *file)
{
	List **names = arg;
	const char *name = last_dir_separator(url) + 1;

	if (file == NULL && strchr(name, '=') == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(*names));

		*names = lappend(*names, pstrdup(name));
		MemoryContextSwitchTo(caller);
	}
	return false;
}

/* NIL also where there is no such folder. */
static List *
list_subfolders(const Source *source)
{
	List *names = list_make1(NULL);
	Listing *listing =
		listing_create(source, options_from_list(NIL, SCOPE_READ), note_folder, &names);
	Fault fault = {0};

	if (!listing_try_reach(listing, 1, &fault) && fault.kind != FAULT_MISSING)
		fault_raise(&fault, source->url);
	return list_delete_first(names);
}

/* The remote schema is a folder below the server's url, or one of the names for that url itself. */
static List *
find_folders(const ImportForeignSchemaStmt *statement, Oid server, const char **parent)
{
	const char *remote = statement->remote_schema;
	const Source *root = table_files(server, NIL, GetUserId()).source;
	bool is_root = strcmp(remote, ".") == 0 || strcmp(remote, "/") == 0;
	List *names = NIL;

	*parent = psprintf("%s/", remote);
	if (!is_root)
		names = list_subfolders(table_files(server, with_path(NIL, remote), GetUserId()).source);
	if (names == NIL &&
		(is_root || strcmp(remote, "public") == 0 || strcmp(remote, statement->server_name) == 0 ||
		 strcmp(remote, last_dir_separator(root->url) + 1) == 0))
	{
		*parent = "";
		names = list_subfolders(root);
	}
	if (names == NIL)
		ereport(
			ERROR, errcode(ERRCODE_FDW_SCHEMA_NOT_FOUND),
			errmsg("found no folders in \"%s\" on server \"%s\"", remote, statement->server_name),
			errhint("Each subfolder becomes a table. Name their parent, or \".\" for the server's "
					"url itself."));
	return names;
}

static char *
escape_glob(const char *name)
{
	StringInfoData out;

	initStringInfo(&out);
	for (; *name != '\0'; name++)
		appendStringInfo(&out, strchr("*?[{\\", *name) ? "\\%c" : "%c", *name);
	return out.data;
}

static char *
table_statement(const ImportForeignSchemaStmt *statement, Oid server, const char *name,
				const char *path)
{
	List *definitions = with_path(statement->options, path);
	ReadSpec files = table_files(server, definitions, GetUserId());
	Options tolerant = *files.options;
	StringInfoData sql;
	ListCell *cell;

	/* A folder of pictures must not keep the others from being imported. */
	tolerant.ignore_corrupt_files = true;
	files.options = &tolerant;

	char *columns = infer_columns(&files, "");

	if (columns == NULL)
	{
		ereport(WARNING, errmsg("skipping \"%s\": no file in it shows any column",
								printable(files.source->url)));
		return NULL;
	}
	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE FOREIGN TABLE %s (%s) SERVER %s OPTIONS (",
					 quote_identifier(name), columns, quote_identifier(statement->server_name));
	foreach (cell, definitions)
		appendStringInfo(&sql, "%s %s%s", quote_identifier(lfirst_node(DefElem, cell)->defname),
						 quote_literal_cstr(defGetString(lfirst(cell))),
						 lnext(definitions, cell) ? ", " : ")");
	return sql.data;
}

static const char *
table_name(const char *folder, int position, NameMap *taken)
{
	const char *wanted = name_for_field(printable(folder), position, &(Options){0});
	const char *name = wanted;

	for (int number = 2; name_map_get(taken, name) >= 0; number++)
		name = name_numbered(wanted, number);
	name_map_set(taken, name, position);
	return name;
}

List *
table_import(ImportForeignSchemaStmt *statement, Oid server)
{
	const char *parent;
	List *folders = find_folders(statement, server, &parent);
	NameMap *taken = name_map_create();
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader import", ALLOCSET_DEFAULT_SIZES);
	List *statements = NIL;
	ListCell *cell;

	foreach (cell, folders)
	{
		const char *name = table_name(lfirst(cell), foreach_current_index(cell), taken);

		if (!IsImportableForeignTable(name, statement))
			continue;

		MemoryContext caller = MemoryContextSwitchTo(context);
		char *path = psprintf("%s%s", parent, escape_glob(printable(lfirst(cell))));
		char *sql = table_statement(statement, server, name, path);

		MemoryContextSwitchTo(caller);
		if (sql != NULL)
			statements = lappend(statements, pstrdup(sql));
		MemoryContextReset(context);
	}
	return statements;
}
