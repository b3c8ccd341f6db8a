/*
 * What a WCS holds beyond the cards that wcslib reads: look-up tables of distortion, and the
 * matrix that aligns an image on its stars.  They are lines of its text, after END; see coadd(5).
 */
#ifndef SLUICE_SKY_WCS_CORRECTION_H
#define SLUICE_SKY_WCS_CORRECTION_H

#include "sky/fits/contents.h"
#include "sky/wcs/wcs.h"

/* HST's D2IMARR corrects the detector first; WCSDVARR then adds to the SIP polynomial. */
enum sky_stage { SKY_DETECTOR, SKY_OPTICS, SKY_STAGES };

/* A zeroed struct corrects nothing. */
struct sky_correction {
	struct buffer tables[SKY_STAGES][2]; /* of double: a shape, then offsets; or empty */
	bool has_tables, has_matrix;
	double matrix[3][3]; /* from the directions that the cards give to the true ones */
};

/* Each adds to the allocated text of a WCS.  The first takes the tables that an HDU names. */
MUST_CHECK int sky_wcs_add_tables(char **wcs, const char *path, const struct sky_contents *contents,
                                  int64_t number, struct error *err);
MUST_CHECK int sky_wcs_add_matrix(char **wcs, const double matrix[9], struct error *err);

/* `text` is what follows END.  Free the correction even after a failure. */
MUST_CHECK int sky_correction_parse(struct sky_correction *correction, const char *text,
                                    struct error *err);
void sky_correction_free(struct sky_correction *correction);

/* The offset that the tables of a stage give to a pixel, which is counted from 1. */
struct sky_point sky_lookup_offset(const struct sky_correction *correction, enum sky_stage stage,
                                   struct sky_point pixel);

#endif
