#include "xpcs/map/correct.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "image/formats/image.h"
#include "xpcs/layout.h"
#include "xpcs/plane/plane.h"

/* Sums over dark frames, per pixel. */
struct dark_sums {
	double *sums, *squares;
	int64_t frames;
};

static int
check_plane(int status, struct xpcs_plane *plane, const char *path,
            const struct xpcs_frames_info *info, struct error *err)
{
	if (status == 0 && (status = xpcs_check_shape(path, plane->rows, plane->cols, info->rows,
	                                              info->cols, err)) < 0)
		free(plane->values);
	return status;
}

static int
apply_mask(struct corrections *corrections, const char *path, bool marks_bad,
           const struct xpcs_frames_info *info, struct error *err)
{
	struct xpcs_plane mask;
	size_t rejected = 0;

	if (check_plane((marks_bad ? xpcs_plane_read : xpcs_mask_read)(&mask, path, err), &mask,
	                path, info, err) < 0)
		return -1;
	for (size_t i = 0; i < corrections->pixels; i++) {
		rejected += (mask.values[i] != 0) == marks_bad;
		corrections->unusable[i] |= (mask.values[i] != 0) == marks_bad;
	}
	if (2 * rejected > corrections->pixels)
		report_warning("%s: leaves out %zu of the %zu pixels; if %s, give it to %s", path,
		               rejected, corrections->pixels,
		               marks_bad ? "0 marks its bad pixels"
		                         : "0 marks its good pixels, as in pyFAI's masks",
		               marks_bad ? "--mask" : "--bad");
	free(mask.values);
	return 0;
}

static int
load_flat(struct corrections *corrections, const struct correction_options *options,
          const struct xpcs_frames_info *info, struct error *err)
{
	struct xpcs_plane flat;
	size_t dropped = 0;

	if (check_plane(xpcs_plane_read(&flat, options->flat, err), &flat, options->flat, info,
	                err) < 0)
		return -1;
	corrections->gain = flat.values;
	for (size_t i = 0; i < corrections->pixels; i++) {
		const bool sound = isnormal(flat.values[i]) && flat.values[i] > 0;

		dropped += !sound && !corrections->unusable[i];
		corrections->unusable[i] |= !sound;
		flat.values[i] = !sound                  ? 0
		                 : options->flat_divides ? 1 / flat.values[i]
		                                         : flat.values[i];
	}
	if (dropped > 0)
		report_warning("%s: %zu pixels have no positive value, and are masked",
		               options->flat, dropped);
	return 0;
}

static void
add_dark_frame(struct dark_sums *dark, const struct frame_events *events, bool real)
{
	for (size_t i = 0; i < frame_event_count(events); i++) {
		const uint32_t pixel = BUFFER_ITEMS(&events->pixels, uint32_t)[i],
			       bits = BUFFER_ITEMS(&events->values, uint32_t)[i];
		const double value =
			real || bits == FRAME_FLAGGED ? (double)frame_real(bits) : bits;

		dark->sums[pixel] += value;
		dark->squares[pixel] += value * value;
	}
	dark->frames++;
}

static int
sum_dark_frames(struct dark_sums *dark, struct frame_series *series, int64_t count,
                struct error *err)
{
	struct frame_decoder decoder = {0};
	struct frame_events events = {0};
	struct frame_load load = {0};
	int status = 0;

	for (int64_t frame = 0; status >= 0 && (count == 0 || frame < count); frame++) {
		bool lost = false;

		xpcs_frame_load_clear(&load);
		events.pixels.size = events.values.size = 0;
		if ((status = xpcs_frames_fetch(series, frame, &load, err)) == 0) {
			status = count > 0 ? error_set(err,
			                               "the dark file has only %" PRId64 " frames",
			                               frame)
			                   : 0;
			break;
		}
		for (size_t i = 0;
		     status >= 0 && i < BUFFER_COUNT(&load.packets, struct frame_packet); i++) {
			const struct frame_packet *packet =
				BUFFER_ITEMS(&load.packets, struct frame_packet) + i;

			lost |= packet->file == NULL;
			status = lost ? 0
			              : xpcs_frames_decode(&decoder, &load, packet, &events, err);
		}
		if (status >= 0 && !lost)
			add_dark_frame(dark, &events, xpcs_frames_info(series)->real);
	}
	xpcs_frame_decoder_free(&decoder);
	xpcs_frame_events_free(&events);
	xpcs_frame_load_free(&load);
	return status < 0         ? -1
	       : dark->frames > 0 ? 0
	                          : error_set(err, "the dark file has no frames");
}

