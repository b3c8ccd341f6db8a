/* The cells of a contingency table, of any size: histograms whose texts are pairs of labels. */
#ifndef SLUICE_STAT_ENGINES_CONTINGENCY_CELLS_H
#define SLUICE_STAT_ENGINES_CONTINGENCY_CELLS_H

#include "stat/histogram/histogram.h"

/* In the order of the output: numbers by value, then words by their bytes. */
struct ordered_cells {
	struct histogram cells, ys;
	int64_t y_count; /* of distinct values */
};

/* Replace `key` by the text under which a pair is counted. */
MUST_CHECK int stat_cells_key(struct buffer *key, struct table_text x, struct table_text y,
                              struct error *err);

/* Fill a zeroed struct from the pairs that were counted.  Free it even after a failure. */
MUST_CHECK int stat_cells_order(const struct histogram *counted, struct ordered_cells *ordered,
                                struct error *err);
void stat_cells_free(struct ordered_cells *ordered);

struct cell {
	struct table_text x, y;
	int64_t count, in_x, in_y; /* with the margins */
	bool starts_x, ends_x;     /* it is the first, or the last, with this x */
};

typedef int cell_visitor(void *context, const struct cell *cell, struct error *err);

/* Visit counted pairs, with only x, y and count; all cells; or each y, with only y and in_y. */
MUST_CHECK int stat_cells_visit_counted(const struct histogram *counted, cell_visitor *visit,
                                        void *context, struct error *err);
MUST_CHECK int stat_cells_visit(const struct ordered_cells *ordered, cell_visitor *visit,
                                void *context, struct error *err);
MUST_CHECK int stat_cells_visit_ys(const struct ordered_cells *ordered, cell_visitor *visit,
                                   void *context, struct error *err);

#endif
