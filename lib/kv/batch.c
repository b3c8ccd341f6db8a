#include "kv/batch.h"

#include <assert.h>

static struct kv_values *
column_at(const struct kv_batch *batch, size_t column)
{
	return BUFFER_ITEMS(&batch->columns, struct kv_values) + column;
}

int
kv_batch_start(struct kv_batch *batch, const struct kv_table *table, struct error *err)
{
	while (BUFFER_COUNT(&batch->columns, struct kv_values) < table->column_count &&
	       !batch->columns.failed)
		buffer_append(&batch->columns, &(struct kv_values){0}, sizeof(struct kv_values));
	if (batch->columns.failed)
		return error_memory(err);
	batch->table = table;
	batch->rows = batch->next_column = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		struct kv_values *values = column_at(batch, i);

		values->items.size = values->bytes.size = values->ends.size = 0;
	}
	return 0;
}

void
kv_batch_free(struct kv_batch *batch)
{
	for (size_t i = 0; i < BUFFER_COUNT(&batch->columns, struct kv_values); i++) {
		buffer_free(&column_at(batch, i)->items);
		buffer_free(&column_at(batch, i)->bytes);
		buffer_free(&column_at(batch, i)->ends);
	}
	buffer_free(&batch->columns);
	buffer_free(&batch->views);
	*batch = (struct kv_batch){0};
}

static struct kv_values *
advance(struct kv_batch *batch, enum kv_type type)
{
	struct kv_values *values = column_at(batch, batch->next_column);

	assert(batch->table->columns[batch->next_column].type == type);
	(void)type;
	if (++batch->next_column == batch->table->column_count) {
		batch->next_column = 0;
		batch->rows++;
	}
	return values;
}

void
kv_add_int(struct kv_batch *batch, int64_t value)
{
	buffer_append(&advance(batch, KV_INT)->items, &value, sizeof value);
}

void
kv_add_real(struct kv_batch *batch, double value)
{
	if (batch->table->columns[batch->next_column].type == KV_F32)
		buffer_append(&advance(batch, KV_F32)->items, &(float){(float)value},
		              sizeof(float));
	else
		buffer_append(&advance(batch, KV_F64)->items, &value, sizeof value);
}

void
kv_add_text(struct kv_batch *batch, const char *text, size_t size)
{
	struct kv_values *values = advance(batch, KV_TEXT);

	buffer_append(&values->items, &(int64_t){(int64_t)size}, sizeof(int64_t));
	buffer_append(&values->bytes, text, size);
	buffer_append(&values->ends, &values->bytes.size, sizeof(size_t));
}

static int
check_memory(const struct kv_batch *batch, struct error *err)
{
	for (size_t i = 0; i < batch->table->column_count; i++) {
		const struct kv_values *values = column_at(batch, i);

		if (values->items.failed || values->bytes.failed || values->ends.failed)
			return error_memory(err);
	}
	return 0;
}

int
kv_encode(struct kv_batch *batch, uint64_t key, struct buffer *out, struct error *err)
{
	assert(batch->next_column == 0);
	if (check_memory(batch, err) < 0)
		return -1;
	const size_t start = kv_begin(out);
	for (size_t i = 0; i < batch->table->column_count; i++) {
		switch (batch->table->columns[i].type) {
		case KV_INT:
			kv_put_ints(out, kv_ints(batch, i), batch->rows);
			break;
		case KV_F64:
			kv_put_doubles(out, kv_doubles(batch, i), batch->rows);
			break;
		case KV_F32:
			kv_put_floats(out, kv_floats(batch, i), batch->rows);
			break;
		case KV_TEXT:
			kv_put_texts(out, kv_ints(batch, i), batch->rows,
			             column_at(batch, i)->bytes.data);
			break;
		}
	}
	if (kv_end(out, start, key, batch->table, batch->rows, err) < 0)
		return -1;
	return kv_batch_start(batch, batch->table, err);
}

static void
decode_column(struct kv_values *values, enum kv_type type, const struct kv_view *view, size_t rows)
{
	if (type == KV_F64 || type == KV_F32) {
		buffer_append(&values->items, view->bytes,
		              rows * (type == KV_F64 ? sizeof(double) : sizeof(float)));
		return;
	}
	int64_t *ints = buffer_array(&values->items, rows, sizeof *ints);
	if (ints == NULL)
		return;
	kv_view_ints(view, ints);
	if (type == KV_TEXT) {
		size_t end = 0;

		for (size_t row = 0; row < rows; row++) {
			end += (size_t)ints[row];
			buffer_append(&values->ends, &end, sizeof end);
		}
		buffer_append(&values->bytes, view->bytes, end);
	}
}

int
kv_decode(struct kv_batch *batch, const struct kv_header *header, const struct kv_record *record,
          struct error *err)
{
	const struct kv_table *table = kv_table_at(header, record->table);
	struct kv_view *views = buffer_array(&batch->views, table->column_count, sizeof *views);

	if (views == NULL)
		return error_memory(err);
	if (kv_batch_start(batch, table, err) < 0 || kv_view(record, table, views, err) < 0)
		return -1;
	for (size_t i = 0; i < table->column_count; i++)
		decode_column(column_at(batch, i), table->columns[i].type, &views[i], record->rows);
	batch->rows = record->rows;
	return check_memory(batch, err);
}

const int64_t *
kv_ints(const struct kv_batch *batch, size_t column)
{
	return BUFFER_ITEMS(&column_at(batch, column)->items, int64_t);
}

const double *
kv_doubles(const struct kv_batch *batch, size_t column)
{
	return BUFFER_ITEMS(&column_at(batch, column)->items, double);
}

const float *
kv_floats(const struct kv_batch *batch, size_t column)
{
	return BUFFER_ITEMS(&column_at(batch, column)->items, float);
}

const char *
kv_text(const struct kv_batch *batch, size_t column, size_t row, size_t *size)
{
	const struct kv_values *values = column_at(batch, column);

	*size = (size_t)kv_ints(batch, column)[row];
	return values->bytes.data + BUFFER_ITEMS(&values->ends, size_t)[row] - *size;
}
