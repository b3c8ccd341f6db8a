#include "kde/crs.h"

#include <math.h>
#include <proj.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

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

static int
look_up(struct kde_projection *held, int epsg, struct error *err)
{
	char code[16];

	snprintf(code, sizeof code, "%d", epsg);
	held->object =
		proj_create_from_database(held->context, "EPSG", code, PJ_CATEGORY_CRS, 0, NULL);
	if (held->object == NULL)
		return error_misuse(err, "EPSG:%d is not in PROJ's database", epsg);
	if (epsg != KDE_WGS84 && proj_get_type(held->object) != PJ_TYPE_PROJECTED_CRS)
		return error_misuse(err,
		                    "EPSG:%d (%s) is not a map projection; degrees must be EPSG:%d",
		                    epsg, proj_get_name(held->object), KDE_WGS84);
	return 0;
}

int
kde_crs_unit(int epsg, double *metres, struct error *err)
{
	*metres = epsg == KDE_WGS84 ? KDE_METRES_PER_DEGREE : 0;
	if (epsg == KDE_WGS84 || epsg == 0)
		return 0;
	struct kde_projection held = start();
	int status = look_up(&held, epsg, err);
	PJ *axes = status == 0 ? proj_crs_get_coordinate_system(held.context, held.object) : NULL;
	if (status == 0 &&
	    (axes == NULL || !proj_cs_get_axis_info(held.context, axes, 0, NULL, NULL, NULL, metres,
	                                            NULL, NULL, NULL)))
		status = error_set(err, "EPSG:%d has no unit of length", epsg);
	proj_destroy(axes);
	stop(&held);
	return status;
}

char *
kde_crs_text(int epsg, struct error *err)
{
	struct kde_projection held = start();
	char *text = NULL;

	if (look_up(&held, epsg, err) == 0) {
		const char *wkt = proj_as_wkt(held.context, held.object, PJ_WKT1_ESRI, NULL);

		if (wkt == NULL || (text = strdup(wkt)) == NULL)
			error_fill(err, ERROR_DATA, "EPSG:%d has no form for a .prj; write a .tif",
			           epsg);
	}
	stop(&held);
	return text;
}

int
kde_crs_identify(const char *wkt, struct error *err)
{
	enum { EQUIVALENT = 70 }; /* PROJ's confidence in systems that differ only in name */
	struct kde_projection held = start();
	PJ_OBJ_LIST *matches = NULL;
	int *confidence = NULL, epsg = -1;

	held.object = proj_create_from_wkt(held.context, wkt, NULL, NULL, NULL);
	if (held.object != NULL)
		matches = proj_identify(held.context, held.object, "EPSG", NULL, &confidence);
	if (matches != NULL && proj_list_get_count(matches) > 0 && confidence[0] >= EQUIVALENT) {
		PJ *match = proj_list_get(held.context, matches, 0);

		epsg = (int)strtol(proj_get_id_code(match, 0), NULL, 10);
		proj_destroy(match);
	}
	proj_int_list_destroy(confidence);
	proj_list_destroy(matches);
	stop(&held);
	return epsg > 0 ? epsg : error_set(err, "its .prj matches no EPSG code");
}

struct kde_projection *
kde_projection_create(int epsg, struct error *err)
{
	struct kde_projection *projection = memory_zeros(1, sizeof *projection, err);
	char target[24];

	if (projection == NULL)
		return NULL;
	*projection = start();
	snprintf(target, sizeof target, "EPSG:%d", epsg);
	PJ *official = proj_create_crs_to_crs(projection->context, "EPSG:4326", target, NULL);
	if (official != NULL)
		projection->object =
			proj_normalize_for_visualization(projection->context, official);
	proj_destroy(official);
	if (projection->object != NULL)
		return projection;
	error_fill(err, ERROR_DATA, "PROJ finds no way from WGS 84 to %s", target);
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
kde_project(struct kde_projection *projection, struct kde_point *points, size_t count)
{
	if (count > 0)
		proj_trans_generic(projection->object, PJ_FWD, &points->x, sizeof *points, count,
		                   &points->y, sizeof *points, count, NULL, 0, 0, NULL, 0, 0);
}

double
kde_crs_area_scale(int epsg, double x, double y)
{
	const double step = 1e-4; /* degrees */
	struct error ignored;
	struct kde_projection *projection = kde_projection_create(epsg, &ignored);
	double metres = NAN;

	if (projection == NULL)
		return NAN;
	const PJ_XY place = proj_trans(projection->object, PJ_INV, proj_coord(x, y, 0, 0)).xy;
	const double west = place.x - copysign(step, place.x);
	const double latitude = place.y - copysign(2 * step, place.y);
	struct kde_point corners[] = {
		{west, latitude, 0}, {place.x, latitude, 0}, {west, latitude + step, 0}};
	kde_project(projection, corners, COUNT_OF(corners));
	kde_projection_free(projection);
	if (kde_crs_unit(epsg, &metres, &ignored) < 0)
		return NAN;
	const double area = (corners[1].x - corners[0].x) * (corners[2].y - corners[0].y) -
	                    (corners[1].y - corners[0].y) * (corners[2].x - corners[0].x);
	const double scale = fabs(area) * pow(metres / (step * KDE_METRES_PER_DEGREE), 2) /
	                     cos(latitude * KDE_RADIANS);
	return isfinite(scale) ? scale : NAN;
}
