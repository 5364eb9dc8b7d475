/*
 * record.h
 *	  One JSON record to staged cells.
 */
#ifndef FORMAT_JSON_RECORD_H
#define FORMAT_JSON_RECORD_H

#include "format/json/lexer.h"
#include "format/stage.h"

typedef struct JsonRecordParser
{
	JsonLexer lexer;
	Stage stage;
	Bytes guesses; /* of what follows the opening brace, then of what follows each field */
} JsonRecordParser;

/*
 * Begins a record in the stage and gives it the members of an object, or any other value as the
 * field "value".  NULL is an error in the lexer or, if that has none, a fault.
 */
extern const char *json_parse_record(JsonRecordParser *parser, const char *at, Fault *fault);

#endif
