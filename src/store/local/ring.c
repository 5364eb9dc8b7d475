/*
 * ring.c
 *	  Several file system calls in flight at once, through io_uring.
 *
 * The ring wins where calls wait, on a cold disk or a network file system.  On cached data it
 * loses: a statx is handed to a kernel thread, and setting the ring up costs as much as reading
 * dozens of small files.  So it reads only large files, and looks at files only while plain calls
 * prove slow.  Whatever it cannot do, or fails to do, is done with a plain call.
 *
 * Every function waits for all that it submitted, so no buffer is in flight when an error is
 * raised.
 */
#include "postgres.h"

#include <liburing.h>
#include <unistd.h>

#include "portability/instr_time.h"
#include "utils/guc.h"

#include "base/limits.h"
#include "store/local/local.h"

#define LARGE_FILE ((int64) (16 * MEGABYTE))
#define READ_PIECE ((size_t) 256 * 1024)

/* A look at a cached file takes about two microseconds. */
#define SLOW_STAT_MICROSECONDS 20
#define STAT_SAMPLE 8

typedef enum RingUse
{
	RING_NEVER,
	RING_AUTO,
	RING_ALWAYS
} RingUse;

static int ring_use = RING_AUTO;

void
local_store_init(void)
{
	static const struct config_enum_entry uses[] = {
		{"off", RING_NEVER, false},
		{"auto", RING_AUTO, false},
		{"on", RING_ALWAYS, false},
		{NULL, 0, false},
	};

	DefineCustomEnumVariable("autoloader.io_uring", "Selects when local files go through io_uring.",
							 NULL, &ring_use, RING_AUTO, uses, PGC_SUSET, 0, NULL, NULL, NULL);
}

static bool
ring_is_wanted(Ring *ring, bool would_gain)
{
	if (ring->unavailable || ring_use == RING_NEVER || (ring_use == RING_AUTO && !would_gain))
		return false;
	if (ring->queue == NULL)
	{
		ring->queue = malloc(sizeof(struct io_uring));
		if (ring->queue == NULL || io_uring_queue_init(RING_DEPTH, ring->queue, 0) != 0)
		{
			free(ring->queue);
			*ring = (Ring){.unavailable = true};
		}
	}
	return !ring->unavailable;
}

void
ring_close(Ring *ring)
{
	if (ring->queue != NULL)
		io_uring_queue_exit(ring->queue);
	free(ring->queue);
	*ring = (Ring){.unavailable = true};
}

/* Runs the prepared entries, whose user data is their index in "results". */
static void
run_entries(Ring *ring, int *results, int count)
{
	int submitted = io_uring_submit_and_wait(ring->queue, count);

	for (int i = 0; i < count; i++)
		results[i] = -ECANCELED;
	for (int done = 0; done < submitted;)
	{
		struct io_uring_cqe *completion;

		if (io_uring_wait_cqe(ring->queue, &completion) != 0)
			continue;
		results[completion->user_data] = completion->res;
		io_uring_cqe_seen(ring->queue, completion);
		done++;
	}
	if (submitted < count)
		ring_close(ring);
}

static void
stat_plainly(int folder, StatRequest *request)
{
	bool found =
		statx(folder, request->name, AT_SYMLINK_NOFOLLOW, LOCAL_STATX_MASK, &request->status) == 0;

	request->error = found ? 0 : errno;
}

static void
stat_together(Ring *ring, int folder, StatRequest *requests, int count)
{
	int results[RING_DEPTH];

	for (int i = 0; i < count; i++)
	{
		struct io_uring_sqe *entry = io_uring_get_sqe(ring->queue);

		io_uring_prep_statx(entry, folder, requests[i].name, AT_SYMLINK_NOFOLLOW, LOCAL_STATX_MASK,
							&requests[i].status);
		entry->user_data = i;
	}
	run_entries(ring, results, count);
	for (int i = 0; i < count; i++)
	{
		requests[i].error = 0;
		if (results[i] != 0)
			stat_plainly(folder, &requests[i]);
	}
}

/* Makes these calls plainly, and says whether they waited. */
static bool
stats_are_slow(int folder, StatRequest *requests, int count)
{
	instr_time start;
	instr_time elapsed;

	INSTR_TIME_SET_CURRENT(start);
	for (int i = 0; i < count; i++)
		stat_plainly(folder, &requests[i]);
	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, start);
	return (int64) INSTR_TIME_GET_MICROSEC(elapsed) > (int64) count * SLOW_STAT_MICROSECONDS;
}

void
ring_stat(Ring *ring, int folder, StatRequest *requests, int count)
{
	int sample = Min(count, STAT_SAMPLE);
	bool slow = stats_are_slow(folder, requests, sample);

	/* One slow sample may only mean that the process was not running. */
	if (count > sample && ring_is_wanted(ring, slow && ring->stats_wait))
		stat_together(ring, folder, requests + sample, count - sample);
	else
		for (int i = sample; i < count; i++)
			stat_plainly(folder, &requests[i]);
	ring->stats_wait = slow;
}

/* How many of the first bytes were read, or 0 if a plain call should find out why none were. */
static size_t
read_in_pieces(Ring *ring, int file, char *buffer, size_t length, int64 offset)
{
	int results[RING_DEPTH];
	int count = 0;
	size_t total = 0;

	for (size_t at = 0; at < length && count < RING_DEPTH; at += READ_PIECE)
	{
		struct io_uring_sqe *entry = io_uring_get_sqe(ring->queue);

		io_uring_prep_read(entry, file, buffer + at, Min(READ_PIECE, length - at), offset + at);
		entry->user_data = count++;
	}
	run_entries(ring, results, count);
	for (int i = 0; i < count && results[i] > 0 && total == i * READ_PIECE; i++)
		total += results[i];
	return total;
}

ssize_t
ring_read(Ring *ring, int file, int64 size, char *buffer, size_t length, int64 offset)
{
	ssize_t count = 0;

	if (ring_is_wanted(ring, size >= LARGE_FILE && length >= READ_PIECE))
		count = (ssize_t) read_in_pieces(ring, file, buffer, length, offset);
	if (count > 0)
		return count;
	do
		count = pread(file, buffer, length, offset);
	while (count < 0 && errno == EINTR);
	return count;
}
