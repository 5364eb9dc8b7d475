/*
 * recipe.c
 *	  What is kept with a load, so that what it set aside can be tried again in the same way.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "catalog/gate.h"
#include "load/recipe.h"
#include "schema/types_notation.h"

Jsonb *
recipe_make(const Flow *flow, const FileShape *shape, MemoryContext context)
{
	MemoryContext previous = MemoryContextSwitchTo(context);
	bool has_sql = flow_runs_user_code(flow);
	Jsonb *options = options_with_default(flow->options->given, "timeZone", session_zone_option());
	GateResult result =
		GATE("SELECT jsonb_strip_nulls(jsonb_build_object('options', $1, 'query', $2,"
			 "  'root', encode($3, 'escape'), 'url', encode($4, 'escape'),"
			 "  'untyped', $5, 'xml', $6, 'unnamed_fields', $7,"
			 "  'search_path', $8, 'TimeZone', $9))",
			 arg_pointer(JSONBOID, options), arg_text(flow->query), arg_bytes(flow->source->root),
			 arg_bytes(flow->source->url), ARG_BOOL(shape->is_untyped), ARG_BOOL(shape->is_xml),
			 ARG_INT8(shape->unnamed_fields),
			 arg_text(has_sql ? GetConfigOption("search_path", false, false) : NULL),
			 arg_text(has_sql ? GetConfigOption("TimeZone", false, false) : NULL));
	Jsonb *recipe = gate_jsonb(&result, 0, 0);

	MemoryContextSwitchTo(previous);
	return recipe;
}

void
recipe_apply_settings(Jsonb *recipe)
{
	GateResult settings =
		GATE("SELECT * FROM jsonb_each_text($1) WHERE key IN ('search_path', 'TimeZone')",
			 arg_pointer(JSONBOID, recipe));

	for (uint64 i = 0; i < settings.count; i++)
		set_config_option(gate_string(&settings, i, 0), gate_string(&settings, i, 1), PGC_USERSET,
						  PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

FileShape
recipe_shape(Jsonb *recipe)
{
	if (recipe == NULL)
		return (FileShape){.is_untyped = true};

	GateResult result =
		GATE("SELECT ($1 -> 'untyped')::bool, ($1 -> 'xml')::bool, ($1 -> 'unnamed_fields')::int",
			 arg_pointer(JSONBOID, recipe));

	return (FileShape){DatumGetBool(gate_value(&result, 0, 0)),
					   DatumGetBool(gate_value(&result, 0, 1)),
					   DatumGetInt32(gate_value(&result, 0, 2))};
}

Flow *
recipe_flow(Oid relid, Jsonb *recipe, Jsonb *overrides)
{
	GateResult result =
		GATE("SELECT coalesce($1 -> 'options', '{}') || coalesce($2, '{}'), $1 ->> 'query',"
			 "  decode($1 ->> 'root', 'escape'), decode($1 ->> 'url', 'escape')",
			 arg_pointer(JSONBOID, recipe), arg_pointer(JSONBOID, overrides));
	Source *source = palloc(sizeof(Source));
	Flow *flow = palloc(sizeof(Flow));

	*source = (Source){.root = gate_string(&result, 0, 2), .url = gate_string(&result, 0, 3)};
	*flow = (Flow){
		.target = makeRangeVar(NULL, get_rel_name(relid), -1),
		.relid = relid,
		.source = source,
		.options = options_parse(NULL, gate_jsonb(&result, 0, 0), SCOPE_COPY | SCOPE_STREAM),
		.query = gate_string(&result, 0, 1),
	};
	return flow;
}
