/* Where Dectris, X-Spectrum, Lima and areaDetector put the frames, the masks and the limits. */
#include "xpcs/frames/nexus.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/report.h"

#define DETECTOR "/entry/instrument/detector"

static const char DATA_GROUP[] = "/entry/data";

/* Links whose names are `prefix` and a number. */
struct numbering {
	const char *prefix;
	struct buffer names; /* each ends in a NUL */
	long highest;
};

static herr_t
note_number(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
	struct numbering *numbering = context;
	const size_t length = strlen(numbering->prefix);

	(void)group;
	(void)link;
	if (strncmp(name, numbering->prefix, length) != 0 || name[length] == '\0' ||
	    strspn(name + length, "0123456789") != strlen(name + length))
		return 0;
	buffer_append(&numbering->names, name, strlen(name) + 1);
	if (strlen(name + length) == 6 && strtol(name + length, NULL, 10) > numbering->highest)
		numbering->highest = strtol(name + length, NULL, 10);
	return 0;
}

static struct numbering
find_numbered(hid_t h5, const char *group, const char *prefix)
{
	struct numbering numbering = {prefix};

	H5Literate_by_name(h5, group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, note_number, &numbering,
	                   H5P_DEFAULT);
	return numbering;
}

static long
count_links(hid_t h5, const char *group)
{
	struct numbering links = find_numbered(h5, group, "data_");

	buffer_free(&links.names);
	return links.highest;
}

/* Beside data_000001 and so on, "data" is a virtual set that says which of their frames count. */
const char *
xpcs_nexus_usual_stack(hid_t h5)
{
	static const char *const usual[] = {"/entry/data/data", DATA_GROUP, DETECTOR "/data",
	                                    "/entry_0000/measurement/data"};

	for (size_t i = 0; i < COUNT_OF(usual); i++)
		if (usual[i] == DATA_GROUP ? count_links(h5, DATA_GROUP) > 0
		                           : H5Lexists(h5, usual[i], H5P_DEFAULT) > 0)
			return usual[i];
	return NULL;
}

static bool
has_class(hid_t h5, const char *name, const char *class)
{
	struct buffer text = {0};
	const bool found = hdf5_text(h5, name, "NX_class", 0, &text) &&
	                   strcmp(buffer_string(&text), class) == 0;

	buffer_free(&text);
	return found;
}

struct search {
	const char *class;
	struct buffer *first;
	size_t found;
};

static herr_t
note_class(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
	struct search *search = context;

	if (link->type == H5L_TYPE_HARD && has_class(root, name, search->class) &&
	    search->found++ == 0)
		buffer_printf(search->first, "/%s", name);
	return 0;
}

size_t
xpcs_nexus_find_class(hid_t h5, const char *class, struct buffer *first)
{
	struct search search = {class, first};

	H5Lvisit(h5, H5_INDEX_NAME, H5_ITER_INC, note_class, &search);
	return search.found;
}

const char *
xpcs_nexus_field(struct nexus *nexus, const char *name)
{
	snprintf(nexus->path, sizeof nexus->path, "%s/%s", nexus->detector, name);
	return nexus->path;
}

/* The group that holds the frames, or that they link to; else the usual one, or the only one. */
static void
find_detector(struct nexus *nexus)
{
	char *group = nexus->detector;
	struct buffer only = {0};
	H5L_info_t link;

	snprintf(group, sizeof nexus->detector, "%s", nexus->stack);
	if (H5Lget_info(nexus->h5, nexus->stack, &link, H5P_DEFAULT) >= 0 &&
	    link.type == H5L_TYPE_SOFT)
		H5Lget_val(nexus->h5, nexus->stack, group, sizeof nexus->detector - 1, H5P_DEFAULT);
	for (char *slash; (slash = strrchr(group, '/')) != NULL;) {
		*slash = '\0';
		if (has_class(nexus->h5, group, "NXdetector") ||
		    hdf5_has(nexus->h5, xpcs_nexus_field(nexus, "acquisition/exposure_time")))
			return;
	}
	const bool other = !hdf5_has(nexus->h5, DETECTOR) &&
	                   xpcs_nexus_find_class(nexus->h5, "NXdetector", &only) == 1;
	snprintf(group, sizeof nexus->detector, "%s", other ? buffer_string(&only) : DETECTOR);
	buffer_free(&only);
}

int
xpcs_nexus_find(struct nexus *nexus, struct error *err)
{
	const char *chosen = nexus->file->options->dataset;

	if ((nexus->stack = chosen != NULL ? chosen : xpcs_nexus_usual_stack(nexus->h5)) == NULL)
		return error_set(err,
		                 "%s: has no frames in the usual places; name them with --dataset "
		                 "(h5ls -r lists them)",
		                 nexus->file->path);
	nexus->links = count_links(nexus->h5, nexus->stack);
	find_detector(nexus);
	return 0;
}

