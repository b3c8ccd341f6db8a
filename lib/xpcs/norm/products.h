/*
 * The finished result of a run, as qnorm holds it before it writes a table or a
 * file.  Undefined values are NaN.  A "frame" is one after --stride and --average,
 * and intensities are counts per pixel and detector frame.
 */
#ifndef SLUICE_XPCS_NORM_PRODUCTS_H
#define SLUICE_XPCS_NORM_PRODUCTS_H

#include "xpcs/norm/modes.h"
#include "xpcs/qmap/coordinates.h"

enum { XPCS_AGES = 5 };

/* The diagonals of a square block on the diagonal of a two-time matrix, from lag 0. */
struct xpcs_diagonals {
	double *g2, *variance; /* the mean of each, and the variance along it */
	double *pairs;         /* its cells that are defined */
	double *g2_err;
	struct xpcs_modes *modes;
};

/* The two-time correlation of one dynamic bin.  T is the number of frames. */
struct xpcs_two_time {
	uint32_t qbin;
	const float *matrix; /* C(t1, t2) for t2 >= t1; row t1 starts at xpcs_triangle_row() */
	struct xpcs_diagonals whole; /* [T] */
	struct xpcs_diagonals aged;  /* [XPCS_AGES][T / XPCS_AGES] */
};

/* The index of C(row, row) in a packed upper triangle; of row = frames, its size. */
static inline size_t
xpcs_triangle_row(size_t frames, size_t row)
{
	return row * (2 * frames + 1 - row) / 2;
}

struct xpcs_contrast {
	int64_t pixels;
	double mean, variance; /* of the counts in one pixel and frame */
	double contrast;       /* the mean over static bins of (variance - mean) / mean^2 */
	double pooled;         /* the same of the dynamic bin as a whole */
	double lift; /* <I^2> / <I>^2 of the static bins' means: a baseline that ignores them */
};

/* Of a dynamic bin's q, for each way in which a g2 weights the static bins. */
struct xpcs_spreads {
	struct xpcs_spread alike;     /* multi-tau */
	struct xpcs_spread by_pixels; /* two-time with --norm static */
	struct xpcs_spread by_light;  /* other two-time: by pixels times intensity squared */
};

struct xpcs_products {
	const char *history;    /* the commands that made it, one to a line */
	const char *start_time; /* as the detector file gives it, or "" */
	uint32_t rows, cols;
	size_t frames;
	int64_t stride, average;
	double period_s, exposure_s; /* of the detector; a lag lasts period_s * stride * average */
	bool counts;                 /* the values are plain photon counts */
	bool pixel_errors; /* g2_err follows the formula of APS files, and there are no modes */
	struct xpcs_geometry geometry; /* from the detector file; the q-map has its own */

	/* These two are NULL unless qnorm was given --qmap, as it must be for a result file. */
	const struct xpcs_qmap *qmap;
	float *mean_image; /* [rows][cols], NaN where masked */

	size_t qbin_count, sbin_count; /* dynamic and static */
	struct xpcs_bin *qbins, *sbins;
	enum xpcs_coordinate axes[2]; /* of their `along` */
	int64_t *sbin_pixels;
	double *iq;                     /* [sbin] */
	double *intensity;              /* [frame] */
	struct xpcs_contrast *contrast; /* [qbin] */
	struct xpcs_spreads *spreads;   /* likewise */

	/* Multi-tau; lag_count is 0 without it. */
	size_t lag_count;
	int64_t *lags;            /* in frames */
	double *g2, *g2_err;      /* [lag][qbin] */
	struct xpcs_modes *modes; /* likewise */

	/* Segment s starts at frame s * frames / segment_count.  There is at least one. */
	size_t segment_count;
	size_t segment_lag_count;            /* the first so many lags */
	double *segment_iq;                  /* [segment][sbin] */
	double *segment_g2, *segment_g2_err; /* [segment][segment lag][qbin] */
	struct xpcs_modes *segment_modes;    /* likewise; NULL unless they were asked for */

	/* Two-time; two_time_count is 0 without it. */
	size_t two_time_count;
	bool static_norm;        /* they were made with --norm static */
	uint32_t *two_time_bins; /* rising */
	struct xpcs_matrices *matrices;
};

static inline struct xpcs_spread
xpcs_two_time_spread(const struct xpcs_products *products, uint32_t qbin)
{
	const struct xpcs_spreads *spreads = &products->spreads[qbin - 1];

	return products->static_norm ? spreads->by_pixels : spreads->by_light;
}

/*
 * Finish the next of the two_time_count matrices, which lasts until the next call.
 * They can be gone through once, since only one need fit in memory.
 */
MUST_CHECK int xpcs_next_two_time(const struct xpcs_products *products,
                                  struct xpcs_two_time *result, struct error *err);

#endif
