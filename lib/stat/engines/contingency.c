/* contingency: how often the values of two columns occur together; entropies and chi-square. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "stat/dictionary.h"
#include "stat/engine.h"
#include "stat/math/tails.h"

/* The numbers of a value of x and a value of y. */
struct pair {
	uint32_t x, y;
};

struct cell {
	struct pair rank; /* in the order of the output */
	struct pair pair;
	int64_t count;
};

struct crosstab {
	int64_t n;
	struct stat_dictionary x, y, pairs; /* the counts of x and y are the margins */

	struct cell *cells; /* those that were seen, in order */
	size_t cell_count;
	size_t *x_order, *y_order;
};

static void
clear(struct stat_state *state)
{
	struct crosstab *own = state->own;

	stat_dictionary_free(&own->x);
	stat_dictionary_free(&own->y);
	stat_dictionary_free(&own->pairs);
	free(own->cells);
	free(own->x_order);
	free(own->y_order);
}

static struct table_text
as_text(const struct pair *pair)
{
	return (struct table_text){(const char *)pair, sizeof *pair};
}

static struct cell
cell_at(const struct crosstab *own, size_t number)
{
	struct cell cell = {.count = stat_dictionary_count(&own->pairs, number)};

	memcpy(&cell.pair, stat_dictionary_text(&own->pairs, number).bytes, sizeof cell.pair);
	return cell;
}

static int
count_pair(struct crosstab *own, struct table_text x, struct table_text y, int64_t count,
           struct error *err)
{
	const int64_t i = stat_dictionary_add(&own->x, x, count);
	const int64_t j = stat_dictionary_add(&own->y, y, count);
	const struct pair pair = {(uint32_t)i, (uint32_t)j};

	if (i < 0 || j < 0 || stat_dictionary_add(&own->pairs, as_text(&pair), count) < 0)
		return error_memory(err);
	return 0;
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
			status = count_pair(own, x.texts[i / y.text_count],
			                    y.texts[i % y.text_count], counts[i], err);
	free(counts);
	return status;
}

static int
learn(struct stat_state *state, const struct stat_rows *rows, struct error *err)
{
	const struct stat_labels *x = &rows->labels[0], *y = &rows->labels[1];
	struct crosstab *own = state->own;

	own->n += (int64_t)rows->count;
	if (x->text_count * y->text_count <= 4 * rows->count)
		return learn_densely(own, rows, err);
	for (size_t i = 0; i < rows->count; i++)
		if (count_pair(own, stat_label(x, i), stat_label(y, i), 1, err) < 0)
			return -1;
	return 0;
}

static int
add_cell(struct crosstab *own, struct table_text x, struct table_text y, int64_t count,
         struct error *err)
{
	if (stat_add_count(&own->n, count, err) < 0)
		return -1;
	return count == 0 ? 0 : count_pair(own, x, y, count, err);
}

static int
merge(struct stat_state *state, const struct stat_state *later, struct error *err)
{
	const struct crosstab *other = later->own;

	for (size_t i = 0; i < stat_dictionary_size(&other->pairs); i++) {
		const struct cell cell = cell_at(other, i);

		if (add_cell(state->own, stat_dictionary_text(&other->x, cell.pair.x),
		             stat_dictionary_text(&other->y, cell.pair.y), cell.count, err) < 0)
			return -1;
	}
	return 0;
}

static int
save(const struct stat_state *state, struct stat_sink *sink, struct error *err)
{
	const struct crosstab *own = state->own;

	(void)err;
	for (size_t i = 0; i < stat_dictionary_size(&own->pairs); i++) {
		const struct cell cell = cell_at(own, i);
		const struct table_text x = stat_dictionary_text(&own->x, cell.pair.x);
		const struct table_text y = stat_dictionary_text(&own->y, cell.pair.y);
		struct kv_batch *row = stat_sink_row(sink, 0);

		kv_add_text(row, x.bytes, x.size);
		kv_add_text(row, y.bytes, y.size);
		kv_add_int(row, cell.count);
	}
	return 0;
}

static int
load(struct stat_state *state, const struct stat_saved *saved, struct error *err)
{
	for (size_t row = 0; row < saved->count; row++)
		if (add_cell(state->own, stat_saved_text(saved, 0, row),
		             stat_saved_text(saved, 1, row), stat_saved_ints(saved, 2)[row],
		             err) < 0)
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
	return add_cell(state->own, x, y, count, err);
}

static int
compare_cells(const void *left, const void *right)
{
	const struct pair a = ((const struct cell *)left)->rank,
			  b = ((const struct cell *)right)->rank;

	return a.x != b.x ? (a.x > b.x) - (a.x < b.x) : (a.y > b.y) - (a.y < b.y);
}

