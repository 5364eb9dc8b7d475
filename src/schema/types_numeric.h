/*
 * types_numeric.h
 *	  The typmod of numeric(precision, scale), whose accessors the server keeps to itself.
 */
#ifndef SCHEMA_TYPES_NUMERIC_H
#define SCHEMA_TYPES_NUMERIC_H

static inline bool
numeric_is_bounded(int32 typmod)
{
	return typmod >= VARHDRSZ;
}

static inline int
numeric_precision_of(int32 typmod)
{
	return (typmod - VARHDRSZ) >> 16;
}

/* Eleven bits, with a sign. */
static inline int
numeric_scale_of(int32 typmod)
{
	return (((typmod - VARHDRSZ) & 0x7ff) ^ 0x400) - 0x400;
}

static inline int32
numeric_typmod_of(int precision, int scale)
{
	return (precision << 16 | (scale & 0x7ff)) + VARHDRSZ;
}

#endif
