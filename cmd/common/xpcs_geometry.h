/* The options that place the detector and cut it into bins, for xpcs-qmap and xpcs-sim. */
#ifndef SLUICE_XPCS_GEOMETRY_OPTIONS_H
#define SLUICE_XPCS_GEOMETRY_OPTIONS_H

#include "common/cli.h"
#include "xpcs/qmap/geometry.h"

/* Into a struct xpcs_geometry; into a double, in keV; into rows and columns. */
cli_parser cli_parse_center, cli_parse_energy, cli_parse_wavelength, cli_parse_shape;

/* clang-format off */
#define CLI_SHAPE(target, help) \
	CLI_CUSTOM(0, "shape", "ROWSxCOLS", cli_parse_shape, CLI_TYPED(uint32_t, target), help)
#define CLI_GEOMETRY(geometry) \
	CLI_CUSTOM(0, "center", "X,Y", cli_parse_center, geometry, \
	           "column and row of the beam, from 0"), \
	CLI_GEOMETRY_BUT_CENTER(geometry)
#define CLI_GEOMETRY_BUT_CENTER(geometry) \
	CLI_CUSTOM(0, "distance", "LENGTH", cli_parse_metres, &(geometry)->distance_m, \
	           "from sample to detector, such as 5m"), \
	CLI_CUSTOM(0, "pixel", "LENGTH", cli_parse_metres, &(geometry)->pixel_m, \
	           "side of a pixel, such as 75um"), \
	CLI_CUSTOM(0, "energy", "ENERGY", cli_parse_energy, &(geometry)->energy_kev, \
	           "of the photons, such as 10keV"), \
	CLI_CUSTOM(0, "wavelength", "LENGTH", cli_parse_wavelength, &(geometry)->energy_kev, \
	           "in place of --energy, such as 1.24A")
/* clang-format on */

#endif
