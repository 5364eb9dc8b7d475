/*
 * raise.h
 *	  Where faults become errors.
 */
#ifndef SCAN_RAISE_H
#define SCAN_RAISE_H

#include "base/fault.h"
#include "store/printable.h"

/* The SQLSTATEs that loads tell apart. */
#define ERRCODE_FILE_UNREADABLE ERRCODE_BAD_COPY_FILE_FORMAT
#define ERRCODE_FILE_TRUNCATED ERRCODE_STRING_DATA_LENGTH_MISMATCH
#define ERRCODE_FILE_MISSING ERRCODE_UNDEFINED_FILE
#define ERRCODE_FILE_REWRITTEN ERRCODE_OBJECT_IN_USE

/* "url" is the file or folder that was being read. */
extern void fault_raise(const Fault *fault, const char *url) __attribute__((noreturn));

#endif
