/*
 * A kernel's volume within a polygon is an integral along the outline: each edge in reach cuts off
 * the part of the kernel that lies behind it, as seen from the centre.  On the sphere the edges are
 * first drawn in the equal-area projection about the centre, in which distances are chords.
 */
#include "kde/geo/area.h"

#include <stdlib.h>

#include "base/memory.h"
#include "kde/spread/metric.h"

enum { LEAF_EDGES = 4 };

/* Places are moved by this share of the area's size, to get them off the outline. */
static const double NUDGE = 1e-11;

struct edge {
	struct kde_xy from, to;
};

struct kde_area {
	bool sphere;
	double turn; /* 1 if the inside lies to the left of the edges, or -1 */
	double nudge;
	struct buffer edges;
	/* A binary tree from 1: node i has the children 2i and 2i + 1, and leaves hold edges in
	 * order. */
	struct kde_extent *boxes;
	size_t leaves;
};

static const struct kde_extent NOWHERE = {INFINITY, INFINITY, -INFINITY, -INFINITY};

static struct kde_extent
joined(struct kde_extent a, struct kde_extent b)
{
	return (struct kde_extent){fmin(a.west, b.west), fmin(a.south, b.south),
	                           fmax(a.east, b.east), fmax(a.north, b.north)};
}

static double
cross(struct kde_xy a, struct kde_xy b)
{
	return a.x * b.y - a.y * b.x;
}

static struct kde_xy
along(struct edge edge, double share)
{
	return (struct kde_xy){edge.from.x + (edge.to.x - edge.from.x) * share,
	                       edge.from.y + (edge.to.y - edge.from.y) * share};
}

static int
build_tree(struct kde_area *area, struct error *err)
{
	const struct edge *edges = BUFFER_ITEMS(&area->edges, struct edge);
	const size_t count = BUFFER_COUNT(&area->edges, struct edge);
	double surface = 0;

	if (count == 0)
		return error_set(err, "the study area has no polygon");
	for (area->leaves = 1; area->leaves * LEAF_EDGES < count;)
		area->leaves *= 2;
	area->boxes = memory_zeros(2 * area->leaves, sizeof *area->boxes, err);
	if (area->boxes == NULL)
		return -1;
	for (size_t i = 0; i < area->leaves; i++)
		area->boxes[area->leaves + i] = NOWHERE;
	for (size_t i = 0; i < count; i++) {
		struct kde_extent *box = &area->boxes[area->leaves + i / LEAF_EDGES];
		const struct kde_xy a = edges[i].from, b = edges[i].to;

		*box = joined(*box, joined((struct kde_extent){a.x, a.y, a.x, a.y},
		                           (struct kde_extent){b.x, b.y, b.x, b.y}));
		surface += (a.x - b.x) * (a.y + b.y - 2 * edges->from.y);
	}
	for (size_t i = area->leaves - 1; i > 0; i--)
		area->boxes[i] = joined(area->boxes[2 * i], area->boxes[2 * i + 1]);
	const struct kde_extent box = area->boxes[1];
	area->turn = surface > 0 ? 1 : -1;
	area->nudge = NUDGE * fmax(box.east - box.west, box.north - box.south) +
	              1e-14 * (fabs(box.west) + fabs(box.south));
	if (!isfinite(area->nudge) || (area->sphere && (box.west < -720 || box.east > 720 ||
	                                                box.south < -90.001 || box.north > 90.001)))
		return error_set(err, "the study area is not in the coordinates of the grid; give "
		                      "it its coordinate system");
	return 0;
}

struct kde_area *
kde_area_create(const struct buffer *outline, bool sphere, struct error *err)
{
	const struct kde_xy *vertices = BUFFER_ITEMS(outline, struct kde_xy);
	struct kde_area *area = memory_zeros(1, sizeof *area, err);

	if (area == NULL)
		return NULL;
	area->sphere = sphere;
	for (size_t i = 1; i < BUFFER_COUNT(outline, struct kde_xy); i++)
		if (!isnan(vertices[i - 1].x + vertices[i - 1].y + vertices[i].x + vertices[i].y))
			buffer_append(&area->edges, &vertices[i - 1], sizeof(struct edge));
	if (buffer_check(&area->edges, err) == 0 && build_tree(area, err) == 0)
		return area;
	kde_area_free(area);
	return NULL;
}

void
kde_area_free(struct kde_area *area)
{
	if (area == NULL)
		return;
	buffer_free(&area->edges);
	free(area->boxes);
	free(area);
}

