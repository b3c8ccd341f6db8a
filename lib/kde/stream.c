/* Densities as streams; see kde-tiles(5). */
#include <inttypes.h>
#include <math.h>

#include "kde/density.h"
#include "kde/output/files.h"
#include "kv/fields.h"

enum { LAYOUT_VERSION = 1, SPLIT_SHIFT = 2 };

#define KIND "kde.tiles"
#define SUMS_LAYOUT "cell:int,sum:f64"
#define BOUNDS_LAYOUT "error:f64"

static const char *const COUNT_FACTS[] = {"kde.points", "kde.no_place", "kde.no_weight",
                                          "kde.no_projection"};

/* The spec, with members of the types that facts have. */
struct facts {
	int64_t version, columns, rows, epsg, per;
	double west, south, cell, unit, radius, tolerance;
	char *kernel;
};

static const struct kv_field FACTS[] = {
	KV_FIELD_INT(struct facts, "kde.version", version, 1, LAYOUT_VERSION),
	KV_FIELD_INT(struct facts, "kde.columns", columns, 1, RASTER_SIDE_MAX),
	KV_FIELD_INT(struct facts, "kde.rows", rows, 1, RASTER_SIDE_MAX),
	KV_FIELD_REAL(struct facts, "kde.west", west),
	KV_FIELD_REAL(struct facts, "kde.south", south),
	KV_FIELD_REAL(struct facts, "kde.cell", cell),
	KV_FIELD_INT(struct facts, "kde.epsg", epsg, 0, KDE_EPSG_MAX),
	KV_FIELD_REAL(struct facts, "kde.unit", unit),
	KV_FIELD_TEXT(struct facts, "kde.kernel", kernel),
	KV_FIELD_REAL(struct facts, "kde.radius", radius),
	KV_FIELD_WORD(struct facts, "kde.per", per, kde_per_names),
	KV_FIELD_REAL(struct facts, "kde.tolerance", tolerance),
	KV_FIELD_END};

static int
describe(struct kv_header *header, const struct kde_spec *spec, const struct kde_counts *counts,
         struct error *err)
{
	const struct raster_grid *grid = &spec->grid;
	const struct facts facts = {LAYOUT_VERSION,      (int64_t)grid->columns,
	                            (int64_t)grid->rows, grid->epsg,
	                            spec->per,           grid->west,
	                            grid->south,         grid->cell,
	                            spec->unit_metres,   spec->radius,
	                            spec->tolerance,     (char *)spec->kernel->name};

	for (size_t i = 0; i < COUNT_OF(COUNT_FACTS); i++) {
		kv_unset(header, COUNT_FACTS[i]);
		if (kv_add(header, COUNT_FACTS[i], counts->of[i], err) < 0)
			return -1;
	}
	if (kv_set(header, "kind", KIND, err) < 0 ||
	    kv_set_int(header, KV_SPLIT_SHIFT_FACT, SPLIT_SHIFT, err) < 0)
		return -1;
	return kv_fields_to_facts(FACTS, &facts, header, err);
}

static int
read_spec(const struct kv_header *header, struct kde_spec *spec, struct error *err)
{
	struct facts facts = {0};
	const bool found = kv_need_kind(header, KIND, "it must come from kde-map", err) == 0 &&
	                   kv_fields_from_facts(FACTS, &facts, header, err) == 0;

	*spec = (struct kde_spec){{(size_t)facts.columns, (size_t)facts.rows, facts.west,
	                           facts.south, facts.cell, (int)facts.epsg},
	                          facts.unit,
	                          found ? kde_kernel_find(facts.kernel, err) : NULL,
	                          facts.radius,
	                          (enum kde_per)facts.per,
	                          facts.tolerance};
	kv_fields_free(FACTS, &facts);
	if (spec->kernel != NULL && kde_spec_check(spec, err) == 0)
		return 0;
	err->kind = ERROR_DATA;
	return -1;
}

