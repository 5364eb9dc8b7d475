/*
 * user_sql.h
 *	  Statements on the user's table, with the user's own rights.
 */
#ifndef LOAD_USER_SQL_H
#define LOAD_USER_SQL_H

#include "catalog/gate.h"
#include "schema/schema.h"

/* Gives the number of rows returned or changed.  "argument", if not NULL, is $1. */
extern uint64 user_sql(const char *sql, const GateArg *argument);

/* A column's quoted name and its type. */
extern char *column_sql(const Column *column);

#endif
