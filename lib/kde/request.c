#include "kde/request.h"

#include <math.h>

#include "base/report.h"
#include "kde/output/files.h"

/* A side that passes a whole number of cells by less than this share gets no further cell. */
static const double ROUNDING = 1e-6;

static int
to_grid_unit(const struct kde_spec *spec, const char *option, struct quantity length, double *value,
             struct error *err)
{
	*value = length.value;
	if (length.kind == QUANTITY_ANGLE && !kde_on_sphere(spec))
		return error_misuse(err, "%s is in degrees, but the grid is flat", option);
	if (length.kind == QUANTITY_LENGTH && spec->crs.metres == 0)
		return error_misuse(err,
		                    "%s has a unit, but that of x and y is unknown; give a bare "
		                    "number, or name their system with --crs",
		                    option);
	if (length.kind == QUANTITY_LENGTH)
		*value /= spec->crs.metres;
	return 0;
}

/* An east edge below the west one lies across the antimeridian. */
static int
check_extent(const struct kde_spec *spec, struct kde_extent *extent, struct error *err)
{
	if (kde_on_sphere(spec) && extent->east < extent->west)
		extent->east += 360;
	if (!(extent->west < extent->east && extent->south < extent->north))
		return error_misuse(err,
		                    "--extent is empty; its order is west, south, east, north");
	if (kde_on_sphere(spec) &&
	    (extent->south < -90 || extent->north > 90 || fabs(extent->west) > 360 ||
	     extent->east - extent->west > 360 + 1e-9))
		return error_misuse(err,
		                    "--extent is not on the globe; its order is west, south, east, "
		                    "north, in degrees");
	return 0;
}

int
kde_spec_cover(struct kde_spec *spec, struct kde_extent extent, struct error *err)
{
	const double cell = spec->grid.cell;

	if (check_extent(spec, &extent, err) < 0)
		return -1;
	double columns = fmax(1, ceil((extent.east - extent.west) / cell - ROUNDING));
	double rows = fmax(1, ceil((extent.north - extent.south) / cell - ROUNDING));
	/* No cell's centre may lie past the pole, or more than once round the Earth. */
	if (kde_on_sphere(spec)) {
		columns -= (columns - 0.5) * cell > 360;
		rows -= extent.south + (rows - 0.5) * cell > 90;
	}
	spec->grid.west = extent.west + 0.0;
	spec->grid.south = extent.south + 0.0;
	if (raster_grid_size(&spec->grid, columns, rows, err) == 0)
		return 0;
	err->kind = ERROR_MISUSE;
	return error_at(err, "--cell %g", cell);
}

int
kde_request_check(const struct kde_request *request, struct error *err)
{
	const struct kde_selection *input = &request->input;
	const bool grid = request->has_extent || request->cell.value > 0;
	const struct {
		bool broken;
		const char *text;
	} rules[] = {
		{request->grid && grid, "--grid takes the place of --extent and --cell"},
		{request->at && (grid || request->grid), "--at takes the place of a grid"},
		{request->at && request->has_per && request->per == KDE_PER_CELL,
	         "--at has no cells to count in"},
		{!request->within && (request->has_edge || request->within_layer),
	         "--edge and --within-layer need --within"},
		{input->every.kind != TABLE_EVERY_TEXT && !input->by, "--every needs --by"},
		{input->keep_missing && !input->by, "--keep-missing needs --by"},
		{input->radius && (request->cross_validate || request->adaptive),
	         "--radius-column leaves no radius to choose or to adapt"},
		{(input->radius || request->adaptive) && request->edge == KDE_EDGE_UNIFORM,
	         "--edge uniform needs one radius for all points; give --edge diggle"},
		{input->geometry && (input->latitude || input->longitude || input->x || input->y),
	         "--geometry takes the place of columns of coordinates"}};

	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (rules[i].broken)
			return error_misuse(err, "%s", rules[i].text);
	return 0;
}

/* The grid's system is that of --grid, or else of --crs, or else of the points. */
static int
choose_system(const struct kde_request *request, const struct kde_crs *input, struct kde_spec *spec,
              struct error *err)
{
	struct raster_view view = {0};
	struct kde_crs named = {0};

	if (request->crs != NULL && kde_crs_parse(request->crs, &named, err) < 0)
		return -1;
	const int status =
		request->grid != NULL ? kde_read_raster(request->grid, &view, &spec->crs, err) : 0;
	spec->grid = view.grid;
	/* Of a GeoTIFF's own definition, libgeotiff gives the ellipsoid but not the datum. */
	const bool rough = view.crs != NULL && view.crs[0] == '+';
	raster_view_free(&view);
	if (status < 0)
		return -1;
	if (rough && kde_crs_known(&named))
		spec->crs = named;
	else if (rough)
		report_warning("%s: its system has no code, and is taken without its datum, which "
		               "may move the points by up to a kilometre; name it with --crs",
		               request->grid);
	if (kde_crs_differ(&spec->crs, &named))
		return error_misuse(err, "%s: is in %s, but --crs says %s", request->grid,
		                    kde_crs_name(&spec->crs), kde_crs_name(&named));
	if (!kde_crs_known(&spec->crs))
		spec->crs = kde_crs_known(&named)                        ? named
		            : kde_crs_known(input) && input->metres == 0 ? kde_wgs84
		                                                         : *input;
	if (kde_crs_known(&spec->crs) && spec->crs.metres == 0)
		return error_misuse(
			err,
			"the angles of %s are not degrees, so it can serve only as --input-crs",
			kde_crs_name(&spec->crs));
	return 0;
}

int
kde_request_resolve(const struct kde_request *request, const struct kde_crs *input,
                    struct kde_spec *spec, struct error *err)
{
	*spec = (struct kde_spec){.kernel = request->kernel,
	                          .varied = request->input.radius != NULL || request->adaptive,
	                          .grouped = request->input.by != NULL,
	                          .ratio = request->over != NULL || request->over_weight != NULL,
	                          .listed = request->at != NULL};
	if (request->within != NULL)
		spec->edge = request->has_edge ? request->edge
		             : spec->varied    ? KDE_EDGE_DIGGLE
		                               : KDE_EDGE_UNIFORM;
	/* The bound on the error is known only for one plain density. */
	if (!spec->varied && !spec->grouped && !spec->ratio && !spec->listed && !request->within)
		spec->tolerance = request->tolerance;
	if (choose_system(request, input, spec, err) < 0)
		return -1;
	spec->per = request->has_per       ? request->per
	            : spec->crs.metres > 0 ? KDE_PER_KM2
	                                   : KDE_PER_UNIT;

	if (kde_on_sphere(spec) && request->input.radius != NULL && request->radius.value == 0)
		return error_misuse(
			err, "on the sphere --radius-column needs its unit, as in --radius 1km");
	if (kde_on_sphere(spec) && request->radius.value > 0 &&
	    request->radius.kind == QUANTITY_BARE)
		return error_misuse(
			err, "on the sphere --radius needs a unit, as in %gm, %gkm or %gdeg",
			request->radius.value, request->radius.value, request->radius.value);
	if (to_grid_unit(spec, "--radius", request->radius, &spec->radius, err) < 0 ||
	    (request->grid == NULL &&
	     to_grid_unit(spec, "--cell", request->cell, &spec->grid.cell, err) < 0))
		return -1;
	if (request->has_extent && spec->grid.cell > 0)
		return kde_spec_cover(spec, request->extent, err);
	struct kde_extent extent = request->extent;
	return request->has_extent ? check_extent(spec, &extent, err) : 0;
}
