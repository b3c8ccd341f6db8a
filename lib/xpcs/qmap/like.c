/* Starting a q-map from whichever file the user has at hand. */
#include <stdlib.h>

#include "base/report.h"
#include "xpcs/frames/frames.h"
#include "xpcs/plane/plane.h"
#include "xpcs/qmap/cut.h"
#include "xpcs/qmap/geometry_file.h"

static int
like_plane(struct xpcs_qmap *qmap, const struct xpcs_plane *plane, float **image, struct error *err)
{
	*image = plane->values;
	if (xpcs_qmap_start(qmap, plane->rows, plane->cols, plane->geometry, err) < 0)
		return -1;
	for (size_t p = 0; p < (size_t)plane->rows * plane->cols; p++)
		qmap->mask[p] = isfinite(plane->values[p]) != 0;
	return 0;
}

/* A result file has a mean image beside its map. */
static int
like_qmap(struct xpcs_qmap *qmap, const char *path, float **image, struct error *err)
{
	struct xpcs_qmap old;
	struct xpcs_plane plane;
	struct error ignored;

	if (xpcs_qmap_read_as_stored(&old, path, err) < 0)
		return -1;
	if (xpcs_plane_read(&plane, path, &ignored) == 0 && plane.rows == old.rows &&
	    plane.cols == old.cols)
		*image = plane.values;
	else
		free(plane.values);
	const int status = xpcs_qmap_start(qmap, old.rows, old.cols, old.geometry, err);
	for (size_t p = 0; status == 0 && p < (size_t)old.rows * old.cols; p++)
		qmap->mask[p] = old.mask[p] && (*image == NULL || isfinite((*image)[p]));
	qmap->placement = old.placement;
	qmap->surface = old.surface;
	xpcs_qmap_free(&old);
	return status;
}

static int
like_frames(struct xpcs_qmap *qmap, const struct xpcs_frames_info *info, struct error *err)
{
	if (xpcs_qmap_start(qmap, info->rows, info->cols, info->geometry, err) < 0)
		return -1;
	for (size_t p = 0; info->unusable != NULL && p < (size_t)info->rows * info->cols; p++)
		qmap->mask[p] = !info->unusable[p];
	return 0;
}

/* Detectors often write transformations that were never set up, so bad ones are no error. */
static void
take_placement(struct xpcs_qmap *qmap, const char *path)
{
	struct error why;
	const hid_t file = hdf5_is_file(path) ? hdf5_open(path, &why) : -1;

	if (file < 0)
		return;
	if (xpcs_placement_read(file, &qmap->placement, &why) < 0)
		report_warning("%s; the detector is taken to be square to the beam", why.text);
	else if (!xpcs_is_placed(&qmap->placement) && xpcs_geometry_conflicts(file))
		report_warning("%s: its beam centre or distance and its transformations disagree; "
		               "the transformations are used",
		               path);
	H5Fclose(file);
}

int
xpcs_qmap_start_like(struct xpcs_qmap *qmap, const char *path, float **image, struct error *err)
{
	static const struct frames_options usual;
	struct xpcs_plane plane;
	struct error ignored;

	*qmap = (struct xpcs_qmap){0};
	*image = NULL;
	if (xpcs_is_plane(path))
		return xpcs_plane_read(&plane, path, err) < 0
		               ? -1
		               : like_plane(qmap, &plane, image, err);
	if (xpcs_qmap_is_in(path))
		return like_qmap(qmap, path, image, err);

	struct frame_series *series = xpcs_frames_open((struct paths){&path, 1}, &usual, err);
	const struct xpcs_frames_info *info = series != NULL ? xpcs_frames_info(series) : NULL;
	int status = -1;

	if ((info == NULL || (info->count == 1 && info->real)) &&
	    xpcs_plane_read(&plane, path, &ignored) == 0)
		status = like_plane(qmap, &plane, image, err);
	else if (info != NULL)
		status = like_frames(qmap, info, err);
	if (series != NULL)
		xpcs_frames_close(series);
	if (status == 0)
		take_placement(qmap, path);
	return status;
}
