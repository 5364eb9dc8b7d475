/*
 * convert_json.c
 *	  JSON text to jsonb and to the cells of an array, without the server's parser.
 *
 * The text is first lexed into a flat list of pieces, which gives each container's count and a
 * bound on the size.  The value is then written in one pass, in the on-disk form that jsonb.h
 * describes.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "utils/jsonb.h"

#include "format/json/lexer.h"
#include "scan/convert_json.h"
#include "scan/convert_memory.h"
#include "scan/convert_numeric.h"

#define MAX_KEPT_SCRATCH_BYTES MEGABYTE
#define MAX_INSERTION_SORT 32

/* A container is followed by its elements, or by its names and values in turn. */
typedef struct Piece
{
	union
	{
		const char *bytes;
		size_t span; /* of a container: this piece and those within it */
	};
	uint32 length; /* of a container, its count and JB_F flags */
	JEntry type;
} Piece;

typedef struct Builder
{
	JsonLexer lexer;
	Arena scratch;
	Bytes pieces;
	size_t size; /* of the value, at most */
} Builder;

/* Static, so that its memory serves value after value and an error cannot leak it. */
static Builder builder;

/* Points the lexer at a padded copy of the text, and returns its first token. */
static const char *
start_lexer(JsonLexer *lexer, const char *text, size_t length, Arena *arena)
{
	char *copy = arena_alloc_or_raise(arena, length + JSON_PADDING);

	memcpy(copy, text, length);
	memset(copy + length, 0, JSON_PADDING);
	*lexer = (JsonLexer){.end = copy + length, .arena = arena};
	return json_skip_space(lexer, copy);
}

/* Was all of the text lexed without an error? */
static bool
finish_lexer(JsonLexer *lexer, const char *at)
{
	if (lexer->out_of_memory)
		raise_out_of_memory();
	return at != NULL && json_skip_space(lexer, at) == lexer->end;
}

/* False if the database's encoding lacks one of its characters. */
static pg_noinline bool
recode_string(Piece *piece)
{
	int encoding = GetDatabaseEncoding();
	uint32 ascii = 0;

	while (ascii < piece->length && !IS_HIGHBIT_SET(piece->bytes[ascii]))
		ascii++;
	if (ascii == piece->length || encoding == PG_SQL_ASCII)
		return true;

	Oid conversion = FindDefaultConversionProc(PG_UTF8, encoding);
	size_t room = (size_t) piece->length * MAX_CONVERSION_GROWTH + 1;
	unsigned char *recoded = arena_alloc_or_raise(&builder.scratch, room);

	if (!OidIsValid(conversion) ||
		pg_do_encoding_conversion_buf(conversion, PG_UTF8, encoding, (unsigned char *) piece->bytes,
									  (int) piece->length, recoded, (int) room,
									  true) != (int) piece->length)
		return false;
	piece->bytes = (char *) recoded;
	piece->length = (uint32) strlen(piece->bytes);
	return true;
}

static pg_attribute_always_inline Piece *
add_piece(void)
{
	if (unlikely(!bytes_reserve(&builder.pieces, sizeof(Piece))))
		raise_out_of_memory();
	builder.pieces.length += sizeof(Piece);
	return (Piece *) (builder.pieces.data + builder.pieces.length) - 1;
}

static pg_attribute_always_inline bool
add_scalar(const Cell *cell, bool recode)
{
	Piece *piece = add_piece();

	*piece = (Piece){.type = JENTRY_ISNULL};
	if (cell->kind == CELL_STRING)
	{
		*piece = (Piece){{cell->bytes}, cell->length, JENTRY_ISSTRING};
		if ((cell->flags & CELL_UNCLEAN) || cell->length > JENTRY_OFFLENMASK ||
			(recode && !recode_string(piece)))
			return false;
	}
	else if (cell->kind == CELL_NUMBER)
	{
		Numeric number = numeric_from_text(cell->bytes, cell->length, &builder.scratch);

		if (number == NULL)
			return false;
		*piece = (Piece){{(char *) number}, VARSIZE(number), JENTRY_ISNUMERIC};
		builder.size += ALIGNOF_INT - 1;
	}
	else if (cell->kind == CELL_BOOL)
		piece->type = cell->integer ? JENTRY_ISBOOL_TRUE : JENTRY_ISBOOL_FALSE;
	builder.size += sizeof(JEntry) + piece->length;
	return true;
}

