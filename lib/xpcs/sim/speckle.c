/*
 * Each wave has a random phase and turns at a steady random speed.  The mean of
 * exp(i * speed * t) is the Fourier transform of the speeds' distribution, so
 * speeds from a symmetric stable law of index c give g1 = exp(-(R t)^c) exactly.
 * A shear flow adds a speed from an even distribution, whose transform is a sinc.
 * No frame depends on the one before it.
 */
#include "xpcs/sim/speckle.h"

#include "base/memory.h"

enum { ANGLE_BITS = 10, ANGLES = 1 << ANGLE_BITS, TICKS_PER_FRAME = 1 << 16 };

/* Above this mean a Poisson count is drawn as a normal one. */
static const double BRIGHT = 200;

struct lit_pixel {
	uint64_t speeds[SIM_WAVES]; /* per tick; a whole turn is 2^64 */
	uint16_t phases[SIM_WAVES]; /* a whole turn is ANGLES */
	uint32_t index;
	float photons;
};

struct sim_speckle {
	uint64_t seed;
	double slowing;  /* growth of the decay time per frame, as a share of its first value */
	double coherent; /* the share of the intensity that fluctuates */
	float circle[ANGLES][2];
	size_t count;
	struct lit_pixel lit[];
};

/* A value whose characteristic function is exp(-|t|^index), after Chambers, Mallows and Stuck. */
static double
draw_stable(struct random *random, double index)
{
	const double angle = M_PI * (random_uniform(random) - 0.5);

	if (index == 1)
		return tan(angle);
	const double wait = -log(1 - random_uniform(random));
	return sin(index * angle) / pow(cos(angle), 1 / index) *
	       pow(cos((1 - index) * angle) / wait, (1 - index) / index);
}

static uint16_t
draw_poisson(struct random *random, double mean)
{
	if (mean > BRIGHT)
		return (uint16_t)fmin(round(mean + sqrt(mean) * random_normal(random)),
		                      SIM_COUNT_MAX);

	double left = random_uniform(random);
	uint16_t count = 0;

	/* exp(-mean) is at least 1 - mean, which settles most dim pixels. */
	if (left < 1 - mean)
		return 0;
	for (double chance = exp(-mean); left >= chance && count < SIM_COUNT_MAX;) {
		left -= chance;
		chance *= mean / ++count;
	}
	return count;
}

static void
draw_waves(struct lit_pixel *pixel, const struct sim_light *light, double stretch,
           struct random *random)
{
	for (size_t w = 0; w < SIM_WAVES; w++) {
		const double drift = light->flow == 0 ? 0 : light->flow * random_uniform(random);
		const double turns = (light->rate * draw_stable(random, stretch) + drift) /
		                     (2 * M_PI * TICKS_PER_FRAME);

		/* A wave too fast for the ticks is as good as one of any speed. */
		pixel->speeds[w] = fabs(turns) < 0.5 ? (uint64_t)(int64_t)ldexp(turns, 64)
		                                     : random_bits(random);
		pixel->phases[w] = (uint16_t)random_below(random, ANGLES);
	}
}

struct sim_speckle *
xpcs_sim_speckle_new(const struct sim_light *light, size_t pixels, uint32_t frames,
                     struct sim_dynamics dynamics, uint64_t seed, struct error *err)
{
	struct sim_speckle *speckle =
		memory_zeros(1, sizeof *speckle + pixels * sizeof *speckle->lit, err);
	struct random random = sim_frame_random(seed, UINT32_MAX);

	if (speckle == NULL)
		return NULL;
	speckle->seed = seed;
	speckle->slowing = (dynamics.ageing - 1) / frames;
	speckle->coherent = sqrt(dynamics.contrast / (1 - 1.0 / SIM_WAVES));
	for (size_t a = 0; a < ANGLES; a++) {
		speckle->circle[a][0] = (float)cos(2 * M_PI * (double)a / ANGLES);
		speckle->circle[a][1] = (float)sin(2 * M_PI * (double)a / ANGLES);
	}
	for (size_t p = 0; p < pixels; p++) {
		if (light[p].photons == 0)
			continue;
		struct lit_pixel *pixel = &speckle->lit[speckle->count++];

		pixel->index = (uint32_t)p;
		pixel->photons = (float)light[p].photons;
		struct random shared = sim_frame_random(seed, UINT32_MAX - light[p].speckle);
		draw_waves(pixel, &light[p], dynamics.stretch,
		           light[p].speckle > 0 ? &shared : &random);
	}
	return speckle;
}

/* The sample's clock at the start of a frame. */
static uint64_t
ticks_at(const struct sim_speckle *speckle, uint32_t frame)
{
	const double slowing = speckle->slowing;

	return (uint64_t)round(TICKS_PER_FRAME *
	                       (slowing == 0 ? frame : log1p(slowing * frame) / slowing));
}

/* Its mean is 1. */
static double
intensity_at(const struct sim_speckle *speckle, const struct lit_pixel *pixel, uint64_t ticks)
{
	float real = 0, imaginary = 0;

	for (size_t w = 0; w < SIM_WAVES; w++) {
		const uint64_t turned = pixel->speeds[w] * ticks >> (64 - ANGLE_BITS);
		const float *point = speckle->circle[(pixel->phases[w] + turned) % ANGLES];

		real += point[0];
		imaginary += point[1];
	}
	return 1 + speckle->coherent * ((real * real + imaginary * imaginary) / SIM_WAVES - 1);
}

void
xpcs_sim_speckle_expose(const struct sim_speckle *speckle, struct sim_frame *frame)
{
	const uint64_t ticks = ticks_at(speckle, frame->number);
	struct random random = sim_frame_random(speckle->seed, frame->number);
	size_t events = 0;

	for (size_t i = 0; i < speckle->count; i++) {
		const struct lit_pixel *pixel = &speckle->lit[i];
		const uint16_t count =
			draw_poisson(&random, pixel->photons * intensity_at(speckle, pixel, ticks));

		frame->pixels[events] = pixel->index;
		frame->counts[events] = count;
		events += count > 0;
	}
	frame->events = events;
}
