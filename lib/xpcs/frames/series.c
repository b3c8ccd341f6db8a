#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "image/formats/hdf5.h"
#include "xpcs/frames/format.h"

enum { POLL_MS = 20 };

struct frame_series {
	struct frames_options options;
	struct xpcs_frames_info info;
	struct frame_file *files;
	size_t count, current;
};

/* How long a file has lain unchanged, by its date. */
static double
age_s(int fd)
{
	struct stat status;
	struct timespec now;

	if (fstat(fd, &status) < 0)
		return 0;
	clock_gettime(CLOCK_REALTIME, &now);
	return (double)(now.tv_sec - status.st_mtim.tv_sec) +
	       1e-9 * (double)(now.tv_nsec - status.st_mtim.tv_nsec);
}

ssize_t
xpcs_frame_want(struct input *in, const struct frames_options *options, size_t size,
                struct error *err)
{
	const bool given_up = in->ended;
	ssize_t seen = input_want(in, size, err);

	if (given_up || seen < 0 || (size_t)seen >= size || io_size(in->fd) < 0)
		return seen;
	for (double idle_s = options->trust_dates ? fmax(age_s(in->fd), 0) : 0;
	     seen >= 0 && (size_t)seen < size && idle_s < options->patience_s;) {
		const ssize_t before = seen;

		nanosleep(&(struct timespec){0, POLL_MS * 1000000L}, NULL);
		in->ended = false;
		seen = input_want(in, size, err);
		idle_s = seen > before ? 0 : idle_s + POLL_MS / 1000.0;
	}
	return seen;
}

static const struct frame_format *
recognise(struct frame_file *file, struct error *err)
{
	const ssize_t seen = xpcs_frame_want(&file->in, file->options, FRAME_SNIFF_BYTES, err);
	const char *start = seen > 0 ? input_bytes(&file->in) : "";

	if (seen < 0)
		return NULL;
	if (file->seekable && hdf5_is_file(file->path))
		return &xpcs_stack_format;
	if (xpcs_imm_recognise(start, (size_t)seen))
		return &xpcs_imm_format;
	if (seen >= 4 && memcmp(start, "\211HDF", 4) == 0)
		error_set(err,
		          "%s: HDF5 cannot be read from a pipe or while it grows; name the "
		          "finished file",
		          file->in.name);
	else if (xpcs_rigaku_recognise(start, (size_t)seen) ||
	         (seen == 0 && io_has_ending(file->path, ".bin.000")))
		return &xpcs_rigaku_format;
	else if (seen == 0)
		error_set(err, "%s: is empty", file->in.name);
	else if (seen < FRAME_SNIFF_BYTES)
		error_set(err, "%s: is not an IMM, Rigaku or HDF5 file, or is cut short",
		          file->in.name);
	else
		error_set(err, "%s: is not an IMM, Rigaku or HDF5 file, or is damaged at its start",
		          file->in.name);
	return NULL;
}

static int
open_file(struct frame_file *file, const char *path, const struct frames_options *options,
          struct error *err)
{
	*file = (struct frame_file){
		.path = path,
		.options = options,
		.info = {.count = -1,
	                 .period_s = NAN,
	                 .exposure_s = NAN,
	                 .geometry = XPCS_GEOMETRY_UNKNOWN},
		.first_number = -1,
	};
	if (input_open(&file->in, path, err) < 0)
		return -1;
	fstat(file->in.fd, &file->holder);
	file->seekable = !io_is_stdin(path) && io_size(file->in.fd) >= 0 &&
	                 (!options->sequential || hdf5_is_file(path));
	if ((file->format = recognise(file, err)) == NULL)
		return -1;
	if (file->format != &xpcs_stack_format &&
	    (options->dataset != NULL || options->channel > 0))
		return error_misuse(err, "%s: is not HDF5, so --dataset and --channel do not apply",
		                    file->in.name);
	if (file->format != &xpcs_rigaku_format && options->count > 0)
		return error_misuse(
			err,
			"%s: counts its own frames, so --frames does not apply; --end stops early",
			file->in.name);
	if (file->seekable && hash_file(&file->info.fingerprint, file->in.fd, path, err) < 0)
		return -1;
	const int status = file->format->open(file, err);
	if (file->seekable)
		input_close(&file->in);
	return status;
}

