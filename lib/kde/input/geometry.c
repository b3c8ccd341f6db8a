/* Vertices from the geometry that GDAL has written. */
#include "base/number.h"
#include "kde/input/layer.h"

/* Before a ring is projected, its edges are cut to this share of its length, so that they bend. */
enum { RING_PIECES = 4096 };

static const struct kde_xy END = {NAN, NAN};

static void
orient(struct kde_xy *ring, size_t count, bool anticlockwise)
{
	double surface = 0;

	for (size_t i = 1; i < count; i++)
		surface +=
			(ring[i - 1].x - ring[i].x) * (ring[i - 1].y + ring[i].y - 2 * ring[0].y);
	for (size_t i = 0; (surface > 0) != anticlockwise && i < count / 2; i++) {
		const struct kde_xy first = ring[i];

		ring[i] = ring[count - 1 - i];
		ring[count - 1 - i] = first;
	}
}

/* Read a number, and the character after it. */
static bool
take_number(const char **at, const char *end, double *value, char *after)
{
	const char *start = *at;

	while (*at < end && **at != ' ' && **at != ',' && **at != ')')
		++*at;
	if (*at == end)
		return false;
	*after = **at;
	return number_parse_double(start, (size_t)((*at)++ - start), value) && isfinite(*value);
}

/* Read "x y,x y)". */
static bool
take_list(const char **at, const char *end, struct buffer *vertices)
{
	struct kde_xy vertex;
	char after = ',';

	while (after == ',') {
		if (!take_number(at, end, &vertex.x, &after) || after != ' ' ||
		    !take_number(at, end, &vertex.y, &after))
			return false;
		buffer_append(vertices, &vertex, sizeof vertex);
	}
	return after == ')';
}

static enum kde_shape
shape_of(const char *name, size_t size)
{
	static const char *const names[] = {[KDE_SHAPE_POINTS] = "POINT ",
	                                    [KDE_SHAPE_LINES] = "LINESTRING ",
	                                    [KDE_SHAPE_POLYGONS] = "POLYGON "};

	for (enum kde_shape shape = KDE_SHAPE_POINTS; shape < COUNT_OF(names); shape++)
		if (memmem(name, size, names[shape], strlen(names[shape])) != NULL)
			return shape;
	return KDE_NO_SHAPE;
}

int
kde_layer_vertices(struct table_text text, struct buffer *vertices, struct error *err)
{
	const char *at = text.size > 0 ? memchr(text.bytes, '(', text.size) : NULL,
		   *end = text.bytes + text.size;

	if (at == NULL)
		return KDE_NO_SHAPE;
	const enum kde_shape shape = shape_of(text.bytes, (size_t)(at - text.bytes));
	while ((at = memchr(at, '(', (size_t)(end - at))) != NULL) {
		const size_t first = BUFFER_COUNT(vertices, struct kde_xy);
		const bool outer = ++at < end && *at == '(';

		while (at < end && *at == '(')
			at++;
		if (shape == KDE_NO_SHAPE || !take_list(&at, end, vertices))
			return error_set(err,
			                 "the geometry '%.*s' is not of points, lines or polygons",
			                 text.size < 40 ? (int)text.size : 40, text.bytes);
		if (shape == KDE_SHAPE_POLYGONS && !vertices->failed)
			orient(BUFFER_ITEMS(vertices, struct kde_xy) + first,
			       BUFFER_COUNT(vertices, struct kde_xy) - first, outer);
		if (shape != KDE_SHAPE_POINTS)
			buffer_append(vertices, &END, sizeof END);
	}
	return vertices->failed ? error_memory(err) : (int)shape;
}

static int
read_rings(const struct scratch *table, struct buffer *rings, struct error *err)
{
	struct input in;
	struct line line;
	int status = input_open(&in, table->path, err);

	while (status >= 0 && (status = input_line(&in, SIZE_MAX, &line, err)) > 0)
		status = kde_layer_vertices((struct table_text){line.text, line.size}, rings, err);
	input_close(&in);
	return status == 0 && rings->size == 0 ? error_set(err, "has no polygon") : status;
}

static void
append_in_pieces(const struct kde_xy *ring, size_t count, struct buffer *out)
{
	double length = 0;

	for (size_t i = 1; i < count; i++)
		length += hypot(ring[i].x - ring[i - 1].x, ring[i].y - ring[i - 1].y);
	for (size_t i = 1; i < count; i++) {
		const struct kde_xy from = ring[i - 1],
				    way = {ring[i].x - from.x, ring[i].y - from.y};
		const int pieces =
			(int)fmin(ceil(hypot(way.x, way.y) / length * RING_PIECES), RING_PIECES);

		for (int k = 0; k < pieces; k++)
			buffer_append(out,
			              &(struct kde_xy){from.x + way.x * k / pieces,
			                               from.y + way.y * k / pieces},
			              sizeof from);
	}
	buffer_append(out, &ring[count - 1], sizeof *ring);
}

/* On the sphere a ring runs on past longitude 180, where PROJ would make it jump. */
static int
project_ring(struct kde_projection *projection, bool sphere, struct kde_xy *ring, size_t count,
             struct error *err)
{
	kde_project(projection, ring, count, sizeof *ring);
	for (size_t i = 0; i < count; i++) {
		if (!isfinite(ring[i].x + ring[i].y))
			return error_set(err,
			                 "part of it cannot be projected to the grid's system");
		if (sphere && i > 0)
			ring[i].x -= 360 * round((ring[i].x - ring[i - 1].x) / 360);
	}
	if (sphere && fabs(ring[0].x - ring[count - 1].x) > 180)
		return error_set(err, "goes round a pole; give its own system with --crs");
	return 0;
}

static int
project_rings(const struct buffer *rings, const struct kde_crs *from, const struct kde_crs *to,
              struct buffer *outline, struct error *err)
{
	const struct kde_xy *vertices = BUFFER_ITEMS(rings, struct kde_xy);
	struct kde_projection *projection = kde_projection_create(from, to, err);
	int status = projection != NULL ? 0 : -1;

	for (size_t i = 0, first = 0; status == 0 && i < BUFFER_COUNT(rings, struct kde_xy); i++) {
		const size_t start = BUFFER_COUNT(outline, struct kde_xy);

		if (!isnan(vertices[i].x))
			continue;
		append_in_pieces(vertices + first, i - first, outline);
		status = outline->failed
		                 ? error_memory(err)
		                 : project_ring(projection, to->sphere,
		                                BUFFER_ITEMS(outline, struct kde_xy) + start,
		                                BUFFER_COUNT(outline, struct kde_xy) - start, err);
		buffer_append(outline, &END, sizeof END);
		first = i + 1;
	}
	kde_projection_free(projection);
	return status;
}

int
kde_layer_outline(const char *path, const char *layer, const struct kde_crs *crs,
                  struct buffer *outline, struct error *err)
{
	const bool text = io_has_ending(path, ".csv") || io_has_ending(path, ".tsv");
	const struct kde_conversion job = {path, layer, "--within-layer",
	                                   text ? KDE_GEOMETRY_NAMES : NULL, .dissolve = true};
	struct kde_crs own = {0};
	struct scratch table = {0};
	struct buffer rings = {0};
	int status = kde_layer_convert(&job, &own, &table, err);
	const bool project = kde_crs_differ(&own, crs);

	if (status == 0 && (read_rings(&table, project ? &rings : outline, err) < 0 ||
	                    (project && project_rings(&rings, &own, crs, outline, err) < 0)))
		status = error_at(err, "%s", path);
	scratch_close(&table);
	buffer_free(&rings);
	return status < 0 ? -1 : buffer_check(outline, err);
}
