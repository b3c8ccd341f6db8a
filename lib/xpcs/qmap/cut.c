#include "xpcs/qmap/cut.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

enum { USUAL_FINE_RINGS = 10, USUAL_FINE_SECTORS = 1 };

static const uint32_t NO_CELL = UINT32_MAX;

/* An axis whose numbers are settled. */
struct scale {
	uint32_t bins, fine_bins;
	double low, high;
	bool logarithmic;
};

double
xpcs_q_at(const struct xpcs_geometry *geometry, double radius)
{
	const double wavelength = XPCS_KEV_ANGSTROM / geometry->energy_kev;

	return 4 * M_PI / wavelength *
	       sin(atan(geometry->pixel_m * radius / geometry->distance_m) / 2);
}

/* Rows run downwards, so phi runs anticlockwise in a picture. */
static struct xpcs_bin
place_of(const struct xpcs_qmap *qmap, uint32_t pixel)
{
	const uint32_t row = pixel / qmap->cols, col = pixel % qmap->cols;
	const double x = col - qmap->geometry.center_x, y = row - qmap->geometry.center_y;

	return (struct xpcs_bin){xpcs_q_at(&qmap->geometry, hypot(x, y)),
	                         -atan2(y, x) * (180 / M_PI)};
}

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
start_scale(struct scale *scale, const struct xpcs_division *division, int64_t usual,
            const char *name, struct error *err)
{
	const int64_t bins = division->bins;

	if (bins > XPCS_BINS_MAX || division->fine_bins > XPCS_BINS_MAX)
		return error_misuse(err, "a q-map has at most %d static bins", XPCS_BINS_MAX);
	if (division->fine_bins % bins != 0)
		return error_misuse(err,
		                    "%" PRId64
		                    " static bins of %s cannot be divided evenly among %" PRId64
		                    " dynamic ones; ask for a multiple",
		                    division->fine_bins, name, bins);
	*scale =
		(struct scale){.bins = (uint32_t)bins,
	                       .fine_bins = (uint32_t)(division->fine_bins > 0 ? division->fine_bins
	                                                                       : usual * bins),
	                       .low = division->range[0],
	                       .high = division->range[1]};
	return 0;
}

/* Turn an angle by whole turns to where the scale starts. */
static double
unwrap(const struct scale *phi, double angle)
{
	return isnan(phi->low) ? angle : angle - 360 * floor((angle - phi->low) / 360);
}

static bool
is_within(const struct scale *scale, double value)
{
	return !(value < scale->low || value > scale->high || (scale->logarithmic && value == 0));
}

/* Whether a pixel belongs in a bin, and where it lies. */
static bool
is_binned(const struct xpcs_qmap *qmap, uint32_t pixel, const struct scale *q,
          const struct scale *phi, struct xpcs_bin *place)
{
	if (!qmap->mask[pixel])
		return false;
	*place = place_of(qmap, pixel);
	place->phi = unwrap(phi, place->phi);
	return is_within(q, place->q) && is_within(phi, place->phi);
}

/* Take the ends that were not given from the pixels. */
static int
settle_ranges(const struct xpcs_qmap *qmap, struct scale *q, struct scale *phi, struct error *err)
{
	struct xpcs_bin least = {NAN, NAN}, most = {NAN, NAN}, place;

	for (uint32_t p = 0; p < qmap->rows * qmap->cols; p++) {
		if (!is_binned(qmap, p, q, phi, &place))
			continue;
		least = (struct xpcs_bin){fmin(least.q, place.q), fmin(least.phi, place.phi)};
		most = (struct xpcs_bin){fmax(most.q, place.q), fmax(most.phi, place.phi)};
	}
	if (isnan(least.q))
		return error_set(err, "the masks and the ranges of q and phi leave no pixel");
	if (isnan(q->low))
		q->low = least.q, q->high = most.q;
	if (isnan(phi->low))
		phi->low = least.phi, phi->high = most.phi;
	return 0;
}

static uint32_t
fine_bin_of(const struct scale *scale, double value)
{
	const double share = scale->logarithmic
	                             ? log(value / scale->low) / log(scale->high / scale->low)
	                             : (value - scale->low) / (scale->high - scale->low);

	/* A range of no width gives NaN, which fmin() passes over. */
	return (uint32_t)fmin(share * scale->fine_bins, scale->fine_bins - 1);
}

