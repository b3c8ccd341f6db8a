/* What a file format gives the series.  A format is one file, and one row in formats.c. */
#ifndef SLUICE_XPCS_FRAMES_FORMAT_H
#define SLUICE_XPCS_FRAMES_FORMAT_H

#include <sys/stat.h>

#include "image/formats/image.h"
#include "xpcs/frames/frames.h"

/* Enough of a file's start to tell its format. */
enum { FRAME_SNIFF_BYTES = 1024 };

/* What a file says about its values. */
struct frame_limits {
	double least, most;   /* of the valid ones */
	double dummy, margin; /* values this close to a dummy that is not 0 are not valid */
	double offset, scale; /* the true value is (stored + offset) * scale */
};

/* Pixels in a row of memory that the file's own mask rejects in one frame. */
struct frame_rejection {
	int64_t frame;
	uint32_t first, end;
};

struct frame_file {
	const struct frame_format *format;
	const char *path;
	const struct frames_options *options;
	struct input in; /* open only while the file is being read in sequence */
	bool seekable;
	bool growing; /* its writer is at work, so `info.count` is of the frames so far */
	struct timespec changed; /* the latest date of it and its data files */
	struct stat holder;      /* the file in which its first frames lie */

	struct xpcs_frames_info info;
	struct frame_limits limits;
	struct buffer rejections; /* of struct frame_rejection, in order of frame */
	int64_t start;            /* its first frame's place in the series */
	int64_t first_number;     /* the detector's own count of its first frame, or -1 */
	int64_t last_number;
	double stamp_s;      /* when the frame of a file of one image was taken, or NaN */
	int64_t first_event; /* of a Rigaku file: the first frame that is not empty; else 0 */
	uint64_t module;     /* differs between files that show different parts of one detector */
	void *state;         /* the format's own */
};

enum frame_trait {
	FRAME_STREAMS = 1 << 0,   /* may come from a pipe */
	FRAME_HDF5 = 1 << 1,      /* takes --dataset and --channel */
	FRAME_UNCOUNTED = 1 << 2, /* takes --frames */
	FRAME_EVENTS = 1 << 3,  /* a list of photons: takes --shape and --time-unit, and is alone */
	FRAME_NUMBERED = 1 << 4 /* a series of files is ordered by the numbers in their names */
};

/* Frames count from the file's own start. */
struct frame_format {
	const char *name;
	unsigned traits;
	bool (*recognise)(const struct frame_file *file, const char *start, size_t size);
	/* Fill in `info`, from `in`, which stands at the start. */
	int (*open)(struct frame_file *file, struct error *err);
	int (*fetch)(struct frame_file *file, int64_t frame, struct frame_load *load,
	             struct error *err);
	/* As xpcs_frames_finish(); then let go of descriptors.  May be NULL. */
	int (*finish)(struct frame_file *file, int64_t end, struct error *err);
	int (*decode)(struct frame_decoder *decoder, const struct frame_packet *packet,
	              const char *bytes, struct frame_events *events, struct error *err);
	void (*close)(struct frame_file *file);
	/*
	 * Look at a growing file again, while other threads decode its earlier packets.  Clears
	 * `growing` once the file is whole.  On the `last` look, what is missing is an error.
	 */
	int (*grow)(struct frame_file *file, bool last, struct error *err);
	/* Of a finished file.  NULL if the format has all its frames. */
	bool (*is_lost)(const struct frame_file *file, int64_t frame);
};

extern const struct frame_format xpcs_chx_format, xpcs_event_table_format, xpcs_image_format,
	xpcs_imm_format, xpcs_nexus_event_format, xpcs_rigaku_format, xpcs_stack_format;

/* Find the format and open the file, which is to be closed in any case. */
MUST_CHECK int xpcs_frame_file_open(struct frame_file *file, const char *path,
                                    const struct frames_options *options, struct error *err);
void xpcs_frame_file_close(struct frame_file *file);

/* Whether `path` is one of the later five files of the Rigaku 3M set that `first` starts. */
bool xpcs_rigaku_is_sibling(const char *first, const char *path);

/* Where the number of a series starts in its files' names; false if they have no such number. */
bool xpcs_frame_files_number(const struct frame_file *files, size_t count, size_t *place);

/* Sort files by the number in their names, which becomes that of a file's only frame. */
MUST_CHECK int xpcs_frame_files_order(struct frame_file *files, size_t count, struct error *err);

/* When to give up waiting for a run whose files last changed at that date. */
double xpcs_frame_deadline(const struct frames_options *options, struct timespec changed);

/* Sleep for a moment, unless the deadline has passed; then return false. */
bool xpcs_frame_wait(double deadline);

/* input_want(), but waiting for a growing file as the options say. */
MUST_CHECK ssize_t xpcs_frame_want(struct input *in, const struct frames_options *options,
                                   size_t size, struct error *err);

/* Add a packet and, unless it is deferred, return room for its bytes; NULL without memory. */
void *xpcs_frame_load_add(struct frame_load *load, struct frame_packet packet, size_t weight);
MUST_CHECK int xpcs_frame_load_add_lost(struct frame_load *load, int64_t frame, struct error *err);

/* Read `size` bytes of a packet, from `skip` on; `bytes` is what decode() was given. */
MUST_CHECK int xpcs_frame_packet_read(struct frame_decoder *decoder,
                                      const struct frame_packet *packet, const char *bytes,
                                      size_t skip, void *to, size_t size, struct error *err);

/*
 * The decode() of a packet that holds 32-bit pixels, then as many values of detail[0] bytes:
 * counts of 2 or 4, or doubles.
 */
MUST_CHECK int xpcs_frame_decode_sparse(struct frame_decoder *decoder,
                                        const struct frame_packet *packet, const char *bytes,
                                        struct frame_events *events, struct error *err);

/* Before decoding a whole image that is stored in `size` bytes: use the events' own, if sound. */
void xpcs_frame_offer_bytes(struct frame_events *events, const struct frame_file *file,
                            struct image_type type, size_t size);

/*
 * Apply the file's limits to one image's events, which start at `first` and are in order.
 * The highest value of an integer `type` and those below 0 are flagged too, as are NaNs.
 */
void xpcs_frame_apply_limits(const struct frame_file *file, struct image_type type,
                             struct frame_events *events, size_t first);

#endif
