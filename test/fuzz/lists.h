/*
 * lists.h
 *	  Lets a fuzzer reach both of the ways in which a reader delivers a list.
 */
#ifndef TEST_LISTS_H
#define TEST_LISTS_H

#include "format/reader.h"

static inline Reader *
taking_lists(Reader *reader, bool takes)
{
	for (int i = 0; reader != NULL && i < reader->field_count; i++)
		reader->fields[i].takes_lists = takes && reader->fields[i].declared.is_list;
	return reader;
}

#endif
