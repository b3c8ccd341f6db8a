/* A window that slides over a file or a pipe, so that readers parse bytes where they lie. */
#ifndef SLUICE_BASE_INPUT_H
#define SLUICE_BASE_INPUT_H

#include "base/io.h"

struct input {
	const char *name; /* for messages */
	int fd;
	struct buffer window;
	size_t start;    /* the first byte of the window that is not yet consumed */
	uint64_t offset; /* that byte's place in the file */
	bool ended;
};

/* `path` must outlive the input. */
MUST_CHECK int input_open(struct input *in, const char *path, struct error *err);
void input_close(struct input *in);

/*
 * Wait until `size` bytes are in view, or the file ends.  Returns how many are
 * in view, which may be more, or -1.  Earlier pointers into the window lapse.
 */
MUST_CHECK ssize_t input_want(struct input *in, size_t size, struct error *err);

static inline const char *
input_bytes(const struct input *in)
{
	return in->window.data + in->start;
}

static inline void
input_consume(struct input *in, size_t size)
{
	in->start += size;
	in->offset += size;
}

struct line {
	const char *text; /* without LF or CRLF, and not terminated */
	size_t size;
	bool whole; /* false for a last line that has no line end */
};

/* Consume one line of at most `limit` bytes: 1, 0 at the end, or -1. */
MUST_CHECK int input_line(struct input *in, size_t limit, struct line *line, struct error *err);

#endif
