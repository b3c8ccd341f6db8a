#include "kde/output/picture.h"

#include <math.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/output.h"
#include "image/formats/picture.h"

struct colour_scale
kde_natural_scale(const struct raster_view *view)
{
	float low = 0, high = 0;

	for (size_t i = 0; i < view->bands * view->width * view->height; i++) {
		if (isfinite(view->values[i])) {
			low = view->values[i] < low ? view->values[i] : low;
			high = view->values[i] > high ? view->values[i] : high;
		}
	}
	if (low < 0)
		return (struct colour_scale){PALETTE_BALANCE, STRETCH_LINEAR, fminf(low, -high),
		                             fmaxf(-low, high)};
	return (struct colour_scale){PALETTE_EMBER, STRETCH_SQRT, 0, high > 0 ? high : 1};
}

void
kde_clear_zeros(struct raster_view *view)
{
	for (size_t i = 0; i < view->width * view->height; i++)
		view->values[i] = view->values[i] == 0 ? NAN : view->values[i];
}

static void
format_place(struct buffer *text, const struct raster_source *source)
{
	const struct raster_grid *grid = &source->grid;
	const double transform[] = {grid->west, grid->cell, 0, raster_north(grid), 0, -grid->cell};

	buffer_text(text, "<PAMDataset>\n");
	if (source->wkt != NULL)
		buffer_printf(text, "  <SRS><![CDATA[%s]]></SRS>\n", source->wkt);
	for (size_t i = 0; i < COUNT_OF(transform); i++) {
		buffer_text(text, i == 0 ? "  <GeoTransform>" : ", ");
		buffer_double(text, transform[i]);
	}
	buffer_text(text, "</GeoTransform>\n</PAMDataset>\n");
}

static int
write_place(const char *path, const struct raster_source *source, struct error *err)
{
	struct buffer name = {0}, text = {0};
	struct output *out = NULL;
	int status = -1;

	buffer_printf(&name, "%s.aux.xml", path);
	const char *sibling = buffer_string(&name);
	format_place(&text, source);
	if (buffer_check(&name, err) == 0 && buffer_check(&text, err) == 0 &&
	    (out = output_open(sibling, err)) != NULL)
		status = output_close(out, output_write(out, text.data, text.size, err), err);
	buffer_free(&name);
	buffer_free(&text);
	return status;
}

static int
write_view(const char *path, struct raster_view *view, struct error *err)
{
	const struct colour_scale scale = kde_natural_scale(view);
	const struct picture picture = {
		view->width, view->height, PICTURE_RGBA,
		memory_zeros(view->width * view->height, PICTURE_RGBA, err)};

	if (picture.pixels == NULL)
		return -1;
	kde_clear_zeros(view);
	picture_paint(picture.pixels, view->values, view->width * view->height, &scale);
	const int status = picture_write_png(path, &picture, err);
	free(picture.pixels);
	return status;
}

int
kde_write_png(const char *path, const struct raster_source *source, struct error *err)
{
	struct raster_view view = {.side_max = RASTER_SIDE_MAX};
	const bool failed =
		raster_view_fill(&view, source, err) < 0 || write_view(path, &view, err) < 0;

	raster_view_free(&view);
	return failed ? -1 : write_place(path, source, err);
}
