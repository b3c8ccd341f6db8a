/* A mapper for the tests: row i has the key i * 7 % 50 + 1, the count i and the share i / 4. */
#include "common/cli.h"
#include "kv/kv.h"

enum { KEYS = 50 };

static int
write_rows(struct kv_writer *writer, const struct kv_table *table, uint64_t start, uint64_t end,
           struct error *err)
{
	struct kv_batch batch = {0};
	int status = kv_batch_start(&batch, table, err);

	for (uint64_t i = start; status == 0 && i < end; i++) {
		kv_add_int(&batch, (int64_t)i);
		kv_add_real(&batch, (double)i / 4);
		status = kv_write_batch(writer, i * 7 % KEYS + 1, &batch, err);
	}
	kv_batch_free(&batch);
	return status;
}

int
main(int argc, char **argv)
{
	struct part part;
	int64_t rows = 1000;
	bool text = false;
	const struct cli_option options[] = {CLI_PART(&part), CLI_TEXT_FORM(&text),
	                                     CLI_INT(0, "rows", &rows, "also names the source"),
	                                     CLI_END};
	const struct cli_command command = {"kv_mapper", NULL, "Map numbers.", "kv_mapper",
	                                    options};
	struct kv_header header = {0};
	struct error err;

	cli_parse(argc, argv, &command);
	const uint64_t start = io_part_start(part, (uint64_t)rows),
		       end = io_part_end(part, (uint64_t)rows);
	const struct kv_table *table = kv_declare(&header, "row", "count:int,share:f64", &err);
	cli_check(table == NULL ? -1 : kv_set(&header, "kind", "test", &err), &err);
	struct kv_writer *writer = kv_create(NULL, text, &header, &err);
	cli_check(writer == NULL ? -1 : write_rows(writer, table, start, end, &err), &err);
	cli_check(kv_add(&header, "test.rows", (int64_t)(end - start), &err), &err);
	cli_check(kv_raise(&header, "test.end", (int64_t)end, &err), &err);
	cli_check(kv_finish(writer, kv_tally_add(&header, (uint64_t)rows, part, &err), &err), &err);
	kv_header_free(&header);
	return cli_finish();
}
