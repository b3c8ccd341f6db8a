#include "xpcs/qmap/cut.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/qmap/means.h"

/* Static bins to a dynamic one, along each coordinate. */
static const int64_t USUAL_FINE[XPCS_COORDINATES] = {10, 1, 3, 3, 3, 3};

static const uint32_t NO_CELL = UINT32_MAX;

/* An axis whose numbers are settled.  They count the bins of one range. */
struct scale {
	uint32_t bins, fine_bins;
	const struct xpcs_ranges *ranges;
	bool logarithmic;
};

/* A pixel's coordinates, and the range that each lies in. */
struct place {
	double at[XPCS_COORDINATES];
	uint32_t range[XPCS_COORDINATES];
};

int
xpcs_qmap_start(struct xpcs_qmap *qmap, uint32_t rows, uint32_t cols, struct xpcs_geometry geometry,
                struct error *err)
{
	*qmap = (struct xpcs_qmap){.rows = rows, .cols = cols, .geometry = geometry};
	qmap->mask = memory_zeros(rows, cols, err);
	if (qmap->mask == NULL)
		return -1;
	memset(qmap->mask, 1, (size_t)rows * cols);
	return 0;
}

static int
start_scale(struct scale *scale, const struct xpcs_cut *cut, size_t axis, struct error *err)
{
	const struct xpcs_division *division = axis == 0 ? &cut->q : &cut->phi;
	const enum xpcs_coordinate along = cut->axes[axis];
	const int64_t bins = division->bins, fine_bins = division->fine_bins;

	if (bins > XPCS_BINS_MAX || fine_bins > XPCS_BINS_MAX)
		return error_misuse(err, "a q-map has at most %d static bins", XPCS_BINS_MAX);
	if (fine_bins % bins != 0)
		return error_misuse(err,
		                    "%" PRId64
		                    " static bins of %s cannot be divided evenly among %" PRId64
		                    " dynamic ones; ask for a multiple",
		                    fine_bins, xpcs_coordinate_names[along], bins);
	*scale = (struct scale){(uint32_t)bins,
	                        (uint32_t)(fine_bins > 0 ? fine_bins : USUAL_FINE[along] * bins),
	                        &cut->ranges[along], axis == 0 && cut->logarithmic};
	return 0;
}

static double
period_of(const struct xpcs_cut *cut)
{
	return 360 / (double)cut->symmetry;
}

/* Turn an angle by whole periods to where a range starts. */
static double
unwrap(double angle, double start, double period)
{
	return angle - period * floor((angle - start) / period);
}

static int
check_ranges(const struct xpcs_cut *cut, enum xpcs_coordinate of, struct error *err)
{
	const struct xpcs_ranges *ranges = &cut->ranges[of];
	const char *name = xpcs_coordinate_names[of];
	const bool logarithmic = cut->logarithmic && of == cut->axes[0];

	for (size_t i = 0; i < ranges->count; i++) {
		const double low = ranges->ends[i][0], high = ranges->ends[i][1];

		if (logarithmic ? low <= 0 : of == XPCS_Q && low < 0)
			return error_misuse(err, "the range of %s must start %s 0", name,
			                    logarithmic ? "above" : "at or above");
		if (of == XPCS_PHI && high - low > period_of(cut))
			return error_misuse(err, "the range of phi is over %g degrees wide",
			                    period_of(cut));
		for (size_t j = 0; j < ranges->count; j++) {
			const double other = ranges->ends[j][0];
			const double start =
				of == XPCS_PHI ? unwrap(other, low, period_of(cut)) : other;

			if (j != i && start >= low && start < high)
				return error_misuse(err,
				                    "the ranges of %s from %g and from %g overlap",
				                    name, low, other);
		}
	}
	return 0;
}

static int
check_cut(const struct xpcs_qmap *qmap, const struct xpcs_cut *cut, struct error *err)
{
	if (cut->axes[0] == cut->axes[1] || cut->axes[0] == XPCS_PHI)
		return error_misuse(err,
		                    "the two axes must differ, and only the second can be phi");
	for (enum xpcs_coordinate c = 0; c < XPCS_COORDINATES; c++) {
		if (xpcs_needs_surface(c) && !qmap->surface.is_grazed &&
		    (c == cut->axes[0] || c == cut->axes[1] || cut->ranges[c].count > 0))
			return error_misuse(err, "%s needs --incidence", xpcs_coordinate_names[c]);
		if (check_ranges(cut, c, err) < 0)
			return -1;
	}
	return 0;
}

/* Find the range that a coordinate lies in; of two that touch, the upper.  Phi is turned into it.
 */
