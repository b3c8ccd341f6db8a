#include "ndb/choice.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/bounds.h"
#include "base/number.h"

#define BLANKS " \t"

static int
compare_ranges(const void *left, const void *right)
{
	const struct list_range *a = left, *b = right;

	return (a->first > b->first) - (a->first < b->first);
}

int
ndb_choice_add(struct ndb_choice *choice, struct list_range range, struct error *err)
{
	buffer_append(&choice->ranges, &range, sizeof range);
	if (buffer_check(&choice->ranges, err) < 0)
		return -1;
	struct list_range *ranges = BUFFER_ITEMS(&choice->ranges, struct list_range);
	const size_t count = BUFFER_COUNT(&choice->ranges, struct list_range);
	size_t last = 0;

	qsort(ranges, count, sizeof *ranges, compare_ranges);
	for (size_t i = 1; i < count; i++)
		if (ranges[i].first <= ranges[last].last)
			ranges[last].last = int_max(ranges[last].last, ranges[i].last);
		else
			ranges[++last] = ranges[i];
	choice->ranges.size = (last + 1) * sizeof *ranges;
	return 0;
}

static int
add_each(struct ndb_choice *choice, const char *text,
         bool (*take)(const char **text, struct list_range *range), const char *example,
         struct error *err)
{
	for (struct list_range range; take(&text, &range);) {
		if (ndb_choice_add(choice, range, err) < 0)
			return -1;
		text += strspn(text, BLANKS);
		if (*text == '\0')
			return 0;
		text += *text == ',';
	}
	return error_set(err, "expected %s", example);
}

int
ndb_choice_add_list(struct ndb_choice *choice, const char *text, struct error *err)
{
	return add_each(choice, text, list_take_range, "whole numbers from 0, such as 2 or 0,4-7",
	                err);
}

/* A number, and its unit in Hz if it has one. */
static bool
take_frequency(const char **text, double *number, double *unit)
{
	static const struct {
		const char *name;
		double hertz;
	} units[] = {{"Hz", 1}, {"kHz", 1e3}, {"MHz", 1e6}, {"GHz", 1e9}};
	const size_t size = strspn(*text += strspn(*text, BLANKS), "0123456789.eE+");

	if (!number_parse_double(*text, size, number))
		return false;
	*text += size + strspn(*text + size, BLANKS);
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (strncasecmp(*text, units[i].name, strlen(units[i].name)) == 0) {
			*unit = units[i].hertz;
			*text += strlen(units[i].name);
			break;
		}
	*text += strspn(*text, BLANKS);
	return true;
}

static bool
take_frequencies(const char **text, struct list_range *range)
{
	double low, high, low_unit = 0, high_unit = 0;

	if (!take_frequency(text, &low, &low_unit))
		return false;
	high = low;
	if (**text == '-') {
		++*text;
		if (!take_frequency(text, &high, &high_unit))
			return false;
	}
	const double shared_unit = low_unit + high_unit > 0 ? fmax(low_unit, high_unit) : 1e6;

	low *= low_unit > 0 ? low_unit : shared_unit;
	high *= high_unit > 0 ? high_unit : shared_unit;
	if (!(low <= high && high < 0x1p53))
		return false;
	*range = (struct list_range){llround(low), llround(high)};
	return true;
}

int
ndb_choice_add_frequencies(struct ndb_choice *choice, const char *text, struct error *err)
{
	return add_each(choice, text, take_frequencies,
	                "frequencies in MHz or with a unit, such as 1420 or 327,1.2-1.5GHz", err);
}

void
ndb_choice_free(struct ndb_choice *choice)
{
	buffer_free(&choice->ranges);
}

int64_t
ndb_choice_count_below(const struct ndb_choice *choice, int64_t end)
{
	const struct list_range *ranges = BUFFER_ITEMS(&choice->ranges, struct list_range);
	int64_t count = ndb_choice_is_open(choice) ? end : 0;

	for (size_t i = 0; i < BUFFER_COUNT(&choice->ranges, struct list_range); i++)
		count += int_max(int_min(ranges[i].last + 1, end) - ranges[i].first, 0);
	return count;
}

int64_t
ndb_choice_next(const struct ndb_choice *choice, int64_t number)
{
	const struct list_range *ranges = BUFFER_ITEMS(&choice->ranges, struct list_range);

	for (size_t i = 0; i < BUFFER_COUNT(&choice->ranges, struct list_range); i++)
		if (number <= ranges[i].last)
			return int_max(number, ranges[i].first);
	return ndb_choice_is_open(choice) ? number : INT64_MAX;
}