static const char *
add_container(const char *at, int depth, bool recode)
{
	JsonLexer *lexer = &builder.lexer;
	char closer = *at == '{' ? '}' : ']';
	size_t start = builder.pieces.length;
	uint32 count = 0;
	bool closed;
	Cell cell;

	if (depth >= MAX_NESTING)
		return NULL;
	add_piece();
	builder.size += sizeof(JEntry) + ALIGNOF_INT - 1 + sizeof(uint32);
	for (at = json_next_item(lexer, at + 1, closer, true, &closed); !closed; count++)
	{
		if (closer == '}' &&
			((at = json_lex_name(lexer, at, &cell)) == NULL || !add_scalar(&cell, recode)))
			return NULL;
		if (json_is_nested(at))
			at = add_container(at, depth + 1, recode);
		else if ((at = json_lex_scalar(lexer, at, &cell)) != NULL && !add_scalar(&cell, recode))
			return NULL;
		if (at == NULL || builder.size > JENTRY_OFFLENMASK ||
			(at = json_next_item(lexer, at, closer, false, &closed)) == NULL)
			return NULL;
	}
	*(Piece *) (builder.pieces.data + start) =
		(Piece){.length = count | (closer == '}' ? JB_FOBJECT : JB_FARRAY),
				.type = JENTRY_ISCONTAINER,
				.span = (builder.pieces.length - start) / sizeof(Piece)};
	return at;
}

/* jsonb keeps a lone scalar in an array of one. */
static const char *
add_lone_scalar(const char *at, bool recode)
{
	Cell cell;

	*add_piece() = (Piece){{.span = 2}, 1 | JB_FARRAY | JB_FSCALAR, JENTRY_ISCONTAINER};
	builder.size += sizeof(uint32);
	at = json_lex_scalar(&builder.lexer, at, &cell);
	return at != NULL && add_scalar(&cell, recode) && builder.size <= JENTRY_OFFLENMASK ? at : NULL;
}

static inline const Piece *
after(const Piece *piece)
{
	return piece + (piece->type == JENTRY_ISCONTAINER ? piece->span : 1);
}

/* jsonb's order: shorter names first. */
static inline int
compare_names(const Piece *a, const Piece *b)
{
	if (a->length != b->length)
		return a->length < b->length ? -1 : 1;
	if (a->length > 0 && a->bytes[0] != b->bytes[0])
		return (uint8) a->bytes[0] - (uint8) b->bytes[0];
	return memcmp(a->bytes, b->bytes, a->length);
}

static int
compare_names_then_places(const void *a, const void *b)
{
	const Piece *left = *(const Piece *const *) a;
	const Piece *right = *(const Piece *const *) b;
	int order = compare_names(left, right);

	return order != 0 ? order : (left > right) - (left < right);
}

/* Lists an object's names in order, keeping the last of equal ones.  Returns their number. */
static uint32
sort_names(const Piece *object, const Piece **names, uint32 count)
{
	const Piece *name = object + 1;
	uint32 kept = 0;

	for (uint32 i = 0; i < count; i++, name = after(name + 1))
	{
		uint32 place = i;

		for (;
			 count <= MAX_INSERTION_SORT && place > 0 && compare_names(names[place - 1], name) > 0;
			 place--)
			names[place] = names[place - 1];
		names[place] = name;
	}
	if (count > MAX_INSERTION_SORT)
		qsort(names, count, sizeof(*names), compare_names_then_places);
	for (uint32 i = 0; i < count; i++)
	{
		if (i + 1 == count || compare_names(names[i], names[i + 1]) != 0)
			names[kept++] = names[i];
	}
	return kept;
}