static int
check_likeness(const struct frame_file *first, const struct frame_file *file, struct error *err)
{
	const struct xpcs_frames_info *a = &first->info, *b = &file->info;

	if (!first->seekable || !file->seekable)
		return error_misuse(err, "a pipe or a growing file must be the only input");
	for (const struct frame_file *earlier = first; earlier < file; earlier++)
		if (earlier->holder.st_dev == file->holder.st_dev &&
		    earlier->holder.st_ino == file->holder.st_ino)
			return error_set(err, "%s and %s: hold the same frames; name only one",
			                 earlier->path, file->path);
	if (file->options->count > 0)
		return error_misuse(err, "--frames applies to a single run");
	if (a->rows != b->rows || a->cols != b->cols)
		return error_set(err,
		                 "%s: has frames of %" PRIu32 " x %" PRIu32 ", but %s of %" PRIu32
		                 " x %" PRIu32,
		                 file->path, b->rows, b->cols, first->path, a->rows, a->cols);
	if (a->real != b->real)
		return error_set(err, "%s and %s: one holds counts and the other floats",
		                 first->path, file->path);
	if (first->module != file->module)
		return error_set(err,
		                 "%s and %s: are different modules, not a series in time; join "
		                 "them in a virtual data set",
		                 first->path, file->path);
	if (fabs(a->period_s - b->period_s) > 0.1 * a->period_s)
		report_warning("%s: has a period of %g s, but %s of %g s", file->path, b->period_s,
		               first->path, a->period_s);
	return 0;
}

/* Put a file after the one before it, leaving room for the frames that their counters skip. */
static int
place(struct frame_file *file, const struct frame_file *before, struct error *err)
{
	file->start = before->start + before->info.count;
	/* Its own frames before that would pass for empty ones. */
	if (file->first_event > 0 && file->first_event >= before->info.count - 1)
		return error_set(err,
		                 "%s: starts with frame %" PRId64 ", so it seems to go on from %s; "
		                 "join the two with cat",
		                 file->path, file->first_event, before->path);
	if (file->first_number < 0 || before->first_number < 0)
		return 0;
	if (file->first_number < before->first_number)
		return error_set(err,
		                 "%s: starts at the detector's frame %" PRId64
		                 ", before %s; name the files in order",
		                 file->path, file->first_number, before->path);
	if (file->first_number > before->last_number)
		file->start += file->first_number - before->last_number - 1;
	else
		report_warning("%s: the frame counter starts again; its frames are taken to follow "
		               "at once",
		               file->path);
	return 0;
}

static int
append_file(struct frame_series *series, const char *path, struct error *err)
{
	struct frame_file *file = &series->files[series->count++];
	struct xpcs_frames_info *info = &series->info;

	if (open_file(file, path, &series->options, err) < 0)
		return -1;
	if (series->count == 1) {
		*info = file->info;
		file->info.unusable = NULL;
	} else {
		if (check_likeness(series->files, file, err) < 0 || place(file, file - 1, err) < 0)
			return -1;
		info->count = file->start + file->info.count;
		info->fingerprint = hash_int(info->fingerprint, (int64_t)file->info.fingerprint);
		for (size_t i = 0; info->unusable != NULL && file->info.unusable != NULL &&
		                   i < (size_t)info->rows * info->cols;
		     i++)
			info->unusable[i] |= file->info.unusable[i];
		if (info->unusable == NULL)
			info->unusable = file->info.unusable;
		else
			free(file->info.unusable);
		file->info.unusable = NULL;
	}
	if (info->count > XPCS_FRAMES_MAX)
		return error_set(
			err, "%s: makes %" PRId64 " frames, lost ones included; the limit is %d",
			path, info->count, XPCS_FRAMES_MAX);
	return 0;
}

struct frame_series *
xpcs_frames_open(struct paths paths, const struct frames_options *options, struct error *err)
{
	struct frame_series *series = memory_zeros(1, sizeof *series, err);

	if (series == NULL)
		return NULL;
	series->options = *options;
	series->files = memory_zeros(paths.count, sizeof *series->files, err);
	int status = series->files == NULL ? -1 : 0;
	for (size_t i = 0; status == 0 && i < paths.count; i++)
		if (i == 0 ||
		    !xpcs_rigaku_is_sibling(series->files[series->count - 1].path, paths.names[i]))
			status = append_file(series, paths.names[i], err);
	if (status == 0)
		return series;
	xpcs_frames_close(series);
	return NULL;
}

void
xpcs_frames_close(struct frame_series *series)
{
	if (series == NULL)
		return;
	for (struct frame_file *file = series->files; file < series->files + series->count;
	     file++) {
		if (file->state != NULL)
			file->format->close(file);
		input_close(&file->in);
		free(file->info.unusable);
	}
	free(series->info.unusable);
	free(series->files);
	free(series);
}

const struct xpcs_frames_info *
xpcs_frames_info(const struct frame_series *series)
{
	return &series->info;
}

