#include "xpcs/qmap/geometry_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/number.h"
#include "base/quantity.h"
#include "xpcs/qmap/nxmx.h"

#define INSTRUMENT "/entry/instrument/"

enum { PATH_BYTES = 128 };

/* Spellings in files, in either case, for the units of base/quantity.h.  Pixels are bare numbers.
 */
static const char *const SPELLINGS[][2] = {
	{"pixel", ""},         {"px", ""},           {"m", "m"},
	{"meter", "m"},        {"metre", "m"},       {"cm", "cm"},
	{"mm", "mm"},          {"millimeter", "mm"}, {"millimetre", "mm"},
	{"um", "um"},          {"micron", "um"},     {"micrometer", "um"},
	{"nm", "nm"},          {"angstrom", "A"},    {"a", "A"},
	{"kev", "keV"},        {"ev", "eV"},         {"s", "s"},
	{"sec", "s"},          {"second", "s"},      {"ms", "ms"},
	{"millisecond", "ms"}, {"us", "us"},         {"ns", "ns"},
	{"degree", "deg"},     {"radian", "rad"}};

static const struct quantity_unit *
find_unit(const char *spelling, unsigned kinds)
{
	for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++) {
		const size_t size = strlen(SPELLINGS[i][0]);

		if (strncasecmp(spelling, SPELLINGS[i][0], size) == 0 &&
		    (spelling[size] == '\0' || (size > 2 && strcasecmp(spelling + size, "s") == 0)))
			return quantity_find_unit(SPELLINGS[i][1], kinds);
	}
	return quantity_find_unit(spelling, kinds);
}

double
xpcs_unit_read(hid_t file, const char *name, const char *attribute, const char *wanted,
               const char *usual)
{
	const struct quantity_unit *to = find_unit(wanted, ~(unsigned)QUANTITY_BYTES);
	struct buffer text = {0};

	hdf5_text(file, name, attribute, 0, &text);
	const char *stated = text.size > 0 ? buffer_string(&text) : usual;
	const struct quantity_unit *from = stated != NULL ? find_unit(stated, to->kind) : NULL;
	buffer_free(&text);
	return from == NULL ? NAN : from->times * to->over / (from->over * to->times);
}

/* Detectors store single precision, in which 0.001 is 0.0010000000475; give back what was typed. */
static double
as_typed(double value)
{
	char text[NUMBER_TEXT_MAX];

	if ((float)value == value)
		number_parse_double(text, number_format_float(text, (float)value), &value);
	return value;
}

/* A value that states no unit is in the one that is wanted. */
static double
quantity(hid_t file, const char *group, const char *name, const char *unit)
{
	char path[PATH_BYTES];

	snprintf(path, sizeof path, "%s/%s", group, name);
	const double value = hdf5_number(file, path);
	if (!isfinite(value))
		return NAN;
	return (strcmp(unit, "pixel") == 0 ? value : as_typed(value)) *
	       xpcs_unit_read(file, path, "units", unit, unit);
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
	const double value = hdf5_number(file, name);

	if (!isfinite(value))
		return NAN;
	return positive(as_typed(value) * xpcs_unit_read(file, name, "units", "s", usual_unit),
	                NAN);
}

static struct xpcs_geometry
of_qmap(hid_t file, const char *group)
{
	return (struct xpcs_geometry){
		quantity(file, group, "beam_center_x", "pixel"),
		quantity(file, group, "beam_center_y", "pixel"),
		positive(quantity(file, group, "detector_distance", "m"), NAN),
		positive(quantity(file, group, "pixel_size", "m"), NAN),
		positive(quantity(file, group, "energy", "keV"), NAN)};
}

static double
energy_of(hid_t file, const char *beam)
{
	const double wavelength = quantity(file, beam, "incident_wavelength", "A");

	return positive(XPCS_KEV_ANGSTROM / positive(wavelength, NAN),
	                quantity(file, beam, "incident_energy", "keV"));
}

