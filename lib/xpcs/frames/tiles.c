/* HDF5 frames that are cut into tiles, or joined from modules by a virtual data set. */
#include "base/bounds.h"
#include "xpcs/frames/stack.h"

/* A layer is this, and then for each tile a struct tile and its stored chunk. */
struct layer {
	size_t frames, tile_count;
	size_t width; /* of a value */
	uint32_t fill;
};

/* The share of a chunk that goes into a layer. */
struct tile {
	struct stored_chunk chunk;
	hsize_t shape[3], from[3]; /* of the chunk, and of the share in it */
	hsize_t to[2], size[2];    /* in a frame */
};

static bool
holds(const struct hdf5_box *piece, hsize_t frame)
{
	return frame - piece->to[0] < piece->size[0];
}

/* How many frames from this one on lie in the same chunks. */
static hsize_t
frames_alike(const struct frame_file *file, const struct stack *stack, hsize_t frame)
{
	const struct hdf5_box *pieces = BUFFER_ITEMS(&stack->pieces, struct hdf5_box);
	hsize_t count =
		size_min(stack->frames - frame,
	                 size_max(CHUNK_PIXELS_MAX / (file->info.rows * file->info.cols), 1));

	for (size_t i = 0; i < BUFFER_COUNT(&stack->pieces, struct hdf5_box); i++) {
		const hsize_t depth = stack_at(file, pieces[i].source)->storage.depth,
			      within = frame - pieces[i].to[0];

		if (holds(&pieces[i], frame))
			count = size_min(count,
			                 size_min(pieces[i].size[0] - within,
			                          depth - (pieces[i].from[0] + within) % depth));
		else if (pieces[i].to[0] > frame)
			count = size_min(count, pieces[i].to[0] - frame);
	}
	return count;
}

/* Append the tile that starts at a place `within` a piece.  Returns as xpcs_chunk_append(). */
static int
append_tile(struct frame_file *file, const struct hdf5_box *piece, const hsize_t within[3],
            struct buffer *bytes, struct tile *tile, struct error *err)
{
	const struct stack *source = stack_at(file, piece->source);
	const size_t start = bytes->size;
	hsize_t corner[3];

	*tile = (struct tile){.shape = {source->storage.depth, source->tile[0], source->tile[1]}};
	for (size_t axis = 0; axis < 3; axis++) {
		tile->from[axis] = (piece->from[axis] + within[axis]) % tile->shape[axis];
		corner[axis] = piece->from[axis] + within[axis] - tile->from[axis];
	}
	for (size_t axis = 1; axis < 3; axis++) {
		tile->to[axis - 1] = piece->to[axis] + within[axis];
		tile->size[axis - 1] = size_min(tile->shape[axis] - tile->from[axis],
		                                piece->size[axis] - within[axis]);
	}
	if (buffer_extend(bytes, sizeof *tile) == NULL)
		return error_memory(err);
	const int status = xpcs_chunk_append(file, piece->source, corner, bytes, &tile->chunk, err);
	memcpy(bytes->data + start, tile, sizeof *tile);
	return status;
}

int64_t
xpcs_tiles_fetch(struct frame_file *file, uint32_t index, hsize_t frame, struct buffer *bytes,
                 struct error *err)
{
	const struct stack *stack = stack_at(file, index);
	const struct hdf5_box *pieces = BUFFER_ITEMS(&stack->pieces, struct hdf5_box);
	struct layer layer = {frames_alike(file, stack, frame), 0, stack->storage.type.width,
	                      stack->fill};
	const size_t start = bytes->size;
	int status = buffer_extend(bytes, sizeof layer) == NULL ? error_memory(err)
	                                                        : stack->pieces.size > 0;

	for (size_t i = 0; i < BUFFER_COUNT(&stack->pieces, struct hdf5_box); i++) {
		hsize_t within[3] = {frame - pieces[i].to[0]};
		struct tile tile;

		while (status > 0 && holds(&pieces[i], frame) && within[1] < pieces[i].size[1]) {
			status = append_tile(file, &pieces[i], within, bytes, &tile, err);
			layer.tile_count++;
			within[2] = (within[2] + tile.size[1]) % pieces[i].size[2];
			within[1] += within[2] == 0 ? tile.size[0] : 0;
		}
	}
	if (status <= 0) {
		bytes->size = start;
		return status;
	}
	memcpy(bytes->data + start, &layer, sizeof layer);
	return (int64_t)layer.frames;
}

size_t
xpcs_tiles_frames(const char *bytes)
{
	struct layer layer;

	memcpy(&layer, bytes, sizeof layer);
	return layer.frames;
}

static void
place_tile(const struct layer *layer, const struct tile *tile, const char *values,
           const struct xpcs_frames_info *info, char *joined)
{
	for (size_t frame = 0; frame < layer->frames; frame++) {
		for (size_t row = 0; row < tile->size[0]; row++) {
			const size_t from_row = (tile->from[0] + frame) * tile->shape[1] +
			                        tile->from[1] + row,
				     to_row = frame * info->rows + tile->to[0] + row;

			memcpy(joined + (to_row * info->cols + tile->to[1]) * layer->width,
			       values + (from_row * tile->shape[2] + tile->from[2]) * layer->width,
			       tile->size[1] * layer->width);
		}
	}
}

const char *
xpcs_tiles_join(struct frame_decoder *decoder, const struct frame_file *file, const char *bytes,
                struct error *err)
{
	struct layer layer;
	struct tile tile;

	memcpy(&layer, bytes, sizeof layer);
	bytes += sizeof layer;
	const size_t size = layer.frames * file->info.rows * file->info.cols * layer.width;
	char *joined = buffer_array(&decoder->joined, size, 1);
	if (joined == NULL) {
		error_memory(err);
		return NULL;
	}
	memcpy(joined, &layer.fill, layer.width);
	for (size_t done = layer.width; done < size; done *= 2)
		memcpy(joined + done, joined, size_min(done, size - done));
	for (size_t i = 0; i < layer.tile_count; i++, bytes += sizeof tile + tile.chunk.size) {
		memcpy(&tile, bytes, sizeof tile);
		const char *values = xpcs_chunk_decode(
			decoder, file, tile.chunk, bytes + sizeof tile,
			tile.shape[0] * tile.shape[1] * tile.shape[2] * layer.width, err);
		if (values == NULL)
			return NULL;
		place_tile(&layer, &tile, values, &file->info, joined);
	}
	return joined;
}
