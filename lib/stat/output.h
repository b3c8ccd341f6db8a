/* Rows of a result table, put together in memory so that any thread can make them. */
#ifndef SLUICE_STAT_OUTPUT_H
#define SLUICE_STAT_OUTPUT_H

#include "table/result.h"

struct stat_output {
	struct result *result;
	char separator;
	bool in_turn; /* all earlier rows are written, so these may follow at any time */
	struct buffer rows;
};

#define STAT_OUTPUT(result) ((struct stat_output){result, result_separator(result), false, {0}})

void stat_put_bytes(struct stat_output *table, const char *bytes, size_t size);
void stat_put_text(struct stat_output *table, const char *text);
void stat_put_int(struct stat_output *table, int64_t value);
void stat_put(struct stat_output *table, const double *values, size_t count);

#define STAT_PUT(table, ...)                                                                       \
	stat_put(table, (const double[]){__VA_ARGS__},                                             \
	         sizeof((const double[]){__VA_ARGS__}) / sizeof(double))

/* A number of rows or a sum of weights: without an exponent if it is whole. */
void stat_put_count(struct stat_output *table, double count);

/* A row has at least one field. */
MUST_CHECK int stat_end_row(struct stat_output *table, struct error *err);

/* Hand the rows so far to the result. */
MUST_CHECK int stat_output_flush(struct stat_output *table, struct error *err);

#endif
