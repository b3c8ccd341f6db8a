#include "kde/spread/discs.h"

#include "base/bounds.h"
#include "kde/spread/moments.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum { TERMS_MAX = 48, GROUP = 256 };

typedef double vector __attribute__((vector_size(32), may_alias));

/* asin(z) / z as a series in a chord's square, as far as the job's widest span needs it. */
struct arcsine {
	int count; /* 0 if that would be too far */
	double terms[TERMS_MAX];
	double scale; /* from the square to z^2 */
};

typedef void span_finder(const struct kde_discs *discs, const struct kde_job *job,
                         const struct arcsine *series, int row, size_t from, size_t count);

static struct arcsine
arcsine_for(const struct kde_job *job)
{
	const double step = job->metric.step;
	struct arcsine series = {.scale = step * step / 4};
	double term = 1, power = 1;

	if (job->polar)
		return series;
	const double z = sin(job->reach_across * step / 2);
	for (int n = 0; n < TERMS_MAX; n++) {
		series.terms[n] = term;
		term *= (2 * n + 1.0) * (2 * n + 1) / ((2 * n + 2) * (2 * n + 3));
		power *= z * z;
		if (term * power < 1e-17) {
			series.count = n + 1;
			break;
		}
	}
	return series;
}

static void
spans_plain(const struct kde_discs *discs, const struct kde_job *job, const struct arcsine *series,
            int row, size_t from, size_t count)
{
	const double square = job->metric.radius * job->metric.radius;

	(void)series;
	for (size_t i = from; i < from + count; i++) {
		const double dy = kde_chord_between(
			job->rows[row], (struct kde_arc){discs->chord[i], discs->cosine[i]});
		const struct kde_span span =
			kde_span_of(job, discs->x[i],
		                    (square - dy * dy) * discs->secant[i] / job->cosines[row]);

		discs->first[i - from] = span.first;
		discs->end[i - from] = span.end;
	}
}

ALWAYS_INLINE void
mark(double *edges, const double *moments, size_t lanes, int32_t first, int32_t end)
{
	const vector *from = (const vector *)(const void *)moments;
	vector *begins = (vector *)(void *)(edges + (size_t)first * lanes);
	vector *ends = (vector *)(void *)(edges + (size_t)end * lanes);

	for (size_t k = 0; k < lanes / 4; k++) {
		const vector part = from[k];

		begins[k] += part;
		ends[k] -= part;
	}
}

/* The rows of the square, so far, whose discs may reach this row of the patch. */
static struct kde_span
rows_in_reach(const struct kde_discs *discs, const struct kde_job *job, int row)
{
	return kde_span_within(row - job->top - discs->slack / 2.0,
	                       job->metric.reach + 0.501 + discs->slack / 2.0, discs->rows);
}

ALWAYS_INLINE void
mark_discs(const struct kde_discs *discs, const struct kde_job *job, const struct arcsine *series,
           int row, size_t lanes, span_finder *find_spans)
{
	const struct kde_span rows = rows_in_reach(discs, job, row);
	const size_t stop = discs->start[rows.end];
	const int32_t *const first = discs->first, *const end = discs->end;
	double *const edges = discs->edges;

	for (size_t from = discs->start[rows.first]; from < stop; from += GROUP) {
		const size_t count = size_min(stop - from, GROUP);
		const double *moments = discs->moments + from * lanes;

		find_spans(discs, job, series, row, from, count);
		for (size_t i = 0; i < count; i++)
			if (first[i] < end[i])
				mark(edges, moments + i * lanes, lanes, first[i], end[i]);
	}
}

ALWAYS_INLINE void
mark_cells(const struct kde_discs *discs, const struct kde_job *job, int row, size_t lanes)
{
	const struct kde_span rows = rows_in_reach(discs, job, row);
	const int32_t width = job->patch.width, *const xs = discs->cell_x;
	const double *const moments = discs->cell_moments;
	double *const edges = discs->edges;

	for (int y = rows.first; y < rows.end; y++) {
		const size_t start = discs->cell_start[y], stop = discs->cell_start[y + 1];
		const int32_t half = start < stop ? discs->inner[y * job->patch.height + row] : -1;

		for (size_t i = start; half >= 0 && i < stop; i++) {
			const int32_t first = xs[i] > half ? xs[i] - half : 0;
			const int32_t end = xs[i] + half < width ? xs[i] + half + 1 : width;

			if (first < end)
				mark(edges, moments + i * lanes, lanes, first, end);
		}
	}
}

