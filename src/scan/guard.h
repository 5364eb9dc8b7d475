/*
 * guard.h
 *	  Work that may fail, or be undone, without ending the transaction.
 */
#ifndef SCAN_GUARD_H
#define SCAN_GUARD_H

/*
 * Runs "work" in a subtransaction, in the caller's memory context, and keeps what it did if it
 * returns true.  Gives the error that stopped it, or NULL.  A cancel is raised again.
 */
extern ErrorData *guarded(bool (*work)(void *arg), void *arg);

/* An error's message, detail and hint as one text. */
extern char *error_summary(const ErrorData *error);

/* A copy that lasts as long as this context. */
extern ErrorData *error_copy(ErrorData *error, MemoryContext context);

#endif
