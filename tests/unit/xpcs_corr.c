/* Every kernel, on every kind of processor, against the formulas written out plainly. */
#include "unit.h"

#include "kv/batch.h"
#include "xpcs/corr/running.h"
#include "xpcs/corr/two_time.h"
#include "xpcs/norm/products.h"

enum { LAGS_MOST = 1024 };

struct event {
	uint32_t slot, frame;
	double value;
};

/* One block's run, both as events and as a plain [pixel][frame] array. */
struct trial {
	uint32_t pixels, frames, dpl, segments;
	double *series;
	bool *bad;
	struct buffer events, gaps;
	struct kv_header header;
	struct xpcs_event_tables tables;
};

static struct error err;

static void
make_gaps(struct trial *trial, struct random *random)
{
	for (uint64_t left = 1 + random_below(random, 4); left > 0; left--) {
		struct xpcs_span gap = {(uint32_t)random_below(random, trial->frames), 0};

		gap.end = gap.first + 1 +
		          (uint32_t)random_below(random, 1 + (trial->frames - gap.first - 1) / 8);
		buffer_append(&trial->gaps, &gap, sizeof gap);
		memset(trial->bad + gap.first, true, gap.end - gap.first);
	}
	xpcs_spans_tidy(&trial->gaps);
}

static void
make_trial(struct trial *trial, struct random *random, uint32_t pixels, uint32_t frames,
           double occupancy)
{
	static const double largest_counts[] = {1, 1, 3, 15, 31, 255, 4095, 65535, 4e9};
	static const uint32_t dpls[] = {1, 2, 3, 4, 4, 4, 5, 8, 11, 40};
	double largest = largest_counts[random_below(random, COUNT_OF(largest_counts))];
	const bool real = random_below(random, 4) == 0;

	if (real && random_below(random, 3) == 0)
		largest = random_below(random, 2) == 0 ? 1e-25 : 1e25;
	*trial = (struct trial){pixels,
	                        frames,
	                        dpls[random_below(random, COUNT_OF(dpls))],
	                        (uint32_t)random_below(random, 6),
	                        calloc((size_t)pixels * frames, sizeof(double)),
	                        calloc(frames, sizeof(bool))};
	require(trial->series != NULL && trial->bad != NULL, "no memory");
	assert_made(trial->tables.events =
	                    kv_declare(&trial->header, "events",
	                               real ? XPCS_REAL_EVENTS : XPCS_COUNT_EVENTS, &err));
	assert_made(trial->tables.masked = kv_declare(&trial->header, "masked", XPCS_MASKED, &err));
	if (random_below(random, 3) == 0)
		make_gaps(trial, random);
	for (uint32_t frame = 0; frame < frames; frame++) {
		for (uint32_t slot = 0; slot < pixels; slot++) {
			/* Now and then a pixel comes twice in a frame. */
			for (double chance = occupancy; random_uniform(random) < chance;) {
				const double amount = largest * (1 - random_uniform(random));
				const struct event event = {slot, frame,
				                            real ? (float)amount : ceil(amount)};

				buffer_append(&trial->events, &event, sizeof event);
				trial->series[(size_t)slot * frames + frame] +=
					trial->bad[frame] ? 0 : event.value;
				chance = 0.05;
			}
		}
	}
}

static void
free_trial(struct trial *trial)
{
	free(trial->series);
	free(trial->bad);
	buffer_free(&trial->events);
	buffer_free(&trial->gaps);
	kv_header_free(&trial->header);
}

static void
encode_frames(struct buffer *records, const struct trial *trial, uint32_t first, uint32_t end)
{
	const struct kv_table *table = trial->tables.events;
	struct kv_batch batch = {0};

	assert_ok(kv_batch_start(&batch, table, &err));
	for (size_t i = 0; i < BUFFER_COUNT(&trial->events, struct event); i++) {
		const struct event *event = BUFFER_ITEMS(&trial->events, struct event) + i;

		if (event->frame < first || event->frame >= end)
			continue;
		kv_add_int(&batch, event->slot);
		kv_add_int(&batch, event->frame);
		if (table->columns[2].type == KV_INT)
			kv_add_int(&batch, (int64_t)event->value);
		else
			kv_add_real(&batch, event->value);
	}
	assert_ok(kv_encode(&batch, 1, records, &err));
	kv_batch_free(&batch);
}

