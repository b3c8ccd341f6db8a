/* Following an HDF5 run, or a series of images, that is still being written. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "xpcs/frames/clock.h"
#include "xpcs/frames/series.h"

enum {
	NUMBERS_AHEAD = 1000, /* how far to look for the next file */
	LATER_FILES = 16      /* so many show that a file before them is lost, not late */
};

/* The time in which a writer is sure to finish an image. */
static const struct frames_options SETTLING = {.patience_s = 0.5, .trust_dates = true};

void
xpcs_follow_await_pattern(const struct frames_options *options, const char *pattern)
{
	struct timespec now;
	glob_t found = {0};

	clock_gettime(CLOCK_REALTIME, &now);
	for (const double deadline = xpcs_frame_deadline(options, now);
	     glob(pattern, GLOB_NOESCAPE, NULL, &found) != 0 && xpcs_frame_wait(deadline);)
		globfree(&found);
	globfree(&found);
}

void
xpcs_follow_await_settling(const glob_t *paths)
{
	double deadline = 0;
	struct stat status;

	for (size_t i = 0; i < paths->gl_pathc; i++)
		if (stat(paths->gl_pathv[i], &status) == 0)
			deadline = fmax(deadline, xpcs_frame_deadline(&SETTLING, status.st_mtim));
	while (xpcs_frame_wait(deadline))
		continue;
}

void
xpcs_follow_start(struct frame_series *series, const char *pattern)
{
	struct frame_file *last = series_last_file(series);
	const size_t count = series_file_count(series);

	if (pattern != NULL && (last->format->traits & FRAME_NUMBERED) && last->info.count == 1 &&
	    xpcs_frame_files_number(series->first_files, count, &series->number_place)) {
		series->pattern = pattern;
		last->first_number = last->last_number =
			strtoll(last->path + series->number_place, NULL, 10);
	}
	if (series->pattern != NULL || last->growing)
		series->info.count = -1;
}

/* Whether the file `ahead` numbers after the last is there; its name is put in `name`. */
static bool
find_later(const struct frame_series *series, int ahead, struct buffer *name)
{
	const struct frame_file *last = series_last_file(series);
	const char *digits = last->path + series->number_place;
	const int width = (int)strspn(digits, "0123456789");

	name->size = 0;
	buffer_printf(name, "%.*s%0*" PRId64 "%s", (int)series->number_place, last->path, width,
	              last->last_number + ahead, digits + width);
	return fnmatch(series->pattern, buffer_string(name), FNM_NOESCAPE) == 0 &&
	       access(name->data, F_OK) == 0;
}

/* How far ahead the next file is, or 0.  Only a later file, or the end, shows that it is whole. */
static int
choose_next(const struct frame_series *series, bool at_end, struct buffer *name)
{
	int next = 0, later = 0;

	for (int ahead = 1; ahead <= NUMBERS_AHEAD; ahead++) {
		if (!find_later(series, ahead, name))
			continue;
		later += next > 0;
		next = next > 0 ? next : ahead;
		if (at_end || later >= (next == 1 ? 1 : LATER_FILES))
			return find_later(series, next, name) ? next : 0;
	}
	return 0;
}

/* Add the next image file, if there is one: 1, 0 or -1. */
static int
add_image(struct frame_series *series, bool at_end, struct error *err)
{
	struct buffer name = {0};
	const int ahead = choose_next(series, at_end, &name);
	/* Its name lies behind it. */
	struct frame_file *file =
		ahead == 0 ? NULL : memory_zeros(1, sizeof *file + name.size + 1, err);
	int status = ahead > 0 && file == NULL ? -1 : 0;

	if (file != NULL) {
		const char *path = memcpy(file + 1, name.data, name.size);

		status = xpcs_frame_file_open(file, path, &series->finished, err);
		file->first_number = file->last_number =
			series_last_file(series)->last_number + ahead;
		if (status == 0)
			status = xpcs_series_append(series, file, err);
		if (status < 0) {
			xpcs_frame_file_close(file);
			free(file);
		}
	}
	buffer_free(&name);
	return status < 0 ? -1 : ahead > 0;
}

static int64_t
frames_so_far(const struct frame_series *series)
{
	return series_last_file(series)->start + series_last_file(series)->info.count;
}

/* Look for more frames: 1 if there may be more later, 0 if there will not, or -1. */
static int
look(struct frame_series *series, bool at_end, struct error *err)
{
	struct frame_file *last = series_last_file(series);

	if (series->pattern == NULL) {
		const int status = last->format->grow(last, at_end, err);

		series->info.period_s = series_file(series, 0)->info.period_s;
		return status < 0 ? -1 : last->growing;
	}
	int status;
	while ((status = add_image(series, at_end, err)) > 0 && at_end)
		continue;
	if (status > 0 && isnan(series_file(series, 0)->info.period_s) && !isnan(last->stamp_s))
		series->info.period_s = xpcs_clock_period(&series->stamps, NULL);
	return status < 0 ? -1 : !at_end;
}

int
xpcs_follow_to(struct frame_series *series, int64_t frame, struct error *err)
{
	int status = 1;

	while (status > 0 && frame >= frames_so_far(series)) {
		const int64_t before = frames_so_far(series);
		const double deadline =
			xpcs_frame_deadline(&series->options, series_last_file(series)->changed);

		while ((status = look(series, false, err)) > 0 && frames_so_far(series) == before)
			if (!xpcs_frame_wait(deadline) && (status = look(series, true, err)) <= 0)
				break;
	}
	if (frames_so_far(series) > XPCS_FRAMES_MAX)
		return error_set(err, "%s: has over %d frames", series_last_file(series)->path,
		                 XPCS_FRAMES_MAX);
	if (status == 0)
		series->info.count = frames_so_far(series);
	return status < 0 ? -1 : 0;
}
