#include "sky/wcs/outline.h"

#include <erfa.h>

enum { FEW_STEPS = 6, MANY_STEPS = 128, DATA_PROBES = 32, CHANGES_MIN = 8 };

static const double WIDE_RADIUS = 5 * SKY_DEGREE;

struct sky_direction
sky_mean_direction(const struct sky_direction *directions, size_t count)
{
	struct sky_direction sum = {{0}};
	double length;

	for (size_t i = 0; i < count; i++)
		for (int axis = 0; axis < 3; axis++)
			sum.r[axis] += directions[i].r[axis];
	eraPn(sum.r, &length, sum.r);
	return length > 1e-9 ? sum : directions[0];
}

/* Returns whether every point of the lattice is on the sky. */
static bool
sample_lattice(struct sky_wcs *wcs, const struct sky_image *image, int steps,
               struct buffer *directions)
{
	bool whole = true;

	directions->size = 0;
	for (int row = 0; row <= steps; row++) {
		for (int column = 0; column <= steps; column++) {
			const struct sky_point pixel = {(double)image->width * column / steps - 0.5,
			                                (double)image->height * row / steps - 0.5};
			struct sky_direction direction;

			sky_wcs_to_sky(wcs, &pixel, 1, &direction);
			if (isnan(direction.r[0]))
				whole = false;
			else
				buffer_append(directions, &direction, sizeof direction);
		}
	}
	return whole;
}

static struct sky_cap
cap_of(const struct buffer *samples)
{
	const struct sky_direction *directions = BUFFER_ITEMS(samples, struct sky_direction);
	const size_t count = BUFFER_COUNT(samples, struct sky_direction);
	struct sky_cap cap = {sky_mean_direction(directions, count), 0};

	for (size_t i = 0; i < count; i++)
		cap.radius = fmax(cap.radius, sky_separation(cap.center, directions[i]));
	return cap;
}

/* 1 if the image is small and all on the sky, so that its corners bound it; else 0; or -1. */
static int
sample(struct sky_wcs *wcs, const struct sky_image *image, struct buffer *directions,
       struct error *err)
{
	if (sample_lattice(wcs, image, FEW_STEPS, directions) && !directions->failed &&
	    cap_of(directions).radius < WIDE_RADIUS)
		return 1;
	sample_lattice(wcs, image, MANY_STEPS, directions);
	if (buffer_check(directions, err) < 0)
		return -1;
	return directions->size > 0 ? 0
	                            : error_set(err, "its WCS puts none of its pixels on the sky");
}

int
sky_image_sample(const struct sky_image *image, struct buffer *directions, struct error *err)
{
	struct sky_wcs *wcs = sky_wcs_open(image->wcs, image->width, image->height, err);
	const int status = wcs == NULL ? -1 : sample(wcs, image, directions, err);

	sky_wcs_close(wcs);
	return status < 0 ? -1 : 0;
}

static int
locate(struct sky_wcs *wcs, struct sky_image *image, struct buffer *directions, struct error *err)
{
	struct sky_point middle = {(double)(image->width - 1) / 2, (double)(image->height - 1) / 2};
	const int bounded = sample(wcs, image, directions, err);

	if (bounded < 0)
		return -1;
	image->cap = cap_of(directions);
	/* Near the limb of a projection much sky lies between two samples. */
	image->cap.radius *= bounded ? 1.001 : 1.2;
	image->pixel_scale = sky_wcs_scale(wcs, middle);
	if (isnan(image->pixel_scale)) {
		sky_wcs_to_pixels(wcs, &image->cap.center, 1, &middle);
		image->pixel_scale = sky_wcs_scale(wcs, middle);
	}
	return image->pixel_scale > 0 ? 0 : error_set(err, "its WCS gives its pixels no area");
}

int
sky_image_locate(struct sky_image *image, struct error *err)
{
	struct sky_wcs *wcs = sky_wcs_open(image->wcs, image->width, image->height, err);
	struct buffer directions = {0};
	const int status = wcs == NULL ? -1 : locate(wcs, image, &directions, err);

	buffer_free(&directions);
	sky_wcs_close(wcs);
	return status;
}

/* A pixel on the rim may hold data, so the place that is tried is two pixels farther in. */
static bool
is_well_off_sky(struct sky_wcs *wcs, const struct sky_raster *pixels, int x, int y)
{
	const struct sky_point inner = {x + (2 * x < pixels->width ? 2 : -2),
	                                y + (2 * y < pixels->height ? 2 : -2)};
	struct sky_direction direction;

	sky_wcs_to_sky(wcs, &inner, 1, &direction);
	return isnan(direction.r[0]);
}

bool
sky_has_data_off_sky(struct sky_wcs *wcs, const struct sky_raster *pixels)
{
	const int right = pixels->width - 1, top = pixels->height - 1;
	int corners = 0, changes = 0;
	float last = 0;

	for (int k = 0; k < 4; k++)
		corners += is_well_off_sky(wcs, pixels, k % 2 * right, k / 2 * top);
	for (int i = 0; corners > 0 && i < DATA_PROBES * DATA_PROBES; i++) {
		const int x = i % DATA_PROBES * right / (DATA_PROBES - 1);
		const int y = i / DATA_PROBES * top / (DATA_PROBES - 1);
		const float value = sky_row(pixels, y)[x];

		if (isnan(value) || value == last || !is_well_off_sky(wcs, pixels, x, y))
			continue;
		changes++;
		last = value;
	}
	return changes >= CHANGES_MIN;
}
