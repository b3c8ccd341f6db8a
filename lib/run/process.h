/* Running another program, with no shell in between. */
#ifndef SLUICE_RUN_PROCESS_H
#define SLUICE_RUN_PROCESS_H

#include "base/buffer.h"

struct process {
	struct buffer words;    /* the program and its arguments, each ended by a NUL */
	struct buffer settings; /* likewise, NAME=VALUE for its environment */
	const char *folder;     /* where it runs; NULL for here */
	/* Called with all that it has printed so far, a few times a second.  May be NULL. */
	void (*watch)(const char *printed, void *context);
	void *context;
	struct buffer printed;
};

/* Append one word to `words` or `settings`. */
void process_add(struct buffer *words, const char *format, ...) PRINTF_LIKE(2);

/*
 * Run it on an empty input; it is told to end if this program dies.  Returns its
 * status as a shell would give it, or -1.
 */
MUST_CHECK int process_run(struct process *process, struct error *err);

/* Append the settings and the words, quoted for a shell. */
void process_show(const struct process *process, struct buffer *text);
void process_free(struct process *process);

#endif
