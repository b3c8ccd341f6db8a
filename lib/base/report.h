/*
 * Remarks and progress.  The library prints nothing: it calls the handlers that
 * the program has installed, if any.  Safe to call from any thread.
 */
#ifndef SLUICE_BASE_REPORT_H
#define SLUICE_BASE_REPORT_H

#include <stdint.h>

#include "base/error.h"

enum report_level {
	REPORT_NOTE,   /* a choice that was made, a summary; --quiet drops it */
	REPORT_WARNING /* data left out, a doubtful result; always shown */
};

struct report_handlers {
	void (*message)(enum report_level level, const char *text);
	void (*progress)(const char *unit, uint64_t done, uint64_t total);
};

void report_install(struct report_handlers handlers);
void report_note(const char *format, ...) PRINTF_LIKE(1);
void report_warning(const char *format, ...) PRINTF_LIKE(1);

/* `unit` is a plural such as "frames"; `total` is 0 when unknown. */
void report_progress(const char *unit, uint64_t done, uint64_t total);

#endif
