/*
 * metadata.c
 *	  Parsing Parquet's footer and page headers.  Field numbers are those of parquet.thrift.
 */
#include "format/parquet/metadata.h"

#define CONVERTED_TYPE_COUNT ((int32_t) (sizeof(converted_types) / sizeof(Annotation)))

/* By ConvertedType. */
static const Annotation converted_types[] = {
	{.type = LOGICAL_STRING},
	{.type = LOGICAL_MAP},
	{.type = LOGICAL_MAP}, /* MAP_KEY_VALUE, which some writers put in MAP's place */
	{.type = LOGICAL_LIST},
	{.type = LOGICAL_ENUM},
	{.type = LOGICAL_DECIMAL},
	{.type = LOGICAL_DATE},
	{.type = LOGICAL_TIME, .unit = UNIT_MILLIS},
	{.type = LOGICAL_TIME, .unit = UNIT_MICROS},
	{.type = LOGICAL_TIMESTAMP, .unit = UNIT_MILLIS, .is_utc = true},
	{.type = LOGICAL_TIMESTAMP, .unit = UNIT_MICROS, .is_utc = true},
	{.type = LOGICAL_INTEGER, .bits = 8, .is_unsigned = true},
	{.type = LOGICAL_INTEGER, .bits = 16, .is_unsigned = true},
	{.type = LOGICAL_INTEGER, .bits = 32, .is_unsigned = true},
	{.type = LOGICAL_INTEGER, .bits = 64, .is_unsigned = true},
	{.type = LOGICAL_INTEGER, .bits = 8},
	{.type = LOGICAL_INTEGER, .bits = 16},
	{.type = LOGICAL_INTEGER, .bits = 32},
	{.type = LOGICAL_INTEGER, .bits = 64},
	{.type = LOGICAL_JSON},
	{.type = LOGICAL_BSON},
	{.type = LOGICAL_INTERVAL},
};

bool
parquet_string_starts_with(ThriftString string, const char *prefix)
{
	return string.length >= strlen(prefix) && memcmp(string.bytes, prefix, strlen(prefix)) == 0;
}

bool
parquet_string_is(ThriftString string, const char *text)
{
	return string.length == strlen(text) && parquet_string_starts_with(string, text);
}

static StructList
defer_list(Thrift *thrift, ThriftField field)
{
	StructList list = {.count = thrift_struct_list(thrift, field)};

	list.items = *thrift;
	for (int32_t i = 0; i < list.count; i++)
		thrift_skip_fields(thrift, (ThriftField){0});
	return list;
}

static void
parse_key_value(Thrift *thrift, FileMetadata *metadata)
{
	ThriftString key = {0};
	ThriftString value = {0};

	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		if (field.id == 1)
			key = thrift_string(thrift, field);
		else if (field.id == 2)
			value = thrift_string(thrift, field);
		else
			thrift_skip(thrift, field);
	}
	if (!parquet_string_starts_with(key, "org.apache.spark."))
		return;
	metadata->by_spark = true;
	metadata->legacy_dates |=
		spark_wrote_legacy_calendar(key.bytes, key.length, value.bytes, value.length, false);
	metadata->legacy_int96 |=
		spark_wrote_legacy_calendar(key.bytes, key.length, value.bytes, value.length, true);
	if (parquet_string_is(key, "org.apache.spark.timeZone"))
		metadata->spark_zone = value;
}

void
parquet_parse_footer(Thrift *thrift, FileMetadata *metadata)
{
	*metadata = (FileMetadata){0};
	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		if (field.id == 2)
			metadata->schema = defer_list(thrift, field);
		else if (field.id == 4)
			metadata->row_groups = defer_list(thrift, field);
		else if (field.id == 5)
		{
			for (int32_t count = thrift_struct_list(thrift, field); count > 0; count--)
				parse_key_value(thrift, metadata);
		}
		else if (field.id == 6)
			metadata->created_by = thrift_string(thrift, field);
		else if (field.id == 7)
			metadata->column_orders = defer_list(thrift, field);
		else
			thrift_skip(thrift, field);
	}
}

