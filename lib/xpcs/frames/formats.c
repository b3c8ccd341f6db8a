/* Telling the formats of frames apart, and opening a file of any of them. */
#include <stdlib.h>

#include "base/bounds.h"
#include "base/hash.h"
#include "base/watch.h"
#include "xpcs/frames/format.h"

enum { SAMPLE_BYTES = 4096 };

/* Those with a signature come before those that are guessed from their content. */
static const struct frame_format *const formats[] = {
	&xpcs_nexus_event_format, &xpcs_stack_format,       &xpcs_image_format, &xpcs_chx_format,
	&xpcs_imm_format,         &xpcs_event_table_format, &xpcs_rigaku_format};

static const struct frame_format *
recognise(struct frame_file *file, struct error *err)
{
	const ssize_t seen = xpcs_frame_want(&file->in, file->options, FRAME_SNIFF_BYTES, err);
	const char *start = seen > 0 ? input_bytes(&file->in) : "";

	if (seen < 0)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (formats[i]->recognise(file, start, size_min((size_t)seen, FRAME_SNIFF_BYTES)))
			return formats[i];
	if (seen == 0)
		error_set(err, "%s: is empty", file->in.name);
	else
		error_set(err, "%s: is in none of the formats of xpcs-frames(5), or is %s",
		          file->in.name,
		          seen < FRAME_SNIFF_BYTES ? "cut short" : "damaged at its start");
	return NULL;
}

static int
check_options(const struct frame_file *file, struct error *err)
{
	const struct frames_options *options = file->options;
	const unsigned traits = file->format->traits;

	if (!(traits & FRAME_HDF5) && (options->dataset != NULL || options->channel > 0))
		return error_misuse(err, "%s: is not HDF5, so --dataset and --channel do not apply",
		                    file->in.name);
	if (!(traits & FRAME_UNCOUNTED) && options->count > 0)
		return error_misuse(
			err,
			"%s: counts its own frames, so --frames does not apply; --end stops early",
			file->in.name);
	if (!(traits & FRAME_EVENTS) && (options->shape[0] > 0 || options->time_unit_s > 0))
		return error_misuse(
			err,
			"%s: is not a list of photons, so --shape and --time-unit do not apply",
			file->in.name);
	return 0;
}

/* Each part opens every file of a series, so it must not read them all through. */
static int
sample_file(struct frame_file *file, struct error *err)
{
	const int64_t size = io_size(file->in.fd), length = int_min(size, SAMPLE_BYTES);
	char middle[SAMPLE_BYTES];

	if (io_read_at(file->in.fd, middle, (size_t)length, (uint64_t)(size - length) / 2,
	               file->path, err) < 0)
		return -1;
	file->info.fingerprint = hash_bytes(hash_bytes((uint64_t)size, middle, (size_t)length),
	                                    input_bytes(&file->in),
	                                    size_min(file->in.window.size, FRAME_SNIFF_BYTES));
	return 0;
}

int
xpcs_frame_file_open(struct frame_file *file, const char *path,
                     const struct frames_options *options, struct error *err)
{
	*file = (struct frame_file){
		.path = path,
		.options = options,
		.in.fd = -1,
		.info = {.count = -1,
	                 .period_s = NAN,
	                 .exposure_s = NAN,
	                 .geometry = XPCS_GEOMETRY_UNKNOWN},
		.limits = {-HUGE_VAL, HUGE_VAL, .scale = 1},
		.first_number = -1,
		.stamp_s = NAN,
	};
	if (watch_allow(path, options->patience_s > 0 ? WATCH_GROWING : WATCH_STEADY, err) < 0 ||
	    input_open(&file->in, path, err) < 0)
		return -1;
	fstat(file->in.fd, &file->holder);
	file->changed = file->holder.st_mtim;
	file->seekable = !io_is_stdin(path) && S_ISREG(file->holder.st_mode);
	if ((file->format = recognise(file, err)) == NULL || check_options(file, err) < 0)
		return -1;
	if (file->format->traits & FRAME_STREAMS)
		file->seekable &= !options->sequential;
	else if (!file->seekable)
		return error_set(err, "%s: %s cannot be read from a pipe; name the file",
		                 file->in.name, file->format->name);
	if (file->seekable &&
	    (file->format->traits & FRAME_NUMBERED
	             ? sample_file(file, err)
	             : hash_file(&file->info.fingerprint, file->in.fd, path, err)) < 0)
		return -1;
	const int status = file->format->open(file, err);
	if (file->seekable)
		input_close(&file->in);
	return status;
}

void
xpcs_frame_file_close(struct frame_file *file)
{
	if (file->state != NULL)
		file->format->close(file);
	input_close(&file->in);
	buffer_free(&file->rejections);
	free(file->info.unusable);
}
