#include "base/bounds.h"
#include "base/cpu.h"
#include "kde/spread/job.h"

#if CPU_X86
#include <immintrin.h>
#endif

/* Up to this many columns from a point, finding each row's ends costs more than it saves. */
enum { BOX_REACH_MAX = 24 };

enum { SMALL_VECTORS = 4, SMALL_LOT = 32 };

/* Vectors run past the end of a row, where the kernel is 0 unless the row wraps round a pole. */
ALWAYS_INLINE void
stamp_points_loop(const struct kde_job *job, double *restrict widths)
{
	const struct kde_metric metric = job->metric;
	const struct kde_patch patch = job->patch;
	const struct kde_frame frame = job->frame;
	const bool by_span = job->polar || job->reach_across > BOX_REACH_MAX;
	const double square = metric.radius * metric.radius;
	const double full = pow(square, fmax(job->kernel->power, 0)); /* see kde_weight_scale() */
	struct kde_row row = {.square = square, .inverse = 1 / square};

	for (size_t i = 0; i < job->count; i++) {
		const struct kde_point point = job->points[i];
		const struct kde_span rows = kde_span_within(point.y, metric.reach, patch.height);
		const struct kde_span box =
			kde_span_within(point.x, job->reach_across, patch.width);
		const struct kde_arc across = kde_arc_of(&metric, point.x - frame.x);
		const struct kde_arc down = kde_arc_of(&metric, point.y - frame.y);
		const double cosine = kde_cosine(&metric, &frame, down);

		for (int x = box.first; x < box.end + (by_span ? 3 : 0); x += 4)
			for (int k = x; k < x + 4; k++) {
				const double dx = kde_chord_between(job->columns[k], across);
				widths[k - box.first] = dx * dx;
			}
		row.weight = point.weight * full;
		for (int y = rows.first; y < rows.end; y++) {
			const double dy = kde_chord_between(job->rows[y], down);
			const double squeeze = cosine * job->cosines[y];
			struct kde_span span = box;

			if (by_span) {
				span = kde_span_of(job, point.x, (square - dy * dy) / squeeze);
				span.first = span.first > box.first ? span.first : box.first;
				span.end = span.end < box.end ? span.end : box.end;
			}
			row.cells = patch.cells + (size_t)y * patch.stride + span.first;
			row.widths = widths + (span.first - box.first);
			row.count = job->polar ? span.end - span.first
			                       : (span.end - span.first + 3) & ~3;
			row.above = dy * dy;
			row.squeeze = squeeze;
			job->kernel->paint(&row);
		}
	}
}

VECTORIZED(stamp_points, (const struct kde_job *job, double *widths), (job, widths))

#if CPU_X86

/* The boxes of a lot of points, in whole vectors across, and the square roots of their weights. */
struct boxes {
	int32_t left[SMALL_LOT], vectors[SMALL_LOT], top[SMALL_LOT], bottom[SMALL_LOT];
	double root[SMALL_LOT];
};

/* `vectors` is a small constant, so that the widths stay in registers from row to row. */
TARGET_AVX2 ALWAYS_INLINE void
paint_small_box(const struct kde_job *job, struct kde_point point, bool flat, struct kde_span rows,
                int first, int vectors)
{
	const struct kde_metric metric = job->metric;
	const struct kde_arc across =
		flat ? (struct kde_arc){0} : kde_arc_of(&metric, point.x - job->frame.x);
	const struct kde_arc down = flat ? across : kde_arc_of(&metric, point.y - job->frame.y);
	const double cosine = kde_cosine(&metric, &job->frame, down);
	const size_t stride = job->patch.stride;
	double *cells = job->patch.cells + (size_t)rows.first * stride + first;
	__m256d widths[SMALL_VECTORS];

	for (int k = 0; k < vectors; k++) {
		__m256d dx = (__m256d){0, 1, 2, 3} + (double)(first + 4 * k) - point.x;

		for (int lane = 0; !flat && lane < 4; lane++)
			dx[lane] = kde_chord_between(job->columns[first + 4 * k + lane], across);
		widths[k] = flat ? dx * dx : dx * dx * cosine;
	}
	__m256d flat_dy = _mm256_set1_pd(rows.first - point.y);
	for (int y = rows.first; y < rows.end; y++, cells += stride, flat_dy += 1) {
		const __m256d dy =
			flat ? flat_dy : _mm256_set1_pd(kde_chord_between(job->rows[y], down));
		const __m256d level =
			_mm256_fnmadd_pd(dy, dy, _mm256_set1_pd(metric.radius * metric.radius));
		const __m256d squeeze = _mm256_set1_pd(job->cosines[y]);

		for (int k = 0; k < vectors; k++) {
			const __m256d room =
				_mm256_max_pd(flat ? _mm256_sub_pd(level, widths[k])
			                           : _mm256_fnmadd_pd(squeeze, widths[k], level),
			                      _mm256_setzero_pd());
			double *four = cells + (ptrdiff_t)4 * k;

			_mm256_store_pd(four, _mm256_fmadd_pd(room * point.weight, room,
			                                      _mm256_load_pd(four)));
		}
	}
}

/* What a plane's stamp needs to put the weight inside the square. */
struct rooted {
	const double *steps;  /* steps[i] is i */
	double root;          /* of the weight */
	const double *levels; /* of each row: root * (radius^2 - dy^2) */
};

TARGET_AVX2 ALWAYS_INLINE void
find_levels(const struct kde_job *job, double y, struct rooted rooted, struct kde_span rows,
            double *levels)
{
	const __m256d square = _mm256_set1_pd(job->metric.radius * job->metric.radius);

	for (int row = rows.first; row < rows.end; row += 4, levels += 4) {
		const __m256d dy = _mm256_loadu_pd(rooted.steps + row) - y;

		_mm256_store_pd(levels, _mm256_fnmadd_pd(dy, dy, square) * rooted.root);
	}
}

