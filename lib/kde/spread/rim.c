#include "kde/spread/rim.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>
#endif

/* Far from the patch's size, so that columns fit an int. */
static const double REACH_MAX = 1 << 21;

/* A point as its own cell's centre sees it. */
struct member {
	double east, south, square, weight;
};

bool
kde_rim_possible(const struct kde_job *job)
{
	const struct kde_metric *metric = &job->metric;

	return job->kernel->power == KDE_QUARTIC_POWER && !job->polar && !job->copy &&
	       metric->radius > 2 && job->reach_across < REACH_MAX &&
	       (metric->radius + 1) * metric->step < 1;
}

/* How many columns to each side a point reaches in a row `dy` away, with `extra`; -1 for none. */
static int32_t
columns_within(const struct kde_job *job, double dy, double squeeze, double extra)
{
	const double chord = kde_arc_of(&job->metric, dy).chord;
	const double room = job->metric.radius * job->metric.radius - chord * chord;

	if (dy >= job->metric.reach || room <= 0)
		return -1;
	const double half =
		fmin(kde_cells_of_chord(&job->metric, room / squeeze), job->reach_across);
	return (int32_t)ceil(half + extra) - 1;
}

static void
add_cell(struct kde_rim *rim, const struct kde_job *job, int32_t across, int row)
{
	const struct kde_place dual =
		kde_dual(&job->metric, kde_locate(&job->metric, &rim->frame, across, row));
	const double scale = -1 / dual.at[3];
	const size_t i = rim->count++;

	rim->level[i] = dual.at[0] * scale;
	rim->east[i] = dual.at[1] * scale;
	rim->south[i] = dual.at[2] * scale;
	rim->gain[i] = dual.at[3] * dual.at[3];
	rim->across[i] = across;
	rim->offset[i] = row * (int32_t)job->patch.stride + across;
}

static int
make_room(struct kde_rim *rim, size_t count, struct buffer *store, struct error *err)
{
	const size_t size = (count + 3) / 4 * 4;
	double *room = kde_aligned(store, 6 * size, sizeof *room);

	if (room == NULL)
		return error_memory(err);
	memset(room, 0, 6 * size * sizeof *room);
	rim->level = room;
	rim->east = room + size;
	rim->south = room + 2 * size;
	rim->gain = room + 3 * size;
	rim->sums = room + 4 * size;
	rim->across = (int32_t *)(void *)(room + 5 * size);
	rim->offset = rim->across + size;
	return 0;
}

static void
move_down(struct kde_rim *rim, const struct kde_job *job, int rows, int32_t *inner)
{
	for (int row = 0; row < job->patch.height; row++)
		inner[row] = row >= rows ? rim->inner[row - rows] : -1;
	for (size_t i = 0; i < rim->count; i++)
		rim->offset[i] += rows * (int32_t)job->patch.stride;
	rim->frame.y += rows;
	rim->inner = inner;
}

int
kde_rim_find(struct kde_rim *rim, const struct kde_job *job, double y, int32_t *inner,
             struct buffer *store, struct error *err)
{
	const double half_cell = 0.5 + 1e-6;
	int32_t *outer = inner + job->patch.height;
	size_t count = 0;

	/* On a plane, all rims that the patch holds whole are alike. */
	const double reach = job->metric.reach + half_cell;
	const bool movable =
		job->metric.step == 0 && y - reach > -1 && y + reach < job->patch.height;
	if (movable && rim->inner != NULL) {
		move_down(rim, job, (int)(y - rim->frame.y), inner);
		return 0;
	}
	*rim = (struct kde_rim){.frame = kde_frame_at(&job->metric, 0, y),
	                        .inner = movable ? inner : NULL};
	const double sway = half_cell * job->metric.step; /* of the cosine, within the cell */
	for (int row = 0; row < job->patch.height; row++) {
		const double dy = fabs(row - y), cosine = job->cosines[row];

		inner[row] = columns_within(job, dy + half_cell,
		                            (rim->frame.cosine + sway) * cosine, -half_cell);
		outer[row] =
			columns_within(job, dy > 0 ? dy - half_cell : 0,
		                       fmax(rim->frame.cosine - sway, 1e-30) * cosine, half_cell);
		count += 2 * (size_t)(outer[row] - inner[row]);
		rim->widest = outer[row] > rim->widest ? outer[row] : rim->widest;
	}
	if (make_room(rim, count, store, err) < 0)
		return -1;
	for (int row = 0; row < job->patch.height; row++) {
		for (int32_t across = inner[row] + 1; across <= outer[row]; across++) {
			add_cell(rim, job, across, row);
			if (across > 0)
				add_cell(rim, job, -across, row);
		}
	}
	return 0;
}

