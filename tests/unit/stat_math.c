/* Sorting, eigenvectors and tails. */
#include "stat/math/matrix.h"
#include "stat/math/sort.h"
#include "stat/math/tails.h"
#include "unit.h"

static int
compare_keys(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void
sorts_like_qsort(void **state)
{
	enum { MOST = 4 * SORT_SCRATCH };
	static uint64_t keys[MOST], wanted[MOST], scratch[SORT_SCRATCH];
	struct random random = {5};

	for (int trial = 0; trial < 30; trial++) {
		const size_t count = trial < 5 ? MOST : random_below(&random, MOST >> trial / 3);

		for (size_t i = 0; i < count; i++) {
			const double x = random_normal(&random);
			const double shapes[] = {x, round(x), exp(100 * x),
			                         x > 3 ? 1e300 : 1 + 1e-13 * x, -(double)i};

			keys[i] = wanted[i] = sort_key(shapes[trial % 5]);
			assert_true(sort_value(keys[i]) == shapes[trial % 5]);
		}
		stat_sort_keys(keys, count, scratch);
		qsort(wanted, count, sizeof *wanted, compare_keys);
		assert_memory_equal(keys, wanted, count * sizeof *keys);
	}
}

/* Columns in very different units: the product of the eigenvalues is the determinant. */
static void
small_eigenvalues_keep_their_digits(void **state)
{
	const double sd[] = {1e-9, 1e9, 1};
	double matrix[9], values[3], vectors[9];

	for (size_t i = 0; i < 9; i++)
		matrix[i] = sd[i / 3] * sd[i % 3] * (i % 4 == 0 ? 1 : 0.5);
	assert_int_equal(stat_matrix_eigen(matrix, 3, values, vectors, &(struct error){0}), 0);
	assert_near(values[0] * values[1] * values[2], 0.5, 1e-14);
}

static void
tails_match_scipy(void **state)
{
	assert_near(stat_tail_of_chi_square(100, 10) / 5.4497019829205215e-17, 1, 1e-12);
	assert_near(stat_tail_of_chi_square(1000, 900) / 0.010994608942135844, 1, 1e-12);
	assert_near(stat_tail_of_t(0.5, 3) / 0.651447964848151, 1, 1e-9);
	assert_near(stat_tail_of_t(2.1, 7.5) / 0.07123707145807805, 1, 1e-9);
	assert_near(stat_tail_of_t(30, 340) / 1.4952777043818696e-97, 1, 1e-9);
	assert_near(stat_tail_of_t(17, 40) / 6.640590513471857e-20, 1, 1e-9);
	assert_near(stat_tail_of_t(3, 10000000.0) / 0.0026998027110371613, 1, 1e-9);
	assert_near(stat_tail_of_f(21, 8, 180) / 2.583264337268987e-22, 1, 1e-7);
	assert_near(stat_tail_of_f(1.002, 1000000.0, 9000000.0) / 0.08995122542358298, 1, 1e-7);
	assert_near(stat_tail_of_kolmogorov(1), 0.269999671677, 1e-12);
	assert_near(stat_tail_of_kolmogorov(1 - 1e-15), 0.269999671677, 1e-12);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(sorts_like_qsort),
	                                   cmocka_unit_test(small_eigenvalues_keep_their_digits),
	                                   cmocka_unit_test(tails_match_scipy)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
