/*
 * pattern.h
 *	  Dates and times by a Java pattern, such as "dd.MM.yyyy[ HH:mm]".
 */
#ifndef VALUE_PATTERN_H
#define VALUE_PATTERN_H

#include "base/fault.h"
#include "value/moment.h"

typedef enum PatternMatch
{
	PATTERN_READ,
	PATTERN_OTHER_FORM,
	PATTERN_NO_SUCH_MOMENT /* the form is right, as in 31.02.2026 */
} PatternMatch;

/* FAULT_OPTION if it cannot be used.  Where its year comes last, adds its order to "order". */
extern bool pattern_check(const char *pattern, const char *option, Spelling *order, Fault *fault);

/* The pattern has passed pattern_check(). */
extern PatternMatch pattern_read(const char *pattern, const MomentFormats *formats, Cursor text,
								 Moment *moment);

#endif
