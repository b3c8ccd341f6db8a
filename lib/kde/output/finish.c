#include "kde/output/finish.h"

#include <float.h>
#include <inttypes.h>

#include "base/bounds.h"
#include "base/report.h"
#include "base/threads.h"
#include "kde/output/files.h"

/* The error in area from which a projection gets a warning. */
static const double DISTORTION_MAX = 0.05;

/* A denominator under this share of its peak may be mere rounding, and gives no ratio. */
static const double DENOMINATOR_LEAST = 1e-9;

/* A tile of the current strip. */
struct piece {
	size_t column;   /* among the tiles */
	double peak;     /* the largest size of a sum; infinite after an overflow */
	double greatest; /* and of a value */
};

struct finisher {
	struct kde_density *density;
	int threads;
	double limit; /* that the format can hold */
	struct kde_sums *denominator;
	double denominator_peak;
	size_t strip; /* the current one, counted through all bands of the sums */
	int more;     /* whether `tile` and `sums` are waiting */
	uint64_t tile;
	const double *sums;
	struct buffer cells, pieces, tiles;
	double peak, greatest;
};

static bool
has_gaps(const struct kde_density *density)
{
	return density->area != NULL || density->spec.ratio || density->spec.listed;
}

/* Make the cells of a row that lie outside the study area NaN, and correct the others. */
static void
apply_area(const struct kde_density *density, size_t left, size_t row, size_t count, double *cells)
{
	const struct kde_spec *spec = &density->spec;
	/* In a ratio, the uniform correction cancels. */
	const bool correct = spec->edge == KDE_EDGE_UNIFORM && !spec->ratio;
	bool inside[RASTER_TILE];

	if (!spec->listed)
		kde_area_mask(density->area, kde_cell_place(spec, NULL, left, row), spec->grid.cell,
		              count, inside);
	for (size_t x = 0; x < count; x++) {
		const struct kde_xy place = kde_cell_place(spec, &density->places, left + x, row);

		if (spec->listed)
			inside[x] = !isnan(place.x) &&
			            (density->area == NULL || kde_area_holds(density->area, place));
		if (!inside[x])
			cells[x] = NAN;
		else if (correct && cells[x] != 0 && density->area != NULL)
			cells[x] /=
				kde_area_share(density->area, spec->kernel, place, spec->radius);
	}
}

/* fmax() for a first number that is not NaN, in a form that vectors have. */
static inline double
larger(double first, double second)
{
	return second > first ? second : first;
}

/* Turn a tile's sums into values. */
static int
finish_piece(void *context, size_t index, int worker, struct error *err)
{
	const struct finisher *finisher = context;
	const struct kde_spec *spec = &finisher->density->spec;
	struct piece *piece = &BUFFER_ITEMS(&finisher->pieces, struct piece)[index];
	const size_t strip = finisher->strip % raster_tiles(spec->grid.rows),
		     top = strip * RASTER_TILE, left = piece->column * RASTER_TILE;
	const size_t count = size_min(spec->grid.columns - left, RASTER_TILE);
	const double *below =
		spec->ratio
			? kde_sums_find(finisher->denominator,
	                                strip * raster_tiles(spec->grid.columns) + piece->column)
			: NULL;
	double *cells = BUFFER_ITEMS(&finisher->cells, double) + index * RASTER_TILE_CELLS;
	double peaks[RASTER_TILE] = {0}, greatest[RASTER_TILE] = {0}; /* of each column */

	(void)worker;
	(void)err;
	for (size_t y = 0; y < RASTER_TILE && top + y < spec->grid.rows;
	     y++, cells += RASTER_TILE) {
		const double scale = spec->ratio ? 1 : kde_row_scale(spec, top + y);

		for (size_t x = 0; x < count; x++) {
			peaks[x] = larger(peaks[x], isnan(cells[x]) ? INFINITY : fabs(cells[x]));
			cells[x] *= scale;
		}
		for (size_t x = 0; spec->ratio && x < count; x++) {
			const double divisor = below != NULL ? below[y * RASTER_TILE + x] : 0;

			cells[x] = divisor > DENOMINATOR_LEAST * finisher->denominator_peak
			                   ? cells[x] / divisor
			                   : NAN;
		}
		if (finisher->density->area != NULL || spec->listed)
			apply_area(finisher->density, left, top + y, count, cells);
		for (size_t x = 0; x < count; x++)
			greatest[x] = larger(greatest[x], fabs(cells[x]));
	}
	for (size_t x = 0; x < count; x++) {
		piece->peak = larger(piece->peak, peaks[x]);
		piece->greatest = larger(piece->greatest, greatest[x]);
	}
	return 0;
}

