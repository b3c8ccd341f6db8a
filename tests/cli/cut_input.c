/*
 * For LD_PRELOAD: change the file $CUT_FILE once the program has begun to read it.  $CUT_SIZE is
 * its new size; without that, its last byte is rewritten.  $CUT_NAME is its new name.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void
after_reading(int fd)
{
	static atomic_int reads;
	const char *path = getenv("CUT_FILE"), *size = getenv("CUT_SIZE");
	struct stat wanted, open_file;

	/* The first read only notes the file's state. */
	if (path == NULL || stat(path, &wanted) < 0 || fstat(fd, &open_file) < 0 ||
	    wanted.st_dev != open_file.st_dev || wanted.st_ino != open_file.st_ino || reads++ != 1)
		return;
	const int writer = open(path, O_WRONLY);
	if ((size != NULL ? ftruncate(writer, atol(size))
	                  : pwrite(writer, "\r", 1, wanted.st_size - 1)) < 0)
		abort();
	close(writer);
	const char *name = getenv("CUT_NAME");
	if (name != NULL)
		rename(path, name);
}

ssize_t
read(int fd, void *buf, size_t nbytes)
{
	ssize_t (*next)(int, void *, size_t) = dlsym(RTLD_NEXT, "read");
	const ssize_t got = next(fd, buf, nbytes);

	after_reading(fd);
	return got;
}

ssize_t
pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
	ssize_t (*next)(int, void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pread64");
	const ssize_t got = next(fd, buf, nbytes, offset);

	after_reading(fd);
	return got;
}

/* Libraries that are built for a 64-bit processor call it by this name. */
ssize_t pread_alias(int fd, void *buf, size_t nbytes, off64_t offset) __asm__("pread")
	__attribute__((alias("pread64")));
