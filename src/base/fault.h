/*
 * fault.h
 *	  Errors as values, for code that a longjmp must not cross.
 *
 * A function that can fail takes a Fault as its last argument, fills it, and returns false, NULL
 * or -1.  scan/ turns a Fault into an ereport and adds the file's name.
 */
#ifndef BASE_FAULT_H
#define BASE_FAULT_H

#include <stdbool.h>
#include <stdint.h>

typedef enum FaultKind
{
	FAULT_NONE,
	FAULT_CORRUPT,	   /* the file is damaged, or not of its format */
	FAULT_TRUNCATED,   /* the file ends too early; it may still be being written */
	FAULT_UNSUPPORTED, /* valid, but not something we read */
	FAULT_LIMIT,	   /* past a limit in limits.h */
	FAULT_OPTION,	   /* an option is wrong, or is needed to read this file */
	FAULT_MISSING,	   /* no such file, folder or bucket */
	FAULT_DENIED,	   /* the operating system or the store refuses */
	FAULT_TRANSIENT,   /* network or I/O trouble that may pass */
	FAULT_REWRITTEN,   /* the file changed while it was read */
	FAULT_CONTINUED,   /* a record that an earlier read took as complete went on */
	FAULT_MEMORY,
	FAULT_INTERRUPTED
} FaultKind;

/* The message and hint follow PostgreSQL's style guide. */
typedef struct Fault
{
	FaultKind kind;
	int64_t line;	/* from 1; 0 if unknown */
	int64_t column; /* from 1; 0 if unknown */
	char message[512];
	char hint[256];
} Fault;

/* These return false, so that a caller can "return fault_set(...)". */
extern bool fault_set(Fault *fault, FaultKind kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
extern bool fault_hint(Fault *fault, const char *format, ...) __attribute__((format(printf, 2, 3)));
extern bool fault_out_of_memory(Fault *fault);

/* Set by the host: has the user or the server asked us to stop? */
extern bool (*interrupt_hook)(void);

/* For loops that can run long.  True, with FAULT_INTERRUPTED set, if the work should stop. */
extern bool fault_if_interrupted(Fault *fault);

#endif
