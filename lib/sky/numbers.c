#include "sky/numbers.h"

#include <stdlib.h>

struct sky_box
sky_box_join(struct sky_box a, struct sky_box b)
{
	if (sky_box_is_empty(a) || sky_box_is_empty(b))
		return sky_box_is_empty(a) ? b : a;
	return (struct sky_box){int_min(a.x0, b.x0), int_min(a.y0, b.y0), int_max(a.x1, b.x1),
	                        int_max(a.y1, b.y1)};
}

static int
compare_doubles(const void *left, const void *right)
{
	const double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

double
sky_median(double *values, size_t count)
{
	if (count == 0)
		return NAN;
	qsort(values, count, sizeof *values, compare_doubles);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

void
sky_plane_add_weighted(struct sky_plane_fit *fit, double x, double y, double value, double weight)
{
	const double term[3] = {1, x, y};

	for (int i = 0; i < 3; i++) {
		fit->right[i] += weight * term[i] * value;
		for (int j = 0; j < 3; j++)
			fit->normal[i][j] += weight * term[i] * term[j];
	}
}

void
sky_plane_solve(const struct sky_plane_fit *fit, double plane[3])
{
	struct sky_plane_fit reduced = *fit;
	bool known[3];

	for (int i = 0; i < 3; i++) {
		known[i] = reduced.normal[i][i] > 1e-12 * fit->normal[i][i];
		for (int row = i + 1; known[i] && row < 3; row++) {
			const double factor = reduced.normal[row][i] / reduced.normal[i][i];

			reduced.right[row] -= factor * reduced.right[i];
			for (int j = 0; j < 3; j++)
				reduced.normal[row][j] -= factor * reduced.normal[i][j];
		}
	}
	for (int i = 2; i >= 0; i--) {
		double rest = reduced.right[i];

		for (int j = i + 1; j < 3; j++)
			rest -= reduced.normal[i][j] * plane[j];
		plane[i] = known[i] ? rest / reduced.normal[i][i] : 0;
	}
}
