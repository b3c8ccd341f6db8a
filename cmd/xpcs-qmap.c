/* xpcs-qmap: mask a detector and cut it into bins of q and phi. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/list.h"
#include "base/report.h"
#include "common/xpcs_cut.h"
#include "common/xpcs_geometry.h"
#include "xpcs/qmap/center.h"
#include "xpcs/qmap/mask.h"
#include "xpcs/qmap/means.h"
#include "xpcs/qmap/poni.h"

enum { CORNERS_MAX = 1024 };

struct request {
	const char *like, *poni, *from, *output;
	uint32_t shape[2];
	struct xpcs_geometry geometry;
	struct xpcs_surface surface;
	struct cli_list masks, bad, rectangles, circles, polygons;
	double q_range[2], threshold[2], outlier_limit;
	struct xpcs_cut cut;
	bool finds_center, transpose, mean_q;
};

static int
parse_center(const char *text, void *target, struct error *err)
{
	struct request *request = target;

	request->finds_center = strcmp(text, "auto") == 0;
	return request->finds_center ? 0 : cli_parse_center(text, &request->geometry, err);
}

static int
parse_threshold(const char *text, void *target, struct error *err)
{
	double *ends = target;

	if (list_numbers(text, ends, 2) != 2 || ends[0] > ends[1])
		return error_set(err, "expected a lower and a higher number, such as 0.001,inf");
	return 0;
}

static void
override(double *value, double given)
{
	if (!isnan(given))
		*value = given;
}

static void
need(double value, const char *what, const char *option)
{
	if (isnan(value))
		cli_misuse("%s is not known; give %s", what, option);
}

/* The options override --poni, which overrides what the map has from its file. */
static void
take_geometry(struct xpcs_qmap *qmap, const struct request *request)
{
	struct xpcs_geometry *geometry = &qmap->geometry;
	const struct xpcs_geometry *given = &request->geometry;
	struct error err;

	if (cli_given("energy") && cli_given("wavelength"))
		cli_misuse("give --energy or --wavelength, not both");
	override(&geometry->pixel_m, given->pixel_m);
	if (request->poni != NULL)
		cli_check(xpcs_qmap_place(qmap, request->poni, &err), &err);
	if (cli_given("center") && cli_given("distance") && cli_given("pixel"))
		qmap->placement = (struct xpcs_placement){0};
	if (xpcs_is_placed(&qmap->placement) &&
	    (cli_given("center") || cli_given("distance") ||
	     fabs(given->pixel_m / geometry->pixel_m - 1) > 1e-9))
		cli_misuse("the detector is tilted or has oblong pixels; to put it square to the "
		           "beam instead, give all of --center, --distance and --pixel");
	override(&geometry->center_x, given->center_x);
	override(&geometry->center_y, given->center_y);
	override(&geometry->distance_m, given->distance_m);
	override(&geometry->pixel_m, given->pixel_m);
	override(&geometry->energy_kev, given->energy_kev);
	if (cli_given("incidence") && !qmap->surface.is_grazed)
		qmap->surface = (struct xpcs_surface){.is_grazed = true, .normal_phi = 90};
	if (cli_given("surface-normal") && !qmap->surface.is_grazed)
		cli_misuse("--surface-normal needs --incidence");
	if (fabs(request->surface.incidence) >= 90)
		cli_misuse("--incidence counts from the surface, and must be below 90 degrees");
	override(&qmap->surface.incidence, request->surface.incidence);
	override(&qmap->surface.normal_phi, request->surface.normal_phi);
}

