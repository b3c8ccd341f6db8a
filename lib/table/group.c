#include "table/group.h"

#include <math.h>
#include <time.h>

#include "base/quantity.h"
#include "table/date.h"

enum { DAY_SECONDS = 86400, SECOND = 1000000000 };

/* As a decimal fraction where it is one, so that three widths of 0.1 make exactly 0.3. */
static struct table_every
as_fraction(enum table_every_kind kind, double size)
{
	for (int64_t power = 1; power < INT64_C(1) << 53; power *= 10) {
		const double scale = (double)power, units = round(size * scale);

		if (units / scale == size)
			return (struct table_every){kind, units, scale};
	}
	return (struct table_every){kind, size, 1};
}

static int
parse_step(const char *text, struct table_every *every, struct error *err)
{
	static const struct {
		const char *name;
		struct table_every every;
	} periods[] = {{"day", {TABLE_EVERY_SPAN, DAY_SECONDS, 1}},
	               {"month", {TABLE_EVERY_MONTH, DAY_SECONDS, 1}},
	               {"year", {TABLE_EVERY_YEAR, DAY_SECONDS, 1}}};
	struct quantity size;

	for (size_t i = 0; i < COUNT_OF(periods); i++)
		if (strcmp(text, periods[i].name) == 0) {
			*every = periods[i].every;
			return 0;
		}
	if (quantity_parse_positive(text, QUANTITY_BARE | QUANTITY_TIME, &size, err) < 0)
		return error_set(err, "expected day, month, year, a span of time such as 15min, 6h "
		                      "or 7d, or a width such as 0.5");
	if (size.kind == QUANTITY_BARE) {
		*every = as_fraction(TABLE_EVERY_WIDTH, size.value);
		return 0;
	}
	const double nanoseconds = round(size.value * SECOND);
	if (nanoseconds < 1 || size.value > 1e10 ||
	    (size.value < 1 ? fmod(SECOND, nanoseconds) : fmod(nanoseconds, SECOND)) != 0)
		return error_set(err, "a span must be whole seconds, up to 300 years, or divide a "
		                      "second evenly");
	*every = size.value < 1 ? (struct table_every){TABLE_EVERY_SPAN, nanoseconds, SECOND}
	                        : (struct table_every){TABLE_EVERY_SPAN, nanoseconds / SECOND, 1};
	return 0;
}

int
table_every_parse(const char *text, struct table_every *every, struct error *err)
{
	const char *const comma = strrchr(text, ',');
	const bool day_first = comma != NULL && strcmp(comma, ",dmy") == 0;
	struct buffer step = {0};

	if (!day_first && (comma == NULL || strcmp(comma, ",mdy") != 0))
		return parse_step(text, every, err);
	buffer_append(&step, text, (size_t)(comma - text));
	const int status = parse_step(buffer_string(&step), every, err);
	buffer_free(&step);
	every->order = day_first ? TABLE_DAY_FIRST : TABLE_MONTH_FIRST;
	return status;
}

void
table_every_learn(struct table_every *every, const struct table_text *fields, size_t count)
{
	const bool dates = every->kind != TABLE_EVERY_TEXT && every->kind != TABLE_EVERY_WIDTH;
	struct table_date date;

	for (size_t i = 0; dates && every->order == TABLE_ANY_ORDER && i < count; i++) {
		if (table_date_parse(fields[i], &date))
			return;
		const bool day_first = table_date_parse_local(fields[i], true, &date);
		if (day_first != table_date_parse_local(fields[i], false, &date))
			every->order = day_first ? TABLE_DAY_FIRST : TABLE_MONTH_FIRST;
	}
}

bool
table_group_lacks_number(const struct table_every *every, struct table_text field,
                         struct table_words missing)
{
	double value;

	return every->kind == TABLE_EVERY_WIDTH &&
	       table_field_number(field, &(struct table_notation){'.', false, missing}, &value) &&
	       isnan(value);
}

static void
label_text(struct table_text text, struct buffer *label)
{
	const size_t start = label->size;

	buffer_append(label, text.bytes, text.size);
	if (label->size == start)
		return;
	text.bytes = label->data + start;
	label->size = start + table_plain_spaces(text).size;
}

/* These three return what is wrong with the field, or NULL. */
static const char *
label_number(const struct table_every *every, struct table_text text, struct buffer *label)
{
	const struct table_notation point = {.decimal = '.'};
	struct table_date date;
	double value;

	if (!table_field_number(text, &point, &value) || !isfinite(value))
		return table_date_parse(text, &date)
		               ? "is a date, so --every needs a period such as month or 6h"
		               : "is not a finite number, which --every needs";
	double index = floor(value * every->scale / every->units);
	if (fabs(index) >= 0x1p52)
		return "is too large for the width that --every gives";
	index -= index * every->units / every->scale > value;
	index += (index + 1) * every->units / every->scale <= value;
	buffer_double(label, index * every->units / every->scale);
	return NULL;
}

static const char *
read_date(const struct table_every *every, struct table_text text, struct table_date *date)
{
	const bool day_first = every->order == TABLE_DAY_FIRST;
	struct table_date other;

	if (table_date_parse(text, date))
		return NULL;
	const bool fits = table_date_parse_local(text, day_first, date);
	if (!table_date_parse_local(text, !day_first, &other))
		return fits ? NULL
		            : "is not a date such as 2024-03-01 or 2024-03-01T12:30:00Z; for "
		              "numbers, give --every a width without a unit";
	if (!fits && every->order != TABLE_ANY_ORDER)
		return day_first ? "has the month first, but the column is read with the day first"
		                 : "has the day first, but the column is read with the month first";
	if (!fits)
		*date = other;
	if (every->order == TABLE_ANY_ORDER && every->kind != TABLE_EVERY_YEAR &&
	    date->seconds != other.seconds)
		return "may have the day or the month first; add ,dmy or ,mdy to the period, as in "
		       "--every month,dmy";
	return NULL;
}

static const char *
label_date(const struct table_every *every, struct table_text text, struct buffer *label)
{
	const int64_t units = (int64_t)every->units, span = every->scale == 1 ? units : 1;
	struct table_date date;
	struct tm start;
	const char *fault = read_date(every, text, &date);

	if (fault != NULL)
		return fault;
	gmtime_r(&(time_t){date.seconds - (date.seconds % span + span) % span}, &start);
	buffer_printf(label, "%04d", start.tm_year + 1900);
	if (every->kind != TABLE_EVERY_YEAR)
		buffer_printf(label, "-%02d", start.tm_mon + 1);
	if (every->kind == TABLE_EVERY_SPAN)
		buffer_printf(label, "-%02d", start.tm_mday);
	if (span % DAY_SECONDS == 0)
		return NULL;
	buffer_printf(label, "T%02d:%02d:%02d", start.tm_hour, start.tm_min, start.tm_sec);
	if (every->scale != 1)
		buffer_printf(label, ".%09d", (int)(date.nanoseconds / units * units));
	buffer_char(label, 'Z');
	return NULL;
}

int
table_group_label(const struct table_every *every, struct table_text field, struct buffer *label,
                  struct error *err)
{
	const char *fault = NULL;

	field = table_trim(field);
	if (every->kind == TABLE_EVERY_TEXT)
		label_text(field, label);
	else
		fault = (every->kind == TABLE_EVERY_WIDTH ? label_number : label_date)(every, field,
		                                                                       label);
	if (fault != NULL)
		return error_set(err, "'%.*s' %s", table_shown(field), field.bytes, fault);
	return buffer_check(label, err);
}
