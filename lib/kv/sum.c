#include "kv/sum.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "base/output.h"
#include "kv/shuffle.h"

/* Whole numbers add exactly; the others with Neumaier's compensation. */
struct total {
	int64_t whole;
	double real, lost;
	bool has_real;
};

struct adder {
	struct output *out;
	struct sorter *sorter;
	struct buffer key;    /* as it is printed */
	struct buffer totals; /* of struct total; empty before the first key */
	struct buffer line;
};

static void
add_real(struct total *total, double value)
{
	const double sum = total->real + value;

	if (isfinite(sum))
		total->lost += fabs(total->real) >= fabs(value) ? total->real - sum + value
		                                                : value - sum + total->real;
	total->real = sum;
	total->has_real = true;
}

static void
add_whole(struct total *total, int64_t value)
{
	int64_t sum;

	if (__builtin_add_overflow(total->whole, value, &sum))
		add_real(total, (double)value);
	else
		total->whole = sum;
}

static int
send_line(struct adder *adder, struct error *err)
{
	buffer_char(&adder->line, '\n');
	const size_t size = adder->line.size;
	adder->line.size = 0;
	return adder->line.failed ? error_memory(err)
	                          : output_write(adder->out, adder->line.data, size, err);
}

static int
write_totals(struct adder *adder, struct error *err)
{
	if (adder->totals.size == 0)
		return 0;
	buffer_append(&adder->line, adder->key.data, adder->key.size);
	for (size_t i = 0; i < BUFFER_COUNT(&adder->totals, struct total); i++) {
		struct total *total = BUFFER_ITEMS(&adder->totals, struct total) + i;

		buffer_char(&adder->line, '\t');
		if (total->has_real) {
			add_real(total, (double)total->whole);
			buffer_double(&adder->line, total->real + total->lost);
		} else {
			buffer_int(&adder->line, total->whole);
		}
	}
	return send_line(adder, err);
}

/* The totals of this key.  Those of the key before it are written first. */
static struct total *
totals_of(struct adder *adder, const char *key, size_t size, size_t count, struct error *err)
{
	if (adder->totals.size > 0 && adder->key.size == size &&
	    memcmp(adder->key.data, key, size) == 0)
		return BUFFER_ITEMS(&adder->totals, struct total);
	if (write_totals(adder, err) < 0)
		return NULL;
	adder->key.size = 0;
	buffer_append(&adder->key, key, size);
	if (buffer_zeros(&adder->totals, count, sizeof(struct total)) == NULL ||
	    adder->key.failed) {
		error_memory(err);
		return NULL;
	}
	return BUFFER_ITEMS(&adder->totals, struct total);
}

/* Add the pair's values to `totals`, or only check them if that is NULL.  Returns their number. */
static ssize_t
add_values(struct sorter_item pair, struct total *totals, struct error *err)
{
	const char *end = pair.bytes + pair.size;
	ssize_t count = 0;

	if (pair.name_size == pair.size)
		return error_set(err, "no tab and value after the key");
	for (const char *tab = pair.bytes + pair.name_size; tab < end; count++) {
		const char *text = tab + 1, *next = memchr(text, '\t', (size_t)(end - text));
		struct total ignored = {0}, *total = totals != NULL ? &totals[count] : &ignored;
		int64_t whole;
		double real;

		tab = next != NULL ? next : end;
		while (text < tab && *text == ' ')
			text++;
		size_t size = (size_t)(tab - text);
		while (size > 0 && text[size - 1] == ' ')
			size--;
		if (number_parse_int(text, size, &whole))
			add_whole(total, whole);
		else if (number_parse_double(text, size, &real))
			add_real(total, real);
		else
			return error_set(err, "the value '%.*s' is not a number",
			                 size < 60 ? (int)size : 60, text);
	}
	return count;
}

