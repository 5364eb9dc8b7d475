/*
 * state.h
 *	  What the parts of the XML reader share.
 */
#ifndef FORMAT_XML_STATE_H
#define FORMAT_XML_STATE_H

#include "format/xml/row_tag.h"
#include "format/xml/tree.h"

#define NO_END_TAG "record has no end tag"

typedef struct XmlReader
{
	Reader reader;
	const ReadOptions *options;
	int64_t resume_offset;
	Window window; /* starts at the open record, or else at the last thing parsed */
	Stage stage;
	XmlTree tree;
	XML_Parser parser;
	Fault *fault; /* for the handlers */

	const char *row_tag;
	bool guessed;
	int guessed_depth; /* the only one at which the tag then makes a record */
	SeenTags skipped;  /* tags outside records */
	bool has_outside_dtd;
	bool has_children;
	bool has_records;
	bool nested_row;	  /* the open record has an element with the row tag */
	bool rows_nest;		  /* a good record had one */
	bool rows_never_nest; /* a broken record had one, which was the next record */

	int depth;	  /* of the open elements outside records */
	Bytes replay; /* the prolog, then a start tag for each of those */
	int64_t base; /* the offset in the input at which expat counts from */
	int64_t fed;
	size_t step;
	int64_t line; /* at the window's start */
	int64_t line_offset;

	bool stopped;	   /* by a handler */
	const char *error; /* not yet dealt with */
	int64_t error_offset;
	bool finished;
} XmlReader;

/* These set XmlReader.fault when they fail. */
extern bool xml_refill(XmlReader *xml);
extern bool xml_restart_parser(XmlReader *xml);
extern bool xml_stage_record(XmlReader *xml, int64_t start, const Record *record);
extern bool xml_handle_error(XmlReader *xml);
extern bool xml_recover(XmlReader *xml);

static inline const char *
text_at(const XmlReader *xml, int64_t offset)
{
	return xml->window.data + (offset - xml->window.offset);
}

static inline int64_t
consumed(const XmlReader *xml)
{
	return xml->window.offset + (int64_t) xml->window.start;
}

static inline int64_t
available(const XmlReader *xml)
{
	return xml->window.offset + (int64_t) xml->window.end;
}

/* Of the current event.  Inside an entity expat's answer is rough, hence the bounds. */
static inline int64_t
event_offset(const XmlReader *xml, bool of_end)
{
	int64_t offset = xml->base + XML_GetCurrentByteIndex(xml->parser) +
					 (of_end ? XML_GetCurrentByteCount(xml->parser) : 0);

	return offset < consumed(xml) ? consumed(xml) : offset > xml->fed ? xml->fed : offset;
}

static inline void
consume_to(XmlReader *xml, int64_t offset)
{
	const char *end = text_at(xml, offset);

	for (const char *at = text_at(xml, consumed(xml)); (at = memchr(at, '\n', end - at)) != NULL;)
	{
		xml->line++;
		xml->line_offset = offset - (end - ++at);
	}
	xml->window.start = end - xml->window.data;
}

static inline Record
record_until(const XmlReader *xml, int64_t end)
{
	return (Record){xml->line, text_at(xml, consumed(xml)),
					.raw_length = (uint32_t) (end - consumed(xml))};
}

#endif
