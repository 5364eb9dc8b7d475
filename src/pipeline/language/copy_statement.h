/*
 * copy_statement.h
 *	  COPY INTO, as Databricks writes it.
 */
#ifndef PIPELINE_LANGUAGE_COPY_STATEMENT_H
#define PIPELINE_LANGUAGE_COPY_STATEMENT_H

#include "load/load.h"

/* The flow that copy_into() would run.  Checks the user's rights on the path. */
extern Flow copy_statement_parse(const char *text);

#endif
