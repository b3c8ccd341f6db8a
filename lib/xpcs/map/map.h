/* The mapper: detector frames in, records of events keyed by block out. */
#ifndef SLUICE_XPCS_MAP_H
#define SLUICE_XPCS_MAP_H

#include "kv/header.h"
#include "xpcs/map/correct.h"

struct xpcs_map_options {
	struct frames_options reading;
	struct correction_options corrections;
	const char *qmap;
	int64_t start, end; /* detector frames; an end of 0 is the last */
	int64_t stride, average;
	const char *const *bad_frames; /* lists, as xpcs_frame_list_add() takes them, or "auto" */
	size_t bad_frames_count;
	struct part part;
	int threads;
	int64_t pause_every; /* if not 0, a delivery ends at each multiple of so many frames */
	const char *command; /* for the record */
};

struct xpcs_delivery {
	struct buffer *records; /* the receiver may keep them, and leave an empty buffer */
	uint32_t frames_done;   /* all frames before this one have now been delivered whole */
	double period_s;        /* as far as it is known yet */
};

/* Called for one delivery at a time, in order, with the header's gaps up to date. */
typedef int xpcs_receiver(void *context, const struct xpcs_delivery *delivery, struct error *err);

struct xpcs_mapper;

/* The paths and the options must outlive the mapper. */
MUST_CHECK struct xpcs_mapper *
xpcs_mapper_open(struct paths paths, const struct xpcs_map_options *options, struct error *err);
void xpcs_mapper_close(struct xpcs_mapper *mapper);

/* The header of the stream, which gains the frame count and the tally when the run ends. */
struct kv_header *xpcs_mapper_header(struct xpcs_mapper *mapper);
MUST_CHECK int xpcs_mapper_run(struct xpcs_mapper *mapper, xpcs_receiver *receive, void *context,
                               struct error *err);

/* All of that, into a stream at `path` (NULL for standard output). */
MUST_CHECK int xpcs_map(struct paths paths, const struct xpcs_map_options *options,
                        const char *path, bool text, struct error *err);

#endif
