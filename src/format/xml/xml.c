/*
 * xml.c
 *	  The XML reader: feeds expat from the window until there are records for a batch.
 */
#include <stdlib.h>

#include "format/xml/state.h"

#define LARGEST_STEP (MEGABYTE / 4)

bool
xml_refill(XmlReader *xml)
{
	if (window_refill(&xml->window, xml->fault))
		return true;
	xml->fault->line = xml->line;
	return false;
}

static bool
finish(XmlReader *xml)
{
	consume_to(xml, available(xml));
	xml->finished = true;
	xml->reader.position = (ReadPosition){consumed(xml), xml->line - 1, ENDING_CLOSED};
	if (consumed(xml) < xml->resume_offset)
		return fault_set(xml->fault, FAULT_CONTINUED, "file no longer holds what was read before");
	if (xml->has_records || !xml->has_children)
		return true;
	if (xml->row_tag != NULL)
		fault_set(xml->fault, FAULT_OPTION, "file has no <%s> element", xml->row_tag);
	else
		fault_set(xml->fault, FAULT_OPTION, "first XML document of the file has no records");
	return seen_tags_hint(&xml->skipped, xml->fault);
}

static bool
feed(XmlReader *xml)
{
	/* Expat reads an unfinished token again with each step, so steps grow with it. */
	int64_t pending = xml->fed - consumed(xml);
	int64_t step = pending > (int64_t) xml->step ? pending : (int64_t) xml->step;
	const char *text = text_at(xml, xml->fed);

	if (step > available(xml) - xml->fed)
		step = available(xml) - xml->fed;
	xml->fed += step;
	xml->step = xml->step < LARGEST_STEP ? xml->step * 2 : LARGEST_STEP;

	bool last = xml->window.at_eof && xml->fed == available(xml);

	if (!XML_Parse(xml->parser, text, (int) step, last))
		return xml_handle_error(xml);
	return !last || finish(xml);
}

static bool
fill_stage(XmlReader *xml)
{
	int64_t limit = consumed(xml) + (int64_t) BATCH_BYTES;

	while (!xml->finished)
	{
		int staged = xml->stage.record_count;
		bool starved = xml->fed == available(xml) && !xml->window.at_eof;

		if (staged > 0 &&
			(starved || xml->error != NULL || staged >= BATCH_ROWS / 2 || consumed(xml) > limit))
			break;
		if (fault_if_interrupted(xml->fault) || !(xml->error != NULL ? xml_recover(xml)
												  : starved			 ? xml_refill(xml)
																	 : feed(xml)))
			return false;
	}
	return true;
}

static bool
xml_next(Reader *reader, Batch *batch, Fault *fault)
{
	XmlReader *xml = (XmlReader *) reader;

	xml->fault = fault;
	if (stage_is_drained(&xml->stage))
	{
		stage_reset(&xml->stage);
		if (!fill_stage(xml))
			return false;
	}
	if (!stage_next_batch(&xml->stage, batch, fault))
		return false;
	batch->last = xml->finished && stage_is_drained(&xml->stage);
	return true;
}

static void
xml_close(Reader *reader)
{
	XmlReader *xml = (XmlReader *) reader;

	XML_ParserFree(xml->parser);
	window_close(&xml->window);
	stage_free(&xml->stage);
	xml_tree_free(&xml->tree);
	bytes_free(&xml->replay);
}

/* XML allows no space before its declaration, but templates leave some. */
static bool
skip_leading_space(XmlReader *xml)
{
	for (;;)
	{
		consume_to(xml, consumed(xml) + (int64_t) strspn(text_at(xml, consumed(xml)), " \t\r\n"));
		if (consumed(xml) < available(xml) || xml->window.at_eof)
			return true;
		if (!xml_refill(xml))
			return false;
	}
}

static bool
start_reading(XmlReader *xml, Input *input)
{
	if ((xml->parser = XML_ParserCreate("UTF-8")) == NULL)
		return fault_out_of_memory(xml->fault);
	if (!window_open(&xml->window, input, xml->fault) || !skip_leading_space(xml))
		return false;
	if (consumed(xml) == available(xml))
		return finish(xml);
	if (xml->guessed && !xml_guess_row_tag(xml->parser, &xml->window, &xml->reader.arena,
										   &xml->row_tag, &xml->guessed_depth, xml->fault))
		return false;
	return xml_restart_parser(xml);
}

Reader *
xml_open(const ReadRequest *request, Fault *fault)
{
	XmlReader *xml = calloc(1, sizeof(XmlReader));

	if (xml == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	xml->reader = (Reader){.next = xml_next, .close = xml_close, .format = FORMAT_XML};
	xml->stage.reader = &xml->reader;
	xml->options = xml->tree.options = request->options;
	xml->row_tag = request->options->row_tag;
	xml->guessed = xml->row_tag == NULL;
	xml->resume_offset = request->resume.offset;
	xml->line = 1;
	xml->fault = fault;
	if (start_reading(xml, request->input))
		return &xml->reader;
	reader_close(&xml->reader);
	return NULL;
}
