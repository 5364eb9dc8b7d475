/*
 * container.h
 *	  The framing of an Avro file: a header, then compressed blocks of records.
 */
#ifndef FORMAT_AVRO_CONTAINER_H
#define FORMAT_AVRO_CONTAINER_H

#include "codec/codec.h"
#include "format/window.h"

#define AVRO_SYNC_BYTES 16

typedef struct AvroContainer
{
	Window window; /* starts at the next block */
	Codec codec;
	char sync[AVRO_SYNC_BYTES];
	bool legacy_calendar;
	const char *schema; /* until the window moves */
	size_t schema_length;
} AvroContainer;

extern bool avro_container_open(AvroContainer *container, Input *input, Fault *fault);

/*
 * Appends the next block's content, and returns its count of records, or -1.  A block that is cut
 * off is FAULT_TRUNCATED and stays unread.  At the end of the file it does nothing.
 */
extern int64_t avro_container_read_block(AvroContainer *container, Bytes *out, Fault *fault);

static inline bool
avro_container_at_end(const AvroContainer *container)
{
	return container->window.at_eof && container->window.start == container->window.end;
}

#endif
