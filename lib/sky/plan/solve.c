#include "sky/plan/solve.h"

#include <stdlib.h>

#include "base/memory.h"
#include "sky/map/map.h"
#include "sky/map/stars.h"
#include "sky/plan/align.h"
#include "sky/plan/match.h"
#include "sky/plan/request.h"

struct round {
	struct sky_plan *plan;
	struct kv_header *header;
	size_t count;
	struct buffer *stars; /* for each image, of struct sky_star */
	struct sky_binned *binned;
};

static int
start(struct round *round, struct error *err)
{
	round->count = sky_plan_count(round->plan);
	if ((round->stars = memory_zeros(round->count, sizeof *round->stars, err)) == NULL ||
	    (round->binned = memory_zeros(round->count, sizeof *round->binned, err)) == NULL)
		return -1;
	return 0;
}

static int
keep_record(const struct round *round, const struct kv_record *record, struct error *err)
{
	if (!sky_job_needs_stars(&round->plan->job))
		return sky_binned_add(round->binned, &round->plan->job, round->header, record, err);
	if (record->key < 1 || record->key > round->count ||
	    strcmp(kv_table_at(round->header, record->table)->name, SKY_STARS_TABLE) != 0)
		return error_set(err, "holds stars of an image that is not in the plan");
	return sky_stars_add(&round->stars[record->key - 1], round->header, record, err);
}

/* Solve the round if `status` is not negative, and free it. */
static int
finish(struct round *round, int status, int threads, struct error *err)
{
	struct sky_plan *plan = round->plan;

	if (status == 0 && !sky_job_needs_stars(&plan->job))
		status = sky_match_skies(plan, round->binned, round->header, threads, err);
	else if (status == 0)
		status = sky_align(plan, round->stars, threads, err) < 0
		                 ? -1
		                 : sky_plan_complete(plan, &plan->layout, threads, err);
	for (size_t i = 0; round->binned != NULL && i < round->count; i++) {
		buffer_free(&round->stars[i]);
		buffer_free(&round->binned[i].bins);
	}
	free(round->stars);
	free(round->binned);
	return status;
}

static int
keep_records(void *context, struct buffer *records, struct error *err)
{
	struct kv_record record;

	for (size_t at = 0; kv_records_next(records, &at, &record);)
		if (keep_record(context, &record, err) < 0)
			return -1;
	records->size = 0;
	return 0;
}

static int
map_here(struct sky_plan *plan, int threads, size_t memory, struct error *err)
{
	struct kv_header header = {0};
	struct round round = {.plan = plan, .header = &header};
	struct sky_mapping mapping = {plan,    NULL,         sky_plan_count(plan),
	                              threads, keep_records, &round};
	const bool failed = start(&round, err) < 0 || sky_map_header(plan, &header, err) < 0 ||
	                    sky_map_budget(plan, &mapping.threads, &memory, err) < 0 ||
	                    sky_map(&mapping, &header, err) < 0;
	const int status = finish(&round, failed ? -1 : 0, threads, err);

	kv_header_free(&header);
	return status;
}

int
sky_solve_images(struct sky_plan *plan, int threads, size_t memory, struct error *err)
{
	while (!plan->job.solved)
		if (map_here(plan, threads, memory, err) < 0)
			return -1;
	return 0;
}

static int
read_records(const struct round *round, struct kv_reader *reader, struct error *err)
{
	const struct kv_demand everything = {.coverage = KV_EVERYTHING, .one_source = true};
	const bool stars = sky_job_needs_stars(&round->plan->job);
	struct kv_header *header = round->header;
	struct kv_record record;
	int status;

	if (kv_need_kind(header, stars ? SKY_STARS_KIND : SKY_BINS_KIND,
	                 "run coadd-map with this --unsolved plan", err) < 0 ||
	    kv_need_table(header, stars ? SKY_STARS_TABLE : SKY_BINS_TABLE,
	                  stars ? SKY_STARS_LAYOUT : SKY_BINS_LAYOUT, err) == NULL)
		return error_at(err, "%s", kv_reader_name(reader));
	while ((status = kv_next(reader, &record, err)) > 0)
		if (keep_record(round, &record, err) < 0)
			return error_at(err, "%s", kv_reader_name(reader));
	if (status < 0 || kv_tally_check(header, everything, err) < 0)
		return -1;
	if (BUFFER_ITEMS(&header->cells, struct kv_cell)->source != sky_plan_source(round->plan))
		return error_set(err, "%s: was made with another plan", kv_reader_name(reader));
	return 0;
}

int
sky_solve_stream(struct sky_plan *plan, struct kv_reader *reader, int threads, struct error *err)
{
	struct round round = {.plan = plan, .header = kv_header_of(reader)};

	return finish(&round, start(&round, err) < 0 ? -1 : read_records(&round, reader, err),
	              threads, err);
}
