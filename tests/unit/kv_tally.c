/* The tally against a plain count of every cell. */
#include "kv/tally.h"
#include "unit.h"

enum { PARTS_MAX = 4, SHARDS_MAX = 3 };

static void
add_cell(struct kv_header *header, uint64_t source, struct part part, struct part shard)
{
	const struct kv_cell cell = {source, part.index, part.index, part.count, shard};

	buffer_append(&header->cells, &cell, sizeof cell);
}

static bool
accepts(struct kv_header *header, enum kv_coverage coverage, bool incomplete)
{
	struct error err;

	return kv_tally_check(header, (struct kv_demand){coverage, .incomplete = incomplete},
	                      &err) == 0;
}

static void
check_random_cells(struct random *random)
{
	const uint32_t parts = 1 + random_below(random, PARTS_MAX),
		       shards = 1 + random_below(random, SHARDS_MAX);
	struct kv_header header = {0};
	bool doubled = false, shard_broken = false;
	uint32_t held_in_all = 0;

	for (uint32_t shard = shards; shard >= 1; shard--) {
		uint32_t held = 0;

		for (uint32_t part = parts; part >= 1; part--) {
			const uint64_t draw = random_below(random, 16);
			const int copies = draw < 3 ? 0 : draw == 3 ? 2 : 1;

			for (int i = 0; i < copies; i++)
				add_cell(&header, 7, (struct part){part, parts},
				         (struct part){shard, shards});
			doubled |= copies > 1;
			held += copies > 0;
			if (random_below(random, 3) == 0) /* as passing through a tool does */
				kv_tally_compact(&header.cells);
		}
		shard_broken |= held > 0 && held < parts;
		held_in_all += held;
	}
	assert_int_equal(accepts(&header, KV_ANY_CELLS, false), !doubled);
	assert_int_equal(accepts(&header, KV_WHOLE_SHARDS, false), !doubled && !shard_broken);
	assert_int_equal(accepts(&header, KV_EVERYTHING, false),
	                 !doubled && held_in_all % (parts * shards) == 0);
	assert_int_equal(accepts(&header, KV_EVERYTHING, true), !doubled);
	kv_header_free(&header);
}

static void
agrees_with_counting(void **state)
{
	struct random random = {3};

	for (int trial = 0; trial < 20000; trial++)
		check_random_cells(&random);
}

static void
assert_refused(struct kv_header *header, struct kv_demand demand, const char *words)
{
	struct error err;

	assert_int_equal(kv_tally_check(header, demand, &err), -1);
	require(strstr(err.text, words) != NULL, "%s", err.text);
}

static void
counts_sources(void **state)
{
	struct kv_header header = {0};
	struct error err;

	assert_refused(&header, (struct kv_demand){.one_source = true}, "no tally");
	add_cell(&header, 1, PART_WHOLE, PART_WHOLE);
	add_cell(&header, 2, PART_WHOLE, PART_WHOLE);
	assert_ok(kv_tally_check(&header, (struct kv_demand){KV_EVERYTHING, .sources = 2}, &err));
	assert_refused(&header, (struct kv_demand){.one_source = true}, "are mixed");
	assert_refused(&header, (struct kv_demand){.sources = 3}, "2 sources where 3");
	assert_refused(&header, (struct kv_demand){.sources = 1, .incomplete = true}, "where 1");
	add_cell(&header, 2, (struct part){2, 2}, PART_WHOLE);
	assert_refused(&header, (struct kv_demand){0}, "comes both as");
	kv_header_free(&header);
}

static void
parts_reduced_apart_stay_incomplete(void **state)
{
	struct kv_header header = {0};

	add_cell(&header, 1, (struct part){1, 2}, PART_WHOLE);
	assert_refused(&header, (struct kv_demand){KV_WHOLE_SHARDS}, "part 2/2 of source");
	assert_true(accepts(&header, KV_WHOLE_SHARDS, true));
	add_cell(&header, 1, (struct part){2, 2}, PART_WHOLE);
	assert_refused(&header, (struct kv_demand){KV_EVERYTHING}, "reduced apart");
	kv_header_free(&header);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_counting),
	                                   cmocka_unit_test(counts_sources),
	                                   cmocka_unit_test(parts_reduced_apart_stay_incomplete)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
