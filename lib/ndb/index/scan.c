#include "ndb/index/scan.h"

#include <fcntl.h>

#include "ndb/format/format.h"
#include "ndb/index/tracker.h"

enum {
	SKIP_MAX = 1024, /* sets between probes, so that a wandering clock is seen */
	SET_MAX = 64,
	THREAD_SURVEY_FRAMES =
		256, /* read first, since a thread that is not known can hide a loss */
	SMALL_FRAME_BYTES =
		1 << 14, /* up to which skipping payloads costs more than reading them */
	BULK_READ_BYTES = 1 << 18
};

/* One pass over a file.  A set is one frame of each thread, when they take turns. */
struct pass {
	struct ndb_recording *file;
	struct ndb_findings *found;
	struct ndb_tracker tracker;
	bool bisecting;
	bool must_scan;                  /* bisection has found that every header must be read */
	int64_t at;                      /* the offset of the next header */
	int64_t last;                    /* that of the last whole frame */
	int64_t skip;                    /* how many sets to try for next */
	int64_t known_break;             /* no skip starts before this offset */
	int64_t recent_threads[SET_MAX]; /* the threads of the latest frames, in a ring */
	int64_t frames_seen;
};

static enum ndb_verdict
read_header(struct pass *pass, int64_t offset, struct ndb_run *frame)
{
	pass->found->headers_read++;
	return ndb_recording_read(pass->file, offset, frame);
}

/* Find the runs that the next set would extend, in order.  0 unless all threads take turns. */
static int64_t
runs_of_next_set(const struct pass *pass, struct ndb_run *runs[SET_MAX])
{
	const struct ndb_run *latest = &pass->tracker.latest;
	const int64_t count = pass->tracker.thread_count;

	if (count > SET_MAX ||
	    (pass->file->has_threads && pass->frames_seen < THREAD_SURVEY_FRAMES))
		return 0;
	for (int64_t i = 0; i < count; i++) {
		struct ndb_run *run = ndb_tracker_open_run(
			&pass->tracker,
			pass->recent_threads[(pass->frames_seen - count + i) % SET_MAX]);

		if (run->count < 2 || run->burst != 1 || run->stride != count * latest->bytes ||
		    run->bytes != latest->bytes ||
		    ndb_run_offset(run, run->count) != pass->at + i * run->bytes)
			return 0;
		runs[i] = run;
	}
	return count;
}

/* Whether the set that lies `ahead` sets on is what the runs predict. */
static bool
probe(struct pass *pass, struct ndb_run *const runs[], int64_t count, int64_t ahead)
{
	for (int64_t i = 0; i < count; i++) {
		const struct ndb_run due = ndb_run_frame(runs[i], runs[i]->count + ahead);
		struct ndb_run frame;

		if (read_header(pass, due.offset, &frame) != NDB_FRAME ||
		    (frame.thread == due.thread && frame.start < due.start - ndb_half_period(&due)))
			pass->must_scan = true;
		if (pass->must_scan || due.start >= NDB_TIME_END ||
		    !ndb_frames_agree(&due, &frame, pass->tracker.tolerance))
			return false;
	}
	return true;
}

/*
 * Skip the frames up to a set that follows the pattern.  A loss among them would have
 * made that set late, unless a repeated frame took the place of the lost one.
 */
static void
skip_ahead(struct pass *pass)
{
	struct ndb_run *runs[SET_MAX];
	const int64_t count = pass->at >= pass->known_break ? runs_of_next_set(pass, runs) : 0;

	if (count <= 0)
		return;
	const int64_t stride = runs[0]->stride;
	int64_t good = int_min(pass->skip, (pass->file->size - pass->at) / stride - 1);

	if (good <= 0)
		return;
	if (!probe(pass, runs, count, good)) {
		int64_t bad = good;

		for (good = 0; bad - good > 1 && !pass->must_scan;) {
			const int64_t middle = good + (bad - good) / 2;

			*(probe(pass, runs, count, middle) ? &good : &bad) = middle;
		}
		pass->known_break = pass->at + (bad + 1) * stride;
	}
	pass->skip = int_min(2 * good + 2, SKIP_MAX);
	pass->at += good * stride;
	pass->last += good * stride;
	for (int64_t i = 0; i < count; i++)
		runs[i]->count += good;
}

/* Whether a header at `offset` is more than payload that happens to look like one. */
static bool
is_real_header(struct pass *pass, int64_t offset, bool in_step)
{
	struct ndb_run frame, next;

	if (read_header(pass, offset, &frame) == NDB_JUNK)
		return false;
	return in_step || offset + frame.bytes == pass->file->size ||
	       read_header(pass, offset + frame.bytes, &next) != NDB_JUNK;
}

