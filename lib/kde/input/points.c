#include "kde/input/points.h"

#include <float.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"

/* Lines are cut into pieces of at most a radius over PIECES_IN_RADIUS, and each is two sites. */
enum { LOT_SITES = 1 << 15, PIECES_IN_RADIUS = 32, PIECES_MAX = 1 << 28 };

/* Sets how closely a line's projection is followed while the radius is still to be chosen. */
static const double UNKNOWN_RADIUS_METRES = 1e5;

/* A worker's sites. */
struct lot {
	struct buffer sites;
	struct kde_counts counts;
	const struct kde_crs *system;      /* of the current rows */
	struct kde_projection *projection; /* from there to the grid's; NULL if they agree */
	double x_max, y_max;
	bool pieces;                    /* they are parts of lines */
	bool like_degrees, not_degrees; /* whether some coordinates were */
};

struct reader {
	const struct kde_source *source;
	struct kde_reading reading;
	struct kde_sink sink;
	struct lot *lots;
	bool in_order; /* rows are taken by one worker at a time, as groups and geometry need */
	struct buffer vertices, projected, label;
	struct table_every every; /* with the order of day and month, once a date has shown it */
	struct buffer last_field; /* of the groups' column, and its band */
	int last_band;
};

/* The numbers of some rows; NULL where there is no such column. */
struct numbers {
	const double *x, *y, *weight, *radius;
};

static const double *
numbers_in(const struct table_rows *rows, ssize_t column)
{
	return column >= 0 ? table_numbers(rows, (size_t)column) : NULL;
}

static bool
is_in_range(const struct lot *lot, double x, double y)
{
	return fabs(x) <= lot->x_max && fabs(y) <= lot->y_max;
}

static int
refuse_coordinates(const struct reader *reader, double x, double y, struct error *err)
{
	const struct kde_columns *columns = &reader->source->columns;
	const bool latitude = fabs(y) > 90, swapped = fabs(x) <= 90 && fabs(y) <= 360;

	if (isinf(x) || isinf(y))
		return error_set(err, "a coordinate is infinite");
	if (columns->geometry >= 0)
		return error_set(err,
		                 "%.15g, %.15g is no longitude and latitude; name the true system "
		                 "with --input-crs",
		                 x, y);
	return error_set(err, "%s %.15g in column %zd is past %d; %s",
	                 latitude ? "latitude" : "longitude", latitude ? y : x,
	                 (latitude ? columns->y : columns->x) + 1, latitude ? 90 : 360,
	                 swapped ? "are the columns swapped?  Name them with --lat and --lon"
	                         : "if these are not degrees, name the columns with --x and --y, "
	                           "and their system with --input-crs");
}

/* Set the site's band: 1, 0 if the row has no group, or -1. */
static int
find_group(struct reader *reader, const struct table_rows *rows, size_t row, struct kde_site *site,
           struct error *err)
{
	const size_t column = (size_t)reader->source->columns.by;
	const struct table_text field = table_texts(rows, column)[row];
	const struct kde_selection *selection = reader->source->selection;
	const struct table_every *every = &reader->every;
	struct buffer *last = &reader->last_field;
	char room[TABLE_NUMBER_MAX];

	if (last->size == 0 || field.size != last->size ||
	    memcmp(field.bytes, last->data, field.size) != 0) {
		const struct table_text plain = table_plain_text(rows, column, field, room);
		const bool missing =
			table_is_missing(reader->source->table, field) ||
			table_group_lacks_number(every, plain, selection->table.missing);

		if (missing && !selection->keep_missing)
			return 0;
		reader->label.size = last->size = 0;
		buffer_append(last, field.bytes, field.size);
		const struct table_text label =
			missing ? table_group_kept(table_trim(field)) : plain;
		if (table_group_label(missing ? &(struct table_every){0} : every, label,
		                      &reader->label, err) < 0 ||
		    (reader->last_band = kde_bands_find_group(
			     reader->reading.bands, buffer_string(&reader->label), err)) < 0)
			return error_at(err, "column '%s'",
			                table_column_name(reader->source->table, column));
	}
	site->band = (uint32_t)reader->last_band;
	return 1;
}