static double *
centers_of(const struct scale *scale, uint32_t count, struct error *err)
{
	double *centers = memory_zeros(count, sizeof *centers, err);

	for (uint32_t i = 0; centers != NULL && i < count; i++) {
		const double share = (i + 0.5) / count;

		centers[i] = scale->logarithmic ? scale->low * pow(scale->high / scale->low, share)
		                                : scale->low + share * (scale->high - scale->low);
	}
	return centers;
}

static int
start_partition(struct xpcs_partition *partition, size_t pixels, const struct scale *q,
                const struct scale *phi, bool fine, struct error *err)
{
	partition->q_count = fine ? q->fine_bins : q->bins;
	partition->phi_count = fine ? phi->fine_bins : phi->bins;
	const size_t cells = (size_t)partition->q_count * partition->phi_count;

	partition->q_centers = centers_of(q, partition->q_count, err);
	partition->phi_centers = centers_of(phi, partition->phi_count, err);
	partition->labels = memory_zeros(pixels, sizeof *partition->labels, err);
	partition->bins = memory_zeros(cells, sizeof *partition->bins, err);
	partition->grid_index = memory_zeros(cells, sizeof *partition->grid_index, err);
	return partition->q_centers != NULL && partition->phi_centers != NULL &&
	                       partition->labels != NULL && partition->bins != NULL &&
	                       partition->grid_index != NULL
	               ? 0
	               : -1;
}

/* The labels come as cells of the grid; number those that have pixels from 1. */
static int
number_bins(struct xpcs_partition *partition, size_t pixels, struct error *err)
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
		partition->bins[partition->bin_count] =
			(struct xpcs_bin){partition->q_centers[cell / phi_count],
		                          partition->phi_centers[cell % phi_count]};
		label_of[cell] = ++partition->bin_count;
	}
	for (size_t p = 0; p < pixels; p++)
		labels[p] = labels[p] == NO_CELL ? 0 : label_of[labels[p]];
	free(label_of);
	return 0;
}

/* The dynamic cell follows from the static one, so no static bin can straddle two dynamic ones. */
static void
assign_cells(struct xpcs_qmap *qmap, const struct scale *q, const struct scale *phi)
{
	for (uint32_t p = 0; p < qmap->rows * qmap->cols; p++) {
		struct xpcs_bin place;

		qmap->fine.labels[p] = qmap->dynamic.labels[p] = NO_CELL;
		if (!is_binned(qmap, p, q, phi, &place))
			continue;
		const uint32_t ring = fine_bin_of(q, place.q), sector = fine_bin_of(phi, place.phi);
		qmap->fine.labels[p] = ring * phi->fine_bins + sector;
		qmap->dynamic.labels[p] = ring / (q->fine_bins / q->bins) * phi->bins +
		                          sector / (phi->fine_bins / phi->bins);
	}
}

int
xpcs_qmap_cut(struct xpcs_qmap *qmap, const struct xpcs_cut *cut, struct error *err)
{
	const size_t pixels = (size_t)qmap->rows * qmap->cols;
	struct scale q, phi;

	if (start_scale(&q, &cut->q, USUAL_FINE_RINGS, "q", err) < 0 ||
	    start_scale(&phi, &cut->phi, USUAL_FINE_SECTORS, "phi", err) < 0)
		return -1;
	if ((uint64_t)q.fine_bins * phi.fine_bins > XPCS_BINS_MAX)
		return error_misuse(err, "a q-map has at most %d static bins", XPCS_BINS_MAX);
	if (q.low < 0 || (cut->logarithmic && q.low == 0))
		return error_misuse(err, "the range of q must start %s 0",
		                    cut->logarithmic ? "above" : "at or above");
	if (phi.high - phi.low > 360)
		return error_misuse(err, "the range of phi is over 360 degrees wide");
	q.logarithmic = cut->logarithmic;
	if (settle_ranges(qmap, &q, &phi, err) < 0 ||
	    start_partition(&qmap->dynamic, pixels, &q, &phi, false, err) < 0 ||
	    start_partition(&qmap->fine, pixels, &q, &phi, true, err) < 0)
		return -1;
	assign_cells(qmap, &q, &phi);
	if (number_bins(&qmap->dynamic, pixels, err) < 0)
		return -1;
	return number_bins(&qmap->fine, pixels, err);
}
