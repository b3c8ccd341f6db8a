/* The work goes with the events, not the pixels: each step draws the gap to the next one. */
#include "xpcs/sim/uniform.h"

#include <stdbool.h>

/* From this mean count on, the table of quantiles holds every likely gap. */
static const double TABLED_PHOTONS = 0.02;

static double
gap_at(double quantile, double photons)
{
	return floor(-log(1 - quantile) / photons);
}

void
xpcs_sim_uniform_start(struct sim_uniform *uniform, size_t pixels, double occupancy, uint64_t seed)
{
	const double photons = -log1p(-occupancy);
	double chance = photons * (1 - occupancy) / occupancy;
	double below = chance;
	uint16_t count = 1;

	uniform->seed = seed;
	uniform->pixels = pixels;
	uniform->photons = photons;
	for (size_t i = 0; i < SIM_QUANTILES; i++) {
		const double quantile = ((double)i + 0.5) / SIM_QUANTILES;

		while (below < quantile) {
			chance *= photons / ++count;
			below += chance;
		}
		uniform->counts[i] = count;
		uniform->gaps[i] = (uint16_t)gap_at(quantile, fmax(photons, TABLED_PHOTONS));
	}
}

void
xpcs_sim_uniform_expose(const struct sim_uniform *uniform, struct sim_frame *frame)
{
	const bool tabled = uniform->photons >= TABLED_PHOTONS;
	const size_t pixels = uniform->pixels;
	struct random random = sim_frame_random(uniform->seed, frame->number);
	size_t events = 0;

	for (size_t pixel = 0;; pixel++) {
		const uint64_t bits = random_bits(&random);

		if (tabled)
			pixel += uniform->gaps[bits >> (64 - SIM_QUANTILE_BITS)];
		else
			pixel += (size_t)fmin(gap_at(random_uniform(&random), uniform->photons),
			                      (double)pixels);
		if (pixel >= pixels)
			break;
		frame->pixels[events] = (uint32_t)pixel;
		frame->counts[events++] = uniform->counts[bits % SIM_QUANTILES];
	}
	frame->events = events;
}
