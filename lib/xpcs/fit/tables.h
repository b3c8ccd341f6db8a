/* The tables of xpcs-fit(1). */
#ifndef SLUICE_XPCS_FIT_TABLES_H
#define SLUICE_XPCS_FIT_TABLES_H

#include "table/result.h"
#include "xpcs/fit/job.h"

/* The job's table, to which runs are added.  Set `job` and zero the rest. */
struct fit_output {
	const struct fit_job *job;
	struct result *table;
	struct buffer columns;
	struct buffer labels; /* the texts that end the present run's rows, each with its NUL */
};

/* Write the rows of a run, which has a fit for each curve. */
MUST_CHECK int xpcs_fit_output_add(struct fit_output *out, const struct g2_run *run,
                                   const struct g2_fit *fits, struct error *err);

/* Returns `status`, or -1 if the table cannot be finished. */
MUST_CHECK int xpcs_fit_output_close(struct fit_output *out, int status, struct error *err);

MUST_CHECK int xpcs_fit_write_runs(const char *path, const struct g2_run *runs,
                                   const struct repeat_verdict *verdicts, size_t count,
                                   struct error *err);

#endif
