#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"

void *
buffer_grow(struct buffer *buffer, size_t more)
{
	char *data = NULL;
	size_t capacity = 0;

	if (!buffer->failed && more < SIZE_MAX / 4 - buffer->size) {
		capacity = buffer->size + more + buffer->capacity / 2 + 64;
		data = realloc(buffer->data, capacity + BUFFER_SLACK);
	}
	if (data == NULL) {
		buffer->failed = true;
		buffer->capacity = buffer->size;
		return NULL;
	}
	memory_advise_large(data, capacity);
	buffer->data = data;
	buffer->capacity = capacity;
	return data + buffer->size;
}

void *
buffer_array(struct buffer *buffer, size_t count, size_t item_size)
{
	size_t size;

	if (__builtin_mul_overflow(count, item_size, &size))
		size = SIZE_MAX;
	buffer->size = 0;
	return buffer_extend(buffer, size);
}

void *
buffer_zeros(struct buffer *buffer, size_t count, size_t item_size)
{
	void *items = buffer_array(buffer, count, item_size);

	return items == NULL ? NULL : memset(items, 0, buffer->size);
}

bool
buffer_pad(struct buffer *buffer, size_t count, size_t item_size)
{
	const size_t more = count * item_size - buffer->size;
	void *room = buffer_extend(buffer, more);

	if (room != NULL)
		memset(room, 0, more);
	return room != NULL;
}

void
buffer_text(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void
buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buffer_vprintf(buffer, format, args);
	va_end(args);
}

void
buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
	char *text;
	const int size = vasprintf(&text, format, args);

	if (size < 0) {
		buffer->failed = true;
		return;
	}
	buffer_append(buffer, text, (size_t)size);
	free(text);
}

void
buffer_int(struct buffer *buffer, int64_t value)
{
	char *room = buffer_reserve(buffer, NUMBER_TEXT_MAX);

	if (room != NULL)
		buffer->size += number_format_int(room, value);
}

void
buffer_double(struct buffer *buffer, double value)
{
	char *room = buffer_reserve(buffer, NUMBER_TEXT_MAX);

	if (room != NULL)
		buffer->size += number_format_double(room, value);
}

void
buffer_float(struct buffer *buffer, float value)
{
	char *room = buffer_reserve(buffer, NUMBER_TEXT_MAX);

	if (room != NULL)
		buffer->size += number_format_float(room, value);
}

const char *
buffer_string(struct buffer *buffer)
{
	char *end = buffer_reserve(buffer, 1);

	if (end == NULL)
		return "";
	*end = '\0';
	return buffer->data;
}

void
buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){0};
}