/* The later frames come first, as a reducer must allow. */
static void
load(struct block *block, const struct trial *trial)
{
	struct buffer records = {0};
	struct kv_record record;

	xpcs_block_start(block, trial->pixels);
	encode_frames(&records, trial, trial->frames / 3, trial->frames);
	encode_frames(&records, trial, 0, trial->frames / 3);
	for (size_t at = 0; kv_records_next(&records, &at, &record);)
		assert_ok(xpcs_block_add(block, &record, &trial->tables, &err));
	buffer_free(&records);
	assert_ok(xpcs_block_settle(block, trial->frames, &trial->gaps, &err));
}

/* A pixel's mean over the good frames of a point, and their share of all its frames. */
struct point {
	double mean, share;
};

static struct point *
level_of(const struct trial *trial, uint32_t slot, uint32_t level)
{
	struct point *points = calloc(trial->frames, sizeof *points);

	require(points != NULL, "no memory");
	for (uint32_t frame = 0; frame < trial->frames; frame++) {
		points[frame >> level].mean += trial->series[(size_t)slot * trial->frames + frame];
		points[frame >> level].share += !trial->bad[frame];
	}
	for (uint32_t i = 0; i < trial->frames >> level; i++)
		points[i] = (struct point){points[i].mean / fmax(points[i].share, 1),
		                           points[i].share / (1U << level)};
	return points;
}

/* Sums of G2, IP and IF, and the number of pairs, among the points first..end - 1. */
static void
naive_sums(const struct point *points, uint32_t first, uint32_t end, uint32_t step, double sums[4])
{
	for (uint32_t i = first; i + step < end; i++) {
		const double weight = points[i].share * points[i + step].share;

		sums[0] += weight * points[i].mean * points[i + step].mean;
		sums[1] += weight * points[i].mean;
		sums[2] += weight * points[i + step].mean;
		sums[3] += weight;
	}
}

/* Running sums keep nothing for each pixel, so `sums` is NULL, and the moments have no z. */
static void
check_pixels(const struct trial *trial, const struct tau_plan *plan, const struct tau_sums *sums,
             const struct tau_moments *moments)
{
	struct tau_moments *wanted = calloc(plan->lag_count + 1, sizeof *wanted);

	require(wanted != NULL, "no memory");
	for (uint32_t slot = 0; slot < trial->pixels; slot++) {
		size_t lag = 0;

		for (uint32_t level = 0; plan->frames >> level > 1; level++) {
			struct point *points = level_of(trial, slot, level);

			for (uint32_t step = level == 0 ? 1 : trial->dpl + 1;
			     step <= 2 * trial->dpl && step < plan->frames >> level;
			     step++, lag++) {
				double naive[4] = {0}, means[3];

				naive_sums(points, 0, plan->frames >> level, step, naive);
				require(lag < plan->lag_count &&
				                plan->lags[lag].delay == step << level,
				        "lag %zu", lag);
				assert_near(plan->lags[lag].pairs, naive[3], 0);
				for (size_t i = 0; i < 3; i++)
					naive[i] /= fmax(naive[3], 1e-30);
				if (sums != NULL) {
					xpcs_tau_pixel_means(plan, sums, lag, slot, means);
					for (size_t i = 0; i < 3; i++)
						assert_near(means[i], naive[i], 1e-6 * naive[i]);
				}
				const double z = sums != NULL && naive[1] * naive[2] > 0
				                         ? naive[0] / (naive[1] * naive[2])
				                         : 0;
				tau_add_moments(&wanted[lag],
				                &(struct tau_moments){naive[0], naive[1], naive[2],
				                                      z, z * z});
			}
			free(points);
		}
		assert_int_equal(lag, plan->lag_count);
	}
	for (size_t lag = 0; lag < plan->lag_count; lag++) {
		assert_near(moments[lag].g2, wanted[lag].g2, 1e-6 * wanted[lag].g2);
		assert_near(moments[lag].past, wanted[lag].past, 1e-6 * wanted[lag].past);
		assert_near(moments[lag].future, wanted[lag].future, 1e-6 * wanted[lag].future);
		assert_near(moments[lag].z, wanted[lag].z, 2e-6 * wanted[lag].z);
		assert_near(moments[lag].zz, wanted[lag].zz, 4e-6 * wanted[lag].zz);
	}
	free(wanted);
}

