#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "ndb/format/format.h"

enum { WORDS = 5, LEGACY_BYTES = 16, HEADER_BYTES = 32, LENGTH_AT = 8, HEADERS_SURVEYED = 64 };
enum { FOLLOWERS = 16, STEP_MAX = 1024, SEARCHED_FRAME_MAX = 1 << 18 };

static bool
read_words(struct ndb_recording *file, int64_t offset, uint32_t word[WORDS])
{
	const uint8_t *header = ndb_recording_view(file, offset, WORDS * sizeof *word);

	if (header != NULL)
		memcpy(word, header, WORDS * sizeof *word);
	return header != NULL;
}

static bool
is_invalid(const uint32_t word[WORDS])
{
	return ndb_bits(word[0], 31, 31);
}

static bool
is_legacy(const uint32_t word[WORDS])
{
	return ndb_bits(word[0], 30, 30);
}

static int64_t
length_of(const uint32_t word[WORDS])
{
	return 8 * (int64_t)ndb_bits(word[2], 23, 0);
}

static int
station_of(const uint32_t word[WORDS])
{
	return ndb_bits(word[3], 15, 0);
}

/* Whether two valid headers agree in all that stays the same throughout a recording. */
static bool
same_layout(const uint32_t a[WORDS], const uint32_t b[WORDS])
{
	return is_legacy(a) == is_legacy(b) && a[2] == b[2] && station_of(a) == station_of(b) &&
	       ndb_bits(a[3], 31, 26) == ndb_bits(b[3], 31, 26);
}

static bool
may_be_header(const uint32_t word[WORDS])
{
	const bool constant = word[0] == word[1] && word[1] == word[2]; /* as fill is */

	return !constant && length_of(word) > (is_legacy(word) ? LEGACY_BYTES : HEADER_BYTES) &&
	       (is_invalid(word) || (ndb_bits(word[2], 31, 29) <= 1 && !ndb_bits(word[1], 31, 30)));
}

/* Whether `next` is the header of another frame of the same recording, at about the same time. */
static bool
may_follow(const uint32_t last[WORDS], const uint32_t next[WORDS])
{
	const int seconds = ndb_bits(next[0], 29, 0) - ndb_bits(last[0], 29, 0);
	const int frames = ndb_bits(next[1], 23, 0) - ndb_bits(last[1], 23, 0);

	return same_layout(last, next) && ndb_bits(last[1], 31, 24) == ndb_bits(next[1], 31, 24) &&
	       (seconds == 0 ? abs(frames) <= STEP_MAX && (frames != 0 || last[3] != next[3])
	                     : abs(seconds) == 1);
}

/* A header that a recorder made up for a lost frame has nothing true but its length. */
static bool
is_made_up(struct ndb_recording *file, int64_t offset, const uint32_t word[WORDS])
{
	return is_invalid(word) && ndb_recording_is_fill(file, offset + HEADER_BYTES, LEGACY_BYTES);
}

/*
 * In mid-file there are a million places to try, and tables of small numbers look like
 * headers of the year 2000.  So the date must be later, and most of the next headers must agree.
 */
static bool
is_confirmed(struct ndb_recording *file, const uint32_t first[WORDS])
{
	const int64_t bytes = length_of(first);
	uint32_t last[WORDS], next[WORDS];
	int seen = 0, agreeing = 0;

	if (bytes > SEARCHED_FRAME_MAX)
		return false;
	bool has_last = !is_made_up(file, file->first, first);
	if (has_last && ndb_bits(first[1], 29, 24) == 0 &&
	    ndb_bits(first[0], 29, 0) < 366 * NDB_DAY_SECONDS)
		return false;
	memcpy(last, first, sizeof last);
	for (int64_t at = file->first + bytes;
	     seen < FOLLOWERS && seen - agreeing <= FOLLOWERS / 4 && read_words(file, at, next);
	     at += bytes, seen++) {
		if (length_of(next) != bytes || is_made_up(file, at, next)) {
			agreeing += length_of(next) == bytes ||
			            (agreeing > 0 && ndb_recording_is_fill(file, at, LEGACY_BYTES));
			continue;
		}
		agreeing += !has_last || may_follow(last, next);
		memcpy(last, next, sizeof last);
		has_last = true;
	}
	return agreeing >= 2 && 4 * agreeing >= 3 * seen;
}

