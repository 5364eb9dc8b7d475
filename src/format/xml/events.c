/*
 * events.c
 *	  Expat's handlers, which stage a record for each element with the row tag.
 *
 * Nothing outside the file is ever read.  A record that needs an outside entity is a bad one.
 */
#include "format/xml/state.h"

#define OUTSIDE_ENTITY "entity is defined outside the file, and is never fetched"

/* Expat copies what it is fed, so steps start small after each fresh start. */
#define FIRST_STEP 1024

/* With an error for the open record or, if that is NULL, with a fault. */
static void
stop(XmlReader *xml, const char *error)
{
	xml->stopped = true;
	xml->error = error;
	xml->error_offset = event_offset(xml, false);
	XML_StopParser(xml->parser, XML_FALSE);
}

static bool
is_row_tag(const XmlReader *xml, const char *name)
{
	return xml->row_tag != NULL && (strcmp(name, xml->row_tag) == 0 ||
									strcmp(xml_shown_name(xml->options, name), xml->row_tag) == 0);
}

static void
enter_ancestor(XmlReader *xml, const char *name)
{
	bool notable = xml->guessed ? xml->depth == 1 : !xml->has_records;

	xml->has_children |= xml->depth > 0;
	if (notable && seen_tags_note(&xml->skipped, name, &xml->reader.arena) && xml->guessed &&
		xml->row_tag != NULL)
	{
		fault_set(xml->fault, FAULT_OPTION, "both <%s> and <%s> repeat under the XML root",
				  xml->row_tag, name);
		fault_hint(xml->fault, "Set the option \"rowTag\" to the tag of one record.");
		stop(xml, NULL);
	}
	else if (++xml->depth > MAX_NESTING)
		stop(xml, "elements are " NESTED_PAST(MAX_NESTING));
	bytes_printf(&xml->replay, "<%s>", name);
}

/* Does the current start tag refer to an entity other than XML's own five? */
static bool
tag_has_entity(const XmlReader *xml)
{
	const char *end = text_at(xml, event_offset(xml, true));
	const char *at = text_at(xml, event_offset(xml, false));

	while ((at = memchr(at, '&', end - at)) != NULL)
	{
		size_t length = strcspn(at, ";") + 1;
		const char *predefined = "&amp;&lt;&gt;&quot;&apos;";

		if (at[1] != '#' && memmem(predefined, strlen(predefined), at, length) == NULL)
			return true;
		at++;
	}
	return false;
}

static void
on_start(void *arg, const char *name, const char **attributes)
{
	XmlReader *xml = arg;
	bool is_row = is_row_tag(xml, name);

	if (xml->stopped)
		return;
	if (xml->tree.depth == 0)
	{
		int64_t offset = event_offset(xml, false);

		if (xml->depth == 0)
			bytes_append(&xml->replay, text_at(xml, consumed(xml)), offset - consumed(xml));
		consume_to(xml, offset);
		if (!is_row || (xml->guessed && xml->depth != xml->guessed_depth))
		{
			enter_ancestor(xml, name);
			return;
		}
		xml_tree_reset(&xml->tree);
		xml->nested_row = false;
	}
	else
		xml->nested_row |= is_row;

	if (xml->tree.depth >= MAX_XML_NESTING)
		stop(xml, "elements are " NESTED_PAST(MAX_XML_NESTING));
	else if (xml->nested_row && xml->rows_never_nest)
		stop(xml, NO_END_TAG);
	else if (xml->has_outside_dtd && tag_has_entity(xml))
		stop(xml, OUTSIDE_ENTITY);
	else if (!xml_tree_open(&xml->tree, name, attributes, xml->fault))
		stop(xml, NULL);
}

/* Stages the record at this offset, unless an earlier read delivered it. */
bool
xml_stage_record(XmlReader *xml, int64_t start, const Record *record)
{
	xml->has_records = true;
	stage_begin_record(&xml->stage);
	return start < xml->resume_offset ||
		   ((record->error != NULL || xml_tree_stage(&xml->tree, &xml->stage, xml->fault)) &&
			stage_end_record(&xml->stage, record, xml->fault));
}

static bool
end_record(XmlReader *xml)
{
	int64_t start = consumed(xml);
	int64_t end = event_offset(xml, true);
	Record record = record_until(xml, end);

	xml->rows_nest |= xml->nested_row;
	consume_to(xml, end);
	return xml_stage_record(xml, start, &record);
}

static void
on_end(void *arg, const char *name)
{
	XmlReader *xml = arg;

	if (xml->stopped)
		return;
	if (xml->tree.depth == 0)
	{
		xml->depth--;
		xml->replay.length -= xml->replay.failed ? 0 : strlen(name) + strlen("<>");
		consume_to(xml, event_offset(xml, true));
	}
	else if (!xml_tree_close(&xml->tree, xml->fault) || (xml->tree.depth == 0 && !end_record(xml)))
		stop(xml, NULL);
}

static void
on_text(void *arg, const char *text, int length)
{
	XmlReader *xml = arg;

	if (xml->stopped)
		return;
	if (xml->tree.depth == 0)
		consume_to(xml, event_offset(xml, false));
	else if (!xml_tree_add_text(&xml->tree, text, length, xml->fault))
		stop(xml, NULL);
}

/* Left to itself, expat would drop such a reference without a word. */
static void
on_skipped_entity(void *arg, const char *name, int is_parameter)
{
	XmlReader *xml = arg;

	if (xml->tree.depth > 0 && !xml->stopped)
		stop(xml, OUTSIDE_ENTITY);
}

/* In an attribute it does so with no call to any handler, so those are searched from now on. */
static int
on_outside_dtd(void *arg)
{
	((XmlReader *) arg)->has_outside_dtd = true;
	return XML_STATUS_OK;
}

static int
on_external_entity(XML_Parser parser, const char *context, const char *base, const char *system_id,
				   const char *public_id)
{
	XmlReader *xml = XML_GetUserData(parser);

	if (!xml->stopped)
		stop(xml, OUTSIDE_ENTITY);
	return XML_STATUS_ERROR;
}

/* Carries on from the window's start, inside the open ancestors if there are any. */
bool
xml_restart_parser(XmlReader *xml)
{
	if (xml->depth == 0)
		xml->replay.length = 0;
	XML_ParserReset(xml->parser, "UTF-8");
	if (xml->replay.failed ||
		(xml->depth > 0 && !XML_Parse(xml->parser, xml->replay.data, (int) xml->replay.length, 0)))
		return fault_out_of_memory(xml->fault);
	XML_SetUserData(xml->parser, xml);
	XML_SetElementHandler(xml->parser, on_start, on_end);
	XML_SetCharacterDataHandler(xml->parser, on_text);
	XML_SetNotStandaloneHandler(xml->parser, on_outside_dtd);
	XML_SetSkippedEntityHandler(xml->parser, on_skipped_entity);
	XML_SetExternalEntityRefHandler(xml->parser, on_external_entity);
	xml_tree_reset(&xml->tree);
	xml->fed = consumed(xml);
	xml->base = xml->fed - (int64_t) xml->replay.length;
	xml->step = FIRST_STEP;
	xml->stopped = false;
	xml->error = NULL;
	return true;
}
