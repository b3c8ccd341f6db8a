/* Models to and from streams, as stat-model(5) describes them. */
#include <stdlib.h>

#include "base/hash.h"
#include "kv/kv.h"
#include "stat/model/model.h"

enum { MISSING = STAT_LAYOUTS_MAX, TABLES, RECORD_ROWS = 8192, KEYS = 1 << 30 };

static const struct stat_layout MISSING_LAYOUT = {"missing", "rows:int"};

struct stat_sink {
	struct kv_writer *writer;
	const struct kv_table *tables[TABLES];

	/* Of the state being saved. */
	struct table_text group;
	int64_t request;
	uint64_t key;

	struct kv_batch batch;
	struct buffer record;
	size_t record_start, record_rows;
	int status; /* stat_sink_row() cannot fail, so its failures wait here */
	struct error failure;
};

/* Declare the tables of an engine, or check that they are the ones already there. */
static int
declare_tables(struct kv_header *header, const struct stat_engine *engine,
               const struct kv_table *tables[TABLES], struct error *err)
{
	struct buffer columns = {0};
	int status = 0;

	for (size_t i = 0; status == 0 && i < TABLES; i++) {
		const struct stat_layout *layout =
			i == MISSING ? &MISSING_LAYOUT : &engine->layouts[i];

		if (layout->name == NULL)
			continue;
		columns.size = 0;
		buffer_printf(&columns, "group:text,request:int,%s", layout->columns);
		tables[i] = kv_declare(header, layout->name, buffer_string(&columns), err);
		status = tables[i] == NULL ? -1 : 0;
	}
	buffer_free(&columns);
	return status;
}

static void
flush_rows(struct stat_sink *sink)
{
	if (sink->status == 0 && sink->batch.rows > 0)
		sink->status =
			kv_write_batch(sink->writer, sink->key, &sink->batch, &sink->failure);
}

struct kv_batch *
stat_sink_row(struct stat_sink *sink, size_t layout)
{
	if (sink->batch.table != sink->tables[layout] || sink->batch.rows == RECORD_ROWS) {
		flush_rows(sink);
		/* The batch has had room for every table from the start. */
		IGNORE_FAILURE(
			kv_batch_start(&sink->batch, sink->tables[layout], &(struct error){0}));
	}
	kv_add_text(&sink->batch, sink->group.bytes, sink->group.size);
	kv_add_int(&sink->batch, sink->request);
	return &sink->batch;
}

struct buffer *
stat_sink_begin(struct stat_sink *sink, size_t rows)
{
	sink->record_start = kv_begin(&sink->record);
	sink->record_rows = rows;
	kv_put_constant(&sink->record, (int64_t)sink->group.size);
	for (size_t i = 0; sink->group.size > 0 && i < rows; i++)
		buffer_append(&sink->record, sink->group.bytes, sink->group.size);
	kv_put_constant(&sink->record, sink->request);
	return &sink->record;
}

int
stat_sink_end(struct stat_sink *sink, size_t layout, struct error *err)
{
	if (kv_end(&sink->record, sink->record_start, sink->key, sink->tables[layout],
	           sink->record_rows, err) < 0)
		return -1;
	return kv_write_all(sink->writer, &sink->record, err);
}

static int
save_state(const struct stat_state *state, struct stat_sink *sink, struct error *err)
{
	const struct stat_spec *spec = &state->context->spec;

	sink->group = table_text_of(state->group);
	sink->request = state->request - spec->requests + 1;
	sink->key = 1 + (hash_text(0, state->group) + (uint64_t)sink->request) % KEYS;
	if (spec->engine->save(state, sink, err) < 0)
		return -1;
	kv_add_int(stat_sink_row(sink, MISSING), state->missing);
	flush_rows(sink);
	if (sink->status < 0)
		*err = sink->failure;
	return sink->status;
}

int
stat_model_save(struct stat_model *model, const char *path, bool text, struct error *err)
{
	const struct stat_spec *spec = &model->context.spec;
	struct stat_sink sink = {0};

	if (stat_spec_write(spec, &model->header, err) < 0 ||
	    declare_tables(&model->header, spec->engine, sink.tables, err) < 0 ||
	    (sink.writer = kv_create(path, text, &model->header, err)) == NULL)
		return -1;
	int status = 0;
	for (size_t i = 0; status == 0 && i < TABLES; i++)
		if (sink.tables[i] != NULL)
			status = kv_batch_start(&sink.batch, sink.tables[i], err);
	for (size_t group = 0; status == 0 && group < stat_group_count(model); group++)
		for (size_t i = 0; status == 0 && i < spec->request_count; i++)
			status = save_state(stat_group_at(model, group) + i, &sink, err);
	kv_batch_free(&sink.batch);
	buffer_free(&sink.record);
	return kv_finish(sink.writer, status, err);
}

struct loader {
	struct stat_model *model;
	struct kv_header expected;
	const struct kv_table *tables[TABLES];
	struct kv_batch batch;
};

static struct table_text
group_of(const struct kv_batch *batch, size_t row)
{
	struct table_text group;

	group.bytes = kv_text(batch, 0, row, &group.size);
	return group;
}

