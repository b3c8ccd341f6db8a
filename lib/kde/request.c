#include "kde/request.h"

#include <math.h>

#include "kde/crs.h"
#include "kde/output/files.h"

/* A side that is whole but for this share of a cell needs no further cell. */
static const double ROUNDING = 1e-6;

static int
to_grid_unit(const struct kde_spec *spec, const char *option, struct quantity length, double *value,
             struct error *err)
{
	*value = length.value;
	if (length.kind == QUANTITY_ANGLE && !kde_on_sphere(spec))
		return error_misuse(err, "%s is in degrees, but the grid is flat", option);
	if (length.kind == QUANTITY_LENGTH && spec->unit_metres == 0)
		return error_misuse(err,
		                    "%s has a unit, but that of x and y is unknown; give a bare "
		                    "number, or name their system with --crs",
		                    option);
	if (length.kind == QUANTITY_LENGTH)
		*value /= spec->unit_metres;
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

static int
copy_grid(const struct kde_request *request, struct raster_grid *grid, struct error *err)
{
	struct raster_view view = {0};

	if (request->has_extent || request->cell.value > 0)
		return error_misuse(err, "--grid takes the place of --extent and --cell");
	const int status = kde_read_raster(request->grid, &view, err);
	*grid = view.grid;
	raster_view_free(&view);
	if (status == 0 && grid->epsg != 0 && request->epsg != 0 && grid->epsg != request->epsg)
		return error_misuse(err, "%s: is in EPSG:%d, but --crs says EPSG:%d", request->grid,
		                    grid->epsg, request->epsg);
	return status;
}

int
kde_request_resolve(const struct kde_request *request, bool degrees, struct kde_spec *spec,
                    struct error *err)
{
	*spec = (struct kde_spec){.kernel = request->kernel, .tolerance = request->tolerance};
	if (request->grid != NULL && copy_grid(request, &spec->grid, err) < 0)
		return -1;
	if (spec->grid.epsg == 0)
		spec->grid.epsg = request->epsg != 0 ? request->epsg : degrees ? KDE_WGS84 : 0;
	if (kde_crs_unit(spec->grid.epsg, &spec->unit_metres, err) < 0)
		return -1;
	spec->per = request->has_per        ? request->per
	            : spec->unit_metres > 0 ? KDE_PER_KM2
	                                    : KDE_PER_UNIT;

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
