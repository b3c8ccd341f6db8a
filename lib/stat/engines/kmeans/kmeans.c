/*
 * kmeans: several runs of Lloyd's method at once, ranked by their errors.
 *
 * A model holds the last pass of each run: the centers that it started from and the sums that
 * it found.  So passes over different rows merge if they started from the same centers.
 */
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "stat/engines/kmeans/lloyd.h"
#include "stat/engines/kmeans/setup.h"
#include "stat/math/kernels.h"

enum { CLUSTERS, AXES, SCALES }; /* the layouts */
enum { COORDINATES_MAX = 1 << 24 };

struct run {
	struct lloyd lloyd;
	double n; /* of the clusters loaded so far */
	bool has_pass;
	size_t loaded; /* centers taken from a table so far */

	double *means;
	struct cluster total;
};

struct clustering {
	struct run *runs;
	size_t run_count;
	struct points points;
	double *scales, *factors; /* if standardized: each axis's sd, NaN until known, and 1 / sd */
};

static size_t
allocated(const struct stat_spec *spec, size_t width)
{
	size_t centers = 0;

	for (size_t i = 0; i < spec->runs.count; i++)
		centers += (size_t)spec->runs.items[i];
	return spec->runs.count * sizeof(struct run) + (centers * 6 + 32) * width * sizeof(double);
}

static void
set_scale(struct clustering *own, size_t axis, double scale)
{
	own->scales[axis] = scale;
	own->factors[axis] = 1 / scale;
}

static int
start_scales(struct stat_state *state, struct error *err)
{
	const struct clustering *known = state->known != NULL ? state->known->own : NULL;
	struct clustering *own = state->own;

	if ((own->scales = memory_zeros(2 * state->width, sizeof *own->scales, err)) == NULL)
		return -1;
	own->points.factors = own->factors = own->scales + state->width;
	for (size_t j = 0; j < state->width; j++)
		set_scale(own, j, known != NULL && known->scales != NULL ? known->scales[j] : NAN);
	return 0;
}

static int
start(struct stat_state *state, struct error *err)
{
	const struct stat_spec *spec = &state->context->spec;
	struct clustering *own = state->own;
	size_t coordinates = 0;

	own->points = (struct points){.width = state->width,
	                              .weighted = spec->weight != NULL,
	                              .store = state->context->store};
	if (spec->standardize && start_scales(state, err) < 0)
		return -1;
	if ((own->runs = memory_zeros(spec->runs.count, sizeof *own->runs, err)) == NULL)
		return -1;
	own->run_count = spec->runs.count;
	for (size_t i = 0; i < own->run_count; i++)
		coordinates += (size_t)spec->runs.items[i] * state->width;
	if (coordinates > COORDINATES_MAX)
		return error_set(err, "the centers have over %d coordinates", COORDINATES_MAX);
	for (size_t i = 0; i < own->run_count; i++) {
		struct lloyd *run = &own->runs[i].lloyd;

		if (stat_lloyd_start(run, (size_t)spec->runs.items[i], state->width, err) < 0)
			return -1;
		run->factors = own->factors;
		if (state->known != NULL) {
			const struct lloyd *last =
				&((struct clustering *)state->known->own)->runs[i].lloyd;

			stat_lloyd_follow(run, last,
			                  state->context->start_only ||
			                          stat_lloyd_is_done(last, spec));
		}
	}
	return 0;
}

static void
clear(struct stat_state *state)
{
	struct clustering *own = state->own;

	for (size_t i = 0; i < own->run_count; i++) {
		stat_lloyd_free(&own->runs[i].lloyd);
		free(own->runs[i].means);
	}
	free(own->runs);
	free(own->scales);
	stat_points_free(&own->points);
}

static bool
has_centers(const struct lloyd *run)
{
	return !isnan(run->centers[0]);
}

static int
learn(struct stat_state *state, const struct stat_rows *rows, struct error *err)
{
	struct clustering *own = state->own;

	if (!state->context->one_pass)
		return stat_points_add(&own->points, rows, err);
	if (!has_centers(&own->runs->lloyd))
		return error_set(err, "the model has no centers");
	for (size_t i = 0; i < own->run_count; i++)
		stat_lloyd_add(&own->runs[i].lloyd, rows);
	return 0;
}

static int
merge(struct stat_state *state, const struct stat_state *later, struct error *err)
{
	struct clustering *own = state->own;
	const struct clustering *other = later->own;

	for (size_t i = 0; i < own->run_count; i++)
		stat_lloyd_merge(&own->runs[i].lloyd, &other->runs[i].lloyd);
	return stat_points_merge(&own->points, &other->points, err);
}

static int
spill(struct stat_state *state, struct error *err)
{
	return stat_points_spill(&((struct clustering *)state->own)->points, err);
}

