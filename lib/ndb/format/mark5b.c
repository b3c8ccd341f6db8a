#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "ndb/format/format.h"

#define SYNC_WORD 0xABADDEEDU

enum {
	HEADER_BYTES = 16,
	FRAME_BYTES = HEADER_BYTES + 10000,
	FRACTION_UNITS = 10000, /* in a second */
	SLOWEST_RATE = 25,      /* 2 Mbit/s; recorders run at this times a power of two */
	NUMBER_END = 1 << 15,
	HEADERS_SAMPLED = 64
};

struct header {
	int day, second, fraction, number; /* the day is the MJD modulo 1000 */
};

static int
crc_of(uint64_t time_code)
{
	int crc = 0;

	for (int bit = 47; bit >= 0; bit--)
		crc = (crc << 1 & 0xffff) ^
		      (crc >> 15 != ndb_bits(time_code, bit, bit) ? 0x8005 : 0);
	return crc;
}

static bool
read_header(struct ndb_recording *file, int64_t offset, struct header *header)
{
	const uint8_t *bytes = ndb_recording_view(file, offset, HEADER_BYTES);
	uint32_t word[4];

	if (bytes == NULL)
		return false;
	memcpy(word, bytes, sizeof word);
	*header = (struct header){
		ndb_from_bcd(ndb_bits(word[2], 31, 20)), ndb_from_bcd(ndb_bits(word[2], 19, 0)),
		ndb_from_bcd(ndb_bits(word[3], 31, 16)), ndb_bits(word[1], 14, 0)};
	const int crc = ndb_bits(word[3], 15, 0);
	return word[0] == SYNC_WORD && header->day >= 0 && header->fraction >= 0 &&
	       header->second >= 0 && header->second <= NDB_DAY_SECONDS &&
	       (crc == 0 || crc == crc_of((uint64_t)word[2] << 16 | word[3] >> 16));
}

static bool
recognise(struct ndb_recording *file)
{
	struct header header;

	return read_header(file, file->first, &header);
}

/* The fraction is cut to 0.1 ms, and some recorders leave it 0. */
static bool
fraction_fits(const struct header *header, int64_t rate, int slack)
{
	return header->number < rate &&
	       (header->fraction == 0 ||
	        llabs(header->fraction - (int64_t)header->number * FRACTION_UNITS / rate) <= slack);
}

/* Of headers from all over the file that have a fraction: 1 if most fit, -1 if not, 0 for none. */
static int
judge_rate(struct ndb_recording *file, int64_t rate, int slack)
{
	const int64_t frames = (file->size - file->first) / FRAME_BYTES;
	const int64_t samples = int_min(frames, HEADERS_SAMPLED);
	int tried = 0, fitting = 0;
	struct header header;

	for (int64_t i = 0; i < samples; i++)
		if (read_header(file, file->first + i * frames / samples * FRAME_BYTES, &header) &&
		    header.fraction != 0) {
			tried++;
			fitting += fraction_fits(&header, rate, slack);
		}
	return tried == 0 ? 0 : 4 * fitting > 3 * tried ? 1 : -1;
}

static bool
numbering(struct ndb_recording *file, int64_t offset, int64_t *second, int64_t *number)
{
	struct header header;

	if (!read_header(file, offset, &header))
		return false;
	*second = (int64_t)header.day * NDB_DAY_SECONDS + header.second;
	*number = header.number;
	return true;
}

static int
find_rate(struct ndb_recording *file, struct error *err)
{
	int candidates = 0;

	for (int64_t rate = SLOWEST_RATE; rate < NUMBER_END; rate *= 2)
		if (judge_rate(file, rate, 0) > 0) {
			file->rate = rate;
			candidates++;
		}
	return candidates == 1 ? 0 : ndb_guess_rate(file, FRAME_BYTES, numbering, err);
}

static int
prepare(struct ndb_recording *file, struct error *err)
{
	snprintf(file->source, sizeof file->source, "mark5b");
	file->near = file->settings.near;
	file->rate = file->settings.rate;
	file->needs_scan = true;
	if (file->near == 0)
		return error_set(err,
		                 "Mark 5B headers lack the thousands of the MJD; supply a date "
		                 "within a year of the recording with --near");
	if (file->rate == 0 && find_rate(file, err) < 0)
		return -1;
	if (judge_rate(file, file->rate, 1) < 0)
		return error_set(err,
		                 "the headers' fractions of a second contradict %" PRId64
		                 " frames a second; supply the true rate with --rate",
		                 file->rate);
	return 0;
}

static enum ndb_verdict
read_frame(struct ndb_recording *file, struct ndb_run *frame)
{
	struct header header;
	const bool ok = read_header(file, frame->offset, &header);

	frame->bytes = FRAME_BYTES;
	if (ok &&
	    ndb_recording_is_fill(file, frame->offset + HEADER_BYTES, FRAME_BYTES - HEADER_BYTES))
		return NDB_INVALID;
	if (!ok || !ndb_number_fits(file, frame, header.number, numbering) ||
	    !fraction_fits(&header, file->rate, 1))
		return NDB_JUNK;
	const int64_t mjd = file->near + (header.day - file->near % 1000 + 1500) % 1000 - 500;

	return ndb_number_frame(frame, ndb_midnight(mjd) + header.second, header.number,
	                        file->rate);
}

const struct ndb_format ndb_mark5b = {.reach = NDB_USUAL_REACH,
                                      .sync = {0, 4, "\xED\xDE\xAD\xAB"},
                                      .recognise = recognise,
                                      .prepare = prepare,
                                      .read = read_frame,
                                      .is_partial = ndb_holds_fill};
