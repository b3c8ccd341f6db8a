/* Several files as one series in time. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "xpcs/frames/clock.h"
#include "xpcs/frames/series.h"

static int
check_likeness(const struct frame_file *before, const struct frame_file *file, struct error *err)
{
	const struct xpcs_frames_info *a = &before->info, *b = &file->info;

	if (!before->seekable || !file->seekable)
		return error_misuse(err, "a pipe or a growing file must be the only input");
	if ((before->format->traits | file->format->traits) & FRAME_EVENTS)
		return error_misuse(err, "a list of photons must be the only input");
	if (file->options->count > 0)
		return error_misuse(err, "--frames applies to a single run");
	if (a->rows != b->rows || a->cols != b->cols)
		return error_set(err,
		                 "%s: has frames of %" PRIu32 " x %" PRIu32 ", but %s of %" PRIu32
		                 " x %" PRIu32,
		                 file->path, b->rows, b->cols, before->path, a->rows, a->cols);
	if (a->real != b->real)
		return error_set(err, "%s and %s: one holds counts and the other floats",
		                 before->path, file->path);
	if (before->module != file->module)
		return error_set(err,
		                 "%s and %s: are different modules, not a series in time; join "
		                 "them in a virtual data set",
		                 before->path, file->path);
	if (fabs(a->period_s - b->period_s) > 0.1 * a->period_s)
		report_warning("%s: has a period of %g s, but %s of %g s", file->path, b->period_s,
		               before->path, a->period_s);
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
check_repeats(const struct frame_series *series, const struct frame_file *file, struct error *err)
{
	/* The numbers in the names of a long series have been compared already. */
	const bool numbered = (file->format->traits & FRAME_NUMBERED) && file->first_number >= 0;

	for (size_t i = 0; !numbered && i < series_file_count(series); i++) {
		const struct frame_file *earlier = series_file(series, i);

		if (earlier->holder.st_dev == file->holder.st_dev &&
		    earlier->holder.st_ino == file->holder.st_ino)
			return error_set(err, "%s and %s: hold the same frames; name only one",
			                 earlier->path, file->path);
	}
	return 0;
}

int
xpcs_series_append(struct frame_series *series, struct frame_file *file, struct error *err)
{
	struct xpcs_frames_info *info = &series->info;

	if (series_file_count(series) > 0) {
		if (check_repeats(series, file, err) < 0 ||
		    check_likeness(series_last_file(series), file, err) < 0 ||
		    place(file, series_last_file(series), err) < 0)
			return -1;
		info->fingerprint = hash_int(hash_int(info->fingerprint, file->start),
		                             (int64_t)file->info.fingerprint);
	}
	if (file->start + file->info.count > XPCS_FRAMES_MAX)
		return error_set(
			err, "%s: makes %" PRId64 " frames, lost ones included; the limit is %d",
			file->path, file->start + file->info.count, XPCS_FRAMES_MAX);
	buffer_append(&series->stamps, &(struct frame_stamp){file->start, file->stamp_s},
	              sizeof(struct frame_stamp));
	if (buffer_check(&series->stamps, err) < 0)
		return -1;
	buffer_append(&series->files, &file, sizeof(struct frame_file *));
	return buffer_check(&series->files, err);
}

static int
open_files(struct frame_series *series, struct error *err)
{
	struct frame_file *files = series->first_files =
		memory_zeros(series->paths.gl_pathc, sizeof *files, err);

	if (files == NULL)
		return -1;
	for (char **path = series->paths.gl_pathv; *path != NULL; path++) {
		struct frame_file *file = &files[series->first_count];
		const bool alone = file == files &&
		                   (path[1] == NULL || xpcs_rigaku_is_sibling(*path, path[1]));

		if (file > files && xpcs_rigaku_is_sibling(file[-1].path, *path))
			continue;
		series->first_count++;
		if (xpcs_frame_file_open(file, *path, alone ? &series->options : &series->finished,
		                         err) < 0)
			return -1;
		if (file->info.rows == files->info.rows && file->info.cols == files->info.cols)
			take_mask(&series->info, file);
	}
	return xpcs_frame_files_order(files, series->first_count, err);
}

