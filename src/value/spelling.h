/*
 * spelling.h
 *	  Choosing between the two readings of 03/04/2026 or 1,234, by what the column has shown.
 */
#ifndef VALUE_SPELLING_H
#define VALUE_SPELLING_H

#include "value/rules.h"

/* The two questions, each as the pair of its answers. */
#define SPELLING_DATE_ORDER (SPELLING_DAY_FIRST | SPELLING_MONTH_FIRST)
#define SPELLING_DECIMAL_MARK (SPELLING_DECIMAL_POINT | SPELLING_DECIMAL_COMMA)

/* What is known of how one column of one file spells dates and numbers. */
typedef struct SpellingState
{
	Spelling remembered; /* from earlier files */
	Spelling shown;		 /* by this file so far; converters add to it */
	Spelling nearby;	 /* by any of its columns so far; the scan keeps it */
	Spelling assumed;	 /* what converters have relied on before the whole file was seen */
	bool surveyed;		 /* "shown" covers the whole file */
} SpellingState;

/*
 * The answers to a question that there is evidence for: none, one, or both in a conflict.  Once
 * earlier files have differed among themselves, each file has to speak for itself.
 */
static inline Spelling
spelling_answers(const SpellingState *state, Spelling question)
{
	Spelling earlier = state->remembered & question;

	return (state->shown & question) | (earlier == question ? 0 : earlier);
}

/* A plain 1.234 is what it seems, unless its column or its file has had decimal commas. */
static inline bool
spelling_trusts_point(const SpellingState *state)
{
	return ((state->shown | state->remembered | state->nearby) & SPELLING_DECIMAL_COMMA) == 0;
}

/* Has the file by now shown the opposite of something that was assumed? */
static inline bool
spelling_misread(const SpellingState *state)
{
	const Spelling first_answers = SPELLING_DAY_FIRST | SPELLING_DECIMAL_POINT;
	Spelling opposite =
		(state->assumed & first_answers) << 1 | (state->assumed >> 1 & first_answers);

	if ((state->assumed & SPELLING_DECIMAL_POINT) && !spelling_trusts_point(state) &&
		spelling_answers(state, SPELLING_DECIMAL_MARK) != SPELLING_DECIMAL_POINT)
		return true;
	return (state->shown & opposite) != 0;
}

#endif
