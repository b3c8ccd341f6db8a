/* Densities as streams; see kde-tiles(5). */
#include <inttypes.h>
#include <math.h>

#include "kde/output/files.h"
#include "kde/sums/facts.h"

enum { LIST_ROWS = 1 << 16 }; /* in one record */

#define SUMS_LAYOUT(version) ((version) == 1 ? "cell:int,sum:f64" : "cell:int,sum:f64,band:int")
#define BOUNDS_LAYOUT "error:f64"
#define LIST_LAYOUT "index:int,x:f64,y:f64"

/* Those that a stream does not need are NULL. */
struct tables {
	const struct kv_table *sums, *bounds, *area, *places;
};

/* Declare the tables in a new header, or demand them of one that was read. */
static int
find_tables(struct tables *tables, const struct kde_density *density, int version,
            struct kv_header *header, bool declare, struct error *err)
{
	const struct {
		bool needed;
		const char *name, *layout;
		const struct kv_table **table;
	} all[] = {{true, "sums", SUMS_LAYOUT(version), &tables->sums},
	           {density->spec.tolerance > 0, "bounds", BOUNDS_LAYOUT, &tables->bounds},
	           {density->outline.size > 0, "area", LIST_LAYOUT, &tables->area},
	           {density->places.size > 0, "places", LIST_LAYOUT, &tables->places}};

	*tables = (struct tables){0};
	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i].needed &&
		    (*all[i].table = declare ? kv_declare(header, all[i].name, all[i].layout, err)
		                             : kv_need_table(header, all[i].name, all[i].layout,
		                                             err)) == NULL)
			return -1;
	return 0;
}

static int
add_sums(struct kde_density *density, uint64_t key, const struct kv_batch *batch, struct error *err)
{
	const struct raster_grid *grid = &density->spec.grid;
	const size_t across = raster_tiles(grid->columns);
	const int64_t *cells = kv_ints(batch, 0);
	const double *sums = kv_doubles(batch, 1);
	const int64_t *bands = batch->table->column_count > 2 ? kv_ints(batch, 2) : NULL;
	double *tile = NULL;

	if (key - 1 >= raster_tile_count(grid))
		return error_set(err, "key %" PRIu64 " is not a tile of the grid", key);
	const size_t columns = grid->columns - (key - 1) % across * RASTER_TILE;
	const size_t rows = grid->rows - (key - 1) / across * RASTER_TILE;

	for (size_t i = 0; i < batch->rows; i++) {
		const uint64_t cell = (uint64_t)cells[i];

		if (i == 0 || (bands != NULL && bands[i] != bands[i - 1])) {
			const int band = bands != NULL ? kde_bands_find(&density->bands,
			                                                (uint64_t)bands[i], err)
			                               : 0;

			if (band < 0 ||
			    (tile = kde_sums_tile(density->sums,
			                          (size_t)band * raster_tile_count(grid) + key - 1,
			                          err)) == NULL)
				return -1;
		}

		if (cell >= RASTER_TILE_CELLS || cell % RASTER_TILE >= columns ||
		    cell / RASTER_TILE >= rows)
			return error_set(err,
			                 "key %" PRIu64 ": cell %" PRId64 " is not in the tile",
			                 key, cells[i]);
		tile[cell] += sums[i];
	}
	return 0;
}

/* Every mapper sends the same list, so a row may come many times. */
static int
fill_list(struct buffer *list, const struct kv_batch *batch, struct error *err)
{
	for (size_t i = 0; i < batch->rows; i++) {
		const uint64_t index = (uint64_t)kv_ints(batch, 0)[i];

		if (index >= BUFFER_COUNT(list, struct kde_xy))
			return error_set(err, "row %" PRIu64 " is not in the table %s", index,
			                 batch->table->name);
		BUFFER_ITEMS(list, struct kde_xy)
		[index] = (struct kde_xy){kv_doubles(batch, 1)[i], kv_doubles(batch, 2)[i]};
	}
	return 0;
}

static int
add_records(struct kde_density *density, struct kv_reader *reader, struct tables tables,
            struct error *err)
{
	struct kv_batch batch = {0};
	struct kv_record record;
	int status = 0;

	while (status == 0 && (status = kv_next(reader, &record, err)) > 0) {
		status = kv_decode(&batch, kv_header_of(reader), &record, err);
		if (status == 0 && batch.table == tables.sums)
			status = add_sums(density, record.key, &batch, err);
		if (status == 0 && (batch.table == tables.area || batch.table == tables.places)) {
			density->lacks_lists = false;
			status = fill_list(batch.table == tables.area ? &density->outline
			                                              : &density->places,
			                   &batch, err);
		}
		for (size_t i = 0; status == 0 && batch.table == tables.bounds && i < batch.rows;
		     i++)
			density->error += kv_doubles(&batch, 0)[i];
		if (status < 0)
			error_prepend(err, "%s", kv_reader_name(reader));
	}
	kv_batch_free(&batch);
	return status;
}

static int
read_streams(struct kde_density *density, struct kv_reader *reader, const struct kde_task *task,
             struct kv_demand demand, struct error *err)
{
	struct kv_header *header = kv_header_of(reader);
	const int version = kde_facts_read_first(density, header, err);
	const bool finishing = demand.coverage == KV_EVERYTHING;
	struct tables tables;

