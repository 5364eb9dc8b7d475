/*
 * test_json.c
 *	  The JSON reader.  In these texts a backtick stands for a double quote.
 */
#include "outline.h"

static char *
with_quotes(const char *text)
{
	char *copy = strdup(text);

	for (char *at = copy; (at = strchr(at, '`')) != NULL;)
		*at = '"';
	return copy;
}

static void
check_with(ReadOptions options, const char *text, const char *expected, const char *errors)
{
	char *json = with_quotes(text);
	char *outline = with_quotes(expected);

	check_outline(json_open, options, json, outline, errors);
	free(json);
	free(outline);
}

static void
check(const char *text, const char *expected)
{
	check_with((ReadOptions){0}, text, expected, NULL);
}

static void
check_error(const char *text, const char *expected, const char *errors)
{
	check_with((ReadOptions){0}, text, expected, errors);
}

static void
test_layouts(void)
{
	check("", "");
	check(" [ ]\n", "");
	check("{`a`:1}\n{`a`:2}\r\n\n{`a`:3}\r{}", "1{a=1}2{a=2}4{a=3}5{}");
	check("{`a`:1}{`a`:2} {`a`:3},\n{`a`:4},\n", "1{a=1}1{a=2}1{a=3}2{a=4}");
	check("[{`a`:1},\n {`a`:2},]\n[{`a`:3}]", "1{a=1}2{a=2}3{a=3}");
	check("{\n `a`: 1,\n `b`: 2\n}\n{\n `a`: 3,\n `b`: 4\n}\n{\n `a`: 5,\n `b`:\n 6\n}\n{}",
		  "1{a=1 b=2}5{a=3 b=4}9{a=5 b=6}14{}");
	check("\x1e{`a`:1}\n\x1e{`a`:2}\n\xef\xbb\xbf{`a`:3}", "1{a=1}2{a=2}3{a=3}");
	check("[1,`x`,null,[2],{`a`:true}]",
		  "1{value=1}1{value=`x`}1{value=null}1{value=[2]}1{a=true}");
	check("[1,\n2]\n", "1{value=1}2{value=2}");
	check("[1,2]\n[3]\n", "1{value=[1,2]}2{value=[3]}");
	check("1\n`x`\nfalse", "1{value=1}2{value=`x`}3{value=false}");
}

static void
test_values(void)
{
	check("{`n`:9223372036854775808,`e`:-0.10E+400}", "1{n=9223372036854775808 e=-0.10E+400}");
	check("{`s`:`\\`\\\\\\/\\n\\u00e9\\u20AC\\ud83d\\ude00 é and a longer tail`}",
		  "1{s=`\\`\\\\/\\né€😀 é and a longer tail`}");
	check("{`s`:`a\\u0000b`,`t`:`\\ud800x`,`u`:[`\\udc00`],`v`:[`\\\\u0000`]}",
		  "1{s~`a\\u0000b` t~`\\ud800x` u~[`\\udc00`] v=[`\\\\u0000`]}");
	check("{`o`: { `k` : [1, {}] }}", "1{o={ `k` : [1, {}] }}");
	check("{`k`:1,`K`:2,`k`:3,`k`:4}\n{`k`:5,`K`:6,`k`:7}\n{`\\u006b`:8,`k`:9}",
		  "1{k=1 K=2 k=3 k=4}2{k=5 K=6 k=7}3{k=8 k=9}");
	check("{`a`:1,`ab`:2}\n{`a`:1,`ab`:2}\n{`a`:1,`a`: 3}\n{`ab`:4,`a`:5}",
		  "1{a=1 ab=2}2{a=1 ab=2}3{a=1 a=3}4{a=5 ab=4}");
}

