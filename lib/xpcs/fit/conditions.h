/* Whether runs that are averaged were taken of one sample in one state. */
#ifndef SLUICE_XPCS_FIT_CONDITIONS_H
#define SLUICE_XPCS_FIT_CONDITIONS_H

#include "base/io.h"
#include "xpcs/fit/repeats.h"

/* Warn of each data set under /entry/sample in which the kept runs differ.  Tables have none. */
MUST_CHECK int xpcs_warn_of_conditions(struct paths runs, const struct repeat_verdict *verdicts,
                                       struct error *err);

#endif
