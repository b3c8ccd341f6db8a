/* Times, and the arithmetic of runs against plain loops. */
#include <stdio.h>
#include <time.h>

#include "ndb/store/entry.h"
#include "unit.h"

static struct error err;

static int64_t
time_of(const char *text)
{
	int64_t time;

	assert_ok(ndb_time_parse(text, strlen(text), &time, &err));
	return time;
}

static void
times_agree_with_the_c_library(void **state)
{
	struct random random = {1};
	char text[64];

	for (int i = 0; i < 20000; i++) {
		const time_t posix = (time_t)random_below(&random, 7000000000);
		const int64_t time = ndb_elapsed_seconds(posix) * NDB_SECOND + 123456789;
		struct tm civil;

		strftime(text, sizeof text, "%FT%T.123456789Z", gmtime_r(&posix, &civil));
		assert_string_equal(ndb_time_format(time).text, text);
		assert_int_equal(time_of(text), time);
	}
}

static void
leap_seconds_are_counted(void **state)
{
	const int64_t leap = time_of("2017-01-01T07:59:60.5+08:00");

	assert_string_equal(ndb_time_format(leap).text, "2016-12-31T23:59:60.500000000Z");
	assert_int_equal(time_of("2017-01-01") - leap, NDB_SECOND / 2);
	assert_int_equal(leap - time_of("2016-12-31T23:59:59Z"), 3 * NDB_SECOND / 2);
	assert_int_equal(time_of("2017-01-01") / NDB_SECOND, 1483228800 + 27);
}

static void
times_have_other_forms(void **state)
{
	static const char *const same[] = {"2016-366T18:00",
	                                   "2016366T1800Z",
	                                   "2016:366:18:00:00.0",
	                                   "2016.366.18:00:00",
	                                   "2016y366d18h",
	                                   "2016y366d18h00m00.000s",
	                                   "57753.75",
	                                   "MJD 57753.7500000000000000000000000",
	                                   "mjd57753,75"};
	static const char *const wrong[] = {"2015-366",   "2016-000",  "2016y",  "2016y366",
	                                    "2016y1d24h", "2016y1d5m", "5775.5", "577530",
	                                    "57753.7x",   "MJD"};
	int64_t time;

	for (size_t i = 0; i < COUNT_OF(same); i++)
		assert_int_equal(time_of(same[i]), time_of("2016-12-31T18:00Z"));
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_int_equal(ndb_time_parse(wrong[i], strlen(wrong[i]), &time, &err), -1);
	assert_int_equal(time_of("2016y366d23h59m60.5s"), time_of("2016-12-31T23:59:60.5Z"));
	assert_int_equal(time_of("2016y60d"), time_of("2016-02-29"));
	assert_int_equal(time_of("57754.000000000000125") - time_of("2017-01-01"), 11);
}

static void
durations_are_exact(void **state)
{
	static const char *const wrong[] = {"",     "s",   "-1s",       "1/0",
	                                    "1..2", "1e3", "5 parsecs", "116d"};
	struct ndb_ratio span;

	assert_ok(ndb_duration_parse("40960 / 196000000 s", &span, &err));
	assert_true(span.num == 10240000 && span.den == 49);
	assert_ok(ndb_duration_parse("3.125ms", &span, &err));
	assert_true(span.num == 3125000 && span.den == 1);
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_int_equal(ndb_duration_parse(wrong[i], &span, &err), -1);
}

static int64_t
below(struct random *random, int64_t limit)
{
	return (int64_t)random_below(random, (uint64_t)limit);
}

static struct ndb_run
random_run(struct random *random)
{
	struct ndb_run run = {.start = below(random, NDB_TIME_END / 2),
	                      .count = 4 + below(random, 100),
	                      .offset = below(random, INT64_C(1) << 50),
	                      .thread = below(random, NDB_THREADS),
	                      .burst = 1 + below(random, 4),
	                      .bytes = 1 + below(random, 300000),
	                      .bands = below(random, 5)};

	run.period.den = 1 + below(random, below(random, 2) ? 1 : NDB_DEN_MAX);
	run.period.num = run.period.den + below(random, run.period.den * 100000);
	run.phase = below(random, run.period.den);
	run.stride = run.burst * run.bytes * (1 + below(random, 8));
	run.pols = run.bands > 0 ? 1 + below(random, 4) : 0;
	run.band = run.bands > 0 ? below(random, run.bands) : below(random, 3) - 1;
	run.pol = run.bands > 0 ? below(random, run.pols) : below(random, 3) - 1;
	assert_true(ndb_run_is_valid(&run));
	return run;
}

