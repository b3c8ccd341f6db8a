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
kde_check_output(const char *path, const struct kde_spec *spec, struct error *err)
{
	const struct raster_grid *grid = &spec->grid;
	const int format = kde_format_of(path, err);
	const double cells = (double)grid->columns * (double)grid->rows;
	const double least =
		format == KDE_ESRI ? cells * 4 : cells / RASTER_TILE_CELLS * EMPTY_TILE_BYTES;

	if (format < 0 || format == KDE_TABLE)
		return format < 0 ? -1 : 0;
	if (spec->listed || (spec->grouped && format != KDE_GEOTIFF))
		return error_misuse(err,
		                    spec->listed
		                            ? "%s: the values of --at make a table, not a raster"
		                            : "%s: the bands of --by need a .tif or a table; "
		                              "kv-plot draws either",
		                    path);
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

struct listing {
	struct result *table;
	const struct kde_spec *spec;
	const struct buffer *places;
	const char *group; /* or NULL */
};

/* Every listed place gets a row.  Of a grid, cells that have no data or no density do not. */
static int
write_row(const struct listing *listing, struct raster_strip strip, size_t row, struct error *err)
{
	const struct kde_spec *spec = listing->spec;
	const bool zeros = spec->listed || spec->ratio;

	for (size_t x = 0; x < spec->grid.columns; x++) {
		const double *tile = strip.tiles[x / RASTER_TILE];
		const double value =
			tile != NULL ? tile[row % RASTER_TILE * RASTER_TILE + x % RASTER_TILE] : 0;

		if (tile == NULL && !zeros)
			x += RASTER_TILE - 1;
		if (spec->listed
		            ? row * RASTER_TILE + x >= BUFFER_COUNT(listing->places, struct kde_xy)
		            : isnan(value) || (value == 0 && !zeros))
			continue;
		const struct kde_xy place = kde_cell_place(spec, listing->places, x, row);
		result_double(listing->table, place.x);
		result_double(listing->table, place.y);
		result_double(listing->table, value);
		if (listing->group != NULL)
			result_text(listing->table, listing->group);
		if (result_end_row(listing->table, err) < 0)
			return -1;
	}
	return 0;
}

static int
write_table(const char *path, const struct kde_spec *spec, const struct buffer *places,
            const struct raster_source *source, struct error *err)
{
	static const char *const headers[2][2] = {{"x y density", "x y density group"},
	                                          {"x y ratio", "x y ratio group"}};
	struct listing listing = {result_open(path, headers[spec->ratio][spec->grouped], err), spec,
	                          places};
	struct raster_strip strip = {0};
	int status = listing.table != NULL ? 0 : -1;

	for (size_t i = 0; status == 0 && i < source->bands * source->grid.rows; i++) {
		const size_t row = i % source->grid.rows;

		listing.group = source->names != NULL ? source->names[i / source->grid.rows] : NULL;
		if (row % RASTER_TILE == 0)
			status = source->next(source->context, &strip, err);
		if (status == 0)
			status = write_row(&listing, strip, row, err);
	}
	return result_close(listing.table, status, err);
}

int
kde_write_raster(const char *path, const struct kde_spec *spec, const struct buffer *places,
                 const struct raster_source *source, struct error *err)
{
	const int format = kde_format_of(path, err);
	const bool by_code = format == KDE_GEOTIFF && spec->crs.epsg != 0;
	struct raster_source named = *source;
	char *wkt = NULL;

	if (format == KDE_TABLE)
		return write_table(path, spec, places, source, err);
	if (format < 0 || (kde_crs_known(&spec->crs) && !by_code &&
	                   (wkt = kde_crs_esri(&spec->crs, err)) == NULL))
		return -1;
	named.wkt = wkt;
	const int status = (format == KDE_GEOTIFF ? geotiff_write
	                    : format == KDE_PNG   ? kde_write_png
	                                          : esri_write)(path, &named, err);
	free(wkt);
	return status;
}

int
kde_read_raster(const char *path, struct raster_view *view, struct kde_crs *crs, struct error *err)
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
	const bool tiff = !io_has_ending(path, ".flt") && geotiff_is_tiff(head, (size_t)size);
	if ((tiff ? geotiff_read : esri_read)(path, view, err) < 0)
		return -1;
	if (view->crs == NULL || kde_crs_parse(view->crs, crs, err) == 0)
		return 0;
	err->kind = ERROR_DATA;
	return error_at(err, "%s", path);
}
