#include "base/quantity.h"

#include <math.h>

#include "base/buffer.h"
#include "base/number.h"

/* The micro sign and the Greek mu look alike but are two characters, as are the two angstroms. */
static const struct quantity_unit UNITS[] = {
	{QUANTITY_BARE, "", 1, 1},
	{QUANTITY_TIME, "ns", 1, 1e9},
	{QUANTITY_TIME, "us \u00b5s \u03bcs", 1, 1e6},
	{QUANTITY_TIME, "ms", 1, 1e3},
	{QUANTITY_TIME, "s", 1, 1},
	{QUANTITY_TIME, "min", 60, 1},
	{QUANTITY_TIME, "h", 3600, 1},
	{QUANTITY_TIME, "d", 86400, 1},
	{QUANTITY_LENGTH, "A \u00c5 \u212b", 1, 1e10},
	{QUANTITY_LENGTH, "nm", 1, 1e9},
	{QUANTITY_LENGTH, "um \u00b5m \u03bcm", 1, 1e6},
	{QUANTITY_LENGTH, "mm", 1, 1e3},
	{QUANTITY_LENGTH, "cm", 1, 100},
	{QUANTITY_LENGTH, "m", 1, 1},
	{QUANTITY_LENGTH, "km", 1000, 1},
	{QUANTITY_LENGTH, "in", 254, 1e4},
	{QUANTITY_LENGTH, "ft", 3048, 1e4},
	{QUANTITY_LENGTH, "yd", 9144, 1e4},
	{QUANTITY_LENGTH, "mi", 1609344, 1e3},
	{QUANTITY_LENGTH, "nmi", 1852, 1},
	{QUANTITY_ANGLE, "mas", 1, 3.6e6},
	{QUANTITY_ANGLE, "arcsec", 1, 3600},
	{QUANTITY_ANGLE, "arcmin", 1, 60},
	{QUANTITY_ANGLE, "deg \u00b0", 1, 1},
	{QUANTITY_ANGLE, "mrad", 180, 1e3 * M_PI},
	{QUANTITY_ANGLE, "rad", 180, M_PI},
	{QUANTITY_ENERGY, "eV", 1, 1e3},
	{QUANTITY_ENERGY, "keV kev", 1, 1},
	{QUANTITY_TEMPERATURE, "K", 1, 1},
	{QUANTITY_TEMPERATURE, "C \u00b0C", 1, 1, 273.15},
	{QUANTITY_DIFFUSION, "A2/s", 1, 1},
	{QUANTITY_DIFFUSION, "nm2/s", 1e2, 1},
	{QUANTITY_DIFFUSION, "um2/s \u00b5m2/s \u03bcm2/s", 1e8, 1},
	{QUANTITY_DIFFUSION, "cm2/s", 1e16, 1},
	{QUANTITY_DIFFUSION, "m2/s", 1e20, 1},
	{QUANTITY_VISCOSITY, "mPa.s mPas", 1, 1e3},
	{QUANTITY_VISCOSITY, "cP", 1, 1e3},
	{QUANTITY_VISCOSITY, "Pa.s Pas", 1, 1},
	{QUANTITY_BYTES, "K k KB kB KiB kiB", 0x1p10, 1},
	{QUANTITY_BYTES, "M m MB mB MiB miB", 0x1p20, 1},
	{QUANTITY_BYTES, "G g GB gB GiB giB", 0x1p30, 1},
	{QUANTITY_BYTES, "T t TB tB TiB tiB", 0x1p40, 1}};

const struct quantity_unit *
quantity_find_unit(const char *spelling, unsigned kinds)
{
	for (const struct quantity_unit *unit = UNITS; unit < UNITS + COUNT_OF(UNITS); unit++) {
		const char *word = unit->spellings;

		do {
			const size_t size = strcspn(word, " ");

			if ((unit->kind & kinds) != 0 && size == strlen(spelling) &&
			    memcmp(word, spelling, size) == 0)
				return unit;
			word += size;
		} while (*word++ == ' ');
	}
	return NULL;
}

/* The number at *text, and the blanks round it.  The e of 10eV is not an exponent. */
static bool
take_number(const char **text, double *value)
{
	const char *start = *text + strspn(*text, " ");
	size_t size = strspn(start, "0123456789.eE+-");

	size -= size > 0 && start[size - 1] == 'e';
	*text = start + size + strspn(start + size, " ");
	return number_parse_double(start, size, value);
}

static bool
read_quantity(const char *text, unsigned kinds, struct quantity *quantity)
{
	double top, bottom = 1;

	if (!take_number(&text, &top) || (*text == '/' && (text++, !take_number(&text, &bottom))))
		return false;
	const struct quantity_unit *unit = quantity_find_unit(text, kinds);
	if (unit == NULL)
		return false;
	*quantity = (struct quantity){top * unit->times / (bottom * unit->over) + unit->plus,
	                              unit->kind};
	return isnormal(quantity->value) || quantity->value == 0;
}

static int
refuse(const char *number, unsigned kinds, struct error *err)
{
	struct buffer units = {0};

	for (const struct quantity_unit *unit = UNITS + 1; unit < UNITS + COUNT_OF(UNITS); unit++)
		if ((unit->kind & kinds) != 0)
			buffer_printf(&units, " %.*s", (int)strcspn(unit->spellings, " "),
			              unit->spellings);
	error_set(err, "expected %s, %swith one of the units%s", number,
	          (kinds & QUANTITY_BARE) != 0 ? "alone or " : "", buffer_string(&units));
	buffer_free(&units);
	return -1;
}

int
quantity_parse(const char *text, unsigned kinds, struct quantity *quantity, struct error *err)
{
	return read_quantity(text, kinds, quantity) ? 0 : refuse("a number", kinds, err);
}

int
quantity_parse_positive(const char *text, unsigned kinds, struct quantity *quantity,
                        struct error *err)
{
	if (read_quantity(text, kinds, quantity) && quantity->value > 0)
		return 0;
	return refuse(kinds == QUANTITY_TEMPERATURE ? "a temperature above 0 K"
	                                            : "a number above 0",
	              kinds, err);
}
