#include "sky/reduce/reduce.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/report.h"
#include "kv/fields.h"
#include "kv/shuffle.h"
#include "sky/map/map.h"
#include "sky/reduce/blocks.h"
#include "sky/reduce/mosaic.h"
#include "table/result.h"

static const char TILES_KIND[] = "coadd.tiles", TILES_TABLE[] = "tiles",
		  TILES_LAYOUT[] = "file:text";

/* Beyond these, an inverse variance or a sum of them does not fit a float. */
static const double VARIANCE_MIN = 1e-33, VARIANCE_MAX = 1e33;

static const struct kv_field RULE_FIELDS[] = {
	KV_FIELD_WORD(struct sky_rule, "coadd.combine", statistic, SKY_STATISTIC_NAMES),
	KV_FIELD_REAL(struct sky_rule, "coadd.clip_sigma", clip_sigma),
	KV_FIELD_REAL(struct sky_rule, "coadd.clip_fraction", clip_fraction), KV_FIELD_END};

static const char GRADIENT_FACT[] = "coadd.clip_gradient"; /* absent in version 1 */

struct reducer {
	const struct sky_reduction *reduction;
	struct kv_header *header;
	struct sky_block_run run;
	struct sky_job job;
	struct sky_input_stats inputs;
	struct sky_combination how;

	struct sky_mosaic *mosaic;
	struct buffer tiles; /* of int64_t: those written */

	struct kv_header out;
	struct kv_writer *writer;
	const struct kv_table *table;
	struct buffer encoded;
};

static bool
is_kind(const struct kv_header *header, const char *kind)
{
	return kv_get(header, "kind") != NULL && strcmp(kv_get(header, "kind"), kind) == 0;
}

static int
check_variances(const struct sky_input_stats *inputs, struct error *err)
{
	for (const struct sky_entry *at = inputs->entries; at < inputs->entries + inputs->count;
	     at++)
		if (at->state == SKY_USED &&
		    (at->variance < VARIANCE_MIN || at->variance > VARIANCE_MAX))
			return error_set(
				err,
				"%s: the inverse of its variance, %.3g, does not fit a 32-bit "
				"WEIGHT; plan with --multiply 1e%.0f",
				at->file, at->variance, -log10(at->variance) / 2);
	return 0;
}

static int
adopt_rule(struct reducer *reducer, struct error *err)
{
	const struct sky_rule *given = &reducer->reduction->rule;
	const struct kv_header *header = reducer->header;
	struct sky_rule *rule = &reducer->how.rule;

	*rule = *given;
	if (is_kind(header, SKY_PIXELS_KIND))
		return 0;
	const bool has_gradient = kv_get(header, GRADIENT_FACT) != NULL;
	rule->clip_gradient = 0;
	if (kv_fields_from_facts(RULE_FIELDS, rule, header, err) < 0 ||
	    (has_gradient && kv_get_double(header, GRADIENT_FACT, &rule->clip_gradient, err) < 0))
		return -1;
	if (reducer->reduction->rule_given &&
	    (kv_fields_hash(0, RULE_FIELDS, rule) != kv_fields_hash(0, RULE_FIELDS, given) ||
	     (has_gradient && rule->clip_gradient != given->clip_gradient)))
		return error_misuse(err,
		                    "is combined already (%s); give --combine and its options to "
		                    "the first reducers",
		                    SKY_STATISTIC_NAMES[rule->statistic]);
	return 0;
}

static struct sky_extras
choose_extras(const struct kv_header *header, int64_t statistic)
{
	if (is_kind(header, SKY_COMBINED_KIND) && !sky_combined_has_extras(header))
		return (struct sky_extras){0};
	return (struct sky_extras){.variances =
	                                   kv_find_fact(header, SKY_SOURCE_NOISE_FACT) != NULL &&
	                                   statistic < SKY_CHI_SQUARE,
	                           .clipped = statistic == SKY_CLIPPED};
}

