#include "xpcs/average/mean.h"

#include <stdlib.h>

#include "base/memory.h"

/* The modes so far and those of the new run are independent sources of noise. */
enum { SOURCES = 2 * XPCS_MODES };

static int
start(struct xpcs_mean *mean, const struct xpcs_term *term, struct error *err)
{
	const size_t count = term->array.rows * term->array.cols;

	*mean = (struct xpcs_mean){term->array.rows, term->array.cols};
	if ((mean->values = memory_zeros(count, sizeof(double), err)) == NULL ||
	    (mean->weights = memory_zeros(count, sizeof(double), err)) == NULL ||
	    (term->errors != NULL &&
	     (mean->errors = memory_zeros(count, sizeof(double), err)) == NULL) ||
	    (term->errors != NULL && term->modes != NULL &&
	     (mean->modes = memory_zeros(count, sizeof *mean->modes, err)) == NULL))
		return -1;
	for (size_t i = 0; i < count; i++) {
		mean->values[i] = NAN;
		if (mean->errors != NULL)
			mean->errors[i] = NAN;
	}
	return 0;
}

/* Set `parts` to what the old mean and the run give to the new error, in units of it. */
static void
add_value(struct xpcs_mean *mean, const struct xpcs_term *term, size_t row, size_t at,
          double parts[2])
{
	const double value = term->array.values[at],
		     weight = term->row_weights != NULL ? term->row_weights[row] : 1;
	const bool first = mean->weights[at] == 0;

	parts[0] = 1;
	parts[1] = 0;
	if (!isfinite(value) || !(weight > 0))
		return;
	const double share = weight / (mean->weights[at] += weight);
	mean->values[at] = first ? value : mean->values[at] + share * (value - mean->values[at]);
	if (mean->errors == NULL)
		return;
	const double old = first ? 0 : (1 - share) * mean->errors[at],
		     added = term->errors != NULL ? share * term->errors[at] : NAN;
	mean->errors[at] = sqrt(old * old + added * added);
	parts[0] = old / mean->errors[at];
	parts[1] = added / mean->errors[at];
}

static int
add_curves(struct xpcs_mean *mean, const struct xpcs_term *term, struct error *err)
{
	double *sources = memory_zeros(mean->rows * SOURCES, sizeof *sources, err), parts[2];

	if (sources == NULL)
		return -1;
	for (size_t col = 0; col < mean->cols; col++) {
		for (size_t row = 0; row < mean->rows; row++) {
			const size_t at = row * mean->cols + col;

			add_value(mean, term, row, at, parts);
			for (size_t mode = 0; mode < XPCS_MODES; mode++) {
				sources[row * SOURCES + mode] =
					parts[0] * mean->modes[at].values[mode];
				sources[row * SOURCES + XPCS_MODES + mode] =
					parts[1] * term->modes[at].values[mode];
			}
		}
		xpcs_find_modes(sources, mean->rows, SOURCES, term->evenly_spaced,
		                mean->modes + col, mean->cols);
	}
	free(sources);
	return 0;
}

int
xpcs_mean_add(struct xpcs_mean *mean, struct xpcs_term term, struct error *err)
{
	double parts[2];

	if (mean->values == NULL && start(mean, &term, err) < 0)
		return -1;
	if (term.array.rows != mean->rows || term.array.cols != mean->cols)
		return error_set(err, "is %zu x %zu, but %zu x %zu in the runs before",
		                 term.array.rows, term.array.cols, mean->rows, mean->cols);
	if (term.modes != NULL && mean->modes != NULL)
		return add_curves(mean, &term, err);
	free(mean->modes);
	mean->modes = NULL;
	for (size_t row = 0; row < mean->rows; row++)
		for (size_t col = 0; col < mean->cols; col++)
			add_value(mean, &term, row, row * mean->cols + col, parts);
	return 0;
}

int
xpcs_mean_add_stored(struct xpcs_mean *mean, const struct xpcs_result *result, const char *values,
                     const char *errors, const char *modes, struct error *err)
{
	struct xpcs_array array, spread = {0}, patterns = {0};
	int status = xpcs_result_array(result, values, &array, err);
	const size_t count = array.rows * array.cols;

	if (status < 0 || xpcs_result_list(result, errors, count, &spread, err) < 0 ||
	    xpcs_result_list(result, modes, count * XPCS_MODES, &patterns, err) < 0)
		status = -1;
	else if (xpcs_mean_add(mean,
	                       (struct xpcs_term){array, spread.values, (void *)patterns.values,
	                                          .evenly_spaced = true},
	                       err) < 0)
		status = error_at(err, "%s: %s", result->path, values);
	free(array.values);
	free(spread.values);
	free(patterns.values);
	return status;
}

void
xpcs_mean_free(struct xpcs_mean *mean)
{
	free(mean->values);
	free(mean->weights);
	free(mean->errors);
	free(mean->modes);
}
