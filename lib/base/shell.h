/* Users' text inside shell commands. */
#ifndef SLUICE_BASE_SHELL_H
#define SLUICE_BASE_SHELL_H

#include "base/buffer.h"

/* Append `text` so that a POSIX shell reads it as one word and expands nothing. */
void shell_quote(struct buffer *command, const char *text);

#endif
