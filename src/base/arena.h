/*
 * arena.h
 *	  Memory that is handed out by moving a pointer and freed all at once.
 */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

/* All zeros is an empty arena. */
typedef struct Arena
{
	char *next;
	size_t left;
	struct ArenaChunk *chunks;
	size_t size; /* of all chunks together */
} Arena;

extern void *arena_alloc_chunk(Arena *arena, size_t size);

/* Aligned to 8 bytes and not zeroed.  NULL if memory runs out. */
static inline void *
arena_alloc(Arena *arena, size_t size)
{
	if (size >= arena->left)
		return arena_alloc_chunk(arena, size);

	size_t rounded = (size + 7) & ~(size_t) 7;
	char *result = arena->next;

	arena->next += rounded;
	arena->left -= rounded;
	return result;
}

extern void *arena_calloc(Arena *arena, size_t count, size_t size);

/* A copy with a NUL after it. */
extern char *arena_copy(Arena *arena, const char *bytes, size_t length);
extern char *arena_printf(Arena *arena, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Forgets all allocations, but keeps a chunk for the next ones. */
extern void arena_reset(Arena *arena);
extern void arena_free(Arena *arena);

#endif
