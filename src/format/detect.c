/*
 * detect.c
 *	  Telling a file's format from its name and its first bytes.
 *
 * The "format" option comes first, then a binary format's magic bytes, then the extension, then how
 * the text begins.  CSV takes almost any bytes, so what is plainly something else is refused here.
 */
#include "format/detect.h"

#include <strings.h>

#include "format/csv/dialect.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define EXTENSION_SIZE 8

/* In lower case; empty if there is none, or it is longer than any that we know. */
typedef struct Extension
{
	char text[EXTENSION_SIZE];
} Extension;

static const char compression_extensions[][EXTENSION_SIZE] = {"gz",	   "gzip", "bgz", "zst", "zstd",
															  "bzip2", "bz2",  "xz",  "lz4"};

static const struct
{
	char extension[EXTENSION_SIZE];
	FormatKind format;
} format_extensions[] = {
	{"csv", FORMAT_CSV},	  {"tsv", FORMAT_CSV},		   {"psv", FORMAT_CSV},
	{"tab", FORMAT_CSV},	  {"json", FORMAT_JSON},	   {"jsonl", FORMAT_JSON},
	{"ndjson", FORMAT_JSON},  {"geojson", FORMAT_JSON},	   {"xml", FORMAT_XML},
	{"parq", FORMAT_PARQUET}, {"parquet", FORMAT_PARQUET}, {"avro", FORMAT_AVRO},
	{"orc", FORMAT_ORC},
};

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define UNPACK_HINT "Unpack it, or compress each file by itself with gzip, zstd, bzip2, xz or lz4."
#define SPREADSHEET_HINT "Save the sheet as CSV."
#define DECRYPT_HINT "Decrypt it first."
#define BINARY_HINT                                                                                \
	"Use the format \"binaryFile\" to load whole files, or \"pathGlobFilter\" to leave them out."

/* Files that we do not read.  The first match counts. */
static const struct
{
	size_t offset;
	const char *magic;
	size_t magic_length;
	const char *also_holds;
	const char *title;
	const char *hint;
} foreign_files[] = {
	{0, MAGIC("PK\3\4"), "opendocument.spreadsheet", "an OpenDocument spreadsheet",
	 SPREADSHEET_HINT},
	{0, MAGIC("PK\3\4"), "xl/", "an Excel spreadsheet (.xlsx)", SPREADSHEET_HINT},
	{0, MAGIC("PK\3\4"), "[Content_Types].xml", "an Excel spreadsheet or other Office document",
	 SPREADSHEET_HINT},
	{0, MAGIC("PK\3\4"), "docProps/", "an Excel spreadsheet or other Office document",
	 SPREADSHEET_HINT},
	{0, MAGIC("PK\3\4"), "", "a zip archive", UNPACK_HINT},
	{0, MAGIC("PK\5\6"), "", "a zip archive", UNPACK_HINT},
	{0, MAGIC("\xD0\xCF\x11\xE0"), "", "an Excel spreadsheet (.xls) or other Office document",
	 SPREADSHEET_HINT},
	{0, MAGIC("7z\xBC\xAF"), "", "a 7z archive", UNPACK_HINT},
	{0, MAGIC("Rar!\x1A"), "", "a RAR archive", UNPACK_HINT},
	{257, MAGIC("ustar\0"), "", "a tar archive", UNPACK_HINT},
	{257, MAGIC("ustar  \0"), "", "a tar archive", UNPACK_HINT},
	{0, MAGIC("\xFF\6\0\0sNaPpY"), "", "a Snappy stream", UNPACK_HINT},
	{0, MAGIC("%PDF-"), "", "a PDF document", BINARY_HINT},
	{0, MAGIC("\x89PNG"), "", "a PNG image", BINARY_HINT},
	{0, MAGIC("\xFF\xD8\xFF"), "", "a JPEG image", BINARY_HINT},
	{0, MAGIC("SQLite format 3\0"), "", "an SQLite database", "Export its tables as CSV."},
	{0, MAGIC("ARROW1\0"), "", "an Arrow file", "Save it as Parquet."},
	{0, MAGIC("PGCOPY\n\xFF"), "", "in the binary format of COPY", "Load it with COPY."},
	{0, MAGIC("Salted__"), "", "encrypted with OpenSSL", DECRYPT_HINT},
	{0, MAGIC("age-encryption.org/v1\n"), "", "encrypted with age", DECRYPT_HINT},
	{0, MAGIC("-----BEGIN PGP MESSAGE-----"), "", "encrypted with OpenPGP", DECRYPT_HINT},

	/* GnuPG's first packet: for a pass phrase, for Curve25519, and for RSA's usual sizes */
	{0, MAGIC("\x8C\x0D\4"), "", "encrypted with OpenPGP", DECRYPT_HINT},
	{0, MAGIC("\x84\x5E\3"), "", "encrypted with OpenPGP", DECRYPT_HINT},
	{0, MAGIC("\x85\1\x0C\3"), "", "encrypted with OpenPGP", DECRYPT_HINT},
	{0, MAGIC("\x85\1\x8C\3"), "", "encrypted with OpenPGP", DECRYPT_HINT},
	{0, MAGIC("\x85\2\x0C\3"), "", "encrypted with OpenPGP", DECRYPT_HINT},
};

