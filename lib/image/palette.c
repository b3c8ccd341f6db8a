#include "image/palette.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

const char *const palette_names[] = {"ocean", "ember", "grey", "balance", NULL};
const char *const palette_stretch_names[] = {"linear", "sqrt", "log", "asinh", NULL};

/* STRETCH_ASINH is linear over the first 1/30 of the range, and logarithmic beyond. */
static const double ASINH_GAIN = 30;

enum { SAMPLES_MAX = 1 << 18 };

/* Oklab in polar form (Ottosson, 2020). */
struct shade {
	double lightness; /* 0 to 1 */
	double chroma;
	double hue; /* degrees */
};

/* To linear sRGB; false if a screen cannot show it. */
static bool
shade_to_light(struct shade shade, double rgb[3])
{
	const double a = shade.chroma * cos(shade.hue * M_PI / 180);
	const double b = shade.chroma * sin(shade.hue * M_PI / 180);
	const double l = pow(shade.lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
	const double m = pow(shade.lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
	const double s = pow(shade.lightness - 0.0894841775 * a - 1.2914855480 * b, 3);

	rgb[0] = 4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s;
	rgb[1] = -1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s;
	rgb[2] = -0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s;
	return fmin(rgb[0], fmin(rgb[1], rgb[2])) >= 0 && fmax(rgb[0], fmax(rgb[1], rgb[2])) <= 1;
}

static uint8_t
encode_light(double light)
{
	const double level =
		light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055;

	return (uint8_t)lround(255 * fmin(fmax(level, 0), 1));
}

/* A shade that cannot be shown gives up chroma, and so keeps its lightness. */
static struct colour
shade_to_colour(struct shade shade)
{
	double rgb[3];

	while (!shade_to_light(shade, rgb) && shade.chroma > 0)
		shade.chroma = fmax(shade.chroma - 0.001, 0);
	return (struct colour){encode_light(rgb[0]), encode_light(rgb[1]), encode_light(rgb[2])};
}

struct colour
palette_colour(enum palette palette, double place)
{
	const double t = fmin(fmax(place, 0), 1);
	const double arch = sin(M_PI * t);
	const double outward = fabs(2 * t - 1);
	struct shade shade = {t, 0, 0};

	if (palette == PALETTE_OCEAN)
		shade = (struct shade){0.25 + 0.68 * t, 0.10 + 0.07 * t * t, 290 - 188 * t};
	else if (palette == PALETTE_EMBER)
		shade = (struct shade){0.10 + 0.87 * t, 0.05 + 0.14 * arch, 280 + 185 * t};
	else if (palette == PALETTE_BALANCE)
		shade = (struct shade){0.97 - 0.55 * outward, 0.15 * sin(1.9 * outward),
		                       t < 0.5 ? 255 : 28};
	return shade_to_colour(shade);
}

void
palette_fill(enum palette palette, struct colour *colours, size_t count)
{
	for (size_t i = 0; i < count; i++)
		colours[i] = palette_colour(palette, (double)i / (double)(count - 1));
}

struct colour
palette_distinct(size_t index)
{
	static const double lightness[] = {0.52, 0.66, 0.60};
	const double golden_angle = 137.5;

	return shade_to_colour((struct shade){lightness[index % COUNT_OF(lightness)], 0.15,
	                                      255 + golden_angle * (double)index});
}

double
palette_scale_place(const struct colour_scale *scale, double value)
{
	if (isnan(value))
		return NAN;
	if (value <= scale->low || value >= scale->high)
		return value > scale->low;

	const double share = (value - scale->low) / (scale->high - scale->low);
	switch (scale->stretch) {
	case STRETCH_SQRT:
		return sqrt(share);
	case STRETCH_LOG:
		return log(value / scale->low) / log(scale->high / scale->low);
	case STRETCH_ASINH:
		return asinh(ASINH_GAIN * share) / asinh(ASINH_GAIN);
	default:
		return share;
	}
}

double
palette_scale_value(const struct colour_scale *scale, double place)
{
	const double span = scale->high - scale->low;

	switch (scale->stretch) {
	case STRETCH_SQRT:
		return scale->low + span * place * place;
	case STRETCH_LOG:
		return scale->low * pow(scale->high / scale->low, place);
	case STRETCH_ASINH:
		return scale->low + span * sinh(place * asinh(ASINH_GAIN)) / ASINH_GAIN;
	default:
		return scale->low + span * place;
	}
}

static bool
has_place(const struct colour_scale *scale, float value)
{
	return isfinite(value) && (scale->stretch != STRETCH_LOG || value > 0);
}

static int
compare_floats(const void *left, const void *right)
{
	const float a = *(const float *)left, b = *(const float *)right;

	return (a > b) - (a < b);
}

/* Narrow the ends to quantiles of the `usable` values, unless these coincide. */
static int
clip_ends(struct colour_scale *scale, const float *values, size_t count, size_t usable, double clip,
          struct error *err)
{
	const size_t stride = (usable / SAMPLES_MAX + 1) | 1;
	float *sample = memory_zeros(usable / stride + 1, sizeof *sample, err);
	size_t seen = 0, taken = 0;

	if (sample == NULL)
		return -1;
	for (size_t i = 0; i < count; i++)
		if (has_place(scale, values[i]) && seen++ % stride == 0)
			sample[taken++] = values[i];
	qsort(sample, taken, sizeof *sample, compare_floats);

	const size_t beyond = (size_t)(fmin(clip, 0.5) * (double)(taken - 1));
	if (sample[beyond] < sample[taken - 1 - beyond]) {
		scale->low = sample[beyond];
		scale->high = sample[taken - 1 - beyond];
	}
	free(sample);
	return 0;
}

int
palette_scale_fit(struct colour_scale *scale, const float *values, size_t count, double clip,
                  struct error *err)
{
	float least = INFINITY, most = -INFINITY;
	size_t usable = 0;

	for (size_t i = 0; i < count; i++) {
		if (!has_place(scale, values[i]))
			continue;
		least = values[i] < least ? values[i] : least;
		most = values[i] > most ? values[i] : most;
		usable++;
	}
	scale->low = usable > 0 ? least : scale->stretch == STRETCH_LOG;
	scale->high = most > least ? most : scale->low + (scale->low == 0 ? 1 : fabs(scale->low));
	return clip > 0 && most > least ? clip_ends(scale, values, count, usable, clip, err) : 0;
}
