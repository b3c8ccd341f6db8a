#include "ndb/query/extract.h"

#include <stdio.h>

#include "base/hash.h"
#include "ndb/format/format.h"
#include "ndb/query/channels.h"

enum { COPY_BYTES = 1 << 20 };

struct channel {
	struct ndb_channel name;
	struct ndb_frame latest;
};

static const char *
path_of(const struct ndb_frame *frame)
{
	return frame->file->record.entry.path;
}

/* Write `size` bytes from the frame's start on; or, given a hash, chain them onto that. */
static int
pass_bytes(struct ndb_extract *extract, const struct ndb_frame *frame, int64_t size, uint64_t *hash,
           struct error *err)
{
	for (int64_t done = 0; done < size; done += COPY_BYTES) {
		const size_t part = (size_t)int_min(size - done, COPY_BYTES);
		const uint8_t *bytes = ndb_verify_view(extract->verifier, frame->file,
		                                       frame->alone.offset + done, part, err);

		if (bytes == NULL ||
		    (hash == NULL && output_write(extract->out, bytes, part, err) < 0))
			return -1;
		if (hash != NULL)
			*hash = hash_bytes(*hash, bytes, part);
	}
	return 0;
}

/* For frames of one thread and time: 1 if `size` bytes are equal, 0 if one file has both, or -1. */
static int
is_repeat(struct ndb_extract *extract, const struct ndb_frame *a, const struct ndb_frame *b,
          int64_t size, struct error *err)
{
	uint64_t one = 0, other = 0;

	if (pass_bytes(extract, a, size, &one, err) < 0 ||
	    pass_bytes(extract, b, size, &other, err) < 0)
		return -1;
	if (one == other || a->file == b->file)
		return one == other;
	return error_set(err,
	                 "%s and %s hold different data for %s; choose with --frequency or "
	                 "--target, or index them under different names with --source",
	                 path_of(a), path_of(b), ndb_time_format(b->alone.start).text);
}

static bool
have_same_setup(const struct ndb_slice *a, const struct ndb_slice *b)
{
	const struct ndb_entry *one = &a->frame.file->record.entry,
			       *other = &b->frame.file->record.entry;

	return ndb_frames_agree(&a->run, &b->run, NDB_TIME_END) &&
	       one->facts.low_hz == other->facts.low_hz &&
	       one->facts.high_hz == other->facts.high_hz &&
	       strcmp(one->target, other->target) == 0;
}

static void
skip_to(struct ndb_slice *slice, int64_t index)
{
	slice->index = index;
	slice->frame.alone = ndb_run_frame(&slice->run, index);
}

/* Drop from `slice` what `last` has already.  One header cannot describe a gap between them. */
static int
join(struct ndb_extract *extract, struct ndb_slice last, struct ndb_slice *slice, struct error *err)
{
	const int64_t due = ndb_run_time(&last.run, last.end),
		      slack = ndb_half_period(&last.run) - 1;
	const int64_t start = slice->frame.alone.start;
	const int64_t fresh =
		int_clamp(ndb_run_index(&slice->run, due - slack), slice->index, slice->end);

	if (!have_same_setup(&last, slice))
		return error_set(err,
		                 "%s and %s differ in sampling, band, beam or target, so one "
		                 "header cannot describe both; narrow the query",
		                 path_of(&last.frame), path_of(&slice->frame));
	if (start > due + slack)
		return error_set(err,
		                 "%s: no samples from %s until this file begins at %s, and the "
		                 "format cannot show a gap; extract each side alone",
		                 path_of(&slice->frame), ndb_time_format(due).text,
		                 ndb_time_format(start).text);
	skip_to(&last, ndb_run_index(&last.run, start - slack));
	const int64_t shared = int_min(fresh - slice->index, last.run.count - last.index);
	if (is_repeat(extract, &last.frame, &slice->frame,
	              int_min(shared * last.run.bytes, COPY_BYTES), err) < 0)
		return -1;
	extract->repeats += fresh - slice->index;
	skip_to(slice, fresh);
	return 0;
}

static int
add_samples(struct ndb_extract *extract, struct ndb_slice *slice, struct error *err)
{
	const size_t count = BUFFER_COUNT(&extract->samples, struct ndb_slice);

	if (count > 0 && join(extract, BUFFER_ITEMS(&extract->samples, struct ndb_slice)[count - 1],
	                      slice, err) < 0)
		return -1;
	if (slice->index < slice->end)
		buffer_append(&extract->samples, slice, sizeof *slice);
	return buffer_check(&extract->samples, err);
}

