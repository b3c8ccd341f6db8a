#include "sky/map/kernel.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>
#endif

static double
sinc(double x)
{
	return x == 0 ? 1 : x == round(x) ? 0 : sin(M_PI * x) / (M_PI * x);
}

void
sky_taps_make(struct sky_taps *taps, enum sky_kernel kernel)
{
	static const int counts[] = {[SKY_NEAREST] = 1,
	                             [SKY_BILINEAR] = 2,
	                             [SKY_LANCZOS2] = 4,
	                             [SKY_LANCZOS3] = 6,
	                             [SKY_LANCZOS4] = 8};
	const int count = taps->count = counts[kernel], radius = count / 2;

	for (int phase = 0; phase < SKY_PHASES; phase++) {
		double weights[SKY_TAPS_MAX] = {0}, sum = 0;

		for (int tap = 0; tap < count; tap++) {
			const double d = tap - (radius - 1) - (double)phase / SKY_PHASES;

			weights[tap] = kernel == SKY_NEAREST    ? 1
			               : kernel == SKY_BILINEAR ? 1 - fabs(d)
			                                        : sinc(d) * sinc(d / radius);
			sum += weights[tap];
		}
		for (int tap = 0; tap < SKY_TAPS_MAX; tap++)
			taps->weights[phase][tap] = (float)(weights[tap] / sum);
	}
}

/* A position in phases.  NaN and the far distance become places that no image reaches. */
ALWAYS_INLINE int32_t
to_fixed(float position)
{
	const float limit = 0x1p20F;
	const float above = position > -limit ? position : -limit;
	const float within = above < limit ? above : limit;

	return (int32_t)(within * SKY_PHASES + copysignf(0.5F, within));
}

ALWAYS_INLINE void
place_loop(struct sky_stencil *restrict stencil, const struct sky_block_map *map,
           const struct sky_raster *raster, int taps)
{
	/* From a position back to its first tap; for one tap, on to the nearest pixel. */
	const int32_t back = (taps - 2) * (SKY_PHASES / 2);
	const int32_t last_x = raster->width - taps, last_y = raster->height - taps;
	const int32_t origin_x = map->origin_x, origin_y = map->origin_y;
	const int32_t stride = raster->stride, height = raster->height;

	for (int i = 0; i < SKY_BLOCK_PIXELS; i++) {
		const int32_t u = to_fixed(map->x[i]) - back, v = to_fixed(map->y[i]) - back;
		const int32_t x = (u >> SKY_PHASE_BITS) + origin_x,
			      y = (v >> SKY_PHASE_BITS) + origin_y;
		const bool inside = (x | y | (last_x - x) | (last_y - y)) >= 0;

		stencil->first[i] = (inside ? y : height) * stride + (inside ? x : 0);
		stencil->phase_x[i] = (uint16_t)(u & (SKY_PHASES - 1));
		stencil->phase_y[i] = (uint16_t)(v & (SKY_PHASES - 1));
	}
}

VECTORIZED(place,
           (struct sky_stencil *restrict stencil, const struct sky_block_map *map,
            const struct sky_raster *raster, int taps),
           (stencil, map, raster, taps))

void
sky_stencil_place(struct sky_stencil *stencil, const struct sky_block_map *map,
                  const struct sky_raster *raster, int taps)
{
	place(stencil, map, raster, taps);
	stencil->ahead = (int64_t)map->ahead_y * raster->stride + map->ahead_x;
}

void
sky_interpolate_plain(const struct sky_raster *raster, const struct sky_stencil *stencil,
                      const struct sky_taps *taps, float *values)
{
	for (int i = 0; i < SKY_BLOCK_PIXELS; i++) {
		const float *row = raster->pixels + stencil->first[i];
		const float *across = taps->weights[stencil->phase_x[i]];
		const float *upward = taps->weights[stencil->phase_y[i]];
		float columns[SKY_TAPS_MAX] = {0}, sum = 0;

		for (int y = 0; y < taps->count; y++, row += raster->stride)
			for (int x = 0; x < SKY_TAPS_MAX; x++)
				columns[x] += upward[y] * row[x];
		for (int x = 0; x < taps->count; x++)
			sum += across[x] * columns[x];
		values[i] = sum;
	}
}

#if CPU_X86
/* The weighted columns of one pixel.  Lanes past the last tap are cleared, as they may be NaN. */
TARGET_AVX2 ALWAYS_INLINE __m256
weigh_columns(const float *row, ptrdiff_t stride, const float *across, const float *upward,
              int count)
{
	const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
	const __m256 used =
		_mm256_castsi256_ps(_mm256_cmpgt_epi32(_mm256_set1_epi32(count), lanes));
	/* Loads set the pace, so the first weights come in one. */
	const __m256 four = _mm256_broadcast_ps((const void *)upward);
	const __m256 weights[4] = {_mm256_permute_ps(four, 0x00), _mm256_permute_ps(four, 0x55),
	                           _mm256_permute_ps(four, 0xaa), _mm256_permute_ps(four, 0xff)};
	__m256 sum = _mm256_mul_ps(_mm256_loadu_ps(row), weights[0]);

#pragma GCC unroll 8
	for (int y = 1; y < count; y++)
		sum = _mm256_fmadd_ps(_mm256_loadu_ps(row + y * stride),
		                      y < 4 ? weights[y] : _mm256_broadcast_ss(upward + y), sum);
	return _mm256_mul_ps(_mm256_and_ps(sum, used), _mm256_load_ps(across));
}

