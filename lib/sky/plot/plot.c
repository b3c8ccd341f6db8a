#include "sky/plot/plot.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sky/fits/names.h"
#include "sky/numbers.h"
#include "sky/plot/axes.h"

enum { BANDS = 3, PAGE_SIDE_MAX = 1024, BARE_SIDE_MAX = 8192, CAPTION_MAX = 256 };
enum kind { IMAGE, WEIGHT, DEPTH };

/* Black lies a little under the sky, and white far enough above it for the noise to stay dark. */
static const double NOISES_BELOW = 1, NOISES_ABOVE_MIN = 100, NOISES_ABOVE_MAX = 200;

static struct colour_scale
natural_scale(double sky, double noise, double bright)
{
	const double span = noise > 0 ? fmin(fmax(bright - sky, NOISES_ABOVE_MIN * noise),
	                                     NOISES_ABOVE_MAX * noise)
	                              : bright - sky;

	return (struct colour_scale){PALETTE_GREY, STRETCH_ASINH, sky - NOISES_BELOW * noise,
	                             sky + (span > 0 ? span : fmax(fabs(sky), 1))};
}

static void
write_caption(const struct sky_preview *preview, char caption[CAPTION_MAX])
{
	const struct sky_point middle = {(double)(preview->hdu->width - 1) / 2,
	                                 (double)(preview->hdu->height - 1) / 2};
	const struct sky_frame *frame = sky_wcs_frame(preview->wcs);
	struct sky_direction center;
	double longitude, latitude;

	sky_wcs_to_sky(preview->wcs, &middle, 1, &center);
	sky_to_frame(frame, center, &longitude, &latitude);
	snprintf(caption, CAPTION_MAX, "centre %.4f°, %+.4f° (%s); %.3g″ a pixel", longitude,
	         latitude,
	         SKY_SYSTEM_NAMES[frame->system == SKY_FK4_NO_E ? SKY_FK4 : frame->system],
	         sky_wcs_scale(preview->wcs, middle) / SKY_ARCSECOND);
}

/* A page with either a map or a picture. */
static int
draw_page(const struct plot_request *request, const struct sky_preview *preview,
          struct chart_map *map, const struct picture *picture, struct error *err)
{
	const struct sky_axes axes = sky_choose_axes(preview);
	const struct chart_extent extent = axes.extent;
	struct chart *chart = chart_open(&request->page, 1, 1, err);

	if (chart == NULL)
		return -1;
	chart_panel(chart, &axes.panel);
	if (map != NULL) {
		map->extent = extent;
		chart_map(chart, map);
	} else {
		chart_picture(chart, picture,
		              (struct chart_extent){extent.x_first, extent.x_last, extent.y_last,
		                                    extent.y_first});
	}
	if (axes.needs_lines)
		sky_draw_lines(chart, preview);
	return chart_close(chart, 0, err);
}

static int
draw_shades(const struct plot_request *request, const struct sky_preview *preview, enum kind kind,
            struct error *err)
{
	const struct colour_scale scale =
		kind == IMAGE ? natural_scale(preview->sky, preview->noise, preview->bright)
			      : (struct colour_scale){PALETTE_OCEAN, STRETCH_LINEAR, 0, 0};
	char unit[CARD_BYTES];

	sky_cards_text(&preview->hdu->header, "BUNIT", unit);
	struct chart_map map = {.width = (size_t)preview->width,
	                        .height = (size_t)preview->height,
	                        .values = preview->values,

	                        .scale = plot_scale(request, scale),
	                        .label = kind == IMAGE    ? unit
	                                 : kind == WEIGHT ? "inverse variance"
	                                                  : "inputs"};
	return request->bare ? plot_map(request, &(struct chart_panel){0}, &map, err)
	                     : draw_page(request, preview, &map, NULL, err);
}

static bool
share_grid(const struct sky_preview *a, const struct sky_preview *b)
{
	if (a->hdu->width != b->hdu->width || a->hdu->height != b->hdu->height)
		return false;
	for (int corner = 0; a->wcs != NULL && b->wcs != NULL && corner < 4; corner++) {
		const struct sky_point from = {(double)a->hdu->width * (corner & 1 ? 0.75 : 0.25),
		                               (double)a->hdu->height * (corner & 2 ? 0.75 : 0.25)};
		struct sky_point to = from;

		sky_wcs_transfer(a->wcs, b->wcs, &to, 1);
		if (hypot(to.x - from.x, to.y - from.y) > 0.5)
			return false;
	}
	return true;
}

/*
 * Stretch the mean of the bands and keep their ratios, as Lupton and others (2004) do, so that a
 * star has one colour from its core to its wings.
 */
