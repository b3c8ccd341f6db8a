#include "xpcs/corr/rows.h"

#if CPU_X86
#include <immintrin.h>
#endif

/* The plain forms multiply in double precision, so they also serve for values of any size. */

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

static double
dot_plain(const float *rows, size_t count, size_t width, size_t step)
{
	double total = 0;

	for (const float *row = rows; row < rows + count * TAU_ROW; row += TAU_ROW)
		for (size_t slot = 0; slot < width; slot++)
			total += (double)row[slot] * (row - step * TAU_ROW)[slot];
	return total;
}

static void
weigh_plain(const float *rows, const float *weights, size_t count, size_t width, double *sums)
{
	for (size_t row = 0; row < count; row++)
		for (size_t slot = 0; slot < width; slot++)
			sums[slot] += weights[row] * rows[row * TAU_ROW + slot];
}

static void
add_plain(const float *rows, size_t count, size_t width, bool squared, double *sums)
{
	for (const float *row = rows; row < rows + count * TAU_ROW; row += TAU_ROW)
		for (size_t slot = 0; slot < width; slot++)
			sums[slot] += squared ? (double)row[slot] * row[slot] : row[slot];
}

static void
join_plain(const float *rows, size_t count, size_t width, float *to)
{
	for (size_t row = 0; row < count; row++, rows += 2 * TAU_ROW, to += TAU_ROW)
		for (size_t slot = 0; slot < width; slot++)
			to[slot] = rows[slot] + rows[TAU_ROW + slot];
}

static const struct row_kernels kernels_plain = {products_plain, dot_plain, weigh_plain, add_plain,
                                                 join_plain};

#if CPU_X86
#define TARGET TARGET_AVX2
#define NAME(name) name##_avx2
#define floats __m256
#define doubles __m256d
#define FLOATS 8
#define FMA _mm256_fmadd_ps
#define LOW(x) _mm256_cvtps_pd(_mm256_castps256_ps128(x))
#define HIGH(x) _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1))
#include "xpcs/corr/rows_vector.h"

#define TARGET TARGET_AVX512
#define NAME(name) name##_avx512
#define floats __m512
#define doubles __m512d
#define FLOATS 16
#define FMA _mm512_fmadd_ps
#define LOW(x) _mm512_cvtps_pd(_mm512_castps512_ps256(x))
#define HIGH(x) _mm512_cvtps_pd(_mm512_extractf32x8_ps(x, 1))
#include "xpcs/corr/rows_vector.h"
#endif

const struct row_kernels *
xpcs_rows_kernels(enum cpu_level level)
{
#if CPU_X86
	if (level != CPU_PLAIN)
		return level == CPU_AVX512 ? &kernels_avx512 : &kernels_avx2;
#endif
	(void)level;
	return &kernels_plain;
}