/* The first header after the one at `origin`, whose frame has `bytes`; or the end of the file. */
static int64_t
regain_sync(struct pass *pass, int64_t origin, int64_t bytes)
{
	struct ndb_recording *file = pass->file;
	int64_t at = origin;

	if (file->sync.size == 0) {
		do
			at += bytes;
		while (at < file->size && !is_real_header(pass, at, true));
		return int_min(at, file->size);
	}
	while ((at = ndb_recording_search(file, at + 1, file->size)) >= 0)
		if (is_real_header(pass, at, (at - origin) % bytes == 0))
			return at;
	return file->size;
}

/* Account for bytes that are in no whole frame.  Less than a frame at an end is no damage. */
static void
leave_out(struct pass *pass, int64_t from, int64_t end, int64_t frame_bytes)
{
	struct ndb_facts *facts = &pass->found->entry.facts;

	if (end - from < frame_bytes && (from == pass->file->preamble || end == pass->file->size)) {
		facts->leftover += end - from;
	} else if (end > from) {
		if (facts->unreadable == 0)
			pass->found->first_damage = from;
		facts->unreadable += end - from;
		pass->must_scan = true;
	}
}

static int
keep(struct pass *pass, enum ndb_verdict verdict, const struct ndb_run *frame, struct error *err)
{
	pass->last = frame->offset;
	if (verdict == NDB_INVALID) {
		pass->found->entry.facts.invalid++;
		pass->must_scan = true;
		return 0;
	}
	if (ndb_tracker_add(&pass->tracker, frame, err) < 0)
		return error_at(err, "%s", pass->file->path);
	pass->recent_threads[pass->frames_seen++ % SET_MAX] = frame->thread;
	pass->must_scan |= pass->tracker.repeats > 0 || pass->tracker.reordered;
	return 0;
}

/* A frame is kept only once the header after it shows that it was not cut short. */
static int
walk(struct pass *pass, struct error *err)
{
	const struct ndb_format *format = pass->file->format;
	const int64_t size = pass->file->size;
	struct ndb_run frame, next;
	enum ndb_verdict verdict = read_header(pass, pass->at, &frame);

	if (!pass->bisecting &&
	    (frame.bytes <= SMALL_FRAME_BYTES || format->is_partial == ndb_holds_fill))
		pass->file->read_ahead = BULK_READ_BYTES;
	while (pass->at < size && !(pass->bisecting && pass->must_scan)) {
		const int64_t bytes = frame.bytes > 0 ? frame.bytes : size, end = pass->at + bytes;
		const bool is_junk = verdict == NDB_JUNK;
		const bool partial = verdict == NDB_FRAME && format->is_partial != NULL &&
		                     format->is_partial(pass->file, &frame);
		enum ndb_verdict next_verdict = is_junk ? NDB_JUNK : read_header(pass, end, &next);
		const bool in_sync = !is_junk && (next_verdict != NDB_JUNK || end == size);

		pass->at = in_sync ? end : regain_sync(pass, frame.offset, bytes);
		const bool whole = !is_junk && pass->at >= end;
		if (whole && keep(pass, verdict, &frame, err) < 0)
			return -1;
		pass->found->entry.facts.partial += whole && partial;
		leave_out(pass, whole ? end : frame.offset, pass->at, bytes);
		if (pass->bisecting && !pass->must_scan && in_sync)
			skip_ahead(pass);
		if (pass->at != end || !in_sync)
			next_verdict = read_header(pass, pass->at, &next);
		frame = next;
		verdict = next_verdict;
	}
	return ndb_recording_check(pass->file, err);
}

/* Fill or zeros before the first header stand for lost frames. */
static void
start_afresh(struct pass *pass)
{
	struct ndb_run frame;

	pass->at = pass->file->first;
	read_header(pass, pass->at, &frame);
	int64_t begin = pass->at;
	while (frame.bytes > 0 && begin - frame.bytes >= pass->file->preamble &&
	       ndb_recording_is_blank(pass->file, begin - frame.bytes)) {
		begin -= frame.bytes;
		pass->found->entry.facts.invalid++;
		pass->must_scan = true;
	}
	leave_out(pass, pass->file->preamble, begin, frame.bytes);
}

