#include "ndb/clock.h"

#include <erfa.h>
#include <erfam.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/quantity.h"

enum { FIRST_LEAP_YEAR = 1972, LAST_LEAP_YEAR = 2100, TAI_LEAD_IN_1972 = 10, QUOTED_MAX = 60 };

/* From the POSIX second `from` on, elapsed seconds are ahead by `lead`. */
static struct leap {
	int64_t from, lead;
} leaps[2 * (LAST_LEAP_YEAR - FIRST_LEAP_YEAR + 1)];
static size_t leap_count;
static pthread_once_t leaps_listed = PTHREAD_ONCE_INIT;

bool
ndb_posix_minute(int year, int month, int day, int hour, int minute, int64_t *posix)
{
	double zero, mjd;

	if (eraCal2jd(year, month, day, &zero, &mjd) != 0 || hour > 23 || minute > 59)
		return false;
	*posix = ((int64_t)mjd - NDB_MJD_OF_1970) * NDB_DAY_SECONDS + hour * 3600 + minute * 60;
	return true;
}

bool
ndb_posix_year_minute(int year, int day, int hour, int minute, int64_t *posix)
{
	int64_t next_year;

	if (day < 1 || !ndb_posix_minute(year, 1, 1, hour, minute, posix) ||
	    !ndb_posix_minute(year + 1, 1, 1, 0, 0, &next_year))
		return false;
	*posix += (int64_t)(day - 1) * NDB_DAY_SECONDS;
	return *posix < next_year;
}

static void
list_leaps(void)
{
	int64_t lead = 0;

	for (int half = 2 * FIRST_LEAP_YEAR; half <= 2 * LAST_LEAP_YEAR; half++) {
		const int year = half / 2, month = 1 + half % 2 * 6;
		double tai_lead;

		eraDat(year, month, 1, 0, &tai_lead);
		if ((int64_t)tai_lead - TAI_LEAD_IN_1972 == lead)
			continue;
		lead = (int64_t)tai_lead - TAI_LEAD_IN_1972;
		ndb_posix_minute(year, month, 1, 0, 0, &leaps[leap_count].from);
		leaps[leap_count++].lead = lead;
	}
}

int64_t
ndb_elapsed_seconds(int64_t posix)
{
	pthread_once(&leaps_listed, list_leaps);
	for (size_t i = leap_count; i-- > 0;)
		if (posix >= leaps[i].from)
			return posix + leaps[i].lead;
	return posix;
}

int64_t
ndb_posix_seconds(int64_t elapsed)
{
	pthread_once(&leaps_listed, list_leaps);
	for (size_t i = leap_count; i-- > 0;)
		if (elapsed - leaps[i].lead >= leaps[i].from - 1)
			return elapsed - leaps[i].lead;
	return elapsed;
}

int64_t
ndb_leap_second(size_t number)
{
	pthread_once(&leaps_listed, list_leaps);
	return number < leap_count ? leaps[number].from + leaps[number].lead - 1 : -1;
}

int64_t
ndb_midnight(int64_t mjd)
{
	return ndb_elapsed_seconds((mjd - NDB_MJD_OF_1970) * NDB_DAY_SECONDS);
}

static void
put_digits(char *text, int width, int64_t value)
{
	for (; width-- > 0; value /= 10)
		text[width] = (char)('0' + value % 10);
}

struct ndb_time_text
ndb_time_format(int64_t time)
{
	struct ndb_time_text out = {"0000-00-00T00:00:00.000000000Z"};
	const int64_t elapsed = time / NDB_SECOND, posix = ndb_posix_seconds(elapsed);
	const int64_t second = posix % NDB_DAY_SECONDS, days = posix / NDB_DAY_SECONDS;
	int year, month, day;
	double fraction;

	eraJd2cal(ERFA_DJM0, (double)(days + NDB_MJD_OF_1970), &year, &month, &day, &fraction);
	put_digits(out.text, 4, year);
	put_digits(out.text + 5, 2, month);
	put_digits(out.text + 8, 2, day);
	put_digits(out.text + 11, 2, second / 3600);
	put_digits(out.text + 14, 2, second / 60 % 60);
	put_digits(out.text + 17, 2, second % 60 + elapsed - ndb_elapsed_seconds(posix));
	put_digits(out.text + 20, 9, time % NDB_SECOND);
	return out;
}

/* Text that is consumed from the left. */
struct scanner {
	const char *at, *end;
};

static bool
at_digit(const struct scanner *in)
{
	return in->at < in->end && *in->at >= '0' && *in->at <= '9';
}

static int
digits_ahead(struct scanner in)
{
	const char *start = in.at;

	while (at_digit(&in))
		in.at++;
	return (int)int_min(in.at - start, INT16_MAX);
}

static bool
take(struct scanner *in, const char *word)
{
	const size_t size = strlen(word);

	if ((size_t)(in->end - in->at) < size || memcmp(in->at, word, size) != 0)
		return false;
	in->at += size;
	return true;
}

