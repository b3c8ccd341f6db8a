#include "run/parallel.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SILENT_PROBES = 3 };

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

static int
start_command(struct process *parallel, const struct run_options *options, struct error *err)
{
	process_add(&parallel->settings, "PARALLEL_SHELL=/bin/sh");
	process_add(&parallel->words, "parallel");
	if (!parallel_is_remote(options))
		return 0;
	add_ssh(parallel, options->silence_s);
	process_add(&parallel->words, "--filter-hosts");
	if (options->logins != NULL)
		process_add(&parallel->words, "--sshlogin=%s", options->logins);
	if (options->login_file != NULL) {
		char *path = realpath(options->login_file, NULL);

		if (path == NULL)
			return error_system(err, "%s", options->login_file);
		process_add(&parallel->words, "--sshloginfile=%s", path);
		free(path);
	}
	return 0;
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

/* Parallel transfers only plain names reliably, so it runs in the work folder and sees no others.
 */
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

	if (start_command(parallel, options, err) < 0)
		return -1;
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

int
parallel_for_clean_up(struct process *parallel, const struct run_options *options, const char *work,
                      const char *alias, struct error *err)
{
	if (start_command(parallel, options, err) < 0)
		return -1;
	parallel->folder = work;
	process_add(&parallel->words, "--nonall");
	process_add(&parallel->words, "rm -rf %s", alias);
	return 0;
}
