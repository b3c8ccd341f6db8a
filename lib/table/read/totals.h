/* A spreadsheet may end in a row of sums or means, which would pass for data. */
#ifndef SLUICE_TABLE_READ_TOTALS_H
#define SLUICE_TABLE_READ_TOTALS_H

#include "table/read/rows.h"

/* Refuse a row near the end of a file's last chunk that is named "Total" or the like. */
MUST_CHECK int table_totals_refuse_named(const struct table_rows *rows,
                                         const struct table_request *request, struct error *err);

/*
 * A total also holds the rows that --where is about to drop.  If the chunk is a whole file, warn
 * of one that --where would keep.
 */
MUST_CHECK int table_totals_look_unfiltered(struct table_rows *rows,
                                            const struct table_request *request, struct error *err);

/* The sums of a file's wanted numbers so far.  A zeroed struct is ready. */
struct table_totals {
	const struct table_file *file;
	struct buffer sums;
};

/* Add parsed chunks in their order.  Warns if one of a file's last rows sums up those above. */
MUST_CHECK int table_totals_add(struct table_totals *totals, const struct table_rows *rows,
                                struct error *err);

#endif
