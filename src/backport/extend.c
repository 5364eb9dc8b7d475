/*
 * extend.c
 *	  Growing a heap by many pages at once, as PostgreSQL does by itself from 16 on.
 *
 * PostgreSQL 15 writes each new page twice, first as zeros, which can take a fifth of a load.
 * Here the file grows by fallocate(), and inserts find the empty pages in the free space map.
 * They are what a crash, or the server's own extension under contention, would also leave.
 */
#include "postgres.h"

#include "backport/extend.h"

#if PG_VERSION_NUM < 160000

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/freespace.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#define MIN_PAGES 8
#define MAX_PAGES 64

/* VACUUM would lock the table to cut off a larger share of empty pages. */
#define MAX_SHARE 17

/* Before 15.7, inserts fail if the map names a page that a crash undid or a standby never got. */
static bool
may_extend(Relation heap)
{
	return heap->rd_rel->relam == HEAP_TABLE_AM_OID && !RelationUsesLocalBuffers(heap) &&
		   pg_strtoint32(GetConfigOption("server_version_num", false, false)) >= 150007;
}

/*
 * A segment's first page is left to the server, which makes the file, and so is its last: nothing
 * else would see to it that a full segment is flushed before the next is relied on.
 */
static BlockNumber
pages_to_add(BlockNumber pages)
{
	BlockNumber in_segment = pages % RELSEG_SIZE;
	BlockNumber most_pins = Min(NBuffers / MaxBackends, MAX_PAGES);
	BlockNumber count = Min(Min(pages / MAX_SHARE, most_pins), RELSEG_SIZE - 1 - in_segment);

	return in_segment == 0 || count < MIN_PAGES ? 0 : count;
}

/* Btrfs would never again compress the file. */
static bool
grow_file(Relation heap, BlockNumber pages, BlockNumber count)
{
	char *path = relpathperm(heap->rd_node, MAIN_FORKNUM);
	int file = OpenTransientFile(
		pages < RELSEG_SIZE ? path : psprintf("%s.%u", path, pages / RELSEG_SIZE), O_RDWR);
	struct statfs system;

	if (file < 0)
		return false;

	bool grown =
		fstatfs(file, &system) == 0 && system.f_type != BTRFS_SUPER_MAGIC &&
		fallocate(file, 0, (off_t) (pages % RELSEG_SIZE) * BLCKSZ, (off_t) count * BLCKSZ) == 0;

	CloseTransientFile(file);
	return grown;
}

/* Gives the heap's new size, or InvalidBlockNumber if the file would not grow. */
static BlockNumber
add_pages(Relation heap, BufferAccessStrategy ring)
{
	Buffer buffers[MAX_PAGES];

	LockRelationForExtension(heap, ExclusiveLock);

	BlockNumber pages = RelationGetNumberOfBlocks(heap);
	BlockNumber count = pages_to_add(pages);

	/* Zeroed before others can see them: afterwards, they might have filled and evicted one. */
	for (BlockNumber i = 0; i < count; i++)
	{
		buffers[i] = ReadBufferExtended(heap, MAIN_FORKNUM, pages + i, RBM_ZERO_AND_LOCK, ring);
		LockBuffer(buffers[i], BUFFER_LOCK_UNLOCK);
	}

	bool failed = count > 0 && !grow_file(heap, pages, count);

	UnlockRelationForExtension(heap, ExclusiveLock);
	for (BlockNumber i = 0; i < count; i++)
		ReleaseBuffer(buffers[i]);
	if (failed)
		return InvalidBlockNumber;
	for (BlockNumber i = 0; i < count; i++)
		RecordPageWithFreeSpace(heap, pages + i, BLCKSZ - SizeOfPageHeaderData);
	FreeSpaceMapVacuumRange(heap, pages, pages + count);
	return pages + count;
}

/* Only after an insert has gone past the end, or space that VACUUM frees would never be used. */
void
extend_ahead(Relation heap, size_t bytes, BufferAccessStrategy ring, BlockNumber *known_pages)
{
	BlockNumber current = RelationGetTargetBlock(heap);
	uint64 last_needed = (uint64) current + bytes / BLCKSZ + 1;
	bool is_first_look = *known_pages == 0;

	if (current == InvalidBlockNumber || current < *known_pages)
		return;
	*known_pages = RelationGetNumberOfBlocks(heap);
	while (!is_first_look && last_needed >= *known_pages && *known_pages != InvalidBlockNumber &&
		   pages_to_add(*known_pages) > 0 && may_extend(heap))
		*known_pages = add_pages(heap, ring);
}

#else

void
extend_ahead(Relation heap, size_t bytes, BufferAccessStrategy ring, BlockNumber *known_pages)
{
}

#endif
