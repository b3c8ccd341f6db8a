/* Quantities and lists as users type them, and CPU quotas as the kernel writes them. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/heap.h"
#include "base/list.h"
#include "base/quantity.h"
#include "scratch.h"

enum { ANY_LENGTH = QUANTITY_BARE | QUANTITY_LENGTH | QUANTITY_ANGLE };

static void
quantities_take_units(void **state)
{
	static const struct {
		const char *text;
		unsigned kinds;
		struct quantity wanted;
	} good[] = {{"75um", ANY_LENGTH, {75e-6, QUANTITY_LENGTH}},
	            {"75\u00b5m", ANY_LENGTH, {75e-6, QUANTITY_LENGTH}},
	            {"2 mi", ANY_LENGTH, {3218.688, QUANTITY_LENGTH}},
	            {"1e-3deg", ANY_LENGTH, {0.001, QUANTITY_ANGLE}},
	            {"90arcmin", ANY_LENGTH, {1.5, QUANTITY_ANGLE}},
	            {"50", ANY_LENGTH, {50, QUANTITY_BARE}},
	            {"2ms", QUANTITY_TIME, {0.002, QUANTITY_TIME}},
	            {"1/1600s", QUANTITY_TIME, {0.000625, QUANTITY_TIME}},
	            {"1.5min", QUANTITY_TIME, {90, QUANTITY_TIME}},
	            {"7500eV", QUANTITY_ENERGY, {7.5, QUANTITY_ENERGY}},
	            {"1e4eV", QUANTITY_ENERGY, {10, QUANTITY_ENERGY}},
	            {"-20C", QUANTITY_TEMPERATURE, {273.15 - 20, QUANTITY_TEMPERATURE}},
	            {"2m", QUANTITY_BYTES, {2097152, QUANTITY_BYTES}}};
	static const char *const bad[] = {"",      "m",   "0m",  "-1km",   "5 parsec",
	                                  "1,5km", "inf", "nan", "1e999m", "1e308km",
	                                  "1/0km", "2ms", "5mx"};
	struct quantity found;
	struct error err;

	for (size_t i = 0; i < COUNT_OF(good); i++) {
		assert_ok(quantity_parse_positive(good[i].text, good[i].kinds, &found, &err));
		require(found.value == good[i].wanted.value && found.kind == good[i].wanted.kind,
		        "%s is %.17g", good[i].text, found.value);
	}
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		require(quantity_parse_positive(bad[i], ANY_LENGTH, &found, &err) < 0, "%s",
		        bad[i]);
	assert_int_equal(quantity_parse_positive("5", QUANTITY_LENGTH, &found, &err), -1);
}

static void
lists_are_read_whole(void **state)
{
	static const char *const bad[] = {"", "1,", ",1", "1,,2", "1 2", "1,2,3,4", "nan", "1;2"};
	const char *text = "3 - 5,1e1 -2";
	struct list_range range;
	double numbers[3];
	int64_t whole[2];

	assert_int_equal(list_numbers(" -inf , 2.5x3", numbers, 3), 3);
	assert_true(numbers[0] == -INFINITY && numbers[1] == 2.5 && numbers[2] == 3);
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		require(list_numbers(bad[i], numbers, 3) == 0, "%s", bad[i]);
	assert_int_equal(list_integers("640x480", 1, 640, whole, 2), 2);
	assert_true(whole[0] == 640 && whole[1] == 480);
	assert_int_equal(list_integers("641x480", 1, 640, whole, 2), 0);
	assert_int_equal(list_integers("1.5", 1, 640, whole, 2), 0);

	assert_true(list_take_range(&text, &range) && range.first == 3 && range.last == 5);
	text++;
	assert_true(list_take_range(&text, &range) && range.first == 10 && range.last == 10);
	assert_false(list_take_range(&text, &range));
	text = "5-3";
	assert_false(list_take_range(&text, &range));
}

static bool
is_less(const uint64_t *a, const uint64_t *b)
{
	return *a < *b;
}

HEAP_DEFINE(numbers, uint64_t, is_less)

static void
a_heap_gives_its_items_in_order(void **state)
{
	struct random random = {1};
	uint64_t heap[200], total = 0, last = 0;

	for (size_t i = 0; i < COUNT_OF(heap); i++) {
		total += heap[i] = random_below(&random, 90);
		if (i == 99)
			numbers_build(heap, 100);
		if (i > 99)
			numbers_lift(heap, i);
	}
	for (size_t count = COUNT_OF(heap); count-- > 0;) {
		assert_true(heap[0] >= last);
		total -= last = heap[0];
		heap[0] = heap[count];
		numbers_sink(heap, count, 0);
	}
	assert_int_equal(total, 0);
}

static double
quota_of(const char *membership, const char *mount)
{
	struct scratch file = scratch_file(membership, strlen(membership));
	const double quota = cpu_quota(file.path, mount);

	scratch_close(&file);
	return quota;
}

static void
the_least_quota_of_a_group_and_its_parents_holds(void **state)
{
	/* Folders, and files with their contents. */
	static const char *const tree[][2] = {{"slurm"},
	                                      {"slurm/cpu.max", "250000 100000\n"},
	                                      {"slurm/job"},
	                                      {"slurm/job/cpu.max", "max 100000\n"},
	                                      {"cpu,cpuacct"},
	                                      {"cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
	                                      {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
	                                      {"cpu,cpuacct/a"},
	                                      {"cpu,cpuacct/a/cpu.cfs_quota_us", "50000\n"},
	                                      {"cpu,cpuacct/a/cpu.cfs_period_us", "100000\n"}};
	char mount[4096];

	snprintf(mount, sizeof mount, "%s/cgroup.XXXXXX", scratch_folder());
	require(mkdtemp(mount) != NULL && chdir(mount) == 0, "no folder");
	for (size_t i = 0; i < COUNT_OF(tree); i++) {
		FILE *file = tree[i][1] != NULL ? fopen(tree[i][0], "w") : NULL;

		assert_true(file != NULL ? fputs(tree[i][1], file) >= 0 && fclose(file) == 0
		                         : mkdir(tree[i][0], 0700) == 0);
	}
	assert_true(quota_of("0::/slurm/job\n", mount) == 2.5);
	assert_true(quota_of("3:memory:/a\n2:cpu,cpuacct:/a\n", mount) == 0.5);
	assert_true(isinf(quota_of("2:cpu,cpuacct:/\n0::/\n", mount)));
	/* A container sees its own group as the root, but under the host's name for it. */
	assert_true(quota_of("0::/docker/abc\n", "slurm") == 2.5);
	assert_true(quota_of("0::/\n", "slurm") == 2.5);
	for (size_t i = COUNT_OF(tree); i-- > 0;)
		remove(tree[i][0]);
	assert_int_equal(rmdir(mount), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantities_take_units), cmocka_unit_test(lists_are_read_whole),
		cmocka_unit_test(a_heap_gives_its_items_in_order),
		cmocka_unit_test(the_least_quota_of_a_group_and_its_parents_holds)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
