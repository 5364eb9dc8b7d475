/*
 * convert_memory.h
 *	  Room for Datums in an arena.
 */
#ifndef SCAN_CONVERT_MEMORY_H
#define SCAN_CONVERT_MEMORY_H

#include "base/arena.h"
#include "compat.h"

extern void raise_out_of_memory(void) __attribute__((noreturn, cold));

static inline void *
arena_alloc_or_raise(Arena *arena, size_t size)
{
	void *result = arena_alloc(arena, size);

	if (unlikely(result == NULL))
		raise_out_of_memory();
	return result;
}

/* A varlena with the header that it will have in a tuple.  Returns where its content goes. */
static inline char *
arena_varlena(Arena *arena, size_t length, Datum *result)
{
	char *value = arena_alloc_or_raise(arena, VARHDRSZ + length);

	*result = PointerGetDatum(value);
	if (VARHDRSZ_SHORT + length <= VARATT_SHORT_MAX)
	{
		SET_VARSIZE_SHORT(value, VARHDRSZ_SHORT + length);
		return value + VARHDRSZ_SHORT;
	}
	SET_VARSIZE(value, VARHDRSZ + length);
	return value + VARHDRSZ;
}

/* Gives a varlena a short header in place, if it is small enough. */
static inline Datum
varlena_shorten(void *value)
{
	if (!VARATT_CAN_MAKE_SHORT(value))
		return PointerGetDatum(value);

	size_t size = VARATT_CONVERTED_SHORT_SIZE(value);
	char *shortened = (char *) value + VARHDRSZ - VARHDRSZ_SHORT;

	SET_VARSIZE_SHORT(shortened, size);
	return PointerGetDatum(shortened);
}

#endif
