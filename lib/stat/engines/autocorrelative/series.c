#include "stat/engines/autocorrelative/series.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "stat/engines/covariance/covariance.h"
#include "stat/math/kernels.h"

enum { WHOLE, LAGS, EDGES }; /* as in SERIES_LAYOUTS */

/* One value near an end of a part. */
struct edge {
	int64_t source, part, length, place;
	double value;
};

static int64_t
longest_lag(const struct stat_spec *spec)
{
	int64_t longest = 0;

	for (size_t i = 0; i < spec->lags.count; i++)
		longest = spec->lags.items[i] > longest ? spec->lags.items[i] : longest;
	return longest;
}

/* Pair the first slab with each slab whose number is a lag. */
static void
visit_slabs(const struct series_window *window, const struct stat_spec *spec, const double *values,
            int64_t count, series_visitor *visit, void *context)
{
	for (size_t i = 0; i < spec->lags.count; i++) {
		const int64_t slab_start = spec->lags.items[i] * spec->slab;
		const int64_t first = slab_start > window->length ? slab_start : window->length;
		const int64_t end = int_min(slab_start + spec->slab, window->length + count);

		if (first < end)
			visit(context, i,
			      BUFFER_ITEMS(&window->values, double) + (first - slab_start),
			      values + (first - window->length), (size_t)(first - window->length),
			      (size_t)(end - first));
	}
}

/* Visit the pairs that end after the first `old` values, and start among the first `starts`. */
static void
visit_lags(const struct buffer *all, const struct stat_spec *spec, size_t old, size_t starts,
           series_visitor *visit, void *context)
{
	const double *values = BUFFER_ITEMS(all, double);
	const size_t count = BUFFER_COUNT(all, double);

	for (size_t i = 0; i < spec->lags.count; i++) {
		const size_t lag = (size_t)spec->lags.items[i];
		const size_t first = lag > old ? lag : old;
		const size_t end = starts + lag < count ? starts + lag : count;

		if (first < end)
			visit(context, i, values + first - lag, values + first, first - old,
			      end - first);
	}
}

static void
keep_latest(struct buffer *values, int64_t count)
{
	const size_t size = (size_t)count * sizeof(double);

	if (values->size > size) {
		memmove(values->data, values->data + values->size - size, size);
		values->size = size;
	}
}

int
stat_series_advance(struct series_window *window, const struct stat_spec *spec,
                    const double *values, size_t count, series_visitor *visit, void *context,
                    struct error *err)
{
	const size_t old = BUFFER_COUNT(&window->values, double);
	const size_t kept = spec->slab == 0
	                            ? count
	                            : (size_t)int_min((int64_t)count, spec->slab - (int64_t)old);

	buffer_append(&window->values, values, kept * sizeof *values);
	if (buffer_check(&window->values, err) < 0)
		return -1;
	if (spec->slab > 0) {
		visit_slabs(window, spec, values, (int64_t)count, visit, context);
	} else {
		visit_lags(&window->values, spec, old, old + count, visit, context);
		keep_latest(&window->values, longest_lag(spec));
	}
	window->length += (int64_t)count;
	return 0;
}

/* Add to a triangle of one column or of two, leaving out the rows with a missing value. */
static void
add_present(struct comoment *triangle, size_t width, const double *x, const double *y, size_t count)
{
	double scratch[3 * STAT_BLOCK], present[2][STAT_BLOCK];

	for (size_t start = 0; start < count; start += STAT_BLOCK) {
		const double *columns[] = {x + start, y + start};
		size_t size = stat_block_size(start, count);

		if (!stat_all_finite(columns[0], size) || !stat_all_finite(columns[1], size)) {
			const size_t end = start + size;

			size = 0;
			for (size_t i = start; i < end; i++) {
				present[0][size] = x[i];
				present[1][size] = y[i];
				size += !isnan(x[i]) && !isnan(y[i]);
			}
			columns[0] = present[0];
			columns[1] = present[1];
		}
		stat_comoments_add(triangle, columns, NULL, width, size, scratch);
	}
}

static void
add_pairs(void *series, size_t lag, const double *earlier, const double *later, size_t place,
          size_t count)
{
	(void)place;
	add_present(((struct series *)series)->pairs + 3 * lag, 2, earlier, later, count);
}

int
stat_series_start(struct stat_state *state, struct error *err)
{
	struct series *own = state->own;

	own->pairs = memory_zeros(3 * state->context->spec.lags.count, sizeof *own->pairs, err);
	return own->pairs == NULL ? -1 : 0;
}

void
stat_series_clear(struct stat_state *state)
{
	struct series *own = state->own;

	free(own->pairs);
	buffer_free(&own->window.values);
	buffer_free(&own->head);
	buffer_free(&own->edges);
}

/*
 * How many of its first values a part keeps: at least one, to carry its length.  Of slabs, the
 * first part needs only the first; a later one cannot tell where its slabs begin, so keeps all
 * that may lie within the longest lag.
 */
