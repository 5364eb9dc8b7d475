/*
 * evidence.c
 *	  What the values of one field have shown of its type.
 *
 * Each value is counted under its look, and the type is decided from the counts, so that a few
 * strays can be outvoted.  A run of values that look alike takes a loop that only counts them.
 */
#include "value/evidence.h"

#include "value/words.h"

/* After this many values of one look, a field is looked at less closely. */
#define SETTLING_VALUES 500

void
evidence_declare(Evidence *evidence, const DeclaredType *declared)
{
	evidence->declared = value_type_merge(evidence->declared, value_type_declared(declared));
}

static void
extend(Extent *extent, Number number, Spelling decimal)
{
	ValueKind kind = KIND_NUMERIC;
	int64_t integer;

	if (number.doubt != 0)
		number_settle(&number, decimal);
	if (number_to_integer(&number, &integer))
		kind = integer == (int16_t) integer	  ? KIND_INT2
			   : integer == (int32_t) integer ? KIND_INT4
											  : KIND_INT8;
	else if (number.scale > extent->scale)
		extent->scale = number.scale;
	if (kind > extent->kind)
		extent->kind = kind;
	if (number.mantissa != 0 && number_precision(&number) - number.scale > extent->whole_digits)
		extent->whole_digits = number_precision(&number) - number.scale;
	extent->decimals |=
		number.doubt != 0 ? number.scale > 0 : (number.flags & NUMBER_DECIMALS) != 0;
}

static Look
note_number(Evidence *evidence, const Number *number)
{
	if (number->flags & NUMBER_CODE)
		return LOOK_NUMBER_CODE;
	if (number->scale > NUMBER_MAX_SCALE ||
		number_precision(number) - number->scale > NUMBER_MAX_WHOLE_DIGITS)
		return LOOK_NOTHING;
	extend(&evidence->with_point, *number, SPELLING_DECIMAL_POINT);
	extend(&evidence->with_comma, *number, SPELLING_DECIMAL_COMMA);
	evidence->shown |= number->shows;
	evidence->comma_in_doubt |= number->doubt == SPELLING_DECIMAL_COMMA;
	if (number->flags & (NUMBER_NAN | NUMBER_INFINITE))
		return LOOK_NOTHING;
	return number->flags == NUMBER_ODD_SIGN ? LOOK_ODD_NUMBER : LOOK_NUMBER;
}

static inline void
note_moment(Evidence *evidence, const Moment *moment)
{
	evidence->moment_flags |= moment->flags;
	evidence->local_time_of_day |= moment->micros != 0 && (moment->flags & MOMENT_ZONED) == 0;
	evidence->shown |= moment->shows;
}

static inline void
note_boolean(Evidence *evidence, bool value, size_t length)
{
	evidence->booleans |= (BOOLEAN_FALSE << value) | (length > 1 ? BOOLEAN_WORD : 0);
}

static bool
looks_like_moment(Evidence *evidence, const Notation *notation, Cursor text, uint8_t needed_flags)
{
	Moment moment;

	if (!moment_read(&notation->formats, text.at, cursor_left(&text), &moment) ||
		(moment.flags & (needed_flags | MOMENT_LOOSE | MOMENT_INFINITE)) != needed_flags)
		return false;
	note_moment(evidence, &moment);
	return true;
}

static bool
looks_like_uuid(Cursor text)
{
	uint8_t bytes[UUID_BYTES];

	return cursor_left(&text) == UUID_TEXT_LENGTH && text.at[8] == '-' && uuid_read(text, bytes);
}

/* Digits together with capitals or hyphens, and nothing else. */
static bool
looks_like_code(Cursor text)
{
	bool has_digit = false;
	bool has_other = false;

	for (; text.at < text.end; text.at++)
	{
		if (is_digit(*text.at))
			has_digit = true;
		else if (*text.at == '-' || (*text.at >= 'A' && *text.at <= 'Z'))
			has_other = true;
		else
			return false;
	}
	return has_digit && has_other;
}

/* 12E345 is a part number or a hash: programs write 1.2E346, or give the exponent a sign. */
static bool
is_false_exponent(Cursor text)
{
	const char *next = text.at;

	while (next < text.end && is_digit(*next))
		next++;
	return next - text.at > 1 && text.end - next > 1 && (*next == 'e' || *next == 'E') &&
		   is_digit(next[1]);
}

