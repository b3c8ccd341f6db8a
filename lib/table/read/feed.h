/* The text or records of a table's files, handed out as chunks of whole rows. */
#ifndef SLUICE_TABLE_READ_FEED_H
#define SLUICE_TABLE_READ_FEED_H

#include "table/forms/forms.h"

struct table_file {
	const char *path;
	struct table_layout layout;
	size_t *places;     /* where each of the first file's columns is in this one, or SIZE_MAX */
	uint64_t uncounted; /* the bytes before a part's start, whose lines are counted on demand */
};

struct table_chunk {
	const struct table_file *file;
	struct buffer store;
	char *text; /* ends in a line end, and has TABLE_FIELD_MARGIN bytes before it */
	size_t size;
	size_t records; /* of a binary table, which has them in `store` and no text */
	uint64_t id;    /* the place of its first byte; see table_row_id() */
	uint64_t lines; /* above it, without the uncounted ones */
	bool last;      /* of its file */
};

struct table_feed {
	struct paths paths;
	const struct table_options *options;
	struct table_file *files;
	size_t current;
	struct table_form form;    /* of the current file */
	const unsigned char *uses; /* not 0 for the columns that are wanted */
	uint64_t lines;            /* above the input's offset; or the next record */
	uint64_t stop;       /* the offset or record where the part ends in the current file */
	uint64_t before;     /* the size of all earlier files */
	uint64_t start, end; /* the part, in all files' bytes */
	int64_t size;        /* of the current file; -1 for a pipe */
	uint64_t fingerprint;
	uint64_t content; /* of the rows of files that the fingerprint only samples; else 0 */
	bool hashes_rows; /* of the current file, into `content` */
};

/* Take over the open first file and read its layout.  Close the feed even after a failure. */
MUST_CHECK int table_feed_open(struct table_feed *feed, struct input *first, struct paths paths,
                               const struct table_options *options,
                               const struct table_readers *readers, struct error *err);
void table_feed_close(struct table_feed *feed);

/*
 * Call once, before the first chunk.  A part holds the rows that end in its share of the bytes,
 * and the compressed files that start there.
 */
MUST_CHECK int table_feed_start(struct table_feed *feed, struct part part,
                                const unsigned char *uses, struct error *err);

/* The next rows, of about `size` bytes: 1, 0 at the end, or -1. */
MUST_CHECK int table_feed_next(struct table_feed *feed, size_t size, struct table_chunk *chunk,
                               struct error *err);

/* Put "file: line N: " or "row N" in front of *err, for a line that has `lines` counted ones above
 * it. */
int table_file_add_location(const struct table_file *file, uint64_t lines, struct error *err);

#endif
