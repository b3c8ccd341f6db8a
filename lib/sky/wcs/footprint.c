#include "sky/wcs/footprint.h"

enum { PROBES = 5, MERIDIANS = 8, SPLITS_MAX = 12, RIM_STEPS = 30 };

static const double BEHIND = 180 - 1e-7; /* degrees of longitude */
static const double STEP = 1e-4;         /* in grid pixels, for derivatives */
static const double BULGE_MAX = 1e-3;    /* the area beside a straight edge, in grid pixels */

/* One place, in the pixels of both. */
struct place {
	struct sky_point grid, image;
};

static struct place
place_at(struct sky_warp *warp, double x, double y)
{
	struct place place = {{x, y}, {x, y}};

	sky_wcs_transfer(warp->grid_wcs, warp->image_wcs, &place.image, 1);
	return place;
}

static struct sky_point
difference(struct sky_point a, struct sky_point b)
{
	return (struct sky_point){a.x - b.x, a.y - b.y};
}

static double
cross(struct sky_point a, struct sky_point b)
{
	return a.x * b.y - a.y * b.x;
}

static double
dot(struct sky_point a, struct sky_point b)
{
	return a.x * b.x + a.y * b.y;
}

static bool
is_within(struct sky_point at, int64_t width, int64_t height)
{
	return at.x > -1 && at.x < (double)width && at.y > -1 && at.y < (double)height;
}

/* The two sides of the grid's pixel at a point; false if that is off the grid or the image. */
static bool
find_sides(struct sky_warp *warp, struct sky_point at, struct sky_point sides[2])
{
	if (!is_within(at, warp->grid->width, warp->grid->height))
		return false;
	const struct sky_point here = place_at(warp, at.x, at.y).image;
	if (!is_within(here, warp->image->width, warp->image->height))
		return false;
	for (int axis = 0; axis < 2; axis++) {
		sides[axis] = (struct sky_point){NAN, NAN};
		/* One of the two steps may cross a seam, or leave the sky. */
		for (int sign = -1; sign <= 1; sign += 2) {
			const double h = sign * STEP;
			const struct sky_point step = difference(
				place_at(warp, at.x + h * (axis == 0), at.y + h * axis).image,
				here);
			const struct sky_point side = {step.x / h, step.y / h};

			if (isnan(sides[axis].x) || dot(side, side) < dot(sides[axis], sides[axis]))
				sides[axis] = side;
		}
	}
	return true;
}

/* Whether both hold this point of the sphere of the grid's projection. */
static bool
is_shared(struct sky_warp *warp, double phi, double theta)
{
	const struct sky_direction direction = sky_wcs_native(warp->grid_wcs, phi, theta);
	struct sky_point at, sides[2];

	if (!(sky_separation(direction, warp->image->cap.center) <= warp->image->cap.radius))
		return false;
	sky_wcs_to_pixels(warp->grid_wcs, &direction, 1, &at);
	return find_sides(warp, at, sides);
}

/*
 * A zenithal projection tears the sky at its far pole; any other at both, and along the meridian
 * behind, which is tried at the latitude of each probe.
 */
static bool
is_torn(struct sky_warp *warp, const struct sky_point *probes, size_t count)
{
	static const double near_poles[] = {-89.99, -89.9999, 89.99, 89.9999};
	const bool is_zenithal = sky_wcs_is_zenithal(warp->grid_wcs);
	const struct sky_direction pole = sky_wcs_native(warp->grid_wcs, 0, 90);

	for (int i = 0; i < MERIDIANS * (is_zenithal ? 2 : 4); i++)
		if (is_shared(warp, 360.0 * (i % MERIDIANS) / MERIDIANS, near_poles[i / MERIDIANS]))
			return true;
	for (size_t i = 0; !is_zenithal && i < count; i++) {
		struct sky_direction seen;

		sky_wcs_to_sky(warp->grid_wcs, &probes[i], 1, &seen);
		const double theta = 90 - sky_separation(pole, seen) / SKY_DEGREE;
		if (is_shared(warp, BEHIND, theta) || is_shared(warp, -BEHIND, theta))
			return true;
	}
	return false;
}

static struct sky_point
probe(int index, int64_t width, int64_t height)
{
	const int column = index % PROBES, row = index / PROBES;

	return (struct sky_point){(double)((width - 1) * column) / (PROBES - 1),
	                          (double)((height - 1) * row) / (PROBES - 1)};
}

