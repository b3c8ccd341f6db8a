/* The reducer: sorted events in, the sums that qnorm needs out. */
#ifndef SLUICE_XPCS_CORR_H
#define SLUICE_XPCS_CORR_H

#include "kv/reader.h"
#include "xpcs/corr/sums.h"

struct xpcs_corr_options {
	struct sums_settings settings; /* with no bins, `two_time` means all */
	bool two_time;
	bool incomplete;
	size_t memory;
	int threads;
	const char *command; /* for the record */
	const char *output;  /* NULL for standard output */
	bool text;
};

MUST_CHECK int xpcs_corr(struct kv_reader *reader, struct xpcs_corr_options *options,
                         struct error *err);

#endif
