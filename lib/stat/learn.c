/* Threads learn chunks into states of their own, which are merged in the order of the input. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "stat/partitions.h"
#include "stat/stat.h"

enum { COUNTS_SHOWN = 12, FEW_GROUPS = 2048 };

struct worker {
	struct stat_chunk chunk;
	struct buffer groups; /* of struct stat_state *: the states of the chunk's groups */
	bool is_packed;       /* instead */
	struct buffer packed[STAT_PARTITIONS];
};

struct learning {
	struct stat_model *model;
	struct stat_feed feed;
	struct worker *workers;

	size_t most_groups;  /* with more, rows go to partitions */
	atomic_bool packing; /* they do; a worker that sees this late has its chunk packed again */
	struct stat_partitions *partitions;

	struct stat_sink *sink; /* or NULL */
	int64_t *missing;       /* for each request */
	int64_t ungrouped, unknown;
};

static bool
is_unknown(const struct stat_model *model, struct table_text group)
{
	return model->known != NULL && stat_group_find(model->known, group) == NULL;
}

static void
drop_groups(const struct stat_model *model, struct worker *worker)
{
	for (size_t i = 0; i < BUFFER_COUNT(&worker->groups, struct stat_state *); i++)
		stat_group_free(model, BUFFER_ITEMS(&worker->groups, struct stat_state *)[i]);
	worker->groups.size = 0;
}

static int
pack_chunk(const struct learning *learning, struct worker *own, const struct source_rows *rows,
           struct error *err)
{
	own->is_packed = true;
	for (size_t i = 0; i < STAT_PARTITIONS; i++)
		own->packed[i].size = 0;
	return stat_chunk_pack(&own->chunk, &learning->feed, rows, own->packed, err);
}

static int
learn_chunk(void *context, const struct source_rows *rows, int worker, struct error *err)
{
	const struct learning *learning = context;
	struct worker *own = &learning->workers[worker];

	drop_groups(learning->model, own);
	own->is_packed = false;
	if (learning->packing)
		return pack_chunk(learning, own, rows, err);
	if (stat_chunk_group(&own->chunk, &learning->feed, rows, err) < 0)
		return -1;
	const size_t count = stat_dictionary_size(&own->chunk.groups);
	if (count > learning->most_groups)
		return pack_chunk(learning, own, rows, err);
	struct stat_state **groups = buffer_zeros(&own->groups, count, sizeof *groups);
	if (groups == NULL)
		return error_memory(err);
	for (size_t i = 0; i < count && !stat_engine_of(learning->model)->in_order; i++) {
		const struct table_text name = stat_dictionary_text(&own->chunk.groups, i);

		if (!is_unknown(learning->model, name) &&
		    ((groups[i] = stat_group_create(learning->model, name, err)) == NULL ||
		     stat_learn_group(learning->model, &learning->feed, &own->chunk, i, groups[i],
		                      err) < 0))
			return -1;
	}
	return 0;
}

static int
merge_group(const struct stat_model *model, struct stat_state *states,
            const struct stat_state *later, struct error *err)
{
	for (size_t i = 0; i < model->context.spec.request_count; i++) {
		states[i].missing += later[i].missing;
		if (stat_engine_of(model)->merge(&states[i], &later[i], err) < 0)
			return -1;
	}
	return 0;
}

static int
add_packed(struct learning *learning, struct worker *own, const struct source_rows *rows,
           struct error *err)
{
	learning->packing = true;
	if (learning->partitions == NULL &&
	    (learning->partitions =
	             stat_partitions_create(learning->model, &learning->feed, err)) == NULL)
		return -1;
	if (!own->is_packed && pack_chunk(learning, own, rows, err) < 0)
		return -1;
	learning->ungrouped += own->chunk.ungrouped;
	return stat_partitions_add(learning->partitions, own->packed, err);
}

