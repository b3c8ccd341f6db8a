/* Reading frames by a user's description. */
#include <math.h>
#include <stdio.h>

#include "ndb/format/format.h"

/* A field that the format lacks reads as 0. */
static bool
read_field(struct ndb_recording *file, int64_t header, const struct ndb_field *field,
           uint64_t *value)
{
	*value = 0;
	if (field->size == 0)
		return true;
	const uint8_t *bytes = ndb_recording_view(file, header + field->offset, field->size);
	if (bytes == NULL)
		return false;
	*value = field->big_endian ? ndb_big(bytes, field->size) : ndb_little(bytes, field->size);
	*value = *value << (63 - field->high) >> (63 - field->high + field->low);
	return true;
}

/* Add a part of the time to *ticks, which are 1 / den ns. */
static bool
add_part(const struct ndb_field *field, uint64_t value, int64_t den, ndb_wide *ticks)
{
	const ndb_wide unit = (ndb_wide)field->unit.num * (den / field->unit.den);
	ndb_wide whole = value, part;

	if (field->real) {
		double real;

		memcpy(&real, &value, sizeof real);
		if (!(real >= 0 && real < 0x1p64))
			return false;
		whole = (uint64_t)real;
		*ticks += (ndb_wide)round((real - floor(real)) * (double)unit);
	}
	if (__builtin_mul_overflow(whole, unit, &part) || part >> 120 != 0)
		return false;
	*ticks += part;
	return true;
}

static bool
read_time(struct ndb_recording *file, struct ndb_run *frame)
{
	const struct ndb_description *format = &file->described;
	const ndb_wide second = (ndb_wide)NDB_SECOND * format->period.den;
	ndb_wide ticks = (ndb_wide)format->epoch_nanoseconds * format->period.den;
	uint64_t value;

	for (size_t i = 0; i < format->time_fields; i++)
		if (!read_field(file, frame->offset, &format->time[i], &value) ||
		    !add_part(&format->time[i], value, format->period.den, &ticks))
			return false;
	if (ticks / second > INT64_C(1) << 40)
		return false;
	const int64_t seconds = (int64_t)(ticks / second);
	const int64_t elapsed =
		format->counts_leap_seconds
			? format->epoch_seconds + seconds
			: ndb_elapsed_seconds(ndb_posix_seconds(format->epoch_seconds) + seconds);

	return ndb_run_set_start(frame, elapsed * second + ticks % second);
}

static bool
read_labels(struct ndb_recording *file, struct ndb_run *frame)
{
	const struct ndb_description *format = &file->described;
	uint64_t thread, band, pol, code;

	if (!read_field(file, frame->offset, &format->thread, &thread) ||
	    !read_field(file, frame->offset, &format->band, &band) ||
	    !read_field(file, frame->offset, &format->pol, &pol) ||
	    !read_field(file, frame->offset, &format->code, &code) ||
	    (thread | band | pol | code) > INT32_MAX)
		return false;
	frame->thread = (int64_t)thread;
	frame->bands = format->bands;
	frame->pols = format->pols;
	if (format->code.size > 0) {
		band = code / (uint64_t)format->pols;
		pol = code % (uint64_t)format->pols;
	}
	if (format->band.size > 0 || format->bands > 0)
		frame->band = (int64_t)band;
	if (format->pol.size > 0 || format->pols > 0)
		frame->pol = (int64_t)pol;
	return true;
}

static enum ndb_verdict
read_frame(struct ndb_recording *file, struct ndb_run *frame)
{
	const struct ndb_description *format = &file->described;
	const struct ndb_sync *sync = &format->sync;
	const uint8_t *bytes =
		ndb_recording_view(file, frame->offset + sync->offset, sync->size + !sync->size);
	uint64_t invalid;

	frame->stride = frame->bytes = format->frame_bytes;
	frame->period = format->period;
	if (bytes == NULL || memcmp(bytes, sync->bytes, sync->size) != 0 ||
	    !read_field(file, frame->offset, &format->invalid, &invalid))
		return NDB_JUNK;
	if (invalid != 0)
		return NDB_INVALID;
	return read_time(file, frame) && read_labels(file, frame) && ndb_run_is_valid(frame)
	               ? NDB_FRAME
	               : NDB_JUNK;
}

static bool
recognise(struct ndb_recording *file)
{
	(void)file;
	return true; /* the user says so */
}

static int
prepare(struct ndb_recording *file, struct error *err)
{
	struct ndb_description *format = &file->described;

	if (ndb_description_parse(file->settings.description, format, err) < 0)
		return -1;
	snprintf(file->source, sizeof file->source, "%s", format->source);
	file->first = file->preamble = format->skip_bytes;
	file->sync = format->sync;
	file->tolerance = format->tolerance;
	file->has_threads = format->thread.size > 0;
	file->needs_scan = format->invalid.size > 0;
	return 0;
}

const struct ndb_format ndb_described = {
	.recognise = recognise, .prepare = prepare, .read = read_frame};
