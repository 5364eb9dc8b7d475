/*
 * fault.c
 *	  Errors as values.
 */
#include "base/fault.h"

#include <stdarg.h>
#include <stdio.h>

bool (*interrupt_hook)(void);

bool
fault_set(Fault *fault, FaultKind kind, const char *format, ...)
{
	va_list args;

	fault->kind = kind;
	fault->line = 0;
	fault->column = 0;
	fault->hint[0] = '\0';
	va_start(args, format);
	vsnprintf(fault->message, sizeof(fault->message), format, args);
	va_end(args);
	return false;
}

bool
fault_hint(Fault *fault, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(fault->hint, sizeof(fault->hint), format, args);
	va_end(args);
	return false;
}

bool
fault_out_of_memory(Fault *fault)
{
	return fault_set(fault, FAULT_MEMORY, "out of memory");
}

bool
fault_if_interrupted(Fault *fault)
{
	if (interrupt_hook == NULL || !interrupt_hook())
		return false;
	fault_set(fault, FAULT_INTERRUPTED, "interrupted");
	return true;
}
