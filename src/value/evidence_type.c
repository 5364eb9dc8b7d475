/*
 * evidence_type.c
 *	  From the evidence to a type.
 */
#include "value/evidence.h"
#include "value/spelling.h"

/*
 * There may be a stray for this many values; fewer if they look like codes, which are rarely slips.
 */
#define VALUES_PER_STRAY 20
#define VALUES_PER_CODE 1000

/* Does a value of this look count for the candidate? */
static bool
supports(const Evidence *evidence, Look look, Look candidate)
{
	if (look == LOOK_NUMBER_OR_MOMENT)
		return candidate == LOOK_NUMBER || candidate == LOOK_MOMENT;
	if (look == LOOK_ODD_NUMBER)
		return candidate == LOOK_NUMBER && evidence->looks[LOOK_NUMBER] > 0;
	return look == candidate;
}

/* Do the values of this look outvote the others?  Returns their number if so, else 0. */
static int64_t
winning_votes(const Evidence *evidence, Look candidate)
{
	int64_t votes = 0;
	int64_t labels = 0; /* in units and totals rows */

	for (Look look = 0; look < LOOK_NOTHING; look++)
	{
		if (supports(evidence, look, candidate))
			votes += evidence->looks[look];
		else
			labels += evidence->edge_looks[look];
	}
	if (candidate == LOOK_NUMBER && (evidence->looks[LOOK_NUMBER_CODE] > 0 ||
									 evidence->looks[LOOK_CODE] > votes / VALUES_PER_CODE))
		return 0;

	/* A column of nothing but "F" is no boolean. */
	if (candidate == LOOK_BOOLEAN && evidence->booleans < (BOOLEAN_FALSE | BOOLEAN_TRUE))
		return 0;
	if (labels > votes || votes < 2)
		labels = 0;
	return evidence_count(evidence) - votes - labels <= votes / VALUES_PER_STRAY ? votes : 0;
}

static const Extent *
number_extent(const Evidence *evidence)
{
	return (evidence->shown & SPELLING_DECIMAL_MARK) == SPELLING_DECIMAL_COMMA
			   ? &evidence->with_comma
			   : &evidence->with_point;
}

static ValueKind
number_kind(const Evidence *evidence)
{
	const Extent *extent = number_extent(evidence);
	Spelling mark = evidence->shown & SPELLING_DECIMAL_MARK;
	bool unsettled = evidence->comma_in_doubt && (mark == 0 || mark == SPELLING_DECIMAL_MARK);

	return extent->kind == KIND_NUMERIC || extent->decimals || unsettled ? KIND_NUMERIC : KIND_INT8;
}

static ValueKind
moment_kind(const Evidence *evidence)
{
	if (evidence->moment_flags & MOMENT_ZONED)
		return KIND_TIMESTAMPTZ;
	return evidence->moment_flags & MOMENT_TIME ? KIND_TIMESTAMP : KIND_DATE;
}

static ValueKind
observed_kind(const Evidence *evidence)
{
	int64_t count = evidence_count(evidence);
	int64_t as_numbers = winning_votes(evidence, LOOK_NUMBER);
	int64_t as_moments = winning_votes(evidence, LOOK_MOMENT);

	if (count == 0)
		return KIND_UNKNOWN;
	if (as_numbers > as_moments)
		return number_kind(evidence);
	if (as_moments > 0)
		return moment_kind(evidence);
	if (winning_votes(evidence, LOOK_BOOLEAN) > 0)
		return KIND_BOOLEAN;
	if (winning_votes(evidence, LOOK_UUID) > 0)
		return KIND_UUID;
	return evidence->looks[LOOK_NESTED] > count / VALUES_PER_STRAY ? KIND_JSON : KIND_TEXT;
}

ValueType
evidence_type(const Evidence *evidence)
{
	ValueType type =
		value_type_merge(evidence->declared, (ValueType){.kind = observed_kind(evidence)});

	return type.kind == KIND_UNKNOWN ? (ValueType){.kind = KIND_TEXT} : type;
}

bool
evidence_widen(const Evidence *evidence, ValueType *type)
{
	const Extent *extent = number_extent(evidence);
	int32_t precision = extent->whole_digits + extent->scale;
	ValueType numbers = {extent->kind, false, precision > 0 ? precision : 1, extent->scale};
	bool wider = value_type_widen(type, evidence->declared);

	wider |= value_type_widen(type, numbers);
	if (evidence->local_time_of_day)
		wider |= value_type_widen(type, (ValueType){.kind = KIND_TIMESTAMP});
	return wider;
}