static int
left_out(struct lot *lot, enum kde_count reason)
{
	lot->counts.of[reason]++;
	return 0;
}

/* Check a site's row, and find its group: 1, 0 if it is left out, or -1. */
static int
check_site(struct reader *reader, struct lot *lot, const struct table_rows *rows, size_t row,
           struct kde_site *site, struct error *err)
{
	const struct kde_columns *columns = &reader->source->columns;

	if (isnan(site->x) || isnan(site->y)) {
		site->x = site->y = NAN;
		return reader->reading.every_row ? 1 : left_out(lot, KDE_NO_COORDINATES);
	}
	if (isnan(site->weight) || isnan(site->radius))
		return left_out(lot, isnan(site->weight) ? KDE_NO_WEIGHT : KDE_NO_RADIUS);
	if (isinf(site->weight))
		return error_set(err, "a weight is infinite");
	if (!is_in_range(lot, site->x, site->y))
		return refuse_coordinates(reader, site->x, site->y, err);
	if (columns->radius >= 0 &&
	    !(site->radius > 0 &&
	      site->radius <= (kde_on_sphere(reader->reading.spec) ? 180 : DBL_MAX)))
		return error_set(
			err, "a radius of %g is %s", site->radius / reader->reading.radius_unit,
			site->radius > 0 ? "too large; check its unit in --radius" : "not above 0");
	const int found = columns->by >= 0 ? find_group(reader, rows, row, site, err) : 1;
	return found == 0 ? left_out(lot, KDE_NO_GROUP) : found;
}

static inline struct kde_site
site_of(const struct reader *reader, struct numbers numbers, size_t row, double x, double y)
{
	return (struct kde_site){
		x, y, numbers.weight != NULL ? numbers.weight[row] : 1,
		numbers.radius != NULL ? numbers.radius[row] * reader->reading.radius_unit : 0,
		reader->reading.band};
}

static int
take_points(struct reader *reader, struct lot *lot, const struct table_rows *rows,
            struct numbers numbers, struct error *err)
{
	const size_t row_count = table_row_count(rows);
	const bool plain = numbers.radius == NULL && !reader->in_order;
	struct kde_site *sites = buffer_array(&lot->sites, row_count, sizeof *sites), *site = sites;

	if (sites == NULL)
		return error_memory(err);
	for (size_t row = 0; row < row_count; row++) {
		*site = site_of(reader, numbers, row, numbers.x[row], numbers.y[row]);
		const int kept =
			plain && is_in_range(lot, site->x, site->y) && fabs(site->weight) <= DBL_MAX
				? 1
				: check_site(reader, lot, rows, row, site, err);

		if (kept < 0)
			return table_add_location(rows, row, err);
		site += kept;
	}
	lot->sites.size = (size_t)(site - sites) * sizeof *site;
	return 0;
}

static void
note_size(struct lot *lot, double x, double y)
{
	lot->not_degrees |= fabs(x) > 360 || fabs(y) > 90;
	lot->like_degrees |= fabs(x) > 0 || fabs(y) > 0;
}

