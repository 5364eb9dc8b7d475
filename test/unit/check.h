/*
 * check.h
 *	  Assertions and seeded random numbers for the unit tests.
 */
#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Ends the test program with a printf-style explanation unless the condition holds. */
#define CHECK(condition, ...)                                                                      \
	do                                                                                             \
	{                                                                                              \
		if (!(condition))                                                                          \
		{                                                                                          \
			fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
			fprintf(stderr, " " __VA_ARGS__);                                                      \
			fputc('\n', stderr);                                                                   \
			abort();                                                                               \
		}                                                                                          \
	} while (0)

/* A number below "bound"; the same on every platform for a given seed. */
static inline uint32_t
random_below(uint64_t *seed, uint32_t bound)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t) (((*seed >> 32) * bound) >> 32);
}

#endif
