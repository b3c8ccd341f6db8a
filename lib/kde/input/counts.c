#include "kde/input/counts.h"

#include <inttypes.h>

#include "base/report.h"

static const struct {
	const char *fact;
	const char *reason; /* if such rows are left out */
} COUNTS[KDE_COUNTS] = {{"kde.points", NULL},
                        {"kde.no_place", "without coordinates"},
                        {"kde.no_weight", "without a weight"},
                        {"kde.no_projection", "that cannot be projected"},
                        {"kde.no_radius", "without a radius"},
                        {"kde.no_group", "without a group"},
                        {"kde.outside", "outside the study area"},
                        {"kde.lines", NULL},
                        {"kde.narrow", NULL}};

void
kde_counts_add(struct kde_counts *counts, const struct kde_counts *more)
{
	for (size_t i = 0; i < KDE_COUNTS; i++)
		counts->of[i] += more->of[i];
}

void
kde_counts_report(const struct kde_counts *counts, const char *whose)
{
	for (size_t i = 0; i < KDE_COUNTS; i++)
		if (COUNTS[i].reason != NULL && counts->of[i] > 0)
			report_warning("left out %" PRId64 " row%s%s %s", counts->of[i],
			               counts->of[i] > 1 ? "s" : "", whose, COUNTS[i].reason);
}

int
kde_counts_check(const struct kde_counts *counts, struct error *err)
{
	if (counts->of[KDE_POINTS] > 0 && counts->of[KDE_LINES] > 0)
		return error_set(err, "there are both points and lines, whose densities have "
		                      "different units; map them apart");
	return 0;
}

int
kde_counts_to_facts(const struct kde_counts *counts, struct kv_header *header, struct error *err)
{
	for (size_t i = 0; i < KDE_COUNTS; i++) {
		kv_unset(header, COUNTS[i].fact);
		if ((i <= KDE_NO_PROJECTION || counts->of[i] > 0) &&
		    kv_add(header, COUNTS[i].fact, counts->of[i], err) < 0)
			return -1;
	}
	return 0;
}

struct kde_counts
kde_counts_from_facts(const struct kv_header *header)
{
	struct kde_counts counts;

	for (size_t i = 0; i < KDE_COUNTS; i++) {
		const struct kv_fact *fact = kv_find_fact(header, COUNTS[i].fact);

		counts.of[i] = fact != NULL ? fact->number : 0;
	}
	return counts;
}
