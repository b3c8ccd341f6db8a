#include "kv/copy.h"

#include <inttypes.h>

#include "base/output.h"
#include "kv/kv.h"
#include "kv/text.h"

struct census {
	uint64_t records, rows, bytes;
};

int
kv_copy(struct kv_reader *reader, const char *path, bool text, struct error *err)
{
	struct kv_writer *writer = kv_create(path, text, kv_header_of(reader), err);
	struct kv_record record;
	int status = writer == NULL ? -1 : 0;

	while (status == 0 && (status = kv_next(reader, &record, err)) > 0)
		status = kv_write(writer, &record, err);
	return kv_finish(writer, status, err);
}

static int
take_census(struct kv_reader *reader, struct census *tables, bool *sorted, struct error *err)
{
	struct kv_batch batch = {0};
	struct kv_record record;
	uint64_t last_key = 0;
	int status = 0;

	while (status == 0 && (status = kv_next(reader, &record, err)) > 0) {
		tables[record.table].records++;
		tables[record.table].rows += record.rows;
		tables[record.table].bytes += record.size;
		*sorted &= record.key >= last_key;
		last_key = record.key;
		status = kv_decode(&batch, kv_header_of(reader), &record, err);
	}
	kv_batch_free(&batch);
	return status;
}

/* Turn each "#kv.name=value" line into a row. */
static void
tabulate_marks(struct buffer *rows, const char *marks)
{
	while (*marks != '\0') {
		const char *name = marks + strlen(KV_LINE_PREFIX), *equals = strchr(name, '=');

		marks = strchr(equals, '\n') + 1;
		buffer_append(rows, name, (size_t)(equals - name));
		buffer_char(rows, '\t');
		buffer_append(rows, equals + 1, (size_t)(marks - equals - 1));
	}
}

int
kv_describe(struct kv_reader *reader, const char *path, struct error *err)
{
	const struct kv_header *header = kv_header_of(reader);
	struct census tables[KV_TABLES_MAX] = {0};
	struct buffer marks = {0}, rows = {0};
	bool sorted = true;

	if (take_census(reader, tables, &sorted, err) < 0)
		return -1;
	buffer_text(&rows, "name\tvalue\n");
	kv_format_start(&marks, header);
	if (!marks.failed)
		tabulate_marks(&rows, buffer_string(&marks));
	for (size_t i = 0; i < kv_table_count(header); i++) {
		const char *name = kv_table_at(header, i)->name;

		buffer_printf(&rows,
		              "records.%s\t%" PRIu64 "\nrows.%s\t%" PRIu64 "\nbytes.%s\t%" PRIu64
		              "\n",
		              name, tables[i].records, name, tables[i].rows, name, tables[i].bytes);
	}
	buffer_printf(&rows, "sorted\t%s\n", sorted ? "yes" : "no");

	struct output *out = output_open(path, err);
	int status = out == NULL ? -1 : marks.failed || rows.failed ? error_memory(err) : 0;
	if (status == 0)
		status = output_write(out, rows.data, rows.size, err);
	buffer_free(&marks);
	buffer_free(&rows);
	return output_close(out, status, err);
}
