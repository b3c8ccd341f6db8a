#include "kde/density.h"

#include "base/hash.h"
#include "base/report.h"
#include "base/shell.h"
#include "kde/input/defaults.h"
#include "kde/output/files.h"
#include "kde/spread/adder.h"

/* One pass over the input. */
struct pass {
	struct kde_density *density;
	const struct kde_request *request;
	const struct kde_task *task;
	struct kde_source source;
	struct kde_reading reading;
	struct kde_spool *spool; /* only if the data must choose something */
	struct kde_pilot pilot;
	struct kde_adder *adder;
	struct buffer choices; /* as options */
};

int
kde_density_start_bands(struct kde_density *density, struct error *err)
{
	if (density->spec.ratio && kde_bands_find(&density->bands, KDE_DENOMINATOR, err) < 0)
		return -1;
	return !density->spec.grouped && kde_bands_find(&density->bands, KDE_ALL_POINTS, err) < 0
	               ? -1
	               : 0;
}

void
kde_density_free(struct kde_density *density)
{
	kde_sums_free(density->sums);
	kde_bands_free(&density->bands);
	kde_area_free(density->area);
	buffer_free(&density->outline);
	buffer_free(&density->places);
	kv_header_free(&density->header);
}

static void
show_column(struct pass *pass, const char *option, ssize_t column)
{
	if (column < 0)
		return;
	buffer_printf(&pass->choices, " --%s ", option);
	shell_quote(&pass->choices, table_column_name(pass->source.table, (size_t)column));
}

static void
show_columns(struct pass *pass)
{
	const struct kde_selection *selection = &pass->request->input;
	const struct kde_columns *columns = &pass->source.columns;

	if (selection->latitude != NULL || selection->x != NULL)
		return;
	show_column(pass, columns->degrees ? "lat" : "x",
	            columns->degrees ? columns->y : columns->x);
	show_column(pass, columns->degrees ? "lon" : "y",
	            columns->degrees ? columns->x : columns->y);
	if (selection->weight == NULL)
		show_column(pass, "weight", columns->weight);
}

/*
 * A second file, that of --at or --over, has its own layout, and all its rows count.  Named
 * coordinates apply to it if it has such columns.
 */
static int
open_second(struct kde_source *source, const char *const *path, struct kde_selection *selection,
            struct error *err)
{
	const struct paths paths = {path, 1};

	selection->table = (struct table_options){.missing = selection->table.missing};
	selection->by = selection->layer = NULL;
	selection->own_crs_first = true;
	if (kde_source_open(source, NULL, paths, selection, err) == 0)
		return 0;
	if (io_is_stdin(*path) || (!selection->latitude && !selection->x && !selection->geometry))
		return -1;
	kde_source_close(source);
	selection->latitude = selection->longitude = selection->x = selection->y =
		selection->geometry = NULL;
	return kde_source_open(source, NULL, paths, selection, err);
}

static int
keep_places(void *places, int worker, const struct kde_site *sites, size_t count, struct error *err)
{
	(void)worker;
	for (size_t i = 0; i < count; i++)
		buffer_append(places, &(struct kde_xy){sites[i].x, sites[i].y},
		              sizeof(struct kde_xy));
	return buffer_check(places, err);
}

static int
do_nothing(void *context, int worker, struct error *err)
{
	(void)context;
	(void)worker;
	(void)err;
	return 0;
}

static int
read_places(struct pass *pass, struct error *err)
{
	struct kde_density *density = pass->density;
	const struct kde_reading reading = {&density->spec, .every_row = true, .threads = 1,
	                                    .part = PART_WHOLE};
	struct kde_selection selection = pass->request->input;
	struct kde_counts counts = {0};
	struct kde_source source;

	selection.weight = "none";
	selection.radius = NULL;
	selection.whole = true;
	const bool failed =
		open_second(&source, &pass->request->at, &selection, err) < 0 ||
		kde_points_read(&source, &reading,
	                        (struct kde_sink){keep_places, do_nothing, &density->places},
	                        &counts, err) < 0;
	kde_source_close(&source);
	if (failed)
		return -1;
	if (density->places.size == 0)
		return error_set(err, "%s: lists no place", pass->request->at);
	density->spec.grid.cell = 1;
	return raster_grid_size(&density->spec.grid, RASTER_TILE,
	                        (double)raster_tiles(BUFFER_COUNT(&density->places, struct kde_xy)),
	                        err);
}

