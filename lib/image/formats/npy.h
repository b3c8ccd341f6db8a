/* The header of a NumPy .npy file, versions 1 to 3. */
#ifndef SLUICE_IMAGE_FORMATS_NPY_H
#define SLUICE_IMAGE_FORMATS_NPY_H

#include "base/input.h"

#define NPY_MAGIC "\x93NUMPY"

enum { NPY_RANK_MAX = 32 };

struct npy_type {
	char kind;    /* NumPy's letter: b, i, u, f, c, S, U, V, M, m or O */
	size_t width; /* in bytes */
	bool big_endian;
};

struct npy_header {
	/* The dtype as written: <u2, or for a structured one [('x', '<f8'), ...].  Free it. */
	char *descr;
	struct npy_type type; /* its kind is 0 for a structured dtype */
	bool fortran_order;
	int rank;
	uint64_t sizes[NPY_RANK_MAX];
	uint64_t count;  /* of elements */
	uint64_t offset; /* of the first one in the file */
};

/* Consume the header, so that `in` stands at the first element. */
MUST_CHECK int npy_read_header(struct input *in, struct npy_header *header, struct error *err);

/* Parse a plain dtype such as <f8, |S12 or <M8[ns], at the start of `text`. */
bool npy_parse_type(const char *text, struct npy_type *type);

#endif
