#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/memory.h"

enum { OPEN_OUTPUTS_MAX = 8192, FLUSH_BYTES = 64 << 10, LINK_DEPTH_MAX = 40 };

struct output {
	char name[PATH_MAX];
	char target[PATH_MAX];    /* the name with links followed; empty when written directly */
	char temporary[PATH_MAX]; /* empty when there is none */
	_Atomic(const char *) *slot;
	int fd;
	struct buffer pending;
};

struct identity {
	dev_t device;
	ino_t inode;
};

static _Atomic(const char *) temporaries[OPEN_OUTPUTS_MAX];
static struct buffer inputs; /* of struct identity */
static pthread_mutex_t inputs_lock = PTHREAD_MUTEX_INITIALIZER;

int
output_protect(const char *input_path, struct error *err)
{
	struct stat status;
	const int found =
		io_is_stdin(input_path) ? fstat(STDIN_FILENO, &status) : stat(input_path, &status);

	if (found < 0 || !S_ISREG(status.st_mode))
		return 0;
	const struct identity identity = {status.st_dev, status.st_ino};
	pthread_mutex_lock(&inputs_lock);
	buffer_append(&inputs, &identity, sizeof identity);
	const int outcome = buffer_check(&inputs, err);
	pthread_mutex_unlock(&inputs_lock);
	return outcome;
}

static int
refuse_input(const struct output *out, struct error *err)
{
	struct stat status;
	bool found = false;

	if ((out->target[0] != '\0' ? stat(out->target, &status) : fstat(out->fd, &status)) < 0)
		return 0;
	pthread_mutex_lock(&inputs_lock);
	for (size_t i = 0; i < BUFFER_COUNT(&inputs, struct identity); i++) {
		const struct identity input = BUFFER_ITEMS(&inputs, struct identity)[i];

		found |= input.device == status.st_dev && input.inode == status.st_ino;
	}
	pthread_mutex_unlock(&inputs_lock);
	return found ? error_misuse(err, "%s: is also an input; choose another output", out->name)
	             : 0;
}

static size_t
folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash == NULL ? 0 : (size_t)(slash + 1 - path);
}

/* Unlike realpath(), this follows a link to a file that does not exist yet. */
static int
follow_links(struct output *out, struct error *err)
{
	char link[PATH_MAX];

	strcpy(out->target, out->name);
	for (int depth = 0; depth < LINK_DEPTH_MAX; depth++) {
		const ssize_t size = readlink(out->target, link, sizeof link);

		if (size <= 0)
			return 0;
		const size_t kept = link[0] == '/' ? 0 : folder_length(out->target);
		if (kept + (size_t)size >= sizeof out->target)
			break;
		memcpy(out->target + kept, link, (size_t)size);
		out->target[kept + (size_t)size] = '\0';
	}
	errno = ELOOP;
	return error_system(err, "%s", out->name);
}

