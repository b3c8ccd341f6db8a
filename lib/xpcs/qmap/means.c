#include "xpcs/qmap/means.h"

#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/qmap/coordinates.h"

struct sums {
	double pixels;
	double at[XPCS_COORDINATES];
	double cosine, sine; /* of phi times the symmetry */
};

/* The sums of one partition. */
struct totals {
	struct sums *bins, *rings, all;
};

static void
add(struct sums *sums, const struct sums *more)
{
	sums->pixels += more->pixels;
	sums->cosine += more->cosine;
	sums->sine += more->sine;
	for (size_t i = 0; i < XPCS_COORDINATES; i++)
		sums->at[i] += more->at[i];
}

/* Pixels that spread over more than about 215 degrees have no direction. */
static bool
has_direction(const struct sums *sums)
{
	return hypot(sums->cosine, sums->sine) >= sums->pixels / 2;
}

/* The circular mean, in the turn that is nearest to `middle`; without a direction, `middle`. */
static double
mean_phi(const struct sums *sums, double middle, double symmetry)
{
	const double mean = atan2(sums->sine, sums->cosine) * (180 / M_PI) / symmetry;

	middle = isnan(middle) ? 0 : middle;
	return has_direction(sums) ? middle + remainder(mean - middle, 360 / symmetry) : middle;
}

static void
set_bins(const struct xpcs_qmap *qmap, struct xpcs_partition *partition, struct totals *totals,
         double symmetry)
{
	const enum xpcs_coordinate axes[] = {xpcs_axis_coordinate(qmap, 0),
	                                     xpcs_axis_coordinate(qmap, 1)};
	const bool has_rings = axes[0] == XPCS_Q && axes[1] == XPCS_PHI;
	const uint32_t sectors = partition->phi_count;

	for (size_t b = 0; b < partition->bin_count; b++) {
		add(&totals->rings[partition->grid_index[b] / sectors], &totals->bins[b]);
		add(&totals->all, &totals->bins[b]);
	}
	/* The outer rings of a whole pattern lie in the corners, but are still whole rings. */
	const bool are_whole = has_rings && sectors == 1 && !isnan(partition->phi_centers[0]) &&
	                       !has_direction(&totals->all);
	for (size_t b = 0; b < partition->bin_count; b++) {
		const struct sums *sums = &totals->bins[b];
		const uint32_t ring = partition->grid_index[b] / sectors;
		struct xpcs_bin *bin = &partition->bins[b];

		if (sums->pixels == 0)
			continue;
		if (axes[0] == XPCS_Q)
			partition->q_centers[ring] =
				totals->rings[ring].at[XPCS_Q] / totals->rings[ring].pixels;
		/* The static sectors of a ring share a q, so that they add up to I(q). */
		bin->q = has_rings && partition == &qmap->fine ? partition->q_centers[ring]
		                                               : sums->at[XPCS_Q] / sums->pixels;
		bin->phi = mean_phi(are_whole ? &totals->all : sums, bin->phi, symmetry);
		for (size_t i = 0; i < COUNT_OF(axes); i++)
			if (axes[i] != XPCS_COORDINATES)
				bin->along[i] = axes[i] == XPCS_PHI
				                        ? bin->phi
				                        : sums->at[axes[i]] / sums->pixels;
	}
	partition->has_means = true;
}

int
xpcs_qmap_take_means(struct xpcs_qmap *qmap, int64_t symmetry, struct error *err)
{
	struct xpcs_partition *dynamic = &qmap->dynamic, *fine = &qmap->fine;
	struct sums *room = memory_zeros((size_t)dynamic->bin_count + dynamic->q_count +
	                                         fine->bin_count + fine->q_count,
	                                 sizeof *room, err);

	if (room == NULL)
		return -1;
	struct totals of_dynamic = {.bins = room, .rings = room + dynamic->bin_count};
	struct totals of_fine = {.bins = of_dynamic.rings + dynamic->q_count};
	of_fine.rings = of_fine.bins + fine->bin_count;
	for (uint32_t p = 0; p < qmap->rows * qmap->cols; p++) {
		struct sums one = {.pixels = 1};

		if (dynamic->labels[p] == 0 || fine->labels[p] == 0)
			continue;
		xpcs_locate(qmap, p, one.at);
		const double angle = one.at[XPCS_PHI] * (double)symmetry * (M_PI / 180);
		one.cosine = cos(angle);
		one.sine = sin(angle);
		add(&of_dynamic.bins[dynamic->labels[p] - 1], &one);
		add(&of_fine.bins[fine->labels[p] - 1], &one);
	}
	set_bins(qmap, dynamic, &of_dynamic, (double)symmetry);
	set_bins(qmap, fine, &of_fine, (double)symmetry);
	free(room);
	return 0;
}

