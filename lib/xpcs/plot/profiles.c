/* Intensity against time and against q, and decay time against q. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/plot/pictures.h"

enum { TRACE_POINTS = 1000 };

static const struct colour GREY = {130, 130, 130};

int
xpcs_draw_intensity(struct canvas canvas, const struct xpcs_result *result, struct error *err)
{
	const double frame_s = xpcs_result_frame_s(result);
	double times[TRACE_POINTS], means[TRACE_POINTS];
	char title[LABEL_BYTES] = "Intensity";
	struct xpcs_array trace;
	size_t count = 0;

	if (xpcs_result_intensity(result, &trace, err) < 0)
		return -1;

	const double *values = trace.values + (trace.rows - 1) * trace.cols;
	const size_t step = (trace.cols + TRACE_POINTS - 1) / TRACE_POINTS;
	for (size_t first = 0; first < trace.cols; first += step, count++) {
		double sum = 0, used = 0;

		for (size_t frame = first; frame < first + step && frame < trace.cols; frame++) {
			sum += isfinite(values[frame]) ? values[frame] : 0;
			used += isfinite(values[frame]) ? 1 : 0;
		}
		times[count] = (double)first * (isnan(frame_s) ? 1 : frame_s);
		means[count] = sum / used;
	}
	free(trace.values);
	if (step > 1)
		snprintf(title, sizeof title, "Intensity, in means of %zu frames", step);
	chart_panel(canvas.chart,
	            &(struct chart_panel){title, .x = {isnan(frame_s) ? "frame" : "time (s)"},
	                                  .y = {INTENSITY_LABEL}});
	chart_series(canvas.chart,
	             &(struct chart_series){CHART_LINES, count, .x = times, .y = means});
	return 0;
}

/* I(q) with one point for each q, which the sectors of a ring share. */
struct profile {
	size_t count;
	double *q, *mean;
};

/* A static bin, by its q; or if that is unknown, by its number. */
struct ranked_bin {
	double q;
	size_t index;
};

static int
compare_ranked(const void *left, const void *right)
{
	const struct ranked_bin *a = left, *b = right;

	return a->q != b->q ? (a->q > b->q) - (a->q < b->q)
	                    : (a->index > b->index) - (a->index < b->index);
}

/* Maps along other axes do not have their bins in order of q.  Returns how many have one. */
static size_t
rank_bins(const struct xpcs_bin *bins, size_t count, struct ranked_bin *ranked)
{
	size_t known = 0;

	for (size_t i = 0; i < count; i++)
		if (!isnan(bins[i].q))
			ranked[known++] = (struct ranked_bin){bins[i].q, i};
	qsort(ranked, known, sizeof *ranked, compare_ranked);
	for (size_t i = 0; known == 0 && i < count; i++)
		ranked[i] = (struct ranked_bin){(double)(i + 1), i};
	return known;
}

static void
join_sectors(const struct ranked_bin *bins, const double *values, size_t count,
             struct profile *profile)
{
	profile->count = 0;
	for (size_t first = 0, end; first < count; first = end) {
		double sum = 0, used = 0;

		for (end = first; end < count && bins[end].q == bins[first].q; end++) {
			sum += isfinite(values[bins[end].index]) ? values[bins[end].index] : 0;
			used += isfinite(values[bins[end].index]) ? 1 : 0;
		}
		if (used == 0)
			continue;
		profile->q[profile->count] = bins[first].q;
		profile->mean[profile->count++] = sum / used;
	}
}

/* Other programs store segments that add up to I(q), or on yet another scale; ours each equal it.
 */
static void
rescale_segments(const struct xpcs_array *whole, const struct xpcs_array *segments)
{
	const size_t count = segments->rows * segments->cols;
	double wanted = 0, found = 0;

	for (size_t i = 0; i < count; i++)
		if (isfinite(segments->values[i] + whole->values[i % whole->cols])) {
			found += segments->values[i];
			wanted += whole->values[i % whole->cols];
		}
	for (size_t i = 0; found > 0 && fabs(log(wanted / found)) > 0.4 && i < count; i++)
		segments->values[i] *= wanted / found;
}