/* Create a new file in the folder that the first `length` bytes of `folder` name. */
static int
create_temporary(struct output *out, const char *folder, size_t length, struct error *err)
{
	static atomic_uint serial;
	const char *slash = length > 0 && folder[length - 1] != '/' ? "/" : "";
	int fd;

	do {
		if (snprintf(out->temporary, sizeof out->temporary, "%.*s%s.sluice.%d.%u",
		             (int)length, folder, slash, getpid(),
		             serial++) >= (int)sizeof out->temporary)
			return error_set(err, "%s: the name is too long", out->name);
		fd = open(out->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	} while (fd < 0 && errno == EEXIST);
	if (fd < 0) {
		out->temporary[0] = '\0';
		return error_system(err, "%s: cannot create", out->name);
	}
	for (size_t i = 0; i < OPEN_OUTPUTS_MAX && out->slot == NULL; i++) {
		const char *vacant = NULL;

		if (atomic_compare_exchange_strong(&temporaries[i], &vacant, out->temporary))
			out->slot = &temporaries[i];
	}
	return fd;
}

/* Such a name stands for a file that the shell has opened, perhaps to append to it. */
static bool
names_descriptor(const char *path)
{
	return strcmp(path, "/dev/stderr") == 0 || strncmp(path, "/dev/fd/", 8) == 0 ||
	       strncmp(path, "/proc/self/fd/", 14) == 0;
}

static int
open_named(struct output *out, struct error *err)
{
	struct stat status;
	const bool exists = stat(out->name, &status) == 0;

	if (exists && (!S_ISREG(status.st_mode) || names_descriptor(out->name))) {
		out->fd = open(out->name,
		               O_WRONLY | O_CLOEXEC | (S_ISREG(status.st_mode) ? O_APPEND : 0));
		return out->fd < 0 ? error_system(err, "%s", out->name) : 0;
	}
	/* Renaming would get round a file's write protection. */
	if (exists && access(out->name, W_OK) < 0)
		return error_system(err, "%s", out->name);
	if (follow_links(out, err) < 0)
		return -1;
	out->fd = create_temporary(out, out->target, folder_length(out->target), err);
	if (out->fd >= 0 && exists)
		fchmod(out->fd, status.st_mode & 0777);
	return out->fd < 0 ? -1 : 0;
}

struct output *
output_open(const char *path, struct error *err)
{
	const bool standard =
		path == NULL || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
	struct output *out = memory_zeros(1, sizeof *out, err);
	int status = 0;

	if (out == NULL)
		return NULL;
	out->fd = -1;
	if (snprintf(out->name, sizeof out->name, "%s", standard ? "stdout" : path) >= PATH_MAX)
		status = error_set(err, "the name of the output is too long");
	else if (!standard)
		status = open_named(out, err);
	else if ((out->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) < 0)
		status = error_system(err, "stdout");
	if (status < 0 || refuse_input(out, err) < 0) {
		output_discard(out);
		return NULL;
	}
	io_widen_pipe(out->fd);
	return out;
}

const char *
output_name(const struct output *out)
{
	return out->name;
}

bool
output_is_terminal(const struct output *out)
{
	return isatty(out->fd);
}

int
output_flush(struct output *out, struct error *err)
{
	const size_t size = out->pending.size;

	out->pending.size = 0;
	return io_write(out->fd, out->pending.data, size, out->name, err);
}

int
output_write(struct output *out, const void *bytes, size_t size, struct error *err)
{
	if (out->pending.size + size > FLUSH_BYTES && output_flush(out, err) < 0)
		return -1;
	if (size > FLUSH_BYTES)
		return io_write(out->fd, bytes, size, out->name, err);
	buffer_append(&out->pending, bytes, size);
	return buffer_check(&out->pending, err);
}

const char *
output_staging_path(struct output *out, struct error *err)
{
	if (out->temporary[0] == '\0') {
		const char *folder = io_scratch_folder();
		const int fd = create_temporary(out, folder, strlen(folder), err);

		if (fd < 0)
			return NULL;
		close(fd);
	}
	return out->temporary;
}

static int
copy_staged(struct output *out, int staged, struct error *err)
{
	char bytes[FLUSH_BYTES];
	ssize_t got;

	while ((got = io_read(staged, bytes, sizeof bytes, out->temporary, err)) > 0)
		if (io_write(out->fd, bytes, (size_t)got, out->name, err) < 0)
			return -1;
	return (int)got;
}

/* The temporary file is opened by name, since a library may have replaced it. */
static int
settle_temporary(struct output *out, struct error *err)
{
	const int fd = io_open(out->temporary, err);
	int status = 0;

	if (fd < 0)
		return -1;
	if (out->target[0] == '\0')
		status = copy_staged(out, fd, err);
	else if (fsync(fd) < 0)
		status = error_system(err, "%s: cannot write", out->name);
	close(fd);
	return status;
}

static int
publish(struct output *out, struct error *err)
{
	if (output_flush(out, err) < 0 ||
	    (out->temporary[0] != '\0' && settle_temporary(out, err) < 0))
		return -1;
	const int closed = close(out->fd);
	out->fd = -1;
	if (closed < 0)
		return error_system(err, "%s: cannot write", out->name);
	if (out->target[0] == '\0')
		return 0;
	/* Again, because an input can name further inputs. */
	if (refuse_input(out, err) < 0)
		return -1;
	return rename(out->temporary, out->target) < 0 ? error_system(err, "%s", out->name) : 0;
}

int
output_commit(struct output *out, struct error *err)
{
	const int status = publish(out, err);

	output_discard(out);
	return status;
}

void
output_discard(struct output *out)
{
	if (out == NULL)
		return;
	if (out->temporary[0] != '\0')
		unlink(out->temporary);
	if (out->slot != NULL)
		*out->slot = NULL;
	if (out->fd >= 0)
		close(out->fd);
	buffer_free(&out->pending);
	free(out);
}

int
output_close(struct output *out, int status, struct error *err)
{
	if (status >= 0)
		return output_commit(out, err);
	output_discard(out);
	return -1;
}

void
output_abandon_all(void)
{
	for (size_t i = 0; i < OPEN_OUTPUTS_MAX; i++) {
		const char *path = temporaries[i];

		if (path != NULL)
			unlink(path);
	}
}
