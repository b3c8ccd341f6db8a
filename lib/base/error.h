/*
 * Errors.  A function that can fail takes a struct error last, fills it and
 * returns -1 or NULL.  The text reads "file: place: what was found; what to do".
 */
#ifndef SLUICE_BASE_ERROR_H
#define SLUICE_BASE_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
/* On every function that can fail, so that no caller drops the failure. */
#define MUST_CHECK __attribute__((warn_unused_result))
/* For the few calls whose failure changes nothing, such as a close after an earlier failure. */
#define IGNORE_FAILURE(call) ((void)!(call))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum error_kind {
	ERROR_DATA,   /* bad data: status 1 */
	ERROR_SYSTEM, /* status 1; the text of errno is appended */
	ERROR_MISUSE  /* options that cannot work: status 2 */
};

struct error {
	enum error_kind kind;
	char text[2048];
};

void error_fill(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3);

/* Put a place, followed by ": ", in front of the text already in *err. */
void error_prepend(struct error *err, const char *format, ...) PRINTF_LIKE(2);

static inline int
error_status(void)
{
	return -1;
}

/* Each is -1, in a way that static analysis can see: `return error_set(err, ...);` */
#define error_set(err, ...) (error_fill(err, ERROR_DATA, __VA_ARGS__), error_status())
#define error_system(err, ...) (error_fill(err, ERROR_SYSTEM, __VA_ARGS__), error_status())
#define error_misuse(err, ...) (error_fill(err, ERROR_MISUSE, __VA_ARGS__), error_status())
#define error_at(err, ...) (error_prepend(err, __VA_ARGS__), error_status())
#define error_memory(err) error_set(err, "out of memory")

#endif
