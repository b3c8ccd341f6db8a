#include "run/run.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/input.h"
#include "base/output.h"
#include "base/report.h"
#include "base/shell.h"
#include "run/identity.h"
#include "run/parallel.h"
#include "run/scripts.h"

/* A round is repeated when it loses a node or a file; failed tasks are Parallel's to retry. */
enum { ROUNDS_MAX = 4 };

/* The letters of task.bash's survey. */
enum { SOUND = 'S', DAMAGED = 'D' };

struct driver {
	const struct run_job *job;
	const struct run_options *options;
	struct run_folder folder;
	char alias[32];                   /* the folder's name on the nodes, with transfers */
	size_t node_bytes;                /* of the list of nodes that last answered */
	bool has_sent;                    /* some files to the nodes */
	uint64_t stamp;                   /* of the inputs, at the start */
	struct buffer states[RUN_STAGES]; /* a letter for each task, as last surveyed */
	int64_t pending[RUN_STAGES];
	enum run_stage stage; /* the last that was run */
};

static int
check_job(const struct run_job *job, const struct run_options *options, struct error *err)
{
	const int64_t maps = job->tasks[RUN_MAP];

	if (run_deals_files(job) && maps > 1 && (size_t)maps > job->files.count)
		return error_misuse(
			err,
			"the map command has no {}, so each task gets files of its own, "
			"but there are %zu for %" PRId64 " tasks; add --part {}, or lower --maps",
			job->files.count, maps);
	for (size_t i = 0; options->transfer && i < job->with.count; i++)
		if (job->with.names[i][0] == '/')
			return error_misuse(err,
			                    "%s: cannot be put in that place on the nodes; with "
			                    "--transfer, use a relative name",
			                    job->with.names[i]);
	return 0;
}

/* Run a step of task.bash here, and keep what it prints if `printed` is not NULL. */
static int
run_step(struct driver *driver, const char *step, enum run_stage stage, struct buffer *printed,
         struct error *err)
{
	struct process bash = {0};

	process_add(&bash.words, "bash");
	process_add(&bash.words, "%s/scripts/task.bash", driver->folder.path);
	process_add(&bash.words, "%s", step);
	process_add(&bash.words, "%s", run_stage_names[stage]);
	process_add(&bash.words, "%" PRId64, driver->job->tasks[stage]);
	const int status = process_run(&bash, err);
	if (printed != NULL) {
		printed->size = 0;
		buffer_append(printed, bash.printed.data, bash.printed.size);
	}
	process_free(&bash);
	if (status > 0)
		return error_set(err, "%s: cannot %s the work", driver->options->work, step);
	return status;
}

/* Find which tasks of the stage are still to be done. */
static int
survey(struct driver *driver, enum run_stage stage, struct error *err)
{
	const struct buffer *states = &driver->states[stage];

	if (run_step(driver, "survey", stage, &driver->states[stage], err) < 0)
		return -1;
	if (states->size != (size_t)driver->job->tasks[stage])
		return error_set(err, "%s: cannot survey the work", driver->options->work);
	driver->pending[stage] = 0;
	for (size_t i = 0; i < states->size; i++) {
		driver->pending[stage] += states->data[i] != SOUND;
		if (states->data[i] == DAMAGED)
			report_warning("%s/%s/%zu: is damaged, and will be made again",
			               driver->options->work, run_stage_names[stage], i + 1);
	}
	return 0;
}

static int
write_queue(struct driver *driver, enum run_stage stage, struct error *err)
{
	struct buffer queue = {0};

	for (size_t i = 0; i < driver->states[stage].size; i++) {
		if (driver->states[stage].data[i] == SOUND)
			continue;
		if (!driver->options->transfer)
			buffer_printf(&queue, "%s/scripts/%s-", driver->folder.path,
			              run_stage_names[stage]);
		process_add(&queue, "%zu", i + 1);
	}
	const int status =
		run_folder_write(run_folder_path(&driver->folder, "scripts/queue"), &queue, err);
	buffer_free(&queue);
	return status;
}

static int
list_nodes(struct driver *driver, struct error *err)
{
	struct buffer nodes = {0};
	int status = parallel_list_nodes(driver->options, &nodes, err);

	if (status == 0)
		status = run_folder_write(run_folder_path(&driver->folder, "scripts/nodes"), &nodes,
		                          err);
	buffer_free(&nodes);
	return status;
}

