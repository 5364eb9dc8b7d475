/*
 * convert_array.c
 *	  Cells to arrays, from a list, JSON's [1,2] or PostgreSQL's {1,2}.  Each element must fit.
 */
#include "postgres.h"

#include "access/tupmacs.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/limits.h"
#include "codec/utf8.h"
#include "scan/convert_json.h"
#include "scan/convert_private.h"
#include "value/array_text.h"

typedef struct ElementType
{
	int16 length;
	bool by_value;
	char alignment;
	char delimiter;
	bool is_domain;
	bool nests; /* a JSON array within the array is an element, and not a further dimension */
} ElementType;

static bool
is_json_array(const Cell *cell)
{
	return cell->kind == CELL_JSON && cell->length > 0 && *cell->bytes == '[';
}

/* Replaces each cell, which is a JSON array, by its elements. */
static bool
add_dimension(CellArray *array, Arena *arena)
{
	Cell **rows = arena_alloc_or_raise(arena, array->count * sizeof(Cell *));
	int length = 0;

	if (array->dimensions == ARRAY_MAX_DIMENSIONS)
		return false;
	for (int i = 0; i < array->count; i++)
	{
		const Cell *cell = &array->cells[i];
		int count;

		if (!is_json_array(cell) ||
			!json_array_cells(cell->bytes, cell->length, arena, &rows[i], &count) || count == 0 ||
			(i > 0 && count != length))
			return false;
		length = count;
	}
	array->cells = arena_alloc_or_raise(arena, sizeof(Cell) * array->count * length);
	for (int i = 0; i < array->count; i++)
		memcpy(&array->cells[i * length], rows[i], length * sizeof(Cell));
	array->count *= length;
	array->lower_bounds[array->dimensions] = 1;
	array->lengths[array->dimensions++] = length;
	return true;
}

static bool
read_json_array(Cursor text, const ElementType *element, Arena *arena, CellArray *array)
{
	*array = (CellArray){.dimensions = 1, .lower_bounds = {1}};
	if (!json_array_cells(text.at, cursor_left(&text), arena, &array->cells, &array->count))
		return false;
	array->lengths[0] = array->count;
	while (!element->nests && array->count > 0 && is_json_array(&array->cells[0]))
		if (!add_dimension(array, arena))
			return false;
	return true;
}

/* Judged before it is split, since an element then takes many times the memory of its text. */
static bool
has_too_many_elements(const Cell *cell, char delimiter)
{
	int count = 1;

	if (cell->length < MAX_ARRAY_ELEMENTS)
		return false;
	for (uint32 i = 0; i < cell->length; i++)
		count += cell->bytes[i] == ',' || cell->bytes[i] == delimiter;
	return count > MAX_ARRAY_ELEMENTS;
}

static Verdict
read_array(const Cell *cell, const ElementType *element, Arena *arena, CellArray *array)
{
	bool out_of_memory;

	if (cell->kind == CELL_LIST)
	{
		*array = (CellArray){1, {(int) cell->length}, {1}, cell->elements, (int) cell->length};
		return FITS;
	}
	if (!cell_is_text(cell) && !is_json_array(cell))
		return MISFIT_SHAPE;
	if ((cell->flags & CELL_UNCLEAN) && utf8_clean_prefix(cell->bytes, cell->length) < cell->length)
		return MISFIT_BYTES;
	if (has_too_many_elements(cell, element->delimiter))
		return MISFIT_LENGTH;

	Cursor text = cursor_trimmed(cell->bytes, cell->length);

	if ((cell->flags & CELL_REPEATABLE) && *text.at != '{' && *text.at != '[')
	{
		*array = (CellArray){1, {1}, {1}, (Cell *) cell, 1};
		return FITS;
	}
	if (text.end[-1] == ']')
		return read_json_array(text, element, arena, array) ? FITS : MISFIT_SHAPE;
	if (array_text_read(text, element->delimiter, arena, array, &out_of_memory))
		return FITS;
	if (out_of_memory)
		raise_out_of_memory();
	return MISFIT_SHAPE;
}

static Verdict
convert_element(Converter *converter, const Cell *cell, Conversion *pass, Datum *value,
				bool *is_null)
{
	const ElementType *element = converter->state;
	Verdict verdict = convert_cell(converter->inner, cell, pass, value);

	*is_null = verdict == FITS_AS_NULL;
	if (!*is_null)
		return verdict;
	return element->is_domain ? domain_verdict(converter->inner, 0, true, pass) : FITS;
}

