/* Positions as people type them. */
#ifndef SLUICE_SKY_WCS_POSITION_H
#define SLUICE_SKY_WCS_POSITION_H

#include "base/error.h"

/*
 * "LONGITUDE,LATITUDE", each in degrees or with colons, such as "14:03:12.5,+54:20:56".
 * With `hours`, a longitude with colons is in hours.  The results are in degrees.
 */
MUST_CHECK int sky_parse_position(const char *text, bool hours, double *longitude, double *latitude,
                                  struct error *err);

#endif
