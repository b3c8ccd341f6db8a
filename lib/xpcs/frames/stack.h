/*
 * HDF5 frame stacks.  stack.c finds which data set holds each frame, and chunks.c reads them.
 * Chunks of whole frames are fetched as they are stored and decoded in the threads; all else is
 * left to H5Dread().
 */
#ifndef SLUICE_XPCS_FRAMES_STACK_H
#define SLUICE_XPCS_FRAMES_STACK_H

#include "image/formats/hdf5.h"
#include "image/formats/hdf5_filters.h"
#include "xpcs/frames/format.h"

enum { STACK_FILTERS_MAX = 2, STACK_STORAGES_MAX = 32, STACKS_OPEN_MAX = 8 };

/* All that decoding needs to know. */
struct storage {
	struct image_type type;
	hsize_t depth; /* of a chunk, in frames */
	struct filter filters[STACK_FILTERS_MAX];
	size_t filter_count;
};

/* One data set of frames. */
struct stack {
	char *path, *name;
	bool is_growing; /* it, or a source of it */
	int rank;
	hsize_t frames, channel;
	hid_t memory_type;
	bool direct; /* its chunks are decoded here */
	struct storage storage;
};

/* Frames that follow each other both in time and in one stack. */
struct stretch {
	int64_t start, count;
	uint32_t stack, offset;
};

struct stacks {
	struct buffer stacks, stretches;
	bool is_partial; /* of a growing run: some frames are still to come */
	size_t next_stretch;
	/* Threads read these while the stacks are replaced, so they are only ever added to. */
	struct storage storages[STACK_STORAGES_MAX];
	uint32_t storage_count;
	/* The last chunk that was read: how many came before it, its stack and its first frame. */
	uint32_t chunk_serial, chunk_stack;
	hsize_t chunk_start;
	/* Several writers may take turns.  Stack i is kept at i modulo the size; 0 means closed. */
	struct {
		hid_t h5, set;
		uint32_t stack;
	} open[STACKS_OPEN_MAX];
};

/* Fill in how a stack's values are stored; its shape is known. */
MUST_CHECK int xpcs_stack_study(struct stack *stack, hid_t set, const struct xpcs_frames_info *info,
                                struct error *err);

MUST_CHECK int xpcs_stack_fetch(struct frame_file *file, int64_t frame, struct frame_load *load,
                                struct error *err);
MUST_CHECK int xpcs_stack_decode(struct frame_decoder *decoder, const struct frame_packet *packet,
                                 const char *bytes, struct frame_events *events, struct error *err);
void xpcs_stack_let_go(struct stacks *all);

#endif
