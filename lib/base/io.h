/* Whole reads and writes on descriptors.  `name` is what messages call the file. */
#ifndef SLUICE_BASE_IO_H
#define SLUICE_BASE_IO_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* With a number after it, the path to an open file, even to one that has no name. */
#define IO_DESCRIPTORS "/proc/self/fd/"

/* A list of input files, where "-" is standard input. */
struct paths {
	const char *const *names;
	size_t count;
};

/* Share `index` of `count`, from 1; {1, 1} is the whole. */
struct part {
	uint32_t index;
	uint32_t count;
};

#define PART_WHOLE ((struct part){1, 1})

/* The part's consecutive share of `total` items is [io_part_start, io_part_end). */
uint64_t io_part_start(struct part part, uint64_t total);
uint64_t io_part_end(struct part part, uint64_t total);

bool io_is_stdin(const char *path);

/* The path, or "stdin" for "-". */
const char *io_name(const char *path);

/* Whether the path ends in `ending`, such as ".fits", in either case.  False for NULL. */
bool io_has_ending(const char *path, const char *ending);

/* A descriptor for reading, to be closed by the caller even for "-"; or -1. */
MUST_CHECK int io_open(const char *path, struct error *err);

/* The size of a regular file; -1 for a pipe or a device. */
int64_t io_size(int fd);

/* Read `size` bytes, or fewer at the end of the file; returns their number, or -1. */
MUST_CHECK ssize_t io_read(int fd, void *bytes, size_t size, const char *name, struct error *err);

/* Read exactly `size` bytes at `offset`; reaching the end of the file is an error. */
MUST_CHECK int io_read_at(int fd, void *bytes, size_t size, uint64_t offset, const char *name,
                          struct error *err);

/* Append a whole file to `content`; one of more than `limit` bytes is refused. */
MUST_CHECK int io_slurp(const char *path, size_t limit, struct buffer *content, struct error *err);

/* The text of a list of `what`, after any byte-order mark; it lies in `content`.  NULL on failure.
 */
MUST_CHECK char *io_slurp_list(const char *path, size_t limit, const char *what,
                               struct buffer *content, struct error *err);

MUST_CHECK int io_write(int fd, const void *bytes, size_t size, const char *name,
                        struct error *err);

/* How many descriptors one part of the library may keep open: a small share of the limit. */
size_t io_spare_descriptors(void);

/* Give a pipe a large buffer, so that its two ends seldom wait for each other. */
void io_widen_pipe(int fd);

#endif
