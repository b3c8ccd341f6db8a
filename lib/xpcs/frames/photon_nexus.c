/* NXevent_data: each photon's pixel, and its time after the start of its pulse. */
#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "image/formats/hdf5_sources.h"
#include "xpcs/frames/nexus.h"
#include "xpcs/frames/photons.h"

enum { IDS, OFFSETS, PULSE_STARTS, PULSE_TIMES, LISTS, WINDOW = 1 << 16 };

static const char *const names[LISTS] = {"event_id", "event_time_offset", "event_index",
                                         "event_time_zero"};

/* A data set that is read in order.  Long doubles hold nanoseconds since 1970 exactly. */
struct list {
	hid_t set;
	size_t count, start, end; /* the window holds the elements from start to before end */
	double unit_s, precision;
	long double window[WINDOW];
};

/* One detector_number, and the pixel that has it. */
struct numbered {
	int64_t number;
	size_t pixel;
};

struct reading {
	struct frame_file *file;
	hid_t group;
	struct list lists[LISTS];
	struct buffer numbers; /* of struct numbered, in order; empty if an event_id is the pixel */
};

static bool
recognise_events(const struct frame_file *file, const char *start, size_t size)
{
	struct error ignored;
	struct buffer found = {0};
	const char *chosen = file->options->dataset;
	const hid_t h5 =
		file->seekable && hdf5_is_file(file->path) ? hdf5_open(file->path, &ignored) : -1;

	(void)start;
	(void)size;
	if (h5 < 0)
		return false;
	if (chosen != NULL)
		buffer_printf(&found, "%s/%s", chosen, names[IDS]);
	const bool events = chosen != NULL
	                            ? hdf5_has(h5, buffer_string(&found))
	                            : xpcs_nexus_usual_stack(h5) == NULL &&
	                                      xpcs_nexus_find_class(h5, "NXevent_data", &found) > 0;
	buffer_free(&found);
	H5Fclose(h5);
	return events;
}

static double
precision_of(hid_t set)
{
	const hid_t type = H5Dget_type(set);
	const double precision = H5Tget_class(type) != H5T_FLOAT      ? 0
	                         : H5Tget_size(type) < sizeof(double) ? FLT_EPSILON
	                                                              : DBL_EPSILON;

	H5Tclose(type);
	return precision;
}

static int
open_list(struct reading *reading, int which, struct error *err)
{
	struct list *list = &reading->lists[which];
	const char *name = names[which];
	struct hdf5_shape shape;

	if (hdf5_shape_of(reading->group, name, &shape, err) < 0)
		return -1;
	if (shape.rank != 1)
		return hdf5_fail(reading->group, name, "is not a list", err);
	list->set = hdf5_open_cached(reading->group, name);
	list->count = shape.count;
	list->precision = precision_of(list->set);
	list->unit_s = which == OFFSETS && reading->file->options->time_unit_s > 0
	                       ? reading->file->options->time_unit_s
	                       : xpcs_nexus_time_unit(reading->group, name,
	                                              reading->file->options->time_unit_s);
	if ((which == OFFSETS || which == PULSE_TIMES) && !(list->unit_s > 0))
		return hdf5_fail(reading->group, name,
		                 "has no known unit of time; give --time-unit", err);
	return hdf5_check_sources(list->set, err);
}

static int
list_at(struct reading *reading, int which, size_t index, long double *value, struct error *err)
{
	struct list *list = &reading->lists[which];

	if (index < list->start || index >= list->end) {
		const hsize_t start = index, count = size_min(WINDOW, list->count - index);

		if (hdf5_read_box(list->set, H5T_NATIVE_LDOUBLE, &start, &count, list->window) < 0)
			return hdf5_fail(reading->group, names[which], "cannot be read", err);
		list->start = index;
		list->end = index + count;
	}
	*value = list->window[index - list->start];
	return 0;
}

static int
compare_numbers(const void *left, const void *right)
{
	const struct numbered *a = left, *b = right;

	return (a->number > b->number) - (a->number < b->number);
}

/* The detector that holds the events may give each pixel's event_id, and so its own shape. */
static int
start_list(struct reading *reading, hid_t h5, const char *group, struct error *err)
{
	const char *slash = strrchr(group, '/');
	struct hdf5_shape shape = {0};
	struct buffer name = {0};
	int64_t *numbers = NULL;

	buffer_printf(&name, "%.*s/detector_number", slash != NULL ? (int)(slash - group) : 0,
	              group);
	const bool numbered = hdf5_has(h5, buffer_string(&name));
	if (numbered)
		numbers = hdf5_read(h5, name.data, H5T_NATIVE_INT64, XPCS_PIXELS_MAX, &shape, err);
	buffer_free(&name);
	if (numbered && numbers == NULL)
		return -1;
	for (size_t pixel = 0; numbered && pixel < shape.count; pixel++)
		buffer_append(&reading->numbers, &(struct numbered){numbers[pixel], pixel},
		              sizeof(struct numbered));
	free(numbers);
	if (buffer_check(&reading->numbers, err) < 0)
		return -1;
	if (shape.count > 0)
		qsort(reading->numbers.data, shape.count, sizeof(struct numbered), compare_numbers);
	reading->file->info.geometry = xpcs_geometry_read(h5);
	return xpcs_photons_start(reading->file, shape.rank == 2 ? shape.sizes[0] : 0,
	                          shape.sizes[1], err);
}