static int
sum_pairs(struct kv_either *input, struct adder *adder, struct error *err)
{
	struct sorter_item pair;
	ssize_t width = 0;
	int status;

	while ((status = kv_next_pair(input, &pair, err)) > 0) {
		ssize_t count = add_values(pair, NULL, err);

		if (count > 0 && width > 0 && count != width)
			count = error_set(err, "%zd values, where earlier lines have %zd", count,
			                  width);
		if (count < 0)
			return error_at(err, "%s: line %" PRIu64, input->in.name,
			                input->line_number);
		width = count;
		if (sorter_add(adder->sorter, pair, err) < 0)
			return -1;
	}
	while (status == 0 && (status = sorter_next(adder->sorter, &pair, err)) > 0) {
		struct total *totals =
			totals_of(adder, pair.bytes, pair.name_size, (size_t)width, err);

		status = totals == NULL || add_values(pair, totals, err) < 0 ? -1 : 0;
	}
	return status;
}

static const struct kv_table *
choose_table(const struct kv_header *header, const char *name, struct error *err)
{
	const struct kv_table *table = name != NULL                  ? kv_find_table(header, name)
	                               : kv_table_count(header) == 1 ? kv_table_at(header, 0)
	                                                             : NULL;
	struct buffer names = {0};

	for (size_t i = 0; table != NULL && i < table->column_count; i++) {
		if (table->columns[i].type == KV_TEXT) {
			error_set(err, "column %s holds text, which cannot be added",
			          table->columns[i].name);
			return NULL;
		}
	}
	if (table != NULL)
		return table;
	for (size_t i = 0; i < kv_table_count(header); i++)
		buffer_printf(&names, " %s", kv_table_at(header, i)->name);
	error_misuse(err, "choose one of its tables with --table:%s", buffer_string(&names));
	buffer_free(&names);
	return NULL;
}

static int
add_batch(struct adder *adder, uint64_t key, const struct kv_batch *batch, struct error *err)
{
	char text[NUMBER_TEXT_MAX];
	const size_t size = number_format_int(text, (int64_t)key);
	struct total *totals = totals_of(adder, text, size, batch->table->column_count, err);

	for (size_t column = 0; totals != NULL && column < batch->table->column_count; column++) {
		const enum kv_type type = batch->table->columns[column].type;

		for (size_t row = 0; row < batch->rows; row++) {
			if (type == KV_INT)
				add_whole(&totals[column], kv_ints(batch, column)[row]);
			else
				add_real(&totals[column], type == KV_F64
				                                  ? kv_doubles(batch, column)[row]
				                                  : kv_floats(batch, column)[row]);
		}
	}
	return totals == NULL ? -1 : 0;
}

static int
sum_stream(struct kv_reader *reader, const struct kv_sum_options *options, struct adder *adder,
           struct error *err)
{
	struct kv_header *header = kv_header_of(reader);
	const struct kv_table *table = choose_table(header, options->table, err);
	struct kv_batch batch = {0};
	struct sorter_item item;

	if (table == NULL)
		return error_at(err, "%s", kv_reader_name(reader));
	if (kv_load_records(reader, adder->sorter, err) < 0 ||
	    kv_tally_check(header, options->demand, err) < 0)
		return -1;
	buffer_text(&adder->line, "key");
	for (size_t i = 0; i < table->column_count; i++)
		buffer_printf(&adder->line, "\t%s", table->columns[i].name);
	int status = send_line(adder, err);
	while (status == 0 && (status = sorter_next(adder->sorter, &item, err)) > 0) {
		const struct kv_record record = kv_record_at(item.bytes);

		status = 0;
		if (record.table == table->index)
			status = kv_decode(&batch, header, &record, err) < 0
			                 ? -1
			                 : add_batch(adder, record.key, &batch, err);
	}
	kv_batch_free(&batch);
	return status;
}

int
kv_sum(struct kv_either *input, const struct kv_sum_options *options, struct error *err)
{
	struct adder adder = {.out = output_open(options->output, err)};
	int status = -1;

	if (adder.out != NULL && (adder.sorter = sorter_create(options->memory, err)) != NULL)
		status = input->stream != NULL ? sum_stream(input->stream, options, &adder, err)
		                               : sum_pairs(input, &adder, err);
	if (status == 0)
		status = write_totals(&adder, err);
	sorter_free(adder.sorter);
	buffer_free(&adder.key);
	buffer_free(&adder.totals);
	buffer_free(&adder.line);
	return output_close(adder.out, status, err);
}
