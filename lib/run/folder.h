/* The work folder, whose layout kv-run(1) describes. */
#ifndef SLUICE_RUN_FOLDER_H
#define SLUICE_RUN_FOLDER_H

#include "run/run.h"

struct run_folder {
	char *path;  /* absolute */
	uint64_t id; /* the fingerprint of the job */
	int lock;
	struct buffer scratch;
};

/* Create or reopen the folder, lock it, and see that it belongs to this job.  Always close it. */
MUST_CHECK int run_folder_open(struct run_folder *folder, const struct run_job *job,
                               const struct run_options *options, struct error *err);
void run_folder_close(struct run_folder *folder);

/* The path of something in the folder, valid until the next call. */
const char *run_folder_path(struct run_folder *folder, const char *format, ...) PRINTF_LIKE(2);

/* Write a file at `path`, and empty `content`. */
MUST_CHECK int run_folder_write(const char *path, struct buffer *content, struct error *err);

/* Remove what all tasks have made. */
MUST_CHECK int run_folder_discard(struct run_folder *folder, struct error *err);

#endif