static void
test_options(void)
{
	check("{'a':'it\\'s `x`',`b`:{'c':[NaN,-INF,+Infinity]},`d`:-Infinity}",
		  "1{a=`it's \\`x\\`` b={`c`:[`NaN`,`-Infinity`,`Infinity`]} d=`-Infinity`}");
	check_with((ReadOptions){.allow_single_quotes = CHOICE_NO}, "{'a':1}", "1!<{'a':1}>",
			   "allowSingleQuotes");
	check_with((ReadOptions){.allow_non_numeric_numbers = CHOICE_NO}, "{`a`:NaN}", "1!<{`a`:NaN}>",
			   "allowNonNumericNumbers");
	check_error("{a:1}", "1!<{a:1}>", "allowUnquotedFieldNames");
	check_with((ReadOptions){.allow_unquoted_names = true}, "{a_1:{é:2}}", "1{a_1={`é`:2}}", NULL);
	check_error("{`a`:1 /* c */}", "1!<{`a`:1 /* c */}>", "allowComments");
	check_with((ReadOptions){.allow_comments = true},
			   "// c\n[/* \n */{`a`/**/: [1, // c\n2]} /**/,{}]//", "3{a=[1,2]}4{}", NULL);
	check_with((ReadOptions){.allow_comments = true}, "{}\n/* c\n{}",
			   "fault: file ends inside a comment", NULL);
	check_with((ReadOptions){.primitives_as_string = true}, "{`a`:1.0,`b`:[true,null],`c`:null}",
			   "1{a=`1.0` b=[`true`,null] c=null}", NULL);
	check_with((ReadOptions){.multi_line = CHOICE_NO}, "{`a`:\n1}\n{}", "1!<{`a`:>2!<1}>3{}",
			   "multiLine");
	check_with((ReadOptions){.line_separator = "|"}, "{`a`:`|`}|x|{}", "1{a=`|`}1!<x>1{}", NULL);
}

static void
test_broken_lines(void)
{
	check_error("{`a`:1}\n{`a`:x}\r\n{`a`:3}", "1{a=1}2!<{`a`:x}>3{a=3}",
				"6: expected a JSON value");
	check_error("{`a`:\n{`a`:2}\n{`a`:3}\n", "1!<{`a`:>2{a=2}3{a=3}", "incomplete");
	check("{`a`:[\n{}\n{`a`:[\n{`a`:[\n{`a`:3}\n{`a`:`x\n{`a`:5}",
		  "1!<{`a`:[>2{}3!<{`a`:[>4!<{`a`:[>5{a=3}6!<{`a`:`x>7{a=5}");
	check("{`a`:1},`b`:2}\n{`a`:3} x\n2024 was\n{`a`:01}\n{}",
		  "1!<{`a`:1},`b`:2}>2!<{`a`:3} x>3!<2024 was>4!<{`a`:01}>5{}");
	check("[INFO] started\nready\n{`a`:1}", "1!<[INFO] started>2!<ready>3{a=1}");
	check("Export\n[\n {`a`:1},\n {`a`:2}\n]\nEnd", "1!<Export>3{a=1}4{a=2}6!<End>");
	check_error("{`a`:1,}", "1!<{`a`:1,}>", "ends with a comma");
	check("{`a`:1}{`a`:x}{`a`:3}", "1{a=1}1!<{`a`:x}>1{a=3}");
	check("{`a`:1}\n{`a`:", "1{a=1}2!<{`a`:>");
	check_error("{`a`:`caf\xe9`}\n{}", "1!<{`a`:`caf\xe9`}>2{}", "\"encoding\"");
}

/* No object nested in the broken record may come out as a row. */
static void
test_broken_blocks(void)
{
	check_error("{\n `a`: x,\n `b`: [\n  {`c`: 1}\n ]\n}\n{\n `a`: 2\n}",
				"1!<{\n `a`: x,\n `b`: [\n  {`c`: 1}\n ]\n}>7{a=2}",
				"7: expected a JSON value, on line 2");
	check("{\n`a`: x,\n`b`: [\n{\n`c`: 1\n}\n]\n}\n{}",
		  "1!<{\n`a`: x,\n`b`: [\n{\n`c`: 1\n}\n]\n}>9{}");
	check("{`d`:[\n{`a`:1},\n{`a`:2},\n{`a`:3}", "1!<{`d`:[\n{`a`:1},\n{`a`:2},\n{`a`:3}>");
	check("{\n `a`: 1,\n{\n `a`: 2\n}", "1!<{\n `a`: 1,>3{a=2}");
	check("[\n {\n  `a`: `x,\n  `b`: {}\n },\n {\n  `a`: 2\n }\n]",
		  "2!<{\n  `a`: `x,\n  `b`: {}\n }>6{a=2}");
	check("[{`a`:1},{`a`:x,`b`:[{`a`:9},{`a`:9}]},{`a`:`1` in`},{`a`:4,{`a`:5},{`a`:6]",
		  "1{a=1}1!<{`a`:x,`b`:[{`a`:9},{`a`:9}]}>1!<{`a`:`1` in`}>1!<{`a`:4>1{a=5}1!<{`a`:6>");
	check("[\n{`a`:1,\n{`a`:2},\n{`a`:3\n]", "2!<{`a`:1,>3{a=2}4!<{`a`:3>");
}

