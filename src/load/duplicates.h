/*
 * duplicates.h
 *	  Finding a table's files by their content, for skipDuplicateContent.
 */
#ifndef LOAD_DUPLICATES_H
#define LOAD_DUPLICATES_H

/* "owner" has the history.  From now on, ledger_find_content() knows all its files. */
extern void duplicates_prepare_search(Oid owner);

/* If false, that stays so until the transaction ends. */
extern bool duplicates_may_be_sought(Oid owner);

#endif
