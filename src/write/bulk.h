/*
 * bulk.h
 *	  A writer's formed tuples into a leaf's heap.
 */
#ifndef WRITE_BULK_H
#define WRITE_BULK_H

#include "write/leaf.h"

extern void bulk_insert(Leaf *leaf);

/* The same for tuples whose places nothing needs.  They may wait, until bulk_finish() at most. */
extern void bulk_insert_soon(Leaf *leaf);

extern void bulk_finish(LeafShared *shared);

#endif
