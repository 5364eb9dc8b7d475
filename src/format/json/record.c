/*
 * record.c
 *	  One JSON record to staged cells.
 *
 * A program writes its records alike.  So for each field we remember the bytes that last led from
 * its value to the next one: the comma, the name, the colon and any space.  When they recur, one
 * comparison replaces lexing the name and looking it up.
 */
#include "format/json/record.h"

#include "format/window.h"

#define GUESS_BYTES (3 * CHUNK_BYTES)

_Static_assert(GUESS_BYTES <= WINDOW_PADDING, "a guess is compared past the end of the text");

/* All zeros matches nothing. */
typedef struct Guess
{
	char text[GUESS_BYTES];
	unsigned length;
	int field;
	int line_ends;
	int line_start; /* in the text, if it has line ends */
} Guess;

/* Stands in for the previous field after one that is new. */
#define UNKNOWN_FIELD (-2)

/* "previous" is NO_FIELD at the start of an object. */
static inline const Guess *
find_guess(const JsonRecordParser *parser, int previous)
{
	size_t offset = (size_t) (previous + 1) * sizeof(Guess);

	return offset < parser->guesses.length ? (Guess *) (parser->guesses.data + offset) : NULL;
}

static inline bool
guess_holds(const Guess *guess, const char *at)
{
	for (unsigned same = 0;; same += CHUNK_BYTES)
	{
		unsigned more = chunk_first(chunk_load(at + same) != chunk_load(guess->text + same));

		if (same + more >= guess->length)
			return guess->length > 0;
		if (more < CHUNK_BYTES)
			return false;
	}
}

/* If memory is short there is simply no guess. */
static void
remember(JsonRecordParser *parser, int previous, int field, const char *start, const char *end,
		 int64_t line_ends)
{
	Bytes *guesses = &parser->guesses;

	if (previous == UNKNOWN_FIELD || end - start > GUESS_BYTES)
		return;
	while (find_guess(parser, previous) == NULL && !guesses->failed)
		bytes_append(guesses, &(Guess){0}, sizeof(Guess));
	if (guesses->failed)
		return;

	Guess *guess = (Guess *) guesses->data + (previous + 1);

	memcpy(guess->text, start, GUESS_BYTES);
	guess->length = (unsigned) (end - start);
	guess->field = field;
	guess->line_ends = (int) line_ends;
	guess->line_start = line_ends > 0 ? (int) (parser->lexer.line_start - start) : 0;
}

/*
 * Steps to the next member's value, giving its cell and field, or past the brace, giving no cell.
 */
static const char *
lex_member(JsonRecordParser *parser, const char *start, int *field, Cell **cell, Fault *fault)
{
	JsonLexer *lexer = &parser->lexer;
	int64_t line_ends = lexer->line_ends;
	int previous = *field;
	bool closed;
	Cell name;

	*cell = NULL;
	lexer->departed = false;

	const char *at = json_next_item(lexer, start, '}', previous == NO_FIELD, &closed);

	if (at == NULL || closed || (at = json_lex_name(lexer, at, &name)) == NULL)
		return at;
	*field = stage_find_field(&parser->stage, name.bytes, name.length);
	*cell = stage_add_named(&parser->stage, *field, name.bytes, name.length, fault);

	/* A comment or a carriage return at its end could make the same bytes mean more next time. */
	if (*field == NO_FIELD)
		*field = UNKNOWN_FIELD;
	else if (!lexer->departed && at[-1] != '\r')
		remember(parser, previous, *field, start, at, lexer->line_ends - line_ends);
	return *cell == NULL ? NULL : at;
}

static const char *
parse_object(JsonRecordParser *parser, const char *at, Fault *fault)
{
	JsonLexer *lexer = &parser->lexer;

	for (int field = NO_FIELD; at != NULL;)
	{
		const Guess *guess = find_guess(parser, field);
		Cell *cell;

		if (guess != NULL && guess_holds(guess, at) &&
			(cell = stage_try_add(&parser->stage, guess->field)) != NULL)
		{
			if (guess->line_ends > 0)
			{
				lexer->line_ends += guess->line_ends;
				lexer->line_start = at + guess->line_start;
			}
			field = guess->field;
			at += guess->length;
			if ((uint8_t) *at <= ' ' || *at == '/')
				at = json_skip_space_slowly(lexer, at);
		}
		else if (*at == '}')
			return at + 1;
		else
		{
			/* Copies, so that the loop's own variables can stay in registers. */
			int found = field;
			Cell *added;

			if ((at = lex_member(parser, at, &found, &added, fault)) == NULL || added == NULL)
				break;
			field = found;
			cell = added;
		}
		at = json_lex_value(lexer, at, 1, cell);
	}
	return at;
}

const char *
json_parse_record(JsonRecordParser *parser, const char *at, Fault *fault)
{
	static const char name[] = "value";
	Stage *stage = &parser->stage;

	parser->lexer.error = NULL;
	stage_begin_record(stage);
	if (*at == '{')
		return parse_object(parser, at + 1, fault);

	int field = stage_find_field(stage, name, strlen(name));
	Cell *cell = stage_add_named(stage, field, name, strlen(name), fault);

	return cell == NULL ? NULL : json_lex_value(&parser->lexer, at, 0, cell);
}
