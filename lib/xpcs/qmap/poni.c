#include "xpcs/qmap/poni.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/io.h"
#include "base/list.h"
#include "xpcs/qmap/geometry_file.h"

enum { PONI_BYTES_MAX = 1 << 20 };

/* Axis 1 runs across the rows, and axis 2 across the columns.  Units are metres and radians. */
enum key { DISTANCE, PONI1, PONI2, ROT1, ROT2, ROT3, PIXEL1, PIXEL2, WAVELENGTH, VERSION, KEYS };

static const char *const KEY_NAMES[KEYS] = {"Distance",   "Poni1",       "Poni2",      "Rot1",
                                            "Rot2",       "Rot3",        "PixelSize1", "PixelSize2",
                                            "Wavelength", "poni_version"};

/* By the start of their names.  A side of 0 marks pixels that lie on no flat, even grid. */
static const struct {
	const char *name;
	double side;
} DETECTORS[] = {{"Eiger", 75e-6},   {"Pilatus4", 150e-6}, {"Pilatus", 172e-6}, {"Lambda", 55e-6},
                 {"Maxipix", 55e-6}, {"Aarhus", 0},        {"Cirpad", 0},       {"ImXPad", 0},
                 {"Jungfrau", 0},    {"Nexus", 0},         {"Pixirad", 0},      {"Rapid", 0},
                 {"Xpad", 0}};

struct poni {
	double values[KEYS]; /* NaN if absent */
	const char *detector, *config;
};

static char *
trim(char *text)
{
	size_t size = strlen(text);

	while (size > 0 && isspace((unsigned char)text[size - 1]))
		text[--size] = '\0';
	return text + strspn(text, " \t");
}

static int
read_line(struct poni *poni, const char *key, const char *value, struct error *err)
{
	if (strcasecmp(key, "Detector") == 0)
		poni->detector = value;
	if (strcasecmp(key, "Detector_config") == 0)
		poni->config = value;
	if ((strcasecmp(key, "SplineFile") == 0 && strcasecmp(value, "None") != 0) ||
	    (strcasecmp(key, "Parallax") == 0 && strcasecmp(value, "False") != 0))
		return error_set(err, "%s: Sluice cannot apply this correction", key);
	if (strcasecmp(key, "Dist") == 0)
		key = KEY_NAMES[DISTANCE];
	for (size_t i = 0; i < KEYS; i++)
		if (strcasecmp(key, KEY_NAMES[i]) == 0 && strcasecmp(value, "None") != 0 &&
		    (list_numbers(value, &poni->values[i], 1) != 1 || isinf(poni->values[i])))
			return error_set(err, "%s: '%s' is not a number", key, value);
	return 0;
}

/* The text after "name": in the detector's configuration, which is a line of JSON; or "null". */
static const char *
setting(const struct poni *poni, const char *quoted_name)
{
	const char *at = strstr(poni->config, quoted_name);

	if (at == NULL)
		return "null";
	at += strlen(quoted_name);
	return at + strspn(at, ": \t");
}

static int
settle_pixels(struct poni *poni, double usual_side, struct error *err)
{
	static const char *const corrections[] = {"\"splineFile\"", "\"splinefile\"",
	                                          "\"x_offset_file\"", "\"y_offset_file\""};
	static const char *const sides[] = {"\"pixel1\"", "\"pixel2\""};
	double side = NAN;

	for (size_t i = 0; i < COUNT_OF(corrections); i++)
		if (strncmp(setting(poni, corrections[i]), "null", 4) != 0)
			return error_set(err, "%s: Sluice cannot apply this correction",
			                 corrections[i]);
	for (size_t i = 0; isnan(side) && i < COUNT_OF(DETECTORS); i++)
		if (strncasecmp(poni->detector, DETECTORS[i].name, strlen(DETECTORS[i].name)) == 0)
			side = DETECTORS[i].side;
	if (side == 0 || strpbrk(poni->detector, "./") != NULL)
		return error_set(err, "the pixels of %s lie on no flat, even grid", poni->detector);
	for (size_t i = 0; i < COUNT_OF(sides); i++) {
		const double stated = strtod(setting(poni, sides[i]), NULL);
		double *value = &poni->values[PIXEL1 + i];

		if (isnan(*value))
			*value = stated != 0 ? stated : isnan(side) ? usual_side : side;
		if (!(*value > 0))
			return error_set(err, "does not give the size of a pixel; add --pixel");
	}
	return 0;
}

