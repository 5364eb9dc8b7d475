/*
 * members.h
 *	  Fields and their values as one JSON object: rescued data, a bad record, a variant.
 */
#ifndef SCAN_MEMBERS_H
#define SCAN_MEMBERS_H

#include "utils/jsonb.h"

#include "format/cell.h"
#include "scan/scratch.h"

/* Lists the keys whose value is a string that holds the real value's JSON text. */
#define ESCAPED_KEY "_escaped"

typedef struct Member
{
	const char *label; /* UTF-8 that the database can hold, and unique in the object */
	bool is_escaped;   /* the label is the real name's JSON text */
	Cell cell;
} Member;

/* A CELL_JSON in the scratch's arena. */
extern Cell members_to_cell(const Member *members, int count, Scratch *scratch);

/* What jsonb cannot hold is escaped. */
extern Jsonb *members_to_jsonb(const Member *members, int count, Scratch *scratch);

/* A palloc'd label for any bytes. */
extern char *member_label(const char *name, size_t length, bool *is_escaped, Scratch *scratch);

#endif
