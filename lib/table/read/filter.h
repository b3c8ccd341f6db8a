/* The conditions of --where, for tables and streams alike. */
#ifndef SLUICE_TABLE_READ_FILTER_H
#define SLUICE_TABLE_READ_FILTER_H

#include <sys/types.h>

#include "base/buffer.h"
#include "table/date.h"

/* How a field compares with a filter's value, as bits. */
enum table_order {
	TABLE_UNREADABLE = 0, /* nobody can tell, which is an error */
	TABLE_LESS = 1,
	TABLE_EQUAL = 2,
	TABLE_GREATER = 4,
	TABLE_OTHER = 8 /* missing, or another text */
};

struct table_filter {
	size_t column;
	unsigned accepts; /* of enum table_order */
	struct table_text value;
	double number; /* NaN if the value is not one, with a decimal point */
	bool ordered;  /* <, <=, > or >= */
	bool by_value; /* = and != compare numbers; for the caller to set */
	bool is_date;
	struct table_period period;
};

typedef ssize_t table_finder(const void *table, const char *name, struct error *err);

/* `text` must outlive the filter. */
MUST_CHECK int table_filter_parse(struct table_filter *filter, const char *text, table_finder *find,
                                  const void *table, struct error *err);

enum table_order table_order_of(double found, double wanted);
enum table_order table_filter_compare(const struct table_filter *filter, struct table_text field,
                                      const struct table_notation *notation);

typedef enum table_order table_comparer(const void *rows, size_t row,
                                        const struct table_filter *filter);

/*
 * Of several COLUMN=VALUE for one column any may hold; every other filter must.  *unsure becomes
 * a filter that could not read its field, if the row passes all others; else NULL.
 */
bool table_filters_pass(const struct buffer *filters, table_comparer *compare, const void *rows,
                        size_t row, const struct table_filter **unsure);

/* Say why the filter could not read the field.  Returns -1. */
int table_filter_fail(const struct table_filter *filter, const char *column,
                      struct table_text field, struct error *err);

#endif
