/*
 * Multi-tau sums for the pixels of one block.  Three kernels give the same sums:
 * pairs for a few events per pixel, merge for more, and dense for the rest.
 * All sums are of points as they are, not yet divided by 2^level or by the pairs.
 */
#ifndef SLUICE_XPCS_CORR_KERNEL_H
#define SLUICE_XPCS_CORR_KERNEL_H

#include "base/cpu.h"
#include "xpcs/corr/block.h"
#include "xpcs/corr/plan.h"

/* Values in a row of pixels.  The spare ones keep a pixel's rows out of one cache set. */
enum { TAU_ROW = XPCS_BLOCK + 16 };

enum tau_kernel { TAU_BY_OCCUPANCY, TAU_PAIRS, TAU_MERGE, TAU_DENSE };

/* One thread's sums and scratch space.  A zeroed struct is ready. */
struct tau_sums {
	double *g2;            /* [lag][TAU_ROW]: the products */
	double *past, *future; /* [lag][TAU_ROW]: their earlier and later factors; only with gaps */
	double *before;        /* [cut][TAU_ROW]: the values in all frames before the cut */
	double *squares;       /* [TAU_ROW]: of the values */
	double *segment_g2;    /* [segment][segment lag]: the products within it, of all pixels */
	struct buffer storage, rows, points;
	struct hit_lists lists;
};

/* Over the pixels of a block or a bin: the sums of G2, IP, IF, z = G2 / (IP IF) and z squared. */
struct tau_moments {
	double g2, past, future, z, zz;
};

int tau_correlate(const struct tau_plan *plan, const struct block *block, enum tau_kernel kernel,
                  enum cpu_level level, struct tau_sums *sums, struct error *err);
void tau_sums_free(struct tau_sums *sums);

/* One pixel's G2, IP and IF at a lag: means over the pairs, per frame. */
void tau_pixel_means(const struct tau_plan *plan, const struct tau_sums *sums, size_t lag,
                     size_t slot, double means[3]);

/* Fill moments[lag] for every lag. */
void tau_take_moments(const struct tau_plan *plan, const struct tau_sums *sums, size_t pixels,
                      enum cpu_level level, struct tau_moments *moments);

static inline void
tau_add_moments(struct tau_moments *sum, const struct tau_moments *more)
{
	*sum = (struct tau_moments){sum->g2 + more->g2, sum->past + more->past,
	                            sum->future + more->future, sum->z + more->z,
	                            sum->zz + more->zz};
}

/* For tau_correlate(): each adds to zeroed sums, with before[c + 1] for the frames from cut c on.
 */
int tau_sparse(const struct tau_plan *plan, const struct block *block, enum tau_kernel kernel,
               enum cpu_level level, struct tau_sums *sums, struct error *err);
int tau_dense(const struct tau_plan *plan, const struct block *block, enum cpu_level level,
              struct tau_sums *sums, struct error *err);

/* Whether the pair kernel is quicker than the merge kernel for a pixel with so many events. */
static inline bool
tau_favours_pairs(const struct tau_plan *plan, size_t events)
{
	return events <= 8 * (size_t)plan->levels;
}

#endif
