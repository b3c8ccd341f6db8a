#include "sky/wcs/position.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

/* Read one angle and step past it; NaN if there is none. */
static double
parse_angle(const char **text, double colon_unit)
{
	const char *at = *text + strspn(*text, " ");
	const double sign = *at == '-' ? -1 : 1;
	double sum = 0;
	int fields = 0;

	at += *at == '-' || *at == '+';
	do {
		const size_t size = strcspn(at += fields > 0, ":, ");
		double field;

		if (!number_parse_double(at, size, &field) || signbit(field) ||
		    (fields > 0 && field >= 60))
			return NAN;
		sum += field / pow(60, fields++);
		at += size;
	} while (*at == ':' && fields < 3);
	*text = at + strspn(at, " ");
	return sign * sum * (fields > 1 ? colon_unit : 1);
}

int
sky_parse_position(const char *text, bool hours, double *longitude, double *latitude,
                   struct error *err)
{
	const char *at = text;

	*longitude = parse_angle(&at, hours ? 15 : 1);
	at += *at == ',';
	*latitude = parse_angle(&at, 1);
	if (*at != '\0' || !(fabs(*longitude) <= 360) || !(fabs(*latitude) <= 90))
		return error_misuse(
			err,
			"--center '%s': expected longitude,latitude in degrees, such as "
			"210.8,54.35, or h:m:s,d:m:s",
			text);
	*longitude += *longitude < 0 ? 360 : 0;
	return 0;
}
