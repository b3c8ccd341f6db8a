#include "sky/map/mesh.h"

#include "base/cpu.h"
#include "sky/map/level.h"
#include "sky/plan/plan.h"

enum { BUMP_ROUNDS = 4, BUMP_SCATTERS = 5 };

static size_t
cell_count(const struct sky_mesh *mesh)
{
	return (size_t)(mesh->columns * mesh->rows);
}

/* As many doubles as there are cells. */
static double *
spare_of(const struct sky_mesh *mesh)
{
	return mesh->raw_levels + cell_count(mesh);
}

/* A cell counts if `share` of its pixels are good.  Returns how many do; the others are NaN. */
static size_t
measure_cells(struct sky_mesh *mesh, const struct sky_raster *raster, double share)
{
	size_t good = 0;

	for (int64_t cell = 0; cell < mesh->columns * mesh->rows; cell++) {
		const int64_t x = cell % mesh->columns * mesh->side,
			      y = cell / mesh->columns * mesh->side;
		const struct sky_box box = {x, y, int_min(x + mesh->side, raster->width),
		                            int_min(y + mesh->side, raster->height)};
		const struct sky_level found = sky_clipped_level(raster, box);
		const bool counts =
			found.count > 0 &&
			(double)found.count >= share * (double)((box.x1 - x) * (box.y1 - y));

		mesh->levels[cell] = mesh->raw_levels[cell] = counts ? found.level : NAN;
		mesh->noises[cell] = counts ? found.noise : NAN;
		good += counts;
	}
	return good;
}

/* The mean of the good cells nearest to one, searched in growing squares. */
static double
nearest_mean(const struct sky_mesh *mesh, const double *values, int64_t x, int64_t y)
{
	int64_t best = INT64_MAX, count = 0;
	double sum = 0;

	for (int64_t ring = 1; ring * ring <= best; ring++) {
		for (int64_t j = int_max(y - ring, 0); j < int_min(y + ring + 1, mesh->rows); j++) {
			const int64_t step = j == y - ring || j == y + ring ? 1 : 2 * ring;

			for (int64_t i = x - ring; i < int_min(x + ring + 1, mesh->columns);
			     i += step) {
				const int64_t distance = (i - x) * (i - x) + (j - y) * (j - y);

				if (i < 0 || distance > best ||
				    isnan(values[j * mesh->columns + i]))
					continue;
				sum = (distance < best ? 0 : sum) + values[j * mesh->columns + i];
				count = (distance < best ? 0 : count) + 1;
				best = distance;
			}
		}
	}
	return sum / (double)count;
}

/* The window shrinks alike on both sides at a border, so that a slope passes unchanged. */
static double
window_median(const struct sky_mesh *mesh, const double *values, int64_t x, int64_t y, int64_t half)
{
	const int64_t dx = int_min(half, int_min(x, mesh->columns - 1 - x));
	const int64_t dy = int_min(half, int_min(y, mesh->rows - 1 - y));
	double window[SKY_FILTER_MAX * SKY_FILTER_MAX];
	size_t count = 0;

	for (int64_t j = y - dy; j <= y + dy; j++)
		for (int64_t i = x - dx; i <= x + dx; i++)
			window[count++] = values[j * mesh->columns + i];
	return sky_median(window, count);
}

/* Fill in the bad cells, filter, and return the median. */
static double
smooth(const struct sky_mesh *mesh, double *values, int64_t filter)
{
	double *filled = spare_of(mesh);

	for (int64_t cell = 0; cell < mesh->columns * mesh->rows; cell++)
		filled[cell] = isnan(values[cell])
		                       ? nearest_mean(mesh, values, cell % mesh->columns,
		                                      cell / mesh->columns)
		                       : values[cell];
	for (int64_t cell = 0; cell < mesh->columns * mesh->rows; cell++)
		values[cell] = window_median(mesh, filled, cell % mesh->columns,
		                             cell / mesh->columns, filter / 2);
	memcpy(filled, values, cell_count(mesh) * sizeof *values);
	return sky_median(filled, cell_count(mesh));
}

