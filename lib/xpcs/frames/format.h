/* What a file format gives the series. */
#ifndef SLUICE_XPCS_FRAMES_FORMAT_H
#define SLUICE_XPCS_FRAMES_FORMAT_H

#include <sys/stat.h>

#include "base/input.h"
#include "xpcs/frames/frames.h"

/* Enough of a file's start to tell its format. */
enum { FRAME_SNIFF_BYTES = 1024 };

struct frame_file {
	const struct frame_format *format;
	const char *path;
	const struct frames_options *options;
	struct input in; /* open only while the file is being read in sequence */
	bool seekable;
	struct stat holder; /* the file in which its first frames lie */

	struct xpcs_frames_info info;
	int64_t start;        /* its first frame's place in the series */
	int64_t first_number; /* the detector's own count of its first frame, or -1 */
	int64_t last_number;
	int64_t first_event; /* of a Rigaku file: the first frame that is not empty; else 0 */
	uint64_t module;     /* differs between files that show different parts of one detector */
	void *state;         /* the format's own */
};

/* Frames count from the file's own start. */
struct frame_format {
	/* Fill in `info`, from `in`, which stands at the start. */
	int (*open)(struct frame_file *file, struct error *err);
	int (*fetch)(struct frame_file *file, int64_t frame, struct frame_load *load,
	             struct error *err);
	/* As xpcs_frames_finish(); then let go of descriptors.  May be NULL. */
	int (*finish)(struct frame_file *file, int64_t end, struct error *err);
	int (*decode)(struct frame_decoder *decoder, const struct frame_packet *packet,
	              const char *bytes, struct frame_events *events, struct error *err);
	void (*close)(struct frame_file *file);
};

extern const struct frame_format xpcs_imm_format, xpcs_rigaku_format, xpcs_stack_format;

bool xpcs_imm_recognise(const char *start, size_t size);
bool xpcs_rigaku_recognise(const char *start, size_t size);

/* Whether `path` is one of the later five files of the Rigaku 3M set that `first` starts. */
bool xpcs_rigaku_is_sibling(const char *first, const char *path);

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

#endif
