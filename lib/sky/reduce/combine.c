/* Every loop runs along a row of pixels, so that it is vectorized whatever the depth. */
#include "sky/reduce/combine.h"

#include "base/cpu.h"
#include "sky/reduce/surroundings.h"

enum { LANES = SKY_BLOCK };

const char *const SKY_STATISTIC_NAMES[] = {"weighted", "mean", "median",     "clipped",  "sum",
                                           "min",      "max",  "chi-square", "chi-mean", NULL};

struct row {
	float at[LANES];
};

/* What values are clipped against, with the sky taken out. */
struct reference {
	float medians[SKY_BLOCK_PIXELS], steps[SKY_BLOCK_PIXELS];
	float always_kept[SKY_BLOCK_PIXELS]; /* how far the middle values lie from the median */
	int32_t counts[SKY_BLOCK_PIXELS];
};

/* One row of a block, through all its layers. */
struct slice {
	const struct sky_stack *stack;
	int first;
	const float *levels; /* of the sky in each layer */
	struct reference *reference;
	bool wants_variances;
};

struct totals {
	double value[LANES], weight[LANES];
	int32_t count[LANES];
	double full[LANES],
		background[LANES]; /* the variance with the sources' noise and without */
};

void
sky_block_clear(struct sky_block *block)
{
	memset(block, 0, sizeof *block);
	for (int i = 0; i < SKY_BLOCK_PIXELS; i++)
		block->values[i] = block->variances[i] = NAN;
}

ALWAYS_INLINE const float *
values_of(struct slice slice, size_t layer)
{
	return slice.stack->items[layer].layer->values + slice.first;
}

/* The variances of a layer's row, raised to the power 1, -1 or -0.5. */
ALWAYS_INLINE void
variances_of(struct slice slice, size_t layer, double power, double *restrict out)
{
	const struct sky_stacked *item = &slice.stack->items[layer];
	const float *relative = item->layer->variances + slice.first;
	const double variance = item->entry->variance;
	const double base = power == 1 ? variance : power == -1 ? 1 / variance : 1 / sqrt(variance);

	if (!item->layer->has_variances)
		for (int i = 0; i < LANES; i++)
			out[i] = base;
	else
		for (int i = 0; i < LANES; i++)
			out[i] = base * (power == 1    ? relative[i]
			                 : power == -1 ? 1 / relative[i]
			                               : 1 / sqrtf(relative[i]));
}

/* What is added to the total of values: f, w f or w f^2. */
enum term { PLAIN, WEIGHED, SQUARED };

ALWAYS_INLINE void
add_row(struct totals *restrict totals, const float *values, const double *weights, enum term term)
{
	int blanks = 0;

	for (int i = 0; i < LANES; i++)
		blanks += isnan(values[i]) != 0;
	if (blanks == LANES)
		return;
	for (int i = 0; i < LANES; i++) {
		const double value = values[i], weighed = weights[i] * value;
		const bool is_blank = blanks > 0 && isnan(value); /* the compiler makes two loops */

		totals->value[i] += is_blank          ? 0
		                    : term == PLAIN   ? value
		                    : term == WEIGHED ? weighed
		                                      : weighed * value;
		totals->weight[i] += is_blank ? 0 : weights[i];
	}
	for (int i = 0; i < LANES; i++)
		totals->count[i] += !isnan(values[i]);
}

/* A layer's variances with the noise of its sources, which its map or else its gain gives. */
ALWAYS_INLINE void
full_variances_of(struct slice slice, size_t layer, double *restrict out)
{
	const struct sky_stacked *item = &slice.stack->items[layer];
	const double per_unit = item->entry->gain > 0 ? 1 / item->entry->gain : 0;
	const float *values = values_of(slice, layer), level = slice.levels[layer];

	variances_of(slice, layer, 1, out);
	if (item->layer->has_factors)
		for (int i = 0; i < LANES; i++)
			out[i] *= item->layer->factors[slice.first + i];
	else
		for (int i = 0; i < LANES; i++)
			out[i] += per_unit * (values[i] > level ? values[i] - level : 0);
}

