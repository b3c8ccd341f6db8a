#include "sky/map/source_noise.h"

#include "base/cpu.h"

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
};

struct evidence {
	struct count all, bright[CLASSES];
};

/* A row of an image, with its two meshes. */
struct row {
	const float *pixels, *variances, *sky, *background;
	int width;
	float scale; /* of the variances */
};

/* False for a bad pixel. */
ALWAYS_INLINE bool
is_above(struct row row, int x, float sigmas)
{
	return row.pixels[x] - row.sky[x] > sigmas * sqrtf(row.scale * row.variances[x]);
}

ALWAYS_INLINE void
count_above_loop(struct row row, float sigmas, struct count *count)
{
	int pixels = 0, rises = 0, steep_rises = 0, steep_falls = 0;

	for (int x = 0; x < row.width; x++) {
		const float variance = row.variances[x], background = row.background[x];
		const int counts = is_above(row, x, sigmas);

		pixels += counts;
		rises += counts & (variance > RAISED * background);
		steep_rises += counts & (variance > STEEP * background);
		steep_falls += counts & (STEEP * variance < background);
	}
	count->pixels += pixels;
	count->changed[RISE] += rises;
	count->changed[STEEP_RISE] += steep_rises;
	count->changed[STEEP_FALL] += steep_falls;
}

VECTORIZED(count_above, (struct row row, float sigmas, struct count *count), (row, sigmas, count))

static struct row
row_of(const struct sky_exposure *exposure, int64_t y, float scale, float *room)
{
	const int width = exposure->pixels.width;

	sky_mesh_row(&exposure->mesh, y, width, room);
	sky_mesh_row(&exposure->variance_mesh, y, width, room + width);
	return (struct row){sky_row(&exposure->pixels, y),
	                    sky_row(&exposure->variances, y),
	                    room,
	                    room + width,
	                    width,
	                    scale};
}

/* The variance that a unit of signal adds, in the pixels so far above the sky that show a rise. */
static float
find_slope(const struct sky_exposure *exposure, float scale, float sigmas, float *room)
{
	double signal = 0, excess = 0;

	for (int64_t y = 0; y < exposure->pixels.height; y++) {
		const struct row row = row_of(exposure, y, scale, room);

		for (int x = 0; x < row.width; x++) {
			if (!is_above(row, x, sigmas) ||
			    !(row.variances[x] > RAISED * row.background[x]))
				continue;
			signal += row.pixels[x] - row.sky[x];
			excess += row.variances[x] - row.background[x];
		}
	}
	return signal > 0 ? (float)(excess / signal) : 0;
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

static void
split_row(struct row row, float slope, float *variances, float *factors)
{
	const float *background = row.background;

	for (int x = 0; x < row.width; x++) {
		const float explained = background[x] + slope * fabsf(row.pixels[x] - row.sky[x]);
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
	const float scale =
		(float)(exposure->mesh.noise > 0
	                        ? sky_mesh_variance_scale(&exposure->mesh, &exposure->variance_mesh)
	                        : exposure->variance);
	float *room = buffer_array(&exposure->rows, 2 * (size_t)width, sizeof *room);
	struct evidence evidence = {0};

	if (room == NULL)
		return error_memory(err);
	for (int64_t y = 0; y < height; y++) {
		const struct row row = row_of(exposure, y, scale, room);

		count_above(row, -INFINITY, &evidence.all);
		for (int i = 0; i < CLASSES; i++)
			count_above(row, SIGMAS[i], &evidence.bright[i]);
	}
	exposure->favours_sources = stands_out(&evidence.bright[1], &evidence.all, STEEP_FALL);
	if (asked == SKY_NOISE_DETECTED ? !rises_with_signal(&evidence) : asked == SKY_NOISE_ABSENT)
		return 0;
	if (sky_raster_shape(&exposure->factors, width, height, err) < 0)
		return -1;
	exposure->has_source_noise = true;
	const float slope =
		find_slope(exposure, scale, SIGMAS[evidence.bright[1].changed[RISE] > 0], room);
	for (int64_t y = 0; y < height; y++)
		split_row(row_of(exposure, y, scale, room), slope, sky_row(&exposure->variances, y),
		          sky_row(&exposure->factors, y));
	return 0;
}
