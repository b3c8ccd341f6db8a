/* order: the histogram of a column, exact or rounded; its quantiles; Kolmogorov-Smirnov. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "stat/engine.h"
#include "stat/histogram/histogram.h"
#include "stat/math/kernels.h"
#include "stat/math/tails.h"

enum { NUMBERS, STRINGS, RANGE }; /* the layouts */
enum { BATCH = 8192, FEW_BINS = 64, SKETCH_BITS_MAX = 51 };

struct quantile {
	struct bin at;
	double error; /* at most, from the rounding of a sketch */
};

struct order {
	struct histogram histogram;
	int64_t n;
	double range[2]; /* of a sketch, before rounding */

	struct quantile *quantiles; /* they own their texts */
	size_t quantile_count;
};

static const struct kv_field facts[] = {
	KV_FIELD_INT(struct stat_spec, "stat.sketch_bits", sketch_bits, 0, SKETCH_BITS_MAX),
	KV_FIELD_END};

static int
configure(struct stat_context *context, const struct stat_settings *settings,
          const struct stat_spec *start, struct error *err)
{
	(void)start;
	if (settings->sketch == 0)
		return 0;
	if (settings->sketch > 0.25 || settings->sketch < ldexp(1, -SKETCH_BITS_MAX - 1))
		return error_misuse(err, "--sketch is a relative error from 3e-16 to 0.25");
	context->spec.sketch_bits = -ilogb(settings->sketch) - 1;
	return 0;
}

static int64_t
sketch_bits(const struct stat_state *state)
{
	return state->request->strings ? 0 : state->context->spec.sketch_bits;
}

/* Round to `bits` bits after the leading one, which changes a value by 2^-(bits + 1) of itself. */
static double
rounded(double value, int64_t bits)
{
	const uint64_t unit = (uint64_t)1 << (52 - bits);
	uint64_t code;
	double result;

	memcpy(&code, &value, sizeof code);
	code = (code + unit / 2) & ~(unit - 1);
	memcpy(&result, &code, sizeof result);
	return isnormal(value) && isfinite(result) ? result : value;
}

static int
start(struct stat_state *state, struct error *err)
{
	(void)err;
	*(struct order *)state->own = (struct order){
		.histogram = {.strings = state->request->strings, .store = state->context->store},
		.range = {INFINITY, -INFINITY}};
	return 0;
}

static void
free_quantiles(struct quantile *quantiles, size_t count)
{
	for (size_t i = 0; quantiles != NULL && i < count; i++)
		free((void *)quantiles[i].at.text.bytes);
	free(quantiles);
}

static void
clear(struct stat_state *state)
{
	struct order *own = state->own;

	stat_histogram_free(&own->histogram);
	free_quantiles(own->quantiles, own->quantile_count);
}

static struct bin
bin_of_row(const struct stat_state *state, const struct stat_rows *rows, size_t row)
{
	return state->request->strings
	               ? (struct bin){.text = stat_label(&rows->labels[0], row), .count = 1}
	               : (struct bin){.value = rows->numbers[0][row], .count = 1};
}

static int
learn(struct stat_state *state, const struct stat_rows *rows, struct error *err)
{
	struct order *own = state->own;
	const int64_t bits = sketch_bits(state);

	if (!state->request->strings && bits == 0 && rows->weights == NULL) {
		own->n += (int64_t)rows->count;
		return stat_histogram_add_numbers(&own->histogram, rows->numbers[0], rows->count,
		                                  err);
	}
	if (bits > 0)
		stat_extend_range(rows->numbers[0], rows->count, own->range);
	for (size_t row = 0; row < rows->count; row++) {
		struct bin bin = bin_of_row(state, rows, row);

		if (bits > 0)
			bin.value = rounded(bin.value, bits);
		bin.count = (int64_t)stat_weight(rows, row);
		if (stat_add_count(&own->n, bin.count, err) < 0 ||
		    stat_histogram_count(&own->histogram, &bin, err) < 0)
			return -1;
	}
	return 0;
}

static void
widen(struct order *own, double min, double max)
{
	own->range[0] = fmin(own->range[0], min);
	own->range[1] = fmax(own->range[1], max);
}

