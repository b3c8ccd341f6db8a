/* Files of one image or several, as frames: CBF, TIFF, EDF and .npy. */
#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "xpcs/frames/format.h"
#include "xpcs/frames/sparse.h"

static bool
images_recognise(const struct frame_file *file, const char *start, size_t size)
{
	(void)file;
	return image_holds_frames(start, size);
}

static double
positive(const struct image_file *image, const char *name)
{
	const double value = image_header_number(image, name);

	return value > 0 && isfinite(value) ? value : NAN;
}

/* Dectris writes the same lines into CBF and TIFF; the names in lower case are of EDF. */
static void
describe(struct frame_file *file, const struct image_file *image)
{
	const double dummy = image_header_number(image, "dummy");

	file->info.period_s = positive(image, "Exposure_period");
	file->info.exposure_s =
		fmin(positive(image, "Exposure_time"), positive(image, "count_time"));
	file->info.geometry.distance_m = positive(image, "Detector_distance");
	file->info.geometry.pixel_m = positive(image, "Pixel_size");
	file->limits.most = fmin(file->limits.most, ceil(positive(image, "Count_cutoff")) - 1);
	file->limits.dummy = isfinite(dummy) ? dummy : 0;
	file->limits.margin = fmax(positive(image, "ddummy"), 0);
	if (image_page_count(image) == 1)
		file->stamp_s = image_header_number(image, "time_of_frame");
}

static int
images_open(struct frame_file *file, struct error *err)
{
	struct image_file *image = file->state = memory_zeros(1, sizeof *image, err);

	if (image == NULL || image_open(image, file->path, NULL, err) < 0)
		return -1;
	file->info.rows = image->rows;
	file->info.cols = image->cols;
	file->info.count = (int64_t)image_page_count(image);
	file->info.real = image->type.kind == IMAGE_FLOAT;
	describe(file, image);
	buffer_free(&image->header);
	return 0;
}

static int
images_fetch(struct frame_file *file, int64_t frame, struct frame_load *load, struct error *err)
{
	const struct frame_packet packet = {frame, file, (uint64_t)frame, .deferred = true};

	return xpcs_frame_load_add(load, packet,
	                           (size_t)file->info.rows * file->info.cols / 4 + 1) == NULL
	               ? error_memory(err)
	               : 1;
}

/* From 8 bytes a sample to 4. */
static void
narrow(struct image_type type, const void *samples, size_t count, uint32_t *values)
{
	for (size_t i = 0; i < count; i++) {
		const double value = image_sample(type, samples, i);

		values[i] = type.kind == IMAGE_FLOAT              ? frame_bits((float)value)
		            : value >= 0 && value < FRAME_FLAGGED ? (uint32_t)value
		                                                  : FRAME_FLAGGED;
	}
}

static int
images_decode(struct frame_decoder *decoder, const struct frame_packet *packet, const char *bytes,
              struct frame_events *events, struct error *err)
{
	const struct image_file *image = packet->file->state;
	const size_t pixels = (size_t)image->rows * image->cols, first = frame_event_count(events);
	const size_t width = size_min(image->type.width, sizeof(uint32_t));
	void *samples = buffer_array(&decoder->stages[0], pixels, image->type.width);
	void *values = width < image->type.width ? buffer_array(&decoder->stages[1], pixels, width)
	                                         : samples;

	(void)bytes;
	if (samples == NULL || values == NULL)
		return error_memory(err);
	if (image_read_page(image, packet->offset, samples, err) < 0)
		return -1;
	if (values != samples)
		narrow(image->type, samples, pixels, values);
	xpcs_frame_offer_bytes(events, packet->file, image->type, pixels);
	xpcs_sparse_from_values(cpu_level(), values, width, pixels, 0, events);
	xpcs_frame_apply_limits(packet->file, image->type, events, first);
	return 0;
}

static void
images_close(struct frame_file *file)
{
	image_close(file->state);
	free(file->state);
}

const struct frame_format xpcs_image_format = {"an image",    FRAME_NUMBERED, images_recognise,
                                               images_open,   images_fetch,   NULL,
                                               images_decode, images_close};
