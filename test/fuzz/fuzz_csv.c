/*
 * fuzz_csv.c
 *	  Any bytes as CSV and as text.  The first two choose the options and the window's size, which
 *	  must not change the result.
 */
#include "format/csv/marks.h"
#include "format/window.h"
#include "transcript.h"

static bool
is_known_name(void *arg, const char *name, size_t length)
{
	return length > 0 && name[0] >= 'a' && name[0] <= 'n';
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static Transcript whole = {.with_lines = true}, in_pieces = {.with_lines = true};
	static const ReadOptions choices[] = {
		{0},
		{.header = CHOICE_NO, .multi_line = CHOICE_NO},
		{.separator = "||", .quote = "'", .escape = "\\", .null_value = "-"},
		{.line_separator = "<>", .comment = "#", .skip_rows = 1},
		{.quote = "", .escape = "^", .ignore_leading_space = true, .ignore_trailing_space = true},
		{.separator = " ", .header = CHOICE_YES, .empty_value = "e", .nan_value = "n"},
		{.format = FORMAT_TEXT},
		{.format = FORMAT_TEXT, .line_separator = "aab"},
	};

	if (size < 2)
		return 0;

	ReadRequest request = {.options = &choices[data[0] & 7], .hold_back = data[0] & 8};
	Reader *(*open)(const ReadRequest *, Fault *) =
		request.options->format == FORMAT_TEXT ? text_open : csv_open;
	const char *file = (const char *) data + 2;

	window_initial_size = 1 << 18;
	marks_portable_only = false;
	if (data[0] & 16)
	{
		request.is_known_name = is_known_name;
		transcribe(&whole, open, request, file, size - 2);
		request.is_known_name = NULL;
	}
	transcribe(&whole, open, request, file, size - 2);
	window_initial_size = 1 + data[1];
	marks_portable_only = true;
	transcribe(&in_pieces, open, request, file, size - 2);
	CHECK(whole.fault.kind == in_pieces.fault.kind && same_text(&whole.text, &in_pieces.text),
		  "%s\n%s", whole.text.data, in_pieces.text.data);

	/* A file that has not grown has nothing more to give. */
	request.resume = whole.position;
	if (whole.fault.kind == FAULT_NONE)
		CHECK(transcribe(&in_pieces, open, request, file, size - 2) &&
				  in_pieces.text.length == in_pieces.names_length,
			  "%s", in_pieces.text.data);
	return 0;
}
