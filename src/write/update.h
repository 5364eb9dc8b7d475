/*
 * update.h
 *	  The direct writer's half of an upsert that changes existing rows.
 */
#ifndef WRITE_UPDATE_H
#define WRITE_UPDATE_H

#include "write/leaf.h"

/* Applies the row to the one with its key, unless that is later.  False if there is none. */
extern bool update_existing(Leaf *leaf, const Slice *batch, int row);

/* Lets go of the pages that the last call pinned. */
extern void update_pause(Leaf *leaf);

#endif
