/* The tables of the stream that xpcs-corr writes and qnorm reads; see xpcs(5). */
#ifndef SLUICE_XPCS_CORR_SUMS_H
#define SLUICE_XPCS_CORR_SUMS_H

#include "kv/writer.h"
#include "xpcs/corr/plan.h"

enum sums_table {
	SUMS_TOTALS,       /* by group */
	SUMS_LAGS,         /* by group */
	SUMS_SEGMENTS,     /* by group */
	SUMS_SEGMENT_LAGS, /* by group */
	SUMS_INTENSITY,    /* key 1 */
	SUMS_MEANS,        /* by block */
	SUMS_PIXELS,       /* by block; only without a q-map */
	SUMS_C2,           /* by dynamic bin */
	SUMS_C2_FRAMES,    /* by dynamic bin */
	SUMS_STRIPS,       /* by dynamic bin; NULL in a stream of version 1 */
	SUMS_TABLE_COUNT
};

enum two_time_norm { NORM_DYN, NORM_STATIC, NORM_TIME };

/* Ends with NULL. */
extern const char *const xpcs_two_time_norm_names[];

/* What was asked of xpcs-corr. */
struct sums_settings {
	int64_t dpl; /* 0 for no multi-tau */
	int64_t segments;
	bool aged;          /* the segments are ages */
	struct buffer bins; /* of struct xpcs_span: the dynamic bins that get a two-time matrix */
	int64_t norm;       /* an enum two_time_norm */
};

/* `run` must outlive the plan. */
MUST_CHECK int xpcs_sums_plan(struct tau_plan *plan, const struct sums_settings *settings,
                              const struct xpcs_run *run, struct error *err);

MUST_CHECK int xpcs_sums_declare(struct kv_header *header, const struct sums_settings *settings,
                                 const struct kv_table *tables[SUMS_TABLE_COUNT],
                                 struct error *err);

/* Check the kind, the version and the tables, and read the settings; free their bins afterwards. */
MUST_CHECK int xpcs_sums_recognise(const struct kv_header *header, struct sums_settings *settings,
                                   const struct kv_table *tables[SUMS_TABLE_COUNT],
                                   struct error *err);

/* Each writes an array as rows of `table`, and clears it. */
MUST_CHECK int xpcs_sums_write_series(struct kv_writer *writer, uint64_t key,
                                      const struct kv_table *table, double *series, size_t frames,
                                      struct error *err);
MUST_CHECK int xpcs_sums_write_triangle(struct kv_writer *writer, uint64_t key,
                                        const struct kv_table *table, double *triangle,
                                        size_t frames, int threads, struct error *err);

#endif
