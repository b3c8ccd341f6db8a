/* Mark 4: 8 to 64 tracks side by side, one in each bit of a word, and a header on every track. */
#include <inttypes.h>
#include <stdio.h>

#include "ndb/format/format.h"

enum {
	FRAME_WORDS = 20000,
	HEADER_WORDS = 160,
	SYNC_AT = 64,
	SYNC_WORDS = 32,
	TIME_AT = 96,
	WORD_BYTES_MAX = 8,
	CRC_POLYNOMIAL = 0x180F,
	SHORTEST_PERIOD_NS =
		1250000, /* 16 Mbit/s on a track; the others are twice the one before */
	LONGEST_PERIOD_NS = 128 * SHORTEST_PERIOD_NS,
	HEADERS_SAMPLED = 64,
	STEPS_TRUSTED = 4 /* fewer steps between frames may all span a loss */
};

static bool
has_sync(const uint8_t *header, int64_t word_bytes)
{
	for (int64_t i = SYNC_AT * word_bytes; i < TIME_AT * word_bytes; i++)
		if (header[i] != 0xFF)
			return false;
	return true;
}

/* The last 64 bits of the header, from the first track whose checksum is right. */
static bool
read_time_code(struct ndb_recording *file, int64_t offset, int64_t word_bytes, uint64_t *code)
{
	const uint8_t *header =
		ndb_recording_view(file, offset, (size_t)(HEADER_WORDS * word_bytes));

	if (header == NULL || !has_sync(header, word_bytes))
		return false;
	for (int track = 0; track < 8; track++) {
		unsigned rest = 0;

		*code = 0;
		for (int64_t i = 0; i < HEADER_WORDS; i++) {
			const unsigned bit = header[i * word_bytes] >> track & 1U;

			*code = *code << 1 | bit;
			rest = (rest << 1 | bit) ^ (rest >> 11 ? CRC_POLYNOMIAL : 0);
		}
		if (rest == 0 && ndb_from_bcd(ndb_bits(*code, 63, 48)) >= 0)
			return true;
	}
	return false;
}

/* The header has only the last digit of the year. */
static bool
time_in_year(uint64_t code, int year, int64_t *time)
{
	const int hour = ndb_from_bcd(ndb_bits(code, 47, 40)),
		  minute = ndb_from_bcd(ndb_bits(code, 39, 32));
	const int second = ndb_from_bcd(ndb_bits(code, 31, 24)),
		  milli = ndb_from_bcd(ndb_bits(code, 23, 12));
	int64_t posix;

	if (hour < 0 || minute < 0 || second < 0 || second > 60 || milli < 0 || milli % 5 == 4 ||
	    year < 1970 || year >= 2199 ||
	    !ndb_posix_year_minute(year, ndb_from_bcd(ndb_bits(code, 59, 48)), hour, minute,
	                           &posix))
		return false;
	/* The milliseconds are cut from a multiple of 1.25. */
	*time = (ndb_elapsed_seconds(posix) + second) * NDB_SECOND + milli * 1000000 +
	        milli % 5 * 250000;
	return true;
}

static bool
read_time(struct ndb_recording *file, int64_t offset, int64_t *time)
{
	const int near_year = (int)(1970 + (double)(file->near - NDB_MJD_OF_1970) / 365.2425);
	uint64_t code;

	return read_time_code(file, offset, file->mark4.word_bytes, &code) &&
	       time_in_year(code,
	                    near_year + (ndb_bits(code, 63, 60) - near_year % 10 + 15) % 10 - 5,
	                    time);
}

static bool
starts_at(struct ndb_recording *file, int64_t offset, int64_t word_bytes)
{
	uint64_t code;
	int64_t time;

	file->mark4.word_bytes = word_bytes;
	return read_time_code(file, offset, word_bytes, &code) && time_in_year(code, 2000, &time);
}

static bool
recognise(struct ndb_recording *file)
{
	for (int64_t word_bytes = WORD_BYTES_MAX; word_bytes >= 1; word_bytes /= 2)
		if (starts_at(file, file->first, word_bytes))
			return true;
	return false;
}

