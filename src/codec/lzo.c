/*
 * lzo.c
 *	  A decoder of LZO1X blocks.  The usual library is under the GPL, so we cannot link it.
 *
 * A block is a series of instructions, each of which repeats earlier output and then copies up to
 * three literal bytes, or copies a longer run of literals.  What an opcode below 16 means depends
 * on how many literals came just before it.
 */
#include "codec/lzo.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A far match at this distance is the end mark. */
#define FAR_BASE 16384

typedef struct Lzo
{
	const uint8_t *next;
	const uint8_t *end;
	char *out;
	size_t written;
	size_t capacity;
	size_t literals; /* copied by the last instruction */
	bool failed;
} Lzo;

static size_t
next_byte(Lzo *lzo)
{
	if (lzo->next < lzo->end)
		return *lzo->next++;
	lzo->failed = true;
	return 1;
}

/* A length in an opcode's low bits.  If they are zero, it goes on in the bytes that follow. */
static size_t
read_length(Lzo *lzo, size_t opcode, size_t mask)
{
	size_t length = mask;
	size_t byte;

	if (opcode & mask)
		return opcode & mask;
	while ((byte = next_byte(lzo)) == 0)
		length += 255;
	return length + byte;
}

static void
copy_literals(Lzo *lzo, size_t count)
{
	if (count > (size_t) (lzo->end - lzo->next) || count > lzo->capacity - lzo->written)
	{
		lzo->failed = true;
		return;
	}
	memcpy(lzo->out + lzo->written, lzo->next, count);
	lzo->next += count;
	lzo->written += count;
	lzo->literals = count;
}

static void
copy_match(Lzo *lzo, size_t distance, size_t count, size_t literals)
{
	if (distance > lzo->written || count > lzo->capacity - lzo->written)
	{
		lzo->failed = true;
		return;
	}

	/* Byte by byte, because a match may overlap its own output. */
	for (char *to = lzo->out + lzo->written, *stop = to + count; to < stop; to++)
		*to = *(to - distance);
	lzo->written += count;
	copy_literals(lzo, literals);
}

/* Opcodes 16 to 63, which have a two-byte operand.  False at the end mark. */
static bool
run_long_match(Lzo *lzo, size_t opcode)
{
	bool far = opcode < 32;
	size_t count = 2 + read_length(lzo, opcode, far ? 7 : 31);
	size_t low = next_byte(lzo);
	size_t distance = (next_byte(lzo) << 6) + (low >> 2);

	distance += far ? FAR_BASE + ((opcode & 8) << 11) : 1;
	if (far && distance == FAR_BASE)
		return false;
	copy_match(lzo, distance, count, low & 3);
	return true;
}

/* False at the end mark. */
static bool
run_instruction(Lzo *lzo)
{
	size_t opcode = next_byte(lzo);
	size_t near = (opcode >> 2) & 7;

	if (opcode >= 64)
		copy_match(lzo, (next_byte(lzo) << 3) + near + 1, (opcode >> 5) + 1, opcode & 3);
	else if (opcode >= 16)
		return run_long_match(lzo, opcode);
	else if (lzo->literals == 0)
		copy_literals(lzo, 3 + read_length(lzo, opcode, 15));
	else if (lzo->literals < 4)
		copy_match(lzo, (next_byte(lzo) << 2) + near + 1, 2, opcode & 3);
	else
		copy_match(lzo, (next_byte(lzo) << 2) + near + 2049, 3, opcode & 3);
	return true;
}

int
lzo_decode(const char *block, char *out, int length, int capacity)
{
	const uint8_t *start = (const uint8_t *) block;
	Lzo lzo = {.next = start, .end = start + length, .out = out, .capacity = capacity};

	if (length > 0 && *start > 17)
		copy_literals(&lzo, next_byte(&lzo) - 17);
	while (!lzo.failed && run_instruction(&lzo))
		;
	return lzo.failed || lzo.next != lzo.end ? -1 : (int) lzo.written;
}
