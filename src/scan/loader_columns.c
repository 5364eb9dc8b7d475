/*
 * loader_columns.c
 *	  The values of the loader's own columns, in whatever type the user gave them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "scan/loader_columns.h"
#include "scan/raise.h"

static bool
can_hold(Oid type, Oid usual)
{
	if (type == usual || TypeCategory(type) == TYPCATEGORY_STRING)
		return true;
	if (usual == JSONBOID)
		return getBaseType(type) == JSONBOID || getBaseType(type) == JSONOID;
	return TypeCategory(type) == TypeCategory(usual);
}

void
loader_columns_check(const Schema *schema)
{
	for (int i = 0; i < schema->count; i++)
	{
		const Column *column = &schema->columns[i];

		if (!IS_LOADER_ROLE(column->role))
			continue;

		Oid usual = schema_loader_column(column->role)->type;

		if (!can_hold(column->type, usual))
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("column \"%s\" is filled by the loader and cannot be of type %s",
						   column->name, format_type_be(column->type)),
					errhint("Give it the type %s, or another name.", format_type_be(usual)));
	}
}

Datum
loader_column_cast(const Column *column, Datum value)
{
	Oid usual = schema_loader_column(column->role)->type;
	Oid output;
	Oid input;
	Oid parameter;
	bool is_varlena;

	if (column->type == usual && column->typmod < 0)
		return value;
	getTypeOutputInfo(usual, &output, &is_varlena);
	getTypeInputInfo(column->type, &input, &parameter);
	return OidInputFunctionCall(input, OidOutputFunctionCall(output, value), parameter,
								column->typmod);
}

static Datum
usual_value(ColumnRole role, const FileInfo *file, int64 load_id)
{
	switch (role)
	{
		case COLUMN_LOAD_ID:
			return Int64GetDatum(load_id);
		case COLUMN_FILE_PATH:
			return CStringGetTextDatum(printable(file->url));
		case COLUMN_FILE_NAME:
			return CStringGetTextDatum(printable(last_dir_separator(file->url) + 1));
		case COLUMN_FILE_SIZE:
			return Int64GetDatum(file->size);
		case COLUMN_FILE_MODIFIED:
			return TimestampTzGetDatum(file->modified);
		default:
			return TimestampTzGetDatum(GetCurrentTransactionStartTimestamp());
	}
}

bool
loader_column_value(const Column *column, const FileInfo *file, int64 load_id, Datum *value)
{
	if (column->role == COLUMN_LOAD_ID && load_id == 0)
		return false;
	*value = loader_column_cast(column, usual_value(column->role, file, load_id));
	return true;
}
