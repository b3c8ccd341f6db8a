/* Packets: what the formats fetch, and the ways to decode them that several formats share. */
#include <inttypes.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/cpu.h"
#include "xpcs/frames/format.h"

/* An image that is stored in fewer bytes has few events. */
enum { PIXELS_PER_BYTE_MOST = 12 };

void *
xpcs_frame_load_add(struct frame_load *load, struct frame_packet packet, size_t weight)
{
	if (!packet.deferred)
		packet.offset = load->bytes.size;
	buffer_append(&load->packets, &packet, sizeof packet);
	load->weight += weight;
	return load->packets.failed
	               ? NULL
	               : buffer_extend(&load->bytes, packet.deferred ? 0 : packet.size);
}

int
xpcs_frame_load_add_lost(struct frame_load *load, int64_t frame, struct error *err)
{
	return xpcs_frame_load_add(load, (struct frame_packet){.frame = frame}, 0) == NULL
	               ? error_memory(err)
	               : 1;
}

int
xpcs_frame_packet_read(struct frame_decoder *decoder, const struct frame_packet *packet,
                       const char *bytes, size_t skip, void *to, size_t size, struct error *err)
{
	if (!packet->deferred) {
		memcpy(to, bytes + skip, size);
		return 0;
	}
	if (decoder->open_file != packet->file) {
		if (decoder->open_file != NULL)
			close(decoder->fd);
		decoder->fd = io_open(packet->file->path, err);
		decoder->open_file = decoder->fd < 0 ? NULL : packet->file;
	}
	return decoder->fd < 0 ? -1
	                       : io_read_at(decoder->fd, to, size, packet->offset + skip,
	                                    packet->file->path, err);
}

ALWAYS_INLINE void
widen_and_find_last_loop(const uint32_t *restrict pixels, const uint16_t *restrict narrow,
                         uint32_t *restrict values, size_t count, uint32_t *restrict last)
{
	uint32_t highest = 0;

	for (size_t i = 0; narrow != NULL && i < count; i++)
		values[i] = narrow[i];
	for (size_t i = 0; i < count; i++)
		highest = u32_max(highest, pixels[i]);
	*last = highest;
}

VECTORIZED(widen_and_find_last,
           (const uint32_t *pixels, const uint16_t *narrow, uint32_t *values, size_t count,
            uint32_t *last),
           (pixels, narrow, values, count, last))

int
xpcs_frame_decode_sparse(struct frame_decoder *decoder, const struct frame_packet *packet,
                         const char *bytes, struct frame_events *events, struct error *err)
{
	const struct xpcs_frames_info *info = &packet->file->info;
	const size_t width = packet->detail[0], count = packet->size / (width + sizeof(uint32_t));
	uint32_t *pixels = buffer_extend(&events->pixels, count * sizeof *pixels), last;
	uint32_t *values = buffer_extend(&events->values, count * sizeof *values);
	void *stored = width == 4 ? values : buffer_array(&decoder->stages[0], count, width);

	if (pixels == NULL || values == NULL || stored == NULL)
		return error_memory(err);
	if (xpcs_frame_packet_read(decoder, packet, bytes, 0, pixels, count * sizeof *pixels, err) <
	            0 ||
	    xpcs_frame_packet_read(decoder, packet, bytes, count * sizeof *pixels, stored,
	                           count * width, err) < 0)
		return -1;
	widen_and_find_last(pixels, width == 2 ? stored : NULL, values, count, &last);
	for (size_t i = 0; width == sizeof(double) && i < count; i++) {
		const float value = (float)((const double *)stored)[i];

		values[i] = isfinite(value) ? frame_bits(value) : FRAME_FLAGGED;
	}
	if (last >= info->rows * info->cols)
		return error_set(err,
		                 "pixel %" PRIu32 " is outside the %" PRIu32 " x %" PRIu32
		                 " frame; the file is damaged",
		                 last, info->rows, info->cols);
	return 0;
}

/* Give every pixel an event, in place; those that had none hold 0. */
static void
add_zeros(struct frame_events *events, size_t first, size_t pixel_count)
{
	size_t lit = frame_event_count(events) - first;
	const size_t more = (pixel_count - lit) * sizeof(uint32_t);

	if (buffer_extend(&events->pixels, more) == NULL ||
	    buffer_extend(&events->values, more) == NULL)
		return;
	uint32_t *pixels = BUFFER_ITEMS(&events->pixels, uint32_t) + first,
		 *values = BUFFER_ITEMS(&events->values, uint32_t) + first;
	for (size_t pixel = pixel_count; pixel-- > 0;) {
		values[pixel] = lit > 0 && pixels[lit - 1] == pixel ? values[--lit] : 0;
		pixels[pixel] = (uint32_t)pixel;
	}
}

