/*
 * careful.c
 *	  Finds the rows that make a step fail, by running it on parts of a batch in subtransactions.
 *
 * After a failure the part shrinks: to the rows before the one that was being worked on, which is
 * then tried alone, or else by half.  After a success it doubles.  So the work that is rolled back
 * stays in proportion to the work that is kept, however many rows are bad.  A row is refused only
 * when it has failed alone, after all the rows before it.
 *
 * A subtransaction that writes nothing gets no transaction ID, which is why a sink checks what it
 * can in steps of their own.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "format/reader.h"
#include "scan/guard.h"
#include "write/careful.h"
#include "write/sink.h"

typedef struct Attempt
{
	const CarefulStep *step;
	const Slice *part;
} Attempt;

static bool
run_attempt(void *arg)
{
	const Attempt *attempt = arg;

	*attempt->step->current_row = -1;
	attempt->step->run(attempt->step->arg, attempt->part);
	return true;
}

static ErrorData *
try_part(const CarefulStep *step, const Slice *part)
{
	ErrorData *error = guarded(run_attempt, &(Attempt){step, part});

	if (error && !sink_blames_row(error))
		ReThrowError(error);
	return error;
}

/* The first position from "position" on whose origin is not less than this one. */
static int
seek_origin(const Slice *batch, int position, int origin)
{
	while (position < batch->count && slice_origin(batch, position) < origin)
		position++;
	return position;
}

void
careful_run(const CarefulStep *step, const Slice *batch)
{
	int start = 0;
	int width = BATCH_ROWS; /* of the next part, in origins */
	int suspect = -1;

	while (start < batch->count)
	{
		int first = slice_origin(batch, start);
		int limit = suspect > first ? suspect : suspect == first ? first + 1 : first + width;
		int end = seek_origin(batch, start, limit);
		int last = slice_origin(batch, end - 1);
		Slice part = slice_select(batch, batch->rows + start, end - start);

		CHECK_FOR_INTERRUPTS();

		ErrorData *error = try_part(step, &part);
		int current = *step->current_row;

		*step->current_row = -1;
		if (!error)
		{
			start = end;
			if (suspect < first)
				width = Min(width * 2, BATCH_ROWS);
		}
		else if (first == last)
		{
			step->refuse(step->arg, first, error);
			start = end;
		}
		else
		{
			suspect = current >= first && current <= last ? current : -1;
			width = suspect >= 0 ? suspect - first + 1 : (last - first + 1) / 2;
			FreeErrorData(error);
		}
	}
}
