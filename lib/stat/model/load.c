/* Models from streams, as stat-model(5) describes them. */
#include <stdlib.h>

#include "base/bounds.h"
#include "base/hash.h"
#include "base/report.h"
#include "stat/model/backlog.h"
#include "stat/model/match.h"

enum { GROUPS_IN_MEMORY = 1 << 14 }; /* beyond the caches, sorting is faster than searching */

/* Segments may differ in these.  The first that has rows gives the model its requests. */
static const char *const LOCAL_FACTS[] = {"stat.request", "stat.values.", NULL};

struct loader {
	struct stat_model *model;
	struct kv_header expected;
	const struct kv_table *tables[STAT_TABLES];
	size_t most_groups;

	uint64_t segment;
	struct buffer matches; /* of its requests */
	struct kv_batch batch;
	struct buffer texts, columns;
};

int
stat_state_load(struct stat_state *state, const struct stat_saved *saved, struct error *err)
{
	int status = 0;

	if (saved->layout != STAT_MISSING_TABLE)
		status = state->context->spec.engine->load(state, saved, err);
	for (size_t row = 0;
	     status == 0 && saved->layout == STAT_MISSING_TABLE && row < saved->count; row++)
		status = stat_add_count(&state->missing, stat_saved_ints(saved, 0)[row], err);
	return status < 0 ? stat_add_location(state, err) : 0;
}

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

/* Point at the columns of `saved->count` rows from `first`.  Older models kept no-break spaces. */
static int
view_rows(struct loader *loader, size_t first, struct stat_saved *saved, struct error *err)
{
	const struct kv_batch *batch = &loader->batch;
	struct table_text *texts =
		buffer_array(&loader->texts, STAT_LAYOUT_WIDTH_MAX * saved->count, sizeof *texts);

	if (texts == NULL)
		return error_memory(err);
	for (size_t j = STAT_FIRST_COLUMN; j < batch->table->column_count; j++) {
		const enum kv_type type = batch->table->columns[j].type;

		saved->columns[j - STAT_FIRST_COLUMN] =
			type == KV_TEXT  ? (const void *)texts
			: type == KV_INT ? (const void *)(kv_ints(batch, j) + first)
					 : kv_doubles(batch, j) + first;
		for (size_t row = first; type == KV_TEXT && row < first + saved->count;
		     row++, texts++) {
			texts->bytes = kv_text(batch, j, row, &texts->size);
			*texts = table_plain_spaces(*texts);
		}
	}
	return 0;
}

static int
load_rows(struct loader *loader, struct table_text group, int64_t number, struct stat_saved *saved,
          struct error *err)
{
	struct stat_model *model = loader->model;
	const uint64_t request = (uint64_t)number - 1;

	if (request >= BUFFER_COUNT(&loader->matches, struct stat_match) ||
	    (group.size == 0) != (model->context.spec.by.count == 0) ||
	    memchr(group.bytes, '\0', group.size) != NULL)
		return error_set(err, "a row's group or request is not one that the facts allow");
	const struct stat_match match = BUFFER_ITEMS(&loader->matches, struct stat_match)[request];
	saved->places = match.places;
	if (stat_group_count(&model->groups) == loader->most_groups &&
	    stat_group_find(model, group) == NULL) {
		if (model->backlog == NULL &&
		    (model->backlog = stat_backlog_create(model, err)) == NULL)
			return -1;
		return stat_backlog_add(model->backlog, group, match.request, saved, err);
	}
	struct stat_state *states = stat_group_get(model, &model->groups, group, err);
	if (states == NULL || stat_state_load(&states[match.request], saved, err) < 0)
		return -1;
	return stat_model_relieve(model, 1, err);
}

static bool
is_constant(const struct kv_view *view)
{
	return !view->in_runs && view->values.width == 0;
}

/*
 * The quick way for a long histogram: a record of numbers, of one request and no group, needs only
 * its own columns decoded.  Returns 1 if the record was such.
 */
