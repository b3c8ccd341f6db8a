/*
 * Growing bytes, also used as an array of any type.  A zeroed struct is empty.
 * Running out of memory sets `failed` and makes later calls do nothing, so one
 * check serves a whole run of appends.
 */
#ifndef SLUICE_BASE_BUFFER_H
#define SLUICE_BASE_BUFFER_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

/* Bytes past the capacity that vector code may read or overwrite. */
enum { BUFFER_SLACK = 64 };

struct buffer {
	char *data;
	size_t size;
	size_t capacity;
	bool failed;
};

#define BUFFER_ITEMS(buffer, type) ((type *)(void *)(buffer)->data)
#define BUFFER_COUNT(buffer, type) ((buffer)->size / sizeof(type))

void *buffer_grow(struct buffer *buffer, size_t more);

/* Room for `more` bytes after the end, or NULL.  The size does not change. */
static inline void *
buffer_reserve(struct buffer *buffer, size_t more)
{
	if (buffer->capacity - buffer->size > more)
		return buffer->data + buffer->size;
	return buffer_grow(buffer, more);
}

/* Add `more` unset bytes and return them, or NULL. */
static inline void *
buffer_extend(struct buffer *buffer, size_t more)
{
	void *room = buffer_reserve(buffer, more);

	if (room != NULL)
		buffer->size += more;
	return room;
}

static inline void
buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	void *room = buffer_extend(buffer, size);

	if (room != NULL && size > 0)
		memcpy(room, bytes, size);
}

static inline void
buffer_char(struct buffer *buffer, char c)
{
	buffer_append(buffer, &c, 1);
}

/* Drop the content and return `count` unset items, or NULL: for scratch arrays. */
void *buffer_array(struct buffer *buffer, size_t count, size_t item_size);

/* The same, with the items zeroed. */
void *buffer_zeros(struct buffer *buffer, size_t count, size_t item_size);

/* Add zeroed items until there are `count`; false without memory. */
bool buffer_pad(struct buffer *buffer, size_t count, size_t item_size);

void buffer_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));
void buffer_int(struct buffer *buffer, int64_t value);

/* The shortest digits that read back exactly; "nan" for every NaN. */
void buffer_double(struct buffer *buffer, double value);
void buffer_float(struct buffer *buffer, float value);

/* The content with a NUL after it, which the size does not count; "" after a failure. */
const char *buffer_string(struct buffer *buffer);

MUST_CHECK static inline int
buffer_check(const struct buffer *buffer, struct error *err)
{
	return buffer->failed ? error_memory(err) : 0;
}

void buffer_free(struct buffer *buffer);

#endif
