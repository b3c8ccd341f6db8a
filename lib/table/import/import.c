/* What the importers share, and tables in both directions. */
#include "table/import/import.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "table/result.h"

enum { RECORD_VALUES = 1 << 16, IMPORT_VERSION = 1 };

int
import_hash_file(struct import_stream *stream, const char *path, struct error *err)
{
	const int fd = io_open(path, err);

	if (fd < 0)
		return -1;
	stream->sampled |= io_size(fd) > HASH_WHOLE_FILE_BYTES;
	const int status = hash_file(&stream->fingerprint, fd, path, err);
	close(fd);
	return status;
}

int
import_start(struct import_stream *stream, struct error *err)
{
	const struct import *import = stream->import;
	struct kv_header *header = &stream->header;

	if (import->places)
		kv_layout_add(&stream->layout, "place", KV_INT);
	buffer_string(&stream->layout);
	if (buffer_check(&stream->layout, err) < 0 ||
	    (stream->table = kv_declare(header, "rows", stream->layout.data, err)) == NULL ||
	    kv_set(header, "kind", "import", err) < 0 ||
	    kv_set_int(header, "import.version", IMPORT_VERSION, err) < 0 ||
	    (stream->slab > 0 && kv_set_int(header, "import.slab", (int64_t)stream->slab, err) < 0))
		return -1;
	stream->writer = kv_create(import->output, import->text, header, err);
	return stream->writer == NULL ? -1 : 0;
}

static int
add_cell(struct import_stream *stream, struct error *err)
{
	const struct kv_input input = {stream->fingerprint, stream->content, stream->import->paths,
	                               stream->writer != NULL && stream->row == 0};

	return kv_tally_add_input(&stream->header, input, stream->import->part, err);
}

int
import_start_arrays(struct import_stream *stream, struct error *err)
{
	return stream->import->part.count > 1 && add_cell(stream, err) < 0
	               ? -1
	               : import_start(stream, err);
}

int
import_end_arrays(struct import_stream *stream, struct error *err)
{
	return stream->import->part.count > 1 ? 0 : add_cell(stream, err);
}

static void
put_arrays(struct import_stream *stream, const void *const *columns, size_t first, size_t rows)
{
	for (size_t j = 0; j < stream->table->column_count - stream->import->places; j++) {
		const enum kv_type type = stream->table->columns[j].type;

		if (type == KV_INT)
			kv_put_ints(&stream->record, (const int64_t *)columns[j] + first, rows);
		else if (type == KV_F32)
			kv_put_floats(&stream->record, (const float *)columns[j] + first, rows);
		else
			kv_put_doubles(&stream->record, (const double *)columns[j] + first, rows);
	}
}

int
import_arrays(struct import_stream *stream, const void *const *columns, size_t rows,
              struct error *err)
{
	const uint64_t slab = stream->slab;

	for (size_t done = 0, size; done < rows; done += size, stream->row += size) {
		const uint64_t key = 1 + (slab > 0 ? stream->row / slab : stream->file);
		const uint64_t place =
			slab > 0 ? stream->row % slab : stream->row - stream->file_start;
		const size_t start = kv_begin(&stream->record);

		size = size_min(1 + RECORD_VALUES / stream->table->column_count, rows - done);
		size = slab > 0 ? size_min(slab - place, size) : size;
		put_arrays(stream, columns, done, size);
		if (stream->import->places)
			kv_put_runs(&stream->record, &(int64_t){(int64_t)place},
			            &(int64_t){(int64_t)size}, 1, 1);
		if (kv_end(&stream->record, start, key, stream->table, size, err) < 0)
			return -1;
		if (stream->sampled)
			stream->content = hash_bytes(stream->content, stream->record.data + start,
			                             stream->record.size - start);
		if (kv_write_all(stream->writer, &stream->record, err) < 0)
			return -1;
	}
	return 0;
}

int
import_check_slabs(uint64_t rows, uint64_t slab, struct error *err)
{
	if (slab > 0 && rows % slab != 0)
		return error_set(err,
		                 "%" PRIu64 " rows are not a whole number of slabs of %" PRIu64,
		                 rows, slab);
	return 0;
}

int
import_finish(struct import_stream *stream, int status, struct error *err)
{
	status = kv_finish(stream->writer, status, err);
	kv_header_free(&stream->header);
	buffer_free(&stream->layout);
	buffer_free(&stream->record);
	return status;
}

struct encoder {
	struct buffer record, sizes, bytes;
};

struct table_import {
	struct import_stream stream;
	struct encoder *encoders; /* one for each worker */
};

/* The first rows showed no identifier, so the column cannot become one of text any more. */
static int
check_digits(const struct table_rows *rows, size_t column, const char *name, struct error *err)
{
	const double *values = table_numbers(rows, column);

	for (size_t row = 0; row < table_row_count(rows); row++) {
		const struct table_text text = table_trim(table_texts(rows, column)[row]);
		char written[NUMBER_TEXT_MAX];

		if (!table_is_identifier(text, values[row]))
			continue;
		number_format_double(written, values[row]);
		if (!table_text_is(text, written)) {
			error_fill(err, ERROR_DATA,
			           "column '%s': %.*s would lose digits or leading zeros as a "
			           "number; keep them with --strings",
			           name, table_shown(text), text.bytes);
			return table_add_location(rows, row, err);
		}
	}
	return 0;
}