static int
draw_profiles(struct chart *chart, const struct xpcs_bin *bins, const struct xpcs_array *whole,
              const struct xpcs_array *segments, struct error *err)
{
	const size_t count = whole->cols,
		     parts = segments->cols == count && segments->rows > 1 ? segments->rows : 0;
	double *room = memory_zeros(count, 2 * sizeof *room + sizeof(struct ranked_bin), err);

	if (room == NULL)
		return -1;
	struct profile profile = {0, room, room + count};
	struct ranked_bin *ranked = (void *)(room + 2 * count);
	const size_t known = rank_bins(bins, count, ranked), shown = known > 0 ? known : count;
	chart_panel(chart, &(struct chart_panel){
				   "I(q)", .x = {known == 0 ? "static bin" : Q_LABEL, AXIS_LOG},
				   .y = {INTENSITY_LABEL, AXIS_LOG}});
	if (parts > 0)
		rescale_segments(whole, segments);
	for (size_t part = 0; part < parts; part++) {
		const struct colour colour = palette_colour(
			PALETTE_BALANCE, 0.2 + 0.6 * (double)part / (double)(parts - 1));

		join_sectors(ranked, segments->values + part * count, shown, &profile);
		chart_series(chart, &(struct chart_series){CHART_LINES, profile.count, profile.q,
		                                           profile.mean,
		                                           part == 0           ? "first segment"
		                                           : part + 1 == parts ? "last segment"
		                                                               : NULL,
		                                           .colour = &colour});
	}
	join_sectors(ranked, whole->values, shown, &profile);
	chart_series(chart,
	             &(struct chart_series){CHART_LINES, profile.count, profile.q, profile.mean,
	                                    "whole run", .colour = &(struct colour){0, 0, 0}});
	free(room);
	return 0;
}

int
xpcs_draw_iq(struct canvas canvas, const struct xpcs_result *result, struct error *err)
{
	struct xpcs_array whole, segments = {0};
	struct xpcs_bin *bins = NULL;
	int status = xpcs_result_array(result, result->places->iq, &whole, err);

	if (status >= 0 && xpcs_result_has(result, result->places->segment_iq))
		status = xpcs_result_array(result, result->places->segment_iq, &segments, err);
	if (status >= 0) {
		bins = xpcs_result_bins(result, false, whole.cols, err);
		status = bins == NULL ? -1
		                      : draw_profiles(canvas.chart, bins, &whole, &segments, err);
	}
	free(bins);
	free(whole.values);
	free(segments.values);
	return status;
}

static void
draw_diffusion_line(struct chart *chart, const struct g2_fit *fits, size_t count)
{
	const struct diffusion diffusion = xpcs_diffusion_from_fits(fits, count);
	double q[] = {INFINITY, 0}, tau[2];
	char label[LABEL_BYTES];

	xpcs_label_diffusion(label, &diffusion);
	if (label[0] == '\0')
		return;
	for (size_t i = 0; i < count; i++)
		if (fit_has_parameters(&fits[i]) && fits[i].q > 0) {
			q[0] = fmin(q[0], xpcs_g2_effective_q(&fits[i]));
			q[1] = fmax(q[1], xpcs_g2_effective_q(&fits[i]));
		}
	for (size_t i = 0; i < 2; i++)
		tau[i] = xpcs_diffusion_time(&diffusion, q[i]);
	chart_series(chart, &(struct chart_series){CHART_LINES, 2, q, tau, label, .colour = &GREY});
}

int
xpcs_draw_decay_times(struct canvas canvas, const struct g2_fit *fits, size_t count,
                      struct error *err)
{
	const bool has_q = !isnan(fits[0].q), timed = !isnan(fits[0].seconds);
	double *x = memory_zeros(3 * count, sizeof *x, err);
	char note[LABEL_BYTES];
	size_t fitted = 0;

	if (x == NULL)
		return -1;
	double *y = x + count, *errors = y + count;
	for (size_t i = 0; i < count; i++) {
		x[i] = has_q ? xpcs_g2_effective_q(&fits[i]) : (double)fits[i].qbin;
		y[i] = fits[i].values[FIT_TAU];
		errors[i] = fits[i].errors[FIT_TAU];
		fitted += fit_has_parameters(&fits[i]);
	}
	chart_panel(canvas.chart,
	            &(struct chart_panel){
			    "Decay time of g1",
			    .x = {has_q ? Q_LABEL : "bin", has_q ? AXIS_LOG : AXIS_INTEGER},
			    .y = {timed ? "decay time (s)" : "decay time (frames)", AXIS_LOG}});
	draw_diffusion_line(canvas.chart, fits, count);
	chart_series(canvas.chart,
	             &(struct chart_series){CHART_POINTS, count, x, y, .errors = errors});
	snprintf(note, sizeof note, "%zu of %zu bins have no fit", count - fitted, count);
	if (fitted < count)
		chart_note(canvas.chart, note);
	free(x);
	return 0;
}
