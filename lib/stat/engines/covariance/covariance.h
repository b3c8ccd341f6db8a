/* What correlative, multicorrelative and pca share: one model, and one test. */
#ifndef SLUICE_STAT_ENGINES_COVARIANCE_COVARIANCE_H
#define SLUICE_STAT_ENGINES_COVARIANCE_COVARIANCE_H

#include "stat/engine.h"
#include "stat/math/moments.h"

/* The state of all three.  Matrices are of the state's width. */
struct covariance {
	struct comoment *triangle;

	/* From covariance_derive(). */
	int64_t n;
	struct wide *means;
	double *matrix, *factor;
	bool *at_fault; /* the columns that make the matrix singular */
	bool regular;

	/* From covariance_decompose(). */
	double *scales; /* deviations are divided by these before they are projected */
	double *eigenvalues, *eigenvectors;
	size_t kept; /* components in the basis */
};

int covariance_start(struct stat_state *state, struct error *err);
void covariance_clear(struct stat_state *state);
int covariance_learn(struct stat_state *state, const struct stat_rows *rows, struct error *err);
int covariance_merge(struct stat_state *state, const struct stat_state *later, struct error *err);
int covariance_save(const struct stat_state *state, struct stat_sink *sink, struct error *err);
int covariance_load(struct stat_state *state, const struct stat_saved *saved, struct error *err);
int covariance_recall(struct stat_state *state, const struct stat_prior *row, struct error *err);
int covariance_derive(struct stat_state *state, struct error *err);

/* Find the principal axes, with the scaling that the choices name. */
int covariance_decompose(const struct stat_state *state, struct error *err);

/* The scores of `count` rows from `start` on one component. */
void covariance_project(const struct stat_state *state, size_t component,
                        const struct stat_rows *rows, size_t start, size_t count, double *scores);

/* Fill *err with why the matrix is singular, and return -1. */
int covariance_explain(const struct stat_state *state, struct error *err);

/* One bad group must not cost the others: with --by, turn the failure into a warning. */
int covariance_excuse(const struct stat_state *state, const struct error *err);

/* Save and load one comoment, as the last columns of a row. */
#define COMOMENT_COLUMNS "n:int,sum_x:f64,sum_x_low:f64,sum_y:f64,sum_y_low:f64,m:f64"
void comoment_save(const struct comoment *comoment, struct kv_batch *row);
int comoment_load(struct comoment *comoment, const struct stat_saved *saved, size_t column,
                  size_t row, struct error *err);

/* Merge a row of prior knowledge about two columns into their triangle. */
int comoments_recall(struct comoment triangle[3], const struct stat_prior *row, struct error *err);

/* Check that a loaded triangle is whole and could come from data. */
int comoments_check(const struct comoment *triangle, size_t width, struct error *err);

/* The Jarque-Bera-Srivastava test of the rows against a state's principal axes. */
extern const struct stat_engine covariance_trial;
int covariance_write_test(const struct stat_state *state, struct result *table, struct error *err);

#define COVARIANCE_STEPS                                                                           \
	.size = sizeof(struct covariance), .start = covariance_start, .clear = covariance_clear,   \
	.learn = covariance_learn, .merge = covariance_merge,                                      \
	.layouts = {{"comoments", "x:int,y:int," COMOMENT_COLUMNS}}, .save = covariance_save,      \
	.load = covariance_load, .trial = &covariance_trial,                                       \
	.test = {"test", "test n skewness kurtosis statistic df p", covariance_write_test}

#endif