/* Add to both variances of the sum of the `values`, each of which is `weighed` or counts once. */
ALWAYS_INLINE void
add_variances(struct totals *restrict totals, struct slice slice, size_t layer, const float *values,
              bool weighed)
{
	double full[LANES], background[LANES];

	full_variances_of(slice, layer, full);
	variances_of(slice, layer, 1, background);
	for (int i = 0; i < LANES; i++) {
		const double share = weighed ? 1 / (background[i] * background[i]) : 1;

		totals->full[i] += isnan(values[i]) ? 0 : share * full[i];
		totals->background[i] += isnan(values[i]) ? 0 : share * background[i];
	}
}

ALWAYS_INLINE void
add_layers(struct totals *totals, struct slice slice, double power, enum term term)
{
	double weights[LANES];

	for (size_t layer = 0; layer < slice.stack->count; layer++) {
		variances_of(slice, layer, power, weights);
		add_row(totals, values_of(slice, layer), weights, term);
	}
}

ALWAYS_INLINE void
order_pair(struct row *restrict low, struct row *restrict high)
{
	for (int i = 0; i < LANES; i++) {
		const float a = low->at[i], b = high->at[i];

		low->at[i] = a < b ? a : b;
		high->at[i] = b < a ? a : b;
	}
}

/* Batcher's merge exchange: its comparisons do not depend on the data, so lanes sort together. */
ALWAYS_INLINE void
sort_rows(struct row *rows, size_t count)
{
	size_t top = 1;

	while (2 * top < count)
		top *= 2;
	for (size_t p = top; p > 0; p /= 2)
		for (size_t q = top, r = 0, d = p; d > 0; d = q - p, q /= 2, r = p)
			for (size_t run = r; run + d < count; run += 2 * p)
				for (size_t i = run; i < run + p && i + d < count; i++)
					order_pair(&rows[i], &rows[i + d]);
}

/* Leaves each lane's values, less any `levels`, rising through `rows`, and their number. */
ALWAYS_INLINE void
find_medians(struct slice slice, const float *levels, struct row *restrict rows,
             int32_t *restrict counts, double *medians)
{
	memset(counts, 0, LANES * sizeof *counts);
	for (size_t layer = 0; layer < slice.stack->count; layer++) {
		const float *values = values_of(slice, layer);
		const float level = levels != NULL ? levels[layer] : 0;

		for (int i = 0; i < LANES; i++) {
			rows[layer].at[i] = isnan(values[i]) ? INFINITY : values[i] - level;
			counts[i] += !isnan(values[i]);
		}
	}
	sort_rows(rows, slice.stack->count);
	for (int i = 0; i < LANES; i++)
		medians[i] =
			((double)rows[(counts[i] - 1) / 2].at[i] + rows[counts[i] / 2].at[i]) / 2;
}

ALWAYS_INLINE void
take_median(struct totals *totals, struct slice slice, struct row *rows)
{
	struct totals variances = {0};
	bool any_shallow = false;

	add_layers(totals, slice, -0.5, PLAIN);
	find_medians(slice, NULL, rows, totals->count, totals->value);
	for (int i = 0; i < LANES; i++)
		any_shallow |= totals->count[i] == 1 || totals->count[i] == 2;
	if (any_shallow)
		add_layers(&variances, slice, 1, PLAIN);
	for (int i = 0; i < LANES; i++) {
		const double n = totals->count[i], root = totals->weight[i] / n;
		const double extra = totals->count[i] % 2 == 1 ? M_PI / 2 - 1 : M_PI - 2;

		totals->weight[i] = n <= 2 ? n * n / variances.weight[i]
		                           : root * root * (n + extra) * (2 / M_PI);
	}
}

/* Two values have no majority, so the one nearer to the sky stands for their median. */
ALWAYS_INLINE void
find_reference_loop(struct slice slice, struct row *rows)
{
	struct reference *reference = slice.reference;
	int32_t *counts = reference->counts + slice.first;
	double medians[LANES];

	find_medians(slice, slice.levels, rows, counts, medians);
	for (int i = 0; i < LANES; i++) {
		const float low = rows[(counts[i] - 1) / 2].at[i], high = rows[counts[i] / 2].at[i];
		const float median = counts[i] == 0             ? NAN
		                     : counts[i] != 2           ? (float)medians[i]
		                     : fabsf(low) < fabsf(high) ? low
		                                                : high;

		reference->medians[slice.first + i] = median;
		reference->always_kept[slice.first + i] = counts[i] == 2 ? 0
		                                          : high - median > median - low
		                                                  ? high - median
		                                                  : median - low;
	}
}

