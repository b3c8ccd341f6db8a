#include "xpcs/fit/conditions.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "xpcs/experiment.h"

/* Readings that differ by less than this share are taken for the noise of one setting. */
static const double SLACK = 0.002;

/* The runs in which a number is least and greatest; or the first two with different texts. */
struct extremes {
	double low, high;
	const char *lowest, *highest, *first, *other;
};

static int
read_conditions(const char *path, struct kv_header *facts, struct error *err)
{
	if (!hdf5_is_file(path))
		return 0;
	const hid_t file = hdf5_open(path, err);
	if (file < 0)
		return -1;
	const int status = xpcs_experiment_read_sample(file, facts, err);
	H5Fclose(file);
	return status;
}

static void
widen(struct extremes *seen, const char *first, const char *fact, const char *run)
{
	const struct xpcs_entry entry = xpcs_experiment_entry(fact);

	if (seen->first == NULL)
		seen->first = run;
	if (entry.text != NULL && seen->other == NULL && strcmp(first, fact) != 0)
		seen->other = run;
	if (isnan(entry.mean))
		return;
	if (seen->lowest == NULL || entry.mean < seen->low)
		seen->low = entry.mean, seen->lowest = run;
	if (seen->highest == NULL || entry.mean > seen->high)
		seen->high = entry.mean, seen->highest = run;
}

static void
warn(const struct extremes *seen, const char *fact)
{
	const struct xpcs_entry entry = xpcs_experiment_entry(fact);

	if (seen->high - seen->low > SLACK * fmax(fabs(seen->low), fabs(seen->high)))
		report_warning("the runs differ in %.*s: from %g in %s to %g in %s",
		               entry.path_size, entry.path, seen->low, seen->lowest, seen->high,
		               seen->highest);
	if (seen->other != NULL)
		report_warning("the runs differ in %.*s: that of %s is not that of %s",
		               entry.path_size, entry.path, seen->other, seen->first);
}

/* Compare the runs with `first`, which has each fact as the first run that gives it does. */
static int
compare(const struct kv_header *first, struct paths runs, const struct repeat_verdict *verdicts,
        struct error *err)
{
	size_t count;
	const struct kv_fact *facts = kv_facts_under(first, "", &count);
	struct extremes *seen = memory_zeros(count, sizeof *seen, err);
	int status = seen == NULL ? -1 : 0;

	for (size_t run = 0; status == 0 && count > 0 && run < runs.count; run++) {
		struct kv_header own = {0};

		if (verdicts[run].kept)
			status = read_conditions(runs.names[run], &own, err);
		for (size_t i = 0; i < count; i++)
			if (kv_get(&own, facts[i].name) != NULL)
				widen(&seen[i], facts[i].text, kv_get(&own, facts[i].name),
				      runs.names[run]);
		kv_header_free(&own);
	}
	for (size_t i = 0; status == 0 && i < count; i++)
		warn(&seen[i], facts[i].text);
	free(seen);
	return status;
}

int
xpcs_warn_of_conditions(struct paths runs, const struct repeat_verdict *verdicts, struct error *err)
{
	struct kv_header first = {0};
	int status = 0;

	/* A fact that is there already stays. */
	for (size_t run = 0; status == 0 && runs.count > 1 && run < runs.count; run++)
		if (verdicts[run].kept)
			status = read_conditions(runs.names[run], &first, err);
	if (status == 0)
		status = compare(&first, runs, verdicts, err);
	kv_header_free(&first);
	return status;
}
