#include "sky/simulate.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/random.h"
#include "sky/fits/cards.h"

/* The sky is a plane of north-up pixels, with one star in each of these squares. */
enum { STAR_SPACING = 48, STAR_REACH = 9, PIXELS_PER_COSMIC_RAY = 50000 };

static const double PIXEL_DEGREES = 0.396 / 3600, SEEING_SIGMA = 1.4, NOISE = 5;

const char *const SKY_BAND_NAMES[] = {"g", "r", "i", NULL};

/* Pixel (x, y) sees the point of the plane that is (x, y) - origin, turned by the angle. */
struct frame {
	const struct sky_simulation *simulation;
	double cosine, sine, origin[2];
	struct random random;
	float *pixels;
};

static double
signed_uniform(struct random *random)
{
	return 2 * random_uniform(random) - 1;
}

/* A red bulge in a blue disk with two arms. */
static double
galaxy_at(const struct sky_simulation *simulation, double east, double north)
{
	const double along = 0.8 * east + 0.6 * north, across = 1.4 * (0.8 * north - 0.6 * east);
	const double radius = hypot(along, across) / simulation->galaxy;
	const double arms = cos(2 * atan2(across, along) - 5 * log(radius + 0.3));
	const double redness = simulation->band - 1;

	return 600 * exp(0.35 * redness - 6 * radius) +
	       60 * exp(-0.25 * redness - radius) * (1 + 0.8 * arms * tanh(2 * radius));
}

static void
paint_background(struct frame *frame)
{
	const struct sky_simulation *simulation = frame->simulation;
	const double level = 200 + 30 * signed_uniform(&frame->random);
	const double slope_x = 4 * signed_uniform(&frame->random) / (double)simulation->size[0];
	const double slope_y = 4 * signed_uniform(&frame->random) / (double)simulation->size[1];
	float *pixel = frame->pixels;

	for (int64_t row = 0; row < simulation->size[1]; row++) {
		for (int64_t column = 0; column < simulation->size[0]; column++) {
			const double x = (double)column - frame->origin[0],
				     y = (double)row - frame->origin[1];
			double value = level + slope_x * x + slope_y * y +
			               NOISE * random_normal(&frame->random);

			if (simulation->galaxy > 0)
				value += galaxy_at(simulation, frame->cosine * x - frame->sine * y,
				                   frame->sine * x + frame->cosine * y);
			*pixel++ = (float)value;
		}
	}
}

static void
paint_star(struct frame *frame, int64_t column, int64_t row)
{
	const struct sky_simulation *simulation = frame->simulation;
	struct random random = {hash_int(hash_int((uint64_t)simulation->seed, column), row)};
	const double east = ((double)column + random_uniform(&random)) * STAR_SPACING;
	const double north = ((double)row + random_uniform(&random)) * STAR_SPACING;
	const double brightness = 60 / pow(1.0001 - random_uniform(&random), 1.1);
	const double flux =
		brightness * exp(0.5 * signed_uniform(&random) * (simulation->band - 1));
	const double x = frame->origin[0] + frame->cosine * east + frame->sine * north;
	const double y = frame->origin[1] - frame->sine * east + frame->cosine * north;
	const struct sky_box stamp = sky_box_meet(
		(struct sky_box){0, 0, simulation->size[0], simulation->size[1]},
		(struct sky_box){llround(x) - STAR_REACH, llround(y) - STAR_REACH,
	                         llround(x) + STAR_REACH + 1, llround(y) + STAR_REACH + 1});
	const double spread = 2 * SEEING_SIGMA * SEEING_SIGMA;

	for (int64_t j = stamp.y0; j < stamp.y1; j++)
		for (int64_t i = stamp.x0; i < stamp.x1; i++)
			frame->pixels[j * simulation->size[0] + i] +=
				(float)(flux / (M_PI * spread) *
			                exp(-(pow((double)i - x, 2) + pow((double)j - y, 2)) /
			                    spread));
}

