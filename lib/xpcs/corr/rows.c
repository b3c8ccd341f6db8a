#include "xpcs/corr/rows.h"

#if CPU_X86
#include <immintrin.h>
#endif

static void
products_plain(const float *rows, size_t count, size_t width, size_t step, size_t steps, double *g2,
               double *totals)
{
	for (size_t k = 0; k < steps; k++) {
		double sums[XPCS_BLOCK] = {0};

		for (const float *row = rows; row < rows + count * TAU_ROW; row += TAU_ROW)
			for (size_t slot = 0; slot < width; slot++)
				sums[slot] +=
					(double)row[slot] * (row - (step + k) * TAU_ROW)[slot];
		totals[k] = 0;
		for (size_t slot = 0; slot < width; slot++) {
			g2[k * TAU_ROW + slot] += sums[slot];
			totals[k] += sums[slot];
		}
	}
}

/* The compiler vectorises the next four, once for each level of processor. */

ALWAYS_INLINE double
dot(const float *rows, size_t count, size_t width, size_t step)
{
	float sums[XPCS_BLOCK] = {0};
	double totals[8] = {0};

	for (const float *row = rows; row < rows + count * TAU_ROW; row += TAU_ROW)
		for (size_t slot = 0; slot < width; slot++)
			sums[slot] += row[slot] * (row - step * TAU_ROW)[slot];
	for (size_t slot = 0; slot < width; slot += 8)
		for (size_t lane = 0; lane < 8; lane++)
			totals[lane] += sums[slot + lane];
	return ((totals[0] + totals[1]) + (totals[2] + totals[3])) +
	       ((totals[4] + totals[5]) + (totals[6] + totals[7]));
}

ALWAYS_INLINE void
weigh(const float *rows, const float *weights, size_t count, size_t width, double *sums)
{
	for (size_t slot = 0; slot < width; slot += ROWS_LANES) {
		float sum[ROWS_LANES] = {0};

		for (size_t row = 0; row < count; row++)
			for (size_t lane = 0; lane < ROWS_LANES; lane++)
				sum[lane] += weights[row] * rows[row * TAU_ROW + slot + lane];
		for (size_t lane = 0; lane < ROWS_LANES; lane++)
			sums[slot + lane] += sum[lane];
	}
}

ALWAYS_INLINE void
add(const float *rows, size_t count, size_t width, double *restrict sums, double *restrict squares)
{
	float sum[XPCS_BLOCK] = {0}, square[XPCS_BLOCK] = {0};

	for (const float *row = rows; row < rows + count * TAU_ROW; row += TAU_ROW) {
		for (size_t slot = 0; slot < width; slot++) {
			sum[slot] += row[slot];
			square[slot] += row[slot] * row[slot];
		}
	}
	for (size_t slot = 0; slot < width; slot++) {
		sums[slot] += sum[slot];
		squares[slot] += square[slot];
	}
}

ALWAYS_INLINE void
join(const float *restrict rows, size_t count, size_t width, float *restrict to)
{
	for (size_t row = 0; row < count; row++, rows += 2 * TAU_ROW, to += TAU_ROW)
		for (size_t slot = 0; slot < width; slot++)
			to[slot] = rows[slot] + rows[TAU_ROW + slot];
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_ROW_KERNELS(target, level)                                                          \
	target static double dot_##level(const float *rows, size_t count, size_t width,            \
	                                 size_t step)                                              \
	{                                                                                          \
		return dot(rows, count, width, step);                                              \
	}                                                                                          \
	target static void weigh_##level(const float *rows, const float *weights, size_t count,    \
	                                 size_t width, double *sums)                               \
	{                                                                                          \
		weigh(rows, weights, count, width, sums);                                          \
	}                                                                                          \
	target static void add_##level(const float *rows, size_t count, size_t width,              \
	                               double *sums, double *squares)                              \
	{                                                                                          \
		add(rows, count, width, sums, squares);                                            \
	}                                                                                          \
	target static void join_##level(const float *rows, size_t count, size_t width, float *to)  \
	{                                                                                          \
		join(rows, count, width, to);                                                      \
	}                                                                                          \
	static const struct row_kernels kernels_##level = {                                        \
		products_##level, dot_##level, weigh_##level, add_##level, join_##level}
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_ROW_KERNELS(, plain);

