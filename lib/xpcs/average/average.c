#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "xpcs/average/state.h"
#include "xpcs/fit/conditions.h"

/* So many runs at most are in memory, and are judged against each other. */
enum { BLOCK_MAX = 100 };

/* The precision that files store q in, and that of a period from jittery time stamps. */
static const double Q_SLACK = 1e-5, PERIOD_SLACK = 0.01;

/* If more of g2 than this is 0, the runs that stand out are those that happened to see photons. */
static const double ZEROS_MAX = 0.25;

static int
read_setup(const struct xpcs_result *result, struct repeat_setup *setup, struct error *err)
{
	const struct xpcs_places *places = result->places;
	const bool multi_tau = xpcs_result_has(result, places->g2);
	struct hdf5_shape trace;

	*setup = (struct repeat_setup){
		places, .multi_tau = multi_tau, .frame_s = xpcs_result_frame_s(result),
		.stride = fmax(hdf5_number(result->file,
	                                   multi_tau ? places->stride : places->two_time_stride),
	                       1),
		.average = fmax(hdf5_number(result->file,
	                                    multi_tau ? places->average : places->two_time_average),
	                        1)};
	if (xpcs_result_has(result, XPCS_RESULT_AVERAGE))
		return error_set(err, "%s: is itself an average; give the runs that it was made of",
		                 result->path);
	if (!xpcs_result_has(result, XPCS_RESULT_QMAP))
		return error_set(err, "%s: has no q-map; xpcs-fit can average its g2",
		                 result->path);
	if (hdf5_shape_of(result->file, places->intensity, &trace, err) < 0 ||
	    (xpcs_result_has(result, places->two_time_bins) &&
	     xpcs_result_array(result, places->two_time_bins, &setup->two_time_bins, err) < 0))
		return -1;
	setup->frames = trace.rank > 0 ? trace.sizes[trace.rank - 1] : 0;
	return xpcs_qmap_read_as_stored(&setup->qmap, result->path, err);
}

static void
free_setup(struct repeat_setup *setup)
{
	xpcs_qmap_free(&setup->qmap);
	free(setup->two_time_bins.values);
}

static bool
agree(double a, double b, double slack)
{
	return (isnan(a) && isnan(b)) || fabs(a - b) <= slack * fabs(a);
}

static bool
same_bins(const struct xpcs_partition *a, const struct xpcs_partition *b, size_t pixels)
{
	for (size_t i = 0; a->bin_count == b->bin_count && i < a->bin_count; i++)
		if (!agree(a->bins[i].q, b->bins[i].q, Q_SLACK))
			return false;
	return a->bin_count == b->bin_count &&
	       memcmp(a->labels, b->labels, pixels * sizeof *a->labels) == 0;
}

/* What differs, or NULL. */
static const char *
compare_setups(const struct repeat_setup *a, const struct repeat_setup *b)
{
	const size_t pixels = (size_t)a->qmap.rows * a->qmap.cols, matrices = a->two_time_bins.cols;

	if (a->qmap.rows != b->qmap.rows || a->qmap.cols != b->qmap.cols ||
	    !same_bins(&a->qmap.dynamic, &b->qmap.dynamic, pixels) ||
	    !same_bins(&a->qmap.fine, &b->qmap.fine, pixels))
		return "other bins";
	if (a->places != b->places)
		return "another layout";
	if (a->frames != b->frames)
		return "another number of frames";
	if (a->stride != b->stride || a->average != b->average)
		return "another stride or average";
	if (!agree(a->frame_s, b->frame_s, PERIOD_SLACK))
		return "another period";
	if (a->multi_tau != b->multi_tau || matrices != b->two_time_bins.cols ||
	    (matrices > 0 && memcmp(a->two_time_bins.values, b->two_time_bins.values,
	                            matrices * sizeof(double)) != 0))
		return "other correlations";
	return NULL;
}

