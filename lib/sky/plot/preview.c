#include "sky/plot/preview.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "sky/numbers.h"
#include "sky/wcs/wcs_cards.h"

enum { SAMPLES_MAX = 200000 };

static const double BRIGHT_SHARE = 0.9995;

static int64_t
find_hdu(const struct sky_contents *contents, const char *path, const char *extension,
         struct error *err)
{
	for (int64_t number = 0; number < sky_hdu_count(contents); number++) {
		const struct sky_hdu *hdu = sky_hdu_at(contents, number);

		if (extension != NULL ? hdu->width > 0 && sky_hdu_is_named(hdu, extension)
		                      : sky_hdu_is_sky(contents, number))
			return number;
	}
	for (int64_t number = 0; extension == NULL && number < sky_hdu_count(contents); number++)
		if (sky_hdu_at(contents, number)->width > 0)
			return number;
	return error_set(err, "%s: has no %s", path, extension != NULL ? extension : "image");
}

/* `sums` has room for two rows of the preview, and `pixels` for one of the image. */
static int
average_row(struct sky_preview *preview, int64_t row, float *pixels, double *sums,
            struct error *err)
{
	const int64_t factor = preview->factor, width = preview->hdu->width;
	double *counts = sums + preview->width;

	memset(sums, 0, 2 * (size_t)preview->width * sizeof *sums);
	for (int64_t y = row * factor; y < int_min((row + 1) * factor, preview->hdu->height); y++) {
		if (sky_tiles_read(&preview->tiles, y, pixels, err) < 0)
			return -1;
		for (int64_t column = 0, x = 0; x < width; column++) {
			for (const int64_t end = int_min(x + factor, width); x < end; x++) {
				sums[column] += isfinite(pixels[x]) ? pixels[x] : 0;
				counts[column] += isfinite(pixels[x]) ? 1 : 0;
			}
		}
	}
	for (int64_t column = 0; column < preview->width; column++)
		preview->values[row * preview->width + column] =
			(float)(sums[column] / counts[column]);
	return 0;
}

static int
read_values(struct sky_preview *preview, struct error *err)
{
	float *pixels = NULL;
	double *sums = NULL;
	int status = -1;

	if ((preview->values = memory_zeros((size_t)(preview->width * preview->height),
	                                    sizeof(float), err)) != NULL &&
	    (pixels = memory_zeros((size_t)preview->hdu->width, sizeof *pixels, err)) != NULL &&
	    (sums = memory_zeros(2 * (size_t)preview->width, sizeof *sums, err)) != NULL)
		status = 0;
	for (int64_t row = 0; status == 0 && row < preview->height; row++)
		status = average_row(preview, row, pixels, sums, err);
	free(pixels);
	free(sums);
	return status;
}

static int
measure(struct sky_preview *preview, struct error *err)
{
	const size_t total = (size_t)(preview->width * preview->height),
		     step = total / SAMPLES_MAX + 1;
	double *sample = memory_zeros(SAMPLES_MAX, sizeof *sample, err);
	struct random random = {0};
	size_t count = 0;

	if (sample == NULL)
		return -1;
	for (size_t start = 0; start + step <= total; start += step) {
		sample[count] = preview->values[start + random_below(&random, step)];
		count += isnan(sample[count]) ? 0 : 1;
	}
	/* Sources spoil only the upper side, so the noise comes from the lower. */
	if (count > 0) {
		preview->sky = sky_median(sample, count);
		preview->noise = preview->sky - sample[(size_t)(0.1587 * (double)count)];
		preview->bright = sample[(size_t)(BRIGHT_SHARE * (double)count)];
	}
	free(sample);
	return 0;
}

static struct sky_wcs *
find_wcs(const struct sky_hdu *hdu, const char *path)
{
	struct error ignored;
	char *text = sky_header_wcs(&hdu->header, path, true, &ignored);
	struct sky_wcs *wcs =
		text != NULL ? sky_wcs_open(text, hdu->width, hdu->height, &ignored) : NULL;

	free(text);
	return wcs;
}

int
sky_preview_open(struct sky_preview *preview, struct paths paths, const char *extension,
                 struct error *err)
{
	if (sky_tiles_open(&preview->tiles, paths, err) < 0)
		return -1;
	const int64_t number =
		find_hdu(&preview->tiles.at->contents, paths.names[0], extension, err);
	preview->hdu = &preview->tiles.hdu;
	return number < 0 ? -1 : sky_tiles_select(&preview->tiles, number, err) == 0;
}

int
sky_preview_read(struct sky_preview *preview, int64_t side_max, struct error *err)
{
	const struct sky_hdu *hdu = preview->hdu;
	const char *path = preview->tiles.at->path;

	if (hdu->planes > 1)
		return error_set(err, "%s: is a cube; extract one plane", path);
	preview->factor = (int_max(hdu->width, hdu->height) + side_max - 1) / side_max;
	preview->width = (hdu->width + preview->factor - 1) / preview->factor;
	preview->height = (hdu->height + preview->factor - 1) / preview->factor;
	preview->wcs = find_wcs(hdu, path);
	return read_values(preview, err) < 0 ? -1 : measure(preview, err);
}

void
sky_preview_free(struct sky_preview *preview)
{
	sky_tiles_free(&preview->tiles);
	sky_wcs_close(preview->wcs);
	free(preview->values);
}
