/* What headers say about the meaning of pixel values, and whether images agree in it. */
#ifndef SLUICE_SKY_FITS_PHOTOMETRY_H
#define SLUICE_SKY_FITS_PHOTOMETRY_H

#include "sky/fits/cards.h"
#include "sky/plan/request.h"

/* What is needed of an image only until the plan is made. */
struct sky_label {
	char unit[CARD_BYTES], band[CARD_BYTES], object[CARD_BYTES];
	double zero_point; /* of the scaled values; NaN if unknown */
	bool is_scaled;    /* by FLXSCALE or FLUX20 */
	bool has_null_scale;
	bool was_per_second;                                /* its zero point, in the header */
	char own_weights[CARD_BYTES], own_mask[CARD_BYTES]; /* extensions that were not asked for */
	struct buffer cards; /* those that the result may take over */
};

/* Either SDSS format: only the primary HDU is sky. */
bool sky_is_sdss(const struct buffer *primary);

/* `header` holds the cards of the HDU, then those of the primary HDU.  Free label->cards. */
MUST_CHECK int sky_read_photometry(const struct buffer *header, const struct sky_name *name,
                                   const struct sky_request *request, struct sky_image *image,
                                   struct sky_label *label, struct error *err);

/* With a label for each image: refuse mixtures, set flux scales, and describe the result. */
MUST_CHECK int sky_reconcile(struct sky_plan *plan, const struct sky_label *labels,
                             const struct sky_request *request, struct error *err);

#endif
