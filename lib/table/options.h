/* What a user may say about a table.  A zeroed struct leaves everything to be detected. */
#ifndef SLUICE_TABLE_OPTIONS_H
#define SLUICE_TABLE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Separators that are not one character. */
enum {
	TABLE_BLANKS = ' ', /* any run of spaces and tabs */
	TABLE_GAPS = '\v',  /* the same, but a single space is part of the field */
	TABLE_WHOLE = '\n'  /* none: each line is one field */
};

struct table_words {
	const char *const *items;
	size_t count;
};

struct table_options {
	char separator;
	char decimal; /* '.' or ',' */
	bool header, no_header;
	bool no_quotes;  /* a quotation mark is a character like any other */
	bool quotes;     /* a quoted field may hold lines that look like rows */
	bool pad;        /* short rows end in missing values */
	bool series;     /* a row's place matters, so a row of only separators is kept */
	bool keep_total; /* a last row is data, even if it looks like a total */
	bool skip_given;
	int64_t skip;               /* lines above the table, if `skip_given` */
	struct table_words missing; /* further words for a missing value */
	struct table_words where;   /* such as COLUMN=VALUE or COLUMN<=VALUE */
	const char *from;           /* which table of a FITS or HDF5 file; NULL if it has one */
};

#endif
