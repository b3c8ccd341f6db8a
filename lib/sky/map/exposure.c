#include "sky/map/exposure.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "sky/map/fill.h"
#include "sky/map/level.h"
#include "sky/map/source_noise.h"
#include "sky/wcs/outline.h"

enum { CHUNK_PIXELS = 1 << 15 }; /* read at once: they stay in the second-level cache */

static int
open_part(struct sky_open_file *file, const struct sky_part *part, struct error *err)
{
	if (file->fits == NULL || strcmp(sky_fits_path(file->fits), part->file) != 0) {
		sky_fits_close(file->fits);
		file->fits = NULL;
		if (sky_fingerprint(part->file, &file->fingerprint, err) < 0 ||
		    (file->fits = sky_fits_open(part->file, err)) == NULL)
			return -1;
	}
	if (file->fingerprint != part->fingerprint)
		return error_set(err, "%s: is not the file that was planned; run coadd-plan again",
		                 part->file);
	return 0;
}

/* The open file with the part's HDU selected, or NULL. */
static struct sky_fits *
select_part(struct sky_exposure *exposure, const struct sky_image *image,
            const struct sky_part *part, struct error *err)
{
	const int slot = strcmp(part->file, image->pixels.file) == 0 ? 0
	                 : part == &image->mask                      ? 2
	                                                             : 1;
	struct sky_open_file *file = &exposure->files[slot];
	struct sky_hdu *hdu = &exposure->hdu;
	int status = open_part(file, part, err) < 0
	                     ? -1
	                     : sky_fits_select(file->fits, part->hdu, hdu, err);

	if (status >= 0 && (hdu->width != image->width || hdu->height != image->height))
		status = error_set(err,
		                   "%s: HDU %" PRId64 " is not as planned; run coadd-plan again",
		                   part->file, part->hdu);
	return status < 0 ? NULL : file->fits;
}

struct cleaning {
	float bias, blank_low, blank_high;
};

ALWAYS_INLINE void
clean_loop(const float *raw, int64_t count, struct cleaning rule, float *restrict pixels)
{
	for (int64_t i = 0; i < count; i++) {
		const bool is_blank = (raw[i] >= rule.blank_low) & (raw[i] <= rule.blank_high);

		pixels[i] = (is_blank | (fabsf(raw[i]) > FLT_MAX)) ? NAN : raw[i] - rule.bias;
	}
}

VECTORIZED(clean, (const float *raw, int64_t count, struct cleaning rule, float *restrict pixels),
           (raw, count, rule, pixels))

static int
read_raster(struct sky_exposure *exposure, const struct sky_image *image,
            const struct sky_part *part, struct cleaning rule, struct sky_raster *raster,
            struct error *err)
{
	const int64_t width = image->width, step = int_max(CHUNK_PIXELS / width, 1);
	struct sky_fits *fits = select_part(exposure, image, part, err);

	if (fits == NULL || sky_raster_shape(raster, width, image->height, err) < 0)
		return -1;
	float *raw = buffer_array(&exposure->rows, (size_t)(step * width), sizeof *raw);
	if (raw == NULL)
		return error_memory(err);
	for (int64_t y = 0; y < image->height; y += step) {
		const int64_t rows = int_min(step, image->height - y);

		if (sky_fits_read(fits, y * width, rows * width, raw, err) < 0)
			return -1;
		for (int64_t row = 0; row < rows; row++)
			clean(raw + row * width, width, rule, sky_row(raster, y + row));
	}
	return 0;
}

static void
trim(struct sky_raster *raster, const int64_t edges[4])
{
	for (int64_t y = 0; y < raster->height; y++) {
		const bool whole = y < edges[2] || y >= raster->height - edges[3];
		const int64_t left = whole ? raster->width : int_min(edges[0], raster->width);

		for (int64_t x = 0; x < left; x++)
			sky_row(raster, y)[x] = NAN;
		for (int64_t x = int_max(raster->width - edges[1], left); x < raster->width; x++)
			sky_row(raster, y)[x] = NAN;
	}
}

