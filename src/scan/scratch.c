/*
 * scratch.c
 *	  The memory that one batch of rows is made in.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "scan/convert_memory.h"
#include "scan/scratch.h"

static void
release(void *arg)
{
	Scratch *scratch = arg;

	arena_free(&scratch->arena);
	bytes_free(&scratch->text);
}

Scratch *
scratch_create(void)
{
	Scratch *scratch = palloc0(sizeof(Scratch));

	scratch->context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader batch", ALLOCSET_DEFAULT_SIZES);
	scratch->cleanup = (MemoryContextCallback){.func = release, .arg = scratch};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &scratch->cleanup);
	return scratch;
}

void
scratch_reset(Scratch *scratch)
{
	arena_reset(&scratch->arena);
	MemoryContextReset(scratch->context);
	scratch->text.length = 0;
}

void *
scratch_alloc(Scratch *scratch, size_t size)
{
	return arena_alloc_or_raise(&scratch->arena, size);
}

void *
scratch_alloc0(Scratch *scratch, size_t size)
{
	return memset(scratch_alloc(scratch, size), 0, size);
}

char *
scratch_take_text(Scratch *scratch, size_t *length)
{
	Bytes *text = &scratch->text;
	char *copy = text->failed ? NULL : arena_copy(&scratch->arena, text->data, text->length);

	if (copy == NULL)
		raise_out_of_memory();
	*length = text->length;
	text->length = 0;
	return copy;
}
