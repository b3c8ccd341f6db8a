#include "stat/engines/kmeans/lloyd.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "base/threads.h"
#include "stat/math/kernels.h"

int
stat_lloyd_start(struct lloyd *run, size_t k, size_t width, struct error *err)
{
	*run = (struct lloyd){.k = k, .width = width};
	if ((run->centers = memory_zeros(3 * k * width, sizeof *run->centers, err)) == NULL ||
	    (run->clusters = memory_zeros(k, sizeof *run->clusters, err)) == NULL ||
	    (run->sums = memory_zeros(k * width, sizeof *run->sums, err)) == NULL)
		return -1;
	run->before = run->centers + k * width;
	run->scratch = run->before + k * width;
	for (size_t i = 0; i < k * width; i++)
		run->centers[i] = run->before[i] = NAN;
	return 0;
}

void
stat_lloyd_free(struct lloyd *run)
{
	free(run->centers);
	free(run->clusters);
	free(run->sums);
}

/* Plain sums over a block lose little; the blocks' sums are added up in full. */
static void
add_block(struct lloyd *run, const struct stat_rows *rows, size_t start, size_t count)
{
	const double *const *columns = rows->numbers;
	const size_t k = run->k, width = run->width;
	int64_t nearest[STAT_BLOCK], earlier[STAT_BLOCK];
	double distances[STAT_BLOCK], *sums = run->scratch;

	if (run->pass > 1)
		stat_nearest(columns, start, count,
		             (struct stat_centers){run->before, k, width, run->factors}, earlier,
		             distances);
	else
		memset(earlier, -1, sizeof earlier);
	stat_nearest(columns, start, count,
	             (struct stat_centers){run->centers, k, width, run->factors}, nearest,
	             distances);
	memset(sums, 0, k * width * sizeof *sums);
	for (size_t i = 0; i < count; i++) {
		struct cluster *cluster = &run->clusters[nearest[i]];
		const double weight = stat_weight(rows, start + i);
		double *sum = sums + (size_t)nearest[i] * width;

		cluster->n += weight;
		cluster->changed += weight * (nearest[i] != earlier[i]);
		cluster->error += weight * distances[i];
		for (size_t j = 0; j < width; j++)
			sum[j] += weight * columns[j][start + i];
	}
	for (size_t i = 0; i < k * width; i++)
		run->sums[i] = wide_add(run->sums[i], (struct wide){sums[i], 0});
}

void
stat_lloyd_add(struct lloyd *run, const struct stat_rows *rows)
{
	for (size_t start = 0; start < rows->count; start += STAT_BLOCK)
		add_block(run, rows, start, stat_block_size(start, rows->count));
}

static void
add_cluster(struct cluster *sum, struct cluster cluster)
{
	sum->n += cluster.n;
	sum->changed += cluster.changed;
	sum->error += cluster.error;
}

void
stat_lloyd_merge(struct lloyd *run, const struct lloyd *other)
{
	for (size_t c = 0; c < run->k; c++)
		add_cluster(&run->clusters[c], other->clusters[c]);
	for (size_t i = 0; i < run->k * run->width; i++)
		run->sums[i] = wide_add(run->sums[i], other->sums[i]);
}

struct cluster
stat_lloyd_total(const struct lloyd *run)
{
	struct cluster total = {0};

	for (size_t c = 0; c < run->k; c++)
		add_cluster(&total, run->clusters[c]);
	return total;
}

void
stat_lloyd_means(const struct lloyd *run, double *means)
{
	for (size_t i = 0; i < run->k * run->width; i++) {
		const double n = run->clusters[i / run->width].n;

		means[i] = n > 0 ? wide_mean(run->sums[i], n).high : run->centers[i];
	}
}

bool
stat_lloyd_is_done(const struct lloyd *run, const struct stat_spec *spec)
{
	const struct cluster total = stat_lloyd_total(run);

	if (run->pass == 0)
		return isnan(run->centers[0]);
	return run->pass >= spec->passes || total.changed == 0 ||
	       total.changed / total.n < spec->tolerance;
}

void
stat_lloyd_follow(struct lloyd *run, const struct lloyd *last, bool again)
{
	const size_t size = run->k * run->width;

	memmove(run->before, again ? last->before : last->centers, size * sizeof *run->before);
	if (again)
		memmove(run->centers, last->centers, size * sizeof *run->centers);
	else
		stat_lloyd_means(last, run->centers);
	run->pass = last->pass + !again;
	memset(run->clusters, 0, run->k * sizeof *run->clusters);
	memset(run->sums, 0, size * sizeof *run->sums);
}

struct worker {
	size_t block;
	struct stat_points_view view;
	struct lloyd run;
};

struct pass {
	struct lloyd *run;
	const struct points *points;
	size_t next_block;
	struct worker *workers;
};

static int
take_block(void *context, int worker, struct error *err)
{
	struct pass *pass = context;

	(void)err;
	pass->workers[worker].block = pass->next_block;
	return pass->next_block++ < stat_points_block_count(pass->points);
}

static int
sum_block(void *context, int worker, struct error *err)
{
	const struct pass *pass = context;
	struct worker *own = &pass->workers[worker];

	if (stat_points_view(pass->points, own->block, &own->view, err) < 0)
		return -1;
	stat_lloyd_follow(&own->run, pass->run, true);
	own->run.factors = pass->run->factors;
	stat_lloyd_add(&own->run, &own->view.rows);
	return 0;
}

static int
give_block(void *context, int worker, struct error *err)
{
	const struct pass *pass = context;

	(void)err;
	stat_lloyd_merge(pass->run, &pass->workers[worker].run);
	return 0;
}

int
stat_lloyd_iterate(struct lloyd *run, const struct points *points, const struct stat_spec *spec,
                   int threads, struct error *err)
{
	static const struct conveyor steps = {take_block, sum_block, give_block};
	const int crew = stat_points_block_count(points) > 1 ? threads : 1;
	struct worker *workers = memory_zeros((size_t)crew, sizeof *workers, err);
	int status = workers == NULL ? -1 : 0;

	for (int i = 0; status == 0 && i < crew; i++)
		status = stat_lloyd_start(&workers[i].run, run->k, run->width, err);
	while (status == 0) {
		report_progress("passes", (uint64_t)run->pass, (uint64_t)spec->passes);
		status = threads_convey(crew, &steps, &(struct pass){run, points, 0, workers}, err);
		if (stat_lloyd_is_done(run, spec))
			break;
		stat_lloyd_follow(run, run, false);
	}
	for (int i = 0; workers != NULL && i < crew; i++) {
		stat_lloyd_free(&workers[i].run);
		stat_points_view_free(&workers[i].view);
	}
	free(workers);
	return status;
}