/* Either of the two may be a small part of the other, so both are probed. */
double
sky_widest_gap(struct sky_warp *warp)
{
	struct sky_point probes[2 * PROBES * PROBES], sides[2];
	double widest = 0;

	for (int i = 0; i < PROBES * PROBES; i++) {
		probes[i] = probe(i, warp->image->width, warp->image->height);
		probes[PROBES * PROBES + i] = probe(i, warp->grid->width, warp->grid->height);
	}
	sky_wcs_transfer(warp->image_wcs, warp->grid_wcs, probes, COUNT_OF(probes) / 2);
	if (is_torn(warp, probes, COUNT_OF(probes)))
		return INFINITY;
	for (size_t i = 0; i < COUNT_OF(probes); i++)
		if (find_sides(warp, probes[i], sides))
			widest = fmax(widest, fabs(cross(sides[0], sides[1])) /
			                              sqrt(fmin(dot(sides[0], sides[0]),
			                                        dot(sides[1], sides[1]))));
	return widest;
}

static bool
is_on_sky(struct place place)
{
	return !isnan(place.image.x);
}

static struct place
halfway(struct sky_warp *warp, struct place a, struct place b)
{
	return place_at(warp, (a.grid.x + b.grid.x) / 2, (a.grid.y + b.grid.y) / 2);
}

static struct place
last_on_sky(struct sky_warp *warp, struct place on, struct place off)
{
	for (int step = 0; step < RIM_STEPS; step++) {
		const struct place middle = halfway(warp, on, off);

		*(is_on_sky(middle) ? &on : &off) = middle;
	}
	return on;
}

/* Across a seam the middle lies on the line too, but at one of its ends. */
static bool
is_straight(const struct sky_warp *warp, struct place a, struct place middle, struct place b)
{
	const struct sky_point first = difference(middle.image, a.image),
			       second = difference(b.image, middle.image);
	const struct sky_point whole = difference(b.image, a.image);

	return fabs(cross(first, second)) <= 2 * BULGE_MAX * warp->area &&
	       dot(first, second) >= 0.1 * dot(whole, whole) - 1e-8;
}

static bool
add_corner(struct sky_footprint *footprint, struct sky_point corner)
{
	if (footprint->count == SKY_CORNERS_MAX)
		return false;
	footprint->corners[footprint->count++] = corner;
	return true;
}

/*
 * The seam of an image cuts the outline in two just after `a`.  On the way back, close the far
 * part and retrace the first jump, so that the bridge between the parts has no area.
 */
static bool
cross_seam(struct sky_footprint *footprint, struct place a)
{
	const int first = footprint->jump;

	if (!is_on_sky(a))
		return false;
	footprint->jump = first < 0 ? footprint->count : -1;
	return add_corner(footprint, a.image) &&
	       (first < 0 || (add_corner(footprint, footprint->corners[first + 1]) &&
	                      add_corner(footprint, footprint->corners[first])));
}

/* Add the corners from `a` up to `b`, but not that one.  False if they are too many. */
static bool
trace_edge(struct sky_warp *warp, struct place a, struct place b, int splits,
           struct sky_footprint *footprint)
{
	if (is_on_sky(a) && !is_on_sky(b)) {
		b = last_on_sky(warp, a, b);
		return trace_edge(warp, a, b, splits, footprint) && add_corner(footprint, b.image);
	}
	if (is_on_sky(b) && !is_on_sky(a))
		a = last_on_sky(warp, b, a);
	const struct place middle = halfway(warp, a, b);
	if (!is_on_sky(a) && !is_on_sky(middle))
		return true;
	if (is_straight(warp, a, middle, b))
		return add_corner(footprint, a.image);
	if (splits == SPLITS_MAX)
		return hypot(b.image.x - a.image.x, b.image.y - a.image.y) < 1 + sqrt(warp->area)
		               ? add_corner(footprint, a.image)
		               : cross_seam(footprint, a);
	return trace_edge(warp, a, middle, splits + 1, footprint) &&
	       trace_edge(warp, middle, b, splits + 1, footprint);
}

void
sky_trace_pixel(struct sky_warp *warp, int64_t x, int64_t y, struct sky_footprint *footprint)
{
	const struct sky_point *corners = footprint->corners;
	struct place square[4];
	bool is_whole = true;
	double twice = 0;

	for (int k = 0; k < 4; k++)
		square[k] = place_at(warp, (double)x + (k == 1 || k == 2) - 0.5,
		                     (double)y + (k >= 2) - 0.5);
	footprint->count = 0;
	footprint->jump = -1;
	for (int k = 0; k < 4 && is_whole; k++)
		is_whole = trace_edge(warp, square[k], square[(k + 1) % 4], 0, footprint);
	if (!is_whole || footprint->jump >= 0)
		footprint->count = 0;
	for (int k = 2; k < footprint->count; k++)
		twice += cross(difference(corners[k - 1], corners[0]),
		               difference(corners[k], corners[0]));
	footprint->area = fabs(twice) / 2;
}
