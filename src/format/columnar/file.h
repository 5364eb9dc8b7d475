/*
 * file.h
 *	  Reading many ranges of one file side by side, in few and large requests.
 */
#ifndef FORMAT_COLUMNAR_FILE_H
#define FORMAT_COLUMNAR_FILE_H

#include "base/arena.h"
#include "base/bytes.h"
#include "base/input.h"
#include "base/unaligned.h"

/* This many bytes can be read, to no effect, past any buffer that a decoder is given. */
#define PADDING 16

/* Memory that is freed when its file moves on to the next group of rows. */
typedef struct Scratch
{
	Bytes bytes;
	Arena arena;
	struct Scratch *next;
} Scratch;

/* Part of the file, held in memory. */
typedef struct Extent
{
	int64_t offset;
	Bytes bytes;
} Extent;

typedef struct ColumnarFile
{
	Input *input;
	const char *format; /* its name, for messages */
	int64_t size;
	Extent tail; /* all of a small file */

	/* These belong to the current group. */
	Extent span; /* all its ranges, if they are few bytes and close together */
	size_t read_ahead;
	struct FileRange *ranges;
	Scratch *scratches;
	size_t unmeasured; /* the most that they have grown since they were last added up */
	Arena arena;
} ColumnarFile;

/* The caller consumes bytes by moving "next". */
typedef struct FileRange
{
	const uint8_t *next;
	const uint8_t *end;
	int64_t offset; /* of the first byte that is not buffered yet */
	int64_t unread;
	ColumnarFile *file;
	Scratch buffer;
	struct FileRange *sibling;
} FileRange;

/* Reads the tail.  The input must have read_at() and a size.  file_close() is always due. */
extern bool file_open(ColumnarFile *file, Input *input, const char *format, Fault *fault);
extern void file_close(ColumnarFile *file);

/* Makes the tail hold at least the last "length" bytes, and returns the first of them. */
extern const uint8_t *file_tail(ColumnarFile *file, size_t length, Fault *fault);

/* Explains why a file does not end as one of its format does. */
extern bool file_lacks_footer(ColumnarFile *file, const char *magic, Fault *fault);

/* Sets FAULT_CORRUPT, naming the part that is wrong. */
extern bool file_damaged(const ColumnarFile *file, const char *part, Fault *fault);
extern bool file_encrypted(const ColumnarFile *file, Fault *fault);

/* Zeroed memory, and scratch space, that last until file_end_group(). */
extern void *file_allocate(ColumnarFile *file, size_t count, size_t size, Fault *fault);
extern void file_adopt(ColumnarFile *file, Scratch *scratch);
extern void file_end_group(ColumnarFile *file);

/* After filling this many bytes of the group's memory: fails if all of it is past the limit. */
extern bool file_account(ColumnarFile *file, size_t bytes, Fault *fault);

/* The range must stay where it is until file_end_group(). */
extern bool range_open(FileRange *range, ColumnarFile *file, int64_t offset, int64_t length,
					   Fault *fault);

/* Once a group's ranges are open: fetches or announces them. */
extern bool file_plan_reads(ColumnarFile *file, Fault *fault);

/* Buffers "length" bytes, or all that are left.  What was buffered before may move. */
extern bool range_fill(FileRange *range, size_t length, Fault *fault);

/* Gives back the room that a large fill took, if many ranges are open.  Buffered bytes may move. */
extern void range_trim(FileRange *range);

static inline size_t
range_buffered(const FileRange *range)
{
	return range->end - range->next;
}

static inline uint64_t
load_be64(const void *bytes)
{
	return __builtin_bswap64(load_le64(bytes));
}

/* A little-endian number of one to eight bytes. */
static inline uint64_t
load_le(const uint8_t *bytes, int length)
{
	uint64_t value = 0;

	while (length-- > 0)
		value = value << 8 | bytes[length];
	return value;
}

/* Bits counted from the top of each byte: 1 to 57, or 64 from the start of one.  Needs padding. */
static inline uint64_t
load_bits_be(const uint8_t *bytes, size_t bit, int width)
{
	return (load_be64(bytes + bit / 8) << (bit % 8)) >> (64 - width);
}

static inline float
float_from_bits(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

#endif
