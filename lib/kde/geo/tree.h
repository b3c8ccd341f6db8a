/* Kernels between one place and many points, with no grid: a k-d tree.  For any number of threads.
 */
#ifndef SLUICE_KDE_GEO_TREE_H
#define SLUICE_KDE_GEO_TREE_H

#include "kde/spec.h"

struct kde_tree;

/* Sites with no coordinates are left out, and weights lose their signs.  The spec gives the kernel.
 */
MUST_CHECK struct kde_tree *kde_tree_create(const struct kde_spec *spec,
                                            const struct kde_site *sites, size_t count,
                                            struct error *err);
void kde_tree_free(struct kde_tree *tree);

/* The peak of a kernel of volume 1, per square unit of the grid. */
double kde_tree_peak(const struct kde_tree *tree, double radius);

/* The sum of weight times the kernel's shape, over the points within the radius of a place. */
double kde_tree_sum(const struct kde_tree *tree, struct kde_xy place, double radius);

/* Call `visit` with the index of each of those points, and the shape there, until it fails. */
typedef int kde_visitor(void *context, size_t index, double shape);
MUST_CHECK int kde_tree_visit(const struct kde_tree *tree, struct kde_xy place, double radius,
                              kde_visitor *visit, void *context);

#endif
