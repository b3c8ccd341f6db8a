/* From sites to sums: each gets its radius and its edge correction, and is then spread. */
#ifndef SLUICE_KDE_SPREAD_ADDER_H
#define SLUICE_KDE_SPREAD_ADDER_H

#include "kde/density.h"
#include "kde/input/radius.h"

struct kde_adder;

/* Makes the density's sums.  The pilot may be empty; it and the density must outlive the adder. */
MUST_CHECK struct kde_adder *kde_adder_create(struct kde_density *density,
                                              const struct kde_pilot *pilot,
                                              const struct kde_task *task, struct error *err);
void kde_adder_free(struct kde_adder *adder);

struct kde_sink kde_adder_sink(struct kde_adder *adder);

/* Spread what still waits, and complete the density's counts and error. */
MUST_CHECK int kde_adder_finish(struct kde_adder *adder, struct error *err);

#endif