/* Where no disc is left the sums restart from 0, so that an empty cell is exactly empty. */
ALWAYS_INLINE void
add_row(const struct kde_discs *discs, const struct kde_job *job, int row, int power)
{
	const size_t lanes = kde_lanes(power);
	const struct kde_metric metric = job->metric;
	const struct kde_frame frame = job->frame;
	const struct kde_arc down = job->rows[row], *const columns = job->columns;
	const double cosine = job->cosines[row], least = job->negative ? -INFINITY : 0;
	double *const cells = job->patch.cells + (size_t)row * job->patch.stride;
	const int width = job->patch.width;
	vector *edges = (vector *)(void *)discs->edges;
	union {
		vector parts[KDE_LANES_MAX / 4];
		double lanes[KDE_LANES_MAX];
	} sum = {0};

	for (int x = 0; x < width; x++) {
		for (size_t k = 0; k < lanes / 4; k++, edges++) {
			sum.parts[k] += *edges;
			*edges = (vector){0};
		}
		if (sum.lanes[lanes - 1] == 0) {
			for (size_t k = 0; k < lanes / 4; k++)
				sum.parts[k] = (vector){0};
			continue;
		}
		const struct kde_place place =
			kde_place_of(&metric, &frame, columns[x], down, cosine);
		const double value = kde_moments_value(sum.lanes, power, kde_dual(&metric, place));
		cells[x] += value < least ? least : value;
	}
	memset(edges, 0, lanes * sizeof(double));
}

ALWAYS_INLINE void
sweep_power(const struct kde_discs *discs, const struct kde_job *job, const struct arcsine *series,
            int power, span_finder *find_spans)
{
	for (int row = 0; row < job->patch.height; row++) {
		const struct kde_span rows = rows_in_reach(discs, job, row);

		if (discs->start[rows.first] >= discs->start[rows.end] &&
		    discs->cell_start[rows.first] >= discs->cell_start[rows.end])
			continue;
		mark_discs(discs, job, series, row, kde_lanes(power), find_spans);
		if (power == KDE_QUARTIC_POWER)
			mark_cells(discs, job, row, kde_lanes(power));
		add_row(discs, job, row, power);
	}
}

ALWAYS_INLINE void
sweep(const struct kde_discs *discs, const struct kde_job *job, const struct arcsine *series,
      span_finder *find_spans)
{
	if (job->kernel->power == 0)
		sweep_power(discs, job, series, 0, find_spans);
	else if (job->kernel->power == 1)
		sweep_power(discs, job, series, 1, find_spans);
	else if (job->kernel->power == 2)
		sweep_power(discs, job, series, 2, find_spans);
	else
		sweep_power(discs, job, series, KDE_POWER_MAX, find_spans);
}

#if CPU_X86

TARGET_AVX2 ALWAYS_INLINE void
store_columns(int32_t *to, __m256d columns, __m256d width)
{
	const __m256d held = _mm256_min_pd(_mm256_max_pd(columns, _mm256_setzero_pd()), width);

	_mm_storeu_si128((__m128i *)(void *)to, _mm256_cvttpd_epi32(held));
}

/* Reads and writes up to three items too many. */
TARGET_AVX2 static void
spans_avx2(const struct kde_discs *discs, const struct kde_job *job, const struct arcsine *series,
           int row, size_t from, size_t count)
{
	const double square = job->metric.radius * job->metric.radius,
		     secant = 1 / job->cosines[row];
	const __m256d width = _mm256_set1_pd(job->patch.width);
	const struct kde_arc down = job->rows[row];
	const int terms = series->count;

	for (size_t i = 0; i < count; i += 4) {
		const __m256d x = _mm256_loadu_pd(discs->x + from + i);
		const __m256d dy = down.chord * _mm256_loadu_pd(discs->cosine + from + i) -
		                   down.cosine * _mm256_loadu_pd(discs->chord + from + i);
		const __m256d room = _mm256_max_pd(square - dy * dy, _mm256_setzero_pd()) *
		                     (secant * _mm256_loadu_pd(discs->secant + from + i));
		const __m256d z_squared = room * series->scale;
		__m256d stretch = _mm256_set1_pd(series->terms[terms - 1]);

		for (int n = terms - 2; n >= 0; n--)
			stretch = _mm256_fmadd_pd(stretch, z_squared,
			                          _mm256_set1_pd(series->terms[n]));
		const __m256d half = _mm256_sqrt_pd(room) * stretch;
		store_columns(discs->first + i, _mm256_floor_pd(x - half) + 1, width);
		store_columns(discs->end + i, _mm256_ceil_pd(x + half), width);
	}
}

TARGET_AVX2 static void
sweep_avx2(const struct kde_discs *discs, const struct kde_job *job, const struct arcsine *series)
{
	sweep(discs, job, series, series->count > 0 ? spans_avx2 : spans_plain);
}

#endif

void
kde_discs_sweep(const struct kde_discs *discs, const struct kde_job *job)
{
	const struct arcsine series = arcsine_for(job);

#if CPU_X86
	if (cpu_level() >= CPU_AVX2) {
		sweep_avx2(discs, job, &series);
		return;
	}
#endif
	sweep(discs, job, &series, spans_plain);
}
