/* kv-cat: join, convert, check and describe streams; import tables and arrays as streams. */
#include <math.h>
#include <unistd.h>

#include "common/table_options.h"
#include "kv/copy.h"
#include "table/import/import.h"
#include "table/result.h"

static const char *const TABLE_OPTIONS[] = {
	"import",    "strings", "separator", "decimal",    "header", "no-header", "skip", "pad",
	"no-quotes", "where",   "missing",   "keep-total", "quotes", "from",      NULL};

static struct {
	struct import import;
	struct source_options source;
	struct cli_list strings, sets;
	const char *raw;
	int64_t offset;
	bool binary, describe, tsv, as_table;
	int threads;
} given;

/* The first of these options that was given, or NULL. */
static const char *
first_given(const char *const *options)
{
	while (*options != NULL && !cli_given(*options))
		options++;
	return *options;
}

static void
refuse(const char *input, const char *const *options)
{
	if (first_given(options) != NULL)
		cli_misuse("--%s is not for %s", first_given(options), input);
}

#define REFUSE(input, ...) refuse(input, (const char *const[]){__VA_ARGS__, NULL})

static int
export_rows(struct error *err)
{
	REFUSE("--tsv", "raw", "dataset", "slab", "places", "part", "strings", "import");
	struct source *source = source_open(given.import.paths, &given.source, err);
	const int status =
		source == NULL ? -1 : table_export(source, given.import.output, given.threads, err);

	source_close(source);
	return status;
}

static int
import_sets(struct error *err)
{
#ifdef HAVE_HDF5
	return import_hdf5(&given.import, (struct table_words){given.sets.items, given.sets.count},
	                   err);
#else
	return error_misuse(err,
	                    "this build cannot read HDF5; install the library and build again");
#endif
}

static int
copy_stream(struct input *first, struct error *err)
{
	struct kv_reader *reader = kv_open_peeked(first, given.import.paths, err);

	if (reader == NULL)
		return -1;
	refuse("a stream", TABLE_OPTIONS);
	REFUSE("a stream", "part");
	if (given.describe)
		result_warn_of_ending(given.import.output);
	const int status = given.describe
	                           ? kv_describe(reader, given.import.output, err)
	                           : kv_copy(reader, given.import.output, given.import.text, err);
	kv_close(reader);
	return status;
}

/* Rows without a header may be a stream that has lost its # lines, so they must be asked for. */
static int
import_rows(struct input *first, struct error *err)
{
	static const char HDF5_MAGIC[] = "\211HDF\r\n";
	const char *name = first->name;
	const bool is_hdf5 = first->window.size >= strlen(HDF5_MAGIC) &&
	                     memcmp(input_bytes(first), HDF5_MAGIC, strlen(HDF5_MAGIC)) == 0;
	const bool asked = first_given(TABLE_OPTIONS) != NULL;
	struct table *table =
		table_open_peeked(first, given.import.paths, &given.source.table, err);
	int status = -1;

	if (table == NULL && is_hdf5 && !asked)
		return import_sets(err); /* which lists the data sets */
	if (table != NULL && (asked || table_has_header(table) || table_is_binary(table)))
		status =
			import_table(&given.import, table,
		                     (struct table_words){given.strings.items, given.strings.count},
		                     given.threads, err);
	else if (table != NULL)
		error_fill(err, ERROR_DATA,
		           "%s: is not a Sluice stream (text must keep its #kv. lines, in front), "
		           "nor plainly a "
		           "table with a header; see --import and --raw",
		           name);
	table_close(table);
	return status;
}

static int
read_by_content(struct error *err)
{
	struct input first;
	int is_stream;

	if (input_open(&first, given.import.paths.names[0], err) < 0 ||
	    (is_stream = kv_is_stream(&first, err)) < 0)
		return -1;
	REFUSE("streams and tables", "slab", "places");
	return is_stream || given.describe || first.window.size == 0 ? copy_stream(&first, err)
	                                                             : import_rows(&first, err);
}

static int
parse_offset(const char *text, void *target, struct error *err)
{
	struct quantity size;

	if (quantity_parse(text, QUANTITY_BYTES | QUANTITY_BARE, &size, err) < 0)
		return -1;
	if (size.value < 0 || size.value > 0x1p53 || size.value != floor(size.value))
		return error_set(err, "expected a whole number from 0 of bytes, such as 128 or 4K");
	*(int64_t *)target = (int64_t)size.value;
	return 0;
}

int
main(int argc, char **argv)
{
	const struct cli_option options[] = {
		CLI_TEXT_FORM(&given.import.text),
		CLI_FLAG(0, "binary", &given.binary,
	                 "write the binary form (default, except on a terminal)"),
		CLI_FLAG(0, "describe", &given.describe,
	                 "check the stream and list its tables and facts"),
		CLI_FLAG(0, "tsv", &given.tsv, "write the rows as a plain table"),
		CLI_TEXT(0, "from", "TABLE", &given.source.stream_table,
	                 "which table of a FITS or HDF5 file, or with --tsv of a stream"),
		CLI_INCOMPLETE(&given.source.incomplete),
		CLI_LIST(0, "dataset", "[NAME=]PATH", &given.sets,
	                 "import an HDF5 data set as a column; may be repeated"),
		CLI_TEXT(0, "raw", "FIELDS", &given.raw, "import raw rows, such as u:f32,v:f32"),
		CLI_CUSTOM(0, "offset", "SIZE", parse_offset, &given.offset,
	                   "with --raw: the rows start after so many bytes"),
		CLI_COUNT(0, "slab", &given.import.slab,
	                  "of arrays: N rows make a time step and share a key"),
		CLI_FLAG(0, "places", &given.import.places,
	                 "of arrays: add each row's place in its slab"),
		CLI_FLAG(0, "import", &given.as_table, "import a table even if it has no header"),
		CLI_LIST(0, "strings", "COLUMN", &given.strings,
	                 "import this column as text; may be repeated"),
		CLI_TABLE_OPTIONS(&given.source.table),
		CLI_PART(&given.import.part),
		CLI_THREADS(&given.threads),
		CLI_OUTPUT(&given.import.output, "write to FILE"),
		CLI_END};
	const struct cli_command command = {
		"kv-cat", "[FILE]...",
		"Join, convert, check and describe streams; import tables, HDF5 and raw arrays.",
		"kv-cat --text events.kv | head", options};
	struct error err;

	given.import.paths = cli_parse(argc, argv, &command);
	if (given.import.text + given.binary + given.describe + given.tsv > 1)
		cli_misuse("choose one of --text, --binary, --describe and --tsv");
	if (given.binary && given.import.output == NULL && isatty(STDOUT_FILENO))
		cli_misuse("a terminal cannot show the binary form");
	if (!given.tsv)
		REFUSE("any output but --tsv", "incomplete");
	given.source.table.from = given.source.stream_table;
	if (given.raw == NULL)
		REFUSE("any input but --raw", "offset");
	if (given.raw != NULL || given.sets.count > 0) {
		refuse("arrays", TABLE_OPTIONS);
		REFUSE(given.raw != NULL ? "--raw" : "--dataset", "describe",
		       given.raw != NULL ? "dataset" : "raw");
	}
	cli_check(given.tsv              ? export_rows(&err)
	          : given.raw != NULL    ? import_raw(&given.import, given.raw, given.offset, &err)
	          : given.sets.count > 0 ? import_sets(&err)
	                                 : read_by_content(&err),
	          &err);
	return cli_finish();
}