static int
seed(const struct stat_state *state, size_t index, struct error *err)
{
	const struct stat_context *context = state->context;
	const struct clustering *own = state->own;
	struct lloyd *run = &own->runs[index].lloyd;
	const struct random random = {hash_int(context->seed, (int64_t)index)};

	if ((context->first_rows ? stat_points_seed_first(&own->points, run->k, run->centers, err)
	                         : stat_points_seed_spread(&own->points, run->k, random,
	                                                   run->centers, err)) < 0)
		return -1;
	if (!context->start_only)
		stat_lloyd_follow(run, run, false);
	return 0;
}

static int
conclude(struct stat_state *state, int threads, struct error *err)
{
	const struct stat_context *context = state->context;
	struct clustering *own = state->own;

	if (own->scales != NULL && isnan(own->scales[0]) && own->points.count > 0) {
		if (stat_points_scales(&own->points, own->scales, err) < 0)
			return -1;
		for (size_t j = 0; j < state->width; j++)
			set_scale(own, j, own->scales[j]);
	}
	for (size_t i = 0; own->points.count > 0 && i < own->run_count; i++) {
		if (state->known == NULL && seed(state, i, err) < 0)
			return -1;
		if (!context->start_only && stat_lloyd_iterate(&own->runs[i].lloyd, &own->points,
		                                               &context->spec, threads, err) < 0)
			return -1;
	}
	stat_points_free(&own->points);
	return 0;
}

static struct kv_batch *
start_saving(struct stat_sink *sink, size_t layout, size_t run, size_t cluster)
{
	struct kv_batch *row = stat_sink_row(sink, layout);

	kv_add_int(row, (int64_t)run + 1);
	kv_add_int(row, (int64_t)cluster);
	return row;
}

static void
save_run(const struct lloyd *run, size_t index, struct stat_sink *sink)
{
	for (size_t c = 0; c < run->k; c++) {
		struct kv_batch *row = start_saving(sink, CLUSTERS, index, c);

		kv_add_int(row, run->pass);
		stat_save_count(row, run->clusters[c].n);
		stat_save_count(row, run->clusters[c].changed);
		kv_add_real(row, run->clusters[c].error);
	}
	for (size_t i = 0; i < run->k * run->width; i++) {
		struct kv_batch *row = start_saving(sink, AXES, index, i / run->width);

		kv_add_int(row, (int64_t)(i % run->width) + 1);
		kv_add_real(row, run->centers[i]);
		kv_add_real(row, run->pass > 1 ? run->before[i] : run->centers[i]);
		kv_add_real(row, run->sums[i].high);
		kv_add_real(row, run->sums[i].low);
	}
}

static int
save(const struct stat_state *state, struct stat_sink *sink, struct error *err)
{
	const struct clustering *own = state->own;

	(void)err;
	for (size_t i = 0; i < own->run_count; i++) {
		const struct lloyd *run = &own->runs[i].lloyd;

		if (stat_all_finite(run->centers, run->k * run->width))
			save_run(run, i, sink);
	}
	for (size_t j = 0; own->scales != NULL && !isnan(own->scales[0]) && j < state->width; j++) {
		struct kv_batch *row = stat_sink_row(sink, SCALES);

		kv_add_int(row, (int64_t)j + 1);
		kv_add_real(row, own->scales[j]);
	}
	return 0;
}

static int
refuse_other_start(struct error *err)
{
	return error_set(err, "these models started from different centers, and cannot merge; "
	                      "learn each part with the same --model");
}

static int
load_cluster(struct run *run, size_t c, const struct stat_saved *saved, size_t row,
             struct error *err)
{
	const int64_t pass = stat_saved_ints(saved, 2)[row];
	const double n = stat_saved_count(saved, 3, row), changed = stat_saved_count(saved, 4, row);
	struct cluster *cluster = &run->lloyd.clusters[c];

	if (pass < 0 || pass == INT64_MAX || !(changed >= 0 && changed <= n))
		return error_set(err, "a cluster's pass or count is out of range");
	if (run->has_pass && run->lloyd.pass != pass)
		return refuse_other_start(err);
	if (stat_check_count(run->n, n, err) < 0)
		return -1;
	run->n += n;
	run->has_pass = true;
	run->lloyd.pass = pass;
	cluster->n += n;
	cluster->changed += changed;
	cluster->error += stat_saved_doubles(saved, 5)[row];
	return 0;
}

static int
load_axis(struct lloyd *run, size_t c, const struct stat_saved *saved, size_t row,
          struct error *err)
{
	const int64_t axis = stat_saved_ints(saved, 2)[row];
	double v[4];