/* Project the lot's points, and drop the sites that fail or lie outside the study area. */
static size_t
sift(const struct reader *reader, struct lot *lot)
{
	const struct kde_reading *reading = &reader->reading;
	struct kde_site *sites = BUFFER_ITEMS(&lot->sites, struct kde_site);
	const size_t count = BUFFER_COUNT(&lot->sites, struct kde_site);
	size_t kept = 0;

	for (size_t i = 0; i < count && !lot->not_degrees; i++)
		note_size(lot, sites[i].x, sites[i].y);
	if (lot->projection == NULL && reading->area == NULL)
		return count;
	if (lot->projection != NULL && !lot->pieces)
		kde_project(lot->projection, sites, count, sizeof *sites);
	for (size_t i = 0; i < count; i++) {
		if (!isfinite(sites[i].x + sites[i].y) && reading->every_row)
			sites[kept++] = (struct kde_site){NAN, NAN};
		else if (!isfinite(sites[i].x + sites[i].y))
			lot->counts.of[KDE_NO_PROJECTION]++;
		else if (reading->area == NULL ||
		         kde_area_holds(reading->area, (struct kde_xy){sites[i].x, sites[i].y}))
			sites[kept++] = sites[i];
		else
			lot->counts.of[KDE_OUTSIDE] += !lot->pieces;
	}
	return kept;
}

/* Pass the lot's sites on, and empty it. */
static int
pass_on(struct reader *reader, int worker, struct error *err)
{
	const struct kde_sink *sink = &reader->sink;
	struct lot *lot = &reader->lots[worker];
	const size_t count = sift(reader, lot);

	lot->counts.of[KDE_POINTS] += lot->pieces ? 0 : (int64_t)count;
	lot->sites.size = 0;
	if (buffer_check(&lot->sites, err) < 0 ||
	    sink->prepare(sink->context, worker, BUFFER_ITEMS(&lot->sites, struct kde_site), count,
	                  err) < 0)
		return -1;
	return reader->in_order ? sink->accept(sink->context, worker, err) : 0;
}

static int
add_site(struct reader *reader, int worker, struct kde_site site, bool piece, struct error *err)
{
	struct lot *lot = &reader->lots[worker];

	if ((BUFFER_COUNT(&lot->sites, struct kde_site) == LOT_SITES || piece != lot->pieces) &&
	    pass_on(reader, worker, err) < 0)
		return -1;
	lot->pieces = piece;
	buffer_append(&lot->sites, &site, sizeof site);
	return 0;
}

/* Gauss's rule of two points, on each piece of a segment that is straight in the grid's x and y. */
static int
add_segment(struct reader *reader, int worker, struct kde_site line, struct kde_xy from,
            struct kde_xy to, struct error *err)
{
	const struct kde_spec *spec = reader->reading.spec;
	const bool sphere = kde_on_sphere(spec);
	const double dy = to.y - from.y, radius = line.radius > 0 ? line.radius : spec->radius;
	const double dx = sphere && fabs(to.x - from.x) != 360 ? remainder(to.x - from.x, 360)
	                                                       : to.x - from.x;
	const double pieces = ceil(hypot(dx, dy) / radius * PIECES_IN_RADIUS);
	const double weight = line.weight * kde_line_scale(spec) / (2 * pieces);

	if (!(pieces <= PIECES_MAX))
		return error_set(err, "a line is too long for the radius");
	for (int i = 0; i < 2 * (int)pieces; i++) {
		const double share = ((i >> 1) + 0.5 + (i % 2 - 0.5) / sqrt(3)) / pieces;

		line.x = from.x + dx * share;
		line.y = from.y + dy * share;
		line.weight = weight * hypot(sphere ? dx * cos(line.y * KDE_RADIANS) : dx, dy);
		if (add_site(reader, worker, line, true, err) < 0)
			return -1;
	}
	return 0;
}

/* Into reader->projected.  In degrees, a segment takes the short way round the Earth. */
static bool
project_line(struct reader *reader, struct lot *lot, double radius, struct kde_xy *vertices,
             size_t count)
{
	const struct kde_crs *crs = &reader->reading.spec->crs;

	for (size_t i = 1; lot->system->sphere && i < count; i++)
		if (fabs(vertices[i].x - vertices[i - 1].x) != 360)
			vertices[i].x -= 360 * round((vertices[i].x - vertices[i - 1].x) / 360);
	reader->projected.size = 0;
	return kde_project_path(lot->projection, crs,
	                        radius > 0 ? radius : UNKNOWN_RADIUS_METRES / crs->metres, vertices,
	                        count, &reader->projected);
}

