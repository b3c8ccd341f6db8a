/* The finisher: the reducers' sums in, in any order, and the products of the run out. */
#ifndef SLUICE_XPCS_NORM_GATHER_H
#define SLUICE_XPCS_NORM_GATHER_H

#include "kv/reader.h"
#include "xpcs/corr/strips.h"
#include "xpcs/norm/matrices.h"
#include "xpcs/result/write.h"

struct gather_options {
	const char *qmap;     /* may be NULL if xpcs-map had one */
	const char *metadata; /* a file in place of the stream's experiment, or NULL */
	double period_s;      /* 0 to take the stream's */
	bool incomplete;
	bool two_time;      /* whether the matrices will be asked for */
	bool segment_modes; /* whether the modes of the segments will be */
	bool pixel_errors;
	bool per_pixel; /* keep G2, IP and IF of each pixel */
	size_t memory;
	const char *command; /* for the record */
};

/* A zeroed struct is ready.  Only the first two are for the caller. */
struct gathering {
	struct xpcs_products products;
	struct xpcs_result_contents contents;

	struct kv_header *header;
	const struct kv_table *tables[SUMS_TABLE_COUNT];
	struct sums_settings settings;
	struct xpcs_run run;
	struct tau_plan plan;
	struct xpcs_qmap qmap;
	struct xpcs_layout layout,
		rebinned;          /* of the stream; of the q-map, for a stream that had none */
	uint32_t *group_of_block;  /* in `rebinned` */
	struct strip_sums *strips; /* of each of its groups */
	struct bin_sums sums;
	float *means;     /* per place */
	float *per_pixel; /* see the contents */
	int64_t masked;
	struct kv_batch batch;
	struct buffer history;
};

/* Read the whole stream.  The products last until xpcs_gathering_free(), and need the reader until
 * then.
 */
MUST_CHECK int xpcs_gather(struct gathering *gathering, struct kv_reader *reader,
                           const struct gather_options *options, struct error *err);
void xpcs_gathering_free(struct gathering *gathering);

#endif
