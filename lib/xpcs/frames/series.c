/* Several files as one series in time. */
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "xpcs/frames/clock.h"
#include "xpcs/frames/format.h"

struct frame_series {
	struct frames_options options;
	struct xpcs_frames_info info;
	glob_t paths;
	struct frame_file *files;
	size_t count, current;
};

static int
check_likeness(const struct frame_file *first, const struct frame_file *file, struct error *err)
{
	const struct xpcs_frames_info *a = &first->info, *b = &file->info;

	if (!first->seekable || !file->seekable)
		return error_misuse(err, "a pipe or a growing file must be the only input");
	if ((first->format->traits | file->format->traits) & FRAME_EVENTS)
		return error_misuse(err, "a list of photons must be the only input");
	for (const struct frame_file *earlier = first;
	     !(file->format->traits & FRAME_NUMBERED) && earlier < file; earlier++)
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

/* A pixel that any file masks is masked in all. */
static void
take_mask(struct xpcs_frames_info *info, struct frame_file *file)
{
	const size_t pixels = (size_t)file->info.rows * file->info.cols;

	if (info->unusable == NULL) {
		info->unusable = file->info.unusable;
	} else if (file->info.unusable != NULL) {
		for (size_t i = 0; i < pixels; i++)
			info->unusable[i] |= file->info.unusable[i];
		free(file->info.unusable);
	}
	file->info.unusable = NULL;
}

static int
open_files(struct frame_series *series, struct error *err)
{
	if ((series->files = memory_zeros(series->paths.gl_pathc, sizeof *series->files, err)) ==
	    NULL)
		return -1;
	for (char **path = series->paths.gl_pathv; *path != NULL; path++) {
		struct frame_file *file = &series->files[series->count];

		if (series->count > 0 && xpcs_rigaku_is_sibling(file[-1].path, *path))
			continue;
		series->count++;
		if (xpcs_frame_file_open(file, *path, &series->options, err) < 0 ||
		    (series->count > 1 && check_likeness(series->files, file, err) < 0))
			return -1;
		take_mask(&series->info, file);
	}
	return xpcs_frame_files_order(series->files, series->count, err);
}

static int
join_files(struct frame_series *series, struct error *err)
{
	struct xpcs_frames_info *info = &series->info;
	uint8_t *unusable = info->unusable;
	struct buffer stamps = {0};
	int status = 0;

	*info = series->files->info;
	info->unusable = unusable;
	for (struct frame_file *file = series->files;
	     status == 0 && file < series->files + series->count; file++) {
		if (file > series->files) {
			status = place(file, file - 1, err);
			info->count = file->start + file->info.count;
			info->fingerprint = hash_int(hash_int(info->fingerprint, file->start),
			                             (int64_t)file->info.fingerprint);
		}
		if (status == 0 && info->count > XPCS_FRAMES_MAX)
			status = error_set(err,
			                   "%s: makes %" PRId64
			                   " frames, lost ones included; the limit is %d",
			                   file->path, info->count, XPCS_FRAMES_MAX);
		buffer_append(&stamps, &(struct frame_stamp){file->start, file->stamp_s},
		              sizeof(struct frame_stamp));
	}
	if (status == 0 && isnan(info->period_s) && (status = buffer_check(&stamps, err)) == 0)
		info->period_s = xpcs_clock_period(&stamps, series->files->path);
	buffer_free(&stamps);
	return status;
}

/* A long series does not fit on a command line, so a pattern may stand for it. */
static int
expand(glob_t *found, struct paths paths, struct error *err)
{
	struct buffer pattern = {0};
	int status = 0;

	for (size_t i = 0; status == 0 && i < paths.count; i++) {
		const char *path = paths.names[i];
		const bool literal = access(path, F_OK) == 0;

		pattern.size = 0;
		for (const char *at = path; *at != '\0'; at++)
			buffer_printf(&pattern,
			              literal && strchr("*?[", *at) != NULL ? "[%c]" : "%c", *at);
		if (glob(buffer_string(&pattern),
		         GLOB_NOCHECK | GLOB_NOESCAPE | (i > 0 ? GLOB_APPEND : 0), NULL,
		         found) != 0 ||
		    pattern.failed)
			status = error_memory(err);
	}
	buffer_free(&pattern);
	return status;
}

struct frame_series *
xpcs_frames_open(struct paths paths, const struct frames_options *options, struct error *err)
{
	struct frame_series *series = memory_zeros(1, sizeof *series, err);

	if (series == NULL)
		return NULL;
	series->options = *options;
	if (expand(&series->paths, paths, err) == 0 && open_files(series, err) == 0 &&
	    join_files(series, err) == 0)
		return series;
	xpcs_frames_close(series);
	return NULL;
}

void
xpcs_frames_close(struct frame_series *series)
{
	if (series == NULL)
		return;
	for (size_t i = 0; i < series->count; i++)
		xpcs_frame_file_close(&series->files[i]);
	globfree(&series->paths);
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
	struct frame_file *file = &series->files[series->current];
	const int status = finish_file(file, end, err);

	if (!file->seekable)
		series->info.period_s = file->info.period_s;
	series->current = 0;
	return status;
}
