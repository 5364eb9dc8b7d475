/*
 * extend.h
 *	  Growing a heap by many pages at once, as PostgreSQL does by itself from 16 on.
 */
#ifndef BACKPORT_EXTEND_H
#define BACKPORT_EXTEND_H

#include "storage/bufmgr.h"
#include "utils/rel.h"

/*
 * For before an insert of this many bytes, which is right without it too.  "known_pages" is kept
 * for the heap between calls, and starts at 0.
 */
extern void extend_ahead(Relation heap, size_t bytes, BufferAccessStrategy ring,
						 BlockNumber *known_pages);

#endif