/* The last count below the type's maximum, which is a flag. */
static uint32_t
highest_count(struct image_type type)
{
	return (UINT32_MAX >> (32 - 8 * size_min(type.width, 4) + (type.kind == IMAGE_SIGNED))) - 1;
}

void
xpcs_frame_offer_bytes(struct frame_events *events, const struct frame_file *file,
                       struct image_type type, size_t size)
{
	const size_t pixels = (size_t)file->info.rows * file->info.cols;

	if (events->takes_bytes && size >= pixels / PIXELS_PER_BYTE_MOST && !file->info.real &&
	    file->limits.least <= 0 && file->limits.dummy <= 0 &&
	    fmin(highest_count(type), file->limits.most) >= FRAME_BYTE_LIMIT)
		buffer_array(&events->bytes, pixels, 1);
}

void
xpcs_frame_apply_limits(const struct frame_file *file, struct image_type type,
                        struct frame_events *events, size_t first)
{
	const struct frame_limits limits = file->limits;
	const bool floats = type.kind == IMAGE_FLOAT;
	const uint32_t highest = highest_count(type);

	if (events->pixels.failed || events->values.failed)
		return;
	if (limits.least > 0 || limits.offset != 0)
		add_zeros(events, first, (size_t)file->info.rows * file->info.cols);
	uint32_t *values = BUFFER_ITEMS(&events->values, uint32_t);
	const size_t end = BUFFER_COUNT(&events->values, uint32_t);

	if (!file->info.real && limits.least <= 0 && limits.dummy <= 0) {
		const uint32_t most = (uint32_t)fmin(highest, limits.most);

		for (size_t i = first; i < end; i++)
			values[i] = values[i] <= most ? values[i] : FRAME_FLAGGED;
		return;
	}
	for (size_t i = first; i < end; i++) {
		const double stored = floats ? (double)frame_real(values[i]) : values[i];
		const float value = (float)((stored + limits.offset) * limits.scale);
		const bool valid =
			isfinite(value) && (floats || values[i] <= highest) &&
			stored >= limits.least && stored <= limits.most &&
			(limits.dummy == 0 || fabs(stored - limits.dummy) > limits.margin);

		values[i] = !valid            ? FRAME_FLAGGED
		            : file->info.real ? frame_bits(value)
		                              : values[i];
	}
}

static void
flag_rejected(const struct frame_file *file, int64_t frame, struct frame_events *events)
{
	const struct frame_rejection *all = BUFFER_ITEMS(&file->rejections, struct frame_rejection);
	const size_t count = BUFFER_COUNT(&file->rejections, struct frame_rejection);
	size_t at = 0;

	for (size_t end = count; at < end;) {
		const size_t middle = (at + end) / 2;

		if (all[middle].frame < frame)
			at = middle + 1;
		else
			end = middle;
	}
	for (; at < count && all[at].frame == frame; at++) {
		for (uint32_t pixel = all[at].first; pixel < all[at].end; pixel++) {
			buffer_append(&events->pixels, &pixel, sizeof pixel);
			buffer_append(&events->values, &(uint32_t){FRAME_FLAGGED},
			              sizeof(uint32_t));
		}
	}
}

int
xpcs_frames_decode(struct frame_decoder *decoder, const struct frame_load *load,
                   const struct frame_packet *packet, struct frame_events *events,
                   struct error *err)
{
	const struct frame_file *file = packet->file;

	if (file->format->decode(decoder, packet,
	                         packet->deferred ? NULL : load->bytes.data + packet->offset,
	                         events, err) < 0)
		return error_at(err, "%s: frame %" PRId64, io_name(file->path),
		                packet->frame - file->start);
	flag_rejected(file, packet->frame - file->start, events);
	return events->pixels.failed || events->values.failed || events->bytes.failed
	               ? error_memory(err)
	               : 0;
}

void
xpcs_frame_load_clear(struct frame_load *load)
{
	load->packets.size = load->bytes.size = load->weight = 0;
	load->in_chunk = false;
}

void
xpcs_frame_load_free(struct frame_load *load)
{
	buffer_free(&load->packets);
	buffer_free(&load->bytes);
}

void
xpcs_frame_events_free(struct frame_events *events)
{
	buffer_free(&events->pixels);
	buffer_free(&events->values);
	buffer_free(&events->bytes);
}

void
xpcs_frame_decoder_free(struct frame_decoder *decoder)
{
	if (decoder->open_file != NULL)
		close(decoder->fd);
	decoder->open_file = NULL;
	buffer_free(&decoder->stages[0]);
	buffer_free(&decoder->stages[1]);
	buffer_free(&decoder->joined);
	xpcs_frame_events_free(&decoder->chunk);
}
