#include "sky/map/source_noise.h"

/* Pixels this many sigma above the sky are tested: the noise itself, sources and bright ones. */
static const float SIGMAS[] = {1, 5, 50};
enum { CLASSES = COUNT_OF(SIGMAS) };

/*
 * Times the variance round it.  Many pixels show a slight rise; where the map is rough and the
 * stars are few, only a steep one stands out.
 */
static const float RAISED = 1.001F, STEEP = 1.5F;
static const float NOISY = 3; /* times what sky and source explain: the pixel itself is poor */

enum change { RISE, STEEP_RISE, STEEP_FALL, CHANGES };

/* Pixels of one class, and those of them whose variance differs from that round them. */
struct count {
	double pixels, changed[CHANGES];
	double signal, excess; /* sums over those with a rise */
};

struct evidence {
	struct count all, bright[CLASSES];
};

static void
count_pixel(struct count *count, float variance, float background)
{
	count->pixels++;
	count->changed[RISE] += variance > RAISED * background;
	count->changed[STEEP_RISE] += variance > STEEP * background;
	count->changed[STEEP_FALL] += STEEP * variance < background;
}

/* `sky` and `background` are the two meshes along the row. */
static void
examine_row(const struct sky_exposure *exposure, int64_t y, const float *sky,
            const float *background, float scale, struct evidence *evidence)
{
	const float *pixels = sky_row(&exposure->pixels, y);
	const float *variances = sky_row(&exposure->variances, y);

	for (int64_t x = 0; x < exposure->pixels.width; x++) {
		const float signal = pixels[x] - sky[x], sigma = sqrtf(scale * variances[x]);
		const bool is_raised = variances[x] > RAISED * background[x];

		if (!isnan(signal))
			count_pixel(&evidence->all, variances[x], background[x]);
		for (int i = 0; i < CLASSES && signal > SIGMAS[i] * sigma; i++) {
			count_pixel(&evidence->bright[i], variances[x], background[x]);
			evidence->bright[i].signal += is_raised ? signal : 0;
			evidence->bright[i].excess += is_raised ? variances[x] - background[x] : 0;
		}
	}
}

/* Whether the change is far more common in these pixels than in all, and not by chance. */
static bool
stands_out(const struct count *bright, const struct count *all, enum change change)
{
	const double share = all->changed[change] / all->pixels;
	const double surplus = bright->changed[change] - share * bright->pixels;

	return surplus > 0.4 * (1 - share) * bright->pixels &&
	       surplus > 3.5 * sqrt(share * (1 - share) * bright->pixels);
}

static bool
rises_with_signal(const struct evidence *evidence)
{
	for (const struct count *at = evidence->bright; at < evidence->bright + CLASSES; at++)
		if (stands_out(at, &evidence->all, RISE) ||
		    stands_out(at, &evidence->all, STEEP_RISE))
			return true;
	return false;
}

/* `slope` is the variance that a unit of signal adds. */
static void
split_row(struct sky_exposure *exposure, int64_t y, const float *sky, const float *background,
          float slope)
{
	const float *pixels = sky_row(&exposure->pixels, y);
	float *variances = sky_row(&exposure->variances, y);
	float *factors = sky_row(&exposure->factors, y);

	for (int64_t x = 0; x < exposure->pixels.width; x++) {
		const float explained = background[x] + slope * fabsf(pixels[x] - sky[x]);
		const bool is_ordinary = background[x] > 0 && variances[x] <= NOISY * explained;
		const float kept = is_ordinary ? background[x] : variances[x];

		factors[x] = variances[x] / kept;
		variances[x] = kept;
	}
}

int
sky_split_source_noise(struct sky_exposure *exposure, enum sky_source_noise asked,
                       struct error *err)
{
	const int64_t width = exposure->pixels.width, height = exposure->pixels.height;
	const double scale =
		exposure->mesh.noise > 0
			? sky_mesh_variance_scale(&exposure->mesh, &exposure->variance_mesh)
			: exposure->variance;
	float *sky = buffer_array(&exposure->rows, 2 * (size_t)width, sizeof *sky);
	struct evidence evidence = {0};

	if (sky == NULL)
		return error_memory(err);
	float *background = sky + width;
	for (int64_t y = 0; y < height; y++) {
		sky_mesh_row(&exposure->mesh, y, width, sky);
		sky_mesh_row(&exposure->variance_mesh, y, width, background);
		examine_row(exposure, y, sky, background, (float)scale, &evidence);
	}
	exposure->favours_sources = stands_out(&evidence.bright[1], &evidence.all, STEEP_FALL);
	if (asked == SKY_NOISE_DETECTED ? !rises_with_signal(&evidence) : asked == SKY_NOISE_ABSENT)
		return 0;
	if (sky_raster_shape(&exposure->factors, width, height, err) < 0)
		return -1;
	exposure->has_source_noise = true;
	const struct count *sources = &evidence.bright[evidence.bright[1].changed[RISE] > 0];
	const double slope = sources->signal > 0 ? sources->excess / sources->signal : 0;
	for (int64_t y = 0; y < height; y++) {
		sky_mesh_row(&exposure->mesh, y, width, sky);
		sky_mesh_row(&exposure->variance_mesh, y, width, background);
		split_row(exposure, y, sky, background, (float)slope);
	}
	return 0;
}
