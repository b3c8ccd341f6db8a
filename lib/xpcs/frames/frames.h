/*
 * Detector files of any format, as one series of frames that count from 0.
 *
 * Reading has two halves.  xpcs_frames_fetch() goes through the series in order and
 * collects packets, which are cheap to get; xpcs_frames_decode() turns a packet into
 * events, in any thread.
 */
#ifndef SLUICE_XPCS_FRAMES_H
#define SLUICE_XPCS_FRAMES_H

#include "base/io.h"
#include "xpcs/qmap/geometry.h"

enum { XPCS_FRAMES_MAX = 1 << 27, FRAME_BYTE_BITS = 7, FRAME_BYTE_LIMIT = 1 << FRAME_BYTE_BITS };

/* The value of a pixel that the detector marks as a gap, dead or overflowing; also a NaN. */
#define FRAME_FLAGGED UINT32_MAX

struct frames_options {
	const char *dataset; /* in an HDF5 file; NULL to look in the usual places */
	int64_t channel;     /* of a 4-D stack, from 1; 0 if it must have only one */
	int64_t count;       /* of Rigaku frames, whose empty last ones leave no trace; or 0 */
	int64_t end;         /* frames from this one on are not needed, and may be missing; or 0 */
	bool incomplete;     /* the frames of missing HDF5 files are lost, not an error */
	double period_s;     /* 0 to take the file's; a list of photons is cut into frames by it */
	double time_unit_s;  /* of such a list's times; 0 for the file's own */
	int64_t shape[2];    /* its detector's rows and columns; 0 for the file's own, */
	int64_t usual_shape[2]; /* or else these */
	bool sequential;        /* follow a run that is still being written */
	double patience_s;      /* then, how long to wait at its end for it to grow */
	bool trust_dates; /* count that time from the file's last change, so an old file ends at
	                     once */
};

struct xpcs_frames_info {
	uint32_t rows, cols;
	int64_t count; /* lost frames included; -1 until a pipe or a growing run has ended */
	bool real;     /* the values are floats, not counts */
	double period_s, exposure_s; /* NaN when unknown */
	struct xpcs_geometry geometry;
	char start_time[64];
	uint8_t *unusable;    /* per pixel, the file's own mask; may be NULL */
	uint64_t fingerprint; /* of a pipe, complete only at its end */
};

/* Some of one frame's data.  A frame may have several packets, or none if it is empty. */
struct frame_packet {
	int64_t frame;
	const struct frame_file *file; /* NULL marks a lost frame */
	uint64_t offset;               /* in the load's bytes, or in the file if `deferred` */
	size_t size;
	bool deferred;
	uint32_t detail[4]; /* the format's own */
};

struct frame_load {
	struct buffer packets; /* of struct frame_packet */
	struct buffer bytes;
	size_t weight; /* about how many events they hold */
	bool in_chunk; /* the next frame is stored with the last, and is cheaper in the same load */
};

/* The pixels that are not 0, in any order.  A pixel may come twice, and then adds. */
struct frame_events {
	struct buffer pixels; /* of uint32_t: row * cols + col */
	struct buffer values; /* of uint32_t: counts, or the bits of floats */
	/*
	 * If the caller `takes_bytes`, a whole image may leave its counts below FRAME_BYTE_LIMIT in
	 * `bytes`, one for each pixel, and only the others in the lists.
	 */
	bool takes_bytes;
	struct buffer bytes;
};

/* One thread's scratch space.  A zeroed struct is ready. */
struct frame_decoder {
	const struct frame_file *open_file;
	int fd;
	struct buffer stages[2], joined;
	struct frame_events chunk;        /* the last chunk of several frames */
	struct frame_packet chunk_packet; /* one of its frames */
};

struct frame_series;

/* The paths must outlive the series.  One that names no file may be a pattern, such as a_*.cbf. */
MUST_CHECK struct frame_series *
xpcs_frames_open(struct paths paths, const struct frames_options *options, struct error *err);
void xpcs_frames_close(struct frame_series *series);
const struct xpcs_frames_info *xpcs_frames_info(const struct frame_series *series);
const char *xpcs_frames_first_path(const struct frame_series *series);

/* Only for files that were finished when they were opened.  Any thread may ask. */
bool xpcs_frames_is_lost(const struct frame_series *series, int64_t frame);

/* Add the packets of `frame`, which must rise from call to call: 1, 0 past the end, or -1. */
MUST_CHECK int xpcs_frames_fetch(struct frame_series *series, int64_t frame,
                                 struct frame_load *load, struct error *err);

/* After the last fetch: check that nothing which belongs before frame `end` was left unread.
 * Files may then be fetched from again, from any frame on. */
MUST_CHECK int xpcs_frames_finish(struct frame_series *series, int64_t end, struct error *err);

/* Append a packet's events.  Every pixel is within the frame. */
MUST_CHECK int xpcs_frames_decode(struct frame_decoder *decoder, const struct frame_load *load,
                                  const struct frame_packet *packet, struct frame_events *events,
                                  struct error *err);

static inline size_t
frame_event_count(const struct frame_events *events)
{
	return BUFFER_COUNT(&events->pixels, uint32_t);
}

static inline float
frame_real(uint32_t value)
{
	float real;

	memcpy(&real, &value, sizeof real);
	return real;
}

static inline uint32_t
frame_bits(float real)
{
	uint32_t value;

	memcpy(&value, &real, sizeof value);
	return value;
}

void xpcs_frame_load_clear(struct frame_load *load);
void xpcs_frame_load_free(struct frame_load *load);
void xpcs_frame_events_free(struct frame_events *events);
void xpcs_frame_decoder_free(struct frame_decoder *decoder);

#endif
