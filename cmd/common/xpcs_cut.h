/* The options of xpcs-qmap that cut the detector into bins. */
#ifndef SLUICE_XPCS_CUT_OPTIONS_H
#define SLUICE_XPCS_CUT_OPTIONS_H

#include "common/cli.h"
#include "xpcs/qmap/cut.h"

/* Each into a struct xpcs_cut. */
cli_parser cli_parse_axes, cli_parse_bins, cli_parse_static_bins;
cli_parser cli_parse_phi_range, cli_parse_named_range;

/* Into a double; a bare number is in degrees. */
cli_parser cli_parse_degrees;

/* clang-format off */
#define CLI_CUT(cut, q_range) \
	CLI_CUSTOM(0, "axes", "A,B", cli_parse_axes, cut, \
	           "two of q phi qx qy qr qz (default: q,phi; with --incidence qr,qz)"), \
	CLI_CUSTOM(0, "bins", "N[xM]", cli_parse_bins, cut, \
	           "dynamic rings of q (default: 18), or bins along both axes"), \
	CLI_CUSTOM(0, "static-bins", "N[xM]", cli_parse_static_bins, cut, \
	           "static ones (default: ten rings to a dynamic one)"), \
	CLI_FLAG(0, "log", &(cut)->logarithmic, "space the rings evenly in log q"), \
	CLI_RANGE("q-range", "MIN,MAX", q_range, \
	          "in 1/angstrom (default: that of the pixels)"), \
	CLI_COUNT(0, "phi-bins", &(cut)->phi.bins, "dynamic sectors of phi (default: 1)"), \
	CLI_COUNT(0, "static-phi-bins", &(cut)->phi.fine_bins, "static sectors (default: as many)"), \
	CLI_REPEATED(0, "phi-range", "MIN,MAX", cli_parse_phi_range, cut, \
	             "in degrees; may be repeated (default: that of the pixels)"), \
	CLI_COUNT(0, "phi-symmetry", &(cut)->symmetry, \
	          "phi repeats N times; 2 joins opposite sectors"), \
	CLI_REPEATED(0, "range", "NAME=MIN,MAX", cli_parse_named_range, cut, \
	             "a range of any coordinate, such as qz=0.01,0.02")
/* clang-format on */

/* After parsing: take --q-range, and choose the axes and numbers of bins that were not given. */
void cli_settle_cut(struct xpcs_cut *cut, const double q_range[2], bool is_grazed);

#endif
