/* The products of a run as plain tables; qnorm(1) lists their columns. */
#ifndef SLUICE_XPCS_NORM_TABLES_H
#define SLUICE_XPCS_NORM_TABLES_H

#include "table/result.h"
#include "xpcs/norm/products.h"

enum xpcs_table {
	XPCS_TABLE_G2,
	XPCS_TABLE_G2_SEGMENTS,
	XPCS_TABLE_IQ,
	XPCS_TABLE_IQ_SEGMENTS,
	XPCS_TABLE_INTENSITY,
	XPCS_TABLE_CONTRAST,
	XPCS_TABLE_MEAN,
	XPCS_TABLE_TWO_TIME, /* this and the rest need the matrices */
	XPCS_TABLE_TWO_TIME_G2,
	XPCS_TABLE_AGED_G2,
	XPCS_TABLE_FOUR_TIME
};

/* Ends with NULL. */
extern const char *const xpcs_table_names[];

#define XPCS_G2_COLUMNS "qbin q phi lag tau g2 g2_err"

/* The values of XPCS_SPREAD_COLUMNS. */
void xpcs_put_spread(struct result *out, struct xpcs_spread spread);

/* A NULL path is standard output. */
MUST_CHECK int xpcs_write_table(const struct xpcs_products *products, enum xpcs_table table,
                                const char *path, struct error *err);

/* Open a table with these columns, and then those that go with g2_err and with a bin's place. */
MUST_CHECK struct result *xpcs_open_table(const char *first_columns, bool pixel_errors,
                                          const enum xpcs_coordinate axes[2], const char *path,
                                          struct error *err);

/* The rows of the g2 table; if `with_frames` is set, the number of frames follows g2_err. */
MUST_CHECK int xpcs_write_g2_rows(const struct xpcs_products *products, bool with_frames,
                                  struct result *out, struct error *err);

#endif
