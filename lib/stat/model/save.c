/* Models to streams, as stat-model(5) describes them. */
#include <stdlib.h>

#include "base/memory.h"
#include "stat/feed/feed.h"
#include "stat/model/backlog.h"

enum { RECORD_ROWS = 8192 };

/* Rows wait in a batch for each table, so that small states share records. */
struct stat_sink {
	const struct stat_spec *spec;
	struct kv_writer *writer;
	const struct kv_table *tables[STAT_TABLES];
	struct kv_batch batches[STAT_TABLES];
	uint64_t key;
	bool one_key;

	/* Of the state being saved. */
	struct table_text group;
	int64_t request;
	bool has_rows;

	struct buffer record;
	size_t record_start, record_rows;
	int status; /* stat_sink_row() cannot fail, so its failures wait here */
	struct error failure;
};

int
stat_declare_tables(struct kv_header *header, const struct stat_spec *spec,
                    const struct kv_table *tables[STAT_TABLES], struct error *err)
{
	static const struct stat_layout missing = {"missing", "rows:int", 1};
	struct buffer columns = {0};
	int status = 0;

	for (size_t i = 0; status == 0 && i < STAT_TABLES; i++) {
		const struct stat_layout *layout =
			i == STAT_MISSING_TABLE ? &missing : &spec->engine->layouts[i];
		const char *rest = layout->columns;

		if (layout->name == NULL || layout->since > stat_spec_version(spec))
			continue;
		columns.size = 0;
		buffer_text(&columns, "group:text,request:int,");
		for (const char *count; (count = strstr(rest, ":count")) != NULL;
		     rest = count + strlen(":count"))
			buffer_printf(&columns, "%.*s:%s", (int)(count - rest), rest,
			              spec->weight != NULL ? "f64" : "int");
		buffer_text(&columns, rest);
		tables[i] = kv_declare(header, layout->name, buffer_string(&columns), err);
		status = tables[i] == NULL ? -1 : 0;
	}
	buffer_free(&columns);
	return status;
}

static void
flush_rows(struct stat_sink *sink, struct kv_batch *batch)
{
	if (sink->status == 0 && batch->rows > 0)
		sink->status = kv_write_batch(sink->writer, sink->key, batch, &sink->failure);
	if (sink->status < 0 && batch->rows > 0)
		IGNORE_FAILURE(kv_batch_start(batch, batch->table, &(struct error){0}));
}

static void
change_key(struct stat_sink *sink, uint64_t key)
{
	for (size_t i = 0; key != sink->key && i < STAT_TABLES; i++)
		flush_rows(sink, &sink->batches[i]);
	sink->key = key;
}

struct kv_batch *
stat_sink_row(struct stat_sink *sink, size_t layout)
{
	struct kv_batch *batch = &sink->batches[layout];

	if (batch->rows == RECORD_ROWS)
		flush_rows(sink, batch);
	sink->has_rows = true;
	kv_add_text(batch, sink->group.bytes, sink->group.size);
	kv_add_int(batch, sink->request);
	return batch;
}

struct buffer *
stat_sink_begin(struct stat_sink *sink, size_t rows)
{
	sink->record_start = kv_begin(&sink->record);
	sink->record_rows = rows;
	sink->has_rows = true;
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
check_sink(const struct stat_sink *sink, struct error *err)
{
	if (sink->status < 0)
		*err = sink->failure;
	return sink->status;
}

/* Groups are keyed by their partitions, and the states of a model without groups by their requests.
 */
int
stat_sink_state(struct stat_sink *sink, const struct stat_state *state, struct error *err)
{
	sink->group = table_text_of(state->group);
	sink->request = state->request - sink->spec->requests + 1;
	sink->has_rows = false;
	if (!sink->one_key)
		change_key(sink, sink->spec->by.count > 0 ? 1 + stat_partition_of(sink->group)
		                                          : (uint64_t)sink->request);
	if (sink->spec->engine->save(state, sink, err) < 0)
		return -1;
	if (state->missing > 0 || !sink->has_rows)
		kv_add_int(stat_sink_row(sink, STAT_MISSING_TABLE), state->missing);
	return check_sink(sink, err);
}

static int
save_group(struct stat_sink *sink, const struct stat_state *states, struct error *err)
{
	for (size_t i = 0; i < sink->spec->request_count; i++)
		if (stat_sink_state(sink, &states[i], err) < 0)
			return -1;
	return 0;
}

struct stat_sink *
stat_sink_open(struct stat_model *model, const char *path, bool text, struct error *err)
{
	const struct stat_spec *spec = &model->context.spec;
	struct stat_sink *sink = memory_zeros(1, sizeof *sink, err);
	int status = sink == NULL || stat_spec_write(spec, &model->header, err) < 0
	                     ? -1
	                     : stat_declare_tables(&model->header, spec, sink->tables, err);

	for (size_t i = 0; status == 0 && i < STAT_TABLES; i++)
		if (sink->tables[i] != NULL)
			status = kv_batch_start(&sink->batches[i], sink->tables[i], err);
	if (status < 0 || (sink->writer = kv_create(path, text, &model->header, err)) == NULL) {
		IGNORE_FAILURE(stat_sink_close(sink, -1, err));
		return NULL;
	}
	sink->spec = spec;
	sink->key = 1;
	return sink;
}

int
stat_sink_groups(struct stat_sink *sink, const struct stat_groups *groups, struct error *err)
{
	for (size_t i = 0; i < stat_group_count(groups); i++)
		if (save_group(sink, stat_group_at(groups, i), err) < 0)
			return -1;
	return 0;
}

int
stat_sink_close(struct stat_sink *sink, int status, struct error *err)
{
	if (sink == NULL)
		return -1;
	if (status == 0) {
		change_key(sink, 0);
		status = check_sink(sink, err);
	}
	status = kv_finish(sink->writer, status, err);
	for (size_t i = 0; i < STAT_TABLES; i++)
		kv_batch_free(&sink->batches[i]);
	buffer_free(&sink->record);
	free(sink);
	return status;
}

/* In their natural order the groups' keys would change with each, so they all get one. */
static int
save_tour(struct stat_model *model, struct stat_sink *sink, struct error *err)
{
	struct stat_tour tour = {.model = model};
	struct stat_batch batch = {0};
	int status = 0;

	sink->one_key = true;
	while (status == 0 && (status = stat_tour_next(&tour, &batch, err)) > 0) {
		status = 0;
		STAT_FOR_VISITS(visit, &batch)
		{
			status = status < 0 ? -1 : save_group(sink, visit->states, err);
		}
	}
	stat_batch_free(model, &batch);
	free(tour.order);
	return status;
}

int
stat_model_save(struct stat_model *model, const char *path, bool text, struct error *err)
{
	struct stat_sink *sink = stat_sink_open(model, path, text, err);

	if (sink == NULL)
		return -1;
	return stat_sink_close(sink,
	                       model->backlog != NULL ? save_tour(model, sink, err)
	                                              : stat_sink_groups(sink, &model->groups, err),
	                       err);
}