struct kde_extent
kde_area_box(const struct kde_area *area)
{
	return area->boxes[1];
}

/* A walk over the edges that may meet a box. */
struct walk {
	struct kde_extent box;
	size_t node; /* the next to look at, from 1; 0 at the end */
	size_t edge, end;
};

static const struct edge *
next_edge(const struct kde_area *area, struct walk *walk)
{
	while (walk->edge == walk->end && walk->node > 0) {
		const size_t node = walk->node, count = BUFFER_COUNT(&area->edges, struct edge);
		const struct kde_extent *box = &area->boxes[node];
		const bool meets = box->west <= walk->box.east && box->east >= walk->box.west &&
		                   box->south <= walk->box.north && box->north >= walk->box.south;

		if (meets && node < area->leaves) {
			walk->node *= 2;
			continue;
		}
		if (meets) {
			walk->edge = (node - area->leaves) * LEAF_EDGES;
			walk->end =
				walk->edge + LEAF_EDGES < count ? walk->edge + LEAF_EDGES : count;
		}
		while (walk->node % 2 == 1)
			walk->node /= 2;
		walk->node += walk->node > 0;
	}
	return walk->edge < walk->end ? &BUFFER_ITEMS(&area->edges, struct edge)[walk->edge++]
	                              : NULL;
}

/* How often a longitude may have to be moved round the Earth, either way, to meet the area. */
static int
turns_of(const struct kde_area *area)
{
	return area->sphere ? 2 : 0;
}

/* A place is inside if an odd number of edges cross the row to the east of it. */
void
kde_area_mask(const struct kde_area *area, struct kde_xy first, double step, size_t count,
              bool *inside)
{
	memset(inside, 0, count * sizeof *inside);
	for (int turn = -turns_of(area); turn <= turns_of(area); turn++) {
		const double west = first.x + 360.0 * turn;
		struct walk walk = {{west, first.y, INFINITY, first.y}, 1};
		bool flips[RASTER_TILE + 1], odd = false;

		if (west + (double)count * step < area->boxes[1].west || west > area->boxes[1].east)
			continue;
		memset(flips, 0, (count + 1) * sizeof *flips);
		for (const struct edge *edge; (edge = next_edge(area, &walk)) != NULL;) {
			if ((edge->from.y > first.y) == (edge->to.y > first.y))
				continue;
			const double x =
				along(*edge, (first.y - edge->from.y) / (edge->to.y - edge->from.y))
					.x;
			if (x > west)
				flips[(size_t)fmin(ceil((x - west) / step), (double)count)] ^= true;
		}
		for (size_t i = count; i > 0; i--) {
			odd ^= flips[i];
			inside[i - 1] |= odd;
		}
	}
}

bool
kde_area_holds(const struct kde_area *area, struct kde_xy place)
{
	static const struct kde_xy ways[] = {{0, 0}, {1, 1}, {1, -1}, {-1, 1}, {-1, -1}};
	bool inside = false;

	for (size_t i = 0; i < COUNT_OF(ways) && !inside; i++)
		kde_area_mask(area,
		              (struct kde_xy){place.x + ways[i].x * area->nudge,
		                              place.y + ways[i].y * area->nudge},
		              area->nudge, 1, &inside);
	return inside;
}

/* The part of an edge within the unit circle, as shares of its length; false if there is none. */
static bool
clip_to_circle(struct edge edge, double *low, double *high)
{
	const struct kde_xy way = {edge.to.x - edge.from.x, edge.to.y - edge.from.y};
	const double square = way.x * way.x + way.y * way.y, side = cross(edge.from, way);

	if (!(square > side * side))
		return false;
	const double middle = -(edge.from.x * way.x + edge.from.y * way.y) / square;
	const double half = sqrt(square - side * side) / square;
	*low = middle > half ? middle - half : 0;
	*high = middle + half < 1 ? middle + half : 1;
	return *low < *high;
}

/*
 * What an edge cuts off a kernel of radius 1 at the origin, times 2 pi: the angle that it spans,
 * less the volume in front of it.  Gauss's rule of four points is exact for polynomial kernels.
 */
