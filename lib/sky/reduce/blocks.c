#include "sky/reduce/blocks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "base/threads.h"

enum {
	TASK_BLOCKS_MAX = 16,
	TASK_BYTES = 2 << 20, /* enough to make waiting for a turn cheap */
	FREE_MEMORY = 64 << 20
};

static const char COMBINED_TABLE[] = "combined";
static const char COMBINED_LAYOUT[] = "pixel:int,value:f32,weight:f32,depth:int";
static const char EXTRAS_LAYOUT[] =
	"pixel:int,value:f32,weight:f32,depth:int,variance:f32,clipped:int";

struct group {
	uint64_t key;
	size_t start, end; /* of its records */
	struct sky_place place;
	struct sky_block block;
};

struct worker {
	struct buffer records;
	struct group groups[TASK_BLOCKS_MAX];
	size_t count;
	struct sky_stack stack;
	struct buffer scratch;
	struct kv_batch batch;
};

struct runner {
	const struct sky_block_run *run;
	struct sky_layer_tables tables;
	struct worker *workers;
	struct kv_record held; /* the first of the next task */
	bool started;
	int more; /* whether one is held */
	uint64_t blocks_done;
};

bool
sky_combined_has_extras(const struct kv_header *header)
{
	const struct kv_table *table = kv_find_table(header, COMBINED_TABLE);

	return table != NULL && strcmp(table->layout, EXTRAS_LAYOUT) == 0;
}

const struct kv_table *
sky_combined_declare(struct kv_header *header, struct sky_extras extras, struct error *err)
{
	return kv_declare(header, COMBINED_TABLE,
	                  extras.variances || extras.clipped ? EXTRAS_LAYOUT : COMBINED_LAYOUT,
	                  err);
}

int
sky_combined_encode(const struct sky_block *block, uint64_t key, const struct kv_table *table,
                    struct sky_extras extras, struct buffer *out, struct error *err)
{
	int64_t pixels[SKY_BLOCK_PIXELS], depths[SKY_BLOCK_PIXELS], clipped[SKY_BLOCK_PIXELS];
	float values[SKY_BLOCK_PIXELS], weights[SKY_BLOCK_PIXELS], variances[SKY_BLOCK_PIXELS];
	size_t rows = 0;

	for (int i = 0; i < SKY_BLOCK_PIXELS; i++) {
		pixels[rows] = i;
		values[rows] = block->values[i];
		weights[rows] = block->weights[i];
		depths[rows] = block->depths[i];
		variances[rows] = extras.variances ? block->variances[i] : NAN;
		clipped[rows] = extras.clipped ? block->clipped[i] : 0;
		rows += block->depths[i] > 0;
	}
	const size_t start = kv_begin(out);
	kv_put_ints(out, pixels, rows);
	kv_put_floats(out, values, rows);
	kv_put_floats(out, weights, rows);
	kv_put_ints(out, depths, rows);
	if (extras.variances || extras.clipped) {
		kv_put_floats(out, variances, rows);
		kv_put_ints(out, clipped, rows);
	}
	return kv_end(out, start, key, table, rows, err);
}

static int
decode_combined(const struct sky_block_run *run, struct worker *worker, struct group *group,
                struct error *err)
{
	struct kv_batch *batch = &worker->batch;
	struct kv_record record;

	sky_block_clear(&group->block);
	for (size_t at = group->start;
	     at < group->end && kv_records_next(&worker->records, &at, &record);) {
		if (kv_decode(batch, run->header, &record, err) < 0)
			return -1;
		if (strcmp(batch->table->name, COMBINED_TABLE) != 0)
			return error_set(err, "holds a table that coadd does not know");
		for (size_t row = 0; row < batch->rows; row++) {
			const int64_t pixel = kv_ints(batch, 0)[row],
				      depth = kv_ints(batch, 3)[row];

			if (pixel < 0 || pixel >= SKY_BLOCK_PIXELS || depth < 1 ||
			    depth > run->job->images || group->block.depths[pixel] > 0)
				return error_set(
					err, "pixel %" PRId64 " is out of range, or comes twice",
					pixel);
			group->block.values[pixel] = kv_floats(batch, 1)[row];
			group->block.weights[pixel] = kv_floats(batch, 2)[row];
			group->block.depths[pixel] = (int32_t)depth;
			if (run->how->extras.variances)
				group->block.variances[pixel] = kv_floats(batch, 4)[row];
			if (run->how->extras.clipped)
				group->block.clipped[pixel] = (int32_t)kv_ints(batch, 5)[row];
		}
	}
	return 0;
}