static bool
same_lags(const struct g2_run *a, const struct g2_run *b)
{
	const struct g2_point *left = BUFFER_ITEMS(&a->points, struct g2_point),
			      *right = BUFFER_ITEMS(&b->points, struct g2_point);

	for (size_t i = 0;
	     a->points.size == b->points.size && i < BUFFER_COUNT(&a->points, struct g2_point); i++)
		if (left[i].lag != right[i].lag || left[i].qbin != right[i].qbin)
			return false;
	return a->points.size == b->points.size;
}

/* Both must be freed, also after a failure. */
static int
read_run(const char *path, struct repeat_setup *setup, struct g2_run *curves, struct error *err)
{
	struct xpcs_result result;

	if (xpcs_result_open(&result, path, err) < 0)
		return -1;
	const int status =
		read_setup(&result, setup, err) < 0 ? -1 : xpcs_result_g2(&result, curves, err);
	xpcs_result_close(&result);
	return status;
}

static int
read_repeat(const struct averaging *all, const char *path, struct g2_run *curves, struct error *err)
{
	struct repeat_setup setup = {0};
	const int status = read_run(path, &setup, curves, err);
	const char *difference = status < 0 ? NULL : compare_setups(&all->setup, &setup);

	free_setup(&setup);
	if (status == 0 && difference == NULL && !same_lags(&all->curves, curves))
		difference = "other lags";
	if (difference != NULL)
		return error_set(
			err, "%s: has %s than %s; only repeats of one measurement can be averaged",
			path, difference, all->paths.names[0]);
	return status;
}

/* The plain mean goes on beside the pool, in case a later run has no sums. */
static int
add_g2(struct averaging *all, const struct xpcs_result *result, const struct g2_run *curves,
       struct error *err)
{
	const struct g2_point *points = BUFFER_ITEMS(&curves->points, struct g2_point);
	const size_t count = BUFFER_COUNT(&curves->points, struct g2_point),
		     bins = xpcs_g2_run_bin_count(curves), lags = count / bins;
	double *values = memory_zeros(count, 2 * sizeof *values + sizeof(struct xpcs_modes), err);

	if (values == NULL)
		return -1;
	double *errors = values + count;
	struct xpcs_modes *modes = (void *)(errors + count);
	for (size_t i = 0; i < count; i++) {
		const size_t at = i % lags * bins + i / lags;

		values[at] = points[i].g2;
		errors[at] = points[i].error;
		modes[at] = points[i].modes;
	}
	const struct xpcs_term term = {{lags, bins, values},
	                               errors,
	                               xpcs_result_has(result, result->places->modes) ? modes
	                                                                              : NULL};
	int status = xpcs_mean_add(&all->means[MEAN_G2], term, err);
	if (status == 0 && all->pooling &&
	    (status = xpcs_pool_add(&all->pool, result, term, err)) == 0) {
		all->pooling = false;
		report_note("%s: has no sums that can be pooled with the others, so g2 is the "
		            "plain mean of the runs, which is biased if they are faint",
		            result->path);
	}
	free(values);
	return status < 0 ? -1 : 0;
}

static int
add_intensity(struct averaging *all, const struct xpcs_result *result, struct error *err)
{
	struct xpcs_array trace;

	if (xpcs_result_intensity(result, &trace, err) < 0)
		return -1;
	const int status = xpcs_mean_add(
		&all->means[MEAN_INTENSITY],
		(struct xpcs_term){{1, trace.cols, trace.values + (trace.rows - 1) * trace.cols}},
		err);
	free(trace.values);
	return status;
}

static int
add_run(struct averaging *all, const struct g2_run *curves, struct error *err)
{
	const struct xpcs_places *at = all->setup.places;
	const char *const stored[MEAN_COUNT][3] = {
		[MEAN_IMAGE] = {at->mean_image},
		[MEAN_IQ] = {at->iq},
		[MEAN_SEGMENT_IQ] = {at->segment_iq},
		[MEAN_DIAGONALS] = {at->two_time_g2, at->two_time_g2_err, at->two_time_modes},
		[MEAN_VARIANCE] = {at->two_time_variance},
		[MEAN_SPREAD] = {at->spread},
		[MEAN_TWO_TIME_SPREAD] = {at->two_time_spread},
		[MEAN_AGED] = {at->aged_g2, at->aged_g2_err}};
	struct xpcs_result result;

	if (xpcs_result_open(&result, curves->name, err) < 0)
		return -1;
	int status = add_intensity(all, &result, err);
	if (status == 0 && all->setup.multi_tau)
		status = add_g2(all, &result, curves, err);
	for (size_t i = 0; status == 0 && i < MEAN_COUNT; i++)
		if (i < MEAN_INTENSITY || xpcs_result_has(&result, stored[i][0]))
			status = xpcs_mean_add_stored(&all->means[i], &result, stored[i][0],
			                              stored[i][1], stored[i][2], err);
	all->later_s += xpcs_result_frame_s(&result) - all->setup.frame_s;
	all->kept++;
	xpcs_result_close(&result);
	return status;
}