/* `v` is along pyFAI's axes 1, 2 and 3.  `flips` are -1 where the detector is read backwards. */
static struct xpcs_vector
in_laboratory(const double *values, const double flips[2], struct xpcs_vector v)
{
	v = xpcs_vector_rotate(v, (struct xpcs_vector){1, 0, 0}, -values[ROT1]);
	v = xpcs_vector_rotate(v, (struct xpcs_vector){0, 1, 0}, -values[ROT2]);
	v = xpcs_vector_rotate(v, (struct xpcs_vector){0, 0, 1}, values[ROT3]);
	return (struct xpcs_vector){flips[1] * v.y, -flips[0] * v.x, v.z};
}

static int
place(struct xpcs_qmap *qmap, const struct poni *poni, struct error *err)
{
	const double *v = poni->values;
	const long orientation = strtol(setting(poni, "\"orientation\""), NULL, 10);
	const double flips[] = {orientation == 1 || orientation == 2 ? -1 : 1,
	                        orientation == 1 || orientation == 4 ? -1 : 1};
	const struct xpcs_vector first = {
		(flips[0] < 0 ? qmap->rows - 0.5 : 0.5) * v[PIXEL1] - v[PONI1],
		(flips[1] < 0 ? qmap->cols - 0.5 : 0.5) * v[PIXEL2] - v[PONI2], v[DISTANCE]};

	if (orientation < 0 || orientation > 4)
		return error_set(err, "the orientation %ld is not known", orientation);
	qmap->placement = (struct xpcs_placement){
		in_laboratory(v, flips, first),
		in_laboratory(v, flips, (struct xpcs_vector){0, flips[1] * v[PIXEL2], 0}),
		in_laboratory(v, flips, (struct xpcs_vector){flips[0] * v[PIXEL1], 0, 0})};
	if (v[DISTANCE] <= 0 || v[WAVELENGTH] <= 0 || !xpcs_placement_is_valid(&qmap->placement))
		return error_set(err, "the distance and the wavelength must be above 0");
	if (v[WAVELENGTH] > 0)
		qmap->geometry.energy_kev = XPCS_KEV_ANGSTROM / (v[WAVELENGTH] * 1e10);
	xpcs_placement_simplify(&qmap->placement, &qmap->geometry);
	return 0;
}

int
xpcs_poni_parse(struct xpcs_qmap *qmap, char *text, struct error *err)
{
	struct poni poni = {.detector = "", .config = ""};

	for (size_t i = 0; i < KEYS; i++)
		poni.values[i] = NAN;
	for (char *line; (line = strsep(&text, "\r\n")) != NULL;) {
		const char *key = trim(strsep(&line, ":"));

		if (line != NULL && read_line(&poni, key, trim(line), err) < 0)
			return -1;
	}
	if (poni.values[VERSION] >= 4)
		return error_set(err, "version %g is too new", poni.values[VERSION]);
	for (size_t i = DISTANCE; i <= ROT3; i++)
		if (isnan(poni.values[i]))
			return error_set(err, "has no line '%s:', so it is not a whole PONI file",
			                 KEY_NAMES[i]);
	return settle_pixels(&poni, qmap->geometry.pixel_m, err) < 0 ? -1 : place(qmap, &poni, err);
}

static int
place_from_hdf5(struct xpcs_qmap *qmap, const char *path, struct error *err)
{
	const hid_t file = hdf5_open(path, err);
	const double energy_kev = qmap->geometry.energy_kev;

	if (file < 0)
		return -1;
	qmap->geometry = xpcs_geometry_read(file);
	if (isnan(qmap->geometry.energy_kev))
		qmap->geometry.energy_kev = energy_kev;
	const int status = xpcs_placement_read(file, &qmap->placement, err);
	H5Fclose(file);
	return status;
}

int
xpcs_qmap_place(struct xpcs_qmap *qmap, const char *path, struct error *err)
{
	if (hdf5_is_file(path))
		return place_from_hdf5(qmap, path, err);

	struct buffer content = {0};
	char *text = io_slurp_list(path, PONI_BYTES_MAX, "settings", &content, err);
	int status = text == NULL ? -1 : 0;
	if (status == 0 && xpcs_poni_parse(qmap, text, err) < 0)
		status = error_at(err, "%s", path);
	buffer_free(&content);
	return status;
}