static int
advance(struct finisher *finisher, struct error *err)
{
	return finisher->more = kde_sums_next(finisher->density->sums, &finisher->tile,
	                                      &finisher->sums, err);
}

/* Copy the strip's sums.  Where there may be gaps, tiles of zeros are needed too. */
static int
gather_pieces(struct finisher *finisher, size_t across, struct error *err)
{
	finisher->cells.size = finisher->pieces.size = 0;
	for (size_t column = 0; column < across; column++) {
		const bool filled =
			finisher->more > 0 && finisher->tile == finisher->strip * across + column;

		if (!filled && !has_gaps(finisher->density))
			continue;
		double *cells = buffer_extend(&finisher->cells, RASTER_TILE_CELLS * sizeof *cells);
		buffer_append(&finisher->pieces, &(struct piece){column}, sizeof(struct piece));
		if (cells == NULL || finisher->pieces.failed)
			return error_memory(err);
		if (filled)
			memcpy(cells, finisher->sums, RASTER_TILE_CELLS * sizeof *cells);
		else
			memset(cells, 0, RASTER_TILE_CELLS * sizeof *cells);
		if (filled && advance(finisher, err) < 0)
			return -1;
	}
	return 0;
}

static int
next_strip(void *context, struct raster_strip *strip, struct error *err)
{
	struct finisher *finisher = context;
	const struct raster_grid *grid = &finisher->density->spec.grid;
	const size_t across = raster_tiles(grid->columns);
	const double **tiles =
		(const double **)buffer_zeros(&finisher->tiles, across, sizeof *tiles);

	if (tiles == NULL)
		return error_memory(err);
	report_progress("rows", finisher->strip * RASTER_TILE,
	                kde_bands_count(&finisher->density->bands) * raster_tiles(grid->rows) *
	                        RASTER_TILE);
	if (gather_pieces(finisher, across, err) < 0)
		return -1;
	const size_t count = BUFFER_COUNT(&finisher->pieces, struct piece);
	if (threads_for(count > 1 ? finisher->threads : 1, count, finish_piece, finisher, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		const struct piece *piece = &BUFFER_ITEMS(&finisher->pieces, struct piece)[i];

		if (isinf(piece->peak) || piece->greatest > finisher->limit)
			return error_set(err,
			                 "a density is past %.2g, the most that the format holds; "
			                 "scale the weights down",
			                 finisher->limit);
		finisher->peak = fmax(finisher->peak, piece->peak);
		finisher->greatest = fmax(finisher->greatest, piece->greatest);
		tiles[piece->column] =
			BUFFER_ITEMS(&finisher->cells, double) + i * RASTER_TILE_CELLS;
	}
	finisher->strip++;
	strip->tiles = tiles;
	return 0;
}

/* The denominator is the first band.  It stays in memory, as each further band needs it. */
static int
hold_denominator(struct finisher *finisher, struct error *err)
{
	const struct raster_grid *grid = &finisher->density->spec.grid;

	finisher->strip = raster_tiles(grid->rows);
	finisher->denominator = kde_sums_create(grid, SIZE_MAX, err);
	if (finisher->denominator == NULL)
		return -1;
	while (finisher->more > 0 && finisher->tile < raster_tile_count(grid)) {
		double *cells = kde_sums_tile(finisher->denominator, finisher->tile, err);

		if (cells == NULL)
			return -1;
		for (size_t i = 0; i < RASTER_TILE_CELLS; i++) {
			cells[i] = finisher->sums[i];
			finisher->denominator_peak =
				fmax(finisher->denominator_peak, fabs(cells[i]));
		}
		advance(finisher, err);
	}
	return finisher->more < 0 ? -1 : 0;
}

static int
start(struct finisher *finisher, struct raster_source *source, struct error *err)
{
	struct kde_density *density = finisher->density;
	const struct kde_spec *spec = &density->spec;
	struct buffer places = {0};

	if (density->counts.of[KDE_OUTSIDE] > 0 &&
	    density->counts.of[KDE_POINTS] + density->counts.of[KDE_LINES] == 0)
		return error_set(
			err,
			"no point lies in the study area; check the coordinate systems of both");
	if (kde_bands_count(&density->bands) == spec->ratio)
		return error_set(err, "there are no points, and so no groups to map");
	const bool failed =
		spec->grouped &&
		(kde_bands_sort(&density->bands, &places, err) < 0 ||
	         kde_sums_move_bands(density->sums, BUFFER_ITEMS(&places, uint32_t), err) < 0);
	buffer_free(&places);
	*source = (struct raster_source){
		.grid = spec->grid,
		.epsg = spec->crs.epsg,
		.geographic = kde_on_sphere(spec),
		.description = kde_value_label(spec, density->counts.of[KDE_LINES] > 0),
		.has_gaps = has_gaps(density),
		.bands = kde_bands_count(&density->bands) - spec->ratio,
		.names = spec->grouped ? kde_bands_names(&density->bands) + spec->ratio : NULL,
		.next = next_strip,
		.context = finisher};
	if (failed || advance(finisher, err) < 0)
		return -1;
	return spec->ratio ? hold_denominator(finisher, err) : 0;
}

static void
free_finisher(struct finisher *finisher)
{
	kde_sums_free(finisher->denominator);
	buffer_free(&finisher->cells);
	buffer_free(&finisher->pieces);
	buffer_free(&finisher->tiles);
}

static void
warn_of_grid(const struct kde_density *density)
{
	const struct kde_spec *spec = &density->spec;
	const struct raster_grid *grid = &spec->grid;

	if (density->counts.of[KDE_NARROW] > 0)
		report_warning("%" PRId64
		               " points have a radius under two cells, so their weight on the map "
		               "depends on where they fall; give a smaller --cell",
		               density->counts.of[KDE_NARROW]);
	if (!spec->varied && !spec->listed &&
	    spec->radius < KDE_RADIUS_CELLS_LEAST * grid->cell * (1 - 1e-12))
		report_warning(
			"the radius is %.3g cells; under two cells, a point's weight on the map "
			"depends on where it falls; give a larger --radius or a smaller --cell",
			spec->radius / grid->cell);
	const double overlap = (double)grid->columns - 360 / grid->cell;
	if (kde_on_sphere(spec) && fabs(overlap) > 1e-3 && fabs(overlap) <= 0.5)
		report_warning("the cell does not divide 360 degrees, so the first and last "
		               "columns %s by %.2g of a cell",
		               overlap > 0 ? "overlap" : "fail to meet", fabs(overlap));
	if (!kde_crs_known(&spec->crs) || kde_on_sphere(spec))
		return;
	const struct kde_xy middle = kde_cell_place(
		spec, &density->places, spec->listed ? 0 : grid->columns / 2, grid->rows / 2);
	const double scale = kde_crs_area_scale(&spec->crs, middle.x, middle.y);
	if (fabs(scale - 1) > DISTORTION_MAX)
		report_warning("%s shows areas here at %.3g times their size; the radius and the "
		               "density are in its units, not those of the ground",
		               kde_crs_name(&spec->crs), scale);
}

static void
warn_of_values(const struct finisher *finisher)
{
	const struct kde_density *density = finisher->density;
	const double share = density->error / fmax(finisher->peak - density->error, 0);

	if (density->spec.ratio && finisher->denominator_peak == 0)
		report_warning("no cell has a ratio, since the denominator is 0 everywhere");
	else if (finisher->peak == 0)
		report_warning("every cell is 0: %s",
		               density->counts.of[KDE_POINTS] + density->counts.of[KDE_LINES] == 0
		                       ? "there are no points"
		                       : "no weight lies within the radius of a cell");
	else if (finisher->greatest == 0 && has_gaps(density))
		report_warning("every cell is 0, or has no data");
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
kde_density_to_raster(struct kde_density *density, const char *path, int threads, struct error *err)
{
	struct finisher finisher = {.density = density,
	                            .threads = threads,
	                            .limit = kde_format_of(path, err) == KDE_TABLE ? DBL_MAX
	                                                                           : FLT_MAX};
	struct raster_source source;

	warn_of_grid(density);
	const int status =
		start(&finisher, &source, err) < 0
			? -1
			: kde_write_raster(path, &density->spec, &density->places, &source, err);
	if (status == 0)
		warn_of_values(&finisher);
	free_finisher(&finisher);
	return status;
}

int
kde_density_to_view(struct kde_density *density, struct raster_view *view, struct error *err)
{
	struct finisher finisher = {.density = density, .threads = 1, .limit = FLT_MAX};
	struct raster_source source;
	const int status =
		start(&finisher, &source, err) < 0 ? -1 : raster_view_fill(view, &source, err);

	free_finisher(&finisher);
	return status;
}
