/* When the frames of an HDF5 file were taken: their numbers, their stamps and the period. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/report.h"
#include "xpcs/frames/clock.h"
#include "xpcs/frames/nexus.h"

/* One value for each of the first `count` frames. */
struct list {
	double *values;
	size_t count;
};

struct stored_frame {
	size_t index;
	struct frame_mark mark;
};

double
xpcs_nexus_time_unit(hid_t h5, const char *name, double usual)
{
	static const struct {
		const char *start;
		double seconds;
	} words[] = {{"sec", 1},
	             {"millisec", 1e-3},
	             {"microsec", 1e-6},
	             {"nanosec", 1e-9},
	             {"ps", 1e-12}};
	struct buffer text = {0};

	hdf5_text(h5, name, "units", 0, &text);
	const struct quantity_unit *unit = quantity_find_unit(buffer_string(&text), QUANTITY_TIME);
	double seconds = text.size == 0 ? usual : unit != NULL ? unit->times / unit->over : NAN;

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strncmp(buffer_string(&text), words[i].start, strlen(words[i].start)) == 0)
			seconds = words[i].seconds;
	buffer_free(&text);
	return seconds;
}

/*
 * A field of the detector, or one of areaDetector's attributes.  The two may be flushed apart
 * from the frames, but with --dataset a list of another length belongs to other frames.
 */
static struct list
read_list(struct nexus *nexus, const char *name, size_t frames, bool is_time)
{
	const char *const groups[][2] = {{nexus->detector, ""},
	                                 {nexus->detector, "/NDAttributes"},
	                                 {"/entry/instrument", "/NDAttributes"},
	                                 {"", ""}};

	for (size_t i = 0; i < (strncmp(name, "ND", 2) == 0 ? COUNT_OF(groups) : 1); i++) {
		struct hdf5_shape shape;
		struct error ignored;
		char path[sizeof nexus->path];

		snprintf(path, sizeof path, "%s%s/%s", groups[i][0], groups[i][1], name);
		double *values = hdf5_read(nexus->h5, path, H5T_NATIVE_DOUBLE, XPCS_FRAMES_MAX,
		                           &shape, &ignored);
		if (values != NULL &&
		    (shape.count == frames || ((shape.count > 1 || shape.rank == 1) &&
		                               nexus->file->options->dataset == NULL))) {
			const double unit = is_time ? xpcs_nexus_time_unit(nexus->h5, path, 1) : 1;

			for (size_t j = 0; j < shape.count; j++)
				values[j] *= unit;
			return (struct list){values, size_min(shape.count, frames)};
		}
		free(values);
	}
	return (struct list){0};
}

static struct list
read_either(struct nexus *nexus, const char *name, const char *other, size_t frames, bool is_time)
{
	const struct list list = read_list(nexus, name, frames, is_time);

	return list.values != NULL ? list : read_list(nexus, other, frames, is_time);
}

static int
compare_counters(const void *left, const void *right)
{
	const struct stored_frame *a = left, *b = right;

	return (a->mark.counter > b->mark.counter) - (a->mark.counter < b->mark.counter);
}

static int
compare_indices(const void *left, const void *right)
{
	const struct stored_frame *a = left, *b = right;

	return (a->index > b->index) - (a->index < b->index);
}

/*
 * A writer with several threads stores frames a little out of order.  A counter that repeats,
 * or that moves a frame far, is something else, which is left to the clock.
 */
static void
sort_by_counter(struct stored_frame *stored, size_t count)
{
	enum { MOVE_MAX = 64, JUMP_MAX = 1000 };
	bool shuffled = true;

	qsort(stored, count, sizeof *stored, compare_counters);
	for (size_t i = 1; shuffled && i < count; i++)
		shuffled = stored[i].mark.counter - stored[i - 1].mark.counter - 1 < JUMP_MAX &&
		           stored[i].index + MOVE_MAX > stored[i - 1].index;
	if (!shuffled)
		qsort(stored, count, sizeof *stored, compare_indices);
}

/* Frames past the end of the numbers, or with none at all, follow each other as they are stored. */
static size_t
mark_frames(struct nexus *nexus, const struct hdf5_frame *frames, size_t count,
            struct stored_frame *stored, bool *numbered)
{
	const struct list numbers =
		read_either(nexus, "NDArrayUniqueId", "sequence_number", count, false);
	const struct list stamps =
		read_either(nexus, "NDArrayTimeStamp", "start_time", count, true);
	size_t used = 0;

	*numbered = false;
	for (size_t i = 1; i < numbers.count; i++)
		*numbered |= numbers.values[i] != numbers.values[0];
	*numbered = numbers.values != NULL && (*numbered || (count == 1 && numbers.count == 1));
	/* A frame waits for its number, which may show that others were lost. */
	if (numbers.values != NULL && nexus->file->growing && (*numbered || numbers.count < 2))
		count = numbers.count;
	if (*numbered && numbers.count < count)
		report_warning("%s: only the first %zu frames have a number; any that were lost "
		               "later are not seen",
		               nexus->file->path, numbers.count);
	for (size_t i = 0; i < count; i++) {
		const size_t known = *numbered ? size_min(i, numbers.count - 1) : 0;
		const double number = (*numbered ? numbers.values[known] : 0) + (double)(i - known);

		if (frames[i].written || !*numbered)
			stored[used++] = (struct stored_frame){
				i,
				{fabs(number) < 0x1p62 ? (uint32_t)(int64_t)number : 0,
			         i < stamps.count && frames[i].written ? stamps.values[i] : NAN}};
	}
	if (*numbered)
		sort_by_counter(stored, used);
	free(numbers.values);
	free(stamps.values);
	return used;
}

