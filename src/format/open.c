/*
 * open.c
 *	  From a file's bytes to the reader of its format.
 *
 * Layers lie between them: a decompressor, a transcoder, and around each input whose
 * first bytes are looked at, a Lookahead that gives those bytes out again.
 */
#include <stdlib.h>

#include "codec/charset.h"
#include "codec/codec.h"
#include "format/detect.h"

/* A small file fits, and so is read in one call. */
#define HEAD_BYTES 4096

typedef struct Lookahead
{
	Input input;
	Input *source;
	size_t start;
	size_t end;
	char bytes[HEAD_BYTES];
} Lookahead;

/* A reader in the making. */
typedef struct Opening
{
	ReadRequest request; /* its input is the outermost layer so far */
	Lookahead *lookahead;
	Input *layers[MAX_DECODERS];
	int layer_count;
} Opening;

static ssize_t
lookahead_read(Input *input, char *buffer, size_t capacity, Fault *fault)
{
	Lookahead *self = (Lookahead *) input;
	size_t count = self->end - self->start;

	if (count == 0)
		return self->end < HEAD_BYTES ? 0
									  : self->source->read(self->source, buffer, capacity, fault);
	if (count > capacity)
		count = capacity;
	memcpy(buffer, self->bytes + self->start, count);
	self->start += count;
	return (ssize_t) count;
}

static void
lookahead_close(Input *input)
{
	free(input);
}

static bool
add_layer(Opening *opening, Input *layer)
{
	if (layer != NULL)
		opening->request.input = opening->layers[opening->layer_count++] = layer;
	return layer != NULL;
}

static bool
look_ahead(Opening *opening, Fault *fault)
{
	Input *source = opening->request.input;
	Lookahead *self = malloc(sizeof(Lookahead));

	if (self == NULL)
	{
		fault_out_of_memory(fault);
		return false;
	}

	ssize_t count = input_read_fully(source, self->bytes, HEAD_BYTES, fault);

	self->input = (Input){.read = lookahead_read, .close = lookahead_close, .size = source->size};
	self->source = source;
	self->start = 0;
	self->end = count < 0 ? 0 : count;
	if (self->end < HEAD_BYTES)
		self->input.size = (int64_t) self->end;
	opening->lookahead = self;
	return add_layer(opening, &self->input) && count >= 0;
}

static Head
current_head(const Opening *opening)
{
	const Lookahead *self = opening->lookahead;

	return (Head){self->bytes + self->start, self->end - self->start};
}

static bool
decompress(Opening *opening, Fault *fault)
{
	Head head = current_head(opening);
	Codec codec = codec_from_magic(head.bytes, head.length);

	if (codec == CODEC_NONE)
		return true;
	if (!add_layer(opening, codec_open_stream(codec, opening->request.input, fault)) ||
		!look_ahead(opening, fault))
		return false;

	head = current_head(opening);
	if (codec_from_magic(head.bytes, head.length) == CODEC_NONE)
		return true;
	fault_set(fault, FAULT_UNSUPPORTED, "file is compressed twice");
	return fault_hint(fault, "Decompress it once.");
}

static bool
transcode(Opening *opening, Fault *fault)
{
	Head head = current_head(opening);
	FormatKind expected = detect_expected_format(&opening->request);
	const char *encoding = charset_from_mark(head.bytes, head.length, &opening->lookahead->start);
	char declared[64];

	if (encoding == NULL)
		encoding = opening->request.options->encoding;
	if (encoding == NULL && (expected == FORMAT_XML || expected == FORMAT_AUTO) &&
		detect_xml_encoding(head, declared, sizeof(declared)))
		encoding = declared;
	if (encoding == NULL || charset_is_utf8(encoding))
		return true;
	return add_layer(opening, charset_open(encoding, opening->request.input, fault)) &&
		   look_ahead(opening, fault);
}

static bool
empty_next(Reader *reader, Batch *batch, Fault *fault)
{
	*batch = (Batch){.last = true};
	return true;
}

