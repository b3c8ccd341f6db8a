/* The vector kernels for small counts against the plain ones, up to the largest sums. */
#include "unit.h"

#include "xpcs/corr/counts.h"

enum { HISTORY = 16, ROWS = HISTORY + COUNTS_ROWS };

static _Alignas(64) uint8_t bytes[ROWS * XPCS_BLOCK];

struct outcome {
	_Alignas(64) uint16_t products[COUNTS_STEPS][XPCS_BLOCK];
	_Alignas(64) uint16_t sums[2][XPCS_BLOCK];
	double totals[COUNTS_STEPS], by_strip[XPCS_STRIPS];
	uint32_t strip_totals[COUNTS_STEPS], dot;
	float cross[COUNTS_TILE * COUNTS_TILE];
};

static void
run_kernels(const struct count_kernels *kernels, struct random random, bool largest,
            struct outcome *out)
{
	const uint8_t *rows = bytes + HISTORY * XPCS_BLOCK;
	const uint32_t pixels = largest ? XPCS_BLOCK : 1 + random_below(&random, XPCS_BLOCK),
		       first = largest ? 0 : random_below(&random, pixels);
	const size_t count = largest ? COUNTS_ROWS : 1 + random_below(&random, COUNTS_ROWS),
		     width = (pixels + COUNTS_LANES - 1) / COUNTS_LANES * COUNTS_LANES,
		     step = 1 + random_below(&random, HISTORY - COUNTS_STEPS);

	memset(out, 0, sizeof *out);
	kernels->products(rows, count, width, step, out->products, out->totals);
	kernels->strip_products(rows, count, (struct xpcs_span){first, pixels}, step,
	                        out->strip_totals);
	out->dot = kernels->dot(rows, count, width, step);
	kernels->sums(rows, count, width, false, out->sums[0]);
	kernels->sums(rows, count, width, true, out->sums[1]);
	kernels->add_by_strip(out->sums[1], &(struct block_strips){5, 3, {0, first, first, pixels}},
	                      out->by_strip);
	kernels->cross(bytes, bytes + 4 * COUNTS_WIDTH_MAX, COUNTS_WIDTH_MAX, 4 * width, out->cross,
	               COUNTS_TILE);
}

static void
vector_kernels_match_the_plain_ones(void **state)
{
	static struct outcome plain, vector;
	struct random random = {6};

	for (int trial = 200; trial >= 0; trial--) {
		for (size_t i = 0; i < sizeof bytes; i++)
			bytes[i] =
				COUNTS_LIMIT - 1 -
				(trial > 0 ? random_below(&random, 1 + trial % COUNTS_LIMIT) : 0);
		run_kernels(xpcs_count_kernels(CPU_PLAIN), random, trial == 0, &plain);
		run_kernels(xpcs_count_kernels(cpu_level()), random, trial == 0, &vector);
		assert_memory_equal(&plain, &vector, sizeof plain);
	}
	assert_int_equal(vector.products[0][0], COUNTS_ROWS * 31 * 31);
	assert_int_equal(vector.strip_totals[0], XPCS_BLOCK * COUNTS_ROWS * 31 * 31);
	assert_near(vector.cross[0], COUNTS_WIDTH_MAX * 31 * 31, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(vector_kernels_match_the_plain_ones)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
