#include "stat/model/model.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"
#include "stat/model/backlog.h"

struct stat_model *
stat_model_create(size_t memory, struct error *err)
{
	struct stat_model *model = memory_zeros(1, sizeof *model, err);

	if (model != NULL) {
		model->store = STAT_STORE(memory);
		model->context = (struct stat_context){.store = &model->store, .part = PART_WHOLE};
	}
	return model;
}

void
stat_model_free(struct stat_model *model)
{
	if (model == NULL)
		return;
	stat_groups_free(model, &model->groups);
	stat_backlog_free(model->backlog);
	for (size_t i = 0; i < BUFFER_COUNT(&model->places, size_t *); i++)
		free(BUFFER_ITEMS(&model->places, size_t *)[i]);
	buffer_free(&model->places);
	scratch_close(&model->store.file);
	stat_spec_free(&model->context.spec);
	kv_header_free(&model->header);
	free(model);
}

/* One allocation holds the states, then what the engine owns of each, then the name. */
struct stat_state *
stat_group_create(const struct stat_model *model, struct table_text name, struct error *err)
{
	const struct stat_spec *spec = &model->context.spec;
	const struct stat_engine *engine = stat_engine_of(model);
	const struct stat_state *known =
		model->known != NULL ? stat_group_find(model->known, name) : NULL;
	const size_t count = spec->request_count;
	struct stat_state *states =
		memory_zeros(1, count * (sizeof *states + engine->size) + name.size + 1, err);

	if (states == NULL)
		return NULL;
	char *own = (char *)(states + count), *group = own + count * engine->size;
	memcpy(group, name.bytes, name.size);
	for (size_t i = 0; i < count; i++) {
		states[i] = (struct stat_state){.context = &model->context,
		                                .request = &spec->requests[i],
		                                .width = spec->requests[i].columns.count,
		                                .group = group,
		                                .known = known != NULL ? &known[i] : NULL,
		                                .own = own + i * engine->size};
		if (engine->start != NULL && engine->start(&states[i], err) < 0) {
			stat_group_free(model, states);
			return NULL;
		}
	}
	return states;
}

void
stat_group_free(const struct stat_model *model, struct stat_state *states)
{
	const struct stat_engine *engine = stat_engine_of(model);

	for (size_t i = 0; states != NULL && i < model->context.spec.request_count; i++)
		if (engine->clear != NULL && states[i].own != NULL)
			engine->clear(&states[i]);
	free(states);
}

struct stat_state *
stat_group_find(const struct stat_model *model, struct table_text name)
{
	const int64_t number = stat_dictionary_find(
		&model->groups.names, model->context.spec.by.count > 0 ? name : table_text_of(""));

	return number < 0 ? NULL : stat_group_at(&model->groups, (size_t)number);
}

size_t
stat_group_bytes(const struct stat_model *model)
{
	enum { NAME_BYTES = 96 }; /* with its entry in the dictionary */
	const struct stat_spec *spec = &model->context.spec;
	const struct stat_engine *engine = stat_engine_of(model);
	size_t bytes =
		NAME_BYTES + spec->request_count * (sizeof(struct stat_state) + engine->size);

	for (size_t i = 0; engine->allocated != NULL && i < spec->request_count; i++)
		bytes += engine->allocated(spec, spec->requests[i].columns.count);
	return bytes;
}

int
stat_group_add(const struct stat_model *model, struct stat_groups *groups,
               struct stat_state *states, struct error *err)
{
	if (buffer_reserve(&groups->states, sizeof states) == NULL ||
	    stat_dictionary_add(&groups->names, table_text_of(states->group), 0) < 0) {
		stat_group_free(model, states);
		return error_memory(err);
	}
	buffer_append(&groups->states, &states, sizeof states);
	return 0;
}

struct stat_state *
stat_group_get(const struct stat_model *model, struct stat_groups *groups, struct table_text name,
               struct error *err)
{
	const int64_t number = stat_dictionary_find(&groups->names, name);

	if (number >= 0)
		return stat_group_at(groups, (size_t)number);
	struct stat_state *states = stat_group_create(model, name, err);
	return states == NULL || stat_group_add(model, groups, states, err) < 0 ? NULL : states;
}

