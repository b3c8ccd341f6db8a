/* Beams of the Long Wavelength Array. */
#include <stdio.h>

#include "ndb/format/format.h"

#define SYNC_WORD 0xDEC0DE5CU

enum {
	HEADER_BYTES = 32,
	SAMPLES = 4096,
	TICKS_A_SECOND = 196000000,
	TICK_NUM = 250, /* a tick is 250/49 ns */
	TICK_DEN = 49
};

/* A file has frequencies only if each tuning keeps its centre, and both have one width. */
static void
note_tuning(struct ndb_recording *file, int64_t band, uint64_t word, int64_t decimation)
{
	int64_t *centres = file->tuning_hz;
	const int64_t centre = (int64_t)((word * TICKS_A_SECOND + (1U << 31)) >> 32);
	const int64_t half_width = TICKS_A_SECOND / 2 / decimation;

	if (band < 1 || band > 2 || centre == 0 ||
	    (centres[band - 1] != 0 && centres[band - 1] != centre) ||
	    (file->high_hz > 0 && file->high_hz != int_max(centres[0], centres[1]) + half_width)) {
		centres[0] = centres[1] = NDB_NONE;
		file->low_hz = file->high_hz = 0;
		return;
	}
	const int64_t other = centres[2 - band] > 0 ? centres[2 - band] : centre;

	centres[band - 1] = centre;
	file->low_hz = int_max(int_min(centre, other) - half_width, 0);
	file->high_hz = int_max(centre, other) + half_width;
}

static enum ndb_verdict
read_frame(struct ndb_recording *file, struct ndb_run *frame)
{
	const uint8_t *header = ndb_recording_view(file, frame->offset, HEADER_BYTES);

	if (header == NULL || ndb_big(header, 4) != SYNC_WORD)
		return NDB_JUNK;
	const uint8_t id = header[4];
	const int64_t decimation = (int64_t)ndb_big(header + 12, 2);
	const uint64_t ticks = ndb_big(header + 16, 8) - ndb_big(header + 14, 2);
	const int64_t second = ndb_elapsed_seconds((int64_t)(ticks / TICKS_A_SECOND));

	frame->bytes = HEADER_BYTES + (ndb_bits(id, 6, 6) ? 2 * SAMPLES : SAMPLES);
	frame->period = (struct ndb_ratio){SAMPLES * decimation * TICK_NUM, TICK_DEN};
	frame->thread = id;
	frame->band = ndb_bits(id, 5, 3);
	frame->pol = ndb_bits(id, 7, 7);
	if (decimation == 0 ||
	    !ndb_run_set_start(frame, ((ndb_wide)second * TICKS_A_SECOND + ticks % TICKS_A_SECOND) *
	                                      TICK_NUM))
		return NDB_JUNK;
	note_tuning(file, frame->band, ndb_big(header + 24, 4), decimation);
	return NDB_FRAME;
}

/* The LWA's other formats have the same sync word, but other lengths. */
static bool
recognise(struct ndb_recording *file)
{
	struct ndb_run frame, next;

	if (ndb_recording_read(file, file->first, &frame) != NDB_FRAME)
		return false;
	const int64_t second = file->first + frame.bytes;
	return second + HEADER_BYTES > file->size ||
	       ndb_recording_read(file, second, &next) == NDB_FRAME ||
	       ndb_recording_read(file, second + frame.bytes, &next) == NDB_FRAME;
}

static int
prepare(struct ndb_recording *file, struct error *err)
{
	(void)err;
	file->has_threads = true;
	snprintf(file->source, sizeof file->source, "lwa-drx");
	return 0;
}

const struct ndb_format ndb_drx = {.reach = NDB_USUAL_REACH,
                                   .sync = {0, 4, "\xDE\xC0\xDE\x5C"},
                                   .recognise = recognise,
                                   .prepare = prepare,
                                   .read = read_frame};
