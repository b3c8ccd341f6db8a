/*
 * Times and periods.  A time is the nanoseconds that have elapsed since 1970 UTC,
 * leap seconds included, so that a cadence runs straight through 23:59:60.
 */
#ifndef SLUICE_NDB_CLOCK_H
#define SLUICE_NDB_CLOCK_H

#include <stddef.h>
#include <stdint.h>

#include "base/bounds.h"
#include "base/error.h"

__extension__ typedef __int128 ndb_wide;

#define NDB_SECOND INT64_C(1000000000)
#define NDB_TIME_END (INT64_C(7258118400) * NDB_SECOND) /* the year 2200; times lie below it */
#define NDB_DEN_MAX (INT64_C(1) << 40)
#define NDB_PERIOD_MAX (INT64_C(10000000) * NDB_SECOND)

enum {
	NDB_DAY_SECONDS = 86400,
	NDB_MJD_OF_1970 = 40587,
	NDB_TIME_TEXT = 30 /* the length of 2015-11-01T04:08:49.354161240Z */
};

/* num / den nanoseconds. */
struct ndb_ratio {
	int64_t num, den;
};

/* The POSIX seconds at which a minute of the calendar starts; false if there is no such minute. */
bool ndb_posix_minute(int year, int month, int day, int hour, int minute, int64_t *posix);

/* The same, for a day of the year from 1. */
bool ndb_posix_year_minute(int year, int day, int hour, int minute, int64_t *posix);

/* Between POSIX seconds and elapsed ones.  A leap second maps to the second before it. */
int64_t ndb_elapsed_seconds(int64_t posix);
int64_t ndb_posix_seconds(int64_t elapsed);

/* The elapsed second that is the leap second of this number, from 0; or -1 after the last. */
int64_t ndb_leap_second(size_t number);

/* The elapsed second at which this day begins. */
int64_t ndb_midnight(int64_t mjd);

/*
 * Read ISO 8601, a day of the year, a VEX time or an MJD, as elapsed seconds, which may be
 * negative, and nanoseconds, rounded up.
 */
MUST_CHECK int ndb_instant_parse(const char *text, size_t size, int64_t *seconds,
                                 int64_t *nanoseconds, struct error *err);

/* The same as a time, held within 0 .. NDB_TIME_END. */
MUST_CHECK int ndb_time_parse(const char *text, size_t size, int64_t *time, struct error *err);

struct ndb_time_text {
	char text[NDB_TIME_TEXT + 1];
};

struct ndb_time_text ndb_time_format(int64_t time);

/* Read a span such as "3.125ms", "1/1600 s" or "2h", exactly.  A bare number is seconds. */
MUST_CHECK int ndb_duration_parse(const char *text, struct ndb_ratio *duration, struct error *err);

/* In lowest terms; false if they pass the limits above. */
bool ndb_ratio_make(ndb_wide num, ndb_wide den, struct ndb_ratio *ratio);

/* The simplest ratio that explains a decimal of 14 digits: 341.333333333333 is 1024/3. */
bool ndb_ratio_near(double value, struct ndb_ratio *ratio);

#endif
