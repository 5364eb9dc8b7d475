/*
 * test_csv_dialect.c
 *	  Files as people save them, and what each must give.
 */
#include "format/window.h"
#include "transcript.h"

typedef struct Case
{
	const char *file;
	const char *expected; /* a transcript, or part of the fault's message after a "?" */
	ReadOptions options;
	const char *known; /* the table's columns, each between commas */
} Case;

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define CLEAN "id|name>1|Ann/2|Bob/"

static const Case separators[] = {
	{"id,name\n1,Ann\n2,Bob\n", CLEAN},
	{"id;name\n1;Ann\n2;Bob\n", CLEAN},
	{"id\tname\n1\tAnn\n2\tBob\n", CLEAN},
	{"id|name\n1|Ann\n2|Bob\n", CLEAN},
	{"id\1name\n1\1Ann\n2\1Bob\n", CLEAN},
	{"\"id\";\"name\"\n\"1\";\"Ann\"\n\"2\";\"Bob\"\n", CLEAN},
	{"'id','name'\n1,'Ann'\n2,'Bob'\n", CLEAN},
	{"sep=;\nid;name\n1;Ann\n2;Bob\n", CLEAN},
	{"\"sep=:\"\r\nid:name\r\n1:Ann\r\n2:Bob\r\n", CLEAN},
	{"id, name\n1, Ann\n2,   \"Bob\"\n", CLEAN},
	{"id | name\n1  | Ann \n2  | Bob\n", CLEAN},
	{"id,name\n1, \"A, n\"\n2, Bob\n", "id|name>1|A, n/2|Bob/"},
	{"id,name\n1, Ann\n2, Bob \n", "id|name>1| Ann/2| Bob /"},
	{"1, Ann\n2, Bob\n", "_c0|_c1>1|Ann/2|Bob/"},
	{"a;b\n1,5;2,5\n3,5;4\n", "a|b>1,5|2,5/3,5|4/"},
	{"1,5;2,5\n3,5;4,5\n", "_c0|_c1>1,5|2,5/3,5|4,5/"},
	{"name;price, EUR\nAnn;1,5\nBob;2,5\n", "name|price, EUR>Ann|1,5/Bob|2,5/"},
	{"1,a;b\n2,c;d\n", "_c0|_c1>1|a;b/2|c;d/"},
	{"id,tags\n1,a|b|c\n2,d|e|f\n", "id|tags>1|a|b|c/2|d|e|f/"},
	{"a\tb\nx,y,z\t1\nu,v,w\t2\n", "a|b>x,y,z|1/u,v,w|2/"},
	{"\"a,x\";\"b,y\"\n\"c,x\";\"d,y\"\n", "a,x|b,y>c,x|d,y/"},
	{"id||name\n1||Ann\n2||Bob\n", CLEAN, {.separator = "||"}},
	{"id§name\n1§Ann\n2§Bob\n", CLEAN, {.separator = "§"}},
	{"id\tname\n1\tAnn\n2\tBob\n", CLEAN, {.separator = "\\t"}},
	{"a;b\n1;2\n", "a;b>1;2/", {.separator = ","}},
	{"a\n", "?must differ", {.separator = "\""}},
	{"a\n", "?one ASCII character", {.quote = "«"}},
	{NULL},
};

static const Case single_columns[] = {
	{"id\n1\n\n2\n\n\n", "id>1/~/2/"},
	{"name\n \nname\n\"\"\n\\.\n", "name> /name//\\./"},
	{"tags\na|b\nc|d\n", "tags>a|b/c|d/"},
	{"note\na;b\nplain\nc\td\n", "note>a;b/plain/c\td/"},
	{"amount\n1,5\n2,25\n3\n", "amount>1,5/2,25/3/"},
	{"id\n1\n2,3\n4\n", "id>1/!2,3/4/"},
	{"name\nLee, Ann\nRay, Bob\n", "name>!Lee, Ann/!Ray, Bob/"},
	{"\n1\n2\n", "_c0>~/1/2/"},
	{"code\n\nabc\n1\n2\n", "code>~/abc/1/2/"},
	{"My list\n\nid\n1\n2\n", "id>1/2/"},
	{"People\n\"\"\nname\nAnn\n", "name>Ann/", {0}, ",name,"},
	{NULL},
};

