#include "sky/map/resample.h"

#include "base/cpu.h"
#include "sky/map/drizzle.h"
#include "sky/wcs/footprint.h"

/* Where a grid pixel spans more image pixels than this, only their areas matter. */
enum { SAMPLES_MAX = 8 };

/* In image pixels: samples that are farther apart would miss the flux of a star. */
static const double GAP_MAX = 1.6;

/* A block whose pixels differ more than this from the nominal area gets its own variances. */
static const float AREA_DRIFT_MAX = 0.02F;

/* Relative variances that are all this near to 1 are not sent. */
static const float VARIANCE_SLACK = 1e-4F;

/* The rings of a kernel must not take a full variance below this share of the background's. */
static const float FACTOR_MIN = 0.25F;

static void
choose_kernel(struct sky_resampler *resampler)
{
	const struct sky_job *job = resampler->job;
	struct sky_warp *warp = &resampler->warp;
	const bool keeps_counts = job->solved && warp->image->conserved == SKY_COUNTS &&
	                          !warp->is_aligned && job->kernel != SKY_AREA;
	const double usual = fmax(round(sqrt(warp->area)), 1);
	const double samples =
		keeps_counts ? fmax(ceil(sky_widest_gap(warp) / GAP_MAX), usual) : usual;
	enum sky_kernel kernel = job->solved ? (enum sky_kernel)job->kernel : SKY_BILINEAR;

	if (samples > SAMPLES_MAX)
		kernel = SKY_AREA;
	/* Every kernel then gives the pixel itself; this one loses no edge and spreads no blank. */
	if (resampler->warp.is_aligned)
		kernel = SKY_NEAREST;
	if (kernel != resampler->kernel || resampler->taps.count == 0)
		sky_taps_make(&resampler->taps, kernel == SKY_AREA ? SKY_NEAREST : kernel);
	resampler->kernel = kernel;
	resampler->is_stretched = samples > SAMPLES_MAX && usual <= SAMPLES_MAX;
	resampler->samples = kernel == SKY_AREA ? 1 : (int)samples;
	if (kernel != SKY_AREA && resampler->exposure.has_variances)
		sky_take_largest(&resampler->exposure.variances, resampler->taps.count);
}

static void
fill_entry(struct sky_resampler *resampler, const struct sky_image *image)
{
	const struct sky_exposure *exposure = &resampler->exposure;
	const double area = resampler->warp.area;
	const double factor = image->scale * (image->conserved == SKY_BRIGHTNESS ? 1 : area);
	const double removed = resampler->job->method == SKY_MESH ? exposure->sky : 0;
	struct sky_entry *entry = &resampler->entry;

	entry->state = exposure->state;
	entry->sky = exposure->sky * image->scale;
	entry->noise = exposure->noise * image->scale;
	entry->weight_scale = exposure->weight_scale;
	entry->bump = exposure->bump;
	entry->variance = exposure->variance * factor * factor;
	entry->gain = image->gain * area / factor;
	entry->saturation = (image->saturation - image->bias - removed) * factor - image->plane[0];
}

int
sky_resampler_load(struct sky_resampler *resampler, const struct sky_job *job,
                   const struct sky_image *image, struct error *err)
{
	resampler->job = job;
	resampler->entry = (struct sky_entry){.state = SKY_SKIPPED,
	                                      .hdu = image->pixels.hdu,
	                                      .sky = NAN,
	                                      .noise = NAN,
	                                      .scale = image->scale,
	                                      .weight_scale = NAN,
	                                      .bump = NAN,
	                                      .variance = NAN,
	                                      .gain = NAN,
	                                      .exposure = image->exposure,
	                                      .date = image->date,
	                                      .saturation = NAN,
	                                      .file = image->pixels.file};
	if (sky_warp_start(&resampler->warp, &job->grid, image, err) < 0 ||
	    sky_exposure_load(&resampler->exposure, job, image, resampler->warp.image_wcs, err) < 0)
		return -1;
	choose_kernel(resampler);
	fill_entry(resampler, image);
	return 0;
}

void
sky_resampler_free(struct sky_resampler *resampler)
{
	sky_exposure_free(&resampler->exposure);
	sky_warp_free(&resampler->warp);
}

