/* The tables of xpcs-fit(1).  `path` is NULL for standard output. */
#ifndef SLUICE_XPCS_FIT_TABLES_H
#define SLUICE_XPCS_FIT_TABLES_H

#include "xpcs/fit/flow.h"
#include "xpcs/fit/repeats.h"

MUST_CHECK int xpcs_fit_write_fits(const char *path, enum g2_model model, const struct g2_fit *fits,
                                   size_t count, struct error *err);

/* These two have a row for each segment. */
MUST_CHECK int xpcs_fit_write_diffusion(const char *path, const struct g2_fit *fits, size_t count,
                                        double temperature_k, double viscosity_pa_s,
                                        struct error *err);
MUST_CHECK int xpcs_fit_write_flow(const char *path, const struct g2_fit *fits, size_t count,
                                   struct error *err);

MUST_CHECK int xpcs_fit_write_curves(const char *path, const struct g2_run *run, struct error *err);
MUST_CHECK int xpcs_fit_write_runs(const char *path, const struct g2_run *runs,
                                   const struct repeat_verdict *verdicts, size_t count,
                                   struct error *err);

#endif