double
xpcs_qmap_worst_q(const struct xpcs_qmap *qmap)
{
	const struct xpcs_partition *dynamic = &qmap->dynamic;
	struct error ignored;

	if (xpcs_axis_coordinate(qmap, 0) != XPCS_Q || isnan(xpcs_q_at(&qmap->geometry, 1)))
		return NAN;
	struct radii {
		double pixels, sum, least, most;
	} *radii = memory_zeros(dynamic->bin_count, sizeof *radii, &ignored);
	double worst = 0;
	int64_t votes = 0;

	if (radii == NULL)
		return NAN;
	for (uint32_t p = 0; p < qmap->rows * qmap->cols; p++) {
		if (dynamic->labels[p] == 0 || qmap->fine.labels[p] == 0)
			continue;
		struct radii *bin = &radii[dynamic->labels[p] - 1];
		const double radius = xpcs_radius_of(qmap, p);

		*bin = (struct radii){bin->pixels + 1, bin->sum + radius,
		                      bin->pixels > 0 && bin->least < radius ? bin->least : radius,
		                      bin->most > radius ? bin->most : radius};
	}
	for (size_t b = 0; b < dynamic->bin_count; b++) {
		const double q = dynamic->bins[b].q;

		if (radii[b].pixels == 0)
			continue;
		const double mean = xpcs_q_at(&qmap->geometry, radii[b].sum / radii[b].pixels);
		worst = fmax(worst, fabs(q / mean - 1));
		/* With the right geometry, most rings have their q among their pixels. */
		const bool fits = q >= xpcs_q_at(&qmap->geometry, radii[b].least) &&
		                  q <= xpcs_q_at(&qmap->geometry, radii[b].most);
		votes += fits ? 1 : -1;
	}
	free(radii);
	return votes >= 0 ? worst : NAN;
}

int
xpcs_qmap_find_spreads(struct xpcs_qmap *qmap, struct error *err)
{
	const struct xpcs_partition *dynamic = &qmap->dynamic, *fine = &qmap->fine;
	uint32_t *owners = memory_zeros(fine->bin_count + 1, sizeof *owners, err);
	double *totals = memory_zeros(dynamic->bin_count + 1, sizeof *totals, err);
	const bool made = owners != NULL && totals != NULL;
	const enum xpcs_coordinate axes[] = {xpcs_axis_coordinate(qmap, 0),
	                                     xpcs_axis_coordinate(qmap, 1)};
	bool nested = true;

	for (size_t p = 0; made && p < (size_t)qmap->rows * qmap->cols; p++) {
		uint32_t *owner = &owners[fine->labels[p]];

		if (dynamic->labels[p] == 0 || fine->labels[p] == 0)
			continue;
		nested &= *owner == 0 || *owner == dynamic->labels[p];
		*owner = dynamic->labels[p];
	}
	for (uint32_t s = 1; made && nested && s <= fine->bin_count; s++)
		if (owners[s] != 0)
			xpcs_spread_add(
				&dynamic->bins[owners[s] - 1].spread, &totals[owners[s]],
				(struct xpcs_spread){
					xpcs_diffusion_q(&fine->bins[s - 1], axes) /
					xpcs_diffusion_q(&dynamic->bins[owners[s] - 1], axes)},
				1);
	free(owners);
	free(totals);
	return made ? 0 : -1;
}
