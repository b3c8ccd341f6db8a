/* The kernels.  Each is a function of u^2, where u is the distance over the radius. */
#ifndef SLUICE_KDE_KERNEL_H
#define SLUICE_KDE_KERNEL_H

#include "base/error.h"

/* Cells of one row, whose squared distances from a point are `above` + `squeeze` * widths[x]. */
struct kde_row {
	double *cells;
	const double *widths;
	int count;
	double above, squeeze;
	double square, inverse; /* of the radius, and 1 over that */
	double weight;
};

enum { KDE_QUARTIC_POWER = 2, KDE_POWER_MAX = 3, KDE_NO_POWER = -1 };

struct kde_kernel {
	const char *name;
	int power;     /* if the shape is (1 - u^2) to a power, which allows faster methods */
	double height; /* at the centre, for a volume of 1 over a disc of area 1 */
	double (*shape)(double u2);
	double (*mean)(double u2); /* of the shape, over the disc out to u */
	/* Add weight * shape to the cells that are within the radius. */
	void (*paint)(const struct kde_row *row);
};

/* The first is the default.  The list ends with a NULL name. */
extern const struct kde_kernel kde_kernels[];

MUST_CHECK const struct kde_kernel *kde_kernel_find(const char *name, struct error *err);

#endif
