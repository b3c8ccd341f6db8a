/* Sky coordinates on a picture: as its axes if it is north up, and otherwise as lines across it. */
#ifndef SLUICE_SKY_PLOT_AXES_H
#define SLUICE_SKY_PLOT_AXES_H

#include "image/chart/chart.h"
#include "sky/plot/preview.h"

struct sky_axes {
	struct chart_panel panel;
	struct chart_extent extent; /* of the preview, from its bottom row up */
	bool needs_lines;
};

struct sky_axes sky_choose_axes(const struct sky_preview *preview);

/* Add labelled lines of longitude and latitude to a panel whose axes are pixels. */
void sky_draw_lines(struct chart *chart, const struct sky_preview *preview);

#endif