/* NXdetector's image_key marks the darks, flats and invalid frames among those of the sample. */
static void
leave_out_keyed(struct nexus *nexus, size_t count, int64_t *places)
{
	const struct list keys = read_list(nexus, "image_key", count, false);
	size_t keyed = 0;

	for (size_t i = 0; i < keys.count; i++) {
		keyed += keys.values[i] != 0;
		places[i] = keys.values[i] != 0 ? -1 : places[i];
	}
	if (keyed > 0 && !nexus->file->growing)
		report_warning("%s: by their image_key, %zu frames are not of the sample; they "
		               "count as lost",
		               nexus->file->path, keyed);
	free(keys.values);
}

static double
period_of_stamps(struct buffer *stamps, const char *name)
{
	struct frame_stamp *stamp = BUFFER_ITEMS(stamps, struct frame_stamp);
	size_t kept = 0;

	for (size_t i = 0; i < BUFFER_COUNT(stamps, struct frame_stamp); i++)
		if (!isnan(stamp[i].stamp_s))
			stamp[kept++] = stamp[i];
	stamps->size = kept * sizeof *stamp;
	return xpcs_clock_period(stamps, name);
}

int
xpcs_nexus_place_frames(struct nexus *nexus, const struct hdf5_frame *frames, size_t count,
                        int64_t *places, struct error *err)
{
	struct frame_file *file = nexus->file;
	struct stored_frame *stored = memory_zeros(count, sizeof *stored, err);
	struct frame_clock clock = {.is_quiet = file->growing};
	int64_t place = 0;
	bool numbered;

	if (stored == NULL)
		return -1;
	const size_t used = mark_frames(nexus, frames, count, stored, &numbered);
	for (size_t i = 0; i < count; i++)
		places[i] = -1;
	for (size_t i = 0; place >= 0 && i < used; i++) {
		place = xpcs_clock_add(&clock, stored[i].mark,
		                       i + 1 < used ? &stored[i + 1].mark : NULL, file->path, err);
		places[stored[i].index] = frames[stored[i].index].written ? place : -1;
		file->info.count = place + 1;
	}
	if (numbered) {
		file->first_number = clock.first_counter;
		file->last_number = clock.last_counter;
	}
	file->info.period_s = period_of_stamps(&clock.stamps, file->growing ? NULL : file->path);
	leave_out_keyed(nexus, count, places);
	buffer_free(&clock.stamps);
	free(stored);
	return place < 0 ? -1 : 0;
}

/* A time that the file gives once, or for each frame. */
static double
read_time(struct nexus *nexus, const char *name, bool usually_ms)
{
	const double once = xpcs_seconds_read(nexus->h5, xpcs_nexus_field(nexus, name),
	                                      usually_ms ? "ms" : "s");
	const double unit = xpcs_nexus_time_unit(nexus->h5, nexus->path, usually_ms ? 1e-3 : 1);
	struct hdf5_shape shape;
	struct error ignored;
	double *each = isnan(once) ? hdf5_read(nexus->h5, nexus->path, H5T_NATIVE_DOUBLE,
	                                       XPCS_FRAMES_MAX, &shape, &ignored)
	                           : NULL;

	if (each == NULL || shape.count == 0) {
		free(each);
		return once;
	}
	const double typical = xpcs_clock_median(each, shape.count);
	if (each[shape.count - 1] - each[0] > 0.1 * typical && !nexus->file->growing)
		report_warning(
			"%s: its %s varies from %g to %g s; the median is used for all frames",
			nexus->file->path, name, each[0] * unit, each[shape.count - 1] * unit);
	free(each);
	return typical * unit > 0 ? typical * unit : NAN;
}

void
xpcs_nexus_read_times(struct nexus *nexus)
{
	struct xpcs_frames_info *info = &nexus->file->info;
	const double stated_s = read_time(nexus, "frame_time", false), stamped_s = info->period_s;
	const double lima_s = read_time(nexus, "acquisition/exposure_time", false);
	/* A Lambda has no dead time, and states only its exposure, in milliseconds. */
	const bool lambda =
		isnan(stated_s) && strcmp(nexus->stack, "/entry/instrument/detector/data") == 0;
	struct buffer start = {0};

	info->exposure_s = isnan(lima_s) ? read_time(nexus, "count_time", lambda) : lima_s;
	const double pause_s = read_time(
		nexus, isnan(lima_s) ? "detector_readout_time" : "acquisition/latency_time", false);
	const double summed_s =
		info->exposure_s + (lambda || !isnan(lima_s) ? fmax(pause_s, 0) : pause_s);

	info->period_s = !isnan(stated_s) ? stated_s : !isnan(stamped_s) ? stamped_s : summed_s;
	if (fabs(stamped_s - stated_s) > 0.1 * stated_s && nexus->file->options->period_s == 0 &&
	    !nexus->file->growing)
		report_warning(
			"%s: its frame_time of %g s is used, but its time stamps are %g s apart; "
			"choose with --period",
			nexus->file->path, stated_s, stamped_s);
	if (!hdf5_text(nexus->h5, "/entry/start_time", NULL, 0, &start) &&
	    !hdf5_text(nexus->h5, "/entry_0000/start_time", NULL, 0, &start))
		hdf5_text(nexus->h5,
		          xpcs_nexus_field(nexus, "detectorSpecific/data_collection_date"), NULL, 0,
		          &start);
	snprintf(info->start_time, sizeof info->start_time, "%s", buffer_string(&start));
	buffer_free(&start);
}