static int
load_plain_record(struct loader *loader, const struct kv_table *table,
                  const struct kv_record *record, struct stat_saved saved, struct error *err)
{
	struct kv_view views[STAT_FIRST_COLUMN + STAT_LAYOUT_WIDTH_MAX];
	const size_t width = table->column_count - STAT_FIRST_COLUMN;
	bool plain = loader->model->context.spec.by.count == 0;

	for (size_t j = 0; j < width; j++)
		plain &= table->columns[STAT_FIRST_COLUMN + j].type != KV_TEXT;
	if (plain && kv_view(record, table, views, err) < 0)
		return -1;
	if (!plain || !is_constant(&views[0]) || views[0].values.base != 0 ||
	    !is_constant(&views[1]))
		return 0;
	saved.count = record->rows;
	int64_t *room = buffer_array(&loader->columns, width * saved.count, sizeof *room);
	if (room == NULL)
		return error_memory(err);
	for (size_t j = 0; j < width; j++, room += saved.count) {
		const struct kv_view *view = &views[STAT_FIRST_COLUMN + j];

		saved.columns[j] = room;
		if (table->columns[STAT_FIRST_COLUMN + j].type == KV_INT)
			kv_view_ints(view, room);
		else
			memcpy(room, view->bytes, saved.count * sizeof *room);
	}
	return load_rows(loader, table_text_of(""), views[1].values.base, &saved, err) < 0 ? -1 : 1;
}

static int
load_record(struct loader *loader, const struct kv_header *header, const struct kv_record *record,
            struct error *err)
{
	struct stat_context *context = &loader->model->context;
	struct stat_saved saved = {.weighted = context->spec.weight != NULL};

	const struct kv_table *table =
		kv_find_table(&loader->expected, kv_table_at(header, record->table)->name);
	while (loader->tables[saved.layout] != table)
		saved.layout++;
	context->source = hash_bytes(context->source, record->bytes, sizeof(struct kv_block));
	const int plain =
		load_plain_record(loader, kv_table_at(header, record->table), record, saved, err);
	if (plain != 0 || kv_decode(&loader->batch, header, record, err) < 0)
		return plain > 0 ? 0 : -1;
	for (size_t first = 0; first < record->rows; first += saved.count) {
		saved.count = count_alike(&loader->batch, first);
		if (view_rows(loader, first, &saved, err) < 0 ||
		    load_rows(loader, table_plain_spaces(group_of(&loader->batch, first)),
		              kv_ints(&loader->batch, 1)[first], &saved, err) < 0)
			return -1;
	}
	return 0;
}

static int
start_loading(struct loader *loader, const struct kv_header *header, struct error *err)
{
	struct stat_model *model = loader->model;
	struct stat_spec *spec = &model->context.spec;

	if (stat_spec_read(spec, header, err) < 0 ||
	    stat_declare_tables(&loader->expected, spec, loader->tables, err) < 0)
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
	loader->most_groups =
		size_clamp(model->store.limit / 4 / stat_group_bytes(model), 1, GROUPS_IN_MEMORY);
	return stat_match_requests(model, spec, &loader->matches, err);
}

/* At the first record of a segment. */
static int
enter_segment(struct loader *loader, const struct kv_header *header, struct error *err)
{
	struct stat_model *model = loader->model;
	const bool reordered = model->places.size > 0;
	struct stat_spec other = {0};

	if (model->context.spec.engine == NULL)
		return start_loading(loader, header, err);
	const int status = stat_spec_read(&other, header, err) < 0
	                           ? -1
	                           : stat_match_requests(model, &other, &loader->matches, err);
	stat_spec_free(&other);
	if (status == 0 && !reordered && model->places.size > 0)
		report_note("the models have their columns in different orders; the first one's is "
		            "used");
	return status;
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
		           "from a table of what is known",
		           first.name);
	input_close(&first);
	return NULL;
}

static int
read_models(struct stat_model *model, struct kv_reader *reader, struct error *err)
{
	struct kv_header *header = kv_header_of(reader);
	struct loader loader = {.model = model};
	struct kv_record record;
	int status = kv_need_kind(header, STAT_KIND, "models come from stat-learn", err), more = 0;

	kv_set_local_facts(reader, LOCAL_FACTS);
	while (status == 0 && (more = kv_next(reader, &record, err)) > 0) {
		if (loader.segment != kv_segment_of(reader))
			status = enter_segment(&loader, header, err);
		loader.segment = kv_segment_of(reader);
		if (status == 0)
			status = load_record(&loader, header, &record, err);
	}
	if (status == 0 && more == 0 && loader.segment == 0)
		status = start_loading(&loader, header, err);
	kv_header_free(&loader.expected);
	kv_batch_free(&loader.batch);
	buffer_free(&loader.matches);
	buffer_free(&loader.texts);
	buffer_free(&loader.columns);
	if (status < 0)
		return error_at(err, "%s", kv_reader_name(reader));
	if (more < 0 && strstr(err->text, "stat.version") != NULL)
		return error_at(err, "only some models were learnt with --weight, --every, "
		                     "--keep-missing or --standardize");
	for (size_t i = 0; LOCAL_FACTS[i] != NULL; i++)
		kv_unset_under(header, LOCAL_FACTS[i]);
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
