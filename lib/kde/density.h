/* A density that is being added up: from points or from streams, for a raster or a stream. */
#ifndef SLUICE_KDE_DENSITY_H
#define SLUICE_KDE_DENSITY_H

#include "kde/input/points.h"
#include "kde/spread/spreader.h"
#include "kv/kv.h"

/* A zeroed struct is empty. */
struct kde_density {
	struct kde_spec spec;
	struct kde_sums *sums;
	struct kde_bands bands; /* with a ratio, the first is the denominator */
	struct buffer outline;  /* of the study area, as kde_area_create() takes it */
	struct kde_area *area;  /* or NULL */
	struct buffer places;   /* of struct kde_xy, if the spec is `listed` */
	bool lacks_lists;       /* these two have not come, as in a shard without key 1 */
	int64_t pilot;          /* a checksum of the points that set adaptive radii; or 0 */
	struct kde_counts counts;
	double error;            /* the most by which a sum is off because of the tolerance */
	struct kv_header header; /* the tally, and any facts of the streams that were read */
};

/* Add the bands that the spec implies. */
MUST_CHECK int kde_density_start_bands(struct kde_density *density, struct error *err);
void kde_density_free(struct kde_density *density);

struct kde_task {
	struct paths paths;
	struct kde_resources resources;
	struct part part;
	bool fixed;         /* refuse to take a default radius or grid from the data */
	const char *raster; /* where the result will go, so that too large a grid fails early */
};

/* Read tables or layers.  *first is the first file, already open, and is taken over. */
MUST_CHECK int kde_density_from_points(struct kde_density *density, struct input *first,
                                       const struct kde_request *request,
                                       const struct kde_task *task, struct error *err);

/* Likewise add up streams, whose records may come in any order. */
MUST_CHECK int kde_density_from_streams(struct kde_density *density, struct input *first,
                                        const struct kde_task *task, struct kv_demand demand,
                                        struct error *err);

/* Write a stream; see kde-tiles(5).  A density is written once, in this way or as a raster. */
MUST_CHECK int kde_density_to_stream(struct kde_density *density, const char *path, bool text,
                                     struct error *err);

#endif
