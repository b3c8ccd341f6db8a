/* ndb-sim: simulate MUSER files, with losses and jitter. */
#include "common/ndb_options.h"
#include "ndb/query/rows.h"
#include "ndb/sim.h"

static const char DEFAULT_START[] = "2015-11-01T12:08:49.354161240+08:00";

int
main(int argc, char **argv)
{
	struct ndb_sim_plan plan = {.array = 1,
	                            .files = 1,
	                            .frames = 19200,
	                            .band = NDB_NONE,
	                            .pol = NDB_NONE,
	                            .burst = 2,
	                            .jitter = 20000,
	                            .seed = 1};
	const char *folder = NULL, *truth_path = NULL;
	struct part part;
	const struct cli_option options[] = {
		CLI_TEXT('o', "output", "DIR", &folder, "write the files into DIR"),
		CLI_COUNT(0, "array", &plan.array, "1 for MUSER-I (the default), 2 for MUSER-II"),
		CLI_TIME("start", &plan.start, "of the first frame (default: in November 2015)"),
		CLI_COUNT(0, "files", &plan.files, "how many files (default: 1)"),
		CLI_COUNT(0, "frames", &plan.frames, "frames in each (default: 19200, a minute)"),
		CLI_INT(0, "band", &plan.band, "stay in this band (default: loop mode)"),
		CLI_INT(0, "pol", &plan.pol, "with --band, the polarisation (default: 0)"),
		CLI_DOUBLE(0, "loss", "SHARE", &plan.loss,
	                   "lose this share of frames, such as 0.01"),
		CLI_COUNT(0, "burst", &plan.burst, "lose them N at a time (default: 2)"),
		CLI_INT(0, "lossy-files", &plan.lossy_files,
	                "give N files 1 to 10 short gaps each"),
		CLI_SPAN("jitter", &plan.jitter, "the most that a stamp is off (default: 20us)"),
		CLI_INT(0, "seed", &plan.seed, "for the losses and the jitter (default: 1)"),
		CLI_TEXT(0, "truth", "FILE", &truth_path, "also write a row for each frame"),
		CLI_CUSTOM(0, "part", "I/N", cli_parse_part, &part,
	                   "write only the I-th of N consecutive shares of the files"),
		CLI_END};
	const struct cli_command command = {
		"ndb-sim", NULL, "Simulate MUSER files, with losses and jitter.",
		"ndb-sim --files 3 --frames 1920 --loss 0.01 -o obs", options};
	struct result *truth = NULL;
	struct ndb_sim sim;
	struct error err;

	part = PART_WHOLE;
	cli_check(cli_parse_time(DEFAULT_START, &plan.start, &err), &err);
	cli_parse(argc, argv, &command);
	if (folder == NULL)
		cli_misuse("name a folder for the files with -o");
	if (plan.pol != NDB_NONE && plan.band == NDB_NONE)
		cli_misuse("--pol needs --band");
	cli_check(ndb_sim_start(&sim, &plan, &err), &err);
	if (truth_path != NULL &&
	    (truth = result_open(truth_path, NDB_FRAME_COLUMNS, &err)) == NULL)
		cli_die(&err);
	cli_check(ndb_sim_write(&sim, folder, part, truth, &err), &err);
	return cli_finish();
}
