/*
 * row_tag.c
 *	  Which elements of an XML file are its records.
 */
#include "format/xml/row_tag.h"

#include "format/xml/tree.h"

/* A second record must start within this much for its tag to count as repeated. */
#define MAX_PROBE_BYTES (16 * MEGABYTE)
#define PROBE_STEP 4096

typedef struct Probe
{
	XML_Parser parser;
	Arena *arena;
	int depth;
	SeenTags root;
	SeenTags children;
	SeenTags grandchildren;
	const char *repeated_child;
	bool grandchild_repeats;
	bool root_has_data;
	bool child_has_data; /* attributes or text of its own */
} Probe;

bool
seen_tags_note(SeenTags *seen, const char *name, Arena *arena)
{
	for (int i = 0; i < seen->count; i++)
	{
		if (strcmp(seen->names[i], name) == 0)
			return true;
	}
	if (seen->count < MAX_SEEN_TAGS &&
		(seen->names[seen->count] = arena_copy(arena, name, strlen(name))) != NULL)
		seen->count++;
	return false;
}

bool
seen_tags_hint(const SeenTags *seen, Fault *fault)
{
	Bytes list = {0};

	for (int i = 0; i < seen->count && list.length < sizeof(fault->hint); i++)
		bytes_printf(&list, "%s<%s>", i > 0 ? ", " : "", seen->names[i]);
	fault_hint(fault, "Set the option \"rowTag\" to the tag of one record. Tags seen: %s.",
			   list.data != NULL && !list.failed ? list.data : "none");
	bytes_free(&list);
	return false;
}

static void
note_data(Probe *probe)
{
	probe->root_has_data |= probe->depth == 1;
	probe->child_has_data |= probe->depth == 2;
}

static void
probe_start(void *arg, const char *name, const char **attributes)
{
	Probe *probe = arg;

	probe->depth++;
	for (; *attributes != NULL; attributes += 2)
	{
		if (xml_attribute_is_data(*attributes) && strncmp(*attributes, "xsi:", 4) != 0)
			note_data(probe);
	}
	if (probe->depth == 1)
		seen_tags_note(&probe->root, name, probe->arena);
	else if (probe->depth == 3)
		probe->grandchild_repeats |= seen_tags_note(&probe->grandchildren, name, probe->arena);
	else if (probe->depth == 2 && seen_tags_note(&probe->children, name, probe->arena))
	{
		probe->repeated_child = arena_copy(probe->arena, name, strlen(name));
		XML_StopParser(probe->parser, XML_FALSE);
	}
}

static void
probe_end(void *arg, const char *name)
{
	((Probe *) arg)->depth--;
}

static void
probe_text(void *arg, const char *text, int length)
{
	for (int i = 0; i < length; i++)
	{
		if ((uint8_t) text[i] > ' ')
			note_data(arg);
	}
}

/* Parses until the probe or an error stops it, or the file or the allowance ends. */
static bool
run_probe(Probe *probe, Window *window, Fault *fault)
{
	XML_SetUserData(probe->parser, probe);
	XML_SetElementHandler(probe->parser, probe_start, probe_end);
	XML_SetCharacterDataHandler(probe->parser, probe_text);
	for (size_t fed = 0; fed < MAX_PROBE_BYTES;)
	{
		size_t step = fed + PROBE_STEP;

		/* What follows the step is read too, for root_repeats() to look at. */
		while (!window->at_eof && window->end - window->start < fed + step + PROBE_STEP)
		{
			if (!window_refill(window, fault))
				return false;
		}

		bool last = window->end - window->start <= fed + step;

		if (last)
			step = window->end - window->start - fed;
		if (!XML_Parse(probe->parser, window->data + window->start + fed, (int) step, last) || last)
			break;
		fed += step;
	}
	return true;
}

/* Is the file a run of elements like its first, with no root around them? */
static bool
root_repeats(const Probe *probe, const Window *window)
{
	if (XML_GetErrorCode(probe->parser) != XML_ERROR_JUNK_AFTER_DOC_ELEMENT ||
		probe->root.count == 0)
		return false;

	const char *next = window->data + window->start + XML_GetCurrentByteIndex(probe->parser);

	return *next == '<' &&
		   xml_name_is_at(next + 1, probe->root.names[0], strlen(probe->root.names[0]), false);
}

static bool
fail_to_choose(Probe *probe, Fault *fault)
{
	for (int i = 0; i < probe->children.count; i++)
		seen_tags_note(&probe->root, probe->children.names[i], probe->arena);
	for (int i = 0; i < probe->grandchildren.count; i++)
		seen_tags_note(&probe->root, probe->grandchildren.names[i], probe->arena);
	fault_set(fault, FAULT_OPTION, "no child of the XML root repeats, so its records are unknown");
	return seen_tags_hint(&probe->root, fault);
}

bool
xml_guess_row_tag(XML_Parser parser, Window *window, Arena *arena, const char **tag, int *depth,
				  Fault *fault)
{
	Probe probe = {.parser = parser, .arena = arena};

	if (!run_probe(&probe, window, fault))
		return false;

	enum XML_Error error = XML_GetErrorCode(parser);
	bool is_wrapper =
		!probe.child_has_data && probe.grandchildren.count == 1 && probe.grandchild_repeats;

	*depth = root_repeats(&probe, window) ? 0 : 1;
	*tag = *depth == 0 ? probe.root.names[0] : probe.repeated_child;
	if (*tag == NULL && probe.children.count == 1 && !is_wrapper)
		*tag = probe.children.names[0];
	if (*tag != NULL || (probe.children.count == 0 && !probe.root_has_data) ||
		(error != XML_ERROR_NONE && error != XML_ERROR_JUNK_AFTER_DOC_ELEMENT))
		return true;
	return fail_to_choose(&probe, fault);
}

bool
xml_name_is_at(const char *at, const char *name, size_t length, bool any_prefix)
{
	size_t found = strcspn(at, " \t\r\n/<>");
	const char *colon = any_prefix && found != length ? memchr(at, ':', found) : NULL;

	if (colon != NULL)
	{
		found -= colon + 1 - at;
		at = colon + 1;
	}
	return found == length && memcmp(at, name, length) == 0 && at[length] != '\0';
}

static const char *
skip_past(const char *at, const char *end, const char *mark)
{
	const char *found = memmem(at, end - at, mark, strlen(mark));

	return found != NULL ? found + strlen(mark) : end;
}

const char *
xml_find_record_end(const char *start, const char *end, const XmlLayout *layout)
{
	int64_t open_rows = 0;

	for (const char *at = start; (at = memchr(at, '<', end - at)) != NULL;)
	{
		bool closes = at[1] == '/';
		const char *name = at + 1 + closes;

		if (strncmp(at, "<!--", 4) == 0)
			at = skip_past(at, end, "-->");
		else if (strncmp(at, "<![CDATA[", 9) == 0)
			at = skip_past(at, end, "]]>");
		else if (xml_name_is_at(name, layout->row_tag, strlen(layout->row_tag), layout->any_prefix))
		{
			if (!closes && at > start && !layout->rows_nest)
				return at;
			at = name + strcspn(name, "<>");
			open_rows += closes ? -1 : at[-1] != '/';
			if (open_rows <= 0 && *at == '>')
				return at + 1;
		}
		else if (closes && name >= layout->error_at &&
				 xml_name_is_at(name, layout->parent, layout->parent_length, false))
			return at;
		else
			at++;
	}
	return NULL;
}