static bool
is_masked(double flags, int64_t bits)
{
	return bits == 0 || !(fabs(flags) < 0x1p63) ? flags != 0 : ((int64_t)flags & bits) != 0;
}

/* Rubin's and HSC's masks name their bits, and most of these mark sources, not faults. */
static int64_t
named_faults(const struct buffer *header)
{
	static const char *const faults[] = {"MP_BAD", "MP_SAT", "MP_CR", "MP_EDGE",
	                                     "HIERARCH MP_NO_DATA"};
	int64_t bits = 0;

	for (size_t i = 0; i < cards_count(header); i++) {
		char card[CARD_BYTES + 1] = "";

		memcpy(card, cards_at(header, i), CARD_BYTES);
		for (size_t k = 0; k < COUNT_OF(faults); k++) {
			const char *rest = card + strlen(faults[k]);

			rest += strspn(rest, " ");
			if (strncmp(card, faults[k], strlen(faults[k])) == 0 && *rest == '=')
				bits |= (int64_t)1 << int_clamp(strtol(rest + 1, NULL, 10), 0, 52);
		}
	}
	return bits;
}

static int
apply_mask(struct sky_exposure *exposure, const struct sky_image *image, int64_t bits,
           struct error *err)
{
	struct sky_fits *fits = select_part(exposure, image, &image->mask, err);
	double *flags = buffer_array(&exposure->rows, (size_t)image->width, sizeof *flags);

	if (fits == NULL || flags == NULL)
		return fits == NULL ? -1 : error_memory(err);
	bits = bits != 0 ? bits : named_faults(&exposure->hdu.header);
	for (int64_t y = 0; y < image->height; y++) {
		float *pixels = sky_row(&exposure->pixels, y);

		if (sky_fits_read_doubles(fits, y * image->width, image->width, flags, err) < 0)
			return -1;
		for (int64_t x = 0; x < image->width; x++)
			pixels[x] = is_masked(flags[x], bits) ? NAN : pixels[x];
	}
	return 0;
}

/* Turn a row of the map into variances relative to that of `typical`.  A bad one spoils both. */
ALWAYS_INLINE void
convert_map_loop(float *restrict map, float *restrict pixels, int64_t count, int64_t type,
                 float typical)
{
	for (int64_t i = 0; i < count; i++) {
		const float ratio = type == SKY_WEIGHT_MAP ? typical / map[i] : map[i] / typical;
		const float variance = type == SKY_RMS_MAP ? ratio * ratio : ratio;
		const bool is_good = (map[i] > 0) & (variance >= FLT_MIN) & (variance <= FLT_MAX) &
		                     !isnan(pixels[i]);

		map[i] = is_good ? variance : NAN;
		pixels[i] = is_good ? pixels[i] : NAN;
	}
}

VECTORIZED(convert_map,
           (float *restrict map, float *restrict pixels, int64_t count, int64_t type,
            float typical),
           (map, pixels, count, type, typical))

/* The median of a sample of the positive values; failing that, any of them, or 1. */
static float
typical_value(const struct sky_raster *map)
{
	enum { SAMPLES = 255 };
	const int64_t pixels = (int64_t)map->width * map->height;
	double values[SAMPLES];
	size_t count = 0;

	for (int64_t step = pixels / SAMPLES + 1; count == 0 && step > 0; step = step > 1) {
		for (int64_t i = step / 2; i < pixels && count < SAMPLES; i += step) {
			const float value = sky_row(map, i / map->width)[i % map->width];

			if (value > 0)
				values[count++] = value;
		}
	}
	return count > 0 ? (float)sky_median(values, count) : 1;
}

static int
apply_weights(struct sky_exposure *exposure, const struct sky_image *image, struct error *err)
{
	struct sky_raster *map = &exposure->variances;

	if (read_raster(exposure, image, &image->weights, (struct cleaning){0, NAN, NAN}, map,
	                err) < 0)
		return -1;
	const float typical = typical_value(map);
	for (int64_t y = 0; y < map->height; y++)
		convert_map(sky_row(map, y), sky_row(&exposure->pixels, y), map->width,
		            image->weight_type, typical);
	exposure->variance = pow(typical, image->weight_type == SKY_WEIGHT_MAP ? -1
	                                  : image->weight_type == SKY_RMS_MAP  ? 2
	                                                                       : 1);
	return 0;
}

