#include "kde/input/spool.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/scratch.h"
#include "base/threads.h"

enum { HELD_BYTES = 8 << 20, LOT_POINTS = 1 << 15 };

struct lot {
	const struct kde_site *points;
	size_t count;
	struct buffer store;
};

struct kde_spool {
	int threads;
	struct lot *lots;
	struct scratch file;
	uint64_t written;   /* points */
	struct buffer held; /* those after them */
	uint64_t replayed, end;
	struct kde_sink sink;
};

struct kde_spool *
kde_spool_create(int threads, struct error *err)
{
	struct kde_spool *spool = memory_zeros(1, sizeof *spool, err);

	if (spool == NULL)
		return NULL;
	*spool = (struct kde_spool){.threads = threads};
	spool->lots = memory_zeros((size_t)threads, sizeof *spool->lots, err);
	if (spool->lots != NULL)
		return spool;
	free(spool);
	return NULL;
}

void
kde_spool_free(struct kde_spool *spool)
{
	if (spool == NULL)
		return;
	for (int i = 0; i < spool->threads; i++)
		buffer_free(&spool->lots[i].store);
	scratch_close(&spool->file);
	buffer_free(&spool->held);
	free(spool->lots);
	free(spool);
}

static int
remember(void *context, int worker, const struct kde_site *points, size_t count, struct error *err)
{
	struct lot *lot = &((struct kde_spool *)context)->lots[worker];

	(void)err;
	lot->points = points;
	lot->count = count;
	return 0;
}

static int
keep(void *context, int worker, struct error *err)
{
	struct kde_spool *spool = context;
	struct buffer *held = &spool->held;

	buffer_append(held, spool->lots[worker].points,
	              spool->lots[worker].count * sizeof(struct kde_site));
	if (held->size < HELD_BYTES || held->failed)
		return buffer_check(held, err);
	if (scratch_append(&spool->file, held->data, held->size, err) < 0)
		return error_at(err, "storing the points to choose a radius or a grid");
	spool->written += BUFFER_COUNT(held, struct kde_site);
	held->size = 0;
	return 0;
}

struct kde_sink
kde_spool_sink(struct kde_spool *spool)
{
	return (struct kde_sink){remember, keep, spool};
}

uint64_t
kde_spool_count(const struct kde_spool *spool)
{
	return spool->written + BUFFER_COUNT(&spool->held, struct kde_site);
}

static int
take_lot(void *context, int worker, struct error *err)
{
	struct kde_spool *spool = context;
	struct lot *lot = &spool->lots[worker];
	const uint64_t first = spool->replayed;
	const uint64_t left =
		(first < spool->written && spool->written < spool->end ? spool->written
	                                                               : spool->end) -
		first;

	if (left == 0)
		return 0;
	report_progress("points", first, kde_spool_count(spool));
	lot->count = size_min(left, LOT_POINTS);
	spool->replayed += lot->count;
	if (first >= spool->written) {
		lot->points =
			BUFFER_ITEMS(&spool->held, struct kde_site) + (first - spool->written);
		return 1;
	}
	lot->points = buffer_array(&lot->store, lot->count, sizeof *lot->points);
	if (lot->points == NULL)
		return error_memory(err);
	const int status = scratch_read(&spool->file, lot->store.data, lot->store.size,
	                                first * sizeof *lot->points, err);
	return status < 0 ? -1 : 1;
}

static int
prepare_lot(void *context, int worker, struct error *err)
{
	const struct kde_spool *spool = context;
	const struct lot *lot = &spool->lots[worker];

	return spool->sink.prepare(spool->sink.context, worker, lot->points, lot->count, err);
}

static int
give_lot(void *context, int worker, struct error *err)
{
	const struct kde_spool *spool = context;

	return spool->sink.accept(spool->sink.context, worker, err);
}

int
kde_spool_replay(struct kde_spool *spool, struct part part, struct kde_sink sink, struct error *err)
{
	const struct conveyor steps = {take_lot, prepare_lot,
	                               sink.accept != NULL ? give_lot : NULL};

	spool->sink = sink;
	spool->replayed = io_part_start(part, kde_spool_count(spool));
	spool->end = io_part_end(part, kde_spool_count(spool));
	return threads_convey(sink.accept != NULL ? spool->threads : 1, &steps, spool, err);
}