static void
put_texts(struct encoder *encoder, const struct table_text *texts, size_t count)
{
	encoder->sizes.size = encoder->bytes.size = 0;
	for (size_t row = 0; row < count; row++) {
		buffer_append(&encoder->sizes, &(int64_t){(int64_t)texts[row].size},
		              sizeof(int64_t));
		buffer_append(&encoder->bytes, texts[row].bytes, texts[row].size);
	}
	encoder->record.failed |= encoder->sizes.failed || encoder->bytes.failed;
	if (!encoder->record.failed)
		kv_put_texts(&encoder->record, BUFFER_ITEMS(&encoder->sizes, int64_t), count,
		             encoder->bytes.data);
}

static int
encode_rows(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	const struct table_import *job = context;
	const struct kv_table *table = job->stream.table;
	struct encoder *encoder = &job->encoders[worker];
	const size_t count = table_row_count(rows);

	if (count == 0)
		return 0;
	const size_t start = kv_begin(&encoder->record);
	for (size_t j = 0; j < table->column_count; j++) {
		if (table->columns[j].type == KV_TEXT)
			put_texts(encoder, table_texts(rows, j), count);
		else if (check_digits(rows, j, table->columns[j].name, err) < 0)
			return -1;
		else
			kv_put_doubles(&encoder->record, table_numbers(rows, j), count);
	}
	/* Keys rise with the place in the input, so that a sort puts parts back in order. */
	return kv_end(&encoder->record, start, 1 + (table_row_id(rows, 0) >> 16), table, count,
	              err);
}

static int
write_rows(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	const struct table_import *job = context;

	(void)rows;
	return kv_write_all(job->stream.writer, &job->encoders[worker].record, err);
}

static int
lay_out(struct table *table, struct table_words strings, struct buffer *layout, struct error *err)
{
	for (size_t j = 0; j < table_column_count(table); j++) {
		bool numbers = table_looks_numeric(table, j) && !table_holds_identifiers(table, j);

		for (size_t i = 0; i < strings.count; i++) {
			const ssize_t column = table_find(table, strings.items[i], err);

			if (column < 0)
				return -1;
			numbers &= (size_t)column != j;
		}
		table_want(table, j, numbers ? TABLE_NUMBERS | TABLE_TEXTS : TABLE_TEXTS);
		kv_layout_add(layout, table_column_name(table, j), numbers ? KV_F64 : KV_TEXT);
	}
	return 0;
}

int
import_table(const struct import *import, struct table *table, struct table_words strings,
             int threads, struct error *err)
{
	struct table_import job = {.stream = {.import = import}};
	const struct table_scan scan = {threads, import->part, 0, encode_rows, write_rows, &job};
	int status = -1;

	job.encoders = memory_zeros((size_t)threads, sizeof *job.encoders, err);
	if (job.encoders != NULL && lay_out(table, strings, &job.stream.layout, err) == 0 &&
	    import_start(&job.stream, err) == 0 && table_scan(table, &scan, err) == 0) {
		struct kv_input input = table_input(table);

		input.fingerprint = hash_text(input.fingerprint, job.stream.layout.data);
		status = kv_tally_add_input(&job.stream.header, input, import->part, err);
	}
	for (int i = 0; job.encoders != NULL && i < threads; i++) {
		buffer_free(&job.encoders[i].record);
		buffer_free(&job.encoders[i].sizes);
		buffer_free(&job.encoders[i].bytes);
	}
	free(job.encoders);
	return import_finish(&job.stream, status, err);
}

struct exporter {
	struct result *table;
	size_t width;
};

static int
export_rows(void *context, const struct source_rows *rows, int worker, struct error *err)
{
	const struct exporter *job = context;

	(void)worker;
	for (size_t row = 0; row < rows->count; row++) {
		for (size_t j = 0; j < job->width; j++) {
			char room[TABLE_NUMBER_MAX];
			const struct table_text text =
				source_plain_text(rows, j, source_texts(rows, j)[row], room);

			result_bytes(job->table, text.bytes, text.size);
		}
		if (result_end_row(job->table, err) < 0)
			return -1;
	}
	return 0;
}

int
table_export(struct source *source, const char *path, int threads, struct error *err)
{
	struct exporter job = {result_open(path, NULL, err), source_column_count(source)};

	if (job.table == NULL)
		return -1;
	for (size_t j = 0; j < job.width; j++) {
		source_want(source, j, TABLE_TEXTS);
		result_text(job.table, source_column_name(source, j));
	}
	int status = result_end_row(job.table, err);
	if (status == 0)
		status = source_scan(
			source,
			&(struct source_scan){threads, PART_WHOLE, false, NULL, export_rows, &job},
			err);
	return result_close(job.table, status, err);
}
