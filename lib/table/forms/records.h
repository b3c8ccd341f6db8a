/* Binary tables: rows of fixed size, whose reader describes the cells and fetches their bytes. */
#ifndef SLUICE_TABLE_FORMS_RECORDS_H
#define SLUICE_TABLE_FORMS_RECORDS_H

#include "base/scratch.h"
#include "table/layout/layout.h"

enum table_cell_kind {
	TABLE_SIGNED,
	TABLE_UNSIGNED,
	TABLE_FLOAT,
	TABLE_BYTES, /* text, up to a NUL or the cell's end */
	TABLE_UTF32, /* the same in characters of 4 bytes */
	TABLE_APART  /* a size_t: where in the fetched bytes a text with a NUL starts */
};

/* Among n fetched rows, that of row i lies at block * n + offset + i * stride. */
struct table_cell {
	enum table_cell_kind kind;
	size_t size; /* of a number: 1, 2, 4 or 8 */
	size_t block, offset, stride;
	bool big_endian;
	bool scaled; /* the value is then scale * stored + zero */
	double scale, zero;
	size_t fill_count;
	long double fills[3]; /* stored values that stand for a missing one */
	bool wanted;          /* others need not be fetched */
};

struct table_records {
	const struct table_binary_form *form;
	const char *name;    /* for messages */
	const char *path;    /* of a regular file with the table */
	struct scratch copy; /* that file, if the table came through a pipe */
	struct table_layout *layout;
	struct buffer cells; /* of struct table_cell, one for each column */
	uint64_t count;      /* of rows */
	size_t row_size;
	void *state; /* the form's own */
};

struct table_binary_form {
	size_t state_size;
	/* Add the columns of the table that `from` names, or of the only one. */
	int (*open)(struct table_records *records, const char *from, struct error *err);
	/* `bytes` has room for the rows, and may be extended. */
	int (*fetch)(struct table_records *records, uint64_t first, size_t count,
	             struct buffer *bytes, struct error *err);
	void (*close)(void *state); /* also after a failed open */
};

extern const struct table_binary_form table_fits_form, table_hdf5_form, table_npy_form;

/* For the forms: add a column, or for an array of `count` cells the columns name_1 and so on. */
MUST_CHECK int table_records_add(struct table_records *records, struct table_text name,
                                 struct table_cell cell, size_t count, struct error *err);
void table_records_leave_out(const struct table_records *records, struct table_text name);

/* Fail because `from` names none of the file's `tables`, or there is not just one. */
int table_choice_fail(const struct table_records *records, const char *from, struct buffer *tables,
                      struct error *err);

/* A stored number of `size` bytes, widened.  It reads 8 bytes, which a buffer's slack allows. */
static inline uint64_t
table_bits_at(const char *at, size_t size, bool big_endian, bool is_signed)
{
	const size_t spare = 64 - 8 * size;
	uint64_t word;

	memcpy(&word, at, sizeof word);
	word = big_endian ? __builtin_bswap64(word) : word << spare;
	return is_signed ? (uint64_t)((int64_t)word >> spare) : word >> spare;
}

/* Some of `count` fetched rows. */
struct table_fetched {
	const char *bytes;
	size_t count;
	const uint32_t *chosen;
	size_t chosen_count;
};

/* NaN for fill values and for the numbers among `missing`. */
void table_cell_numbers(const struct table_cell *cell, struct table_fetched rows,
                        struct table_words missing, double *values);

/* The room that a cell's text may need. */
size_t table_cell_text_size(const struct table_cell *cell);

/* Numbers are written exactly.  The texts lie in the rows or at `room`; returns its new start. */
char *table_cell_texts(const struct table_cell *cell, struct table_fetched rows, char *room,
                       struct table_text *texts);

#endif