TARGET_AVX2 ALWAYS_INLINE void
paint_flat_box(const struct kde_job *job, double x, struct rooted rooted, struct kde_span rows,
               int first, int vectors)
{
	const size_t stride = job->patch.stride;
	const int count = rows.end - rows.first;
	double *cells = job->patch.cells + (size_t)rows.first * stride + first;
	__m256d widths[SMALL_VECTORS];

	for (int k = 0; k < vectors; k++) {
		const __m256d dx = _mm256_loadu_pd(rooted.steps + first + 4 * k) - x;

		widths[k] = dx * dx * rooted.root;
	}
	for (int y = 0; y < count; y++, cells += stride)
		for (int k = 0; k < vectors; k++) {
			const __m256d room =
				_mm256_max_pd(rooted.levels[y] - widths[k], _mm256_setzero_pd());
			double *four = cells + (ptrdiff_t)4 * k;

			_mm256_store_pd(four, _mm256_fmadd_pd(room, room, _mm256_load_pd(four)));
		}
}

ALWAYS_INLINE int32_t
held(int32_t value, int32_t most)
{
	return value < 0 ? 0 : value > most ? most : value;
}

/* As kde_span_within() would, in vectors. */
TARGET_AVX2 ALWAYS_INLINE void
find_boxes(const struct kde_job *job, const struct kde_point *points, size_t count,
           struct boxes *restrict boxes)
{
	const double across = job->reach_across, down = job->metric.reach;
	const int32_t width = job->patch.width, height = job->patch.height;

	for (size_t i = 0; i < count; i++) {
		const double x = points[i].x, y = points[i].y;
		const int32_t left = held((int32_t)(x - across + 1), width) & ~3,
			      top = held((int32_t)(y - down + 1), height);
		const int32_t right = held(width - (int32_t)(width - x - across), width),
			      bottom = held(height - (int32_t)(height - y - down), height);

		boxes->root[i] = sqrt(fabs(points[i].weight));
		boxes->left[i] = left;
		boxes->top[i] = top;
		boxes->vectors[i] = (right - left + 3) >> 2;
		boxes->bottom[i] = bottom;
	}
}

enum surface { SPHERE, PLANE, PLANE_WITHOUT_NEGATIVES };

TARGET_AVX2 ALWAYS_INLINE void
paint(const struct kde_job *job, enum surface surface, struct kde_point point, struct rooted rooted,
      struct kde_span rows, int first, int vectors)
{
	if (surface == PLANE_WITHOUT_NEGATIVES)
		paint_flat_box(job, point.x, rooted, rows, first, vectors);
	else
		paint_small_box(job, point, surface == PLANE, rows, first, vectors);
}

/* The usual kernel at a small radius, where setting up each point costs the most. */
TARGET_AVX2 ALWAYS_INLINE void
stamp_small(const struct kde_job *shared, enum surface surface, const double *steps)
{
	const struct kde_job job = *shared; /* which no store to the cells can change */
	struct boxes boxes;
	_Alignas(64) double levels[SMALL_LOT][2 * BOX_REACH_MAX + 8];

	for (size_t from = 0; from < job.count; from += SMALL_LOT) {
		const struct kde_point *points = job.points + from;
		const size_t count = size_min(job.count - from, SMALL_LOT);

		find_boxes(&job, points, count, &boxes);
		/* Ahead of their use, since a load that follows its store closely must wait. */
		for (size_t i = 0; surface == PLANE_WITHOUT_NEGATIVES && i < count; i++)
			find_levels(&job, points[i].y, (struct rooted){steps, boxes.root[i]},
			            (struct kde_span){boxes.top[i], boxes.bottom[i]}, levels[i]);
		for (size_t i = 0; i < count; i++) {
			const struct kde_span rows = {boxes.top[i], boxes.bottom[i]};
			const struct rooted rooted = {steps, boxes.root[i], levels[i]};

			for (int first = boxes.left[i], left = boxes.vectors[i]; left > 0;
			     first += 4 * SMALL_VECTORS, left -= SMALL_VECTORS)
				if (left > 3)
					paint(&job, surface, points[i], rooted, rows, first, 4);
				else if (left > 2)
					paint(&job, surface, points[i], rooted, rows, first, 3);
				else
					paint(&job, surface, points[i], rooted, rows, first, 2);
		}
	}
}

/* The table of steps must pay for itself, which it does not for a single point. */
TARGET_AVX2 static void
stamp_small_avx2(const struct kde_job *job, double *steps, size_t count)
{
	if (job->metric.step != 0) {
		stamp_small(job, SPHERE, NULL);
	} else if (job->negative || job->count < SMALL_LOT) {
		stamp_small(job, PLANE, NULL);
	} else {
		for (size_t i = 0; i < count; i++)
			steps[i] = (double)i;
		stamp_small(job, PLANE_WITHOUT_NEGATIVES, steps);
	}
}

#endif

int
kde_stamp(const struct kde_job *job, struct kde_scratch *scratch, struct error *err)
{
	const size_t longest = size_max(job->patch.stride, (size_t)job->patch.height) + 4;
	double *widths = kde_aligned(&scratch->widths, longest, sizeof *widths);

	if (widths == NULL)
		return error_memory(err);
#if CPU_X86
	if (cpu_level() >= CPU_AVX2 && !job->polar && job->kernel->power == KDE_QUARTIC_POWER &&
	    job->reach_across <= BOX_REACH_MAX) {
		stamp_small_avx2(job, widths, longest);
		return 0;
	}
#endif
	stamp_points(job, widths);
	return 0;
}
