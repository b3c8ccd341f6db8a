#include "base/watch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"

enum { TAIL_BYTES = 4096 };

struct watched {
	dev_t device;
	ino_t inode;
	int64_t size;
	struct timespec modified;
	uint64_t tail; /* tells a file that was appended to from a longer one in its place */
	enum watch_allowance allowance;
	int fd; /* follows the file if it is renamed or removed; -1 if none could be spared */
	uint64_t listed_in; /* the last call of watch_warn_of_repeats() that met it */
	struct watched *next;
	char path[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next three */
static void *by_identity;                                /* a tsearch() tree */
static struct watched *newest;
static size_t kept_open;

static int
compare_identities(const void *left, const void *right)
{
	const struct watched *a = left, *b = right;

	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return (a->inode > b->inode) - (a->inode < b->inode);
}

static struct watched *
find(const struct stat *file)
{
	const struct watched key = {.device = file->st_dev, .inode = file->st_ino};
	struct watched *const *node = tfind(&key, &by_identity, compare_identities);

	return node != NULL ? *node : NULL;
}

static const char *
openable(const char *path)
{
	return io_is_stdin(path) ? IO_DESCRIPTORS "0" : path;
}

static bool
is_regular(const char *path, struct stat *file)
{
	return path != NULL && stat(openable(path), file) == 0 && S_ISREG(file->st_mode);
}

/* Of the bytes that end at the size which was first seen. */
static uint64_t
hash_tail(const struct watched *input)
{
	char bytes[TAIL_BYTES];
	const int64_t size = int_min(input->size, TAIL_BYTES);
	const int fd =
		input->fd >= 0 ? dup(input->fd) : open(openable(input->path), O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;
	const ssize_t got = pread(fd, bytes, (size_t)size, input->size - size);
	close(fd);
	return hash_bytes(0, bytes, (size_t)int_max(got, 0));
}

static struct watched *
add(const char *path, const struct stat *file, enum watch_allowance allowance, struct error *err)
{
	struct watched *input = memory_zeros(1, sizeof *input + strlen(path) + 1, err);

	if (input == NULL)
		return NULL;
	*input = (struct watched){file->st_dev,  file->st_ino, file->st_size,
	                          file->st_mtim, .fd = -1,     .next = newest};
	strcpy(input->path, path);
	if (allowance != WATCH_ANY && kept_open++ < io_spare_descriptors())
		input->fd = open(openable(path), O_RDONLY | O_CLOEXEC);
	if (allowance == WATCH_STEADY)
		input->tail = hash_tail(input);
	if (tsearch(input, &by_identity, compare_identities) != NULL)
		return newest = input;
	if (input->fd >= 0)
		close(input->fd);
	free(input);
	error_memory(err);
	return NULL;
}

int
watch_allow(const char *path, enum watch_allowance allowance, struct error *err)
{
	struct stat file;

	if (!is_regular(path, &file))
		return 0;
	pthread_mutex_lock(&lock);
	struct watched *input = find(&file);
	if (input == NULL)
		input = add(path, &file, allowance, err);
	if (input != NULL && input->allowance < allowance)
		input->allowance = allowance;
	pthread_mutex_unlock(&lock);
	return input != NULL ? 0 : -1;
}

int
watch_input(const char *path, struct error *err)
{
	return watch_allow(path, WATCH_STEADY, err);
}

bool
watch_is_input(const struct stat *file)
{
	pthread_mutex_lock(&lock);
	const bool found = find(file) != NULL;
	pthread_mutex_unlock(&lock);
	return found;
}

static int
check_one(struct watched *input, struct error *err)
{
	const char *name = io_name(input->path);
	struct stat now;

	if (input->allowance == WATCH_ANY ||
	    !(input->fd >= 0 ? fstat(input->fd, &now) == 0 : is_regular(input->path, &now)) ||
	    find(&now) != input)
		return 0;
	if (now.st_size < input->size)
		return error_set(err,
		                 "%s: was cut short while it was read, from %" PRId64 " to %" PRId64
		                 " bytes; run again when it is complete",
		                 name, input->size, (int64_t)now.st_size);
	if (input->allowance == WATCH_GROWING ||
	    (now.st_size == input->size && now.st_mtim.tv_sec == input->modified.tv_sec &&
	     now.st_mtim.tv_nsec == input->modified.tv_nsec))
		return 0;
	if (now.st_size == input->size || hash_tail(input) != input->tail)
		return error_set(
			err, "%s: changed while it was read; run again when it is complete", name);
	report_warning("%s: grew while it was read, so the result may lack its end", name);
	input->allowance = WATCH_GROWING;
	return 0;
}

int
watch_check(struct error *err)
{
	int status = 0;

	pthread_mutex_lock(&lock);
	for (struct watched *input = newest; status == 0 && input != NULL; input = input->next)
		status = check_one(input, err);
	pthread_mutex_unlock(&lock);
	return status;
}

int
watch_warn_of_repeats(struct paths paths, struct error *err)
{
	static uint64_t calls;

	calls++;
	for (size_t i = 0; i < paths.count; i++) {
		struct stat file;

		if (watch_input(paths.names[i], err) < 0)
			return -1;
		pthread_mutex_lock(&lock);
		struct watched *input = is_regular(paths.names[i], &file) ? find(&file) : NULL;
		if (input != NULL && input->listed_in == calls)
			report_warning("%s: is named twice, and counts twice",
			               io_name(paths.names[i]));
		if (input != NULL)
			input->listed_in = calls;
		pthread_mutex_unlock(&lock);
	}
	return 0;
}
