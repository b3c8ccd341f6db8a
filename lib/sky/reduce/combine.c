/* Every loop runs along a row of pixels, so that it is vectorized whatever the depth. */
#include "sky/reduce/combine.h"

#include "base/cpu.h"

enum { LANES = SKY_BLOCK };

const char *const SKY_STATISTIC_NAMES[] = {"weighted", "mean", "median",     "clipped",  "sum",
                                           "min",      "max",  "chi-square", "chi-mean", NULL};

struct row {
	float at[LANES];
};

/* One row of a block, through all its layers. */
struct slice {
	const struct sky_stack *stack;
	int first;
};

struct totals {
	double value[LANES], weight[LANES];
	int32_t count[LANES];
};

void
sky_block_clear(struct sky_block *block)
{
	memset(block, 0, sizeof *block);
	for (int i = 0; i < SKY_BLOCK_PIXELS; i++)
		block->values[i] = NAN;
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
	for (int i = 0; i < LANES; i++) {
		const double value = values[i], weighed = weights[i] * value;

		totals->value[i] += isnan(value)      ? 0
		                    : term == PLAIN   ? value
		                    : term == WEIGHED ? weighed
		                                      : weighed * value;
		totals->weight[i] += isnan(value) ? 0 : weights[i];
	}
	for (int i = 0; i < LANES; i++)
		totals->count[i] += !isnan(values[i]);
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

/* Leaves each lane's values rising through `rows`, and their number in `counts`. */
ALWAYS_INLINE void
find_medians(struct slice slice, struct row *restrict rows, int32_t *restrict counts,
             double *medians)
{
	memset(counts, 0, LANES * sizeof *counts);
	for (size_t layer = 0; layer < slice.stack->count; layer++) {
		const float *values = values_of(slice, layer);

		for (int i = 0; i < LANES; i++) {
			rows[layer].at[i] = isnan(values[i]) ? INFINITY : values[i];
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
	find_medians(slice, rows, totals->count, totals->value);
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

/* The variance that a layer's values have if the true one is `level`: its own, and the source's. */
ALWAYS_INLINE void
expected_variances(struct slice slice, size_t layer, const double *levels, double *restrict out)
{
	const double gain = slice.stack->items[layer].entry->gain,
		     per_unit = gain > 0 ? 1 / gain : 0;

	variances_of(slice, layer, 1, out);
	for (int i = 0; i < LANES; i++)
		out[i] += fabs(levels[i]) * per_unit;
}

/* Two values have no majority: both stay if they agree, else neither. */
static bool
pair_agrees(struct slice slice, int lane, double level, double gap, const struct sky_rule *rule)
{
	double variance = 0;

	for (size_t layer = 0; layer < slice.stack->count; layer++) {
		const struct sky_stacked *item = &slice.stack->items[layer];

		if (isnan(values_of(slice, layer)[lane]))
			continue;
		variance += item->entry->variance *
		            (item->layer->has_variances ? item->layer->variances[slice.first + lane]
		                                        : 1);
		variance += item->entry->gain > 0 ? fabs(level) / item->entry->gain : 0;
	}
	return gap <= rule->clip_sigma * sqrt(variance) + rule->clip_fraction * fabs(level);
}

ALWAYS_INLINE void
take_clipped(struct totals *totals, struct slice slice, struct row *rows,
             const struct sky_rule *rule)
{
	const double sigma_squared = rule->clip_sigma * rule->clip_sigma;
	double medians[LANES], slack[LANES], variances[LANES], weights[LANES];
	int32_t counts[LANES];

	find_medians(slice, rows, counts, medians);
	for (int i = 0; i < LANES; i++) {
		slack[i] = rule->clip_fraction * fabs(medians[i]);
		if (counts[i] == 2)
			slack[i] = pair_agrees(slice, i, medians[i],
			                       (double)rows[1].at[i] - rows[0].at[i], rule)
			                   ? INFINITY
			                   : -INFINITY;
	}
	for (size_t layer = 0; layer < slice.stack->count; layer++) {
		const float *values = values_of(slice, layer);
		float kept[LANES];

		expected_variances(slice, layer, medians, variances);
		for (int i = 0; i < LANES; i++) {
			const double excess = fabs(values[i] - medians[i]) - slack[i];

			kept[i] = excess * fabs(excess) <= sigma_squared * variances[i] ? values[i]
			                                                                : NAN;
		}
		variances_of(slice, layer, -1, weights);
		add_row(totals, kept, weights, WEIGHED);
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
		take_clipped(&totals, slice, rows, rule);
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
}

VECTORIZED(combine_row,
           (struct slice slice, const struct sky_rule *rule, struct row *rows,
            struct sky_block *restrict block),
           (slice, rule, rows, block))

int
sky_combine(const struct sky_stack *stack, const struct sky_rule *rule, struct buffer *scratch,
            struct sky_block *block, struct error *err)
{
	char *room = buffer_array(scratch, stack->count + 1, sizeof(struct row));

	if (room == NULL)
		return error_memory(err);
	/* Each row starts a cache line. */
	struct row *rows = (void *)(room + sizeof *rows - (uintptr_t)room % sizeof *rows);
	if (stack->count == 0)
		sky_block_clear(block);
	for (int first = 0; stack->count > 0 && first < SKY_BLOCK_PIXELS; first += LANES)
		combine_row((struct slice){stack, first}, rule, rows, block);
	return 0;
}
