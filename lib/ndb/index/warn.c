/* Telling the user what is odd about a file that has been read. */
#include <inttypes.h>
#include <math.h>

#include "base/report.h"
#include "ndb/index/scan.h"

/* Too high a rate crowds the frames into the start of each second, and the rest seems lost. */
static bool
seconds_end_early(const struct buffer *runs)
{
	int64_t seconds_begun = 0, latest = -1;

	for (size_t i = 0; i < BUFFER_COUNT(runs, struct ndb_run); i++) {
		const struct ndb_run *run = BUFFER_ITEMS(runs, struct ndb_run) + i;
		const int64_t second = run->start - run->start % NDB_SECOND;

		if (ndb_run_time(run, run->count) - second > NDB_SECOND - NDB_SECOND / 10)
			return false;
		if (run->start == second && second != latest) {
			seconds_begun++;
			latest = second;
		}
	}
	return seconds_begun > 1;
}

static int64_t
last_offset(const struct ndb_run *run)
{
	return ndb_run_offset(run, run->count - 1);
}

/* Threads that lie side by side in a file were recorded together, so their stamps should agree. */
static bool
warn_of_skew(const char *path, const struct buffer *runs)
{
	const struct ndb_run *first = BUFFER_ITEMS(runs, struct ndb_run);

	for (const struct ndb_run *run = first + 1;
	     run < first + BUFFER_COUNT(runs, struct ndb_run); run++) {
		const int64_t place = int_max(first->offset, run->offset);

		if (run->thread == first->thread ||
		    place > int_min(last_offset(first), last_offset(run)))
			continue;
		const int64_t apart =
			ndb_run_time(run, (place - run->offset) / run->stride * run->burst) -
			ndb_run_time(first, (place - first->offset) / first->stride * first->burst);
		const double seconds = fabs((double)apart) / NDB_SECOND;
		const bool days = seconds >= 2 * NDB_DAY_SECONDS;

		if (seconds < 0.9 + 8e-9 * (double)ndb_half_period(run) *
		                              (double)int_max(run->burst, first->burst))
			continue;
		report_warning("%s: threads %" PRId64 " and %" PRId64
		               " lie side by side, but are stamped %.0f %s apart; the stamps are "
		               "indexed as they are",
		               path, first->thread, run->thread,
		               days ? seconds / NDB_DAY_SECONDS : seconds, days ? "days" : "s");
		return true;
	}
	return false;
}

void
ndb_findings_warn(const struct ndb_findings *found, const struct ndb_recording *file)
{
	const struct ndb_facts *facts = &found->entry.facts;
	const char *path = found->entry.path;
	const bool skewed = warn_of_skew(path, &found->runs);

	if (file->remark[0] != '\0')
		report_warning("%s: %s", path, file->remark);
	if (file->rate_guessed)
		report_warning("%s: taking %" PRId64
		               " frames a second, from the highest frame number; "
		               "if the last frames of seconds were lost, supply --rate",
		               path, facts->rate);
	else if (facts->rate > 0 && !skewed && seconds_end_early(&found->runs))
		report_warning("%s: at %" PRId64
		               " frames a second, the end of every second is lost; "
		               "if the true rate is lower, supply it with --rate",
		               path, facts->rate);
	if (facts->invalid > 0)
		report_warning("%s: left out %" PRId64 " invalid frames", path, facts->invalid);
	if (facts->partial > 0)
		report_warning("%s: %" PRId64 " frames lack some of their packets, but are indexed",
		               path, facts->partial);
	if (facts->leftover > 0)
		report_warning("%s: left out %" PRId64 " bytes of a cut frame", path,
		               facts->leftover);
	if (found->repeats > 0)
		report_warning("%s: time repeats or steps back in %" PRId64
		               " places, so every header was read",
		               path, found->repeats);
	if (facts->unreadable > 0)
		report_warning("%s: byte %" PRId64 ": damaged; left out %" PRId64
		               " bytes that hold no readable frame, and indexed the rest",
		               path, found->first_damage, facts->unreadable);
}