static int
add_sums(struct kde_density *density, uint64_t key, const struct kv_batch *batch, struct error *err)
{
	const struct raster_grid *grid = &density->spec.grid;
	const size_t across = raster_tiles(grid->columns);
	const int64_t *cells = kv_ints(batch, 0);
	const double *sums = kv_doubles(batch, 1);

	if (key - 1 >= across * raster_tiles(grid->rows))
		return error_set(err, "key %" PRIu64 " is not a tile of the grid", key);
	const size_t columns = grid->columns - (key - 1) % across * RASTER_TILE;
	const size_t rows = grid->rows - (key - 1) / across * RASTER_TILE;
	double *tile = kde_sums_tile(density->sums, key - 1, err);
	if (tile == NULL)
		return -1;
	for (size_t i = 0; i < batch->rows; i++) {
		const uint64_t cell = (uint64_t)cells[i];

		if (cell >= RASTER_TILE_CELLS || cell % RASTER_TILE >= columns ||
		    cell / RASTER_TILE >= rows)
			return error_set(err,
			                 "key %" PRIu64 ": cell %" PRId64 " is not in the tile",
			                 key, cells[i]);
		tile[cell] += sums[i];
	}
	return 0;
}

static int
add_records(struct kde_density *density, struct kv_reader *reader, struct error *err)
{
	const struct kv_header *header = kv_header_of(reader);
	const struct kv_table *sums = kv_need_table(header, "sums", SUMS_LAYOUT, err),
			      *bounds = NULL;
	struct kv_batch batch = {0};
	struct kv_record record;
	int status = 0;

	if (sums == NULL ||
	    (density->spec.tolerance > 0 &&
	     (bounds = kv_need_table(header, "bounds", BOUNDS_LAYOUT, err)) == NULL))
		return error_at(err, "%s", kv_reader_name(reader));
	while (status == 0 && (status = kv_next(reader, &record, err)) > 0) {
		status = kv_decode(&batch, header, &record, err);
		if (status == 0 && batch.table == sums)
			status = add_sums(density, record.key, &batch, err);
		for (size_t i = 0; status == 0 && batch.table == bounds && i < batch.rows; i++)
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

	if (read_spec(header, &density->spec, err) < 0)
		return error_at(err, "%s", kv_reader_name(reader));
	if (kde_check_room(task->raster, &density->spec.grid, err) < 0)
		return -1;
	density->sums = kde_sums_create(&density->spec.grid, task->resources.memory, err);
	if (density->sums == NULL || add_records(density, reader, err) < 0 ||
	    kv_tally_check(header, demand, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(COUNT_FACTS); i++) {
		const struct kv_fact *fact = kv_find_fact(header, COUNT_FACTS[i]);

		density->counts.of[i] = fact != NULL ? fact->number : 0;
	}
	if (demand.coverage == KV_EVERYTHING)
		kde_counts_report(&density->counts);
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
encode_tile(struct buffer *out, const struct kv_table *table, uint64_t tile, const double *cells,
            struct filled *filled, struct error *err)
{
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
	return kv_end(out, start, tile + 1, table, count, err);
}

static int
write_records(struct kde_density *density, struct kv_writer *writer, struct error *err)
{
	const struct kv_table *sums = kv_find_table(&density->header, "sums");
	struct buffer out = {0}, store = {0};
	struct filled *filled = buffer_array(&store, 1, sizeof *filled);
	const double *cells;
	uint64_t tile;
	int status = buffer_check(&store, err);

	if (status == 0 && density->spec.tolerance > 0 && density->error > 0) {
		const size_t start = kv_begin(&out);

		kv_put_doubles(&out, &density->error, 1);
		status = kv_end(&out, start, 1, kv_find_table(&density->header, "bounds"), 1, err);
	}
	while (status == 0 && (status = kv_write_all(writer, &out, err)) == 0 &&
	       (status = kde_sums_next(density->sums, &tile, &cells, err)) > 0)
		status = encode_tile(&out, sums, tile, cells, filled, err);
	buffer_free(&out);
	buffer_free(&store);
	return status;
}

int
kde_density_to_stream(struct kde_density *density, const char *path, bool text, struct error *err)
{
	struct kv_header *header = &density->header;

	if (describe(header, &density->spec, &density->counts, err) < 0 ||
	    kv_declare(header, "sums", SUMS_LAYOUT, err) == NULL ||
	    (density->spec.tolerance > 0 &&
	     kv_declare(header, "bounds", BOUNDS_LAYOUT, err) == NULL))
		return -1;
	struct kv_writer *writer = kv_create(path, text, header, err);
	return kv_finish(writer, writer != NULL ? write_records(density, writer, err) : -1, err);
}
