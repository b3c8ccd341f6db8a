/*
 * Colours for numbers.  Each palette is a path through the Oklab colour space whose
 * lightness changes at a steady rate, so equal steps look equal, also in grey print.
 */
#ifndef SLUICE_IMAGE_PALETTE_H
#define SLUICE_IMAGE_PALETTE_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* In sRGB. */
struct colour {
	uint8_t red, green, blue;
};

enum palette {
	PALETTE_OCEAN,  /* night blue, teal, green, yellow */
	PALETTE_EMBER,  /* black, purple, red, orange, cream */
	PALETTE_GREY,   /* black to white */
	PALETTE_BALANCE /* blue, white, red: for values on both sides of a middle */
};

enum stretch { STRETCH_LINEAR, STRETCH_SQRT, STRETCH_LOG, STRETCH_ASINH };

/* In the order of the enums, ending with NULL. */
extern const char *const palette_names[];
extern const char *const palette_stretch_names[];

/* The colour at `place`, from 0 to 1.  Slow: for many pixels use palette_fill(). */
struct colour palette_colour(enum palette palette, double place);

/* `count` colours, at least 2, evenly spread from 0 to 1. */
void palette_fill(enum palette palette, struct colour *colours, size_t count);

/* Colours for series 0, 1, 2 ... on white; neighbours differ in hue and in lightness. */
struct colour palette_distinct(size_t index);

/* How values are laid along a palette. */
struct colour_scale {
	enum palette palette;
	enum stretch stretch;
	double low, high; /* the values at its ends; above 0 for STRETCH_LOG */
};

/* A value's place, held within 0 to 1; NaN for NaN. */
double palette_scale_place(const struct colour_scale *scale, double value);

/* The inverse. */
double palette_scale_value(const struct colour_scale *scale, double place);

/*
 * Set the ends so that a share `clip` of the finite values (the positive ones, for
 * STRETCH_LOG) lies beyond each.  With a share above 0, large arrays are sampled.
 * Afterwards low < high, whatever the values.
 */
MUST_CHECK int palette_scale_fit(struct colour_scale *scale, const float *values, size_t count,
                                 double clip, struct error *err);

#endif
