/* How qnorm and xpcs-live choose what they write. */
#ifndef SLUICE_XPCS_PRODUCT_H
#define SLUICE_XPCS_PRODUCT_H

#include "common/cli.h"
#include "xpcs/norm/tables.h"
#include "xpcs/result/write.h"

/* Whether --layout, which may be NULL, or the output's name asks for a result file. */
static inline bool
xpcs_chooses_result_file(const char *output, enum xpcs_table table, const char *layout_name,
                         enum xpcs_result_layout *layout)
{
	static const char *const layout_names[] = {"aps", "nxxpcs", NULL};
	const bool hdf5 = io_has_ending(output, ".hdf") || io_has_ending(output, ".h5") ||
	                  io_has_ending(output, ".hdf5") || io_has_ending(output, ".nxs");

	if (layout_name == NULL && (!hdf5 || table == XPCS_TABLE_MEAN))
		return false;
	*layout = layout_name != NULL ? (enum xpcs_result_layout)cli_choose("--layout", layout_name,
	                                                                    layout_names)
	                              : xpcs_result_layout_for(output);
	if (cli_given("table") || output == NULL)
		cli_misuse(
			"a result file needs -o, and holds every product, so it takes no --table");
	return true;
}

#endif
