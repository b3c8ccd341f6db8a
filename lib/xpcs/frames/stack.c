/*
 * HDF5 frame stacks.  Where each frame is one chunk, the chunks are fetched as
 * they are stored and decoded in the threads; all else is left to H5Dread().
 */
#include "xpcs/frames/stack.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "image/formats/hdf5_filters.h"
#include "xpcs/frames/sparse.h"

enum { FILTERS_MAX = 2, CHUNK_CACHE_BYTES = 512 << 20, CHUNK_CACHE_SLOTS = 12421 };

static const uint32_t NO_FILTERS = UINT32_MAX; /* as a chunk's mask of skipped filters */

struct stack {
	const char *name;
	int rank;
	hsize_t frames, channel;
	hid_t type; /* in memory */
	size_t width;
	uint32_t flagged_from; /* the type's maximum; the negative values lie above it */
	bool direct;
	hsize_t chunk[4];
	struct filter filters[FILTERS_MAX];
	size_t filter_count;
};

/* Frames that follow each other both in time and in one stack. */
struct stretch {
	int64_t start, count;
	uint32_t stack;
	hsize_t offset;
};

struct stacks {
	struct buffer names, stacks, stretches;
	size_t next_stretch;
	hid_t h5, set; /* -1 while closed */
	uint32_t open_stack;
};

static int
choose_type(hid_t stored, struct stack *stack, bool *real, struct error *err)
{
	const hid_t types[2][3] = {{H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32},
	                           {H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32}};
	const H5T_class_t class = H5Tget_class(stored);

	if (class != H5T_INTEGER && class != H5T_FLOAT)
		return error_set(err, "does not hold numbers");
	*real = class == H5T_FLOAT;
	const bool is_signed = !*real && H5Tget_sign(stored) == H5T_SGN_2;
	stack->width = *real || H5Tget_size(stored) > 2 ? 4 : H5Tget_size(stored) == 2 ? 2 : 1;
	stack->type = *real ? H5T_NATIVE_FLOAT : types[is_signed][stack->width / 2];
	stack->flagged_from = UINT32_MAX >> (32 - 8 * stack->width + is_signed);
	stack->direct = H5Tequal(stored, stack->type) > 0;
	return 0;
}

static void
study_storage(hid_t creation, const struct xpcs_frames_info *info, struct stack *stack)
{
	const int filters = H5Pget_nfilters(creation), rank = stack->rank;
	const hsize_t *chunk = stack->chunk;

	const bool chunked = H5Pget_layout(creation) == H5D_CHUNKED &&
	                     H5Pget_chunk(creation, rank, stack->chunk) == rank;
	stack->direct &= chunked && rank > 2 && filters <= FILTERS_MAX && chunk[0] == 1 &&
	                 chunk[rank - 3] == 1 && chunk[rank - 2] == info->rows &&
	                 chunk[rank - 1] == info->cols;
	for (int i = 0; stack->direct && i < filters; i++) {
		struct filter *filter = &stack->filters[stack->filter_count++];
		unsigned parameters[8], flags;
		size_t count = COUNT_OF(parameters);
		const int id = H5Pget_filter2(creation, (unsigned)i, &flags, &count, parameters, 0,
		                              NULL, NULL);

		/* Every stage must have the frame's size, so only a shuffle may come before another
		 * filter. */
		stack->direct = hdf5_filter_describe(filter, id, count, parameters) &&
		                (i == filters - 1 || id == FILTER_SHUFFLE) &&
		                (id != FILTER_BITSHUFFLE || filter->element_size == stack->width);
	}
}

static int
study_shape(const struct hdf5_shape *shape, struct frame_file *file, struct stack *stack,
            struct error *err)
{
	struct xpcs_frames_info *info = &file->info;
	const int64_t channel = file->options->channel;

	if (shape->rank < 2 || shape->rank > 4)
		return error_set(err, "has %d axes, not frames, rows and columns", shape->rank);
	const hsize_t rows = shape->sizes[shape->rank - 2], cols = shape->sizes[shape->rank - 1];
	const hsize_t channels = shape->rank == 4 ? shape->sizes[1] : 1;

