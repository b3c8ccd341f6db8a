#include "sky/map/stars.h"

#include <stdlib.h>

#ifdef HAVE_SEP
#include <sep.h>
#endif

static int
compare_stars(const void *left, const void *right)
{
	const struct sky_star *a = left, *b = right;

	return a->flux != b->flux ? (a->flux < b->flux ? 1 : -1) : (a->x > b->x) - (a->x < b->x);
}

static void
order_stars(struct buffer *stars)
{
	if (stars->size > 0)
		qsort(stars->data, BUFFER_COUNT(stars, struct sky_star), sizeof(struct sky_star),
		      compare_stars);
	stars->size = size_min(stars->size, SKY_STARS_MAX * sizeof(struct sky_star));
}

int
sky_stars_add(struct buffer *stars, const struct kv_header *header, const struct kv_record *record,
              struct error *err)
{
	struct kv_batch batch = {0};
	const int status = kv_decode(&batch, header, record, err);

	for (size_t row = 0; status == 0 && row < batch.rows; row++) {
		const struct sky_star star = {
			kv_doubles(&batch, 0)[row], kv_doubles(&batch, 1)[row],
			kv_doubles(&batch, 2)[row], kv_doubles(&batch, 3)[row],
			kv_doubles(&batch, 4)[row], NAN};

		if (isfinite(star.x + star.y + star.position_error + star.flux) && star.flux > 0)
			buffer_append(stars, &star, sizeof star);
	}
	kv_batch_free(&batch);
	order_stars(stars);
	return status < 0 ? -1 : buffer_check(stars, err);
}

#ifdef HAVE_SEP

enum { PIXELS_MIN = 5, THRESHOLD_TRIES = 4, WIDTH_STARS = 50, SUBPIXELS = 5 };
static const double THRESHOLD_NOISES = 2.5;
static const float SPIKE_NOISES = 5, SPIKE_SHARE = 0.45F; /* of a pixel, in its four neighbours */

/* In units of the stars' own sigma, so that images of any seeing lose the same share. */
static const double APERTURE_SIGMAS = 5.5, CORE_SIGMAS = 2.5, RING_SIGMAS = 11;

static const double SIGNAL_MIN = 8; /* in units of its error, for the core of a star */

enum { SKY, NEAR_STAR, BAD }; /* the mask; SEP heeds only the last */

struct finder {
	sep_image image;
	unsigned char *mask;
	sep_catalog *catalog;
	double sigma, saturation;
};

/* Hot pixels and many cosmic rays are sharper than any star, and would add to the flux of one. */
static void
remove_spikes(const struct sky_raster *raster, float noise)
{
	for (int64_t y = 1; y < raster->height - 1; y++) {
		float *row = sky_row(raster, y);

		for (int64_t x = 1; x < raster->width - 1; x++) {
			if (!(row[x] > SPIKE_NOISES * noise))
				continue;
			const float around = row[x - 1] + row[x + 1] + row[x - raster->stride] +
			                     row[x + raster->stride];
			row[x] = around < SPIKE_SHARE * row[x] ? around / 4 : row[x];
		}
	}
}

/* SEP takes a mask in place of NaN.  The padding of the rows is masked with the rest. */
static int
prepare(struct finder *finder, struct sky_exposure *exposure, struct error *err)
{
	const struct sky_raster *raster = &exposure->pixels;
	const size_t count = (size_t)raster->stride * (size_t)raster->height;
	unsigned char *mask = buffer_array(&exposure->rows, count, 1);

	if (mask == NULL)
		return error_memory(err);
	remove_spikes(raster, (float)exposure->noise);
	for (size_t i = 0; i < count; i++) {
		mask[i] = isnan(raster->pixels[i]) != 0 ? BAD : SKY;
		raster->pixels[i] = mask[i] ? 0 : raster->pixels[i];
	}
	finder->mask = mask;
	finder->image = (sep_image){.data = raster->pixels,
	                            .mask = mask,
	                            .maskthresh = NEAR_STAR + 0.5,
	                            .dtype = SEP_TFLOAT,
	                            .mdtype = SEP_TBYTE,
	                            .w = raster->stride,
	                            .h = raster->height,
	                            .noiseval = exposure->noise,
	                            .noise_type = SEP_NOISE_STDDEV};
	return 0;
}

