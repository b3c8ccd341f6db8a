/* Which columns hold the coordinates, the weight, the radius and the group. */
#include <ctype.h>
#include <strings.h>

#include "base/report.h"
#include "kde/input/source.h"

enum { NONE = -1, SEVERAL = -2 };

static const char *const LATITUDES[] = {"lat", "latitude", NULL};
static const char *const LONGITUDES[] = {"lon", "long", "lng", "longitude", NULL};
static const char *const XS[] = {"x", "easting", NULL};
static const char *const YS[] = {"y", "northing", NULL};
static const char *const GEOMETRIES[] = {"wkt",      "geometry", "geom", "the_geom",
                                         "wkt_geom", "shape",    NULL};
static const char *const WEIGHTS[] = {"weight", "weights", "w", NULL};

static bool
is_among(const char *text, size_t size, const char *const *words)
{
	for (; *words != NULL; words++)
		if (strlen(*words) == size && strncasecmp(text, *words, size) == 0)
			return true;
	return false;
}

/* Whether one of the words is in a name such as pickup_lat, "Lat (deg)" or decimalLatitude. */
static bool
has_word(const char *name, const char *const *words)
{
	for (const unsigned char *at = (const unsigned char *)name; *at != '\0';) {
		size_t size = 1;

		while (isalpha(at[0]) && isalpha(at[size]) &&
		       !(islower(at[size - 1]) && isupper(at[size])))
			size++;
		if (is_among((const char *)at, size, words))
			return true;
		at += size;
	}
	return false;
}

/* The one column that is named by one of the words, or with `within` holds one. */
static ssize_t
find_named(const struct table *table, const char *const *words, bool within)
{
	ssize_t found = NONE;

	for (size_t j = 0; j < table_column_count(table); j++) {
		const char *name = table_column_name(table, j);

		if (within ? has_word(name, words) : is_among(name, strlen(name), words))
			found = found == NONE ? (ssize_t)j : SEVERAL;
	}
	return found;
}

static ssize_t
find_usual(const struct table *table, const char *const *words)
{
	const ssize_t found = find_named(table, words, false);

	return found != NONE ? found : find_named(table, words, true);
}

static int
refuse_names(const struct table *table, bool several, struct error *err)
{
	struct buffer names = {0};

	for (size_t j = 0; j < table_column_count(table) && names.size < 1200; j++) {
		const char *name = table_column_name(table, j);

		if (!several || has_word(name, LATITUDES) || has_word(name, LONGITUDES))
			buffer_printf(&names, "%s'%s'", names.size > 0 ? ", " : "", name);
	}
	error_fill(
		err, ERROR_DATA,
		"%s: %s latitude and longitude among %s; name them with --lat and --lon, or give "
		"--x and --y",
		table_name(table), several ? "finds more than one" : "finds no",
		buffer_string(&names));
	buffer_free(&names);
	return -1;
}

static int
guess_coordinates(const struct table *table, struct kde_columns *columns, struct error *err)
{
	ssize_t y = 0, x = 1;

	columns->degrees = true;
	if (table_has_header(table)) {
		y = find_usual(table, LATITUDES);
		x = find_usual(table, LONGITUDES);
	} else if (table_column_count(table) < 2) {
		return error_set(err, "%s: has one column, but a point needs two; see --separator",
		                 table_name(table));
	}
	if (x == NONE && y == NONE) {
		columns->degrees = false;
		y = find_named(table, YS, false);
		x = find_named(table, XS, false);
	}
	if (x == NONE && y == NONE &&
	    (columns->geometry = find_named(table, GEOMETRIES, false)) >= 0)
		return 0;
	if (x < 0 || y < 0 || x == y)
		return refuse_names(table, columns->degrees && (x == SEVERAL || y == SEVERAL), err);
	columns->x = x;
	columns->y = y;
	return 0;
}

static int
name_coordinates(const struct table *table, const struct kde_selection *selection,
                 struct kde_columns *columns, struct error *err)
{
	columns->degrees = selection->latitude != NULL || selection->longitude != NULL;
	const char *x_name = columns->degrees ? selection->longitude : selection->x;
	const char *y_name = columns->degrees ? selection->latitude : selection->y;

	if (x_name == NULL || y_name == NULL ||
	    (columns->degrees && (selection->x || selection->y)))
		return error_misuse(err, "give both --lat and --lon, or both --x and --y");
	const ssize_t x = table_find(table, x_name, err);
	const ssize_t y = x < 0 ? -1 : table_find(table, y_name, err);
	if (y < 0)
		return -1;
	if (x == y)
		return error_misuse(err, "both coordinates are column '%s'",
		                    table_column_name(table, (size_t)x));
	columns->x = x;
	columns->y = y;
	return 0;
}

/* The weight is guessed only if the coordinates were. */
static int
find_weight(const struct table *table, const char *name, bool guess, struct kde_columns *columns,
            struct error *err)
{
	const ssize_t usual = table_has_header(table)         ? find_named(table, WEIGHTS, false)
	                      : table_column_count(table) > 2 ? 2
	                                                      : NONE;

	columns->weight = NONE;
	if (name != NULL && strcmp(name, "none") == 0)
		return 0;
	if (name != NULL)
		return (columns->weight = table_find(table, name, err)) < 0 ? -1 : 0;
	if (guess && usual == SEVERAL)
		return error_set(err,
		                 "%s: several columns may be the weight; name one with --weight",
		                 table_name(table));
	if (guess)
		columns->weight = usual;
	else if (usual >= 0 && table_has_header(table))
		report_note("every point weighs 1; for the weights in the table give --weight %s",
		            table_column_name(table, (size_t)usual));
	return 0;
}

static int
find_optional(const struct table *table, const char *name, ssize_t *column, struct error *err)
{
	return name != NULL && (*column = table_find(table, name, err)) < 0 ? -1 : 0;
}

ssize_t
kde_columns_geometry(const struct table *table, const char *name, struct error *err)
{
	const ssize_t usual = find_named(table, GEOMETRIES, false);

	if (name != NULL)
		return table_find(table, name, err);
	return usual >= 0
	               ? usual
	               : error_set(err, "%s: needs one column of geometry, called wkt or geometry",
	                           table_name(table));
}

int
kde_columns_find(const struct table *table, bool layer, const struct kde_selection *selection,
                 struct kde_columns *columns, struct error *err)
{
	const bool guess =
		!selection->latitude && !selection->longitude && !selection->x && !selection->y;
	int status = 0;

	*columns = (struct kde_columns){NONE, NONE, NONE, NONE, NONE, NONE, false};
	if (!guess)
		status = name_coordinates(table, selection, columns, err);
	else if (layer)
		columns->geometry = 0;
	else if (selection->geometry != NULL)
		status = find_optional(table, selection->geometry, &columns->geometry, err);
	else
		status = guess_coordinates(table, columns, err);
	if (status < 0 || (columns->geometry >= 0 && !layer))
		return status;
	if (find_weight(table, selection->weight, guess, columns, err) < 0 ||
	    find_optional(table, selection->radius, &columns->radius, err) < 0)
		return -1;
	return find_optional(table, selection->by, &columns->by, err);
}
