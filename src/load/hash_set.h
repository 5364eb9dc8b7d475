/*
 * hash_set.h
 *	  A set of 64-bit hashes that costs little more than the hashes themselves.
 */
#ifndef LOAD_HASH_SET_H
#define LOAD_HASH_SET_H

/* Zeros and a context make an empty set. */
typedef struct HashSet
{
	MemoryContext context;
	uint64 *slots; /* 0 marks a free one */
	size_t capacity;
	size_t count;
} HashSet;

extern void hash_set_add(HashSet *set, uint64 hash);
extern bool hash_set_has(const HashSet *set, uint64 hash);

#endif
