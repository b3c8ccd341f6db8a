/* The one-pass engine: the mapper's deliveries in, and at any time the products so far out. */
#ifndef SLUICE_XPCS_LIVE_ENGINE_H
#define SLUICE_XPCS_LIVE_ENGINE_H

#include "xpcs/corr/running.h"
#include "xpcs/corr/sums.h"
#include "xpcs/map/map.h"
#include "xpcs/norm/bins.h"

/* Set the first four; the rest starts zeroed. */
struct live_engine {
	struct kv_header *header; /* the mapper's */
	struct sums_settings settings;
	uint32_t length; /* of the run, or 0 if it is not known; segments need it */
	int threads;

	uint32_t frames;    /* received so far */
	size_t masked_late; /* pixels that were masked after their first counts were correlated */
	struct xpcs_layout layout;
	struct xpcs_run run;

	struct xpcs_event_tables tables;
	struct tau_plan whole, window;
	struct buffer
		held; /* of struct buffer: the deliveries since the last window, then spares */
	struct buffer *waiting; /* per block, of struct kv_record: its share of them */
	size_t windows, held_count, waiting_events, next_group;
	struct running_block *blocks;
	struct running_group *groups;
	struct live_worker *workers;
	struct buffer intensity; /* of double: the total of each frame */
};

/* Pixels that an `earlier` engine on the same run has masked stay masked.  It may be NULL. */
MUST_CHECK int xpcs_engine_start(struct live_engine *engine, const struct live_engine *earlier,
                                 struct error *err);
void xpcs_engine_free(struct live_engine *engine);

MUST_CHECK int xpcs_engine_receive(struct live_engine *engine, const struct xpcs_delivery *delivery,
                                   struct error *err);

/* Correlate all that was received.  This also happens by itself, to bound the memory. */
MUST_CHECK int xpcs_engine_update(struct live_engine *engine, struct error *err);

/* After an update: fill zeroed sums, whose plan has segments only at the end of the run. */
MUST_CHECK int xpcs_engine_sums(const struct live_engine *engine, struct bin_sums *sums,
                                struct error *err);

/* After an update: set the intensity and the mean image.  The layout must have its places. */
MUST_CHECK int xpcs_engine_side_products(const struct live_engine *engine,
                                         struct xpcs_products *products, struct error *err);

#endif