static int
calibrate_weights(struct sky_exposure *exposure, const struct sky_job *job,
                  const struct sky_image *image, struct error *err)
{
	if (sky_mesh_measure(&exposure->variance_mesh, &exposure->variances, job->mesh, job->filter,
	                     err) < 0)
		return -1;
	if (image->rescale && exposure->mesh.noise > 0) {
		const double variance =
			sky_mesh_variance_scale(&exposure->mesh, &exposure->variance_mesh);

		exposure->weight_scale = exposure->variance / variance;
		exposure->variance = variance;
	}
	return sky_split_source_noise(exposure, (enum sky_source_noise)job->source_noise, err);
}

static int
measure(struct sky_exposure *exposure, const struct sky_job *job, const struct sky_image *image,
        struct error *err)
{
	struct sky_mesh *mesh = &exposure->mesh;

	if (sky_mesh_measure(mesh, &exposure->pixels, job->mesh, job->filter, err) < 0)
		return -1;
	exposure->sky = mesh->level;
	exposure->noise = mesh->noise;
	/* Clipping leaves nothing of the noise of a few photons, or of a model with none. */
	if (mesh->noise == 0)
		exposure->noise =
			sky_plain_level(&exposure->pixels,
		                        (struct sky_box){0, 0, image->width, image->height})
				.noise;
	exposure->state = isnan(mesh->level)    ? SKY_EMPTY
	                  : exposure->noise > 0 ? SKY_USED
	                                        : SKY_CONSTANT;
	if (exposure->state == SKY_EMPTY)
		return 0;
	if (!exposure->has_variances)
		exposure->variance = exposure->noise > 0 ? exposure->noise * exposure->noise : 1;
	else if (calibrate_weights(exposure, job, image, err) < 0)
		return -1;
	if (job->interpolate && sky_fill_isolated(exposure, err) < 0)
		return -1;
	if (job->method != SKY_MESH)
		return 0;
	exposure->bump = exposure->noise > 0 ? sky_mesh_bump(mesh) / exposure->noise : 0;
	return sky_mesh_subtract(mesh, &exposure->pixels, err);
}

int
sky_exposure_load(struct sky_exposure *exposure, const struct sky_job *job,
                  const struct sky_image *image, struct sky_wcs *wcs, struct error *err)
{
	const struct cleaning rule = {(float)image->bias, (float)job->blank[0],
	                              (float)job->blank[1]};

	exposure->has_variances = image->weight_type != SKY_NO_MAP;
	exposure->has_source_noise = exposure->favours_sources = false;
	exposure->weight_scale = exposure->has_variances ? 1 : NAN;
	exposure->variance = exposure->bump = NAN;
	if (read_raster(exposure, image, &image->pixels, rule, &exposure->pixels, err) < 0)
		return -1;
	trim(&exposure->pixels, job->trim);
	if ((image->mask.file[0] != '\0' && apply_mask(exposure, image, job->mask_bits, err) < 0) ||
	    (exposure->has_variances && apply_weights(exposure, image, err) < 0))
		return -1;
	exposure->has_data_off_sky = wcs != NULL && sky_has_data_off_sky(wcs, &exposure->pixels);
	return measure(exposure, job, image, err);
}

void
sky_exposure_free(struct sky_exposure *exposure)
{
	for (size_t i = 0; i < COUNT_OF(exposure->files); i++)
		sky_fits_close(exposure->files[i].fits);
	free(exposure->pixels.pixels);
	free(exposure->variances.pixels);
	free(exposure->factors.pixels);
	sky_mesh_free(&exposure->mesh);
	sky_mesh_free(&exposure->variance_mesh);
	buffer_free(&exposure->rows);
	buffer_free(&exposure->hdu.header);
}
