/* APS IMM: frames back to back, each a header of 1024 bytes and a sparse or raw payload. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/frames/clock.h"
#include "xpcs/frames/format.h"
#include "xpcs/frames/sparse.h"

enum {
	HEADER_BYTES = 1024,
	AT_COMPRESSION = 4,
	AT_ROWS = 108,
	AT_COLS = 112,
	AT_WIDTH = 116,
	AT_KINETICS = 120,
	AT_ELAPSED = 128,
	AT_PRESET = 136,
	AT_ELEMENTS = 152,
	AT_COUNTER = 160,
	AT_VERSION = 616,
	COMPRESSION_SPARSE = 6,
	FIRST_VERSION_WITH_WIDTH = 11,
	SIDE_MAX = 65535
};

struct header {
	uint32_t rows, cols, width, elements;
	bool sparse, kinetics;
	struct frame_mark mark;
	double exposure_s;
};

struct entry {
	int64_t frame;
	uint64_t offset; /* of the payload */
	uint32_t elements;
	uint16_t width;
	bool sparse;
};

struct imm {
	struct frame_clock clock;
	int64_t timed;       /* in a pipe, the frame at which the period is next estimated */
	struct entry latest; /* its frame is -1 before the first header */
	bool pending;        /* in a pipe, the latest payload is still to be read */
	struct buffer index; /* of struct entry, for a seekable file */
	size_t next;
};

static uint32_t
word_at(const char *bytes, size_t offset)
{
	uint32_t word;

	memcpy(&word, bytes + offset, sizeof word);
	return word;
}

static bool
parse_header(const char *bytes, struct header *header)
{
	const bool modern = (int32_t)word_at(bytes, AT_VERSION) >= FIRST_VERSION_WITH_WIDTH;
	const uint32_t compression = modern ? word_at(bytes, AT_COMPRESSION) : 0;

	*header = (struct header){
		.rows = word_at(bytes, AT_ROWS),
		.cols = word_at(bytes, AT_COLS),
		.width = modern ? word_at(bytes, AT_WIDTH) : 2,
		.mark.counter = word_at(bytes, AT_COUNTER),
		.sparse = compression == COMPRESSION_SPARSE,
		.kinetics = word_at(bytes, AT_KINETICS) != 0,
	};
	header->elements =
		header->sparse ? word_at(bytes, AT_ELEMENTS) : header->rows * header->cols;
	memcpy(&header->mark.stamp_s, bytes + AT_ELAPSED, sizeof(double));
	memcpy(&header->exposure_s, bytes + AT_PRESET, sizeof(double));
	return header->rows > 0 && header->rows <= SIDE_MAX && header->cols > 0 &&
	       header->cols <= SIDE_MAX && header->rows * header->cols <= XPCS_PIXELS_MAX &&
	       header->elements <= XPCS_PIXELS_MAX && (header->width == 2 || header->width == 4) &&
	       (header->sparse || compression == 0);
}

static bool
imm_recognise(const struct frame_file *file, const char *start, size_t size)
{
	struct header header;

	(void)file;
	return size >= HEADER_BYTES && parse_header(start, &header);
}

static size_t
payload_size(const struct entry *entry)
{
	return (size_t)entry->elements * (entry->width + (entry->sparse ? sizeof(uint32_t) : 0));
}

/* Read the mark of the frame whose header stands at `offset`: 1, 0 if there is none, or -1. */
static int
peek_mark(struct frame_file *file, uint64_t offset, struct frame_mark *mark, struct error *err)
{
	char bytes[HEADER_BYTES];
	struct header header;

	if (file->seekable) {
		if (offset + HEADER_BYTES > (uint64_t)io_size(file->in.fd))
			return 0;
		if (io_read_at(file->in.fd, bytes, sizeof bytes, offset, file->path, err) < 0)
			return -1;
	} else {
		const size_t skip = offset - file->in.offset;
		const ssize_t seen =
			xpcs_frame_want(&file->in, file->options, skip + HEADER_BYTES, err);

		if (seen < (ssize_t)(skip + HEADER_BYTES))
			return seen < 0 ? -1 : 0;
		memcpy(bytes, input_bytes(&file->in) + skip, sizeof bytes);
	}
	const bool sound = parse_header(bytes, &header);
	*mark = header.mark;
	return sound;
}

