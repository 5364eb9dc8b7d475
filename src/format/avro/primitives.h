/*
 * primitives.h
 *	  What all of Avro's binary encoding is made of: numbers, runs of bytes, and choices.
 */
#ifndef FORMAT_AVRO_PRIMITIVES_H
#define FORMAT_AVRO_PRIMITIVES_H

#include "base/chunk.h"
#include "base/unaligned.h"
#include "format/avro/decode.h"

static __attribute__((cold)) bool
damaged(AvroDecoder *decoder, const char *problem)
{
	fault_set(decoder->fault, FAULT_CORRUPT, "Avro block is damaged: %s", problem);
	return false;
}

/* A number of up to eight bytes, with no branch on how many: that cannot be predicted. */
static inline bool
read_short_varint(AvroDecoder *decoder, uint64_t *value)
{
	if ((size_t) (decoder->end - decoder->next) < sizeof(uint64_t))
		return false;

	uint64_t word = load_le64(decoder->next);
	uint64_t stops = ~word & UINT64_C(0x8080808080808080);

	if (stops == 0)
		return false;
	decoder->next += __builtin_ctzll(stops) / 8 + 1;
	word &= (stops ^ (stops - 1)) & UINT64_C(0x7f7f7f7f7f7f7f7f);

	/* Closes the gaps between groups of 7 bits, then of 14, then of 28. */
	word = (word & UINT64_C(0x007f007f007f007f)) | (word & UINT64_C(0x7f007f007f007f00)) >> 1;
	word = (word & UINT64_C(0x00003fff00003fff)) | (word & UINT64_C(0x3fff00003fff0000)) >> 2;
	*value = (word & UINT32_MAX) | (word >> 32) << 28;
	return true;
}

static inline __attribute__((always_inline)) bool
read_long(AvroDecoder *decoder, int64_t *value)
{
	uint64_t encoded = 0;
	bool whole = true;

	if (decoder->next < decoder->end && *decoder->next < 0x80)
		encoded = *decoder->next++;
	else if (!read_short_varint(decoder, &encoded))
		whole = varint_read(&decoder->next, decoder->end, &encoded);
	*value = zigzag_decode(encoded);
	return whole || damaged(decoder, "a number has no end");
}

/* NULL if there are not that many bytes. */
static inline const char *
take(AvroDecoder *decoder, int64_t length)
{
	const char *bytes = (const char *) decoder->next;

	if ((uint64_t) length > (uint64_t) (decoder->end - decoder->next))
	{
		damaged(decoder, "a value runs past its end");
		return NULL;
	}
	decoder->next += length;
	return bytes;
}

static inline const AvroMember *
read_member(AvroDecoder *decoder, const AvroType *type)
{
	int64_t index;

	if (!read_long(decoder, &index))
		return NULL;
	if ((uint64_t) index < (uint64_t) type->member_count)
		return &type->members[index];
	damaged(decoder, "an enum or union has no such member");
	return NULL;
}

static inline const AvroType *
choose_branch(AvroDecoder *decoder, const AvroType *type)
{
	if (type->kind != AVRO_UNION)
		return type;

	const AvroMember *branch = read_member(decoder, type);

	return branch != NULL ? branch->type : NULL;
}

#endif
