#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <strings.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bounds.h"

enum { PIPE_BYTES = 1 << 20, SLURP_STEP = 1 << 16 };

static uint64_t
share(uint64_t total, uint64_t numerator, uint64_t denominator)
{
	return total / denominator * numerator + total % denominator * numerator / denominator;
}

uint64_t
io_part_start(struct part part, uint64_t total)
{
	return share(total, part.index - 1, part.count);
}

uint64_t
io_part_end(struct part part, uint64_t total)
{
	return share(total, part.index, part.count);
}

bool
io_is_stdin(const char *path)
{
	return strcmp(path, "-") == 0;
}

const char *
io_name(const char *path)
{
	return io_is_stdin(path) ? "stdin" : path;
}

bool
io_has_ending(const char *path, const char *ending)
{
	return path != NULL && strlen(path) >= strlen(ending) &&
	       strcasecmp(path + strlen(path) - strlen(ending), ending) == 0;
}

size_t
io_spare_descriptors(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? size_min(limit.rlim_cur / 8, 256) : 0;
}

void
io_widen_pipe(int fd)
{
	fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
}

int
io_open(const char *path, struct error *err)
{
	const int fd = io_is_stdin(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
	                                 : open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_system(err, "%s", io_name(path));
	io_widen_pipe(fd);
	return fd;
}

int64_t
io_size(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

ssize_t
io_read(int fd, void *bytes, size_t size, const char *name, struct error *err)
{
	size_t done = 0;

	while (done < size) {
		const ssize_t got = read(fd, (char *)bytes + done, size - done);

		if (got == 0)
			break;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR)
			return error_system(err, "%s", name);
	}
	return (ssize_t)done;
}

int
io_read_at(int fd, void *bytes, size_t size, uint64_t offset, const char *name, struct error *err)
{
	for (size_t done = 0; done < size;) {
		const ssize_t got =
			pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));

		if (got == 0)
			return error_set(err,
			                 "%s: ends before byte %" PRIu64 "; the file is cut short",
			                 name, offset + size);
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR)
			return error_system(err, "%s", name);
	}
	return 0;
}

int
io_slurp(const char *path, size_t limit, struct buffer *content, struct error *err)
{
	const size_t start = content->size;
	const int fd = io_open(path, err);
	ssize_t got = SLURP_STEP;

	if (fd < 0)
		return -1;
	while (got == SLURP_STEP) {
		void *room = buffer_reserve(content, SLURP_STEP);

		got = room == NULL ? error_memory(err)
		                   : io_read(fd, room, SLURP_STEP, io_name(path), err);
		if (got > 0)
			content->size += (size_t)got;
		if (content->size - start > limit)
			got = error_set(err, "%s: is larger than the %zu bytes allowed for it",
			                io_name(path), limit);
	}
	close(fd);
	return got < 0 ? -1 : 0;
}

char *
io_slurp_list(const char *path, size_t limit, const char *what, struct buffer *content,
              struct error *err)
{
	if (io_slurp(path, limit, content, err) < 0)
		return NULL;
	if (strlen(buffer_string(content)) != content->size) {
		error_set(err, "%s: is not a list of %s; save it as plain UTF-8 text", path, what);
		return NULL;
	}
	return content->data + (strncmp(content->data, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
}

int
io_write(int fd, const void *bytes, size_t size, const char *name, struct error *err)
{
	for (size_t done = 0; done < size;) {
		const ssize_t put = write(fd, (const char *)bytes + done, size - done);

		if (put >= 0)
			done += (size_t)put;
		else if (errno != EINTR)
			return error_system(err, "%s: cannot write", name);
	}
	return 0;
}
