/*
 * stream.c
 *	  Declaring a stream: a pipeline of one flow from files.
 *
 * All that can be checked without a file is checked here, where there is a person to tell.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "load/amend.h"
#include "load/discover.h"
#include "load/target.h"
#include "pipeline/clean.h"
#include "pipeline/contact.h"
#include "pipeline/control.h"
#include "pipeline/file_flow.h"
#include "pipeline/query_check.h"
#include "pipeline/stream.h"
#include "scan/raise.h"
#include "schema/types.h"

static void
refuse_options(const char *message, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg_internal("%s", message),
			errhint("%s", hint));
}

static void
check_options(const Source *source, const Options *options)
{
	bool names_queue = options->queue_url || options->queue_name || options->subscription;

	value_rules_check(&options->values);
	if (source->store->is_local && names_queue)
		refuse_options("a local folder has no queue of notifications",
					   "It is watched with inotify, which needs no option.");
	if (!source->store->is_local && !names_queue && options->use_notifications == CHOICE_YES)
		refuse_options("useNotifications needs an existing queue",
					   "Name it with the option \"queueUrl\", \"queueName\" or \"subscription\".");
	if (options->clean_source != CLEAN_OFF)
		(void) clean_check(source, options);
	if (file_flow_workers(options) < options->workers)
		ereport(NOTICE, errmsg("the stream will use one worker"),
				errdetail("With mergeKeys or skipDuplicateContent, files load one after another."));
}

/* Fixes the table's schema now, whether or not the table exists.  Gives the default name. */
static const char *
locate_target(Flow *flow)
{
	RangeVar *target = flow->target;
	const char *name = target->relname;

	flow->relid = RangeVarGetRelid(target, AccessShareLock, true);

	Oid schema = OidIsValid(flow->relid)
					 ? get_rel_namespace(flow->relid)
					 : RangeVarGetAndCheckCreationNamespace(target, NoLock, NULL);

	if (!OidIsValid(flow->relid) && isAnyTempNamespace(schema))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("a stream cannot load into a temporary table"));
	target->schemaname = get_namespace_name(schema);
	return list_member_oid(fetch_search_path(false), schema)
			   ? name
			   : psprintf("%s.%s", target->schemaname, name);
}

static bool
has_same_target(const FlowDef *old, const Flow *flow)
{
	if (OidIsValid(old->target))
		return old->target == flow->relid;
	return strcmp(old->target_schema, flow->target->schemaname) == 0 &&
		   strcmp(old->target_name, flow->target->relname) == 0;
}

static bool
is_same_flow(const FlowDef *old, const Flow *flow)
{
	return has_same_target(old, flow) && strcmp(old->path, flow->source->url) == 0 &&
		   strcmp(old->query ? old->query : "", flow->query ? flow->query : "") == 0 &&
		   DatumGetBool(DirectFunctionCall2(jsonb_eq, JsonbPGetDatum(old->options),
											JsonbPGetDatum(flow->options->given)));
}

static void
check_alteration(const FlowDef *old, const Flow *flow, bool is_named)
{
	if (!has_same_target(old, flow) && !is_named)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("stream \"%s\" already exists, and fills another table", old->name),
				errhint("Give the new stream a name of its own, with the argument \"name\"."));
	if (has_same_target(old, flow) && strcmp(old->path, flow->source->url) != 0 &&
		OidIsValid(old->target) && definitions_has_history(old, load_history_owner(old->target)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" has loaded files from another path, \"%s\"", old->name,
					   printable(old->path)),
				errhint("To add a second source, give it a stream of its own with the argument "
						"\"name\".  If the files have moved, call autoloader.relocate_files."));
}

static bool
source_exists(const Flow *flow)
{
	Fault fault;
	Lister *lister = source_list(flow->source, flow->options, NULL, &fault);

	if (lister != NULL)
		lister->close(lister);
	else if (fault.kind == FAULT_MISSING)
		ereport(
			WARNING,
			errmsg("\"%s\" does not exist on the database server", printable(flow->source->root)),
			errdetail("The stream will wait for it."));
	else
		fault_raise(&fault, flow->source->url);
	return lister != NULL;
}

/*
 * Done here, not by a worker, lest a file that lands just after this call be taken for an old one.
 */