static void
paint(struct frame *frame)
{
	const int64_t *size = frame->simulation->size, count = size[0] * size[1];
	const double x = (double)size[0] / 2 - frame->origin[0],
		     y = (double)size[1] / 2 - frame->origin[1];
	const int64_t column = llround((frame->cosine * x - frame->sine * y) / STAR_SPACING);
	const int64_t row = llround((frame->sine * x + frame->cosine * y) / STAR_SPACING);
	const int64_t reach =
		llround(hypot((double)size[0], (double)size[1]) / 2 / STAR_SPACING) + 2;

	paint_background(frame);
	for (int64_t j = row - reach; j <= row + reach; j++)
		for (int64_t i = column - reach; i <= column + reach; i++)
			paint_star(frame, i, j);
	for (int64_t ray = 0; ray < count / PIXELS_PER_COSMIC_RAY; ray++)
		frame->pixels[random_below(&frame->random, (uint64_t)count)] += 2000;
}

static void
describe(const struct frame *frame, struct buffer *header)
{
	sky_cards_set_true(header, "SIMPLE");
	sky_cards_set_int(header, "BITPIX", -32, NULL);
	sky_cards_set_int(header, "NAXIS", 2, NULL);
	sky_cards_set_int(header, "NAXIS1", frame->simulation->size[0], NULL);
	sky_cards_set_int(header, "NAXIS2", frame->simulation->size[1], NULL);
	sky_cards_set_text(header, "OBJECT", "simulated field", NULL);
	sky_cards_set_text(header, "FILTER", SKY_BAND_NAMES[frame->simulation->band], NULL);
	sky_cards_set_text(header, "BUNIT", "count", NULL);
	sky_cards_set_real(header, "EXPTIME", 60, NULL);
	sky_cards_set_real(header, "GAIN", 4, NULL);
	sky_cards_set_text(header, "RADESYS", "ICRS", NULL);
	sky_cards_set_text(header, "CTYPE1", "RA---TAN", NULL);
	sky_cards_set_text(header, "CTYPE2", "DEC--TAN", NULL);
	sky_cards_set_real(header, "CRVAL1", 150, NULL);
	sky_cards_set_real(header, "CRVAL2", 2, NULL);
	sky_cards_set_real(header, "CRPIX1", frame->origin[0] + 1, NULL);
	sky_cards_set_real(header, "CRPIX2", frame->origin[1] + 1, NULL);
	sky_cards_set_real(header, "CD1_1", -PIXEL_DEGREES * frame->cosine, NULL);
	sky_cards_set_real(header, "CD1_2", PIXEL_DEGREES * frame->sine, NULL);
	sky_cards_set_real(header, "CD2_1", PIXEL_DEGREES * frame->sine, NULL);
	sky_cards_set_real(header, "CD2_2", PIXEL_DEGREES * frame->cosine, NULL);
	sky_cards_finish(header);
}

/* `size` includes the padding. */
static int
write_frame(const struct frame *frame, size_t size, const char *path, struct error *err)
{
	struct output *out = output_open(path, err);
	struct buffer header = {0};

	if (out == NULL)
		return -1;
	for (char *at = (char *)frame->pixels; at < (char *)frame->pixels + size;
	     at += sizeof(float)) {
		uint32_t word;

		memcpy(&word, at, sizeof word);
		word = __builtin_bswap32(word);
		memcpy(at, &word, sizeof word);
	}
	describe(frame, &header);
	const bool failed = buffer_check(&header, err) < 0 ||
	                    output_write(out, header.data, header.size, err) < 0 ||
	                    output_write(out, frame->pixels, size, err) < 0;
	buffer_free(&header);
	return output_close(out, failed ? -1 : 0, err);
}

int
sky_simulate(const struct sky_simulation *simulation, int64_t number, const char *path,
             struct error *err)
{
	const size_t bytes = (size_t)(simulation->size[0] * simulation->size[1]) * sizeof(float);
	const size_t blocks = (bytes + FITS_BLOCK_BYTES - 1) / FITS_BLOCK_BYTES;
	struct frame frame = {.simulation = simulation,
	                      .random = {hash_int((uint64_t)simulation->seed, number)},
	                      .pixels = memory_zeros(blocks, FITS_BLOCK_BYTES, err)};

	if (frame.pixels == NULL)
		return -1;
	const double angle = M_PI * signed_uniform(&frame.random);
	frame.cosine = cos(angle);
	frame.sine = sin(angle);
	for (int axis = 0; axis < 2; axis++)
		frame.origin[axis] = (double)(simulation->size[axis] - 1) / 2 +
		                     simulation->dither * signed_uniform(&frame.random);
	frame.random.state = hash_int(frame.random.state, simulation->band);
	paint(&frame);
	const int status = write_frame(&frame, blocks * FITS_BLOCK_BYTES, path, err);
	free(frame.pixels);
	return status;
}
