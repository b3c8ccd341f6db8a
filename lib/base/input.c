#include "base/input.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* Small enough to stay in the second-level cache between the read and the parse. */
enum { READ_BYTES = 256 << 10 };

int
input_open(struct input *in, const char *path, struct error *err)
{
	*in = (struct input){.name = io_name(path), .fd = io_open(path, err)};
	return in->fd < 0 ? -1 : 0;
}

void
input_close(struct input *in)
{
	if (in->fd >= 0)
		close(in->fd);
	in->fd = -1;
	buffer_free(&in->window);
}

ssize_t
input_want(struct input *in, size_t size, struct error *err)
{
	struct buffer *window = &in->window;

	while (window->size - in->start < size && !in->ended) {
		if (in->start > 0) {
			window->size -= in->start;
			memmove(window->data, window->data + in->start, window->size);
			in->start = 0;
		}
		/* The window grows with what arrives, not with what a damaged header claims. */
		void *room = buffer_reserve(window, READ_BYTES);
		if (room == NULL)
			return error_memory(err);
		const ssize_t got = read(in->fd, room, READ_BYTES);
		if (got < 0 && errno != EINTR)
			return error_system(err, "%s", in->name);
		if (got > 0)
			window->size += (size_t)got;
		in->ended = got == 0;
	}
	return (ssize_t)(window->size - in->start);
}

int
input_line(struct input *in, size_t limit, struct line *line, struct error *err)
{
	const char *newline = NULL;
	size_t searched = 0;

	while (newline == NULL) {
		if (searched > limit)
			return error_set(err, "%s: byte %" PRIu64 ": a line of over %zu bytes",
			                 in->name, in->offset, limit);
		const ssize_t seen = input_want(in, searched + 1, err);
		if (seen <= 0)
			return (int)seen;
		if ((size_t)seen == searched)
			break;
		newline = memchr(input_bytes(in) + searched, '\n', (size_t)seen - searched);
		searched = (size_t)seen;
	}
	line->text = input_bytes(in);
	line->whole = newline != NULL;
	line->size = line->whole ? (size_t)(newline - line->text) : searched;
	input_consume(in, line->size + line->whole);
	if (line->size > 0 && line->text[line->size - 1] == '\r')
		line->size--;
	return 1;
}
