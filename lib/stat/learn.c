/* Threads learn chunks into states of their own, which are merged in the order of the input. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "stat/stat.h"

enum { COUNTS_SHOWN = 12 };

struct worker {
	struct stat_chunk chunk;
	struct buffer groups; /* of struct stat_state *: the states of the chunk's groups */
};

struct learning {
	struct stat_model *model;
	struct stat_feed feed;
	struct worker *workers;
	int64_t ungrouped, unknown;
};

static bool
is_unknown(const struct stat_model *model, struct table_text group)
{
	return model->known != NULL && stat_group_find(model->known, group) == NULL;
}

static int
learn_group(const struct learning *learning, struct stat_chunk *chunk, size_t group,
            struct stat_state *states, struct error *err)
{
	const struct stat_engine *engine = stat_engine_of(learning->model);

	for (size_t i = 0; i < learning->feed.spec->request_count; i++) {
		struct stat_selection selection;

		if (stat_chunk_select(chunk, &learning->feed, group, i, &selection, err) < 0)
			return -1;
		states[i].missing += selection.missing;
		if (selection.rows.count > 0 && engine->learn(&states[i], &selection.rows, err) < 0)
			return stat_add_location(&states[i], err);
	}
	return 0;
}

static void
drop_groups(const struct stat_model *model, struct worker *worker)
{
	for (size_t i = 0; i < BUFFER_COUNT(&worker->groups, struct stat_state *); i++)
		stat_group_free(model, BUFFER_ITEMS(&worker->groups, struct stat_state *)[i]);
	worker->groups.size = 0;
}

static int
learn_chunk(void *context, const struct source_rows *rows, int worker, struct error *err)
{
	const struct learning *learning = context;
	struct worker *own = &learning->workers[worker];

	drop_groups(learning->model, own);
	if (stat_chunk_group(&own->chunk, &learning->feed, rows, err) < 0)
		return -1;
	const size_t count = stat_dictionary_size(&own->chunk.groups);
	struct stat_state **groups = buffer_zeros(&own->groups, count, sizeof *groups);
	if (groups == NULL)
		return error_memory(err);
	for (size_t i = 0; i < count && !stat_engine_of(learning->model)->in_order; i++) {
		const struct table_text name = stat_dictionary_text(&own->chunk.groups, i);

		if (!is_unknown(learning->model, name) &&
		    ((groups[i] = stat_group_create(learning->model, name, err)) == NULL ||
		     learn_group(learning, &own->chunk, i, groups[i], err) < 0))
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
merge_chunk(void *context, const struct source_rows *rows, int worker, struct error *err)
{
	struct learning *learning = context;
	struct worker *own = &learning->workers[worker];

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
		struct stat_state *states = stat_group_get(learning->model, name, err);
		if (states == NULL ||
		    (learnt != NULL ? merge_group(learning->model, states, learnt, err)
		                    : learn_group(learning, &own->chunk, i, states, err)) < 0)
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
		int64_t missing = 0;

		for (size_t group = 0; group < stat_group_count(model); group++)
			missing += stat_group_at(model, group)[i].missing;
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
		report_warning("rows left out for a missing --by value: %" PRId64,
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
scan(struct learning *learning, struct source *source, const struct stat_input *input,
     struct error *err)
{
	const struct source_scan steps = {input->threads, input->part, true,
	                                  learn_chunk,    merge_chunk, learning};

	learning->workers = memory_zeros((size_t)input->threads, sizeof *learning->workers, err);
	if (learning->workers == NULL)
		return -1;
	const int status = source_scan(source, &steps, err);
	for (int i = 0; i < input->threads; i++) {
		drop_groups(learning->model, &learning->workers[i]);
		buffer_free(&learning->workers[i].groups);
		stat_chunk_free(&learning->workers[i].chunk);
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

int
stat_learn(struct stat_model *model, struct source *source, const struct stat_input *input,
           struct error *err)
{
	struct learning learning = {.model = model};

	model->context.part = part_of(source, input);
	int status = stat_feed_open(&learning.feed, &model->context.spec, source, input, err);
	if (status == 0)
		status = scan(&learning, source, input, err);
	stat_feed_close(&learning.feed);
	if (status < 0)
		return -1;
	report_losses(&learning);
	struct kv_input read = source_input(source);
	model->context.source = read.fingerprint = fingerprint(model, read.fingerprint, input);
	if (settle_part(&model->context, part_of(source, input), err) < 0 ||
	    stat_model_conclude(model, input->threads, err) < 0)
		return error_at(err, "%s", source_name(source));
	return kv_tally_add_input(&model->header, read, model->context.part, err);
}

static int
test_table(struct stat_model *tried, const struct stat_input *input, const char *path,
           struct error *err)
{
	const struct stat_context *known = &tried->known->context;
	struct source *source = source_open(input->paths, &input->options, err);
	int status = source == NULL ? -1 : stat_spec_copy(&tried->context.spec, &known->spec, err);

	if (status == 0)
		status = stat_learn(tried, source, input, err);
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
	return status < 0 ? -1 : stat_model_write(tried, &known->spec.engine->test, path, err);
}

int
stat_test(const struct stat_model *model, const struct stat_input *input, const char *path,
          struct error *err)
{
	const struct stat_engine *engine = model->context.spec.engine;

	if (engine->test.write == NULL)
		return error_misuse(err, "%s has no test", engine->name);
	if (input == NULL && engine->trial != NULL)
		return error_misuse(err, "the test of %s needs a table", engine->name);
	if (input == NULL)
		return stat_model_write(model, &engine->test, path, err);
	struct stat_model *tried = stat_model_create(2 * model->store.limit, err);
	if (tried == NULL)
		return -1;
	tried->trial = engine->trial;
	tried->known = model;
	const int status = test_table(tried, input, path, err);
	stat_model_free(tried);
	return status;
}