static void
sample_once(struct sky_resampler *resampler, int64_t x, int64_t y, struct sky_point shift,
            struct sky_layer *layer)
{
	const struct sky_exposure *exposure = &resampler->exposure;
	struct sky_stencil *stencil = &resampler->stencil;

	sky_warp_block(&resampler->warp, x, y, shift, resampler->maps);
	sky_stencil_place(stencil, resampler->maps, &exposure->pixels, resampler->taps.count);
	sky_interpolate(resampler->source, stencil, &resampler->taps, layer->values);
	layer->has_variances = exposure->has_variances;
	for (int i = 0; exposure->has_variances && i < SKY_BLOCK_PIXELS; i++)
		layer->variances[i] = exposure->variances.pixels[stencil->first[i]];
}

ALWAYS_INLINE void
add_sample_loop(const struct sky_layer *sample, struct sky_layer *restrict sum,
                float *restrict counts)
{
	const bool has_variances = sample->has_variances;

	for (int i = 0; i < SKY_BLOCK_PIXELS; i++) {
		const float value = sample->values[i], variance = sample->variances[i];

		sum->values[i] += isnan(value) ? 0 : value;
		sum->variances[i] += isnan(value) ? 0 : has_variances ? variance : 1;
		counts[i] += isnan(value) ? 0.0F : 1.0F;
	}
}

VECTORIZED(add_sample,
           (const struct sky_layer *sample, struct sky_layer *restrict sum, float *restrict counts),
           (sample, sum, counts))

/* The mean of the good samples; each stands for its share of the image pixels underneath. */
static void
oversample(struct sky_resampler *resampler, int64_t x, int64_t y, struct sky_layer *layer)
{
	const int n = resampler->samples;
	const float pixels_per_sample = (float)resampler->warp.area / (float)(n * n);
	float *const counts = resampler->areas;

	memset(layer->values, 0, sizeof layer->values);
	memset(layer->variances, 0, sizeof layer->variances);
	memset(counts, 0, sizeof resampler->areas);
	for (int row = 0; row < n; row++) {
		for (int column = 0; column < n; column++) {
			const struct sky_point shift = {(column + 0.5) / n - 0.5,
			                                (row + 0.5) / n - 0.5};

			sample_once(resampler, x, y, shift, &resampler->sample);
			add_sample(&resampler->sample, layer, counts);
		}
	}
	for (int i = 0; i < SKY_BLOCK_PIXELS; i++) {
		layer->values[i] /= counts[i];
		layer->variances[i] /= counts[i] * counts[i] * pixels_per_sample;
	}
	layer->has_variances = true;
}

ALWAYS_INLINE void
check_variances_loop(const float *variances, bool *differ)
{
	int count = 0;

	for (int i = 0; i < SKY_BLOCK_PIXELS; i++)
		count += !(fabsf(variances[i] - 1) < VARIANCE_SLACK);
	*differ = count > 0;
}

VECTORIZED(check_variances, (const float *variances, bool *differ), (variances, differ))

static void
overlap(struct sky_resampler *resampler, int64_t x, int64_t y, struct sky_layer *layer)
{
	static const struct sky_point corners[4] = {
		{-0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}, {-0.5, 0.5}};
	const struct sky_exposure *exposure = &resampler->exposure;
	const struct sky_drizzle drizzle = {resampler->source,
	                                    exposure->has_variances ? &exposure->variances : NULL,
	                                    resampler->job->pixfrac, resampler->warp.area};

	for (int i = 0; i < 4; i++)
		sky_warp_block(&resampler->warp, x, y, corners[i], &resampler->maps[i]);
	resampler->has_traced = sky_warp_mark_bent(&resampler->warp, x, y, resampler->is_traced);
	for (int i = 0; resampler->has_traced && i < SKY_BLOCK_PIXELS; i++)
		if (resampler->is_traced[i])
			resampler->maps->x[i] = NAN;
	sky_drizzle(&drizzle, resampler->maps, layer->values, layer->variances);
	for (int i = 0; resampler->has_traced && i < SKY_BLOCK_PIXELS; i++) {
		struct sky_footprint footprint;

		if (!resampler->is_traced[i])
			continue;
		sky_trace_pixel(&resampler->warp, x + i % SKY_BLOCK, y + i / SKY_BLOCK, &footprint);
		sky_drizzle_polygon(&drizzle, footprint.corners, footprint.count, &layer->values[i],
		                    &layer->variances[i]);
		resampler->traced_areas[i] = (float)footprint.area;
	}
	layer->has_variances = true;
	if (!exposure->has_variances)
		check_variances(layer->variances, &layer->has_variances);
}

