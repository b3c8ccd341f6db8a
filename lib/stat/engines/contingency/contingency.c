/* contingency: how often the values of two columns occur together; entropies and chi-square. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "stat/engine.h"
#include "stat/engines/contingency/cells.h"
#include "stat/math/tails.h"

/* For scoring rows: each label or pair, with its count. */
struct lookup {
	struct stat_dictionary x, y, pairs;
};

struct crosstab {
	int64_t n;
	struct histogram counted;
	struct buffer key;

	struct ordered_cells *ordered;
	struct lookup *lookup;
};

static int
start(struct stat_state *state, struct error *err)
{
	(void)err;
	((struct crosstab *)state->own)->counted =
		(struct histogram){.strings = true, .store = state->context->store};
	return 0;
}

static void
clear(struct stat_state *state)
{
	struct crosstab *own = state->own;

	stat_histogram_free(&own->counted);
	buffer_free(&own->key);
	if (own->ordered != NULL)
		stat_cells_free(own->ordered);
	if (own->lookup != NULL) {
		stat_dictionary_free(&own->lookup->x);
		stat_dictionary_free(&own->lookup->y);
		stat_dictionary_free(&own->lookup->pairs);
	}
	free(own->ordered);
	free(own->lookup);
}

/* Pairs of a table's rows often repeat; those of a model mostly come in order. */
static int
add_cell(struct crosstab *own, struct table_text x, struct table_text y, int64_t count,
         bool of_rows, struct error *err)
{
	if (stat_add_count(&own->n, count, err) < 0 || stat_cells_key(&own->key, x, y, err) < 0)
		return -1;
	const struct bin bin = {0, {own->key.data, own->key.size}, count};
	return count == 0 ? 0
	                  : (of_rows ? stat_histogram_count : stat_histogram_append)(&own->counted,
	                                                                             &bin, err);
}

/* Count the pairs of codes in a plain array, and look up only those that occur. */
static int
learn_densely(struct crosstab *own, const struct stat_rows *rows, struct error *err)
{
	const struct stat_labels x = rows->labels[0], y = rows->labels[1];
	uint32_t *counts = memory_zeros(x.text_count * y.text_count, sizeof *counts, err);
	int status = counts == NULL ? -1 : 0;

	for (size_t i = 0; status == 0 && i < rows->count; i++)
		counts[x.codes[i] * y.text_count + y.codes[i]]++;
	for (size_t i = 0; status == 0 && i < x.text_count * y.text_count; i++)
		if (counts[i] > 0)
			status = add_cell(own, x.texts[i / y.text_count], y.texts[i % y.text_count],
			                  counts[i], true, err);
	free(counts);
	return status;
}

static int
learn(struct stat_state *state, const struct stat_rows *rows, struct error *err)
{
	const struct stat_labels *x = &rows->labels[0], *y = &rows->labels[1];

	if (rows->weights == NULL && x->text_count * y->text_count <= 4 * rows->count)
		return learn_densely(state->own, rows, err);
	for (size_t i = 0; i < rows->count; i++)
		if (add_cell(state->own, stat_label(x, i), stat_label(y, i),
		             (int64_t)stat_weight(rows, i), true, err) < 0)
			return -1;
	return 0;
}

static int
merge(struct stat_state *state, const struct stat_state *later, struct error *err)
{
	struct crosstab *own = state->own;
	const struct crosstab *other = later->own;

	if (stat_add_count(&own->n, other->n, err) < 0)
		return -1;
	return stat_histogram_merge(&own->counted, &other->counted, err);
}

static int
spill(struct stat_state *state, struct error *err)
{
	return stat_histogram_spill(&((struct crosstab *)state->own)->counted, err);
}

static int
conclude(struct stat_state *state, int threads, struct error *err)
{
	(void)threads;
	return stat_histogram_settle(&((struct crosstab *)state->own)->counted, err);
}

static int
save_cell(void *sink, const struct cell *cell, struct error *err)
{
	struct kv_batch *row = stat_sink_row(sink, 0);

	(void)err;
	kv_add_text(row, cell->x.bytes, cell->x.size);
	kv_add_text(row, cell->y.bytes, cell->y.size);
	kv_add_int(row, cell->count);
	return 0;
}

