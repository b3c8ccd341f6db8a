/* Users' tables of time ranges. */
#ifndef SLUICE_NDB_RANGES_H
#define SLUICE_NDB_RANGES_H

#include "base/io.h"
#include "ndb/run.h"
#include "table/options.h"

typedef int ndb_range_taker(void *context, const struct ndb_range *ranges, size_t count,
                            struct error *err);

/* Hand over the ranges in the order of their rows, some thousands at a time. */
MUST_CHECK int ndb_ranges_read(struct paths paths, const struct table_options *options,
                               ndb_range_taker *take, void *context, struct error *err);

#endif
