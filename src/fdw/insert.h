/*
 * insert.h
 *	  INSERT ... SELECT straight from files, a batch at a time.
 */
#ifndef FDW_INSERT_H
#define FDW_INSERT_H

#include "fdw/read.h"

/*
 * Called before a scan's first row.  If the scan feeds an INSERT that the direct writer can stand
 * in for, this inserts all the rows and leaves the read at its end.  The read must be what sets
 * each column that the scan uses.
 */
extern void insert_in_batches(ScanState *scan, Read *read);

#endif