/* `count` vertices, between two NaNs. */
static int
add_line(struct reader *reader, int worker, struct kde_site line, struct kde_xy *vertices,
         size_t count, struct error *err)
{
	const double radius = line.radius > 0 ? line.radius : reader->reading.spec->radius;
	struct lot *lot = &reader->lots[worker];

	if (lot->projection != NULL) {
		if (!project_line(reader, lot, radius, vertices, count))
			return left_out(lot, KDE_NO_PROJECTION);
		vertices = BUFFER_ITEMS(&reader->projected, struct kde_xy);
		count = BUFFER_COUNT(&reader->projected, struct kde_xy);
	}
	int status = buffer_check(&reader->projected, err);
	lot->counts.of[KDE_LINES]++;
	for (size_t i = 0; status == 0 && i < count; i++) {
		if (isnan(vertices[i].x))
			continue;
		if (reader->reading.vertices)
			status = add_site(reader, worker,
			                  (struct kde_site){vertices[i].x, vertices[i].y,
			                                    line.weight / (double)count,
			                                    line.radius},
			                  true, err);
		else if (i > 0 && !isnan(vertices[i - 1].x))
			status = add_segment(reader, worker, line, vertices[i - 1], vertices[i],
			                     err);
	}
	return status;
}

static int
take_feature(struct reader *reader, int worker, const struct table_rows *rows,
             struct numbers numbers, size_t row, struct error *err)
{
	reader->vertices.size = 0;
	const int shape =
		kde_layer_vertices(table_texts(rows, (size_t)reader->source->columns.geometry)[row],
	                           &reader->vertices, err);
	struct kde_xy *vertices = BUFFER_ITEMS(&reader->vertices, struct kde_xy);
	const size_t count = BUFFER_COUNT(&reader->vertices, struct kde_xy);

	if (shape < 0)
		return -1;
	if (shape == KDE_SHAPE_POLYGONS)
		return error_set(err, "a polygon has no density; a study area goes with --within, "
		                      "and else take the centroids");
	if (count > 1 && reader->reading.every_row)
		return error_set(err, "--at takes one point in each row, not %s",
		                 shape == KDE_SHAPE_LINES ? "lines" : "several");
	struct kde_site site = site_of(reader, numbers, row, count > 0 ? vertices->x : NAN,
	                               count > 0 ? vertices->y : NAN);
	int status = check_site(reader, &reader->lots[worker], rows, row, &site, err);
	if (status <= 0 || count == 0)
		return status <= 0 ? status : add_site(reader, worker, site, false, err);
	for (size_t i = 0, first = 0; status >= 0 && i < count; i++) {
		site.x = vertices[i].x;
		site.y = vertices[i].y;
		if (isnan(site.x)) {
			status = add_line(reader, worker, site, vertices + first, i - first, err);
			first = i + 1;
		} else if (!is_in_range(&reader->lots[worker], site.x, site.y)) {
			status = refuse_coordinates(reader, site.x, site.y, err);
		} else if (shape == KDE_SHAPE_POINTS) {
			status = add_site(reader, worker, site, false, err);
		}
	}
	return status;
}

static int
enter_system(struct lot *lot, const struct kde_crs *system, const struct kde_crs *grid,
             struct error *err)
{
	const bool degrees = (kde_crs_known(system) ? system : grid)->sphere;

	lot->system = system;
	lot->x_max = degrees ? 360 : DBL_MAX;
	lot->y_max = degrees ? 90 : DBL_MAX;
	kde_projection_free(lot->projection);
	lot->projection = NULL;
	if (!kde_crs_differ(system, grid))
		return 0;
	lot->projection = kde_projection_create(system, grid, err);
	return lot->projection != NULL ? 0 : -1;
}

