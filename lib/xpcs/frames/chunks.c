/* Reading the frames of HDF5 stacks. */
#include "base/bounds.h"
#include "xpcs/frames/sparse.h"
#include "xpcs/frames/stack.h"

/* What a packet's detail holds. */
enum { STORAGE, SKIPPED_FILTERS, CHUNK_SERIAL, FRAME_IN_CHUNK };

/* As the skipped filters: one frame from H5Dread(), and a layer of tiles. */
static const uint32_t DECODED = UINT32_MAX, TILED = UINT32_MAX - 1;

static void
study_storage(hid_t creation, const struct xpcs_frames_info *info, struct stack *stack)
{
	const int filters = H5Pget_nfilters(creation), rank = stack->rank;
	hsize_t chunk[4] = {1};
	unsigned options;
	const bool chunked = H5Pget_layout(creation) == H5D_CHUNKED &&
	                     H5Pget_chunk(creation, rank, chunk) == rank;

	stack->storage.depth = rank > 2 ? chunk[0] : 1;
	stack->tile[0] = chunk[rank - 2];
	stack->tile[1] = chunk[rank - 1];
	stack->decodable &=
		chunked && rank > 2 && filters <= STACK_FILTERS_MAX &&
		(rank == 3 || chunk[1] == 1) && H5Pget_chunk_opts(creation, &options) >= 0 &&
		options == 0 &&
		(chunk[0] == 1 || chunk[0] * stack->tile[0] * stack->tile[1] <= CHUNK_PIXELS_MAX);
	for (int i = 0; stack->decodable && i < filters; i++) {
		struct filter *filter = &stack->storage.filters[stack->storage.filter_count++];
		unsigned parameters[8], flags;
		size_t count = COUNT_OF(parameters);
		const int id = H5Pget_filter2(creation, (unsigned)i, &flags, &count, parameters, 0,
		                              NULL, NULL);

		/* Every stage must have the chunk's size, so only a shuffle may come first. */
		stack->decodable = hdf5_filter_describe(filter, id, count, parameters) &&
		                   (i == filters - 1 || id == FILTER_SHUFFLE) &&
		                   (id != FILTER_BITSHUFFLE ||
		                    filter->element_size == stack->storage.type.width);
	}
	stack->direct =
		stack->decodable && stack->tile[0] == info->rows && stack->tile[1] == info->cols;
}

int
xpcs_stack_study(struct stack *stack, hid_t set, const struct xpcs_frames_info *info,
                 struct error *err)
{
	const hid_t types[][3] = {
		[IMAGE_UNSIGNED] = {H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32},
		[IMAGE_SIGNED] = {H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32},
		[IMAGE_FLOAT] = {0, 0, H5T_NATIVE_FLOAT}};
	const hid_t stored = H5Dget_type(set), creation = H5Dget_create_plist(set);
	const H5T_class_t class = H5Tget_class(stored);
	struct image_type *type = &stack->storage.type;

	type->kind = class != H5T_INTEGER               ? IMAGE_FLOAT
	             : H5Tget_sign(stored) == H5T_SGN_2 ? IMAGE_SIGNED
	                                                : IMAGE_UNSIGNED;
	type->width =
		type->kind == IMAGE_FLOAT || H5Tget_size(stored) > 2 ? 4 : H5Tget_size(stored);
	stack->memory_type = types[type->kind][type->width / 2];
	H5Pget_fill_value(creation, stack->memory_type, &stack->fill);
	stack->decodable = H5Tequal(stored, stack->memory_type) > 0;
	study_storage(creation, info, stack);
	H5Pclose(creation);
	H5Tclose(stored);
	return class == H5T_INTEGER || class == H5T_FLOAT ? 0
	                                                  : error_set(err, "does not hold numbers");
}

static void
close_slot(struct stacks *all, size_t slot)
{
	if (all->open[slot].set > 0)
		H5Dclose(all->open[slot].set);
	if (all->open[slot].h5 > 0)
		H5Fclose(all->open[slot].h5);
	all->open[slot].set = all->open[slot].h5 = 0;
}

