#include "ndb/format/muser.h"

#include <stdio.h>
#include <stdlib.h>

#include "ndb/format/format.h"

#define SYNC_TEXT "UUUUUUUUUUUUUUUUUUUUUUUUUUUUUUUU"

enum {
	TOLERANCE_NS = 100000,
	CODE_CERTAIN_FROM = 1430409600, /* 2015-05-01 in Beijing, the later of two dates in use */
	CODES_TRIED = 32,
	OLD_BAND_STEP = 0x5555
};

static bool
read_stamp(uint64_t stamp, int64_t *time)
{
	const int second = ndb_bits(stamp, 31, 26), milli = ndb_bits(stamp, 25, 16);
	const int micro = ndb_bits(stamp, 15, 6), ticks = ndb_bits(stamp, 5, 0);
	const int year = 2000 + ndb_bits(stamp, 63, 52);
	int64_t minute;

	if (year >= 2199 || second > 60 || milli > 999 || micro > 999 ||
	    !ndb_posix_minute(year, ndb_bits(stamp, 51, 48), ndb_bits(stamp, 47, 43),
	                      ndb_bits(stamp, 42, 38), ndb_bits(stamp, 37, 32), &minute))
		return false;
	*time = (ndb_elapsed_seconds(minute - MUSER_ZONE_SECONDS) + second) * NDB_SECOND +
	        milli * 1000000 + micro * 1000 + (ticks < 50 ? 20 * ticks : 0);
	return true;
}

/* The header at `offset` and its time, or NULL. */
static const uint8_t *
header_at(struct ndb_recording *file, int array, int64_t offset, int64_t *time)
{
	const uint8_t *header = ndb_recording_view(file, offset, MUSER_HEADER_BYTES);

	if (header == NULL || memcmp(header, SYNC_TEXT, (size_t)muser_sync_bytes(array)) != 0 ||
	    !read_stamp(ndb_little(header + MUSER_STAMP_AT, 8), time))
		return NULL;
	return header;
}

/* A stuck sampler writes the sync bytes too, so a header inside a file needs another after it. */
static bool
recognise(struct ndb_recording *file)
{
	int64_t time;

	if (header_at(file, 1, file->first, &time) == NULL)
		return false;
	for (int array = 1; array <= 2; array++) {
		const int64_t bytes = muser_frame_bytes(array), next = file->first + bytes;

		if ((next <= file->size && next + MUSER_HEADER_BYTES > file->size) ||
		    header_at(file, 1, next, &time) != NULL ||
		    header_at(file, 1, next + bytes, &time) != NULL)
			return true;
	}
	return file->first == 0;
}

/* MUSER-I has a counter where MUSER-II has its last four sync bytes, so it may look the same. */
static int
find_array(struct ndb_recording *file)
{
	int64_t time;
	const uint8_t *header = header_at(file, 2, file->first, &time);

	if (header == NULL)
		return 1;
	if (ndb_little(header + MUSER_ARRAY_AT, 2) == MUSER_2_MARK)
		return 2;
	return header_at(file, 1, file->first + muser_frame_bytes(1), &time) != NULL ? 1 : 2;
}

/* MUSER-I gained its loop code early in 2015.  Until then, see whether the byte counts frames. */
static bool
has_code(struct ndb_recording *file)
{
	int64_t before = 0, time;
	int code_before = 0, steps = 0, counted = 0;

	for (int i = 0; i < CODES_TRIED; i++) {
		const uint8_t *header =
			header_at(file, 1, file->first + i * muser_frame_bytes(1), &time);

		if (header == NULL)
			continue;
		if (ndb_posix_seconds(time / NDB_SECOND) >= CODE_CERTAIN_FROM)
			return true;
		if (llabs(time - before - MUSER_PERIOD_NS) < MUSER_PERIOD_NS / 2) {
			steps++;
			counted += header[MUSER_1_CODE_AT] == (code_before + 1) % 8;
		}
		before = time;
		code_before = header[MUSER_1_CODE_AT];
	}
	return 2 * counted > steps;
}

static int
prepare(struct ndb_recording *file, struct error *err)
{
	(void)err;
	file->muser.array = find_array(file);
	file->muser.has_code = file->muser.array == 2 || has_code(file);
	file->needs_rescan = !file->muser.has_code;
	file->tolerance = TOLERANCE_NS;
	snprintf(file->source, sizeof file->source, "muser-%d", file->muser.array);
	return 0;
}

/* The band of the old frame that lies `step` frames away, in the file and in time; or NDB_NONE. */
static int64_t
old_band(struct ndb_recording *file, const struct ndb_run *frame, int step)
{
	const int64_t offset = frame->offset + step * frame->bytes;
	int64_t time;

	if (header_at(file, 1, offset, &time) == NULL ||
	    llabs(time - frame->start - step * MUSER_PERIOD_NS) >= MUSER_PERIOD_NS / 2)
		return NDB_NONE;
	const uint8_t *word = ndb_recording_view(file, offset + MUSER_1_OLD_BAND_AT, 2);
	if (word == NULL || ndb_little(word, 2) % OLD_BAND_STEP != 0)
		return NDB_NONE;
	return (int64_t)ndb_little(word, 2) / OLD_BAND_STEP;
}

/* Old frames carry no polarisation: each band has 0 and then 1, so a neighbour tells which. */
static enum ndb_verdict
read_old_loop(struct ndb_recording *file, struct ndb_run *frame)
{
	frame->band = old_band(file, frame, 0);
	if (frame->band == NDB_NONE)
		return NDB_JUNK;
	const int64_t before = old_band(file, frame, -1);
	const int64_t after = before == NDB_NONE ? old_band(file, frame, 1) : NDB_NONE;

	if (before != NDB_NONE)
		frame->pol = before == frame->band;
	else if (after != NDB_NONE)
		frame->pol = after != frame->band;
	else
		frame->bands = frame->pols = 0;
	return NDB_FRAME;
}

static enum ndb_verdict
read_frame(struct ndb_recording *file, struct ndb_run *frame)
{
	const int array = file->muser.array;
	const uint8_t *header = header_at(file, array, frame->offset, &frame->start);

	frame->bytes = muser_frame_bytes(array);
	frame->period = (struct ndb_ratio){MUSER_PERIOD_NS, 1};
	if (header == NULL)
		return NDB_JUNK;
	for (int band = 0; band < muser_bands(array); band++)
		if ((int)ndb_little(header + MUSER_BAND_AT, 2) == muser_band_word(array, band)) {
			frame->band = band;
			frame->pol = ndb_little(header + MUSER_POL_AT, 2) != MUSER_POL_0;
			return NDB_FRAME;
		}
	frame->bands = muser_bands(array);
	frame->pols = MUSER_POLS;
	if (!file->muser.has_code)
		return read_old_loop(file, frame);
	const int64_t code = array == 1 ? header[MUSER_1_CODE_AT]
	                                : (int64_t)ndb_little(header + MUSER_2_CODE_AT, 2);
	frame->band = code / MUSER_POLS;
	frame->pol = code % MUSER_POLS;
	return frame->band < frame->bands ? NDB_FRAME : NDB_JUNK;
}

const struct ndb_format ndb_muser = {.reach = NDB_USUAL_REACH,
                                     .sync = {0, 28, SYNC_TEXT},
                                     .recognise = recognise,
                                     .prepare = prepare,
                                     .read = read_frame};
