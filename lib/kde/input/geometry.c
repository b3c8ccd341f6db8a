/* Vertices from the geometry that GDAL has written. */
#include <stdlib.h>

#include "base/number.h"
#include "base/report.h"
#include "kde/input/layer.h"

/* A piece that is still bent after this many cuts into three holds a jump. */
enum { CUTS_MAX = 20 };

/* How far a projected path may stray, and below what size a piece is straight, by its scale. */
static const double STRAY_MAX = 1e-5, PIECE_LEAST = 1e-3;

static const double OUTLINE_SCALE_METRES = 1e4;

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

/* The last line is the joined polygons, and after a comma the count of other features. */
static int
read_rings(const struct scratch *table, const char *path, struct buffer *rings, struct error *err)
{
	struct input in;
	struct line line;
	int status = input_open(&in, table->path, err);

	while (status >= 0 && (status = input_line(&in, SIZE_MAX, &line, err)) > 0) {
		const char *comma = memrchr(line.text, ',', line.size);
		const long others =
			comma != NULL ? strtol(comma + 1 + (comma[1] == '"'), NULL, 10) : 0;

		status = kde_layer_vertices((struct table_text){line.text, line.size}, rings, err);
		if (status > 0 && others > 0)
			report_warning("%s: left out %ld feature%s without a polygon", path, others,
			               others > 1 ? "s" : "");
	}
	input_close(&in);
	return status == 0 && rings->size == 0 ? error_set(err, "has no polygon") : status;
}

struct path {
	struct kde_projection *projection;
	bool sphere;
	double scale;
	struct buffer *out;
};

/* A place before and after its projection. */
struct station {
	struct kde_xy given, mapped;
};

static struct kde_xy
between(struct kde_xy from, struct kde_xy to, double share)
{
	return (struct kde_xy){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
}

static bool
find_station(const struct path *path, struct kde_xy given, struct station *station)
{
	*station = (struct station){given, given};
	kde_project(path->projection, &station->mapped, 1, sizeof given);
	return isfinite(station->mapped.x + station->mapped.y);
}

static struct kde_xy
way_between(const struct path *path, struct station from, struct station to)
{
	const double dx = to.mapped.x - from.mapped.x;

	return (struct kde_xy){path->sphere ? remainder(dx, 360) : dx, to.mapped.y - from.mapped.y};
}

/* Append what follows `from`.  Two places are tried, as the middle of an S lies on its chord. */
static bool
follow(const struct path *path, struct station from, struct station to, int cuts)
{
	const struct kde_xy chord = way_between(path, from, to);
	struct station stations[] = {from, from, to, to};
	double stray = 0;

	for (int i = 1; i < 3; i++) {
		if (!find_station(path, between(from.given, to.given, i / 3.0), &stations[i]))
			return false;
		const struct kde_xy way = way_between(path, from, stations[i]);
		stray = fmax(stray, hypot(way.x - chord.x * i / 3, way.y - chord.y * i / 3));
	}
	const bool straight = stray <= STRAY_MAX * path->scale ||
	                      stray + hypot(chord.x, chord.y) <= PIECE_LEAST * path->scale;
	if (!straight && cuts < CUTS_MAX)
		return follow(path, from, stations[1], cuts + 1) &&
		       follow(path, stations[1], stations[2], cuts + 1) &&
		       follow(path, stations[2], to, cuts + 1);
	if (!straight)
		buffer_append(path->out, &END, sizeof END);
	buffer_append(path->out, &to.mapped, sizeof to.mapped);
	return true;
}

bool
kde_project_path(struct kde_projection *projection, const struct kde_crs *to, double scale,
                 const struct kde_xy *vertices, size_t count, struct buffer *out)
{
	const struct path path = {projection, to->sphere, scale, out};
	struct station last = {0}, next;

	for (size_t i = 0; i < count; i++, last = next) {
		if (!find_station(&path, vertices[i], &next) ||
		    (i > 0 && !follow(&path, last, next, 0)))
			return false;
		if (i == 0)
			buffer_append(out, &next.mapped, sizeof next.mapped);
	}
	return true;
}

/* On the sphere a ring runs on past longitude 180, where PROJ would make it jump. */
static int
project_ring(struct kde_projection *projection, const struct kde_crs *to,
             const struct kde_xy *vertices, size_t count, struct buffer *outline, struct error *err)
{
	const size_t start = BUFFER_COUNT(outline, struct kde_xy);
	size_t kept = 1;

	if (!kde_project_path(projection, to, OUTLINE_SCALE_METRES / to->metres, vertices, count,
	                      outline))
		return error_set(err, "part of it cannot be projected to the grid's system");
	if (outline->failed)
		return error_memory(err);
	struct kde_xy *ring = BUFFER_ITEMS(outline, struct kde_xy) + start;
	for (size_t i = 1; start + i < BUFFER_COUNT(outline, struct kde_xy); i++) {
		/* Lesser jumps lie where PROJ changes from one shift of the datum to another. */
		if (isnan(ring[i].x) && !to->sphere &&
		    hypot(ring[i + 1].x - ring[kept - 1].x, ring[i + 1].y - ring[kept - 1].y) >
		            OUTLINE_SCALE_METRES / to->metres)
			return error_set(err,
			                 "crosses the edge of the map in the grid's system; cut "
			                 "it there, or give another --crs");
		if (isnan(ring[i].x))
			continue;
		if (to->sphere)
			ring[i].x -= 360 * round((ring[i].x - ring[kept - 1].x) / 360);
		ring[kept++] = ring[i];
	}
	outline->size = (start + kept) * sizeof *ring;
	if (to->sphere && fabs(ring[0].x - ring[kept - 1].x) > 180)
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
		if (!isnan(vertices[i].x))
			continue;
		status = project_ring(projection, to, vertices + first, i - first, outline, err);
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
	const struct kde_conversion job = {path, layer, "--within-layer", .dissolve = true};
	struct kde_crs own = {0};
	struct scratch table = {0};
	struct buffer rings = {0};
	int status = kde_layer_convert(&job, &own, &table, err);
	const bool project = kde_crs_differ(&own, crs);

	if (status == 0 && (read_rings(&table, path, project ? &rings : outline, err) < 0 ||
	                    (project && project_rings(&rings, &own, crs, outline, err) < 0)))
		status = error_at(err, "%s", path);
	scratch_close(&table);
	buffer_free(&rings);
	return status < 0 ? -1 : buffer_check(outline, err);
}