static int
resume(struct pass *pass, struct ndb_record earlier, struct error *err)
{
	const struct ndb_facts *facts = &earlier.entry.facts;
	struct buffer runs = {0};
	struct ndb_run frame;
	int status = ndb_record_runs(&earlier, &runs, err);

	for (size_t i = 0; status == 0 && i < BUFFER_COUNT(&runs, struct ndb_run); i++)
		status = ndb_tracker_adopt(&pass->tracker, BUFFER_ITEMS(&runs, struct ndb_run) + i,
		                           err);
	buffer_free(&runs);
	pass->found->entry.facts.invalid = facts->invalid;
	pass->found->entry.facts.partial = facts->partial;
	pass->file->low_hz = facts->low_hz;
	pass->file->high_hz = facts->high_hz;
	memcpy(pass->file->tuning_hz, facts->tuning_hz, sizeof facts->tuning_hz);
	pass->last = facts->size - facts->tail;
	read_header(pass, pass->last, &frame);
	pass->at = pass->last + frame.bytes;
	return status;
}

static void
describe(const struct ndb_recording *file, const struct pass *pass, struct ndb_findings *found)
{
	const struct ndb_settings *settings = &file->settings;
	const int64_t second = BUFFER_ITEMS(&found->runs, struct ndb_run)->start / NDB_SECOND;
	struct ndb_entry *entry = &found->entry;
	struct ndb_facts *facts = &entry->facts;

	entry->path = file->path;
	entry->source = file->source;
	entry->description = settings->description != NULL ? settings->description : "";
	entry->target = file->target;
	entry->project = file->project;
	facts->low_hz = file->low_hz;
	facts->high_hz = file->high_hz;
	memcpy(facts->tuning_hz, file->tuning_hz, sizeof file->tuning_hz);
	facts->size = file->size;
	facts->mtime = file->mtime;
	facts->tail = file->size - pass->last;
	facts->tolerance = file->tolerance;
	facts->leaps = second - ndb_posix_seconds(second);
	facts->rate = file->rate;
	facts->near = file->near;
	facts->flags = (pass->bisecting ? 0 : NDB_SCANNED) |
	               (file->rate > 0 && settings->posix_seconds ? NDB_POSIX_SECONDS : 0) |
	               (file->rate > 0 && settings->rate > 0 ? NDB_RATE_GIVEN : 0) |
	               (settings->source != NULL ? NDB_SOURCE_GIVEN : 0);
}

static int
make_pass(struct pass *pass, const struct ndb_record *earlier, struct error *err)
{
	pass->tracker.tolerance = pass->file->tolerance;
	pass->skip = SKIP_MAX;
	pass->found->entry.facts = (struct ndb_facts){0};
	posix_fadvise(pass->file->fd, 0, 0,
	              pass->bisecting ? POSIX_FADV_RANDOM : POSIX_FADV_NORMAL);
	if (earlier == NULL)
		start_afresh(pass);
	else if (resume(pass, *earlier, err) < 0)
		return -1;
	return walk(pass, err);
}

/* Bare samples are one run.  Their frames may be tiny, so the fingerprint takes more than one. */
static int
take_samples(struct pass *pass, struct error *err)
{
	const struct ndb_recording *file = pass->file;

	pass->bisecting = false;
	pass->last = int_max(file->size - NDB_FINGERPRINT_BYTES, 0);
	pass->found->headers_read = 1;
	pass->found->entry.facts.leftover = (file->size - file->preamble) % file->samples.bytes;
	return ndb_tracker_adopt(&pass->tracker, &file->samples, err);
}

int
ndb_scan(struct ndb_recording *file, bool every_header, const struct ndb_record *earlier,
         struct ndb_findings *found, struct error *err)
{
	struct pass pass = {file, found, .bisecting = !every_header && !file->needs_scan};

	*found = (struct ndb_findings){0};
	int status = file->format->read == ndb_samples_read ? take_samples(&pass, err)
	                                                    : make_pass(&pass, earlier, err);
	if (status == 0 && pass.bisecting && pass.must_scan) {
		ndb_tracker_free(&pass.tracker);
		pass = (struct pass){.file = file, .found = found};
		status = make_pass(&pass, NULL, err);
	}
	found->repeats = pass.tracker.repeats;
	found->runs = pass.tracker.runs;
	pass.tracker.runs = (struct buffer){0};
	ndb_tracker_free(&pass.tracker);
	if (status < 0)
		return -1;
	if (found->runs.size == 0)
		return error_set(err, "%s: holds no whole, valid frame", file->path);
	ndb_runs_sort(&found->runs);
	describe(file, &pass, found);
	found->entry.facts.fingerprint =
		ndb_recording_fingerprint(file, file->size, file->size - pass.last);
	found->entry.facts.head = ndb_recording_head(file);
	return ndb_recording_check(file, err);
}