int
sky_mesh_measure(struct sky_mesh *mesh, const struct sky_raster *raster, int64_t side,
                 int64_t filter, struct error *err)
{
	mesh->side = side;
	mesh->columns = (raster->width + side - 1) / side;
	mesh->rows = (raster->height + side - 1) / side;
	mesh->level = mesh->noise = NAN;
	if ((mesh->levels = buffer_array(&mesh->cells, 4 * cell_count(mesh), sizeof(double))) ==
	    NULL)
		return error_memory(err);
	mesh->noises = mesh->levels + cell_count(mesh);
	mesh->raw_levels = mesh->noises + cell_count(mesh);
	if (measure_cells(mesh, raster, 0.5) == 0 && measure_cells(mesh, raster, 0) == 0)
		return 0;
	mesh->level = smooth(mesh, mesh->levels, filter);
	mesh->noise = smooth(mesh, mesh->noises, filter);
	return 0;
}

void
sky_mesh_free(struct sky_mesh *mesh)
{
	buffer_free(&mesh->cells);
	buffer_free(&mesh->scratch);
	buffer_free(&mesh->basis);
}

/* Second derivatives of the natural spline through `count` values that lie `stride` apart. */
static void
solve_spline(const double *values, int64_t count, int64_t stride, double *bends, double *work)
{
	bends[0] = bends[(count - 1) * stride] = work[0] = 0;
	for (int64_t i = 1; i < count - 1; i++) {
		const double *at = values + i * stride;

		work[i] = 1 / (4 - work[i - 1]);
		bends[i * stride] =
			(6 * (at[-stride] - 2 * at[0] + at[stride]) - bends[(i - 1) * stride]) *
			work[i];
	}
	for (int64_t i = count - 2; i > 0; i--)
		bends[i * stride] -= work[i] * bends[(i + 1) * stride];
}

/* Where a pixel lies among the centres of `count` cells.  The end intervals extrapolate. */
struct knot {
	int64_t low, high;
	double along, bend_low, bend_high;
};

static struct knot
knot_of(int64_t pixel, int64_t side, int64_t count)
{
	const double at = ((double)pixel + 0.5) / (double)side - 0.5;
	const int64_t low = int_max(int_min((int64_t)at, count - 2), 0);
	const double t = at - (double)low, u = 1 - t;

	return (struct knot){low, int_min(low + 1, count - 1), t, (u * u * u - u) / 6,
	                     (t * t * t - t) / 6};
}

/* `basis` has the three numbers of each pixel's knot, in rows of `width`. */
ALWAYS_INLINE void
subtract_run_loop(float *restrict pixels, const float *basis, int64_t width, int64_t count,
                  const float terms[4])
{
	const float start = terms[0], rise = terms[1], bend_low = terms[2], bend_high = terms[3];

	for (int64_t i = 0; i < count; i++)
		pixels[i] = (pixels[i] - start) - (rise * basis[i] + bend_low * basis[width + i] +
		                                   bend_high * basis[2 * width + i]);
}

VECTORIZED(subtract_run,
           (float *restrict pixels, const float *basis, int64_t width, int64_t count,
            const float terms[4]),
           (pixels, basis, width, count, terms))

static void
subtract_row(const struct sky_mesh *mesh, const double *levels, const double *bends, float *pixels,
             int64_t width)
{
	const float *basis = BUFFER_ITEMS(&mesh->basis, float);

	for (int64_t low = 0, x = 0; x < width; low++) {
		const int64_t high = int_min(low + 1, mesh->columns - 1);
		const int64_t end =
			high == mesh->columns - 1 ? width : high * mesh->side + mesh->side / 2;
		const float terms[4] = {(float)levels[low], (float)(levels[high] - levels[low]),
		                        (float)bends[low], (float)bends[high]};

		subtract_run(pixels + x, basis + x, width, end - x, terms);
		x = end;
	}
}

int
sky_mesh_subtract(struct sky_mesh *mesh, struct sky_raster *raster, struct error *err)
{
	const int64_t columns = mesh->columns, width = raster->width;
	double *const bends = spare_of(mesh);
	double *const row =
		buffer_array(&mesh->scratch, (size_t)(3 * columns + mesh->rows), sizeof *row);
	float *const basis = buffer_array(&mesh->basis, (size_t)(3 * width), sizeof *basis);

	if (row == NULL || basis == NULL)
		return error_memory(err);
	double *const row_bends = row + columns, *const work = row_bends + columns;
	for (int64_t x = 0; x < width; x++) {
		const struct knot knot = knot_of(x, mesh->side, columns);

		basis[x] = (float)knot.along;
		basis[width + x] = (float)knot.bend_low;
		basis[2 * width + x] = (float)knot.bend_high;
	}
	for (int64_t i = 0; i < columns; i++)
		solve_spline(mesh->levels + i, mesh->rows, columns, bends + i, work);
	for (int64_t y = 0; y < raster->height; y++) {
		const struct knot knot = knot_of(y, mesh->side, mesh->rows);

		for (int64_t i = 0; i < columns; i++) {
			const int64_t low = knot.low * columns + i, high = knot.high * columns + i;

			row[i] = mesh->levels[low] +
			         knot.along * (mesh->levels[high] - mesh->levels[low]) +
			         knot.bend_low * bends[low] + knot.bend_high * bends[high];
		}
		solve_spline(row, columns, 1, row_bends, work);
		subtract_row(mesh, row, row_bends, sky_row(raster, y), width);
	}
	return 0;
}