void
xpcs_stack_let_go(struct stacks *all)
{
	hdf5_start();
	for (size_t slot = 0; slot < STACKS_OPEN_MAX; slot++)
		close_slot(all, slot);
	all->next_stretch = 0;
	all->chunk_serial++;
}

static hid_t
open_stack(struct frame_file *file, uint32_t index, struct error *err)
{
	struct stacks *all = file->state;
	const struct stack *stack = stack_at(file, index);
	/* A stack that needs a cache of chunks is open alone. */
	const bool cached = !stack->decodable && stack->storage.depth > 1;
	const size_t slot = cached ? 0 : index % STACKS_OPEN_MAX;

	hdf5_start();
	if (all->open[slot].set > 0 && all->open[slot].stack == index)
		return all->open[slot].set;
	close_slot(all, slot);
	const hid_t h5 = all->open[slot].h5 =
		(stack->is_growing ? hdf5_open_growing : hdf5_open)(stack->path, err);
	if (h5 < 0)
		return -1;
	all->open[slot].stack = index;
	all->open[slot].set =
		cached ? hdf5_open_cached(h5, stack->name) : H5Dopen2(h5, stack->name, H5P_DEFAULT);
	return all->open[slot].set < 0 ? hdf5_fail(h5, stack->name, "cannot be opened", err)
	                               : all->open[slot].set;
}

static struct frame_packet *
last_packet(const struct frame_load *load)
{
	return (struct frame_packet *)(void *)(load->packets.data + load->packets.size) - 1;
}

static bool
is_same_storage(const struct storage *a, const struct storage *b)
{
	bool same = a->type.kind == b->type.kind && a->type.width == b->type.width &&
	            a->depth == b->depth && a->filter_count == b->filter_count;

	for (const struct filter *x = a->filters, *y = b->filters;
	     same && x < a->filters + a->filter_count; x++, y++)
		same = x->id == y->id && x->element_size == y->element_size &&
		       x->block_elements == y->block_elements && x->codec == y->codec;
	return same;
}

/* The index under which the decoders find a storage, or -1. */
static int
keep_storage(struct frame_file *file, const struct storage *storage, struct error *err)
{
	struct stacks *all = file->state;

	for (uint32_t i = 0; i < all->storage_count; i++)
		if (is_same_storage(&all->storages[i], storage))
			return (int)i;
	if (all->storage_count == STACK_STORAGES_MAX)
		return error_set(err, "%s: its frames are stored in over %d different ways",
		                 file->path, STACK_STORAGES_MAX);
	all->storages[all->storage_count] = *storage;
	return (int)all->storage_count++;
}

/* If the load's last packet holds the chunk of this stored frame, add another that shares it. */
static bool
add_shared(const struct frame_file *file, int64_t frame, uint32_t stack, uint32_t stored,
           struct frame_load *load)
{
	const struct stacks *all = file->state;

	if (load->packets.size == 0)
		return false;
	struct frame_packet packet = *last_packet(load);
	if (packet.file != file || packet.detail[SKIPPED_FILTERS] == DECODED ||
	    packet.detail[CHUNK_SERIAL] != all->chunk_serial || stack != all->chunk_stack ||
	    stored < all->chunk_start || stored >= all->chunk_end)
		return false;
	packet.frame = frame;
	packet.detail[FRAME_IN_CHUNK] = (uint32_t)(stored - all->chunk_start);
	buffer_append(&load->packets, &packet, sizeof packet);
	return true;
}

static herr_t
read_chunk(hid_t set, const hsize_t *start, uint32_t *skipped, void *bytes, size_t size)
{
#if H5_VERS_MAJOR >= 2
	return H5Dread_chunk2(set, H5P_DEFAULT, start, skipped, bytes, &size);
#else
	(void)size;
	return H5Dread_chunk(set, H5P_DEFAULT, start, skipped, bytes);
#endif
}

