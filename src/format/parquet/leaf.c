/*
 * leaf.c
 *	  One leaf column of one row group, as a series of entries: two levels and a cell each.
 *
 * It holds one page and the chunk's dictionary at a time.
 */
#include "format/parquet/leaf.h"

bool
parquet_leaf_open(LeafReader *leaf, ColumnarFile *file, const ParquetNode *node,
				  const ColumnChunk *chunk, Fault *fault)
{
	if (chunk->encrypted)
		return file_encrypted(file, fault);
	if (chunk->elsewhere)
		return fault_set(fault, FAULT_UNSUPPORTED, "Parquet file refers to another file for data");
	if (chunk->physical != node->type.physical)
		return file_damaged(file, "column metadata", fault);
	leaf->node = node;
	leaf->file = file;
	leaf->chunk_left = chunk->value_count;
	leaf->values.type = &node->type;
	leaf->values.file = file;
	file_adopt(file, &leaf->page);
	file_adopt(file, &leaf->dictionary);
	file_adopt(file, &leaf->values.scratch);
	return pages_open(&leaf->pages, file, chunk, fault);
}

static bool
load_dictionary(LeafReader *leaf, const PageHeader *header, const uint8_t *stored, Fault *fault)
{
	Scratch *dictionary = &leaf->dictionary;

	if (dictionary->bytes.data != NULL || header->value_count < 0 ||
		(header->encoding != ENCODING_PLAIN && header->encoding != ENCODING_PLAIN_DICTIONARY))
		return file_damaged(leaf->file, "dictionary page", fault);
	return pages_decompress(&leaf->pages, stored, header->stored_size, header->size,
							&dictionary->bytes, fault) &&
		   values_set_dictionary(&leaf->values, dictionary, header->value_count, fault);
}

static int
level_width(uint32_t max_level)
{
	return max_level == 0 ? 0 : 32 - __builtin_clz(max_level);
}

/* Starts on the levels at the front of a version 1 page, and moves past them. */
static bool
start_v1_levels(HybridDecoder *levels, uint32_t max_level, int32_t encoding, size_t count,
				const uint8_t **next, size_t *left)
{
	int width = level_width(max_level);

	if (width == 0)
		return true;

	size_t length =
		encoding == ENCODING_RLE ? (size_t) load_le32(*next) + 4 : (count * width + 7) / 8;

	if (length > *left)
		return false;
	if (encoding == ENCODING_RLE)
		hybrid_init(levels, *next + 4, length - 4, width);
	else
		hybrid_init_packed(levels, RUN_PACKED_FROM_TOP, *next, length, width);
	*next += length;
	*left -= length;
	return encoding == ENCODING_RLE || encoding == ENCODING_BIT_PACKED;
}

/* Points "bytes" and "length" at the page's content, whose first "plain" bytes are as stored. */
static bool
unpack(LeafReader *leaf, const PageHeader *header, size_t plain, const uint8_t **bytes,
	   size_t *length, Fault *fault)
{
	Bytes *page = &leaf->page.bytes;

	*length = header->stored_size;
	if (leaf->pages.codec == CODEC_NONE || header->uncompressed)
		return true;
	page->length = 0;
	bytes_append(page, *bytes, plain);
	if (!pages_decompress(&leaf->pages, *bytes + plain, *length - plain, header->size - plain, page,
						  fault))
		return false;
	*bytes = (const uint8_t *) page->data;
	*length = page->length;
	return true;
}

static bool
start_v1_page(LeafReader *leaf, const PageHeader *header, const uint8_t *bytes, Fault *fault)
{
	size_t length;

	if (!unpack(leaf, header, 0, &bytes, &length, fault))
		return false;
	if (!start_v1_levels(&leaf->repetitions, leaf->node->repetition_level,
						 header->repetition_encoding, header->value_count, &bytes, &length) ||
		!start_v1_levels(&leaf->definitions, leaf->node->definition_level,
						 header->definition_encoding, header->value_count, &bytes, &length))
		return file_damaged(leaf->file, "levels", fault);
	return values_start(&leaf->values, header->encoding, bytes, length, header->value_count, fault);
}