static bool
are_too_faint_to_judge(const struct g2_run *runs, size_t count)
{
	double zeros = 0, values = 0;

	for (const struct g2_run *run = runs; run < runs + count; run++) {
		for (size_t i = 0; i < BUFFER_COUNT(&run->points, struct g2_point); i++) {
			const double g2 = BUFFER_ITEMS(&run->points, struct g2_point)[i].g2;

			zeros += g2 == 0;
			values += !isnan(g2);
		}
	}
	return zeros > ZEROS_MAX * values;
}

/* A block takes every `blocks`-th run, so that an odd stretch of the series is a small part of it.
 */
static int
add_block(struct averaging *all, size_t block, size_t blocks, struct repeat_rules *rules,
          struct error *err)
{
	const size_t count = (all->paths.count - block + blocks - 1) / blocks;
	struct g2_run runs[BLOCK_MAX] = {{0}};
	struct repeat_verdict verdicts[BLOCK_MAX];
	int status = 0;

	for (size_t i = 0; status == 0 && i < count; i++)
		status = read_repeat(all, all->paths.names[block + i * blocks], &runs[i], err);
	if (status == 0 && block == 0 && isfinite(rules->distance_max) &&
	    are_too_faint_to_judge(runs, count)) {
		rules->distance_max = INFINITY;
		report_note("the runs are too faint to be compared one by one, so none is left out "
		            "for its distance");
	}
	if (status == 0)
		status = xpcs_repeats_judge(runs, count, rules, verdicts, err);
	for (size_t i = 0; status == 0 && i < count; i++) {
		all->verdicts[block + i * blocks] = verdicts[i];
		if (verdicts[i].kept)
			status = add_run(all, &runs[i], err);
		report_progress("runs", all->kept, all->paths.count);
	}
	for (size_t i = 0; i < count; i++)
		xpcs_g2_run_free(&runs[i]);
	return status;
}

static int
add_all(struct averaging *all, struct repeat_rules rules, struct error *err)
{
	const size_t blocks = (all->paths.count + BLOCK_MAX - 1) / BLOCK_MAX;

	if (read_run(all->paths.names[0], &all->setup, &all->curves, err) < 0)
		return -1;
	all->pooling = all->setup.multi_tau;
	for (size_t block = 0; block < blocks; block++)
		if (add_block(all, block, blocks, &rules, err) < 0)
			return -1;
	if (all->kept == 0)
		return error_set(err, "every run was left out");
	if (xpcs_warn_of_conditions(all->paths, all->verdicts, err) < 0)
		return -1;
	return all->pooling ? xpcs_pool_finish(&all->pool, err) : 0;
}

int
xpcs_average(struct paths paths, const struct repeat_rules *rules, const char *command,
             const char *output, struct error *err)
{
	struct averaging all = {paths, memory_zeros(paths.count, sizeof *all.verdicts, err)};
	const int status = all.verdicts == NULL || add_all(&all, *rules, err) < 0
	                           ? -1
	                           : xpcs_average_write(&all, command, output, err);

	if (status == 0)
		report_note("averaged %zu of %zu runs", all.kept, paths.count);
	for (size_t i = 0; i < MEAN_COUNT; i++)
		xpcs_mean_free(&all.means[i]);
	xpcs_pool_free(&all.pool);
	xpcs_g2_run_free(&all.curves);
	free_setup(&all.setup);
	free(all.verdicts);
	return status;
}