static int
merge_chunk(void *context, const struct source_rows *rows, int worker, struct error *err)
{
	struct learning *learning = context;
	struct worker *own = &learning->workers[worker];

	if (own->is_packed || learning->packing ||
	    stat_group_count(&learning->model->groups) > learning->most_groups)
		return add_packed(learning, own, rows, err);
	own->chunk.rows = rows;
	learning->ungrouped += own->chunk.ungrouped;
	for (size_t i = 0; i < stat_dictionary_size(&own->chunk.groups); i++) {
		const struct table_text name = stat_dictionary_text(&own->chunk.groups, i);
		const struct stat_state *learnt =
			BUFFER_ITEMS(&own->groups, struct stat_state *)[i];

		if (is_unknown(learning->model, name)) {
			learning->unknown += stat_dictionary_count(&own->chunk.groups, i);
			continue;
		}
		struct stat_state *states =
			stat_group_get(learning->model, &learning->model->groups, name, err);
		if (states == NULL ||
		    (learnt != NULL ? merge_group(learning->model, states, learnt, err)
		                    : stat_learn_group(learning->model, &learning->feed,
		                                       &own->chunk, i, states, err)) < 0)
			return -1;
	}
	return stat_model_relieve(learning->model, learning->feed.input->threads, err);
}

static void
report_losses(const struct learning *learning)
{
	const struct stat_model *model = learning->model;
	struct buffer counts = {0};
	size_t listed = 0;

	for (size_t i = 0; i < model->context.spec.request_count; i++) {
		const int64_t missing = learning->missing[i];

		if (missing > 0 && listed++ < COUNTS_SHOWN) {
			buffer_printf(&counts, "%s%" PRId64 " of ", listed > 1 ? "; " : "",
			              missing);
			stat_names_format(&model->context.spec.requests[i].columns, &counts);
		}
	}
	if (listed > 0)
		report_warning("rows left out for a missing value: %s%s", buffer_string(&counts),
		               listed > COUNTS_SHOWN ? "; and more" : "");
	if (learning->ungrouped > 0)
		report_warning("rows left out for a missing --by value: %" PRId64
		               "; --keep-missing keeps them",
		               learning->ungrouped);
	if (learning->unknown > 0)
		report_warning("rows left out as the model lacks their group: %" PRId64,
		               learning->unknown);
	buffer_free(&counts);
}

/* The spec is not part of it: models that differ in that are refused by their facts. */
static uint64_t
fingerprint(const struct stat_model *model, uint64_t of_files, const struct stat_input *input)
{
	uint64_t hash = hash_double(of_files, input->sample);

	hash = hash_int(hash, input->sample > 0 ? input->seed : 0);
	return hash_int(hash, model->known != NULL ? (int64_t)model->known->context.source : 0);
}

static int
refuse_rows(void *source, const struct source_rows *rows, int worker, struct error *err)
{
	(void)worker;
	return rows->count > 0 ? stat_refuse_no_numbers(source_name(source), err) : 0;
}

static int
scan(struct learning *learning, struct source *source, const struct stat_input *input,
     struct error *err)
{
	const struct source_scan steps = {input->threads, input->part, true,
	                                  learn_chunk,    merge_chunk, learning};

	if (learning->feed.spec->lacks_numbers)
		return source_scan(
			source,
			&(struct source_scan){1, input->part, true, NULL, refuse_rows, source},
			err);
	learning->workers = memory_zeros((size_t)input->threads, sizeof *learning->workers, err);
	if (learning->workers == NULL)
		return -1;
	const int status = source_scan(source, &steps, err);
	for (int i = 0; i < input->threads; i++) {
		drop_groups(learning->model, &learning->workers[i]);
		buffer_free(&learning->workers[i].groups);
		stat_chunk_free(&learning->workers[i].chunk);
		for (size_t j = 0; j < STAT_PARTITIONS; j++)
			buffer_free(&learning->workers[i].packed[j]);
	}
	free(learning->workers);
	return status;
}

static struct part
part_of(const struct source *source, const struct stat_input *input)
{
	return input->part.count > 1 ? input->part : source_own_part(source);
}

/* A stream may tell only at its end which part it is, which is too late for some engines. */
static int
settle_part(struct stat_context *context, struct part part, struct error *err)
{
	const struct stat_engine *engine = context->spec.engine;

	if (engine->check_part != NULL && engine->check_part(context, part, err) < 0)
		return -1;
	context->part = part;
	return 0;
}

static void
count_missing(const struct learning *learning, const struct stat_groups *groups)
{
	for (size_t group = 0; group < stat_group_count(groups); group++)
		for (size_t i = 0; i < learning->feed.spec->request_count; i++)
			learning->missing[i] += stat_group_at(groups, group)[i].missing;
}