/* Put the cells in order, so that sums over them do not depend on how the rows were cut. */
static int
derive(struct stat_state *state, struct error *err)
{
	struct crosstab *own = state->own;
	const size_t xs = stat_dictionary_size(&own->x), ys = stat_dictionary_size(&own->y);
	uint32_t *ranks;

	own->cell_count = stat_dictionary_size(&own->pairs);
	if ((own->x_order = stat_dictionary_order(&own->x, STAT_NATURAL_ORDER, err)) == NULL ||
	    (own->y_order = stat_dictionary_order(&own->y, STAT_NATURAL_ORDER, err)) == NULL ||
	    (own->cells = memory_zeros(own->cell_count, sizeof *own->cells, err)) == NULL ||
	    (ranks = memory_zeros(xs + ys, sizeof *ranks, err)) == NULL)
		return -1;
	for (uint32_t rank = 0; rank < xs; rank++)
		ranks[own->x_order[rank]] = rank;
	for (uint32_t rank = 0; rank < ys; rank++)
		ranks[xs + own->y_order[rank]] = rank;
	for (size_t i = 0; i < own->cell_count; i++) {
		struct cell *cell = &own->cells[i];

		*cell = cell_at(own, i);
		cell->rank = (struct pair){ranks[cell->pair.x], ranks[xs + cell->pair.y]};
	}
	qsort(own->cells, own->cell_count, sizeof *own->cells, compare_cells);
	free(ranks);
	return 0;
}

struct chances {
	double joint, y_given_x, x_given_y, pmi;
	double expected; /* the count, if x and y were independent */
	double excess;   /* the count less that */
};

static struct chances
chances_of(const struct crosstab *own, struct pair pair, int64_t count)
{
	const int64_t in_x = stat_dictionary_count(&own->x, pair.x);
	const int64_t in_y = stat_dictionary_count(&own->y, pair.y);
	const double n = (double)own->n, seen = (double)count;
	const double expected = (double)in_x * (double)in_y / n;
	const double excess = (double)((__int128)count * own->n - (__int128)in_x * in_y) / n;
	const double pmi = seen < expected / 2 ? log(seen / expected) : log1p(excess / expected);

	return (struct chances){seen / n, seen / (double)in_x, seen / (double)in_y, pmi, expected,
	                        excess};
}

static void
put_value(struct result *table, const struct stat_dictionary *values, size_t number)
{
	const struct table_text text = stat_dictionary_text(values, number);

	result_bytes(table, text.bytes, text.size);
}