static void
test_cut_off_array(void)
{
	char *text = with_quotes("[{`a`:[1]}, 2, {`b`:`]`}]");

	for (size_t length = 1; length < strlen(text); length++)
	{
		Outline got =
			outline_read(json_open, (ReadRequest){.options = &(ReadOptions){0}}, text, length, 64);

		CHECK(got.fault.kind == FAULT_TRUNCATED, "%.*s gave %s", (int) length, text, got.text.data);
		outline_free(&got);
	}
	free(text);
}

/* A read of any prefix, then one of the rest, gives each record once or says that it cannot. */
static void
check_growth(const char *template, bool hold_back)
{
	char *text = with_quotes(template);
	ReadRequest request = {.options = &(ReadOptions){0}};
	Outline whole = outline_read(json_open, request, text, strlen(text), 64);

	for (size_t length = 0; length <= strlen(text); length++)
	{
		ReadRequest start = {.options = request.options, .hold_back = hold_back};
		Outline first = outline_read(json_open, start, text, length, 64);

		request.resume = first.position;

		Outline rest = outline_read(json_open, request, text, strlen(text), 8);

		bytes_printf(&first.text, "%s", rest.text.data);
		if (rest.fault.kind == FAULT_CONTINUED)
			CHECK(!hold_back && first.position.ending != ENDING_CLOSED, "at %zu", length);
		else
			CHECK(strcmp(first.text.data, whole.text.data) == 0, "at %zu: %s", length,
				  first.text.data);
		outline_free(&first);
		outline_free(&rest);
	}
	outline_free(&whole);
	free(text);
}

/* Whatever happens to some lines, no line gives two records and the others load. */
static void
test_random_damage(void)
{
	char *line =
		with_quotes("{`id`: 1, `s`: `a, \\`b\\`: {`, `o`: {`l`: [{`id`: 2}, [3]]}, `z`: null}");
	uint64_t seed = 7;

	for (int round = 0; round < 20000; round++)
	{
		Bytes text = {0};
		bool intact[6];

		for (int i = 0; i < 6; i++)
		{
			int cut = 1 + (int) random_below(&seed, strlen(line) - 1);
			uint32_t damage = random_below(&seed, 5);

			intact[i] = damage > 1;
			bytes_printf(&text, "%.*s%s\n", cut, line,
						 damage == 0 ? "" : line + cut + (damage == 1));
		}

		Outline got = outline_read(json_open, (ReadRequest){.options = &(ReadOptions){0}},
								   text.data, text.length, USUAL_WINDOW);

		CHECK(got.records <= 6, "%s gave %s", text.data, got.text.data);
		for (int i = 0; i < 6; i++)
			CHECK(!intact[i] || strstr(got.text.data, (char[]){(char) ('1' + i), '{', 0}),
				  "%s gave %s", text.data, got.text.data);
		outline_free(&got);
		bytes_free(&text);
	}
	free(line);
}

static Outline
read_repeated(const char *format, int count)
{
	Bytes text = {0};

	for (int i = 0; i < count; i++)
		bytes_printf(&text, format, i, i);

	Outline got = outline_read(json_open, (ReadRequest){.options = &(ReadOptions){0}}, text.data,
							   text.length, USUAL_WINDOW);

	bytes_free(&text);
	outline_free(&got);
	return got;
}

static void
test_sizes(void)
{
	Outline got = read_repeated("{\"key%d\":1}\n", 20000);

	CHECK(got.records == 20000 && got.cells <= 64 * got.records, "%" PRId64 " cells", got.cells);
	got = read_repeated("{\"a%d\":1,\"b%d\":2}\n", MAX_FIELDS);
	CHECK(got.fault.kind == FAULT_LIMIT, "%s", got.fault.message);
	got = read_repeated("{\"key%d\":\n", 50000);
	CHECK(got.records == 50000 && got.field_count == 0, "%d fields", got.field_count);
	got = read_repeated("{\"a\":[", 100000);
	CHECK(got.records == 1 && got.cells == 0, "%" PRId64 " records", got.records);
}

int
main(void)
{
	test_layouts();
	test_values();
	test_options();
	test_broken_lines();
	test_broken_blocks();
	test_cut_off_array();
	for (int hold_back = 0; hold_back <= 1; hold_back++)
	{
		check_growth("{`a`:1}\n{`a`:`é`,`b`:[true]}\nbad line\n123\n{`a`:x}\n{}\n", hold_back);
		check_growth("{\n `a`: 1\n}\n{\n `a`: {\n  `b`: 2\n }\n}\n{\n `a`: x,\n `b`: 1\n}\n",
					 hold_back);
	}
	test_random_damage();
	test_sizes();
	return 0;
}
