/*
 * test_xml.c
 *	  The XML reader.
 */
#include "outline.h"

static void
check_with(ReadOptions options, const char *text, const char *expected)
{
	check_outline(xml_open, options, text, expected, NULL);
}

static void
check(const char *text, const char *expected, const char *errors)
{
	check_outline(xml_open, (ReadOptions){.row_tag = "r"}, text, expected, errors);
}

static void
check_guess(const char *text, const char *expected, const char *errors)
{
	check_outline(xml_open, (ReadOptions){0}, text, expected, errors);
}

static void
test_records(void)
{
	check(" \n", "", NULL);
	check("<t/>", "", NULL);
	check("<t><r id='1'/></t>", "1{_id=\"1\"}", NULL);
	check("\n<?xml version='1.0'?>\n<t><x><r><a> 1 </a><b/></r></x>\r\n<r>é &lt;</r><r/></t>",
		  "3{a=\"1\" b=null}4{_VALUE=\"é <\"}4{}", NULL);
	check("<t><!-- <r> --><r><a><![CDATA[</r>]]></a></r></t>", "1{a=\"</r>\"}", NULL);
	check("<r><a>1</a><b u='m'>2</b><a><c/><d>x</d><c>\"</c></a><r>3</r></r>",
		  "1{a=[\"1\",{\"c\":[null,\"\\\"\"],\"d\":\"x\"}] b={\"_u\":\"m\",\"_VALUE\":\"2\"} "
		  "r=\"3\"}",
		  NULL);
	check("<r xmlns='u' xmlns:p='v'>a<p:b xsi:nil='true'/>c</r>",
		  "1{_VALUE=[\"a\",\"c\"] p:b=null}", NULL);
	check("<r a='1'/>\n<r a='2'/><?xml version='1.0'?><t><r a='3'/></t>",
		  "1{_a=\"1\"}2{_a=\"2\"}2{_a=\"3\"}", NULL);
	check("<t><row/></t>", "fault: file has no <r> element", "<t>, <row>");
}

static void
test_options(void)
{
	const char *text = "<t><p:r p:a=' 1'><p:b> x </p:b>y</p:r></t>";

	check_with((ReadOptions){.row_tag = "r", .ignore_namespace = true, .attribute_prefix = ""},
			   text, "1{a=\"1\" b=\"x\" _VALUE=\"y\"}");
	check_with((ReadOptions){.exclude_attributes = true, .value_tag = "v"}, text,
			   "1{p:b=\"x\" v=\"y\"}");
	check_with((ReadOptions){.ignore_surrounding_spaces = CHOICE_NO}, text,
			   "1{_p:a=\" 1\" p:b=\" x \" _VALUE=\"y\"}");
}

static void
test_guessing(void)
{
	const char *unknown = "fault: no child of the XML root repeats, so its records are unknown";

	check_guess("<t xmlns='u'>\n</t>", "", NULL);
	check_guess("<t><r id='1'/></t>", "1{_id=\"1\"}", NULL);
	check_guess("<t><m><r/></m><r a='1'/><r a='2'/></t>", "1{_a=\"1\"}1{_a=\"2\"}", NULL);
	check_guess("<r a='1'/><r a='2'/>", "1{_a=\"1\"}1{_a=\"2\"}", NULL);
	check_guess("<r><r a='1'/><r a='2'/></r>", "1{_a=\"1\"}1{_a=\"2\"}", NULL);
	check_guess("<t><a/><b/></t>", unknown, "<t>, <a>, <b>");
	check_guess("<t><rows><r/><r/></rows></t>", unknown, "<t>, <rows>, <r>");
	check_guess("<r id='1'/>", unknown, "rowTag");
	check_guess("<t><a/><a/><b/><b/></t>", "fault: both <a> and <b> repeat under the XML root",
				"rowTag");
}

static void
test_broken_records(void)
{
	check("<t><r>1</r>\n<r>a & b<!-- </r> --></r>\n<r>3</r></t>",
		  "1{_VALUE=\"1\"}2!<<r>a & b<!-- </r> --></r>>3{_VALUE=\"3\"}", "7: markup");
	check("<t><r a='&'/><r a='<'/><r a='' a=''/><r a='4'/></t>",
		  "1!<<r a='&'/>>1!<<r a='<'/>>1!<<r a='' a=''/>>1{_a=\"4\"}", NULL);
	check("<t><r><a></r><r>1<r>2</r><r>3<r>4</r><r>5</t>",
		  "1!<<r><a></r>>1!<<r>1>1{_VALUE=\"2\"}1!<<r>3>1{_VALUE=\"4\"}1!<<r>5>", "no end tag");
	check("<t><r><r/></r><r>&<r/><r></r></r><r/></t>", "1{r=null}1!<<r>&<r/><r></r></r>>1{}", NULL);
	check("<t><r>caf\xe9</r><r/></t>", "1!<<r>caf\xe9</r>>1{}", "\"encoding\"");
	check("<t><r><t></t>&</r><r/></t>", "1!<<r><t></t>&</r>>1{}", NULL);
	check("<t><r/></x>", "fault: invalid XML: mismatched tag", NULL);
	check("a,b\n1,2\n", "fault: invalid XML: syntax error", NULL);
}

static void
test_entities(void)
{
	check("<!DOCTYPE t [<!ENTITY e 'v'><!ENTITY x SYSTEM 'other.xml'>]><t><r>&x;</r><r>&e;</r></t>",
		  "1!<<r>&x;</r>>1{_VALUE=\"v\"}", "never fetched");
	check("<!DOCTYPE t SYSTEM 'other.dtd'><t><r a='&x;'/><r a='&lt;&#65;'/></t>",
		  "1!<<r a='&x;'/>>1{_a=\"<A\"}", "never fetched");
	check("<!DOCTYPE t SYSTEM 'other.dtd'><t><r>&x;</r><r/></t>", "1!<<r>&x;</r>>1{}",
		  "never fetched");
}

static void
test_cut_off_and_grown(void)
{
	const char *text = "<t><r a='1'>é<![CDATA[x]]></r><!-- c --></t><t><r/></t>";
	size_t first_length = strlen(text) - strlen("<t><r/></t>");
	ReadRequest request = {.options = &(ReadOptions){.row_tag = "r"}};

	for (size_t length = 1; length <= first_length; length++)
	{
		Outline got = outline_read(xml_open, request, text, length, 64);

		CHECK(got.fault.kind == (length < first_length ? FAULT_TRUNCATED : FAULT_NONE),
			  "%.*s gave %s", (int) length, text, got.text.data);
		if (length == first_length)
			request.resume = got.position;
		outline_free(&got);
	}

	Outline rest = outline_read(xml_open, request, text, strlen(text), 64);

	CHECK(strcmp(rest.text.data, "1{}") == 0, "%s", rest.text.data);
	outline_free(&rest);
}

int
main(void)
{
	test_records();
	test_options();
	test_guessing();
	test_broken_records();
	test_entities();
	test_cut_off_and_grown();
	return 0;
}