const char *
format_title(FormatKind format)
{
	static const char *const titles[] = {
		[FORMAT_AUTO] = "data", [FORMAT_CSV] = "CSV",		  [FORMAT_JSON] = "JSON",
		[FORMAT_XML] = "XML",	[FORMAT_PARQUET] = "Parquet", [FORMAT_AVRO] = "Avro",
		[FORMAT_ORC] = "ORC",	[FORMAT_TEXT] = "text",		  [FORMAT_BINARY] = "binaryFile",
	};

	return titles[format];
}

/* Shortens "length" to what precedes the dot. */
static Extension
take_extension(const char *path, size_t *length)
{
	Extension extension = {0};
	const char *dot = memrchr(path, '.', *length);

	if (dot == NULL || (size_t) (path + *length - dot) > sizeof(extension.text))
		return extension;
	for (size_t i = 0; dot + 1 + i < path + *length; i++)
		extension.text[i] =
			(char) (dot[1 + i] >= 'A' && dot[1 + i] <= 'Z' ? dot[1 + i] | 0x20 : dot[1 + i]);
	*length = dot - path;
	return extension;
}

static bool
is_extension(Extension extension, const char known[EXTENSION_SIZE])
{
	return memcmp(extension.text, known, EXTENSION_SIZE) == 0;
}

/* Before that of a compression. */
static Extension
format_extension(const char *path)
{
	size_t length = strlen(path);
	Extension last = take_extension(path, &length);

	for (size_t i = 0; i < COUNT_OF(compression_extensions); i++)
	{
		if (is_extension(last, compression_extensions[i]))
			return take_extension(path, &length);
	}
	return last;
}

bool
detect_has_extension(const char *path, const char *extension)
{
	return path != NULL && strcmp(format_extension(path).text, extension) == 0;
}

FormatKind
detect_expected_format(const ReadRequest *request)
{
	if (request->options->format != FORMAT_AUTO || request->path == NULL)
		return request->options->format;

	Extension extension = format_extension(request->path);

	for (size_t i = 0; i < COUNT_OF(format_extensions); i++)
	{
		if (is_extension(extension, format_extensions[i].extension))
			return format_extensions[i].format;
	}
	return FORMAT_AUTO;
}

static bool
holds_at(Head head, size_t offset, const char *magic, size_t length)
{
	return head.length >= offset + length && head.bytes[offset] == magic[0] &&
		   memcmp(head.bytes + offset, magic, length) == 0;
}

static bool
refuse_foreign_file(Head head, Fault *fault)
{
	for (size_t i = 0; i < COUNT_OF(foreign_files); i++)
	{
		const char *also = foreign_files[i].also_holds;

		if (holds_at(head, foreign_files[i].offset, foreign_files[i].magic,
					 foreign_files[i].magic_length) &&
			memmem(head.bytes, head.length, also, strlen(also)) != NULL)
		{
			fault_set(fault, FAULT_UNSUPPORTED, "file is %s", foreign_files[i].title);
			return fault_hint(fault, "%s", foreign_files[i].hint);
		}
	}
	return true;
}

/* A header may begin with "ORCID" or "PARENT", so bytes that no text has must follow the magic. */
static bool
begins_as_binary(Head head)
{
	for (size_t i = 0; i < head.length && i < 64; i++)
	{
		unsigned char byte = head.bytes[i];

		if (byte < 0x1A && byte != 0x01 && (byte < '\t' || byte > '\r'))
			return true;
	}
	return false;
}

static FormatKind
format_from_magic(Head head)
{
	if (holds_at(head, 0, MAGIC("Obj\1")))
		return FORMAT_AVRO;
	if (holds_at(head, 0, MAGIC("PAR1")) || holds_at(head, 0, MAGIC("PARE")))
		return begins_as_binary(head) ? FORMAT_PARQUET : FORMAT_AUTO;
	return holds_at(head, 0, MAGIC("ORC")) && begins_as_binary(head) ? FORMAT_ORC : FORMAT_AUTO;
}

static bool
refuse_other_format(const char *found, FormatKind expected, Fault *fault)
{
	fault_set(fault, FAULT_CORRUPT, "file is %s, not %s", found, format_title(expected));
	return fault_hint(fault, "Give the right format, or choose the files with \"pathGlobFilter\".");
}

bool
detect_binary_format(const ReadRequest *request, Head head, FormatKind *format, Fault *fault)
{
	FormatKind asked = request->options->format;
	FormatKind found = format_from_magic(head);

	if (found == FORMAT_AUTO)
	{
		/* A binary format's reader says best what is wrong with a file that lacks its magic. */
		FormatKind expected = detect_expected_format(request);
		bool is_binary =
			expected == FORMAT_PARQUET || expected == FORMAT_AVRO || expected == FORMAT_ORC;

		*format = is_binary ? expected : FORMAT_AUTO;
		return refuse_foreign_file(head, fault);
	}
	*format = found;
	return asked == FORMAT_AUTO || asked == found ||
		   refuse_other_format(format_title(found), asked, fault);
}

