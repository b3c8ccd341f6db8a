#include "image/raster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

int
raster_grid_size(struct raster_grid *grid, double columns, double rows, struct error *err)
{
	if (!(columns >= 1 && rows >= 1))
		return error_set(err, "a grid of %.15g by %.15g cells is empty", columns, rows);
	if (columns > RASTER_SIDE_MAX || rows > RASTER_SIDE_MAX ||
	    columns * rows > (double)RASTER_CELLS_MAX)
		return error_set(err,
		                 "a grid of %.15g by %.15g cells (%.4g GB as floats) is too large; "
		                 "the limits are %d on a side and 2^36 in all",
		                 columns, rows, columns * rows * 4e-9, RASTER_SIDE_MAX);
	grid->columns = (size_t)columns;
	grid->rows = (size_t)rows;
	return 0;
}

int
raster_grid_check(const struct raster_grid *grid, struct error *err)
{
	struct raster_grid copy = *grid;

	if (raster_grid_size(&copy, (double)grid->columns, (double)grid->rows, err) < 0)
		return -1;
	const double farthest = fmax(fabs(grid->west), fabs(grid->south));
	if (!(grid->cell >= 1e-100 && grid->cell <= 1e100) || !isfinite(grid->west + grid->south) ||
	    farthest > grid->cell * 0x1p48)
		return error_set(err, "cells of %g cannot be told apart at %g, %g", grid->cell,
		                 grid->west, grid->south);
	return 0;
}

int
raster_next_row(const struct raster_source *source, size_t row, struct raster_strip *strip,
                float *values, struct error *err)
{
	const size_t columns = source->grid.columns;

	if (row % RASTER_TILE == 0 && source->next(source->context, strip, err) < 0)
		return -1;
	for (size_t left = 0; left < columns; left += RASTER_TILE) {
		const double *tile = strip->tiles[left / RASTER_TILE];
		const size_t count = columns - left < RASTER_TILE ? columns - left : RASTER_TILE;

		for (size_t x = 0; x < count; x++)
			values[left + x] =
				tile ? (float)tile[row % RASTER_TILE * RASTER_TILE + x] : 0;
	}
	return 0;
}

int
raster_view_start(struct raster_view *view, struct error *err)
{
	const struct raster_grid *grid = &view->grid;
	const size_t longest = grid->columns > grid->rows ? grid->columns : grid->rows;

	if (raster_grid_check(grid, err) < 0)
		return -1;
	if (view->side_max == 0)
		return 0;
	view->bands += view->bands == 0;
	const size_t side = (size_t)ceil((double)view->side_max / sqrt((double)view->bands));
	view->factor = (longest + side - 1) / side;
	view->width = (grid->columns + view->factor - 1) / view->factor;
	view->height = (grid->rows + view->factor - 1) / view->factor;
	view->names = (char **)memory_zeros(view->bands, sizeof *view->names, err);
	if (view->names == NULL)
		return -1;
	view->values =
		memory_zeros(view->bands * view->width * view->height, sizeof *view->values, err);
	return view->values != NULL ? 0 : -1;
}

/* The cells that the value at `place` stands for, along a side of `count`. */
static float
covered(const struct raster_view *view, size_t place, size_t count)
{
	const size_t left = count - place * view->factor;

	return (float)(left < view->factor ? left : view->factor);
}

void
raster_view_add(struct raster_view *view, size_t band, size_t column, size_t row,
                const float *values, size_t count)
{
	float *to = view->values + (band * view->height + row / view->factor) * view->width;
	const float rows = covered(view, row / view->factor, view->grid.rows);

	for (size_t i = 0; i < count; i++) {
		if (values[i] == 0)
			continue;
		const size_t x = (column + i) / view->factor;
		to[x] += values[i] / (rows * covered(view, x, view->grid.columns));
	}
}

void
raster_view_free(struct raster_view *view)
{
	for (size_t i = 0; view->names != NULL && i < view->bands; i++)
		free(view->names[i]);
	free((void *)view->names);
	free(view->values);
	free(view->crs);
	free(view->description);
	*view = (struct raster_view){0};
}

int
raster_view_fill(struct raster_view *view, const struct raster_source *source, struct error *err)
{
	struct raster_strip strip = {0};

	view->grid = source->grid;
	view->bands = source->bands;
	view->description = strdup(source->description);
	if (raster_view_start(view, err) < 0)
		return -1;
	float *values = memory_zeros(view->grid.columns, sizeof *values, err);
	int status = values != NULL ? 0 : -1;
	for (size_t band = 0; view->values != NULL && band < view->bands; band++) {
		view->names[band] = source->names != NULL ? strdup(source->names[band]) : NULL;
		for (size_t row = 0; status == 0 && row < view->grid.rows; row++) {
			status = raster_next_row(source, row, &strip, values, err);
			raster_view_add(view, band, 0, row, values, view->grid.columns);
		}
	}
	free(values);
	return status;
}