static void
paint_pixel(const struct sky_preview *bands, int64_t index, const struct colour_scale *scale,
            uint8_t *rgb)
{
	double light[BANDS], mean = 0, most = 0;

	for (int band = 0; band < BANDS; band++) {
		light[band] = fmax(bands[band].values[index] - bands[band].sky - scale->low, 0);
		mean += light[band] / BANDS;
		most = fmax(most, light[band]);
	}
	const double gain =
		most > 0 ? fmin(palette_scale_place(scale, scale->low + mean) / mean, 1 / most) : 0;
	for (int band = 0; band < BANDS; band++)
		rgb[band] = (uint8_t)lround(UINT8_MAX * gain * light[band]);
}

static int
draw_colours(const struct plot_request *request, const struct sky_preview *bands, struct error *err)
{
	const int64_t width = bands->width, height = bands->height;
	double noise = 0, bright = 0;

	for (int band = 0; band < BANDS; band++) {
		if (!share_grid(bands, &bands[band]))
			return error_set(
				err, "%s: is not on the grid of %s; co-add it with that as --grid",
				request->names[band], request->names[0]);
		noise += bands[band].noise / BANDS;
		bright += (bands[band].bright - bands[band].sky) / BANDS;
	}
	const struct colour_scale scale = plot_scale(request, natural_scale(0, noise, bright));
	const struct picture picture = {(size_t)width, (size_t)height, PICTURE_RGB,
	                                memory_zeros((size_t)(width * height), PICTURE_RGB, err)};
	if (picture.pixels == NULL)
		return -1;
	for (int64_t y = 0; y < height; y++)
		for (int64_t x = 0; x < width; x++)
			paint_pixel(bands, y * width + x, &scale,
			            picture.pixels + PICTURE_RGB * ((height - 1 - y) * width + x));
	const int status = request->bare ? picture_write_png(request->page.path, &picture, err)
	                                 : draw_page(request, bands, NULL, &picture, err);
	free(picture.pixels);
	return status;
}

static int
draw(struct plot_request request, const struct sky_preview *previews, enum kind kind, size_t count,
     struct error *err)
{
	char object[CARD_BYTES], caption[CAPTION_MAX];

	sky_cards_text(&previews->hdu->header, "OBJECT", object);
	if (request.page.title == NULL)
		request.page.title = object[0] != '\0' ? object : sky_base_name(request.names[0]);
	if (previews->wcs != NULL) {
		write_caption(previews, caption);
		request.page.caption = caption;
	}
	return count == BANDS ? draw_colours(&request, previews, err)
	                      : draw_shades(&request, previews, kind, err);
}

/* Several files are the tiles of one image, or else three bands.  Returns how many images, or -1.
 */
static int
open_previews(struct sky_preview *previews, struct paths files, enum kind kind, struct error *err)
{
	static const char *const extensions[] = {NULL, "WEIGHT", "DEPTH"};
	const int status = sky_preview_open(previews, files, extensions[kind], err);

	if (status != 0)
		return status > 0 ? 1 : -1;
	if (files.count != BANDS || kind != IMAGE) {
		const struct error found = *err;

		return error_misuse(
			err,
			"%.1500s; give one FITS image, its tiles, or three for red, green and blue",
			found.text);
	}
	sky_preview_free(previews);
	*previews = (struct sky_preview){0};
	for (size_t i = 0; i < BANDS; i++)
		if (sky_preview_open(&previews[i], (struct paths){files.names + i, 1}, NULL, err) <=
		    0)
			return -1;
	return BANDS;
}

enum plot_answer
sky_plot(const struct plot_request *request, struct error *err)
{
	static const char *const kinds[] = {"image", "weight", "depth", NULL};
	struct sky_preview previews[BANDS] = {0};

	if (!sky_fits_starts(request->head, request->head_size))
		return PLOT_NOT_MINE;
	const int kind = plot_choose_kind(request, kinds, err);
	const int count =
		kind < 0 ? -1 : open_previews(previews, request->files, (enum kind)kind, err);
	int status = count > 0 ? 0 : -1;
	for (int i = 0; status == 0 && i < count; i++)
		status = sky_preview_read(&previews[i],
		                          request->bare ? BARE_SIDE_MAX : PAGE_SIDE_MAX, err);
	if (status == 0)
		status = draw(*request, previews, (enum kind)kind, (size_t)count, err);
	for (size_t i = 0; i < BANDS; i++)
		sky_preview_free(&previews[i]);
	return status < 0 ? PLOT_FAILED : PLOT_DREW;
}