static int
merge(struct stat_state *state, const struct stat_state *later, struct error *err)
{
	struct order *own = state->own;
	const struct order *other = later->own;

	if (stat_add_count(&own->n, other->n, err) < 0)
		return -1;
	widen(own, other->range[0], other->range[1]);
	return stat_histogram_merge(&own->histogram, &other->histogram, err);
}

static int
spill(struct stat_state *state, struct error *err)
{
	return stat_histogram_spill(&((struct order *)state->own)->histogram, err);
}

static int
conclude(struct stat_state *state, int threads, struct error *err)
{
	(void)threads;
	return stat_histogram_settle(&((struct order *)state->own)->histogram, err);
}

/* Counts mostly fit in a byte, which is quicker to find out here than kv_put_ints() can. */
static void
put_counts(struct buffer *out, const int64_t *counts, size_t size)
{
	int64_t bits = 0;

	for (size_t i = 0; i < size; i++)
		bits |= counts[i];
	if (bits == 1 || bits > UINT8_MAX) {
		kv_put_ints(out, counts, size);
		return;
	}
	uint8_t *restrict bytes = kv_put_offsets(out, 0, 1, size);
	for (size_t i = 0; bytes != NULL && i < size; i++)
		bytes[i] = (uint8_t)counts[i];
}

static int
save_numbers(struct histogram_cursor *cursor, struct stat_sink *sink, struct error *err)
{
	double values[BATCH];
	int64_t counts[BATCH];
	ssize_t size;

	while ((size = stat_histogram_next_numbers(cursor, values, counts, BATCH, err)) > 0) {
		if (size < FEW_BINS) {
			for (ssize_t i = 0; i < size; i++) {
				struct kv_batch *row = stat_sink_row(sink, NUMBERS);

				kv_add_real(row, values[i]);
				kv_add_int(row, counts[i]);
			}
			continue;
		}
		struct buffer *out = stat_sink_begin(sink, (size_t)size);

		kv_put_doubles(out, values, (size_t)size);
		put_counts(out, counts, (size_t)size);
		if (stat_sink_end(sink, NUMBERS, err) < 0)
			return -1;
	}
	return (int)size;
}

static int
save_strings(struct histogram_cursor *cursor, struct stat_sink *sink, struct error *err)
{
	int status;

	while ((status = stat_histogram_next(cursor, err)) > 0) {
		struct kv_batch *row = stat_sink_row(sink, STRINGS);

		kv_add_text(row, cursor->bin.text.bytes, cursor->bin.text.size);
		kv_add_int(row, cursor->bin.count);
	}
	return status;
}

static int
save(const struct stat_state *state, struct stat_sink *sink, struct error *err)
{
	const struct order *own = state->own;
	struct histogram_cursor cursor;
	int status = stat_histogram_open(&cursor, &own->histogram, err);

	if (own->range[0] <= own->range[1]) {
		struct kv_batch *row = stat_sink_row(sink, RANGE);

		kv_add_real(row, own->range[0]);
		kv_add_real(row, own->range[1]);
	}
	if (status == 0)
		status =
			(state->request->strings ? save_strings : save_numbers)(&cursor, sink, err);
	stat_histogram_close(&cursor);
	return status;
}

static int
load(struct stat_state *state, const struct stat_saved *saved, struct error *err)
{
	struct order *own = state->own;

	if (saved->layout == RANGE) {
		for (size_t row = 0; row < saved->count; row++)
			widen(own, stat_saved_doubles(saved, 0)[row],
			      stat_saved_doubles(saved, 1)[row]);
		return 0;
	}
	if ((saved->layout == STRINGS) != state->request->strings)
		return error_set(err, "the model mixes numbers and strings");
	const int64_t *counts = stat_saved_ints(saved, 1);
	const bool numbers = saved->layout == NUMBERS;
	const double *values = numbers ? stat_saved_doubles(saved, 0) : NULL;
	int64_t n = own->n;
	for (size_t row = 0; row < saved->count; row++) {
		if (counts[row] == 0 || (numbers && isnan(values[row])))
			return error_set(err, "a bin must have a value, and a count above 0");
		if (stat_add_count(&n, counts[row], err) < 0)
			return -1;
	}
	own->n = n;
	if (numbers)
		return stat_histogram_append_numbers(&own->histogram, values, counts, saved->count,
		                                     err);
	for (size_t row = 0; row < saved->count; row++)
		if (stat_histogram_append(
			    &own->histogram,
			    &(struct bin){0, stat_saved_text(saved, 0, row), counts[row]}, err) < 0)
			return -1;
	return 0;
}

