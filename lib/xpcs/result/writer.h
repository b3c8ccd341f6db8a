/* A result file that is being written.  After a failure, every call does nothing. */
#ifndef SLUICE_XPCS_RESULT_WRITER_H
#define SLUICE_XPCS_RESULT_WRITER_H

#include "xpcs/result/layout.h"
#include "xpcs/result/write.h"

struct sheet {
	hid_t file;
	enum xpcs_result_layout layout;
	const struct xpcs_places *places;
	const struct xpcs_products *products;
	hid_t real; /* the type that arrays of doubles are stored as */
	int status;
	struct error *err;
};

/* Sizes after the last are 0; so none is a scalar. */
struct sheet_shape {
	hsize_t sizes[3];
};

#define SHAPE(...) ((struct sheet_shape){{__VA_ARGS__}})

/* `type` is that of the values. */
void sheet_array(struct sheet *sheet, const char *name, hid_t type, struct sheet_shape shape,
                 const void *values);
void sheet_reals(struct sheet *sheet, const char *name, struct sheet_shape shape,
                 const double *values);
void sheet_number(struct sheet *sheet, const char *name, double value, const char *units);
void sheet_int(struct sheet *sheet, const char *name, int64_t value);
void sheet_text(struct sheet *sheet, const char *name, const char *text);
void sheet_label(struct sheet *sheet, const char *name, const char *attribute, const char *text);
void sheet_label_int(struct sheet *sheet, const char *name, const char *attribute, int64_t value);

/* Scratch space that the caller frees, with every value NaN; or NULL. */
double *sheet_blanks(struct sheet *sheet, size_t count);

/* The parts that have a file each. */
void sheet_two_time(struct sheet *sheet);
void sheet_describe_nexus(struct sheet *sheet, const char *path);

/* The q-map's, or where it does not say, the detector's. */
struct xpcs_geometry sheet_geometry(const struct sheet *sheet);

#endif