#if CPU_X86
/* Two vectors of pixels by four steps: eight sums, enough to hide the latency of an FMA. */
TARGET_AVX2 static void
products_avx2(const float *rows, size_t count, size_t width, size_t step, size_t steps, double *g2,
              double *totals)
{
	__m256d total[ROWS_STEPS] = {0};

	for (size_t slot = 0; slot < width; slot += 16) {
		__m256 sums[ROWS_STEPS][2] = {0};

		for (const float *row = rows + slot; row < rows + count * TAU_ROW; row += TAU_ROW)
			for (size_t k = 0; k < ROWS_STEPS; k++)
				for (size_t v = 0; v < 2; v++)
					sums[k][v] = _mm256_fmadd_ps(
						_mm256_load_ps(row + 8 * v),
						_mm256_load_ps(row - (step + k) * TAU_ROW + 8 * v),
						sums[k][v]);
		for (size_t k = 0; k < ROWS_STEPS; k++) {
			for (size_t v = 0; v < 2 && k < steps; v++) {
				const __m256d low =
					_mm256_cvtps_pd(_mm256_castps256_ps128(sums[k][v]));
				const __m256d high =
					_mm256_cvtps_pd(_mm256_extractf128_ps(sums[k][v], 1));
				double *to = g2 + k * TAU_ROW + slot + 8 * v;

				_mm256_store_pd(to, _mm256_load_pd(to) + low);
				_mm256_store_pd(to + 4, _mm256_load_pd(to + 4) + high);
				total[k] += low + high;
			}
		}
	}
	for (size_t k = 0; k < steps; k++)
		totals[k] = (total[k][0] + total[k][1]) + (total[k][2] + total[k][3]);
}

TARGET_AVX512 static void
products_avx512(const float *rows, size_t count, size_t width, size_t step, size_t steps,
                double *g2, double *totals)
{
	__m512d total[ROWS_STEPS] = {0};

	for (size_t slot = 0; slot < width; slot += 32) {
		__m512 sums[ROWS_STEPS][2] = {0};

		for (const float *row = rows + slot; row < rows + count * TAU_ROW; row += TAU_ROW)
			for (size_t k = 0; k < ROWS_STEPS; k++)
				for (size_t v = 0; v < 2; v++)
					sums[k][v] = _mm512_fmadd_ps(
						_mm512_load_ps(row + 16 * v),
						_mm512_load_ps(row - (step + k) * TAU_ROW + 16 * v),
						sums[k][v]);
		for (size_t k = 0; k < ROWS_STEPS; k++) {
			for (size_t v = 0; v < 2 && k < steps; v++) {
				const __m512d low =
					_mm512_cvtps_pd(_mm512_castps512_ps256(sums[k][v]));
				const __m512d high =
					_mm512_cvtps_pd(_mm512_extractf32x8_ps(sums[k][v], 1));
				double *to = g2 + k * TAU_ROW + slot + 16 * v;

				_mm512_store_pd(to, _mm512_load_pd(to) + low);
				_mm512_store_pd(to + 8, _mm512_load_pd(to + 8) + high);
				total[k] += low + high;
			}
		}
	}
	for (size_t k = 0; k < steps; k++)
		totals[k] = _mm512_reduce_add_pd(total[k]);
}

DEFINE_ROW_KERNELS(TARGET_AVX2, avx2);
DEFINE_ROW_KERNELS(TARGET_AVX512, avx512);
#endif

const struct row_kernels *
rows_kernels(enum cpu_level level)
{
#if CPU_X86
	if (level != CPU_PLAIN)
		return level == CPU_AVX512 ? &kernels_avx512 : &kernels_avx2;
#endif
	(void)level;
	return &kernels_plain;
}
