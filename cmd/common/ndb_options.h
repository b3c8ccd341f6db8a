/* The kinds of option that the tools of the frame index share. */
#ifndef SLUICE_CLI_NDB_OPTIONS_H
#define SLUICE_CLI_NDB_OPTIONS_H

#include <string.h>

#include "common/cli.h"
#include "ndb/clock.h"

static inline int
cli_parse_time(const char *text, void *target, struct error *err)
{
	return ndb_time_parse(text, strlen(text), target, err);
}

static inline int
cli_parse_span(const char *text, void *target, struct error *err)
{
	struct ndb_ratio span;

	if (ndb_duration_parse(text, &span, err) < 0)
		return -1;
	*(int64_t *)target = span.num;
	return span.den == 1 ? 0 : error_set(err, "expected a whole number of nanoseconds");
}

/* Each target is in nanoseconds. */
#define CLI_TIME(name, target, help)                                                               \
	CLI_CUSTOM(0, name, "TIME", cli_parse_time, CLI_TYPED(int64_t, target), help)
#define CLI_SPAN(name, target, help)                                                               \
	CLI_CUSTOM(0, name, "SPAN", cli_parse_span, CLI_TYPED(int64_t, target), help)

#endif