static int
write_cells(const struct stat_state *state, struct result *table, struct error *err)
{
	const struct crosstab *own = state->own;
	const double n = (double)own->n;

	for (const struct cell *cell = own->cells; cell < own->cells + own->cell_count; cell++) {
		const struct chances p = chances_of(own, cell->pair, cell->count);

		stat_start_row(state, table);
		put_value(table, &own->x, cell->pair.x);
		put_value(table, &own->y, cell->pair.y);
		result_int(table, cell->count);
		STAT_PUT(table, p.joint, (double)stat_dictionary_count(&own->x, cell->pair.x) / n,
		         (double)stat_dictionary_count(&own->y, cell->pair.y) / n, p.y_given_x,
		         p.x_given_y, p.pmi, p.expected);
		if (result_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}

static int
write_margins(const struct stat_state *state, struct result *table, struct error *err)
{
	const struct crosstab *own = state->own;

	for (size_t side = 0; side < 2; side++) {
		const struct stat_dictionary *values = side == 0 ? &own->x : &own->y;

		for (size_t rank = 0; rank < stat_dictionary_size(values); rank++) {
			const size_t number = (side == 0 ? own->x_order : own->y_order)[rank];
			const int64_t count = stat_dictionary_count(values, number);

			stat_start_row(state, table);
			result_text(table, state->request->columns.items[side]);
			put_value(table, values, number);
			result_int(table, count);
			STAT_PUT(table, (double)count / (double)own->n);
			if (result_end_row(table, err) < 0)
				return -1;
		}
	}
	return 0;
}

static int
write_entropy(const struct stat_state *state, struct result *table, struct error *err)
{
	const struct crosstab *own = state->own;
	double sums[6] = {0};

	for (const struct cell *cell = own->cells; cell < own->cells + own->cell_count; cell++) {
		const struct chances p = chances_of(own, cell->pair, cell->count);
		const double terms[] = {-log(p.joint),
		                        -log(p.y_given_x),
		                        -log(p.x_given_y),
		                        log(p.y_given_x / p.joint),
		                        log(p.x_given_y / p.joint),
		                        p.pmi};

		for (size_t i = 0; i < COUNT_OF(sums); i++)
			sums[i] += (double)cell->count * terms[i];
	}
	stat_start_row(state, table);
	result_int(table, own->n);
	for (size_t i = 0; i < COUNT_OF(sums); i++)
		STAT_PUT(table, sums[i] / (double)own->n);
	result_int(table, state->missing);
	return result_end_row(table, err);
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

	(void)err;
	for (size_t i = 0; own->n > 0 && i < rows->count; i++) {
		const int64_t x = stat_dictionary_find(&own->x, stat_label(&rows->labels[0], i));
		const int64_t y = stat_dictionary_find(&own->y, stat_label(&rows->labels[1], i));
		const struct pair pair = {(uint32_t)x, (uint32_t)y};
		const int64_t cell = stat_dictionary_find(&own->pairs, as_text(&pair));
		struct chances p = {.y_given_x = x < 0 ? NAN : 0,
		                    .x_given_y = y < 0 ? NAN : 0,
		                    .pmi = x < 0 || y < 0 ? NAN : -INFINITY};

		if (cell >= 0)
			p = chances_of(own, pair, stat_dictionary_count(&own->pairs, (size_t)cell));
		scores[0][i] = p.joint;
		scores[1][i] = p.y_given_x;
		scores[2][i] = p.x_given_y;
		scores[3][i] = p.pmi;
	}
	return 0;
}

struct chi_square {
	double plain, yates;
};

static void
add_term(struct chi_square *sum, struct chances p)
{
	const double corrected = fmax(0, fabs(p.excess) - 0.5);

	sum->plain += p.excess * p.excess / p.expected;
	sum->yates += corrected * corrected / p.expected;
}

static int
compare_commonness(const void *left, const void *right, void *values)
{
	const int64_t a = stat_dictionary_count(values, *(const size_t *)left);
	const int64_t b = stat_dictionary_count(values, *(const size_t *)right);

	return (a < b) - (a > b);
}

/*
 * Add the empty cells of one value of x, without a visit to each: together they add their
 * expected counts to the plain sum, and only those that expect over 1/2 add to Yates's.
 */
static void
add_empty_cells(const struct crosstab *own, uint32_t x, int64_t unmet, const size_t *commonest,
                struct chi_square *sum)
{
	struct chi_square empty = {0};

	for (size_t i = 0; i < stat_dictionary_size(&own->y); i++) {
		const struct pair pair = {x, (uint32_t)commonest[i]};
		const struct chances p = chances_of(own, pair, 0);

		if (p.expected <= 0.5)
			break;
		if (stat_dictionary_find(&own->pairs, as_text(&pair)) < 0)
			add_term(&empty, p);
	}
	sum->yates += empty.yates;
	sum->plain += (double)stat_dictionary_count(&own->x, x) * (double)unmet / (double)own->n;
}

static int
write_test(const struct stat_state *state, struct result *table, struct error *err)
{
	struct crosstab *own = state->own;
	const size_t xs = stat_dictionary_size(&own->x), ys = stat_dictionary_size(&own->y);
	const double freedom = own->n > 0 ? (double)(xs - 1) * (double)(ys - 1) : NAN;
	size_t *commonest = stat_dictionary_order(&own->y, STAT_BYTE_ORDER, err);
	struct chi_square sum = {0 * freedom, 0 * freedom};
	int64_t unmet = own->n; /* rows whose y has not been seen with this x */

	if (commonest == NULL)
		return -1;
	qsort_r(commonest, ys, sizeof *commonest, compare_commonness, &own->y);
	for (size_t i = 0; i < own->cell_count; i++) {
		const struct cell *cell = &own->cells[i];

		add_term(&sum, chances_of(own, cell->pair, cell->count));
		unmet -= stat_dictionary_count(&own->y, cell->pair.y);
		if (i + 1 == own->cell_count || cell[1].pair.x != cell->pair.x) {
			add_empty_cells(own, cell->pair.x, unmet, commonest, &sum);
			unmet = own->n;
		}
	}
	free(commonest);
	stat_start_row(state, table);
	result_text(table, "chi-square");
	result_int(table, own->n);
	STAT_PUT(table, sum.yates, stat_tail_of_chi_square(sum.yates, freedom), sum.plain, freedom,
	         stat_tail_of_chi_square(sum.plain, freedom));
	return result_end_row(table, err);
}

static const struct stat_product products[] = {
	{"cells", "x_value y_value count p p_x p_y p_y_given_x p_x_given_y pmi expected",
         write_cells},
	{"margins", "column value count p", write_margins},
	{"entropy", "n h_xy h_y_given_x h_x_given_y h_x h_y mutual_information missing",
         write_entropy},
	{0}};

const struct stat_engine stat_contingency = {
	.name = "contingency",
	.options = "",
	.width = 2,
	.values = STAT_TEXTS,
	.size = sizeof(struct crosstab),
	.clear = clear,
	.learn = learn,
	.merge = merge,
	.layouts = {{"cells", "x:text,y:text,count:int"}},
	.save = save,
	.load = load,
	.load_row = load_row,
	.derive = derive,
	.products = products,
	.pictures = {{"cells", "cells"}},
	.name_scores = name_scores,
	.assess = assess,
	.test = {"test", "test n yates yates_p statistic df p", write_test},
};