/* Leaves each element VALUE_PRESENT or VALUE_NULL, if they all fit. */
static Verdict
convert_elements(Converter *converter, const CellArray *array, Conversion *pass, RowsColumn *out)
{
	Converter *inner = converter->inner;
	Verdict verdict = FITS;

	if (inner->convert_usual)
		inner->convert_usual(inner, array->cells, array->count, pass, out);
	else
		memset(out->states, VALUE_MISFIT, array->count);

	/* On past a misfit, since a later element may show how an earlier one is spelled. */
	for (int i = 0; i < array->count; i++)
	{
		if (out->states[i] == VALUE_PRESENT)
			continue;

		bool is_null;
		Verdict on_element =
			convert_element(converter, &array->cells[i], pass, &out->values[i], &is_null);

		out->states[i] = is_null ? VALUE_NULL : VALUE_PRESENT;
		if (on_element != FITS)
			verdict = on_element;
		CHECK_FOR_INTERRUPTS();
	}
	return verdict;
}

/* In an array, a varlena has the long header. */
static inline size_t
element_size(const ElementType *element, Datum value)
{
	if (element->length == -1)
		return VARHDRSZ + VARSIZE_ANY_EXHDR(DatumGetPointer(value));
	return att_addlength_datum((size_t) 0, element->length, value);
}

static inline void
store_element(const ElementType *element, Datum value, size_t size, char *place)
{
	if (element->by_value)
		store_att_byval(place, value, element->length);
	else if (element->length != -1)
		memcpy(place, DatumGetPointer(value), size);
	else
	{
		SET_VARSIZE(place, size);
		memcpy(VARDATA(place), VARDATA_ANY(DatumGetPointer(value)), size - VARHDRSZ);
	}
}

static void
mark_present(bits8 *bitmap, const uint8 *states, int count)
{
	for (int i = 0; i < count; i++)
		bitmap[i / 8] |= (states[i] == VALUE_PRESENT) << (i % 8);
}

/* construct_md_array() would copy each short varlena an extra time. */
static Verdict
pack_array(const Converter *converter, const CellArray *array, const RowsColumn *in, Arena *arena,
		   Datum *value)
{
	const ElementType element = *(ElementType *) converter->state;
	size_t alignment = att_align_nominal(1, element.alignment);
	int count = array->count, dimensions = count > 0 ? array->dimensions : 0;
	bool has_nulls = memchr(in->states, VALUE_NULL, count) != NULL;
	size_t start =
		has_nulls ? ARR_OVERHEAD_WITHNULLS(dimensions, count) : ARR_OVERHEAD_NONULLS(dimensions);
	size_t size = start;

	for (int i = 0; i < count; i++)
		if (in->states[i] == VALUE_PRESENT)
			size += TYPEALIGN(alignment, element_size(&element, in->values[i]));
	if (!AllocSizeIsValid(size))
		return MISFIT_LENGTH;

	ArrayType *result = memset(arena_alloc_or_raise(arena, size), 0, size);
	char *place = (char *) result + start;

	SET_VARSIZE(result, size);
	result->ndim = dimensions;
	result->dataoffset = has_nulls ? (int32) start : 0;
	result->elemtype = converter->inner->type;
	for (int i = 0; i < dimensions; i++)
	{
		ARR_DIMS(result)[i] = array->lengths[i];
		ARR_LBOUND(result)[i] = array->lower_bounds[i];
	}
	if (has_nulls)
		mark_present(ARR_NULLBITMAP(result), in->states, count);
	for (int i = 0; i < count; i++)
	{
		if (in->states[i] != VALUE_PRESENT)
			continue;
		size = element_size(&element, in->values[i]);
		store_element(&element, in->values[i], size, place);
		place += TYPEALIGN(alignment, size);
	}
	*value = PointerGetDatum(result);
	return FITS;
}

static Verdict
convert_array(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	CellArray array;
	Verdict verdict = read_array(cell, converter->state, pass->arena, &array);

	if (verdict != FITS)
		return verdict;

	RowsColumn elements = {arena_alloc_or_raise(pass->arena, array.count * sizeof(Datum)),
						   arena_alloc_or_raise(pass->arena, array.count)};

	if ((verdict = convert_elements(converter, &array, pass, &elements)) != FITS)
		return verdict;
	return pack_array(converter, &array, &elements, pass->arena, value);
}

bool
array_converter_init(Converter *converter)
{
	Oid type = get_element_type(converter->type);
	Oid function, parameter;

	/* int2vector and oidvector have elements too, but their own syntax. */
	getTypeInputInfo(converter->type, &function, &parameter);
	if (function != F_ARRAY_IN)
		return false;

	ElementType *element = palloc(sizeof(ElementType));
	Oid base = getBaseType(type);

	get_type_io_data(type, IOFunc_input, &element->length, &element->by_value, &element->alignment,
					 &element->delimiter, &parameter, &function);
	element->is_domain = base != type;
	element->nests = base == JSONOID || base == JSONBOID || type_is_array(base);
	converter->state = element;
	converter->convert = convert_array;
	converter_nest(converter, type, converter->typmod);
	return true;
}
