/*
 * One unit of work: the points of one square of cells, spread over a patch of the
 * raster.  Everything here is in cells, counted from the patch's first cell.
 */
#ifndef SLUICE_KDE_JOB_H
#define SLUICE_KDE_JOB_H

#include "base/buffer.h"
#include "kde/spread/metric.h"
#include "kde/sums/sums.h"

enum {
	KDE_PATCH_SLACK = 8, /* columns past the patch's width that vector code may use */
	KDE_SIDE_MAX = 512,  /* of a square */
	KDE_LEVELS = 4       /* sizes of block that a tolerance may use, each twice the last */
};

/* What a tolerance allows a job, and what the job made of it. */
struct kde_blocks {
	int side;                    /* of the smallest block; 0 for an exact job */
	double allowed[KDE_LEVELS];  /* the most weight that may be moved as one block */
	double heaviest[KDE_LEVELS]; /* the most that was */
};

struct kde_job {
	struct kde_metric metric;
	const struct kde_kernel *kernel;
	struct kde_patch patch; /* zeroed, with rows that are aligned for vectors */
	const struct kde_point *points;
	size_t count;
	bool negative;    /* some weights are */
	double left, top; /* the square's first cell */
	int side;
	struct kde_frame frame; /* in the middle of the square */
	double reach_across;
	bool polar; /* a disc may cover much of a row, or all of it */
	bool copy;  /* the points were moved once round the Earth; they skip rows that they cover
	               whole */
	struct kde_blocks blocks;
	const struct kde_arc *columns, *rows; /* from the frame to each of the patch's */
	const double *cosines;                /* of each row */
};

/* A worker's memory, kept from job to job.  A zeroed struct is ready. */
struct kde_scratch {
	struct buffer widths;                              /* stamp.c */
	struct buffer sorted, keys, starts, weights;       /* sweep.c */
	struct buffer lanes, moments, cells, edges, spans; /* sweep.c, or caps.c in its place */
	struct buffer inner, rim;                          /* rim.c, or crowd.c in its place */
};

/* Scratch for vectors, which should not straddle cache lines; NULL if memory runs out. */
static inline void *
kde_aligned(struct buffer *buffer, size_t count, size_t item_size)
{
	char *bytes = buffer_array(buffer, count * item_size + 64, 1);

	return bytes == NULL ? NULL : bytes + (-(uintptr_t)bytes & 63);
}

/* The row or column of a point, in a square that begins at `start`. */
static inline int
kde_cell_in_square(double coordinate, double start, int side)
{
	const int cell = (int)(coordinate - start + 0.5);

	return cell < side - 1 ? cell : side - 1;
}

/* The columns first <= x < end. */
struct kde_span {
	int first, end;
};

/* The whole numbers nearer than `half` to `middle`, from 0 and below `count`. */
static inline struct kde_span
kde_span_within(double middle, double half, int count)
{
	const double low = middle - half, high = middle + half;
	const int above = high <= 0 ? 0 : high >= count ? count : (int)high;

	return (struct kde_span){low < 0        ? 0
	                         : low >= count ? count
	                                        : (int)low + 1,
	                         above + (above < count && above < high)};
}

/* The columns that a point at x covers in a row, given the square of their half-width as a chord.
 */
static inline struct kde_span
kde_span_of(const struct kde_job *job, double x, double square)
{
	const double half = square > 0 ? kde_cells_of_chord(&job->metric, square) : 0;

	return kde_span_within(x, job->copy && half == INFINITY ? 0 : half, job->patch.width);
}

/* Add each point to each cell in its reach: for small radii, and kernels that are no polynomial. */
MUST_CHECK int kde_stamp(const struct kde_job *job, struct kde_scratch *scratch, struct error *err);

/* Touch only the two ends of each row of a disc: for polynomial kernels. */
MUST_CHECK int kde_sweep(struct kde_job *job, struct kde_scratch *scratch, struct error *err);

/*
 * A job's weights are multiplied by this, so that its sums are per square cell.  Polynomial
 * kernels are summed as powers of radius^2 - distance^2, with no division.
 */
static inline double
kde_weight_scale(const struct kde_metric *metric, const struct kde_kernel *kernel)
{
	return kernel->height / (M_PI * pow(metric->radius, 2 * fmax(kernel->power, 0) + 2));
}

#endif