static int
save(const struct stat_state *state, struct stat_sink *sink, struct error *err)
{
	return stat_cells_visit_counted(&((const struct crosstab *)state->own)->counted, save_cell,
	                                sink, err);
}

static int
load(struct stat_state *state, const struct stat_saved *saved, struct error *err)
{
	const size_t x = stat_saved_place(saved, 0);

	for (size_t row = 0; row < saved->count; row++)
		if (add_cell(state->own, stat_saved_text(saved, x, row),
		             stat_saved_text(saved, 1 - x, row), stat_saved_ints(saved, 2)[row],
		             false, err) < 0)
			return -1;
	return 0;
}

static int
load_row(struct stat_state *state, const struct stat_prior *row, struct error *err)
{
	struct table_text x, y;
	int64_t count;

	if (stat_prior_text(row, "x_value", &x, err) < 0 ||
	    stat_prior_text(row, "y_value", &y, err) < 0 ||
	    stat_prior_count(row, "count", &count, err) < 0)
		return -1;
	return add_cell(state->own, x, y, count, false, err);
}

/* Put the cells in order, so that sums over them do not depend on how the rows were cut. */
static int
derive(struct stat_state *state, struct error *err)
{
	struct crosstab *own = state->own;

	if ((own->ordered = memory_zeros(1, sizeof *own->ordered, err)) == NULL)
		return -1;
	return stat_cells_order(&own->counted, own->ordered, err);
}

struct chances {
	double joint, y_given_x, x_given_y, pmi;
	double expected; /* the count, if x and y were independent */
	double excess;   /* the count less that */
};

static struct chances
chances_of(const struct crosstab *own, const struct cell *cell)
{
	const double n = (double)own->n, seen = (double)cell->count;
	const double in_x = (double)cell->in_x, in_y = (double)cell->in_y,
		     expected = in_x * in_y / n;
	const double excess =
		(double)((__int128)cell->count * own->n - (__int128)cell->in_x * cell->in_y) / n;
	const double pmi = seen < expected / 2 ? log(seen / expected) : log1p(excess / expected);

	return (struct chances){seen / n, seen / in_x, seen / in_y, pmi, expected, excess};
}

struct writing {
	const struct stat_state *state;
	const struct crosstab *own;
	struct stat_output *table;
	double entropies[6]; /* times n */
};

static int
write_cell(void *context, const struct cell *cell, struct error *err)
{
	const struct writing *job = context;
	const struct chances p = chances_of(job->own, cell);
	const double n = (double)job->own->n;

	stat_start_row(job->state, job->table);
	stat_put_bytes(job->table, cell->x.bytes, cell->x.size);
	stat_put_bytes(job->table, cell->y.bytes, cell->y.size);
	stat_put_int(job->table, cell->count);
	STAT_PUT(job->table, p.joint, (double)cell->in_x / n, (double)cell->in_y / n, p.y_given_x,
	         p.x_given_y, p.pmi, p.expected);
	return stat_end_row(job->table, err);
}

static int
write_cells(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	struct writing job = {state, state->own, table};

	return stat_cells_visit(job.own->ordered, write_cell, &job, err);
}

/* Of the cell's x, once; or of its y if it has no x. */
static int
write_margin(void *context, const struct cell *cell, struct error *err)
{
	const struct writing *job = context;
	const bool of_y = cell->in_x == 0;
	const struct table_text value = of_y ? cell->y : cell->x;
	const int64_t count = of_y ? cell->in_y : cell->in_x;

	if (!of_y && !cell->starts_x)
		return 0;
	stat_start_row(job->state, job->table);
	stat_put_text(job->table, job->state->request->columns.items[of_y]);
	stat_put_bytes(job->table, value.bytes, value.size);
	stat_put_int(job->table, count);
	STAT_PUT(job->table, (double)count / (double)job->own->n);
	return stat_end_row(job->table, err);
}

static int
write_margins(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	struct writing job = {state, state->own, table};

	if (stat_cells_visit(job.own->ordered, write_margin, &job, err) < 0)
		return -1;
	return stat_cells_visit_ys(job.own->ordered, write_margin, &job, err);
}

