#include "stat/model/backlog.h"

#include <math.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "kv/sorter.h"
#include "stat/math/sort.h"

enum { BATCH_BYTES = 1 << 18 };

static const uint64_t WORD_RANK = (uint64_t)1 << 63;

/*
 * An item of the sorter is its name, a head, and then the columns.  A column of texts is their
 * sizes and then their bytes.  Each of these pieces starts at a multiple of 8 bytes.
 */
struct item_head {
	const size_t *places;
	uint32_t request : 24, layout : 8, count;
};

struct stat_backlog {
	struct sorter *sorter;
	struct kv_header header;
	const struct kv_table *tables[STAT_TABLES];
	bool weighted;

	bool has_item;
	struct sorter_item item; /* the next to be loaded */
	size_t loaded;           /* bytes so far */
	struct buffer bytes, texts;

	/* The next of the groups in memory. */
	const struct stat_state *rival;
	uint64_t rival_rank;
	struct buffer rival_name;
};

struct stat_backlog *
stat_backlog_create(const struct stat_model *model, struct error *err)
{
	struct stat_backlog *backlog = memory_zeros(1, sizeof *backlog, err);

	if (backlog == NULL || (backlog->sorter = sorter_create(model->store.limit, err)) == NULL ||
	    stat_declare_tables(&backlog->header, &model->context.spec, backlog->tables, err) < 0) {
		stat_backlog_free(backlog);
		return NULL;
	}
	backlog->weighted = model->context.spec.weight != NULL;
	return backlog;
}

void
stat_backlog_free(struct stat_backlog *backlog)
{
	if (backlog == NULL)
		return;
	sorter_free(backlog->sorter);
	kv_header_free(&backlog->header);
	buffer_free(&backlog->bytes);
	buffer_free(&backlog->texts);
	buffer_free(&backlog->rival_name);
	free(backlog);
}

static size_t
padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static void
pad(struct buffer *bytes)
{
	buffer_append(bytes, &(uint64_t){0}, padded(bytes->size) - bytes->size);
}

/*
 * Append a name that sorts in the natural order, and return its rank: all but the last bit of a
 * number's key, or of a word's first 8 bytes.  The name of a number starts with that last bit.
 */
static uint64_t
put_name(struct buffer *name, struct table_text group)
{
	const double value = stat_natural_value(group);
	uint64_t start = 0;

	if (value != INFINITY)
		buffer_char(name, (char)(sort_key(value) & 1));
	buffer_append(name, group.bytes, group.size);
	memcpy(&start, group.bytes, size_min(group.size, sizeof start));
	return value != INFINITY ? sort_key(value) >> 1 : WORD_RANK | __builtin_bswap64(start) >> 1;
}

static struct table_text
group_of(const struct sorter_item *item)
{
	const bool number = item->rank < WORD_RANK;

	return (struct table_text){item->bytes + number, item->name_size - number};
}

int
stat_backlog_add(struct stat_backlog *backlog, struct table_text group, size_t request,
                 const struct stat_saved *saved, struct error *err)
{
	const struct kv_table *table = backlog->tables[saved->layout];
	const struct item_head head = {saved->places, request & 0xffffff, saved->layout & 0xff,
	                               (uint32_t)saved->count};
	struct buffer *bytes = &backlog->bytes;

	bytes->size = 0;
	const uint64_t rank = put_name(bytes, group);
	const size_t name_size = bytes->size;
	pad(bytes);
	buffer_append(bytes, &head, sizeof head);
	for (size_t j = 0; STAT_FIRST_COLUMN + j < table->column_count; j++) {
		const struct table_text *texts = saved->columns[j];

		if (table->columns[STAT_FIRST_COLUMN + j].type != KV_TEXT) {
			buffer_append(bytes, saved->columns[j], saved->count * sizeof(int64_t));
			continue;
		}
		for (size_t row = 0; row < saved->count; row++)
			buffer_append(bytes, &(uint64_t){texts[row].size}, sizeof(uint64_t));
		for (size_t row = 0; row < saved->count; row++)
			buffer_append(bytes, texts[row].bytes, texts[row].size);
		pad(bytes);
	}
	if (bytes->failed)
		return error_memory(err);
	return sorter_add(backlog->sorter,
	                  (struct sorter_item){rank, bytes->data, bytes->size, name_size}, err);
}

static int
advance(struct stat_backlog *backlog, struct error *err)
{
	const int status = sorter_next(backlog->sorter, &backlog->item, err);

	backlog->has_item = status > 0;
	return status < 0 ? -1 : 0;
}

