/* Conjugate gradients: the system is sparse, and a survey has too many images to factor it. */
#include "sky/plan/planes.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"

enum { STEPS_MAX = 200000 };

static const double TOLERANCE = 1e-10;

struct triple {
	double v[3];
};

struct system {
	struct sky_plan *plan;
	size_t images;
	const struct sky_overlap *overlaps, *end;
	const double *stiffness;
	struct sky_plane_fit *diagonal;
	struct triple *planes, *residual, *direction, *work;
};

/* From an image's origin to the centre of an overlap. */
static struct triple
lever_of(const struct system *system, const struct sky_overlap *overlap, size_t image)
{
	const double *origin = sky_plan_image(system->plan, image)->origin;

	return (struct triple){{1, overlap->center[0] - origin[0], overlap->center[1] - origin[1]}};
}

static double
dot(const double a[3], const double b[3])
{
	return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* An image's plane, expressed about the centre of the overlap. */
static struct triple
carry_out(struct triple plane, struct triple lever)
{
	return (struct triple){{dot(plane.v, lever.v), plane.v[1], plane.v[2]}};
}

/* The transpose: add sign times a gradient about that centre to one about the image's origin. */
static void
carry_back(double to[3], const double gradient[3], struct triple lever, double sign)
{
	for (int i = 0; i < 3; i++)
		to[i] += sign * (lever.v[i] * gradient[0] + (i > 0 ? gradient[i] : 0));
}

static struct triple
weigh(const struct sky_overlap *overlap, struct triple plane)
{
	const struct sky_plane_fit *fit = &overlap->fit;

	return (struct triple){{dot(fit->normal[0], plane.v), dot(fit->normal[1], plane.v),
	                        dot(fit->normal[2], plane.v)}};
}

static void
multiply(const struct system *system, const struct triple *planes, struct triple *product)
{
	for (size_t i = 0; i < system->images; i++)
		product[i] = (struct triple){{0, system->stiffness[i] * planes[i].v[1],
		                              system->stiffness[i] * planes[i].v[2]}};
	for (const struct sky_overlap *at = system->overlaps; at < system->end; at++) {
		const struct triple lever_a = lever_of(system, at, at->a);
		const struct triple lever_b = lever_of(system, at, at->b);
		const struct triple a = carry_out(planes[at->a], lever_a);
		const struct triple b = carry_out(planes[at->b], lever_b);
		const struct triple gradient = weigh(
			at, (struct triple){{a.v[0] - b.v[0], a.v[1] - b.v[1], a.v[2] - b.v[2]}});

		carry_back(product[at->a].v, gradient.v, lever_a, 1);
		carry_back(product[at->b].v, gradient.v, lever_b, -1);
	}
}

/* An overlap's part of one image's right side, and of its block on the diagonal. */
static void
add_side(struct system *system, const struct sky_overlap *overlap, size_t image, double sign)
{
	const struct triple lever = lever_of(system, overlap, image);

	carry_back(system->residual[image].v, overlap->fit.right, lever, sign);
	for (int i = 0; i < 3; i++) {
		const struct triple unit = {{i == 0, i == 1, i == 2}};
		const struct triple gradient = weigh(overlap, carry_out(unit, lever));

		carry_back(system->diagonal[image].normal[i], gradient.v, lever, 1);
	}
}

/* Solve each image's block by itself, into `work`; returns the size of the residual by that. */
static double
precondition(struct system *system)
{
	double size = 0;

	for (size_t i = 0; i < system->images; i++) {
		memcpy(system->diagonal[i].right, system->residual[i].v, sizeof(struct triple));
		sky_plane_solve(&system->diagonal[i], system->work[i].v);
		size += dot(system->residual[i].v, system->work[i].v);
	}
	return size;
}

static void
descend(struct system *system)
{
	double size = precondition(system), old_size = INFINITY;
	const double goal = TOLERANCE * TOLERANCE * size;

	for (int step = 0; size > goal && step < STEPS_MAX; step++) {
		double curvature = 0;

		for (size_t i = 0; i < system->images; i++)
			for (int k = 0; k < 3; k++)
				system->direction[i].v[k] =
					system->work[i].v[k] +
					size / old_size * system->direction[i].v[k];
		multiply(system, system->direction, system->work);
		for (size_t i = 0; i < system->images; i++)
			curvature += dot(system->direction[i].v, system->work[i].v);
		if (!(curvature > 0))
			return;
		for (size_t i = 0; i < system->images; i++) {
			for (int k = 0; k < 3; k++) {
				system->planes[i].v[k] +=
					size / curvature * system->direction[i].v[k];
				system->residual[i].v[k] -= size / curvature * system->work[i].v[k];
			}
		}
		old_size = size;
		size = precondition(system);
	}
	if (size > goal)
		report_warning("the planes of the sky did not settle in %d steps", STEPS_MAX);
}

/* Overlaps cannot see a plane that a whole group shares, so take it out. */
static void
store_planes(struct system *system, const size_t *groups)
{
	struct triple *sums = system->work, *members = system->direction; /* count, then origins */

	memset(sums, 0, system->images * sizeof *sums);
	memset(members, 0, system->images * sizeof *members);
	for (size_t i = 0; i < system->images; i++) {
		for (int k = 0; k < 3; k++) {
			sums[groups[i]].v[k] += system->planes[i].v[k];
			members[groups[i]].v[k] +=
				k == 0 ? 1 : sky_plan_image(system->plan, i)->origin[k - 1];
		}
	}
	for (size_t i = 0; i < system->images; i++) {
		struct sky_image *image = sky_plan_image(system->plan, i);
		const double *sum = sums[groups[i]].v, *group = members[groups[i]].v;

		for (int k = 0; k < 3; k++)
			image->plane[k] = system->planes[i].v[k] - sum[k] / group[0];
		for (int k = 1; k < 3; k++)
			image->plane[0] -=
				sum[k] / group[0] * (image->origin[k - 1] - group[k] / group[0]);
	}
}

int
sky_solve_planes(struct sky_plan *plan, const struct sky_overlap *overlaps, size_t count,
                 const double *stiffness, const size_t *groups, struct error *err)
{
	const size_t images = sky_plan_count(plan);
	struct sky_plane_fit *diagonal = memory_zeros(images, sizeof *diagonal, err);
	struct triple *all = diagonal == NULL ? NULL : memory_zeros(4 * images, sizeof *all, err);

	if (all == NULL) {
		free(diagonal);
		return -1;
	}
	struct system system = {plan,
	                        images,
	                        overlaps,
	                        count > 0 ? overlaps + count : overlaps,
	                        stiffness,
	                        diagonal,
	                        all,
	                        all + images,
	                        all + 2 * images,
	                        all + 3 * images};
	for (size_t i = 0; i < images; i++)
		diagonal[i].normal[1][1] = diagonal[i].normal[2][2] = stiffness[i];
	for (size_t i = 0; i < count; i++) {
		add_side(&system, &overlaps[i], overlaps[i].a, 1);
		add_side(&system, &overlaps[i], overlaps[i].b, -1);
	}
	descend(&system);
	store_planes(&system, groups);
	free(diagonal);
	free(all);
	return 0;
}
