/* What kind of file a table comes in, known by its first bytes. */
#ifndef SLUICE_TABLE_FORMS_FORMS_H
#define SLUICE_TABLE_FORMS_FORMS_H

#include "table/forms/records.h"
#include "table/forms/unpack.h"

enum table_form_kind {
	TABLE_REFUSED,
	TABLE_PACKED,
	TABLE_NPY,
	TABLE_FITS,
	TABLE_HDF5,
	TABLE_KINDS
};

/*
 * What reads the forms other than plain text.  Only table/open.c names these, so that a tool which
 * does not call it need not load their libraries, which takes about 10 ms.
 */
struct table_readers {
	struct table_unpacker *(*unpack_start)(struct input *in, struct error *err);
	int (*unpack_finish)(struct table_unpacker *unpacker, struct error *err);
	const struct table_binary_form *binary[TABLE_KINDS];
};

/* An open file, as text or as records.  It is closed if zeroed but for an `in.fd` of -1. */
struct table_form {
	struct input in;                     /* its text, from the first row of data */
	const struct table_readers *readers; /* NULL to refuse all but plain text */
	struct table_unpacker *unpacker;
	bool packed;
	struct table_records *records; /* NULL for text */
};

/* Read the zeroed layout from `form->in`.  Close the form even after a failure. */
MUST_CHECK int table_form_open(struct table_form *form, const char *path,
                               const struct table_options *options, struct table_layout *layout,
                               struct error *err);

/* Call before the last text is used: fails if it has ended only because the file is cut. */
MUST_CHECK int table_form_check_end(struct table_form *form, struct error *err);
void table_form_close(struct table_form *form);

#endif