	if (version < 0 || find_tables(&tables, density, version, header, false, err) < 0)
		return error_at(err, "%s", kv_reader_name(reader));
	if (kde_check_output(task->raster, &density->spec, err) < 0)
		return -1;
	density->lacks_lists = true;
	density->sums = kde_sums_create(&density->spec.grid, task->resources.memory, err);
	if (density->sums == NULL || add_records(density, reader, tables, err) < 0 ||
	    kv_tally_check(header, demand, err) < 0 ||
	    kde_facts_read_last(density, header, err) < 0 ||
	    ((finishing || !density->lacks_lists) &&
	     kde_facts_check_lists(density, header, err) < 0))
		return -1;
	if (finishing && tables.area != NULL &&
	    (density->area = kde_area_create(&density->outline, kde_on_sphere(&density->spec),
	                                     err)) == NULL)
		return -1;
	if (finishing)
		kde_counts_report(&density->counts, "");
	return kv_inherit(&density->header, header, err);
}

int
kde_density_from_streams(struct kde_density *density, struct input *first,
                         const struct kde_task *task, struct kv_demand demand, struct error *err)
{
	struct kv_reader *reader = kv_open_peeked(first, task->paths, err);

	if (reader == NULL)
		return -1;
	const int status = read_streams(density, reader, task, demand, err);
	kv_close(reader);
	return status;
}

/* The cells that are not 0, whose numbers take almost no room as runs. */
struct filled {
	int64_t firsts[RASTER_TILE_CELLS / 2], lengths[RASTER_TILE_CELLS / 2];
	double sums[RASTER_TILE_CELLS];
};

static int
encode_tile(struct buffer *out, const struct kde_density *density, const struct kv_table *table,
            uint64_t tile, const double *cells, struct filled *filled, struct error *err)
{
	const size_t per_band = raster_tile_count(&density->spec.grid);
	size_t runs = 0, count = 0;

	for (size_t i = 0; i < RASTER_TILE_CELLS; i++) {
		if (cells[i] == 0)
			continue;
		if (i == 0 || cells[i - 1] == 0) {
			filled->firsts[runs] = (int64_t)i;
			filled->lengths[runs++] = 0;
		}
		filled->lengths[runs - 1]++;
		filled->sums[count++] = cells[i];
	}
	if (count == 0)
		return 0;
	const size_t start = kv_begin(out);
	kv_put_runs(out, filled->firsts, filled->lengths, runs, 1);
	kv_put_doubles(out, filled->sums, count);
	if (table->column_count > 2)
		kv_put_constant(
			out, (int64_t)kde_index_key(&density->bands.identifiers, tile / per_band));
	return kv_end(out, start, tile % per_band + 1, table, count, err);
}

static int
write_list(struct kv_writer *writer, const struct kv_table *table, const struct buffer *list,
           struct error *err)
{
	const struct kde_xy *items = BUFFER_ITEMS(list, struct kde_xy);
	const size_t count = BUFFER_COUNT(list, struct kde_xy);
	struct kv_batch batch = {0};
	int status = count > 0 ? kv_batch_start(&batch, table, err) : 0;

	for (size_t i = 0; status == 0 && i < count; i++) {
		kv_add_int(&batch, (int64_t)i);
		kv_add_real(&batch, items[i].x);
		kv_add_real(&batch, items[i].y);
		if (batch.rows == LIST_ROWS || i + 1 == count)
			status = kv_write_batch(writer, 1, &batch, err);
	}
	kv_batch_free(&batch);
	return status;
}

static int
write_records(struct kde_density *density, struct kv_writer *writer, struct tables tables,
              struct error *err)
{
	if (!density->lacks_lists && (write_list(writer, tables.area, &density->outline, err) < 0 ||
	                              write_list(writer, tables.places, &density->places, err) < 0))
		return -1;
	struct buffer out = {0}, store = {0};
	struct filled *filled = buffer_array(&store, 1, sizeof *filled);
	const double *cells;
	uint64_t tile;
	int status = buffer_check(&store, err);

	if (status == 0 && density->spec.tolerance > 0 && density->error > 0) {
		const size_t start = kv_begin(&out);

		kv_put_doubles(&out, &density->error, 1);
		status = kv_end(&out, start, 1, tables.bounds, 1, err);
	}
	while (status == 0 && (status = kv_write_all(writer, &out, err)) == 0 &&
	       (status = kde_sums_next(density->sums, &tile, &cells, err)) > 0)
		status = encode_tile(&out, density, tables.sums, tile, cells, filled, err);
	buffer_free(&out);
	buffer_free(&store);
	return status;
}

int
kde_density_to_stream(struct kde_density *density, const char *path, bool text, struct error *err)
{
	struct kv_header *header = &density->header;
	struct tables tables;

	/* A density that was read from streams has inherited all its facts. */
	if ((kv_get(header, "kind") == NULL && kde_facts_write(density, err) < 0) ||
	    find_tables(&tables, density, kde_layout_version(density), header, true, err) < 0)
		return -1;
	struct kv_writer *writer = kv_create(path, text, header, err);
	return kv_finish(writer, writer != NULL ? write_records(density, writer, tables, err) : -1,
	                 err);
}
