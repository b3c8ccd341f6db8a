/*
 * The pairs of a column's values that lie a lag apart, gathered across any cuts.
 *
 * Each part of an input keeps its length and the values at its ends.  Once all parts are at
 * hand, they are lined up and the pairs that span the cuts are added.
 */
#ifndef SLUICE_STAT_ENGINES_AUTOCORRELATIVE_SERIES_H
#define SLUICE_STAT_ENGINES_AUTOCORRELATIVE_SERIES_H

#include "stat/engine.h"
#include "stat/math/moments.h"

/* The values that later ones are paired with, in the order of the input. */
struct series_window {
	int64_t length;       /* values so far, with the missing ones */
	struct buffer values; /* of double: a series' latest values, or the first slab */
};

/* Called for `count` pairs of lag number `lag`; `later` lies at `place` among the new values. */
typedef void series_visitor(void *context, size_t lag, const double *earlier, const double *later,
                            size_t place, size_t count);

/* Visit the pairs that end in the new values, and move the window past them. */
MUST_CHECK int stat_series_advance(struct series_window *window, const struct stat_spec *spec,
                                   const double *values, size_t count, series_visitor *visit,
                                   void *context, struct error *err);

struct series {
	struct comoment whole;  /* of the column with itself */
	struct comoment *pairs; /* a triangle of two columns for each lag */

	/* Of the part that is being learnt. */
	struct series_window window;
	struct buffer head; /* of double */

	struct buffer edges; /* of parts that were loaded */
};

#define SERIES_LAYOUTS                                                                             \
	{                                                                                          \
		{"whole", COMOMENT_COLUMNS}, {"lags", "lag:int,term:int," COMOMENT_COLUMNS},       \
		{                                                                                  \
			"edges", "source:int,part:int,length:int,place:int,value:f64"              \
		}                                                                                  \
	}

/* The steps of an engine whose state begins with a struct series. */
MUST_CHECK int stat_series_start(struct stat_state *state, struct error *err);
void stat_series_clear(struct stat_state *state);
MUST_CHECK int stat_series_learn(struct stat_state *state, const struct stat_rows *rows,
                                 struct error *err);
MUST_CHECK int stat_series_conclude(struct stat_state *state, int threads, struct error *err);
MUST_CHECK int stat_series_save(const struct stat_state *state, struct stat_sink *sink,
                                struct error *err);
MUST_CHECK int stat_series_load(struct stat_state *state, const struct stat_saved *saved,
                                struct error *err);

/* Add the pairs that span the cuts between loaded parts. */
MUST_CHECK int stat_series_stitch(struct stat_state *state, struct error *err);

/* The place of a lag in the spec's list, or -1. */
MUST_CHECK int stat_series_find_lag(const struct stat_spec *spec, int64_t lag, size_t *index,
                                    struct error *err);

#endif