static int
load_item(struct stat_backlog *backlog, struct stat_state *states, struct error *err)
{
	const size_t skipped = padded(backlog->item.name_size), size = backlog->item.size - skipped;
	struct item_head *head =
		buffer_array(&backlog->bytes, size, 1); /* a copy that is aligned */

	if (head == NULL)
		return error_memory(err);
	memcpy(head, backlog->item.bytes + skipped, size);
	const struct kv_table *table = backlog->tables[head->layout];
	const uint64_t *next = (const uint64_t *)(head + 1);
	struct stat_saved saved = {head->layout, head->count, backlog->weighted, head->places, {0}};
	struct table_text *texts =
		buffer_array(&backlog->texts, STAT_LAYOUT_WIDTH_MAX * saved.count, sizeof *texts);
	if (texts == NULL)
		return error_memory(err);
	for (size_t j = 0; STAT_FIRST_COLUMN + j < table->column_count; j++) {
		const bool of_texts = table->columns[STAT_FIRST_COLUMN + j].type == KV_TEXT;
		size_t bytes = 0;

		saved.columns[j] = of_texts ? (const void *)texts : next;
		for (size_t row = 0; of_texts && row < saved.count; bytes += next[row++])
			*texts++ = (struct table_text){(const char *)(next + saved.count) + bytes,
			                               next[row]};
		next += saved.count + padded(bytes) / sizeof *next;
	}
	return stat_state_load(&states[head->request], &saved, err);
}

/* The next group of a backlog that has one. */
static struct stat_state *
load_group(struct stat_model *model, struct error *err)
{
	struct stat_backlog *backlog = model->backlog;
	struct stat_state *states = stat_group_create(model, group_of(&backlog->item), err);
	size_t spilled = backlog->loaded;

	while (states != NULL && backlog->has_item &&
	       table_text_is(group_of(&backlog->item), states->group)) {
		backlog->loaded += backlog->item.size;
		const bool large = backlog->loaded - spilled > model->store.limit / 4;

		if (load_item(backlog, states, err) < 0 || advance(backlog, err) < 0 ||
		    (large &&
		     stat_group_step(model, states, stat_engine_of(model)->spill, err) < 0)) {
			stat_group_free(model, states);
			return NULL;
		}
		spilled = large ? backlog->loaded : spilled;
	}
	return states;
}

int
stat_model_load_backlog(struct stat_model *model, struct error *err)
{
	if (model->backlog != NULL && advance(model->backlog, err) < 0)
		return -1;
	while (model->backlog != NULL && model->backlog->has_item) {
		struct stat_state *states = load_group(model, err);

		if (states == NULL || stat_group_add(model, &model->groups, states, err) < 0 ||
		    stat_model_relieve(model, 1, err) < 0)
			return -1;
	}
	stat_backlog_free(model->backlog);
	model->backlog = NULL;
	return 0;
}

/* Whether the backlog's next group comes before this one. */
static bool
leads(struct stat_backlog *backlog, const struct stat_state *states)
{
	const struct sorter_item *item = &backlog->item;

	if (backlog->rival != states) {
		backlog->rival = states;
		backlog->rival_name.size = 0;
		backlog->rival_rank = put_name(&backlog->rival_name, table_text_of(states->group));
	}
	if (item->rank != backlog->rival_rank)
		return item->rank < backlog->rival_rank;
	return stat_compare_bytes(
		       (struct table_text){item->bytes, item->name_size},
		       (struct table_text){backlog->rival_name.data, backlog->rival_name.size}) < 0;
}

void
stat_batch_free(const struct stat_model *model, struct stat_batch *batch)
{
	STAT_FOR_VISITS(visit, batch)
	{
		if (visit->from_backlog)
			stat_group_free(model, visit->states);
	}
	buffer_free(&batch->groups);
}

int
stat_tour_next(struct stat_tour *tour, struct stat_batch *batch, struct error *err)
{
	struct stat_model *model = tour->model;
	struct stat_backlog *backlog = model->backlog;
	const size_t most = BATCH_BYTES / stat_group_bytes(model) + 1;

	stat_batch_free(model, batch);
	if (tour->order == NULL &&
	    ((tour->order = stat_dictionary_order(&model->groups.names, STAT_NATURAL_ORDER, err)) ==
	             NULL ||
	     (backlog != NULL && advance(backlog, err) < 0)))
		return -1;
	if (buffer_reserve(&batch->groups, most * sizeof(struct stat_visit)) == NULL)
		return error_memory(err);
	const size_t start = backlog != NULL ? backlog->loaded : 0;
	for (size_t i = 0; i < most && (backlog == NULL || backlog->loaded - start < BATCH_BYTES);
	     i++) {
		struct stat_visit visit = {0};

		if (tour->done < stat_group_count(&model->groups))
			visit.states = stat_group_at(&model->groups, tour->order[tour->done]);
		visit.from_backlog = backlog != NULL && backlog->has_item &&
		                     (visit.states == NULL || leads(backlog, visit.states));
		if (visit.from_backlog && (visit.states = load_group(model, err)) == NULL)
			return -1;
		if (visit.states == NULL)
			break;
		tour->done += !visit.from_backlog;
		buffer_append(&batch->groups, &visit, sizeof visit);
	}
	return backlog != NULL && backlog->rival_name.failed ? error_memory(err)
	                                                     : batch->groups.size > 0;
}
