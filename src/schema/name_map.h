/*
 * name_map.h
 *	  A hash table from names of any length to numbers.
 */
#ifndef SCHEMA_NAME_MAP_H
#define SCHEMA_NAME_MAP_H

typedef struct name_table_hash NameMap;

/* Lives in the current memory context.  Names are not copied. */
extern NameMap *name_map_create(void);

/* The name's number, or -1. */
extern int name_map_get(NameMap *map, const char *name);
extern void name_map_set(NameMap *map, const char *name, int value);

/* Sets the number unless the name has one. */
extern void name_map_offer(NameMap *map, const char *name, int value);

#endif
