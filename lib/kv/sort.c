#include "base/output.h"
#include "base/report.h"
#include "kv/kv.h"
#include "kv/shuffle.h"

enum { PROGRESS_RECORDS = 4096 };

int
kv_load_records(struct kv_reader *reader, struct sorter *sorter, struct error *err)
{
	struct kv_record record;
	int status;

	while ((status = kv_next(reader, &record, err)) > 0)
		if (sorter_add(sorter,
		               (struct sorter_item){record.key, record.bytes, record.size, 0},
		               err) < 0)
			return -1;
	return status;
}

static int
sort_stream(struct kv_reader *reader, struct sorter *sorter, struct kv_destination to,
            struct error *err)
{
	struct sorter_item item;
	uint64_t written = 0;

	if (kv_load_records(reader, sorter, err) < 0)
		return -1;
	struct kv_writer *writer = kv_create(to.path, to.text, kv_header_of(reader), err);
	int status = writer == NULL ? -1 : 0;
	while (status == 0 && (status = sorter_next(sorter, &item, err)) > 0) {
		const struct kv_record record = kv_record_at(item.bytes);

		status = kv_write(writer, &record, err);
		if (++written % PROGRESS_RECORDS == 0 && to.path != NULL)
			report_progress("records", written, 0);
	}
	return kv_finish(writer, status, err);
}

static int
sort_pairs(struct kv_either *input, struct sorter *sorter, const char *path, struct error *err)
{
	struct output *out = output_open(path, err);
	struct sorter_item pair;
	bool any = false;
	int status = out == NULL ? -1 : 0;

	while (status == 0 && (status = kv_next_pair(input, &pair, err)) > 0)
		status = sorter_add(sorter, pair, err);
	while (status == 0 && (status = sorter_next(sorter, &pair, err)) > 0) {
		any = true;
		status = output_write(out, pair.bytes, pair.size, err) < 0
		                 ? -1
		                 : output_write(out, "\n", 1, err);
	}
	/* No pairs is a blank line: no bytes at all would look like a failed program. */
	if (status == 0 && !any)
		status = output_write(out, "\n", 1, err);
	return output_close(out, status, err);
}

int
kv_sort(struct kv_either *input, size_t memory, struct kv_destination to, struct error *err)
{
	struct sorter *sorter = sorter_create(memory, err);

	if (sorter == NULL)
		return -1;
	const int status = input->stream != NULL ? sort_stream(input->stream, sorter, to, err)
	                                         : sort_pairs(input, sorter, to.path, err);
	sorter_free(sorter);
	return status;
}
