/* How a user asks for a model to be learnt.  Each engine reads the settings that are its own. */
#ifndef SLUICE_STAT_MODEL_SETTINGS_H
#define SLUICE_STAT_MODEL_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

struct stat_settings {
	bool prior;    /* the table holds known statistics */
	bool sampled;  /* only some of the rows are taken */
	bool in_parts; /* --part was given */

	double sketch; /* order; 0 for an exact model */

	const char *lags; /* autocorrelative; or NULL */
	int64_t max_lag;  /* -1 if not given */
	int64_t slab;

	const char *clusters, *init; /* kmeans */
	int64_t starts;
	int64_t passes;   /* 0 if not given */
	double tolerance; /* NaN if not given */
	bool start_only, standardize;
	bool from_model; /* the start is a model, and not a table of centers */
};

#endif