static const Case lines[] = {
	{"id,name\r\n1,Ann\r\n2,Bob", CLEAN},
	{"id,name\r1,Ann\r2,Bob\r", CLEAN},
	{"id,name\r\r\n1,Ann\n2,Bob\r\n\x1A", CLEAN},
	{"\n\nid,name\n\n1,Ann\n  \n,\n2,Bob\n,,,\n\n", CLEAN},
	{"id,name,\n1,Ann,\n2,Bob,\n", CLEAN},
	{"id,name\n1,Ann,\n2,Bob,\n", CLEAN},
	{"id,name,,\n1,Ann\n2,Bob\n", CLEAN},
	{"id,name,\n1,Ann,\n2,\n3,,\n", "id|name>1|Ann/!2,/3|~/"},
	{"id,name,\n1,Ann,x\n", "id|name|>1|Ann|x/"},
	{"id,name,note\n1,Ann,\n2,Ray, Bob,\n", "id|name|note>1|Ann|~/!2,Ray, Bob,/"},
	{"id,name\n1,Ann\nid,name\n2,Bob\n\xEF\xBB\xBFid,name\n", CLEAN},
	{"a,b,c\n1,x,2\n3,y\nz,4\n5,w,6\n", "a|b|c>1|x|2/!3,y/!z,4/5|w|6/"},
	{"a,b,c\n1,2\n3,4\n", "a|b|c>!1,2/!3,4/"},
	{"a,b\nr1,x,y\nr2,u,v\n", "a|b>!r1,x,y/!r2,u,v/"},
	{"a,b\n1,\xE9\n2,x\n", "a|b>!1,\xE9/2|x/"},
	{"\xE9,b\n1,2\n", "?not valid UTF-8"},
	{"id,name;1,Ann;2,Bob;", CLEAN, {.line_separator = ";"}},
	{"a,b<>1,x\ny<>", "a|b>1|x\ny/", {.line_separator = "<>"}},
	{"id,name\n", "id|name>"},
	{" \n\n", ""},
	{NULL},
};

