/* The steps of table_layout_read(), in their order, and what they share. */
#ifndef SLUICE_TABLE_LAYOUT_SURVEY_H
#define SLUICE_TABLE_LAYOUT_SURVEY_H

#include "table/layout/layout.h"
#include "table/layout/sample.h"

struct table_survey {
	struct table_layout *layout;
	struct input *in;
	const struct table_options *options;
	struct buffer comment; /* the last # line above the table, which may be its header */
	uint64_t comment_line;
	struct table_sample sample;
	bool *holds_values;              /* of each of its columns: mostly numbers or dates */
	const struct sample_row *header; /* NULL if there is none */
	size_t body;                     /* the first row of data */
};

/* Consume the byte-order mark, the lines of --skip and comments, and split what follows. */
MUST_CHECK int table_survey_start(struct table_survey *survey, struct error *err);
MUST_CHECK int table_survey_header(struct table_survey *survey, struct error *err);

/* Name the columns, and find out what they hold and how numbers are written. */
MUST_CHECK int table_survey_columns(struct table_survey *survey, struct error *err);

/* Fail or warn if the first row of data may be a header of numbers, such as years or doses. */
MUST_CHECK int table_survey_labels(const struct table_survey *survey, struct error *err);

void table_survey_consume(struct table_survey *survey, size_t size);

/* The row's line in the file, from 1. */
uint64_t table_survey_line(const struct table_survey *survey, const struct sample_row *row);
int table_survey_fail(const struct table_survey *survey, const struct sample_row *row,
                      const char *why, struct error *err);

#endif