/* The kernels give the sums of the `products`, and running sums give the `means`. */
static void
check_segments(const struct trial *trial, const struct tau_plan *plan, const double *products,
               const struct tau_moments *means)
{
	for (size_t lag = 0; lag < plan->segment_lag_count; lag++) {
		const uint32_t level = plan->lags[lag].level, size = 1U << level,
			       step = plan->lags[lag].step, last = trial->frames / size;
		double naive[8][4] = {{0}}, whole[4] = {0};

		for (uint32_t slot = 0; slot < trial->pixels; slot++) {
			struct point *points = level_of(trial, slot, level);

			naive_sums(points, 0, last, step, whole);
			for (uint32_t s = 0; s < plan->segment_count; s++) {
				const uint32_t first = s * trial->frames / plan->segment_count,
					       end = (s + 1) * trial->frames / plan->segment_count;

				naive_sums(points, (first + size - 1) / size,
				           plan->aged
				                   ? u32_min((end + size - 1) / size + step, last)
				                   : end / size,
				           step, naive[s]);
			}
			free(points);
		}
		for (uint32_t s = 0; s < plan->segment_count; s++) {
			const size_t at = s * plan->segment_lag_count + lag;
			const double pairs = naive[s][3] / trial->pixels;

			assert_near(xpcs_tau_count_pairs(plan, level, step,
			                                 tau_segment_points(plan, s, level)),
			            pairs, 0);
			assert_near(means == NULL ? products[at] / size / size
			                          : means[at].g2 * pairs,
			            naive[s][0], 1e-6 * whole[0]);
			if (means != NULL) {
				assert_near(means[at].past * pairs, naive[s][1], 1e-6 * whole[1]);
				assert_near(means[at].future * pairs, naive[s][2], 1e-6 * whole[2]);
			}
		}
	}
}

static void
check_squares(const struct trial *trial, const struct tau_sums *sums)
{
	for (uint32_t slot = 0; slot < trial->pixels; slot++) {
		double squares = 0;

		for (uint32_t frame = 0; frame < trial->frames; frame++)
			squares += pow(trial->series[(size_t)slot * trial->frames + frame], 2);
		assert_near(sums->squares[slot], squares, 1e-6 * squares);
	}
}

static void
check_kernels(struct random *random, uint32_t pixels, uint32_t frames, double occupancy)
{
	struct trial trial;
	struct block block = {0};
	struct tau_sums sums = {0};
	struct tau_moments moments[LAGS_MOST];
	struct tau_plan plan;

	make_trial(&trial, random, pixels, frames, occupancy);
	load(&block, &trial);
	assert_ok(xpcs_tau_plan_make(&plan, frames, trial.dpl, trial.segments, &trial.gaps, &err));
	if (trial.segments > 0 && random_below(random, 2) == 0)
		xpcs_tau_plan_ages(&plan);
	const uint32_t splits[] = {
		0, xpcs_tau_choose_split(&plan, &block, block_events(&block), cpu_level()),
		random_below(random, tau_level_count(&plan)),
		occupancy * frames < 1000 ? tau_level_count(&plan) : 1};
	for (size_t i = 0; i < COUNT_OF(splits); i++) {
		for (enum cpu_level cpu = CPU_PLAIN; cpu <= cpu_level(); cpu++) {
			assert_ok(xpcs_tau_correlate(&plan, &block, splits[i], cpu, NULL, &sums,
			                             &err));
			xpcs_tau_take_moments(&plan, &sums, &block, moments);
			check_pixels(&trial, &plan, &sums, moments);
			check_segments(&trial, &plan, sums.segment_g2, NULL);
			check_squares(&trial, &sums);
		}
	}
	xpcs_tau_plan_free(&plan);
	xpcs_tau_sums_free(&sums);
	xpcs_block_free(&block);
	free_trial(&trial);
}

