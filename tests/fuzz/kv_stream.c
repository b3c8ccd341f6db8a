/* Streams of either form.  What can be read must come out of the text form as it went in. */
#include <stdlib.h>

#include "fuzz.h"
#include "kv/kv.h"
#include "kv/text.h"

enum { ROWS_DECODED_MAX = 1 << 14 }; /* a few bytes may stand for millions of rows */

/* Mend the checksums of a binary stream, so that changes reach the parsers behind them. */
static void
reseal(struct buffer *stream)
{
	const size_t size = stream->size;
	size_t at = 0;

	while (size - at >= KV_MAGIC_BYTES + sizeof(struct kv_block)) {
		struct kv_block block;

		if (memcmp(stream->data + at, KV_MAGIC, KV_MAGIC_BYTES) == 0)
			at += KV_MAGIC_BYTES;
		memcpy(&block, stream->data + at, sizeof block);
		if (at == 0 || block.size > size - at - sizeof block)
			break;
		stream->size = at + sizeof block + block.size;
		kv_seal(stream, at, block.key, block.table, block.rows);
		at = stream->size;
	}
	stream->size = size;
}

/* Read a stream, and put its text form into `text`. */
static int
read_as_text(const char *path, struct buffer *text)
{
	struct error err;
	struct kv_reader *reader = kv_open((struct paths){&path, 1}, &err);
	struct buffer rows = {0};
	struct kv_batch batch = {0};
	struct kv_record record;
	uint64_t row_count = 0;
	int status;

	if (reader == NULL)
		return -1;
	struct kv_header *header = kv_header_of(reader);
	while ((status = kv_next(reader, &record, &err)) > 0) {
		row_count += record.rows;
		status = row_count > ROWS_DECODED_MAX ? -1
		                                      : kv_decode(&batch, header, &record, &err);
		if (status < 0)
			break;
		kv_format_rows(&rows, record.key, &batch);
	}
	if (status == 0) {
		IGNORE_FAILURE(kv_tally_check(header, (struct kv_demand){.coverage = KV_EVERYTHING},
		                              &err));
		kv_format_start(text, header);
		buffer_append(text, rows.data, rows.size);
		kv_format_end(text, row_count);
	}
	kv_batch_free(&batch);
	buffer_free(&rows);
	kv_close(reader);
	return status;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer stream = {0}, once = {0}, twice = {0};

	buffer_append(&stream, data, size);
	reseal(&stream);
	if (read_as_text(fuzz_file("in.kv", stream.data, stream.size), &once) == 0 &&
	    (read_as_text(fuzz_file("text.kv", once.data, once.size), &twice) < 0 ||
	     once.size != twice.size || memcmp(once.data, twice.data, once.size) != 0))
		abort();
	buffer_free(&stream);
	buffer_free(&once);
	buffer_free(&twice);
	return 0;
}
