#include "kv/record.h"

#include <inttypes.h>

#include "base/cpu.h"
#include "base/hash.h"

/* The first byte of an int column is a width, or one of these. */
enum { RUNS_OF_EQUALS = 16, RUNS_THAT_RISE = 17 };

struct cursor {
	const char *at, *end;
};

struct kv_record
kv_record_at(const char *bytes)
{
	struct kv_block block;

	memcpy(&block, bytes, sizeof block);
	return (struct kv_record){block.key, block.table, block.rows, bytes,
	                          sizeof block + block.size};
}

bool
kv_records_next(const struct buffer *records, size_t *offset, struct kv_record *record)
{
	if (*offset >= records->size)
		return false;
	*record = kv_record_at(records->data + *offset);
	*offset += record->size;
	return true;
}

size_t
kv_begin(struct buffer *out)
{
	const size_t start = out->size;

	buffer_extend(out, sizeof(struct kv_block));
	return start;
}

static char *
put_packed_head(struct buffer *out, int64_t base, size_t width, size_t count)
{
	char *room = buffer_extend(out, 1 + sizeof base + width * count);

	if (room == NULL)
		return NULL;
	room[0] = (char)width;
	memcpy(room + 1, &base, sizeof base);
	return room + 1 + sizeof base;
}

static size_t
width_of(const int64_t *values, size_t count, int64_t *base)
{
	int64_t least = count > 0 ? values[0] : 0, most = least;

	for (size_t i = 0; i < count; i++) {
		least = values[i] < least ? values[i] : least;
		most = values[i] > most ? values[i] : most;
	}
	const uint64_t span = (uint64_t)most - (uint64_t)least;
	*base = least;
	return span == 0            ? 0
	       : span <= UINT8_MAX  ? 1
	       : span <= UINT16_MAX ? 2
	       : span <= UINT32_MAX ? 4
	                            : 8;
}

static void
put_packed(struct buffer *out, const int64_t *values, size_t count)
{
	int64_t base;
	const size_t width = width_of(values, count, &base);
	char *room = put_packed_head(out, base, width, count);

	/* Each store is 8 bytes wide; the next one, or the buffer's slack, takes the excess. */
	for (size_t i = 0; room != NULL && width > 0 && i < count; i++) {
		const uint64_t offset = (uint64_t)values[i] - (uint64_t)base;

		memcpy(room + i * width, &offset, sizeof offset);
	}
}

void *
kv_put_offsets(struct buffer *out, int64_t base, size_t width, size_t rows)
{
	return put_packed_head(out, base, width, rows);
}

void
kv_put_constant(struct buffer *out, int64_t value)
{
	put_packed_head(out, value, 0, 0);
}

void
kv_put_runs(struct buffer *out, const int64_t *firsts, const int64_t *lengths, size_t runs,
            int step)
{
	const uint32_t count = (uint32_t)runs;

	buffer_char(out, step == 0 ? RUNS_OF_EQUALS : RUNS_THAT_RISE);
	buffer_append(out, &count, sizeof count);
	put_packed(out, firsts, runs);
	put_packed(out, lengths, runs);
}

static bool
continues_run(const int64_t *values, size_t row, int step)
{
	return row > 0 && (uint64_t)values[row] - (uint64_t)values[row - 1] == (uint64_t)step;
}

static void
put_as_runs(struct buffer *out, const int64_t *values, size_t rows, size_t runs, int step)
{
	struct buffer scratch = {0};
	int64_t *firsts = buffer_zeros(&scratch, 2 * runs, sizeof *firsts);

	if (firsts == NULL) {
		put_packed(out, values, rows);
		return;
	}
	int64_t *lengths = firsts + runs;
	for (size_t row = 0, run = 0; row < rows; row++) {
		if (!continues_run(values, row, step))
			firsts[run++] = values[row];
		lengths[run - 1]++;
	}
	kv_put_runs(out, firsts, lengths, runs, step);
	buffer_free(&scratch);
}

void
kv_put_ints(struct buffer *out, const int64_t *values, size_t rows)
{
	size_t runs[2] = {0, 0};

	for (size_t row = 0; row < rows; row++) {
		runs[0] += !continues_run(values, row, 0);
		runs[1] += !continues_run(values, row, 1);
	}
	const int step = runs[1] < runs[0];
	/* A run takes at most five times the bytes of a value, after 14 more of head. */
	if (runs[0] > 1 && 5 * runs[step] + 14 < rows)
		put_as_runs(out, values, rows, runs[step], step);
	else
		put_packed(out, values, rows);
}

void
kv_put_doubles(struct buffer *out, const double *values, size_t rows)
{
	buffer_append(out, values, rows * sizeof *values);
}

void
kv_put_floats(struct buffer *out, const float *values, size_t rows)
{
	buffer_append(out, values, rows * sizeof *values);
}

void
kv_put_texts(struct buffer *out, const int64_t *sizes, size_t rows, const char *bytes)
{
	size_t total = 0;

	for (size_t row = 0; row < rows; row++)
		total += (size_t)sizes[row];
	put_packed(out, sizes, rows);
	buffer_append(out, bytes, total);
}

static uint64_t
checksum_of(const char *block, size_t size)
{
	return hash_bytes(0, block + sizeof(uint64_t), size - sizeof(uint64_t));
}

void
kv_seal(struct buffer *out, size_t start, uint64_t key, uint32_t table, uint32_t rows)
{
	if (out->failed)
		return;
	const size_t size = out->size - start;
	const struct kv_block block = {0, key, (uint32_t)(size - sizeof block), rows, table};

	memcpy(out->data + start, &block, sizeof block);
	const uint64_t checksum = checksum_of(out->data + start, size);
	memcpy(out->data + start, &checksum, sizeof checksum);
}

