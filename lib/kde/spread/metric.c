#include "kde/spread/metric.h"

/* Covers the rounding in a limit that must not fall short. */
static const double MARGIN = 1 + 1e-9;

struct kde_metric
kde_metric_reaching(struct kde_metric metric, double reach)
{
	metric.reach = reach;
	metric.radius = kde_arc_of(&metric, reach).chord;
	return metric;
}

struct kde_metric
kde_metric_in(bool sphere, double cell, double radius)
{
	const struct kde_metric metric = {sphere ? cell * KDE_RADIANS : 0,
	                                  sphere ? 360 / cell : INFINITY};

	return kde_metric_reaching(metric, radius / cell);
}

struct kde_metric
kde_metric_of(const struct kde_spec *spec)
{
	struct kde_metric metric =
		kde_metric_in(kde_on_sphere(spec), spec->grid.cell, spec->radius);

	if (kde_on_sphere(spec))
		metric.latitude = raster_y(&spec->grid, 0) * KDE_RADIANS;
	return metric;
}

struct kde_frame
kde_frame_at(const struct kde_metric *metric, double x, double y)
{
	const double latitude = metric->latitude - y * metric->step;

	return (struct kde_frame){x, y, cos(latitude), sin(latitude)};
}

double
kde_reach_across(const struct kde_metric *metric, double top, double bottom)
{
	if (metric->step == 0)
		return metric->reach;
	const double latitude = fmax(fabs(metric->latitude - top * metric->step),
	                             fabs(metric->latitude - bottom * metric->step));
	const double angle = metric->reach * metric->step;
	if ((latitude + angle) * MARGIN >= M_PI / 2)
		return INFINITY;
	return asin(fmin(1, sin(angle) / cos(latitude))) / metric->step * MARGIN;
}

double
kde_block_spread(const struct kde_metric *metric, double side, double cosine)
{
	const double widest = fmin(1, cosine + side / 2 * metric->step);

	return side / 2 * sqrt(1 + widest * widest) * MARGIN + 1e-9;
}
