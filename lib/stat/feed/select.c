/* The rows of one group that have all the values of a request. */
#include <math.h>

#include "stat/feed/feed.h"
#include "stat/math/kernels.h"
#include "table/group.h"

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
	uint32_t *codes = buffer_array(&coded->codes, chunk->count, sizeof *codes);
	if (codes == NULL ||
	    !stat_dictionary_encode(&coded->fields,
	                            stat_chunk_field(chunk, (struct stat_field){column, true}),
	                            chunk->count, codes))
		return error_memory(err);
	const size_t count = stat_dictionary_size(&coded->fields);
	struct table_text *texts = buffer_array(&coded->texts, count, sizeof *texts);
	if (texts == NULL)
		return error_memory(err);
	coded->has_missing = false;
	for (size_t i = 0; i < count; i++) {
		texts[i] = table_plain_spaces(table_trim(stat_dictionary_text(&coded->fields, i)));
		if (feed->spec->keep_missing)
			texts[i] = table_group_kept(texts[i]);
		else if (table_field_is_missing(texts[i], feed->input->options.table.missing))
			texts[i].size = 0;
		coded->has_missing |= texts[i].size == 0;
	}
	coded->ready = true;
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
	*selection = (struct stat_selection){.rows = {count, NULL, columns, NULL}};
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
		{kept, NULL, columns, NULL}, picking->kept, (int64_t)(count - kept)};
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
		columns[j] =
			stat_chunk_field(chunk, (struct stat_field){picking->columns[j], false});
		whole = whole && stat_all_finite(columns[j], count);
	}
	*selection = (struct stat_selection){.rows = {count, columns, NULL, NULL}};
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

const char *
stat_weight_fault(const struct stat_feed *feed, double weight)
{
	if (weight < 0 || weight > 0x1p53)
		return "a weight must be from 0 to 2^53";
	if (feed->spec->engine->weights == STAT_WHOLE_WEIGHTS && weight > floor(weight))
		return "this engine counts values, so a weight must be a whole number";
	return NULL;
}

/* Keep only the rows whose weight is above 0.  Returns how many lack a weight, or -1. */
static int64_t
pick_weighed(struct stat_chunk *chunk, const struct stat_feed *feed, struct picking *picking,
             struct error *err)
{
	const double *weights =
		stat_chunk_field(chunk, (struct stat_field){(size_t)feed->weight, false});
	size_t *places = buffer_array(&chunk->weighed, picking->count, sizeof *places), count = 0;
	int64_t missing = 0;

	if (places == NULL)
		return error_memory(err);
	for (size_t i = 0; i < picking->count; i++) {
		const size_t row = places[count] = place_of(picking, i);
		const char *fault = stat_weight_fault(feed, weights[row]);

		if (fault != NULL) {
			error_fill(err, ERROR_DATA, "column '%s': %s", feed->spec->weight, fault);
			return source_add_location(chunk->rows, row, err);
		}
		missing += isnan(weights[row]) != 0;
		count += weights[row] > 0;
	}
	picking->places = places;
	picking->count = count;
	return missing;
}

static int
add_weights(struct stat_chunk *chunk, const struct stat_feed *feed,
            struct stat_selection *selection, struct error *err)
{
	const double *all =
		stat_chunk_field(chunk, (struct stat_field){(size_t)feed->weight, false});
	double *weights = buffer_array(&chunk->weights, selection->rows.count, sizeof *weights);

	if (weights == NULL)
		return error_memory(err);
	for (size_t i = 0; i < selection->rows.count; i++)
		weights[i] = all[selection->places != NULL ? selection->places[i] : i];
	selection->rows.weights = weights;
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
	const int64_t unweighed = feed->weight >= 0 ? pick_weighed(chunk, feed, &picking, err) : 0;
	if (unweighed < 0 || (picking.request->strings ? select_texts : select_numbers)(
				     chunk, feed, &picking, selection, err) < 0)
		return -1;
	selection->missing += unweighed;
	return feed->weight >= 0 ? add_weights(chunk, feed, selection, err) : 0;
}