bool
kv_is_intact(const struct kv_record *record)
{
	const uint64_t checksum = checksum_of(record->bytes, record->size);

	return memcmp(record->bytes, &checksum, sizeof checksum) == 0;
}

static int
check_values(const struct kv_table *table, uint64_t rows, struct error *err)
{
	if (rows * table->column_count > KV_VALUES_MAX)
		return error_set(err, "a record of table %s holds over %d values", table->name,
		                 KV_VALUES_MAX);
	return 0;
}

int
kv_end(struct buffer *out, size_t start, uint64_t key, const struct kv_table *table, size_t rows,
       struct error *err)
{
	if (out->failed)
		return error_memory(err);
	if (key == 0 || key > KV_KEY_MAX)
		return error_set(err, "key %" PRIu64 " is not from 1 to 2^53", key);
	if (rows > KV_ROWS_MAX || out->size - start - sizeof(struct kv_block) > KV_PAYLOAD_MAX)
		return error_set(err, "a record of table %s is past %d rows or %d bytes",
		                 table->name, KV_ROWS_MAX, KV_PAYLOAD_MAX);
	if (check_values(table, rows, err) < 0)
		return -1;
	if (rows == 0)
		out->size = start;
	else
		kv_seal(out, start, key, table->index, (uint32_t)rows);
	return 0;
}

static const char *
take(struct cursor *cursor, size_t size)
{
	if (size > (size_t)(cursor->end - cursor->at))
		return NULL;
	cursor->at += size;
	return cursor->at - size;
}

static bool
take_packed(struct cursor *cursor, size_t count, struct kv_packed *packed)
{
	const char *head = take(cursor, 1 + sizeof packed->base);

	if (head == NULL)
		return false;
	packed->width = (unsigned char)head[0];
	packed->count = count;
	memcpy(&packed->base, head + 1, sizeof packed->base);
	packed->bytes = take(cursor, packed->width * count);
	return packed->bytes != NULL && packed->width <= 8 &&
	       (packed->width & (packed->width - 1)) == 0;
}

/* The total of sizes that are each from `least` to KV_PAYLOAD_MAX, or SIZE_MAX. */
static size_t
total_of(const struct kv_packed *sizes, int64_t least)
{
	size_t total = 0;

	for (size_t i = 0; i < sizes->count; i++) {
		const int64_t size = kv_packed_at(sizes, i);

		if (size < least || size > KV_PAYLOAD_MAX)
			return SIZE_MAX;
		total += (size_t)size;
	}
	return total;
}

static bool
take_ints(struct cursor *cursor, size_t rows, struct kv_view *view)
{
	uint32_t runs;

	view->in_runs = cursor->at < cursor->end &&
	                (*cursor->at == RUNS_OF_EQUALS || *cursor->at == RUNS_THAT_RISE);
	if (!view->in_runs)
		return take_packed(cursor, rows, &view->values);
	const char *head = take(cursor, 1 + sizeof runs);
	if (head == NULL)
		return false;
	view->step = head[0] == RUNS_THAT_RISE;
	memcpy(&runs, head + 1, sizeof runs);
	return runs <= rows && take_packed(cursor, runs, &view->values) &&
	       take_packed(cursor, runs, &view->lengths) && total_of(&view->lengths, 1) == rows;
}

static bool
take_column(struct cursor *cursor, enum kv_type type, size_t rows, struct kv_view *view)
{
	*view = (struct kv_view){0};
	if (type == KV_INT)
		return take_ints(cursor, rows, view);
	if (type != KV_TEXT)
		view->bytes =
			take(cursor, rows * (type == KV_F64 ? sizeof(double) : sizeof(float)));
	else if (take_packed(cursor, rows, &view->values))
		view->bytes = take(cursor, total_of(&view->values, 0));
	return view->bytes != NULL;
}

int
kv_view(const struct kv_record *record, const struct kv_table *table, struct kv_view *views,
        struct error *err)
{
	struct cursor cursor = {record->bytes + sizeof(struct kv_block),
	                        record->bytes + record->size};
	bool sound = record->table == table->index;

	if (check_values(table, record->rows, err) < 0)
		return -1;
	for (size_t i = 0; sound && i < table->column_count; i++)
		sound = take_column(&cursor, table->columns[i].type, record->rows, &views[i]);
	if (!sound || cursor.at != cursor.end)
		return error_set(err,
		                 "key %" PRIu64 ": a record does not hold the columns of table %s",
		                 record->key, table->name);
	return 0;
}

/* With a constant `width`, the compiler makes a vector loop of this. */
ALWAYS_INLINE void
unpack(struct kv_packed packed, size_t width, int64_t *restrict values)
{
	packed.width = width;
	for (size_t row = 0; row < packed.count; row++)
		values[row] = kv_packed_at(&packed, row);
}

void
kv_view_ints(const struct kv_view *view, int64_t *values)
{
	const struct kv_packed packed = view->values;

	if (!view->in_runs) {
		if (packed.width == 2)
			unpack(packed, 2, values);
		else
			unpack(packed, packed.width, values);
		return;
	}
	for (size_t run = 0; run < packed.count; run++) {
		const uint64_t first = (uint64_t)kv_packed_at(&packed, run);
		const uint64_t length = (uint64_t)kv_packed_at(&view->lengths, run);

		for (uint64_t i = 0; i < length; i++)
			*values++ = (int64_t)(first + i * (uint64_t)view->step);
	}
}
