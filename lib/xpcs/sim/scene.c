/* What the simulated detector looks at: the rings of a dense colloid, behind a beam stop. */
#include "base/memory.h"
#include "xpcs/qmap/mask.h"
#include "xpcs/sim/sim.h"

/* As shares of the outermost bin's radius. */
static const double STOP_RADIUS = 0.16, ARM_HALF_WIDTH = 0.02;

static const double ANGSTROM_M = 1e-10;

/* The radius, in pixels, of the last ring that reaches both a side and the top or bottom. */
static double
outer_radius(const struct sim_run *run)
{
	const double x = run->geometry.center_x, y = run->geometry.center_y;

	return fmin(fmax(x, run->camera.cols - x), fmax(y, run->camera.rows - y));
}

int
xpcs_sim_make_qmap(const struct sim_run *run, struct xpcs_qmap *qmap, struct error *err)
{
	const struct xpcs_point beam = {run->geometry.center_x, run->geometry.center_y};
	const double outer = outer_radius(run), arm = ARM_HALF_WIDTH * outer;
	struct xpcs_cut cut = run->cut;

	if (xpcs_qmap_start(qmap, run->camera.rows, run->camera.cols, run->geometry, err) < 0)
		return -1;
	if (run->occupancy == 0) {
		xpcs_mask_circle(qmap, beam, STOP_RADIUS * outer);
		xpcs_mask_rectangle(qmap, (struct xpcs_point){beam.x - arm, beam.y},
		                    (struct xpcs_point){beam.x + arm, qmap->rows});
		cut.ranges[XPCS_Q] =
			(struct xpcs_ranges){1,
		                             {{xpcs_q_at(&run->geometry, STOP_RADIUS * outer),
		                               xpcs_q_at(&run->geometry, outer)}}};
	}
	return xpcs_qmap_cut(qmap, &cut, err);
}

static double
peak(double x, double center, double width)
{
	return exp(-(x - center) * (x - center) / (width * width));
}

/* `x` is a share of the outer radius.  It falls gently, so that every bin has photons to spare. */
static double
brightness(double x)
{
	return (1 + 2 * peak(x, 0.42, 0.08) + peak(x, 0.78, 0.1)) / (1 + 12 * x * x);
}

static double
radius_at(const struct sim_run *run, double row, double col)
{
	return hypot(col - run->geometry.center_x, row - run->geometry.center_y);
}

struct sim_light *
xpcs_sim_make_light(const struct sim_run *run, const struct xpcs_qmap *qmap, struct error *err)
{
	const uint32_t pixels = qmap->rows * qmap->cols, width = run->speckle_width;
	const double outer = outer_radius(run);
	struct sim_light *light = memory_zeros(pixels, sizeof *light, err);
	double total = 0, lit = 0;

	if (light == NULL)
		return NULL;
	for (uint32_t p = 0; p < pixels; p++) {
		const uint32_t row = p / qmap->cols, col = p % qmap->cols;
		/* A speckle has the q of its middle. */
		const uint32_t top = row - row % width, left = col - col % width;
		const double middle = (width - 1) / 2.0;
		const double q =
			xpcs_q_at(&run->geometry, radius_at(run, top + middle, left + middle));
		const double phi = atan2(run->geometry.center_y - (top + middle),
		                         left + middle - run->geometry.center_x);
		const double along =
			run->flow_m_s / ANGSTROM_M * cos(phi - run->flow_phi * (M_PI / 180));

		light[p] = (struct sim_light){
			qmap->mask[p] * brightness(radius_at(run, row, col) / outer),
			run->diffusion * q * q * run->camera.period, q * along * run->camera.period,
			width > 1 ? top * qmap->cols + left + 1 : 0};
		total += light[p].photons;
		lit += qmap->mask[p];
	}
	for (uint32_t p = 0; p < pixels; p++)
		light[p].photons *= run->photons * lit / total;
	return light;
}
