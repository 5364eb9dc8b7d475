/*
 * schema.c
 *	  A Parquet file's schema, as a tree.
 *
 * The footer lists the nodes depth first.  Lists and maps are told by the format's rules for
 * backward compatibility, which go by structure and hardly by name.  A group that breaks them is a
 * struct, so none of its values is lost.
 */
#include "format/parquet/schema.h"

typedef struct SchemaBuilder
{
	ColumnarReader *reader;
	const WriterCalendar *calendar;
	ParquetSchema *schema;
	Thrift elements;
	int unclaimed; /* elements that no group has counted among its children yet */
	int leaf_count;
	Fault *fault;
} SchemaBuilder;

static bool
invalid(const SchemaBuilder *builder)
{
	return file_damaged(&builder->reader->file, "schema", builder->fault);
}

/* Is the list's repeated child only a level between it and the element? */
static bool
wraps_element(const ParquetNode *list, const ParquetNode *repeated)
{
	ThriftString name = repeated->name;
	size_t stem = list->name.length;

	if (repeated->child_count != 1 || repeated->children[0].repetition == REPETITION_REPEATED ||
		parquet_string_is(name, "array"))
		return false;
	return !(name.length > stem && memcmp(name.bytes, list->name.bytes, stem) == 0 &&
			 parquet_string_is((ThriftString){name.bytes + stem, name.length - stem}, "_tuple"));
}

static ParquetNode *
list_element(const ParquetNode *list)
{
	return list->children->shape == SHAPE_WRAPPER ? list->children->children : list->children;
}

static bool
is_binary(const ParquetNode *node)
{
	return node->shape == SHAPE_LEAF && node->type.declared.kind == CELL_BYTES;
}

/* Finds the group's parts by name.  False if it has any other child. */
static bool
find_variant_parts(ParquetNode *group)
{
	for (int i = 0; i < group->child_count; i++)
	{
		ParquetNode *child = &group->children[i];

		if (parquet_string_is(child->name, "typed_value") &&
			child->repetition != REPETITION_REPEATED)
			group->typed_value = child;
		else if (parquet_string_is(child->name, "value") && parquet_node_is_flat(child) &&
				 is_binary(child))
			group->value = child;
		else if (parquet_string_is(child->name, "metadata") &&
				 child->repetition == REPETITION_REQUIRED && is_binary(child))
			group->metadata = child;
	}
	return group->shape == SHAPE_STRUCT && group->child_count == (group->metadata != NULL) +
																	 (group->value != NULL) +
																	 (group->typed_value != NULL);
}

/* Is it a variant, or a part shredded out of one, all the way down?  Marks it so if told to. */
static bool
visit_variant(ParquetNode *group, bool is_top, bool mark)
{
	if (!find_variant_parts(group) || (group->metadata != NULL) != is_top)
		return false;

	const ParquetNode *typed = group->typed_value;

	if (mark)
		group->shape = SHAPE_VARIANT;
	if (typed == NULL || typed->shape == SHAPE_LEAF)
		return true;
	if (typed->shape == SHAPE_LIST)
		return visit_variant(list_element(typed), false, mark);
	for (int i = 0; i < typed->child_count; i++)
	{
		if (typed->children[i].repetition == REPETITION_REPEATED ||
			!visit_variant(&typed->children[i], false, mark))
			return false;
	}
	return typed->shape == SHAPE_STRUCT;
}

static void
settle_shape(ParquetNode *group, LogicalType logical)
{
	ParquetNode *child = group->children;

	group->shape = SHAPE_STRUCT;
	if (logical == LOGICAL_VARIANT && visit_variant(group, true, false))
		visit_variant(group, true, true);
	if (group->child_count != 1 || child->repetition != REPETITION_REPEATED)
		return;
	if (logical == LOGICAL_LIST)
	{
		group->shape = SHAPE_LIST;
		if (wraps_element(group, child))
			child->shape = SHAPE_WRAPPER;
	}
	else if (logical == LOGICAL_MAP && (child->child_count == 1 || child->child_count == 2))
	{
		group->shape = SHAPE_MAP;
		child->shape = SHAPE_ENTRY;
	}
}

