/*
 * types.h
 *	  What a Parquet column's stored values mean.
 */
#ifndef FORMAT_PARQUET_TYPES_H
#define FORMAT_PARQUET_TYPES_H

#include "format/columnar/zone.h"
#include "format/parquet/metadata.h"
#include "format/reader.h"

/* What remains to be done to a stored value once it is in a cell. */
typedef enum ValueConversion
{
	CONVERSION_NONE,
	CONVERSION_STRING,
	CONVERSION_UINT32,
	CONVERSION_UINT64,
	CONVERSION_FLOAT16,
	CONVERSION_FLOAT32,
	CONVERSION_DECIMAL,
	CONVERSION_TIME_UNITS,
	CONVERSION_INT96,
	CONVERSION_INTERVAL
} ValueConversion;

/* How the file's writer treated dates and timestamps. */
typedef struct WriterCalendar
{
	RebaseMode rebase;
	RebaseMode int96_rebase;
	bool int96_is_utc;
	Zone zone; /* in which it applied the legacy calendar */
} WriterCalendar;

typedef struct ParquetType
{
	PhysicalType physical;
	uint32_t width; /* of a stored value; 0 for booleans and byte arrays */
	Cell blank;		/* decoders put a number, or bytes and their length, in a copy of this */
	ValueConversion conversion;
	TimeUnit unit;
	RebaseMode rebase;
	const Zone *zone;
	DeclaredType declared;
} ParquetType;

/* False if the element is not a valid leaf.  An annotation that does not suit it is ignored. */
extern bool parquet_type_init(ParquetType *type, const SchemaElement *element,
							  const WriterCalendar *calendar);

/* Are the stored values bytes, rather than numbers? */
static inline bool
parquet_type_has_bytes(const ParquetType *type)
{
	return type->physical == PHYSICAL_INT96 || type->physical >= PHYSICAL_BYTE_ARRAY;
}

/* Turns decoded values, whose bytes are followed by padding, into what they mean. */
extern bool parquet_convert(const ParquetType *type, Cell *cells, int count, Arena *arena,
							Fault *fault);

#endif
