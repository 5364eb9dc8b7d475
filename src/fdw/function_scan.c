/*
 * function_scan.c
 *	  Runs the custom scan that stands for a call of read_files.
 *
 * The arguments may refer to other parts of the plan, so the read begins at the first row, and
 * again after they have changed.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "fdw/function.h"
#include "fdw/insert.h"
#include "fdw/parallel.h"
#include "fdw/plan.h"
#include "location/location.h"

typedef struct FunctionRead
{
	CustomScanState custom;
	List *arguments;
	bool has_fixed_arguments;
	TupleDesc desc;
	bool whole_row;
	ExprContext *evaluation;
	MemoryContext context; /* of the read */
	Read *read;			   /* NULL until it has begun */
} FunctionRead;

ReadSpec
function_read_spec(const NullableDatum *arguments, TupleDesc desc)
{
	NullableDatum path = arguments[ARGUMENT_PATH];
	NullableDatum format = arguments[ARGUMENT_FORMAT];
	NullableDatum given = arguments[ARGUMENT_OPTIONS];

	if (path.isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("path must not be null"));

	Options *options = options_parse(format.isnull ? NULL : TextDatumGetCString(format.value),
									 given.isnull ? NULL : DatumGetJsonbP(given.value), SCOPE_READ);

	return (ReadSpec){
		.source = location_resolve(TextDatumGetCString(path.value)),
		.options = options,
		.schema = read_schema(desc, options),
	};
}

void
function_notice_options(const Options *options)
{
	if ((options->schema != NULL || options->schema_hints != NULL) && !IsParallelWorker())
		ereport(NOTICE, errmsg("option \"%s\" has no effect, since the call lists its columns",
							   options->schema != NULL ? "schema" : "schemaHints"));
}

static Read *
begun_read(CustomScanState *node)
{
	FunctionRead *self = (FunctionRead *) node;
	CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	NullableDatum arguments[READ_ARGUMENTS];

	if (self->read != NULL)
		return self->read;

	MemoryContext caller = MemoryContextSwitchTo(self->context);

	for (int i = 0; i < READ_ARGUMENTS; i++)
		arguments[i].value =
			ExecEvalExpr(list_nth(self->arguments, i), self->evaluation, &arguments[i].isnull);

	ReadSpec spec = function_read_spec(arguments, self->desc);

	function_notice_options(spec.options);
	spec.projects = true;
	spec.needed = list_nth(plan->custom_private, PRIVATE_COLUMNS_NEEDED);
	spec.conditions = list_copy_tail(plan->custom_exprs, READ_ARGUMENTS);
	spec.evaluation = self->evaluation;
	spec.prunes_folders = boolVal(list_nth(plan->custom_private, PRIVATE_PRUNES_FOLDERS));
	self->read = read_begin(&spec);
	MemoryContextSwitchTo(caller);
	return self->read;
}

static TupleDesc
row_description(const CustomScan *plan, bool whole_row)
{
	Oid type = linitial_oid(list_nth(plan->custom_private, PRIVATE_ROW_TYPE));
	int count = list_length(plan->custom_scan_tlist) - whole_row;

	if (type != RECORDOID)
		return lookup_rowtype_tupdesc_copy(type, -1);
	return BlessTupleDesc(ExecTypeFromTL(list_truncate(list_copy(plan->custom_scan_tlist), count)));
}

static bool
has_parameter(Node *node, void *unused)
{
	return node != NULL &&
		   ((IsA(node, Param) && ((Param *) node)->paramkind != PARAM_EXTERN) ||
			IsA(node, SubPlan) || expression_tree_walker(node, has_parameter, NULL));
}

static void
begin_scan(CustomScanState *node, EState *estate, int flags)
{
	FunctionRead *self = (FunctionRead *) node;
	CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	List *arguments = list_truncate(list_copy(plan->custom_exprs), READ_ARGUMENTS);

	self->arguments = ExecInitExprList(arguments, &node->ss.ps);
	self->has_fixed_arguments = !has_parameter((Node *) arguments, NULL);
	self->whole_row = boolVal(list_nth(plan->custom_private, PRIVATE_WHOLE_ROW));
	self->desc = row_description(plan, self->whole_row);
	plan_check_parallel_mode(estate->es_plannedstmt, self->desc);
	self->evaluation = CreateExprContext(estate);
	self->context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader read", ALLOCSET_DEFAULT_SIZES);
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
}

