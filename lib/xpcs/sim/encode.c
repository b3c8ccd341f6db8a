/* Written from the formats' descriptions and sharing nothing with the readers, which it tests. */
#include "xpcs/sim/encode.h"

#include <endian.h>
#include <lz4.h>
#include <zlib.h>

enum { VALUE_BYTES = sizeof(uint16_t) };

/* Offsets in the header of an IMM frame. */
enum {
	IMM_MODE = 0,
	IMM_COMPRESSION = 4,
	IMM_ROW_END = 88,
	IMM_COL_END = 96,
	IMM_ROW_BIN = 100,
	IMM_COL_BIN = 104,
	IMM_ROWS = 108,
	IMM_COLS = 112,
	IMM_BYTES = 116,
	IMM_ELAPSED = 128,
	IMM_PRESET = 136,
	IMM_ELEMENTS = 152,
	IMM_BUFFER_NUMBER = 160,
	IMM_VERSION = 616,
	IMM_TRAILER = 1012,
	IMM_HEADER = 1024
};

/* Bitshuffle's usual block, in values and in bytes. */
enum { BLOCK_VALUES = 4096, BLOCK_BYTES = BLOCK_VALUES * VALUE_BYTES };

static size_t
pixels_of(const struct sim_camera *camera)
{
	return (size_t)camera->rows * camera->cols;
}

static void
put_imm_header(const struct sim_camera *camera, const struct sim_frame *frame, struct buffer *bytes)
{
	const bool sparse = camera->format == SIM_IMM;
	const uint32_t fields[][2] = {
		{IMM_MODE, 2},
		{IMM_COMPRESSION, sparse ? 6 : 0},
		{IMM_ROW_END, camera->rows},
		{IMM_COL_END, camera->cols},
		{IMM_ROW_BIN, 1},
		{IMM_COL_BIN, 1},
		{IMM_ROWS, camera->rows},
		{IMM_COLS, camera->cols},
		{IMM_BYTES, VALUE_BYTES},
		{IMM_ELEMENTS, (uint32_t)(sparse ? frame->events : pixels_of(camera))},
		{IMM_BUFFER_NUMBER, frame->number},
		{IMM_VERSION, 12}};
	const double elapsed = frame->number * camera->period;
	char header[IMM_HEADER] = {0};

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		memcpy(header + fields[i][0], &fields[i][1], sizeof(uint32_t));
	memcpy(header + IMM_ELAPSED, &elapsed, sizeof elapsed);
	memcpy(header + IMM_PRESET, &camera->period, sizeof camera->period);
	memset(header + IMM_TRAILER, 0xff, IMM_HEADER - IMM_TRAILER);
	buffer_append(bytes, header, sizeof header);
}

static void
put_image(const struct sim_camera *camera, const struct sim_frame *frame, struct buffer *bytes)
{
	uint16_t *image = buffer_extend(bytes, pixels_of(camera) * VALUE_BYTES);

	if (image == NULL)
		return;
	memset(image, 0, pixels_of(camera) * VALUE_BYTES);
	for (size_t i = 0; i < frame->events; i++)
		image[frame->pixels[i]] = frame->counts[i];
}

static void
put_rigaku(const struct sim_frame *frame, struct buffer *bytes)
{
	uint64_t *words = buffer_array(bytes, frame->events, sizeof *words);

	for (size_t i = 0; words != NULL && i < frame->events; i++)
		words[i] = (uint64_t)frame->number << 40 | (uint64_t)frame->pixels[i] << 16 |
		           frame->counts[i];
}

static void
put_deflated(const struct buffer *image, struct buffer *bytes)
{
	uLongf size = compressBound(image->size);
	Bytef *room = buffer_reserve(bytes, size);

	if (room != NULL && compress2(room, &size, (const Bytef *)image->data, image->size,
	                              SIM_DEFLATE_LEVEL) == Z_OK)
		bytes->size = size;
	else
		bytes->failed = true;
}

static void
put_big_endian(struct buffer *bytes, uint32_t value)
{
	value = htobe32(value);
	buffer_append(bytes, &value, sizeof value);
}

/* Append the block of `count` pixels from `first`, taking its events from `event` on. */
static size_t
put_shuffled_block(const struct sim_frame *frame, size_t event, size_t first, size_t count,
                   struct buffer *bytes)
{
	uint8_t planes[BLOCK_BYTES] = {0};
	char packed[LZ4_COMPRESSBOUND(BLOCK_BYTES)];

	for (; event < frame->events && frame->pixels[event] < first + count; event++) {
		const size_t at = frame->pixels[event] - first;

		for (unsigned bits = frame->counts[event]; bits != 0; bits &= bits - 1)
			planes[(size_t)__builtin_ctz(bits) * (count / 8) + at / 8] |=
				(uint8_t)(1U << at % 8);
	}
	const int size = LZ4_compress_default((const char *)planes, packed,
	                                      (int)(count * VALUE_BYTES), sizeof packed);
	put_big_endian(bytes, (uint32_t)size);
	buffer_append(bytes, packed, (size_t)size);
	return event;
}

/* Bitshuffle and LZ4: blocks of a multiple of 8 pixels, then up to 7 pixels as they are. */
static void
put_shuffled(const struct sim_camera *camera, const struct sim_frame *frame, struct buffer *bytes)
{
	const size_t pixels = pixels_of(camera), shuffled = pixels / 8 * 8;
	uint16_t rest[8] = {0};
	size_t event = 0;

	put_big_endian(bytes, 0);
	put_big_endian(bytes, (uint32_t)(pixels * VALUE_BYTES));
	put_big_endian(bytes, BLOCK_BYTES);
	for (size_t first = 0; first < shuffled; first += BLOCK_VALUES) {
		const size_t left = shuffled - first;

		event = put_shuffled_block(frame, event, first,
		                           left < BLOCK_VALUES ? left : BLOCK_VALUES, bytes);
	}
	for (; event < frame->events; event++)
		rest[frame->pixels[event] - shuffled] = frame->counts[event];
	buffer_append(bytes, rest, (pixels - shuffled) * VALUE_BYTES);
}

int
xpcs_sim_encode(const struct sim_camera *camera, const struct sim_frame *frame,
                struct buffer *bytes, struct buffer *scratch, struct error *err)
{
	bytes->size = scratch->size = 0;
	switch (camera->format) {
	case SIM_IMM:
		put_imm_header(camera, frame, bytes);
		buffer_append(bytes, frame->pixels, frame->events * sizeof *frame->pixels);
		buffer_append(bytes, frame->counts, frame->events * sizeof *frame->counts);
		break;
	case SIM_IMM_RAW:
		put_imm_header(camera, frame, bytes);
		put_image(camera, frame, bytes);
		break;
	case SIM_RIGAKU:
		put_rigaku(frame, bytes);
		break;
	case SIM_HDF5:
		put_image(camera, frame, bytes);
		break;
	case SIM_HDF5_DEFLATE:
		put_image(camera, frame, scratch);
		put_deflated(scratch, bytes);
		break;
	case SIM_EIGER:
		put_shuffled(camera, frame, bytes);
		break;
	}
	return buffer_check(scratch, err) < 0 ? -1 : buffer_check(bytes, err);
}
