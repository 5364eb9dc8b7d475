/*
 * hash_set.c
 *	  Open addressing over the bare hashes.
 */
#include "postgres.h"

#include "load/hash_set.h"

static uint64 *
find_slot(const HashSet *set, uint64 hash)
{
	size_t i = hash & (set->capacity - 1);

	while (set->slots[i] != 0 && set->slots[i] != hash)
		i = (i + 1) & (set->capacity - 1);
	return &set->slots[i];
}

static void
grow(HashSet *set)
{
	HashSet old = *set;

	set->capacity = Max(old.capacity * 2, 1024);
	set->slots = MemoryContextAllocExtended(set->context, set->capacity * sizeof(uint64),
											MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i] != 0)
			*find_slot(set, old.slots[i]) = old.slots[i];
	if (old.slots != NULL)
		pfree(old.slots);
}

void
hash_set_add(HashSet *set, uint64 hash)
{
	if (set->count >= set->capacity / 4 * 3)
		grow(set);

	uint64 *slot = find_slot(set, Max(hash, 1));

	set->count += *slot == 0;
	*slot = Max(hash, 1);
}

bool
hash_set_has(const HashSet *set, uint64 hash)
{
	return set->count > 0 && *find_slot(set, Max(hash, 1)) != 0;
}
