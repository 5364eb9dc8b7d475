/*
 * arguments.h
 *	  Reading the arguments that many calls share.
 */
#ifndef API_ARGUMENTS_H
#define API_ARGUMENTS_H

#include "fmgr.h"
#include "nodes/primnodes.h"

#include "options/options.h"

/* A text argument; NULL for SQL's NULL. */
extern char *argument_text(FunctionCallInfo fcinfo, int number);

/* The same, but NULL is an error that gives this name. */
extern char *argument_required(FunctionCallInfo fcinfo, int number, const char *name);

/* A table's name, as SQL would read it; the table need not exist. */
extern RangeVar *argument_target(FunctionCallInfo fcinfo, int number);

/* A table that exists and that the current user owns. */
extern Oid argument_owned_table(FunctionCallInfo fcinfo, int number);

/* The arguments "format" and, right after it, "options". */
extern Options *argument_options(FunctionCallInfo fcinfo, int format_number, OptionScope scope);

#endif
