#include "stat/feed/feed.h"

#include <stdlib.h>

#include "base/memory.h"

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

static int
list_fields(struct stat_feed *feed, struct error *err)
{
	const struct stat_spec *spec = feed->spec;
	bool *wanted = memory_zeros(2 * feed->source_width, sizeof *wanted, err);

	if (wanted == NULL)
		return -1;
	for (size_t i = 0; i < spec->request_count; i++)
		for (size_t j = 0; j < spec->requests[i].columns.count; j++)
			wanted[stat_slot_of((struct stat_field){feed->places[feed->starts[i] + j],
			                                        spec->requests[i].strings})] = true;
	if (feed->weight >= 0)
		wanted[stat_slot_of((struct stat_field){(size_t)feed->weight, false})] = true;
	for (size_t slot = 0; slot < 2 * feed->source_width; slot++)
		if (wanted[slot])
			buffer_append(&feed->fields, &(struct stat_field){slot / 2, slot % 2},
			              sizeof(struct stat_field));
	free(wanted);
	return buffer_check(&feed->fields, err);
}

int
stat_feed_open(struct stat_feed *feed, const struct stat_spec *spec, struct source *source,
               const struct stat_input *input, bool weighted, struct error *err)
{
	size_t total = 0;

	*feed = (struct stat_feed){.spec = spec,
	                           .input = input,
	                           .source_width = source_column_count(source),
	                           .weight = -1};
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
		                 spec->requests[i].strings || spec->lacks_numbers ? TABLE_TEXTS
		                                                                  : TABLE_NUMBERS,
		                 feed->places + feed->starts[i], err) < 0)
			return -1;
	if (weighted && spec->weight != NULL) {
		if ((feed->weight = source_find(source, spec->weight, err)) < 0)
			return -1;
		source_want(source, (size_t)feed->weight, TABLE_NUMBERS);
	}
	return find_columns(&spec->by, source, TABLE_TEXTS, feed->by, err) < 0
	               ? -1
	               : list_fields(feed, err);
}

void
stat_feed_close(struct stat_feed *feed)
{
	free(feed->by);
	free(feed->places);
	free(feed->starts);
	buffer_free(&feed->fields);
}
