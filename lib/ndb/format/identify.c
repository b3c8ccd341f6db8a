/* Finding the format of a file, and its first header. */
#include <stdio.h>

#include "ndb/format/format.h"

enum { BLANK_STEP = 32, BULK_READ_BYTES = 1 << 16 };

/* VDIF comes last, as it has no sync word and is known only by its consistency. */
static const struct ndb_format *const formats[] = {&ndb_muser, &ndb_mark5b,  &ndb_drx,
                                                   &ndb_guppi, &ndb_sigproc, &ndb_dada,
                                                   &ndb_mark4, &ndb_vdif};

static bool
starts_at(struct ndb_recording *file, const struct ndb_format *format, int64_t offset)
{
	file->format = format;
	file->first = offset;
	return format->recognise(file);
}

static bool
starts_within(struct ndb_recording *file, const struct ndb_format *format, int64_t from,
              int64_t limit)
{
	file->sync = format->sync;
	while ((from = (format->search != NULL ? format->search
	                                       : ndb_recording_search)(file, from, limit)) >= 0)
		if (starts_at(file, format, from++))
			return true;
	return false;
}

/* Step over fill and zeros, but not to their very end: a header may begin with such bytes. */
static int64_t
skip_blank(struct ndb_recording *file, int64_t from)
{
	const size_t read_ahead = file->read_ahead;

	file->read_ahead = BULK_READ_BYTES;
	while (ndb_recording_is_blank(file, from))
		from += BLANK_STEP;
	file->read_ahead = read_ahead;
	return from;
}

/* For a file that begins inside a frame, with a damaged one, or with fill. */
static bool
starts_later(struct ndb_recording *file)
{
	int64_t origin = 1; /* from which each format's reach counts */
	bool in_reach = true;

	for (int64_t from = origin; in_reach && from < file->size && !file->failed;
	     from += NDB_USUAL_REACH) {
		if (from - origin <= NDB_USUAL_REACH && ndb_recording_is_blank(file, from))
			origin = from = skip_blank(file, from);
		in_reach = false;
		for (size_t i = 0; i < COUNT_OF(formats); i++) {
			if (from - origin >= formats[i]->reach)
				continue;
			if (starts_within(file, formats[i], from, from + NDB_USUAL_REACH))
				return true;
			in_reach = true;
		}
	}
	return false;
}

static bool
find_format(struct ndb_recording *file)
{
	if (file->settings.description != NULL)
		return starts_at(file, &ndb_described, 0);
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (starts_at(file, formats[i], 0))
			return true;
	return starts_later(file);
}

int
ndb_recording_identify(struct ndb_recording *file, const struct ndb_settings *settings,
                       struct error *err)
{
	file->settings = *settings;
	if (!find_format(file))
		return ndb_recording_check(file, err);
	file->sync = file->format->sync;
	file->low_hz = file->high_hz = file->tuning_hz[0] = file->tuning_hz[1] = 0;
	const int status = file->format->prepare(file, err);
	if (ndb_recording_check(file, err) < 0)
		return -1;
	if (status < 0)
		return error_at(err, "%s", file->path);
	if (settings->source != NULL)
		snprintf(file->source, sizeof file->source, "%s", settings->source);
	return 1;
}
