#include "stat/engines/kmeans/points.h"

#include <assert.h>
#include <stdlib.h>

#include "base/memory.h"
#include "stat/math/kernels.h"
#include "stat/math/moments.h"

enum { BLOCK_ROWS = 1 << 14, SAMPLE_ROWS = STAT_K_MAX };

/* On the disk, column by column. */
struct block {
	uint64_t offset;
	size_t rows;
};

static size_t
column_count(const struct points *points)
{
	return points->width + points->weighted;
}

static size_t
rows_in_memory(const struct points *points)
{
	return points->columns == NULL ? 0 : BUFFER_COUNT(points->columns, double);
}

static void
drop_columns(struct points *points)
{
	for (size_t i = 0; points->columns != NULL && i < column_count(points); i++)
		buffer_free(&points->columns[i]);
	free(points->columns);
	points->columns = NULL;
}

void
stat_points_free(struct points *points)
{
	drop_columns(points);
	buffer_free(&points->spilled);
}

static int
extend_column(struct points *points, size_t column, const double *values, size_t count,
              struct error *err)
{
	if (points->columns == NULL &&
	    (points->columns = memory_zeros(column_count(points), sizeof *points->columns, err)) ==
	            NULL)
		return -1;
	buffer_append(&points->columns[column], values, count * sizeof *values);
	return buffer_check(&points->columns[column], err);
}

int
stat_points_add(struct points *points, const struct stat_rows *rows, struct error *err)
{
	for (size_t i = 0; i < column_count(points); i++)
		if (extend_column(points, i, i < points->width ? rows->numbers[i] : rows->weights,
		                  rows->count, err) < 0)
			return -1;
	points->count += (int64_t)rows->count;
	return 0;
}

int
stat_points_merge(struct points *points, const struct points *other, struct error *err)
{
	const size_t count = rows_in_memory(other);

	if (count == 0)
		return 0;
	for (size_t i = 0; i < column_count(points); i++)
		if (extend_column(points, i, BUFFER_ITEMS(&other->columns[i], double), count, err) <
		    0)
			return -1;
	points->count += (int64_t)count;
	points->store->held += count * column_count(points) * sizeof(double);
	return 0;
}

static size_t
block_rows(size_t start, size_t count)
{
	return count - start < BLOCK_ROWS ? count - start : BLOCK_ROWS;
}

int
stat_points_spill(struct points *points, struct error *err)
{
	const size_t count = rows_in_memory(points);
	struct buffer bytes = {0};
	int status = 0;

	for (size_t start = 0; status == 0 && start < count; start += BLOCK_ROWS) {
		struct block block = {.rows = block_rows(start, count)};

		bytes.size = 0;
		for (size_t i = 0; i < column_count(points); i++)
			buffer_append(&bytes, BUFFER_ITEMS(&points->columns[i], double) + start,
			              block.rows * sizeof(double));
		status = bytes.failed ? error_memory(err)
		                      : stat_store_put(points->store, bytes.data, bytes.size,
		                                       &block.offset, err);
		buffer_append(&points->spilled, &block, sizeof block);
	}
	buffer_free(&bytes);
	drop_columns(points);
	return status < 0 ? -1 : buffer_check(&points->spilled, err);
}

size_t
stat_points_block_count(const struct points *points)
{
	return BUFFER_COUNT(&points->spilled, struct block) +
	       (rows_in_memory(points) + BLOCK_ROWS - 1) / BLOCK_ROWS;
}

int
stat_points_view(const struct points *points, size_t block, struct stat_points_view *view,
                 struct error *err)
{
	const size_t spilled = BUFFER_COUNT(&points->spilled, struct block);
	const double **columns =
		buffer_array(&view->columns, column_count(points), sizeof *columns);

	if (columns == NULL)
		return error_memory(err);
	view->rows.numbers = columns;
	if (block >= spilled) {
		const size_t start = (block - spilled) * BLOCK_ROWS;

		view->rows.count = block_rows(start, rows_in_memory(points));
		for (size_t i = 0; i < column_count(points); i++)
			columns[i] = BUFFER_ITEMS(&points->columns[i], double) + start;
		view->rows.weights = points->weighted ? columns[points->width] : NULL;
		return 0;
	}
	const struct block place = BUFFER_ITEMS(&points->spilled, struct block)[block];
	double *values =
		buffer_array(&view->values, place.rows * column_count(points), sizeof *values);
	if (values == NULL)
		return error_memory(err);
	view->rows.count = place.rows;
	for (size_t i = 0; i < column_count(points); i++)
		columns[i] = values + i * place.rows;
	view->rows.weights = points->weighted ? columns[points->width] : NULL;
	return scratch_read(&points->store->file, values, view->values.size, place.offset, err);
}

void
stat_points_view_free(struct stat_points_view *view)
{
	buffer_free(&view->columns);
	buffer_free(&view->values);
}

int
stat_points_scales(const struct points *points, double *scales, struct error *err)
{
	struct moments *moments = memory_zeros(points->width, sizeof *moments, err);
	struct stat_points_view view = {0};
	int status = moments == NULL ? -1 : 0;

	for (size_t block = 0; status == 0 && block < stat_points_block_count(points); block++) {
		status = stat_points_view(points, block, &view, err);
		for (size_t j = 0; status == 0 && j < points->width; j++)
			stat_moments_add(&moments[j], view.rows.numbers[j], view.rows.weights,
			                 view.rows.count);
	}
	for (size_t j = 0; status == 0 && j < points->width; j++) {
		const struct moments *m = &moments[j];

		scales[j] = m->min == m->max ? 1 : sqrt(m->m2 / (m->n >= 2 ? m->n - 1 : m->n));
		if (!isnormal(scales[j]))
			status = error_set(
				err, "a variance is beyond the range of a double; change the unit");
	}
	stat_points_view_free(&view);
	free(moments);
	return status;
}

