/* The inside of a series: series.c joins its files, and follow.c waits for more. */
#ifndef SLUICE_XPCS_FRAMES_SERIES_H
#define SLUICE_XPCS_FRAMES_SERIES_H

#include <glob.h>

#include "xpcs/frames/format.h"

struct frame_series {
	struct frames_options options;
	struct frames_options finished; /* the same, for files that need no waiting */
	struct xpcs_frames_info info;
	glob_t paths;
	struct frame_file *first_files; /* those that were there at the start */
	size_t first_count;
	struct buffer files; /* of struct frame_file *: those, then the ones that came later */
	size_t current;
	struct buffer stamps; /* of struct frame_stamp, for each file */

	const char *pattern; /* of a series of images that is being followed; else NULL */
	size_t number_place; /* in their names */
};

static inline size_t
series_file_count(const struct frame_series *series)
{
	return BUFFER_COUNT(&series->files, struct frame_file *);
}

static inline struct frame_file *
series_file(const struct frame_series *series, size_t index)
{
	return BUFFER_ITEMS(&series->files, struct frame_file *)[index];
}

static inline struct frame_file *
series_last_file(const struct frame_series *series)
{
	return series_file(series, series_file_count(series) - 1);
}

/* Check that `file` can follow the files so far, and put it after them. */
MUST_CHECK int xpcs_series_append(struct frame_series *series, struct frame_file *file,
                                  struct error *err);

/* Before opening a run that is followed: wait for a file that matches, then for all to be whole. */
void xpcs_follow_await_pattern(const struct frames_options *options, const char *pattern);
void xpcs_follow_await_settling(const glob_t *paths);

/* After opening it: if it may grow, make its count unknown. */
void xpcs_follow_start(struct frame_series *series, const char *pattern);

/* Wait until such a run has `frame`, or has ended, which makes its count known. */
MUST_CHECK int xpcs_follow_to(struct frame_series *series, int64_t frame, struct error *err);

#endif
