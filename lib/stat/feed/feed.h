/* From chunks of a source to the rows of each group and request, without the missing ones. */
#ifndef SLUICE_STAT_FEED_FEED_H
#define SLUICE_STAT_FEED_FEED_H

#include "stat/dictionary.h"
#include "stat/engine.h"
#include "table/source.h"

/* What to read, and how. */
struct stat_input {
	struct paths paths;
	struct source_options options;
	struct part part;
	double sample; /* the share of rows to take; 0 for all */
	int64_t seed;
	int threads;
};

/* A spec's columns, found in a source. */
struct stat_feed {
	const struct stat_spec *spec;
	const struct stat_input *input;
	size_t source_width;
	size_t *by;     /* the source's columns... */
	size_t *places; /* ... for all requests, end to end */
	size_t *starts; /* where each request's begin */
	ssize_t weight; /* the column, or -1 */
	struct buffer
		fields; /* of struct stat_field: those of the requests, each once, and the weight */
};

struct stat_field {
	size_t column;
	bool strings;
};

/* Where a chunk's `sources` has a field. */
static inline size_t
stat_slot_of(struct stat_field field)
{
	return 2 * field.column + field.strings;
}

/* Close the feed whether or not this succeeds.  `weighted` is false to ignore the spec's weight. */
MUST_CHECK int stat_feed_open(struct stat_feed *feed, const struct stat_spec *spec,
                              struct source *source, const struct stat_input *input, bool weighted,
                              struct error *err);
void stat_feed_close(struct stat_feed *feed);

/* A chunk's column of strings, as codes, so that each distinct one is examined only once. */
struct stat_coded {
	bool ready;
	struct stat_dictionary fields;
	struct buffer codes; /* of uint32_t */
	struct buffer
		texts; /* for each code, the field without its blanks; empty if it is missing */
	bool has_missing;
};

/* One thread's view of a chunk.  A zeroed struct is ready. */
struct stat_chunk {
	const struct source_rows *rows; /* NULL if they were unpacked */
	size_t count;
	struct buffer sources;         /* of const void *: the numbers or texts of each field */
	struct stat_dictionary groups; /* each with its number of rows */
	int64_t ungrouped;             /* rows whose group is missing */

	bool all_rows; /* there is one group, with every row */
	struct buffer order,
		starts;      /* of size_t: else the rows by group, and where each group starts */
	struct buffer coded; /* of struct stat_coded, for each column of the source */
	struct buffer labels, group_of_code, name, kept, columns, values, weighed, weights,
		unpacked;
};

static inline const void *
stat_chunk_field(const struct stat_chunk *chunk, struct stat_field field)
{
	return BUFFER_ITEMS(&chunk->sources, const void *)[stat_slot_of(field)];
}

/* Sort the rows into groups.  They must outlive all that is selected from them. */
MUST_CHECK int stat_chunk_group(struct stat_chunk *chunk, const struct stat_feed *feed,
                                const struct source_rows *rows, struct error *err);
void stat_chunk_free(struct stat_chunk *chunk);

enum { STAT_PARTITIONS = 256 };

/* Groups are dealt to partitions by their names. */
size_t stat_partition_of(struct table_text group);

/* Instead of sorting the rows, append each to the buffer of its group's partition. */
MUST_CHECK int stat_chunk_pack(struct stat_chunk *chunk, const struct stat_feed *feed,
                               const struct source_rows *rows,
                               struct buffer packed[STAT_PARTITIONS], struct error *err);

/* Take some of the rows that were packed, from the front of *packed, and sort them into groups. */
MUST_CHECK int stat_chunk_unpack(struct stat_chunk *chunk, const struct stat_feed *feed,
                                 struct table_text *packed, struct error *err);

struct stat_selection {
	struct stat_rows rows; /* there may be none */
	const size_t *places;  /* of these rows in the chunk; NULL if they are all of its rows */
	int64_t missing;
};

/* What is wrong with a weight, or NULL.  It may be missing. */
const char *stat_weight_fault(const struct stat_feed *feed, double weight);

/* The selection lasts until the next one. */
MUST_CHECK int stat_chunk_select(struct stat_chunk *chunk, const struct stat_feed *feed,
                                 size_t group, size_t request, struct stat_selection *selection,
                                 struct error *err);

#endif
