/*
 * settings.h
 *	  The options of servers and user mappings.
 */
#ifndef LOCATION_SETTINGS_H
#define LOCATION_SETTINGS_H

#include "nodes/pg_list.h"

#include "store/cloud/cloud.h"

/* From the DefElems of a server. */
extern StoreConfig settings_of_server(List *options);

/* Adds those of a user mapping, which must suit the kind of store. */
extern void settings_add_mapping(StoreConfig *config, List *options);

#endif
