/* Finding the same stars in two lists, whatever the shift, angle, scale or mirroring between. */
#ifndef SLUICE_SKY_PLAN_PATTERN_H
#define SLUICE_SKY_PLAN_PATTERN_H

#include "base/buffer.h"
#include "sky/wcs/wcs.h"

/* A star on a plane, in units of about a pixel. */
struct sky_spot {
	double x, y, error;
};

/* Brightest first. */
struct sky_spots {
	const struct sky_spot *at;
	size_t count;
};

/* Coordinate i becomes c[i][0] + c[i][1] x + c[i][2] y. */
struct sky_affine {
	double c[2][3];
};

struct sky_pair {
	size_t from, to;
};

struct sky_pattern {
	struct sky_affine map; /* NaN, or on entry a guess */
	struct buffer pairs;   /* of struct sky_pair */
	double miss;           /* their median distance */
};

struct sky_point sky_affine_apply(const struct sky_affine *map, double x, double y);

/*
 * Pair the stars and fit the map: 1, 0 if no match is convincing, or -1.  A `thorough` search
 * also tries the faint stars, and may take a second.
 */
MUST_CHECK int sky_find_pattern(struct sky_spots from, struct sky_spots to, bool thorough,
                                struct sky_pattern *pattern, struct error *err);

/* Fit the map again to the same pairs. */
void sky_refit_pattern(struct sky_spots from, struct sky_spots to, struct sky_pattern *pattern);

#endif
