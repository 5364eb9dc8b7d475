/*
 * name_map.c
 *	  A hash table from names of any length to numbers.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "schema/name_map.h"

typedef struct NameEntry
{
	const char *name;
	int value;
	char status;
} NameEntry;

#define SH_PREFIX name_table
#define SH_ELEMENT_TYPE NameEntry
#define SH_KEY_TYPE const char *
#define SH_KEY name
#define SH_HASH_KEY(table, key) hash_bytes((const unsigned char *) (key), (int) strlen(key))
#define SH_EQUAL(table, a, b) (strcmp(a, b) == 0)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

NameMap *
name_map_create(void)
{
	return name_table_create(CurrentMemoryContext, 24, NULL);
}

int
name_map_get(NameMap *map, const char *name)
{
	NameEntry *entry = name_table_lookup(map, name);

	return entry == NULL ? -1 : entry->value;
}

void
name_map_set(NameMap *map, const char *name, int value)
{
	bool found;

	name_table_insert(map, name, &found)->value = value;
}

void
name_map_offer(NameMap *map, const char *name, int value)
{
	bool found;
	NameEntry *entry = name_table_insert(map, name, &found);

	if (!found)
		entry->value = value;
}
