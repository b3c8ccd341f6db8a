#include "xpcs/qmap/nxmx.h"

#include <stdio.h>
#include <stdlib.h>

#include "xpcs/qmap/geometry_file.h"

enum { PATH_BYTES = 512, CHAIN_MAX = 64, POSITIONS_MAX = 1 << 24 };

/* One transformation, in metres or degrees, and in the axes of NeXus. */
struct step {
	bool rotates;
	double amount;
	struct xpcs_vector axis, offset;
	char next[PATH_BYTES]; /* the one that it depends on; empty at the chain's end */
};

/* Zeros if the attribute is absent, and NaN if it is not three numbers. */
static struct xpcs_vector
read_vector(hid_t file, const char *path, const char *name)
{
	double v[3] = {0};

	if (H5Aexists_by_name(file, path, name, H5P_DEFAULT) > 0) {
		const hid_t attribute = H5Aopen_by_name(file, path, name, H5P_DEFAULT, H5P_DEFAULT);
		const hid_t space = H5Aget_space(attribute);

		if (H5Sget_simple_extent_npoints(space) != 3 ||
		    H5Aread(attribute, H5T_NATIVE_DOUBLE, v) < 0)
			v[0] = NAN;
		H5Sclose(space);
		H5Aclose(attribute);
	}
	return (struct xpcs_vector){v[0], v[1], v[2]};
}

/* An axis may have a value for each frame, but a q-map needs a detector that stands still. */
static int
read_amount(hid_t file, const char *path, double *amount, struct error *err)
{
	struct hdf5_shape shape;
	double *values = hdf5_read(file, path, H5T_NATIVE_DOUBLE, POSITIONS_MAX, &shape, err);

	if (values == NULL)
		return -1;
	*amount = shape.count > 0 ? values[0] : NAN;
	for (size_t i = 1; i < shape.count; i++)
		if (values[i] != values[0])
			*amount = NAN;
	free(values);
	return isfinite(*amount) ? 0 : hdf5_fail(file, path, "has no one fixed value", err);
}

static void
read_links(hid_t file, const char *path, struct step *step)
{
	struct buffer text = {0};

	hdf5_text(file, path, "transformation_type", 0, &text);
	step->rotates = strcmp(buffer_string(&text), "rotation") == 0;
	text.size = 0;
	hdf5_text(file, path, "depends_on", 0, &text);
	const char *next = buffer_string(&text);
	/* A relative path starts in the same group, though some writers mean the root. */
	const bool absolute = next[0] == '/' || strncmp(next, "entry/", 6) == 0;
	const int folder = absolute ? 0 : (int)(strrchr(path, '/') + 1 - path);

	step->next[0] = '\0';
	if (next[0] != '\0' && strcmp(next, ".") != 0)
		snprintf(step->next, sizeof step->next, "/%.*s%s", folder, path, next);
	buffer_free(&text);
}

static int
read_step(hid_t file, const char *path, struct step *step, struct error *err)
{
	static const struct xpcs_vector zero;

	if (read_amount(file, path, &step->amount, err) < 0)
		return -1;
	read_links(file, path, step);
	const double unit = xpcs_unit_read(file, path, "units", step->rotates ? "deg" : "m", NULL);
	const struct xpcs_vector axis = read_vector(file, path, "vector");
	const struct xpcs_vector offset = read_vector(file, path, "offset");
	double offset_unit = xpcs_unit_read(file, path, "offset_units", "m", NULL);

	if (isnan(offset_unit) && !step->rotates)
		offset_unit = unit;
	if (isnan(unit) || (isnan(offset_unit) && xpcs_vector_length(offset) != 0))
		return hdf5_fail(file, path, "states no unit that is known", err);
	if (step->amount != 0 && !(xpcs_vector_length(axis) > 0))
		return hdf5_fail(file, path, "has no vector", err);
	step->amount *= unit;
	/* A translation is its value times its vector, which need not have a length of 1. */
	step->axis = step->rotates && step->amount != 0
	                     ? xpcs_vector_add(zero, 1 / xpcs_vector_length(axis), axis)
	                     : axis;
	step->offset = isnan(offset_unit) ? zero : xpcs_vector_add(zero, offset_unit, offset);
	return 0;
}

/* Follow the chain of a module's axis, to find the module's corner and one pixel's edge. */
static int
follow_axis(hid_t file, const char *module, const char *name, struct xpcs_vector *corner,
            struct xpcs_vector *edge, struct error *err)
{
	char path[PATH_BYTES];
	struct step step;

	snprintf(path, sizeof path, "%s/%s", module, name);
	if (read_step(file, path, &step, err) < 0)
		return -1;
	*corner = step.offset;
	*edge = xpcs_vector_add((struct xpcs_vector){0}, step.amount, step.axis);
	for (int count = 0; step.next[0] != '\0'; count++) {
		if (count == CHAIN_MAX)
			return hdf5_fail(file, module, "its transformations form a loop", err);
		memcpy(path, step.next, sizeof path);
		if (read_step(file, path, &step, err) < 0)
			return -1;
		if (step.rotates) {
			*corner = xpcs_vector_rotate(*corner, step.axis, step.amount * M_PI / 180);
			*edge = xpcs_vector_rotate(*edge, step.axis, step.amount * M_PI / 180);
		} else {
			*corner = xpcs_vector_add(*corner, step.amount, step.axis);
		}
		*corner = xpcs_vector_add(*corner, 1, step.offset);
	}
	/* In NeXus, x runs to the left. */
	corner->x = -corner->x;
	edge->x = -edge->x;
	return 0;
}

/* Count the detector's modules, and give the path of the last. */
static int
find_modules(hid_t file, const char *detector, char *module, size_t size)
{
	char name[PATH_BYTES / 4], path[PATH_BYTES];
	int count = 0;

	for (hsize_t i = 0; H5Lget_name_by_idx(file, detector, H5_INDEX_NAME, H5_ITER_INC, i, name,
	                                       sizeof name, H5P_DEFAULT) > 0;
	     i++) {
		snprintf(path, sizeof path, "%s/%s/fast_pixel_direction", detector, name);
		if (hdf5_has(file, path)) {
			snprintf(module, size, "%s/%s", detector, name);
			count++;
		}
	}
	return count;
}

int
xpcs_nxmx_read(hid_t file, const char *detector, struct xpcs_placement *placement,
               struct error *err)
{
	char module[PATH_BYTES / 2];
	const int modules = find_modules(file, detector, module, sizeof module);
	struct xpcs_placement found;
	struct xpcs_vector unused;

	if (modules != 1)
		return modules == 0 ? 0 : hdf5_fail(file, detector, "has several modules", err);
	if (follow_axis(file, module, "fast_pixel_direction", &found.first, &found.col_step, err) <
	            0 ||
	    follow_axis(file, module, "slow_pixel_direction", &unused, &found.row_step, err) < 0)
		return -1;
	/* Detectors that were not told where the beam is put it at their corner. */
	if (!xpcs_placement_is_valid(&found) || hypot(found.first.x, found.first.y) == 0)
		return hdf5_fail(file, module, "its distance or its offset was not set", err);
	found.first = xpcs_pixel_position(&found, 0.5, 0.5);
	*placement = found;
	return 1;
}
