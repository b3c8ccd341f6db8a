/*
 * Cutting text into rows and fields.  CR and LF each end a row, so CRLF leaves an
 * empty one, which readers skip.  A quotation mark counts only at a field's start.
 */
#ifndef SLUICE_TABLE_READ_SPLIT_H
#define SLUICE_TABLE_READ_SPLIT_H

#include "base/buffer.h"
#include "table/read/field.h"

enum { TABLE_ROW_MAX = 16 << 20, TABLE_COLUMNS_MAX = 1 << 16 };

struct table_syntax {
	char separator;
	bool quotes;
};

static inline bool
table_is_line_end(char c)
{
	return c == '\n' || c == '\r';
}

static inline bool
table_is_aligned(struct table_syntax syntax)
{
	return syntax.separator == TABLE_BLANKS || syntax.separator == TABLE_GAPS;
}

/*
 * Replace `fields`, of struct table_text, by those of the row at *at, and move *at
 * past its line end.  Doubled quotes are undone in place.  A row with nothing but
 * separators and blanks has no fields.
 */
MUST_CHECK int table_split_row(struct table_syntax syntax, char **at, const char *end,
                               struct buffer *fields, struct error *err);

/* The size of the whole rows in text that starts with a row. */
size_t table_whole_rows(struct table_syntax syntax, const char *text, size_t size);

/*
 * Replace `marks`, of uint32_t, by the places of all separators, line ends and quotation
 * marks, and perhaps of other control characters.
 */
MUST_CHECK int table_find_marks(struct table_syntax syntax, const char *text, size_t size,
                                struct buffer *marks, struct error *err);

uint64_t table_count_bytes(const char *text, size_t size, char byte);

#endif
