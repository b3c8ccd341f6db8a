/*
 * HDF5 frame stacks.  stack.c finds which data set holds each frame, and chunks.c reads them.
 * Chunks are fetched as they are stored and decoded in the threads; tiles.c joins those that are
 * not whole frames.  Filters and mappings that we do not know are left to H5Dread().
 */
#ifndef SLUICE_XPCS_FRAMES_STACK_H
#define SLUICE_XPCS_FRAMES_STACK_H

#include "image/formats/hdf5.h"
#include "image/formats/hdf5_filters.h"
#include "image/formats/hdf5_sources.h"
#include "xpcs/frames/format.h"

enum { STACK_FILTERS_MAX = 2, STACK_STORAGES_MAX = 32, STACKS_OPEN_MAX = 32 };

/* Each thread holds the events of one chunk. */
enum { CHUNK_PIXELS_MAX = 64 << 20 };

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
	bool is_module;  /* its frames are only pieces of others */
	int rank;
	hsize_t frames, channel;
	hid_t memory_type;
	bool decodable; /* we know its filters */
	bool direct;    /* and its chunks are whole frames */
	struct storage storage;
	hsize_t tile[2]; /* the rows and columns of a chunk */
	/* Of struct hdf5_box, if its frames can be joined from tiles; each `source` is a stack. */
	struct buffer pieces;
	uint32_t fill; /* the stored value of a pixel in none of them */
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
	/* The last chunk that was read: how many came before it, its stack and its frames. */
	uint32_t chunk_serial, chunk_stack;
	hsize_t chunk_start, chunk_end;
	/* Several writers may take turns.  Stack i is kept at i modulo the size; 0 means closed. */
	struct {
		hid_t h5, set;
		uint32_t stack;
	} open[STACKS_OPEN_MAX];
};

static inline struct stack *
stack_at(const struct frame_file *file, size_t index)
{
	return BUFFER_ITEMS(&((const struct stacks *)file->state)->stacks, struct stack) + index;
}

/* Fill in how a stack's values are stored; its shape is known. */
MUST_CHECK int xpcs_stack_study(struct stack *stack, hid_t set, const struct xpcs_frames_info *info,
                                struct error *err);

MUST_CHECK int xpcs_stack_fetch(struct frame_file *file, int64_t frame, struct frame_load *load,
                                struct error *err);
MUST_CHECK int xpcs_stack_decode(struct frame_decoder *decoder, const struct frame_packet *packet,
                                 const char *bytes, struct frame_events *events, struct error *err);
void xpcs_stack_let_go(struct stacks *all);

struct stored_chunk {
	uint32_t storage, skipped_filters;
	size_t size;
};

/* Append a chunk as it is stored: 1, -1, or 0 if it has no size or is left to H5Dread(). */
MUST_CHECK int xpcs_chunk_append(struct frame_file *file, uint32_t stack, const hsize_t corner[3],
                                 struct buffer *bytes, struct stored_chunk *chunk,
                                 struct error *err);

/* The chunk's `raw_size` bytes, which last until the decoder's next use; or NULL. */
MUST_CHECK const char *xpcs_chunk_decode(struct frame_decoder *decoder,
                                         const struct frame_file *file, struct stored_chunk chunk,
                                         const char *bytes, size_t raw_size, struct error *err);

/*
 * Append a layer to `bytes`: the chunks that make up a stack's `frame` and as many after it as they
 * all reach.  Returns that number of frames, 0 if they must be left to H5Dread(), or -1.
 */
MUST_CHECK int64_t xpcs_tiles_fetch(struct frame_file *file, uint32_t stack, hsize_t frame,
                                    struct buffer *bytes, struct error *err);

size_t xpcs_tiles_frames(const char *bytes);

/* The values of a layer's frames, which last until the decoder's next use; or NULL. */
MUST_CHECK const char *xpcs_tiles_join(struct frame_decoder *decoder, const struct frame_file *file,
                                       const char *bytes, struct error *err);

#endif