/* The first bytes of the sync words. */
static struct ndb_sync
sync_of(int64_t word_bytes)
{
	struct ndb_sync sync = {.offset = SYNC_AT * word_bytes, .size = SYNC_WORDS};

	memset(sync.bytes, 0xFF, sync.size);
	return sync;
}

static int64_t
search(struct ndb_recording *file, int64_t from, int64_t limit)
{
	for (int64_t word_bytes = WORD_BYTES_MAX; word_bytes >= 1; word_bytes /= 2) {
		file->sync = sync_of(word_bytes);
		for (int64_t at = from; (at = ndb_recording_search(file, at, limit)) >= 0; at++)
			if (starts_at(file, at, word_bytes))
				return at;
	}
	return -1;
}

/* The shortest step in time between neighbours in the file, or 0; and how many were seen. */
static int64_t
shortest_step(struct ndb_recording *file, int *steps)
{
	int64_t shortest = 0, before = -1, time;

	for (int64_t i = 0; i < HEADERS_SAMPLED; i++) {
		if (!read_time(file, file->first + i * FRAME_WORDS * file->mark4.word_bytes, &time))
			time = -1;
		if (before >= 0 && time > before) {
			shortest = *steps > 0 ? int_min(shortest, time - before) : time - before;
			++*steps;
		}
		before = time;
	}
	return shortest;
}

static int
find_period(struct ndb_recording *file, struct error *err)
{
	const int64_t given = file->settings.rate;
	int steps = 0;
	const int64_t step = shortest_step(file, &steps);
	const int64_t period = given > 0 ? NDB_SECOND / given : step;

	if (period <= 0 || period > LONGEST_PERIOD_NS || LONGEST_PERIOD_NS % period != 0 ||
	    period % SHORTEST_PERIOD_NS != 0)
		return error_set(err, "%s; supply a --rate of 800, 400, 200, 100, 50 or 25",
		                 given > 0 ? "Mark 4 has no such rate"
		                           : "the Mark 4 headers give no frame rate");
	if (step % period != 0 || (steps >= STEPS_TRUSTED && step != period))
		return error_set(err,
		                 "its frames are %g ms apart, which contradicts --rate %" PRId64,
		                 (double)step / 1e6, given);
	file->mark4.period = period;
	file->rate = NDB_SECOND % period == 0 ? NDB_SECOND / period : 0;
	file->needs_rescan = steps < STEPS_TRUSTED;
	if (given == 0 && steps < STEPS_TRUSTED)
		snprintf(file->remark, sizeof file->remark,
		         "taking %g frames a second, from only %d frames; if some between them "
		         "were lost, supply --rate",
		         1e9 / (double)period, steps + 1);
	return 0;
}

static int
prepare(struct ndb_recording *file, struct error *err)
{
	snprintf(file->source, sizeof file->source, "mark4");
	file->sync = sync_of(file->mark4.word_bytes);
	file->near = file->settings.near;
	file->needs_scan = true;
	if (file->near == 0)
		return error_set(err, "Mark 4 headers lack the decade; supply a date within a year "
		                      "of the recording with --near");
	return find_period(file, err);
}

static enum ndb_verdict
read_frame(struct ndb_recording *file, struct ndb_run *frame)
{
	const int64_t header_bytes = HEADER_WORDS * file->mark4.word_bytes;

	frame->bytes = FRAME_WORDS * file->mark4.word_bytes;
	frame->period = (struct ndb_ratio){file->mark4.period, 1};
	if (!read_time(file, frame->offset, &frame->start))
		return NDB_JUNK;
	return ndb_recording_is_fill(file, frame->offset + header_bytes,
	                             frame->bytes - header_bytes)
	               ? NDB_INVALID
	               : NDB_FRAME;
}

const struct ndb_format ndb_mark4 = {.reach = NDB_USUAL_REACH,
                                     .search = search,
                                     .recognise = recognise,
                                     .prepare = prepare,
                                     .read = read_frame,
                                     .is_partial = ndb_holds_fill};