static int
sum_dark(struct dark_sums *dark, const struct correction_options *options,
         const struct xpcs_frames_info *info, const struct frames_options *reading,
         struct error *err)
{
	const char *path = options->dark;
	struct xpcs_plane mean;

	/* Even one frame of a detector has its invalid values. */
	if (xpcs_is_plane(path) && !image_file_holds_frames(path)) {
		if (check_plane(xpcs_plane_read(&mean, path, err), &mean, path, info, err) < 0)
			return -1;
		for (size_t i = 0; i < (size_t)info->rows * info->cols; i++)
			dark->sums[i] = mean.values[i];
		dark->frames = 1;
		free(mean.values);
		return 0;
	}
	const bool hdf5 = hdf5_is_file(path);
	struct frame_series *series =
		xpcs_frames_open((struct paths){&path, 1},
	                         &(struct frames_options){.dataset = hdf5 ? reading->dataset : NULL,
	                                                  .channel = hdf5 ? reading->channel : 0},
	                         err);
	if (series == NULL)
		return -1;
	int status = xpcs_check_shape(path, xpcs_frames_info(series)->rows,
	                              xpcs_frames_info(series)->cols, info->rows, info->cols, err);
	if (status == 0)
		status = sum_dark_frames(dark, series, options->dark_count, err);
	xpcs_frames_close(series);
	return status;
}

static int
load_dark(struct corrections *corrections, const struct correction_options *options,
          const struct xpcs_frames_info *info, const struct frames_options *reading,
          struct error *err)
{
	const size_t pixels = corrections->pixels;
	struct dark_sums dark = {memory_zeros(2 * pixels, sizeof(double), err), NULL,
	                         options->dark == NULL};
	size_t dropped = 0;
	int status = -1;

	corrections->dark = memory_zeros(2 * pixels, sizeof(float), err);
	if (dark.sums != NULL && corrections->dark != NULL) {
		dark.squares = dark.sums + pixels;
		corrections->floor = corrections->dark + pixels;
		status = options->dark == NULL ? 0 : sum_dark(&dark, options, info, reading, err);
	}
	if (status == 0 && options->sigma > 0 && dark.frames < 2)
		status = error_misuse(err, "--sigma needs a --dark of two frames or more");
	for (size_t i = 0; status == 0 && i < pixels; i++) {
		const double mean = dark.sums[i] / (double)dark.frames;
		const double variance = dark.squares[i] / (double)dark.frames - mean * mean;
		const bool sound = isfinite(mean);

		dropped += !sound && !corrections->unusable[i];
		corrections->unusable[i] |= !sound;
		corrections->dark[i] = sound ? (float)mean : 0;
		corrections->floor[i] =
			(float)(options->threshold + options->sigma * sqrt(fmax(variance, 0)));
	}
	if (dropped > 0)
		report_warning("%s: %zu pixels are flagged as bad, and are masked", options->dark,
		               dropped);
	free(dark.sums);
	return status;
}

int
xpcs_corrections_load(struct corrections *corrections, const struct correction_options *options,
                      const struct xpcs_frames_info *info, const struct frames_options *reading,
                      uint64_t *fingerprint, struct error *err)
{
	const size_t pixels = (size_t)info->rows * info->cols;
	const bool darkened = options->dark != NULL || options->threshold > 0 || options->sigma > 0;

	*corrections = (struct corrections){
		.pixels = pixels,
		.unusable = memory_zeros(pixels, 1, err),
		.real_input = info->real,
		.real_output = info->real || options->dark != NULL || options->flat != NULL ||
	                       options->normalize,
		.normalize = options->normalize,
	};
	if (corrections->unusable == NULL)
		return -1;
	if (info->unusable != NULL)
		memcpy(corrections->unusable, info->unusable, pixels);
	for (size_t i = 0; i < options->mask_count; i++)
		if (apply_mask(corrections, options->masks[i], false, info, err) < 0)
			return -1;
	for (size_t i = 0; i < options->bad_mask_count; i++)
		if (apply_mask(corrections, options->bad_masks[i], true, info, err) < 0)
			return -1;
	if ((darkened && load_dark(corrections, options, info, reading, err) < 0) ||
	    (options->flat != NULL && load_flat(corrections, options, info, err) < 0))
		return -1;
	*fingerprint = hash_int(hash_bytes(*fingerprint, corrections->unusable, pixels),
	                        options->normalize);
	if (corrections->dark != NULL)
		*fingerprint =
			hash_bytes(*fingerprint, corrections->dark, 2 * pixels * sizeof(float));
	if (corrections->gain != NULL)
		*fingerprint = hash_bytes(*fingerprint, corrections->gain, pixels * sizeof(float));
	return 0;
}