static bool
recognise(struct ndb_recording *file)
{
	uint32_t first[WORDS], next[WORDS];

	if (!read_words(file, file->first, first) || !may_be_header(first) ||
	    length_of(first) > file->size)
		return false;
	if (file->first > 0)
		return is_confirmed(file, first);
	const int64_t bytes = length_of(first);
	if (!read_words(file, bytes, next))
		return true;
	/* If the second header is damaged, try the third. */
	return length_of(next) == bytes ||
	       (read_words(file, 2 * bytes, next) && same_layout(first, next));
}

/* With no sync word, a header may be anywhere. */
static int64_t
search(struct ndb_recording *file, int64_t from, int64_t limit)
{
	return from < int_min(limit, file->size) ? from : -1;
}

/* Keep the first valid header as the model for all. */
static int
find_model(struct ndb_recording *file, struct error *err)
{
	uint32_t *model = file->vdif;
	int64_t at = file->first;

	read_words(file, at, model);
	const int64_t bytes = length_of(model);
	while (is_invalid(model) || length_of(model) != bytes)
		if (!read_words(file, at += bytes, model))
			return error_set(err, "every VDIF frame is marked invalid");
	return 0;
}

/* VDIF has no sync word, so headers that often disagree cannot be told from noise. */
static int
check_consistency(struct ndb_recording *file, struct error *err)
{
	const int64_t bytes = length_of(file->vdif);
	int valid = 0, odd = 0;
	int64_t first_odd = 0;
	uint32_t word[WORDS];

	for (int64_t at = file->first;
	     at < file->first + HEADERS_SURVEYED * bytes && read_words(file, at, word);
	     at += bytes) {
		if (is_invalid(word) || length_of(word) != bytes)
			continue;
		valid++;
		if (!same_layout(word, file->vdif) && odd++ == 0)
			first_odd = at;
	}
	if (odd < 2 || 4 * odd <= valid)
		return 0;
	return error_set(err,
	                 "byte %" PRId64
	                 ": damaged VDIF: %d of the first %d headers differ from the "
	                 "first in station or sample layout; if it mixes stations, split it",
	                 first_odd, odd, valid);
}

/* Extended data versions 1 and 3 state the bandwidth.  0 unless that gives a whole frame rate. */
static int64_t
stated_rate(const uint32_t word[WORDS])
{
	const int version = is_legacy(word) ? 0 : ndb_bits(word[4], 31, 24);
	const int64_t unit = ndb_bits(word[4], 23, 23) ? 1000000 : 1000;
	const int64_t payload_bits = 8 * (length_of(word) - HEADER_BYTES);

	if ((version != 1 && version != 3) || payload_bits <= 0)
		return 0;
	/* A hertz takes two real samples, or the two halves of a complex one. */
	const ndb_wide bit_rate =
		(ndb_wide)2 * ndb_bits(word[4], 22, 0) * unit * (ndb_bits(word[3], 30, 26) + 1)
		<< ndb_bits(word[2], 28, 24);
	if (bit_rate % payload_bits != 0 || bit_rate / payload_bits > NDB_RATE_MAX)
		return 0;
	return (int64_t)(bit_rate / payload_bits);
}

static bool
numbering(struct ndb_recording *file, int64_t offset, int64_t *second, int64_t *number)
{
	uint32_t word[WORDS];

	if (!read_words(file, offset, word) || is_invalid(word) || !same_layout(word, file->vdif))
		return false;
	*second = ndb_bits(word[0], 29, 0);
	*number = ndb_bits(word[1], 23, 0);
	return true;
}

