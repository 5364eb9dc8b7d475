/*
 * references.h
 *	  Spares a foreign key's check for a value that has passed it.
 */
#ifndef WRITE_REFERENCES_H
#define WRITE_REFERENCES_H

#include "nodes/execnodes.h"

/* Lives in the current memory context, and must not outlive the current (sub)transaction. */
typedef struct References References;

extern References *references_create(void);

/*
 * Only for a writer that does nothing but insert, and so cannot remove a row that is referred to.
 */
extern void references_arm(References *references, ResultRelInfo *info, EState *estate);

#endif
