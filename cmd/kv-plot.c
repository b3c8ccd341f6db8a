/* kv-plot: draw the natural picture of any result. */
#include <math.h>

#include "base/number.h"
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
	const char *cross = strchr(text, 'x');
	int64_t width, height;

	if (cross == NULL || !number_parse_int(text, (size_t)(cross - text), &width) ||
	    !number_parse_int(cross + 1, strlen(cross + 1), &height) || width < 1 || height < 1)
		return error_misuse(err,
		                    "expected a width and a height in pixels, such as 1200x800");
	page->width = (size_t)width;
	page->height = (size_t)height;
	return 0;
}

static int
parse_range(const char *text, void *target, struct error *err)
{
	struct colour_scale *scale = target;
	const char *comma = strchr(text, ',');

	if (comma == NULL || !number_parse_double(text, (size_t)(comma - text), &scale->low) ||
	    !number_parse_double(comma + 1, strlen(comma + 1), &scale->high) ||
	    !isfinite(scale->high - scale->low) || scale->low >= scale->high)
		return error_misuse(err, "expected a lower and a higher number, such as 1,1.3");
	return 0;
}

int
main(int argc, char **argv)
{
	struct plot_request request = {0};
	const char *palette = palette_names[0], *stretch = stretch_names[0];
	const struct cli_option options[] = {
		CLI_TEXT('k', "kind", "NAME", &request.kind,
	                 "which picture, if the result has several"),
		CLI_TEXT(0, "select", "LIST", &request.select, "show only these bins or columns"),
		CLI_TEXT('t', "title", "TEXT", &request.page.title, "the title of the page"),
		CLI_CUSTOM(0, "size", "WxH", parse_size, &request.page,
	                   "the page's size in pixels"),
		CLI_TEXT(0, "palette", "NAME", &palette, "for maps: ocean, ember, grey or balance"),
		CLI_TEXT(0, "stretch", "NAME", &stretch, "for maps: linear, sqrt, log or asinh"),
		CLI_CUSTOM(0, "range", "LOW,HIGH", parse_range, &request.scale,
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
	request.scale.stretch = (enum stretch)cli_choose("--stretch", stretch, stretch_names);
	request.palette_given = cli_given("palette");
	request.stretch_given = cli_given("stretch");
	request.range_given = cli_given("range");
	if (request.range_given && request.scale.stretch == STRETCH_LOG && request.scale.low <= 0)
		cli_misuse("a log stretch needs a range above 0");
	if (request.bare &&
	    (io_has_ending(request.page.path, ".svg") || io_has_ending(request.page.path, ".pdf")))
		cli_misuse("--bare writes only PNG");
	cli_check(plot_ask(families, paths, request, &err), &err);
	return 0;
}