static void
store_whole_row(FunctionRead *self, TupleTableSlot *slot, ExprContext *context)
{
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

	slot->tts_values[self->desc->natts] =
		HeapTupleGetDatum(heap_form_tuple(self->desc, slot->tts_values, slot->tts_isnull));
	slot->tts_isnull[self->desc->natts] = false;
	MemoryContextSwitchTo(caller);
}

/* Not ExecScan(), which in a recheck of a locked row takes a scan without a table for a join. */
static TupleTableSlot *
next_row(CustomScanState *node)
{
	FunctionRead *self = (FunctionRead *) node;
	Read *read = likely(self->read != NULL) ? self->read : begun_read(node);
	PlanState *state = &node->ss.ps;
	ExprContext *context = state->ps_ExprContext;
	TupleTableSlot *slot = context->ecxt_scantuple = node->ss.ss_ScanTupleSlot;

	if (unlikely(read->next_file == 0) && !self->whole_row)
		insert_in_batches(&node->ss, read);
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		ExecClearTuple(slot);
		if (!read_next(read, slot->tts_values, slot->tts_isnull))
			return NULL;
		if (self->whole_row)
			store_whole_row(self, slot, context);
		ExecStoreVirtualTuple(slot);
		if (ExecQual(state->qual, context))
			return state->ps_ProjInfo != NULL ? ExecProject(state->ps_ProjInfo) : slot;
		InstrCountFiltered1(node, 1);
	}
}

static void
rescan(CustomScanState *node)
{
	FunctionRead *self = (FunctionRead *) node;

	if (self->read == NULL)
		return;
	if (self->has_fixed_arguments || node->ss.ps.chgParam == NULL)
	{
		read_rewind(self->read);
		return;
	}
	ReScanExprContext(self->evaluation);
	MemoryContextReset(self->context);
	self->read = NULL;
}

/* The read closes its files with the query's memory. */
static void
end_scan(CustomScanState *node)
{
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *explain)
{
	FunctionRead *self = (FunctionRead *) node;
	Node *expressions = (Node *) ((CustomScan *) node->ss.ps.plan)->custom_exprs;

	if (self->read != NULL || (!explain->analyze && self->has_fixed_arguments &&
							   !contain_volatile_functions(expressions)))
		read_explain(begun_read(node), explain);
}

static Size
estimate_shared(CustomScanState *node, ParallelContext *context)
{
	return parallel_estimate(begun_read(node));
}

static void
initialize_shared(CustomScanState *node, ParallelContext *context, void *memory)
{
	parallel_initialize(begun_read(node), memory);
}

static void
reinitialize_shared(CustomScanState *node, ParallelContext *context, void *memory)
{
	parallel_reinitialize(begun_read(node), memory);
}

static void
attach_worker(CustomScanState *node, shm_toc *toc, void *memory)
{
	parallel_attach(begun_read(node), memory);
}

static void
shut_down(CustomScanState *node)
{
	parallel_detach(((FunctionRead *) node)->read);
}

static Node *
create_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {
		.CustomName = FUNCTION_SCAN_NAME,
		.BeginCustomScan = begin_scan,
		.ExecCustomScan = next_row,
		.EndCustomScan = end_scan,
		.ReScanCustomScan = rescan,
		.EstimateDSMCustomScan = estimate_shared,
		.InitializeDSMCustomScan = initialize_shared,
		.ReInitializeDSMCustomScan = reinitialize_shared,
		.InitializeWorkerCustomScan = attach_worker,
		.ShutdownCustomScan = shut_down,
		.ExplainCustomScan = explain_scan,
	};
	FunctionRead *self = (FunctionRead *) newNode(sizeof(FunctionRead), T_CustomScanState);

	self->custom.methods = &methods;
	return (Node *) self;
}

const CustomScanMethods function_scan_methods = {FUNCTION_SCAN_NAME, create_state};