int
xpcs_chunk_append(struct frame_file *file, uint32_t index, const hsize_t corner[3],
                  struct buffer *bytes, struct stored_chunk *chunk, struct error *err)
{
	const struct stack *stack = stack_at(file, index);
	const struct storage *storage = &stack->storage;
	const int kept = keep_storage(file, storage, err);
	const hid_t set = kept < 0 ? -1 : open_stack(file, index, err);
	hsize_t start[4] = {corner[0], stack->channel}, size = 0;

	if (set < 0)
		return -1;
	memcpy(start + stack->rank - 2, corner + 1, 2 * sizeof *corner);
	if (H5Dget_chunk_storage_size(set, start, &size) < 0)
		size = 0;
	*chunk = (struct stored_chunk){(uint32_t)kept, 0, size};
	if (size == 0 ||
	    size > 2 * storage->depth * stack->tile[0] * stack->tile[1] * storage->type.width +
	                    4096)
		return 0;
	void *room = buffer_extend(bytes, size);
	if (room == NULL)
		return error_memory(err);
	/* A chunk that was never written has a size while HDF5 holds its fill values in a cache. */
	if (read_chunk(set, start, &chunk->skipped_filters, room, size) < 0) {
		bytes->size -= size;
		return 0;
	}
	chunk->skipped_filters &= (1U << STACK_FILTERS_MAX) - 1;
	return 1;
}

/* Append what holds the frame, and say which frames it holds: 1, 0 if it is lost, or -1. */
static int
append_stored(struct frame_file *file, uint32_t index, uint32_t frame, struct buffer *bytes,
              struct stored_chunk *chunk, struct error *err)
{
	struct stacks *all = file->state;
	const struct stack *stack = stack_at(file, index);
	const hsize_t start[4] = {frame, stack->channel},
		      corner[3] = {frame - frame % stack->storage.depth};
	hsize_t sizes[4] = {1, 1, 1, 1};

	if (stack->direct) {
		const int status = xpcs_chunk_append(file, index, corner, bytes, chunk, err);

		all->chunk_start = corner[0];
		all->chunk_end = corner[0] + stack->storage.depth;
		if (status != 0 || chunk->size == 0)
			return status;
	}
	const int64_t joined = xpcs_tiles_fetch(file, index, frame, bytes, err);
	const int storage = joined < 0 ? -1 : keep_storage(file, &stack->storage, err);
	*chunk = (struct stored_chunk){(uint32_t)storage, joined > 0 ? TILED : DECODED};
	all->chunk_start = frame;
	all->chunk_end = frame + (hsize_t)int_max(joined, 1);
	if (storage < 0 || joined > 0)
		return storage < 0 ? -1 : 1;
	const hid_t set = open_stack(file, index, err);
	void *room = buffer_extend(bytes, (size_t)file->info.rows * file->info.cols *
	                                          stack->storage.type.width);
	if (set < 0 || room == NULL)
		return set < 0 ? -1 : error_memory(err);
	sizes[stack->rank - 2] = file->info.rows;
	sizes[stack->rank - 1] = file->info.cols;
	if (hdf5_read_box(set, stack->memory_type, start, sizes, room) < 0)
		return hdf5_fail(set, stack->name, "a frame cannot be read", err);
	return 1;
}

static int
add_stored(struct frame_file *file, int64_t place, uint32_t index, uint32_t frame,
           struct frame_load *load, struct error *err)
{
	struct stacks *all = file->state;
	const size_t offset = load->bytes.size;
	struct stored_chunk chunk;
	const int status = append_stored(file, index, frame, &load->bytes, &chunk, err);

