#include "kde/spread/lines.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>

/* The radius squared is this much short for spans, so that no rounding takes in a cell on it. */
static const double SHORTFALL = 1e-12;

/* Spans are found this many points ahead, so that no mark waits for its address. */
enum { AHEAD = 32 };

/* The value at U is low[0] + 4 low[1] U + 2 low[2] U^2 - 4 low[3] U^3 + high[0] U^4. */
struct edge {
	__m256d low;
	__m128d high; /* high[1] counts the spans */
};

enum { EDGE_SHIFT = 6 };
_Static_assert(sizeof(struct edge) == 1 << EDGE_SHIFT, "places become offsets by a shift");
_Static_assert(sizeof(struct edge) == KDE_EDGE_DOUBLES * sizeof(double), "callers make the room");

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

/* A vector of four spans has their first places, and then their ends. */
TARGET_AVX2 ALWAYS_INLINE __m256i
clip(__m256i spans, __m256i least, __m256i most)
{
	return _mm256_min_epi32(_mm256_max_epi32(spans, least), most);
}

TARGET_AVX2 ALWAYS_INLINE __m256i
cells_twice(const int32_t *cells)
{
	return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(const void *)cells));
}

/* As offsets in bytes into the edges. */
TARGET_AVX2 ALWAYS_INLINE void
store_spans(uint32_t *offsets, __m256i spans, int length, bool clipped)
{
	if (clipped)
		spans = clip(spans, _mm256_setzero_si256(), _mm256_set1_epi32(length));
	_mm256_storeu_si256((__m256i *)(void *)offsets, _mm256_slli_epi32(spans, EDGE_SHIFT));
}

/* Mark the first `count` of four spans. */
TARGET_AVX2 ALWAYS_INLINE void
mark(double *edges, const uint32_t *offsets, size_t count, __m256d *low, __m256d weight,
     __m256d tally)
{
	const __m256d even = _mm256_unpacklo_pd(weight, tally),
		      odd = _mm256_unpackhi_pd(weight, tally);
	const __m128d high[] = {_mm256_castpd256_pd128(even), _mm256_castpd256_pd128(odd),
	                        _mm256_extractf128_pd(even, 1), _mm256_extractf128_pd(odd, 1)};

	transpose(low);
#pragma GCC unroll 4
	for (size_t k = 0; k < 4; k++) {
		struct edge *first = (struct edge *)(void *)((char *)edges + offsets[k]),
			    *end = (struct edge *)(void *)((char *)edges + offsets[4 + k]);

		if (k == count)
			break;
		first->low += low[k];
		first->high += high[k];
		/* These subtract, in the units that multiply, which have less to do. */
		end->low = _mm256_fnmadd_pd(low[k], _mm256_set1_pd(1), end->low);
		end->high = _mm_fnmadd_pd(high[k], _mm_set1_pd(1), end->high);
	}
}

/* Half the lengths of four points' spans. */
TARGET_AVX2 ALWAYS_INLINE __m256d
find_halves(struct kde_line line, struct kde_singles singles, size_t i)
{
	const __m256d dv = line.v - _mm256_loadu_pd(singles.v + i),
		      square = _mm256_set1_pd(line.radius * line.radius * (1 - SHORTFALL));

	return _mm256_sqrt_pd(_mm256_max_pd(_mm256_fnmadd_pd(dv, dv, square), _mm256_setzero_pd()));
}

TARGET_AVX2 ALWAYS_INLINE void
find_spans(struct kde_line line, struct kde_singles singles, size_t i, __m256d half, int reach,
           bool clipped, uint32_t *offsets)
{
	const __m256d u = _mm256_loadu_pd(singles.u + i) + (line.middle + 0.5);
	const __m256i cells = cells_twice(singles.cell + i);
	__m256i spans =
		_mm256_setr_m128i(_mm256_cvtpd_epi32(u - half), _mm256_cvtpd_epi32(u + half));

	if (clipped)
		spans = clip(spans, _mm256_add_epi32(cells, _mm256_set1_epi32(line.middle - reach)),
		             _mm256_add_epi32(cells, _mm256_set1_epi32(line.middle + reach + 1)));
	store_spans(offsets, spans, line.length, clipped);
}

/* A point's quartic is weight * (level + 2 u U - U^2)^2. */
TARGET_AVX2 ALWAYS_INLINE void
mark_four_singles(struct kde_line line, struct kde_singles singles, size_t i, size_t count,
                  const uint32_t *offsets)
{
	const __m256d u = _mm256_loadu_pd(singles.u + i),
		      dv = line.v - _mm256_loadu_pd(singles.v + i),
		      weight = _mm256_loadu_pd(singles.weight + i),
		      square = _mm256_set1_pd(line.radius * line.radius);
	const __m256d level = _mm256_fnmadd_pd(u, u, _mm256_fnmadd_pd(dv, dv, square)),
		      weighted = weight * level, tilt = weight * u;
	__m256d low[] = {weighted * level, weighted * u, _mm256_fmsub_pd(tilt, u + u, weighted),
	                 tilt};

	mark(line.edges, offsets, count, low, weight, _mm256_set1_pd(1));
}

