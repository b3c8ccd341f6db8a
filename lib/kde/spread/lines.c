#include "kde/spread/lines.h"

#include "base/bounds.h"
#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>

enum { GROUP = 128 };

/* Spans are this much short, so that no rounding takes in a cell at the radius. */
static const double SHORTFALL = 1e-9;

/*
 * The value at U is low[0] + 4 low[1] U + 2 low[2] U^2 - 4 low[3] U^3 + high[0] U^4, and high[1]
 * counts the spans.  There is a place past the end of the line, which is never read.
 */
struct edges {
	__m256d *low;
	__m128d *high;
};

/* Where spans begin and end, as offsets in bytes into edges.high. */
struct spans {
	_Alignas(32) uint64_t first[GROUP + 4], end[GROUP + 4];
};

static struct edges
edges_of(const struct kde_line *line)
{
	__m256d *low = (__m256d *)(void *)line->edges;

	return (struct edges){low, (__m128d *)(low + line->length + 4)};
}

TARGET_AVX2 ALWAYS_INLINE void
transpose(__m256d *four)
{
	const __m256d even01 = _mm256_unpacklo_pd(four[0], four[1]),
		      odd01 = _mm256_unpackhi_pd(four[0], four[1]),
		      even23 = _mm256_unpacklo_pd(four[2], four[3]),
		      odd23 = _mm256_unpackhi_pd(four[2], four[3]);

	four[0] = _mm256_insertf128_pd(even01, _mm256_castpd256_pd128(even23), 1);
	four[1] = _mm256_insertf128_pd(odd01, _mm256_castpd256_pd128(odd23), 1);
	four[2] = _mm256_permute2f128_pd(even01, even23, 0x31);
	four[3] = _mm256_permute2f128_pd(odd01, odd23, 0x31);
}

/* Round to whole places, which adding 2^52 leaves in the last bits. */
TARGET_AVX2 ALWAYS_INLINE void
store_places(uint64_t *to, __m256d places)
{
	const __m256i bits = _mm256_castpd_si256(places + 0x1p52);

	_mm256_store_si256((__m256i *)(void *)to,
	                   _mm256_srli_epi64(_mm256_slli_epi64(bits, 32), 28));
}

TARGET_AVX2 ALWAYS_INLINE void
store_spans(struct spans *spans, size_t i, __m256d first, __m256d end, __m256d length)
{
	first = _mm256_min_pd(_mm256_max_pd(first, _mm256_setzero_pd()), length);
	store_places(spans->first + i, first);
	store_places(spans->end + i, _mm256_min_pd(_mm256_max_pd(end, first), length));
}

/* Send what fills up the last vector past the end of the line. */
static void
close_spans(struct spans *spans, size_t count, int length)
{
	for (size_t i = count; i < count + 3; i++)
		spans->first[i] = spans->end[i] = (uint64_t)length * sizeof(__m128d);
}

TARGET_AVX2 ALWAYS_INLINE void
mark_four(struct edges edges, const struct spans *spans, size_t i, __m256d *low, __m256d weight,
          __m256d count)
{
	const __m256d even = _mm256_unpacklo_pd(weight, count),
		      odd = _mm256_unpackhi_pd(weight, count);
	const __m128d high[] = {_mm256_castpd256_pd128(even), _mm256_castpd256_pd128(odd),
	                        _mm256_extractf128_pd(even, 1), _mm256_extractf128_pd(odd, 1)};
	char *const lows = (char *)edges.low, *const highs = (char *)edges.high;

	transpose(low);
#pragma GCC unroll 4
	for (size_t k = 0; k < 4; k++) {
		const uint64_t first = spans->first[i + k], end = spans->end[i + k];

		*(__m256d *)(void *)(lows + 2 * first) += low[k];
		*(__m128d *)(void *)(highs + first) += high[k];
		*(__m256d *)(void *)(lows + 2 * end) -= low[k];
		*(__m128d *)(void *)(highs + end) -= high[k];
	}
}