/* A nebula may give SEP more pixels than it can hold; then only brighter ones are taken. */
static int
extract(struct finder *finder, struct error *err)
{
	char text[512];
	int status = 0;

	for (int try = 0; try < THRESHOLD_TRIES; try++)
		if ((status = sep_extract(&finder->image, (float)(THRESHOLD_NOISES * pow(4, try)),
		                          SEP_THRESH_REL, PIXELS_MIN, NULL, 0, 0, SEP_FILTER_CONV,
		                          1, 1, 0, 1, &finder->catalog)) == 0)
			return 0;
	finder->catalog = NULL;
	sep_get_errmsg(status, text);
	return error_set(err, "SEP cannot find its stars (%s)", text);
}

static void
list_detections(const sep_catalog *catalog, struct buffer *stars)
{
	for (int i = 0; i < catalog->nobj; i++) {
		const struct sky_star star = {catalog->x[i],    catalog->y[i], NAN,
		                              catalog->flux[i], NAN,           catalog->peak[i]};

		if (star.flux > 0 && catalog->a[i] < 4 * catalog->b[i])
			buffer_append(stars, &star, sizeof star);
	}
	order_stars(stars);
}

/* The stars' median sigma, each taken as a Gaussian with its flux and its peak. */
static double
typical_sigma(const struct sky_star *stars, size_t count)
{
	double sigmas[WIDTH_STARS];

	count = size_min(count, WIDTH_STARS);
	for (size_t i = 0; i < count; i++)
		sigmas[i] = sqrt(stars[i].flux / (2 * M_PI * stars[i].peak));
	return fmax(sky_median(sigmas, count), 0.7);
}

/*
 * The header's level; or without one the highest peak, if several stars share that.  Where most
 * do, they must differ in flux: a model may have many equal stars.
 */
static double
find_saturation(const struct sky_star *stars, size_t count, double stated)
{
	double highest = 0, least = INFINITY, most = 0;
	size_t sharing = 0;

	for (size_t i = 0; i < count; i++)
		highest = fmax(highest, stars[i].peak);
	for (size_t i = 0; i < count; i++) {
		if (!(stars[i].peak > 0.998 * highest))
			continue;
		sharing++;
		least = fmin(least, stars[i].flux);
		most = fmax(most, stars[i].flux);
	}
	const bool is_limit = sharing > 2 && (2 * sharing < count || most > 1.5 * least);
	return 0.9 * fmin(stated, is_limit ? highest : INFINITY);
}

static struct sky_box
box_round(const sep_image *image, double x, double y, double reach)
{
	return sky_box_meet((struct sky_box){0, 0, image->w, image->h},
	                    (struct sky_box){llround(x - reach), llround(y - reach),
	                                     llround(x + reach) + 1, llround(y + reach) + 1});
}

static void
mark_stars(const struct finder *finder)
{
	for (int star = 0; star < finder->catalog->nobj; star++) {
		const struct sky_box box =
			box_round(&finder->image, finder->catalog->x[star],
		                  finder->catalog->y[star], APERTURE_SIGMAS * finder->sigma * 0.8);

		for (int64_t y = box.y0; y < box.y1; y++)
			for (unsigned char *at = finder->mask + y * finder->image.w + box.x0,
			                   *end = at + (box.x1 - box.x0);
			     at < end; at++)
				*at = *at == BAD ? BAD : NEAR_STAR;
	}
}