/* Drop the nodes that cannot work: one that fails at once would take and fail every task. */
static int
probe_nodes(struct driver *driver, struct error *err)
{
	struct process parallel = {0};

	parallel_for_probe(&parallel, driver->options, driver->folder.path);
	int status = process_run(&parallel, err);
	if (status >= 0 && parallel.printed.size == 0)
		status = error_set(err, "no node can take tasks; when one can, the same command "
		                        "will resume the job");
	driver->node_bytes = parallel.printed.size;
	if (status >= 0)
		status = run_folder_write(run_folder_path(&driver->folder, "scripts/nodes"),
		                          &parallel.printed, err);
	process_free(&parallel);
	return status;
}

static void
show_progress(const char *printed, void *context)
{
	const struct driver *driver = context;
	const int64_t total = driver->job->tasks[driver->stage];
	int64_t done = total - driver->pending[driver->stage];

	for (; done < total && (printed = strstr(printed, " task done\n")) != NULL; printed++)
		done++;
	report_progress(driver->stage == RUN_MAP ? "map tasks" : "reduce tasks", (uint64_t)done,
	                (uint64_t)total);
}

/* Work that saw a changing input is worthless, and must not be taken up by a later run. */
static int
check_inputs(struct driver *driver, struct error *err)
{
	uint64_t stamp;

	if (run_stamp_inputs(driver->job, driver->options->work, &stamp, err) == 0 &&
	    stamp == driver->stamp)
		return 0;
	if (run_folder_discard(&driver->folder, err) < 0)
		return -1;
	return error_set(err, "an input changed while the job ran, so its work is discarded; "
	                      "run it again when the inputs no longer change");
}

/* Hand the stage's pending tasks to Parallel.  Returns its status, or -1. */
static int
run_stage(struct driver *driver, enum run_stage stage, struct error *err)
{
	const struct run_options *options = driver->options;
	const int64_t total = driver->job->tasks[stage], pending = driver->pending[stage];
	struct process parallel = {.watch = show_progress, .context = driver};

	if (pending < total)
		report_note("%" PRId64 " of %" PRId64 " %s tasks are already done", total - pending,
		            total, run_stage_names[stage]);
	if (pending == 0)
		return 0;
	if (parallel_is_remote(options) && probe_nodes(driver, err) < 0)
		return -1;
	driver->stage = stage;
	driver->has_sent = options->transfer;
	if (write_queue(driver, stage, err) < 0 ||
	    (options->transfer && run_step(driver, "pack", stage, NULL, err) < 0))
		return -1;
	int status = parallel_for_stage(&parallel, options, run_stage_names[stage],
	                                driver->folder.path, driver->alias, err);
	if (status == 0)
		status = process_run(&parallel, err);
	process_free(&parallel);
	report_progress("tasks", 0, 0);
	return status < 0 || check_inputs(driver, err) < 0 ? -1 : status;
}

static bool
lacks_a_map(struct driver *driver)
{
	for (int64_t i = 1; i <= driver->job->tasks[RUN_MAP]; i++)
		if (access(run_folder_path(&driver->folder, "map/%" PRId64 "/checksums", i), F_OK) <
		    0)
			return true;
	return false;
}

static int
report_failure(const struct driver *driver, struct error *err)
{
	const enum run_stage stage = driver->pending[RUN_MAP] > 0 ? RUN_MAP : RUN_REDUCE;

	return error_set(err,
	                 "%s: %" PRId64 " of %" PRId64 " %s tasks did not finish; "
	                 "fix the cause, and the same command will resume the job",
	                 driver->options->work, driver->pending[stage], driver->job->tasks[stage],
	                 run_stage_names[stage]);
}

/*
 * Whether the last stage, which failed with `status`, lost a node; or -1.  A task that
 * times out or exits with 255 gives the same status as ssh, so the nodes are asked.
 */
static int
has_lost_node(struct driver *driver, int status, struct error *err)
{
	const size_t before = driver->node_bytes;

	if (status != PARALLEL_LOST || !parallel_is_remote(driver->options))
		return 0;
	return probe_nodes(driver, err) < 0 ? -1 : driver->node_bytes < before;
}

/* Shards are checked by the reducers that read them, and here only on resuming or on trouble. */
static int
finish_tasks(struct driver *driver, struct error *err)
{
	int status = 0;

	for (int round = 0;; round++) {
		if (survey(driver, RUN_REDUCE, err) < 0)
			return -1;
		if (driver->pending[RUN_REDUCE] == 0 && round == 0)
			report_note("all tasks are already done");
		if (driver->pending[RUN_REDUCE] == 0)
			return 0;
		if (survey(driver, RUN_MAP, err) < 0)
			return -1;
		const bool shard_lost = driver->stage == RUN_REDUCE && driver->pending[RUN_MAP] > 0;
		const int node_lost = has_lost_node(driver, status, err);
		if (node_lost < 0)
			return -1;
		if (round == ROUNDS_MAX || (status != 0 && !node_lost && !shard_lost))
			return report_failure(driver, err);
		status = run_stage(driver, RUN_MAP, err);
		if (status == 0 && !lacks_a_map(driver))
			status = run_stage(driver, RUN_REDUCE, err);
		if (status < 0)
			return -1;
	}
}

