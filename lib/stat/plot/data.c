#include "stat/plot/data.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

void
stat_plot_close(struct plot_data *data)
{
	for (size_t i = 0; i < BUFFER_COUNT(&data->kept, void *); i++)
		free(BUFFER_ITEMS(&data->kept, void *)[i]);
	buffer_free(&data->kept);
	table_loaded_close(&data->loaded);
}

void *
stat_plot_keep(struct plot_data *data, size_t count, size_t size)
{
	void **slot = buffer_extend(&data->kept, sizeof *slot);
	void *items = slot != NULL ? *slot = calloc(count + 1, size) : NULL;

	data->failed |= items == NULL;
	return items;
}

double
stat_plot_number(const struct plot_data *data, ssize_t column, size_t row)
{
	double value;

	if (column < 0 ||
	    !table_to_number(data->loaded.rows, table_texts(data->loaded.rows, (size_t)column)[row],
	                     &value))
		return NAN;
	return isfinite(value) ? value : NAN;
}

struct subset
stat_plot_all(struct plot_data *data)
{
	struct subset all = {"", stat_plot_keep(data, data->loaded.count, sizeof *all.rows), 0};

	for (; all.rows != NULL && all.count < data->loaded.count; all.count++)
		all.rows[all.count] = all.count;
	return all;
}

/* Give each row the number of its values, which are joined with commas. */
static bool
number_rows(const struct plot_data *data, struct subset rows, size_t first, size_t width,
            struct stat_dictionary *names, size_t *numbers)
{
	struct buffer name = {0};
	int64_t number = 0;

	for (size_t i = 0; number >= 0 && i < rows.count; i++) {
		name.size = 0;
		for (size_t j = first; j < first + width; j++) {
			const struct table_text text =
				table_texts(data->loaded.rows, j)[rows.rows[i]];

			buffer_text(&name, j > first ? ", " : "");
			buffer_append(&name, text.bytes, text.size);
		}
		buffer_char(&name, '\0');
		number = name.failed ? -1
		                     : stat_dictionary_add(
					       names, (struct table_text){name.data, name.size}, 1);
		numbers[i] = (size_t)number;
	}
	buffer_free(&name);
	return number >= 0;
}

struct subsets
stat_plot_divide(struct plot_data *data, struct subset rows, size_t first, size_t width)
{
	struct stat_dictionary names = {0};
	size_t *numbers = stat_plot_keep(data, rows.count, sizeof *numbers);
	size_t *room = stat_plot_keep(data, rows.count, sizeof *room);

	data->failed = data->failed || !number_rows(data, rows, first, width, &names, numbers);
	struct subsets parts = {
		stat_plot_keep(data, stat_dictionary_size(&names), sizeof *parts.items), 0};
	char *text = stat_plot_keep(data, names.bytes.size, 1);
	for (; !data->failed && parts.count < stat_dictionary_size(&names); parts.count++) {
		const struct table_text name = stat_dictionary_text(&names, parts.count);

		parts.items[parts.count] =
			(struct subset){memcpy(text, name.bytes, name.size), room, 0};
		text += name.size;
		room += stat_dictionary_count(&names, parts.count);
	}
	for (size_t i = 0; !data->failed && i < rows.count; i++) {
		struct subset *part = &parts.items[numbers[i]];

		assert(part != NULL && part->rows != NULL);
		part->rows[part->count++] = rows.rows[i];
	}
	stat_dictionary_free(&names);
	return parts;
}

double *
stat_plot_numbers(struct plot_data *data, struct subset rows, ssize_t column)
{
	double *numbers = stat_plot_keep(data, rows.count, sizeof *numbers);

	for (size_t i = 0; numbers != NULL && i < rows.count; i++)
		numbers[i] = stat_plot_number(data, column, rows.rows[i]);
	return numbers;
}
