#include "run/parallel.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum { SILENT_PROBES = 3, CALLS_AT_ONCE = 32, LOGIN_FILE_BYTES_MAX = 1 << 24 };

bool
parallel_is_remote(const struct run_options *options)
{
	return options->logins != NULL || options->login_file != NULL;
}

/* Left to itself, ssh waits for a frozen node for ever.  Of two values it takes the first. */
static void
add_ssh(struct process *parallel, int64_t silence_s)
{
	const char *given = getenv("PARALLEL_SSH");
	const char *ssh = given != NULL && given[0] != '\0' ? given : "ssh";
	const size_t program = strcspn(ssh, " \t");

	if (program < 3 || memcmp(ssh + program - 3, "ssh", 3) != 0 ||
	    (program > 3 && ssh[program - 4] != '/'))
		return;
	process_add(&parallel->settings,
	            "PARALLEL_SSH=%s -o BatchMode=yes -o ConnectTimeout=%" PRId64
	            " -o ServerAliveInterval=%" PRId64 " -o ServerAliveCountMax=%d",
	            ssh, silence_s, (silence_s + SILENT_PROBES - 1) / SILENT_PROBES, SILENT_PROBES);
}

static void
start_command(struct process *parallel, const struct run_options *options)
{
	process_add(&parallel->settings, "PARALLEL_SHELL=/bin/sh");
	if (parallel_is_remote(options))
		add_ssh(parallel, options->silence_s);
	process_add(&parallel->words, "parallel");
}

/* One login a line, with no comments.  As for Parallel, "\," and ",," are commas within one. */
static void
add_logins(struct buffer *nodes, const char *text)
{
	for (const char *at = text; *at != '\0';) {
		if (*at == '#' && (at == text || isspace((unsigned char)at[-1]))) {
			at += strcspn(at, "\r\n");
		} else if ((*at == '\\' || *at == ',') && at[1] == ',') {
			buffer_append(nodes, at, 2);
			at += 2;
		} else {
			buffer_char(nodes, *at == ',' || *at == '\r' ? '\n' : *at);
			at++;
		}
	}
	buffer_char(nodes, '\n');
}

static int
add_login_file(struct buffer *nodes, const char *path, struct error *err)
{
	struct buffer file = {0};
	const char *text = io_slurp_list(path, LOGIN_FILE_BYTES_MAX, "nodes", &file, err);
	const int status = text == NULL ? -1 : 0;

	if (status == 0)
		add_logins(nodes, text);
	buffer_free(&file);
	return status;
}

int
parallel_list_nodes(const struct run_options *options, struct buffer *nodes, struct error *err)
{
	if (options->logins != NULL)
		add_logins(nodes, options->logins);
	if (options->login_file != NULL && add_login_file(nodes, options->login_file, err) < 0)
		return -1;
	const char *text = buffer_string(nodes);
	if (buffer_check(nodes, err) < 0)
		return -1;
	if (parallel_is_remote(options) && text[strspn(text, " \t\n")] == '\0')
		return error_set(err, "%s: names no node",
		                 options->login_file != NULL ? options->login_file : "--sshlogin");
	return 0;
}

void
parallel_for_probe(struct process *parallel, const struct run_options *options, const char *work)
{
	start_command(parallel, options);
	parallel->folder = work;
	process_add(&parallel->words, "--plain");
	process_add(&parallel->words, "--keep-order");
	process_add(&parallel->words, "--jobs=%d", CALLS_AT_ONCE);
	process_add(&parallel->words, "--arg-file=scripts/nodes");
	process_add(&parallel->words, "bash scripts/task.bash probe {}");
}

static int
add_slurm(struct process *parallel, int64_t slots, struct error *err)
{
	const char *tasks = getenv("SLURM_NTASKS"), *cpus = getenv("SLURM_CPUS_PER_TASK");

	if (getenv("SLURM_JOB_ID") == NULL || (tasks == NULL && slots == 0))
		return error_misuse(err,
		                    "--slurm needs an allocation with a number of tasks; start "
		                    "kv-run under sbatch -n or salloc -n");
	if (slots == 0)
		process_add(&parallel->words, "--jobs=%s", tasks);
	if (cpus != NULL) /* which srun does not inherit in every release */
		process_add(&parallel->settings, "SRUN_CPUS_PER_TASK=%s", cpus);
	process_add(&parallel->words, "srun --quiet --exact --nodes=1 --ntasks=1 bash {}");
	return 0;
}

/* Parallel transfers only plain names reliably, so it runs in the work folder. */
static void
add_transfers(struct process *parallel, const char *stage, const char *work, const char *alias)
{
	parallel->folder = work;
	process_add(&parallel->words, "--rsync-opts=-rLR");
	process_add(&parallel->words, "--basefile=%s/scripts", alias);
	process_add(&parallel->words, "--basefile=%s/send/%s", alias, stage);
	if (strcmp(stage, "reduce") == 0)
		process_add(&parallel->words, "--transferfile=%s/send/shards/{}", alias);
	process_add(&parallel->words, "--return=%s/%s/{}", alias, stage);
	process_add(&parallel->words, "bash %s/scripts/%s-{}", alias, stage);
}

int
parallel_for_stage(struct process *parallel, const struct run_options *options, const char *stage,
                   const char *work, const char *alias, struct error *err)
{
	struct buffer *words = &parallel->words;

	start_command(parallel, options);
	if (parallel_is_remote(options))
		process_add(words, "--sshloginfile=%s/scripts/nodes", work);
	process_add(words, "--null");
	process_add(words, "--arg-file=%s/scripts/queue", work);
	process_add(words, "--joblog=+%s/%s.log", work, stage);
	process_add(words, "--retries=%" PRId64, options->tries);
	process_add(words, "--halt=soon,fail=1");
	if (options->slots > 0)
		process_add(words, "--jobs=%" PRId64, options->slots);
	if (options->timeout_s > 0)
		process_add(words, "--timeout=%" PRId64, options->timeout_s);
	if (options->slurm)
		return add_slurm(parallel, options->slots, err);
	if (options->transfer)
		add_transfers(parallel, stage, work, alias);
	else
		process_add(words, "bash {}");
	return 0;
}

void
parallel_for_clean_up(struct process *parallel, const struct run_options *options, const char *work,
                      const char *alias)
{
	start_command(parallel, options);
	parallel->folder = work;
	process_add(&parallel->words, "--sshloginfile=./scripts/nodes");
	process_add(&parallel->words, "--nonall");
	process_add(&parallel->words, "--jobs=%d", CALLS_AT_ONCE);
	process_add(&parallel->words, "rm -rf %s", alias);
}