/* What a string and text of no type can both be. */
static Look
look_at_string(Evidence *evidence, const Notation *notation, bool dates, Cursor text)
{
	if (dates && looks_like_moment(evidence, notation, text, MOMENT_DATE))
		return LOOK_MOMENT;
	if (looks_like_uuid(text))
		return LOOK_UUID;
	if (text.at == text.end || is_null_spelling(text))
		return LOOK_NOTHING;
	return looks_like_code(text) ? LOOK_CODE : LOOK_TEXT;
}

static Look
look_at_text(Evidence *evidence, const Notation *notation, Cursor text)
{
	Number number;
	bool truth;

	if (number_read(&notation->marks, text.at, cursor_left(&text), &number))
	{
		Look look = is_false_exponent(text) ? LOOK_NUMBER_CODE : note_number(evidence, &number);

		if (notation_has_usual_moments(notation) ||
			!looks_like_moment(evidence, notation, text, MOMENT_DATE | MOMENT_PATTERN))
			return look;
		return look == LOOK_NUMBER ? LOOK_NUMBER_OR_MOMENT : LOOK_MOMENT;
	}
	if (!boolean_read(text.at, cursor_left(&text), &truth))
		return look_at_string(evidence, notation, true, text);
	note_boolean(evidence, truth, cursor_left(&text));
	return LOOK_BOOLEAN;
}

static Look
look_at_cell(Evidence *evidence, const Notation *notation, bool string_dates, const Cell *cell)
{
	Number number;

	switch (cell->kind)
	{
		case CELL_ABSENT:
		case CELL_NULL:
			return LOOK_NOTHING;
		case CELL_TEXT:
			if (cell->flags & CELL_NAN)
				return note_number(evidence, &(Number){.flags = NUMBER_NAN});
			return look_at_text(evidence, notation, cursor_trimmed(cell->bytes, cell->length));
		case CELL_STRING:
			return look_at_string(evidence, notation, string_dates,
								  cursor_trimmed(cell->bytes, cell->length));
		case CELL_NUMBER:
			return number_read(&plain_marks, cell->bytes, cell->length, &number)
					   ? note_number(evidence, &number)
					   : LOOK_TEXT;
		case CELL_INT:
			number = number_from_integer(cell->integer, 0);
			return note_number(evidence, &number);
		case CELL_BOOL:
			evidence->booleans |= BOOLEAN_WORD;
			return LOOK_BOOLEAN;
		case CELL_JSON:
			return LOOK_NESTED;
		default:
			evidence_declare(evidence, &(DeclaredType){.kind = cell->kind});
			return LOOK_NOTHING;
	}
}

/* The least mantissa above this one that has more digits, or needs a wider integer. */
static uint64_t
next_bound(const Number *number)
{
	uint64_t bound = powers_of_ten[number_precision(number)];

	for (int bits = 15; bits < 64; bits = bits * 2 + 1)
		if (number->mantissa <= 1ULL << bits && 1ULL << bits < bound)
			return 1ULL << bits;
	return bound;
}

/* Notes a usual number that is past its bound, and raises the bound if it can. */
static void
note_usual_number(Evidence *evidence, Number number, uint64_t *bound)
{
	int64_t integer;

	note_number(evidence, &number);
	if (number.scale == 0 || !number_to_integer(&number, &integer))
		*bound = next_bound(&number);
}

static ALWAYS_INLINE bool
is_usual_number(Evidence *evidence, const Notation *notation, const Cell *cell)
{
	Number number;

	if ((cell->kind != CELL_TEXT && cell->kind != CELL_NUMBER) || (cell->flags & CELL_NAN) ||
		!number_read_usual(cell->bytes, cell->length, &number))
		return false;
	if (cell->kind == CELL_TEXT && !number_has_mark(&number, notation->marks.decimal))
		return false;
	if (cell->kind == CELL_NUMBER || notation->marks.decimal != 0)
		number.shows = number.doubt = 0;
	if (number.doubt == SPELLING_DECIMAL_COMMA)
		return false;

	uint64_t *bound = &evidence->quiet_below[number.doubt != 0 ? WORD_DIGITS : number.scale];

	if (number.mantissa >= *bound || (number.shows & ~evidence->shown) != 0)
		note_usual_number(evidence,
						  (Number){number.mantissa,
								   0,
								   number.scale,
								   number.negative,
								   number.flags,
								   number.shows,
								   number.doubt,
								   {0}},
						  bound);
	return true;
}