/* Here the levels are never compressed. */
static bool
start_v2_page(LeafReader *leaf, const PageHeader *header, const uint8_t *bytes, Fault *fault)
{
	int64_t levels = (int64_t) header->repetition_bytes + header->definition_bytes;
	size_t length;

	if (header->repetition_bytes < 0 || header->definition_bytes < 0 ||
		levels > header->stored_size || levels > header->size)
		return file_damaged(leaf->file, "levels", fault);
	if (!unpack(leaf, header, levels, &bytes, &length, fault))
		return false;
	hybrid_init(&leaf->repetitions, bytes, header->repetition_bytes,
				level_width(leaf->node->repetition_level));
	hybrid_init(&leaf->definitions, bytes + header->repetition_bytes, header->definition_bytes,
				level_width(leaf->node->definition_level));
	return values_start(&leaf->values, header->encoding, bytes + levels, length - levels,
						header->value_count, fault);
}

/* A page of another kind than data leaves page_left at 0. */
static bool
next_page(LeafReader *leaf, Fault *fault)
{
	PageHeader header;

	if (leaf->chunk_left <= 0)
		return file_damaged(leaf->file, "value count", fault);

	const uint8_t *stored = pages_next(&leaf->pages, &header, fault);

	if (stored == NULL || fault_if_interrupted(fault))
		return false;
	if (header.type == PAGE_DICTIONARY)
		return load_dictionary(leaf, &header, stored, fault);
	if (header.type != PAGE_DATA && header.type != PAGE_DATA_V2)
		return true;
	if (header.value_count < 0 || header.value_count > leaf->chunk_left)
		return file_damaged(leaf->file, "value count", fault);
	leaf->chunk_left -= header.value_count;
	leaf->page_left = header.value_count;
	return header.type == PAGE_DATA ? start_v1_page(leaf, &header, stored, fault)
									: start_v2_page(leaf, &header, stored, fault);
}

/* Returns how many of the levels are the highest, or -1. */
static int
read_levels(HybridDecoder *decoder, uint32_t max_level, uint32_t *levels, int count)
{
	int highest = 0;
	bool too_high = false;

	if (max_level == 0)
		memset(levels, 0, count * sizeof(uint32_t));
	else if (!hybrid_read(decoder, levels, count))
		return -1;
	for (int i = 0; i < count; i++)
	{
		highest += levels[i] == max_level;
		too_high |= levels[i] > max_level;
	}
	return too_high ? -1 : highest;
}

static bool
read_entries(LeafReader *leaf, const LeafEntries *entries, int count, Fault *fault)
{
	uint32_t max_level = leaf->node->definition_level;
	uint32_t own_levels[BATCH_ROWS];
	uint32_t *levels = entries->definitions != NULL ? entries->definitions : own_levels;

	if (entries->definitions == NULL &&
		(max_level == 0 || hybrid_skip_run(&leaf->definitions, max_level, count)))
		return values_read(&leaf->values, entries->cells, count, entries->arena, fault);

	int value_count = read_levels(&leaf->definitions, max_level, levels, count);

	if (value_count < 0 || (entries->repetitions != NULL &&
							read_levels(&leaf->repetitions, leaf->node->repetition_level,
										entries->repetitions, count) < 0))
		return file_damaged(leaf->file, "levels", fault);
	if (!values_read(&leaf->values, entries->cells, value_count, entries->arena, fault))
		return false;
	spread_values(entries->cells, value_count, levels, max_level, count);
	return true;
}

int
parquet_leaf_read(LeafReader *leaf, const LeafEntries *entries, int count, Fault *fault)
{
	while (leaf->page_left == 0)
	{
		if (!next_page(leaf, fault))
			return -1;
	}
	if (count > leaf->page_left)
		count = leaf->page_left;
	if (count * leaf->values.longest_prefix > entries->budget)
		count = (int) (entries->budget / leaf->values.longest_prefix) + 1;
	leaf->page_left -= count;
	return read_entries(leaf, entries, count, fault) ? count : -1;
}
