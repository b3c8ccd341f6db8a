#include "base/length.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

/* A unit is a ratio, so that 75um becomes the double nearest to 75e-6. */
static const struct {
	const char *name;
	double times, over;
	enum length_kind kind;
} UNITS[] = {{"", 1, 1, LENGTH_BARE},
             {"nm", 1, 1e9, LENGTH_METRES},
             {"um", 1, 1e6, LENGTH_METRES},
             {"\u00b5m", 1, 1e6, LENGTH_METRES},
             {"\u03bcm", 1, 1e6, LENGTH_METRES},
             {"mm", 1, 1e3, LENGTH_METRES},
             {"cm", 1, 100, LENGTH_METRES},
             {"m", 1, 1, LENGTH_METRES},
             {"km", 1000, 1, LENGTH_METRES},
             {"in", 254, 1e4, LENGTH_METRES},
             {"ft", 3048, 1e4, LENGTH_METRES},
             {"yd", 9144, 1e4, LENGTH_METRES},
             {"mi", 1609344, 1e3, LENGTH_METRES},
             {"nmi", 1852, 1, LENGTH_METRES},
             {"deg", 1, 1, LENGTH_DEGREES},
             {"\u00b0", 1, 1, LENGTH_DEGREES}};

int
length_parse(const char *text, struct length *length, struct error *err)
{
	const size_t digits = strspn(text, "0123456789.eE+-");
	const char *unit = text + digits + strspn(text + digits, " ");
	double amount;

	for (size_t i = 0; i < COUNT_OF(UNITS); i++) {
		if (strcmp(unit, UNITS[i].name) != 0 || !number_parse_double(text, digits, &amount))
			continue;
		*length = (struct length){amount * UNITS[i].times / UNITS[i].over, UNITS[i].kind};
		if (isfinite(length->value) && length->value > 0)
			return 0;
	}
	return error_set(err, "expected a length above 0, such as 500m; the units are nm, um, mm, "
	                      "cm, m, km, in, ft, yd, mi, nmi and deg");
}