	for (size_t i = 0; i < COUNT_OF(v); i++)
		v[i] = stat_saved_doubles(saved, 3 + i)[row];
	if (axis < 1 || axis > (int64_t)run->width || !stat_all_finite(v, COUNT_OF(v)))
		return error_set(err, "a center's axis or value is out of range");
	const size_t at = c * run->width + stat_saved_place(saved, (size_t)axis - 1);
	if (!isnan(run->centers[at]) && (run->centers[at] != v[0] || run->before[at] != v[1]))
		return refuse_other_start(err);
	run->centers[at] = v[0];
	run->before[at] = v[1];
	run->sums[at] = wide_add(run->sums[at], (struct wide){v[2], v[3]});
	return 0;
}

static int
load_scales(struct stat_state *state, const struct stat_saved *saved, struct error *err)
{
	struct clustering *own = state->own;

	for (size_t row = 0; row < saved->count; row++) {
		const uint64_t axis = (uint64_t)stat_saved_ints(saved, 0)[row] - 1;
		const double scale = stat_saved_doubles(saved, 1)[row];

		if (own->scales == NULL || axis >= state->width || !isnormal(scale))
			return error_set(err, "a scale or its axis is out of range");
		const size_t place = stat_saved_place(saved, axis);
		if (!isnan(own->scales[place]) && own->scales[place] != scale)
			return refuse_other_start(err);
		set_scale(own, place, scale);
	}
	return 0;
}

static int
load(struct stat_state *state, const struct stat_saved *saved, struct error *err)
{
	struct clustering *own = state->own;

	if (saved->layout == SCALES)
		return load_scales(state, saved, err);
	for (size_t row = 0; row < saved->count; row++) {
		const uint64_t index = (uint64_t)stat_saved_ints(saved, 0)[row] - 1;
		const uint64_t c = (uint64_t)stat_saved_ints(saved, 1)[row];

		if (index >= own->run_count || c >= own->runs[index].lloyd.k)
			return error_set(err, "a run or a cluster is out of range");
		if ((saved->layout == CLUSTERS
		             ? load_cluster(&own->runs[index], c, saved, row, err)
		             : load_axis(&own->runs[index].lloyd, c, saved, row, err)) < 0)
			return -1;
	}
	return 0;
}

/* The next center of the first run that still lacks one. */
static int
load_row(struct stat_state *state, const struct stat_prior *row, struct error *err)
{
	struct clustering *own = state->own;
	struct run *run = own->runs;

	while (run->loaded == run->lloyd.k)
		if (++run == own->runs + own->run_count)
			return error_set(err, "this group has more centers than the first");
	double *center = run->lloyd.centers + state->width * run->loaded++;
	for (size_t j = 0; j < state->width; j++) {
		const char *name = state->request->columns.items[j];
		const char *prefix = stat_prior_has(row, "center_", name) ? "center_" : "";

		if (stat_prior_number(row, prefix, name, &center[j], err) < 0)
			return -1;
	}
	return 0;
}

static int
derive(struct stat_state *state, struct error *err)
{
	struct clustering *own = state->own;

	for (struct run *run = own->runs; run < own->runs + own->run_count; run++) {
		const size_t size = run->lloyd.k * state->width;

		if ((has_centers(&own->runs->lloyd) || run->has_pass) &&
		    !stat_all_finite(run->lloyd.centers, size))
			return error_set(err, "run %td lacks some of its centers",
			                 run - own->runs + 1);
		if (has_centers(&run->lloyd) && own->scales != NULL &&
		    !stat_all_finite(own->scales, state->width))
			return error_set(err, "the model lacks some of its scales");
		if ((run->means = memory_zeros(size, sizeof *run->means, err)) == NULL)
			return -1;
		stat_lloyd_means(&run->lloyd, run->means);
		run->total = stat_lloyd_total(&run->lloyd);
		if (!isfinite(run->total.error))
			return error_set(
				err, "distances are beyond the range of a double; change the unit");
	}
	return 0;
}

/* Errors that agree to rounding are ties, so that a rank does not depend on how the rows were cut.
 */
static bool
ranks_before(const struct run *a, const struct run *b)
{
	const double lead = b->total.error - a->total.error;

	return fabs(lead) <= 1e-12 * b->total.error ? a < b : lead > 0;
}

static void
start_row(const struct stat_state *state, const struct run *run, struct stat_output *table)
{
	stat_start_row(state, table);
	stat_put_int(table, run - ((const struct clustering *)state->own)->runs + 1);
	stat_put_int(table, (int64_t)run->lloyd.k);
}

static void
put_standing(const struct clustering *own, const struct run *run, struct stat_output *table)
{
	int64_t local = 1, global = 1;

	for (const struct run *other = own->runs; other < own->runs + own->run_count; other++) {
		global += ranks_before(other, run);
		local += ranks_before(other, run) && other->lloyd.k == run->lloyd.k;
	}
	stat_put_int(table, run->lloyd.pass);
	STAT_PUT(table, run->total.n > 0 ? run->total.error : NAN);
	stat_put_int(table, local);
	stat_put_int(table, global);
}

