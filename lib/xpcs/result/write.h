/* Writing a run's products as one HDF5 file, as xpcs-results(5) describes it. */
#ifndef SLUICE_XPCS_RESULT_WRITE_H
#define SLUICE_XPCS_RESULT_WRITE_H

#include "xpcs/norm/products.h"

enum xpcs_result_layout {
	XPCS_LAYOUT_APS,  /* the current one of the Advanced Photon Source */
	XPCS_LAYOUT_NEXUS /* NXxpcs */
};

/* The products must have a q-map.  This goes through their two-time matrices. */
MUST_CHECK int xpcs_write_result_file(const char *path, enum xpcs_result_layout layout,
                                      const struct xpcs_products *products, struct error *err);

#endif
