/* The list of a file's columns, and finding them by name. */
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/number.h"
#include "table/layout/layout.h"

int
table_layout_add(struct table_layout *layout, struct table_text name, struct error *err)
{
	char number[NUMBER_TEXT_MAX];

	if (layout->width == TABLE_COLUMNS_MAX)
		return error_set(err, "has over %d columns, which is the limit", TABLE_COLUMNS_MAX);
	if (name.size == 0)
		name = (struct table_text){number,
		                           number_format_int(number, (int64_t)layout->width + 1)};
	struct table_heading *heading = buffer_extend(&layout->store, sizeof *heading);
	if (heading == NULL)
		return error_memory(err);
	*heading = (struct table_heading){strndup(name.bytes, name.size)};
	layout->columns = BUFFER_ITEMS(&layout->store, struct table_heading);
	layout->width++;
	return heading->name != NULL ? 0 : error_memory(err);
}

static int
compare_names(const void *left, const void *right, void *columns)
{
	const size_t a = *(const size_t *)left, b = *(const size_t *)right;
	const struct table_heading *headings = columns;
	const int order = strcasecmp(headings[a].name, headings[b].name);

	return order != 0 ? order : (a > b) - (a < b);
}

int
table_layout_index(struct table_layout *layout, struct error *err)
{
	layout->by_name = memory_zeros(layout->width, sizeof *layout->by_name, err);
	if (layout->by_name == NULL)
		return -1;
	for (size_t j = 0; j < layout->width; j++)
		layout->by_name[j] = j;
	qsort_r(layout->by_name, layout->width, sizeof *layout->by_name, compare_names,
	        layout->columns);
	return 0;
}

size_t
table_layout_find(const struct table_layout *layout, struct table_text name, bool any_case,
                  size_t *column)
{
	size_t low = 0, count = 0;

	for (size_t high = layout->width; low < high;) {
		const size_t middle = (low + high) / 2;

		if (strncasecmp(layout->columns[layout->by_name[middle]].name, name.bytes,
		                name.size) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < layout->width; low++) {
		const char *own = layout->columns[layout->by_name[low]].name;

		if (strlen(own) != name.size || strncasecmp(own, name.bytes, name.size) != 0)
			break;
		if ((any_case || table_text_is(name, own)) && count++ == 0)
			*column = layout->by_name[low];
	}
	return count;
}

bool
table_layout_has_numbers(const struct table_layout *layout)
{
	for (size_t j = 0; j < layout->width; j++)
		if (layout->columns[j].numeric)
			return true;
	return false;
}

void
table_layout_free(struct table_layout *layout)
{
	for (size_t j = 0; j < layout->width; j++)
		free(layout->columns[j].name);
	buffer_free(&layout->store);
	free(layout->by_name);
	free(layout->cells);
	*layout = (struct table_layout){0};
}
