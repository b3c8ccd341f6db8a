#include "base/report.h"

#include <stdarg.h>
#include <stdio.h>

static struct report_handlers installed;

void
report_install(struct report_handlers handlers)
{
	installed = handlers;
}

__attribute__((format(printf, 2, 0))) static void
send(enum report_level level, const char *format, va_list args)
{
	char text[2048];

	vsnprintf(text, sizeof text, format, args);
	if (installed.message != NULL)
		installed.message(level, text);
}

void
report_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	send(REPORT_NOTE, format, args);
	va_end(args);
}

void
report_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	send(REPORT_WARNING, format, args);
	va_end(args);
}

void
report_progress(const char *unit, uint64_t done, uint64_t total)
{
	if (installed.progress != NULL)
		installed.progress(unit, done, total);
}