void
stat_groups_free(const struct stat_model *model, struct stat_groups *groups)
{
	for (size_t i = 0; i < stat_group_count(groups); i++)
		stat_group_free(model, stat_group_at(groups, i));
	buffer_free(&groups->states);
	stat_dictionary_free(&groups->names);
}

int
stat_group_step(const struct stat_model *model, struct stat_state *states, stat_step *step,
                struct error *err)
{
	for (size_t i = 0; step != NULL && i < model->context.spec.request_count; i++)
		if (step(&states[i], err) < 0)
			return stat_add_location(&states[i], err);
	return 0;
}

static struct stat_state *
state_at(const struct stat_model *model, const struct stat_groups *groups, size_t index)
{
	const size_t requests = model->context.spec.request_count;

	return stat_group_at(groups, index / requests) + index % requests;
}

/* One of the engine's steps, for every state. */
struct sweep {
	const struct stat_model *model;
	const struct stat_groups *groups;
	stat_step *step;
};

static int
sweep_state(void *context, size_t index, int worker, struct error *err)
{
	const struct sweep *sweep = context;
	struct stat_state *state = state_at(sweep->model, sweep->groups, index);

	(void)worker;
	return sweep->step(state, err) < 0 ? stat_add_location(state, err) : 0;
}

int
stat_groups_step(const struct stat_model *model, const struct stat_groups *groups, stat_step *step,
                 int threads, struct error *err)
{
	const size_t states = stat_group_count(groups) * model->context.spec.request_count;

	return step == NULL ? 0
	                    : threads_for(threads, states, sweep_state,
	                                  &(struct sweep){model, groups, step}, err);
}

int
stat_model_relieve(struct stat_model *model, int threads, struct error *err)
{
	if (model->store.held <= model->store.limit)
		return 0;
	const int status =
		stat_groups_step(model, &model->groups, stat_engine_of(model)->spill, threads, err);
	model->store.held = 0;
	return status;
}

int
stat_model_ensure_group(struct stat_model *model, struct error *err)
{
	if (model->context.spec.by.count > 0)
		return 0;
	return stat_group_get(model, &model->groups, table_text_of(""), err) == NULL ? -1 : 0;
}

struct conclusion {
	const struct stat_model *model;
	const struct stat_groups *groups;
	struct stat_sink *sink;
	size_t next, count;
	int threads; /* for each state */
	struct stat_state *taken[THREADS_MAX];
};

static int
take_state(void *context, int worker, struct error *err)
{
	struct conclusion *job = context;

	(void)err;
	if (job->next == job->count)
		return 0;
	job->taken[worker] = state_at(job->model, job->groups, job->next++);
	return 1;
}

static int
conclude_state(void *context, int worker, struct error *err)
{
	const struct conclusion *job = context;
	const struct stat_engine *engine = stat_engine_of(job->model);

	if (engine->conclude != NULL && engine->conclude(job->taken[worker], job->threads, err) < 0)
		return stat_add_location(job->taken[worker], err);
	return 0;
}

static int
save_state(void *context, int worker, struct error *err)
{
	const struct conclusion *job = context;
	struct stat_state *state = job->taken[worker];

	if (stat_sink_state(job->sink, state, err) < 0)
		return -1;
	if (stat_engine_of(job->model)->clear != NULL)
		stat_engine_of(job->model)->clear(state);
	state->own = NULL;
	return 0;
}

int
stat_groups_conclude(const struct stat_model *model, const struct stat_groups *groups,
                     struct stat_sink *sink, int threads, struct error *err)
{
	const struct conveyor steps = {take_state, conclude_state,
	                               sink != NULL ? save_state : NULL};
	struct conclusion job = {model, groups, sink,
	                         .count = stat_group_count(groups) *
	                                  model->context.spec.request_count};

	if (job.count == 0 || (sink == NULL && stat_engine_of(model)->conclude == NULL))
		return 0;
	job.threads = (int)(((size_t)threads + job.count - 1) / job.count);
	return threads_convey(stat_engine_of(model)->conclude != NULL ? threads : 1, &steps, &job,
	                      err);
}

int
stat_model_derive(struct stat_model *model, const struct stat_choices *choices, int threads,
                  struct error *err)
{
	model->context.choices = choices;
	if (stat_model_ensure_group(model, err) < 0)
		return -1;
	return stat_groups_step(model, &model->groups, stat_engine_of(model)->derive, threads, err);
}