static int
fetch_from_pipe(struct frame_series *series, int64_t frame, struct frame_load *load,
                struct error *err)
{
	struct frame_file *file = series->files;
	const size_t before = load->bytes.size;

	if (frame >= XPCS_FRAMES_MAX)
		return error_set(err, "%s: has over %d frames", file->in.name, XPCS_FRAMES_MAX);
	const int status = file->format->fetch(file, frame, load, err);
	series->info.count = file->info.count;
	series->info.period_s = file->info.period_s;
	if (load->bytes.size > before)
		series->info.fingerprint =
			hash_bytes(series->info.fingerprint, load->bytes.data + before,
		                   load->bytes.size - before);
	return status;
}

static int
finish_file(struct frame_file *file, int64_t end, struct error *err)
{
	return file->format->finish != NULL ? file->format->finish(file, end - file->start, err)
	                                    : 0;
}

int
xpcs_frames_fetch(struct frame_series *series, int64_t frame, struct frame_load *load,
                  struct error *err)
{
	if (series->info.count >= 0 && frame >= series->info.count)
		return 0;
	if (!series->files->seekable)
		return fetch_from_pipe(series, frame, load, err);

	struct frame_file *file = &series->files[series->current];
	for (; frame >= file->start + file->info.count; file++, series->current++)
		if (finish_file(file, file->start + file->info.count, err) < 0)
			return -1;
	if (frame < file->start)
		return xpcs_frame_load_add_lost(load, frame, err);
	const size_t first = BUFFER_COUNT(&load->packets, struct frame_packet);
	const int status = file->format->fetch(file, frame - file->start, load, err);
	for (size_t i = first; i < BUFFER_COUNT(&load->packets, struct frame_packet); i++)
		BUFFER_ITEMS(&load->packets, struct frame_packet)[i].frame = frame;
	return status;
}

int
xpcs_frames_finish(struct frame_series *series, int64_t end, struct error *err)
{
	return finish_file(&series->files[series->current], end, err);
}

void *
xpcs_frame_load_add(struct frame_load *load, struct frame_packet packet, size_t weight)
{
	if (!packet.deferred)
		packet.offset = load->bytes.size;
	buffer_append(&load->packets, &packet, sizeof packet);
	load->weight += weight;
	return load->packets.failed
	               ? NULL
	               : buffer_extend(&load->bytes, packet.deferred ? 0 : packet.size);
}

int
xpcs_frame_load_add_lost(struct frame_load *load, int64_t frame, struct error *err)
{
	return xpcs_frame_load_add(load, (struct frame_packet){.frame = frame}, 0) == NULL
	               ? error_memory(err)
	               : 1;
}

int
xpcs_frame_packet_read(struct frame_decoder *decoder, const struct frame_packet *packet,
                       const char *bytes, size_t skip, void *to, size_t size, struct error *err)
{
	if (!packet->deferred) {
		memcpy(to, bytes + skip, size);
		return 0;
	}
	if (decoder->open_file != packet->file) {
		if (decoder->open_file != NULL)
			close(decoder->fd);
		decoder->fd = io_open(packet->file->path, err);
		decoder->open_file = decoder->fd < 0 ? NULL : packet->file;
	}
	return decoder->fd < 0 ? -1
	                       : io_read_at(decoder->fd, to, size, packet->offset + skip,
	                                    packet->file->path, err);
}

int
xpcs_frames_decode(struct frame_decoder *decoder, const struct frame_load *load,
                   const struct frame_packet *packet, struct frame_events *events,
                   struct error *err)
{
	const struct frame_file *file = packet->file;

	if (file->format->decode(decoder, packet,
	                         packet->deferred ? NULL : load->bytes.data + packet->offset,
	                         events, err) < 0)
		return error_at(err, "%s: frame %" PRId64, io_name(file->path),
		                packet->frame - file->start);
	return events->pixels.failed || events->values.failed ? error_memory(err) : 0;
}

void
xpcs_frame_load_clear(struct frame_load *load)
{
	load->packets.size = load->bytes.size = load->weight = 0;
}

void
xpcs_frame_load_free(struct frame_load *load)
{
	buffer_free(&load->packets);
	buffer_free(&load->bytes);
}

void
xpcs_frame_events_free(struct frame_events *events)
{
	buffer_free(&events->pixels);
	buffer_free(&events->values);
}

void
xpcs_frame_decoder_free(struct frame_decoder *decoder)
{
	if (decoder->open_file != NULL)
		close(decoder->fd);
	decoder->open_file = NULL;
	buffer_free(&decoder->stages[0]);
	buffer_free(&decoder->stages[1]);
}
