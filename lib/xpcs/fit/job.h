/* All that xpcs-fit does: read runs, average them, fit, and write one table. */
#ifndef SLUICE_XPCS_FIT_JOB_H
#define SLUICE_XPCS_FIT_JOB_H

#include "base/io.h"
#include "xpcs/fit/decay.h"
#include "xpcs/fit/repeats.h"

enum fit_table { TABLE_FITS, TABLE_DIFFUSION, TABLE_FLOW, TABLE_G2, TABLE_RUNS };

/* In the order of the enum, ending with NULL. */
extern const char *const xpcs_fit_table_names[];

struct fit_job {
	struct table_options input;
	struct buffer bins; /* of struct xpcs_span, tidy; empty for all */
	double period_s;    /* of one lag, in place of the input's; 0 to keep that */
	struct repeat_rules rules;
	struct fit_settings settings;
	double temperature_k, viscosity_pa_s; /* NaN if unknown */
	bool each;                            /* fit the runs one by one, not their mean */
	struct buffer metadata;               /* of const char *: data sets to print with each; see
	                                         xpcs_result_value() */
	enum fit_table table;
	const char *output;
};

MUST_CHECK int xpcs_fit(struct paths paths, const struct fit_job *job, struct error *err);

#endif
