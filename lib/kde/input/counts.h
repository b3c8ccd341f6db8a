/* Rows, by what became of them. */
#ifndef SLUICE_KDE_INPUT_COUNTS_H
#define SLUICE_KDE_INPUT_COUNTS_H

#include "kv/header.h"

enum kde_count {
	KDE_POINTS,
	KDE_NO_COORDINATES,
	KDE_NO_WEIGHT,
	KDE_NO_PROJECTION,
	KDE_NO_RADIUS,
	KDE_NO_GROUP,
	KDE_OUTSIDE,
	KDE_LINES,
	KDE_NARROW, /* sites whose own radius is under KDE_RADIUS_CELLS_LEAST */
	KDE_COUNTS
};

struct kde_counts {
	int64_t of[KDE_COUNTS];
};

void kde_counts_add(struct kde_counts *counts, const struct kde_counts *more);

/* Warn of the rows that were left out.  `whose` follows the word "rows". */
void kde_counts_report(const struct kde_counts *counts, const char *whose);

/* Refuse a mixture of points and lines. */
MUST_CHECK int kde_counts_check(const struct kde_counts *counts, struct error *err);

MUST_CHECK int kde_counts_to_facts(const struct kde_counts *counts, struct kv_header *header,
                                   struct error *err);
struct kde_counts kde_counts_from_facts(const struct kv_header *header);

#endif