/* Version 1 may mean the rate of real samples, which makes the stated rate twice the truth. */
static bool
may_state_double(const uint32_t word[WORDS])
{
	return ndb_bits(word[4], 31, 24) == 1;
}

static int
find_rate(struct ndb_recording *file, struct error *err)
{
	const int64_t stated = stated_rate(file->vdif), bytes = length_of(file->vdif);

	if (stated == 0)
		return ndb_guess_rate(file, bytes, numbering, err);
	if (may_state_double(file->vdif) && ndb_guess_rate(file, bytes, numbering, err) == 0 &&
	    2 * file->rate <= stated)
		file->rate = stated / 2;
	else
		file->rate = stated;
	file->rate_guessed = file->rate != stated;
	return 0;
}

/*
 * A --rate that was meant for other files of a folder must not retime this one.  It replaces
 * the headers' rate only if the frame numbers match it, or are too high for the headers' rate.
 */
static int
take_given_rate(struct ndb_recording *file, struct error *err)
{
	const int64_t given = file->settings.rate, stated = stated_rate(file->vdif);

	if (stated != 0 && given != stated &&
	    !(may_state_double(file->vdif) && given == stated / 2)) {
		const bool ended = ndb_guess_rate(file, length_of(file->vdif), numbering, err) == 0;

		if (file->rate <= stated && !(ended && file->rate == given))
			return error_set(err,
			                 "the headers state %" PRId64
			                 " frames a second, not %" PRId64
			                 "; index this file without --rate",
			                 stated, given);
	}
	file->rate = given;
	file->rate_guessed = file->needs_rescan = false;
	return 0;
}

static int
prepare(struct ndb_recording *file, struct error *err)
{
	if (find_model(file, err) < 0 || check_consistency(file, err) < 0)
		return -1;
	const int station = station_of(file->vdif);

	if (isalpha(station >> 8) && isalnum(station & 0xff))
		snprintf(file->source, sizeof file->source, "vdif-%c%c", station >> 8,
		         station & 0xff);
	else
		snprintf(file->source, sizeof file->source, "vdif-%d", station);
	file->sync = (struct ndb_sync){.offset = LENGTH_AT, .size = 3};
	memcpy(file->sync.bytes, &file->vdif[2], file->sync.size);
	file->needs_scan = true;
	return file->settings.rate > 0 ? take_given_rate(file, err) : find_rate(file, err);
}

static enum ndb_verdict
read_frame(struct ndb_recording *file, struct ndb_run *frame)
{
	uint32_t word[WORDS];
	int64_t epoch;

	frame->bytes = length_of(file->vdif);
	if (!read_words(file, frame->offset, word) || length_of(word) != frame->bytes)
		return NDB_JUNK;
	if (is_invalid(word))
		return NDB_INVALID;
	const int half_years = ndb_bits(word[1], 29, 24), number = ndb_bits(word[1], 23, 0);
	if (!same_layout(word, file->vdif) || !ndb_number_fits(file, frame, number, numbering) ||
	    !ndb_posix_minute(2000 + half_years / 2, 1 + half_years % 2 * 6, 1, 0, 0, &epoch))
		return NDB_JUNK;
	const int seconds = ndb_bits(word[0], 29, 0);
	const int64_t second = file->settings.posix_seconds ? ndb_elapsed_seconds(epoch + seconds)
	                                                    : ndb_elapsed_seconds(epoch) + seconds;
	frame->thread = ndb_bits(word[3], 25, 16);
	return ndb_number_frame(frame, second, number, file->rate);
}

const struct ndb_format ndb_vdif = {.reach = NDB_USUAL_REACH,
                                    .search = search,
                                    .recognise = recognise,
                                    .prepare = prepare,
                                    .read = read_frame};
