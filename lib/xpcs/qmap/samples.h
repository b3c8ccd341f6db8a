/*
 * What fits need to know of the pixels inside the bins, in a form that a stream can carry.
 *
 * The pixels of a group weigh in its g2 by their intensity squared.  So where q varies within a
 * group, a sample of its pixels is sorted into shells of q, and the light in each gives its weight.
 */
#ifndef SLUICE_XPCS_QMAP_SAMPLES_H
#define SLUICE_XPCS_QMAP_SAMPLES_H

#include "base/buffer.h"
#include "kv/header.h"
#include "xpcs/qmap/qmap.h"

struct xpcs_layout;

struct xpcs_sample {
	uint32_t place;
	uint32_t pixel; /* unknown in a layout that was read from a stream */
	uint8_t shell;
};

/* The samples of one group.  Shell s lies at q = low + s * step; q is that of xpcs_diffusion_q().
 */
struct xpcs_shells {
	size_t first, count; /* none if the group is narrow, or its geometry unknown */
	double low, step;
};

/* These give a binned layout its samples and shells, and its dynamic bins their phi_sd. */
MUST_CHECK int xpcs_samples_take(struct xpcs_layout *layout, const struct xpcs_qmap *qmap,
                                 struct error *err);
MUST_CHECK int xpcs_samples_read(struct xpcs_layout *layout, const struct kv_header *header,
                                 struct error *err);

MUST_CHECK int xpcs_samples_write(const struct xpcs_layout *layout, struct kv_header *header,
                                  struct error *err);

/*
 * The spread of a group's q as its g2 weights it, in 1/angstrom, from the `light` of all samples:
 * their mean intensities, or NaN.  Returns <I^2> / <I>^2, which lifts that g2.
 */
double xpcs_samples_spread(const struct xpcs_layout *layout, size_t group, const float *light,
                           struct xpcs_spread *spread);

#endif
