/* The linear part of a WCS: its reference point, and the matrix from pixels to degrees. */
#ifndef SLUICE_SKY_WCS_LINEAR_H
#define SLUICE_SKY_WCS_LINEAR_H

#include "sky/fits/cards.h"

/* The cards of the first two rows of a matrix such as "CD", in every spelling. */
#define SKY_MATRIX_KEYS(m)                                                                         \
	m "1_#|" m "2_#|" m "01_#|" m "02_#|" m "001_#|" m "002_#|" m "00100#|" m "00200#"

struct sky_linear {
	const struct wcsprm *prm; /* what wcslib has read from the header */
	const struct buffer *header;
	const char *name; /* for warnings; with NULL there are none */
	bool allows_defaults;
};

/* Add it to `wcs`, which has its projection and distortion already: in one form, for two axes. */
MUST_CHECK int sky_write_linear(struct buffer *wcs, const struct sky_linear *linear,
                                struct error *err);

#endif