static bool
take_digits(struct scanner *in, int count, int *value)
{
	for (*value = 0; count > 0 && at_digit(in); count--)
		*value = *value * 10 + (*in->at++ - '0');
	return count == 0;
}

/* Rounding up keeps "start <= time < end" true to the digits that were given. */
static bool
take_fraction(struct scanner *in, int64_t *nanoseconds)
{
	const bool any = at_digit(in);
	bool more = false;

	for (int64_t unit = NDB_SECOND / 10; at_digit(in); unit /= 10, in->at++) {
		*nanoseconds += unit * (*in->at - '0');
		more |= unit == 0 && *in->at != '0';
	}
	*nanoseconds += more;
	return any;
}

static bool
take_zone(struct scanner *in, int *minutes_east)
{
	int hours, minutes = 0;

	take(in, " ");
	if (in->at == in->end || take(in, "Z") || take(in, "z") || take(in, "UTC"))
		return true;
	const bool east = take(in, "+");
	if (!(east || take(in, "-")) || !take_digits(in, 2, &hours))
		return false;
	if ((take(in, ":") || at_digit(in)) && !take_digits(in, 2, &minutes))
		return false;
	*minutes_east = (east ? 1 : -1) * (60 * hours + minutes);
	return hours <= 23 && minutes <= 59;
}

struct civil {
	int year, month, day, hour, minute, second, minutes_east;
	int64_t nanoseconds;
	bool by_day_of_year; /* then there is no month */
};

/* After the year: -11-01 or 1101; or a day of the year, as -305, :305, .305 or 305. */
static bool
take_date(struct scanner *in, struct civil *civil)
{
	const bool dashes = take(in, "-"), other = !dashes && (take(in, ":") || take(in, "."));

	civil->by_day_of_year = other || digits_ahead(*in) == 3;
	if (civil->by_day_of_year)
		return take_digits(in, 3, &civil->day);
	return take_digits(in, 2, &civil->month) && (!dashes || take(in, "-")) &&
	       take_digits(in, 2, &civil->day);
}

static bool
take_clock(struct scanner *in, struct civil *civil)
{
	if (!take_digits(in, 2, &civil->hour))
		return false;
	const bool colons = take(in, ":");
	if (!take_digits(in, 2, &civil->minute))
		return false;
	if (colons ? !take(in, ":") : !at_digit(in))
		return true;
	if (!take_digits(in, 2, &civil->second))
		return false;
	return !(take(in, ".") || take(in, ",")) || take_fraction(in, &civil->nanoseconds);
}

static bool
take_iso(struct scanner *in, struct civil *civil)
{
	if (!take_date(in, civil))
		return false;
	if (take(in, "T") || take(in, "t") || take(in, " ") ||
	    (civil->by_day_of_year && (take(in, ":") || take(in, "."))))
		return take_clock(in, civil) && take_zone(in, &civil->minutes_east);
	return true;
}

/* After the year and its y: 305d04h08m49.5s, which may end after any letter. */
static bool
take_vex(struct scanner *in, struct civil *civil)
{
	static const char *const letters[] = {"d", "h", "m", "s"};
	int *const parts[] = {&civil->day, &civil->hour, &civil->minute, &civil->second};

	civil->by_day_of_year = true;
	for (size_t i = 0; i < COUNT_OF(parts) && (i == 0 || at_digit(in)); i++) {
		const int digits = digits_ahead(*in);

		if (digits == 0 || digits > 3 || !take_digits(in, digits, parts[i]) ||
		    (parts[i] == &civil->second && take(in, ".") &&
		     !take_fraction(in, &civil->nanoseconds)) ||
		    !take(in, letters[i]))
			return false;
	}
	return true;
}

/* Five digits and perhaps a fraction of 86400 s, of which 20 digits count. */
static bool
is_mjd(struct scanner in, int64_t *seconds, int64_t *nanoseconds)
{
	ndb_wide digits = 0, scale = 1;
	int day;

	if (take(&in, "MJD") || take(&in, "mjd"))
		take(&in, " ");
	if (!take_digits(&in, 5, &day))
		return false;
	const bool point = take(&in, ".") || take(&in, ",");
	for (int count = 0; point && at_digit(&in); count++, in.at++)
		if (count < 20) {
			digits = 10 * digits + (*in.at - '0');
			scale *= 10;
		}
	const int64_t time = (int64_t)((digits * NDB_DAY_SECONDS * NDB_SECOND + scale - 1) / scale);

	*seconds = ndb_midnight(day) + time / NDB_SECOND;
	*nanoseconds = time % NDB_SECOND;
	return in.at == in.end;
}

int
ndb_instant_parse(const char *text, size_t size, int64_t *seconds, int64_t *nanoseconds,
                  struct error *err)
{
	struct scanner in = {text, text + size};
	const int quoted = size < QUOTED_MAX ? (int)size : QUOTED_MAX;
	struct civil civil = {0};
	int64_t minute;

