/*
 * table.h
 *	  The table of options.  Private to this folder.
 */
#ifndef OPTIONS_TABLE_H
#define OPTIONS_TABLE_H

#include "options/options.h"

typedef enum OptionType
{
	OPTION_BOOL,
	OPTION_CHOICE,
	OPTION_ENUM,
	OPTION_STRING,
	OPTION_UTF8, /* a string that is compared with a file's name or content */
	OPTION_LIST,
	OPTION_COUNT,
	OPTION_SIZE,
	OPTION_DURATION,
	OPTION_TIME,
	OPTION_MOOT /* Databricks needs it and we do not */
} OptionType;

typedef struct OptionWord
{
	const char *word;
	int value;
} OptionWord;

typedef struct OptionDef
{
	const char *name;
	OptionType type;
	int scopes; /* OptionScope bits */
	size_t offset;
	const char *alias;
	int formats;			 /* a bit for each FormatKind that heeds it; 0 for all */
	const OptionWord *words; /* OPTION_ENUM */
	int64 minimum;			 /* OPTION_COUNT, OPTION_SIZE, OPTION_DURATION */
	const char *why_moot;
} OptionDef;

/* Ends with a NULL name. */
extern const OptionDef option_table[];
extern const Options option_defaults;

/* Sets the option's field from its text, or for a list from its items. */
extern void option_assign(Options *options, const OptionDef *def, const char *text, List *items);

/* Letter case, underscores and dots do not count, nor does a leading "cloudFiles.". */
extern char *option_fold(const char *name);

#endif
