/* What kde reads besides tables: Esri rasters, GeoTIFF files, geometry and its own streams. */
#include "fuzz.h"
#include "image/formats/esri.h"
#include "image/formats/geotiff.h"
#include "kde/output/finish.h"

enum { CELLS_MAX = 1 << 22 }; /* a few bytes may stand for a vast empty grid */

static bool
is_small(const struct raster_grid *grid, size_t bands)
{
	return grid->columns * grid->rows * bands <= CELLS_MAX;
}

static void
read_raster(int (*read)(const char *, struct raster_view *, struct error *), const char *path)
{
	struct raster_view grid = {0}, cells = {.side_max = 7};
	struct error err;

	if (read(path, &grid, &err) == 0 && is_small(&grid.grid, grid.bands + 1))
		read(path, &cells, &err);
	raster_view_free(&grid);
	raster_view_free(&cells);
}

static void
read_stream(const char *path)
{
	const struct kde_task task = {.paths = {&path, 1}, .resources = {1, 1 << 20}};
	struct kde_density density = {0};
	struct raster_view view = {.side_max = 7};
	struct input first;
	struct error err;

	if (input_open(&first, path, &err) == 0 &&
	    kde_density_from_streams(&density, &first, &task,
	                             (struct kv_demand){KV_EVERYTHING, .incomplete = true},
	                             &err) == 0 &&
	    is_small(&density.spec.grid, kde_bands_count(&density.bands)))
		IGNORE_FAILURE(kde_density_to_view(&density, &view, &err));
	raster_view_free(&view);
	kde_density_free(&density);
}

static void
read_geometry(const uint8_t *data, size_t size)
{
	struct buffer outline = {0};
	struct error err;
	struct kde_area *area = NULL;

	if (kde_layer_vertices((struct table_text){(const char *)data, size}, &outline, &err) > 0)
		area = kde_area_create(&outline, size % 2, &err);
	if (area != NULL && kde_area_holds(area, (struct kde_xy){1, 1}))
		kde_area_share(area, kde_kernels, (struct kde_xy){1, 1}, 2);
	kde_area_free(area);
	buffer_free(&outline);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file("d.hdr", data, size);

	if (geotiff_is_tiff((const char *)data, size)) {
		read_raster(geotiff_read, path);
	} else if (size > 0 && data[0] == '#') {
		read_stream(path);
	} else if (size > 0 && data[0] == 'P') {
		read_geometry(data, size);
	} else {
		read_raster(esri_read, fuzz_file("d.flt", data, size));
		read_raster(esri_read, fuzz_file("d.asc", data, size));
	}
	return 0;
}
