/*
 * arena.c
 *	  Memory that is handed out by moving a pointer and freed all at once.
 */
#include "base/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

#define MIN_CHUNK_BYTES 8192
#define MAX_KEPT_CHUNK_BYTES (8 * MEGABYTE)

typedef struct ArenaChunk
{
	struct ArenaChunk *older;
	size_t capacity;
	char data[];
} ArenaChunk;

/* Chunks double, so that after a few resets one chunk serves a whole batch. */
void *
arena_alloc_chunk(Arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;

	size_t rounded = (size + 7) & ~(size_t) 7;
	size_t capacity = arena->size + MIN_CHUNK_BYTES;

	if (capacity > MAX_KEPT_CHUNK_BYTES)
		capacity = MAX_KEPT_CHUNK_BYTES;
	if (capacity < rounded)
		capacity = rounded;

	ArenaChunk *chunk = malloc(sizeof(ArenaChunk) + capacity);

	if (chunk == NULL)
		return NULL;
	chunk->older = arena->chunks;
	chunk->capacity = capacity;
	arena->chunks = chunk;
	arena->size += capacity;
	arena->next = chunk->data + rounded;
	arena->left = capacity - rounded;
	return chunk->data;
}

void *
arena_calloc(Arena *arena, size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total))
		return NULL;

	void *result = arena_alloc(arena, total);

	return result == NULL ? NULL : memset(result, 0, total);
}

char *
arena_copy(Arena *arena, const char *bytes, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);

	if (copy == NULL)
		return NULL;
	if (length > 0)
		memcpy(copy, bytes, length);
	copy[length] = '\0';
	return copy;
}

char *
arena_printf(Arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int length = vsnprintf(NULL, 0, format, args);
	va_end(args);

	char *result = length < 0 ? NULL : arena_alloc(arena, (size_t) length + 1);

	if (result == NULL)
		return NULL;
	va_start(args, format);
	vsnprintf(result, (size_t) length + 1, format, args);
	va_end(args);
	return result;
}

void
arena_reset(Arena *arena)
{
	ArenaChunk *kept = arena->chunks;

	if (kept == NULL || kept->capacity > MAX_KEPT_CHUNK_BYTES)
	{
		arena_free(arena);
		return;
	}
	arena->chunks = kept->older;
	arena_free(arena);
	kept->older = NULL;
	*arena = (Arena){kept->data, kept->capacity, kept, kept->capacity};
}

void
arena_free(Arena *arena)
{
	while (arena->chunks != NULL)
	{
		ArenaChunk *chunk = arena->chunks;

		arena->chunks = chunk->older;
		free(chunk);
	}
	*arena = (Arena){0};
}
