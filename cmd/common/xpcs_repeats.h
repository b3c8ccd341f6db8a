/* The options by which xpcs-fit and xpcs-average leave out odd runs. */
#ifndef SLUICE_CLI_XPCS_REPEATS_H
#define SLUICE_CLI_XPCS_REPEATS_H

#include <math.h>

#include "common/cli.h"
#include "xpcs/fit/repeats.h"

struct cli_repeats {
	double distance_max, tail[2];
	int64_t tail_bin;
	bool keep_all;
};

/* clang-format off */
#define CLI_REPEAT_DEFAULTS {3, {-INFINITY, INFINITY}}

#define CLI_REPEAT_OPTIONS(cli) \
	CLI_POSITIVE(0, "reject", "F", &(cli).distance_max, \
	             "leave out runs F times as far from the median as usual (default: 3)"), \
	CLI_RANGE("tail", "LOW,HIGH", (cli).tail, "leave out runs whose g2 ends outside these"), \
	CLI_COUNT(0, "tail-bin", &(cli).tail_bin, "the bin for --tail (default: the first)"), \
	CLI_FLAG(0, "keep-all", &(cli).keep_all, "leave out no run")
/* clang-format on */

/* After cli_parse().  `lists_tails` says that --tail-bin is of use without --tail. */
static inline struct repeat_rules
cli_repeat_rules(const struct cli_repeats *cli, bool lists_tails)
{
	if (cli->distance_max <= 1)
		cli_misuse("--reject must be above 1, the distance of the usual run");
	if (cli->keep_all && (cli_given("reject") || cli_given("tail")))
		cli_misuse("--keep-all goes with neither --reject nor --tail");
	if (cli_given("tail-bin") && !cli_given("tail") && !lists_tails)
		cli_misuse("--tail-bin needs --tail");
	return (struct repeat_rules){cli->keep_all ? INFINITY : cli->distance_max, cli->tail[0],
	                             cli->tail[1], cli->tail_bin};
}

#endif