/* Check the header that stands at `offset`, and make its frame the latest. */
static int
take_header(struct frame_file *file, const char *bytes, uint64_t offset, struct error *err)
{
	struct imm *imm = file->state;
	struct frame_mark next;
	struct header header;
	const char *fault = NULL;

	if (!parse_header(bytes, &header))
		fault = "no IMM header where the next frame should start; the file is damaged";
	else if (header.kinetics)
		fault = "CCD kinetics mode, which is not supported";
	else if (header.rows != file->info.rows || header.cols != file->info.cols)
		fault = "the frame's shape differs from the first one's";
	if (fault != NULL)
		return error_set(err, "%s: byte %" PRIu64 ": %s", file->in.name, offset, fault);
	struct entry *entry = &imm->latest;
	*entry = (struct entry){0, offset + HEADER_BYTES, header.elements, (uint16_t)header.width,
	                        header.sparse};
	const int peeked =
		xpcs_clock_needs_next(&imm->clock, header.mark)
			? peek_mark(file, entry->offset + payload_size(entry), &next, err)
			: 0;
	if (peeked < 0)
		return -1;
	entry->frame =
		xpcs_clock_add(&imm->clock, header.mark, peeked ? &next : NULL, file->in.name, err);
	return entry->frame < 0 ? -1 : 0;
}

static int
report_cut(const struct frame_file *file, int64_t frame, struct error *err)
{
	return error_set(err, "%s: ends in the middle of frame %" PRId64 "; the file is cut short",
	                 file->in.name, frame);
}

static int
build_index(struct frame_file *file, struct error *err)
{
	struct imm *imm = file->state;
	const uint64_t size = (uint64_t)io_size(file->in.fd);
	char bytes[HEADER_BYTES];

	for (uint64_t offset = 0; offset < size;) {
		if (size - offset < HEADER_BYTES)
			return report_cut(file, imm->latest.frame + 1, err);
		if (io_read_at(file->in.fd, bytes, sizeof bytes, offset, file->path, err) < 0 ||
		    take_header(file, bytes, offset, err) < 0)
			return -1;
		offset = imm->latest.offset + payload_size(&imm->latest);
		if (offset > size)
			return report_cut(file, imm->latest.frame, err);
		buffer_append(&imm->index, &imm->latest, sizeof imm->latest);
	}
	file->info.count = imm->latest.frame + 1;
	if (imm->clock.counts || imm->latest.frame == 0) {
		file->first_number = imm->clock.first_counter;
		file->last_number = imm->clock.last_counter;
	}
	file->info.period_s = xpcs_clock_period(&imm->clock.stamps, file->path);
	return buffer_check(&imm->index, err);
}

static int
imm_open(struct frame_file *file, struct error *err)
{
	struct imm *imm = file->state = memory_zeros(1, sizeof *imm, err);
	struct header header;

	if (imm == NULL)
		return -1;
	imm->latest.frame = -1;
	parse_header(input_bytes(&file->in), &header);
	file->info.rows = header.rows;
	file->info.cols = header.cols;
	file->info.exposure_s =
		header.exposure_s > 0 && isfinite(header.exposure_s) ? header.exposure_s : NAN;
	return file->seekable ? build_index(file, err) : 0;
}

/* `payload` is NULL to leave the reading to the decoder. */
static int
add_packet(const struct frame_file *file, const struct entry *entry, int64_t frame,
           const char *payload, struct frame_load *load, struct error *err)
{
	const struct frame_packet packet = {frame,           file,
	                                    entry->offset,   payload_size(entry),
	                                    payload == NULL, {entry->width, entry->sparse}};

	if (entry->frame > frame)
		return xpcs_frame_load_add_lost(load, frame, err);
	void *room = xpcs_frame_load_add(load, packet,
	                                 entry->sparse ? entry->elements : entry->elements / 4);
	if (room == NULL)
		return error_memory(err);
	if (payload != NULL)
		memcpy(room, payload, packet.size);
	return 1;
}

