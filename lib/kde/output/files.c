#include "kde/output/files.h"

#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/io.h"
#include "image/formats/esri.h"
#include "image/formats/geotiff.h"
#include "image/formats/picture.h"
#include "kde/crs.h"
#include "kde/output/picture.h"
#include "table/result.h"

/* What a tile of zeros takes in a GeoTIFF, with its entry in the directory. */
enum { EMPTY_TILE_BYTES = 100 };

int
kde_format_of(const char *path, struct error *err)
{
	static const struct {
		const char *ending;
		enum kde_format format;
	} known[] = {{".tif", KDE_GEOTIFF}, {".tiff", KDE_GEOTIFF}, {".flt", KDE_ESRI},
	             {".asc", KDE_ESRI},    {".png", KDE_PNG},      {".tsv", KDE_TABLE},
	             {".csv", KDE_TABLE},   {".txt", KDE_TABLE}};
	const char *dot = path != NULL ? strrchr(path, '.') : NULL;

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (io_has_ending(path, known[i].ending))
			return (int)known[i].format;
	if (dot == NULL || strchr(dot, '/') != NULL)
		return KDE_TABLE;
	return error_misuse(err,
	                    "%s: the ending must be .tif, .flt, .asc, .png, .tsv or .csv; for a "
	                    "stream give --partial",
	                    path);
}

/* The bytes that a new file at `path` may take; a great many if that cannot be told. */
static double
free_bytes(const char *path)
{
	char *copy = strdup(path);
	struct stat status;
	struct statvfs disk;
	const bool exists = stat(path, &status) == 0;
	const bool known = copy != NULL && (!exists || S_ISREG(status.st_mode)) &&
	                   statvfs(exists ? path : dirname(copy), &disk) == 0 && disk.f_blocks > 0;

	free(copy);
	return known ? (double)disk.f_bavail * (double)disk.f_frsize : 1e30;
}

int
kde_check_room(const char *path, const struct raster_grid *grid, struct error *err)
{
	const int format = kde_format_of(path, err);
	const double cells = (double)grid->columns * (double)grid->rows;
	const double least =
		format == KDE_ESRI ? cells * 4 : cells / RASTER_TILE_CELLS * EMPTY_TILE_BYTES;

	if (format < 0 || format == KDE_TABLE)
		return format < 0 ? -1 : 0;
	if (format == KDE_PNG && cells > PICTURE_PIXELS_MAX)
		return error_misuse(
			err,
			"%s: a grid of %zu by %zu cells is too large for a PNG, which takes %d; "
			"write a .tif, or give a larger --cell",
			path, grid->columns, grid->rows, PICTURE_PIXELS_MAX);
	if (least > free_bytes(path))
		return error_set(
			err,
			"%s: a grid of %zu by %zu cells is too large: it needs %.4g GB, and %.4g "
			"GB are free; give a larger --cell or a smaller --extent",
			path, grid->columns, grid->rows, least / 1e9, free_bytes(path) / 1e9);
	return 0;
}

static int
write_row(struct result *table, const struct raster_grid *grid, struct raster_strip strip,
          size_t row, struct error *err)
{
	for (size_t left = 0; left < grid->columns; left += RASTER_TILE) {
		const double *tile = strip.tiles[left / RASTER_TILE];

		for (size_t x = 0; tile != NULL && x < RASTER_TILE; x++) {
			const double value = tile[row % RASTER_TILE * RASTER_TILE + x];

			if (value == 0)
				continue;
			result_double(table, raster_x(grid, left + x));
			result_double(table, raster_y(grid, row));
			result_double(table, value);
			if (result_end_row(table, err) < 0)
				return -1;
		}
	}
	return 0;
}

static int
write_table(const char *path, const struct raster_source *source, struct error *err)
{
	struct result *table = result_open(path, "x y density", err);
	struct raster_strip strip = {0};
	int status = table != NULL ? 0 : -1;

	for (size_t row = 0; status == 0 && row < source->grid.rows; row++) {
		if (row % RASTER_TILE == 0)
			status = source->next(source->context, &strip, err);
		if (status == 0)
			status = write_row(table, &source->grid, strip, row, err);
	}
	return result_close(table, status, err);
}

int
kde_write_raster(const char *path, const struct raster_source *source, struct error *err)
{
	const int format = kde_format_of(path, err);
	struct raster_source named = *source;
	char *wkt = NULL;

	if (format == KDE_TABLE)
		return write_table(path, source, err);
	if (format == KDE_GEOTIFF)
		return geotiff_write(path, source, err);
	if (format < 0 ||
	    (source->grid.epsg != 0 && (wkt = kde_crs_text(source->grid.epsg, err)) == NULL))
		return -1;
	named.wkt = wkt;
	const int status = format == KDE_PNG ? kde_write_png(path, &named, err)
	                                     : esri_write(path, &named, err);
	free(wkt);
	return status;
}

int
kde_read_raster(const char *path, struct raster_view *view, struct error *err)
{
	char head[4];
	const int fd = io_open(path, err);

	if (fd < 0)
		return -1;
	const ssize_t size = io_size(fd) < 0
	                             ? error_set(err, "%s: a raster must be a file", io_name(path))
	                             : io_read(fd, head, sizeof head, path, err);
	close(fd);
	if (size < 0)
		return -1;
	if (!io_has_ending(path, ".flt") && geotiff_is_tiff(head, (size_t)size))
		return geotiff_read(path, view, err);
	if (esri_read(path, view, err) < 0)
		return -1;
	if (view->wkt != NULL && (view->grid.epsg = kde_crs_identify(view->wkt, err)) < 0)
		return error_at(err, "%s", path);
	return 0;
}
