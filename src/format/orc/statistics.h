/*
 * statistics.h
 *	  The bounds of a column in an ORC stripe.
 */
#ifndef FORMAT_ORC_STATISTICS_H
#define FORMAT_ORC_STATISTICS_H

#include "format/orc/stripe.h"

/* From a ColumnStatistics message.  False if it has none that this writer can be trusted with. */
extern bool orc_read_bounds(Proto statistics, const OrcType *type, const OrcWriter *writer,
							Bounds *bounds);

#endif
