/* Where the detector stands. */
#ifndef SLUICE_XPCS_QMAP_GEOMETRY_H
#define SLUICE_XPCS_QMAP_GEOMETRY_H

#include <math.h>

/* No detector has more pixels than this; the largest today have 18 million. */
enum { XPCS_PIXELS_MAX = 1 << 27 };

/* Each is NaN when unknown. */
struct xpcs_geometry {
	double center_x, center_y; /* column and row of the beam; pixel centres are whole numbers */
	double distance_m, pixel_m;
	double energy_kev;
};

#define XPCS_GEOMETRY_UNKNOWN ((struct xpcs_geometry){NAN, NAN, NAN, NAN, NAN})
#define XPCS_KEV_ANGSTROM 12.39841984 /* a photon's energy times its wavelength */

#endif
