#include "stat/engines/covariance/covariance.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "base/report.h"
#include "stat/math/kernels.h"
#include "stat/math/matrix.h"

_Static_assert((int)STAT_WIDTH_MAX <= (int)MATRIX_SIZE_MAX, "a request's matrix must fit");

size_t
stat_covariance_allocated(const struct stat_spec *spec, size_t width)
{
	(void)spec;
	return triangle_size(width) * sizeof(struct comoment);
}

int
stat_covariance_start(struct stat_state *state, struct error *err)
{
	struct covariance *own = state->own;

	own->triangle = memory_zeros(triangle_size(state->width), sizeof *own->triangle, err);
	return own->triangle == NULL ? -1 : 0;
}

void
stat_covariance_clear(struct stat_state *state)
{
	struct covariance *own = state->own;

	free(own->triangle);
	free(own->means);
	free(own->matrix);
	free(own->factor);
	free(own->at_fault);
	free(own->scales);
	free(own->eigenvalues);
	free(own->eigenvectors);
}

int
stat_covariance_learn(struct stat_state *state, const struct stat_rows *rows, struct error *err)
{
	struct covariance *own = state->own;
	double *scratch = memory_zeros((state->width + 1) * stat_block_size(0, rows->count),
	                               sizeof *scratch, err);

	if (scratch == NULL)
		return -1;
	stat_comoments_add(own->triangle, rows->numbers, rows->weights, state->width, rows->count,
	                   scratch);
	free(scratch);
	return 0;
}

int
stat_covariance_merge(struct stat_state *state, const struct stat_state *later, struct error *err)
{
	struct covariance *own = state->own;
	const struct covariance *other = later->own;

	(void)err;
	stat_comoments_merge(own->triangle, other->triangle, state->width);
	return 0;
}

void
stat_comoment_save(const struct comoment *comoment, struct kv_batch *row)
{
	stat_save_count(row, comoment->n);
	kv_add_real(row, comoment->sum_x.high);
	kv_add_real(row, comoment->sum_x.low);
	kv_add_real(row, comoment->sum_y.high);
	kv_add_real(row, comoment->sum_y.low);
	kv_add_real(row, comoment->m);
}

int
stat_comoment_load(struct comoment *comoment, const struct stat_saved *saved, size_t column,
                   size_t row, bool swapped, struct error *err)
{
	const double n = stat_saved_count(saved, column, row);
	double v[5];

	for (size_t i = 0; i < COUNT_OF(v); i++)
		v[i] = stat_saved_doubles(saved, column + 1 + i)[row];
	if (stat_check_count(comoment->n, n, err) < 0)
		return -1;
	const struct wide sums[] = {{v[0], v[1]}, {v[2], v[3]}};
	stat_comoment_merge(comoment, &(struct comoment){n, sums[swapped], sums[!swapped], v[4]});
	return 0;
}

int
stat_comoments_check(const struct comoment *triangle, size_t width, struct error *err)
{
	for (size_t y = 0; y < width; y++)
		for (size_t x = 0; x <= y; x++) {
			const struct comoment *xy = &triangle[triangle_size(y) + x];
			const double bound = sqrt(triangle[triangle_size(x) + x].m) *
			                     sqrt(triangle[triangle_size(y) + y].m);

			/* Weights that were added in another order differ by rounding. */
			if (fabs(xy->n - triangle->n) > 1e-13 * triangle->n)
				return error_set(err, "the counts of the comoments differ; "
				                      "rows of the model are missing or doubled");
			if ((x == y && xy->m < 0) ||
			    (isnormal(bound) && fabs(xy->m) > bound * (1 + 1e-9)))
				return error_set(err, "no data have a negative variance, "
				                      "or a correlation beyond 1");
		}
	return 0;
}

int
stat_comoments_load_row(struct comoment triangle[3], const struct stat_prior *row,
                        struct error *err)
{
	static const char *const names[] = {"mean_x", "mean_y", "variance_x", "covariance",
	                                    "variance_y"};
	double v[COUNT_OF(names)];
	int64_t count;