static int
write_clusters(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct clustering *own = state->own;

	for (const struct run *run = own->runs; run < own->runs + own->run_count; run++)
		for (size_t c = 0; c < run->lloyd.k; c++) {
			start_row(state, run, table);
			stat_put_int(table, (int64_t)c);
			stat_put_count(table, run->lloyd.clusters[c].n);
			STAT_PUT(table, run->lloyd.clusters[c].error);
			put_standing(own, run, table);
			stat_put_by_column(state, table, run->means + c * state->width);
			if (stat_end_row(table, err) < 0)
				return -1;
		}
	return 0;
}

static int
write_runs(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct clustering *own = state->own;

	for (const struct run *run = own->runs; run < own->runs + own->run_count; run++) {
		start_row(state, run, table);
		stat_put_count(table, run->total.n);
		put_standing(own, run, table);
		stat_put_count(table, run->total.changed);
		stat_put_int(table, state->missing);
		stat_put_int(table, stat_lloyd_is_done(&run->lloyd, &state->context->spec));
		if (stat_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}

static int
write_scales(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct clustering *own = state->own;

	for (size_t j = 0; j < state->width; j++) {
		stat_start_row(state, table);
		stat_put_text(table, state->request->columns.items[j]);
		STAT_PUT(table, own->scales != NULL ? own->scales[j] : 1);
		if (stat_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}

static int
name_scores(const struct stat_state *state, struct stat_names *names, struct error *err)
{
	const size_t runs = ((const struct clustering *)state->own)->run_count;

	if (runs == 1)
		return stat_names_parse(names, "cluster,d2", err);
	for (size_t i = 1; i <= runs; i++)
		if (stat_names_printf(names, err, "cluster_run%zu", i) < 0 ||
		    stat_names_printf(names, err, "d2_run%zu", i) < 0)
			return -1;
	return 0;
}

static int
assess(const struct stat_state *state, const struct stat_rows *rows, double *const *scores,
       struct error *err)
{
	const struct clustering *own = state->own;

	(void)err;
	for (size_t i = 0; i < own->run_count && has_centers(&own->runs[i].lloyd); i++)
		for (size_t first = 0; first < rows->count; first += STAT_BLOCK) {
			const struct stat_centers centers = {own->runs[i].means,
			                                     own->runs[i].lloyd.k, state->width,
			                                     own->factors};
			const size_t size = stat_block_size(first, rows->count);
			int64_t nearest[STAT_BLOCK];

			stat_nearest(rows->numbers, first, size, centers, nearest,
			             scores[2 * i + 1] + first);
			for (size_t row = 0; row < size; row++)
				scores[2 * i][first + row] = (double)nearest[row];
		}
	return 0;
}

static const struct kv_field facts[] = {
	KV_FIELD_INT(struct stat_spec, "stat.passes", passes, 1, INT64_MAX),
	KV_FIELD_REAL(struct stat_spec, "stat.tolerance", tolerance), KV_FIELD_END};

static const struct stat_product products[] = {
	{"clusters", "run k cluster n error passes total_error local_rank global_rank center_*",
         write_clusters},
	{"runs", "run k n passes total_error local_rank global_rank changed missing done",
         write_runs},
	{"scales", "column scale", write_scales},
	{0}};

const struct stat_engine stat_kmeans = {
	.name = "kmeans",
	.options = "clusters starts init centers passes tolerance start-only standardize",
	.weights = STAT_ANY_WEIGHTS,
	.allocated = allocated,
	.size = sizeof(struct clustering),
	.facts = facts,
	.list_fact = {"stat.runs", offsetof(struct stat_spec, runs), 1, STAT_K_MAX, STAT_RUNS_MAX},
	.configure = stat_kmeans_configure,
	.refines = true,
	.check_part = stat_kmeans_check_part,
	.start = start,
	.clear = clear,
	.learn = learn,
	.merge = merge,
	.spill = spill,
	.conclude = conclude,
	.layouts = {[CLUSTERS] = {"clusters",
                                  "run:int,cluster:int,pass:int,n:count,changed:count,error:f64"},
                    [AXES] = {"axes", "run:int,cluster:int,axis:int,center:f64,before:f64,sum:f64,"
                                      "sum_low:f64"},
                    [SCALES] = {"scales", "axis:int,scale:f64", 2}},
	.save = save,
	.load = load,
	.load_row = load_row,
	.survey_row = stat_kmeans_survey_row,
	.prior_prefix = "center_",
	.prior_labels = "run k cluster",
	.derive = derive,
	.products = products,
	.pictures = {{"centers", "clusters"}, {"elbow", "runs"}},
	.name_scores = name_scores,
	.assess = assess,
};