static struct xpcs_geometry
of_detector(hid_t file, const char *group)
{
	struct xpcs_geometry geometry = {quantity(file, group, "beam_center_x", "pixel"),
	                                 quantity(file, group, "beam_center_y", "pixel"),
	                                 positive(quantity(file, group, "detector_distance", "m"),
	                                          quantity(file, group, "distance", "m")),
	                                 positive(quantity(file, group, "x_pixel_size", "m"), NAN),
	                                 positive(energy_of(file, INSTRUMENT "beam"),
	                                          energy_of(file, INSTRUMENT "incident_beam"))};

	if (geometry.center_x == 0 && geometry.center_y == 0)
		geometry.center_x = geometry.center_y = NAN;
	/* One size cannot describe oblong pixels. */
	if (fabs(quantity(file, group, "y_pixel_size", "m") / geometry.pixel_m - 1) > 1e-6)
		geometry.pixel_m = NAN;
	return geometry;
}

/* The group of the file's q-map in the current layout, or NULL. */
static const char *
find_qmap(hid_t file)
{
	return hdf5_has(file, "/qmap")        ? "/qmap"
	       : hdf5_has(file, "/xpcs/qmap") ? "/xpcs/qmap"
	                                      : NULL;
}

static const char *
find_detector(hid_t file)
{
	return hdf5_has(file, INSTRUMENT "detector_1") ? INSTRUMENT "detector_1"
	                                               : INSTRUMENT "detector";
}

static int
read_vectors(hid_t file, const char *group, struct xpcs_placement *placement, struct error *err)
{
	char path[PATH_BYTES];
	struct hdf5_shape shape;

	snprintf(path, sizeof path, "%s/detector_vectors", group);
	if (!hdf5_has(file, path))
		return 0;
	double *values = hdf5_read(file, path, H5T_NATIVE_DOUBLE, 9, &shape, err);
	if (values == NULL)
		return -1;
	if (shape.count == 9)
		memcpy(placement, values, sizeof *placement);
	free(values);
	return xpcs_placement_is_valid(placement)
	               ? 0
	               : hdf5_fail(file, path, "places no detector", err);
}

/* If the placement cannot be read, *geometry still holds what the plain data sets say. */
static int
read_both(hid_t file, struct xpcs_geometry *geometry, struct xpcs_placement *placement,
          struct error *err)
{
	const char *qmap = find_qmap(file);
	int status = 0;

	*placement = (struct xpcs_placement){0};
	if (qmap != NULL) {
		*geometry = of_qmap(file, qmap);
		status = read_vectors(file, qmap, placement, err);
	} else if (hdf5_has(file, "/data/dynamicMap")) {
		*geometry = (struct xpcs_geometry){quantity(file, "/data", "x0", "pixel"),
		                                   quantity(file, "/data", "y0", "pixel"), NAN, NAN,
		                                   NAN};
	} else {
		*geometry = of_detector(file, find_detector(file));
		status = xpcs_nxmx_read(file, find_detector(file), placement, err);
	}
	if (xpcs_is_placed(placement))
		xpcs_placement_simplify(placement, geometry);
	return status < 0 ? -1 : 0;
}

struct xpcs_geometry
xpcs_geometry_read(hid_t file)
{
	struct xpcs_geometry geometry;
	struct xpcs_placement placement;
	struct error ignored;

	read_both(file, &geometry, &placement, &ignored);
	return geometry;
}

int
xpcs_placement_read(hid_t file, struct xpcs_placement *placement, struct error *err)
{
	struct xpcs_geometry geometry;

	return read_both(file, &geometry, placement, err);
}

/* The two may count from a pixel's corner and from its centre. */
bool
xpcs_geometry_conflicts(hid_t file)
{
	const struct xpcs_geometry plain = of_detector(file, find_detector(file));
	const struct xpcs_geometry used = xpcs_geometry_read(file);

	return hypot(plain.center_x - used.center_x, plain.center_y - used.center_y) > 1 ||
	       fabs(plain.distance_m / used.distance_m - 1) > 1e-3;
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