static int
advance(struct runner *runner, struct error *err)
{
	const struct sky_supply *supply = &runner->run->supply;
	struct sorter_item item;

	runner->started = true;
	if (supply->sorter == NULL)
		return runner->more = kv_next_sorted(supply->reader, &runner->held, err);
	if ((runner->more = sorter_next(supply->sorter, &item, err)) > 0)
		runner->held = kv_record_at(item.bytes);
	return runner->more;
}

static int
take_groups(void *context, int number, struct error *err)
{
	struct runner *runner = context;
	struct worker *worker = &runner->workers[number];
	struct buffer *records = &worker->records;

	if (!runner->started && advance(runner, err) < 0)
		return -1;
	records->size = worker->count = 0;
	while (runner->more > 0 && worker->count < TASK_BLOCKS_MAX && records->size < TASK_BYTES) {
		struct group *group = &worker->groups[worker->count++];

		group->key = runner->held.key;
		group->start = records->size;
		while (runner->more > 0 && runner->held.key == group->key) {
			buffer_append(records, runner->held.bytes, runner->held.size);
			if (buffer_check(records, err) < 0 || advance(runner, err) < 0)
				return -1;
		}
		group->end = records->size;
	}
	return worker->count > 0;
}

static int
make_block(const struct runner *runner, struct worker *worker, struct group *group,
           struct error *err)
{
	const struct sky_block_run *run = runner->run;

	if (run->is_combined)
		return decode_combined(run, worker, group, err);
	if (sky_stack_decode(&worker->stack, worker->records.data + group->start,
	                     group->end - group->start, run->header, &runner->tables, run->inputs,
	                     err) < 0)
		return -1;
	return sky_combine(&worker->stack, run->how, &worker->scratch, &group->block, err);
}

static int
make_blocks(void *context, int number, struct error *err)
{
	const struct runner *runner = context;
	const struct sky_block_run *run = runner->run;
	struct worker *worker = &runner->workers[number];

	for (struct group *group = worker->groups; group < worker->groups + worker->count;
	     group++) {
		if (sky_place_of(&run->job->grid, group->key, &group->place, err) < 0)
			return error_at(err, "%s", run->supply.name);
		if (make_block(runner, worker, group, err) < 0)
			return error_at(err, "%s: key %" PRIu64, run->supply.name, group->key);
	}
	return 0;
}

static int
give_blocks(void *context, int number, struct error *err)
{
	struct runner *runner = context;
	const struct sky_block_run *run = runner->run;
	const struct worker *worker = &runner->workers[number];

	for (const struct group *at = worker->groups; at < worker->groups + worker->count; at++)
		if (run->sink(run->context, at->key, at->place, &at->block, err) < 0)
			return -1;
	report_progress("blocks", runner->blocks_done += worker->count, 0);
	return 0;
}

/* Each thread needs memory for one block of every image, both encoded and decoded. */
static int
threads_that_fit(const struct sky_block_run *run)
{
	const double need =
		(double)sizeof(struct worker) + TASK_BYTES +
		1.5 * (double)sizeof(struct sky_layer) * fmin((double)run->inputs->count, 1000);

	return (int)fmax(fmin(run->threads, (FREE_MEMORY + (double)run->memory) / need), 1);
}

int
sky_run_blocks(const struct sky_block_run *run, struct error *err)
{
	static const struct conveyor steps = {take_groups, make_blocks, give_blocks};
	const int threads = threads_that_fit(run);
	struct runner runner = {.run = run};

	if (run->is_combined ? !sky_combined_has_extras(run->header) &&
	                               kv_need_table(run->header, COMBINED_TABLE, COMBINED_LAYOUT,
	                                             err) == NULL
	                     : sky_layer_find(run->header, &runner.tables, err) < 0)
		return error_at(err, "%s", run->supply.name);
	if ((runner.workers = memory_zeros((size_t)threads, sizeof *runner.workers, err)) == NULL)
		return -1;
	const int status = threads_convey(threads, &steps, &runner, err);
	for (struct worker *worker = runner.workers; worker < runner.workers + threads; worker++) {
		buffer_free(&worker->records);
		sky_stack_free(&worker->stack);
		buffer_free(&worker->scratch);
		kv_batch_free(&worker->batch);
	}
	free(runner.workers);
	return status;
}
