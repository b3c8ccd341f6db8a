#include "ndb/index/tracker.h"

/* Each member counts from 1, and is 0 for none. */
struct thread {
	size_t open_run;
	int64_t follows; /* the thread that last came just before it, with the same time */
};

static struct thread *
thread_of(struct ndb_tracker *tracker, int64_t number)
{
	const size_t needed = ((size_t)number + 1) * sizeof(struct thread);

	if (needed > tracker->threads.size) {
		const size_t more = needed - tracker->threads.size;
		void *room = buffer_extend(&tracker->threads, more);

		if (room == NULL)
			return NULL;
		memset(room, 0, more);
	}
	return BUFFER_ITEMS(&tracker->threads, struct thread) + number;
}

struct ndb_run *
ndb_tracker_open_run(const struct ndb_tracker *tracker, int64_t thread)
{
	if ((size_t)thread >= BUFFER_COUNT(&tracker->threads, struct thread))
		return NULL;
	const size_t place = BUFFER_ITEMS(&tracker->threads, struct thread)[thread].open_run;

	return place > 0 ? BUFFER_ITEMS(&tracker->runs, struct ndb_run) + place - 1 : NULL;
}

int
ndb_tracker_adopt(struct ndb_tracker *tracker, const struct ndb_run *run, struct error *err)
{
	struct thread *thread = thread_of(tracker, run->thread);
	const struct ndb_run *open = ndb_tracker_open_run(tracker, run->thread);
	const bool latest = open == NULL || open->offset < run->offset;

	if (BUFFER_COUNT(&tracker->runs, struct ndb_run) == NDB_RUNS_MAX)
		return error_set(err, "the pattern breaks more than %d times; split the file",
		                 NDB_RUNS_MAX);
	buffer_append(&tracker->runs, run, sizeof *run);
	if (thread == NULL || tracker->runs.failed)
		return error_memory(err);
	tracker->thread_count += open == NULL;
	if (latest)
		thread->open_run = BUFFER_COUNT(&tracker->runs, struct ndb_run);
	return 0;
}

/* Extend the run if its next frame can lie at `offset`.  The first jump sets its stride. */
static bool
extend(struct ndb_run *run, int64_t offset)
{
	if (offset != ndb_run_offset(run, run->count)) {
		if (run->stride != run->bytes)
			return false;
		run->burst = run->count;
		run->stride = offset - run->offset;
	}
	run->count++;
	return true;
}

/* Undo the jump that set the stride, and return the frame after it as a run. */
static struct ndb_run
undo_jump(struct ndb_run *run)
{
	const struct ndb_run last = ndb_run_frame(run, --run->count);

	run->burst = 1;
	run->stride = run->bytes;
	return last;
}

static void
watch_order(struct ndb_tracker *tracker, const struct ndb_run *frame)
{
	const struct ndb_run *latest = &tracker->latest;

	if (latest->count > 0 && latest->thread != frame->thread && latest->start == frame->start &&
	    thread_of(tracker, frame->thread) != NULL) {
		struct thread *threads = BUFFER_ITEMS(&tracker->threads, struct thread);

		tracker->reordered |= threads[latest->thread].follows == frame->thread + 1;
		threads[frame->thread].follows = latest->thread + 1;
	}
	tracker->latest = *frame;
}

int
ndb_tracker_add(struct ndb_tracker *tracker, const struct ndb_run *frame, struct error *err)
{
	watch_order(tracker, frame);
	struct ndb_run *run = ndb_tracker_open_run(tracker, frame->thread);

	if (run == NULL)
		return ndb_tracker_adopt(tracker, frame, err);
	const struct ndb_run due = ndb_run_frame(run, run->count);
	if (!ndb_frames_agree(&due, frame, tracker->tolerance) || due.start >= NDB_TIME_END) {
		tracker->repeats += frame->start < ndb_run_last(run) + ndb_half_period(run);
		return ndb_tracker_adopt(tracker, frame, err);
	}
	if (extend(run, frame->offset))
		return 0;
	if (run->count != run->burst + 1)
		return ndb_tracker_adopt(tracker, frame, err);
	/* The run began inside a burst.  A new run from a whole burst finds the true stride. */
	struct ndb_run fresh = undo_jump(run);
	extend(&fresh, frame->offset);
	return ndb_tracker_adopt(tracker, &fresh, err);
}

void
ndb_tracker_free(struct ndb_tracker *tracker)
{
	buffer_free(&tracker->runs);
	buffer_free(&tracker->threads);
	*tracker = (struct ndb_tracker){0};
}
