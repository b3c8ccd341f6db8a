/* Frames of any format but HDF5.  Read as a file and as a pipe, they must give the same events. */
#include <stdlib.h>

#include "base/hash.h"
#include "fuzz.h"
#include "xpcs/frames/frames.h"

enum { FRAMES_MAX = 300 }; /* eight bytes may stand for millions of empty frames */

static int
digest_frame(const struct xpcs_frames_info *info, const struct frame_load *load,
             struct frame_decoder *decoder, uint64_t *digest)
{
	const struct frame_packet *packets = BUFFER_ITEMS(&load->packets, struct frame_packet);
	struct frame_events events = {0};
	struct error err;
	int status = 1;

	for (size_t i = 0; status > 0 && i < BUFFER_COUNT(&load->packets, struct frame_packet); i++)
		if (packets[i].file != NULL &&
		    xpcs_frames_decode(decoder, load, &packets[i], &events, &err) < 0)
			status = -1;
	for (size_t i = 0; status > 0 && i < frame_event_count(&events); i++)
		if (BUFFER_ITEMS(&events.pixels, uint32_t)[i] >= info->rows * info->cols)
			abort();
	if (status > 0) {
		*digest = hash_bytes(*digest + 1, events.pixels.data, events.pixels.size);
		*digest = hash_bytes(*digest, events.values.data, events.values.size);
	}
	xpcs_frame_events_free(&events);
	return status;
}

/* Whether the file could be read to its end. */
static bool
digest_file(const char *path, bool sequential, uint64_t *digest)
{
	struct error err;
	struct frame_series *series = xpcs_frames_open(
		(struct paths){&path, 1},
		&(struct frames_options){
			.sequential = sequential, .period_s = 1, .usual_shape = {4, 5}},
		&err);
	struct frame_decoder decoder = {0};
	struct frame_load load = {0};
	int status = series != NULL ? 1 : -1;

	for (int64_t frame = 0; status > 0 && frame < FRAMES_MAX; frame++) {
		xpcs_frame_load_clear(&load);
		status = xpcs_frames_fetch(series, frame, &load, &err);
		if (status > 0)
			status = digest_frame(xpcs_frames_info(series), &load, &decoder, digest);
		else if (status == 0)
			status = xpcs_frames_finish(series, frame, &err);
	}
	xpcs_frame_decoder_free(&decoder);
	xpcs_frame_load_free(&load);
	xpcs_frames_close(series);
	return status == 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file("run", data, size);
	uint64_t as_file = 0, as_pipe = 0;

	if (memmem(data, size, "\211HDF", 4) != NULL)
		return 0;
	const bool sound = digest_file(path, false, &as_file);
	if (sound != digest_file(path, true, &as_pipe) || (sound && as_file != as_pipe))
		abort();
	return 0;
}
