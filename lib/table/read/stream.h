/* One table of a stream, read as columns: the half of table/source.h that is not for text. */
#ifndef SLUICE_TABLE_READ_STREAM_H
#define SLUICE_TABLE_READ_STREAM_H

#include "kv/reader.h"
#include "table/source.h"

struct stream_column {
	const char *name;
	enum kv_type type;
	unsigned uses; /* enum table_use */
};

struct stream_table {
	const char *name;
	size_t width;
	struct stream_column *columns; /* the key, then the table's */
	uint64_t options_hash, content_hash;
	bool has_rows;

	struct paths paths;
	const struct source_options *options;
	struct kv_reader *reader;
	const struct kv_table *table;
	struct buffer filters;
	struct buffer missing; /* of double: the words of --missing that are numbers */
};

struct stream_values {
	struct buffer numbers, texts;
	struct buffer bytes; /* of the texts, end to end */
};

struct stream_rows {
	const char *name;
	uint64_t before; /* rows of the table, in all files */
	size_t count;
	struct stream_values *columns;
	struct buffer kept; /* of size_t: the rows that --where left, if it was given */

	struct buffer records;
	struct kv_batch batch;
};

/* Takes over *first, always. */
MUST_CHECK struct stream_table *stream_table_open(struct input *first, struct paths paths,
                                                  const struct source_options *options,
                                                  struct error *err);
void stream_table_close(struct stream_table *stream);
MUST_CHECK ssize_t stream_table_find(const struct stream_table *stream, const char *name,
                                     struct error *err);

/* Every part reads all records, for the checks and the fingerprint, and decodes only its own. */
MUST_CHECK int stream_table_scan(struct stream_table *stream, const struct source_scan *scan,
                                 struct error *err);

/* The cell of a stream that is one of several parts, and nothing else; or NULL. */
const struct kv_cell *stream_only_cell(const struct stream_table *stream);

/* From 1. */
uint64_t stream_row_number(const struct stream_rows *rows, size_t row);
int stream_add_location(const struct stream_rows *rows, size_t row, struct error *err);

#endif
