#include "sky/map/fill.h"

enum { SAMPLE_ROWS = 32 };

struct filled {
	int64_t index;
	float value, variance, factor;
};

static float
pixel_at(const struct sky_raster *raster, int64_t x, int64_t y)
{
	return x < 0 || y < 0 ? NAN : sky_row(raster, y)[x]; /* the other two sides are padded */
}

/* The mean of cubics along the row and the column; failing those, of lines; or NaN. */
static float
estimate(const struct sky_raster *pixels, int64_t x, int64_t y)
{
	float lines[2], cubics[2];

	for (int64_t dx = 0, dy = 1; dx < 2; dx++, dy--) {
		const float near =
			pixel_at(pixels, x - dx, y - dy) + pixel_at(pixels, x + dx, y + dy);
		const float far = pixel_at(pixels, x - 2 * dx, y - 2 * dy) +
		                  pixel_at(pixels, x + 2 * dx, y + 2 * dy);

		lines[dx] = near / 2;
		cubics[dx] = (4 * near - far) / 6;
	}
	const float *best = isnan(cubics[0]) && isnan(cubics[1]) ? lines : cubics;
	return (fminf(best[0], best[1]) + fmaxf(best[0], best[1])) / 2;
}

static float
largest_neighbour(const struct sky_raster *raster, int64_t x, int64_t y)
{
	return fmaxf(fmaxf(pixel_at(raster, x - 1, y), pixel_at(raster, x + 1, y)),
	             fmaxf(pixel_at(raster, x, y - 1), pixel_at(raster, x, y + 1)));
}

double
sky_isolated_share(const struct sky_raster *pixels)
{
	const int64_t step = pixels->height / SAMPLE_ROWS + 1;
	int64_t good = 0, isolated = 0;

	for (int64_t y = step / 2; y < pixels->height; y += step) {
		for (int64_t x = 0; x < pixels->width; x++) {
			if (!isnan(sky_row(pixels, y)[x]))
				good++;
			else if (!isnan(estimate(pixels, x, y)))
				isolated++;
		}
	}
	return isolated > 0 ? (double)isolated / (double)(good + isolated) : 0;
}

/* All values are found before any is stored, so that none is made from another. */
int
sky_fill_isolated(struct sky_exposure *exposure, struct error *err)
{
	const struct sky_raster *pixels = &exposure->pixels;
	struct buffer *found = &exposure->rows;

	found->size = 0;
	for (int64_t y = 0; y < pixels->height; y++) {
		for (int64_t x = 0; x < pixels->width; x++) {
			if (!isnan(sky_row(pixels, y)[x]))
				continue;
			const struct filled pixel = {
				y * pixels->stride + x, estimate(pixels, x, y),
				exposure->has_variances
					? largest_neighbour(&exposure->variances, x, y)
					: 1,
				exposure->has_source_noise
					? largest_neighbour(&exposure->factors, x, y)
					: 1};
			if (!isnan(pixel.value))
				buffer_append(found, &pixel, sizeof pixel);
		}
	}
	for (size_t i = 0; i < BUFFER_COUNT(found, struct filled); i++) {
		const struct filled *pixel = &BUFFER_ITEMS(found, struct filled)[i];

		pixels->pixels[pixel->index] = pixel->value;
		if (exposure->has_variances)
			exposure->variances.pixels[pixel->index] = pixel->variance;
		if (exposure->has_source_noise)
			exposure->factors.pixels[pixel->index] = pixel->factor;
	}
	return buffer_check(found, err);
}
