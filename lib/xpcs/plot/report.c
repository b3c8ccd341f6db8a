/* The pictures of a result file: the report page, or one of its panels alone. */
#include <stdio.h>
#include <stdlib.h>

#include "xpcs/plot/pictures.h"

enum kind { REPORT, G2, TWO_TIME, MEAN, QMAP, STATIC_MAP, INTENSITY, IQ, DECAY_TIMES };

static const char *const KINDS[] = {"report", "g2",        "two-time", "mean", "qmap",
                                    "static", "intensity", "iq",       "tau",  NULL};

struct contents {
	struct xpcs_result result;
	struct xpcs_qmap qmap; /* zeroed if there is none */
	struct g2_run run;
	struct g2_fit *fits;
	size_t bin_count;
};

static bool
has_qmap(const struct xpcs_result *result)
{
	return hdf5_has(result->file, XPCS_RESULT_QMAP) || result->places == &xpcs_legacy_places;
}

static int
load(struct contents *contents, enum kind kind, struct error *err)
{
	const struct xpcs_result *result = &contents->result;
	const bool needs_qmap = kind == QMAP || kind == STATIC_MAP ||
	                        ((kind == REPORT || kind == MEAN) && has_qmap(result));

	if (needs_qmap && xpcs_qmap_read(&contents->qmap, result->path, err) < 0)
		return -1;
	if (kind != REPORT && kind != DECAY_TIMES)
		return 0;
	if (xpcs_result_g2(result, &contents->run, err) < 0)
		return -1;
	contents->bin_count = xpcs_g2_run_bin_count(&contents->run);
	contents->fits = xpcs_g2_fit_run(&contents->run, &FIT_DEFAULTS, err);
	return contents->fits == NULL ? -1 : 0;
}

static void
write_caption(const struct contents *contents, bool brief, struct buffer *caption)
{
	const struct xpcs_result *result = &contents->result;
	const struct diffusion diffusion =
		xpcs_diffusion_from_fits(contents->fits, contents->bin_count);
	const double frame_s = xpcs_result_frame_s(result);
	char label[LABEL_BYTES];
	struct hdf5_shape trace;
	struct error absent;
	size_t fitted = 0;

	if (!brief &&
	    hdf5_shape_of(result->file, result->places->intensity, &trace, &absent) >= 0 &&
	    trace.rank == 2) {
		buffer_printf(caption, "%zu frames", (size_t)trace.sizes[1]);
		if (!isnan(frame_s))
			buffer_printf(caption, ", %g s apart", frame_s);
		buffer_text(caption, "  ·  ");
	}
	for (size_t i = 0; i < contents->bin_count; i++)
		fitted += fit_has_parameters(&contents->fits[i]);
	buffer_printf(caption, "%zu of %zu bins fitted", fitted, contents->bin_count);
	xpcs_label_diffusion(label, &diffusion);
	if (label[0] != '\0')
		buffer_printf(caption, "  ·  %s", label);
}

/* Whether the file has this part; if not, its panel says so. */
static bool
present(struct chart *chart, bool found, const char *title)
{
	if (!found) {
		chart_panel(chart, &(struct chart_panel){.title = title});
		chart_note(chart, "not in this file");
	}
	return found;
}

/* A `brief` report has no q-map and no intensity. */
static int
draw_panels(struct canvas canvas, const struct contents *contents, bool brief, struct error *err)
{
	const struct xpcs_result *result = &contents->result;
	const struct xpcs_places *places = result->places;
	struct chart *chart = canvas.chart;

	if (present(chart, xpcs_result_has(result, places->mean_image), "Mean pattern") &&
	    xpcs_draw_result_mean(canvas, result, &contents->qmap, err) < 0)
		return -1;
	if (!brief && present(chart, contents->qmap.rows > 0, "Q-map") &&
	    xpcs_draw_qmap(canvas, &contents->qmap, true, err) < 0)
		return -1;
	if (!brief && present(chart, xpcs_result_has(result, places->intensity), "Intensity") &&
	    xpcs_draw_intensity(canvas, result, err) < 0)
		return -1;
	if (present(chart, xpcs_result_has(result, places->iq), "I(q)") &&
	    xpcs_draw_iq(canvas, result, err) < 0)
		return -1;
	if (xpcs_draw_g2_overlay(canvas, &contents->run, contents->fits, brief, err) < 0)
		return -1;
	if (xpcs_result_has(result, places->two_time_bins))
		return xpcs_draw_two_time(canvas, result, err);
	return xpcs_draw_decay_times(canvas, contents->fits, contents->bin_count, err);
}

static int
draw_report(const struct plot_request *request, const struct contents *contents, struct error *err)
{
	const char *slash = strrchr(request->names[0], '/');
	struct chart_page page = request->page;
	const bool brief = chart_legible_panels(&page) < 6;
	struct buffer caption = {0};

	write_caption(contents, brief, &caption);
	page.caption = buffer_string(&caption);
	if (page.title == NULL)
		page.title = slash != NULL ? slash + 1 : request->names[0];
	const struct canvas canvas = {request, chart_open(&page, 2, brief ? 2 : 3, err)};
	buffer_free(&caption);
	return canvas.chart == NULL
	               ? -1
	               : chart_close(canvas.chart, draw_panels(canvas, contents, brief, err), err);
}

static int
draw_kind(const struct plot_request *request, const struct contents *contents, enum kind kind,
          struct error *err)
{
	struct canvas canvas = {request, NULL};

	if (kind == TWO_TIME)
		return xpcs_draw_two_time(canvas, &contents->result, err);
	if (kind == MEAN)
		return xpcs_draw_result_mean(canvas, &contents->result, &contents->qmap, err);
	if (kind == QMAP || kind == STATIC_MAP)
		return xpcs_draw_qmap(canvas, &contents->qmap, kind == QMAP, err);
	if (xpcs_refuse_bare(request, err) < 0)
		return -1;
	if (kind == REPORT && (request->range_given || request->stretch_given))
		return error_misuse(err,
		                    "--range and --stretch are for one map; choose it with --kind");
	if (kind == REPORT)
		return draw_report(request, contents, err);
	if ((canvas.chart = chart_open(&request->page, 1, 1, err)) == NULL)
		return -1;
	const int status = kind == INTENSITY ? xpcs_draw_intensity(canvas, &contents->result, err)
	                   : kind == IQ      ? xpcs_draw_iq(canvas, &contents->result, err)
	                                     : xpcs_draw_decay_times(canvas, contents->fits,
	                                                             contents->bin_count, err);
	return chart_close(canvas.chart, status, err);
}

int
xpcs_draw_result(const struct plot_request *request, struct error *err)
{
	const int kind = plot_choose_kind(request, KINDS, err);
	struct contents contents = {0};

	if (kind == G2 || (request->kind == NULL && request->files.count > 1))
		return xpcs_draw_g2(request, err);
	if (kind < 0 || xpcs_need_one_file(request, err) < 0 ||
	    xpcs_result_open(&contents.result, request->files.names[0], err) < 0)
		return -1;

	int status = load(&contents, (enum kind)kind, err);
	if (status >= 0)
		status = draw_kind(request, &contents, (enum kind)kind, err);
	free(contents.fits);
	xpcs_g2_run_free(&contents.run);
	xpcs_qmap_free(&contents.qmap);
	xpcs_result_close(&contents.result);
	return status;
}