static double
pixel_of(const struct reading *reading, long double id)
{
	if (reading->numbers.size == 0 || !(fabsl(id) < 0x1p62L))
		return (double)id;
	const struct numbered *found = bsearch(
		&(struct numbered){(int64_t)id}, reading->numbers.data,
		BUFFER_COUNT(&reading->numbers, struct numbered), sizeof *found, compare_numbers);
	return found != NULL ? (double)found->pixel : NAN;
}

static int
add_events(struct reading *reading, size_t first, size_t end, long double zero_s, struct error *err)
{
	const struct list *offsets = &reading->lists[OFFSETS];

	for (size_t i = first; i < end; i++) {
		long double id = 0, offset = 0;

		if (list_at(reading, IDS, i, &id, err) < 0 ||
		    list_at(reading, OFFSETS, i, &offset, err) < 0)
			return -1;
		if (xpcs_photons_add(reading->file,
		                     (struct photon_time){zero_s, offset, offsets->unit_s,
		                                          offsets->precision},
		                     pixel_of(reading, id), err) < 0)
			return error_at(err, "%s: event %zu, of event_id %.0Lf",
			                reading->file->path, i, id);
	}
	return 0;
}

static int
add_pulses(struct reading *reading, struct error *err)
{
	const size_t events = reading->lists[IDS].count, pulses = reading->lists[PULSE_TIMES].count;
	size_t first = 0;

	if (reading->lists[OFFSETS].count != events || reading->lists[PULSE_STARTS].count < pulses)
		return error_set(err, "%s: the lists of its events differ in length",
		                 reading->file->path);
	for (size_t pulse = 0; pulse < pulses; pulse++) {
		long double zero = 0, end = events;

		if (list_at(reading, PULSE_TIMES, pulse, &zero, err) < 0 ||
		    (pulse + 1 < pulses &&
		     list_at(reading, PULSE_STARTS, pulse + 1, &end, err) < 0))
			return -1;
		if (!(end >= first && end <= events))
			return error_set(err,
			                 "%s: event_index is out of order or range at pulse %zu",
			                 reading->file->path, pulse + 1);
		if (add_events(reading, first, (size_t)end,
		               zero * reading->lists[PULSE_TIMES].unit_s, err) < 0)
			return -1;
		first = (size_t)end;
	}
	return add_events(reading, first, events, 0, err);
}

static int
read_group(struct reading *reading, hid_t h5, const char *group, struct error *err)
{
	if ((reading->group = H5Gopen2(h5, group, H5P_DEFAULT)) < 0)
		return hdf5_fail(h5, group, "cannot be opened", err);
	const int lists = hdf5_has(reading->group, names[PULSE_TIMES]) ? LISTS : PULSE_STARTS;
	int status = start_list(reading, h5, group, err);

	for (int which = 0; status == 0 && which < lists; which++)
		status = open_list(reading, which, err);
	if (status == 0)
		status = add_pulses(reading, err);
	for (int which = 0; which < lists; which++)
		if (reading->lists[which].set > 0)
			H5Dclose(reading->lists[which].set);
	buffer_free(&reading->numbers);
	H5Gclose(reading->group);
	return status < 0 ? -1 : xpcs_photons_end(reading->file, err);
}

static int
open_events(struct frame_file *file, struct error *err)
{
	const hid_t h5 = hdf5_open(file->path, err);
	struct reading *reading = h5 < 0 ? NULL : memory_zeros(1, sizeof *reading, err);
	const char *chosen = file->options->dataset;
	struct buffer found = {0};
	int status = -1;

	if (reading != NULL && chosen == NULL &&
	    xpcs_nexus_find_class(h5, "NXevent_data", &found) > 1) {
		error_misuse(
			err,
			"%s: holds several lists of events, such as %s; name one with --dataset",
			file->path, buffer_string(&found));
	} else if (reading != NULL) {
		reading->file = file;
		status = read_group(reading, h5, chosen != NULL ? chosen : buffer_string(&found),
		                    err);
	}
	buffer_free(&found);
	free(reading);
	if (h5 >= 0)
		H5Fclose(h5);
	return status;
}

const struct frame_format xpcs_nexus_event_format = {"HDF5",
                                                     FRAME_HDF5 | FRAME_EVENTS,
                                                     recognise_events,
                                                     open_events,
                                                     xpcs_photons_fetch,
                                                     xpcs_photons_finish,
                                                     xpcs_photons_decode,
                                                     xpcs_photons_close};