static bool
find_range(const struct xpcs_cut *cut, enum xpcs_coordinate of, struct place *place)
{
	const struct xpcs_ranges *ranges = &cut->ranges[of];
	const double given = place->at[of];
	bool found = ranges->count == 0;

	place->range[of] = 0;
	for (uint32_t i = 0; i < ranges->count; i++) {
		const double low = ranges->ends[i][0], high = ranges->ends[i][1];
		const double value = of == XPCS_PHI ? unwrap(given, low, period_of(cut)) : given;

		/* Rounding in unwrap() must not push an angle out of its range. */
		if ((of != XPCS_PHI && value < low) || value > high || (found && value == high))
			continue;
		found = true;
		place->range[of] = i;
		place->at[of] = fmax(value, low);
	}
	return found;
}

/* Whether a pixel belongs in a bin, and where it lies. */
static bool
is_binned(const struct xpcs_qmap *qmap, const struct xpcs_cut *cut, uint32_t pixel,
          struct place *place)
{
	if (!qmap->mask[pixel])
		return false;
	xpcs_locate(qmap, pixel, place->at);
	for (enum xpcs_coordinate c = 0; c < XPCS_COORDINATES; c++)
		if (!find_range(cut, c, place))
			return false;
	return !cut->logarithmic || place->at[cut->axes[0]] > 0;
}

static struct xpcs_ranges
one_range(const double ends[2])
{
	return (struct xpcs_ranges){1, {{ends[0], ends[1]}}};
}

static void
widen(double ends[2], double value)
{
	ends[0] = fmin(ends[0], value);
	ends[1] = fmax(ends[1], value);
}

/* Give the axes that have no range that of their pixels. */
static int
settle_ranges(const struct xpcs_qmap *qmap, struct xpcs_cut *cut, struct error *err)
{
	double spans[2][2] = {{NAN, NAN}, {NAN, NAN}}, turned[2] = {NAN, NAN};
	struct place place;

	for (uint32_t p = 0; p < qmap->rows * qmap->cols; p++) {
		if (!is_binned(qmap, cut, p, &place))
			continue;
		widen(spans[0], place.at[cut->axes[0]]);
		widen(spans[1], place.at[cut->axes[1]]);
		widen(turned, unwrap(place.at[XPCS_PHI], 0, 360));
	}
	if (isnan(spans[0][0]))
		return error_set(err, "the masks and the ranges leave no pixel");
	/* A detector that is swung to the left lies across 180 degrees. */
	if (cut->axes[1] == XPCS_PHI && xpcs_is_placed(&qmap->placement) &&
	    turned[1] - turned[0] < 180 && spans[1][1] - spans[1][0] > 180)
		memcpy(spans[1], turned, sizeof turned);
	for (size_t axis = 0; axis < COUNT_OF(spans); axis++)
		if (cut->ranges[cut->axes[axis]].count == 0)
			cut->ranges[cut->axes[axis]] = one_range(spans[axis]);
	return 0;
}

static uint32_t
fine_bin_of(const struct scale *scale, uint32_t range, double value)
{
	const double low = scale->ranges->ends[range][0], high = scale->ranges->ends[range][1];
	const double share = scale->logarithmic ? log(value / low) / log(high / low)
	                                        : (value - low) / (high - low);

	/* A range of no width gives NaN, which fmin() passes over. */
	return range * scale->fine_bins +
	       (uint32_t)fmin(share * scale->fine_bins, scale->fine_bins - 1);
}

static void
set_centers(double *centers, const struct scale *scale, uint32_t bins)
{
	for (size_t i = 0; i < scale->ranges->count * bins; i++) {
		const double *ends = scale->ranges->ends[i / bins];
		const double share = ((double)(i % bins) + 0.5) / bins;

		centers[i] = scale->logarithmic ? ends[0] * pow(ends[1] / ends[0], share)
		                                : ends[0] + share * (ends[1] - ends[0]);
	}
}

int
xpcs_partition_start(struct xpcs_partition *partition, size_t pixels, uint32_t q_count,
                     uint32_t phi_count, struct error *err)
{
	const size_t cells = (size_t)q_count * phi_count;

	*partition = (struct xpcs_partition){
		.labels = memory_zeros(pixels, sizeof *partition->labels, err),
		.bins = memory_zeros(cells, sizeof *partition->bins, err),
		.q_count = q_count,
		.phi_count = phi_count,
		.q_centers = memory_zeros(q_count, sizeof(double), err),
		.phi_centers = memory_zeros(phi_count, sizeof(double), err),
		.grid_index = memory_zeros(cells, sizeof *partition->grid_index, err)};
	return partition->q_centers != NULL && partition->phi_centers != NULL &&
	                       partition->labels != NULL && partition->bins != NULL &&
	                       partition->grid_index != NULL
	               ? 0
	               : -1;
}

