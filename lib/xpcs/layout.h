/*
 * How pixels become keys; see xpcs(5).  The pixels that share a dynamic and a
 * static bin are a group.  A group is cut into blocks, in order of pixel, and a
 * block is a key.  Without a q-map the whole detector is one group.
 */
#ifndef SLUICE_XPCS_LAYOUT_H
#define SLUICE_XPCS_LAYOUT_H

#include "kv/header.h"
#include "xpcs/qmap/coordinates.h"
#include "xpcs/qmap/samples.h"

enum { XPCS_BLOCK = 256, XPCS_STRIPS = 32 };

/* A pixel's place is block * XPCS_BLOCK + slot, or this. */
#define XPCS_NO_PLACE UINT32_MAX

struct xpcs_group {
	uint32_t qbin, sbin; /* 0 without a q-map */
	uint32_t pixels;
	uint32_t first_block;
};

/* For its errors a group is also cut, in order of pixel, into XPCS_STRIPS even strips. */
static inline uint32_t
xpcs_strip_of(const struct xpcs_group *group, uint32_t pixel)
{
	return (uint32_t)((uint64_t)pixel * XPCS_STRIPS / group->pixels);
}

static inline uint32_t
xpcs_strip_start(const struct xpcs_group *group, uint32_t strip)
{
	return (uint32_t)(((uint64_t)strip * group->pixels + XPCS_STRIPS - 1) / XPCS_STRIPS);
}

struct xpcs_layout {
	uint32_t rows, cols;
	bool binned;
	uint64_t hash;  /* of every pixel's bins */
	uint32_t shift; /* key - 1 is group << shift | the block's number within the group */
	size_t group_count, block_count;
	struct xpcs_group *groups; /* by qbin, then sbin */
	size_t qbin_count, sbin_count;
	struct xpcs_bin *qbins, *sbins;
	enum xpcs_coordinate axes[2]; /* of the bins' `along` */
	uint32_t *places;             /* per pixel; NULL in a layout that was read from a stream */
	struct xpcs_shells *shells;   /* per group, if it is binned */
	struct buffer samples;        /* of struct xpcs_sample */
};

struct xpcs_block_id {
	size_t group, block;
	size_t pixels;
};

/* `qmap` may be NULL.  Its shape must be that of the frames; `qmap_name` is for saying so. */
MUST_CHECK int xpcs_layout_make(struct xpcs_layout *layout, uint32_t rows, uint32_t cols,
                                const struct xpcs_qmap *qmap, const char *qmap_name,
                                struct error *err);
MUST_CHECK int xpcs_layout_write(const struct xpcs_layout *layout, struct kv_header *header,
                                 struct error *err);
MUST_CHECK int xpcs_layout_read(struct xpcs_layout *layout, const struct kv_header *header,
                                struct error *err);

/* Give a layout that was read its places.  If it is binned, `qmap` must be the one that made it. */
MUST_CHECK int xpcs_layout_place(struct xpcs_layout *layout, const struct xpcs_qmap *qmap,
                                 const char *qmap_name, struct error *err);
void xpcs_layout_free(struct xpcs_layout *layout);

size_t xpcs_group_of_block(const struct xpcs_layout *layout, size_t block);
uint64_t xpcs_key_of(const struct xpcs_layout *layout, size_t block);
MUST_CHECK int xpcs_block_of(const struct xpcs_layout *layout, uint64_t key,
                             struct xpcs_block_id *id, struct error *err);

/* For --incomplete: whether the stream lacks the whole shard that a block lies in. */
bool xpcs_block_is_missing(const struct xpcs_layout *layout, const struct kv_header *header,
                           size_t block);

/* The column for a bin's place on axis 0 or 1; NULL if q or phi already gives it. */
const char *xpcs_axis_column(enum xpcs_coordinate along, size_t axis);

/* Fail, naming both shapes, unless an image has the shape of the frames. */
MUST_CHECK int xpcs_check_shape(const char *name, uint32_t rows, uint32_t cols, uint32_t frame_rows,
                                uint32_t frame_cols, struct error *err);

#endif
