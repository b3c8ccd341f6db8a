/* kv-run: map, split, sort and reduce under GNU Parallel, here or on many machines. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/report.h"
#include "common/cli.h"
#include "kv/shuffle.h"
#include "run/run.h"

static void
check_options(const struct run_job *job, const struct run_options *run)
{
	const bool remote = run->logins != NULL || run->login_file != NULL;
	const char *slurm_nodes = getenv("SLURM_JOB_NUM_NODES");

	if (run->work == NULL || job->commands[RUN_MAP] == NULL ||
	    job->commands[RUN_REDUCE] == NULL || job->tasks[RUN_MAP] == 0)
		cli_misuse("--work, --maps, --map and --reduce are all needed");
	if (job->tasks[RUN_MAP] > RUN_MAPS_MAX || job->tasks[RUN_REDUCE] > KV_SHARDS_MAX)
		cli_misuse("--maps is at most %d, and --reduces at most %d", RUN_MAPS_MAX,
		           KV_SHARDS_MAX);
	if (run->slurm && remote)
		cli_misuse("choose either --slurm or nodes to log in to");
	if (run->transfer && !remote)
		cli_misuse("--transfer needs --sshlogin or --sshloginfile");
	for (size_t i = 0; i < job->files.count; i++)
		if (io_is_stdin(job->files.names[i]))
			cli_misuse("tasks cannot share standard input; save it in a file");
	if (!run->slurm && !remote && slurm_nodes != NULL && strcmp(slurm_nodes, "1") != 0)
		report_note("all tasks run on this node; --slurm would use the whole allocation");
}

/* Parallel and ssh count whole seconds. */
static int
parse_timeout(const char *text, void *target, struct error *err)
{
	double seconds;

	if (cli_parse_seconds(text, &seconds, err) < 0)
		return -1;
	*(int64_t *)target = (int64_t)fmin(ceil(seconds), INT32_MAX);
	return 0;
}

int
main(int argc, char **argv)
{
	struct run_job job = {.tasks = {[RUN_REDUCE] = 1}};
	struct run_options run = {.tries = 3, .silence_s = 60};
	struct cli_list with = {0};
	const char *output = NULL;
	bool dry_run = false;
	const struct cli_option options[] = {
		CLI_TEXT(0, "work", "DIR", &run.work,
	                 "keep the shards and the state of the job here"),
		CLI_TEXT(0, "map", "COMMAND", &job.commands[RUN_MAP],
	                 "the mapper; {} becomes I/M, and the FILEs are appended"),
		CLI_TEXT(0, "reduce", "COMMAND", &job.commands[RUN_REDUCE],
	                 "the reducer, which reads one sorted shard"),
		CLI_COUNT(0, "maps", &job.tasks[RUN_MAP], "the number of map tasks, M"),
		CLI_COUNT(0, "reduces", &job.tasks[RUN_REDUCE],
	                  "the number of reduce tasks (default: 1)"),
		CLI_INPUTS(0, "with", &with,
	                   "a further file that the commands read; may be repeated"),
		CLI_TEXT(0, "sshlogin", "LIST", &run.logins, "run on these nodes, as in 8/a,8/b"),
		CLI_INPUT(0, "sshloginfile", &run.login_file,
	                  "run on the nodes in FILE, one a line"),
		CLI_FLAG(0, "transfer", &run.transfer,
	                 "copy files to nodes that do not share them"),
		CLI_FLAG(0, "slurm", &run.slurm, "run each task with srun, inside an allocation"),
		CLI_COUNT('j', "jobs", &run.slots, "tasks at once on a node (default: one a CPU)"),
		CLI_MEMORY(&run.memory),
		CLI_COUNT(0, "tries", &run.tries, "try each task up to N times (default: 3)"),
		CLI_CUSTOM(0, "timeout", "TIME", parse_timeout, &run.timeout_s,
	                   "end a try after so long (default: never)"),
		CLI_CUSTOM(0, "ssh-timeout", "TIME", parse_timeout, &run.silence_s,
	                   "give up a node that is silent for so long (default: 60s)"),
		CLI_FLAG(0, "restart-if-changed", &run.restart_if_changed,
	                 "discard work that other commands or inputs have made"),
		CLI_FLAG(0, "dry-run", &dry_run, "print the commands, and run none"),
		CLI_OUTPUT(&output, "write the reducers' outputs to FILE"),
		CLI_END};
	const struct cli_command command = {
		"kv-run", "[FILE]...",
		"Map, split, sort and reduce under GNU Parallel, here or on many machines.",
		"kv-run --work work --maps 8 --reduces 4 --with q.h5 \\\n"
		"    --map 'xpcs-map --qmap q.h5 --part {}' --reduce xpcs-corr run.imm | qnorm",
		options};
	struct error err;

	job.files = cli_parse(argc, argv, &command);
	if (optind == argc)
		job.files.count = 0;
	job.with = (struct paths){with.items, with.count};
	check_options(&job, &run);
	cli_check(dry_run ? run_dry(&job, &run, output, &err) : run_job(&job, &run, output, &err),
	          &err);
	return cli_finish();
}
