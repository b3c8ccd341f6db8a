#include "kde/input/radius.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "base/threads.h"

enum {
	PROBES_MAX = 8192, /* points whose likelihood is taken */
	BLOCK = 64,        /* of them, as one task */
	STEPS_PAST_BEST = 3,
	REFINEMENTS = 12,
	WIDENING_MAX = 5 /* of an adaptive radius, as in spatstat */
};

/* The first radius tried, and the distance under which two points are one, by the points' range. */
static const double FIRST_RADIUS = 1e-5, SAME_PLACE = 1e-10;

/* Sums of the kernel at points that are spread evenly over a sample. */
struct probes {
	const struct kde_survey *survey;
	struct kde_tree *tree;
	size_t count;
	int threads;
	double radius;
	double *sums;
};

static const struct kde_site *
probe_at(const struct probes *probes, size_t i)
{
	return &probes->survey->sample[i * probes->survey->sample_size / probes->count];
}

static int
sum_block(void *context, size_t block, int worker, struct error *err)
{
	const struct probes *probes = context;

	(void)worker;
	(void)err;
	for (size_t i = block * BLOCK; i < size_min((block + 1) * BLOCK, probes->count); i++) {
		const struct kde_site *site = probe_at(probes, i);

		probes->sums[i] = kde_tree_sum(probes->tree, (struct kde_xy){site->x, site->y},
		                               probes->radius);
	}
	return 0;
}

static int
sum_at_probes(struct probes *probes, double radius, double *sums, struct error *err)
{
	probes->radius = radius;
	probes->sums = sums;
	return threads_for(probes->threads, (probes->count + BLOCK - 1) / BLOCK, sum_block, probes,
	                   err);
}

struct validation {
	struct probes probes;
	double *own, *sums; /* the weight at each probe's own place, and all within the radius */
	double background;  /* keeps one isolated point from deciding the radius */
	double best, best_score;
};

/* The log likelihood of a radius, which becomes the best if it is; NaN after a failure. */
static double
try_radius(struct validation *validation, double radius, struct error *err)
{
	const double peak = kde_tree_peak(validation->probes.tree, radius);
	double score = 0;

	if (sum_at_probes(&validation->probes, radius, validation->sums, err) < 0)
		return NAN;
	for (size_t i = 0; i < validation->probes.count; i++) {
		const double others = validation->sums[i] - validation->own[i];

		if (others > 1e-9 * validation->own[i])
			score += fabs(probe_at(&validation->probes, i)->weight) *
			         log1p(peak * others / validation->background);
	}
	if (score > validation->best_score) {
		validation->best = radius;
		validation->best_score = score;
	}
	return score;
}

/* Step up by factors of sqrt(2) until the likelihood has clearly fallen; then halve the steps. */
static int
search(struct validation *validation, struct error *err)
{
	const struct kde_survey *survey = validation->probes.survey;
	const double range =
		fmax(survey->box.east - survey->box.west, survey->box.north - survey->box.south);
	const double usual = survey->radius * pow(survey->weight / survey->count, 0.2);
	double factor = M_SQRT2;

	validation->background = survey->weight / survey->count / (range * range);
	if (sum_at_probes(&validation->probes, SAME_PLACE * range, validation->own, err) < 0)
		return -1;
	for (int step = 0;; step++) {
		const double radius = FIRST_RADIUS * range * pow(factor, step);

		if (radius > 3 * range ||
		    (validation->best > 0 && radius > usual &&
		     radius > validation->best * pow(factor, STEPS_PAST_BEST + 0.5)))
			break;
		if (isnan(try_radius(validation, radius, err)))
			return -1;
	}
	for (int i = 0; validation->best > 0 && i < REFINEMENTS; i += 2) {
		const double middle = validation->best;

		factor = sqrt(factor);
		if (isnan(try_radius(validation, middle * factor, err) +
		          try_radius(validation, middle / factor, err)))
			return -1;
	}
	return 0;
}

int
kde_cross_validate(const struct kde_spec *spec, const struct kde_survey *survey, uint64_t count,
                   int threads, double *radius, struct error *err)
{
	struct validation validation = {
		{survey, kde_tree_create(spec, survey->sample, survey->sample_size, err),
	         size_min(survey->sample_size, PROBES_MAX), threads}};
	double *store = memory_zeros(2 * validation.probes.count, sizeof *store, err);
	int status = -1;

	if (store != NULL && validation.probes.tree != NULL) {
		validation.own = store;
		validation.sums = store + validation.probes.count;
		status = search(&validation, err);
	}
	/* In two dimensions the best radius falls with the sixth root of the number of points. */
	*radius = fmin(validation.best * pow((double)survey->sample_size / (double)count, 1. / 6),
	               kde_on_sphere(spec) ? 179 : INFINITY);
	kde_tree_free(validation.probes.tree);
	free(store);
	return status;
}

static double
radius_for(const struct kde_pilot *pilot, double sum)
{
	return sum > 0 ? fmin(pilot->radius * sqrt(pilot->typical / sum), pilot->widest)
	               : pilot->widest;
}

static void
summarize(struct kde_pilot *pilot, struct kde_survey *survey, const double *sums)
{
	double logs = 0, total = 0, least = INFINITY, most = 0;

	for (size_t i = 0; i < survey->sample_size; i++) {
		const double weight = fabs(survey->sample[i].weight);

		if (weight == 0 || !(sums[i] > 0))
			continue;
		logs += weight * log(sums[i]);
		total += weight;
		least = fmin(least, sums[i]);
		most = fmax(most, sums[i]);
	}
	pilot->typical = total > 0 ? exp(logs / total) : 1;
	survey->narrowest = radius_for(pilot, most);
	survey->widest = radius_for(pilot, total > 0 ? least : 0);
}

int
kde_pilot_create(struct kde_pilot *pilot, const struct kde_spec *spec, struct kde_survey *survey,
                 int threads, struct error *err)
{
	*pilot = (struct kde_pilot){
		kde_tree_create(spec, survey->sample, survey->sample_size, err), spec->radius,
		fmin(WIDENING_MAX * spec->radius, kde_on_sphere(spec) ? 180 : INFINITY)};
	struct probes probes = {survey, pilot->tree, survey->sample_size, threads};
	double *sums = pilot->tree != NULL ? memory_zeros(probes.count, sizeof *sums, err) : NULL;
	const int status = sums != NULL ? sum_at_probes(&probes, spec->radius, sums, err) : -1;

	if (status == 0)
		summarize(pilot, survey, sums);
	free(sums);
	return status;
}

double
kde_pilot_radius(const struct kde_pilot *pilot, struct kde_xy place)
{
	return radius_for(pilot, kde_tree_sum(pilot->tree, place, pilot->radius));
}
