/*
 * stripe.h
 *	  An ORC stripe: where each column's streams are, and how they are encoded.
 */
#ifndef FORMAT_ORC_STRIPE_H
#define FORMAT_ORC_STRIPE_H

#include "format/columnar/zone.h"
#include "format/orc/runs.h"
#include "format/orc/schema.h"

/* With the format's values.  The later kinds are indexes, which we do not read. */
typedef enum StreamKind
{
	STREAM_PRESENT,
	STREAM_DATA,
	STREAM_LENGTH,
	STREAM_DICTIONARY_DATA,
	STREAM_DICTIONARY_COUNT,
	STREAM_SECONDARY,
	STREAM_KINDS
} StreamKind;

typedef struct ColumnLayout
{
	struct
	{
		int64_t offset;
		int64_t length;
	} streams[STREAM_KINDS];
	RunEncoding integers;
	bool has_dictionary;
	uint64_t dictionary_size;
} ColumnLayout;

/* What the file's footer says of its writer. */
typedef struct OrcWriter
{
	bool is_java;
	uint64_t version;	 /* grows with each fix to what is written */
	bool short_decimals; /* decimals of up to 18 digits are written as integers */
	RebaseMode rebase;
} OrcWriter;

typedef struct Stripe
{
	StreamContext streams;
	OrcWriter writer;
	const ZoneDatabase *zones;

	Proto information;	   /* the file's footer's entry for it */
	ColumnLayout *layouts; /* by column; NULL until stripe_read_footer() */
	Proto zone_name;
} Stripe;

/* Moves on to the stripe with this entry, and returns its number of rows. */
extern int64_t stripe_start(Stripe *stripe, Proto information);
extern bool stripe_read_footer(Stripe *stripe, int column_count, Fault *fault);

/* These record a failure in stripe->streams.  A stream that the column lacks is empty. */
extern OrcStream *stripe_open_stream(Stripe *stripe, int column, StreamKind kind);
extern RunDecoder *stripe_open_runs(Stripe *stripe, int column, StreamKind kind,
									RunEncoding encoding, bool is_signed);

#endif
