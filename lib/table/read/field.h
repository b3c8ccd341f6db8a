/* One field of a table: its text, and its meaning as a number. */
#ifndef SLUICE_TABLE_READ_FIELD_H
#define SLUICE_TABLE_READ_FIELD_H

#include "table/options.h"

/* Not terminated. */
struct table_text {
	const char *bytes;
	size_t size;
};

struct table_text table_text_of(const char *string);

/* Without the spaces, tabs and no-break spaces at either end. */
struct table_text table_trim(struct table_text text);

/* Make no-break spaces plain, in place: the caller must own the bytes. */
struct table_text table_plain_spaces(struct table_text text);

/* Whether two texts are the same once their no-break spaces are plain. */
bool table_texts_alike(struct table_text a, struct table_text b);
bool table_text_is(struct table_text text, const char *string);

/* How much of the text a message shows, for "%.*s". */
static inline int
table_shown(struct table_text text)
{
	return text.size < 60 ? (int)text.size : 60;
}

/* Whether the text is digits alone, perhaps after a sign; and whether it has a leading zero. */
bool table_is_whole(struct table_text text);
bool table_is_padded(struct table_text text);

/* Whether a whole number would lose leading zeros or last digits as the double `value`. */
bool table_is_identifier(struct table_text text, double value);

/* Whether the text is a number, not NaN, with either decimal mark. */
bool table_may_be_number(struct table_text text);

/* Whether the text starts with #, but not with a spreadsheet's error such as #DIV/0!. */
bool table_starts_comment(struct table_text text);

/* How a file writes numbers. */
struct table_notation {
	char decimal;
	bool certain; /* the user named the decimal mark, so 1,234 has one meaning */
	struct table_words missing;
	bool doubtful_points; /* 1.234 may be 1234, and so is refused */
};

bool table_field_is_missing(struct table_text text, struct table_words missing);

/* NaN for a missing value; false for a word. */
bool table_field_number(struct table_text text, const struct table_notation *notation,
                        double *value);

enum { TABLE_NUMBER_MAX = 128 };

/*
 * A number that only its own notation reads rightly, rewritten in `room` with the same digits,
 * a decimal point and no marks between thousands.  Any other text is returned as it is.
 */
struct table_text table_field_plain(struct table_text text, const struct table_notation *notation,
                                    char room[TABLE_NUMBER_MAX]);

/* A number in an option: written as the file does, or with a decimal point. */
bool table_typed_number(struct table_text text, const struct table_notation *notation,
                        double *value);

/* Bytes before a field that table_field_numbers() may read.  It also reads one after it. */
enum { TABLE_FIELD_MARGIN = 32 };

/* The same for many fields, and faster.  Returns the index of the first word, or `count`. */
size_t table_field_numbers(const struct table_text *texts, size_t count,
                           const struct table_notation *notation, double *values);

#endif
