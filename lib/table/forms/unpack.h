/* Decompression in a thread of its own, beside the parsing. */
#ifndef SLUICE_TABLE_FORMS_UNPACK_H
#define SLUICE_TABLE_FORMS_UNPACK_H

#include "base/input.h"

struct table_unpacker;

/* Take over *in, at its start, and put in its place a pipe that gives the unpacked bytes. */
MUST_CHECK struct table_unpacker *table_unpack_start(struct input *in, struct error *err);

/*
 * Wait for the thread and free it, once the pipe has ended or is closed.  The end of the pipe
 * is the end of the data only if this succeeds.
 */
MUST_CHECK int table_unpack_finish(struct table_unpacker *unpacker, struct error *err);

#endif
