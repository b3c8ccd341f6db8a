#include "common/xpcs_geometry.h"

#include "base/list.h"

int
cli_parse_center(const char *text, void *target, struct error *err)
{
	struct xpcs_geometry *geometry = target;
	double place[2];

	if (list_numbers(text, place, 2) != 2 || hypot(place[0], place[1]) > XPCS_PIXELS_MAX)
		return error_set(err, "expected a column and a row, such as 143,132.5");
	geometry->center_x = place[0];
	geometry->center_y = place[1];
	return 0;
}

int
cli_parse_energy(const char *text, void *target, struct error *err)
{
	return cli_parse_quantity(text, QUANTITY_ENERGY, target, err);
}

int
cli_parse_wavelength(const char *text, void *target, struct error *err)
{
	double metres;

	if (cli_parse_metres(text, &metres, err) < 0)
		return -1;
	*(double *)target = XPCS_KEV_ANGSTROM / (metres * 1e10);
	return 0;
}

int
cli_parse_shape(const char *text, void *target, struct error *err)
{
	uint32_t *shape = target;
	int64_t sides[2];

	if (cli_parse_sides(text, XPCS_PIXELS_MAX, sides, err) < 0 ||
	    sides[0] * sides[1] > XPCS_PIXELS_MAX)
		return error_set(err, "expected ROWSxCOLS, such as 512x1024, of at most %d pixels",
		                 XPCS_PIXELS_MAX);
	shape[0] = (uint32_t)sides[0];
	shape[1] = (uint32_t)sides[1];
	return 0;
}