/* Once the header is complete. */
static int
read_header(struct reducer *reducer, struct error *err)
{
	const struct sky_reduction *reduction = reducer->reduction;
	const struct kv_demand demand = {
		.coverage = reduction->goal == SKY_FINISH ? KV_EVERYTHING : KV_WHOLE_SHARDS,
		.one_source = true,
		.incomplete = reduction->incomplete};

	if (sky_job_from_facts(&reducer->job, reducer->header, err) < 0 ||
	    kv_tally_check(reducer->header, demand, err) < 0 || adopt_rule(reducer, err) < 0 ||
	    sky_input_stats_read(&reducer->inputs, reducer->header, &reducer->job, err) < 0)
		return error_at(err, "%s", reducer->run.supply.name);
	reducer->how.method = (enum sky_method)reducer->job.method;
	reducer->how.extras = choose_extras(reducer->header, reducer->how.rule.statistic);
	if (reducer->job.version > 1 && !reducer->job.mix_noise &&
	    sky_input_stats_check_noise(&reducer->inputs, err) < 0)
		return -1;
	return check_variances(&reducer->inputs, err);
}

static int
start_stream(struct reducer *reducer, const char *kind, const char *path, struct error *err)
{
	if (reducer->table == NULL || kv_inherit(&reducer->out, reducer->header, err) < 0)
		return -1;
	kv_unset(&reducer->out, "kind");
	if (kv_set(&reducer->out, "kind", kind, err) < 0 ||
	    kv_fields_to_facts(RULE_FIELDS, &reducer->how.rule, &reducer->out, err) < 0 ||
	    (is_kind(reducer->header, SKY_PIXELS_KIND) &&
	     kv_set_double(&reducer->out, GRADIENT_FACT, reducer->how.rule.clip_gradient, err) < 0))
		return -1;
	reducer->writer = kv_create(path, reducer->reduction->text, &reducer->out, err);
	return reducer->writer == NULL ? -1 : 0;
}

static int
send_block(void *context, uint64_t key, struct sky_place place, const struct sky_block *block,
           struct error *err)
{
	struct reducer *reducer = context;

	if (reducer->mosaic != NULL)
		return sky_mosaic_put(reducer->mosaic, place, block, err);
	if (sky_combined_encode(block, key, reducer->table, reducer->how.extras, &reducer->encoded,
	                        err) < 0)
		return -1;
	return kv_write_all(reducer->writer, &reducer->encoded, err);
}

static int
write_partial(struct reducer *reducer, struct error *err)
{
	reducer->table = sky_combined_declare(&reducer->out, reducer->how.extras, err);
	if (start_stream(reducer, SKY_COMBINED_KIND, reducer->reduction->output, err) < 0)
		return -1;
	return kv_finish(reducer->writer, sky_run_blocks(&reducer->run, err), err);
}

static int
check_outputs(const struct sky_reduction *reduction, const struct sky_grid *grid, struct error *err)
{
	const bool is_named = reduction->output != NULL && strcmp(reduction->output, "-") != 0;

	if (reduction->goal == SKY_OWN_TILES && !sky_grid_is_tiled(grid))
		return error_misuse(err, "--own-tiles needs a plan that was made with --tile");
	if (reduction->goal == SKY_FINISH && !is_named && isatty(STDOUT_FILENO))
		return error_misuse(err, "FITS is not for a terminal; name the result with -o");
	if (reduction->goal != SKY_PARTIAL && sky_grid_is_tiled(grid) && !is_named)
		return error_misuse(
			err, "tiles need -o NAME.fits, and are called NAME-1-1.fits and so on");
	return 0;
}

static int
write_mosaic(struct reducer *reducer, struct error *err)
{
	const struct sky_reduction *reduction = reducer->reduction;
	const struct sky_provenance provenance = {&reducer->job,         &reducer->how.rule,
	                                          &reducer->inputs,      reduction->history,
	                                          reduction->incomplete, reducer->run.is_combined,
	                                          reducer->how.extras};

	if (check_outputs(reduction, &reducer->job.grid, err) < 0)
		return -1;
	reducer->mosaic =
		sky_mosaic_open(&provenance, reduction->output, reduction->weight_file, err);
	if (reducer->mosaic == NULL)
		return -1;
	return sky_mosaic_close(reducer->mosaic, sky_run_blocks(&reducer->run, err),
	                        &reducer->tiles, err);
}

static int
write_tile_list(struct reducer *reducer, struct error *err)
{
	struct kv_batch batch = {0};
	struct buffer name = {0};

	reducer->table = kv_declare(&reducer->out, TILES_TABLE, TILES_LAYOUT, err);
	if (start_stream(reducer, TILES_KIND, NULL, err) < 0)
		return -1;
	int status = kv_batch_start(&batch, reducer->table, err);
	for (size_t i = 0; status == 0 && i < BUFFER_COUNT(&reducer->tiles, int64_t); i++) {
		const int64_t tile = BUFFER_ITEMS(&reducer->tiles, int64_t)[i];

		name.size = 0;
		sky_tile_path(&reducer->job.grid, tile, reducer->reduction->output, &name);
		kv_add_text(&batch, name.data, name.size);
		status = name.failed
		                 ? error_memory(err)
		                 : kv_write_batch(reducer->writer, (uint64_t)tile + 1, &batch, err);
	}
	kv_batch_free(&batch);
	buffer_free(&name);
	return kv_finish(reducer->writer, status, err);
}

