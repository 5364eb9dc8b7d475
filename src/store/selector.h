/*
 * selector.h
 *	  Which names below its root a source takes.
 */
#ifndef STORE_SELECTOR_H
#define STORE_SELECTOR_H

#include "store/source.h"

typedef struct Selector Selector;

extern Selector *selector_create(const Source *source, const Options *options);

/* Does the source take this file, or could it take one below this folder? */
extern bool selector_takes(Selector *selector, const char *url, bool is_folder);

#endif