static void
empty_close(Reader *reader)
{
}

static Reader *
empty_open(const ReadRequest *request, Fault *fault)
{
	FormatKind format = detect_expected_format(request);

	if (!position_is_start(request->resume))
	{
		fault_set(fault, FAULT_CONTINUED, "file no longer holds what was read before");
		return NULL;
	}

	Reader *reader = malloc(sizeof(Reader));

	if (reader == NULL)
		fault_out_of_memory(fault);
	else
		*reader = (Reader){empty_next, empty_close,
						   .format = format == FORMAT_AUTO ? FORMAT_CSV : format};
	return reader;
}

static Reader *
open_text_format(Opening *opening, Fault *fault)
{
	FormatKind format;

	if (!transcode(opening, fault))
		return NULL;
	if (current_head(opening).length == 0)
		return empty_open(&opening->request, fault);
	if (!detect_text_format(&opening->request, current_head(opening), &format, fault))
		return NULL;
	if (format == FORMAT_JSON)
		return json_open(&opening->request, fault);
	if (format == FORMAT_XML)
		return xml_open(&opening->request, fault);
	if (format == FORMAT_TEXT)
		return text_open(&opening->request, fault);
	return csv_open(&opening->request, fault);
}

static bool
is_read_at_random(FormatKind format)
{
	return format == FORMAT_PARQUET || format == FORMAT_ORC;
}

static Reader *
open_at_random(const ReadRequest *request, FormatKind format, Fault *fault)
{
	return format == FORMAT_PARQUET ? parquet_open(request, fault) : orc_open(request, fault);
}

static Reader *
open_in_layers(Opening *opening, const ReadRequest *request, Fault *fault)
{
	FormatKind format;

	if (!look_ahead(opening, fault))
		return NULL;
	if (request->options->format == FORMAT_BINARY && current_head(opening).length > 0)
		return binary_open(&opening->request, fault);
	if (!decompress(opening, fault))
		return NULL;
	if (current_head(opening).length == 0)
		return empty_open(request, fault);
	if (!detect_binary_format(request, current_head(opening), &format, fault))
		return NULL;
	if (format == FORMAT_AUTO)
		return open_text_format(opening, fault);
	if (format == FORMAT_AVRO)
		return avro_open(&opening->request, fault);
	if (opening->layer_count == 1 && request->input->read_at != NULL)
		return open_at_random(request, format, fault);

	fault_set(fault, FAULT_UNSUPPORTED, "%s file is compressed as a whole", format_title(format));
	fault_hint(fault, "Decompress it; the format has compression of its own.");
	return NULL;
}

/* Looks without read(), which on an object store would begin to fetch the whole file. */
static bool
begins_with_own_magic(const ReadRequest *request, FormatKind format, bool *result, Fault *fault)
{
	const char *magic = format == FORMAT_PARQUET ? "PAR1" : "ORC";
	Input *input = request->input;
	char head[4];

	*result = false;
	if (input->read_at == NULL || input->size < (int64_t) sizeof(head))
		return true;
	if (!input->read_at(input, 0, head, sizeof(head), fault))
		return false;
	*result = memcmp(head, magic, strlen(magic)) == 0;
	return true;
}

Reader *
reader_open(const ReadRequest *request, Fault *fault)
{
	FormatKind expected = detect_expected_format(request);
	bool as_expected = false;

	if (is_read_at_random(expected) &&
		!begins_with_own_magic(request, expected, &as_expected, fault))
		return NULL;
	if (as_expected)
		return open_at_random(request, expected, fault);

	Opening opening = {.request = *request};
	Reader *reader = open_in_layers(&opening, request, fault);

	if (reader != NULL)
		memcpy(reader->decoders, opening.layers, sizeof(opening.layers));
	for (int i = opening.layer_count - 1; reader == NULL && i >= 0; i--)
		opening.layers[i]->close(opening.layers[i]);
	return reader;
}
