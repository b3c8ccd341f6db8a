/* Celestial frames.  Directions pass between them as unit vectors in the ICRS. */
#ifndef SLUICE_SKY_WCS_FRAME_H
#define SLUICE_SKY_WCS_FRAME_H

#include <stdbool.h>

enum sky_system {
	SKY_ICRS,
	SKY_FK5,
	SKY_FK4,
	SKY_GALACTIC,
	SKY_ECLIPTIC,
	SKY_SUPERGALACTIC,
	SKY_FK4_NO_E
};

/* The systems that a grid can be asked for in; ends with NULL. */
extern const char *const SKY_SYSTEM_NAMES[];

static inline bool
sky_system_has_equinox(enum sky_system system)
{
	return system != SKY_GALACTIC && system != SKY_SUPERGALACTIC;
}

struct sky_frame {
	enum sky_system system;
	double equinox;
	double from_icrs[3][3];
	double e_terms[3]; /* the elliptic aberration that FK4 positions hold */
};

/* A unit vector, or NaN for no direction. */
struct sky_direction {
	double r[3];
};

struct sky_frame sky_frame_of(enum sky_system system, double equinox);

/* Longitudes and latitudes are in degrees. */
struct sky_direction sky_from_frame(const struct sky_frame *frame, double longitude,
                                    double latitude);
void sky_to_frame(const struct sky_frame *frame, struct sky_direction direction, double *longitude,
                  double *latitude);

/* In radians, and precise at any size. */
double sky_separation(struct sky_direction a, struct sky_direction b);

/* All that lies within `radius` radians of a direction. */
struct sky_cap {
	struct sky_direction center;
	double radius;
};

#endif
