/* Recognising an input, and laying out its page. */
#include <math.h>
#include <stdlib.h>

#include "base/scratch.h"
#include "kv/reader.h"
#include "stat/model/model.h"
#include "stat/plot/data.h"

enum { PANELS_MAX = 36, MODEL_MEMORY = 1 << 30 };

/* Those of one table lie together, with the natural one first. */
static const struct view views[] = {
	{"box", "column p quantile", stat_draw_boxes, false, "p", "quantile", CHART_LINES_POINTS,
         AXIS_LINEAR},
	{"quantiles", "column p quantile", stat_draw_curves, false, "p", "quantile",
         CHART_LINES_POINTS, AXIS_LINEAR},
	{"histogram", "column low high count density", .draw = stat_draw_bins},
	{"counts", "column value count cumulative", stat_draw_counts, false, "value", "count",
         CHART_STEMS, AXIS_LINEAR},
	{"cumulative", "column value count cumulative", stat_draw_curves, false, "value",
         "cumulative", CHART_LINES, AXIS_LINEAR},
	{"correlogram", "column lag tau r pearson", stat_draw_curves, false, "tau", "r",
         CHART_STEMS, AXIS_LINEAR},
	{"spectrum", "column frequency amplitude density", stat_draw_curves, false, "frequency",
         "density", CHART_POINTS, AXIS_LINEAR},
	{"scree", "request component eigenvalue share", stat_draw_curves, false, "component",
         "eigenvalue", CHART_LINES_POINTS, AXIS_INTEGER},
	{"cumulative", "request component eigenvalue share", stat_draw_curves, false, "component",
         "cumulative", CHART_LINES_POINTS, AXIS_INTEGER},
	{"centers", "request run cluster global_rank", stat_draw_centers, .by_group = true},
	{"elbow", "request run k total_error", stat_draw_curves, false, "k", "total_error",
         CHART_POINTS, AXIS_INTEGER},
	{"cells", "x y x_value y_value count", stat_draw_cells, .by_group = true},
	{"correlations", "request column mean sd", stat_draw_correlations, .by_group = true},
	{"means", "column n min max mean sd", stat_draw_groups, .y = "mean"},
	{"r", "x y n r slope intercept", stat_draw_groups, .y = "r"},
};

/* The rows of each panel.  The --by columns come first, and then those that name the request. */
static struct subsets
divide_page(struct plot_data *data, const struct view *view, size_t *by)
{
	const char *lead = view->columns[0] == 'r'   ? "request"
	                   : view->columns[0] == 'x' ? "x"
	                                             : "column";
	const size_t width = lead[0] == 'x' ? 2 : 1;

	*by = (size_t)table_loaded_column(&data->loaded, lead);
	const struct subsets requests = stat_plot_divide(data, stat_plot_all(data), *by, width);
	struct subset chosen = {"", stat_plot_keep(data, data->loaded.count, sizeof(size_t)), 0};
	for (size_t i = 0; !data->failed && i < requests.count; i++) {
		const struct subset request = requests.items[i];

		if (plot_selects(data->request, request.name)) {
			memcpy(chosen.rows + chosen.count, request.rows,
			       request.count * sizeof(size_t));
			chosen.count += request.count;
		}
	}
	/* The number of the only request would tell nothing. */
	const size_t named = lead[0] == 'r' && requests.count == 1 ? 0 : width;
	return view->by_group ? stat_plot_divide(data, chosen, 0, *by + named)
	                      : stat_plot_divide(data, chosen, *by, named);
}

static int
draw_page(struct plot_data *data, const struct view *view, struct error *err)
{
	size_t by;
	const struct subsets panels = divide_page(data, view, &by);

	if (data->failed)
		return error_memory(err);
	if (panels.count == 0 || panels.count > PANELS_MAX)
		return error_set(err, "%s: would fill %zu panels, where 1 to %d fit; see --select",
		                 data->request->names[0], panels.count, PANELS_MAX);
	const size_t across = (size_t)ceil(sqrt((double)panels.count));
	struct chart *chart =
		chart_open(&data->request->page, (panels.count + across - 1) / across, across, err);
	for (size_t i = 0; chart != NULL && i < panels.count; i++)
		view->draw(&(struct scene){data, chart, view, panels.items[i],
		                           stat_plot_divide(data, panels.items[i], 0, by)});
	return chart == NULL ? -1 : chart_close(chart, data->failed ? error_memory(err) : 0, err);
}

