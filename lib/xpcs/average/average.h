/* The work of xpcs-average: result files of repeated runs in, and one result file out. */
#ifndef SLUICE_XPCS_AVERAGE_AVERAGE_H
#define SLUICE_XPCS_AVERAGE_AVERAGE_H

#include "base/io.h"
#include "xpcs/fit/repeats.h"

/* `command` is for the record. */
MUST_CHECK int xpcs_average(struct paths paths, const struct repeat_rules *rules,
                            const char *command, const char *output, struct error *err);

#endif
