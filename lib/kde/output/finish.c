#include "kde/output/finish.h"

#include <float.h>
#include <math.h>

#include "base/report.h"
#include "kde/crs.h"
#include "kde/output/files.h"

/* The error in area from which a projection gets a warning. */
static const double DISTORTION_MAX = 0.05;

struct finisher {
	struct kde_density *density;
	size_t strip; /* the next */
	int more;     /* whether `tile` and `sums` are waiting */
	uint64_t tile;
	const double *sums;
	struct buffer cells, places, tiles;
	double peak;     /* the largest size of a sum */
	double greatest; /* and of a value */
	double limit;    /* that the format can hold */
};

static int
add_tile(struct finisher *finisher, size_t place, const double *scales, struct error *err)
{
	double *cells = buffer_extend(&finisher->cells, RASTER_TILE_CELLS * sizeof *cells);
	bool fit = true;

	buffer_append(&finisher->places, &place, sizeof place);
	if (cells == NULL || finisher->places.failed)
		return error_memory(err);
	double peak = finisher->peak, greatest = finisher->greatest;
	for (size_t i = 0; i < RASTER_TILE_CELLS; i++) {
		cells[i] = finisher->sums[i] * scales[i / RASTER_TILE];
		fit &= fabs(cells[i]) <= finisher->limit;
		peak = fabs(finisher->sums[i]) > peak ? fabs(finisher->sums[i]) : peak;
		greatest = fabs(cells[i]) > greatest ? fabs(cells[i]) : greatest;
	}
	finisher->peak = peak;
	finisher->greatest = greatest;
	if (!fit)
		return error_set(err,
		                 "a density is past %.2g, the most that the format holds; scale "
		                 "the weights down",
		                 finisher->limit);
	return 0;
}

static int
next_strip(void *context, struct raster_strip *strip, struct error *err)
{
	struct finisher *finisher = context;
	const struct kde_spec *spec = &finisher->density->spec;
	struct kde_sums *sums = finisher->density->sums;
	const size_t across = raster_tiles(spec->grid.columns), top = finisher->strip * RASTER_TILE;
	const double **tiles = buffer_zeros(&finisher->tiles, across, sizeof *tiles);
	double scales[RASTER_TILE] = {0};

	if (tiles == NULL)
		return error_memory(err);
	report_progress("rows", top, spec->grid.rows);
	for (size_t y = 0; y < RASTER_TILE && top + y < spec->grid.rows; y++)
		scales[y] = kde_row_scale(spec, top + y);
	finisher->cells.size = finisher->places.size = 0;
	if (top == 0)
		finisher->more = kde_sums_next(sums, &finisher->tile, &finisher->sums, err);
	while (finisher->more > 0 && finisher->tile / across == finisher->strip) {
		if (add_tile(finisher, finisher->tile % across, scales, err) < 0)
			return -1;
		finisher->more = kde_sums_next(sums, &finisher->tile, &finisher->sums, err);
	}
	for (size_t i = 0; i < BUFFER_COUNT(&finisher->places, size_t); i++)
		tiles[BUFFER_ITEMS(&finisher->places, size_t)[i]] =
			BUFFER_ITEMS(&finisher->cells, double) + i * RASTER_TILE_CELLS;
	finisher->strip++;
	strip->tiles = tiles;
	return finisher->more < 0 ? -1 : 0;
}

static struct raster_source
source_of(struct finisher *finisher)
{
	const struct kde_spec *spec = &finisher->density->spec;

	return (struct raster_source){.grid = spec->grid,
	                              .geographic = kde_on_sphere(spec),
	                              .description = kde_value_label(spec),
	                              .next = next_strip,
	                              .context = finisher};
}

static void
free_finisher(struct finisher *finisher)
{
	buffer_free(&finisher->cells);
	buffer_free(&finisher->places);
	buffer_free(&finisher->tiles);
}

static void
warn_of_grid(const struct kde_spec *spec)
{
	const struct raster_grid *grid = &spec->grid;

	if (spec->radius < 2 * grid->cell * (1 - 1e-12))
		report_warning(
			"the radius is %.3g cells; under two cells, a point's weight on the map "
			"depends on where it falls; give a larger --radius or a smaller --cell",
			spec->radius / grid->cell);
	const double overlap = (double)grid->columns - 360 / grid->cell;
	if (kde_on_sphere(spec) && fabs(overlap) > 1e-3 && fabs(overlap) <= 0.5)
		report_warning("the cell does not divide 360 degrees, so the first and last "
		               "columns %s by %.2g of a cell",
		               overlap > 0 ? "overlap" : "fail to meet", fabs(overlap));
	if (grid->epsg == 0 || kde_on_sphere(spec))
		return;
	const double scale = kde_crs_area_scale(grid->epsg, raster_x(grid, grid->columns / 2),
	                                        raster_y(grid, grid->rows / 2));
	if (fabs(scale - 1) > DISTORTION_MAX)
		report_warning(
			"EPSG:%d shows areas here at %.3g times their size; the radius and the "
			"density are in its units, not those of the ground",
			grid->epsg, scale);
}

static void
warn_of_values(const struct finisher *finisher)
{
	const struct kde_density *density = finisher->density;
	const double share = density->error / fmax(finisher->peak - density->error, 0);

	if (finisher->peak == 0)
		report_warning("every cell is 0: %s",
		               density->counts.of[KDE_POINTS] == 0
		                       ? "there are no points"
		                       : "no weight lies within the radius of a cell");
	else if (finisher->limit == FLT_MAX && finisher->greatest < FLT_MIN / FLT_EPSILON)
		report_warning(
			"the peak is %.3g, too small for 32-bit floats; scale the weights up",
			finisher->greatest);
	else if (share > density->spec.tolerance)
		report_warning(
			"the error is known only to be within %.2g of the peak, since separate "
			"sources or negative weights were added; give a smaller --tolerance",
			share);
	else if (share > 0)
		report_note("no cell is off by more than %.2g of the peak", share);
}

int
kde_density_to_raster(struct kde_density *density, const char *path, struct error *err)
{
	struct finisher finisher = {.density = density,
	                            .limit = kde_format_of(path, err) == KDE_TABLE ? DBL_MAX
	                                                                           : FLT_MAX};
	const struct raster_source source = source_of(&finisher);

	warn_of_grid(&density->spec);
	const int status = kde_write_raster(path, &source, err);
	if (status == 0)
		warn_of_values(&finisher);
	free_finisher(&finisher);
	return status;
}

int
kde_density_to_view(struct kde_density *density, struct raster_view *view, struct error *err)
{
	struct finisher finisher = {.density = density, .limit = FLT_MAX};
	const struct raster_source source = source_of(&finisher);
	const int status = raster_view_fill(view, &source, err);

	free_finisher(&finisher);
	return status;
}