	all->chunk_serial++;
	all->chunk_stack = index;
	if (status <= 0) {
		all->chunk_end = all->chunk_start;
		return status < 0 ? -1 : xpcs_frame_load_add_lost(load, place, err);
	}
	const struct frame_packet packet = {place,
	                                    file,
	                                    offset,
	                                    load->bytes.size - offset,
	                                    false,
	                                    {chunk.storage, chunk.skipped_filters,
	                                     all->chunk_serial,
	                                     (uint32_t)(frame - all->chunk_start)}};
	const size_t pixels =
		(all->chunk_end - all->chunk_start) * file->info.rows * file->info.cols;

	buffer_append(&load->packets, &packet, sizeof packet);
	/* A compressed byte stands for about one event. */
	load->weight += pixels / 32 + size_min(packet.size, pixels / 4);
	return 1;
}

int
xpcs_stack_fetch(struct frame_file *file, int64_t frame, struct frame_load *load, struct error *err)
{
	struct stacks *all = file->state;
	const struct stretch *stretches = BUFFER_ITEMS(&all->stretches, struct stretch);
	const size_t count = BUFFER_COUNT(&all->stretches, struct stretch);

	load->in_chunk = false;
	while (all->next_stretch < count &&
	       stretches[all->next_stretch].start + stretches[all->next_stretch].count <= frame)
		all->next_stretch++;
	if (all->next_stretch == count || frame < stretches[all->next_stretch].start)
		return xpcs_frame_load_add_lost(load, frame, err);
	const struct stretch *stretch = &stretches[all->next_stretch];
	const uint32_t stored = stretch->offset + (uint32_t)(frame - stretch->start);

	if (!add_shared(file, frame, stretch->stack, stored, load) &&
	    add_stored(file, frame, stretch->stack, stored, load, err) < 0)
		return -1;
	load->in_chunk = stored + 1 < all->chunk_end && frame + 1 < stretch->start + stretch->count;
	return buffer_check(&load->packets, err) < 0 ? -1 : 1;
}

static const struct storage *
storage_of(const struct frame_packet *packet)
{
	return ((const struct stacks *)packet->file->state)->storages + packet->detail[STORAGE];
}

/* Bit planes give the events directly, with no image in between. */
static int
decode_planes(struct frame_decoder *decoder, const struct filter *filter, const char *chunk,
              size_t size, size_t raw_size, struct frame_events *events, struct error *err)
{
	struct buffer *planes = &decoder->stages[0];
	struct bitshuffle walk;
	uint32_t pixel = 0;
	ssize_t count;

	if (hdf5_bitshuffle_start(&walk, filter, chunk, size, raw_size, err) < 0)
		return -1;
	for (; (count = hdf5_bitshuffle_next(&walk, planes, err)) > 0; pixel += (uint32_t)count)
		xpcs_sparse_from_planes(cpu_level(), planes->data, walk.element_size, (size_t)count,
		                        pixel, events);
	if (count == 0)
		xpcs_sparse_from_values(cpu_level(), walk.at, walk.element_size, walk.elements_left,
		                        pixel, events);
	return (int)count;
}

const char *
xpcs_chunk_decode(struct frame_decoder *decoder, const struct frame_file *file,
                  struct stored_chunk chunk, const char *bytes, size_t raw_size, struct error *err)
{
	const struct storage *storage =
		((const struct stacks *)file->state)->storages + chunk.storage;

	for (size_t i = storage->filter_count; i-- > 0;) {
		if (chunk.skipped_filters >> i & 1)
			continue;
		char *raw = buffer_array(&decoder->stages[i], raw_size, 1);
		if ((raw == NULL ? error_memory(err)
		                 : hdf5_filter_decode(&storage->filters[i], bytes, chunk.size, raw,
		                                      raw_size, err)) < 0)
			return NULL;
		bytes = raw;
		chunk.size = raw_size;
	}
	if (chunk.size == raw_size)
		return bytes;
	error_set(err, "a chunk has %zu bytes, not %zu", chunk.size, raw_size);
	return NULL;
}