static int
add_entropies(void *context, const struct cell *cell, struct error *err)
{
	struct writing *job = context;
	const struct chances p = chances_of(job->own, cell);
	const double terms[] = {-log(p.joint),
	                        -log(p.y_given_x),
	                        -log(p.x_given_y),
	                        log(p.y_given_x / p.joint),
	                        log(p.x_given_y / p.joint),
	                        p.pmi};

	(void)err;
	for (size_t i = 0; i < COUNT_OF(terms); i++)
		job->entropies[i] += (double)cell->count * terms[i];
	return 0;
}

static int
write_entropy(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	struct writing job = {state, state->own, table};

	if (stat_cells_visit(job.own->ordered, add_entropies, &job, err) < 0)
		return -1;
	stat_start_row(state, table);
	stat_put_int(table, job.own->n);
	for (size_t i = 0; i < COUNT_OF(job.entropies); i++)
		STAT_PUT(table, job.entropies[i] / (double)job.own->n);
	stat_put_int(table, state->missing);
	return stat_end_row(table, err);
}

/* The numbers of a value of x and of a value of y. */
#define PAIR_TEXT(x, y)                                                                            \
	((struct table_text){(const char *)(uint32_t[]){(uint32_t)(x), (uint32_t)(y)},             \
	                     2 * sizeof(uint32_t)})

static int
add_to_lookup(void *context, const struct cell *cell, struct error *err)
{
	struct lookup *lookup = context;
	const int64_t x = stat_dictionary_add(&lookup->x, cell->x, cell->count);
	const int64_t y = stat_dictionary_add(&lookup->y, cell->y, cell->count);

	if (x < 0 || y < 0 || stat_dictionary_add(&lookup->pairs, PAIR_TEXT(x, y), cell->count) < 0)
		return error_memory(err);
	return 0;
}

static int
prepare_scores(struct stat_state *state, struct error *err)
{
	struct crosstab *own = state->own;

	if ((own->lookup = memory_zeros(1, sizeof *own->lookup, err)) == NULL)
		return -1;
	return stat_cells_visit_counted(&own->counted, add_to_lookup, own->lookup, err);
}

static int
name_scores(const struct stat_state *state, struct stat_names *names, struct error *err)
{
	(void)state;
	return stat_names_parse(names, "p,p_y_given_x,p_x_given_y,pmi", err);
}

static int
assess(const struct stat_state *state, const struct stat_rows *rows, double *const *scores,
       struct error *err)
{
	const struct crosstab *own = state->own;
	const struct lookup *lookup = own->lookup;

	(void)err;
	for (size_t i = 0; own->n > 0 && i < rows->count; i++) {
		const int64_t x = stat_dictionary_find(&lookup->x, stat_label(&rows->labels[0], i));
		const int64_t y = stat_dictionary_find(&lookup->y, stat_label(&rows->labels[1], i));
		const int64_t pair = stat_dictionary_find(&lookup->pairs, PAIR_TEXT(x, y));
		struct chances p = {.y_given_x = x < 0 ? NAN : 0,
		                    .x_given_y = y < 0 ? NAN : 0,
		                    .pmi = x < 0 || y < 0 ? NAN : -INFINITY};

		if (pair >= 0)
			p = chances_of(
				own, &(struct cell){
					     .count = stat_dictionary_count(&lookup->pairs,
			                                                    (size_t)pair),
					     .in_x = stat_dictionary_count(&lookup->x, (size_t)x),
					     .in_y = stat_dictionary_count(&lookup->y, (size_t)y)});
		scores[0][i] = p.joint;
		scores[1][i] = p.y_given_x;
		scores[2][i] = p.x_given_y;
		scores[3][i] = p.pmi;
	}
	return 0;
}

struct chi_square {
	const struct crosstab *own;
	double plain, yates;
	int64_t x_count;
	struct stat_dictionary sizes; /* the distinct totals of y, with how many values have each */
	size_t *rising;               /* their order */

	/* Of the current x. */
	int64_t unmet;       /* rows whose y has not been seen with it */
	long double counted; /* what its cells would add to Yates's sum if they were empty */
};

static double
yates_term(double excess, double expected)
{
	const double corrected = fmax(0, fabs(excess) - 0.5);

	return corrected * corrected / expected;
}