/* Passes over white space, and then over this word if it is there in any letter case. */
static bool
take(Head *head, const char *word)
{
	size_t length = strlen(word);

	while (head->length > 0 && head->bytes[0] != '\0' && strchr(" \t\r\n", head->bytes[0]) != NULL)
		*head = (Head){head->bytes + 1, head->length - 1};
	if (head->length < length || strncasecmp(head->bytes, word, length) != 0)
		return false;
	*head = (Head){head->bytes + length, head->length - length};
	return true;
}

static bool
begins_with(Head head, const char *word)
{
	return take(&head, word);
}

/* No CSV writer begins a file like this: it would put the field in quotes. */
static bool
is_plainly_json(Head head)
{
	take(&head, "[");
	return take(&head, "{") && take(&head, "\"");
}

static bool
is_plainly_html(Head head)
{
	return begins_with(head, "<!DOCTYPE html") || begins_with(head, "<html>") ||
		   begins_with(head, "<html ");
}

/* SQL Server writes headers such as [id],[name], and stock quotes come with <DATE>,<OPEN>. */
static FormatKind
format_from_text(Head head)
{
	if (take(&head, "<"))
	{
		const char *close = memchr(head.bytes, '>', head.length);
		Head rest = {close, close == NULL ? 0 : head.length - (close - head.bytes)};

		return begins_with(rest, ">,") || begins_with(rest, ">;") ? FORMAT_CSV : FORMAT_XML;
	}
	if (take(&head, "["))
	{
		bool opens_value = head.length == 0 || strchr("{[]\"-0123456789 \r\n", head.bytes[0]);

		return opens_value ? FORMAT_JSON : FORMAT_CSV;
	}
	return take(&head, "{") ? FORMAT_JSON : FORMAT_CSV;
}

/* Spreadsheets save tables as .txt too. */
static bool
is_plain_text(const ReadRequest *request, Head head)
{
	if (request->options->header != CHOICE_UNSET)
		return false;
	return request->options->whole_text || detect_has_extension(request->path, "log") ||
		   (detect_has_extension(request->path, "txt") &&
			dialect_is_prose(request, head.bytes, head.length));
}

/* One NUL is a bad value; this many are not text at all, or are halves of UTF-16. */
static bool
is_largely_nul(Head head)
{
	size_t length = head.length < 64 ? head.length : 64;
	size_t count = 0;

	for (size_t i = 0; i < length; i++)
		count += head.bytes[i] == '\0';
	return count >= 4 && count * 3 >= length;
}

bool
detect_text_format(const ReadRequest *request, Head head, FormatKind *format, Fault *fault)
{
	const ReadOptions *options = request->options;
	bool dialect_given = options->separator != NULL || options->quote != NULL;

	if (is_largely_nul(head))
	{
		fault_set(fault, FAULT_OPTION, "file is binary, or is UTF-16 with no byte-order mark");
		return fault_hint(fault, "If it is text, set the option \"encoding\", as to UTF-16LE.");
	}

	*format = detect_expected_format(request);
	if (*format == FORMAT_AUTO && !dialect_given && !is_plainly_json(head) &&
		!begins_with(head, "<?xml ") && is_plain_text(request, head))
		*format = FORMAT_TEXT;
	if (*format == FORMAT_AUTO)
		*format = dialect_given ? FORMAT_CSV : format_from_text(head);
	if (*format != FORMAT_CSV || dialect_given)
		return true;

	if (is_plainly_json(head))
		return refuse_other_format("JSON", FORMAT_CSV, fault);
	if (is_plainly_html(head))
		return refuse_other_format("HTML", FORMAT_CSV, fault);
	return !begins_with(head, "<?xml ") || refuse_other_format("XML", FORMAT_CSV, fault);
}

bool
detect_xml_encoding(Head head, char *encoding, size_t capacity)
{
	const char *end =
		holds_at(head, 0, MAGIC("<?xml")) ? memchr(head.bytes, '>', head.length) : NULL;
	const char *name = end == NULL ? NULL : memmem(head.bytes, end - head.bytes, MAGIC("encoding"));

	if (name == NULL)
		return false;
	head = (Head){name, end - name};
	if (!take(&head, "encoding") || !take(&head, "=") || !(take(&head, "\"") || take(&head, "'")))
		return false;

	const char *close = memchr(head.bytes, head.bytes[-1], head.length);

	if (close == NULL || close == head.bytes || (size_t) (close - head.bytes) >= capacity)
		return false;
	*(char *) mempcpy(encoding, head.bytes, close - head.bytes) = '\0';

	/* Text that could be read this far as ASCII is not UTF-16, whatever it says. */
	return strncasecmp(encoding, "UTF-", 4) != 0;
}