	if (!take_digits(&in, 4, &civil.year) ||
	    !(take(&in, "y") ? take_vex(&in, &civil) : take_iso(&in, &civil)) || in.at != in.end) {
		if (is_mjd((struct scanner){text, text + size}, seconds, nanoseconds))
			return 0;
		return error_set(
			err,
			"'%.*s' is not an ISO 8601 time such as 2015-11-01T04:08:49.5Z or "
			"2015-305T12:08+08:00, a VEX time such as 2015y305d04h08m, or an MJD",
			quoted, text);
	}
	if (civil.by_day_of_year ? !ndb_posix_year_minute(civil.year, civil.day, civil.hour,
	                                                  civil.minute, &minute)
	                         : !ndb_posix_minute(civil.year, civil.month, civil.day, civil.hour,
	                                             civil.minute, &minute))
		return error_set(err, "'%.*s' is not in the calendar", quoted, text);
	minute -= 60 * civil.minutes_east;
	*seconds = ndb_elapsed_seconds(minute) + civil.second;
	*nanoseconds = civil.nanoseconds;
	if (civil.second >= 59 && *seconds >= ndb_elapsed_seconds(minute + 60))
		return error_set(err, "'%.*s': that minute has no second %d", quoted, text,
		                 civil.second);
	return 0;
}

int
ndb_time_parse(const char *text, size_t size, int64_t *time, struct error *err)
{
	int64_t seconds, nanoseconds;

	if (ndb_instant_parse(text, size, &seconds, &nanoseconds, err) < 0)
		return -1;
	if (seconds >= NDB_TIME_END / NDB_SECOND)
		*time = NDB_TIME_END;
	else
		*time = seconds < 0 ? 0 : seconds * NDB_SECOND + nanoseconds;
	return 0;
}

bool
ndb_ratio_make(ndb_wide num, ndb_wide den, struct ndb_ratio *ratio)
{
	ndb_wide divisor = den;

	if (num < 0 || den <= 0)
		return false;
	for (ndb_wide rest = num % den; rest != 0;) {
		const ndb_wide next = divisor % rest;

		divisor = rest;
		rest = next;
	}
	num /= divisor;
	den /= divisor;
	if (den > NDB_DEN_MAX || num > INT64_MAX / 2 || num > NDB_PERIOD_MAX * den)
		return false;
	*ratio = (struct ndb_ratio){(int64_t)num, (int64_t)den};
	return true;
}

bool
ndb_ratio_near(double value, struct ndb_ratio *ratio)
{
	double num[2] = {0, 1}, den[2] = {1, 0};

	for (double rest = value; value > 0 && num[1] < 0x1p53 && den[1] < 0x1p30;) {
		const double whole = floor(rest);
		const double next_num = whole * num[1] + num[0], next_den = whole * den[1] + den[0];

		num[0] = num[1], num[1] = next_num;
		den[0] = den[1], den[1] = next_den;
		if (fabs(next_num / next_den - value) <= 1e-13 * value)
			return next_num < 0x1p53 &&
			       ndb_ratio_make((int64_t)next_num, (int64_t)next_den, ratio);
		rest = 1 / (rest - whole);
	}
	return false;
}

/* A decimal number, as *digits / *scale. */
static bool
take_decimal(struct scanner *in, ndb_wide *digits, ndb_wide *scale)
{
	const ndb_wide limit = INT64_C(1000000000000000);
	bool any = false, point = false;

	*digits = 0;
	*scale = 1;
	while (at_digit(in) || (!point && (point = take(in, ".")) && at_digit(in))) {
		*digits = *digits * 10 + (*in->at++ - '0');
		*scale *= point ? 10 : 1;
		if (*digits > limit || *scale > limit)
			return false;
		any = true;
	}
	while (take(in, " "))
		;
	return any;
}

int
ndb_duration_parse(const char *text, struct ndb_ratio *duration, struct error *err)
{
	struct scanner in = {text, text + strlen(text)};
	ndb_wide top, top_scale, bottom = 1, bottom_scale = 1, num;
	bool ok = take_decimal(&in, &top, &top_scale);

	if (ok && take(&in, "/")) {
		take(&in, " ");
		ok = take_decimal(&in, &bottom, &bottom_scale);
	}
	const struct quantity_unit *unit = quantity_find_unit(in.at, QUANTITY_TIME | QUANTITY_BARE);
	if (ok && unit != NULL &&
	    !__builtin_mul_overflow(top * bottom_scale,
	                            (int64_t)unit->times * NDB_SECOND / (int64_t)unit->over,
	                            &num) &&
	    ndb_ratio_make(num, bottom * top_scale, duration))
		return 0;
	return error_set(err, "expected a span of at most 115 days, such as 3.125ms or 1/1600s, in "
	                      "ns, us, ms, s, min, h or d");
}
