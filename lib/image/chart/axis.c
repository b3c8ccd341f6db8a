/* Ranges, ticks and labels of axes. */
#include <math.h>
#include <time.h>

#include "image/chart/gnuplot.h"
#include "image/chart/parts.h"

enum { MINUTE = 60, DAY = 86400, NAMES_SHOWN_MAX = 40 };

/* The share of the span that is left free at each end. */
static const double PADDING = 0.04;

void
axis_start(struct axis *axis, char letter, const struct chart_axis *wanted)
{
	*axis = (struct axis){.letter = letter,
	                      .kind = wanted->kind,
	                      .from = wanted->from,
	                      .to = wanted->to,
	                      .reversed = wanted->reversed,
	                      .name_count = wanted->name_count,
	                      .least = INFINITY,
	                      .most = -INFINITY};
	buffer_text(&axis->label, wanted->label == NULL ? "" : wanted->label);
	for (size_t i = 0; i < wanted->name_count;
	     i += (wanted->name_count - 1) / NAMES_SHOWN_MAX + 1) {
		const size_t length = strlen(wanted->names[i]);

		buffer_text(&axis->names, i == 0 ? "" : ", ");
		gnuplot_quote(&axis->names, wanted->names[i], true);
		buffer_printf(&axis->names, " %zu", i);
		axis->name_length = length > axis->name_length ? length : axis->name_length;
	}
}

void
axis_free(struct axis *axis)
{
	buffer_free(&axis->label);
	buffer_free(&axis->names);
}

bool
axis_shows(const struct axis *axis, double value)
{
	return isfinite(value) && (axis->kind != AXIS_LOG || value > 0);
}

void
axis_include(struct axis *axis, double value)
{
	if (axis_shows(axis, value)) {
		axis->least = fmin(axis->least, value);
		axis->most = fmax(axis->most, value);
	}
}

static void
fit_range(struct axis *axis)
{
	const bool logarithmic = axis->kind == AXIS_LOG;
	const bool empty = axis->least > axis->most;
	double low = empty ? 0 : logarithmic ? log(axis->least) : axis->least;
	double high = empty ? 1 : logarithmic ? log(axis->most) : axis->most;
	double padding = axis->snug ? 0 : PADDING * (high - low);

	if (high - low <= 1e-14 * fabs(high))
		padding = axis->kind == AXIS_LINEAR && high != 0 ? 0.1 * fabs(high) : 1;
	low -= axis->grounded && axis->least == 0 ? 0 : padding;
	high += padding;
	if (axis->name_count > 0) {
		low = -0.5;
		high = (double)axis->name_count - 0.5;
	}
	low = logarithmic ? exp(low) : low;
	high = logarithmic ? exp(high) : high;
	axis->from = axis->reversed ? high : low;
	axis->to = axis->reversed ? low : high;
}