static double
cut_off(const struct kde_kernel *kernel, struct edge whole)
{
	static const double nodes[] = {0.06943184420297371, 0.33000947820757187,
	                               0.66999052179242813, 0.93056815579702629};
	static const double weights[] = {0.17392742256872693, 0.32607257743127307,
	                                 0.32607257743127307, 0.17392742256872693};
	double low, high, mean = 0;

	if (!clip_to_circle(whole, &low, &high))
		return 0;
	const struct edge edge = {along(whole, low), along(whole, high)};
	const double base = cross(edge.from, edge.to);
	const int pieces =
		kernel->power != KDE_NO_POWER
			? 1
			: 1 + (int)(8 * hypot(edge.to.x - edge.from.x, edge.to.y - edge.from.y));
	for (int piece = 0; piece < pieces; piece++)
		for (size_t i = 0; i < COUNT_OF(nodes); i++) {
			const struct kde_xy at = along(edge, (piece + nodes[i]) / pieces);

			mean += weights[i] * kernel->mean(at.x * at.x + at.y * at.y);
		}
	return atan2(base, edge.from.x * edge.to.x + edge.from.y * edge.to.y) -
	       base * kernel->height * mean / pieces;
}

/* Narrow the shares `low` to `high` of an edge to where one coordinate is from least to most. */
static void
clip_to_range(double from, double to, double least, double most, double *low, double *high)
{
	if (from >= least && from <= most && to >= least && to <= most)
		return;
	const double first = (least - from) / (to - from), second = (most - from) / (to - from);
	*low = fmax(*low, fmin(first, second));
	*high = fmin(*high, fmax(first, second));
}

/* A kernel, and the plane in which it is a disc of radius 1 at the origin. */
struct view {
	const struct kde_kernel *kernel;
	struct kde_metric metric; /* whose cell is the grid's unit, and whose y runs south */
	struct kde_frame frame;
	double piece; /* an edge this long is straight in the plane, to 1e-6 of the radius */
};

static struct kde_xy
seen(const struct view *view, struct kde_xy vertex)
{
	const struct kde_place place = kde_locate(&view->metric, &view->frame, vertex.x, -vertex.y);
	const double left = 1 - place.at[3] * view->metric.step * view->metric.step / 4;
	const double scale = 1 / (view->metric.radius * sqrt(left > 1e-12 ? left : 1e-12));

	return (struct kde_xy){place.at[1] * scale, -place.at[2] * scale};
}

static double
cut_off_within(const struct view *view, struct edge edge, struct kde_extent box)
{
	double low = 0, high = 1, total = 0;

	clip_to_range(edge.from.x, edge.to.x, box.west, box.east, &low, &high);
	clip_to_range(edge.from.y, edge.to.y, box.south, box.north, &low, &high);
	if (!(low < high))
		return 0;
	const double length =
		(fabs(edge.to.x - edge.from.x) + fabs(edge.to.y - edge.from.y)) * (high - low);
	const int pieces = 1 + (int)(length / view->piece);
	struct kde_xy from = seen(view, along(edge, low));
	for (int i = 1; i <= pieces; i++) {
		const struct kde_xy to =
			seen(view, i == pieces && high == 1
		                           ? edge.to
		                           : along(edge, low + (high - low) * i / pieces));

		total += cut_off(view->kernel, (struct edge){from, to});
		from = to;
	}
	return total;
}

double
kde_area_share(const struct kde_area *area, const struct kde_kernel *kernel, struct kde_xy centre,
               double radius)
{
	/* At a vertex itself, the angles of its edges have no meaning. */
	const double x = centre.x + 0.6 * area->nudge,
		     y = centre.y - copysign(0.8 * area->nudge, centre.y);
	struct view view = {kernel, kde_metric_in(area->sphere, 1, radius),
	                    .piece = area->sphere ? 0.02 * sqrt(radius) : INFINITY};
	const double across =
		fmin(kde_reach_across(&view.metric, -y, -y), area->sphere ? 180 : radius);
	double lost = 0;

	for (int turn = -turns_of(area); turn <= turns_of(area); turn++) {
		const double middle = x + 360.0 * turn;
		struct walk walk = {{middle - across, y - radius, middle + across, y + radius}, 1};
		const struct edge *edge = next_edge(area, &walk);

		if (edge != NULL)
			view.frame = kde_frame_at(&view.metric, middle, -y);
		for (; edge != NULL; edge = next_edge(area, &walk))
			lost += cut_off_within(&view, *edge, walk.box);
	}
	/* A centre on the outline may seem to be outside, which changes the sum by exactly 1. */
	const double share = 1 - area->turn * lost / (2 * M_PI);
	return share - (ceil(share - 1e-9) - 1);
}
