/*
 * recover.c
 *	  Errors in XML, and going on after them.
 *
 * Expat gives up at its first error.  To lose only the broken record, we find that record's end by
 * its tags, then start the parser afresh on the prolog and the open ancestors, followed by the rest
 * of the file.  It also starts afresh where a second document follows the first.
 */
#include <inttypes.h>

#include "format/xml/state.h"

/* With more than this to repeat at each fresh start, a broken record spoils the file. */
#define MAX_REPLAY_BYTES 16384

static bool
fail_at_error(XmlReader *xml, FaultKind kind, const char *prefix)
{
	fault_set(xml->fault, kind, "%s: %s", prefix, xml->error);
	consume_to(xml, xml->error_offset);
	xml->fault->line = xml->line;
	xml->fault->column = xml->error_offset - xml->line_offset + 1;
	return false;
}

static XmlLayout
current_layout(const XmlReader *xml)
{
	XmlLayout layout = {xml->row_tag,
						xml->options->ignore_namespace,
						xml->rows_nest,
						"",
						0,
						text_at(xml, xml->error_offset)};

	if (xml->depth > 0 && !xml->replay.failed)
	{
		layout.parent = (char *) memrchr(xml->replay.data, '<', xml->replay.length) + 1;
		layout.parent_length = xml->replay.data + xml->replay.length - 1 - layout.parent;
	}
	return layout;
}

/* True if the error is in a record or its start tag; the window then starts with that record. */
static bool
find_broken_record(XmlReader *xml)
{
	if (xml->tree.depth > 0 || xml->row_tag == NULL)
		return xml->tree.depth > 0;

	const char *start = text_at(xml, consumed(xml));
	const char *tag = text_at(xml, xml->error_offset) + 1;

	/* The error may be at a stray "<" within the tag. */
	for (int tries = 0; tries < 2 && (tag = memrchr(start, '<', tag - start)) != NULL; tries++)
	{
		if (xml_name_is_at(tag + 1, xml->row_tag, strlen(xml->row_tag),
						   xml->options->ignore_namespace))
		{
			consume_to(xml, consumed(xml) + (tag - start));
			return true;
		}
	}
	return false;
}

static bool
stage_broken_record(XmlReader *xml, int64_t end)
{
	int64_t start = consumed(xml);
	Record record = record_until(xml, end);
	bool overran = xml->error_offset > end;

	xml->rows_never_nest |= overran && !xml->rows_nest;
	consume_to(xml, overran ? end : xml->error_offset);
	record.error_column = (uint32_t) (consumed(xml) - xml->line_offset + 1);
	record.error = overran ? NO_END_TAG : xml->error;
	if (xml->line != record.line)
		record.error =
			arena_printf(&xml->stage.arena, "%s, on line %" PRId64, record.error, xml->line);
	if (record.error == NULL)
		return fault_out_of_memory(xml->fault);
	consume_to(xml, end);
	return xml_stage_record(xml, start, &record) && xml_restart_parser(xml);
}

/* Sets the broken record aside, or reads more in order to. */
bool
xml_recover(XmlReader *xml)
{
	if (xml->replay.length > MAX_REPLAY_BYTES || !find_broken_record(xml))
		return fail_at_error(xml, FAULT_CORRUPT, "invalid XML");

	XmlLayout layout = current_layout(xml);
	const char *start = text_at(xml, consumed(xml));
	const char *end = xml_find_record_end(start, text_at(xml, available(xml)), &layout);

	if (end != NULL && end > start)
		return stage_broken_record(xml, consumed(xml) + (end - start));
	if (end != NULL || xml->window.at_eof)
		return fail_at_error(xml, FAULT_CORRUPT, "invalid XML");
	return xml->stage.record_count > 0 || xml_refill(xml);
}

static const char *
describe_token_error(const XmlReader *xml)
{
	const char *at = text_at(xml, xml->error_offset);

	if ((uint8_t) *at >= 0x80)
		return "text is not valid UTF-8; name the file's character set in the option \"encoding\"";
	if ((uint8_t) *at < ' ' && strchr("\t\r\n", *at) == NULL)
		return "control character is not allowed";
	return "markup is not well-formed, as with a bare \"&\" or \"<\"";
}

/* After expat fails.  True if reading goes on, maybe with an error left for xml_recover(). */
bool
xml_handle_error(XmlReader *xml)
{
	enum XML_Error code = XML_GetErrorCode(xml->parser);

	if (xml->stopped)
		return xml->error != NULL;
	xml->error = XML_ErrorString(code);
	xml->error_offset = event_offset(xml, false);
	switch (code)
	{
		case XML_ERROR_NO_MEMORY:
			return fault_out_of_memory(xml->fault);
		case XML_ERROR_AMPLIFICATION_LIMIT_BREACH:
			return fail_at_error(xml, FAULT_LIMIT, "XML entities expand too far");
		case XML_ERROR_JUNK_AFTER_DOC_ELEMENT:
			consume_to(xml, xml->error_offset);
			xml->skipped.count = xml->guessed ? 0 : xml->skipped.count;
			return xml_restart_parser(xml);
		case XML_ERROR_NO_ELEMENTS:
		case XML_ERROR_UNCLOSED_TOKEN:
		case XML_ERROR_PARTIAL_CHAR:
		case XML_ERROR_UNCLOSED_CDATA_SECTION:
			xml->error = "it may be cut off, or still being written";
			return fail_at_error(xml, FAULT_TRUNCATED, "file ends before its XML document does");
		case XML_ERROR_INVALID_TOKEN:
			xml->error = describe_token_error(xml);
			return true;
		default:
			return true;
	}
}
