/* Placing a legend where it covers no data. */
#include <math.h>

#include "image/chart/parts.h"

enum { STEPS = 16, CORNERS = LEGEND_OUTSIDE };

/* In pixels, at the legend's 9 points. */
static const double LETTER = 6.8, LINE = 15, SAMPLE = 50, BORDER = 14;

void
legend_avoid(struct panel *panel, double x, double y, bool joined)
{
	const struct spot spot = {x, y, joined};

	buffer_append(&panel->spots, &spot, sizeof spot);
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

double
legend_write(const struct panel *panel, double width, double height, struct buffer *script)
{
	static const char *const corners[] = {"top right", "top left", "bottom right",
	                                      "bottom left"};
	const double wide = LETTER * (double)panel->legend_length + SAMPLE;
	const double high =
		LINE * (double)(panel->legend_entries + panel->has_legend_title) + BORDER;

	if (panel->legend_entries == 0)
		return 0;
	for (int i = 0; i < CORNERS && panel->legend != LEGEND_OUTSIDE; i++) {
		const enum chart_legend corner =
			(enum chart_legend)(((int)panel->legend + i) % CORNERS);

		if (wide < width && high < height &&
		    !covers_data(panel, corner, wide / width, high / height)) {
			buffer_printf(script, "set key %s\n", corners[corner]);
			return 0;
		}
	}
	/* Beside the frame, it may take two fifths of the room. */
	const double shrink = fmin(1, fmin(0.4 * width / wide, height / high));
	buffer_printf(script, "set key at graph 1.01, 1 left top maxcolumns 1 font ',%.1f'\n",
	              9 * shrink);
	return wide * shrink;
}