/* The rows from `first` that belong to one state. */
static size_t
count_alike(const struct kv_batch *batch, size_t first)
{
	const int64_t *sizes = kv_ints(batch, 0), *requests = kv_ints(batch, 1);
	const struct table_text group = group_of(batch, first);
	size_t end = first + 1;

	while (end < batch->rows && requests[end] == requests[first] &&
	       sizes[end] == sizes[first] &&
	       (group.size == 0 ||
	        memcmp(group.bytes, group.bytes + (end - first) * group.size, group.size) == 0))
		end++;
	return end - first;
}

static int
load_rows(struct stat_model *model, const struct stat_saved *saved, struct error *err)
{
	const struct stat_spec *spec = &model->context.spec;
	const struct table_text group = group_of(saved->batch, saved->first);
	const int64_t request = kv_ints(saved->batch, 1)[saved->first];
	int status = 0;

	if (request < 1 || (uint64_t)request > spec->request_count ||
	    (group.size == 0) != (spec->by.count == 0) ||
	    memchr(group.bytes, '\0', group.size) != NULL)
		return error_set(err, "a row's group or request is not one that the facts allow");
	struct stat_state *state = stat_group_get(model, group, err);
	if (state == NULL)
		return -1;
	state += request - 1;
	if (saved->layout != MISSING)
		status = spec->engine->load(state, saved, err);
	for (size_t row = 0; status == 0 && saved->layout == MISSING && row < saved->count; row++)
		status = stat_add_count(&state->missing, stat_saved_ints(saved, 0)[row], err);
	return status < 0 ? stat_add_location(state, err) : stat_model_relieve(model, 1, err);
}

static int
load_record(struct loader *loader, const struct kv_header *header, const struct kv_record *record,
            struct error *err)
{
	struct stat_context *context = &loader->model->context;
	struct stat_saved saved = {.batch = &loader->batch};

	if (kv_decode(&loader->batch, header, record, err) < 0)
		return -1;
	const struct kv_table *table = kv_find_table(&loader->expected, loader->batch.table->name);
	while (loader->tables[saved.layout] != table)
		saved.layout++;
	context->source = hash_bytes(context->source, record->bytes, sizeof(struct kv_block));
	for (; saved.first < record->rows; saved.first += saved.count) {
		saved.count = count_alike(saved.batch, saved.first);
		if (load_rows(loader->model, &saved, err) < 0)
			return -1;
	}
	return 0;
}

static int
start_loading(struct loader *loader, const struct kv_header *header, struct error *err)
{
	struct stat_spec *spec = &loader->model->context.spec;

	if (stat_spec_read(spec, header, err) < 0 ||
	    declare_tables(&loader->expected, spec->engine, loader->tables, err) < 0)
		return -1;
	for (size_t i = 0; i < kv_table_count(header); i++) {
		const struct kv_table *found = kv_table_at(header, i);
		const struct kv_table *wanted = kv_find_table(&loader->expected, found->name);

		if (wanted == NULL)
			return error_set(err, "%s models have no table %s", spec->engine->name,
			                 found->name);
		if (kv_need_table(header, wanted->name, wanted->layout, err) == NULL)
			return -1;
	}
	return 0;
}

static int
check_tally(struct stat_model *model, struct kv_demand demand, struct error *err)
{
	struct kv_demand strict = demand;

	strict.incomplete = false;
	model->context.incomplete = kv_tally_check(&model->header, strict, err) < 0;
	return model->context.incomplete ? kv_tally_check(&model->header, demand, err) : 0;
}

static struct kv_reader *
open_models(struct paths paths, struct error *err)
{
	struct input first;

	if (input_open(&first, paths.names[0], err) < 0)
		return NULL;
	const int is_stream = kv_is_stream(&first, err);
	if (is_stream > 0 || (is_stream == 0 && first.window.size == 0))
		return kv_open_peeked(&first, paths, err);
	if (is_stream == 0)
		error_fill(err, ERROR_DATA,
		           "%s: is not a model; stat-learn makes one from data, or with --prior "
		           "from a "
		           "table of what is known",
		           first.name);
	input_close(&first);
	return NULL;
}

static int
read_models(struct stat_model *model, struct kv_reader *reader, struct error *err)
{
	const struct kv_header *header = kv_header_of(reader);
	struct loader loader = {.model = model};
	struct kv_record record;
	int status = start_loading(&loader, header, err), more = 0;

	while (status == 0 && (more = kv_next(reader, &record, err)) > 0)
		status = load_record(&loader, header, &record, err);
	kv_header_free(&loader.expected);
	kv_batch_free(&loader.batch);
	if (status < 0)
		return error_at(err, "%s", kv_reader_name(reader));
	return more < 0 ? -1 : kv_inherit(&model->header, header, err);
}

struct stat_model *
stat_model_load(struct paths paths, size_t memory, struct kv_demand demand, struct error *err)
{
	struct kv_reader *reader = open_models(paths, err);
	struct stat_model *model = reader == NULL ? NULL : stat_model_create(memory, err);

	if (model != NULL &&
	    (read_models(model, reader, err) < 0 || check_tally(model, demand, err) < 0)) {
		stat_model_free(model);
		model = NULL;
	}
	kv_close(reader);
	return model;
}