static double
some_occupancy(struct random *random)
{
	return fmin(1, pow(10, 0.2 - 2.7 * random_uniform(random)));
}

static void
kernels_match_the_formulas(void **state)
{
	static const uint32_t lengths[] = {1, 2, 3, 9, 10, 63, 64, 65, 127, 128, 129, 256};
	struct random random = {1};

	for (size_t i = 0; i < 3 * COUNT_OF(lengths); i++)
		check_kernels(&random, i % 3 == 0 ? XPCS_BLOCK : 1 + random_below(&random, 70),
		              lengths[i / 3], some_occupancy(&random));
	for (size_t i = 0; i < 80; i++)
		check_kernels(&random, 1 + random_below(&random, 40),
		              1 + random_below(&random, 1200), some_occupancy(&random));
}

static void
kernels_match_past_65536_frames(void **state)
{
	struct random random = {2};

	check_kernels(&random, 3, 65537, 0.001);
	check_kernels(&random, 1, 70001, 1);
	check_kernels(&random, 2, 131075, 0.003);
}

/* The running sums must be right after every update, with gaps known only once they are past. */
static void
check_running(struct random *random, uint32_t frames, uint32_t most_pixels)
{
	struct trial trial;
	struct running_block block = {0};
	struct running_group group = {0};
	struct running_window window = {0};
	struct tau_moments lags[LAGS_MOST];
	struct tau_plan plan, whole;
	struct buffer known = {0}, records = {0}, listed = {0};
	struct kv_record record;
	static struct tau_moments segment_lags[8 * LAGS_MOST];
	const uint32_t longest_step = 1 + frames / (1 + random_below(random, 30));
	double *intensity = calloc(frames, sizeof *intensity), squares = 0;

	require(intensity != NULL, "no memory");
	make_trial(&trial, random, 1 + random_below(random, most_pixels), frames,
	           some_occupancy(random));
	assert_ok(xpcs_tau_plan_make(&whole, frames, trial.dpl, trial.segments, &trial.gaps, &err));
	if (trial.segments > 0 && random_below(random, 2) == 0)
		xpcs_tau_plan_ages(&whole);
	xpcs_block_start(&block.tail, trial.pixels);
	for (uint32_t done = 0; done < frames;) {
		const uint32_t since = done;

		done = u32_min(frames, done + 1 + (uint32_t)random_below(random, longest_step));
		for (uint32_t frame = since; frame < done; frame++)
			if (trial.bad[frame])
				buffer_append(&known, &(struct xpcs_span){frame, frame + 1},
				              sizeof(struct xpcs_span));
		xpcs_spans_tidy(&known);
		assert_ok(xpcs_tau_plan_make(&plan, done, trial.dpl, 0, &known, &err));
		const struct tau_plan so_far = plan;
		assert_ok(xpcs_tau_plan_window(&plan, since, &whole, &err));
		records.size = 0;
		encode_frames(&records, &trial, since, done);
		assert_ok(xpcs_running_start(&window, &plan, &group, intensity + since, &err));
		listed.size = 0;
		for (size_t at = 0; kv_records_next(&records, &at, &record);)
			buffer_append(&listed, &record, sizeof record);
		assert_ok(xpcs_running_add(&window, &block, &listed, &trial.tables, &err));
		xpcs_running_end(&window);
		xpcs_running_means(&group, done < frames ? &so_far : &whole, lags, segment_lags);
		check_pixels(&trial, &so_far, NULL, lags);
		xpcs_tau_plan_free(&plan);
		/* As if the beam grew brighter, so that levels go over to the dense kernel. */
		block.events += random_below(random, 10) == 0 ? block.events : 0;
	}
	check_segments(&trial, &whole, NULL, segment_lags);
	for (size_t i = 0; i < (size_t)trial.pixels * frames; i++) {
		squares += trial.series[i] * trial.series[i];
		block.totals[i / frames] -= trial.series[i];
		intensity[i % frames] -= trial.series[i];
	}
	assert_near(group.squares, squares, 1e-6 * squares);
	assert_near(block.totals[0], 0, 1e-6 * xpcs_running_total(&group, &whole));
	for (uint32_t frame = 0; frame < frames; frame++)
		assert_near(intensity[frame], 0, 1e-6 * sqrt(squares));
	xpcs_tau_plan_free(&whole);
	xpcs_running_window_free(&window);
	xpcs_running_group_free(&group);
	xpcs_running_block_free(&block);
	buffer_free(&known);
	buffer_free(&listed);
	buffer_free(&records);
	free(intensity);
	free_trial(&trial);
}

