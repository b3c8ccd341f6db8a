#include "sky/reduce/surroundings.h"

#include "base/cpu.h"

enum { SAMPLE_STEP = 29, SAMPLES_MIN = 8, REACH = 2, SIDE = SKY_BLOCK + 2 * REACH };

static const float RISE_MAX = 8; /* from one pixel to the next, beyond the block */

/* The median of a sample of a - b, or of a if b is NULL; NaN if too few are there. */
static float
sampled_median(const float *a, const float *b)
{
	double sample[SKY_BLOCK_PIXELS / SAMPLE_STEP + 1];
	size_t count = 0;

	for (int i = 0; i < SKY_BLOCK_PIXELS; i += SAMPLE_STEP) {
		sample[count] = b != NULL ? a[i] - b[i] : a[i];
		count += isnan(sample[count]) ? 0 : 1;
	}
	return count < SAMPLES_MIN ? NAN : (float)sky_median(sample, count);
}

static const float *
fullest_layer(const struct sky_stack *stack)
{
	const float *fullest = NULL;
	int most = -1;

	for (size_t layer = 0; layer < stack->count; layer++) {
		const float *values = stack->items[layer].layer->values;
		int count = 0;

		for (int i = 0; i < SKY_BLOCK_PIXELS; i += SAMPLE_STEP)
			count += !isnan(values[i]);
		if (count > most) {
			most = count;
			fullest = values;
		}
	}
	return fullest;
}

/* Skies that were not matched are compared at the same pixels, so that sources cancel. */
void
sky_find_levels(const struct sky_stack *stack, enum sky_method method, float *levels)
{
	const float *reference = method == SKY_MESH ? NULL : fullest_layer(stack);
	const float common = reference == NULL ? NAN : sampled_median(reference, NULL);

	for (size_t layer = 0; layer < stack->count; layer++) {
		const float *values = stack->items[layer].layer->values;
		float level = common;

		if (method == SKY_NONE)
			level += sampled_median(values, reference);
		if (method == SKY_NONE && isnan(level))
			level = sampled_median(values, NULL);
		levels[layer] = !isnan(level) ? level : !isnan(common) ? common : 0;
	}
}

/* Continue a line of pixels outward from `edge`, by the ratio of its last two. */
static void
extend(float *edge, ptrdiff_t outward, float noise)
{
	const float inner = edge[-outward] > noise ? edge[-outward] : noise;
	const float ratio = *edge > 3 * noise && *edge > inner ? fminf(*edge / inner, RISE_MAX) : 1;

	for (int i = 1; i <= REACH; i++)
		edge[i * outward] = edge[(i - 1) * outward] * ratio;
}

/* `padded` has SIDE rows of SIDE pixels.  Comparisons are such that NaN never wins. */
ALWAYS_INLINE void
measure_steps_loop(const float *padded, float *restrict steps)
{
	for (int y = 0; y < SKY_BLOCK; y++, padded += SIDE, steps += SKY_BLOCK) {
		float highs[SIDE], lows[SIDE];

		for (int x = 0; x < SIDE; x++) {
			float high = -INFINITY, low = INFINITY;

			for (int i = 0; i <= 2 * REACH; i++) {
				high = padded[i * SIDE + x] > high ? padded[i * SIDE + x] : high;
				low = padded[i * SIDE + x] < low ? padded[i * SIDE + x] : low;
			}
			highs[x] = high;
			lows[x] = low;
		}
		for (int x = 0; x < SKY_BLOCK; x++) {
			const float own = padded[REACH * SIDE + REACH + x];
			float step = 0;

			for (int i = 0; i <= 2 * REACH; i++) {
				step = highs[x + i] - own > step ? highs[x + i] - own : step;
				step = own - lows[x + i] > step ? own - lows[x + i] : step;
			}
			steps[x] = step;
		}
	}
}

VECTORIZED(measure_steps, (const float *padded, float *restrict steps), (padded, steps))

void
sky_find_steps(const float *values, float noise, float *steps)
{
	float padded[SIDE * SIDE];

	for (int y = 0; y < SKY_BLOCK; y++) {
		float *row = padded + (y + REACH) * SIDE + REACH;

		memcpy(row, values + y * SKY_BLOCK, SKY_BLOCK * sizeof *row);
		extend(row, -1, noise);
		extend(row + SKY_BLOCK - 1, 1, noise);
	}
	for (int x = 0; x < SIDE; x++) {
		extend(padded + REACH * SIDE + x, -SIDE, noise);
		extend(padded + (SIDE - 1 - REACH) * SIDE + x, SIDE, noise);
	}
	measure_steps(padded, steps);
}
