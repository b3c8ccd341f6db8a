#include "stat/model/model.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"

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
	for (size_t i = 0; i < stat_group_count(model); i++)
		stat_group_free(model, stat_group_at(model, i));
	buffer_free(&model->groups);
	stat_dictionary_free(&model->names);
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
		&model->names, model->context.spec.by.count > 0 ? name : table_text_of(""));

	return number < 0 ? NULL : stat_group_at(model, (size_t)number);
}

struct stat_state *
stat_group_get(struct stat_model *model, struct table_text name, struct error *err)
{
	const int64_t number = stat_dictionary_find(&model->names, name);

	if (number >= 0)
		return stat_group_at(model, (size_t)number);
	struct stat_state *states = stat_group_create(model, name, err);
	if (states == NULL)
		return NULL;
	if (buffer_reserve(&model->groups, sizeof states) == NULL ||
	    stat_dictionary_add(&model->names, name, 0) < 0) {
		stat_group_free(model, states);
		error_memory(err);
		return NULL;
	}
	buffer_append(&model->groups, &states, sizeof states);
	return states;
}

/* One of the engine's steps, for every state. */
struct sweep {
	const struct stat_model *model;
	int (*step)(struct stat_state *state, struct error *err);
	int threads; /* for conclude(), which is the step if `step` is NULL */
};

static int
sweep_state(void *context, size_t index, int worker, struct error *err)
{
	const struct sweep *sweep = context;
	const size_t requests = sweep->model->context.spec.request_count;
	struct stat_state *state = stat_group_at(sweep->model, index / requests) + index % requests;
	const int status =
		sweep->step != NULL
			? sweep->step(state, err)
			: stat_engine_of(sweep->model)->conclude(state, sweep->threads, err);

	(void)worker;
	return status < 0 ? stat_add_location(state, err) : 0;
}

static size_t
state_count(const struct stat_model *model)
{
	return stat_group_count(model) * model->context.spec.request_count;
}

int
stat_model_relieve(struct stat_model *model, int threads, struct error *err)
{
	struct sweep sweep = {model, stat_engine_of(model)->spill, 1};

	if (model->store.held <= model->store.limit)
		return 0;
	const int status = threads_for(threads, state_count(model), sweep_state, &sweep, err);
	model->store.held = 0;
	return status;
}

/* Without --by there is a result even for no rows. */
static int
ensure_group(struct stat_model *model, struct error *err)
{
	if (model->context.spec.by.count > 0)
		return 0;
	return stat_group_get(model, table_text_of(""), err) == NULL ? -1 : 0;
}

int
stat_model_conclude(struct stat_model *model, int threads, struct error *err)
{
	if (ensure_group(model, err) < 0)
		return -1;
	const size_t states = state_count(model);
	struct sweep sweep = {model, NULL,
	                      states == 0 ? 1 : (int)(((size_t)threads + states - 1) / states)};

	if (stat_engine_of(model)->conclude == NULL)
		return 0;
	return threads_for(threads, states, sweep_state, &sweep, err);
}

int
stat_model_derive(struct stat_model *model, const struct stat_choices *choices, int threads,
                  struct error *err)
{
	struct sweep sweep = {model, stat_engine_of(model)->derive, 1};

	model->context.choices = choices;
	if (ensure_group(model, err) < 0)
		return -1;
	return sweep.step == NULL
	               ? 0
	               : threads_for(threads, state_count(model), sweep_state, &sweep, err);
}

/* Add the names of a product's header, repeating those that end in "*". */
static int
expand_names(const struct stat_spec *spec, const char *words, struct stat_names *names,
             struct error *err)
{
	struct buffer name = {0};
	int status = 0;

	for (; status == 0 && *words != '\0'; words += strspn(words, " ")) {
		const size_t size = strcspn(words, " ");
		const bool repeated = words[size - 1] == '*';

		for (size_t i = 0; status == 0 && i < (repeated ? spec->columns.count : 1); i++) {
			name.size = 0;
			buffer_append(&name, words, size - repeated);
			buffer_text(&name, repeated ? spec->columns.items[i] : "");
			status = stat_names_add(names, buffer_string(&name), err);
		}
		words += size;
	}
	status = status < 0 ? -1 : buffer_check(&name, err);
	buffer_free(&name);
	return status;
}

/* A --by column whose name the product uses too is called by_NAME. */
static int
write_header(const struct stat_spec *spec, const struct stat_product *product, struct result *table,
             struct error *err)
{
	static const char *const leads[] = {"request", "column", "x y"};
	struct stat_names names = {0};
	struct buffer name = {0};
	int status = expand_names(spec, leads[spec->engine->width], &names, err);

	if (status == 0)
		status = expand_names(spec, product->columns, &names, err);
	for (size_t i = 0; i < spec->by.count; i++) {
		const bool taken = stat_names_find(&names, spec->by.items[i]) < names.count;

		name.size = 0;
		buffer_printf(&name, "%s%s", taken ? "by_" : "", spec->by.items[i]);
		result_text(table, buffer_string(&name));
	}
	for (size_t i = 0; i < names.count; i++)
		result_text(table, names.items[i]);
	if (status == 0)
		status = name.failed ? error_memory(err) : result_end_row(table, err);
	stat_names_free(&names);
	buffer_free(&name);
	return status;
}

int
stat_model_write(const struct stat_model *model, const struct stat_product *product,
                 const char *path, struct error *err)
{
	const struct stat_spec *spec = &model->context.spec;
	size_t *order = stat_dictionary_order(&model->names, STAT_NATURAL_ORDER, err);
	struct result *table = order == NULL ? NULL : result_open(path, NULL, err);
	int status = table == NULL ? -1 : write_header(spec, product, table, err);

	for (size_t group = 0; status == 0 && group < stat_group_count(model); group++)
		for (size_t i = 0; status == 0 && i < spec->request_count; i++)
			status = product->write(stat_group_at(model, order[group]) + i, table, err);
	free(order);
	return result_close(table, status, err);
}