bool
parquet_parse_column_order(Thrift *thrift)
{
	return thrift_skip_fields(thrift, (ThriftField){0}) == 1;
}

static void
parse_time_unit(Thrift *thrift, ThriftField field, Annotation *annotation)
{
	int unit = thrift_skip_fields(thrift, thrift_struct(thrift, field));

	if (unit >= 1 && unit <= 3)
		annotation->unit = unit == 1 ? UNIT_MILLIS : unit == 2 ? UNIT_MICROS : UNIT_NANOS;
	else
		annotation->type = LOGICAL_OTHER;
}

static void
parse_type_parameter(Thrift *thrift, ThriftField field, Annotation *annotation)
{
	LogicalType type = annotation->type;
	bool is_time = type == LOGICAL_TIME || type == LOGICAL_TIMESTAMP;

	if (type == LOGICAL_DECIMAL && field.id == 1)
		annotation->scale = thrift_int32(thrift, field);
	else if (type == LOGICAL_DECIMAL && field.id == 2)
		annotation->precision = thrift_int32(thrift, field);
	else if (type == LOGICAL_INTEGER && field.id == 1)
		annotation->bits = thrift_int32(thrift, field);
	else if (type == LOGICAL_INTEGER && field.id == 2)
		annotation->is_unsigned = !thrift_bool(thrift, field);
	else if (is_time && field.id == 1)
		annotation->is_utc = thrift_bool(thrift, field);
	else if (is_time && field.id == 2)
		parse_time_unit(thrift, field, annotation);
	else
		thrift_skip(thrift, field);
}

static void
parse_logical_type(Thrift *thrift, ThriftField member, Annotation *annotation)
{
	while (thrift_next_field(thrift, &member))
	{
		annotation->type =
			member.id > 0 && member.id < LOGICAL_OTHER ? (LogicalType) member.id : LOGICAL_OTHER;
		for (ThriftField field = thrift_struct(thrift, member); thrift_next_field(thrift, &field);)
			parse_type_parameter(thrift, field, annotation);
	}
}

void
parquet_parse_schema_element(Thrift *thrift, SchemaElement *element)
{
	int32_t converted = -1;
	int32_t scale = 0;
	int32_t precision = 0;

	*element = (SchemaElement){.name = {"", 0}, .physical = PHYSICAL_NONE};

	int32_t *const numbers[] = {[1] = &element->physical,
								[2] = &element->length,
								[3] = &element->repetition,
								[5] = &element->child_count,
								[6] = &converted,
								[7] = &scale,
								[8] = &precision};

	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		if (field.id == 4)
			element->name = thrift_string(thrift, field);
		else if (field.id >= 1 && field.id <= 8)
			*numbers[field.id] = thrift_int32(thrift, field);
		else if (field.id == 10)
			parse_logical_type(thrift, thrift_struct(thrift, field), &element->annotation);
		else
			thrift_skip(thrift, field);
	}
	if (element->annotation.type == LOGICAL_NONE && converted >= 0 &&
		converted < CONVERTED_TYPE_COUNT)
	{
		element->annotation = converted_types[converted];
		element->annotation.scale = scale;
		element->annotation.precision = precision;
	}
}

static void
parse_statistics(Thrift *thrift, ThriftField field, ChunkStatistics *statistics)
{
	while (thrift_next_field(thrift, &field))
	{
		if (field.id == 1)
			statistics->signed_max = thrift_string(thrift, field);
		else if (field.id == 2)
			statistics->signed_min = thrift_string(thrift, field);
		else if (field.id == 5)
			statistics->max = thrift_string(thrift, field);
		else if (field.id == 6)
			statistics->min = thrift_string(thrift, field);
		else if (field.id == 9)
			statistics->no_nan = thrift_int64(thrift, field) == 0;
		else
			thrift_skip(thrift, field);
	}
}