/* The reducers' -o: the name of a tile's file, less the name of the tile. */
static void
recover_path(const char *file, size_t size, const char *tile, struct buffer *path)
{
	const size_t length = strlen(tile);

	for (size_t end = size; path->size == 0 && end > length; end--) {
		if (memcmp(file + end - length, tile, length) == 0) {
			buffer_append(path, file, end - length - 1);
			buffer_append(path, file + end, size - end);
		}
	}
}

static int
print_tile_lists(struct reducer *reducer, struct error *err)
{
	const struct sky_grid *grid = &reducer->job.grid;
	struct result *table = result_open(reducer->reduction->output, "tile file", err);
	struct kv_batch batch = {0};
	struct buffer path = {0};
	struct sorter_item item;
	int status = table == NULL ? -1 : 0;

	while (status == 0 && (status = sorter_next(reducer->run.supply.sorter, &item, err)) > 0) {
		const struct kv_record record = kv_record_at(item.bytes);
		char name[SKY_TILE_NAME_MAX];
		const int64_t tile = (int64_t)record.key - 1;

		status = tile < 0 || tile >= sky_tile_count(grid)
		                 ? error_set(err, "a listed tile is not on the grid")
		                 : kv_decode(&batch, reducer->header, &record, err);
		sky_tile_name(grid, tile, name);
		buffer_append(&reducer->tiles, &tile, sizeof tile);
		for (size_t row = 0; status == 0 && row < batch.rows; row++) {
			size_t size;
			const char *file = kv_text(&batch, 0, row, &size);

			recover_path(file, size, name, &path);
			result_text(table, name);
			result_bytes(table, file, size);
			status = result_end_row(table, err);
		}
	}
	if (status == 0 && path.size > 0)
		status = sky_warn_of_old_tiles(&reducer->job, buffer_string(&path), &reducer->tiles,
		                               err);
	buffer_free(&path);
	kv_batch_free(&batch);
	return result_close(table, status, err);
}

static int
finish_mosaic(struct reducer *reducer, struct error *err)
{
	const struct sky_grid *grid = &reducer->job.grid;

	if (write_mosaic(reducer, err) < 0)
		return -1;
	if (reducer->tiles.size == 0 && (reducer->job.only[0] == '\0' || !sky_grid_is_tiled(grid)))
		return error_set(err, "no good pixel of any image falls on the grid");
	if (!sky_grid_is_tiled(grid))
		return 0;
	report_note("wrote %zu of the %" PRId64 " tiles", BUFFER_COUNT(&reducer->tiles, int64_t),
	            sky_tile_count(grid));
	return sky_warn_of_old_tiles(&reducer->job, reducer->reduction->output, &reducer->tiles,
	                             err);
}

static int
finish(struct reducer *reducer, struct error *err)
{
	const char *path = reducer->reduction->table;
	struct result *table =
		path != NULL ? result_open(path, SKY_INPUT_STATS_COLUMNS, err) : NULL;

	if (path != NULL && table == NULL)
		return -1;
	int status = sky_input_stats_review(&reducer->inputs, &reducer->job, err);
	if (reducer->job.kernel == SKY_NEAREST && reducer->how.rule.statistic == SKY_MEDIAN)
		report_warning(
			"the median of --kernel nearest takes up to 8%% from the flux of a "
			"star, unless the images lie on the grid's pixels; use another kernel");
	if (reducer->how.extras.variances)
		report_note("the maps of weights hold the noise of the sources; only the "
		            "background's is used for weighting");
	if (status == 0)
		status = is_kind(reducer->header, TILES_KIND) ? print_tile_lists(reducer, err)
		                                              : finish_mosaic(reducer, err);
	if (status == 0 && table != NULL)
		status = sky_input_stats_tabulate(&reducer->inputs, table, err);
	return table != NULL ? result_close(table, status, err) : status;
}

