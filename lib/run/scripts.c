#include "run/scripts.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/shell.h"

/* The assembler takes task.bash in as a string, so kv-run needs no file beside it. */
__asm__(".pushsection .rodata\n"
        "run_task_bash: .incbin \"lib/run/task.bash\"\n"
        ".byte 0\n"
        ".popsection");
extern const char run_task_bash[] __attribute__((visibility("hidden")));

static const char ALL_ARGUMENTS[] = "\"$@\"";

const char *const run_stage_names[RUN_STAGES] = {"map", "reduce"};

bool
run_deals_files(const struct run_job *job)
{
	return strstr(job->commands[RUN_MAP], "{}") == NULL;
}

/* The files of one map task. */
static struct paths
files_of(const struct run_job *job, int64_t number)
{
	const struct part part = {(uint32_t)number, (uint32_t)job->tasks[RUN_MAP]};
	const uint64_t first = io_part_start(part, job->files.count);

	if (!run_deals_files(job))
		return job->files;
	return (struct paths){job->files.names + first,
	                      io_part_end(part, job->files.count) - first};
}

static bool
places_files(const struct run_job *job)
{
	return strstr(job->commands[RUN_MAP], ALL_ARGUMENTS) != NULL;
}

/* Append the user's command, with each {} filled in and no blanks at its end. */
static void
add_command(struct buffer *code, const struct run_job *job, enum run_stage stage, int64_t number)
{
	const char *rest = job->commands[stage];

	for (const char *hole; (hole = strstr(rest, "{}")) != NULL; rest = hole + 2) {
		buffer_append(code, rest, (size_t)(hole - rest));
		buffer_int(code, number);
		if (stage == RUN_MAP)
			buffer_printf(code, "/%" PRId64, job->tasks[RUN_MAP]);
	}
	size_t size = strlen(rest);
	while (size > 0 && isspace((unsigned char)rest[size - 1]))
		size--;
	buffer_append(code, rest, size);
}

/* A name that would pass for an option, or for an assignment in awk, gets "./" in front. */
static void
add_files(struct buffer *code, struct paths files, const char *separator)
{
	for (size_t i = 0; i < files.count; i++) {
		const char *name = files.names[i];

		buffer_text(code, separator);
		if (name[0] == '-' || name[strcspn(name, "/=")] == '=')
			buffer_text(code, "./");
		shell_quote(code, name);
	}
}

/* The tasks find the programs that kv-run would find, and those beside kv-run. */
static int
add_places(struct buffer *text, struct error *err)
{
	const char *path = getenv("PATH");
	char *origin = getcwd(NULL, 0);

	if (origin == NULL)
		return error_system(err, "the current folder");
	buffer_text(text, "origin=");
	shell_quote(text, origin);
	free(origin);
	buffer_text(text, "\nPATH=");
	shell_quote(text, path != NULL ? path : "/usr/bin:/bin");
	char *program = realpath("/proc/self/exe", NULL);
	if (program != NULL) {
		buffer_char(text, ':');
		shell_quote(text, dirname(program));
	}
	free(program);
	buffer_text(text, ":$PATH\n");
	return 0;
}

static int
add_settings(struct buffer *text, const struct run_job *job, uint64_t id, size_t memory,
             const char *alias, struct error *err)
{
	buffer_printf(text,
	              "job=%016" PRIx64 "\nmaps=%" PRId64 "\nreduces=%" PRId64
	              "\nmemory=%zuK\ntransfer=%s\n",
	              id, job->tasks[RUN_MAP], job->tasks[RUN_REDUCE], memory >> 10, alias);
	buffer_text(text, "with=(");
	add_files(text, job->with, "\n\t");
	buffer_text(text, "\n)\nfiles=(");
	add_files(text, job->files, "\n\t");
	buffer_text(text, "\n)\n");
	return add_places(text, err);
}

static void
add_task(struct buffer *text, const struct run_job *job, enum run_stage stage, int64_t number)
{
	struct buffer code = {0};

	add_command(&code, job, stage, number);
	if (stage == RUN_MAP && job->files.count > 0 && !places_files(job))
		buffer_printf(&code, " %s", ALL_ARGUMENTS);
	buffer_printf(text, "exec bash \"${0%%/*}/task.bash\" %s %" PRId64 " ",
	              run_stage_names[stage], number);
	shell_quote(text, buffer_string(&code));
	if (stage == RUN_MAP) {
		const struct paths files = files_of(job, number);

		buffer_printf(text, " %td %zu", files.names - job->files.names, files.count);
	}
	buffer_char(text, '\n');
	text->failed |= code.failed;
	buffer_free(&code);
}

int
run_write_scripts(struct run_folder *folder, const struct run_job *job, size_t memory,
                  const char *alias, struct error *err)
{
	struct buffer text = {0};

	if (mkdir(run_folder_path(folder, "scripts"), 0777) < 0 && errno != EEXIST)
		return error_system(err, "%s/scripts", folder->path);
	buffer_text(&text, run_task_bash);
	int status = run_folder_write(run_folder_path(folder, "scripts/task.bash"), &text, err);
	if (status == 0)
		status = add_settings(&text, job, folder->id, memory, alias, err);
	if (status == 0)
		status = run_folder_write(run_folder_path(folder, "scripts/settings.bash"), &text,
		                          err);
	for (enum run_stage stage = 0; stage < RUN_STAGES; stage++) {
		for (int64_t number = 1; status == 0 && number <= job->tasks[stage]; number++) {
			add_task(&text, job, stage, number);
			status = run_folder_write(run_folder_path(folder, "scripts/%s-%" PRId64,
			                                          run_stage_names[stage], number),
			                          &text, err);
		}
	}
	buffer_free(&text);
	return status;
}

static void
show_map(struct buffer *text, const struct run_job *job, int64_t number, const char *work)
{
	buffer_char(text, '(');
	if (places_files(job)) {
		buffer_text(text, "set --");
		add_files(text, files_of(job, number), " ");
		buffer_text(text, "; ");
	}
	add_command(text, job, RUN_MAP, number);
	if (!places_files(job))
		add_files(text, files_of(job, number), " ");
	buffer_printf(text, ") | kv-split --allow-empty -n %" PRId64 " -o ",
	              job->tasks[RUN_REDUCE]);
	shell_quote(text, work);
	buffer_printf(text, "/map/%" PRId64 "/shard\n", number);
}

void
run_show_task(struct buffer *text, const struct run_job *job, enum run_stage stage, int64_t number,
              const struct run_options *options)
{
	if (stage == RUN_MAP) {
		show_map(text, job, number, options->work);
		return;
	}
	buffer_printf(text, "kv-sort -S %zuK ", options->memory >> 10);
	shell_quote(text, options->work);
	buffer_printf(text, "/map/{1..%" PRId64 "}/shard%" PRId64 " | (", job->tasks[RUN_MAP],
	              number);
	add_command(text, job, stage, number);
	buffer_text(text, ") >");
	shell_quote(text, options->work);
	buffer_printf(text, "/reduce/%" PRId64 "/output\n", number);
}