static char *write_container(const Piece *container, char *out);

/* Writes a child at "out" and its entry, the "index"th.  "data" is where the first child went. */
static pg_attribute_always_inline char *
write_child(const Piece *piece, JEntry *entries, uint32 index, const char *data, char *out)
{
	char *start = out;

	if (piece->type == JENTRY_ISNUMERIC || piece->type == JENTRY_ISCONTAINER)
	{
		memset(out, 0, ALIGNOF_INT);
		out += INTALIGN(out) - (uintptr_t) out;
	}
	if (piece->type == JENTRY_ISCONTAINER)
		out = write_container(piece, out);
	else if (piece->length > 0)
		out = mempcpy(out, piece->bytes, piece->length);
	entries[index] =
		piece->type | (index % JB_OFFSET_STRIDE == 0 ? JENTRY_HAS_OFF | (uint32) (out - data)
													 : (uint32) (out - start));
	return out;
}

static char *
write_object(const Piece *object, JsonbContainer *target)
{
	uint32 count = object->length & JB_CMASK;
	const Piece **names = arena_alloc_or_raise(&builder.scratch, count * sizeof(Piece *));

	count = sort_names(object, names, count);
	target->header = count | JB_FOBJECT;

	char *data = (char *) (target->children + 2 * count);
	char *out = data;

	for (uint32 i = 0; i < count; i++)
		out = write_child(names[i], target->children, i, data, out);
	for (uint32 i = 0; i < count; i++)
		out = write_child(names[i] + 1, target->children, count + i, data, out);
	return out;
}

static char *
write_container(const Piece *container, char *out)
{
	JsonbContainer *target = (JsonbContainer *) out;
	uint32 count = container->length & JB_CMASK;
	char *data = (char *) (target->children + count);
	const Piece *element = container + 1;

	if (container->length & JB_FOBJECT)
		return write_object(container, target);
	target->header = container->length;
	out = data;
	for (uint32 i = 0; i < count; i++, element = after(element))
		out = write_child(element, target->children, i, data, out);
	return out;
}

bool
json_to_jsonb(const char *text, size_t length, Arena *arena, Datum *result)
{
	bool recode = GetDatabaseEncoding() != PG_UTF8;
	const char *at = start_lexer(&builder.lexer, text, length, &builder.scratch);

	builder.pieces.length = builder.size = 0;
	at = json_is_nested(at) ? add_container(at, 0, recode) : add_lone_scalar(at, recode);

	bool valid = finish_lexer(&builder.lexer, at);

	if (valid)
	{
		char *value = arena_alloc_or_raise(arena, VARHDRSZ + builder.size + ALIGNOF_INT);

		SET_VARSIZE(value,
					write_container((Piece *) builder.pieces.data, value + VARHDRSZ) - value);
		*result = PointerGetDatum(value);
	}
	arena_reset(&builder.scratch);
	if (builder.pieces.capacity > MAX_KEPT_SCRATCH_BYTES)
		bytes_free(&builder.pieces);
	return valid;
}

bool
json_array_cells(const char *text, size_t length, Arena *arena, Cell **cells, int *count)
{
	JsonLexer lexer;
	const char *at = start_lexer(&lexer, text, length, arena);
	int capacity = 0;
	bool closed;

	*cells = NULL;
	*count = 0;
	if (*at != '[')
		return false;
	at = json_next_item(&lexer, at + 1, ']', true, &closed);
	while (at != NULL && !closed)
	{
		if (*count == capacity)
		{
			Cell *larger =
				arena_alloc_or_raise(arena, (capacity = capacity * 2 + 8) * sizeof(Cell));

			*cells = *count > 0 ? memcpy(larger, *cells, *count * sizeof(Cell)) : larger;
		}
		at = json_lex_value(&lexer, at, 1, &(*cells)[(*count)++]);
		if (at != NULL)
			at = json_next_item(&lexer, at, ']', false, &closed);
	}
	return finish_lexer(&lexer, at);
}
