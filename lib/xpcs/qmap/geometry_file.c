#include "xpcs/qmap/geometry_file.h"

#include <stdio.h>
#include <strings.h>

#include "base/number.h"

#define INSTRUMENT "/entry/instrument/"

enum { PATH_BYTES = 128 };

/* Lists end with a NULL name. */
struct unit {
	const char *name;
	double scale;
};

static const struct unit PIXELS[] = {{"pixel", 1}, {"pixels", 1}, {"px", 1}, {0}};
static const struct unit METRES[] = {
	{"m", 1},     {"meter", 1}, {"metre", 1},     {"cm", 1e-2},         {"mm", 1e-3},
	{"um", 1e-6}, {"µm", 1e-6}, {"micron", 1e-6}, {"micrometer", 1e-6}, {0}};
static const struct unit ANGSTROMS[] = {{"angstrom", 1}, {"A", 1},    {"Å", 1},
                                        {"nm", 10},      {"m", 1e10}, {0}};
static const struct unit KEV[] = {{"keV", 1}, {"eV", 1e-3}, {0}};
static const struct unit SECONDS[] = {{"s", 1},
                                      {"sec", 1},
                                      {"second", 1},
                                      {"seconds", 1},
                                      {"ms", 1e-3},
                                      {"millisecond", 1e-3},
                                      {"milliseconds", 1e-3},
                                      {"us", 1e-6},
                                      {"µs", 1e-6},
                                      {"ns", 1e-9},
                                      {0}};

/* Detectors store single precision, in which 0.001 is 0.0010000000475; give back what was typed. */
static double
as_typed(double value)
{
	char text[NUMBER_TEXT_MAX];

	if ((float)value == value)
		number_parse_double(text, number_format_float(text, (float)value), &value);
	return value;
}

/* `usual` is the unit of a value that states none. */
static double
read_in(hid_t file, const char *path, const struct unit *units, const char *usual)
{
	const double value = hdf5_number(file, path);
	struct buffer text = {0};

	if (!isfinite(value))
		return NAN;
	hdf5_text(file, path, "units", 0, &text);
	const char *stated = text.size > 0 ? buffer_string(&text) : usual;
	const struct unit *unit = units;
	while (unit->name != NULL && strcasecmp(unit->name, stated) != 0)
		unit++;
	buffer_free(&text);
	return unit->name == NULL ? NAN : (units == PIXELS ? value : as_typed(value)) * unit->scale;
}

/* A value that states no unit is in the first. */
static double
quantity(hid_t file, const char *group, const char *name, const struct unit *units)
{
	char path[PATH_BYTES];

	snprintf(path, sizeof path, "%s/%s", group, name);
	return read_in(file, path, units, units[0].name);
}

/* The first of two values that is above 0. */
static double
positive(double first, double second)
{
	return first > 0 ? first : second > 0 ? second : NAN;
}

double
xpcs_seconds_read(hid_t file, const char *name, const char *usual_unit)
{
	return positive(read_in(file, name, SECONDS, usual_unit), NAN);
}

static struct xpcs_geometry
of_qmap(hid_t file, const char *group)
{
	return (struct xpcs_geometry){
		quantity(file, group, "beam_center_x", PIXELS),
		quantity(file, group, "beam_center_y", PIXELS),
		positive(quantity(file, group, "detector_distance", METRES), NAN),
		positive(quantity(file, group, "pixel_size", METRES), NAN),
		positive(quantity(file, group, "energy", KEV), NAN)};
}

static double
energy_of(hid_t file, const char *beam)
{
	const double wavelength = quantity(file, beam, "incident_wavelength", ANGSTROMS);

	return positive(XPCS_KEV_ANGSTROM / positive(wavelength, NAN),
	                quantity(file, beam, "incident_energy", KEV));
}

static struct xpcs_geometry
of_detector(hid_t file, const char *group)
{
	struct xpcs_geometry geometry = {
		quantity(file, group, "beam_center_x", PIXELS),
		quantity(file, group, "beam_center_y", PIXELS),
		positive(quantity(file, group, "detector_distance", METRES),
	                 quantity(file, group, "distance", METRES)),
		positive(quantity(file, group, "x_pixel_size", METRES), NAN),
		positive(energy_of(file, INSTRUMENT "beam"),
	                 energy_of(file, INSTRUMENT "incident_beam"))};

	if (geometry.center_x == 0 && geometry.center_y == 0)
		geometry.center_x = geometry.center_y = NAN;
	/* One size cannot describe oblong pixels. */
	if (fabs(quantity(file, group, "y_pixel_size", METRES) / geometry.pixel_m - 1) > 1e-6)
		geometry.pixel_m = NAN;
	return geometry;
}

struct xpcs_geometry
xpcs_geometry_read(hid_t file)
{
	if (hdf5_has(file, "/qmap"))
		return of_qmap(file, "/qmap");
	if (hdf5_has(file, "/xpcs/qmap"))
		return of_qmap(file, "/xpcs/qmap");
	if (hdf5_has(file, "/data/dynamicMap"))
		return (struct xpcs_geometry){quantity(file, "/data", "x0", PIXELS),
		                              quantity(file, "/data", "y0", PIXELS), NAN, NAN, NAN};
	return of_detector(file, hdf5_has(file, INSTRUMENT "detector_1") ? INSTRUMENT "detector_1"
	                                                                 : INSTRUMENT "detector");
}

int
xpcs_geometry_write(const struct xpcs_geometry *geometry, hid_t file, struct error *err)
{
	const struct {
		const char *name, *unit;
		double value;
	} fields[] = {{INSTRUMENT "detector/beam_center_x", "pixel", geometry->center_x},
	              {INSTRUMENT "detector/beam_center_y", "pixel", geometry->center_y},
	              {INSTRUMENT "detector/detector_distance", "m", geometry->distance_m},
	              {INSTRUMENT "detector/x_pixel_size", "m", geometry->pixel_m},
	              {INSTRUMENT "detector/y_pixel_size", "m", geometry->pixel_m},
	              {INSTRUMENT "beam/incident_wavelength", "angstrom",
	               XPCS_KEV_ANGSTROM / geometry->energy_kev}};

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (!isnan(fields[i].value) &&
		    (hdf5_write_number(file, fields[i].name, fields[i].value, err) < 0 ||
		     hdf5_label(file, fields[i].name, "units", fields[i].unit, err) < 0))
			return -1;
	return 0;
}
