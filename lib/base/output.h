/*
 * Output that appears whole or not at all.  A file is written without a name, synced, and
 * then given its name.  Where the file system cannot do that, it has a temporary name
 * meanwhile.  Links are followed; pipes, devices and standard output are written directly.
 */
#ifndef SLUICE_BASE_OUTPUT_H
#define SLUICE_BASE_OUTPUT_H

#include <stddef.h>

#include "base/error.h"

struct output;

/* NULL or "-" is standard output.  A file that base/watch.h knows as an input is refused. */
MUST_CHECK struct output *output_open(const char *path, struct error *err);

/* What messages call it. */
const char *output_name(const struct output *out);
bool output_is_terminal(const struct output *out);

/* Buffered. */
MUST_CHECK int output_write(struct output *out, const void *bytes, size_t size, struct error *err);
MUST_CHECK int output_flush(struct output *out, struct error *err);

/* Write all that is left to read from `fd`, which messages call `name`. */
MUST_CHECK int output_copy(struct output *out, int fd, const char *name, struct error *err);

/*
 * For libraries that open files themselves: a path to an empty regular file, to be filled (not
 * replaced) and closed before output_commit().  The caller must notice a failed write, also
 * one that happens as the library closes the file.  Not to be mixed with output_write().
 */
MUST_CHECK const char *output_staging_path(struct output *out, struct error *err);

/* Each takes `out` over.  A failed commit discards; discarding NULL does nothing. */
MUST_CHECK int output_commit(struct output *out, struct error *err);
void output_discard(struct output *out);

/* Commit if `status` is not negative, else discard and return -1. */
MUST_CHECK int output_close(struct output *out, int status, struct error *err);

/*
 * After output_hold(), committed files wait for output_publish(), so that a program's outputs
 * appear together or not at all.  Every command holds its outputs until cli_finish().
 */
void output_hold(void);
MUST_CHECK int output_publish(struct error *err);

/* Remove the temporary names of all outputs that have not appeared.  Safe in a signal handler. */
void output_abandon_all(void);

#endif
