#include "kde/geo/tree.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"

enum { AXES = 3, TERMS = AXES + 2, LEAF_POINTS = 24, DEPTH_MAX = 100 };

/* In space, so that a distance on the sphere is a chord. */
struct point {
	double at[AXES], weight;
	size_t index;
};

/* Nodes are stored depth first: a node's first child follows it. */
struct node {
	double middle[AXES], half[AXES];
	size_t first, end; /* points */
	size_t after;      /* the first node that is not below this one */
};

/* Of a node: the sums of weight times products of (1, x, y, z, squared distance) from its middle.
 */
struct moments {
	double of[TERMS][TERMS];
};

struct kde_tree {
	bool sphere;
	const struct kde_kernel *kernel;
	struct buffer points, nodes, moments;
};

static struct point
point_at(const struct kde_tree *tree, double x, double y)
{
	if (!tree->sphere)
		return (struct point){{x, y, 0}};
	const double across = cos(y * KDE_RADIANS) / KDE_RADIANS;
	return (struct point){{across * cos(x * KDE_RADIANS), across * sin(x * KDE_RADIANS),
	                       sin(y * KDE_RADIANS) / KDE_RADIANS}};
}

static double
squared_chord(const struct kde_tree *tree, double arc)
{
	const double chord =
		tree->sphere ? 2 * sin(fmin(arc, 180) * KDE_RADIANS / 2) / KDE_RADIANS : arc;

	return chord * chord;
}

static double
squared_distance(const double *a, const double *b)
{
	return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
	       (a[2] - b[2]) * (a[2] - b[2]);
}

/* Find the node's box and moments; returns its longest axis. */
static int
measure(struct node *node, struct moments *moments, const struct point *points)
{
	int longest = 0;

	for (int k = 0; k < AXES; k++) {
		double low = INFINITY, high = -INFINITY;

		for (size_t i = node->first; i < node->end; i++) {
			low = points[i].at[k] < low ? points[i].at[k] : low;
			high = points[i].at[k] > high ? points[i].at[k] : high;
		}
		node->middle[k] = low / 2 + high / 2;
		node->half[k] = fmax(high - node->middle[k], node->middle[k] - low);
		longest = node->half[k] > node->half[longest] ? k : longest;
	}
	for (const struct point *p = points + node->first; p < points + node->end; p++) {
		const double terms[TERMS] = {1, p->at[0] - node->middle[0],
		                             p->at[1] - node->middle[1], p->at[2] - node->middle[2],
		                             squared_distance(p->at, node->middle)};

		for (int i = 0; i < TERMS; i++)
			for (int j = 0; j < TERMS; j++)
				moments->of[i][j] += p->weight * terms[i] * terms[j];
	}
	return longest;
}

/* Add the node of these points, and all below it.  Boxes are cut in half across their longest side.
 */
static void
grow(struct kde_tree *tree, size_t first, size_t end, int depth) /* NOLINT(misc-no-recursion) */
{
	struct point *points = BUFFER_ITEMS(&tree->points, struct point);
	const size_t number = BUFFER_COUNT(&tree->nodes, struct node);
	struct node node = {.first = first, .end = end};
	struct moments moments = {0};
	const int axis = measure(&node, &moments, points);
	size_t split = first;

	buffer_append(&tree->nodes, &node, sizeof node);
	buffer_append(&tree->moments, &moments, sizeof moments);
	for (size_t i = first; end - first > LEAF_POINTS && i < end; i++)
		if (points[i].at[axis] < node.middle[axis]) {
			const struct point lower = points[i];

			points[i] = points[split];
			points[split++] = lower;
		}
	if (split > first && split < end && depth < DEPTH_MAX) {
		grow(tree, first, split, depth + 1);
		grow(tree, split, end, depth + 1);
	}
	if (!tree->nodes.failed)
		BUFFER_ITEMS(&tree->nodes, struct node)
	[number].after = BUFFER_COUNT(&tree->nodes, struct node);
}

struct kde_tree *
kde_tree_create(const struct kde_spec *spec, const struct kde_site *sites, size_t count,
                struct error *err)
{
	struct kde_tree *tree = memory_zeros(1, sizeof *tree, err);

