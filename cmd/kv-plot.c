/* kv-plot: draw the natural picture of any result. */
#include <math.h>

#include "common/cli.h"
#include "image/chart/plot.h"

#ifdef HAVE_XPCS
#include "xpcs/plot/plot.h"
#endif

#ifdef HAVE_KDE
#include "kde/output/plot.h"
#endif

#ifdef HAVE_SKY
#include "sky/plot/plot.h"
#endif

#ifdef HAVE_NDB
#include "ndb/plot.h"
#endif

#ifdef HAVE_STAT
#include "stat/plot/plot.h"
#endif

/* Asked in this order.  XPCS comes before the sky, which takes any FITS image. */
static plot_function *const families[] = {
#ifdef HAVE_XPCS
	xpcs_plot,
#endif

#ifdef HAVE_KDE
	kde_plot,
#endif

#ifdef HAVE_SKY
	sky_plot,
#endif

#ifdef HAVE_NDB
	ndb_plot,
#endif

#ifdef HAVE_STAT
	stat_plot,
#endif
	NULL};

static int
parse_size(const char *text, void *target, struct error *err)
{
	struct chart_page *page = target;
	int64_t sides[2];

	if (cli_parse_sides(text, INT32_MAX, sides, err) < 0)
		return error_set(err, "expected a width and a height in pixels, such as 1200x800");
	page->width = (size_t)sides[0];
	page->height = (size_t)sides[1];
	return 0;
}

int
main(int argc, char **argv)
{
	struct plot_request request = {0};
	double range[2] = {0};
	const char *palette = palette_names[0], *stretch = palette_stretch_names[0];
	const struct cli_option options[] = {
		CLI_TEXT('k', "kind", "NAME", &request.kind,
	                 "which picture, if the result has several"),
		CLI_TEXT(0, "select", "LIST", &request.select, "show only these bins or columns"),
		CLI_TEXT('t', "title", "TEXT", &request.page.title, "the title of the page"),
		CLI_CUSTOM(0, "size", "WxH", parse_size, &request.page,
	                   "the page's size in pixels"),
		CLI_POSITIVE(0, "font-size", "POINTS", &request.page.font_size,
	                     "of the text (default: 10, or less on a small page)"),
		CLI_RANGE("x-range", "LOW,HIGH", request.page.x_range, "the ends of the x axis"),
		CLI_RANGE("y-range", "LOW,HIGH", request.page.y_range, "the ends of the y axis"),
		CLI_TEXT(0, "palette", "NAME", &palette, "for maps: ocean, ember, grey or balance"),
		CLI_TEXT(0, "stretch", "NAME", &stretch, "for maps: linear, sqrt, log or asinh"),
		CLI_RANGE("range", "LOW,HIGH", range,
	                  "for maps: the values at the ends of the palette"),
		CLI_FLAG(0, "bare", &request.bare,
	                 "for maps: only the pixels, with no axes, as PNG"),
		CLI_OUTPUT(&request.page.path, "write to FILE.png, FILE.svg or FILE.pdf"),
		CLI_END};
	const struct cli_command command = {"kv-plot", "[RESULT]...",
	                                    "Draw the natural picture of any result.",
	                                    "kv-plot run_results.hdf -o report.png", options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct error err;

	request.scale.palette = (enum palette)cli_choose("--palette", palette, palette_names);
	request.scale.stretch =
		(enum stretch)cli_choose("--stretch", stretch, palette_stretch_names);
	request.palette_given = cli_given("palette");
	request.stretch_given = cli_given("stretch");
	request.scale.low = range[0];
	request.scale.high = range[1];
	request.range_given = cli_given("range");
	if (request.range_given && request.scale.stretch == STRETCH_LOG && request.scale.low <= 0)
		cli_misuse("a log stretch needs a range above 0");
	if (request.bare && (cli_given("x-range") || cli_given("y-range")))
		cli_misuse("--bare has no axes to give a range");
	if (request.bare &&
	    (io_has_ending(request.page.path, ".svg") || io_has_ending(request.page.path, ".pdf")))
		cli_misuse("--bare writes only PNG");
	cli_check(plot_ask(families, paths, request, &err), &err);
	return cli_finish();
}