	stack->rank = shape->rank;
	stack->frames = shape->rank > 2 ? shape->sizes[0] : 1;
	stack->channel = channel > 0 ? (hsize_t)channel - 1 : 0;
	if (rows == 0 || cols == 0 || cols > XPCS_PIXELS_MAX / rows ||
	    stack->frames > XPCS_FRAMES_MAX)
		return error_set(err, "has no pixels, or over %d pixels or frames",
		                 XPCS_PIXELS_MAX);
	if (stack->channel >= channels || (channel == 0 && channels > 1))
		return error_misuse(err, "has %llu channels; choose one, from 1, with --channel",
		                    (unsigned long long)channels);
	if (info->rows > 0 && (rows != info->rows || cols != info->cols))
		return error_set(
			err,
			"has frames of %llu x %llu, but earlier ones are %" PRIu32 " x %" PRIu32,
			(unsigned long long)rows, (unsigned long long)cols, info->rows, info->cols);
	info->rows = (uint32_t)rows;
	info->cols = (uint32_t)cols;
	return 0;
}

static void
add_frame(struct stacks *all, int64_t frame, uint32_t stack, hsize_t offset)
{
	const size_t count = BUFFER_COUNT(&all->stretches, struct stretch);
	struct stretch *last =
		count > 0 ? BUFFER_ITEMS(&all->stretches, struct stretch) + count - 1 : NULL;

	if (last != NULL && last->stack == stack && last->start + last->count == frame &&
	    last->offset + (hsize_t)last->count == offset)
		last->count++;
	else
		buffer_append(&all->stretches, &(struct stretch){frame, 1, stack, offset},
		              sizeof(struct stretch));
}

/* A master and the data file that it links to hold the same frames. */
static void
identify_holder(struct frame_file *file, hid_t set)
{
	char path[PATH_MAX];

	if (H5Fget_name(set, path, sizeof path) > 0)
		stat(path, &file->holder);
}

/* Give the stack's frames their places in time, after those that the file has so far. */
static int
place_frames(struct frame_file *file, hid_t set, const struct stack *stack, struct error *err)
{
	struct stacks *all = file->state;
	const uint32_t index = (uint32_t)BUFFER_COUNT(&all->stacks, struct stack);
	bool *covered = memory_zeros(stack->frames, sizeof *covered, err);

	if (covered == NULL || xpcs_sources_check(set, &file->info.fingerprint, covered, err) < 0) {
		free(covered);
		return -1;
	}
	file->info.fingerprint =
		hash_int(hash_text(file->info.fingerprint, stack->name), (int64_t)stack->channel);
	if (index == 0)
		identify_holder(file, set);
	int64_t *numbers = xpcs_nexus_frame_numbers(all->h5, stack->name, stack->frames);
	const int64_t first = numbers != NULL ? numbers[0] : xpcs_nexus_first_number(set);
	int64_t start = file->info.count;

	if (index == 0)
		file->first_number = first;
	else if (file->first_number >= 0 && first - file->first_number > start)
		start = first - file->first_number;
	for (hsize_t i = 0; i < stack->frames; i++) {
		const int64_t frame = start + (numbers != NULL ? numbers[i] - first : (int64_t)i);

		if (covered[i])
			add_frame(all, frame, index, i);
		file->info.count = frame + 1;
	}
	file->last_number = file->first_number + file->info.count - 1;
	free(numbers);
	free(covered);
	buffer_append(&all->stacks, stack, sizeof *stack);
	return all->stacks.failed || all->stretches.failed ? error_memory(err) : 0;
}