/* The masks and the limits of one of the detector's groups; `group` is "" or ends in a slash. */
static int
read_group(struct nexus *nexus, const char *group, struct error *err)
{
	struct frame_limits *limits = &nexus->file->limits;
	struct buffer path = {0};

	buffer_text(&path, xpcs_nexus_field(nexus, group));
	const size_t stem = path.size;
	struct numbering masks = find_numbered(nexus->h5, buffer_string(&path), "pixel_mask_");
	const hid_t fields = H5Gopen2(nexus->h5, buffer_string(&path), H5P_DEFAULT);

	buffer_append(&masks.names, "pixel_mask", sizeof "pixel_mask");
	int status = buffer_check(&masks.names, err);
	for (size_t at = 0; status == 0 && at < masks.names.size;
	     at += strlen(masks.names.data + at) + 1) {
		path.size = stem;
		buffer_text(&path, masks.names.data + at);
		status = xpcs_nexus_add_mask(nexus, buffer_string(&path), err);
	}
	buffer_free(&masks.names);
	buffer_free(&path);
	if (fields < 0)
		return status;
	/* Writers put 0 or -1 where they know no limit. */
	const double saturation = hdf5_number(fields, "saturation_value"),
		     cutoff = hdf5_number(fields, "countrate_correction_count_cutoff");
	limits->most = fmin(limits->most,
	                    fmin(saturation > 0 ? saturation : NAN, cutoff > 0 ? cutoff : NAN));
	limits->least = fmax(limits->least, hdf5_number(fields, "underload_value"));
	if (hdf5_number(fields, "flatfield_applied") == 0 && hdf5_has(fields, "flatfield"))
		report_note("%s: its flat field was not applied; --flat FILE:%s%s applies it",
		            nexus->file->path, xpcs_nexus_field(nexus, group), "flatfield");
	H5Gclose(fields);
	return status;
}

/* NXmx's data_offset or data_scaling_factor, which lie beside the frames. */
static double
read_scaling(const struct nexus *nexus, const char *ending, double usual)
{
	char name[NEXUS_PATH_BYTES];

	snprintf(name, sizeof name, "%s%s_%s", nexus->stack, nexus->links > 0 ? "/data" : "",
	         ending);
	const double value = hdf5_number(nexus->h5, name);
	if (!isfinite(value) && hdf5_has(nexus->h5, name))
		report_warning(
			"%s: %s is not one number, and is not applied; use --dark and --flat",
			nexus->file->path, name);
	return isfinite(value) ? value : usual;
}

static uint64_t
module_place(struct nexus *nexus)
{
	struct hdf5_shape shape;
	struct error ignored;
	double *place = hdf5_read(nexus->h5, xpcs_nexus_field(nexus, "translation/distance"),
	                          H5T_NATIVE_DOUBLE, 3, &shape, &ignored);
	const uint64_t hash = place == NULL ? 0 : hash_bytes(0, place, shape.count * sizeof *place);

	free(place);
	return hash;
}

static double
count_triggers(struct nexus *nexus)
{
	return fmax(1,
	            hdf5_number(nexus->h5, xpcs_nexus_field(nexus, "detectorSpecific/ntrigger")));
}

double
xpcs_nexus_planned_frames(struct nexus *nexus)
{
	const double triggers = count_triggers(nexus);

	return triggers *
	       hdf5_number(nexus->h5, xpcs_nexus_field(nexus, "detectorSpecific/nimages"));
}

static void
check_plan(struct nexus *nexus)
{
	struct frame_file *file = nexus->file;
	const double triggers = count_triggers(nexus), planned = xpcs_nexus_planned_frames(nexus);
	const bool is_slice = nexus->links == 0 && count_links(nexus->h5, DATA_GROUP) > 0;

	if (planned > (double)file->info.count && !file->growing &&
	    file->options->dataset == NULL && file->options->end == 0 && !is_slice)
		report_warning("%s: holds %" PRId64 " of the %.0f frames that were planned",
		               file->path, file->info.count, planned);
	if (triggers > 1)
		report_warning(
			"%s: was taken on %.0f triggers; its frames are taken to be one period "
			"apart all the same",
			file->path, triggers);
}

/* The stack's NXdata may list its channels; otherwise they are Dectris's thresholds in order. */
static void
name_channel(const struct nexus *nexus, struct buffer *group)
{
	const int64_t channel =
		nexus->file->options->channel > 0 ? nexus->file->options->channel : 1;

	if (!hdf5_text(nexus->h5, "/entry/data/channel", NULL, (size_t)channel - 1, group))
		buffer_printf(group, "threshold_%" PRId64, channel);
	buffer_text(group, "_channel/");
}

int
xpcs_nexus_describe(struct nexus *nexus, struct error *err)
{
	struct frame_file *file = nexus->file;
	struct buffer channel = {0};

	file->info.geometry = xpcs_geometry_read(nexus->h5);
	file->module = module_place(nexus);
	file->limits.offset = read_scaling(nexus, "offset", 0);
	file->limits.scale = read_scaling(nexus, "scaling_factor", 1);
	file->info.real |= file->limits.offset != 0 || file->limits.scale != 1;
	check_plan(nexus);
	name_channel(nexus, &channel);
	const char *const groups[] = {"", "detectorSpecific/", buffer_string(&channel)};
	int status = 0;
	for (size_t i = 0; status == 0 && i < COUNT_OF(groups); i++)
		status = read_group(nexus, groups[i], err);
	buffer_free(&channel);
	return status;
}