static int
reach_goal(struct reducer *reducer, struct error *err)
{
	switch (reducer->reduction->goal) {
	case SKY_PARTIAL:
		return write_partial(reducer, err);
	case SKY_OWN_TILES:
		return write_mosaic(reducer, err) < 0 ? -1 : write_tile_list(reducer, err);
	default:
		return finish(reducer, err);
	}
}

static int
reduce(struct sky_supply supply, struct kv_header *header, const struct sky_reduction *reduction,
       struct error *err)
{
	struct reducer reducer = {.reduction = reduction, .header = header};

	reducer.run =
		(struct sky_block_run){.supply = supply,
	                               .header = header,
	                               .is_combined = is_kind(header, SKY_COMBINED_KIND),
	                               .job = &reducer.job,
	                               .inputs = &reducer.inputs,
	                               .how = &reducer.how,
	                               .threads = reduction->threads,
	                               .memory = supply.sorter == NULL ? reduction->memory : 0,
	                               .sink = send_block,
	                               .context = &reducer};
	const int status = read_header(&reducer, err) < 0 ? -1 : reach_goal(&reducer, err);
	sky_job_free(&reducer.job);
	sky_input_stats_free(&reducer.inputs);
	buffer_free(&reducer.tiles);
	buffer_free(&reducer.encoded);
	kv_header_free(&reducer.out);
	return status;
}

static int
check_kind(const struct kv_header *header, const struct sky_reduction *reduction, struct error *err)
{
	if (is_kind(header, SKY_COMBINED_KIND))
		return 0;
	if (!is_kind(header, TILES_KIND) || reduction->goal != SKY_FINISH)
		return kv_need_kind(header, SKY_PIXELS_KIND, "use coadd-map with a solved plan",
		                    err);
	if (reduction->output != NULL &&
	    sky_stem_length(reduction->output) < strlen(reduction->output))
		return error_misuse(
			err, "says that the tiles are written; only a table of them remains");
	return kv_table_count(header) == 1 &&
	                       kv_need_table(header, TILES_TABLE, TILES_LAYOUT, err) != NULL
	               ? 0
	               : error_set(err, "has other tables than a list of tiles");
}

/* Reduced keys may come in any order, so they are sorted here. */
int
sky_reduce(struct kv_reader *reader, const struct sky_reduction *reduction, struct error *err)
{
	struct kv_header *header = kv_header_of(reader);
	struct sky_supply supply = {reader, NULL, kv_reader_name(reader)};

	if (check_kind(header, reduction, err) < 0)
		return error_at(err, "%s", supply.name);
	/* Cells come last from a mapper, and first from a sort. */
	if (is_kind(header, SKY_PIXELS_KIND) && header->cells.size == 0)
		return error_set(err,
		                 "%s: is not sorted, or holds no image; put kv-sort before coadd",
		                 supply.name);
	if (is_kind(header, SKY_PIXELS_KIND))
		return reduce(supply, header, reduction, err);
	supply.sorter = sorter_create(reduction->memory, err);
	const int status = supply.sorter == NULL || kv_load_records(reader, supply.sorter, err) < 0
	                           ? -1
	                           : reduce(supply, header, reduction, err);
	sorter_free(supply.sorter);
	return status;
}

static int
sort_records(void *sorter, struct buffer *records, struct error *err)
{
	struct kv_record record;

	for (size_t at = 0; kv_records_next(records, &at, &record);)
		if (sorter_add(sorter,
		               (struct sorter_item){record.key, record.bytes, record.size, 0},
		               err) < 0)
			return -1;
	records->size = 0;
	return 0;
}

int
sky_coadd(const struct sky_plan *plan, const struct sky_reduction *reduction, struct error *err)
{
	struct sky_mapping mapping = {plan,         NULL, sky_plan_count(plan), reduction->threads,
	                              sort_records, NULL};
	struct kv_header header = {0};
	size_t memory = reduction->memory;

	if (check_outputs(reduction, &plan->job.grid, err) < 0 ||
	    sky_map_budget(plan, &mapping.threads, &memory, err) < 0 ||
	    (mapping.context = sorter_create(memory, err)) == NULL)
		return -1;
	const bool failed = sky_map_header(plan, &header, err) < 0 ||
	                    sky_map(&mapping, &header, err) < 0 ||
	                    reduce((struct sky_supply){NULL, mapping.context, "the images"},
	                           &header, reduction, err) < 0;
	sorter_free(mapping.context);
	kv_header_free(&header);
	return failed ? -1 : 0;
}