/* Read on until `frame`, or one after it, lies whole in the window: 1, 0 at the end, or -1. */
static int
read_up_to(struct frame_file *file, int64_t frame, struct error *err)
{
	struct imm *imm = file->state;
	struct input *in = &file->in;

	while (imm->latest.frame < frame) {
		if (imm->pending)
			input_consume(in, payload_size(&imm->latest));
		imm->pending = false;
		ssize_t seen = xpcs_frame_want(in, file->options, HEADER_BYTES, err);
		if (seen == 0)
			file->info.count = imm->latest.frame + 1;
		if (seen < HEADER_BYTES)
			return seen <= 0 ? (int)seen : report_cut(file, imm->latest.frame + 1, err);
		if (take_header(file, input_bytes(in), in->offset, err) < 0)
			return -1;
		input_consume(in, HEADER_BYTES);
		seen = xpcs_frame_want(in, file->options, payload_size(&imm->latest), err);
		if (seen < (ssize_t)payload_size(&imm->latest))
			return seen < 0 ? -1 : report_cut(file, imm->latest.frame, err);
		imm->pending = true;
		if (imm->latest.frame >= imm->timed) {
			file->info.period_s = xpcs_clock_period(&imm->clock.stamps, NULL);
			imm->timed = imm->latest.frame + imm->latest.frame / 64;
		}
	}
	return 1;
}

static int
imm_fetch(struct frame_file *file, int64_t frame, struct frame_load *load, struct error *err)
{
	struct imm *imm = file->state;
	const struct entry *index = BUFFER_ITEMS(&imm->index, struct entry);

	if (!file->seekable) {
		const int status = read_up_to(file, frame, err);

		return status <= 0 ? status
		                   : add_packet(file, &imm->latest, frame, input_bytes(&file->in),
		                                load, err);
	}
	while (index[imm->next].frame < frame)
		imm->next++;
	return add_packet(file, &index[imm->next], frame, NULL, load, err);
}

static int
compare_frame_to_entry(const void *key, const void *item)
{
	const int64_t frame = *(const int64_t *)key;
	const struct entry *entry = item;

	return (frame > entry->frame) - (frame < entry->frame);
}

static bool
imm_is_lost(const struct frame_file *file, int64_t frame)
{
	const struct imm *imm = file->state;

	return bsearch(&frame, imm->index.data, BUFFER_COUNT(&imm->index, struct entry),
	               sizeof(struct entry), compare_frame_to_entry) == NULL;
}

static int
imm_finish(struct frame_file *file, int64_t end, struct error *err)
{
	struct imm *imm = file->state;

	(void)end;
	(void)err;
	imm->next = 0;
	if (!file->seekable)
		file->info.period_s = xpcs_clock_period(&imm->clock.stamps, file->in.name);
	return 0;
}

static int
imm_decode(struct frame_decoder *decoder, const struct frame_packet *packet, const char *bytes,
           struct frame_events *events, struct error *err)
{
	if (packet->detail[1])
		return xpcs_frame_decode_sparse(decoder, packet, bytes, events, err);
	char *image = buffer_array(&decoder->stages[0], packet->size, 1);
	if (image == NULL)
		return error_memory(err);
	if (xpcs_frame_packet_read(decoder, packet, bytes, 0, image, packet->size, err) < 0)
		return -1;
	xpcs_frame_offer_bytes(
		events, packet->file,
		(struct image_type){.kind = IMAGE_UNSIGNED, .width = packet->detail[0]},
		packet->size);
	xpcs_sparse_from_values(cpu_level(), image, packet->detail[0],
	                        packet->size / packet->detail[0], 0, events);
	return 0;
}

static void
imm_close(struct frame_file *file)
{
	struct imm *imm = file->state;

	buffer_free(&imm->index);
	buffer_free(&imm->clock.stamps);
	free(imm);
}

const struct frame_format xpcs_imm_format = {"IMM",      FRAME_STREAMS, imm_recognise,
                                             imm_open,   imm_fetch,     imm_finish,
                                             imm_decode, imm_close,     .is_lost = imm_is_lost};
