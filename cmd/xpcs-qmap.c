/* xpcs-qmap: mask a detector and cut it into bins of q and phi. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/list.h"
#include "base/report.h"
#include "common/xpcs_geometry.h"
#include "xpcs/qmap/cut.h"
#include "xpcs/qmap/mask.h"

enum { CORNERS_MAX = 1024 };

struct request {
	const char *like, *from, *output;
	uint32_t shape[2];
	struct xpcs_geometry geometry;
	struct cli_list masks, bad, rectangles, circles, polygons;
	double outlier_limit;
	struct xpcs_cut cut;
	bool transpose;
};

static void
settle(double *value, double given, const char *what, const char *option)
{
	if (!isnan(given))
		*value = given;
	if (isnan(*value))
		cli_misuse("%s is not known; give %s", what, option);
}

static void
settle_geometry(struct xpcs_geometry *geometry, const struct xpcs_geometry *given)
{
	if (cli_given("energy") && cli_given("wavelength"))
		cli_misuse("give --energy or --wavelength, not both");
	settle(&geometry->center_x, given->center_x, "the beam's place", "--center X,Y");
	settle(&geometry->center_y, given->center_y, "the beam's place", "--center X,Y");
	settle(&geometry->distance_m, given->distance_m, "the detector's distance", "--distance");
	settle(&geometry->pixel_m, given->pixel_m, "the size of a pixel", "--pixel");
	settle(&geometry->energy_kev, given->energy_kev, "the energy", "--energy or --wavelength");
	report_note("beam at column %g, row %g; distance %g m, pixel %g um, energy %g keV",
	            geometry->center_x, geometry->center_y, geometry->distance_m,
	            geometry->pixel_m * 1e6, geometry->energy_kev);
}

static void
report_mask(const char *option, const char *value, int64_t taken)
{
	report_note("--%s %s leaves out %" PRId64 " more pixels", option, value, taken);
}

static void
mask_shapes(struct xpcs_qmap *qmap, const struct request *request)
{
	double v[2 * CORNERS_MAX];

	for (size_t i = 0; i < request->rectangles.count; i++) {
		const char *text = request->rectangles.items[i];

		if (list_numbers(text, v, 4) != 4)
			cli_misuse("--rectangle '%s': expected X1,Y1,X2,Y2", text);
		report_mask("rectangle", text,
		            xpcs_mask_rectangle(qmap, (struct xpcs_point){v[0], v[1]},
		                                (struct xpcs_point){v[2], v[3]}));
	}
	for (size_t i = 0; i < request->circles.count; i++) {
		const char *text = request->circles.items[i];

		if (list_numbers(text, v, 3) != 3 || v[2] < 0)
			cli_misuse("--circle '%s': expected X,Y,RADIUS", text);
		report_mask("circle", text,
		            xpcs_mask_circle(qmap, (struct xpcs_point){v[0], v[1]}, v[2]));
	}
	for (size_t i = 0; i < request->polygons.count; i++) {
		const char *text = request->polygons.items[i];
		const size_t count = list_numbers(text, v, COUNT_OF(v));
		struct xpcs_point corners[CORNERS_MAX];

		if (count < 6 || count % 2 != 0)
			cli_misuse("--polygon '%s': expected X,Y of 3 to %d corners", text,
			           CORNERS_MAX);
		for (size_t c = 0; c < count / 2; c++)
			corners[c] = (struct xpcs_point){v[2 * c], v[2 * c + 1]};
		report_mask("polygon", text, xpcs_mask_polygon(qmap, corners, count / 2));
	}
}

static void
mask_files(struct xpcs_qmap *qmap, struct cli_list paths, bool marks_bad)
{
	for (size_t i = 0; i < paths.count; i++) {
		struct error err;
		const int64_t taken = xpcs_mask_file(qmap, paths.items[i], marks_bad, &err);

		if (taken < 0)
			cli_die(&err);
		report_mask(marks_bad ? "bad" : "mask", paths.items[i], taken);
	}
}

static void
make_map(struct xpcs_qmap *qmap, const struct request *request)
{
	struct xpcs_outliers outliers;
	struct error err;
	float *image = NULL;

	if (cli_given("like") == cli_given("shape"))
		cli_misuse("give the detector with one of --like FILE and --shape ROWSxCOLS");
	cli_check(request->like != NULL
	                  ? xpcs_qmap_start_like(qmap, request->like, &image, &err)
	                  : xpcs_qmap_start(qmap, request->shape[0], request->shape[1],
	                                    XPCS_GEOMETRY_UNKNOWN, &err),
	          &err);
	if (request->outlier_limit > 0 && image == NULL)
		cli_misuse("--outliers needs a mean image as --like; xpcs-mean makes one");
	settle_geometry(&qmap->geometry, &request->geometry);
	mask_files(qmap, request->masks, false);
	mask_files(qmap, request->bad, true);
	mask_shapes(qmap, request);
	if (request->outlier_limit > 0) {
		cli_check(xpcs_mask_outliers(qmap, image, request->outlier_limit, &outliers, &err),
		          &err);
		report_note("--outliers leaves out %" PRId64 " hot and %" PRId64 " dead pixels",
		            outliers.hot, outliers.dead);
	}
	free(image);
	cli_check(xpcs_qmap_cut(qmap, &request->cut, &err), &err);
}

/* The options before --from in the table are those that make a map. */
static void
take_map(struct xpcs_qmap *qmap, const struct request *request, const struct cli_option *option)
{
	struct error err;

	for (; option->target != &request->from; option++)
		if (cli_given(option->name))
			cli_misuse("--from keeps a map's bins; for --%s, start anew with --like",
			           option->name);
	cli_check(xpcs_qmap_read(qmap, request->from, &err), &err);
	if (request->transpose)
		cli_check(xpcs_qmap_transpose(qmap, &err), &err);
}