static int
join_files(struct frame_series *series, struct error *err)
{
	struct xpcs_frames_info *info = &series->info;
	uint8_t *unusable = info->unusable;

	*info = series->first_files->info;
	info->unusable = unusable;
	for (size_t i = 0; i < series->first_count; i++)
		if (xpcs_series_append(series, &series->first_files[i], err) < 0)
			return -1;
	info->count = series_last_file(series)->start + series_last_file(series)->info.count;
	if (isnan(info->period_s))
		info->period_s = xpcs_clock_period(&series->stamps, series->first_files->path);
	return 0;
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
	series->options = series->finished = *options;
	series->finished.patience_s = 0;
	const char *pattern = options->patience_s > 0 && paths.count == 1 &&
	                                      strpbrk(paths.names[0], "*?[") != NULL &&
	                                      access(paths.names[0], F_OK) < 0
	                              ? paths.names[0]
	                              : NULL;

	/* A plain name may be mistyped, so it is awaited only if the user has said how long. */
	if (pattern != NULL ||
	    (options->patience_s > 0 && !options->trust_dates && paths.count > 0 &&
	     !io_is_stdin(paths.names[0]) && access(paths.names[0], F_OK) < 0))
		xpcs_follow_await_pattern(options, paths.names[0]);
	const int status = expand(&series->paths, paths, err);
	if (status == 0 && pattern != NULL)
		xpcs_follow_await_settling(&series->paths);
	if (status < 0 || open_files(series, err) < 0 || join_files(series, err) < 0) {
		xpcs_frames_close(series);
		return NULL;
	}
	xpcs_follow_start(series, pattern);
	return series;
}

const char *
xpcs_frames_first_path(const struct frame_series *series)
{
	return series->first_files->path;
}

void
xpcs_frames_close(struct frame_series *series)
{
	if (series == NULL)
		return;
	for (size_t i = 0; i < series->first_count; i++)
		xpcs_frame_file_close(&series->first_files[i]);
	for (size_t i = series->first_count; i < series_file_count(series); i++) {
		xpcs_frame_file_close(series_file(series, i));
		free(series_file(series, i));
	}
	buffer_free(&series->files);
	buffer_free(&series->stamps);
	globfree(&series->paths);
	free(series->info.unusable);
	free(series->first_files);
	free(series);
}

const struct xpcs_frames_info *
xpcs_frames_info(const struct frame_series *series)
{
	return &series->info;
}

static int
compare_frame_to_file(const void *key, const void *item)
{
	const int64_t frame = *(const int64_t *)key;
	const struct frame_file *file = *(struct frame_file *const *)item;

	return (frame >= file->start + file->info.count) - (frame < file->start);
}

bool
xpcs_frames_is_lost(const struct frame_series *series, int64_t frame)
{
	struct frame_file *const *found =
		bsearch(&frame, series->files.data, series_file_count(series),
	                sizeof(struct frame_file *), compare_frame_to_file);

	return found == NULL || ((*found)->format->is_lost != NULL &&
	                         (*found)->format->is_lost(*found, frame - (*found)->start));
}

static int
fetch_from_pipe(struct frame_series *series, int64_t frame, struct frame_load *load,
                struct error *err)
{
	struct frame_file *file = series->first_files;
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
	if (series->info.count < 0 && series->first_files->seekable &&
	    xpcs_follow_to(series, frame, err) < 0)
		return -1;
	if (series->info.count >= 0 && frame >= series->info.count)
		return 0;
	if (!series->first_files->seekable)
		return fetch_from_pipe(series, frame, load, err);

	struct frame_file *file = series_file(series, series->current);
	for (; frame >= file->start + file->info.count;
	     file = series_file(series, ++series->current))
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
	struct frame_file *file = series_file(series, series->current);
	const int status = finish_file(file, end, err);

	if (!file->seekable)
		series->info.period_s = file->info.period_s;
	series->current = 0;
	return status;
}