/* Choose among 0 to 5, in ranges that may overlap.  Returns a bit for each number, from -1. */
static unsigned
random_choice(struct random *random, struct ndb_choice *choice)
{
	unsigned members = 0;

	for (int64_t count = below(random, 4); count > 0; count--) {
		const int64_t first = below(random, 5), last = first + below(random, 2);

		assert_ok(ndb_choice_add(choice, (struct list_range){first, last}, &err));
		members |= 2U << first | 2U << last;
	}
	return members != 0 ? members : ~0U;
}

static void
arithmetic_agrees_with_stepping(void **state)
{
	struct random random = {2};

	for (int trial = 0; trial < 3000; trial++) {
		const struct ndb_run run = random_run(&random);
		struct ndb_labels wanted = {0};
		const unsigned bands = random_choice(&random, &wanted.bands);
		const unsigned pols = random_choice(&random, &wanted.pols);
		const int64_t first = below(&random, run.count);
		struct ndb_run frame = ndb_run_frame(&run, 0);
		int64_t matches = 0, first_match = run.count;

		for (int64_t i = 0; i < run.count; ndb_run_step(&run, i++, &frame)) {
			const struct ndb_run derived = ndb_run_frame(&run, i);

			assert_memory_equal(&frame, &derived, sizeof frame);
			assert_int_equal(ndb_run_index(&run, frame.start), i);
			assert_int_equal(ndb_run_index(&run, frame.start + 1), i + 1);
			if (i >= first &&
			    (bands >> (frame.band + 1) & pols >> (frame.pol + 1) & 1) &&
			    matches++ == 0)
				first_match = i;
			assert_int_equal(ndb_run_tally(&run, first, i + 1, &wanted), matches);
		}
		assert_int_equal(ndb_run_seek(&run, first, &wanted), first_match);
		frame = ndb_run_frame(&run, first);
		assert_int_equal(ndb_run_due_since(&frame, run.start), first);
		frame = ndb_run_rewind(&frame, first);
		assert_true(frame.phase == run.phase && ndb_frames_agree(&frame, &run, 0));
		ndb_choice_free(&wanted.bands);
		ndb_choice_free(&wanted.pols);
	}
}

static void
records_keep_runs_and_show_damage(void **state)
{
	struct ndb_entry entry = {
		"/a/b", "source", "", {.size = 9, .mtime = -5, .tail = 2, .head = 7}, "Crab", "P1"};
	struct buffer runs = {0}, packed = {0}, unpacked = {0};
	struct random random = {3};
	struct ndb_record record;

	for (int i = 0; i < 3 * NDB_PAGE_RUNS + 1; i++) {
		const struct ndb_run run = random_run(&random);

		buffer_append(&runs, &run, sizeof run);
	}
	ndb_runs_sort(&runs);
	const int64_t second = ndb_runs_range(&runs).start / NDB_SECOND;
	entry.facts.leaps = second - ndb_posix_seconds(second);
	assert_ok(ndb_record_pack(&entry, &runs, &packed, &err));
	assert_ok(ndb_record_open(&record, "/a/b", packed.data, packed.size, &err));
	assert_ok(ndb_record_runs(&record, &unpacked, &err));
	assert_memory_equal(&record.entry.facts, &entry.facts, sizeof entry.facts);
	assert_string_equal(record.entry.target, "Crab");
	assert_string_equal(record.entry.project, "P1");
	assert_int_equal(unpacked.size, runs.size);
	assert_memory_equal(unpacked.data, runs.data, runs.size);

	assert_int_equal(ndb_record_open(&record, "/a/c", packed.data, packed.size, &err), -1);
	for (size_t i = 0; i < packed.size; i++) {
		packed.data[i] ^= 1;
		assert_int_equal(ndb_record_open(&record, "/a/b", packed.data, packed.size, &err),
		                 -1);
		packed.data[i] ^= 1;
	}
	entry.facts.leaps++;
	assert_ok(ndb_record_pack(&entry, &runs, &packed, &err));
	assert_int_equal(ndb_record_open(&record, "/a/b", packed.data, packed.size, &err), -1);
	assert_non_null(strstr(err.text, "leap seconds"));
	buffer_free(&runs);
	buffer_free(&packed);
	buffer_free(&unpacked);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(times_agree_with_the_c_library),
	                                   cmocka_unit_test(leap_seconds_are_counted),
	                                   cmocka_unit_test(times_have_other_forms),
	                                   cmocka_unit_test(durations_are_exact),
	                                   cmocka_unit_test(arithmetic_agrees_with_stepping),
	                                   cmocka_unit_test(records_keep_runs_and_show_damage)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
