#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/scratch.h"
#include "base/watch.h"

enum { FLUSH_BYTES = 64 << 10, LINK_DEPTH_MAX = 40 };

/* Never freed, so that a signal handler may walk the list of them. */
struct temporary {
	struct temporary *next;
	atomic_bool exists;
	char path[];
};

struct output {
	char name[PATH_MAX];
	char target[PATH_MAX];       /* the name with links followed; empty when written directly */
	char descriptor[32];         /* the path to `fd`, while the file has no name */
	struct temporary *temporary; /* or NULL */
	struct scratch staged;       /* for a pipe or a device, what a library has written */
	int fd;
	struct buffer pending;
};

static _Atomic(struct temporary *) temporaries;
static pthread_mutex_t held_lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer held; /* of struct output *: committed, but yet to appear */
static bool holding;

static int
refuse_input(const struct output *out, struct error *err)
{
	struct stat file;

	if ((out->target[0] != '\0' ? stat(out->target, &file) : fstat(out->fd, &file)) == 0 &&
	    watch_is_input(&file))
		return error_misuse(err, "%s: is also an input; choose another output", out->name);
	return 0;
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

/* Beside the target: link the nameless file there, or create the file if there is none. */
static int
take_temporary_name(struct output *out, struct error *err)
{
	static atomic_uint serial;
	const size_t folder = folder_length(out->target), room = folder + 64;
	struct temporary *name = memory_zeros(1, sizeof *name + room, err);
	int made;

	if (name == NULL)
		return -1;
	do
		name->next = temporaries;
	while (!atomic_compare_exchange_weak(&temporaries, &name->next, name));
	do {
		snprintf(name->path, room, "%.*s.sluice.%d.%u", (int)folder, out->target, getpid(),
		         serial++);
		if (out->fd >= 0)
			made = linkat(AT_FDCWD, out->descriptor, AT_FDCWD, name->path,
			              AT_SYMLINK_FOLLOW);
		else
			made = out->fd =
				open(name->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	} while (made < 0 && errno == EEXIST);
	if (made < 0)
		return error_system(err, "%s: cannot create", out->name);
	name->exists = true;
	out->temporary = name;
	return 0;
}

/* NFS and some cluster file systems have no nameless files. */
static int
create_file(struct output *out, struct error *err)
{
	char folder[PATH_MAX + 1];

	snprintf(folder, sizeof folder, "%.*s.", (int)folder_length(out->target), out->target);
	out->fd = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
	if (out->fd < 0)
		return take_temporary_name(out, err);
	snprintf(out->descriptor, sizeof out->descriptor, IO_DESCRIPTORS "%d", out->fd);
	return 0;
}

/* Such a name stands for a file that the shell has opened, perhaps to append to it. */
static bool
names_descriptor(const char *path)
{
	return strcmp(path, "/dev/stderr") == 0 || strncmp(path, "/dev/fd/", 8) == 0 ||
	       strncmp(path, IO_DESCRIPTORS, strlen(IO_DESCRIPTORS)) == 0;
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
	if (follow_links(out, err) < 0 || create_file(out, err) < 0)
		return -1;
	if (exists)
		fchmod(out->fd, status.st_mode & 0777);
	return 0;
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

int
output_copy(struct output *out, int fd, const char *name, struct error *err)
{
	char bytes[FLUSH_BYTES];
	ssize_t got;

	while ((got = io_read(fd, bytes, sizeof bytes, name, err)) > 0)
		if (output_write(out, bytes, (size_t)got, err) < 0)
			return -1;
	return (int)got;
}

const char *
output_staging_path(struct output *out, struct error *err)
{
	if (out->target[0] == '\0')
		return scratch_open(&out->staged, err) < 0 ? NULL : out->staged.path;
	return out->temporary != NULL ? out->temporary->path : out->descriptor;
}

static int
close_file(struct output *out, struct error *err)
{
	const int closed = close(out->fd);

	out->fd = -1;
	return closed < 0 ? error_system(err, "%s: cannot write", out->name) : 0;
}

/* The last steps that a full disk can stop. */
static int
name_and_close(struct output *out, struct error *err)
{
	if (out->fd < 0)
		return 0;
	return out->temporary == NULL && take_temporary_name(out, err) < 0 ? -1
	                                                                   : close_file(out, err);
}

static int
publish(struct output *const *outs, size_t count, struct error *err)
{
	sigset_t all, before;
	int status = count > 0 ? watch_check(err) : 0;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	/* An input can name further inputs, so these may be new since the file was opened. */
	for (size_t i = 0; status == 0 && i < count; i++)
		status = refuse_input(outs[i], err) < 0 ? -1 : name_and_close(outs[i], err);
	for (size_t i = 0; status == 0 && i < count; i++) {
		if (rename(outs[i]->temporary->path, outs[i]->target) < 0)
			status = error_system(err, "%s", outs[i]->name);
		else
			outs[i]->temporary->exists = false;
	}
	for (size_t i = 0; i < count; i++)
		output_discard(outs[i]);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return status;
}

void
output_hold(void)
{
	holding = true;
}

int
output_publish(struct error *err)
{
	pthread_mutex_lock(&held_lock);
	const int status = publish(BUFFER_ITEMS(&held, struct output *),
	                           BUFFER_COUNT(&held, struct output *), err);
	buffer_free(&held);
	pthread_mutex_unlock(&held_lock);
	return status;
}

static int
hold(struct output *out, struct error *err)
{
	int status = 0;

	buffer_free(&out->pending);
	pthread_mutex_lock(&held_lock);
	/* A file without a name needs its descriptor. */
	if (BUFFER_COUNT(&held, struct output *) >= io_spare_descriptors())
		status = name_and_close(out, err);
	if (status == 0) {
		buffer_append(&held, &out, sizeof out);
		status = buffer_check(&held, err);
	}
	pthread_mutex_unlock(&held_lock);
	if (status < 0)
		output_discard(out);
	return status;
}

static int
finish_direct(struct output *out, struct error *err)
{
	if (watch_check(err) < 0 ||
	    (out->staged.is_open && output_copy(out, out->staged.fd, scratch_folder(), err) < 0) ||
	    output_flush(out, err) < 0)
		return -1;
	return close_file(out, err);
}

int
output_commit(struct output *out, struct error *err)
{
	int status;

	if (out->target[0] == '\0')
		status = finish_direct(out, err);
	else if (output_flush(out, err) < 0)
		status = -1;
	else if (fsync(out->fd) < 0)
		status = error_system(err, "%s: cannot write", out->name);
	else
		return holding ? hold(out, err) : publish(&out, 1, err);
	output_discard(out);
	return status;
}

void
output_discard(struct output *out)
{
	if (out == NULL)
		return;
	if (out->temporary != NULL && atomic_exchange(&out->temporary->exists, false))
		unlink(out->temporary->path);
	if (out->fd >= 0)
		close(out->fd);
	scratch_close(&out->staged);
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
	for (const struct temporary *name = temporaries; name != NULL; name = name->next)
		if (name->exists)
			unlink(name->path);
}