/* Big-endian, so that the bytes sort as the numbers do. */
static int
count_size(void *sizes, const struct cell *cell, struct error *err)
{
	const uint64_t size = __builtin_bswap64((uint64_t)cell->in_y);

	return stat_dictionary_add(sizes, (struct table_text){(const char *)&size, sizeof size},
	                           1) < 0
	               ? error_memory(err)
	               : 0;
}

/*
 * Add the empty cells of one value of x, without a visit to each: together they add their
 * expected counts to the plain sum, and only those that expect over 1/2 add to Yates's.
 */
static void
add_empty_cells(struct chi_square *sum, int64_t in_x)
{
	const double n = (double)sum->own->n;
	long double all = 0;

	for (size_t i = stat_dictionary_size(&sum->sizes); i-- > 0;) {
		uint64_t size;

		memcpy(&size, stat_dictionary_text(&sum->sizes, sum->rising[i]).bytes, sizeof size);
		const double expected = (double)in_x * (double)__builtin_bswap64(size) / n;
		if (expected <= 0.5)
			break;
		all += (long double)stat_dictionary_count(&sum->sizes, sum->rising[i]) *
		       yates_term(expected, expected);
	}
	sum->yates += fmax(0, (double)(all - sum->counted));
	sum->plain += (double)in_x * (double)sum->unmet / n;
}

static int
add_terms(void *context, const struct cell *cell, struct error *err)
{
	struct chi_square *sum = context;
	const struct chances p = chances_of(sum->own, cell);

	(void)err;
	if (cell->starts_x) {
		sum->x_count++;
		sum->unmet = sum->own->n;
		sum->counted = 0;
	}
	sum->plain += p.excess * p.excess / p.expected;
	sum->yates += yates_term(p.excess, p.expected);
	sum->counted += yates_term(p.expected, p.expected);
	sum->unmet -= cell->in_y;
	if (cell->ends_x && sum->unmet > 0)
		add_empty_cells(sum, cell->in_x);
	return 0;
}

static int
write_test(const struct stat_state *state, struct stat_output *table, struct error *err)
{
	const struct crosstab *own = state->own;
	struct chi_square sum = {own, own->n > 0 ? 0 : NAN, own->n > 0 ? 0 : NAN};
	const bool failed =
		stat_cells_visit_ys(own->ordered, count_size, &sum.sizes, err) < 0 ||
		(sum.rising = stat_dictionary_order(&sum.sizes, STAT_BYTE_ORDER, err)) == NULL ||
		stat_cells_visit(own->ordered, add_terms, &sum, err) < 0;

	stat_dictionary_free(&sum.sizes);
	free(sum.rising);
	if (failed)
		return -1;
	const double freedom =
		own->n > 0 ? (double)(sum.x_count - 1) * (double)(own->ordered->y_count - 1) : NAN;
	stat_start_row(state, table);
	stat_put_text(table, "chi-square");
	stat_put_int(table, own->n);
	STAT_PUT(table, sum.yates, stat_tail_of_chi_square(sum.yates, freedom), sum.plain, freedom,
	         stat_tail_of_chi_square(sum.plain, freedom));
	return stat_end_test(table, "independence", err);
}

static const struct stat_product products[] = {
	{"cells", "x_value y_value count p p_x p_y p_y_given_x p_x_given_y pmi expected",
         write_cells},
	{"margins", "column value count p", write_margins},
	{"entropy", "n h_xy h_y_given_x h_x_given_y h_x h_y mutual_information missing",
         write_entropy},
	{0}};

static const struct stat_product tests[] = {
	{"chi-square", "test n yates yates_p " STAT_TEST_COLUMNS, write_test}, {0}};

const struct stat_engine stat_contingency = {
	.name = "contingency",
	.options = "",
	.width = 2,
	.values = STAT_TEXTS,
	.weights = STAT_WHOLE_WEIGHTS,
	.size = sizeof(struct crosstab),
	.start = start,
	.clear = clear,
	.learn = learn,
	.merge = merge,
	.spill = spill,
	.conclude = conclude,
	.layouts = {{"cells", "x:text,y:text,count:int"}},
	.save = save,
	.load = load,
	.load_row = load_row,
	.derive = derive,
	.products = products,
	.pictures = {{"cells", "cells"}},
	.prepare_scores = prepare_scores,
	.name_scores = name_scores,
	.assess = assess,
	.tests = tests,
};
