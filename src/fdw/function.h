/*
 * function.h
 *	  read_files and read_files_as as a plan node that streams.
 *
 * PostgreSQL runs a function in FROM to its end before it gives the first row.  So the planner is
 * offered a custom scan in its place: function_plan.c makes it, and function_scan.c runs it.
 */
#ifndef FDW_FUNCTION_H
#define FDW_FUNCTION_H

#include "nodes/extensible.h"

#include "fdw/read.h"

#define FUNCTION_SCAN_NAME "read_files"

/* The last arguments of both functions */
typedef enum ReadArgument
{
	ARGUMENT_PATH,
	ARGUMENT_FORMAT,
	ARGUMENT_OPTIONS,
	READ_ARGUMENTS
} ReadArgument;

/*
 * The members of the node's custom_private.  Its custom_exprs are the arguments and then the
 * conditions; its scan row is the function's columns and then, if it is used, the whole row.
 */
enum
{
	PRIVATE_COLUMNS_NEEDED,
	PRIVATE_ROW_TYPE, /* a list of one OID */
	PRIVATE_WHOLE_ROW,
	PRIVATE_PRUNES_FOLDERS
};

extern const CustomScanMethods function_scan_methods;

/* Sets the source, options and schema, and checks the current user's rights. */
extern ReadSpec function_read_spec(const NullableDatum *arguments, TupleDesc desc);

/* Tells the user of options that the column list makes pointless. */
extern void function_notice_options(const Options *options);

extern void function_scan_install(void);

#endif