VECTORIZED(find_reference, (struct slice slice, struct row *rows), (slice, rows))

static void
prepare_clipping(struct slice slice, struct row *rows)
{
	double least = INFINITY;

	for (slice.first = 0; slice.first < SKY_BLOCK_PIXELS; slice.first += LANES)
		find_reference(slice, rows);
	for (size_t layer = 0; layer < slice.stack->count; layer++)
		least = fmin(least, slice.stack->items[layer].entry->variance);
	sky_find_steps(slice.reference->medians, (float)sqrt(least), slice.reference->steps);
}

/* The variance that a layer's values have if the true one is the median. */
ALWAYS_INLINE void
expected_variances(struct slice slice, size_t layer, double *restrict out)
{
	const double gain = slice.stack->items[layer].entry->gain,
		     per_unit = gain > 0 ? 1 / gain : 0;

	variances_of(slice, layer, 1, out);
	for (int i = 0; i < LANES; i++)
		out[i] += fabsf(slice.reference->medians[slice.first + i]) * per_unit;
}

/* The sum of those over the layers that have a value. */
ALWAYS_INLINE void
sum_expected_variances(struct slice slice, double *restrict sums)
{
	for (size_t layer = 0; layer < slice.stack->count; layer++) {
		const float *values = values_of(slice, layer);
		double variances[LANES];

		expected_variances(slice, layer, variances);
		for (int i = 0; i < LANES; i++)
			sums[i] += isnan(values[i]) ? 0 : variances[i];
	}
}

ALWAYS_INLINE void
take_clipped(struct totals *totals, struct slice slice, const struct sky_rule *rule)
{
	const float *medians = slice.reference->medians + slice.first;
	const float *steps = slice.reference->steps + slice.first;
	const float *always_kept = slice.reference->always_kept + slice.first;
	const int32_t *counts = slice.reference->counts + slice.first;
	const float sigmas = (float)rule->clip_sigma, fraction = (float)rule->clip_fraction,
		    gradient = (float)rule->clip_gradient;
	double variances[LANES], weights[LANES], of_pairs[LANES] = {0};
	int pairs = 0;

	for (int i = 0; i < LANES; i++)
		pairs += counts[i] == 2;
	if (pairs > 0)
		sum_expected_variances(slice, of_pairs);
	for (size_t layer = 0; layer < slice.stack->count; layer++) {
		const float *values = values_of(slice, layer), level = slice.levels[layer];
		float kept[LANES];

		expected_variances(slice, layer, variances);
		for (int i = 0; i < LANES; i++) {
			const float own = (float)variances[i], both = (float)of_pairs[i];
			const float noise = sigmas * sqrtf(counts[i] == 2 ? both : own);
			const float step = steps[i] > noise ? steps[i] - noise : 0;
			const float limit = noise + fraction * fabsf(medians[i]) + gradient * step;
			const float distance = fabsf(values[i] - level - medians[i]);

			kept[i] = ((distance <= limit) | (distance <= always_kept[i])) ? values[i]
			                                                               : NAN;
		}
		variances_of(slice, layer, -1, weights);
		add_row(totals, kept, weights, WEIGHED);
		if (slice.wants_variances)
			add_variances(totals, slice, layer, kept, true);
	}
}

/* `sign` is 1 for the maximum and -1 for the minimum. */
ALWAYS_INLINE void
take_extreme(struct totals *totals, struct slice slice, double sign)
{
	double weights[LANES];

	for (size_t layer = 0; layer < slice.stack->count; layer++) {
		const float *values = values_of(slice, layer);

		variances_of(slice, layer, -1, weights);
		for (int i = 0; i < LANES; i++) {
			const bool wins = (totals->count[i] == 0) |
			                  (sign * values[i] > sign * totals->value[i]);

			totals->value[i] = wins ? values[i] : totals->value[i];
			totals->weight[i] = wins ? weights[i] : totals->weight[i];
			totals->count[i] += !isnan(values[i]);
		}
	}
}

/* The mean of the chi distribution. */
static double
chi_mean(double degrees)
{
	int sign;

	return M_SQRT2 * exp(lgamma_r((degrees + 1) / 2, &sign) - lgamma_r(degrees / 2, &sign));
}