	if (tree == NULL)
		return NULL;
	*tree = (struct kde_tree){kde_on_sphere(spec), spec->kernel};
	for (size_t i = 0; i < count; i++) {
		struct point point = point_at(tree, sites[i].x, sites[i].y);

		point.weight = fabs(sites[i].weight);
		point.index = i;
		if (!isnan(sites[i].x))
			buffer_append(&tree->points, &point, sizeof point);
	}
	if (tree->points.size > 0)
		grow(tree, 0, BUFFER_COUNT(&tree->points, struct point), 0);
	if (!tree->points.failed && !tree->nodes.failed && !tree->moments.failed)
		return tree;
	kde_tree_free(tree);
	(void)error_memory(err);
	return NULL;
}

void
kde_tree_free(struct kde_tree *tree)
{
	if (tree == NULL)
		return;
	buffer_free(&tree->points);
	buffer_free(&tree->nodes);
	buffer_free(&tree->moments);
	free(tree);
}

double
kde_tree_peak(const struct kde_tree *tree, double radius)
{
	return tree->kernel->height / (M_PI * squared_chord(tree, radius));
}

struct search {
	struct point place;
	double square; /* of the radius */
	bool whole;    /* stop at nodes that lie wholly within it, and not only at leaves */
	size_t next;
	bool within; /* the node that was found does */
};

static const struct node *
next_node(const struct kde_tree *tree, struct search *search)
{
	while (search->next < BUFFER_COUNT(&tree->nodes, struct node)) {
		const struct node *node = &BUFFER_ITEMS(&tree->nodes, struct node)[search->next++];
		double nearest = 0, farthest = 0;

		for (int k = 0; k < AXES; k++) {
			const double apart = fabs(search->place.at[k] - node->middle[k]);
			const double gap = apart > node->half[k] ? apart - node->half[k] : 0;

			nearest += gap * gap;
			farthest += (apart + node->half[k]) * (apart + node->half[k]);
		}
		search->within = search->whole && farthest < search->square;
		if (nearest < search->square && !search->within && node->after > search->next)
			continue;
		search->next = node->after;
		if (nearest < search->square)
			return node;
	}
	return NULL;
}

/* The sum of weight times (1 - u^2)^2 over a node's points, from their moments. */
static double
quartic_sum(const struct node *node, const struct moments *moments, const struct search *search)
{
	const double *at = search->place.at;
	const double terms[TERMS] = {search->square - squared_distance(at, node->middle),
	                             2 * (at[0] - node->middle[0]), 2 * (at[1] - node->middle[1]),
	                             2 * (at[2] - node->middle[2]), -1};
	double total = 0;

	for (int i = 0; i < TERMS; i++)
		for (int j = 0; j < TERMS; j++)
			total += moments->of[i][j] * terms[i] * terms[j];
	return total / (search->square * search->square);
}

double
kde_tree_sum(const struct kde_tree *tree, struct kde_xy place, double radius)
{
	const struct point *points = BUFFER_ITEMS(&tree->points, struct point);
	const bool quartic = tree->kernel->power == KDE_QUARTIC_POWER;
	struct search search = {point_at(tree, place.x, place.y), squared_chord(tree, radius),
	                        quartic};
	const double inverse = 1 / search.square;
	double total = 0;

	for (const struct node *node; (node = next_node(tree, &search)) != NULL;) {
		if (search.within) {
			total += quartic_sum(
				node,
				BUFFER_ITEMS(&tree->moments, struct moments) +
					(node - BUFFER_ITEMS(&tree->nodes, struct node)),
				&search);
			continue;
		}
		for (const struct point *p = points + node->first; p < points + node->end; p++) {
			const double u2 = squared_distance(p->at, search.place.at) * inverse;
			const double room = (1 - u2 + fabs(1 - u2)) / 2;

			total += p->weight * (quartic  ? room * room
			                      : u2 < 1 ? tree->kernel->shape(u2)
			                               : 0);
		}
	}
	return total;
}

int
kde_tree_visit(const struct kde_tree *tree, struct kde_xy place, double radius, kde_visitor *visit,
               void *context)
{
	const struct point *points = BUFFER_ITEMS(&tree->points, struct point);
	struct search search = {point_at(tree, place.x, place.y), squared_chord(tree, radius),
	                        true};

	for (const struct node *node; (node = next_node(tree, &search)) != NULL;)
		for (const struct point *p = points + node->first; p < points + node->end; p++) {
			const double square = squared_distance(p->at, search.place.at);

			if (square < search.square &&
			    visit(context, p->index, tree->kernel->shape(square / search.square)) <
			            0)
				return -1;
		}
	return 0;
}