/* All that is known before the points are read. */
static int
prepare(struct pass *pass, struct error *err)
{
	const struct kde_request *request = pass->request;
	struct kde_density *density = pass->density;
	struct kde_spec *spec = &density->spec;

	if (kde_request_resolve(request, &pass->source.crs, spec, err) < 0 ||
	    kde_density_start_bands(density, err) < 0 ||
	    (spec->listed && read_places(pass, err) < 0))
		return -1;
	if (request->within != NULL && kde_layer_outline(request->within, request->within_layer,
	                                                 &spec->crs, &density->outline, err) < 0)
		return -1;
	if (request->within != NULL &&
	    (density->area = kde_area_create(&density->outline, kde_on_sphere(spec), err)) == NULL)
		return error_at(err, "%s", request->within);
	pass->reading = (struct kde_reading){spec,
	                                     density->area,
	                                     &density->bands,
	                                     spec->ratio,
	                                     .radius_unit = spec->radius > 0 ? spec->radius : 1,
	                                     .threads = pass->task->resources.threads,
	                                     .part = pass->task->part};
	if (request->input.radius != NULL)
		spec->radius = 0;
	const bool has_radius =
		spec->radius > 0 || request->input.radius != NULL || request->cross_validate;
	const bool has_grid =
		spec->grid.columns > 0 || (spec->grid.cell > 0 && density->area != NULL);
	if (pass->task->fixed && !(has_radius && has_grid))
		return error_misuse(err, "all mappers must agree, so give --radius, and either "
		                         "--cell and --extent or --grid");
	return kde_check_output(pass->task->raster, spec, err);
}

static int
read_points(struct pass *pass, const struct kde_reading *reading, struct kde_sink sink,
            struct error *err)
{
	if (kde_points_read(&pass->source, reading, sink, &pass->density->counts, err) < 0)
		return -1;
	if (pass->task->part.count == 1)
		kde_counts_report(&pass->density->counts, "");
	return 0;
}

/* Each part reads all points here, so that all parts make the same choices. */
static int
settle_spec(struct pass *pass, struct error *err)
{
	struct kde_density *density = pass->density;
	struct kde_reading whole = pass->reading;

	whole.part = PART_WHOLE;
	whole.vertices = true;
	if (kde_needs_points(pass->request, &density->spec) &&
	    ((pass->spool = kde_spool_create(whole.threads, err)) == NULL ||
	     read_points(pass, &whole, kde_spool_sink(pass->spool), err) < 0))
		return -1;
	const struct kde_choice choice = {
		pass->request, density->area,  pass->spool, density->counts.of[KDE_LINES],
		whole.threads, &pass->choices, &pass->pilot};
	if (kde_choose_defaults(&density->spec, &choice, err) < 0)
		return -1;
	if (pass->choices.size > 0 && pass->task->part.index == 1)
		report_note("using%s", buffer_string(&pass->choices));
	if (pass->request->adaptive)
		density->pilot = (int64_t)(hash_int(kde_source_input(&pass->source).fingerprint,
		                                    (int64_t)kde_spool_count(pass->spool)) >>
		                           16) +
		                 1;
	if (kde_spec_check_radius(&density->spec, err) < 0 ||
	    kde_spec_check(&density->spec, err) < 0)
		return -1;
	return kde_check_output(pass->task->raster, &density->spec, err);
}

