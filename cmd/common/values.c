/* The parsers of option values that cli.h names. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/list.h"
#include "base/number.h"
#include "base/quantity.h"
#include "base/threads.h"
#include "base/watch.h"
#include "common/cli.h"

enum { PARTS_MAX = 1000000 };

int
cli_parse_flag(const char *text, void *target, struct error *err)
{
	(void)text;
	(void)err;
	*(bool *)target = true;
	return 0;
}

int
cli_parse_text(const char *text, void *target, struct error *err)
{
	if (text[0] == '\0')
		return error_set(err, "the value is empty");
	*(const char **)target = text;
	return 0;
}

int
cli_parse_input(const char *text, void *target, struct error *err)
{
	return watch_input(text, err) < 0 ? -1 : cli_parse_text(text, target, err);
}

int
cli_parse_list(const char *text, void *target, struct error *err)
{
	/* The lists last as long as the program; this keeps them in sight of leak checkers. */
	static struct buffer kept;
	struct cli_list *list = target;
	const char **items = reallocarray(list->items, list->count + 1, sizeof *items);

	if (items == NULL)
		return error_memory(err);
	buffer_append(&kept, &items, sizeof items);
	items[list->count++] = text;
	list->items = items;
	return 0;
}

int
cli_parse_inputs(const char *text, void *target, struct error *err)
{
	return watch_input(text, err) < 0 ? -1 : cli_parse_list(text, target, err);
}

static bool
is_int_within(const char *text, size_t size, int64_t least, int64_t most, int64_t *value)
{
	return number_parse_int(text, size, value) && *value >= least && *value <= most;
}

int
cli_parse_int(const char *text, void *target, struct error *err)
{
	if (!is_int_within(text, strlen(text), 0, INT64_MAX, target))
		return error_set(err, "expected a whole number from 0");
	return 0;
}

int
cli_parse_count(const char *text, void *target, struct error *err)
{
	if (!is_int_within(text, strlen(text), 1, INT64_MAX, target))
		return error_set(err, "expected a whole number from 1");
	return 0;
}

int
cli_parse_threads(const char *text, void *target, struct error *err)
{
	int64_t threads;

	if (!is_int_within(text, strlen(text), 1, THREADS_MAX, &threads))
		return error_set(err, "expected a whole number from 1 to %d", THREADS_MAX);
	*(int *)target = (int)threads;
	return 0;
}

int
cli_parse_double(const char *text, void *target, struct error *err)
{
	if (!number_parse_double(text, strlen(text), target) || !isfinite(*(double *)target))
		return error_set(err, "expected a number");
	return 0;
}

int
cli_parse_positive(const char *text, void *target, struct error *err)
{
	if (cli_parse_double(text, target, err) < 0 || *(double *)target <= 0)
		return error_set(err, "expected a number above 0");
	return 0;
}

int
cli_parse_quantity(const char *text, unsigned kinds, double *value, struct error *err)
{
	struct quantity quantity;

	if (quantity_parse_positive(text, kinds, &quantity, err) < 0)
		return -1;
	*value = quantity.value;
	return 0;
}

int
cli_parse_seconds(const char *text, void *target, struct error *err)
{
	return cli_parse_quantity(text, QUANTITY_TIME | QUANTITY_BARE, target, err);
}

int
cli_parse_metres(const char *text, void *target, struct error *err)
{
	return cli_parse_quantity(text, QUANTITY_LENGTH, target, err);
}

int
cli_parse_size(const char *text, void *target, struct error *err)
{
	double bytes;

	if (cli_parse_quantity(text, QUANTITY_BYTES, &bytes, err) < 0)
		return error_set(err, "expected a size with K, M, G or T, such as 500M");
	if (bytes < 0x1p16 || bytes > 0x1p50)
		return error_set(err, "expected a size from 64K to 1024T");
	*(size_t *)target = (size_t)bytes;
	return 0;
}

int
cli_parse_range(const char *text, void *target, struct error *err)
{
	double *ends = target;

	if (list_numbers(text, ends, 2) != 2 || ends[0] >= ends[1] || !isfinite(ends[1] - ends[0]))
		return error_set(err, "expected a lower and a higher number, such as 1,1.3");
	return 0;
}

int
cli_parse_sides(const char *text, int64_t most, int64_t sides[2], struct error *err)
{
	const size_t count = list_integers(text, 1, most, sides, 2);

	if (count == 0)
		return error_set(err,
		                 "expected pixels from 1 to %" PRId64 ", such as 2000 or 2000x1500",
		                 most);
	sides[1] = sides[count - 1];
	return 0;
}

int
cli_parse_part(const char *text, void *target, struct error *err)
{
	const char *slash = strchr(text, '/');
	int64_t index, count;

	if (slash == NULL || !is_int_within(slash + 1, strlen(slash + 1), 1, PARTS_MAX, &count) ||
	    !is_int_within(text, (size_t)(slash - text), 1, count, &index))
		return error_set(err, "expected I/N with 1 <= I <= N <= %d, such as 2/8",
		                 PARTS_MAX);
	*(struct part *)target = (struct part){(uint32_t)index, (uint32_t)count};
	return 0;
}
