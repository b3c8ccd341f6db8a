#include "kde/density.h"

#include "base/hash.h"
#include "base/report.h"
#include "base/shell.h"
#include "kde/input/defaults.h"
#include "kde/output/files.h"

/* One pass over tables of points. */
struct pass {
	struct kde_density *density;
	const struct kde_request *request;
	const struct kde_task *task;
	struct table *table;
	struct kde_columns columns;
	struct kde_spool *spool; /* only if the data must choose something */
	struct kde_spreader *spreader;
	struct buffer choices; /* as options */
};

void
kde_density_free(struct kde_density *density)
{
	kde_sums_free(density->sums);
	kv_header_free(&density->header);
}

static void
show_column(struct pass *pass, const char *option, size_t column)
{
	buffer_printf(&pass->choices, " --%s ", option);
	shell_quote(&pass->choices, table_column_name(pass->table, column));
}

static void
show_columns(struct pass *pass)
{
	const struct kde_columns *columns = &pass->columns;

	if (pass->request->latitude != NULL || pass->request->x != NULL)
		return;
	show_column(pass, columns->degrees ? "lat" : "x",
	            columns->degrees ? columns->y : columns->x);
	show_column(pass, columns->degrees ? "lon" : "y",
	            columns->degrees ? columns->x : columns->y);
	if (pass->request->weight == NULL && columns->weight >= 0)
		show_column(pass, "weight", (size_t)columns->weight);
}

static int
read_points(struct pass *pass, struct kde_sink sink, struct error *err)
{
	const struct table_scan scan = {.threads = pass->task->resources.threads,
	                                .part = pass->task->part};

	if (kde_points_read(pass->table, pass->columns, pass->density->spec.grid.epsg, scan, sink,
	                    &pass->density->counts, err) < 0)
		return -1;
	if (scan.part.count == 1)
		kde_counts_report(&pass->density->counts);
	return 0;
}

static int
settle_spec(struct pass *pass, struct error *err)
{
	const struct kde_request *request = pass->request;
	const struct kde_task *task = pass->task;
	struct kde_spec *spec = &pass->density->spec;

	if (kde_request_resolve(request, pass->columns.degrees, spec, err) < 0)
		return -1;
	if (task->fixed && (spec->radius == 0 || spec->grid.columns == 0))
		return error_misuse(err,
		                    "all mappers must agree, so give --radius, and either --cell "
		                    "and --extent or --grid");
	if (spec->grid.columns > 0 && kde_check_room(task->raster, &spec->grid, err) < 0)
		return -1;
	if (spec->radius == 0 || (spec->grid.columns == 0 && !request->has_extent)) {
		pass->spool = kde_spool_create(task->resources.threads, err);
		if (pass->spool == NULL || read_points(pass, kde_spool_sink(pass->spool), err) < 0)
			return -1;
	}
	if (kde_choose_defaults(spec, request->has_extent ? &request->extent : NULL, pass->spool,
	                        &pass->choices, err) < 0 ||
	    kde_spec_check_radius(spec, err) < 0)
		return -1;
	return kde_check_room(task->raster, &spec->grid, err);
}

static int
prepare_points(void *spreader, int worker, const struct kde_point *points, size_t count,
               struct error *err)
{
	return kde_spreader_prepare(spreader, worker, points, count, err);
}

static int
accept_points(void *spreader, int worker, struct error *err)
{
	return kde_spreader_accept(spreader, worker, err);
}

/* A third of the memory is for points that wait, and the rest for the raster. */
static int
spread_points(struct pass *pass, struct error *err)
{
	struct kde_density *density = pass->density;
	const struct kde_resources all = pass->task->resources;

	density->sums = kde_sums_create(&density->spec.grid, all.memory / 3 * 2, err);
	if (density->sums == NULL)
		return -1;
	pass->spreader = kde_spreader_create(&density->spec, density->sums,
	                                     (struct kde_resources){all.threads, all.memory / 3},
	                                     pass->task->part.count, err);
	if (pass->spreader == NULL)
		return -1;
	const struct kde_sink sink = {prepare_points, accept_points, pass->spreader};
	if ((pass->spool ? kde_spool_replay(pass->spool, sink, err)
	                 : read_points(pass, sink, err)) < 0 ||
	    kde_spreader_flush(pass->spreader, err) < 0)
		return -1;
	density->error = kde_spreader_error(pass->spreader);
	return 0;
}

/* The spec needs no part in it: streams with different specs do not merge at all. */
static struct kv_input
source_of(const struct pass *pass)
{
	const struct kde_columns *columns = &pass->columns;
	const int64_t choices[] = {(int64_t)columns->x, (int64_t)columns->y, columns->weight,
	                           columns->degrees};
	struct kv_input input = table_input(pass->table);

	input.fingerprint = hash_bytes(input.fingerprint, choices, sizeof choices);
	return input;
}

static int
run_pass(struct pass *pass, struct error *err)
{
	struct kde_density *density = pass->density;

	if (kde_columns_find(pass->table, pass->request, &pass->columns, err) < 0)
		return -1;
	show_columns(pass);
	if (settle_spec(pass, err) < 0)
		return -1;
	if (pass->choices.size > 0 && pass->task->part.index == 1)
		report_note("using%s", buffer_string(&pass->choices));
	if (kde_spec_check(&density->spec, err) < 0 || spread_points(pass, err) < 0)
		return -1;
	return kv_tally_add_input(&density->header, source_of(pass), pass->task->part, err);
}

int
kde_density_from_points(struct kde_density *density, struct input *first,
                        const struct kde_request *request, const struct kde_task *task,
                        struct error *err)
{
	struct pass pass = {.density = density, .request = request, .task = task};

	pass.table = table_open_peeked(first, task->paths, &request->table, err);
	const int status = pass.table != NULL ? run_pass(&pass, err) : -1;
	kde_spreader_free(pass.spreader);
	kde_spool_free(pass.spool);
	table_close(pass.table);
	buffer_free(&pass.choices);
	return status;
}
