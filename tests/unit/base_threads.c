/* Threads keep order, and report the earliest failure, however many they are. */
#include <unistd.h>

#include "base/threads.h"
#include "unit.h"

enum { JOBS = 300, WORKERS_MAX = 9 };

struct line_of_work {
	int taken, given;
	int first_failure; /* this job and all later ones fail */
	int job[WORKERS_MAX];
	int visits[JOBS];
};

static int
take(void *context, int worker, struct error *err)
{
	struct line_of_work *line = context;

	line->job[worker] = line->taken;
	return line->taken++ < JOBS;
}

static int
visit(void *context, size_t job, int worker, struct error *err)
{
	struct line_of_work *line = context;

	line->visits[job]++;
	usleep(job * 7919 % 5 * 50);
	return (int)job >= line->first_failure ? error_set(err, "job %zu", job) : 0;
}

static int
work(void *context, int worker, struct error *err)
{
	return visit(context, ((struct line_of_work *)context)->job[worker], worker, err);
}

static int
give(void *context, int worker, struct error *err)
{
	struct line_of_work *line = context;

	return line->job[worker] == line->given++ ? 0 : error_set(err, "out of order");
}

static const struct conveyor steps = {take, work, give};

static void
each_job_once_and_in_order(void **state)
{
	struct error err;

	for (int threads = 1; threads <= WORKERS_MAX; threads += 4) {
		struct line_of_work line = {.first_failure = JOBS};

		assert_ok(threads_convey(threads, &steps, &line, &err));
		assert_ok(threads_for(threads, JOBS, visit, &line, &err));
		assert_ok(threads_for(threads, 0, visit, &line, &err));
		assert_int_equal(line.given, JOBS);
		for (int job = 0; job < JOBS; job++)
			assert_int_equal(line.visits[job], 2);
	}
}

static void
the_earliest_failure_wins(void **state)
{
	struct error err;

	for (int threads = 1; threads <= WORKERS_MAX; threads++) {
		struct line_of_work line = {.first_failure = 41};

		assert_int_equal(threads_convey(threads, &steps, &line, &err), -1);
		assert_string_equal(err.text, "job 41");
		assert_int_equal(line.given, 41);
		assert_int_equal(threads_for(threads, JOBS, visit, &line, &err), -1);
		assert_string_equal(err.text, "job 41");
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(each_job_once_and_in_order),
	                                   cmocka_unit_test(the_earliest_failure_wins)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