TARGET_AVX2 void
kde_line_mark_singles(const struct kde_line *shared, const struct kde_singles *list, size_t from,
                      size_t to, double reach)
{
	const struct kde_line line = *shared; /* which no store to the edges can change */
	const struct kde_singles singles = *list;
	const struct edges edges = edges_of(&line);
	const __m256d square = _mm256_set1_pd(line.radius * line.radius),
		      length = _mm256_set1_pd(line.length);
	struct spans spans;

	for (; from < to; from += GROUP) {
		const size_t count = size_min(to - from, GROUP);

		for (size_t i = 0; i < count; i += 4) {
			const __m256d u = _mm256_loadu_pd(singles.u + from + i) + (line.middle + 0.5),
				      cell = _mm256_loadu_pd(singles.cell + from + i),
				      dv = line.v - _mm256_loadu_pd(singles.v + from + i);
			const __m256d half = _mm256_sqrt_pd(_mm256_max_pd(_mm256_fnmadd_pd(dv, dv, square),
			                                                  _mm256_setzero_pd())) -
			                     SHORTFALL;

			store_spans(&spans, i, _mm256_max_pd(u - half, cell + (line.middle - reach)),
			            _mm256_min_pd(u + half, cell + (line.middle + reach + 1)), length);
		}
		close_spans(&spans, count, line.length);
		for (size_t i = 0; i < count; i += 4) {
			/* The quartic is weight * (level + 2 u U - U^2)^2. */
			const __m256d u = _mm256_loadu_pd(singles.u + from + i),
				      dv = line.v - _mm256_loadu_pd(singles.v + from + i),
				      weight = _mm256_loadu_pd(singles.weight + from + i);
			const __m256d level = _mm256_fnmadd_pd(u, u, _mm256_fnmadd_pd(dv, dv, square)),
				      weighted = weight * level, tilt = weight * u;
			__m256d low[] = {weighted * level, weighted * u,
			                 _mm256_fmsub_pd(tilt, u + u, weighted), tilt};

			mark_four(edges, &spans, i, low, weight, _mm256_set1_pd(1));
		}
	}
}

/* a + factor * b */
TARGET_AVX2 ALWAYS_INLINE __m256d
plus(__m256d a, double factor, __m256d b)
{
	return _mm256_fmadd_pd(_mm256_set1_pd(factor), b, a);
}

TARGET_AVX2 void
kde_line_mark_lumps(const struct kde_line *shared, const struct kde_lumps *list, size_t from,
                    size_t to, double reach)
{
	const struct kde_line line = *shared;
	const struct kde_lumps lumps = *list;
	const struct edges edges = edges_of(&line);
	const double twice = 2 * line.v, square = -line.v * line.v;
	struct spans spans;

	for (; from < to; from += GROUP) {
		const size_t count = size_min(to - from, GROUP);

		for (size_t i = 0; i < count; i += 4) {
			const __m256d cell = _mm256_loadu_pd(lumps.cell + from + i);

			store_spans(&spans, i, cell + (line.middle - reach),
			            cell + (line.middle + reach + 1), _mm256_set1_pd(line.length));
		}
		close_spans(&spans, count, line.length);
		for (size_t i = 0; i < count; i += 4) {
			__m256d m[KDE_MOMENTS];

			for (int k = 0; k < KDE_MOMENTS; k++)
				m[k] = _mm256_loadu_pd(lumps.moments[k] + from + i);
			/* A point's level is E + twice * V + square; these are W, WU, WV and WE times it. */
			const __m256d w = plus(plus(m[KDE_WE], twice, m[KDE_WV]), square, m[KDE_W]),
				      wu = plus(plus(m[KDE_WUE], twice, m[KDE_WUV]), square, m[KDE_WU]),
				      wv = plus(plus(m[KDE_WVE], twice, m[KDE_WVV]), square, m[KDE_WV]),
				      we = plus(plus(m[KDE_WEE], twice, m[KDE_WVE]), square, m[KDE_WE]);
			__m256d low[] = {plus(plus(we, twice, wv), square, w), wu,
			                 m[KDE_WUU] + m[KDE_WUU] - w, m[KDE_WU]};

			mark_four(edges, &spans, i, low, m[KDE_W], _mm256_loadu_pd(lumps.count + from + i));
		}
	}
}

/* Where no span is left the sums restart from 0, so that an empty cell is exactly empty. */
TARGET_AVX2 void
kde_line_add(const struct kde_line *shared, double *cells, size_t step)
{
	const struct kde_line line = *shared;
	const struct edges edges = edges_of(&line);
	__m256d low = {0}, u = (__m256d){0, 1, 2, 3} - line.middle;
	__m128d high = {0};

	for (int at = 0; at < line.length; at += 4, u += 4) {
		__m256d c[4];
		double weights[4];

#pragma GCC unroll 4
		for (int k = 0; k < 4; k++) {
			low += edges.low[at + k];
			high += edges.high[at + k];
			if (__builtin_expect(!(high[1] > 0), 0)) {
				low = _mm256_setzero_pd();
				high = _mm_setzero_pd();
			}
			c[k] = low;
			weights[k] = high[0];
		}
		transpose(c);
		__m256d value = _mm256_fmsub_pd(
			(__m256d){weights[0], weights[1], weights[2], weights[3]}, u, 4 * c[3]);
		value = _mm256_fmadd_pd(_mm256_fmadd_pd(value, u, 2 * c[2]), u, 4 * c[1]);
		value = _mm256_max_pd(_mm256_set1_pd(line.least), _mm256_fmadd_pd(value, u, c[0]));
		if (step == 1)
			_mm256_store_pd(cells + at, _mm256_load_pd(cells + at) + value);
		else
			for (int k = 0; k < 4 && at + k < line.length; k++)
				cells[(size_t)(at + k) * step] += value[k];
	}
	memset(line.edges, 0, kde_line_edges(line.length) * sizeof *line.edges);
}

#endif