/* The mean of a ring, less its sources.  The mesh gives the mode, which lies a little lower. */
static double
sky_around(const struct finder *finder, double x, double y)
{
	const sep_image *image = &finder->image;
	const double inner = APERTURE_SIGMAS * finder->sigma, outer = RING_SIGMAS * finder->sigma;
	const struct sky_box box = box_round(image, x, y, outer);
	double sum = 0, count = 0;

	for (int64_t j = box.y0; j < box.y1; j++) {
		for (int64_t i = box.x0; i < box.x1; i++) {
			const double value = ((const float *)image->data)[j * image->w + i];
			const double square = ((double)i - x) * ((double)i - x) +
			                      ((double)j - y) * ((double)j - y);
			const bool counts = square > inner * inner && square < outer * outer &&
			                    fabs(value) < 3 * image->noiseval &&
			                    finder->mask[j * image->w + i] == SKY;

			sum += counts ? value : 0;
			count += counts;
		}
	}
	return count > 0 ? sum / count : 0;
}

static bool
measure(const struct finder *finder, struct sky_star *star)
{
	const double sigma = finder->sigma;
	double x, y, core, error, area;
	short flags, core_flags;
	int rounds;

	if (sep_windowed(&finder->image, star->x, star->y, sigma, SUBPIXELS, 0, &x, &y, &rounds,
	                 &flags) != 0 ||
	    !(hypot(x - star->x, y - star->y) < 2 * sigma) ||
	    sep_sum_circle(&finder->image, x, y, CORE_SIGMAS * sigma, 0, SUBPIXELS, 0, &core,
	                   &error, &area, &core_flags) != 0 ||
	    (core_flags & SEP_APER_TRUNC) != 0 || !(core > SIGNAL_MIN * error))
		return false;
	/* A bad pixel in the core may move the centre by a good part of a pixel. */
	const bool is_whole = (core_flags & SEP_APER_HASMASKED) == 0;
	*star = (struct sky_star){x,    y,   is_whole ? sigma * error / core : sigma / 4,
	                          core, NAN, star->peak};
	if (sep_sum_circle(&finder->image, x, y, APERTURE_SIGMAS * sigma, 0, SUBPIXELS, 0, &core,
	                   &error, &area, &flags) == 0 &&
	    core > 0 && is_whole && (flags & SEP_APER_TRUNC) == 0 &&
	    star->peak < finder->saturation) {
		star->flux = core - area * sky_around(finder, x, y);
		star->flux_error = 1.2 * error; /* with that of the ring */
	}
	return true;
}

int
sky_find_stars(struct sky_exposure *exposure, const struct sky_image *image, struct kv_batch *batch,
               struct error *err)
{
	struct finder finder = {0};
	struct buffer found = {0};

	if (exposure->state != SKY_USED)
		return 0;
	if (prepare(&finder, exposure, err) < 0 || extract(&finder, err) < 0)
		return error_at(err, "%s", image->pixels.file);
	if (finder.catalog == NULL)
		return 0;
	list_detections(finder.catalog, &found);
	struct sky_star *stars = BUFFER_ITEMS(&found, struct sky_star);
	const size_t count = BUFFER_COUNT(&found, struct sky_star);
	finder.sigma = typical_sigma(stars, count);
	mark_stars(&finder);
	sep_catalog_free(finder.catalog);
	finder.saturation =
		find_saturation(stars, count, image->saturation - image->bias - exposure->sky);
	for (size_t i = 0; i < count; i++) {
		if (!measure(&finder, &stars[i]))
			continue;
		kv_add_real(batch, stars[i].x);
		kv_add_real(batch, stars[i].y);
		kv_add_real(batch, stars[i].position_error);
		kv_add_real(batch, stars[i].flux);
		kv_add_real(batch, stars[i].flux_error);
	}
	const int status = buffer_check(&found, err);
	buffer_free(&found);
	return status;
}

#else

int
sky_find_stars(struct sky_exposure *exposure, const struct sky_image *image, struct kv_batch *batch,
               struct error *err)
{
	(void)exposure, (void)image, (void)batch;
	return error_set(
		err,
		"--align and --match-flux need SEP; install libsep-dev and build Sluice again");
}

#endif