	if (stat_prior_count(row, "n", &count, err) < 0 ||
	    stat_check_count(triangle->n, (double)count, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (stat_prior_number(row, "", names[i], &v[i], err) < 0)
			return -1;
	const double n = (double)count, freedom = n - 1;
	const struct wide x = wide_of_product(n, v[0]), y = wide_of_product(n, v[1]);
	const struct comoment part[] = {
		{n, x, x, v[2] * freedom}, {n, x, y, v[3] * freedom}, {n, y, y, v[4] * freedom}};
	for (size_t i = 0; i < COUNT_OF(part); i++)
		stat_comoment_merge(&triangle[i], &part[i]);
	return stat_comoments_check(part, 2, err);
}

int
stat_covariance_save(const struct stat_state *state, struct stat_sink *sink, struct error *err)
{
	const struct comoment *next = ((const struct covariance *)state->own)->triangle;

	(void)err;
	for (int64_t y = 1; y <= (int64_t)state->width; y++)
		for (int64_t x = 1; x <= y; x++) {
			struct kv_batch *row = stat_sink_row(sink, 0);

			kv_add_int(row, x);
			kv_add_int(row, y);
			stat_comoment_save(next++, row);
		}
	return 0;
}

int
stat_covariance_load(struct stat_state *state, const struct stat_saved *saved, struct error *err)
{
	struct covariance *own = state->own;

	for (size_t row = 0; row < saved->count; row++) {
		const int64_t x = stat_saved_ints(saved, 0)[row],
			      y = stat_saved_ints(saved, 1)[row];

		if (x < 1 || x > y || y > (int64_t)state->width)
			return error_set(err, "a comoment must have 1 <= x <= y <= %zu",
			                 state->width);
		const size_t i = stat_saved_place(saved, (size_t)x - 1),
			     j = stat_saved_place(saved, (size_t)y - 1);
		if (stat_comoment_load(
			    &own->triangle[triangle_size(size_max(i, j)) + size_min(i, j)], saved,
			    2, row, i > j, err) < 0)
			return -1;
	}
	return 0;
}

/* One row of the matrix, with that column's count and mean. */
int
stat_covariance_load_row(struct stat_state *state, const struct stat_prior *row, struct error *err)
{
	struct comoment *triangle = ((struct covariance *)state->own)->triangle;
	char *const *names = state->request->columns.items;
	struct table_text name;
	size_t i = 0;
	int64_t count;
	double mean, value;

	if (stat_prior_text(row, "column", &name, err) < 0 ||
	    stat_prior_count(row, "n", &count, err) < 0 ||
	    stat_prior_number(row, "", "mean", &mean, err) < 0)
		return -1;
	const double n = (double)count;
	while (i < state->width && !table_text_is(name, names[i]))
		i++;
	if (i == state->width || triangle[triangle_size(i) + i].n != 0)
		return error_set(err, "column %.*s must have one row, and a field cov_%.*s",
		                 (int)name.size, name.bytes, (int)name.size, name.bytes);
	for (size_t j = 0; j < state->width; j++) {
		struct comoment *pair =
			&triangle[j < i ? triangle_size(i) + j : triangle_size(j) + i];

		if (stat_prior_number(row, "cov_", names[j], &value, err) < 0)
			return -1;
		if (pair->n != 0 && (pair->n != n || pair->m != value * (n - 1)))
			return error_set(err, "n or cov_%s differs from that in the row of %s",
			                 names[j], names[j]);
		pair->n = n;
		pair->m = value * (n - 1);
		if (i <= j)
			pair->sum_x = wide_of_product(n, mean);
		if (i >= j)
			pair->sum_y = wide_of_product(n, mean);
	}
	return 0;
}

int
stat_covariance_derive(struct stat_state *state, struct error *err)
{
	struct covariance *own = state->own;
	const size_t width = state->width;

	if (stat_comoments_check(own->triangle, width, err) < 0 ||
	    (own->means = memory_zeros(width, sizeof *own->means, err)) == NULL ||
	    (own->matrix = memory_zeros(width * width, sizeof *own->matrix, err)) == NULL ||
	    (own->factor = memory_zeros(width * width, sizeof *own->factor, err)) == NULL ||
	    (own->at_fault = memory_zeros(width, sizeof *own->at_fault, err)) == NULL)
		return -1;
	own->n = own->triangle->n;
	for (size_t y = 0; y < width; y++) {
		const struct comoment *row = own->triangle + triangle_size(y);

		if (!isfinite(row[y].m) || fpclassify(row[y].m) == FP_SUBNORMAL)
			return error_set(err,
			                 "the variance of %s is beyond the range of a double; "
			                 "change the unit",
			                 state->request->columns.items[y]);
		own->means[y] = wide_mean(row[y].sum_y, own->n);
		for (size_t x = 0; x <= y; x++)
			own->matrix[y * width + x] = own->matrix[x * width + y] =
				row[x].m / stat_freedom(own->n);
	}
	own->regular = stat_matrix_cholesky(own->matrix, width, own->factor, own->at_fault);
	return 0;
}

/* List the columns at fault that are constant, or those that are not. */
static void
list_faults(const struct stat_state *state, bool constant, struct buffer *text)
{
	const struct covariance *own = state->own;
	const size_t start = text->size;
	size_t count = 0;

	for (size_t i = 0; i < state->width; i++)
		if (own->at_fault[i] && (own->matrix[i * state->width + i] == 0) == constant)
			buffer_printf(text, "%s%s",
			              count++ > 0 ? ", "
			              : start > 0 ? ", and "
			                          : "",
			              state->request->columns.items[i]);
	if (count > 0)
		buffer_text(text, !constant   ? " are linearly dependent"
		                  : count > 1 ? " are constant"
		                              : " is constant");
}

int
stat_covariance_explain(const struct stat_state *state, struct error *err)
{
	const struct covariance *own = state->own;
	struct buffer faults = {0};

	if (own->n < 2)
		return error_set(err, "a covariance needs two complete rows");
	list_faults(state, true, &faults);
	list_faults(state, false, &faults);
	error_fill(err, ERROR_DATA, "the covariance is singular: %.1200s; %s",
	           buffer_string(&faults),
	           own->n > (double)state->width ? "leave a column out"
	                                         : "it needs more rows than columns");
	buffer_free(&faults);
	return -1;
}

int
stat_covariance_warn_or_fail(const struct stat_state *state, const struct error *err)
{
	if (state->context->spec.by.count == 0)
		return -1;
	stat_warn(state, "%s", err->text);
	return 0;
}

/* The variance that the user gave for element (x, y), where x <= y. */
static double
given_variance(const struct stat_choices *choices, size_t x, size_t y)
{
	const double *given = BUFFER_ITEMS(&choices->variances, double);

	return choices->scaling == STAT_BY_TRIANGLE ? given[triangle_size(y) + x] : given[y];
}

static void
scale_matrix(const struct stat_state *state, double *scaled)
{
	const struct stat_choices *choices = state->context->choices;
	const struct covariance *own = state->own;
	const size_t width = state->width;

	for (size_t y = 0; y < width; y++) {
		const double variance = own->matrix[y * width + y];
		const double divisor = choices->scaling == STAT_UNSCALED ? 1
		                       : choices->scaling == STAT_BY_VARIANCE
		                               ? variance
		                               : given_variance(choices, y, y);

		own->scales[y] = sqrt(divisor);
		scaled[y * width + y] = variance / divisor;
		for (size_t x = 0; x < y; x++)
			scaled[y * width + x] = scaled[x * width + y] =
				own->matrix[y * width + x] /
				(choices->scaling == STAT_BY_TRIANGLE
			                 ? given_variance(choices, x, y)
			                 : own->scales[x] * own->scales[y]);
	}
}

int
stat_covariance_decompose(struct stat_state *state, struct error *err)
{
	struct covariance *own = state->own;
	const size_t width = state->width;
	double *scaled;
	int status = 0;

	if (own->scales != NULL)
		return 0;
	if ((own->scales = memory_zeros(width, sizeof *scaled, err)) == NULL ||
	    (own->eigenvalues = memory_zeros(width, sizeof *scaled, err)) == NULL ||
	    (own->eigenvectors = memory_zeros(width * width, sizeof *scaled, err)) == NULL ||
	    (scaled = memory_zeros(width * width, sizeof *scaled, err)) == NULL)
		return -1;
	scale_matrix(state, scaled);
	if (stat_all_finite(scaled, width * width)) {
		status = stat_matrix_eigen(scaled, width, own->eigenvalues, own->eigenvectors, err);
	} else {
		for (size_t i = 0; i < width * width; i++)
			own->eigenvalues[i / width] = own->eigenvectors[i] = NAN;
	}
	own->kept = width;
	free(scaled);
	return status;
}

void
stat_covariance_project(const struct stat_state *state, size_t component,
                        const struct stat_rows *rows, size_t start, size_t count, double *scores)
{
	const struct covariance *own = state->own;

	memset(scores, 0, count * sizeof *scores);
	for (size_t j = 0; j < state->width; j++) {
		const double weight =
			own->eigenvectors[component * state->width + j] / own->scales[j];
		const double *values = rows->numbers[j] + start;
		const struct wide mean = own->means[j];

		for (size_t i = 0; i < count; i++)
			scores[i] += weight * wide_deviation(values[i], mean);
	}
}
