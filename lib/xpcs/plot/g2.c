/* g2 with its error bars and fits. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "xpcs/plot/pictures.h"

enum { OVERLAID_MAX = 6, PANELS_USUAL = 12, PANELS_MAX = 60, DENSE_POINTS = 150 };

static struct chart_panel
g2_panel(const char *title, const struct g2_run *run)
{
	const bool timed = !isnan(BUFFER_ITEMS(&run->points, struct g2_point)->tau);

	return (struct chart_panel){title, .x = {timed ? "delay τ (s)" : "lag (frames)", AXIS_LOG},
	                            .y = {"g2"}};
}

/* The points, and a line through their fitted values. */
static int
draw_curve(struct chart *chart, struct g2_curve curve, const char *name, struct colour colour,
           struct error *err)
{
	const size_t count = curve.count;
	double *x = memory_zeros(4 * count, sizeof *x, err);

	if (x == NULL)
		return -1;
	double *g2 = x + count, *errors = g2 + count, *fit = errors + count;
	for (size_t i = 0; i < count; i++) {
		x[i] = g2_delay(&curve.points[i]);
		g2[i] = curve.points[i].g2;
		errors[i] = curve.points[i].error;
		fit[i] = curve.points[i].fit;
	}
	chart_series(chart, &(struct chart_series){count > DENSE_POINTS ? CHART_DOTS : CHART_POINTS,
	                                           count, x, g2, name, &colour, .errors = errors});
	chart_series(chart, &(struct chart_series){CHART_LINES, count, x, fit, .colour = &colour});
	free(x);
	return 0;
}

/* What --select names; else the bins that decay, up to the `last` with a fit, or else the first. */
static bool
suits_overlay(const struct plot_request *request, const struct g2_fit *fits, size_t index,
              size_t last)
{
	if (request->select != NULL)
		return xpcs_selects_bin(request, fits[index].qbin);
	return index == last || (index < last && fits[index].status <= FIT_UNRESOLVED);
}

void
xpcs_label_point(char label[LABEL_BYTES], const struct g2_run *run, const struct g2_point *point)
{
	struct xpcs_bin bin = {point->q, point->phi, {point->q, point->phi}};
	enum xpcs_coordinate axes[2] = {XPCS_Q, XPCS_PHI};

	/* A table names only the axes other than q and phi. */
	for (size_t axis = 0; axis < 2; axis++) {
		if (run->axes[axis] > XPCS_PHI) {
			axes[axis] = run->axes[axis];
			bin.along[axis] = point->along[axis];
		}
	}
	xpcs_label_bin(label, point->qbin, bin, axes);
}

int
xpcs_draw_g2_overlay(struct canvas canvas, const struct g2_run *run, const struct g2_fit *fits,
                     bool brief, struct error *err)
{
	const size_t count = xpcs_g2_run_bin_count(run);
	size_t last = 0, suited = 0, seen = 0, drawn = 0;
	struct g2_curve curve = {0};

	for (size_t i = 0; i < count; i++)
		last = fit_has_parameters(&fits[i]) ? i : last;
	for (size_t i = 0; i < count; i++)
		suited += suits_overlay(canvas.request, fits, i, last);
	if (suited == 0)
		return error_misuse(err, "%s: has none of the chosen bins", run->name);

	const size_t shown =
		canvas.request->select != NULL || suited < OVERLAID_MAX ? suited : OVERLAID_MAX;
	const struct chart_panel panel =
		g2_panel(fit_has_parameters(&fits[last]) ? "g2, with single-exponential fits"
	                                                 : "g2; no bin has a fit",
	                 run);
	chart_panel(canvas.chart, &panel);
	for (size_t i = 0; xpcs_g2_run_next(run, &curve); i++) {
		char label[LABEL_BYTES];

		if (!suits_overlay(canvas.request, fits, i, last) ||
		    !xpcs_is_spread(seen++, suited, shown))
			continue;
		if (brief)
			xpcs_label_bin(label, curve.points->qbin, (struct xpcs_bin){NAN, NAN},
			               NULL);
		else
			xpcs_label_point(label, run, curve.points);
		if (draw_curve(canvas.chart, curve, label, xpcs_ordered_colour(drawn++, shown),
		               err) < 0)
			return -1;
	}
	return 0;
}

/* One file of a comparison. */
struct compared {
	struct g2_run run;
	bool brings_fits; /* as the column g2_fit; else they are made here */
};

static void
label_fit(char note[LABEL_BYTES], const struct g2_fit *fit)
{

	if (fit_has_parameters(fit))
		snprintf(note, LABEL_BYTES, "τc = %.3g ± %.2g %s%s", fit->values[FIT_TAU],
		         fit->errors[FIT_TAU], isnan(fit->seconds) ? "frames" : "s",
		         fit->status == FIT_POOR ? " (poor)" : "");
	else
		snprintf(note, LABEL_BYTES, "%s", xpcs_fit_status_names[fit->status]);
}