static bool build_node(SchemaBuilder *builder, ParquetNode *node, const ParquetNode *parent,
					   int depth);

static bool
build_children(SchemaBuilder *builder, ParquetNode *group, int count, int depth)
{
	if (count < 0 || count > builder->unclaimed)
		return invalid(builder);
	if (depth >= MAX_NESTING)
		return fault_set(builder->fault, FAULT_LIMIT, "schema is nested more than %d levels deep",
						 MAX_NESTING);
	builder->unclaimed -= count;
	group->child_count = count;
	group->children =
		columnar_allocate(builder->reader, count, sizeof(ParquetNode), builder->fault);
	if (group->children == NULL)
		return false;
	for (int i = 0; i < count; i++)
	{
		if (!build_node(builder, &group->children[i], group, depth + 1))
			return false;
	}
	group->leaf_count = builder->leaf_count - group->first_leaf;
	return true;
}

static bool
build_node(SchemaBuilder *builder, ParquetNode *node, const ParquetNode *parent, int depth)
{
	SchemaElement element;

	parquet_parse_schema_element(&builder->elements, &element);
	if (builder->elements.failed || element.repetition < REPETITION_REQUIRED ||
		element.repetition > REPETITION_REPEATED)
		return invalid(builder);
	node->name = element.name;
	node->repetition = element.repetition;
	node->definition_level = parent->definition_level + (node->repetition != REPETITION_REQUIRED);
	node->repetition_level = parent->repetition_level + (node->repetition == REPETITION_REPEATED);
	node->first_leaf = builder->leaf_count;
	if (element.child_count == 0 && element.physical != PHYSICAL_NONE)
	{
		node->leaf_count = 1;
		builder->schema->leaves[builder->leaf_count++] = node;
		return parquet_type_init(&node->type, &element, builder->calendar) || invalid(builder);
	}
	if (!build_children(builder, node, element.child_count, depth))
		return false;
	settle_shape(node, element.annotation.type);
	return true;
}

/* The element, if the field is a list of scalars. */
static const ParquetNode *
scalar_element(const ParquetNode *field)
{
	if (field->repetition == REPETITION_REPEATED)
		return field->shape == SHAPE_LEAF ? field : NULL;
	if (field->shape == SHAPE_LIST && list_element(field)->shape == SHAPE_LEAF)
		return list_element(field);
	return NULL;
}

static DeclaredType
declared_type(const ParquetNode *field)
{
	const ParquetNode *element = scalar_element(field);

	if (parquet_node_is_flat(field))
		return field->type.declared;
	if (element == NULL || element->type.declared.kind == CELL_ABSENT)
		return (DeclaredType){.kind = CELL_JSON};

	DeclaredType type = element->type.declared;

	type.is_list = true;
	if (type.kind == CELL_JSON)
		type.kind = CELL_STRING;
	return type;
}

bool
parquet_schema_read(ParquetSchema *schema, ColumnarReader *reader, StructList elements,
					const WriterCalendar *calendar, Fault *fault)
{
	SchemaBuilder builder = {reader, calendar, schema, elements.items, elements.count - 1,
							 0,		 fault};
	SchemaElement root;

	if (elements.count == 0)
		return invalid(&builder);
	if (elements.count > MAX_SCHEMA_NODES)
		return fault_set(fault, FAULT_LIMIT, "schema has more than %d nodes", MAX_SCHEMA_NODES);
	schema->leaves = columnar_allocate(reader, elements.count, sizeof(ParquetNode *), fault);
	parquet_parse_schema_element(&builder.elements, &root);
	if (schema->leaves == NULL || !build_children(&builder, &schema->root, root.child_count, 0))
		return false;
	if (builder.elements.failed || builder.unclaimed > 0)
		return invalid(&builder);
	for (int i = 0; i < schema->root.child_count; i++)
	{
		const ParquetNode *field = &schema->root.children[i];

		if (reader_add_field(&reader->reader, field->name.bytes, field->name.length,
							 declared_type(field), fault) < 0)
			return false;
	}
	return true;
}
