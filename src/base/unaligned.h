/*
 * unaligned.h
 *	  Little-endian words from any address.
 */
#ifndef BASE_UNALIGNED_H
#define BASE_UNALIGNED_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t
load_le32(const void *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return le32toh(value);
}

static inline uint64_t
load_le64(const void *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return le64toh(value);
}

#endif