/* The legend names the file if there are several, and else gives the fit. */
static int
draw_compared(struct canvas canvas, const struct compared *files, size_t index,
              struct g2_curve curve, struct error *err)
{
	const char *name = NULL;
	char label[LABEL_BYTES];
	struct g2_fit fit;

	if (!files[index].brings_fits) {
		if (xpcs_g2_fit_curve(curve, &FIT_DEFAULTS, &fit, err) < 0)
			return -1;
		label_fit(label, &fit);
		name = label;
	}
	if (canvas.request->files.count > 1)
		name = canvas.request->names[index];
	return draw_curve(canvas.chart, curve, name, palette_distinct(index), err);
}

static int
draw_bin(struct canvas canvas, const struct compared *files, const struct g2_point *bin,
         struct error *err)
{
	char title[LABEL_BYTES];

	xpcs_label_point(title, &files[0].run, bin);
	const struct chart_panel panel = g2_panel(title, &files[0].run);
	chart_panel(canvas.chart, &panel);
	for (size_t i = 0; i < canvas.request->files.count; i++)
		for (struct g2_curve curve = {0}; xpcs_g2_run_next(&files[i].run, &curve);)
			if (curve.points[0].qbin == bin->qbin &&
			    draw_compared(canvas, files, i, curve, err) < 0)
				return -1;
	return 0;
}

static int
draw_grid(const struct plot_request *request, const struct compared *files, struct error *err)
{
	const struct g2_run *run = &files[0].run;
	size_t selected = 0, seen = 0;
	int status = 0;

	for (struct g2_curve curve = {0}; xpcs_g2_run_next(run, &curve);)
		selected += xpcs_selects_bin(request, curve.points[0].qbin);
	if (selected == 0)
		return error_misuse(err, "%s: has none of the chosen bins", run->name);
	const size_t shown = xpcs_panels_shown(request, selected,
	                                       request->select != NULL ? PANELS_MAX : PANELS_USUAL);
	const struct canvas canvas = {request, xpcs_open_grid(request, shown, selected, err)};
	for (struct g2_curve curve = {0};
	     canvas.chart != NULL && status >= 0 && xpcs_g2_run_next(run, &curve);)
		if (xpcs_selects_bin(request, curve.points[0].qbin) &&
		    xpcs_is_spread(seen++, selected, shown))
			status = draw_bin(canvas, files, &curve.points[0], err);
	return chart_close(canvas.chart, status, err);
}

/* Files that share a panel must agree on what its title and its axis say. */
static int
check_comparable(const struct plot_request *request, const struct compared *files, size_t index,
                 struct error *err)
{
	struct g2_curve first = {0}, other = {0};

	while (xpcs_g2_run_next(&files[0].run, &first) &&
	       xpcs_g2_run_next(&files[index].run, &other)) {
		const struct g2_point *a = first.points, *b = other.points;

		if (isnan(a->tau) != isnan(b->tau))
			return error_set(err, "%s and %s: only one knows its frame period",
			                 request->names[0], request->names[index]);
		if (a->qbin == b->qbin && fabs(a->q - b->q) > 1e-3 * fabs(a->q))
			return error_set(err, "%s and %s: their bins lie at different q",
			                 request->names[0], request->names[index]);
	}
	return 0;
}

static int
read_compared(const struct plot_request *request, struct compared *files, size_t index,
              struct error *err)
{
	struct compared *file = &files[index];

	if (xpcs_g2_run_read(&file->run, request->files.names[index], NULL, err) < 0)
		return -1;
	for (size_t i = 0; i < BUFFER_COUNT(&file->run.points, struct g2_point); i++)
		file->brings_fits |=
			!isnan(BUFFER_ITEMS(&file->run.points, struct g2_point)[i].fit);
	file->brings_fits |= index == 0 && plot_has_columns(request, "g2_fit");
	return check_comparable(request, files, index, err);
}

int
xpcs_draw_g2(const struct plot_request *request, struct error *err)
{
	struct compared *files = memory_zeros(request->files.count, sizeof *files, err);
	int status = files == NULL ? -1 : xpcs_refuse_bare(request, err);

	for (size_t i = 0; status >= 0 && i < request->files.count; i++)
		status = read_compared(request, files, i, err);
	if (status >= 0)
		status = draw_grid(request, files, err);
	for (size_t i = 0; files != NULL && i < request->files.count; i++)
		xpcs_g2_run_free(&files[i].run);
	free(files);
	return status;
}