static int
add_stack(struct frame_file *file, const char *name, struct error *err)
{
	const struct stacks *all = file->state;
	struct stack stack = {.name = name};
	struct hdf5_shape shape;
	bool real = false;

	if (hdf5_shape_of(all->h5, name, &shape, err) < 0)
		return -1;
	const hid_t set = H5Dopen2(all->h5, name, H5P_DEFAULT);
	const hid_t type = H5Dget_type(set), creation = H5Dget_create_plist(set);
	int status = study_shape(&shape, file, &stack, err) < 0
	                     ? -1
	                     : choose_type(type, &stack, &real, err);

	if (status == 0 && all->stacks.size > 0 && real != file->info.real)
		status = error_set(err, "mixes counts and floats with the data sets before it");
	if (status == 0) {
		file->info.real = real;
		study_storage(creation, &file->info, &stack);
		status = place_frames(file, set, &stack, err);
	} else {
		error_prepend(err, "%s: %s", file->path, name);
	}
	H5Pclose(creation);
	H5Tclose(type);
	H5Dclose(set);
	return status;
}

static void
let_go(struct stacks *all)
{
	if (all->set >= 0)
		H5Dclose(all->set);
	if (all->h5 >= 0)
		H5Fclose(all->h5);
	all->set = all->h5 = -1;
}

static int
stack_open(struct frame_file *file, struct error *err)
{
	struct stacks *all = file->state = memory_zeros(1, sizeof *all, err);

	if (all == NULL)
		return -1;
	all->set = -1;
	all->h5 = hdf5_open(file->path, err);
	file->info.count = 0;
	int status = all->h5 < 0 ? -1 : xpcs_nexus_find_stacks(all->h5, file, &all->names, err);
	for (size_t at = 0; status == 0 && at < all->names.size;
	     at += strlen(all->names.data + at) + 1)
		status = add_stack(file, all->names.data + at, err);
	if (status == 0)
		status = xpcs_nexus_describe(all->h5, all->names.data, file, err);
	let_go(all);
	return status;
}

static const struct stack *
stack_at(const struct frame_file *file, uint32_t index)
{
	return BUFFER_ITEMS(&((const struct stacks *)file->state)->stacks, struct stack) + index;
}

static int
open_stack(struct frame_file *file, uint32_t index, struct error *err)
{
	struct stacks *all = file->state;

	hdf5_start();
	if (all->set >= 0 && all->open_stack == index)
		return 0;
	let_go(all);
	if ((all->h5 = hdf5_open(file->path, err)) < 0)
		return -1;
	/* A chunk that spans several frames should be decoded once, not once for each. */
	const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
	if (stack_at(file, index)->chunk[0] > 1)
		H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, CHUNK_CACHE_BYTES, 1);
	all->set = H5Dopen2(all->h5, stack_at(file, index)->name, access);
	all->open_stack = index;
	H5Pclose(access);
	return all->set < 0
	               ? hdf5_fail(all->h5, stack_at(file, index)->name, "cannot be opened", err)
	               : 0;
}

static herr_t
read_image(hid_t set, const struct stack *stack, const struct xpcs_frames_info *info,
           const hsize_t *start, void *image)
{
	hsize_t sizes[4] = {1, 1, 1, 1};

	sizes[stack->rank - 2] = info->rows;
	sizes[stack->rank - 1] = info->cols;
	const hid_t from = H5Dget_space(set), to = H5Screate_simple(stack->rank, sizes, NULL);
	H5Sselect_hyperslab(from, H5S_SELECT_SET, start, NULL, sizes, NULL);
	const herr_t status = H5Dread(set, stack->type, to, from, H5P_DEFAULT, image);
	const hid_t complaints = H5Eget_current_stack(); /* closing the spaces would clear them */
	H5Sclose(to);
	H5Sclose(from);
	H5Eset_current_stack(complaints);
	return status;
}