static const Case titles[] = {
	{"Sales\nid,name\n1,Ann\n2,Bob\n", CLEAN},
	{"Sales report,\n,\nid,name\n1,Ann\n2,Bob\n", CLEAN},
	{"Sales, by name, 2026\nid,name\n1,Ann\n2,Bob\n", CLEAN},
	{"Sales, January\nid;name\n1;Ann\n2;Bob\n", CLEAN},
	{"Sales\n2026-01-31\n\nid\tname\n1\tAnn\n2\tBob\n", CLEAN},
	{"Exported by,Cy\n\nid,name\n1,Ann\n2,Bob\n", CLEAN},
	{"Exported:,2026-01-31\nBy:,Cy\nRows:,2\n\nid,name\n1,Ann\n2,Bob\n", CLEAN},
	{"# one\n# two, \"three\nid,name\n1,Ann\n2,Bob\n", CLEAN},
	{"#one,two\n#three\nid,name\n1,Ann\n2,Bob\n", CLEAN},
	{"// made, today\nid,name\n1,Ann\n2,Bob\n", CLEAN},
	{"Made by,Cy\nid,name\n1,Ann\n2,Bob\n", CLEAN, {0}, ",id,name,"},
	{"People\nname;city\nAnn;Rome\n", "name|city>Ann|Rome/", {0}, ",name,city,"},
	{"People\nname,city\nAnn,Rome\n", "name|city>Ann|Rome/"},
	{"List of people\nname;city\nAnn;Rome\n", "name|city>Ann|Rome/"},
	{"Account,12\nFrom,2026-01-01\nTo,2026-01-31\nRows,1\n\na,b,c\n1,2,3\n", "a|b|c>1|2|3/"},
	{"Logger 12;;\nSerial;A77;\nInterval;60;\na;b;c\n1;2;3\n", "a|b|c>1|2|3/"},
	{"Who,,What,\na,b,c,d\n1,2,3,4\n", "a|b|c|d>1|2|3|4/"},
	{"Sensor log\n1,2,3\n4,5,6\n", "_c0|_c1|_c2>1|2|3/4|5|6/"},
	{"# made today\n1,2\n3,4\n", "_c0|_c1>1|2/3|4/"},
	{"## made today\n#id,name\n1,Ann\n", "#id|name>1|Ann/"},
	{"# of items,name\n1,Ann\n", "# of items|name>1|Ann/"},
	{"colour,n\n#ff0000,1\n# two,2\n", "colour|n>#ff0000|1/# two|2/"},
	{",a,b\nr1,x,y\nr2,u,v\n", "|a|b>r1|x|y/r2|u|v/"},
	{"t,temp\ns,C\n1,2\n", "t|temp>s|C/1|2/"},
	{"name,n\nAnn,1\nname,n,m\nBob,2,3\nCy,4,5\n", "name|n>Ann|1/!name,n,m/!Bob,2,3/!Cy,4,5/"},
	{"name,n\nAnn,1\n\ncity,m\nRome,2\n", "name|n>Ann|1/city|m/Rome|2/"},
	{"x,\"y\n\nid,name\n1,Ann\n2,Bob\n", CLEAN, {.skip_rows = 2}},
	{"%a\nid,name\n%\"b\n1,Ann\n2,Bob\n%", CLEAN, {.comment = "%"}},
	{NULL},
};

static const Case headers[] = {
	{"1,Ann\n2,Bob\n", "_c0|_c1>1|Ann/2|Bob/"},
	{"Ann,2026-01-31\n", "_c0|_c1>Ann|2026-01-31/"},
	{"n/a,NULL,5\n1,2,3\n", "_c0|_c1|_c2>n/a|NULL|5/1|2|3/"},
	{"Ann,1990\nBob,25\n", "_c0|_c1>Ann|1990/Bob|25/"},
	{"1\n2,3\n4,5\n", "_c0|_c1>!1/2|3/4|5/"},
	{"country,2024,2025\nPeru,1.5,2\n", "country|2024|2025>Peru|1.5|2/"},
	{"country,2024,2025\nPeru,,\n", "country|2024|2025>Peru|~|~/"},
	{"Ann,2024,2025\nBob,1990,2005\n", "_c0|_c1|_c2>Ann|2024|2025/Bob|1990|2005/"},
	{"id,1,2,3\n17,4,5,2\n", "id|1|2|3>17|4|5|2/"},
	{"1,2,3\n7,9,4\n", "_c0|_c1|_c2>1|2|3/7|9|4/"},
	{"Ann,€5\nBob,€6\n", "_c0|_c1>Ann|€5/Bob|€6/"},
	{"Ann,5 January 2026\n", "_c0|_c1>Ann|5 January 2026/"},
	{"id,name\n--,----\n1,Ann\n2,Bob\n", CLEAN},
	{"place,1/22/20\nLima,3\n", "place|1/22/20>Lima|3/"},
	{"id,name,2024\n1,Ann,5\n", "id|name|2024>1|Ann|5/"},
	{"name,1\nAnn,5\n", "name|1>Ann|5/", {.header = CHOICE_YES}},
	{"# a,b\nc,d\n", "_c0|_c1># a|b/c|d/", {.header = CHOICE_NO}},
	{NULL},
};