/* The same as _mm256_hadd_ps(), which is slower. */
TARGET_AVX2 ALWAYS_INLINE __m256
add_pairs(__m256 a, __m256 b)
{
	return _mm256_add_ps(_mm256_shuffle_ps(a, b, 0x88), _mm256_shuffle_ps(a, b, 0xdd));
}

/* Lane i of the result is the sum of the lanes of v[i]. */
TARGET_AVX2 ALWAYS_INLINE __m256
sum_each(const __m256 v[8])
{
	const __m256 low = add_pairs(add_pairs(v[0], v[1]), add_pairs(v[2], v[3]));
	const __m256 high = add_pairs(add_pairs(v[4], v[5]), add_pairs(v[6], v[7]));

	return _mm256_add_ps(_mm256_blend_ps(low, high, 0xf0),
	                     _mm256_permute2f128_ps(low, high, 0x21));
}

TARGET_AVX2 ALWAYS_INLINE void
interpolate_taps(const struct sky_raster *raster, const struct sky_stencil *stencil,
                 const struct sky_taps *taps, float *values, int count)
{
	const float *const pixels = raster->pixels;
	const ptrdiff_t stride = raster->stride, ahead = stencil->ahead;
	const __m256i outside = _mm256_set1_epi32(raster->height * raster->stride);

	for (int i = 0; i < SKY_BLOCK_PIXELS; i += 8) {
		const __m256i firsts = _mm256_load_si256((const void *)&stencil->first[i]);
		__m256 columns[8];

		if (_mm256_movemask_epi8(_mm256_cmpeq_epi32(firsts, outside)) == -1) {
			_mm256_storeu_ps(values + i, _mm256_set1_ps(NAN));
			continue;
		}
		sky_prefetch(pixels, stencil->first[i] + ahead);
		sky_prefetch(pixels, stencil->first[i + 4] + ahead + (count - 1) * (stride + 1));
#pragma GCC unroll 8
		for (int k = 0; k < 8; k++)
			columns[k] = weigh_columns(pixels + stencil->first[i + k], stride,
			                           taps->weights[stencil->phase_x[i + k]],
			                           taps->weights[stencil->phase_y[i + k]], count);
		_mm256_storeu_ps(values + i, sum_each(columns));
	}
}

TARGET_AVX2 static void
interpolate_avx2(const struct sky_raster *raster, const struct sky_stencil *stencil,
                 const struct sky_taps *taps, float *values)
{
	switch (taps->count) { /* constant counts, so that the loops unroll */
	case 2:
		interpolate_taps(raster, stencil, taps, values, 2);
		break;
	case 4:
		interpolate_taps(raster, stencil, taps, values, 4);
		break;
	case 6:
		interpolate_taps(raster, stencil, taps, values, 6);
		break;
	default:
		interpolate_taps(raster, stencil, taps, values, 8);
		break;
	}
}
#endif

void
sky_interpolate(const struct sky_raster *raster, const struct sky_stencil *stencil,
                const struct sky_taps *taps, float *values)
{
	if (taps->count == 1)
		for (int i = 0; i < SKY_BLOCK_PIXELS; i++)
			values[i] = raster->pixels[stencil->first[i]];
#if CPU_X86
	else if (cpu_level() >= CPU_AVX2)
		interpolate_avx2(raster, stencil, taps, values);
#endif
	else
		sky_interpolate_plain(raster, stencil, taps, values);
}

ALWAYS_INLINE void
raise_row_loop(float *row, const float *other, int count)
{
	for (int i = 0; i < count; i++)
		row[i] = other[i] > row[i] ? other[i] : row[i];
}

VECTORIZED(raise_row, (float *row, const float *other, int count), (row, other, count))

/* Each step widens the window that a pixel stands for, at most twofold. */
void
sky_take_largest(struct sky_raster *raster, int taps)
{
	for (int window = 1; window < taps;) {
		const int step = window < taps - window ? window : taps - window;

		for (int y = 0; y < raster->height + step; y++) {
			if (y < raster->height)
				raise_row(sky_row(raster, y), sky_row(raster, y) + step,
				          raster->width);
			if (y >= step)
				raise_row(sky_row(raster, y - step), sky_row(raster, y),
				          raster->width);
		}
		window += step;
	}
}
