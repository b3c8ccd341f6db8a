#include "kv/writer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/output.h"
#include "base/watch.h"
#include "kv/text.h"

struct kv_writer {
	struct output *out;
	bool text;
	const struct kv_header *header;
	struct kv_header announced; /* the facts and cells that were written at the start */
	uint64_t records, rows;
	struct kv_batch decoded;
	struct buffer lines, encoded;
};

static int
send_lines(struct kv_writer *writer, struct error *err)
{
	const size_t size = writer->lines.size;

	writer->lines.size = 0;
	if (buffer_check(&writer->lines, err) < 0)
		return -1;
	return output_write(writer->out, writer->lines.data, size, err);
}

/* Write the "#kv." lines of the start or of the end, which the binary form wraps in a block. */
static int
write_marks(struct kv_writer *writer, uint32_t block, struct error *err)
{
	struct buffer *lines = &writer->lines;

	if (!writer->text && block == KV_HEAD_BLOCK)
		buffer_append(lines, KV_MAGIC, KV_MAGIC_BYTES);
	const size_t start = writer->text ? 0 : kv_begin(lines);
	if (block == KV_HEAD_BLOCK) {
		kv_format_start(lines, writer->header);
	} else {
		kv_format_news(lines, writer->header, &writer->announced);
		kv_format_end(lines, writer->rows);
	}
	if (lines->size > KV_PAYLOAD_MAX)
		return error_set(err, "the facts take over %d bytes", KV_PAYLOAD_MAX);
	if (!writer->text)
		kv_seal(lines, start, writer->records, block, 0);
	return send_lines(writer, err);
}

struct kv_writer *
kv_create(const char *path, bool text, const struct kv_header *header, struct error *err)
{
	struct kv_writer *writer = memory_zeros(1, sizeof *writer, err);

	if (writer == NULL)
		return NULL;
	writer->header = header;
	writer->out = output_open(path, err);
	writer->text = text || (writer->out != NULL && output_is_terminal(writer->out));
	if (writer->out == NULL || kv_inherit(&writer->announced, header, err) < 0 ||
	    write_marks(writer, KV_HEAD_BLOCK, err) < 0) {
		IGNORE_FAILURE(kv_finish(writer, -1, err));
		return NULL;
	}
	return writer;
}

int
kv_write(struct kv_writer *writer, const struct kv_record *record, struct error *err)
{
	writer->records++;
	writer->rows += record->rows;
	if (!writer->text)
		return output_write(writer->out, record->bytes, record->size, err);
	if (kv_decode(&writer->decoded, writer->header, record, err) < 0)
		return -1;
	kv_format_rows(&writer->lines, record->key, &writer->decoded);
	return send_lines(writer, err);
}

int
kv_write_all(struct kv_writer *writer, struct buffer *records, struct error *err)
{
	struct kv_record record;
	int status = buffer_check(records, err);

	for (size_t at = 0; status == 0 && kv_records_next(records, &at, &record);) {
		if (writer->text) {
			status = kv_write(writer, &record, err);
		} else {
			writer->records++;
			writer->rows += record.rows;
		}
	}
	if (status == 0 && !writer->text)
		status = output_write(writer->out, records->data, records->size, err);
	records->size = 0;
	return status;
}

int
kv_write_batch(struct kv_writer *writer, uint64_t key, struct kv_batch *batch, struct error *err)
{
	if (kv_encode(batch, key, &writer->encoded, err) < 0)
		return -1;
	return kv_write_all(writer, &writer->encoded, err);
}

int
kv_finish(struct kv_writer *writer, int status, struct error *err)
{
	if (writer == NULL)
		return -1;
	if (status >= 0)
		status = watch_check(err) < 0 ? -1 : write_marks(writer, KV_END_BLOCK, err);
	status = output_close(writer->out, status, err);
	kv_header_free(&writer->announced);
	kv_batch_free(&writer->decoded);
	buffer_free(&writer->lines);
	buffer_free(&writer->encoded);
	free(writer);
	return status;
}