void
sky_mesh_row(const struct sky_mesh *mesh, int64_t y, int64_t width, float *levels)
{
	const struct knot knot = knot_of(y, mesh->side, mesh->rows);
	const double *below = mesh->levels + knot.low * mesh->columns;
	const double *above = mesh->levels + knot.high * mesh->columns;
	const double along = fmin(fmax(knot.along, 0), 1);
	double left = below[0] + along * (above[0] - below[0]);

	for (int64_t next = 0, x = 0; x < width; next++) {
		const int64_t column = int_min(next, mesh->columns - 1);
		const int64_t center = next * mesh->side + mesh->side / 2;
		const double right = below[column] + along * (above[column] - below[column]);
		const double slope = (right - left) / (double)mesh->side;
		const int end = (int)int_min(center, width);

		for (int i = (int)x; i < end; i++)
			levels[i] = (float)(right - slope * ((double)center - i));
		x = end;
		left = right;
	}
}

static struct sky_plane_fit
fit_levels(const struct sky_mesh *mesh, const double plane[3], double ceiling, double *residuals)
{
	struct sky_plane_fit fit = {0};

	for (int64_t row = 0, cell = 0; row < mesh->rows; row++) {
		for (int64_t column = 0; column < mesh->columns; column++, cell++) {
			const double x = (double)column - (double)(mesh->columns - 1) / 2;
			const double y = (double)row - (double)(mesh->rows - 1) / 2;

			residuals[cell] =
				mesh->levels[cell] - (plane[0] + plane[1] * x + plane[2] * y);
			if (residuals[cell] <= ceiling)
				sky_plane_add(&fit, x, y, mesh->levels[cell]);
		}
	}
	return fit;
}

/* The filter leaves the corners alone, so that one bright star there would pass for a galaxy. */
static bool
is_corner(const struct sky_mesh *mesh, int64_t cell)
{
	const int64_t x = cell % mesh->columns, y = cell / mesh->columns;

	return (x == 0 || x == mesh->columns - 1) && (y == 0 || y == mesh->rows - 1);
}

double
sky_mesh_bump(struct sky_mesh *mesh)
{
	double *residuals = spare_of(mesh), plane[3] = {0}, scatter = 0, bump = 0;
	struct sky_plane_fit fit = fit_levels(mesh, plane, INFINITY, residuals);

	for (int round = 0; round < BUMP_ROUNDS; round++) {
		sky_plane_solve(&fit, plane);
		fit_levels(mesh, plane, INFINITY, residuals);
		for (size_t cell = 0; cell < cell_count(mesh); cell++)
			residuals[cell] = fabs(residuals[cell]);
		scatter = 1.4826 * sky_median(residuals, cell_count(mesh));
		fit = fit_levels(mesh, plane, scatter, residuals);
	}
	/* What is removed is the filtered level, but it is the raw one that shows a peak. */
	for (int64_t cell = 0; cell < mesh->columns * mesh->rows; cell++)
		if (!is_corner(mesh, cell) &&
		    residuals[cell] + mesh->raw_levels[cell] - mesh->levels[cell] >
		            BUMP_SCATTERS * scatter)
			bump = fmax(bump, residuals[cell]);
	return bump;
}

double
sky_mesh_variance_scale(struct sky_mesh *mesh, const struct sky_mesh *variances)
{
	double *ratios = spare_of(mesh);
	size_t count = 0;

	for (size_t cell = 0; cell < cell_count(mesh); cell++)
		if (variances->levels[cell] > 0 && mesh->noises[cell] > 0)
			ratios[count++] =
				mesh->noises[cell] * mesh->noises[cell] / variances->levels[cell];
	return count > 0 ? sky_median(ratios, count) : 1;
}
