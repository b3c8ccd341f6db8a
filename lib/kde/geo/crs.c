#include "kde/geo/crs.h"

#include <math.h>
#include <proj.h>
#include <proj_experimental.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/memory.h"

const struct kde_crs kde_wgs84 = {"EPSG:4326", KDE_WGS84, true, KDE_METRES_PER_DEGREE};

/* A PROJ object with a context of its own. */
struct kde_projection {
	PJ_CONTEXT *context;
	PJ *object;
};

/* PROJ is kept silent, and off the network so that every machine gives the same result. */
static struct kde_projection
start(void)
{
	PJ_CONTEXT *context = proj_context_create();

	proj_log_level(context, PJ_LOG_NONE);
	proj_context_set_enable_network(context, 0);
	return (struct kde_projection){context, NULL};
}

static void
stop(struct kde_projection *held)
{
	proj_destroy(held->object);
	proj_context_destroy(held->context);
}

/* Hold `next` in place of the object, unless it is NULL. */
static void
replace(struct kde_projection *held, PJ *next)
{
	if (next == NULL)
		return;
	proj_destroy(held->object);
	held->object = next;
}

/* Hold the horizontal part of the system. */
static int
look_up(struct kde_projection *held, const char *text, struct error *err)
{
	const bool number = text[strspn(text, "0123456789")] == '\0';
	const bool steps = strchr(text, '=') != NULL && strpbrk(text, "[{") == NULL;
	struct buffer full = {0};

	buffer_printf(&full, "%s%s%s", number ? "EPSG:" : "", text,
	              steps && !strstr(text, "type=crs") ? " +type=crs" : "");
	held->object = proj_create(held->context, buffer_string(&full));
	buffer_free(&full);
	/* PROJ takes any word for the nearest name that it knows. */
	if (held->object == NULL || !proj_is_crs(held->object) ||
	    (!number && strpbrk(text, ":=[") == NULL &&
	     strcasecmp(text, proj_get_name(held->object)) != 0))
		return error_misuse(
			err, "%.200s is not in PROJ's database, and defines no coordinate system",
			text);
	if (proj_get_type(held->object) == PJ_TYPE_COMPOUND_CRS)
		replace(held, proj_crs_get_sub_crs(held->context, held->object, 0));
	if (proj_get_type(held->object) == PJ_TYPE_GEOGRAPHIC_3D_CRS)
		replace(held, proj_crs_demote_to_2D(held->context, NULL, held->object));
	return 0;
}

/* A .prj file gives a system in full, without its code. */
static void
identify(struct kde_projection *held)
{
	enum { EQUIVALENT = 70 }; /* PROJ's confidence in systems that differ only in name */
	static const char *const authorities[] = {"EPSG", "ESRI"};

	for (size_t i = 0; i < COUNT_OF(authorities) && !proj_get_id_code(held->object, 0); i++) {
		int *confidence = NULL;
		PJ_OBJ_LIST *matches = proj_identify(held->context, held->object, authorities[i],
		                                     NULL, &confidence);

		if (matches != NULL && proj_list_get_count(matches) > 0 &&
		    confidence[0] >= EQUIVALENT)
			replace(held, proj_list_get(held->context, matches, 0));
		proj_int_list_destroy(confidence);
		proj_list_destroy(matches);
	}
}

/* Every datum of the Earth gets the same sphere, and other bodies one of their own. */
static double
metres_per_degree(const struct kde_projection *held)
{
	PJ *ellipsoid = proj_get_ellipsoid(held->context, held->object);
	double major = KDE_EARTH_RADIUS, minor = KDE_EARTH_RADIUS;

	if (ellipsoid != NULL)
		proj_ellipsoid_get_parameters(held->context, ellipsoid, &major, &minor, NULL, NULL);
	proj_destroy(ellipsoid);
	const double radius = (2 * major + minor) / 3;
	return fabs(radius / KDE_EARTH_RADIUS - 1) < 0.01 ? KDE_METRES_PER_DEGREE
	                                                  : radius * KDE_RADIANS;
}

static int
find_unit(struct kde_projection *held, struct kde_crs *crs, struct error *err)
{
	double unit = 0;

	if (proj_get_type(held->object) == PJ_TYPE_BOUND_CRS)
		replace(held, proj_get_source_crs(held->context, held->object));
	const PJ_TYPE type = proj_get_type(held->object);
	if (type != PJ_TYPE_PROJECTED_CRS && type != PJ_TYPE_GEOGRAPHIC_2D_CRS)
		return error_misuse(err,
		                    "%s is neither a map projection nor latitude and longitude",
		                    kde_crs_name(crs));
	PJ *axes = proj_crs_get_coordinate_system(held->context, held->object);
	if (axes != NULL)
		proj_cs_get_axis_info(held->context, axes, 0, NULL, NULL, NULL, &unit, NULL, NULL,
		                      NULL);
	proj_destroy(axes);
	crs->sphere = type != PJ_TYPE_PROJECTED_CRS && fabs(unit / KDE_RADIANS - 1) < 1e-9;
	crs->metres = crs->sphere                     ? metres_per_degree(held)
	              : type == PJ_TYPE_PROJECTED_CRS ? unit
	                                              : 0;
	return 0;
}