static const Case quotes[] = {
	{"a,b\n\"\",\n\"x\"\"y\",\"1,\r\n2\"\n", "a|b>|~/x\"y|1,\r\n2/"},
	{"a,b\n1,12 \"B\" Road\n2,6\"\n3,x\n", "a|b>1|12 \"B\" Road/2|6\"/3|x/"},
	{"a,b\n\"B\" Road,\"x\"\n", "a|b>\"B\" Road|x/"},
	{"a,b\n\"said \"yes, do\" to me\",1\n", "a|b>said \"yes, do\" to me|1/"},
	{"a,b\n\"12\" pipe\",1\n", "a|b>12\" pipe|1/"},
	{"a,b\n\"x\" ,1\n", "a|b>x|1/"},
	{"a,b\n1,\"open\n2,x\n3,y\n", "a|b>!1,\"open/2|x/3|y/"},
	{"a,b\n1,\"open\n2,\"x\"\n3,\"\"\n", "a|b>!1,\"open/2|x/3|/"},
	{"a,b,c\n\"Ann,1,\"x\"\nBob,2,y\n", "a|b|c>!\"Ann,1,\"x\"/Bob|2|y/"},
	{"a,b,c\n1,\"open,x\n2,y,z\n3,w,6\"\n", "a|b|c>!1,\"open,x/2|y|z/3|w|6\"/"},
	{"a,b\n1,\"x\ny\",2\n3,z\n", "a|b>!1,\"x\ny\",2/3|z/"},
	{"a,\"b\n1,2\n", "?not closed"},
	{"a,b\n\"say \\\"hi\\\", ok\",1\n\"d:\\\\x\",2\n", "a|b>say \"hi\", ok|1/d:\\x|2/"},
	{"a,b\nx\\,y,1\n", "a|b>x,y|1/"},
	{"a,b\n\"d:\\\",1\nc:\\,\"\\\\x\"\n", "a|b>d:\\|1/c:\\|\\\\x/"},
	{"a,b\n\"d:\\\\x\\\\\",2\n", "a|b>d:\\x\\|2/", {.escape = "\\"}},
	{"a,b\n\"x,1\n", "a|b>\"x|1/", {.quote = ""}},
	{"a,b\n'x,''y',\"\n", "a|b>x,'y|\"/", {.quote = "'"}},
	{"a,b\n1,\"x\ny\"\n", "a|b>!1,\"x/!y\"/", {.multi_line = CHOICE_NO}},
	{NULL},
};

static const Case spellings[] = {
	{"a,b,c\n-,\"-\",\n", "a|b|c>~|-|~/", {.null_value = "-"}},
	{"a,b\n\"\",\n", "a|b>none|~/", {.empty_value = "none"}},
	{"a,b\n x , \"y\"\n", "a|b>x |y/", {.ignore_leading_space = true}},
	{"a,b\n x , \n", "a|b> x|~/", {.ignore_trailing_space = true}},
	{NULL},
};

static bool
is_known(void *known, const char *name, size_t length)
{
	char wanted[128];

	snprintf(wanted, sizeof(wanted), ",%.*s,", (int) length, name);
	return strstr(known, wanted) != NULL;
}

static bool
passes(const Case *test)
{
	static Transcript got;
	ReadRequest request = {.options = &test->options,
						   .is_known_name = test->known ? is_known : NULL,
						   .arg = (void *) test->known};
	bool read = transcribe(&got, csv_open, request, test->file, strlen(test->file));

	if (read ? strcmp(got.text.data, test->expected) == 0
			 : test->expected[0] == '?' && strstr(got.fault.message, test->expected + 1))
		return true;
	fprintf(stderr, "%s\n  gave %s\n  not  %s\n", test->file,
			read ? got.text.data : got.fault.message, test->expected);
	return false;
}

int
main(void)
{
	const Case *groups[] = {separators, single_columns, lines, titles, headers, quotes, spellings};
	int failures = 0;

	for (size_t group = 0; group < sizeof(groups) / sizeof(groups[0]); group++)
	{
		for (const Case *test = groups[group]; test->file != NULL; test++)
		{
			for (window_initial_size = 1; window_initial_size < 80 && passes(test);)
				window_initial_size++;
			failures += window_initial_size < 80;
		}
	}
	CHECK(failures == 0, "%d cases", failures);
	return 0;
}
