/*
 * row_tag.h
 *	  Which elements of an XML file are its records.
 */
#ifndef FORMAT_XML_ROW_TAG_H
#define FORMAT_XML_ROW_TAG_H

#include <expat.h>

#include "format/reader.h"
#include "format/window.h"

#define MAX_SEEN_TAGS 64

/* The first different tags that were met. */
typedef struct SeenTags
{
	const char *names[MAX_SEEN_TAGS];
	int count;
} SeenTags;

/* True if the tag was noted before.  If memory is short it is not noted. */
extern bool seen_tags_note(SeenTags *seen, const char *name, Arena *arena);

/* Gives the fault a hint that lists the tags and names the option.  Returns false. */
extern bool seen_tags_hint(const SeenTags *seen, Fault *fault);

/*
 * Looks through the start of the file, without consuming it.  The tag is in the arena, or NULL if
 * the file is empty of records or too broken to tell.  The depth is 0 for the root.  The parser is
 * new, and must then be reset.
 */
extern bool xml_guess_row_tag(XML_Parser parser, Window *window, Arena *arena, const char **tag,
							  int *depth, Fault *fault);

/* Is the text at "at" this tag's name, as it would stand after "<" or "</"? */
extern bool xml_name_is_at(const char *at, const char *name, size_t length, bool any_prefix);

typedef struct XmlLayout
{
	const char *row_tag;
	bool any_prefix;
	bool rows_nest;		/* a row's tag inside a record does not start the next one */
	const char *parent; /* the name of the element around the record */
	size_t parent_length;
	const char *error_at; /* all before this is well-formed */
} XmlLayout;

/* Where the broken record at "start" ends, judging by tags alone, or NULL if not before "end". */
extern const char *xml_find_record_end(const char *start, const char *end, const XmlLayout *layout);

#endif
