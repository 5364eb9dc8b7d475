/*
 * tree.c
 *	  The elements of one XML record, and the cells that they make.
 *
 * Attributes, and the text of an element that has anything else, become children like any other.
 * A node is then either text or an object, and siblings of one name are an array.
 */
#include "format/xml/tree.h"

#include <xxhash.h>

#define DEFAULT_ATTRIBUTE_PREFIX "_"
#define DEFAULT_VALUE_TAG "_VALUE"

/* Entities and tiny elements make a tree larger than its text. */
#define MAX_TREE_BYTES (2 * MAX_RECORD_BYTES)

typedef struct Span
{
	uint32_t start; /* in XmlTree.strings */
	uint32_t length;
} Span;

/* Links are indexes; 0, the record's own element, stands for none. */
typedef struct Node
{
	Span name;
	Span text;
	int child_count; /* the first child is the next node */
	int sibling;
	int twin;	   /* the next sibling of the same name */
	int last_twin; /* set only on the first of its name */
} Node;

typedef struct OpenElement
{
	int node;
	int last_child;
} OpenElement;

static Node *
node_at(const XmlTree *tree, int index)
{
	return (Node *) tree->nodes.data + index;
}

static const char *
span_bytes(const XmlTree *tree, Span span)
{
	return tree->strings.data + span.start;
}

const char *
xml_shown_name(const ReadOptions *options, const char *name)
{
	const char *colon = options->ignore_namespace ? strchr(name, ':') : NULL;

	return colon != NULL ? colon + 1 : name;
}

bool
xml_attribute_is_data(const char *name)
{
	return *name != 'x' || !(strcmp(name, "xmlns") == 0 || strncmp(name, "xmlns:", 6) == 0 ||
							 strcmp(name, "xsi:nil") == 0);
}

void
xml_tree_reset(XmlTree *tree)
{
	tree->depth = 0;
	tree->text_start = tree->strings.length = tree->nodes.length = tree->open.length = 0;
}

static bool
check_size(const XmlTree *tree, Fault *fault)
{
	if (tree->strings.failed || tree->nodes.failed || tree->open.failed)
		return fault_out_of_memory(fault);
	return tree->strings.length + tree->nodes.length <= MAX_TREE_BYTES ||
		   fault_set(fault, FAULT_LIMIT, "XML record takes more than %zu MB once parsed",
					 MAX_TREE_BYTES / MEGABYTE);
}

static Span
span_since(const XmlTree *tree, size_t start)
{
	return (Span){(uint32_t) start, (uint32_t) (tree->strings.length - start)};
}

static Span
add_string(XmlTree *tree, const char *prefix, const char *string)
{
	size_t start = tree->strings.length;

	bytes_append_string(&tree->strings, prefix);
	bytes_append_string(&tree->strings, string);
	return span_since(tree, start);
}

static bool
is_space(char c)
{
	return (uint8_t) c <= ' '; /* XML allows no other control characters */
}

static Span
trim(const XmlTree *tree, Span span)
{
	for (; span.length > 0 && is_space(*span_bytes(tree, span)); span.length--)
		span.start++;
	while (span.length > 0 && is_space(span_bytes(tree, span)[span.length - 1]))
		span.length--;
	return span;
}

static Span
trim_unless_wanted(const XmlTree *tree, Span span)
{
	return tree->options->ignore_surrounding_spaces == CHOICE_NO ? span : trim(tree, span);
}

static OpenElement *
innermost(const XmlTree *tree)
{
	return (OpenElement *) tree->open.data + tree->depth - 1;
}

/* A child of the innermost open element, if there is one. */
static bool
add_node(XmlTree *tree, Span name, Span text, Fault *fault)
{
	int index = (int) (tree->nodes.length / sizeof(Node));

	bytes_append(&tree->nodes, &(Node){.name = name, .text = text}, sizeof(Node));
	if (!check_size(tree, fault))
		return false;
	if (tree->depth > 0)
	{
		OpenElement *parent = innermost(tree);

		if (node_at(tree, parent->node)->child_count++ > 0)
			node_at(tree, parent->last_child)->sibling = index;
		parent->last_child = index;
	}
	tree->text_start = tree->strings.length;
	return true;
}

/* Makes a child of the text since the last tag, unless that is only layout. */
static bool
add_text_node(XmlTree *tree, Fault *fault)
{
	const char *tag = tree->options->value_tag;
	Span text = span_since(tree, tree->text_start);

	if (trim(tree, text).length == 0)
	{
		tree->strings.length = tree->text_start;
		return true;
	}
	text = trim_unless_wanted(tree, text);
	return add_node(tree, add_string(tree, "", tag != NULL ? tag : DEFAULT_VALUE_TAG), text, fault);
}

static bool
add_attribute(XmlTree *tree, const char *name, const char *value, Fault *fault)
{
	const char *prefix = tree->options->attribute_prefix;
	Span shown = add_string(tree, prefix != NULL ? prefix : DEFAULT_ATTRIBUTE_PREFIX,
							xml_shown_name(tree->options, name));

	return add_node(tree, shown, trim_unless_wanted(tree, add_string(tree, "", value)), fault);
}

