/* Where Dectris, X-Spectrum, Lima and areaDetector put things in their HDF5 files. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "xpcs/frames/stack.h"
#include "xpcs/qmap/geometry_file.h"

#define DETECTOR "/entry/instrument/detector/"

enum { PATH_BYTES = 512 };

static const char LAMBDA_STACK[] = DETECTOR "data";
static const char *const usual_stacks[] = {"/entry/data/data", LAMBDA_STACK,
                                           "/entry_0000/measurement/data"};

static herr_t
note_numbered_link(hid_t group, const char *name, const H5L_info_t *link, void *highest)
{
	(void)group;
	(void)link;
	if (strncmp(name, "data_", 5) == 0 && strlen(name) == 11 &&
	    strspn(name + 5, "0123456789") == 6) {
		const long number = strtol(name + 5, NULL, 10);

		*(long *)highest = number > *(long *)highest ? number : *(long *)highest;
	}
	return 0;
}

static int
check_link(hid_t h5, const char *path, const char *name, struct error *err)
{
	const char *target = NULL, *object;
	char value[PATH_BYTES];
	H5L_info_t link;

	if (hdf5_has(h5, name))
		return 0;
	if (H5Lget_info(h5, name, &link, H5P_DEFAULT) < 0)
		return error_set(err, "%s: has no %s", path, name);
	if (link.type == H5L_TYPE_EXTERNAL && link.u.val_size <= sizeof value &&
	    H5Lget_val(h5, name, value, sizeof value, H5P_DEFAULT) >= 0)
		H5Lunpack_elink_val(value, link.u.val_size, NULL, &target, &object);
	return error_set(
		err, "%s: %s links to %s, which is missing or unreadable; put it beside this file",
		path, name, target != NULL ? target : "an object");
}

int
xpcs_nexus_find_stacks(hid_t h5, const struct frame_file *file, struct buffer *names,
                       struct error *err)
{
	const char *chosen = file->options->dataset,
		   *group = chosen != NULL ? chosen : "/entry/data";
	long highest = 0;

	H5Literate_by_name(h5, group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, note_numbered_link,
	                   &highest, H5P_DEFAULT);
	for (long number = 1; number <= highest; number++) {
		char name[PATH_BYTES];

		snprintf(name, sizeof name, "%s/data_%06ld", group, number);
		if (check_link(h5, file->path, name, err) < 0)
			return -1;
		buffer_append(names, name, strlen(name) + 1);
	}
	if (highest > 0)
		return buffer_check(names, err);

	for (size_t i = 0; chosen == NULL && i < COUNT_OF(usual_stacks); i++)
		if (H5Lexists(h5, usual_stacks[i], H5P_DEFAULT) > 0)
			chosen = usual_stacks[i];
	if (chosen == NULL)
		return error_set(err,
		                 "%s: has no frames in the usual places; name them with --dataset "
		                 "(h5ls -r lists them)",
		                 file->path);
	buffer_append(names, chosen, strlen(chosen) + 1);
	return check_link(h5, file->path, chosen, err) < 0 ? -1 : buffer_check(names, err);
}

static void
read_timing(hid_t h5, bool lambda, struct xpcs_frames_info *info)
{
	struct buffer start = {0};

	info->period_s = xpcs_seconds_read(h5, DETECTOR "frame_time", "s");
	/* A Lambda has no dead time, and states only its exposure, in milliseconds. */
	lambda &= isnan(info->period_s);
	info->exposure_s = xpcs_seconds_read(h5, DETECTOR "count_time", lambda ? "ms" : "s");
	if (lambda)
		info->period_s = info->exposure_s;
	if (!hdf5_text(h5, "/entry/start_time", NULL, 0, &start))
		hdf5_text(h5, DETECTOR "detectorSpecific/data_collection_date", NULL, 0, &start);
	snprintf(info->start_time, sizeof info->start_time, "%s", buffer_string(&start));
	buffer_free(&start);
}

