/*
 * managed.h
 *	  Extensions that keep a table's rows elsewhere than in its heap, where only SQL reaches them.
 */
#ifndef WRITE_MANAGED_H
#define WRITE_MANAGED_H

/* Has this database such an extension? */
extern bool managed_tables_possible(void);

/* Is it a distributed or reference table? */
extern bool managed_by_citus(Oid relid);

/* Raises an error if it is.  "what" is the subject of the message. */
extern void managed_refuse_citus(Oid relid, const char *what, const char *hint);

#endif