static int
start_grid(struct xpcs_qmap *qmap, const struct scale scales[2], bool fine, struct error *err)
{
	struct xpcs_partition *partition = fine ? &qmap->fine : &qmap->dynamic;
	const uint32_t bins[] = {fine ? scales[0].fine_bins : scales[0].bins,
	                         fine ? scales[1].fine_bins : scales[1].bins};
	const size_t counts[] = {bins[0] * scales[0].ranges->count,
	                         bins[1] * scales[1].ranges->count};

	if (counts[0] * counts[1] > XPCS_BINS_MAX)
		return error_misuse(err, "a q-map has at most %d static bins", XPCS_BINS_MAX);
	if (xpcs_partition_start(partition, (size_t)qmap->rows * qmap->cols, (uint32_t)counts[0],
	                         (uint32_t)counts[1], err) < 0)
		return -1;
	set_centers(partition->q_centers, &scales[0], bins[0]);
	set_centers(partition->phi_centers, &scales[1], bins[1]);
	return 0;
}

/* The labels come as cells of the grid; number those that have pixels from 1. */
static int
number_bins(struct xpcs_partition *partition, size_t pixels, bool has_sectors, struct error *err)
{
	const uint32_t phi_count = partition->phi_count, cells = partition->q_count * phi_count;
	uint32_t *label_of = memory_zeros(cells, sizeof *label_of, err);
	uint32_t *labels = partition->labels;

	if (label_of == NULL)
		return -1;
	for (size_t p = 0; p < pixels; p++)
		if (labels[p] != NO_CELL)
			label_of[labels[p]] = 1;
	for (uint32_t cell = 0; cell < cells; cell++) {
		if (label_of[cell] == 0)
			continue;
		partition->grid_index[partition->bin_count] = cell;
		partition->bins[partition->bin_count].phi =
			has_sectors ? partition->phi_centers[cell % phi_count] : NAN;
		label_of[cell] = ++partition->bin_count;
	}
	for (size_t p = 0; p < pixels; p++)
		labels[p] = labels[p] == NO_CELL ? 0 : label_of[labels[p]];
	free(label_of);
	return 0;
}

/* The dynamic cell follows from the static one, so no static bin can straddle two dynamic ones. */
static void
assign_cells(struct xpcs_qmap *qmap, const struct xpcs_cut *cut, const struct scale scales[2])
{
	for (uint32_t p = 0; p < qmap->rows * qmap->cols; p++) {
		uint32_t fine[2], dynamic[2];
		struct place place;

		qmap->fine.labels[p] = qmap->dynamic.labels[p] = NO_CELL;
		if (!is_binned(qmap, cut, p, &place))
			continue;
		for (size_t i = 0; i < COUNT_OF(fine); i++) {
			fine[i] = fine_bin_of(&scales[i], place.range[cut->axes[i]],
			                      place.at[cut->axes[i]]);
			dynamic[i] = fine[i] / (scales[i].fine_bins / scales[i].bins);
		}
		qmap->fine.labels[p] = fine[0] * qmap->fine.phi_count + fine[1];
		qmap->dynamic.labels[p] = dynamic[0] * qmap->dynamic.phi_count + dynamic[1];
	}
}

static void
name_axis(struct xpcs_axis *axis, enum xpcs_coordinate along)
{
	snprintf(axis->name, sizeof axis->name, "%s", xpcs_coordinate_names[along]);
	snprintf(axis->unit, sizeof axis->unit, "%s", along == XPCS_PHI ? "deg" : "Å⁻¹");
}

int
xpcs_qmap_cut(struct xpcs_qmap *qmap, const struct xpcs_cut *asked, struct error *err)
{
	const size_t pixels = (size_t)qmap->rows * qmap->cols;
	struct xpcs_cut cut = *asked;
	struct scale scales[2];

	const bool has_sectors = cut.axes[1] == XPCS_PHI;
	const bool all_round = has_sectors && cut.ranges[XPCS_PHI].count == 0;
	if (all_round && cut.symmetry > 1)
		cut.ranges[XPCS_PHI] = one_range((double[]){0, period_of(&cut)});
	if (check_cut(qmap, &cut, err) < 0 || start_scale(&scales[0], &cut, 0, err) < 0 ||
	    start_scale(&scales[1], &cut, 1, err) < 0 || settle_ranges(qmap, &cut, err) < 0 ||
	    start_grid(qmap, scales, true, err) < 0 || start_grid(qmap, scales, false, err) < 0)
		return -1;
	assign_cells(qmap, &cut, scales);
	for (size_t i = 0; i < COUNT_OF(scales); i++) {
		struct xpcs_partition *partition = i == 0 ? &qmap->dynamic : &qmap->fine;

		name_axis(&qmap->axes[i], cut.axes[i]);
		if (all_round && partition->phi_count == 1)
			partition->phi_centers[0] = 0;
		if (number_bins(partition, pixels, has_sectors, err) < 0)
			return -1;
	}
	return xpcs_qmap_take_means(qmap, cut.symmetry, err);
}
