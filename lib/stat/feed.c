#include "stat/feed.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/random.h"
#include "stat/math/kernels.h"

#define NO_GROUP SIZE_MAX

static int
find_columns(const struct stat_names *names, struct source *source, enum table_use use,
             size_t *places, struct error *err)
{
	for (size_t i = 0; i < names->count; i++) {
		const ssize_t place = source_find(source, names->items[i], err);

		if (place < 0)
			return -1;
		places[i] = (size_t)place;
		source_want(source, places[i], use);
	}
	return 0;
}

int
stat_feed_open(struct stat_feed *feed, const struct stat_spec *spec, struct source *source,
               const struct stat_input *input, struct error *err)
{
	size_t total = 0;

	*feed = (struct stat_feed){.spec = spec, .input = input};
	if ((feed->starts = memory_zeros(spec->request_count, sizeof *feed->starts, err)) == NULL)
		return -1;
	for (size_t i = 0; i < spec->request_count; i++) {
		feed->starts[i] = total;
		total += spec->requests[i].columns.count;
	}
	if ((feed->by = memory_zeros(spec->by.count, sizeof *feed->by, err)) == NULL ||
	    (feed->places = memory_zeros(total, sizeof *feed->places, err)) == NULL)
		return -1;
	for (size_t i = 0; i < spec->request_count; i++)
		if (find_columns(&spec->requests[i].columns, source,
		                 spec->requests[i].strings ? TABLE_TEXTS : TABLE_NUMBERS,
		                 feed->places + feed->starts[i], err) < 0)
			return -1;
	return find_columns(&spec->by, source, TABLE_TEXTS, feed->by, err);
}

void
stat_feed_close(struct stat_feed *feed)
{
	free(feed->by);
	free(feed->places);
	free(feed->starts);
}

void
stat_chunk_free(struct stat_chunk *chunk)
{
	struct buffer *buffers[] = {&chunk->order, &chunk->starts,  &chunk->labels, &chunk->name,
	                            &chunk->kept,  &chunk->columns, &chunk->values};

	stat_dictionary_free(&chunk->groups);
	for (size_t i = 0; i < COUNT_OF(buffers); i++)
		buffer_free(buffers[i]);
}

/* A field without its blanks; empty if it is missing. */
static inline struct table_text
label_of(const struct stat_feed *feed, struct table_text field)
{
	if (table_field_is_missing(field, feed->input->options.table.missing))
		return (struct table_text){field.bytes, 0};
	return table_trim(field);
}

/* The name of a row's group; empty if any of its values is missing. */
static int
name_group(struct stat_chunk *chunk, const struct stat_feed *feed, size_t row,
           struct table_text *name, struct error *err)
{
	const size_t count = feed->spec->by.count;

	chunk->name.size = 0;
	for (size_t i = 0; i < count; i++) {
		*name = label_of(feed, source_texts(chunk->rows, feed->by[i])[row]);
		if (name->size == 0 || count == 1)
			return 0;
		if (memchr(name->bytes, STAT_GROUP_SEPARATOR, name->size) != NULL) {
			error_fill(err, ERROR_DATA,
			           "a value for --by holds the control character 31");
			return source_blame(chunk->rows, row, err);
		}
		buffer_append(&chunk->name, name->bytes, name->size);
		buffer_char(&chunk->name, STAT_GROUP_SEPARATOR);
	}
	*name = count == 0 ? table_text_of("")
	                   : (struct table_text){chunk->name.data, chunk->name.size - 1};
	return buffer_check(&chunk->name, err);
}

/* Whether a row is in the sample depends on where it lies in the input, and on nothing else. */
static bool
is_sampled(const struct stat_chunk *chunk, const struct stat_input *input, size_t row)
{
	struct random random = {
		hash_int((uint64_t)input->seed, (int64_t)source_row_id(chunk->rows, row))};

	return random_uniform(&random) < input->sample;
}

static int
label_rows(struct stat_chunk *chunk, const struct stat_feed *feed, size_t *labels,
           struct error *err)
{
	for (size_t row = 0; row < chunk->rows->count; row++) {
		struct table_text name;

		labels[row] = NO_GROUP;
		if (feed->input->sample > 0 && !is_sampled(chunk, feed->input, row))
			continue;
		if (name_group(chunk, feed, row, &name, err) < 0)
			return -1;
		if (name.size == 0 && feed->spec->by.count > 0) {
			chunk->ungrouped++;
			continue;
		}
		const size_t known = stat_dictionary_size(&chunk->groups);
		const int64_t group = stat_dictionary_add(&chunk->groups, name, 1);
		if (group < 0)
			return error_memory(err);
		labels[row] = (size_t)group;
		if (labels[row] == known && memchr(name.bytes, '\0', name.size) != NULL) {
			error_fill(err, ERROR_DATA, "a value for --by holds a NUL character");
			return source_blame(chunk->rows, row, err);
		}
	}
	return 0;
}

