/* Placing a legend where it covers no data. */
#include <math.h>

#include "base/bounds.h"
#include "image/chart/gnuplot.h"
#include "image/chart/parts.h"

enum { STEPS = 16, CORNERS = LEGEND_OUTSIDE };

/* In pixels, at the legend's 9 points. */
static const double LETTER = 7.2, LINE = 15, SAMPLE = 50, BORDER = 14;

void
legend_avoid(struct panel *panel, double x, double y, bool joined)
{
	const struct spot spot = {x, y, joined};

	buffer_append(&panel->spots, &spot, sizeof spot);
}

/* The bytes of the first `count` letters. */
static size_t
bytes_of(const char *text, size_t count)
{
	size_t size = 0;

	while (text[size] != '\0' && (((unsigned char)text[size] & 0xc0) == 0x80 || count-- > 0))
		size++;
	return size;
}

void
legend_name(struct chart *chart, const char *name, struct buffer *script)
{
	const size_t letters = gnuplot_letters(name, strlen(name)),
		     most = (size_t)fmax((chart_panel_width(chart) - SAMPLE - BORDER) / LETTER, 3);
	struct buffer shown = {0};

	if (letters > most) {
		const char *end = name + bytes_of(name, letters - (most - 1) / 2);

		buffer_printf(&shown, "%.*s…%.*s", (int)bytes_of(name, most / 2), name,
		              (int)bytes_of(end, (most - 1) / 2), end);
	}
	gnuplot_quote(script, letters > most ? buffer_string(&shown) : name, false);
	chart->panel.legend_length = size_max(chart->panel.legend_length, size_min(letters, most));
	script->failed |= shown.failed;
	buffer_free(&shown);
}

/* `wide` and `high` are the legend's shares of the frame. */
static bool
covers_data(const struct panel *panel, enum chart_legend corner, double wide, double high)
{
	const bool left = corner == LEGEND_LEFT || corner == LEGEND_BOTTOM_LEFT;
	const bool bottom = corner == LEGEND_BOTTOM_RIGHT || corner == LEGEND_BOTTOM_LEFT;
	double last_x = 0, last_y = 0;

	if (bottom && left && panel->notes > 0)
		return true;
	for (size_t i = 0; i < BUFFER_COUNT(&panel->spots, struct spot); i++) {
		const struct spot spot = BUFFER_ITEMS(&panel->spots, struct spot)[i];
		const double x = axis_share(&panel->x, spot.x), y = axis_share(&panel->y, spot.y);

		for (int step = 0; step < (spot.joined ? STEPS : 1); step++) {
			const double across = x + (last_x - x) * step / STEPS;
			const double up = y + (last_y - y) * step / STEPS;

			if (fabs(across - !left) < wide && fabs(up - !bottom) < high)
				return true;
		}
		last_x = x;
		last_y = y;
	}
	return false;
}

/* Outside the frame it may take two fifths of the room, and goes where its text is the larger. */
static struct room
write_outside(const struct chart *chart, struct room size, struct room frame, struct room corner,
              struct buffer *script)
{
	const struct panel *panel = &chart->panel;
	const double width = chart_panel_width(chart);
	const double beside = fmin(1, fmin(0.4 * frame.wide / size.wide, frame.high / size.high));

	for (int percent = 100; percent > 100 * beside + 10; percent -= 5) {
		const double shrink = percent / 100.0;
		const double rows = ceil((double)panel->legend_entries /
		                         fmax(floor(width / (shrink * size.wide)), 1));
		const double wide = shrink * size.wide * ceil((double)panel->legend_entries / rows);
		const double high = shrink * (LINE * (rows + panel->has_legend_title) + BORDER / 2);

		if (high > 0.4 * frame.high)
			continue;
		buffer_printf(
			script,
			"set key at screen %f, %f left top vertical maxrows %.0f font ',%.1f'\n",
			(corner.wide + fmax(width - wide, BORDER) / 2) / chart->width,
			(corner.high + high) / chart->height, rows, 9 * shrink);
		return (struct room){0, high};
	}
	buffer_printf(script, "set key at graph 1.01, 1 left top maxcolumns 1 font ',%.1f'\n",
	              9 * beside);
	return (struct room){size.wide * beside, 0};
}

struct room
legend_write(const struct chart *chart, struct room frame, struct room corner,
             struct buffer *script)
{
	static const char *const corners[] = {"top right", "top left", "bottom right",
	                                      "bottom left"};
	const struct panel *panel = &chart->panel;
	const struct room size = {LETTER * (double)panel->legend_length + SAMPLE,
	                          LINE * (double)(panel->legend_entries + panel->has_legend_title) +
	                                  BORDER};

	if (panel->legend_entries == 0)
		return (struct room){0};
	for (int i = 0; i < CORNERS && panel->legend != LEGEND_OUTSIDE; i++) {
		const enum chart_legend place =
			(enum chart_legend)(((int)panel->legend + i) % CORNERS);

		if (size.wide < frame.wide && size.high < frame.high &&
		    !covers_data(panel, place, size.wide / frame.wide, size.high / frame.high)) {
			buffer_printf(script, "set key %s\n", corners[place]);
			return (struct room){0};
		}
	}
	return write_outside(chart, size, frame, corner, script);
}
