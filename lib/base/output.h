/*
 * Output that appears whole or not at all.  A file is written under a temporary
 * name, then synced and renamed.  Links are followed; pipes, devices and
 * standard output are written directly.
 */
#ifndef SLUICE_BASE_OUTPUT_H
#define SLUICE_BASE_OUTPUT_H

#include <stddef.h>

#include "base/error.h"

struct output;

/* NULL or "-" is standard output. */
struct output *output_open(const char *path, struct error *err);

/* What messages call it. */
const char *output_name(const struct output *out);
bool output_is_terminal(const struct output *out);

/* Buffered. */
int output_write(struct output *out, const void *bytes, size_t size, struct error *err);
int output_flush(struct output *out, struct error *err);

/*
 * For libraries that open files themselves: the name of an empty regular file,
 * to be filled or replaced, and closed, before output_commit().  Not to be
 * mixed with output_write().
 */
const char *output_staging_path(struct output *out, struct error *err);

/* Each frees `out`.  A failed commit discards; discarding NULL does nothing. */
int output_commit(struct output *out, struct error *err);
void output_discard(struct output *out);

/* Commit if `status` is not negative, else discard and return -1. */
int output_close(struct output *out, int status, struct error *err);

/* Remove the temporary files of all open outputs.  Safe in a signal handler. */
void output_abandon_all(void);

/* Name a file that is being read; output_open() will refuse to replace it. */
int output_protect(const char *input_path, struct error *err);

#endif