static int
check_file(struct ndb_extract *extract, const struct ndb_file *file, struct error *err)
{
	const struct ndb_entry *entry = &file->record.entry;
	const struct ndb_recording *recording = ndb_verify_file(extract->verifier, file, err);

	if (recording == NULL)
		return -1;
	/* The headers of GUPPI gain and lose cards. */
	const int64_t bytes = recording->format == &ndb_guppi ? 0 : file->record.model.bytes;

	if (extract->format == NULL) {
		extract->format = recording->format;
		extract->frame_bytes = bytes;
		snprintf(extract->source, sizeof extract->source, "%s", entry->source);
		buffer_text(&extract->first_path, entry->path);
	}
	if (strcmp(extract->source, entry->source) != 0)
		return error_set(err,
		                 "the frames are of both %s and %s, which one file cannot hold; "
		                 "choose one with --source",
		                 extract->source, entry->source);
	if (extract->format != recording->format || extract->frame_bytes != bytes)
		return error_set(err,
		                 "%s and %s differ in format or frame size, so one file cannot "
		                 "hold both; narrow the query",
		                 buffer_string(&extract->first_path), entry->path);
	return 0;
}

int
ndb_extract_check(struct ndb_extract *extract, struct ndb_cursor *cursor, struct error *err)
{
	struct ndb_slice slice;
	int status;

	while ((status = ndb_cursor_next_run(cursor, &slice, err)) > 0)
		if (check_file(extract, slice.frame.file, err) < 0 ||
		    (extract->format->make_header != NULL && add_samples(extract, &slice, err) < 0))
			return -1;
	return status;
}

int
ndb_extract_samples(struct ndb_extract *extract, struct error *err)
{
	const struct ndb_slice *first = BUFFER_ITEMS(&extract->samples, struct ndb_slice);
	const struct ndb_slice *end = first + BUFFER_COUNT(&extract->samples, struct ndb_slice);
	struct ndb_recording *recording =
		ndb_verify_file(extract->verifier, first->frame.file, err);
	struct buffer header = {0};
	int64_t count = 0;

	for (const struct ndb_slice *slice = first; slice < end; slice++)
		count += slice->end - slice->index;
	bool ok = recording != NULL &&
	          extract->format->make_header(recording, &first->frame.alone, count, &header,
	                                       err) == 0 &&
	          ndb_recording_check(recording, err) == 0 && buffer_check(&header, err) == 0 &&
	          output_write(extract->out, header.data, header.size, err) == 0;

	buffer_free(&header);
	for (const struct ndb_slice *slice = first; ok && slice < end; slice++)
		ok = pass_bytes(extract, &slice->frame,
		                (slice->end - slice->index) * slice->run.bytes, NULL, err) == 0;
	return ok ? 0 : -1;
}

int
ndb_extract_frame(struct ndb_extract *extract, const struct ndb_frame *frame, struct error *err)
{
	struct channel *channel =
		ndb_channel_of(&extract->channels, ndb_channel_name(frame), sizeof *channel, err);
	struct ndb_run stamped = frame->alone;

	/* The first read brings the header and the payload together. */
	if (channel == NULL ||
	    ndb_verify_view(extract->verifier, frame->file, stamped.offset,
	                    (size_t)int_min(stamped.bytes, COPY_BYTES), err) == NULL ||
	    ndb_verify_stamp(extract->verifier, frame->file, &stamped, err) < 0)
		return -1;
	const struct ndb_frame *latest = &channel->latest;
	const bool same_time = latest->file != NULL &&
	                       frame->alone.start - latest->alone.start < ndb_half_period(&stamped);
	const int repeat = same_time ? is_repeat(extract, latest, frame,
	                                         int_min(stamped.bytes, latest->alone.bytes), err)
	                             : 0;

	if (repeat != 0) {
		extract->repeats++;
		return repeat < 0 ? -1 : 0;
	}
	channel->latest = *frame;
	return pass_bytes(extract, frame, stamped.bytes, NULL, err);
}

void
ndb_extract_end_range(struct ndb_extract *extract)
{
	ndb_channels_free(&extract->channels);
}

void
ndb_extract_free(struct ndb_extract *extract)
{
	ndb_channels_free(&extract->channels);
	buffer_free(&extract->samples);
	buffer_free(&extract->first_path);
}