static enum plot_answer
plot_table(const struct plot_request *request, struct error *err)
{
	const struct view *fitting[COUNT_OF(views) + 2] = {0};
	const char *kinds[COUNT_OF(views) + 3] = {0};
	size_t count = 0;
	struct plot_data data = {request};

	for (const struct view *view = views; view < views + COUNT_OF(views); view++)
		if (plot_has_columns(request, view->columns)) {
			kinds[count] = view->kind;
			fitting[count++] = view;
		}
	if (plot_has_columns(request, "cluster d2") ||
	    plot_has_columns(request, "cluster_run1 d2_run1"))
		kinds[count++] = "clusters";
	if (plot_has_columns(request, "pc1") || plot_has_columns(request, "pc1_1"))
		kinds[count++] = "scores";
	if (count == 0)
		return PLOT_NOT_MINE;
	const int kind = plot_choose_kind(request, kinds, err);
	if (kind < 0 || request->files.count > 1)
		return kind < 0 ? PLOT_FAILED
		                : error_misuse(err, "a table of statistics is drawn by itself");
	int status = table_loaded_open(&data.loaded, (struct paths){request->files.names, 1}, "",
	                               "*", err);
	if (status == 0 && fitting[kind] != NULL)
		status = draw_page(&data, fitting[kind], err);
	else if (status == 0)
		status = (strcmp(kinds[kind], "scores") == 0 ? stat_draw_scores
		                                             : stat_draw_clusters)(&data, err);
	stat_plot_close(&data);
	return status;
}

/* Draw the table that stat-derive would write. */
static int
plot_product(struct stat_model *model, const char *name, struct plot_request request,
             struct error *err)
{
	const struct stat_product *product = model->context.spec.engine->products;
	struct scratch table = {0};

	while (strcmp(product->name, name) != 0)
		product++;
	int status = scratch_open(&table, err) < 0
	                     ? -1
	                     : stat_model_write(model, product, table.path, 1, err);
	if (status == 0)
		status = plot_ask((plot_function *const[]){plot_table, NULL},
		                  (struct paths){(const char *[]){table.path}, 1}, request, err);
	scratch_close(&table);
	return status;
}

static int
plot_model(struct stat_model *model, struct stat_choices *choices, struct plot_request request,
           struct error *err)
{
	const struct stat_spec *spec = &model->context.spec;
	const struct stat_picture *pictures = spec->engine->pictures;
	const char *kinds[STAT_PICTURES_MAX + 1] = {0};
	bool strings = false;

	for (size_t i = 0; i < spec->request_count; i++)
		strings |= spec->requests[i].strings;
	for (size_t i = 0; i < STAT_PICTURES_MAX; i++) {
		kinds[i] = pictures[i].kind;
		if (request.kind == NULL && strings && pictures[i].for_strings)
			request.kind = kinds[i];
	}
	const int kind = plot_choose_kind(&request, kinds, err);
	if (kind < 0 || stat_choose_intervals(choices, 4, err) < 0 ||
	    stat_model_derive(model, choices, 1, err) < 0)
		return -1;
	request.kind = kinds[kind];
	return plot_product(model, pictures[kind].product, request, err);
}

static bool
is_model(const struct plot_request *request)
{
	struct kv_reader *reader = kv_open(request->files, &(struct error){0});
	const char *kind = reader != NULL ? kv_get(kv_header_of(reader), "kind") : NULL;
	const bool found = kind != NULL && strcmp(kind, STAT_KIND) == 0;

	kv_close(reader);
	return found;
}

enum plot_answer
stat_plot(const struct plot_request *request, struct error *err)
{
	if (!is_model(request))
		return plot_table(request, err);
	struct stat_model *model = stat_model_load(
		request->files, MODEL_MEMORY, (struct kv_demand){.coverage = KV_EVERYTHING}, err);
	struct stat_choices choices = STAT_DEFAULT_CHOICES;
	const int status = model == NULL ? -1 : plot_model(model, &choices, *request, err);

	stat_model_free(model);
	stat_choices_free(&choices);
	return status;
}
