/* The two-time products of dense blocks, as small counts or else by BLAS. */
#ifndef SLUICE_XPCS_CORR_PANELS_H
#define SLUICE_XPCS_CORR_PANELS_H

#include "xpcs/corr/block.h"

/* Set the first four; the rest starts zeroed. */
struct panels {
	size_t frames;
	int threads;
	const float *weights; /* per frame: y is the value times this */
	double *triangle;     /* packed; the products are added to it */
	struct buffer blocks; /* of const struct block *: those that wait */
	struct panel_job *jobs;
};

/* The block must stay as it is until xpcs_panels_multiply(). */
void xpcs_panels_add(struct panels *panels, const struct block *block);
MUST_CHECK int xpcs_panels_multiply(struct panels *panels, struct error *err);
void xpcs_panels_free(struct panels *panels);

#endif
