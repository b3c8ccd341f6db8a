#include "xpcs/qmap/mask.h"

#include <stdlib.h>

/* Narrow `low` and `high` to whole pixels; false if none of the `count` lies between them. */
static bool
clip(double low, double high, uint32_t count, uint32_t *first, uint32_t *last)
{
	low = fmax(ceil(low), 0);
	high = fmin(floor(high), count - 1);
	if (low > high)
		return false;
	*first = (uint32_t)low;
	*last = (uint32_t)high;
	return true;
}

typedef bool shape_test(struct xpcs_point point, const struct xpcs_point *corners, size_t count);

/* Take out the pixels of a box that pass a test, or all of them if that is NULL. */
static int64_t
take_out(struct xpcs_qmap *qmap, struct xpcs_point least, struct xpcs_point most, shape_test *holds,
         const struct xpcs_point *corners, size_t count)
{
	uint32_t top, bottom, left, right;
	int64_t taken = 0;

	if (!clip(least.y, most.y, qmap->rows, &top, &bottom) ||
	    !clip(least.x, most.x, qmap->cols, &left, &right))
		return 0;
	for (uint32_t row = top; row <= bottom; row++) {
		for (uint32_t col = left; col <= right; col++) {
			uint8_t *sound = &qmap->mask[(size_t)row * qmap->cols + col];

			if (holds == NULL || holds((struct xpcs_point){col, row}, corners, count)) {
				taken += *sound;
				*sound = 0;
			}
		}
	}
	return taken;
}

static struct xpcs_point
lesser(struct xpcs_point a, struct xpcs_point b)
{
	return (struct xpcs_point){fmin(a.x, b.x), fmin(a.y, b.y)};
}

static struct xpcs_point
greater(struct xpcs_point a, struct xpcs_point b)
{
	return (struct xpcs_point){fmax(a.x, b.x), fmax(a.y, b.y)};
}

int64_t
xpcs_mask_rectangle(struct xpcs_qmap *qmap, struct xpcs_point a, struct xpcs_point b)
{
	return take_out(qmap, lesser(a, b), greater(a, b), NULL, NULL, 0);
}

/* The two points are the centre and the radius. */
static bool
is_in_circle(struct xpcs_point point, const struct xpcs_point *circle, size_t count)
{
	(void)count;
	return hypot(point.x - circle[0].x, point.y - circle[0].y) <= circle[1].x;
}

int64_t
xpcs_mask_circle(struct xpcs_qmap *qmap, struct xpcs_point center, double radius)
{
	const struct xpcs_point circle[] = {center, {radius, radius}};

	return take_out(qmap, (struct xpcs_point){center.x - radius, center.y - radius},
	                (struct xpcs_point){center.x + radius, center.y + radius}, is_in_circle,
	                circle, COUNT_OF(circle));
}

/* Count the edges that a ray to the right crosses. */
static bool
is_in_polygon(struct xpcs_point point, const struct xpcs_point *corners, size_t count)
{
	bool inside = false;

	for (size_t i = 0; i < count; i++) {
		const struct xpcs_point from = corners[i], to = corners[(i + 1) % count];
		const struct xpcs_point a = {from.x - point.x, from.y - point.y};
		const struct xpcs_point b = {to.x - point.x, to.y - point.y};
		const double cross = a.x * b.y - a.y * b.x;

		if (cross == 0 && a.x * b.x + a.y * b.y <= 0)
			return true;
		if ((a.y > 0) != (b.y > 0) && (cross > 0) == (b.y > 0))
			inside = !inside;
	}
	return inside;
}

int64_t
xpcs_mask_polygon(struct xpcs_qmap *qmap, const struct xpcs_point *corners, size_t count)
{
	struct xpcs_point least = corners[0], most = corners[0];

	for (size_t i = 1; i < count; i++) {
		least = lesser(least, corners[i]);
		most = greater(most, corners[i]);
	}
	return take_out(qmap, least, most, is_in_polygon, corners, count);
}

int64_t
xpcs_mask_file(struct xpcs_qmap *qmap, const char *path, bool marks_bad, struct error *err)
{
	struct xpcs_plane plane;
	int64_t taken = 0;

	if ((marks_bad ? xpcs_plane_read : xpcs_mask_read)(&plane, path, err) < 0)
		return -1;
	if (plane.rows != qmap->rows || plane.cols != qmap->cols)
		taken = error_set(err, "%s: the mask is %u x %u, but the detector is %u x %u", path,
		                  plane.rows, plane.cols, qmap->rows, qmap->cols);
	for (size_t p = 0; taken >= 0 && p < (size_t)qmap->rows * qmap->cols; p++) {
		if ((plane.values[p] != 0) == marks_bad) {
			taken += qmap->mask[p];
			qmap->mask[p] = 0;
		}
	}
	free(plane.values);
	return taken;
}

/* The limits are rounded as the image is, so that a mean of 0.1 is not above 0.1. */
int64_t
xpcs_mask_threshold(struct xpcs_qmap *qmap, const float *mean, double least, double most)
{
	int64_t taken = 0;

	for (size_t p = 0; p < (size_t)qmap->rows * qmap->cols; p++) {
		if (mean[p] < (float)least || mean[p] > (float)most) {
			taken += qmap->mask[p];
			qmap->mask[p] = 0;
		}
	}
	return taken;
}
