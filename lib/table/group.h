/* The group to which a field belongs, for --by and --every.  See sluice-table(5). */
#ifndef SLUICE_TABLE_GROUP_H
#define SLUICE_TABLE_GROUP_H

#include "base/buffer.h"
#include "table/read/field.h"

enum table_every_kind {
	TABLE_EVERY_TEXT, /* no --every: each text is a group */
	TABLE_EVERY_YEAR,
	TABLE_EVERY_MONTH,
	TABLE_EVERY_SPAN, /* of time; a day is one */
	TABLE_EVERY_WIDTH
};

/* How to read 01/02/2024. */
enum table_date_order { TABLE_ANY_ORDER, TABLE_DAY_FIRST, TABLE_MONTH_FIRST };

/* A zeroed struct groups by text. */
struct table_every {
	enum table_every_kind kind;
	double units, scale; /* the width, or the span in seconds, is units / scale */
	enum table_date_order order;
};

/*
 * "day", "month", "year" or a span of time such as 6h, perhaps followed by ",dmy" or ",mdy"; or a
 * width such as 0.5.
 */
MUST_CHECK int table_every_parse(const char *text, struct table_every *every, struct error *err);

/* If the order of day and month is open, take it from the first of these dates that shows it. */
void table_every_learn(struct table_every *every, const struct table_text *fields, size_t count);

/* With a width, a field may also be missing as a number: None, or -999.0 for the code -999. */
bool table_group_lacks_number(const struct table_every *every, struct table_text field,
                              struct table_words missing);

/*
 * Append the label of the field's group.  That is the lower edge of a number's interval, the
 * start of a date's period in UTC (such labels sort as text), or else the text itself, trimmed
 * and with plain spaces for no-break ones.  Callers deal with missing values first, and pass
 * numbers through table_plain_text().  They add the column and the line to an error.
 */
MUST_CHECK int table_group_label(const struct table_every *every, struct table_text field,
                                 struct buffer *label, struct error *err);

/* The label of a trimmed field when missing groups are kept: as written, or nan if it is empty. */
static inline struct table_text
table_group_kept(struct table_text text)
{
	return text.size > 0 ? text : table_text_of("nan");
}

#endif
