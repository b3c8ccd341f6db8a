/* Cards that pass from the inputs to the result, if all the inputs agree in them. */
#ifndef SLUICE_SKY_FITS_CARRIED_H
#define SLUICE_SKY_FITS_CARRIED_H

#include "sky/fits/photometry.h"

/* Take the usual ones from a header, and those in `keys`, which has commas between or is NULL. */
MUST_CHECK int sky_pick_cards(const struct buffer *header, const char *keys, struct buffer *cards,
                              struct error *err);

/* Set the job's cards, once the flux scales are known. */
MUST_CHECK int sky_carry_cards(struct sky_plan *plan, const struct sky_label *labels,
                               struct error *err);

/* Whether the result may take a card of this key: not one that says how its pixels are stored. */
bool sky_may_carry(const char *key);

#endif