static int
add_points(struct pass *pass, struct error *err)
{
	const struct kde_sink sink = kde_adder_sink(pass->adder);
	struct kde_counts *counts = &pass->density->counts, again = {0};

	if (pass->spool == NULL)
		return read_points(pass, &pass->reading, sink, err);
	/* Lines can be cut into pieces only now that the radius is known. */
	if (counts->of[KDE_LINES] > 0)
		return kde_source_rewind(&pass->source, err) < 0
		               ? -1
		               : kde_points_read(&pass->source, &pass->reading, sink, &again, err);
	if (pass->task->part.index > 1)
		*counts = (struct kde_counts){0};
	return kde_spool_replay(pass->spool, pass->task->part, sink, err);
}

static int
read_denominator(struct pass *pass, struct kde_source *source, struct error *err)
{
	struct kde_reading reading = pass->reading;
	struct kde_counts counts = {0};

	reading.band = 0;
	if (kde_points_read(source, &reading, kde_adder_sink(pass->adder), &counts, err) < 0)
		return -1;
	/* Rows that are read a second time are counted only for a new reason. */
	counts.of[KDE_POINTS] = counts.of[KDE_LINES] = 0;
	if (pass->request->over == NULL)
		counts = (struct kde_counts){.of[KDE_NO_WEIGHT] = counts.of[KDE_NO_WEIGHT]};
	if (pass->task->part.count == 1)
		kde_counts_report(&counts, " of the denominator");
	kde_counts_add(&pass->density->counts, &counts);
	struct kv_input input = kde_source_input(source);
	input.fingerprint = hash_text(input.fingerprint, "denominator");
	return kv_tally_add_input(&pass->density->header, input, pass->task->part, err);
}

/* The denominator is a source of its own, so that the tally refuses to add it twice. */
static int
add_denominator(struct pass *pass, struct error *err)
{
	const struct kde_request *request = pass->request;
	struct kde_selection selection = request->input;
	struct kde_source source;

	selection.weight = request->over_weight;
	selection.by = NULL;
	int status = request->over != NULL
	                     ? open_second(&source, &request->over, &selection, err)
	                     : kde_source_open(&source, NULL, pass->task->paths, &selection, err);
	if (status == 0 && request->over_weight == NULL && source.columns.weight >= 0)
		report_note("using --over-weight %s",
		            table_column_name(source.table, (size_t)source.columns.weight));
	if (status == 0)
		status = read_denominator(pass, &source, err);
	kde_source_close(&source);
	return status;
}

static int
run_pass(struct pass *pass, struct input *first, struct error *err)
{
	const struct kde_request *request = pass->request;
	struct kde_density *density = pass->density;
	const bool piped = io_size(first->fd) < 0 || io_is_stdin(pass->task->paths.names[0]);

	if (kde_source_open(&pass->source, first, pass->task->paths, &request->input, err) < 0)
		return -1;
	if (piped && request->over == NULL && request->over_weight != NULL)
		return error_misuse(err, "--over-weight without --over reads the input twice, so "
		                         "it must be a named file");
	show_columns(pass);
	if (prepare(pass, err) < 0 || settle_spec(pass, err) < 0)
		return -1;
	pass->adder = kde_adder_create(density, &pass->pilot, pass->task, err);
	if (pass->adder == NULL || add_points(pass, err) < 0 ||
	    (density->spec.ratio && add_denominator(pass, err) < 0) ||
	    kde_adder_finish(pass->adder, err) < 0)
		return -1;
	return kv_tally_add_input(&density->header, kde_source_input(&pass->source),
	                          pass->task->part, err);
}

int
kde_density_from_points(struct kde_density *density, struct input *first,
                        const struct kde_request *request, const struct kde_task *task,
                        struct error *err)
{
	struct pass pass = {.density = density, .request = request, .task = task};
	const int status = run_pass(&pass, first, err);

	kde_adder_free(pass.adder);
	kde_tree_free(pass.pilot.tree);
	kde_spool_free(pass.spool);
	kde_source_close(&pass.source);
	buffer_free(&pass.choices);
	return status;
}
