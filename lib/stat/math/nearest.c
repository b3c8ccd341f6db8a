/* The nearest center of each row. */
#include "base/cpu.h"
#include "stat/math/kernels.h"

#if CPU_X86
#include <immintrin.h>

enum { VECTORS = 4, TILE = 4 * VECTORS };

/* TILE rows, whose best distances so far stay in registers. */
TARGET_AVX2 ALWAYS_INLINE void
nearest_in_tile(const double *const *columns, size_t start, struct stat_centers centers,
                int64_t *nearest, double *distances)
{
	const double *point = centers.points;
	__m256d best[VECTORS], label[VECTORS];

	for (size_t v = 0; v < VECTORS; v++) {
		best[v] = _mm256_set1_pd(INFINITY);
		label[v] = _mm256_setzero_pd();
	}
	for (size_t c = 0; c < centers.k; c++) {
		const __m256d own = _mm256_castsi256_pd(_mm256_set1_epi64x((int64_t)c));
		__m256d sum[VECTORS] = {0};

		for (size_t j = 0; j < centers.width; j++) {
			const __m256d at = _mm256_set1_pd(*point++);

			for (size_t v = 0; v < VECTORS; v++) {
				__m256d step = at - _mm256_loadu_pd(columns[j] + start + 4 * v);

				if (centers.factors != NULL)
					step *= _mm256_set1_pd(centers.factors[j]);
				sum[v] += step * step;
			}
		}
		for (size_t v = 0; v < VECTORS; v++) {
			label[v] = _mm256_blendv_pd(label[v], own,
			                            _mm256_cmp_pd(sum[v], best[v], _CMP_LT_OQ));
			best[v] = _mm256_min_pd(sum[v], best[v]);
		}
	}
	for (size_t v = 0; v < VECTORS; v++) {
		_mm256_storeu_si256((__m256i *)(nearest + 4 * v), _mm256_castpd_si256(label[v]));
		_mm256_storeu_pd(distances + 4 * v, best[v]);
	}
}

/* Returns how many rows it has done. */
TARGET_AVX2 static size_t
nearest_avx2(const double *const *columns, size_t start, size_t count, struct stat_centers centers,
             int64_t *nearest, double *distances)
{
	size_t done = 0;

	for (; done + TILE <= count; done += TILE)
		nearest_in_tile(columns, start + done, centers, nearest + done, distances + done);
	return done;
}
#endif

void
stat_nearest(const double *const *columns, size_t start, size_t count, struct stat_centers centers,
             int64_t *nearest, double *distances)
{
	size_t row = 0;

#if CPU_X86
	if (cpu_level() >= CPU_AVX2)
		row = nearest_avx2(columns, start, count, centers, nearest, distances);
#endif
	for (; row < count; row++) {
		double best = INFINITY;
		size_t label = 0;

		for (size_t c = 0; c < centers.k; c++) {
			double sum = 0;

			for (size_t j = 0; j < centers.width; j++) {
				const double step =
					(centers.points[c * centers.width + j] -
				         columns[j][start + row]) *
					(centers.factors != NULL ? centers.factors[j] : 1);

				sum += step * step;
			}
			label = sum < best ? c : label;
			best = sum < best ? sum : best;
		}
		nearest[row] = (int64_t)label;
		distances[row] = best;
	}
}