static int
stack_fetch(struct frame_file *file, int64_t frame, struct frame_load *load, struct error *err)
{
	struct stacks *all = file->state;
	const struct stretch *stretches = BUFFER_ITEMS(&all->stretches, struct stretch);
	const size_t count = BUFFER_COUNT(&all->stretches, struct stretch);
	const size_t pixels = (size_t)file->info.rows * file->info.cols;

	while (all->next_stretch < count &&
	       stretches[all->next_stretch].start + stretches[all->next_stretch].count <= frame)
		all->next_stretch++;
	if (all->next_stretch == count || frame < stretches[all->next_stretch].start)
		return xpcs_frame_load_add_lost(load, frame, err);
	const struct stretch *stretch = &stretches[all->next_stretch];
	const struct stack *stack = stack_at(file, stretch->stack);
	const hsize_t start[4] = {stretch->offset + (hsize_t)(frame - stretch->start),
	                          stack->channel};

	if (open_stack(file, stretch->stack, err) < 0)
		return -1;
	const size_t raw_size = pixels * stack->width;
	hsize_t stored = raw_size;
	if (stack->direct &&
	    (H5Dget_chunk_storage_size(all->set, start, &stored) < 0 || stored == 0))
		return xpcs_frame_load_add_lost(load, frame, err);
	const bool direct = stack->direct && stored <= 2 * raw_size + 4096;
	const struct frame_packet packet = {
		frame, file, 0, direct ? stored : raw_size, false, {stretch->stack, NO_FILTERS}};
	/* A compressed byte stands for about one event. */
	void *room = xpcs_frame_load_add(
		load, packet, pixels / 32 + (packet.size < pixels / 4 ? packet.size : pixels / 4));
	if (room == NULL)
		return error_memory(err);
	struct frame_packet *added =
		(struct frame_packet *)(void *)(load->packets.data + load->packets.size) - 1;
	if ((direct ? H5Dread_chunk(all->set, H5P_DEFAULT, start, &added->detail[1], room)
	            : read_image(all->set, stack, &file->info, start, room)) < 0)
		return hdf5_fail(all->h5, stack->name, "a frame cannot be read", err);
	return 1;
}

static int
stack_finish(struct frame_file *file, int64_t end, struct error *err)
{
	(void)end;
	(void)err;
	let_go(file->state);
	return 0;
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

static int
decode_chunk(struct frame_decoder *decoder, const struct frame_packet *packet, const char *bytes,
             struct frame_events *events, struct error *err)
{
	const struct stack *stack = stack_at(packet->file, packet->detail[0]);
	const size_t pixels = (size_t)packet->file->info.rows * packet->file->info.cols;
	const size_t raw_size = pixels * stack->width;
	size_t size = packet->size;

	for (size_t i = stack->filter_count; i-- > 0;) {
		if (packet->detail[1] >> i & 1)
			continue;
		if (i == 0 && stack->filters[0].id == FILTER_BITSHUFFLE)
			return decode_planes(decoder, stack->filters, bytes, size, raw_size, events,
			                     err);
		char *raw = buffer_array(&decoder->stages[i], raw_size, 1);
		if (raw == NULL)
			return error_memory(err);
		if (hdf5_filter_decode(&stack->filters[i], bytes, size, raw, raw_size, err) < 0)
			return -1;
		bytes = raw;
		size = raw_size;
	}
	if (size != raw_size)
		return error_set(err, "a chunk has %zu bytes, not %zu", size, raw_size);
	xpcs_sparse_from_values(cpu_level(), bytes, stack->width, pixels, 0, events);
	return 0;
}

static int
stack_decode(struct frame_decoder *decoder, const struct frame_packet *packet, const char *bytes,
             struct frame_events *events, struct error *err)
{
	const uint32_t flagged_from = stack_at(packet->file, packet->detail[0])->flagged_from;
	const size_t first = BUFFER_COUNT(&events->values, uint32_t);

	if (decode_chunk(decoder, packet, bytes, events, err) < 0)
		return -1;
	uint32_t *values = BUFFER_ITEMS(&events->values, uint32_t);
	const size_t end = BUFFER_COUNT(&events->values, uint32_t);
	if (packet->file->info.real)
		for (size_t i = first; i < end; i++)
			values[i] = isfinite(frame_real(values[i])) ? values[i] : FRAME_FLAGGED;
	else
		for (size_t i = first; i < end; i++)
			values[i] = values[i] < flagged_from ? values[i] : FRAME_FLAGGED;
	return 0;
}

static void
stack_close(struct frame_file *file)
{
	struct stacks *all = file->state;

	let_go(all);
	buffer_free(&all->names);
	buffer_free(&all->stacks);
	buffer_free(&all->stretches);
	free(all);
}

const struct frame_format xpcs_stack_format = {stack_open, stack_fetch, stack_finish, stack_decode,
                                               stack_close};
