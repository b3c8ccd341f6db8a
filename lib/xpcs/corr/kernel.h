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

/*
 * With gaps, a point counts in IP and IF by the good share of its partner.  The kernels weigh it
 * by that share less this.  Counts can be subtracted without rounding, so for them the kernels
 * find only what the gaps take away, and leave alone the points that are far from any.
 */
static inline float
tau_share_assumed(const struct block *block)
{
	return block->beyond_bytes ? 0 : 1;
}

/* One thread's sums and scratch space.  A zeroed struct is ready. */
struct tau_sums {
	double *g2;            /* [lag][TAU_ROW]: the products */
	double *past, *future; /* [lag][TAU_ROW]: their earlier and later factors; only with gaps */
	double *before;        /* [cut][TAU_ROW]: the values in all frames before the cut */
	double *squares;       /* [TAU_ROW]: of the values */
	double *segment_g2;    /* [segment][segment lag]: the products within it, of all pixels */
	/*
	 * A caller that needs only the sums of strips sets these three, which are then added to in
	 * place of `g2` and `before`.
	 */
	double *by_strip; /* [lag][strip]: the products */
	double *between;  /* [cut][strip]: the values in the frames since the cut before */
	double *totals;   /* [slot]: the values */
	size_t first_row; /* of `g2`: the rows before it are not in use, and not set */
	struct buffer storage, rows, links, pairs;
};

/* Over the pixels of a block or a bin: the sums of G2, IP, IF, z = G2 / (IP IF) and z squared. */
struct tau_moments {
	double g2, past, future, z, zz;
};

/* Rows of points, each of XPCS_BLOCK bytes or of TAU_ROW floats.  A zeroed struct has none. */
struct tile_rows {
	struct buffer bytes;
	bool real;
};

/* A block's last 2 dpl points on each dense level, from one window of frames to the next. */
struct tau_carry {
	const struct tau_carry *next; /* to be fetched meanwhile; may be NULL */
	struct tile_rows levels[TAU_LEVELS_MAX];
};

/* As if the pixel had seen nothing. */
void xpcs_tau_carry_blank(struct tau_carry *carry, size_t slot);
void xpcs_tau_carry_free(struct tau_carry *carry);

/* The rows of `g2` from a lag on, which are in use from now on. */
static inline double *
tau_rows_from(struct tau_sums *sums, size_t lag)
{
	if (lag < sums->first_row) {
		memset(sums->g2 + lag * TAU_ROW, 0,
		       (sums->first_row - lag) * TAU_ROW * sizeof *sums->g2);
		sums->first_row = lag;
	}
	return sums->g2 + lag * TAU_ROW;
}

/* The quickest split for a block with so many events in all: the lowest level for the dense kernel.
 */
uint32_t xpcs_tau_choose_split(const struct tau_plan *plan, const struct block *block,
                               size_t events, enum cpu_level cpu);

/*
 * `carry` is NULL for a whole run.  For a window, the plan has no gaps, `split` may never rise,
 * and the block also holds the events of the last 2 dpl points of the level below the last split.
 */
MUST_CHECK int xpcs_tau_correlate(const struct tau_plan *plan, const struct block *block,
                                  uint32_t split, enum cpu_level cpu, struct tau_carry *carry,
                                  struct tau_sums *sums, struct error *err);
void xpcs_tau_sums_free(struct tau_sums *sums);

/* Add rows[count][TAU_ROW] to sums[count][strip]. */
void xpcs_tau_add_by_strip(const double *rows, size_t count, const struct block_strips *strips,
                           double *sums);

/* One pixel's G2, IP and IF at a lag: means over the pairs, per frame. */
void xpcs_tau_pixel_means(const struct tau_plan *plan, const struct tau_sums *sums, size_t lag,
                          size_t slot, double means[3]);

/* Fill moments[strip of the block][lag]. */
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
 * adds the squares, and the frames between each two cuts to the later one's row.
 */
MUST_CHECK int xpcs_tau_pairs(const struct tau_plan *plan, const struct block *block,
                              uint32_t levels, struct tau_sums *sums, struct error *err);
MUST_CHECK int xpcs_tau_dense(const struct tau_plan *plan, const struct block *block,
                              uint32_t split, enum cpu_level cpu, struct tau_carry *carry,
                              struct tau_sums *sums, struct error *err);

#endif
