/*
 * kept.h
 *	  Values that were kept as jsonb, read again as their file gave them.
 */
#ifndef LOAD_KEPT_H
#define LOAD_KEPT_H

#include "utils/jsonb.h"

#include "scan/scan.h"

extern Cell kept_cell(JsonbValue *value, const FileShape *shape);

/* A reader of one batch, whose records have these objects' members for fields. */
extern Reader *kept_records_open(Jsonb **fields, const int64 *lines, int count,
								 const FileShape *shape);

#endif