void
xpcs_corrections_free(struct corrections *corrections)
{
	free(corrections->unusable);
	free(corrections->dark);
	free(corrections->gain);
}

static double
correct(const struct corrections *corrections, uint32_t pixel, uint32_t bits)
{
	double value = corrections->real_input ? (double)frame_real(bits) : bits;

	if (corrections->dark != NULL &&
	    (value -= corrections->dark[pixel]) <= corrections->floor[pixel])
		return 0;
	return corrections->gain != NULL ? value * corrections->gain[pixel] : value;
}

int
xpcs_exposure_add(struct exposure *exposure, const struct corrections *corrections,
                  const uint32_t *places, struct frame_events *events,
                  struct frame_measure *measure, struct error *err)
{
	uint32_t *pixels = BUFFER_ITEMS(&events->pixels, uint32_t),
		 *values = BUFFER_ITEMS(&events->values, uint32_t);
	const size_t count = frame_event_count(events);
	uint32_t *touched = buffer_reserve(&exposure->touched, count * sizeof *touched);
	size_t flagged = 0, fresh = 0, lit = 0;
	double total = 0, squares = 0;

	if (exposure->sums == NULL)
		exposure->sums = memory_zeros(corrections->pixels, sizeof *exposure->sums, err);
	if (exposure->sums == NULL || touched == NULL)
		return error_memory(err);
	for (size_t i = 0; i < count; i++) {
		const uint32_t pixel = pixels[i];

		if (places[pixel] == XPCS_NO_PLACE)
			continue;
		if (values[i] == FRAME_FLAGGED) {
			pixels[flagged] = pixel;
			values[flagged++] = FRAME_FLAGGED;
			continue;
		}
		const double value = correct(corrections, pixel, values[i]);
		touched[fresh] = pixel;
		fresh += (exposure->sums[pixel] == 0) & (value != 0);
		exposure->sums[pixel] += value;
		total += value;
		squares += value * value;
		lit += value != 0;
	}
	*measure = (struct frame_measure){
		measure->total + (float)total, measure->events + (uint32_t)lit,
		measure->flagged + (uint32_t)flagged, measure->squares + (float)squares};
	exposure->touched.size += fresh * sizeof *touched;
	events->pixels.size = events->values.size = flagged * sizeof(uint32_t);
	return 0;
}

int
xpcs_exposure_take(struct exposure *exposure, const struct corrections *corrections, double scale,
                   struct frame_events *events, double *total, struct error *err)
{
	const uint32_t *touched = BUFFER_ITEMS(&exposure->touched, uint32_t);
	const size_t count = BUFFER_COUNT(&exposure->touched, uint32_t);
	uint32_t *values = buffer_extend(&events->values, count * sizeof *values);
	double sum = 0;

	buffer_append(&events->pixels, touched, count * sizeof *touched);
	if (values == NULL || events->pixels.failed)
		return error_memory(err);
	/* A sum that passed through 0 is listed twice, so each is cleared as it is taken. */
	for (size_t i = 0; i < count; i++) {
		const double value = exposure->sums[touched[i]] * scale;

		exposure->sums[touched[i]] = 0;
		sum += value;
		if (corrections->real_output ? !isfinite((float)value) : value >= FRAME_FLAGGED)
			return error_set(err,
			                 "a pixel's sum of %g does not fit in 32 bits; use a "
			                 "smaller --average",
			                 value);
		values[i] = corrections->real_output ? frame_bits((float)value) : (uint32_t)value;
	}
	if (corrections->normalize && count > 0 && sum <= 0)
		return error_set(err,
		                 "a frame's total is %g, so it cannot be normalised; list it in "
		                 "--bad-frames",
		                 sum);
	for (size_t i = 0; corrections->normalize && i < count; i++)
		values[i] = frame_bits((float)(frame_real(values[i]) / sum));
	exposure->touched.size = 0;
	*total += sum;
	return 0;
}

void
xpcs_exposure_free(struct exposure *exposure)
{
	free(exposure->sums);
	buffer_free(&exposure->touched);
}
