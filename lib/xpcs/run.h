/* What the XPCS streams say about a run, beside its layout; see xpcs(5). */
#ifndef SLUICE_XPCS_RUN_H
#define SLUICE_XPCS_RUN_H

#include "kv/header.h"
#include "xpcs/frames/frames.h"

#define XPCS_EVENTS_KIND "xpcs.events"
#define XPCS_SUMS_KIND "xpcs.sums"
#define XPCS_COUNT_EVENTS "slot:int,frame:int,count:int"
#define XPCS_REAL_EVENTS "slot:int,frame:int,count:f32"
#define XPCS_MASKED "slot:int"

enum { XPCS_STREAM_VERSION = 1 /* of events */, XPCS_SUMS_VERSION = 2 };
enum { XPCS_TOTAL_UNITS = 1 << 16 /* of xpcs.total, per count */ };

/* Frames first to end - 1. */
struct xpcs_span {
	uint32_t first, end;
};

struct xpcs_run {
	uint32_t frames; /* after --stride and --average */
	int64_t stride, average;
	double period_s, exposure_s;
	struct xpcs_geometry geometry;
	bool real;            /* the values are not plain counts */
	double scale;         /* turns a value into counts per detector frame */
	struct buffer gaps;   /* of struct xpcs_span: the bad and lost frames, in order and apart */
	uint32_t good_frames; /* the others */
};

/* The tables of a stream of events. */
struct xpcs_event_tables {
	const struct kv_table *events, *masked;
};

MUST_CHECK int xpcs_need_events(const struct kv_header *header, struct xpcs_event_tables *tables,
                                struct error *err);

/* Returns the version of the stream, unless it is above `latest`. */
MUST_CHECK int xpcs_need_version(const struct kv_header *header, int latest, struct error *err);

MUST_CHECK int xpcs_write_geometry(struct kv_header *header, const struct xpcs_geometry *geometry,
                                   struct error *err);
MUST_CHECK int xpcs_write_gap(struct kv_header *header, struct xpcs_span gap, struct error *err);

/* Under --incomplete: mark the parts that a shard lacks as gaps, not as dark frames. */
MUST_CHECK int xpcs_write_missing_parts(struct kv_header *header, struct error *err);

/* Under --incomplete: add this reducer to the count of reducers of each of its shards. */
MUST_CHECK int xpcs_write_reducer(struct kv_header *header, struct error *err);

/* Fail if several reducers shared the parts of a shard, since their means do not add. */
MUST_CHECK int xpcs_check_reducers(const struct kv_header *header, struct error *err);

/* Whether all shards that the stream has hold the same parts. */
bool xpcs_shards_are_alike(struct kv_header *header);

/* Record the command of a step (from 1).  xpcs_history() lists them, one to a line. */
MUST_CHECK int xpcs_write_history(struct kv_header *header, int step, const char *command,
                                  struct error *err);
void xpcs_history(const struct kv_header *header, struct buffer *lines);

/* Needs the whole header: that of a sorted stream, or of one that has been read to its end. */
MUST_CHECK int xpcs_run_read(struct xpcs_run *run, const struct kv_header *header,
                             struct error *err);
void xpcs_run_free(struct xpcs_run *run);

/* Sort spans, and join those that touch. */
void xpcs_spans_tidy(struct buffer *spans);

/* The first of the tidy spans that ends after `first`; if none does, an empty one at UINT32_MAX. */
struct xpcs_span xpcs_spans_next(const struct buffer *spans, uint64_t first);

/* Whether any of the tidy spans reaches into first..end - 1. */
bool xpcs_spans_touch(const struct buffer *spans, uint64_t first, uint64_t end);

#endif
