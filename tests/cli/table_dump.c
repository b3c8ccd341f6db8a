/* Print a table as the reader sees it: numeric columns as numbers, the others as text. */
#include "common/table_options.h"
#include "table/reader.h"
#include "table/result.h"

struct dump {
	struct table *table;
	struct result *out;
	bool as_text;
};

static bool
is_numeric(const struct dump *dump, size_t column)
{
	return !dump->as_text && table_looks_numeric(dump->table, column);
}

static int
print_rows(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	const struct dump *dump = context;

	(void)worker;
	for (size_t i = 0; i < table_row_count(rows); i++) {
		for (size_t j = 0; j < table_column_count(dump->table); j++) {
			if (is_numeric(dump, j)) {
				result_double(dump->out, table_numbers(rows, j)[i]);
				continue;
			}
			const struct table_text field = table_texts(rows, j)[i];
			const struct table_text text = dump->as_text ? field : table_trim(field);
			result_bytes(dump->out, text.bytes, text.size);
		}
		if (result_end_row(dump->out, err) < 0)
			return -1;
	}
	return 0;
}

int
main(int argc, char **argv)
{
	struct table_options reading = {0};
	struct dump dump = {0};
	struct table_scan scan = {.give = print_rows, .context = &dump};
	int64_t chunk = 0;
	bool load = false;
	const struct cli_option options[] = {
		CLI_TABLE_OPTIONS(&reading),
		CLI_TABLE_FROM(&reading),
		CLI_FLAG(0, "verbatim", &dump.as_text, "print every field unchanged"),
		CLI_FLAG(0, "load", &load, "load the table whole"),
		CLI_COUNT(0, "chunk", &chunk, "bytes in a chunk"),
		CLI_PART(&scan.part),
		CLI_THREADS(&scan.threads),
		CLI_END};
	const struct cli_command command = {"table_dump", "[FILE]...", "Print a table.", "",
	                                    options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct error err;

	dump.table = table_open(paths, &reading, &err);
	if (dump.table == NULL || (dump.out = result_open(NULL, NULL, &err)) == NULL)
		cli_die(&err);
	for (size_t j = 0; j < table_column_count(dump.table); j++) {
		result_text(dump.out, table_column_name(dump.table, j));
		table_want(dump.table, j, is_numeric(&dump, j) ? TABLE_NUMBERS : TABLE_TEXTS);
	}
	cli_check(result_end_row(dump.out, &err), &err);
	scan.chunk_bytes = (size_t)chunk;
	if (load) {
		const struct table_rows *rows = table_load(dump.table, &err);

		cli_check(rows == NULL ? -1 : print_rows(&dump, rows, 0, &err), &err);
	} else {
		cli_check(table_scan(dump.table, &scan, &err), &err);
	}
	cli_check(result_close(dump.out, 0, &err), &err);
	table_close(dump.table);
	return cli_finish();
}
