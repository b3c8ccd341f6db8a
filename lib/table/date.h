/* Dates and times in users' tables: ISO 8601, in UTC unless they carry an offset. */
#ifndef SLUICE_TABLE_DATE_H
#define SLUICE_TABLE_DATE_H

#include "table/read/field.h"

struct table_date {
	int64_t seconds; /* since 1970, without leap seconds */
	int32_t nanoseconds;
};

/*
 * From 2024-03 to 2024-03-01T12:30:15.25+01:00; a space may stand for the T.  What is left out
 * at the end is the earliest possible.  False for other text, and for days that do not exist.
 */
bool table_date_parse(struct table_text text, struct table_date *date);

/*
 * table_date_parse(), which also takes 2024/03/01 and, in the given order, 1/3/2024, 1.3.2024 or
 * 1-3-2024; then perhaps a time such as 9:30 PM.
 */
bool table_date_parse_local(struct table_text text, bool day_first, struct table_date *date);

struct table_period {
	struct table_date first, last;
};

/* All of a year, a month or a day, such as 2024 or 2024-03-01; or the instant of a time. */
bool table_period_parse(struct table_text text, struct table_period *period);

/* -1 before the period, 0 within it, and 1 after it. */
int table_period_compare(struct table_date date, struct table_period period);

#endif
