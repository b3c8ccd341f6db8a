/*
 * The files that this process reads.  No output may replace one, and no result is completed
 * if one was cut or rewritten meanwhile: a reader would have taken the cut for the end.
 */
#ifndef SLUICE_BASE_WATCH_H
#define SLUICE_BASE_WATCH_H

#include <sys/stat.h>

#include "base/io.h"

/* Note the state of a file before it is read.  NULL, pipes and missing files are passed over. */
MUST_CHECK int watch_input(const char *path, struct error *err);

enum watch_allowance {
	WATCH_STEADY,  /* growth draws a warning, and any other change is an error */
	WATCH_GROWING, /* its writer is at work, so only shrinking is an error */
	WATCH_ANY      /* the reader has checks of its own, as a database has */
};

/* watch_input(), for a file that is expected to change.  The widest allowance given holds. */
MUST_CHECK int watch_allow(const char *path, enum watch_allowance allowance, struct error *err);

bool watch_is_input(const struct stat *file);

/* Fail if an input has changed.  Outputs call this before they are completed. */
MUST_CHECK int watch_check(struct error *err);

/* Warn of each file that `paths` names twice, in whatever spelling. */
MUST_CHECK int watch_warn_of_repeats(struct paths paths, struct error *err);

#endif