static int
take_groups(void *context, const struct stat_groups *groups, struct error *err)
{
	const struct learning *learning = context;

	count_missing(learning, groups);
	return stat_sink_groups(learning->sink, groups, err);
}

/* An input without rows gives a model without any, which merges with one of any columns. */
static int
conclude(struct learning *learning, struct source *source, const struct kv_destination *to,
         struct error *err)
{
	struct stat_model *model = learning->model;
	const struct stat_input *input = learning->feed.input;
	struct kv_input read = source_input(source);

	model->context.source = read.fingerprint = fingerprint(model, read.fingerprint, input);
	if (settle_part(&model->context, part_of(source, input), err) < 0 ||
	    (model->known != NULL && stat_model_ensure_group(model, err) < 0))
		return error_at(err, "%s", source_name(source));
	if (kv_tally_add_input(&model->header, read, model->context.part, err) < 0 ||
	    (to != NULL &&
	     (learning->sink = stat_sink_open(model, to->path, to->text, err)) == NULL))
		return -1;
	count_missing(learning, &model->groups);
	const int status =
		learning->partitions != NULL
			? stat_partitions_finish(learning->partitions, take_groups, learning, err)
			: stat_groups_conclude(model, &model->groups, learning->sink,
	                                       input->threads, err);
	if (status == 0)
		report_losses(learning);
	return to != NULL ? stat_sink_close(learning->sink, status, err) : status;
}

int
stat_learn(struct stat_model *model, struct source *source, const struct stat_input *input,
           const struct kv_destination *to, struct error *err)
{
	const struct stat_spec *spec = &model->context.spec;
	struct learning learning = {.model = model, .most_groups = SIZE_MAX};

	if (to != NULL && model->known == NULL)
		learning.most_groups =
			size_clamp(model->store.limit / 4 / stat_group_bytes(model), 1, FEW_GROUPS);
	model->context.part = part_of(source, input);
	const bool failed =
		stat_feed_open(&learning.feed, spec, source, input, true, err) < 0 ||
		(learning.missing = memory_zeros(spec->request_count, sizeof *learning.missing,
	                                         err)) == NULL ||
		scan(&learning, source, input, err) < 0 || conclude(&learning, source, to, err) < 0;
	stat_partitions_free(learning.partitions);
	stat_feed_close(&learning.feed);
	free(learning.missing);
	return failed ? -1 : 0;
}

static int
test_table(struct stat_model *tried, const struct stat_context *known,
           const struct stat_product *test, const struct stat_input *input, const char *path,
           struct error *err)
{

	struct source *source = source_open(input->paths, &input->options, err);
	int status = source == NULL ? -1 : stat_spec_copy(&tried->context.spec, &known->spec, err);

	if (status == 0)
		status = stat_learn(tried, source, input, NULL, err);
	if (status == 0 && tried->context.part.count > 1) {
		tried->context.incomplete = true;
		status = kv_tally_check(
			&tried->header,
			(struct kv_demand){KV_EVERYTHING, .incomplete = input->options.incomplete},
			err);
	}
	if (status == 0)
		status = stat_model_derive(tried, known->choices, input->threads, err);
	source_close(source);
	return status < 0 ? -1 : stat_model_write(tried, test, path, 1, err);
}

int
stat_test(struct stat_model *model, const struct stat_product *test, int threads,
          const struct stat_input *input, const char *path, struct error *err)
{
	if (test->gather != NULL && model->context.spec.by.count == 0)
		return error_misuse(err, "the test %s compares groups; learn the model with --by",
		                    test->name);
	if (input == NULL && test->trial != NULL)
		return error_misuse(err, "the test %s needs a table", test->name);
	if (input == NULL)
		return stat_model_write(model, test, path, threads, err);
	if (stat_groups_step(model, &model->groups, test->prepare, threads, err) < 0)
		return -1;
	struct stat_model *tried = stat_model_create(2 * model->store.limit, err);
	if (tried == NULL)
		return -1;
	tried->trial = test->trial;
	/* Groups are compared whether or not the model has them. */
	tried->known = test->gather == NULL ? model : NULL;
	const int status = test_table(tried, &model->context, test, input, path, err);
	stat_model_free(tried);
	return status;
}
