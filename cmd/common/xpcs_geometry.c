#include "common/xpcs_geometry.h"

#include "base/number.h"

static bool
is_number(const char *text, size_t size, double *value)
{
	while (size > 0 && text[0] == ' ')
		text++, size--;
	while (size > 0 && text[size - 1] == ' ')
		size--;
	return number_parse_double(text, size, value) && isfinite(*value);
}

int
cli_parse_quantity(const char *text, const struct cli_unit *units, double *value, struct error *err)
{
	const size_t size = strlen(text);
	struct buffer known = {0};

	for (const struct cli_unit *unit = units; unit->name != NULL; unit++) {
		const size_t digits = size - strlen(unit->name);

		if (digits < size && strcmp(text + digits, unit->name) == 0 &&
		    is_number(text, digits, value) && isnormal(*value *= unit->scale) && *value > 0)
			return 0;
	}
	for (const struct cli_unit *unit = units; unit->name != NULL; unit++)
		buffer_printf(&known, " %s", unit->name);
	error_set(err, "expected a number above 0 and one of the units%s", buffer_string(&known));
	buffer_free(&known);
	return -1;
}

size_t
cli_split_numbers(const char *text, double *numbers, size_t most)
{
	for (size_t count = 0; count < most;) {
		const size_t size = strcspn(text, ",");

		if (!is_number(text, size, &numbers[count++]))
			break;
		if (text[size] == '\0')
			return count;
		text += size + 1;
	}
	return 0;
}

int
cli_parse_center(const char *text, void *target, struct error *err)
{
	struct xpcs_geometry *geometry = target;
	double place[2];

	if (cli_split_numbers(text, place, 2) != 2 || hypot(place[0], place[1]) > XPCS_PIXELS_MAX)
		return error_set(err, "expected a column and a row, such as 143,132.5");
	geometry->center_x = place[0];
	geometry->center_y = place[1];
	return 0;
}

int
cli_parse_metres(const char *text, void *target, struct error *err)
{
	/* The micro sign and the Greek letter look alike, but are two characters. */
	static const struct cli_unit units[] = {
		{"m", 1},     {"cm", 1e-2}, {"mm", 1e-3}, {"um", 1e-6}, {"µm", 1e-6},
		{"μm", 1e-6}, {"nm", 1e-9}, {"A", 1e-10}, {"Å", 1e-10}, {0}};

	return cli_parse_quantity(text, units, target, err);
}

int
cli_parse_energy(const char *text, void *target, struct error *err)
{
	static const struct cli_unit units[] = {{"keV", 1}, {"kev", 1}, {"eV", 1e-3}, {0}};

	return cli_parse_quantity(text, units, target, err);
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
	const char *cross = strchr(text, 'x');
	uint32_t *shape = target;
	int64_t rows, cols;

	if (cross == NULL || !number_parse_int(text, (size_t)(cross - text), &rows) ||
	    !number_parse_int(cross + 1, strlen(cross + 1), &cols) || rows < 1 || cols < 1 ||
	    rows > XPCS_PIXELS_MAX / cols)
		return error_set(err, "expected ROWSxCOLS, such as 512x1024, of at most %d pixels",
		                 XPCS_PIXELS_MAX);
	shape[0] = (uint32_t)rows;
	shape[1] = (uint32_t)cols;
	return 0;
}
