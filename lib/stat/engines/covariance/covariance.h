/* What correlative, multicorrelative and pca share: one model, and one test. */
#ifndef SLUICE_STAT_ENGINES_COVARIANCE_COVARIANCE_H
#define SLUICE_STAT_ENGINES_COVARIANCE_COVARIANCE_H

#include "stat/engine.h"
#include "stat/math/moments.h"

/* The state of all three.  Matrices are of the state's width. */
struct covariance {
	struct comoment *triangle;

	/* From stat_covariance_derive(). */
	double n;
	struct wide *means;
	double *matrix, *factor;
	bool *at_fault; /* the columns that make the matrix singular */
	bool regular;

	/* From stat_covariance_decompose(). */
	double *scales; /* deviations are divided by these before they are projected */
	double *eigenvalues, *eigenvectors;
	size_t kept; /* components in the basis */
};

size_t stat_covariance_allocated(const struct stat_spec *spec, size_t width);
MUST_CHECK int stat_covariance_start(struct stat_state *state, struct error *err);
void stat_covariance_clear(struct stat_state *state);
MUST_CHECK int stat_covariance_learn(struct stat_state *state, const struct stat_rows *rows,
                                     struct error *err);
MUST_CHECK int stat_covariance_merge(struct stat_state *state, const struct stat_state *later,
                                     struct error *err);
MUST_CHECK int stat_covariance_save(const struct stat_state *state, struct stat_sink *sink,
                                    struct error *err);
MUST_CHECK int stat_covariance_load(struct stat_state *state, const struct stat_saved *saved,
                                    struct error *err);
MUST_CHECK int stat_covariance_load_row(struct stat_state *state, const struct stat_prior *row,
                                        struct error *err);
MUST_CHECK int stat_covariance_derive(struct stat_state *state, struct error *err);

/* Find the principal axes, with the scaling that the choices name, unless they are known. */
MUST_CHECK int stat_covariance_decompose(struct stat_state *state, struct error *err);

/* The scores of `count` rows from `start` on one component. */
void stat_covariance_project(const struct stat_state *state, size_t component,
                             const struct stat_rows *rows, size_t start, size_t count,
                             double *scores);

/* Fill *err with why the matrix is singular, and return -1. */
int stat_covariance_explain(const struct stat_state *state, struct error *err);

/* One bad group must not cost the others: with --by, turn the failure into a warning. */
MUST_CHECK int stat_covariance_warn_or_fail(const struct stat_state *state,
                                            const struct error *err);

/* Save and load one comoment, as the last columns of a row; x and y may have been swapped. */
#define COMOMENT_COLUMNS "n:count,sum_x:f64,sum_x_low:f64,sum_y:f64,sum_y_low:f64,m:f64"
void stat_comoment_save(const struct comoment *comoment, struct kv_batch *row);
MUST_CHECK int stat_comoment_load(struct comoment *comoment, const struct stat_saved *saved,
                                  size_t column, size_t row, bool swapped, struct error *err);

/* Merge a row of prior knowledge about two columns into their triangle. */
MUST_CHECK int stat_comoments_load_row(struct comoment triangle[3], const struct stat_prior *row,
                                       struct error *err);

/* Check that a loaded triangle is whole and could come from data. */
MUST_CHECK int stat_comoments_check(const struct comoment *triangle, size_t width,
                                    struct error *err);

/* The Jarque-Bera-Srivastava test of the rows against a state's principal axes. */
extern const struct stat_engine stat_covariance_trial;
MUST_CHECK int stat_covariance_write_test(const struct stat_state *state, struct stat_output *table,
                                          struct error *err);

#define COVARIANCE_TEST                                                                            \
	{                                                                                          \
		"jarque-bera-srivastava", "test n skewness kurtosis " STAT_TEST_COLUMNS,           \
			stat_covariance_write_test, &stat_covariance_trial,                        \
			stat_covariance_decompose                                                  \
	}

/* The least-squares fit of the first column on the others. */
MUST_CHECK int stat_covariance_write_regression(const struct stat_state *state,
                                                struct stat_output *table, struct error *err);

#define COVARIANCE_STEPS                                                                           \
	.weights = STAT_ANY_WEIGHTS, .size = sizeof(struct covariance),                            \
	.allocated = stat_covariance_allocated, .start = stat_covariance_start,                    \
	.clear = stat_covariance_clear, .learn = stat_covariance_learn,                            \
	.merge = stat_covariance_merge,                                                            \
	.layouts = {{"comoments", "x:int,y:int," COMOMENT_COLUMNS}}, .save = stat_covariance_save, \
	.load = stat_covariance_load

#endif