static void
skip_existing_files(LoadRun *run)
{
	Flow *flow = run->flow;

	if (!OidIsValid(flow->relid))
	{
		Discovery found = discover_files(flow);

		if (!load_prepare_target(run, found.files, found.count))
			return;
	}
	target_check_owner(load_history_owner(flow->relid));
	amend_skip_unknown(flow);
}

static void
prepare_flow(Flow *flow, bool is_new)
{
	LoadRun run = {.flow = flow, .context = CurrentMemoryContext};

	/* A cloud is not asked, so that a stream can be declared while it is out of reach. */
	bool exists = !flow->source->store->is_local || source_exists(flow);

	if (is_new && exists && !flow->options->include_existing_files)
		skip_existing_files(&run);
	(void) load_prepare_target(&run, NULL, 0);
}

void
stream_prepare_flow(Flow *flow, bool is_new)
{
	check_options(flow->source, flow->options);
	if (flow->query != NULL)
		(void) raw_parser(flow->query, RAW_PARSE_DEFAULT);
	prepare_flow(flow, is_new);
}

static FlowDef *
store_stream(const Flow *flow, const PipelineDef *pipeline, int64 flow_id)
{
	FlowDef *def = palloc(sizeof(FlowDef));

	*def = (FlowDef){
		.id = flow_id,
		.pipeline = *pipeline,
		.name = pipeline->name,
		.target = flow->relid,
		.target_schema = flow->target->schemaname,
		.target_name = flow->target->relname,
		.path = flow->source->url,
		.options = flow->options->given,
		.query = flow->query,
		.kind = FLOW_FILES,
	};
	definitions_store_pipeline(&def->pipeline);
	definitions_store_flow(def);
	return def;
}

/* The owner and the time zone stay as they were when the stream was made. */
static const PipelineDef *
alter_stream(const FlowDef *old, Flow *flow, PipelineDef *pipeline, bool is_named)
{
	bool has_owner = SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(old->pipeline.owner));

	if (has_owner && old->pipeline.schedule == pipeline->schedule && is_same_flow(old, flow))
		return &old->pipeline;
	pipeline_quiesce(&old->pipeline);
	old = definitions_find_flow(old->id);
	check_alteration(old, flow, is_named);
	query_check(flow);
	prepare_flow(flow, false);

	pipeline->id = old->pipeline.id;
	pipeline->started = old->pipeline.started;
	pipeline->time_zone = old->pipeline.time_zone;
	if (has_owner)
		pipeline->owner = old->pipeline.owner;

	FlowDef *def = store_stream(flow, pipeline, old->id);

	if (OidIsValid(old->target))
		definitions_disown_files(old, load_history_owner(old->target));
	return &def->pipeline;
}

const PipelineDef *
stream_declare(Flow *flow, int64 schedule)
{
	bool is_named = flow->stream_name != NULL;
	const char *default_name = locate_target(flow);

	if (!is_named)
		flow->stream_name = default_name;
	pipeline_check_name(flow->stream_name);
	check_options(flow->source, flow->options);

	List *flows = pipeline_find_for_change(flow->stream_name, true);
	PipelineDef pipeline = pipeline_from_session(flow->stream_name, schedule);

	if (flows != NIL && ((FlowDef *) linitial(flows))->declaration != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("\"%s\" is the name of a pipeline", flow->stream_name),
				errhint("Give the stream a name of its own, with the argument \"name\"."));
	if (flows != NIL)
		return alter_stream(linitial(flows), flow, &pipeline, is_named);
	query_check(flow);
	prepare_flow(flow, true);
	pipeline.started = true;

	FlowDef *def = store_stream(flow, &pipeline, 0);

	definitions_set_started(def->pipeline.id, true);
	return &def->pipeline;
}

/* Whoever may point a stream at other files gets to read them with its owner's rights. */
void
stream_relocate(Oid history_owner, const char *old_prefix, const char *new_prefix)
{
	ListCell *cell;

	foreach (cell, definitions_flows_into(history_owner))
	{
		FlowDef *flow = lfirst(cell);

		flow->path = flow->path ? url_relocate(flow->path, old_prefix, new_prefix) : NULL;
		if (flow->path == NULL)
			continue;
		(void) pipeline_find_for_change(flow->pipeline.name, false);
		pipeline_quiesce(&flow->pipeline);
		definitions_store_flow(flow);
	}
}
