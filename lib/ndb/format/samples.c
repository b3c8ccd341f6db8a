/* Formats that have one header and then bare samples, so that a file is one run. */
#include <math.h>

#include "ndb/format/format.h"

static bool
is_whole(double value, double least, double most)
{
	return value >= least && value <= most && value == floor(value);
}

int
ndb_samples_prepare(struct ndb_recording *file, const struct ndb_sampling *sampling,
                    struct error *err)
{
	struct ndb_run *run = &file->samples;
	struct ndb_ratio sample, per_block;

	if (!is_whole(sampling->sample_bits, 1, NDB_FRAME_MAX) ||
	    !is_whole(sampling->block_bytes, 1, NDB_FRAME_MAX) ||
	    !is_whole(sampling->bytes_before, 0, 0x1p53) ||
	    !ndb_ratio_near(sampling->sample_ns, &sample) ||
	    !ndb_ratio_make(8 * (int64_t)sampling->block_bytes, (int64_t)sampling->sample_bits,
	                    &per_block))
		return error_set(err,
		                 "the header's sampling time, sample size or offset is impossible");
	const int64_t bits = (int64_t)sampling->sample_bits;
	ndb_wide samples = per_block.num;

	while (samples * sample.num < sample.den) /* a period is at least 1 ns */
		samples *= 2;
	if (samples * bits / 8 > NDB_FRAME_MAX || samples * sample.num > INT64_MAX / 2)
		return error_set(err, "the header's blocks of samples are too large");
	*run = (struct ndb_run){.offset = file->preamble,
	                        .band = NDB_NONE,
	                        .pol = NDB_NONE,
	                        .burst = 1,
	                        .period = {(int64_t)(samples * sample.num), sample.den},
	                        .bytes = (int64_t)(samples * bits / 8)};
	run->stride = run->bytes;
	run->count = (file->size - file->preamble) / run->bytes;
	if (run->count < 1)
		return error_set(err, "holds a header but no whole sample");
	const ndb_wide start = (ndb_wide)sampling->seconds * NDB_SECOND + sampling->nanoseconds;
	const ndb_wide before = (ndb_wide)(int64_t)sampling->bytes_before * 8 * sample.num / bits;

	if (!ndb_run_set_start(run, start * sample.den + before) || !ndb_run_is_valid(run))
		return error_set(err, "the header's time is not between 1970 and 2200");
	return 0;
}

enum ndb_verdict
ndb_samples_read(struct ndb_recording *file, struct ndb_run *frame)
{
	const struct ndb_run *run = &file->samples;

	*frame = ndb_run_frame(run, (frame->offset - run->offset) / run->bytes);
	return NDB_FRAME;
}