/* Files that cannot be removed do no harm, so failures here do not fail the job. */
static void
clean_up(struct driver *driver)
{
	struct process parallel = {0};
	struct error ignored;

	if (driver->has_sent) {
		parallel_for_clean_up(&parallel, driver->options, driver->folder.path,
		                      driver->alias);
		IGNORE_FAILURE(process_run(&parallel, &ignored));
	}
	process_free(&parallel);
	run_step(driver, "tidy", RUN_MAP, NULL, &ignored);
}

static int
copy_file(const char *path, struct output *out, struct error *err)
{
	struct input in;
	ssize_t seen = input_open(&in, path, err);

	while (seen >= 0 && (seen = input_want(&in, 1, err)) > 0) {
		if (output_write(out, input_bytes(&in), (size_t)seen, err) < 0)
			break;
		input_consume(&in, (size_t)seen);
	}
	input_close(&in);
	return seen == 0 ? 0 : -1;
}

/* Two runs of one job, from other folders or machines, must not meet on a node. */
static void
choose_alias(struct driver *driver)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof host - 1);
	snprintf(driver->alias, sizeof driver->alias, "kv-run.%016" PRIx64,
	         hash_text(hash_text(driver->folder.id, host), driver->folder.path));
}

static int
drive(struct driver *driver, struct output *out, struct error *err)
{
	const struct run_job *job = driver->job;
	const struct run_options *options = driver->options;

	if (options->transfer)
		choose_alias(driver);
	if (run_write_scripts(&driver->folder, job, options->memory, driver->alias, err) < 0 ||
	    list_nodes(driver, err) < 0)
		return -1;
	int status = finish_tasks(driver, err);
	clean_up(driver);
	for (int64_t i = 1; status == 0 && i <= job->tasks[RUN_REDUCE]; i++)
		status = copy_file(run_folder_path(&driver->folder, "reduce/%" PRId64 "/output", i),
		                   out, err);
	return status;
}

int
run_job(const struct run_job *job, const struct run_options *options, const char *output,
        struct error *err)
{
	struct driver driver = {.job = job, .options = options};
	struct output *out = NULL;

	if (check_job(job, options, err) < 0 ||
	    run_stamp_inputs(job, options->work, &driver.stamp, err) < 0)
		return -1;
	int status = run_folder_open(&driver.folder, job, options, err);
	if (status == 0 && (out = output_open(output, err)) == NULL)
		status = -1;
	if (status == 0)
		status = drive(&driver, out, err);
	run_folder_close(&driver.folder);
	for (int stage = 0; stage < RUN_STAGES; stage++)
		buffer_free(&driver.states[stage]);
	return output_close(out, status, err);
}

static int
show_stage(struct buffer *text, const struct run_job *job, const struct run_options *options,
           enum run_stage stage, struct error *err)
{
	const char *name = run_stage_names[stage];
	struct process parallel = {0};
	const int status =
		parallel_for_stage(&parallel, options, name, options->work, "kv-run.ID", err);

	/* Not a comment, which a line end within a name could break out of. */
	buffer_text(text, ": ");
	process_show(&parallel, text);
	process_free(&parallel);
	buffer_text(text, "\nmkdir -p -- ");
	shell_quote(text, options->work);
	buffer_printf(text, "/%s/{1..%" PRId64 "}\n", name, job->tasks[stage]);
	for (int64_t number = 1; number <= job->tasks[stage]; number++)
		run_show_task(text, job, stage, number, options);
	return status;
}

int
run_dry(const struct run_job *job, const struct run_options *options, const char *output,
        struct error *err)
{
	struct buffer text = {0};
	int status = check_job(job, options, err);

	buffer_text(&text, "set -e -o pipefail\n");
	for (enum run_stage stage = 0; status == 0 && stage < RUN_STAGES; stage++)
		status = show_stage(&text, job, options, stage, err);
	buffer_text(&text, "cat -- ");
	shell_quote(&text, options->work);
	buffer_printf(&text, "/reduce/{1..%" PRId64 "}/output", job->tasks[RUN_REDUCE]);
	if (output != NULL && !io_is_stdin(output)) {
		buffer_text(&text, " >");
		shell_quote(&text, output);
	}
	buffer_char(&text, '\n');
	if (status == 0)
		status = run_folder_write(NULL, &text, err);
	buffer_free(&text);
	return status;
}