static int
describe(struct kde_projection *held, const char *text, struct kde_crs *crs, struct error *err)
{
	const char *const one_line[] = {"MULTILINE=NO", NULL};
	const bool wkt = strchr(text, '[') != NULL;

	if (wkt)
		identify(held);
	const char *authority = proj_get_id_auth_name(held->object, 0),
		   *code = proj_get_id_code(held->object, 0);
	if (code == NULL && wkt)
		text = proj_as_wkt(held->context, held->object, PJ_WKT2_2019, one_line);
	if (text == NULL ||
	    (code != NULL ? snprintf(crs->text, sizeof crs->text, "%s:%s", authority, code)
	                  : snprintf(crs->text, sizeof crs->text, "%s", text)) >= KDE_CRS_TEXT_MAX)
		return error_set(err, "the definition of the coordinate system is too long");
	if (code != NULL && strcmp(authority, "EPSG") == 0 &&
	    strtol(code, NULL, 10) <= KDE_EPSG_MAX)
		crs->epsg = (int)strtol(code, NULL, 10);
	if (strcmp(crs->text, "OGC:CRS84") == 0)
		*crs = kde_wgs84;
	return find_unit(held, crs, err);
}

int
kde_crs_parse(const char *text, struct kde_crs *crs, struct error *err)
{
	*crs = kde_wgs84;
	if (strcmp(text, crs->text) == 0)
		return 0;
	*crs = (struct kde_crs){0};
	struct kde_projection held = start();
	const int status = look_up(&held, text, err) < 0 ? -1 : describe(&held, text, crs, err);
	stop(&held);
	return status;
}

const char *
kde_crs_name(const struct kde_crs *crs)
{
	return strpbrk(crs->text, "=[{") == NULL ? crs->text : "a custom system";
}

char *
kde_crs_esri(const struct kde_crs *crs, struct error *err)
{
	struct kde_projection held = start();
	char *text = NULL;

	if (look_up(&held, crs->text, err) == 0) {
		/* Esri's form has no room for a datum's shift, as in +towgs84; GDAL's has. */
		const char *const one_line[] = {"MULTILINE=NO", NULL};
		const bool shifted = proj_get_type(held.object) == PJ_TYPE_BOUND_CRS;
		const char *wkt = proj_as_wkt(held.context, held.object,
		                              shifted ? PJ_WKT1_GDAL : PJ_WKT1_ESRI, one_line);

		if (wkt == NULL || (text = strdup(wkt)) == NULL)
			error_fill(err, ERROR_DATA,
			           "%s cannot be recorded in this format; write a %s",
			           kde_crs_name(crs), crs->epsg != 0 ? ".tif" : "table");
	}
	stop(&held);
	return text;
}

bool
kde_crs_differ(const struct kde_crs *from, const struct kde_crs *to)
{
	return kde_crs_known(from) && kde_crs_known(to) && strcmp(from->text, to->text) != 0;
}

/* Replace the held system by the way from it to `target`, with x first in both. */
static int
find_way(struct kde_projection *held, const PJ *target)
{
	PJ *official =
		proj_create_crs_to_crs_from_pj(held->context, held->object, target, NULL, NULL);
	PJ *way =
		official != NULL ? proj_normalize_for_visualization(held->context, official) : NULL;

	proj_destroy(official);
	replace(held, way);
	return way != NULL ? 0 : -1;
}

struct kde_projection *
kde_projection_create(const struct kde_crs *from, const struct kde_crs *to, struct error *err)
{
	struct kde_projection *projection = memory_zeros(1, sizeof *projection, err);

	if (projection == NULL)
		return NULL;
	*projection = start();
	struct kde_projection target = {projection->context, NULL};
	int status =
		look_up(projection, from->text, err) < 0 ? -1 : look_up(&target, to->text, err);
	if (status == 0 && find_way(projection, target.object) < 0)
		status = error_set(err, "PROJ finds no way from %s to %s; see --input-crs",
		                   kde_crs_name(from), kde_crs_name(to));
	proj_destroy(target.object);
	if (status == 0)
		return projection;
	kde_projection_free(projection);
	return NULL;
}

void
kde_projection_free(struct kde_projection *projection)
{
	if (projection != NULL)
		stop(projection);
	free(projection);
}

void
kde_project(struct kde_projection *projection, void *items, size_t count, size_t size)
{
	double *x = items;

	if (count > 0)
		proj_trans_generic(projection->object, PJ_FWD, x, size, count, x + 1, size, count,
		                   NULL, 0, 0, NULL, 0, 0);
}

double
kde_crs_area_scale(const struct kde_crs *crs, double x, double y)
{
	const double step = 1e-4; /* degrees */
	struct error ignored;
	struct kde_projection *projection = kde_projection_create(&kde_wgs84, crs, &ignored);

	if (projection == NULL)
		return NAN;
	const PJ_XY place = proj_trans(projection->object, PJ_INV, proj_coord(x, y, 0, 0)).xy;
	const double west = place.x - copysign(step, place.x);
	const double latitude = place.y - copysign(2 * step, place.y);
	PJ_XY corners[] = {{west, latitude}, {place.x, latitude}, {west, latitude + step}};
	kde_project(projection, corners, COUNT_OF(corners), sizeof *corners);
	kde_projection_free(projection);
	const double area = (corners[1].x - corners[0].x) * (corners[2].y - corners[0].y) -
	                    (corners[1].y - corners[0].y) * (corners[2].x - corners[0].x);
	const double scale = fabs(area) * pow(crs->metres / (step * KDE_METRES_PER_DEGREE), 2) /
	                     cos(latitude * KDE_RADIANS);
	return isfinite(scale) ? scale : NAN;
}
