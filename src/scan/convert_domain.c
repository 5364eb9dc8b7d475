/*
 * convert_domain.c
 *	  Cells to domains: to the base type, and then through the constraints.
 *
 * domain_check() raises an error for a violation, which costs a subtransaction.  The same
 * expressions evaluated here only say no.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "scan/convert_private.h"

typedef struct DomainChecks
{
	DomainConstraintRef constraints;
	ExprContext *context;
} DomainChecks;

Verdict
domain_verdict(Converter *converter, Datum value, bool is_null, Conversion *pass)
{
	DomainChecks *checks = converter->state;
	ListCell *item;

	UpdateDomainConstraintRef(&checks->constraints);
	ResetExprContext(checks->context);
	checks->context->domainValue_datum = value;
	checks->context->domainValue_isNull = is_null;
	foreach (item, checks->constraints.constraints)
	{
		DomainConstraintState *constraint = lfirst(item);
		bool is_check = constraint->constrainttype == DOM_CONSTRAINT_CHECK;

		if (is_check ? !ExecCheck(constraint->check_exprstate, checks->context) : is_null)
		{
			pass->detail = is_check ? pstrdup(constraint->name) : NULL;
			return MISFIT_CONSTRAINT;
		}
	}
	return FITS;
}

static Verdict
convert_domain(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Verdict verdict = convert_cell(converter->inner, cell, pass, value);

	return verdict == FITS ? domain_verdict(converter, *value, false, pass) : verdict;
}

static int
convert_usual_unconstrained(Converter *converter, const Cell *cells, int count, Conversion *pass,
							RowsColumn *out)
{
	return converter->inner->convert_usual(converter->inner, cells, count, pass, out);
}

static bool
has_check(const DomainChecks *checks)
{
	ListCell *item;

	foreach (item, checks->constraints.constraints)
		if (((DomainConstraintState *) lfirst(item))->constrainttype == DOM_CONSTRAINT_CHECK)
			return true;
	return false;
}

bool
domain_converter_init(Converter *converter)
{
	int32 base_typmod = converter->typmod;
	Oid base = getBaseTypeAndTypmod(converter->type, &base_typmod);

	if (base == converter->type)
		return false;

	DomainChecks *checks = palloc(sizeof(DomainChecks));

	InitDomainConstraintRef(converter->type, &checks->constraints, CurrentMemoryContext, true);
	checks->context = CreateStandaloneExprContext();
	converter->state = checks;
	converter->convert = convert_domain;
	converter->takes_blanks = true;
	converter->may_raise = has_check(checks);
	converter_nest(converter, base, base_typmod);
	if (!converter->may_raise && converter->inner->convert_usual != NULL)
		converter->convert_usual = convert_usual_unconstrained;
	return true;
}
