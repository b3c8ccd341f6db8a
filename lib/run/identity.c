#include "run/identity.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/report.h"
#include "base/shell.h"

enum { QUOTED_MAX = 300 };

enum depth { SIZE_AND_TIME, CONTENT };

static bool
is_same_file(const struct stat *a, const char *path)
{
	struct stat b;

	return stat(path, &b) == 0 && a->st_dev == b.st_dev && a->st_ino == b.st_ino;
}

static int
hash_regular(uint64_t *hash, const FTSENT *file, enum depth depth, struct error *err)
{
	const struct stat *status = file->fts_statp;

	*hash = hash_int(*hash, status->st_size);
	/* A large file is only sampled, so its time stands in for the bytes in between. */
	if (depth == SIZE_AND_TIME || status->st_size > HASH_WHOLE_FILE_BYTES)
		*hash = hash_int(hash_int(*hash, status->st_mtim.tv_sec), status->st_mtim.tv_nsec);
	if (depth == SIZE_AND_TIME)
		return 0;
	const int fd = io_open(file->fts_path, err);
	if (fd < 0)
		return -1;
	const int outcome = hash_file(hash, fd, file->fts_path, err);
	close(fd);
	return outcome;
}

static int
hash_entry(uint64_t *hash, const FTSENT *entry, const char *work, enum depth depth,
           struct error *err)
{
	const bool named = entry->fts_level == FTS_ROOTLEVEL;

	*hash = hash_text(*hash, entry->fts_path);
	if (entry->fts_info == FTS_F)
		return hash_regular(hash, entry, depth, err);
	if (entry->fts_info == FTS_D && is_same_file(entry->fts_statp, work))
		return error_misuse(
			err, "%s: the work folder lies among the inputs; choose another", work);
	errno = entry->fts_errno;
	if (errno != 0)
		return error_system(err, "%s", entry->fts_path);
	if (named && entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
		return error_set(err, "%s: is not a file or a folder, which every task could read",
		                 entry->fts_path);
	return 0;
}

static int
by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Chain a file, or all that a folder holds, onto *hash. */
static int
hash_tree(uint64_t *hash, const char *path, const char *work, enum depth depth, struct error *err)
{
	FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, by_name);
	int status = 0;

	if (tree == NULL)
		return error_system(err, "%s", path);
	for (const FTSENT *entry; status == 0 && (entry = fts_read(tree)) != NULL;)
		status = hash_entry(hash, entry, work, depth, err);
	fts_close(tree);
	return status;
}

static int
identify_files(const char *label, struct paths paths, const char *work, struct buffer *identity,
               struct error *err)
{
	for (size_t i = 0; i < paths.count; i++) {
		uint64_t hash = 0;

		report_progress("inputs", i, paths.count);
		if (hash_tree(&hash, paths.names[i], work, CONTENT, err) < 0)
			return -1;
		buffer_printf(identity, "%s ", label);
		shell_quote(identity, paths.names[i]);
		buffer_printf(identity, " with fingerprint %016" PRIx64 "\n", hash);
	}
	report_progress("inputs", paths.count, paths.count);
	return 0;
}

int
run_identify(const struct run_job *job, const char *work, struct buffer *identity,
             struct error *err)
{
	buffer_printf(identity, RUN_IDENTITY_START "Sluice %s\n", SLUICE_VERSION);
	buffer_printf(identity, "--maps %" PRId64 "\n--reduces %" PRId64 "\n--map ",
	              job->tasks[RUN_MAP], job->tasks[RUN_REDUCE]);
	shell_quote(identity, job->commands[RUN_MAP]);
	buffer_text(identity, "\n--reduce ");
	shell_quote(identity, job->commands[RUN_REDUCE]);
	buffer_char(identity, '\n');
	if (identify_files("--with", job->with, work, identity, err) < 0 ||
	    identify_files("input", job->files, work, identity, err) < 0)
		return -1;
	buffer_text(identity, "no further input\n");
	buffer_string(identity);
	return buffer_check(identity, err);
}

static const char *
input_at(const struct run_job *job, size_t index)
{
	return index < job->files.count ? job->files.names[index]
	                                : job->with.names[index - job->files.count];
}

int
run_stamp_inputs(const struct run_job *job, const char *work, uint64_t *stamp, struct error *err)
{
	*stamp = 0;
	for (size_t i = 0; i < job->files.count + job->with.count; i++)
		if (hash_tree(stamp, input_at(job, i), work, SIZE_AND_TIME, err) < 0)
			return -1;
	return 0;
}

static int
quoted_size(const char *line)
{
	const size_t size = strcspn(line, "\n");

	return size < QUOTED_MAX ? (int)size : QUOTED_MAX;
}

int
run_compare(const char *earlier, const char *present, struct error *err)
{
	size_t line = 0;

	for (size_t at = 0; earlier[at] == present[at]; at++) {
		if (present[at] == '\0')
			return 0;
		if (present[at] == '\n')
			line = at + 1;
	}
	return error_set(err,
	                 "the commands or the inputs have changed: it was begun with \"%.*s\", and "
	                 "now has \"%.*s\"; choose another folder, or give --restart-if-changed",
	                 quoted_size(earlier + line), earlier + line, quoted_size(present + line),
	                 present + line);
}

static bool
is_unwatched(const struct run_job *job, const char *word)
{
	struct stat status;

	if (stat(word, &status) < 0 || !S_ISREG(status.st_mode) || (status.st_mode & S_IXUSR) != 0)
		return false;
	for (size_t i = 0; i < job->files.count + job->with.count; i++)
		if (is_same_file(&status, input_at(job, i)))
			return false;
	return true;
}

void
run_warn_of_unwatched(const struct run_job *job)
{
	for (int stage = 0; stage < RUN_STAGES; stage++) {
		char *words = strdup(job->commands[stage]), *rest = words;

		for (const char *word; (word = strsep(&rest, " \t\n'\"=<|;()")) != NULL;)
			if (is_unwatched(job, word))
				report_warning(
					"%s: is neither watched for changes nor transferred; "
					"if the commands read it, name it with --with",
					word);
		free(words);
	}
}
