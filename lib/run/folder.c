#include "run/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/output.h"
#include "base/report.h"
#include "run/identity.h"
#include "run/process.h"

enum { IDENTITY_BYTES_MAX = 1 << 28 };

const char *
run_folder_path(struct run_folder *folder, const char *format, ...)
{
	va_list args;

	folder->scratch.size = 0;
	buffer_printf(&folder->scratch, "%s/", folder->path);
	va_start(args, format);
	buffer_vprintf(&folder->scratch, format, args);
	va_end(args);
	return buffer_string(&folder->scratch);
}

int
run_folder_write(const char *path, struct buffer *content, struct error *err)
{
	struct output *out = buffer_check(content, err) < 0 ? NULL : output_open(path, err);
	const int status = out == NULL ? -1 : output_write(out, content->data, content->size, err);

	content->size = 0;
	return output_close(out, status, err) < 0 ? -1 : output_publish(err);
}

/* Run a program whose own message says why it fails; `process` is freed. */
static int
run_helper(struct process *process, const char *failure, struct error *err)
{
	const int status = process_run(process, err);

	process_free(process);
	return status > 0 ? error_set(err, "%s", failure) : status;
}

int
run_folder_discard(struct run_folder *folder, struct error *err)
{
	static const char *const words[] = {"rm", "-rf", "tmp", "reduce", "map"};
	struct process remove = {.folder = folder->path};

	for (size_t i = 0; i < COUNT_OF(words); i++)
		process_add(&remove.words, "%s", words[i]);
	return run_helper(&remove, "the earlier work cannot be removed", err);
}

static int
make_folders(const char *path, struct error *err)
{
	struct process make = {0};

	process_add(&make.words, "mkdir");
	process_add(&make.words, "-p");
	process_add(&make.words, "--");
	process_add(&make.words, "%s", path);
	return run_helper(&make, "the work folder cannot be made", err);
}

/* A run that is killed before it writes "job" leaves only the lock and hidden files. */
static int
is_content(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && strcmp(entry->d_name, "lock") != 0;
}

/* Read the identity of the job that the folder holds, if any.  Other folders are refused. */
static int
read_identity(struct run_folder *folder, struct buffer *identity, struct error *err)
{
	const char *path = run_folder_path(folder, "job");
	struct dirent **entries;
	const int count = scandir(folder->path, &entries, is_content, NULL);

	if (count < 0)
		return error_system(err, "cannot be read");
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	identity->size = 0;
	if (access(path, F_OK) == 0 && io_slurp(path, IDENTITY_BYTES_MAX, identity, err) < 0)
		return -1;
	if (count > 0 &&
	    strncmp(buffer_string(identity), RUN_IDENTITY_START, strlen(RUN_IDENTITY_START)) != 0)
		return error_misuse(err, "holds other files; give --work a new or empty folder");
	return 0;
}

static int
take_lock(struct run_folder *folder, struct error *err)
{
	folder->lock = open(run_folder_path(folder, "lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	if (folder->lock < 0)
		return error_system(err, "cannot write");
	/* Some cluster file systems have no locks; there the checksums alone must do. */
	if (flock(folder->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_set(err, "another kv-run is at work there; wait for it to end");
	return 0;
}

static int
claim(struct run_folder *folder, const struct run_job *job, const struct run_options *options,
      struct buffer *identity, struct error *err)
{
	struct buffer earlier = {0};
	/* Read first, to leave no lock in a folder that is not ours; then again under the lock. */
	int status = read_identity(folder, &earlier, err) < 0 || take_lock(folder, err) < 0
	                     ? -1
	                     : read_identity(folder, &earlier, err);
	const bool used = status == 0 && earlier.size > 0;
	const bool resumed = used && run_compare(buffer_string(&earlier), identity->data, err) == 0;

	buffer_free(&earlier);
	if (used && !resumed)
		status = options->restart_if_changed ? run_folder_discard(folder, err) : -1;
	if (status < 0)
		return -1;
	if (used && !resumed)
		report_note("%s: the job has changed, so it starts afresh", options->work);
	if (resumed || options->transfer)
		run_warn_of_unwatched(job);
	return resumed ? 0 : run_folder_write(run_folder_path(folder, "job"), identity, err);
}

int
run_folder_open(struct run_folder *folder, const struct run_job *job,
                const struct run_options *options, struct error *err)
{
	struct buffer identity = {0};

	*folder = (struct run_folder){.lock = -1};
	int status = make_folders(options->work, err);
	if (status == 0 && (folder->path = realpath(options->work, NULL)) == NULL)
		status = error_system(err, "%s", options->work);
	if (status == 0)
		status = run_identify(job, options->work, &identity, err);
	if (status == 0) {
		folder->id = hash_text(0, identity.data);
		if (claim(folder, job, options, &identity, err) < 0)
			status = error_at(err, "%s", options->work);
	}
	buffer_free(&identity);
	return status;
}

void
run_folder_close(struct run_folder *folder)
{
	if (folder->lock >= 0)
		close(folder->lock);
	free(folder->path);
	buffer_free(&folder->scratch);
}