static size_t
frames_in(const struct frame_packet *packet, const char *bytes)
{
	return packet->detail[SKIPPED_FILTERS] == DECODED ? 1
	       : packet->detail[SKIPPED_FILTERS] == TILED ? xpcs_tiles_frames(bytes)
	                                                  : storage_of(packet)->depth;
}

static int
decode_chunk(struct frame_decoder *decoder, const struct frame_packet *packet, const char *bytes,
             struct frame_events *events, struct error *err)
{
	const struct storage *storage = storage_of(packet);
	const struct stored_chunk chunk = {packet->detail[STORAGE], packet->detail[SKIPPED_FILTERS],
	                                   packet->size};
	const size_t pixels = frames_in(packet, bytes) * packet->file->info.rows *
	                      packet->file->info.cols,
		     raw_size = pixels * storage->type.width;

	if (storage->filter_count == 1 && storage->filters[0].id == FILTER_BITSHUFFLE &&
	    chunk.skipped_filters == 0)
		return decode_planes(decoder, storage->filters, bytes, chunk.size, raw_size, events,
		                     err);
	bytes = chunk.skipped_filters == TILED
	                ? xpcs_tiles_join(decoder, packet->file, bytes, err)
	                : xpcs_chunk_decode(decoder, packet->file, chunk, bytes, raw_size, err);
	if (bytes == NULL)
		return -1;
	xpcs_sparse_from_values(cpu_level(), bytes, storage->type.width, pixels, 0, events);
	return 0;
}

/* The first of a chunk's events that is not before `pixel`. */
static size_t
find_event(const struct frame_events *chunk, size_t pixel)
{
	size_t low = 0, high = frame_event_count(chunk);

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (BUFFER_ITEMS(&chunk->pixels, uint32_t)[middle] < pixel)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A chunk of several frames is decoded once, and each frame takes its share of the events. */
static int
take_share(struct frame_decoder *decoder, const struct frame_packet *packet, const char *bytes,
           struct frame_events *events, struct error *err)
{
	const size_t pixels = (size_t)packet->file->info.rows * packet->file->info.cols;
	const size_t origin = packet->detail[FRAME_IN_CHUNK] * pixels;
	struct frame_events *chunk = &decoder->chunk;

	if (decoder->chunk_packet.file != packet->file ||
	    decoder->chunk_packet.detail[CHUNK_SERIAL] != packet->detail[CHUNK_SERIAL]) {
		chunk->pixels.size = chunk->values.size = 0;
		if (decode_chunk(decoder, packet, bytes, chunk, err) < 0 ||
		    buffer_check(&chunk->pixels, err) < 0 || buffer_check(&chunk->values, err) < 0)
			return -1;
		decoder->chunk_packet = *packet;
	}
	const size_t first = find_event(chunk, origin),
		     count = find_event(chunk, origin + pixels) - first;
	if (count == 0)
		return 0;
	const uint32_t *from = BUFFER_ITEMS(&chunk->pixels, uint32_t) + first;
	uint32_t *to = buffer_extend(&events->pixels, count * sizeof *to);

	for (size_t i = 0; to != NULL && i < count; i++)
		to[i] = from[i] - (uint32_t)origin;
	buffer_append(&events->values, BUFFER_ITEMS(&chunk->values, uint32_t) + first,
	              count * sizeof(uint32_t));
	return 0;
}

int
xpcs_stack_decode(struct frame_decoder *decoder, const struct frame_packet *packet,
                  const char *bytes, struct frame_events *events, struct error *err)
{
	const struct storage *storage = storage_of(packet);
	const size_t first = frame_event_count(events);
	const bool alone = frames_in(packet, bytes) == 1;

	if (alone)
		xpcs_frame_offer_bytes(events, packet->file, storage->type, packet->size);
	if ((alone ? decode_chunk : take_share)(decoder, packet, bytes, events, err) < 0)
		return -1;
	xpcs_frame_apply_limits(packet->file, storage->type, events, first);
	return 0;
}