/*
 * Among many dates, one that has the outline of ISO's and could change nothing is taken on trust.
 */
static inline bool
is_familiar_moment(const Evidence *evidence, const char *text, uint32_t length)
{
	if (evidence->looks[LOOK_MOMENT] < SETTLING_VALUES || length < 10 || text[4] != '-' ||
		text[7] != '-')
		return false;
	return length == 10 || (evidence->moment_flags & MOMENT_ZONED) ||
		   (length == 19 && text[16] == ':' && text[13] == ':' && evidence->local_time_of_day);
}

static ALWAYS_INLINE bool
is_usual_moment(Evidence *evidence, const Notation *notation, const Cell *cell)
{
	Moment moment;

	if (cell->kind != CELL_TEXT && cell->kind != CELL_STRING)
		return false;
	if (is_familiar_moment(evidence, cell->bytes, cell->length))
		return true;
	if (!moment_read_usual(cell->bytes, cell->length, &moment))
		return looks_like_moment(evidence, notation, cursor_trimmed(cell->bytes, cell->length),
								 MOMENT_DATE);
	note_moment(evidence, &moment);
	return true;
}

static ALWAYS_INLINE bool
is_usual_boolean(Evidence *evidence, const Notation *notation, const Cell *cell)
{
	bool truth;

	if (cell->kind != CELL_TEXT || !boolean_read(cell->bytes, cell->length, &truth))
		return false;
	note_boolean(evidence, truth, cell->length);
	return true;
}

static ALWAYS_INLINE bool
is_usual_uuid(Evidence *evidence, const Notation *notation, const Cell *cell)
{
	return (cell->kind == CELL_TEXT || cell->kind == CELL_STRING) &&
		   looks_like_uuid((Cursor){cell->bytes, cell->bytes + cell->length});
}

static ALWAYS_INLINE const Cell *
count_run(bool (*is_usual)(Evidence *, const Notation *, const Cell *), Evidence *evidence,
		  const Notation *notation, const Cell *cell, const Cell *end)
{
	int count = 0;

	for (; cell < end; cell++)
	{
		if (is_usual(evidence, notation, cell))
			count++;
		else if (cell->kind > CELL_NULL)
			break;
	}
	evidence->looks[evidence->latest] += count;
	return cell;
}

/* Counts the cells that plainly look like the latest one, and returns the first that does not. */
static const Cell *
skip_alike(Evidence *evidence, const Notation *notation, const Cell *cell, const Cell *end)
{
	bool no_patterns = notation_has_usual_moments(notation);

	if (evidence->latest == LOOK_NUMBER && no_patterns)
		return count_run(is_usual_number, evidence, notation, cell, end);
	if (evidence->latest == LOOK_MOMENT && no_patterns)
		return count_run(is_usual_moment, evidence, notation, cell, end);
	if (evidence->latest == LOOK_BOOLEAN)
		return count_run(is_usual_boolean, evidence, notation, cell, end);
	if (evidence->latest == LOOK_UUID)
		return count_run(is_usual_uuid, evidence, notation, cell, end);
	return cell;
}

/* Mostly words: only nested values could still change its type. */
static bool
is_settled_text(const Evidence *evidence)
{
	int64_t words = evidence->looks[LOOK_TEXT] + evidence->looks[LOOK_CODE];

	return words >= SETTLING_VALUES && words > evidence_count(evidence) / 2;
}

void
evidence_observe(Evidence *evidence, const Notation *notation, bool string_dates, const Cell *cells,
				 int count)
{
	const Cell *end = cells + count;

	if (is_settled_text(evidence))
	{
		for (const Cell *cell = cells; cell < end; cell++)
			if (cell->kind == CELL_JSON)
				evidence->looks[LOOK_NESTED]++;
		return;
	}
	for (const Cell *cell = cells; cell < end; cell = skip_alike(evidence, notation, cell + 1, end))
	{
		Look look = look_at_cell(evidence, notation, string_dates, cell);

		evidence->looks[look]++;
		if (count > 2 && (cell == cells || cell == end - 1) && cell->kind == CELL_TEXT)
			evidence->edge_looks[look]++;
		if (look != LOOK_NOTHING)
			evidence->latest = look;
	}
}