static void
finish_chi(struct totals *totals, bool centred)
{
	double mean = 0;

	for (int i = 0; i < LANES; i++) {
		const double n = totals->count[i];

		if (centred && n > 0 && (i == 0 || totals->count[i] != totals->count[i - 1]))
			mean = chi_mean(n);
		totals->value[i] = (sqrt(totals->value[i]) - mean) / sqrt(n - mean * mean);
		totals->weight[i] = 1;
	}
}

ALWAYS_INLINE void
take_sum(struct totals *totals, struct slice slice, bool as_mean)
{
	add_layers(totals, slice, 1, PLAIN);
	for (int i = 0; i < LANES; i++) {
		const double divisor = as_mean ? totals->count[i] : 1;

		totals->value[i] /= divisor;
		totals->weight[i] = divisor * divisor / totals->weight[i];
	}
}

ALWAYS_INLINE void
combine_row_loop(struct slice slice, const struct sky_rule *rule, struct row *rows,
                 struct sky_block *restrict block)
{
	struct totals totals = {0};

	switch ((enum sky_statistic)rule->statistic) {
	case SKY_WEIGHTED:
		add_layers(&totals, slice, -1, WEIGHED);
		break;
	case SKY_CLIPPED:
		take_clipped(&totals, slice, rule);
		for (int i = 0; i < LANES; i++)
			block->clipped[slice.first + i] =
				slice.reference->counts[slice.first + i] - totals.count[i];
		break;
	case SKY_MEAN:
	case SKY_SUM:
		take_sum(&totals, slice, rule->statistic == SKY_MEAN);
		break;
	case SKY_MEDIAN:
		take_median(&totals, slice, rows);
		break;
	case SKY_MIN:
	case SKY_MAX:
		take_extreme(&totals, slice, rule->statistic == SKY_MAX ? 1 : -1);
		break;
	case SKY_CHI_SQUARE:
	case SKY_CHI_MEAN:
		add_layers(&totals, slice, -1, SQUARED);
		finish_chi(&totals, rule->statistic == SKY_CHI_MEAN);
		break;
	}
	if (rule->statistic == SKY_WEIGHTED || rule->statistic == SKY_CLIPPED)
		for (int i = 0; i < LANES; i++)
			totals.value[i] /= totals.weight[i];
	for (int i = 0; i < LANES; i++) {
		block->values[slice.first + i] = totals.count[i] > 0 ? (float)totals.value[i] : NAN;
		block->weights[slice.first + i] = totals.count[i] > 0 ? (float)totals.weight[i] : 0;
		block->depths[slice.first + i] = totals.count[i];
	}
	if (!slice.wants_variances)
		return;
	for (size_t layer = 0; rule->statistic != SKY_CLIPPED && layer < slice.stack->count;
	     layer++)
		add_variances(&totals, slice, layer, values_of(slice, layer),
		              rule->statistic == SKY_WEIGHTED);
	for (int i = 0; i < LANES; i++)
		block->variances[slice.first + i] =
			totals.count[i] > 0
				? (float)(totals.full[i] / totals.background[i] / totals.weight[i])
				: NAN;
}

VECTORIZED(combine_row,
           (struct slice slice, const struct sky_rule *rule, struct row *rows,
            struct sky_block *restrict block),
           (slice, rule, rows, block))

int
sky_combine(const struct sky_stack *stack, const struct sky_combination *how,
            struct buffer *scratch, struct sky_block *block, struct error *err)
{
	char *room = buffer_array(scratch, stack->count + 1, sizeof(struct row) + sizeof(float));
	struct reference reference;

	if (room == NULL)
		return error_memory(err);
	if (stack->count == 0) {
		sky_block_clear(block);
		return 0;
	}
	/* Each row starts a cache line. */
	struct row *rows = (void *)(room + sizeof *rows - (uintptr_t)room % sizeof *rows);
	float *levels = (void *)(rows + stack->count);
	struct slice slice = {stack, 0, levels, &reference, how->extras.variances};
	if (how->rule.statistic == SKY_CLIPPED || how->extras.variances)
		sky_find_levels(stack, how->method, levels);
	if (how->rule.statistic == SKY_CLIPPED)
		prepare_clipping(slice, rows);
	for (; slice.first < SKY_BLOCK_PIXELS; slice.first += LANES)
		combine_row(slice, &how->rule, rows, block);
	return 0;
}
