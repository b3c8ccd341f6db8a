/* The first rows of a file, as they look when split at one separator. */
#ifndef SLUICE_TABLE_LAYOUT_SAMPLE_H
#define SLUICE_TABLE_LAYOUT_SAMPLE_H

#include "table/read/split.h"

enum table_kind {
	TABLE_ABSENT,
	TABLE_WORD,
	TABLE_STAMP, /* digits with the punctuation of dates and times */
	TABLE_NUMBER /* with either decimal mark */
};

struct sample_field {
	struct table_text text; /* trimmed */
	enum table_kind kind;
	double value; /* of a number */
};

struct sample_row {
	size_t start, end; /* in the text */
	size_t first;      /* among the sample's fields */
	size_t count;
	size_t filled; /* the count without empty fields at the end */
	size_t words, numbers;
	size_t values; /* numbers and stamps */
	bool after_blank;
};

struct table_sample {
	struct table_syntax syntax;
	struct buffer text;
	struct buffer fields; /* of struct sample_field */
	struct buffer list;   /* of struct sample_row */
	const struct sample_row *rows;
	size_t row_count; /* blank rows and comments are left out */
	size_t width;     /* the most common number of fields */
	bool too_wide;    /* the rows stop before one with too many fields */
	size_t agreeing;  /* the rows that have it */
};

/*
 * Split whole rows at the separator of the options, or else at the one that suits
 * them best.  The sample must be zeroed, and be freed even after a failure.
 */
MUST_CHECK int table_sample_choose(struct table_sample *sample, struct table_text text,
                                   const struct table_options *options, struct error *err);

/* The same with a known syntax.  The rows stop before one that cannot be split. */
MUST_CHECK int table_sample_split(struct table_sample *sample, struct table_text text,
                                  struct table_syntax syntax, const struct table_options *options,
                                  struct error *err);
void table_sample_free(struct table_sample *sample);

struct sample_column {
	size_t words, stamps, numbers;
	size_t whole, padded, identifiers; /* among the numbers; see field.h */
	bool uneven;                       /* the numbers differ in width */
	double least, most;
};

/* What a column holds, from the row `first` to the last. */
struct sample_column table_sample_column(const struct table_sample *sample,
                                         const struct sample_row *first, size_t column);

static inline const struct sample_field *
table_sample_fields(const struct table_sample *sample, const struct sample_row *row)
{
	return BUFFER_ITEMS(&sample->fields, struct sample_field) + row->first;
}

#endif
