/*
 * zones.h
 *	  The server's time zone database, for the readers.
 */
#ifndef SCAN_ZONES_H
#define SCAN_ZONES_H

#include "format/columnar/zone.h"

extern const ZoneDatabase server_zones;

#endif