static int
load_row(struct stat_state *state, const struct stat_prior *row, struct error *err)
{
	struct order *own = state->own;
	struct bin bin = {0};

	if (stat_prior_count(row, "count", &bin.count, err) < 0 ||
	    stat_add_count(&own->n, bin.count, err) < 0 ||
	    (state->request->strings ? stat_prior_text(row, "value", &bin.text, err)
	                             : stat_prior_number(row, "", "value", &bin.value, err)) < 0)
		return -1;
	return bin.count == 0 ? 0 : stat_histogram_append(&own->histogram, &bin, err);
}

/* A quantile lies `weight` of the way from the value of this rank to the next. */
struct position {
	int64_t rank;
	double weight;
};

static struct position
position_of(struct stat_fraction p, int64_t n, int type)
{
	const __int128 product = (__int128)p.above * (type == 7 ? n - 1 : n);
	const int64_t whole = (int64_t)(product / p.below), rest = (int64_t)(product % p.below);

	if (type == 7)
		return (struct position){whole + 1, (double)rest / (double)p.below};
	if (rest > 0 || whole == 0)
		return (struct position){whole + 1, 0};
	return (struct position){whole, type == 2 && whole < n ? 0.5 : 0};
}

static double
between(double low, double high, double weight)
{
	if (weight == 0 || low == high)
		return low;
	if (weight == 0.5 || !isfinite(high - low))
		return low * (1 - weight) + high * weight;
	return low + (high - low) * weight;
}

static void
bound_error(const struct stat_state *state, struct position position, double low, double high,
            struct quantile *quantile)
{
	const struct order *own = state->own;
	const int bits = (int)sketch_bits(state);

	if (position.weight == 0 && (position.rank == 1 || position.rank == own->n)) {
		quantile->at.value = own->range[position.rank > 1];
		return;
	}
	quantile->at.value = fmin(fmax(quantile->at.value, own->range[0]), own->range[1]);
	quantile->error = ldexp(fmax(fabs(low), fabs(high)), -bits - 1);
}

static int
find_quantile(const struct stat_state *state, struct histogram_cursor *cursor,
              struct position position, double *below, struct quantile *quantile, struct error *err)
{
	/* The last quantile may have taken the cursor one value past this one's rank. */
	const bool passed = position.rank <= cursor->rank - cursor->bin.count;

	if (stat_histogram_seek(cursor, position.rank, err) < 0)
		return -1;
	if (state->request->strings) {
		char *copy = memory_zeros(cursor->bin.text.size, 1, err);

		if (copy == NULL)
			return -1;
		quantile->at.text.bytes =
			memcpy(copy, cursor->bin.text.bytes, cursor->bin.text.size);
		quantile->at.text.size = cursor->bin.text.size;
		return 0;
	}
	if (!passed)
		*below = cursor->bin.value;
	if (position.weight > 0 && stat_histogram_seek(cursor, position.rank + 1, err) < 0)
		return -1;
	const double above = position.weight > 0 ? cursor->bin.value : *below;
	quantile->at.value = between(*below, above, position.weight);
	if (sketch_bits(state) > 0)
		bound_error(state, position, *below, above, quantile);
	return 0;
}

/* The quantiles of rising probabilities; NaN if there are no values. */
static struct quantile *
find_quantiles(const struct stat_state *state, const struct stat_fraction *p, size_t count,
               struct error *err)
{
	const struct order *own = state->own;
	const int type = state->request->strings ? 1 : state->context->choices->quantile_type;
	struct quantile *quantiles = memory_zeros(count, sizeof *quantiles, err);
	struct histogram_cursor cursor = {0};
	double below = 0;
	int status = quantiles == NULL ? -1 : stat_histogram_open(&cursor, &own->histogram, err);

	for (size_t i = 0; status == 0 && i < count; i++)
		if (own->n == 0)
			quantiles[i].at.value = NAN;
		else
			status = find_quantile(state, &cursor, position_of(p[i], own->n, type),
			                       &below, &quantiles[i], err);
	stat_histogram_close(&cursor);
	if (status == 0)
		return quantiles;
	free_quantiles(quantiles, count);
	return NULL;
}