TARGET_AVX2 ALWAYS_INLINE void
mark_singles(struct kde_line line, struct kde_singles singles, size_t from, size_t to, int reach,
             bool clipped)
{
	uint32_t offsets[2 * AHEAD] = {0};
	size_t i = from;

	for (size_t k = from; k < to && k < from + AHEAD; k += 4)
		find_spans(line, singles, k, find_halves(line, singles, k), reach, clipped,
		           offsets + 2 * (k - from));
	__m256d halves = find_halves(line, singles, from + AHEAD < to ? from + AHEAD : from);
	for (; i + AHEAD < to; i += 4) {
		uint32_t *four = offsets + 2 * ((i - from) % AHEAD);
		const __m256d later = find_halves(line, singles, i + AHEAD + 4);

		mark_four_singles(line, singles, i, 4, four);
		find_spans(line, singles, i + AHEAD, halves, reach, clipped, four);
		halves = later;
	}
	for (; i < to; i += 4)
		mark_four_singles(line, singles, i, to - i, offsets + 2 * ((i - from) % AHEAD));
}

TARGET_AVX2 void
kde_line_mark_singles(struct kde_line line, const struct kde_singles *singles, size_t from,
                      size_t to, int reach)
{
	if (from < to && reach == KDE_ANY_REACH)
		mark_singles(line, *singles, from, to, reach, false);
	else if (from < to)
		mark_singles(line, *singles, from, to, reach, true);
}

/* a + factor * b */
TARGET_AVX2 ALWAYS_INLINE __m256d
plus(__m256d a, double factor, __m256d b)
{
	return _mm256_fmadd_pd(_mm256_set1_pd(factor), b, a);
}

TARGET_AVX2 ALWAYS_INLINE void
mark_four_lumps(struct kde_line line, const struct kde_lumps *lumps, size_t count,
                const uint32_t *offsets)
{
	const double twice = 2 * line.v, square = -line.v * line.v;
	__m256d m[KDE_MOMENTS];

	for (size_t k = 0; k < KDE_MOMENTS; k++)
		m[k] = _mm256_load_pd(lumps->moments[k]);
	/* A point's level is E + twice * V + square; these are W, WU, WV and WE times it. */
	const __m256d w = plus(plus(m[KDE_WE], twice, m[KDE_WV]), square, m[KDE_W]),
		      wu = plus(plus(m[KDE_WUE], twice, m[KDE_WUV]), square, m[KDE_WU]),
		      wv = plus(plus(m[KDE_WVE], twice, m[KDE_WVV]), square, m[KDE_WV]),
		      we = plus(plus(m[KDE_WEE], twice, m[KDE_WVE]), square, m[KDE_WE]);
	__m256d low[] = {plus(plus(we, twice, wv), square, w), wu, m[KDE_WUU] + m[KDE_WUU] - w,
	                 m[KDE_WU]};

	mark(line.edges, offsets, count, low, m[KDE_W], _mm256_load_pd(lumps->count));
}

TARGET_AVX2 void
kde_line_mark_lumps(struct kde_line line, const struct kde_lumps *lumps, size_t count, int reach)
{
	const __m256i ends = _mm256_setr_m128i(_mm_set1_epi32(line.middle - reach),
	                                       _mm_set1_epi32(line.middle + reach + 1));
	uint32_t offsets[2 * KDE_SIDE_MAX];

	for (size_t i = 0; i < count; i += 4)
		store_spans(offsets + 2 * i, _mm256_add_epi32(cells_twice(lumps[i / 4].cell), ends),
		            line.length, true);
	for (size_t i = 0; i < count; i += 4)
		mark_four_lumps(line, lumps + i / 4, count - i, offsets + 2 * i);
}

/* Where no span is left the sums restart from 0, so that an empty cell is exactly empty. */
TARGET_AVX2 void
kde_line_add(struct kde_line line, double *cells, size_t step)
{
	struct edge *edge = (struct edge *)(void *)line.edges, sum = {0};
	__m256d u = (__m256d){0, 1, 2, 3} - (double)line.middle;

	for (int at = 0; at <= line.length; at += 4, u += 4) {
		__m256d c[4];
		double weights[4];

#pragma GCC unroll 4
		for (int k = 0; k < 4; k++, edge++) {
			sum.low += edge->low;
			sum.high += edge->high;
			edge->low = _mm256_setzero_pd();
			edge->high = _mm_setzero_pd();
			if (__builtin_expect(!(sum.high[1] > 0), 0)) {
				sum.low = _mm256_setzero_pd();
				sum.high = _mm_setzero_pd();
			}
			c[k] = sum.low;
			weights[k] = sum.high[0];
		}
		transpose(c);
		__m256d value = _mm256_fmsub_pd(
			(__m256d){weights[0], weights[1], weights[2], weights[3]}, u, 4 * c[3]);
		value = _mm256_fmadd_pd(_mm256_fmadd_pd(value, u, 2 * c[2]), u, 4 * c[1]);
		value = _mm256_max_pd(_mm256_set1_pd(line.least), _mm256_fmadd_pd(value, u, c[0]));
		if (step == 1)
			_mm256_storeu_pd(cells + at, _mm256_loadu_pd(cells + at) + value);
		else
			for (int k = 0; k < 4 && at + k < line.length; k++)
				cells[(size_t)(at + k) * step] += value[k];
	}
}

#endif
