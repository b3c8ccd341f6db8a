#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void
append_cause(struct error *err, const char *cause)
{
	const size_t used = strlen(err->text);

	if (snprintf(err->text + used, sizeof err->text - used, ": %s", cause) < 0)
		err->text[used] = '\0';
}

void
error_fill(struct error *err, enum error_kind kind, const char *format, ...)
{
	const int number = errno;
	va_list args;

	err->kind = kind;
	va_start(args, format);
	vsnprintf(err->text, sizeof err->text, format, args);
	va_end(args);
	if (kind == ERROR_SYSTEM)
		append_cause(err, strerror(number));
}

void
error_prepend(struct error *err, const char *format, ...)
{
	const struct error cause = *err;
	va_list args;

	va_start(args, format);
	vsnprintf(err->text, sizeof err->text, format, args);
	va_end(args);
	append_cause(err, cause.text);
}