static int
read_mask(hid_t h5, const char *name, struct frame_file *file, struct error *err)
{
	struct xpcs_frames_info *info = &file->info;
	const size_t pixels = (size_t)info->rows * info->cols;
	struct hdf5_shape shape;
	int64_t *flags = hdf5_read(h5, name, H5T_NATIVE_INT64, XPCS_PIXELS_MAX, &shape, err);

	if (flags == NULL)
		return -1;
	const hsize_t cols = shape.rank > 0 ? shape.sizes[shape.rank - 1] : 1;
	if (shape.count != pixels || cols != info->cols)
		error_set(err, "%s: %s is %llu x %llu, but the frames are %" PRIu32 " x %" PRIu32,
		          file->path, name, (unsigned long long)(cols > 0 ? shape.count / cols : 0),
		          (unsigned long long)cols, info->rows, info->cols);
	else
		info->unusable = memory_zeros(pixels, 1, err);
	for (size_t i = 0; info->unusable != NULL && i < pixels; i++)
		info->unusable[i] = flags[i] != 0;
	free(flags);
	return info->unusable != NULL ? 0 : -1;
}

static uint64_t
module_place(hid_t h5)
{
	struct hdf5_shape shape;
	struct error ignored;
	double *place = hdf5_read(h5, DETECTOR "translation/distance", H5T_NATIVE_DOUBLE, 3, &shape,
	                          &ignored);
	const uint64_t hash = place == NULL ? 0 : hash_bytes(0, place, shape.count * sizeof *place);

	free(place);
	return hash;
}

int
xpcs_nexus_describe(hid_t h5, const char *first_stack, struct frame_file *file, struct error *err)
{
	const double triggers = fmax(1, hdf5_number(h5, DETECTOR "detectorSpecific/ntrigger"));
	const double planned = hdf5_number(h5, DETECTOR "detectorSpecific/nimages") * triggers;
	char channel_mask[PATH_BYTES];

	read_timing(h5, strcmp(first_stack, LAMBDA_STACK) == 0, &file->info);
	file->info.geometry = xpcs_geometry_read(h5);
	file->module = module_place(h5);
	if (planned > (double)file->info.count && file->options->dataset == NULL)
		report_warning("%s: holds %" PRId64 " of the %.0f frames that were planned",
		               file->path, file->info.count, planned);
	if (triggers > 1)
		report_warning(
			"%s: was taken on %.0f triggers; its frames are taken to be one period "
			"apart all the same",
			file->path, triggers);

	snprintf(channel_mask, sizeof channel_mask,
	         DETECTOR "threshold_%" PRId64 "_channel/pixel_mask",
	         file->options->channel > 0 ? file->options->channel : 1);
	const char *const masks[] = {channel_mask, DETECTOR "detectorSpecific/pixel_mask",
	                             DETECTOR "pixel_mask"};
	for (size_t i = 0; i < COUNT_OF(masks); i++)
		if (hdf5_has(h5, masks[i]))
			return read_mask(h5, masks[i], file, err);
	return 0;
}

int64_t *
xpcs_nexus_frame_numbers(hid_t h5, const char *stack, size_t count)
{
	struct hdf5_shape shape;
	struct error ignored;
	int64_t *numbers = strcmp(stack, LAMBDA_STACK) != 0
	                           ? NULL
	                           : hdf5_read(h5, DETECTOR "sequence_number", H5T_NATIVE_INT64,
	                                       count, &shape, &ignored);
	bool rising = numbers != NULL && shape.count == count && count > 0 && numbers[0] >= 0;

	for (size_t i = 1; rising && i < count; i++)
		rising = numbers[i] > numbers[i - 1];
	if (rising && numbers[count - 1] <= UINT32_MAX)
		return numbers;
	free(numbers);
	return NULL;
}

int64_t
xpcs_nexus_first_number(hid_t set)
{
	const hid_t attribute = H5Aopen(set, "image_nr_low", H5P_DEFAULT);
	int64_t number = -1;

	if (attribute < 0)
		return -1;
	const hid_t space = H5Aget_space(attribute);
	if (H5Sget_simple_extent_npoints(space) != 1 ||
	    H5Aread(attribute, H5T_NATIVE_INT64, &number) < 0)
		number = -1;
	H5Sclose(space);
	H5Aclose(attribute);
	return number >= 0 && number <= UINT32_MAX ? number : -1;
}
