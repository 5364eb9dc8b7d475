/*
 * file.c
 *	  Reading many ranges of one file side by side, in few and large requests.
 *
 * Any read may be a network request.  So a small file is read once, as its tail; a small group of
 * rows is read once, as its span; and only the ranges of a large group get a buffer each.
 */
#include "format/columnar/file.h"

#include <stdlib.h>

#include "base/limits.h"

#define TAIL_BYTES (64 * 1024)
#define MAX_SPAN_BYTES ((int64_t) (2 * MEGABYTE))

/* The ranges of a group share this much read-ahead, within these bounds for each. */
#define READ_AHEAD_BYTES (16 * MEGABYTE)
#define MIN_READ_AHEAD ((size_t) 64 * 1024)
#define MAX_READ_AHEAD MEGABYTE

#define BYTES_BETWEEN_MEASURES (128 * MEGABYTE)

bool
file_damaged(const ColumnarFile *file, const char *part, Fault *fault)
{
	return fault_set(fault, FAULT_CORRUPT, "%s file has invalid %s", file->format, part);
}

bool
file_encrypted(const ColumnarFile *file, Fault *fault)
{
	fault_set(fault, FAULT_UNSUPPORTED, "%s file is encrypted", file->format);
	return fault_hint(fault, "Write the file without encryption.");
}

static bool
append_from_file(ColumnarFile *file, Bytes *bytes, int64_t offset, size_t length, Fault *fault)
{
	if (!bytes_reserve(bytes, length + PADDING))
		return fault_out_of_memory(fault);
	if (length > 0 &&
		!file->input->read_at(file->input, offset, bytes->data + bytes->length, length, fault))
		return false;
	bytes->length += length;
	return true;
}

static bool
extent_load(Extent *extent, ColumnarFile *file, int64_t offset, size_t length, Fault *fault)
{
	extent->offset = offset;
	extent->bytes.length = 0;
	return append_from_file(file, &extent->bytes, offset, length, fault);
}

bool
file_open(ColumnarFile *file, Input *input, const char *format, Fault *fault)
{
	*file = (ColumnarFile){.input = input, .format = format, .size = input->size};

	int64_t length = file->size < TAIL_BYTES ? file->size : TAIL_BYTES;

	return extent_load(&file->tail, file, file->size - length, length, fault);
}

void
file_close(ColumnarFile *file)
{
	file_end_group(file);
	arena_free(&file->arena);
	bytes_free(&file->span.bytes);
	bytes_free(&file->tail.bytes);
}

const uint8_t *
file_tail(ColumnarFile *file, size_t length, Fault *fault)
{
	Bytes *tail = &file->tail.bytes;

	if (length > (uint64_t) file->size || length > MAX_BLOCK_BYTES)
	{
		file_damaged(file, "footer length", fault);
		return NULL;
	}
	if (length > tail->length &&
		!extent_load(&file->tail, file, file->size - (int64_t) length, length, fault))
		return NULL;
	return (const uint8_t *) tail->data + tail->length - length;
}

bool
file_lacks_footer(ColumnarFile *file, const char *magic, Fault *fault)
{
	size_t length = (uint64_t) file->size < strlen(magic) ? (size_t) file->size : strlen(magic);
	FileRange *head = file_allocate(file, 1, sizeof(FileRange), fault);

	if (head == NULL || !range_open(head, file, 0, (int64_t) length, fault) ||
		!range_fill(head, length, fault))
		return false;
	if (length > 0 && memcmp(head->next, magic, length) != 0)
		return fault_set(fault, FAULT_CORRUPT, "file is not in %s format", file->format);
	fault_set(fault, FAULT_TRUNCATED, "%s file ends before its footer", file->format);
	return fault_hint(fault, "The file is cut off, or is still being written.");
}

void *
file_allocate(ColumnarFile *file, size_t count, size_t size, Fault *fault)
{
	void *memory = arena_calloc(&file->arena, count, size);

	if (memory == NULL)
		fault_out_of_memory(fault);
	return memory;
}

void
file_adopt(ColumnarFile *file, Scratch *scratch)
{
	scratch->next = file->scratches;
	file->scratches = scratch;
}

bool
file_account(ColumnarFile *file, size_t bytes, Fault *fault)
{
	size_t total = file->arena.size;

	if ((file->unmeasured += bytes) < BYTES_BETWEEN_MEASURES)
		return true;
	file->unmeasured = 0;
	for (const Scratch *scratch = file->scratches; scratch != NULL; scratch = scratch->next)
		total += scratch->bytes.capacity + scratch->arena.size;
	if (total <= MAX_COLUMNS_BYTES)
		return true;
	fault_set(fault, FAULT_LIMIT, "%s file needs more than %zu MB of memory", file->format,
			  MAX_COLUMNS_BYTES / MEGABYTE);
	return fault_hint(fault, "Read fewer columns, or write the file with smaller groups of rows.");
}