static int
take_rows(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	struct reader *reader = context;
	const struct kde_columns *columns = &reader->source->columns;
	const struct numbers numbers = {numbers_in(rows, columns->x), numbers_in(rows, columns->y),
	                                numbers_in(rows, columns->weight),
	                                numbers_in(rows, columns->radius)};
	const struct kde_crs *system = kde_source_system(reader->source, rows);
	struct lot *lot = &reader->lots[worker];

	if (system != lot->system && enter_system(lot, system, &reader->reading.spec->crs, err) < 0)
		return -1;
	if (columns->by >= 0)
		table_every_learn(&reader->every, table_texts(rows, (size_t)columns->by),
		                  table_row_count(rows));
	if (numbers.x != NULL && numbers.y != NULL &&
	    take_points(reader, lot, rows, numbers, err) < 0)
		return -1;
	for (size_t row = 0; columns->geometry >= 0 && row < table_row_count(rows); row++)
		if (take_feature(reader, worker, rows, numbers, row, err) < 0)
			return table_add_location(rows, row, err);
	return pass_on(reader, worker, err);
}

static int
give_rows(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	struct reader *reader = context;

	return reader->in_order ? take_rows(reader, rows, worker, err)
	                        : reader->sink.accept(reader->sink.context, worker, err);
}

/* Coordinates of an unknown system are taken as the grid's, unless they all look like degrees.
 */
static int
check_not_degrees(const struct reader *reader, struct error *err)
{
	const struct kde_source *source = reader->source;
	const struct kde_crs *crs = &reader->reading.spec->crs;
	bool like = false;

	for (int i = 0; i < reader->reading.threads; i++) {
		if (reader->lots[i].not_degrees)
			return 0;
		like |= reader->lots[i].like_degrees;
	}
	if (!like || kde_crs_known(&source->crs) || crs->sphere)
		return 0;
	if (kde_crs_known(crs))
		return error_set(err,
		                 "%s: the coordinates look like degrees, but the grid is in %s; "
		                 "name their system with --input-crs, such as EPSG:4326",
		                 io_name(source->paths.names[0]), kde_crs_name(crs));
	/* Such are the files that a GIS exports. */
	if (reader->reading.part.index == 1 && !source->rewound &&
	    (source->columns.geometry >= 0 ||
	     strcmp(table_column_name(source->table, (size_t)source->columns.x), "X") == 0))
		report_warning("%s: the coordinates are taken as flat; if they are degrees, give "
		               "--input-crs EPSG:4326",
		               io_name(source->paths.names[0]));
	return 0;
}

int
kde_points_read(struct kde_source *source, const struct kde_reading *reading, struct kde_sink sink,
                struct kde_counts *counts, struct error *err)
{
	struct reader reader = {
		source,
		*reading,
		sink,
		.lots = memory_zeros((size_t)reading->threads, sizeof(struct lot), err),
		.in_order = source->columns.geometry >= 0 || source->columns.by >= 0,
		.every = source->selection->every};
	const struct table_scan scan = {.threads = reading->threads,
	                                .part = reading->part,
	                                .work = reader.in_order ? NULL : take_rows,
	                                .give = give_rows,
	                                .context = &reader};

	if (reader.lots == NULL)
		return -1;
	const int status = table_scan(source->table, &scan, err) < 0
	                           ? kde_source_name_error(source, err)
	                           : check_not_degrees(&reader, err);
	for (int i = 0; i < reading->threads; i++) {
		kde_counts_add(counts, &reader.lots[i].counts);
		buffer_free(&reader.lots[i].sites);
		kde_projection_free(reader.lots[i].projection);
	}
	free(reader.lots);
	buffer_free(&reader.vertices);
	buffer_free(&reader.projected);
	buffer_free(&reader.label);
	buffer_free(&reader.last_field);
	return status < 0 ? -1 : kde_counts_check(counts, err);
}
