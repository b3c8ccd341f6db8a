/* Ranges, ticks and labels of axes. */
#include <math.h>
#include <time.h>

#include "image/chart/gnuplot.h"
#include "image/chart/parts.h"

enum { MINUTE = 60, DAY = 86400, NAMES_SHOWN_MAX = 40 };

/* The pixels by which an upright label may be longer than its frame. */
enum { LABEL_OVERHANG = 80 };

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

void
axis_settle(struct axis *axis, const double wanted[2])
{
	if (wanted[0] != wanted[1] && axis_shows(axis, wanted[0])) {
		const bool reversed = axis->reversed || axis->from > axis->to;

		axis->from = wanted[reversed];
		axis->to = wanted[!reversed];
	}
	if (axis->from != axis->to && axis_shows(axis, axis->from) && axis_shows(axis, axis->to))
		return;
	fit_range(axis);
	axis->is_empty = axis->least > axis->most && axis->name_count == 0;
}

double
axis_share(const struct axis *axis, double value)
{
	if (axis->kind == AXIS_LOG)
		return log(value / axis->from) / log(axis->to / axis->from);
	return (value - axis->from) / (axis->to - axis->from);
}

/* The least of 1, 2, 5, 10, 20 ... and their tenths that is not below `least`. */
static double
round_step(double least)
{
	const double power = pow(10, floor(log10(least)));

	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

/* A round step that gives up to `ticks` of them, but at least two. */
static double
step_between(double least, double most, double ticks)
{
	const double step = round_step((most - least) / ticks);

	return floor(most / step) > ceil(least / step) ? step : round_step(0.39 * step);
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

static void
log_ticks(const char *name, double least, double most, double room, struct buffer *script)
{
	const double decades = log10(most / least);

	buffer_printf(script, "set logscale %s\n", name);
	if (decades < 0.8) {
		/* Even steps are closest at the upper end. */
		const double ticks = room / 7 * (1 - least / most) / log(most / least);

		list_ticks(name, least, most, step_between(least, most, fmin(fmax(ticks, 2), 5)),
		           script);
		return;
	}
	if (decades > 2.2 || (decades > 1.1 && room < 24 * decades)) {
		buffer_printf(script, "set format %s '10^{%%L}'\nset %stics %g\n", name, name,
		              pow(10, ceil(fmax(decades * 4.5 / room, 1))));
		return;
	}
	buffer_printf(script, "set format %s '%%g'\n", name);
	for (int power = (int)floor(log10(least)); power <= (int)log10(most); power++)
		buffer_printf(script, "set %stics add (2e%d, 5e%d)\n", name, power, power);
}

/* The least step that is round on a clock and not below `least`. */
static double
clock_step(double least)
{
	static const double steps[] = {10,  15,   30,   60,   120,   300,   600,
	                               900, 1800, 3600, 7200, 10800, 21600, 43200};

	for (size_t i = 0; least > 5 && i < COUNT_OF(steps); i++)
		if (steps[i] >= least)
			return steps[i];
	return least > 5 ? DAY * round_step(fmax(least / DAY, 1)) : round_step(least);
}

/* Ticks give the time of day where they can, and the label then gives the day. */
static void
time_ticks(struct axis *axis, double least, double most, double room, struct buffer *script)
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
	buffer_printf(script, "set %ctics %.17e\n", axis->letter,
	              clock_step(span / fmin(fmax(room / (span < 10 ? 13 : 9), 2), 8)));
	if (span < 8 * DAY && gmtime_r(&start, &date) != NULL &&
	    strftime(day, sizeof day, "%F", &date) > 0)
		buffer_printf(&axis->label, "%sfrom %s", axis->label.size > 0 ? ", " : "", day);
}

static void
write_ticks(struct axis *axis, double room, struct buffer *script)
{
	const char name[] = {axis->letter, '\0'};
	const double least = fmin(axis->from, axis->to), most = fmax(axis->from, axis->to);
	const double step =
		step_between(least, most, fmin(fmax(room / (axis->letter == 'x' ? 7 : 5), 3), 9));

	if (axis->name_count > 0) {
		const bool crowded = (double)((axis->name_length + 1) * axis->name_count) > room;

		buffer_printf(script, "set %stics noenhanced %s (%s)\n", name,
		              crowded && axis->letter == 'x' ? "rotate by 40 right" : "",
		              buffer_string(&axis->names));
	} else if (axis->kind == AXIS_LOG) {
		log_ticks(name, least, most, axis->letter == 'x' ? room : 3 * room, script);
	} else if (axis->kind == AXIS_TIME) {
		time_ticks(axis, least, most, room, script);
	} else {
		list_ticks(name, least, most, axis->kind == AXIS_INTEGER ? fmax(step, 1) : step,
		           script);
	}
}

void
axis_write(struct axis *axis, double room, struct buffer *script)
{
	buffer_printf(script, "set %crange [%.17e:%.17e]\n", axis->letter, axis->from, axis->to);
	if (axis->snug && axis->kind == AXIS_LOG)
		buffer_printf(script, "set %c2range [%.17e:%.17e]\n", axis->letter, log(axis->from),
		              log(axis->to));
	if (axis->is_empty)
		buffer_printf(script, "unset %ctics\n", axis->letter);
	else
		write_ticks(axis, room / LETTER_WIDTH, script);
	buffer_printf(script, "set %clabel ", axis->letter);
	gnuplot_quote(script, buffer_string(&axis->label), false);
	buffer_printf(script, " noenhanced font ',%.1f'\n",
	              layout_font_to_fit(buffer_string(&axis->label), 10,
	                                 room + (axis->letter == 'x' ? 40 : LABEL_OVERHANG)));
	script->failed |= axis->label.failed || axis->names.failed;
}

void
axis_write_bar(struct axis *bar, double room, struct buffer *script)
{
	const double step = step_between(bar->from, bar->to, fmin(fmax(room / 30, 3), 9));

	buffer_printf(script, "set cbrange [%.17e:%.17e]\n", bar->from, bar->to);
	if (bar->kind == AXIS_LOG)
		log_ticks("cb", bar->from, bar->to, 3 * room / LETTER_WIDTH, script);
	else
		list_ticks("cb", bar->from, bar->to,
		           bar->kind == AXIS_INTEGER ? fmax(step, 1) : step, script);
	buffer_text(script, "set cblabel ");
	gnuplot_quote(script, buffer_string(&bar->label), false);
	buffer_printf(script, " noenhanced offset 1.6, 0 font ',%.1f'\n",
	              layout_font_to_fit(buffer_string(&bar->label), 10, room + LABEL_OVERHANG));
	script->failed |= bar->label.failed;
}