bool
xml_tree_open(XmlTree *tree, const char *name, const char **attributes, Fault *fault)
{
	if (!add_text_node(tree, fault))
		return false;

	OpenElement element = {(int) (tree->nodes.length / sizeof(Node)), 0};

	if (!add_node(tree, add_string(tree, "", xml_shown_name(tree->options, name)), (Span){0},
				  fault))
		return false;
	bytes_append(&tree->open, &element, sizeof(element));
	if (tree->open.failed)
		return fault_out_of_memory(fault);
	tree->depth++;
	for (; *attributes != NULL && !tree->options->exclude_attributes; attributes += 2)
	{
		if (xml_attribute_is_data(attributes[0]) &&
			!add_attribute(tree, attributes[0], attributes[1], fault))
			return false;
	}
	return true;
}

bool
xml_tree_add_text(XmlTree *tree, const char *text, size_t length, Fault *fault)
{
	bytes_append(&tree->strings, text, length);
	return check_size(tree, fault);
}

/* Chains the children that share a name, through a hash table that is at most half full. */
static bool
link_twins(XmlTree *tree, int parent)
{
	size_t count = (size_t) 4 << (31 - __builtin_clz(node_at(tree, parent)->child_count));

	if (!bytes_reserve(&tree->buckets, count * sizeof(int)))
		return false;

	int *buckets = memset(tree->buckets.data, 0, count * sizeof(int));

	for (int child = parent + 1; child != 0; child = node_at(tree, child)->sibling)
	{
		Span name = node_at(tree, child)->name;
		size_t i = XXH3_64bits_withSeed(span_bytes(tree, name), name.length, (uintptr_t) tree);
		Node *first;

		for (;; i++)
		{
			if (buckets[i &= count - 1] == 0)
				buckets[i] = child;
			first = node_at(tree, buckets[i]);
			if (buckets[i] == child ||
				(first->name.length == name.length &&
				 memcmp(span_bytes(tree, first->name), span_bytes(tree, name), name.length) == 0))
				break;
		}
		if (first->last_twin != 0)
			node_at(tree, first->last_twin)->twin = child;
		first->last_twin = child;
	}
	return true;
}

bool
xml_tree_close(XmlTree *tree, Fault *fault)
{
	int index = innermost(tree)->node;

	if (index != 0 && node_at(tree, index)->child_count == 0)
		node_at(tree, index)->text = trim_unless_wanted(tree, span_since(tree, tree->text_start));
	else if (!add_text_node(tree, fault))
		return false;
	tree->text_start = tree->strings.length;
	tree->open.length -= sizeof(OpenElement);
	tree->depth--;
	return node_at(tree, index)->child_count == 0 || link_twins(tree, index) ||
		   fault_out_of_memory(fault);
}

static void write_member_value(XmlTree *tree, int first);

static void
write_node(XmlTree *tree, int index)
{
	const Node *node = node_at(tree, index);
	Bytes *out = &tree->json;

	if (node->child_count == 0 && node->text.length == 0)
		bytes_append_string(out, "null");
	else if (node->child_count == 0)
		json_append_string(out, span_bytes(tree, node->text), node->text.length);
	else
	{
		for (int child = index + 1; child != 0; child = node->sibling)
		{
			node = node_at(tree, child);
			if (node->last_twin == 0)
				continue;
			bytes_append_char(out, child == index + 1 ? '{' : ',');
			json_append_string(out, span_bytes(tree, node->name), node->name.length);
			bytes_append_char(out, ':');
			write_member_value(tree, child);
		}
		bytes_append_char(out, '}');
	}
}

/* The first node of a name, with its twins. */
static void
write_member_value(XmlTree *tree, int first)
{
	if (node_at(tree, first)->twin == 0)
	{
		write_node(tree, first);
		return;
	}
	for (int index = first; index != 0; index = node_at(tree, index)->twin)
	{
		bytes_append_char(&tree->json, index == first ? '[' : ',');
		write_node(tree, index);
	}
	bytes_append_char(&tree->json, ']');
}

static bool
make_cell(XmlTree *tree, int first, Arena *arena, Cell *cell)
{
	const Node *node = node_at(tree, first);

	*cell = (Cell){.bytes = span_bytes(tree, node->text),
				   .length = node->text.length,
				   .kind = node->text.length > 0 ? CELL_TEXT : CELL_NULL,
				   .flags = CELL_REPEATABLE};
	if (node->child_count > 0 || node->twin != 0)
	{
		tree->json.length = 0;
		write_member_value(tree, first);
		*cell = (Cell){
			.bytes = tree->json.data, .length = (uint32_t) tree->json.length, .kind = CELL_JSON};
	}
	cell->bytes = arena_copy(arena, cell->bytes, cell->length);
	return cell->bytes != NULL && !tree->json.failed;
}

bool
xml_tree_stage(XmlTree *tree, Stage *stage, Fault *fault)
{
	int child = node_at(tree, 0)->child_count > 0 ? 1 : 0;

	for (; child != 0; child = node_at(tree, child)->sibling)
	{
		const Node *node = node_at(tree, child);
		const char *name = span_bytes(tree, node->name);

		if (node->last_twin == 0)
			continue;

		int field = stage_find_field(stage, name, node->name.length);
		Cell *cell = stage_add_named(stage, field, name, node->name.length, fault);

		if (cell == NULL)
			return false;
		if (!make_cell(tree, child, &stage->arena, cell))
			return fault_out_of_memory(fault);
	}
	return true;
}

void
xml_tree_free(XmlTree *tree)
{
	bytes_free(&tree->strings);
	bytes_free(&tree->nodes);
	bytes_free(&tree->open);
	bytes_free(&tree->buckets);
	bytes_free(&tree->json);
}