void
file_end_group(ColumnarFile *file)
{
	for (Scratch *scratch = file->scratches; scratch != NULL; scratch = scratch->next)
	{
		bytes_free(&scratch->bytes);
		arena_free(&scratch->arena);
	}
	file->scratches = NULL;
	file->ranges = NULL;
	arena_reset(&file->arena);
}

/* Points the range at the extent, if that holds all of it. */
static bool
range_borrow(FileRange *range, const Extent *extent)
{
	if (range->offset < extent->offset ||
		range->offset + range->unread > extent->offset + (int64_t) extent->bytes.length)
		return false;
	range->next = (const uint8_t *) extent->bytes.data + (range->offset - extent->offset);
	range->end = range->next + range->unread;
	range->unread = 0;
	return true;
}

bool
range_open(FileRange *range, ColumnarFile *file, int64_t offset, int64_t length, Fault *fault)
{
	if (offset < 0 || length < 0 || length > file->size - offset)
		return file_damaged(file, "offsets", fault);
	*range = (FileRange){.offset = offset, .unread = length, .file = file};
	if (length == 0 || range_borrow(range, &file->tail))
		return true;
	range->sibling = file->ranges;
	file->ranges = range;
	file_adopt(file, &range->buffer);
	return true;
}

static bool
is_untouched(const FileRange *range)
{
	return range->next == NULL;
}

static bool
fetch_span(ColumnarFile *file, int64_t start, int64_t end, Fault *fault)
{
	if (!extent_load(&file->span, file, start, end - start, fault))
		return false;
	for (FileRange *range = file->ranges; range != NULL; range = range->sibling)
	{
		if (is_untouched(range))
			range_borrow(range, &file->span);
	}
	return true;
}

static int
compare_offsets(const void *a, const void *b)
{
	int64_t left = (*(const FileRange *const *) a)->offset;
	int64_t right = (*(const FileRange *const *) b)->offset;

	return (left > right) - (left < right);
}

/* In the file's order, so that a store can join neighbours into one request. */
static bool
announce_ranges(ColumnarFile *file, size_t count, Fault *fault)
{
	const FileRange **ordered = file_allocate(file, count, sizeof(FileRange *), fault);
	size_t found = 0;

	if (ordered == NULL)
		return false;
	for (const FileRange *range = file->ranges; range != NULL; range = range->sibling)
	{
		if (is_untouched(range))
			ordered[found++] = range;
	}
	qsort(ordered, found, sizeof(FileRange *), compare_offsets);
	for (size_t i = 0; i < found; i++)
		file->input->will_need(file->input, ordered[i]->offset, ordered[i]->unread);
	return true;
}

static size_t
share_of_read_ahead(size_t range_count)
{
	size_t share = READ_AHEAD_BYTES / range_count;

	return share < MIN_READ_AHEAD	? MIN_READ_AHEAD
		   : share > MAX_READ_AHEAD ? MAX_READ_AHEAD
									: share;
}

bool
file_plan_reads(ColumnarFile *file, Fault *fault)
{
	int64_t start = file->size;
	int64_t end = 0;
	uint64_t wanted = 0;
	size_t count = 0;

	for (const FileRange *range = file->ranges; range != NULL; range = range->sibling)
	{
		if (!is_untouched(range))
			continue;
		start = range->offset < start ? range->offset : start;
		end = range->offset + range->unread > end ? range->offset + range->unread : end;
		wanted += range->unread;
		count++;
	}
	if (count == 0)
		return true;
	if (end - start <= MAX_SPAN_BYTES && (uint64_t) (end - start) <= 2 * wanted + MIN_READ_AHEAD)
		return fetch_span(file, start, end, fault);
	file->read_ahead = share_of_read_ahead(count);
	return file->input->will_need == NULL || announce_ranges(file, count, fault);
}

bool
range_fill(FileRange *range, size_t length, Fault *fault)
{
	Bytes *buffer = &range->buffer.bytes;
	size_t kept = range_buffered(range);

	if (kept >= length || range->unread == 0)
		return true;
	if (fault_if_interrupted(fault))
		return false;

	size_t count = length - kept;

	count = count < range->file->read_ahead ? range->file->read_ahead : count;
	count = count > (uint64_t) range->unread ? (size_t) range->unread : count;
	if (kept > 0)
		memmove(buffer->data, range->next, kept);
	buffer->length = kept;
	range->next = range->end;
	if (!append_from_file(range->file, buffer, range->offset, count, fault))
		return false;
	range->offset += (int64_t) count;
	range->unread -= (int64_t) count;
	range->next = (const uint8_t *) buffer->data;
	range->end = range->next + buffer->length;
	return file_account(range->file, count, fault);
}

void
range_trim(FileRange *range)
{
	size_t read_ahead = range->file->read_ahead;
	Bytes small = {0};

	if (read_ahead == MAX_READ_AHEAD || range->buffer.bytes.capacity <= 4 * read_ahead ||
		!bytes_reserve(&small, range_buffered(range) + PADDING))
		return;
	bytes_append(&small, range->next, range_buffered(range));
	bytes_free(&range->buffer.bytes);
	range->buffer.bytes = small;
	range->next = (const uint8_t *) small.data;
	range->end = range->next + small.length;
}
