/* A result file that is being written.  After a failure, every call does nothing. */
#ifndef SLUICE_XPCS_RESULT_WRITER_H
#define SLUICE_XPCS_RESULT_WRITER_H

#include "xpcs/result/layout.h"
#include "xpcs/result/write.h"

struct xpcs_writer {
	hid_t file;
	enum xpcs_result_layout layout;
	const struct xpcs_places *places;
	const struct xpcs_result_contents *contents;
	const struct xpcs_products *products; /* of the contents */
	hid_t real;                           /* the type that arrays of doubles are stored as */
	int status;
	struct error *err;
};

/* Sizes after the last are 0; so none is a scalar. */
struct xpcs_writer_shape {
	hsize_t sizes[3];
};

#define SHAPE(...) ((struct xpcs_writer_shape){{__VA_ARGS__}})

/* `type` is that of the values. */
void xpcs_writer_array(struct xpcs_writer *writer, const char *name, hid_t type,
                       struct xpcs_writer_shape shape, const void *values);
void xpcs_writer_reals(struct xpcs_writer *writer, const char *name, struct xpcs_writer_shape shape,
                       const double *values);
void xpcs_writer_number(struct xpcs_writer *writer, const char *name, double value,
                        const char *units);
void xpcs_writer_int(struct xpcs_writer *writer, const char *name, int64_t value);
void xpcs_writer_text(struct xpcs_writer *writer, const char *name, const char *text);
void xpcs_writer_label(struct xpcs_writer *writer, const char *name, const char *attribute,
                       const char *text);
void xpcs_writer_label_int(struct xpcs_writer *writer, const char *name, const char *attribute,
                           int64_t value);

/* Scratch space that the caller frees, with every value NaN; or NULL. */
double *xpcs_writer_blanks(struct xpcs_writer *writer, size_t count);

/* One NaN spoils the viewer's fit of a curve, so its layout leaves out lags that no bin has. */
bool xpcs_writer_keeps_lag(const struct xpcs_writer *writer, size_t lag);

/* Of the multi-tau g2 of each bin, or of each two-time matrix. */
void xpcs_writer_spreads(struct xpcs_writer *writer, bool two_time);

/* The parts that have files of their own.  `kept` is the number of such lags. */
void xpcs_writer_sums(struct xpcs_writer *writer);
void xpcs_writer_per_pixel(struct xpcs_writer *writer, size_t kept);
void xpcs_writer_two_time(struct xpcs_writer *writer);
void xpcs_writer_describe_nexus(struct xpcs_writer *writer, const char *path);

/* The q-map's, or where it does not say, the detector's. */
struct xpcs_geometry xpcs_writer_geometry(const struct xpcs_writer *writer);

#endif
