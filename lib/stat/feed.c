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

	*feed = (struct stat_feed){
		.spec = spec, .input = input, .source_width = source_column_count(source)};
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
	struct buffer *buffers[] = {&chunk->order,  &chunk->starts, &chunk->labels,
	                            &chunk->name,   &chunk->kept,   &chunk->columns,
	                            &chunk->values, &chunk->coded,  &chunk->group_of_code};

	for (size_t i = 0; i < BUFFER_COUNT(&chunk->coded, struct stat_coded); i++) {
		struct stat_coded *column = BUFFER_ITEMS(&chunk->coded, struct stat_coded) + i;

		stat_dictionary_free(&column->fields);
		buffer_free(&column->codes);
		buffer_free(&column->texts);
	}
	stat_dictionary_free(&chunk->groups);
	for (size_t i = 0; i < COUNT_OF(buffers); i++)
		buffer_free(buffers[i]);
}

static struct stat_coded *
coded_at(const struct stat_chunk *chunk, size_t column)
{
	return BUFFER_ITEMS(&chunk->coded, struct stat_coded) + column;
}

static struct stat_labels
labels_at(const struct stat_chunk *chunk, size_t column)
{
	const struct stat_coded *coded = coded_at(chunk, column);

	return (struct stat_labels){BUFFER_ITEMS(&coded->codes, uint32_t),
	                            BUFFER_ITEMS(&coded->texts, struct table_text),
	                            stat_dictionary_size(&coded->fields)};
}

static int
encode_column(struct stat_chunk *chunk, const struct stat_feed *feed, size_t column,
              struct error *err)
{
	struct stat_coded *coded = coded_at(chunk, column);

	if (coded->ready)
		return 0;
	stat_dictionary_free(&coded->fields);
	uint32_t *codes = buffer_array(&coded->codes, chunk->rows->count, sizeof *codes);
	if (codes == NULL ||
	    !stat_dictionary_encode(&coded->fields, source_texts(chunk->rows, column),
	                            chunk->rows->count, codes))
		return error_memory(err);
	const size_t count = stat_dictionary_size(&coded->fields);
	struct table_text *texts = buffer_array(&coded->texts, count, sizeof *texts);
	if (texts == NULL)
		return error_memory(err);
	coded->has_missing = false;
	for (size_t i = 0; i < count; i++) {
		texts[i] = table_trim(stat_dictionary_text(&coded->fields, i));
		if (table_field_is_missing(texts[i], feed->input->options.table.missing))
			texts[i].size = 0;
		coded->has_missing |= texts[i].size == 0;
	}
	coded->ready = true;
	return 0;
}

/* Find or add the group of a row, or leave *group alone if one of its values is missing. */
static int
find_group(struct stat_chunk *chunk, const struct stat_feed *feed, size_t row, size_t *group,
           struct error *err)
{
	struct buffer *name = &chunk->name;

	name->size = 0;
	for (size_t i = 0; i < feed->spec->by.count; i++) {
		const struct stat_labels column = labels_at(chunk, feed->by[i]);
		const struct table_text value = stat_label(&column, row);

		if (value.size == 0)
			return 0;
		if (memchr(value.bytes, '\0', value.size) != NULL ||
		    memchr(value.bytes, STAT_GROUP_SEPARATOR, value.size) != NULL) {
			error_fill(
				err, ERROR_DATA,
				"column '%s': a group's name holds the control character 0 or 31",
				feed->spec->by.items[i]);
			return source_add_location(chunk->rows, row, err);
		}
		if (i > 0)
			buffer_char(name, STAT_GROUP_SEPARATOR);
		buffer_append(name, value.bytes, value.size);
	}
	const char *text = buffer_string(name);
	const int64_t number =
		name->failed ? -1
			     : stat_dictionary_add(&chunk->groups,
	                                           (struct table_text){text, name->size}, 0);
	*group = (size_t)number;
	return number < 0 ? error_memory(err) : 0;
}

/* Whether a row is in the sample depends on where it lies in the input, and on nothing else. */
static bool
is_sampled(const struct stat_chunk *chunk, const struct stat_input *input, size_t row)
{
	struct random random = {
		hash_int((uint64_t)input->seed, (int64_t)source_row_id(chunk->rows, row))};

	return random_uniform(&random) < input->sample;
}

/* Give each row its group.  With one --by column or none, that is found once for each code. */
static int
label_rows(struct stat_chunk *chunk, const struct stat_feed *feed, size_t *labels,
           struct error *err)
{
	const size_t by = feed->spec->by.count;

	for (size_t i = 0; i < by; i++)
		if (encode_column(chunk, feed, feed->by[i], err) < 0)
			return -1;
	const struct stat_labels first =
		by > 0 ? labels_at(chunk, feed->by[0]) : (struct stat_labels){.text_count = 1};
	size_t *group_of_code =
		buffer_array(&chunk->group_of_code, first.text_count, sizeof(size_t));
	if (group_of_code == NULL)
		return error_memory(err);
	for (size_t code = 0; code < first.text_count; code++)
		group_of_code[code] = NO_GROUP;
	for (size_t row = 0; row < chunk->rows->count; row++) {
		size_t *group =
			by > 1 ? &labels[row] : &group_of_code[by > 0 ? first.codes[row] : 0];

		labels[row] = NO_GROUP;
		if (feed->input->sample > 0 && !is_sampled(chunk, feed->input, row))
			continue;
		if (*group == NO_GROUP && find_group(chunk, feed, row, group, err) < 0)
			return -1;
		labels[row] = *group;
		if (*group == NO_GROUP)
			chunk->ungrouped++;
		else
			BUFFER_ITEMS(&chunk->groups.entries, struct stat_entry)[*group].count++;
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
	if (chunk->coded.size == 0 &&
	    buffer_zeros(&chunk->coded, feed->source_width, sizeof(struct stat_coded)) == NULL)
		return error_memory(err);
	for (size_t column = 0; column < feed->source_width; column++)
		coded_at(chunk, column)->ready = false;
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
	uint32_t *codes = buffer_array(&chunk->values, width * count, sizeof *codes);
	struct stat_labels *columns = buffer_array(&chunk->columns, width, sizeof *columns);
	bool whole = picking->places == NULL;
	size_t kept = 0;

	if (codes == NULL || columns == NULL)
		return error_memory(err);
	for (size_t j = 0; j < width; j++) {
		if (encode_column(chunk, feed, picking->columns[j], err) < 0)
			return -1;
		columns[j] = labels_at(chunk, picking->columns[j]);
		whole &= !coded_at(chunk, picking->columns[j])->has_missing;
	}
	*selection = (struct stat_selection){.rows = {count, NULL, columns}};
	if (whole)
		return 0;
	for (size_t i = 0; i < count; i++) {
		const size_t row = picking->kept[kept] = place_of(picking, i);
		bool present = true;

		for (size_t j = 0; j < width; j++) {
			codes[j * count + kept] = columns[j].codes[row];
			present &= stat_label(&columns[j], row).size > 0;
		}
		kept += present;
	}
	for (size_t j = 0; j < width; j++)
		columns[j].codes = codes + j * count;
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
			return source_add_location(chunk->rows, row, err);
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