static void
running_sums_match_at_every_update(void **state)
{
	struct random random = {3};

	for (size_t i = 0; i < 150; i++)
		check_running(&random, 1 + random_below(&random, i % 2 == 0 ? 100 : 3000), 8);
	/* The moments of one pixel are its own G2, IP and IF. */
	for (size_t i = 0; i < 150; i++)
		check_running(&random, 1 + random_below(&random, i % 2 == 0 ? 100 : 3000), 1);
}

static void
check_two_time(struct random *random, uint32_t frames, uint32_t pixels, enum two_time_method method,
               enum two_time_norm norm)
{
	struct trial trial;
	struct block block = {0};
	double *totals = calloc(frames, sizeof *totals);
	struct two_time *sums = xpcs_two_time_create(
		&(struct xpcs_run){.frames = frames, .average = 1}, norm, method, 1 << 30, 2, &err);
	const uint32_t copies = 1 + random_below(random, 10);

	assert_made(sums);
	require(totals != NULL, "no memory");
	make_trial(&trial, random, pixels, frames, some_occupancy(random));
	for (size_t i = 0; i < (size_t)pixels * frames; i++)
		totals[i % frames] += copies * trial.series[i];
	for (uint32_t copy = 0; copy < copies; copy++) {
		load(&block, &trial);
		assert_ok(xpcs_two_time_add_block(sums, &block, &err));
	}
	assert_ok(xpcs_two_time_end_group(sums, totals, copies * pixels, true, &err));
	const double *cell = xpcs_two_time_triangle(sums);
	for (uint32_t t1 = 0; t1 < frames; t1++) {
		for (uint32_t t2 = t1; t2 < frames; t2++, cell++) {
			double wanted = 0;

			for (const double *pixel = trial.series;
			     pixel < trial.series + (size_t)pixels * frames; pixel += frames)
				wanted += copies * pixel[t1] * pixel[t2];
			if (norm == NORM_STATIC && wanted != 0)
				wanted /= totals[t1] / (copies * pixels) * totals[t2] /
				          (copies * pixels);
			assert_near(*cell, wanted, 5e-6 * wanted);
		}
	}
	xpcs_two_time_free(sums);
	xpcs_block_free(&block);
	free_trial(&trial);
	free(totals);
}

static void
two_time_methods_match_the_formula(void **state)
{
	struct random random = {4};

	for (int i = 0; i < 36; i++)
		check_two_time(&random, i < 6 ? 1 + i / 3 : 1 + random_below(&random, 90),
		               1 + random_below(&random, XPCS_BLOCK), (enum two_time_method)(i % 3),
		               i % 2 == 0 ? NORM_DYN : NORM_STATIC);
	check_two_time(&random, 1100, 3, TWO_TIME_BLAS, NORM_DYN);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernels_match_the_formulas),
		cmocka_unit_test(kernels_match_past_65536_frames),
		cmocka_unit_test(running_sums_match_at_every_update),
		cmocka_unit_test(two_time_methods_match_the_formula),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
