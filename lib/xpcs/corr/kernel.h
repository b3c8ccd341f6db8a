/*
 * Multi-tau sums for the pixels of one block.  Each level up doubles the share of
 * points that are lit, so the levels are split: the pair kernel takes the sparse
 * lower ones and the dense kernel the rest.  Any split gives the same sums.
 * All sums are of points as they are, not yet divided by 2^level or by the pairs.
 */
#ifndef SLUICE_XPCS_CORR_KERNEL_H
#define SLUICE_XPCS_CORR_KERNEL_H

#include "base/cpu.h"
#include "xpcs/corr/block.h"
#include "xpcs/corr/plan.h"

/* Values in a row of pixels.  The spare ones keep a pixel's rows out of one cache set. */
enum { TAU_ROW = XPCS_BLOCK + 16 };

/* One thread's sums and scratch space.  A zeroed struct is ready. */
struct tau_sums {
	double *g2;            /* [lag][TAU_ROW]: the products */
	double *past, *future; /* [lag][TAU_ROW]: their earlier and later factors; only with gaps */
	double *before;        /* [cut][TAU_ROW]: the values in all frames before the cut */
	double *squares;       /* [TAU_ROW]: of the values */
	double *segment_g2;    /* [segment][segment lag]: the products within it, of all pixels */
	struct buffer storage, rows, links;
};

/* Over the pixels of a block or a bin: the sums of G2, IP, IF, z = G2 / (IP IF) and z squared. */
struct tau_moments {
	double g2, past, future, z, zz;
};

/* The quickest split for this block: the lowest level for the dense kernel. */
uint32_t xpcs_tau_choose_split(const struct tau_plan *plan, const struct block *block,
                               enum cpu_level cpu);

/* `split` is from 0 to tau_level_count().  `before` and `squares` need a plan with cuts. */
MUST_CHECK int xpcs_tau_correlate(const struct tau_plan *plan, const struct block *block,
                                  uint32_t split, enum cpu_level cpu, struct tau_sums *sums,
                                  struct error *err);
void xpcs_tau_sums_free(struct tau_sums *sums);

/* One pixel's G2, IP and IF at a lag: means over the pairs, per frame. */
void xpcs_tau_pixel_means(const struct tau_plan *plan, const struct tau_sums *sums, size_t lag,
                          size_t slot, double means[3]);

/* A lag's sums in rows of TAU_ROW; those of the later factors are `future` minus `early`. */
struct tau_rows {
	const double *g2, *past, *future, *early;
};

/* Fill moments[strip of the block][lag] for one lag, or for all. */
void xpcs_tau_moments_of(const struct tau_plan *plan, size_t lag, struct tau_rows rows,
                         const struct block *block, struct tau_moments *moments);
void xpcs_tau_take_moments(const struct tau_plan *plan, const struct tau_sums *sums,
                           const struct block *block, struct tau_moments *moments);

static inline void
tau_add_moments(struct tau_moments *sum, const struct tau_moments *more)
{
	*sum = (struct tau_moments){sum->g2 + more->g2, sum->past + more->past,
	                            sum->future + more->future, sum->z + more->z,
	                            sum->zz + more->zz};
}

/*
 * The halves of xpcs_tau_correlate(), which add to zeroed sums.  The one that has level 0
 * adds the squares.  If that is the dense kernel, it also adds the frames between
 * each two cuts to the later one's row.
 */
MUST_CHECK int xpcs_tau_pairs(const struct tau_plan *plan, const struct block *block,
                              uint32_t levels, struct tau_sums *sums, struct error *err);
MUST_CHECK int xpcs_tau_dense(const struct tau_plan *plan, const struct block *block,
                              uint32_t split, enum cpu_level cpu, struct tau_sums *sums,
                              struct error *err);

#endif