static const struct stat_fraction *
probabilities_of(const struct stat_state *state)
{
	return BUFFER_ITEMS(&state->context->choices->probabilities, struct stat_fraction);
}

static int
derive(struct stat_state *state, struct error *err)
{
	struct order *own = state->own;

	if (sketch_bits(state) > 0 && own->n > 0 && own->range[0] > own->range[1])
		return error_set(err, "the sketch lacks its range");
	own->quantile_count =
		BUFFER_COUNT(&state->context->choices->probabilities, struct stat_fraction);
	own->quantiles = find_quantiles(state, probabilities_of(state), own->quantile_count, err);
	return own->quantiles == NULL ? -1 : 0;
}

static void
put_value(struct stat_output *table, const struct bin *bin)
{
	if (bin->text.bytes != NULL)
		stat_put_bytes(table, bin->text.bytes, bin->text.size);
	else
		STAT_PUT(table, bin->value);
}

static int
write_quantiles(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct stat_fraction *p = probabilities_of(state);
	const struct order *own = state->own;

	for (size_t i = 0; i < own->quantile_count; i++) {
		stat_start_row(state, table);
		STAT_PUT(table, (double)p[i].above / (double)p[i].below);
		put_value(table, &own->quantiles[i].at);
		STAT_PUT(table, own->quantiles[i].error);
		stat_put_int(table, own->n);
		stat_put_int(table, state->missing);
		if (stat_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}

static int
write_histogram(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct order *own = state->own;
	struct histogram_cursor cursor = {0};
	int status = stat_histogram_open(&cursor, &own->histogram, err);

	while (status == 0 && cursor.rank < own->n &&
	       (status = stat_histogram_seek(&cursor, cursor.rank + 1, err)) == 0) {
		stat_start_row(state, table);
		put_value(table, &cursor.bin);
		stat_put_int(table, cursor.bin.count);
		STAT_PUT(table, (double)cursor.bin.count / (double)own->n,
		         (double)cursor.rank / (double)own->n);
		status = stat_end_row(table, err);
	}
	stat_histogram_close(&cursor);
	return status;
}

/* Each of the equal bins holds its lower edge; the last holds its upper edge too. */
static int
write_equal_bins(const struct stat_state *state, struct histogram_cursor *cursor, double min,
                 double max, struct stat_output *table, struct error *err)
{
	const int64_t bins = min == max ? 1 : state->context->choices->bins;
	const double n = (double)((const struct order *)state->own)->n;
	const double step = (max - min) / (double)bins;
	int more = stat_histogram_next(cursor, err);

	for (int64_t i = 0; i < bins; i++) {
		const bool last = i + 1 == bins;
		const double low = min + (double)i * step,
			     high = last ? max : min + (double)(i + 1) * step;
		int64_t count = 0;

		for (; more > 0 && (last || cursor->bin.value < high);
		     more = stat_histogram_next(cursor, err))
			count += cursor->bin.count;
		if (more < 0)
			return -1;
		stat_start_row(state, table);
		STAT_PUT(table, low, high);
		stat_put_int(table, count);
		STAT_PUT(table, (double)count / n, step > 0 ? (double)count / n / step : NAN);
		if (stat_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}

static int
write_bins(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	static const struct stat_fraction ends[] = {{0, 1}, {1, 1}};
	const struct order *own = state->own;
	struct histogram_cursor cursor;

	if (own->n == 0)
		return 0;
	struct quantile *range = find_quantiles(state, ends, 2, err);
	if (range == NULL)
		return -1;
	const double min = range[0].at.value, max = range[1].at.value;
	free_quantiles(range, 2);
	if (state->request->strings || !isfinite(max - min)) {
		error_fill(err, ERROR_DATA,
		           "only finite numbers go in bins; try --table histogram");
		return stat_add_location(state, err);
	}
	int status = stat_histogram_open(&cursor, &own->histogram, err);
	if (status == 0)
		status = write_equal_bins(state, &cursor, min, max, table, err);
	stat_histogram_close(&cursor);
	return status;
}

static int
name_scores(const struct stat_state *state, struct stat_names *names, struct error *err)
{
	(void)state;
	return stat_names_add(names, "interval", err);
}

static int
assess(const struct stat_state *state, const struct stat_rows *rows, double *const *scores,
       struct error *err)
{
	const struct order *own = state->own;
	/* The minimum belongs to the first interval, rather than to what lies below it. */
	const bool from_minimum = probabilities_of(state)->above == 0;

	(void)err;
	for (size_t row = 0; own->n > 0 && row < rows->count; row++) {
		const struct bin bin = bin_of_row(state, rows, row);
		size_t low = 0, high = own->quantile_count;

		while (low < high) {
			const size_t middle = (low + high) / 2;

			if (bin_compare(&own->quantiles[middle].at, &bin) < 0)
				low = middle + 1;
			else
				high = middle;
		}
		low += low == 0 && from_minimum && bin_compare(&own->quantiles->at, &bin) == 0;
		scores[0][row] = (double)low;
	}
	return 0;
}

/* The greatest distance between two distribution functions, times both counts. */
static int
find_gap(const struct order *a, const struct order *b, __int128 *gap, struct error *err)
{
	struct histogram_cursor x = {0}, y = {0};
	int64_t below_x = 0, below_y = 0;
	int status = stat_histogram_open(&x, &a->histogram, err);

	if (status == 0)
		status = stat_histogram_open(&y, &b->histogram, err);
	while (status == 0 && below_x < a->n && below_y < b->n) {
		if (stat_histogram_seek(&x, below_x + 1, err) < 0 ||
		    stat_histogram_seek(&y, below_y + 1, err) < 0) {
			status = -1;
			break;
		}
		const int order = bin_compare(&x.bin, &y.bin);
		below_x = order <= 0 ? x.rank : below_x;
		below_y = order >= 0 ? y.rank : below_y;
		const __int128 lead = (__int128)below_x * b->n - (__int128)below_y * a->n;
		if (lead > *gap || -lead > *gap)
			*gap = lead < 0 ? -lead : lead;
	}
	stat_histogram_close(&x);
	stat_histogram_close(&y);
	return status;
}

static int
write_test(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct order *own = state->own, *model = state->known->own;
	const double n = (double)own->n, m = (double)model->n;
	__int128 gap = 0;

	if (find_gap(own, model, &gap, err) < 0)
		return -1;
	const double distance = (double)gap / (n * m), statistic = distance * sqrt(n * m / (n + m));
	stat_start_row(state, table);
	stat_put_text(table, "kolmogorov-smirnov");
	stat_put_int(table, own->n);
	stat_put_int(table, model->n);
	STAT_PUT(table, distance, statistic, NAN, stat_tail_of_kolmogorov(statistic));
	return stat_end_test(table, "same-distribution", err);
}

static const struct stat_product products[] = {
	{"quantiles", "p quantile error n missing", write_quantiles},
	{"histogram", "value count p cumulative", write_histogram},
	{"bins", "low high count p density", write_bins},
	{0}};

extern const struct stat_engine stat_order;

static const struct stat_product tests[] = {{"kolmogorov-smirnov",
                                             "test n model_n distance " STAT_TEST_COLUMNS,
                                             write_test, &stat_order},
                                            {0}};

const struct stat_engine stat_order = {
	.name = "order",
	.options = "sketch strings numbers probabilities intervals type bins",
	.width = 1,
	.values = STAT_EITHER,
	.weights = STAT_WHOLE_WEIGHTS,
	.size = sizeof(struct order),
	.facts = facts,
	.configure = configure,
	.start = start,
	.clear = clear,
	.learn = learn,
	.merge = merge,
	.spill = spill,
	.conclude = conclude,
	.layouts = {[NUMBERS] = {"numbers", "value:f64,count:int"},
                    [STRINGS] = {"strings", "value:text,count:int"},
                    [RANGE] = {"range", "min:f64,max:f64"}},
	.save = save,
	.load = load,
	.load_row = load_row,
	.derive = derive,
	.products = products,
	.pictures = {{"histogram", "bins"},
                     {"box", "quantiles"},
                     {"counts", "histogram", true},
                     {"cumulative", "histogram"}},
	.name_scores = name_scores,
	.assess = assess,

	.tests = tests,
};
