/*
 * raise.h
 *	  Where faults become errors.
 */
#ifndef SCAN_RAISE_H
#define SCAN_RAISE_H

#include "base/fault.h"

/* The SQLSTATEs that loads tell apart. */
#define ERRCODE_FILE_UNREADABLE ERRCODE_BAD_COPY_FILE_FORMAT
#define ERRCODE_FILE_TRUNCATED ERRCODE_STRING_DATA_LENGTH_MISMATCH
#define ERRCODE_FILE_MISSING ERRCODE_UNDEFINED_FILE
#define ERRCODE_FILE_REWRITTEN ERRCODE_OBJECT_IN_USE

/* "url" is the file or folder that was being read. */
extern void fault_raise(const Fault *fault, const char *url) __attribute__((noreturn));

/* Any bytes as palloc'd text of the database's encoding: what it cannot hold becomes \xNN. */
extern char *printable_text(const char *bytes, size_t length);

/* The same for a C string, such as a URL. */
extern char *printable(const char *string);

#endif