static int64_t
head_size(const struct stat_spec *spec, struct part part)
{
	if (spec->slab == 0)
		return longest_lag(spec) > 0 ? longest_lag(spec) : 1;
	return part.count == 1   ? 1
	       : part.index == 1 ? spec->slab
	                         : (longest_lag(spec) + 1) * spec->slab;
}

int
stat_series_learn(struct stat_state *state, const struct stat_rows *rows, struct error *err)
{
	const struct stat_spec *spec = &state->context->spec;
	struct series *own = state->own;
	const double *values = rows->numbers[0];
	const int64_t room =
		head_size(spec, state->context->part) - (int64_t)BUFFER_COUNT(&own->head, double);

	buffer_append(&own->head, values,
	              (size_t)int_min(room, (int64_t)rows->count) * sizeof *values);
	add_present(&own->whole, 1, values, values, rows->count);
	if (buffer_check(&own->head, err) < 0)
		return -1;
	if (spec->slab == 0 || state->context->part.index == 1)
		return stat_series_advance(&own->window, spec, values, rows->count, add_pairs, own,
		                           err);
	own->window.length += (int64_t)rows->count;
	return 0;
}

static int
check_slabs(const struct stat_spec *spec, int64_t length, struct error *err)
{
	if (length % spec->slab != 0)
		return error_set(err,
		                 "%" PRId64 " rows are not a whole number of slabs of %" PRId64,
		                 length, spec->slab);
	if (length > 0 && longest_lag(spec) >= length / spec->slab)
		return error_set(err, "lag %" PRId64 " is not under the number of slabs, %" PRId64,
		                 longest_lag(spec), length / spec->slab);
	return 0;
}

int
stat_series_conclude(struct stat_state *state, int threads, struct error *err)
{
	const struct stat_context *context = state->context;

	(void)threads;
	if (context->spec.slab == 0 || context->part.count > 1)
		return 0;
	return check_slabs(&context->spec, ((struct series *)state->own)->window.length, err);
}

static void
save_edge(struct stat_sink *sink, struct edge edge)
{
	struct kv_batch *row = stat_sink_row(sink, EDGES);

	kv_add_int(row, edge.source);
	kv_add_int(row, edge.part);
	kv_add_int(row, edge.length);
	kv_add_int(row, edge.place);
	kv_add_real(row, edge.value);
}

static void
save_ends(const struct stat_state *state, struct stat_sink *sink)
{
	const struct stat_context *context = state->context;
	const struct series *own = state->own;
	const int64_t length = own->window.length, head = (int64_t)BUFFER_COUNT(&own->head, double);
	const int64_t tail =
		context->spec.slab > 0 ? 0 : (int64_t)BUFFER_COUNT(&own->window.values, double);
	/* 53 bits, which awk keeps exact. */
	struct edge edge = {(int64_t)(context->source >> 11), context->part.index, length, 0, 0};

	for (; edge.place < head; edge.place++) {
		edge.value = BUFFER_ITEMS(&own->head, double)[edge.place];
		save_edge(sink, edge);
	}
	for (edge.place = length - int_min(tail, length - head); edge.place < length;
	     edge.place++) {
		edge.value =
			BUFFER_ITEMS(&own->window.values, double)[edge.place - (length - tail)];
		save_edge(sink, edge);
	}
}

int
stat_series_save(const struct stat_state *state, struct stat_sink *sink, struct error *err)
{
	const struct stat_list lags = state->context->spec.lags;
	const struct series *own = state->own;

	(void)err;
	stat_comoment_save(&own->whole, stat_sink_row(sink, WHOLE));
	for (size_t i = 0; i < 3 * lags.count; i++)
		if (own->pairs[i].n > 0) {
			struct kv_batch *row = stat_sink_row(sink, LAGS);

			kv_add_int(row, lags.items[i / 3]);
			kv_add_int(row, (int64_t)(i % 3));
			stat_comoment_save(&own->pairs[i], row);
		}
	save_ends(state, sink);
	for (size_t i = 0; i < BUFFER_COUNT(&own->edges, struct edge); i++)
		save_edge(sink, BUFFER_ITEMS(&own->edges, struct edge)[i]);
	return 0;
}

int
stat_series_find_lag(const struct stat_spec *spec, int64_t lag, size_t *index, struct error *err)
{
	/* Lags mostly count from 0 or 1, so the search starts where this one would then be. */
	for (size_t i = 0; i < spec->lags.count; i++) {
		*index = ((size_t)(lag > 0 ? lag - 1 : 0) + i) % spec->lags.count;
		if (spec->lags.items[*index] == lag)
			return 0;
	}
	return error_set(err, "lag %" PRId64 " is not among the model's", lag);
}

