#include "kde/spread/adder.h"

#include <stdlib.h>

#include "base/memory.h"

struct lot {
	const struct kde_site *sites;
	size_t count;
	struct buffer changed;
	int64_t narrow;
};

struct kde_adder {
	struct kde_density *density;
	const struct kde_pilot *pilot;
	struct kde_spreader *spreader; /* for a grid */
	struct kde_tree *places;       /* or else for listed places */
	int threads;
	struct lot *lots;
};

static struct kde_tree *
tree_of_places(const struct kde_density *density, struct error *err)
{
	const struct kde_xy *places = BUFFER_ITEMS(&density->places, struct kde_xy);
	const size_t count = BUFFER_COUNT(&density->places, struct kde_xy);
	struct kde_site *sites = memory_zeros(count, sizeof *sites, err);

	if (sites == NULL)
		return NULL;
	for (size_t i = 0; i < count; i++)
		sites[i] = (struct kde_site){places[i].x, places[i].y};
	struct kde_tree *tree = kde_tree_create(&density->spec, sites, count, err);
	free(sites);
	return tree;
}

/* A third of the memory is for points that wait, and the rest for the raster. */
struct kde_adder *
kde_adder_create(struct kde_density *density, const struct kde_pilot *pilot,
                 const struct kde_task *task, struct error *err)
{
	const struct kde_resources all = task->resources;
	struct kde_adder *adder = memory_zeros(1, sizeof *adder, err);

	if (adder == NULL)
		return NULL;
	*adder = (struct kde_adder){
		density, pilot, .threads = all.threads,
		.lots = memory_zeros((size_t)all.threads, sizeof *adder->lots, err)};
	density->sums = adder->lots != NULL
	                        ? kde_sums_create(&density->spec.grid, all.memory / 3 * 2, err)
	                        : NULL;
	if (density->sums != NULL && density->spec.listed)
		adder->places = tree_of_places(density, err);
	else if (density->sums != NULL)
		adder->spreader = kde_spreader_create(
			&density->spec, density->sums,
			(struct kde_resources){all.threads, all.memory / 3}, task->part.count, err);
	if (adder->places != NULL || adder->spreader != NULL)
		return adder;
	kde_adder_free(adder);
	return NULL;
}

void
kde_adder_free(struct kde_adder *adder)
{
	if (adder == NULL)
		return;
	for (int i = 0; adder->lots != NULL && i < adder->threads; i++)
		buffer_free(&adder->lots[i].changed);
	free(adder->lots);
	kde_spreader_free(adder->spreader);
	kde_tree_free(adder->places);
	free(adder);
}

static int
change_sites(const struct kde_adder *adder, struct lot *lot, struct error *err)
{
	const struct kde_spec *spec = &adder->density->spec;
	struct kde_site *changed = buffer_array(&lot->changed, lot->count, sizeof *changed);

	if (changed == NULL)
		return error_memory(err);
	for (size_t i = 0; i < lot->count; i++) {
		struct kde_site site = lot->sites[i];
		const struct kde_xy place = {site.x, site.y};

		if (adder->pilot->tree != NULL)
			site.radius = kde_pilot_radius(adder->pilot, place);
		const double radius = spec->varied ? site.radius : spec->radius,
			     cells = radius / spec->grid.cell;
		if (!spec->listed && !(cells <= KDE_RADIUS_CELLS_MAX))
			return error_set(err, "a point's radius is %g cells, but may be at most %d",
			                 cells, KDE_RADIUS_CELLS_MAX);
		lot->narrow += spec->varied && !spec->listed && cells < KDE_RADIUS_CELLS_LEAST;
		if (spec->edge == KDE_EDGE_DIGGLE)
			site.weight /=
				kde_area_share(adder->density->area, spec->kernel, place, radius);
		changed[i] = site;
	}
	lot->sites = changed;
	return 0;
}

static int
prepare_lot(void *context, int worker, const struct kde_site *sites, size_t count,
            struct error *err)
{
	const struct kde_adder *adder = context;
	const struct kde_spec *spec = &adder->density->spec;
	struct lot *lot = &adder->lots[worker];

	lot->sites = sites;
	lot->count = count;
	if ((spec->varied || spec->edge == KDE_EDGE_DIGGLE) && change_sites(adder, lot, err) < 0)
		return -1;
	return spec->listed ? 0
	                    : kde_spreader_prepare(adder->spreader, worker, lot->sites, count, err);
}

/* One site, on its way to the places that it reaches. */
struct visit {
	struct kde_sums *sums;
	uint64_t first_tile; /* of its band */
	double peak;
	struct error *err;
};

static int
add_at_place(void *context, size_t place, double shape)
{
	const struct visit *visit = context;
	double *tile = kde_sums_tile(visit->sums, visit->first_tile + place / RASTER_TILE_CELLS,
	                             visit->err);

	if (tile == NULL)
		return -1;
	tile[place % RASTER_TILE_CELLS] += visit->peak * shape;
	return 0;
}

static int
accept_lot(void *context, int worker, struct error *err)
{
	const struct kde_adder *adder = context;
	const struct kde_spec *spec = &adder->density->spec;
	const struct lot *lot = &adder->lots[worker];

	if (!spec->listed)
		return kde_spreader_accept(adder->spreader, worker, err);
	for (size_t i = 0; i < lot->count; i++) {
		const struct kde_site *site = &lot->sites[i];
		const double radius = spec->varied ? site->radius : spec->radius;
		struct visit visit = {adder->density->sums,
		                      site->band * raster_tile_count(&spec->grid),
		                      site->weight * kde_tree_peak(adder->places, radius), err};

		if (kde_tree_visit(adder->places, (struct kde_xy){site->x, site->y}, radius,
		                   add_at_place, &visit) < 0)
			return -1;
	}
	return 0;
}

struct kde_sink
kde_adder_sink(struct kde_adder *adder)
{
	return (struct kde_sink){prepare_lot, accept_lot, adder};
}

int
kde_adder_finish(struct kde_adder *adder, struct error *err)
{
	for (int i = 0; i < adder->threads; i++)
		adder->density->counts.of[KDE_NARROW] += adder->lots[i].narrow;
	if (adder->spreader == NULL)
		return 0;
	const int status = kde_spreader_flush(adder->spreader, err);
	adder->density->error = kde_spreader_error(adder->spreader);
	return status;
}
