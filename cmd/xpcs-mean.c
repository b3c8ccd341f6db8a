/* xpcs-mean: the mean image of a run, with no sort and no q-map. */
#include <stdlib.h>

#include "common/cli.h"
#include "xpcs/mean.h"

int
main(int argc, char **argv)
{
	const char *output = NULL, *qmap = NULL;
	bool incomplete = false;
	const struct cli_option options[] = {
		CLI_INPUT(0, "qmap", &qmap, "the q-map, if xpcs-map was given one"),
		CLI_INCOMPLETE(&incomplete),
		CLI_OUTPUT(&output, "write to FILE: .fits, .h5 or a table"), CLI_END};
	const struct cli_command command = {"xpcs-mean", "[FILE]...",
	                                    "Make the mean image of a run from its events.",
	                                    "xpcs-map run.imm | xpcs-mean -o mean.fits", options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct xpcs_plane mean;
	struct error err;
	struct kv_reader *reader = kv_open(paths, &err);

	if (reader == NULL)
		cli_die(&err);
	cli_check(xpcs_mean(reader, qmap, incomplete, &mean, &err), &err);
	cli_check(xpcs_plane_write(&mean, output, &err), &err);
	free(mean.values);
	kv_close(reader);
	return cli_finish();
}
