#include "table/date.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Remove the first character if it is one of `choices`. */
static bool
take_any(struct table_text *text, const char *choices)
{
	if (text->size == 0 || text->bytes[0] == '\0' || strchr(choices, text->bytes[0]) == NULL)
		return false;
	text->bytes++;
	text->size--;
	return true;
}

/* Remove exactly `count` digits, whose value is at most `most`. */
static bool
take_digits(struct table_text *text, size_t count, int most, int *value)
{
	int sum = 0;

	for (size_t i = 0; i < count; i++) {
		if (i == text->size || !isdigit((unsigned char)text->bytes[i]))
			return false;
		sum = 10 * sum + text->bytes[i] - '0';
	}
	text->bytes += count;
	text->size -= count;
	*value = sum;
	return sum <= most;
}

/* Days from 1970 to the first of a month, which may be 13.  Years are counted from March. */
static int64_t
days_before(int year, int month)
{
	const int years = year + 400 - (month < 3), months = month + (month < 3 ? 9 : -3);

	return 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 -
	       865565;
}

/* Add the time of day.  A leap second counts as the second before it. */
static bool
take_time(struct table_text *text, struct table_date *date)
{
	int hour, minute = 0, second = 0, digit;

	if (!take_digits(text, 2, 24, &hour) ||
	    (take_any(text, ":") && !take_digits(text, 2, 59, &minute)))
		return false;
	if (take_any(text, ":")) {
		if (!take_digits(text, 2, 60, &second))
			return false;
		if (take_any(text, ".,"))
			for (int unit = 100000000; take_digits(text, 1, 9, &digit); unit /= 10)
				date->nanoseconds += digit * unit;
	}
	date->seconds += 3600 * hour + 60 * minute + second - (second == 60);
	return hour < 24 || minute + second + date->nanoseconds == 0;
}

static bool
take_offset(struct table_text *text, struct table_date *date)
{
	int hour, minute = 0;

	take_any(text, " ");
	if (text->size == 0 || take_any(text, "Zz"))
		return true;
	const int64_t sign = text->bytes[0] == '-' ? -1 : 1;
	if (!take_any(text, "+-") || !take_digits(text, 2, 23, &hour) ||
	    ((take_any(text, ":") || text->size > 0) && !take_digits(text, 2, 59, &minute)))
		return false;
	date->seconds -= sign * (3600 * hour + 60 * minute);
	return true;
}

bool
table_period_parse(struct table_text text, struct table_period *period)
{
	int year, month = 1, day = 1, months = 12;

	text = table_trim(text);
	if (!take_digits(&text, 4, 9999, &year))
		return false;
	if (text.size > 0) {
		if (!take_any(&text, "-") || !take_digits(&text, 2, 12, &month) || month == 0)
			return false;
		months = 1;
	}
	const int64_t first = days_before(year, month);
	int days = (int)(days_before(year, month + months) - first);
	if (text.size > 0) {
		if (!take_any(&text, "-") || !take_digits(&text, 2, days, &day) || day == 0)
			return false;
		days = 1;
	}
	period->first = (struct table_date){86400 * (first + day - 1), 0};
	period->last = (struct table_date){86400 * (first + day - 1 + days) - 1, 999999999};
	if (take_any(&text, "Tt ")) {
		if (!take_time(&text, &period->first) || !take_offset(&text, &period->first))
			return false;
		period->last = period->first;
	}
	return text.size == 0;
}

bool
table_date_parse(struct table_text text, struct table_date *date)
{
	struct table_period period;

	/* In a field, a year alone is a number. */
	if (!table_period_parse(text, &period) || memchr(text.bytes, '-', text.size) == NULL)
		return false;
	*date = period.first;
	return true;
}

/* Remove one or two digits. */
static bool
take_short(struct table_text *text, int *value)
{
	return take_digits(text, 2, 99, value) || take_digits(text, 1, 9, value);
}

/* Remove AM or PM from the end, and turn the hour into one of 24. */
static bool
take_half_day(struct table_text *text, int *hour)
{
	const char *half = text->size >= 2 ? text->bytes + text->size - 2 : "";
	const bool late = strncasecmp(half, "PM", 2) == 0;

	if (!late && strncasecmp(half, "AM", 2) != 0)
		return true;
	*text = table_trim((struct table_text){text->bytes, text->size - 2});
	const bool valid = *hour >= 1 && *hour <= 12;
	*hour = *hour % 12 + 12 * late;
	return valid;
}

bool
table_date_parse_local(struct table_text text, bool day_first, struct table_date *date)
{
	int year = 0, first, second, hour = 0;
	char iso[80];

	if (table_date_parse(text, date))
		return true;
	text = table_trim(text);
	const bool year_first = take_digits(&text, 4, 9999, &year);
	if ((year_first && !take_any(&text, "/")) || !take_short(&text, &first) || text.size == 0)
		return false;
	const char mark[] = {text.bytes[0], '\0'};
	if (!take_any(&text, "/.-") || !take_short(&text, &second) ||
	    !(year_first || (take_any(&text, mark) && take_digits(&text, 4, 9999, &year))))
		return false;
	if (text.size > 0 &&
	    !(take_any(&text, "Tt ") && take_short(&text, &hour) && take_half_day(&text, &hour)))
		return false;
	day_first = day_first && !year_first;
	const size_t size =
		(size_t)snprintf(iso, sizeof iso, "%04d-%02d-%02dT%02d", year,
	                         day_first ? second : first, day_first ? first : second, hour);
	if (size + text.size > sizeof iso)
		return false;
	memcpy(iso + size, text.bytes, text.size);
	return table_date_parse((struct table_text){iso, size + text.size}, date);
}

static bool
is_before(struct table_date a, struct table_date b)
{
	return a.seconds != b.seconds ? a.seconds < b.seconds : a.nanoseconds < b.nanoseconds;
}

int
table_period_compare(struct table_date date, struct table_period period)
{
	return is_before(period.last, date) - is_before(date, period.first);
}
