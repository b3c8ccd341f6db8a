/* Writing the long arrays of the sums stream. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"
#include "xpcs/corr/sums.h"
#include "xpcs/norm/products.h"

enum { RECORD_CELLS = 1 << 17 };

/* Some rows of the triangle on their way into a record. */
struct strip {
	size_t first, end;
	struct buffer values, cols, runs, record;
};

struct emission {
	double *triangle;
	size_t frames;
	uint64_t key;
	const struct kv_table *table;
	struct kv_writer *writer;
	size_t next_row;
	struct strip *strips;
};

static int
take_strip(void *context, int worker, struct error *err)
{
	struct emission *emission = context;
	struct strip *strip = &emission->strips[worker];
	const size_t frames = emission->frames;

	(void)err;
	strip->first = emission->next_row;
	for (size_t cells = 0; cells < RECORD_CELLS && emission->next_row < frames;
	     emission->next_row++)
		cells += frames - emission->next_row;
	strip->end = emission->next_row;
	return strip->end > strip->first;
}

/* Full rows cost 4 bytes a cell, as their columns are runs; mostly empty ones list the rest. */
static int
encode_strip(void *context, int worker, struct error *err)
{
	const struct emission *emission = context;
	struct strip *strip = &emission->strips[worker];
	const size_t frames = emission->frames, rows = strip->end - strip->first;
	const size_t size =
		xpcs_triangle_row(frames, strip->end) - xpcs_triangle_row(frames, strip->first);
	double *cells = emission->triangle + xpcs_triangle_row(frames, strip->first);
	float *values = buffer_array(&strip->values, size, sizeof *values);
	int64_t *cols = buffer_array(&strip->cols, size, sizeof *cols);
	int64_t *firsts = buffer_array(&strip->runs, 2 * rows, sizeof *firsts);
	size_t lit = 0, count = 0, runs = 0;

	if (values == NULL || cols == NULL || firsts == NULL)
		return error_memory(err);
	int64_t *lengths = firsts + rows;
	for (size_t i = 0; i < size; i++)
		lit += cells[i] != 0;
	const bool full = 2 * lit > size;
	for (size_t row = strip->first; row < strip->end; row++) {
		const double *cell = emission->triangle + xpcs_triangle_row(frames, row) - row;
		const size_t before = count;

		for (size_t col = row; col < frames; col++) {
			values[count] = (float)cell[col];
			cols[count] = (int64_t)col;
			count += full | (cell[col] != 0);
		}
		firsts[runs] = (int64_t)row;
		lengths[runs] = (int64_t)(count - before);
		runs += count > before;
	}
	memset(cells, 0, size * sizeof *cells);

	const size_t start = kv_begin(&strip->record);
	kv_put_runs(&strip->record, firsts, lengths, runs, 0);
	if (full)
		kv_put_runs(&strip->record, firsts, lengths, runs, 1);
	else
		kv_put_ints(&strip->record, cols, count);
	kv_put_floats(&strip->record, values, count);
	return kv_end(&strip->record, start, emission->key, emission->table, count, err);
}

static int
give_strip(void *context, int worker, struct error *err)
{
	const struct emission *emission = context;

	return kv_write_all(emission->writer, &emission->strips[worker].record, err);
}

int
xpcs_sums_write_triangle(struct kv_writer *writer, uint64_t key, const struct kv_table *table,
                         double *triangle, size_t frames, int threads, struct error *err)
{
	static const struct conveyor steps = {take_strip, encode_strip, give_strip};
	struct emission emission = {NULL,
	                            frames,
	                            key,
	                            table,
	                            writer,
	                            0,
	                            memory_zeros((size_t)threads, sizeof(struct strip), err)};

	if (emission.strips == NULL)
		return -1;
	emission.triangle = triangle;
	const int status = threads_convey(threads, &steps, &emission, err);
	for (struct strip *strip = emission.strips; strip < emission.strips + threads; strip++) {
		buffer_free(&strip->values);
		buffer_free(&strip->cols);
		buffer_free(&strip->runs);
		buffer_free(&strip->record);
	}
	free(emission.strips);
	return status;
}

int
xpcs_sums_write_series(struct kv_writer *writer, uint64_t key, const struct kv_table *table,
                       double *series, size_t frames, struct error *err)
{
	struct buffer record = {0};
	int status = 0;

	for (size_t first = 0; status == 0 && first < frames; first += RECORD_CELLS) {
		const size_t count = frames - first < RECORD_CELLS ? frames - first : RECORD_CELLS;
		const size_t start = kv_begin(&record);

		kv_put_runs(&record, &(int64_t){(int64_t)first}, &(int64_t){(int64_t)count}, 1, 1);
		kv_put_doubles(&record, series + first, count);
		status = kv_end(&record, start, key, table, count, err) < 0
		                 ? -1
		                 : kv_write_all(writer, &record, err);
	}
	memset(series, 0, frames * sizeof *series);
	buffer_free(&record);
	return status;
}