int
stat_chunk_group(struct stat_chunk *chunk, const struct stat_feed *feed,
                 const struct source_rows *rows, struct error *err)
{
	stat_dictionary_free(&chunk->groups);
	chunk->rows = rows;
	chunk->ungrouped = 0;
	chunk->all_rows = feed->spec->by.count == 0 && feed->input->sample == 0;
	if (rows->count == 0)
		return 0;
	if (chunk->all_rows)
		return stat_dictionary_add(&chunk->groups, table_text_of(""),
		                           (int64_t)rows->count) < 0
		               ? error_memory(err)
		               : 0;
	size_t *labels = buffer_array(&chunk->labels, rows->count, sizeof *labels);
	size_t *order = buffer_array(&chunk->order, rows->count, sizeof *order);
	size_t *starts = buffer_array(&chunk->starts, rows->count, sizeof *starts);
	if (labels == NULL || order == NULL || starts == NULL)
		return error_memory(err);
	if (label_rows(chunk, feed, labels, err) < 0)
		return -1;
	for (size_t group = 0, end = 0; group < stat_dictionary_size(&chunk->groups); group++)
		starts[group] = end += (size_t)stat_dictionary_count(&chunk->groups, group);
	for (size_t row = rows->count; row-- > 0;)
		if (labels[row] != NO_GROUP)
			order[--starts[labels[row]]] = row;
	return 0;
}

/* A selection in the making: `count` rows of the chunk, and the columns of one request. */
struct picking {
	const struct stat_request *request;
	const size_t *columns;
	const size_t *places; /* NULL for all rows */
	size_t count;
	size_t *kept;
};

static size_t
place_of(const struct picking *picking, size_t index)
{
	return picking->places != NULL ? picking->places[index] : index;
}

static int
select_texts(struct stat_chunk *chunk, const struct stat_feed *feed, const struct picking *picking,
             struct stat_selection *selection, struct error *err)
{
	const size_t width = picking->request->columns.count, count = picking->count;
	struct table_text *values = buffer_array(&chunk->values, width * count, sizeof *values);
	const struct table_text **columns = buffer_array(&chunk->columns, width, sizeof *columns);
	size_t kept = 0;

	if (values == NULL || columns == NULL)
		return error_memory(err);
	for (size_t j = 0; j < width; j++)
		columns[j] = source_texts(chunk->rows, picking->columns[j]);
	for (size_t i = 0; i < count; i++) {
		bool present = true;

		picking->kept[kept] = place_of(picking, i);
		for (size_t j = 0; j < width; j++) {
			values[j * count + kept] = label_of(feed, columns[j][picking->kept[kept]]);
			present &= values[j * count + kept].size > 0;
		}
		kept += present;
	}
	for (size_t j = 0; j < width; j++)
		columns[j] = values + j * count;
	*selection = (struct stat_selection){
		{kept, NULL, columns}, picking->kept, (int64_t)(count - kept)};
	return 0;
}

/* 1 if the row has all its numbers, else 0.  Only an engine that sorts can use an infinity. */
static int
check_row(const struct stat_chunk *chunk, const struct stat_feed *feed,
          const struct picking *picking, const double *const *columns, size_t row,
          struct error *err)
{
	bool present = true;

	for (size_t j = 0; j < picking->request->columns.count; j++) {
		present &= !isnan(columns[j][row]);
		if (isinf(columns[j][row]) && feed->spec->engine->values != STAT_EITHER) {
			error_fill(err, ERROR_DATA,
			           "column '%s': the value is infinite; to leave it out, name it "
			           "with --missing",
			           picking->request->columns.items[j]);
			return source_blame(chunk->rows, row, err);
		}
	}
	return present;
}

static int
select_numbers(struct stat_chunk *chunk, const struct stat_feed *feed,
               const struct picking *picking, struct stat_selection *selection, struct error *err)
{
	const size_t width = picking->request->columns.count, count = picking->count;
	const double **columns = buffer_array(&chunk->columns, width, sizeof *columns);
	bool whole = picking->places == NULL;
	size_t kept = 0;

	if (columns == NULL)
		return error_memory(err);
	for (size_t j = 0; j < width; j++) {
		columns[j] = source_numbers(chunk->rows, picking->columns[j]);
		whole = whole && stat_all_finite(columns[j], count);
	}
	*selection = (struct stat_selection){.rows = {count, columns, NULL}};
	if (whole)
		return 0;
	for (size_t i = 0; i < count; i++) {
		const int present =
			check_row(chunk, feed, picking, columns, place_of(picking, i), err);

		if (present < 0)
			return -1;
		picking->kept[kept] = place_of(picking, i);
		kept += present || feed->spec->engine->in_order;
		selection->missing += !present;
	}
	double *values = buffer_array(&chunk->values, width * kept, sizeof *values);
	if (values == NULL)
		return error_memory(err);
	for (size_t j = 0; j < width; j++, values += kept) {
		for (size_t i = 0; i < kept; i++)
			values[i] = columns[j][picking->kept[i]];
		columns[j] = values;
	}
	selection->rows.count = kept;
	selection->places = picking->kept;
	return 0;
}

int
stat_chunk_select(struct stat_chunk *chunk, const struct stat_feed *feed, size_t group,
                  size_t request, struct stat_selection *selection, struct error *err)
{
	struct picking picking = {.request = &feed->spec->requests[request],
	                          .columns = feed->places + feed->starts[request],
	                          .count = (size_t)stat_dictionary_count(&chunk->groups, group)};

	if (!chunk->all_rows)
		picking.places = BUFFER_ITEMS(&chunk->order, size_t) +
		                 BUFFER_ITEMS(&chunk->starts, size_t)[group];
	if ((picking.kept = buffer_array(&chunk->kept, picking.count, sizeof(size_t))) == NULL)
		return error_memory(err);
	return (picking.request->strings ? select_texts : select_numbers)(chunk, feed, &picking,
	                                                                  selection, err);
}