/* The least of 1, 2, 5, 10, 20 ... and their tenths that is not below `least`. */
static double
round_step(double least)
{
	const double power = pow(10, floor(log10(least)));

	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

/* Only the ticks that are listed, each with as many digits as it needs. */
static void
list_ticks(const char *name, double least, double most, double step, struct buffer *script)
{
	const double first = ceil(least / step - 1e-9);
	const double largest = fmax(fabs(least), fabs(most));
	const int digits = (int)(floor(log10(largest)) - floor(log10(step) + 1e-9)) + 1;
	const bool plain = largest < 1e7 && step >= 1e-5;

	buffer_printf(script, "set %stics (", name);
	for (int i = 0; i == 0 || (first + i) * step <= most + 1e-9 * step; i++) {
		const double tick = (first + i) * step + 0.0;

		buffer_text(script, i == 0 ? "'" : ", '");
		if (plain)
			buffer_printf(script, "%.*f", (int)fmax(-floor(log10(step) + 1e-9), 0),
			              tick);
		else if (tick == 0)
			buffer_char(script, '0');
		else
			buffer_printf(script, "%.*e", digits > 1 ? digits - 1 : 0, tick);
		buffer_printf(script, "' %.17e", tick);
	}
	buffer_text(script, ")\n");
}

void
axis_log_ticks(const char *name, double least, double most, struct buffer *script)
{
	const double decades = log10(most / least);

	buffer_printf(script, "set logscale %s\n", name);
	if (decades < 0.8) {
		list_ticks(name, least, most, round_step((most - least) / 5), script);
		return;
	}
	if (decades > 2.2) {
		buffer_printf(script, "set format %s '10^{%%L}'\n", name);
		return;
	}
	buffer_printf(script, "set format %s '%%g'\n", name);
	for (int power = (int)floor(log10(least)); power <= (int)log10(most); power++)
		buffer_printf(script, "set %stics add (2e%d, 5e%d)\n", name, power, power);
}

/* Ticks give the time of day where they can, and the label then gives the day. */
static void
time_ticks(struct axis *axis, double least, double most, struct buffer *script)
{
	const double span = most - least;
	const time_t start = (time_t)fmax(fmin(axis->least, most), least);
	const char *format = span < 0.01          ? "%H:%M:%.4S"
	                     : span < 10          ? "%H:%M:%.3S"
	                     : span < 10 * MINUTE ? "%H:%M:%S"
	                     : span < DAY         ? "%H:%M"
	                     : span < 8 * DAY     ? "%m-%d\\n%H:%M"
	                                          : "%Y\\n%m-%d";
	char day[32];
	struct tm date;

	buffer_printf(script, "set %ctics time\nset format %c \"%s\" timedate\n", axis->letter,
	              axis->letter, format);
	if (span < 10)
		buffer_printf(script, "set %ctics %.17e\n", axis->letter, round_step(span / 6));
	if (span < 8 * DAY && gmtime_r(&start, &date) != NULL &&
	    strftime(day, sizeof day, "%F", &date) > 0)
		buffer_printf(&axis->label, "%sfrom %s", axis->label.size > 0 ? ", " : "", day);
}

static void
write_ticks(struct axis *axis, double room, struct buffer *script)
{
	const char name[] = {axis->letter, '\0'};
	const double least = fmin(axis->from, axis->to), most = fmax(axis->from, axis->to);
	const double step = round_step((most - least) / fmin(fmax(room / 7, 3), 9));

	if (axis->name_count > 0) {
		const bool crowded = (double)((axis->name_length + 1) * axis->name_count) > room;

		buffer_printf(script, "set %stics noenhanced %s (%s)\n", name,
		              crowded && axis->letter == 'x' ? "rotate by 40 right" : "",
		              buffer_string(&axis->names));
	} else if (axis->kind == AXIS_LOG) {
		axis_log_ticks(name, least, most, script);
	} else if (axis->kind == AXIS_TIME) {
		time_ticks(axis, least, most, script);
	} else {
		list_ticks(name, least, most, axis->kind == AXIS_INTEGER ? fmax(step, 1) : step,
		           script);
	}
}

void
axis_write(struct axis *axis, double room, struct buffer *script)
{
	const bool fitted = axis->from == axis->to || !axis_shows(axis, axis->from) ||
	                    !axis_shows(axis, axis->to);

	if (fitted)
		fit_range(axis);
	buffer_printf(script, "set %crange [%.17e:%.17e]\n", axis->letter, axis->from, axis->to);
	if (fitted && axis->least > axis->most && axis->name_count == 0)
		buffer_printf(script, "unset %ctics\n", axis->letter);
	else
		write_ticks(axis, room, script);
	buffer_printf(script, "set %clabel ", axis->letter);
	gnuplot_quote(script, buffer_string(&axis->label), false);
	buffer_text(script, " noenhanced\n");
	script->failed |= axis->label.failed || axis->names.failed;
}