static int
load_row(struct stat_state *state, const struct stat_saved *saved, size_t row, struct error *err)
{
	struct series *own = state->own;
	size_t lag;

	if (saved->layout == WHOLE)
		return stat_comoment_load(&own->whole, saved, 0, row, false, err);
	const int64_t first = stat_saved_ints(saved, 0)[row],
		      second = stat_saved_ints(saved, 1)[row];
	if (saved->layout == LAGS) {
		if (second < 0 || second > 2)
			return error_set(err, "a term must be 0, 1 or 2");
		if (stat_series_find_lag(&state->context->spec, first, &lag, err) < 0)
			return -1;
		return stat_comoment_load(&own->pairs[3 * lag + (size_t)second], saved, 2, row,
		                          false, err);
	}
	const struct edge edge = {first, second, stat_saved_ints(saved, 2)[row],
	                          stat_saved_ints(saved, 3)[row],
	                          stat_saved_doubles(saved, 4)[row]};
	if (edge.part < 1 || edge.place < 0 || edge.place >= edge.length)
		return error_set(err, "an edge lies outside its part");
	buffer_append(&own->edges, &edge, sizeof edge);
	return buffer_check(&own->edges, err);
}

int
stat_series_load(struct stat_state *state, const struct stat_saved *saved, struct error *err)
{
	for (size_t row = 0; row < saved->count; row++)
		if (load_row(state, saved, row, err) < 0)
			return -1;
	return 0;
}

static int
compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	if (a->source != b->source)
		return a->source < b->source ? -1 : 1;
	if (a->part != b->part)
		return a->part < b->part ? -1 : 1;
	return (a->place > b->place) - (a->place < b->place);
}

/* The edges of one part, in order. */
struct piece {
	const struct edge *edges;
	int64_t count, length;
};

/* Append the values at `count` places from `place`, which start at edge number `first`. */
static int
copy_values(struct piece piece, int64_t first, int64_t place, int64_t count, struct buffer *values,
            struct error *err)
{
	for (int64_t i = 0; i < count; i++) {
		if (first < 0 || first + i >= piece.count ||
		    piece.edges[first + i].place != place + i)
			return error_set(err,
			                 "values at the ends of part %" PRId64
			                 " are missing or doubled",
			                 piece.edges->part);
		buffer_append(values, &piece.edges[first + i].value, sizeof(double));
	}
	return buffer_check(values, err);
}

static int
join_series(const struct stat_state *state, struct series_window *window, struct piece piece,
            struct error *err)
{
	const struct stat_spec *spec = &state->context->spec;
	const size_t old = BUFFER_COUNT(&window->values, double);
	const int64_t longest = longest_lag(spec), reach = int_min(longest, piece.length);

	if (copy_values(piece, 0, 0, reach, &window->values, err) < 0)
		return -1;
	visit_lags(&window->values, spec, old, old, add_pairs, state->own);
	window->values.size = old * sizeof(double);
	if (copy_values(piece, piece.count - reach, piece.length - reach, reach, &window->values,
	                err) < 0)
		return -1;
	keep_latest(&window->values, longest);
	return 0;
}

static int
join_slabs(const struct stat_state *state, struct series_window *window, struct piece piece,
           bool last, struct error *err)
{
	const struct stat_spec *spec = &state->context->spec;
	const int64_t wanted = (longest_lag(spec) + 1) * spec->slab - window->length;
	int64_t length = window->length;
	struct buffer values = {0};
	int status = stat_add_count(&length, piece.length, err);

	if (status == 0 && piece.edges->part == 1 && !last) /* its own pairs are counted already */
		status = copy_values(piece, 0, 0, int_min(spec->slab, piece.length),
		                     &window->values, err);
	if (status == 0 && piece.edges->part > 1 && wanted > 0)
		status = copy_values(piece, 0, 0, int_min(wanted, piece.length), &values, err);
	if (status == 0 && values.size > 0)
		status = stat_series_advance(window, spec, BUFFER_ITEMS(&values, double),
		                             BUFFER_COUNT(&values, double), add_pairs, state->own,
		                             err);
	buffer_free(&values);
	window->length = length;
	return status == 0 && last ? check_slabs(spec, length, err) : status;
}

int
stat_series_stitch(struct stat_state *state, struct error *err)
{
	const struct stat_context *context = state->context;
	struct series *own = state->own;
	const struct edge *edges = BUFFER_ITEMS(&own->edges, struct edge);
	const size_t count = BUFFER_COUNT(&own->edges, struct edge);
	struct series_window window = {0};
	int status = 0;

	if (context->incomplete && context->spec.slab > 0)
		return error_set(err, "slabs cannot be lined up while parts are missing");
	if (count > 0)
		qsort(own->edges.data, count, sizeof *edges, compare_edges);
	for (size_t start = 0, end = 0; status == 0 && start < count; start = end) {
		const struct edge *first = &edges[start];

		while (end < count && edges[end].source == first->source &&
		       edges[end].part == first->part)
			end++;
		const struct piece piece = {first, (int64_t)(end - start), first->length};
		const bool last = end == count || edges[end].source != first->source ||
		                  (context->incomplete && edges[end].part - 1 != first->part);
		status = context->spec.slab > 0 ? join_slabs(state, &window, piece, last, err)
		                                : join_series(state, &window, piece, err);
		if (last)
			window.values.size = 0, window.length = 0;
	}
	buffer_free(&window.values);
	return status;
}