static void
parse_column_metadata(Thrift *thrift, ThriftField field, ColumnChunk *chunk)
{
	while (thrift_next_field(thrift, &field))
	{
		if (field.id == 1)
			chunk->physical = thrift_int32(thrift, field);
		else if (field.id == 4)
			chunk->codec = thrift_int32(thrift, field);
		else if (field.id == 5)
			chunk->value_count = thrift_int64(thrift, field);
		else if (field.id == 7)
			chunk->size = thrift_int64(thrift, field);
		else if (field.id == 9)
			chunk->data_offset = thrift_int64(thrift, field);
		else if (field.id == 11)
			chunk->dictionary_offset = thrift_int64(thrift, field);
		else if (field.id == 12)
			parse_statistics(thrift, thrift_struct(thrift, field), &chunk->statistics);
		else
			thrift_skip(thrift, field);
	}
}

static void
parse_column_chunk(Thrift *thrift, ColumnChunk *chunk)
{
	*chunk = (ColumnChunk){.physical = PHYSICAL_NONE};
	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		chunk->encrypted |= field.id == 8 || field.id == 9;
		if (field.id == 1)
			chunk->elsewhere = thrift_string(thrift, field).length > 0;
		else if (field.id == 3)
			parse_column_metadata(thrift, thrift_struct(thrift, field), chunk);
		else
			thrift_skip(thrift, field);
	}
}

int64_t
parquet_parse_row_group(Thrift *thrift, ColumnChunk *chunks, int chunk_count)
{
	int64_t rows = -1;
	int32_t found = -1;

	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		if (field.id == 1)
		{
			if ((found = thrift_struct_list(thrift, field)) != chunk_count)
				break;
			for (int i = 0; i < chunk_count; i++)
				parse_column_chunk(thrift, &chunks[i]);
		}
		else if (field.id == 3)
			rows = thrift_int64(thrift, field);
		else
			thrift_skip(thrift, field);
	}
	thrift->failed |= found != chunk_count;
	return rows;
}

/* The header of a version 1 data page, or of a dictionary page, which begins the same. */
static void
parse_v1_header(Thrift *thrift, ThriftField field, PageHeader *header, bool has_levels)
{
	while (thrift_next_field(thrift, &field))
	{
		if (field.id == 1)
			header->value_count = thrift_int32(thrift, field);
		else if (field.id == 2)
			header->encoding = thrift_int32(thrift, field);
		else if (field.id == 3 && has_levels)
			header->definition_encoding = thrift_int32(thrift, field);
		else if (field.id == 4 && has_levels)
			header->repetition_encoding = thrift_int32(thrift, field);
		else
			thrift_skip(thrift, field);
	}
}

static void
parse_v2_header(Thrift *thrift, ThriftField field, PageHeader *header)
{
	while (thrift_next_field(thrift, &field))
	{
		if (field.id == 1)
			header->value_count = thrift_int32(thrift, field);
		else if (field.id == 4)
			header->encoding = thrift_int32(thrift, field);
		else if (field.id == 5)
			header->definition_bytes = thrift_int32(thrift, field);
		else if (field.id == 6)
			header->repetition_bytes = thrift_int32(thrift, field);
		else if (field.id == 7)
			header->uncompressed = !thrift_bool(thrift, field);
		else
			thrift_skip(thrift, field);
	}
}

void
parquet_parse_page_header(Thrift *thrift, PageHeader *header)
{
	*header = (PageHeader){.type = -1, .size = -1, .stored_size = -1, .value_count = -1};
	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		header->has_checksum |= field.id == 4;
		if (field.id == 1)
			header->type = thrift_int32(thrift, field);
		else if (field.id == 2)
			header->size = thrift_int32(thrift, field);
		else if (field.id == 3)
			header->stored_size = thrift_int32(thrift, field);
		else if (field.id == 4)
			header->checksum = (uint32_t) thrift_int32(thrift, field);
		else if (field.id == 5 || field.id == 7)
			parse_v1_header(thrift, thrift_struct(thrift, field), header, field.id == 5);
		else if (field.id == 8)
			parse_v2_header(thrift, thrift_struct(thrift, field), header);
		else
			thrift_skip(thrift, field);
	}
}
