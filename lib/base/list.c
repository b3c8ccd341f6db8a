#include "base/list.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

#define BLANKS " \t"

enum { INTEGERS_MAX = 16 };

size_t
list_numbers(const char *text, double *numbers, size_t most)
{
	for (size_t count = 0; count < most; text++) {
		const size_t size = strcspn(text += strspn(text, BLANKS), ",x" BLANKS);

		if (!number_parse_double(text, size, &numbers[count]) || isnan(numbers[count++]))
			break;
		text += size + strspn(text + size, BLANKS);
		if (*text != ',' && *text != 'x')
			return *text == '\0' ? count : 0;
	}
	return 0;
}

static bool
is_whole(double value, int64_t least, int64_t greatest)
{
	return fabs(value) < 0x1p53 && value == floor(value) && value >= (double)least &&
	       value <= (double)greatest;
}

size_t
list_integers(const char *text, int64_t least, int64_t greatest, int64_t *numbers, size_t most)
{
	double values[INTEGERS_MAX];
	const size_t count = list_numbers(text, values, most < INTEGERS_MAX ? most : INTEGERS_MAX);

	for (size_t i = 0; i < count; i++) {
		if (!is_whole(values[i], least, greatest))
			return 0;
		numbers[i] = (int64_t)values[i];
	}
	return count;
}

/* NumPy saves whole numbers as 3.000e+00. */
static bool
take_whole(const char **text, int64_t least, int64_t *number)
{
	const size_t size = strspn(*text += strspn(*text, BLANKS), "0123456789.eE+");
	double value;

	if (!number_parse_double(*text, size, &value) || !is_whole(value, least, INT64_MAX))
		return false;
	*number = (int64_t)value;
	*text += size;
	return true;
}

bool
list_take_range(const char **text, struct list_range *range)
{
	if (!take_whole(text, 0, &range->first))
		return false;
	const char *dash = *text + strspn(*text, BLANKS);
	range->last = range->first;
	/* "3 -5" may be a range or a negative number, so the blanks must be alike on both sides. */
	if (*dash != '-' || (dash > *text) != (strspn(dash + 1, BLANKS) > 0))
		return true;
	*text = dash + 1;
	return take_whole(text, range->first, &range->last);
}
