/* What each frame format provides.  ndb(5) has their layouts. */
#ifndef SLUICE_NDB_FORMAT_H
#define SLUICE_NDB_FORMAT_H

#include "ndb/format/recording.h"

struct ndb_format {
	/*
	 * For a file that begins inside a frame: how far in, after any fill, its first header may
	 * lie; and the bytes that mark one, or else a search like ndb_recording_search().
	 */
	int64_t reach;
	struct ndb_sync sync;
	int64_t (*search)(struct ndb_recording *file, int64_t from, int64_t limit);

	/* Whether a recording in this format starts at file->first. */
	bool (*recognise)(struct ndb_recording *file);

	/* Set the source, and whatever else `read` needs. */
	int (*prepare)(struct ndb_recording *file, struct error *err);

	/* Fill in the single frame whose offset is given. */
	enum ndb_verdict (*read)(struct ndb_recording *file, struct ndb_run *frame);

	/* Whether the recorder marked a part of this frame as lost.  NULL if it cannot. */
	bool (*is_partial)(struct ndb_recording *file, const struct ndb_run *frame);

	/*
	 * Only for formats of one header and then bare samples: append the header of a new file
	 * that holds `count` frames, from `first` on.
	 */
	int (*make_header)(struct ndb_recording *file, const struct ndb_run *first, int64_t count,
	                   struct buffer *header, struct error *err);
};

enum { NDB_USUAL_REACH = 1 << 20 };

extern const struct ndb_format ndb_muser, ndb_vdif, ndb_mark4, ndb_mark5b, ndb_drx, ndb_guppi,
	ndb_dada, ndb_sigproc, ndb_described;

static inline uint64_t
ndb_little(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, bytes, size);
	return value;
}

static inline uint64_t
ndb_big(const uint8_t *bytes, size_t size)
{
	return __builtin_bswap64(ndb_little(bytes, size)) >> (64 - 8 * size);
}

/* Bits `high` down to `low`, at most 31 of them. */
static inline int
ndb_bits(uint64_t word, int high, int low)
{
	return (int)(word >> low & ((UINT64_C(1) << (high - low + 1)) - 1));
}

/* Binary-coded decimal; -1 if a digit is above 9. */
static inline int
ndb_from_bcd(int digits)
{
	int value = 0;

	for (int unit = 1; digits != 0; digits >>= 4, unit *= 10) {
		if ((digits & 15) > 9)
			return -1;
		value += (digits & 15) * unit;
	}
	return value;
}

/* Note the band between two edges, in either order.  Impossible values leave it unknown. */
void ndb_set_band(struct ndb_recording *file, double one_mhz, double other_mhz);

/* `is_partial`, for recorders that write fill in place of a lost packet. */
bool ndb_holds_fill(struct ndb_recording *file, const struct ndb_run *frame);

/* What a header says about the bare samples that follow it. */
struct ndb_sampling {
	int64_t seconds, nanoseconds; /* the start of the observation, as elapsed time */
	double bytes_before;          /* from there to the file's first sample */
	double sample_ns, sample_bits;
	double block_bytes; /* samples can be cut apart only at multiples of this */
};

/* Divide the samples into frames that are as short as the layout allows; then `read` them. */
MUST_CHECK int ndb_samples_prepare(struct ndb_recording *file, const struct ndb_sampling *sampling,
                                   struct error *err);
enum ndb_verdict ndb_samples_read(struct ndb_recording *file, struct ndb_run *frame);

/* For formats that number frames within each second, given as an elapsed second. */
static inline enum ndb_verdict
ndb_number_frame(struct ndb_run *frame, int64_t second, int64_t number, int64_t rate)
{
	frame->period = (struct ndb_ratio){NDB_SECOND, rate};
	return ndb_run_set_start(frame, ((ndb_wide)second * rate + number) * NDB_SECOND) ? NDB_FRAME
	                                                                                 : NDB_JUNK;
}

/* Read the second and the frame number of the header at `offset`; false if it has none. */
typedef bool ndb_numbering(struct ndb_recording *file, int64_t offset, int64_t *second,
                           int64_t *number);

/*
 * Take file->rate from the highest frame number before seconds end.  If none ends, ask
 * for --rate, and leave in file->rate the least that it can be.
 */
MUST_CHECK int ndb_guess_rate(struct ndb_recording *file, int64_t frame_bytes,
                              ndb_numbering *numbering, struct error *err);

/*
 * Whether the frame's `number` fits in a second at file->rate.  If not, the rate is wrong
 * and the recording fails, unless its neighbours show that this one header is damaged.
 */
bool ndb_number_fits(struct ndb_recording *file, const struct ndb_run *frame, int64_t number,
                     ndb_numbering *numbering);

#endif
