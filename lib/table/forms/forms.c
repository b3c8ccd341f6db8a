#include "table/forms/forms.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "kv/reader.h"

enum { START_BYTES = 256 };

struct known_form {
	const char *magic;
	const char *what; /* for the message, if it cannot be read */
	enum table_form_kind kind;
};

#define UTF16 "UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8"
#define BY_POLARS(reader)                                                                          \
	"; convert it with python3 -c 'import polars, sys; polars." reader                         \
	"(sys.argv[1]).write_csv(sys.stdout)' FILE"
#define BY_GNUMERIC "; convert it with ssconvert FILE table.csv"

#define PIPE_IN(tool) ", but only plain text is read here; pipe it in with " tool " FILE |"

static const struct known_form KNOWN[] = {
	{"\x1f\x8b", "compressed" PIPE_IN("gzip -dc"), TABLE_PACKED},
	{"\x28\xb5\x2f\xfd", "compressed" PIPE_IN("zstd -dc"), TABLE_PACKED},
	{"\x50\x2a\x4d\x18", "compressed" PIPE_IN("zstd -dc"), TABLE_PACKED}, /* by pzstd */
	{"\xfd\x37zXZ", "compressed" PIPE_IN("xz -dc"), TABLE_PACKED},
	{"BZh?1AY&SY", "compressed" PIPE_IN("bzip2 -dc"), TABLE_PACKED},
	{"BZh?\x17rE8P\x90", "compressed" PIPE_IN("bzip2 -dc"), TABLE_PACKED}, /* and empty */
	{"\x93NUMPY", "a NumPy array" PIPE_IN("kv-cat --tsv"), TABLE_NPY},
#ifdef HAVE_CFITSIO
	{"SIMPLE  =", "FITS" PIPE_IN("kv-cat --tsv"), TABLE_FITS},
#else
	{"SIMPLE  =", "FITS; install cfitsio and build again"},
#endif
#ifdef HAVE_HDF5
	{"\x89HDF\r\n", "HDF5" PIPE_IN("kv-cat --tsv"), TABLE_HDF5},
#else
	{"\x89HDF\r\n", "HDF5; install that library and build again"},
#endif
	{"\xff\xfe", UTF16},
	{"\xfe\xff", UTF16},
	{"PAR1\x15", "Parquet" BY_POLARS("read_parquet")},
	{"ARROW1", "Arrow" BY_POLARS("read_ipc")},
	{"\xff\xff\xff\xff", "an Arrow stream" BY_POLARS("read_ipc_stream")},
	{"PK\3\4", "a zip archive, which unzip -p unpacks, or a workbook" BY_GNUMERIC},
	{"\xd0\xcf\x11\xe0", "an old Excel workbook" BY_GNUMERIC}};

/* In `magic`, ? stands for any byte. */
static bool
starts_with(const char *bytes, size_t size, const char *magic)
{
	size_t at = 0;

	while (at < size && magic[at] != '\0' && (magic[at] == '?' || magic[at] == bytes[at]))
		at++;
	return magic[at] == '\0';
}

/* *known becomes NULL for text. */
static int
recognise(struct table_form *form, const struct known_form **known, struct error *err)
{
	struct input *in = &form->in;
	const ssize_t seen = input_want(in, START_BYTES, err);
	const size_t size = size_min((size_t)seen, START_BYTES);

	*known = NULL;
	if (seen <= 0)
		return (int)seen;
	for (size_t i = 0; i < COUNT_OF(KNOWN); i++)
		if (starts_with(input_bytes(in), size, KNOWN[i].magic)) {
			*known = &KNOWN[i];
			return KNOWN[i].kind == TABLE_REFUSED || form->readers == NULL
			               ? error_set(err, "%s: is %s", in->name, KNOWN[i].what)
			               : 0;
		}
	if (memchr(input_bytes(in), '\0', size) != NULL)
		return error_set(err, "%s: holds NUL bytes, so it is not a table of text",
		                 in->name);
	return 0;
}

/* The libraries of binary forms need a file in which they can seek. */
static int
copy_pipe(struct table_form *form, struct scratch *copy, struct error *err)
{
	ssize_t seen;

	while ((seen = input_want(&form->in, 1, err)) > 0) {
		if (scratch_append(copy, input_bytes(&form->in), (size_t)seen, err) < 0)
			return -1;
		input_consume(&form->in, (size_t)seen);
	}
	return seen < 0 ? -1 : table_form_check_end(form, err);
}

static int
open_records(struct table_form *form, const struct table_binary_form *binary, const char *path,
             const struct table_options *options, struct table_layout *layout, struct error *err)
{
	struct table_records *records = form->records = memory_zeros(1, sizeof *records, err);

	if (records == NULL)
		return -1;
	*records = (struct table_records){binary, form->in.name, path, .layout = layout};
	if (io_is_stdin(path) || io_size(form->in.fd) < 0) {
		if (copy_pipe(form, &records->copy, err) < 0)
			return -1;
		records->path = records->copy.path;
	}
	layout->notation = (struct table_notation){'.', false, options->missing};
	if ((records->state = memory_zeros(1, binary->state_size, err)) == NULL ||
	    binary->open(records, options->from, err) < 0)
		return -1;
	if (layout->width == 0)
		return error_set(err, "%s: has no column of numbers or text", records->name);
	layout->cells = BUFFER_ITEMS(&records->cells, struct table_cell);
	records->cells = (struct buffer){0};
	return 0;
}

static int
open_any(struct table_form *form, const char *path, const struct table_options *options,
         struct table_layout *layout, struct error *err)
{
	const struct known_form *known;

	if (recognise(form, &known, err) < 0)
		return -1;
	if (known != NULL && known->kind == TABLE_PACKED) {
		form->packed = true;
		if ((form->unpacker = form->readers->unpack_start(&form->in, err)) == NULL ||
		    recognise(form, &known, err) < 0)
			return -1;
		if ((known != NULL && known->kind == TABLE_PACKED) ||
		    kv_is_stream(&form->in, err) > 0)
			return error_set(err,
			                 "%s: holds a stream or another compressed file; "
			                 "decompress it first",
			                 form->in.name);
	}
	return known != NULL ? open_records(form, form->readers->binary[known->kind], path, options,
	                                    layout, err)
	                     : table_layout_read(layout, &form->in, options, err);
}

int
table_form_open(struct table_form *form, const char *path, const struct table_options *options,
                struct table_layout *layout, struct error *err)
{
	const int status = open_any(form, path, options, layout, err);

	/* If the file is cut, that is the cause of any other failure. */
	return table_form_check_end(form, err) < 0 || status < 0 ? -1
	                                                         : table_layout_index(layout, err);
}

int
table_form_check_end(struct table_form *form, struct error *err)
{
	struct table_unpacker *unpacker = form->unpacker;

	if (!form->in.ended || unpacker == NULL)
		return 0;
	form->unpacker = NULL;
	return form->readers->unpack_finish(unpacker, err);
}

void
table_form_close(struct table_form *form)
{
	struct table_records *records = form->records;
	struct error ignored;

	input_close(&form->in);
	if (form->unpacker != NULL)
		IGNORE_FAILURE(form->readers->unpack_finish(form->unpacker, &ignored));
	if (records != NULL) {
		if (records->state != NULL)
			records->form->close(records->state);
		free(records->state);
		buffer_free(&records->cells);
		scratch_close(&records->copy);
		free(records);
	}
	*form = (struct table_form){.in.fd = -1, .readers = form->readers};
}