static void
sum_plain(const struct kde_rim *rim, const struct member *members, size_t count)
{
	for (const struct member *m = members; m < members + count; m++) {
		for (size_t i = 0; i < rim->count; i++) {
			const double room = rim->level[i] - m->square + rim->east[i] * m->east +
			                    rim->south[i] * m->south;

			rim->sums[i] += room > 0 ? m->weight * room * room : 0;
		}
	}
}

#if CPU_X86

/* `count` is a small constant, so that the members stay in registers. */
TARGET_AVX2 ALWAYS_INLINE void
sum_few_avx2(struct kde_rim rim, const struct member *restrict members, size_t count)
{
	for (size_t i = 0; i < rim.count; i += 4) {
		const __m256d level = _mm256_load_pd(rim.level + i);
		const __m256d east = _mm256_load_pd(rim.east + i),
			      south = _mm256_load_pd(rim.south + i);
		__m256d sum = _mm256_load_pd(rim.sums + i);

		for (const struct member *m = members; m < members + count; m++) {
			__m256d room =
				_mm256_fmadd_pd(east, _mm256_set1_pd(m->east), level - m->square);

			room = _mm256_fmadd_pd(south, _mm256_set1_pd(m->south), room);
			room = _mm256_max_pd(room, _mm256_setzero_pd());
			sum = _mm256_fmadd_pd(room * m->weight, room, sum);
		}
		_mm256_store_pd(rim.sums + i, sum);
	}
}

TARGET_AVX2 static void
sum_avx2(const struct kde_rim *rim, const struct member *members, size_t count)
{
	for (; count >= 3; count -= 3, members += 3)
		sum_few_avx2(*rim, members, 3);
	if (count == 2)
		sum_few_avx2(*rim, members, 2);
	if (count == 1)
		sum_few_avx2(*rim, members, 1);
}

#endif

static void
sum_members(const struct kde_rim *rim, const struct member *members, size_t count)
{
#if CPU_X86
	if (cpu_level() >= CPU_AVX2) {
		sum_avx2(rim, members, count);
		return;
	}
#endif
	sum_plain(rim, members, count);
}

static void
scatter(struct kde_rim rim, const struct kde_job *job, int x)
{
	double *const cells = job->patch.cells;
	const int width = job->patch.width;

	if (job->metric.step != 0)
		for (size_t i = 0; i < rim.count; i++)
			rim.sums[i] *= rim.gain[i];
	if (x >= rim.widest && x + rim.widest < width) {
#pragma GCC unroll 4
		for (size_t i = 0; i < rim.count; i++)
			cells[x + rim.offset[i]] += rim.sums[i];
		return;
	}
	for (size_t i = 0; i < rim.count; i++)
		if (x + rim.across[i] >= 0 && x + rim.across[i] < width)
			cells[x + rim.offset[i]] += rim.sums[i];
}

void
kde_rim_add(const struct kde_rim *rim, const struct kde_job *job, int x,
            const struct kde_point *points, size_t count)
{
	struct member members[48];
	size_t held = 0;

	memset(rim->sums, 0, rim->count * sizeof *rim->sums);
	for (size_t i = 0; i < count; i++) {
		const struct kde_place place =
			kde_locate(&job->metric, &rim->frame, points[i].x - x, points[i].y);

		members[held++] =
			(struct member){place.at[1], place.at[2], place.at[3], points[i].weight};
		if (held == COUNT_OF(members) || i + 1 == count) {
			sum_members(rim, members, held);
			held = 0;
		}
	}
	scatter(*rim, job, x);
}
