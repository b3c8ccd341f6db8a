/* Quantities as users type them: a number and a unit, such as 75um, "2.5 mi" or 1/1600s. */
#ifndef SLUICE_BASE_QUANTITY_H
#define SLUICE_BASE_QUANTITY_H

#include "base/error.h"

/* Bits, so that a caller can accept several.  Each comment gives the unit of the value. */
enum quantity_kind {
	QUANTITY_BARE = 1 << 0,        /* no unit was given */
	QUANTITY_TIME = 1 << 1,        /* s */
	QUANTITY_LENGTH = 1 << 2,      /* m */
	QUANTITY_ANGLE = 1 << 3,       /* degrees */
	QUANTITY_ENERGY = 1 << 4,      /* keV */
	QUANTITY_TEMPERATURE = 1 << 5, /* K */
	QUANTITY_DIFFUSION = 1 << 6,   /* square angstroms per second */
	QUANTITY_VISCOSITY = 1 << 7,   /* Pa s */
	QUANTITY_BYTES = 1 << 8
};

struct quantity {
	double value;
	enum quantity_kind kind;
};

/* A ratio of whole numbers, so that 75um becomes the double nearest to 75e-6. */
struct quantity_unit {
	enum quantity_kind kind;
	const char *spellings; /* with blanks between; messages show the first */
	double times, over;
	double plus; /* for scales with another zero */
};

/* The unit of one of `kinds` that is spelt so, or NULL. */
const struct quantity_unit *quantity_find_unit(const char *spelling, unsigned kinds);

/* A finite quantity of any sign, and one above 0. */
MUST_CHECK int quantity_parse(const char *text, unsigned kinds, struct quantity *quantity,
                              struct error *err);
MUST_CHECK int quantity_parse_positive(const char *text, unsigned kinds, struct quantity *quantity,
                                       struct error *err);

#endif
