/* Reading streams of either form, from any number of files, as one. */
#ifndef SLUICE_KV_READER_H
#define SLUICE_KV_READER_H

#include "base/input.h"
#include "kv/batch.h"

struct kv_reader;

/* Whether the input starts like a stream: 1, 0 or -1.  Consumes only a byte-order mark before one.
 */
MUST_CHECK int kv_is_stream(struct input *in, struct error *err);

/* Open the files, which must outlive the reader, and read the first header. */
MUST_CHECK struct kv_reader *kv_open(struct paths paths, struct error *err);

/* The same, when the first file is already open as *first; the reader takes it over, always. */
MUST_CHECK struct kv_reader *kv_open_peeked(struct input *first, struct paths paths,
                                            struct error *err);
void kv_close(struct kv_reader *reader);

/* The tables are fixed from the start.  Facts and cells grow until the last record is past. */
struct kv_header *kv_header_of(struct kv_reader *reader);

/*
 * Facts that begin with one of the prefixes, which end with NULL, need not agree between segments:
 * the header holds those of the segment being read.  Text whose rows are mixed is one segment.
 */
void kv_set_local_facts(struct kv_reader *reader, const char *const *prefixes);

/* The number of the segment being read, from 1. */
uint64_t kv_segment_of(const struct kv_reader *reader);

/* The file being read, for messages. */
const char *kv_reader_name(const struct kv_reader *reader);

/* The next record, valid until the next call: 1, 0 at the end of all files, or -1. */
MUST_CHECK int kv_next(struct kv_reader *reader, struct kv_record *record, struct error *err);

/*
 * For reducers: kv_next() on a stream that must be sorted, with rising keys and
 * with all its facts and cells in front.  Only then is the first header complete.
 */
MUST_CHECK int kv_next_sorted(struct kv_reader *reader, struct kv_record *record,
                              struct error *err);

/* Likewise, but replace `records` by all those of the next key; see kv_records_next(). */
MUST_CHECK int kv_next_group(struct kv_reader *reader, uint64_t *key, struct buffer *records,
                             struct error *err);

/* Read to the end for the sake of the facts and the checks. */
MUST_CHECK int kv_drain(struct kv_reader *reader, struct error *err);

#endif
