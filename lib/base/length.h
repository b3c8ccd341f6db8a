/* Lengths as users type them: a number and a unit, such as 75um, 500m or "2.5 mi". */
#ifndef SLUICE_BASE_LENGTH_H
#define SLUICE_BASE_LENGTH_H

#include "base/error.h"

enum length_kind {
	LENGTH_BARE, /* no unit was given */
	LENGTH_METRES,
	LENGTH_DEGREES /* of arc */
};

struct length {
	double value;
	enum length_kind kind;
};

/* A finite length above 0, bare or in nm, um, mm, cm, m, km, in, ft, yd, mi, nmi or deg. */
int length_parse(const char *text, struct length *length, struct error *err);

#endif