ALWAYS_INLINE void
scale_loop(float *restrict values, const float *areas, float factor)
{
	for (int i = 0; i < SKY_BLOCK_PIXELS; i++)
		values[i] *= areas != NULL ? areas[i] * factor : factor;
}

VECTORIZED(scale, (float *restrict values, const float *areas, float factor),
           (values, areas, factor))

static void
scale_by_local_area(struct sky_resampler *resampler, int64_t x, int64_t y, struct sky_layer *layer)
{
	const float *areas = resampler->areas, nominal = (float)resampler->warp.area;

	sky_warp_areas(&resampler->warp, x, y, resampler->areas);
	for (int i = 0; resampler->has_traced && i < SKY_BLOCK_PIXELS; i++)
		if (resampler->is_traced[i])
			resampler->areas[i] = resampler->traced_areas[i];
	scale(layer->values, areas, (float)resampler->warp.image->scale);
	if (!resampler->has_traced && fabsf(areas[0] / nominal - 1) < AREA_DRIFT_MAX &&
	    fabsf(areas[SKY_BLOCK_PIXELS - 1] / nominal - 1) < AREA_DRIFT_MAX)
		return;
	for (int i = 0; i < SKY_BLOCK_PIXELS; i++) {
		const float ratio = areas[i] / nominal;

		layer->variances[i] =
			(layer->has_variances ? layer->variances[i] : 1) * ratio * ratio;
		layer->values[i] = layer->variances[i] > 0 ? layer->values[i] : NAN;
	}
	layer->has_variances = true;
}

static void
subtract_plane(const struct sky_image *image, int64_t x, int64_t y, float *values)
{
	for (int row = 0; row < SKY_BLOCK; row++, values += SKY_BLOCK) {
		const double start = image->plane[0] +
		                     image->plane[1] * ((double)x - image->origin[0]) +
		                     image->plane[2] * ((double)(y + row) - image->origin[1]);

		for (int i = 0; i < SKY_BLOCK; i++)
			values[i] = (float)(values[i] - (start + image->plane[1] * i));
	}
}

static void
blank_beyond_grid(const struct sky_grid *grid, int64_t x, int64_t y, float *values)
{
	for (int64_t row = 0; row < SKY_BLOCK; row++)
		for (int64_t i = y + row < grid->height ? grid->width - x : 0; i < SKY_BLOCK; i++)
			values[row * SKY_BLOCK + i] = NAN;
}

static void
sample(struct sky_resampler *resampler, const struct sky_raster *source, int64_t x, int64_t y,
       struct sky_layer *layer)
{
	resampler->source = source;
	resampler->has_traced = false;
	if (resampler->kernel == SKY_AREA)
		overlap(resampler, x, y, layer);
	else if (resampler->samples > 1)
		oversample(resampler, x, y, layer);
	else
		sample_once(resampler, x, y, (struct sky_point){0, 0}, layer);
}

void
sky_resample(struct sky_resampler *resampler, int64_t x, int64_t y, struct sky_layer *layer)
{
	const struct sky_warp *warp = &resampler->warp;
	const struct sky_image *image = warp->image;

	layer->has_factors = resampler->exposure.has_source_noise && resampler->job->solved;
	if (layer->has_factors) {
		sample(resampler, &resampler->exposure.factors, x, y, layer);
		for (int i = 0; i < SKY_BLOCK_PIXELS; i++)
			layer->factors[i] =
				layer->values[i] > FACTOR_MIN ? layer->values[i] : FACTOR_MIN;
	}
	sample(resampler, &resampler->exposure.pixels, x, y, layer);

	if (image->conserved == SKY_BRIGHTNESS || warp->is_aligned)
		scale(layer->values, NULL, (float)image->scale);
	else if (image->conserved == SKY_FIXED_RATIO)
		scale(layer->values, NULL, (float)(image->scale * warp->area));
	else
		scale_by_local_area(resampler, x, y, layer);

	if (resampler->job->method == SKY_MATCH)
		subtract_plane(image, x, y, layer->values);
	blank_beyond_grid(warp->grid, x, y, layer->values);
}