static int
write_map(const struct xpcs_qmap *qmap, const char *path, struct error *err)
{
	int64_t binned = 0;

	for (size_t p = 0; p < (size_t)qmap->rows * qmap->cols; p++)
		binned += qmap->dynamic.labels[p] != 0 && qmap->fine.labels[p] != 0;
	report_note("%" PRId64 " of %u x %u pixels lie in %u dynamic and %u static bins", binned,
	            qmap->rows, qmap->cols, qmap->dynamic.bin_count, qmap->fine.bin_count);
	if (path == NULL || io_is_stdin(path) || io_has_ending(path, ".tsv") ||
	    io_has_ending(path, ".csv"))
		return xpcs_qmap_list(qmap, path, err);
	struct output *out = cli_output(path);
	return output_close(out, xpcs_qmap_save(qmap, cli_history(), out, err), err);
}

int
main(int argc, char **argv)
{
	struct request request = {.geometry = XPCS_GEOMETRY_UNKNOWN, .cut = XPCS_CUT_USUAL};
	struct xpcs_cut *cut = &request.cut;
	const struct cli_option options[] = {
		CLI_INPUT(0, "like", &request.like,
	                  "shape, geometry and bad pixels of an image, frames or a map"),
		CLI_SHAPE(request.shape, "of the detector, in place of --like"),
		CLI_GEOMETRY(&request.geometry),
		CLI_COUNT(0, "bins", &cut->q.bins, "dynamic rings of q (default: 18)"),
		CLI_COUNT(0, "static-bins", &cut->q.fine_bins,
	                  "static rings (default: ten times as many)"),
		CLI_FLAG(0, "log", &cut->logarithmic, "space the rings evenly in log q"),
		CLI_RANGE("q-range", "MIN,MAX", cut->q.range,
	                  "in 1/angstrom (default: that of the pixels)"),
		CLI_COUNT(0, "phi-bins", &cut->phi.bins, "dynamic sectors of phi (default: 1)"),
		CLI_COUNT(0, "static-phi-bins", &cut->phi.fine_bins,
	                  "static sectors (default: as many)"),
		CLI_RANGE("phi-range", "MIN,MAX", cut->phi.range,
	                  "in degrees (default: that of the pixels)"),
		CLI_INPUTS(0, "mask", &request.masks, "leave out the pixels that are 0 in FILE"),
		CLI_INPUTS(0, "bad", &request.bad, "leave out the pixels that are not 0 in FILE"),
		CLI_LIST(0, "rectangle", "X1,Y1,X2,Y2", &request.rectangles,
	                 "leave out a rectangle"),
		CLI_LIST(0, "circle", "X,Y,RADIUS", &request.circles, "leave out a disc"),
		CLI_LIST(0, "polygon", "X,Y,X,Y,...", &request.polygons, "leave out a polygon"),
		CLI_POSITIVE(0, "outliers", "LIMIT", &request.outlier_limit,
	                     "leave out pixels LIMIT deviations off their ring, such as 6"),
		CLI_INPUT(0, "from", &request.from,
	                  "take a finished map, to list or to convert it"),
		CLI_FLAG(0, "transpose", &request.transpose, "swap that map's rows and columns"),
		CLI_OUTPUT(&request.output, "write the map to FILE (default: list its bins)"),
		CLI_END};
	const struct cli_command command = {
		"xpcs-qmap", NULL, "Mask a detector and cut it into bins of q and phi.",
		"xpcs-qmap --like mean.fits --center 143,132.5 --distance 5m --pixel 75um \\\n"
		"      --energy 10keV --outliers 6 --bins 18 -o q.h5",
		options};
	struct xpcs_qmap qmap;
	struct error err;

	cli_parse(argc, argv, &command);
	if (request.transpose && request.from == NULL)
		cli_misuse("--transpose needs --from");
	if (request.from != NULL)
		take_map(&qmap, &request, options);
	else
		make_map(&qmap, &request);
	cli_check(write_map(&qmap, request.output, &err), &err);
	xpcs_qmap_free(&qmap);
	return cli_finish();
}