static void
check_geometry(const struct xpcs_qmap *qmap)
{
	const struct xpcs_geometry *geometry = &qmap->geometry;
	const bool placed = xpcs_is_placed(&qmap->placement);

	if (!placed) {
		need(geometry->center_x + geometry->center_y, "the beam's place", "--center X,Y");
		need(geometry->distance_m, "the detector's distance",
		     "--distance, or --poni for a tilted detector");
		need(geometry->pixel_m, "the size of a pixel", "--pixel");
	}
	need(geometry->energy_kev, "the energy", "--energy or --wavelength");
	if (placed)
		report_note("a tilted detector or oblong pixels; beam at column %g, row %g; "
		            "energy %g keV",
		            geometry->center_x, geometry->center_y, geometry->energy_kev);
	else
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
make_map(struct xpcs_qmap *qmap, struct request *request)
{
	struct xpcs_outliers outliers;
	struct error err;
	float *image = NULL;
	double error;

	if (cli_given("like") == cli_given("shape"))
		cli_misuse("give the detector with one of --like FILE and --shape ROWSxCOLS");
	cli_check(request->like != NULL
	                  ? xpcs_qmap_start_like(qmap, request->like, &image, &err)
	                  : xpcs_qmap_start(qmap, request->shape[0], request->shape[1],
	                                    XPCS_GEOMETRY_UNKNOWN, &err),
	          &err);
	if (image == NULL &&
	    (cli_given("outliers") || cli_given("threshold") || request->finds_center))
		cli_misuse("%s needs a mean image as --like; xpcs-mean makes one",
		           request->finds_center   ? "--center auto"
		           : cli_given("outliers") ? "--outliers"
		                                   : "--threshold");
	take_geometry(qmap, request);
	mask_files(qmap, request->masks, false);
	mask_files(qmap, request->bad, true);
	mask_shapes(qmap, request);
	if (cli_given("threshold"))
		report_note("--threshold leaves out %" PRId64 " more pixels",
		            xpcs_mask_threshold(qmap, image, request->threshold[0],
		                                request->threshold[1]));
	if (request->finds_center) {
		cli_check(xpcs_find_center(qmap, image, &error, &err), &err);
		report_note("--center auto has a standard error of %.2g pixels", error);
	}
	check_geometry(qmap);
	if (request->outlier_limit > 0) {
		cli_check(xpcs_mask_outliers(qmap, image, request->outlier_limit, &outliers, &err),
		          &err);
		report_note("--outliers leaves out %" PRId64 " hot and %" PRId64 " dead pixels",
		            outliers.hot, outliers.dead);
	}
	free(image);
	cli_settle_cut(&request->cut, request->q_range, qmap->surface.is_grazed);
	cli_check(xpcs_qmap_cut(qmap, &request->cut, &err), &err);
}

/* Whether any option from `first` up to the one named `end` was given; if so, its name. */
static const char *
given_among(const struct cli_option *option, const char *first, const char *end)
{
	while (strcmp(option->name, first) != 0)
		option++;
	for (; strcmp(option->name, end) != 0; option++)
		if (cli_given(option->name))
			return option->name;
	return NULL;
}

static void
take_map(struct xpcs_qmap *qmap, const struct request *request, const struct cli_option *options)
{
	const char *unfit =
		request->finds_center ? "center auto" : given_among(options, "like", "from");
	const bool has_geometry = given_among(options, "center", "like") != NULL;
	const bool takes_means = has_geometry || request->mean_q;
	struct error err;

	if (unfit != NULL)
		cli_misuse("--from keeps a map's bins; for --%s, start anew with --like", unfit);
	cli_check((takes_means ? xpcs_qmap_read_as_stored : xpcs_qmap_read)(qmap, request->from,
	                                                                    &err),
	          &err);
	if (request->transpose)
		cli_check(xpcs_qmap_transpose(qmap, &err), &err);
	if (!has_geometry && (!takes_means || qmap->dynamic.has_means))
		return;
	take_geometry(qmap, request);
	check_geometry(qmap);
	if (!has_geometry && isnan(xpcs_qmap_worst_q(qmap)))
		cli_misuse("%s: has no rings that fit its own geometry; give the geometry with "
		           "--poni, "
		           "or --center and the like",
		           request->from);
	if (!qmap->surface.is_grazed && (xpcs_needs_surface(xpcs_axis_coordinate(qmap, 0)) ||
	                                 xpcs_needs_surface(xpcs_axis_coordinate(qmap, 1))))
		cli_misuse("%s: is for grazing incidence; give --incidence", request->from);
	cli_check(xpcs_qmap_take_means(qmap, 1, &err), &err);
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
	struct request request = {.geometry = XPCS_GEOMETRY_UNKNOWN,
	                          .surface = {false, NAN, NAN},
	                          .cut = XPCS_CUT_USUAL};
	const struct cli_option options[] = {
		CLI_CUSTOM(0, "center", "X,Y", parse_center, &request,
	                   "column and row of the beam, from 0; or auto"),
		CLI_GEOMETRY_BUT_CENTER(&request.geometry),
		CLI_INPUT(0, "poni", &request.poni, "the geometry of a pyFAI or an NXmx file"),
		CLI_CUSTOM(0, "incidence", "ANGLE", cli_parse_degrees, &request.surface.incidence,
	                   "between the beam and the surface that it grazes"),
		CLI_CUSTOM(0, "surface-normal", "PHI", cli_parse_degrees,
	                   &request.surface.normal_phi,
	                   "where the beam is reflected to (default: 90, upwards)"),
		CLI_INPUT(0, "like", &request.like,
	                  "shape, geometry and bad pixels of an image, frames or a map"),
		CLI_SHAPE(request.shape, "of the detector, in place of --like"),
		CLI_CUT(&request.cut, request.q_range),
		CLI_INPUTS(0, "mask", &request.masks, "leave out the pixels that are 0 in FILE"),
		CLI_INPUTS(0, "bad", &request.bad, "leave out the pixels that are not 0 in FILE"),
		CLI_LIST(0, "rectangle", "X1,Y1,X2,Y2", &request.rectangles,
	                 "leave out a rectangle"),
		CLI_LIST(0, "circle", "X,Y,RADIUS", &request.circles, "leave out a disc"),
		CLI_LIST(0, "polygon", "X,Y,X,Y,...", &request.polygons, "leave out a polygon"),
		CLI_CUSTOM(0, "threshold", "MIN,MAX", parse_threshold, request.threshold,
	                   "leave out pixels whose mean is below MIN or above MAX"),
		CLI_POSITIVE(0, "outliers", "LIMIT", &request.outlier_limit,
	                     "leave out pixels LIMIT deviations off their ring, such as 6"),
		CLI_INPUT(0, "from", &request.from,
	                  "take a finished map or an image of labels, to list or convert it"),
		CLI_FLAG(0, "transpose", &request.transpose, "swap that map's rows and columns"),
		CLI_FLAG(0, "mean-q", &request.mean_q,
	                 "make its q the mean over each bin's pixels"),
		CLI_OUTPUT(&request.output, "write the map to FILE (default: list its bins)"),
		CLI_END};
	const struct cli_command command = {
		"xpcs-qmap", NULL, "Mask a detector and cut it into bins of q and phi.",
		"xpcs-qmap --like mean.fits --center 143,132.5 --distance 5m --pixel 75um \\\n"
		"      --energy 10keV --outliers 6 --bins 18 -o q.h5",
		options};
	struct xpcs_qmap qmap;
	struct error err;

	request.cut.phi.bins = 0; /* until the axes are known */
	cli_parse(argc, argv, &command);
	if ((request.transpose || request.mean_q) && request.from == NULL)
		cli_misuse("--%s needs --from", request.transpose ? "transpose" : "mean-q");
	if (request.from != NULL)
		take_map(&qmap, &request, options);
	else
		make_map(&qmap, &request);
	cli_check(write_map(&qmap, request.output, &err), &err);
	xpcs_qmap_free(&qmap);
	return cli_finish();
}
