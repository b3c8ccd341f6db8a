/* image_gallery PAGE TEXT: draw every kind of panel, with TEXT wherever text can go. */
#include <math.h>
#include <stdio.h>

#include "image/chart/chart.h"

enum { COUNT = 24, WIDTH = 40, HEIGHT = 30 };

static void
draw_curves(struct chart *chart, const char *text)
{
	double x[COUNT], y[COUNT], errors[COUNT], times[COUNT], places[COUNT];

	for (int i = 0; i < COUNT; i++) {
		x[i] = 1e-4 * pow(1.6, i);
		y[i] = i == 5 ? NAN : 1 + 0.3 * exp(-x[i] / 0.02);
		errors[i] = 0.01;
		times[i] = 1.4e9 + 300 * i;
		places[i] = i;
	}
	struct chart_series series = {CHART_POINTS, COUNT, x, y, text, .errors = errors};
	chart_panel(chart,
	            &(struct chart_panel){text, {text, AXIS_LOG}, {text}, .legend_title = text});
	chart_series(chart, &series);
	chart_series(chart, &(struct chart_series){CHART_LINES, COUNT, x, y});
	chart_level(chart, 1);
	chart_label(chart, x[10], y[10], text);
	chart_note(chart, text);

	chart_panel(chart,
	            &(struct chart_panel){
			    "time", {"UTC", AXIS_TIME}, {"y", AXIS_LOG}, .legend = LEGEND_OUTSIDE});
	chart_series(chart, &(struct chart_series){CHART_LINES_POINTS, COUNT, times, x, "rising"});

	chart_panel(chart, &(struct chart_panel){"bars", {"x", AXIS_INTEGER}, {"count"}});
	chart_series(chart, &(struct chart_series){CHART_BARS, COUNT, places, y, .width = 1});
}

static void
draw_boxes(struct chart *chart, const char *text)
{
	const char *const names[] = {"plain", text};
	const struct chart_box boxes[] = {{0, 1, 2, 3, 5, 9}, {1, -2, 0, 1, 2, 4}};

	chart_panel(chart, &(struct chart_panel){"boxes", .x = {.names = names, .name_count = 2}});
	chart_boxes(chart, boxes, 2);
}

/* Each rises to the right and towards its first row, which has a gap at its start. */
static void
draw_maps(struct chart *chart, const char *text)
{
	float values[HEIGHT * WIDTH];
	uint8_t grey[HEIGHT * WIDTH];

	for (int i = 0; i < HEIGHT * WIDTH; i++) {
		grey[i] = (uint8_t)(3 * (i % WIDTH + HEIGHT - i / WIDTH));
		values[i] = i < 10 ? NAN : expf((float)grey[i] / 30);
	}
	struct chart_map map = {WIDTH, HEIGHT, values, .scale.stretch = STRETCH_LOG, .label = text};
	chart_panel(chart, &(struct chart_panel){"first row at the foot", .aspect = 1});
	chart_map(chart, &map);

	map.extent = (struct chart_extent){-74.3, -73.9, 40.9, 40.6};
	map.scale = (struct colour_scale){PALETTE_EMBER, STRETCH_ASINH, 0, 1000};
	chart_panel(chart, &(struct chart_panel){"north first", .aspect = 1.3});
	chart_map(chart, &map);

	chart_panel(chart, &(struct chart_panel){"picture", .y.reversed = true});
	chart_picture(chart, &(struct picture){WIDTH, HEIGHT, PICTURE_GREY, grey},
	              (struct chart_extent){0});

	map = (struct chart_map){WIDTH, 1, values + WIDTH, .scale.palette = PALETTE_BALANCE};
	chart_panel(chart, &(struct chart_panel){"one row"});
	chart_map(chart, &map);
}

int
main(int argc, char **argv)
{
	struct error err;

	if (argc != 3)
		return 2;
	struct chart *chart =
		chart_open(&(struct chart_page){argv[1], argv[2], argv[2]}, 3, 3, &err);
	if (chart != NULL) {
		draw_curves(chart, argv[2]);
		draw_boxes(chart, argv[2]);
		draw_maps(chart, argv[2]);
		chart_panel(chart, &(struct chart_panel){"empty", .x.kind = AXIS_LOG});
	}
	if (chart_close(chart, 0, &err) < 0) {
		fprintf(stderr, "%s\n", err.text);
		return 1;
	}
	return 0;
}