static void
copy_row(const double *const *columns, size_t width, size_t row, double *point)
{
	for (size_t i = 0; i < width; i++)
		point[i] = columns[i][row];
}

int
stat_points_seed_first(const struct points *points, size_t k, double *centers, struct error *err)
{
	const size_t width = points->width;
	struct stat_points_view view = {0};
	size_t found = 0;
	int status = 0;

	for (size_t block = 0; status == 0 && found < k && block < stat_points_block_count(points);
	     block++) {
		status = stat_points_view(points, block, &view, err);
		for (size_t row = 0; status == 0 && found < k && row < view.rows.count; row++) {
			int64_t nearest;
			double distance;

			stat_nearest(view.rows.numbers, row, 1,
			             (struct stat_centers){centers, found, width, NULL}, &nearest,
			             &distance);
			if (distance > 0)
				copy_row(view.rows.numbers, width, row, centers + width * found++);
		}
	}
	for (size_t i = found * width; status == 0 && i < k * width; i++)
		centers[i] = centers[i - width];
	stat_points_view_free(&view);
	return status;
}

/* The rows among which centers are picked. */
struct sample {
	size_t count;
	const double *columns[STAT_WIDTH_MAX];
	double *values;
	const double *factors;
	double *distances; /* squared, from each row to the nearest center so far */
};

/* One row at random from each of `sample->count` equal stretches. */
static int
draw_sample(const struct points *points, struct random *random, struct sample *sample,
            struct error *err)
{
	const uint32_t count = (uint32_t)sample->count;
	struct stat_points_view view = {0};
	uint64_t view_start = 0;
	size_t block = 0;
	int status = 0;

	for (uint32_t i = 0; status == 0 && i < count; i++) {
		const struct part stretch = {i + 1, count};
		const uint64_t start = io_part_start(stretch, (uint64_t)points->count);
		const uint64_t row =
			start +
			random_below(random, io_part_end(stretch, (uint64_t)points->count) - start);

		while (status == 0 && row >= view_start + view.rows.count) {
			view_start += view.rows.count;
			status = stat_points_view(points, block++, &view, err);
		}
		for (size_t j = 0; status == 0 && j < points->width; j++)
			sample->values[j * count + i] = view.rows.numbers[j][row - view_start];
	}
	stat_points_view_free(&view);
	return status;
}

/* The sum of the distances if `center` joined the others; it does if `keep` is set. */
static double
try_center(const struct sample *sample, struct stat_centers center, bool keep)
{
	double total = 0;

	for (size_t start = 0; start < sample->count; start += STAT_BLOCK) {
		const size_t size = stat_block_size(start, sample->count);
		double *old = sample->distances + start, distances[STAT_BLOCK];
		int64_t nearest[STAT_BLOCK];

		stat_nearest(sample->columns, start, size, center, nearest, distances);
		for (size_t i = 0; i < size; i++)
			distances[i] = old[i] < distances[i] ? old[i] : distances[i];
		total += stat_sum(distances, size).high;
		if (keep)
			memcpy(old, distances, size * sizeof *old);
	}
	return total;
}

/* A row, with a chance in proportion to its distance. */
static size_t
pick_far_row(const struct sample *sample, double total, struct random *random)
{
	double rest = total * random_uniform(random);
	size_t picked = 0;

	for (size_t row = 0; row < sample->count && rest >= 0; row++) {
		picked = sample->distances[row] > 0 ? row : picked;
		rest -= sample->distances[row];
	}
	return picked;
}

/* Greedy k-means++ (Arthur and Vassilvitskii, 2007): each center is the best of a few draws. */
static void
spread(const struct sample *sample, size_t width, size_t k, struct random *random, double *centers)
{
	const int draws = 2 + (int)log((double)k);
	double total = 0;

	assert(sample->count > 0);
	for (size_t row = 0; row < sample->count; row++)
		sample->distances[row] = INFINITY;
	for (size_t c = 0; c < k; c++) {
		double *point = centers + c * width, least = INFINITY;
		const struct stat_centers center = {point, 1, width, sample->factors};
		size_t best = random_below(random, sample->count);

		for (int draw = 0; c > 0 && draw < draws; draw++) {
			const size_t row = pick_far_row(sample, total, random);

			copy_row(sample->columns, width, row, point);
			const double sum = try_center(sample, center, false);
			best = sum < least ? row : best;
			least = fmin(sum, least);
		}
		copy_row(sample->columns, width, best, point);
		total = try_center(sample, center, true);
	}
}

int
stat_points_seed_spread(const struct points *points, size_t k, struct random random,
                        double *centers, struct error *err)
{
	struct sample sample = {.count = points->count < SAMPLE_ROWS ? (size_t)points->count
	                                                             : SAMPLE_ROWS};

	sample.values = memory_zeros(sample.count * (points->width + 1), sizeof(double), err);
	if (sample.values == NULL)
		return -1;
	for (size_t j = 0; j < points->width; j++)
		sample.columns[j] = sample.values + j * sample.count;
	sample.factors = points->factors;
	sample.distances = sample.values + points->width * sample.count;
	const int status = draw_sample(points, &random, &sample, err);
	if (status == 0)
		spread(&sample, points->width, k, &random, centers);
	free(sample.values);
	return status;
}
