/* Images are matched with the first, and those that fail with others that were matched. */
#include "sky/plan/align.h"

#include <erfa.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "base/threads.h"
#include "sky/map/stars.h"
#include "sky/plan/pattern.h"
#include "sky/wcs/correction.h"
#include "sky/wcs/outline.h"

enum { TRIES_MAX = 12, FLUX_STARS_MIN = 3 };

static const double MISS_WARNED = 0.5, CORNER_ERROR_WARNED = 0.15; /* pixels */
static const double FLUX_ERROR_WARNED = 0.005;                     /* of a factor */
static const double FLUX_FLOOR = 0.005; /* what even a bright star's flux is not known to */
static const double CLIP_MEDIANS = 4;

/* A plane that touches the sky: two axes, in units of `scale` radians, and its centre. */
struct tangent {
	double axes[3][3], scale;
};

struct frame {
	const struct sky_image *image;
	const struct sky_star *stars;
	size_t count;
	struct sky_direction *directions; /* of the stars; the true ones once it is matched */
	struct sky_cap cap;               /* likewise */
	enum { WAITING, MATCHED, ANCHOR } state;
	int tries;
	bool moves;
	double matrix[3][3];
	double miss, corner_error;   /* pixels: of its stars, and of its place at its corners */
	double factor, factor_error; /* from its counts to those of the first image */
};

struct aligner {
	struct sky_plan *plan;
	struct frame *frames;
	const struct frame *anchor; /* what the waiting frames are matched with */
};

/* Without a sky the pixels are made tiny, so that the grid is as flat as the image. */
static char *
made_up_wcs(struct sky_point pixel, struct sky_point center, double degrees)
{
	char *text;

	return asprintf(&text,
	                "CTYPE1  = 'RA---TAN'\nCTYPE2  = 'DEC--TAN'\nCRVAL1  = %.12f\nCRVAL2  = "
	                "%.12f\nCRPIX1  = %.1f\nCRPIX2  = %.1f\nCDELT1  = %.12E\nCDELT2  = %.12E\n",
	                center.x, center.y, pixel.x, pixel.y, -degrees, degrees) < 0
	               ? NULL
	               : text;
}

/* An image of the reference's size is taken to be from its camera, and gets its distortion. */
static char *
lent_wcs(const struct sky_image *image, const struct sky_image *reference)
{
	const struct sky_frame icrs = sky_frame_of(SKY_ICRS, 2000);
	struct sky_point center;

	if (image == reference)
		return made_up_wcs((struct sky_point){1, 1}, (struct sky_point){180, 0},
		                   SKY_MADE_UP_ARCSECONDS / 3600);
	if (image->width == reference->width && image->height == reference->height)
		return strdup(reference->wcs);
	sky_to_frame(&icrs, reference->cap.center, &center.x, &center.y);
	return made_up_wcs(
		(struct sky_point){(double)(image->width + 1) / 2, (double)(image->height + 1) / 2},
		center, reference->pixel_scale / SKY_DEGREE);
}

int
sky_lend_wcs(struct sky_plan *plan, struct error *err)
{
	plan->job.pixel_axes = sky_plan_image(plan, 0)->wcs == NULL;
	for (size_t i = 0; i < sky_plan_count(plan); i++) {
		struct sky_image *image = sky_plan_image(plan, i);

		if (image->wcs != NULL)
			continue;
		if ((image->wcs = lent_wcs(image, sky_plan_image(plan, 0))) == NULL)
			return error_memory(err);
		if (sky_image_locate(image, err) < 0)
			return error_at(err, "%s", image->pixels.file);
	}
	return 0;
}

static struct tangent
tangent_at(struct sky_direction center, double scale)
{
	struct tangent plane = {.scale = scale};
	double other[3] = {fabs(center.r[2]) > 0.9, 0, fabs(center.r[2]) <= 0.9}, length;

	eraPn(center.r, &length, plane.axes[2]);
	eraPxp(other, plane.axes[2], plane.axes[0]);
	eraPn(plane.axes[0], &length, plane.axes[0]);
	eraPxp(plane.axes[2], plane.axes[0], plane.axes[1]);
	return plane;
}

static struct sky_spots
project(const struct frame *frame, struct tangent plane, struct sky_spot *spots)
{
	for (size_t i = 0; i < frame->count; i++) {
		double r[3];

		eraRxp(plane.axes, frame->directions[i].r, r);
		spots[i] = (struct sky_spot){r[0] / r[2] / plane.scale, r[1] / r[2] / plane.scale,
		                             frame->stars[i].position_error};
	}
	return (struct sky_spots){spots, frame->count};
}

/* The matrix of directions that does what a map between two planes does. */
static void
to_matrix(struct tangent from, const struct sky_affine *map, struct tangent to, double matrix[3][3])
{
	double between[3][3] = {[2] = {0, 0, 1}}, back[3][3];

	for (int i = 0; i < 2; i++) {
		between[i][0] = map->c[i][1] * to.scale / from.scale;
		between[i][1] = map->c[i][2] * to.scale / from.scale;
		between[i][2] = map->c[i][0] * to.scale;
	}
	eraTr(to.axes, back);
	eraRxr(between, from.axes, matrix);
	eraRxr(back, matrix, matrix);
}

/* The map that holds if the frame's WCS is right; NaN if that puts it elsewhere. */
static struct sky_affine
expected_map(const struct frame *frame, struct tangent from, const struct frame *anchor,
             struct tangent to)
{
	const double depth = eraPdp(to.axes[2], from.axes[2]) * to.scale;
	struct sky_affine map = {{{NAN}}};

	if (sky_separation(frame->cap.center, anchor->cap.center) >
	    frame->cap.radius + anchor->cap.radius)
		return map;
	for (int i = 0; i < 2; i++) {
		map.c[i][0] = eraPdp(to.axes[i], from.axes[2]) / depth;
		map.c[i][1] = eraPdp(to.axes[i], from.axes[0]) * from.scale / depth;
		map.c[i][2] = eraPdp(to.axes[i], from.axes[1]) * from.scale / depth;
	}
	return map;
}

static struct sky_direction
moved(double matrix[3][3], struct sky_direction direction)
{
	double length;

	eraRxp(matrix, direction.r, direction.r);
	eraPn(direction.r, &length, direction.r);
	return direction;
}

/* What a total of 1 in an image adds to the result, up to a factor that all images share. */
static double
worth(const struct sky_image *image, double pixel_scale)
{
	return image->scale * (image->conserved == SKY_BRIGHTNESS ? pixel_scale * pixel_scale : 1);
}

/* The weighted mean of the stars' logarithmic ratios, less those that vary or are blended. */
static bool
compare_fluxes(struct frame *frame, const struct frame *anchor, const struct buffer *pairs)
{
	double ratios[SKY_STARS_MAX] = {0}, errors[SKY_STARS_MAX] = {0}, work[SKY_STARS_MAX];
	double sum = 0, weights = 0;
	size_t count = 0;

	for (size_t i = 0; i < BUFFER_COUNT(pairs, struct sky_pair); i++) {
		const struct sky_pair pair = BUFFER_ITEMS(pairs, struct sky_pair)[i];
		const struct sky_star a = frame->stars[pair.from], b = anchor->stars[pair.to];

		work[count] = ratios[count] = log(b.flux / a.flux);
		errors[count] =
			hypot(hypot(a.flux_error / a.flux, b.flux_error / b.flux), FLUX_FLOOR);
		if (errors[count] < 0.1)
			count++;
	}
	if (count < FLUX_STARS_MIN)
		return false;
	const double median = sky_median(work, count);
	for (size_t i = 0; i < count; i++)
		work[i] = fabs(ratios[i] - median) / errors[i];
	const double scatter = fmax(sky_median(work, count), 0.5);
	for (size_t i = 0; i < count; i++) {
		const double weight = fabs(ratios[i] - median) <= CLIP_MEDIANS * scatter * errors[i]
		                              ? 1 / (errors[i] * errors[i])
		                              : 0;

		sum += weight * ratios[i];
		weights += weight;
	}
	frame->factor = anchor->factor * exp(sum / weights);
	frame->factor_error = hypot(anchor->factor_error, 1.48 * scatter / sqrt(weights));
	return true;
}

/* An error of the angle grows with the distance from the stars that fixed it. */
static double
corner_error(const struct frame *frame, struct sky_spots own, const struct sky_pattern *pattern)
{
	const size_t count = BUFFER_COUNT(&pattern->pairs, struct sky_pair);
	double x = 0, y = 0, squares = 0;

	for (size_t i = 0; i < count; i++) {
		const struct sky_spot spot =
			own.at[BUFFER_ITEMS(&pattern->pairs, struct sky_pair)[i].from];

		x += spot.x / (double)count;
		y += spot.y / (double)count;
		squares += (spot.x * spot.x + spot.y * spot.y) / (double)count;
	}
	const double reach = hypot(x, y) + frame->cap.radius / frame->image->pixel_scale;
	return pattern->miss *
	       sqrt((1 + reach * reach / (squares - x * x - y * y)) / (double)count);
}

/* The second fit is on the plane at the frame's true centre, where a turned camera is linear. */
static void
fit_matrix(struct frame *frame, struct tangent from, struct sky_spots own,
           const struct frame *anchor, struct tangent to, struct sky_spot *room,
           struct sky_pattern *pattern)
{
	to_matrix(from, &pattern->map, to, frame->matrix);
	to = tangent_at(moved(frame->matrix, frame->cap.center), to.scale);
	sky_refit_pattern(own, project(anchor, to, room), pattern);
	to_matrix(from, &pattern->map, to, frame->matrix);
	frame->miss = pattern->miss;
	frame->corner_error = hypot(anchor->corner_error, corner_error(frame, own, pattern));
}

static void
settle(struct frame *frame)
{
	for (size_t i = 0; i < frame->count; i++)
		frame->directions[i] = moved(frame->matrix, frame->directions[i]);
	frame->cap.center = moved(frame->matrix, frame->cap.center);
	frame->moves = true;
	frame->state = MATCHED;
}

/* The side of a frame's pixel on the sky, as its matrix has corrected it. */
static double
true_scale(const struct frame *frame)
{
	double matrix[3][3], cross[3], center[3], image[3];

	if (!frame->moves)
		return frame->image->pixel_scale;
	memcpy(matrix, frame->matrix, sizeof matrix);
	memcpy(center, frame->image->cap.center.r, sizeof center);
	eraPxp(matrix[1], matrix[2], cross);
	eraRxp(matrix, center, image);
	return frame->image->pixel_scale *
	       sqrt(fabs(eraPdp(matrix[0], cross)) / pow(eraPm(image), 3));
}

static int
match_frame(void *context, size_t index, int worker, struct error *err)
{
	const struct aligner *aligner = context;
	const struct frame *anchor = aligner->anchor;
	struct frame *frame = &aligner->frames[index];
	struct sky_spot own[SKY_STARS_MAX], others[SKY_STARS_MAX];

	(void)worker;
	if (frame->state != WAITING)
		return 0;
	const struct tangent from = tangent_at(frame->cap.center, frame->image->pixel_scale);
	const struct tangent to = tangent_at(anchor->cap.center, true_scale(anchor));
	struct sky_pattern pattern = {.map = expected_map(frame, from, anchor, to)};
	const bool is_first = anchor == aligner->frames;
	if (!is_first && (isnan(pattern.map.c[0][0]) || ++frame->tries > TRIES_MAX))
		return 0;
	const struct sky_spots spots = project(frame, from, own);
	const int status =
		sky_find_pattern(spots, project(anchor, to, others), is_first, &pattern, err);
	if (status > 0 &&
	    (!aligner->plan->job.match_flux || compare_fluxes(frame, anchor, &pattern.pairs))) {
		fit_matrix(frame, from, spots, anchor, to, others, &pattern);
		settle(frame);
	}
	buffer_free(&pattern.pairs);
	return status < 0 ? -1 : 0;
}

/* Other detectors of the first exposure may share no star with it; they are taken as they are. */
static void
accept_siblings(struct aligner *aligner)
{
	const struct sky_image *first = aligner->frames->image;

	for (size_t i = 1; !aligner->plan->job.pixel_axes && i < sky_plan_count(aligner->plan);
	     i++) {
		struct frame *frame = &aligner->frames[i];

		if (frame->state == WAITING &&
		    strcmp(frame->image->pixels.file, first->pixels.file) == 0 &&
		    sky_separation(frame->cap.center, first->cap.center) > first->cap.radius / 2) {
			frame->factor = worth(frame->image, frame->image->pixel_scale) /
			                worth(first, first->pixel_scale);
			frame->state = MATCHED;
		}
	}
}

static struct frame *
next_anchor(const struct aligner *aligner)
{
	struct frame *found = NULL;
	bool any_waiting = false;

	for (struct frame *at = aligner->frames;
	     at < aligner->frames + sky_plan_count(aligner->plan); at++) {
		any_waiting |= at->state == WAITING;
		found = found == NULL && at->state == MATCHED ? at : found;
	}
	return any_waiting ? found : NULL;
}

static int
match_all(struct aligner *aligner, int threads, struct error *err)
{
	aligner->frames->state = MATCHED;
	for (struct frame *anchor; (anchor = next_anchor(aligner)) != NULL;) {
		anchor->state = ANCHOR;
		aligner->anchor = anchor;
		if (threads_for(threads, sky_plan_count(aligner->plan), match_frame, aligner, err) <
		    0)
			return -1;
		if (anchor == aligner->frames)
			accept_siblings(aligner);
	}
	return 0;
}

static int
correct(const struct aligner *aligner, const struct frame *frame, struct sky_image *image,
        struct error *err)
{
	const struct sky_job *job = &aligner->plan->job;
	const struct sky_image *first = aligner->frames->image;

	if (job->align && frame->miss > MISS_WARNED)
		report_warning("%s[%" PRId64
		               "]: its stars still miss by %.2f pixels; it may be distorted",
		               image->pixels.file, image->pixels.hdu, frame->miss);
	else if (job->align && frame->corner_error > CORNER_ERROR_WARNED)
		report_warning("%s[%" PRId64
		               "]: its stars give the place of its corners only to %.2f pixels",
		               image->pixels.file, image->pixels.hdu, frame->corner_error);
	if (job->match_flux && frame->factor_error > FLUX_ERROR_WARNED)
		report_warning("%s[%" PRId64 "]: its stars give its flux scale only to %.1f%%",
		               image->pixels.file, image->pixels.hdu, 100 * frame->factor_error);
	if (job->align && frame->moves &&
	    (sky_wcs_add_matrix(&image->wcs, (const double *)frame->matrix, err) < 0 ||
	     sky_image_locate(image, err) < 0))
		return error_at(err, "%s", image->pixels.file);
	if (job->match_flux)
		image->scale *= frame->factor * worth(first, first->pixel_scale) /
		                worth(image, image->pixel_scale);
	return 0;
}

static int
apply(const struct aligner *aligner, bool *dropped, struct error *err)
{
	struct sky_plan *plan = aligner->plan;

	for (size_t i = 0; i < sky_plan_count(plan); i++) {
		const struct frame *frame = &aligner->frames[i];
		const struct sky_part *part = &frame->image->pixels;

		dropped[i] = frame->state == WAITING;
		if (!dropped[i] && correct(aligner, frame, sky_plan_image(plan, i), err) < 0)
			return -1;
		if (!dropped[i])
			continue;
		error_set(
			err,
			"%s[%" PRId64
			"]: its %zu stars cannot be matched with the %zu of %s, the first image%s",
			part->file, part->hdu, frame->count, aligner->frames->count,
			aligner->frames->image->pixels.file,
			plan->job.skip_bad ? "" : "; leave it out, or give --skip-bad");
		if (!plan->job.skip_bad)
			return -1;
		report_warning("skipped: %s", err->text);
	}
	return sky_plan_drop(plan, dropped, err);
}

static int
load_frame(struct frame *frame, const struct sky_image *image, const struct buffer *stars,
           struct error *err)
{
	*frame = (struct frame){.image = image,
	                        .stars = BUFFER_ITEMS(stars, struct sky_star),
	                        .count = BUFFER_COUNT(stars, struct sky_star),
	                        .cap = image->cap,
	                        .factor = 1};
	frame->directions = memory_zeros(frame->count, sizeof *frame->directions, err);
	struct sky_wcs *wcs = frame->directions == NULL
	                              ? NULL
	                              : sky_wcs_open(image->wcs, image->width, image->height, err);
	if (wcs == NULL)
		return -1;
	for (size_t i = 0; i < frame->count; i++)
		sky_wcs_to_sky(wcs, &(struct sky_point){frame->stars[i].x, frame->stars[i].y}, 1,
		               &frame->directions[i]);
	sky_wcs_close(wcs);
	return 0;
}

int
sky_align(struct sky_plan *plan, const struct buffer *stars, int threads, struct error *err)
{
	const size_t count = sky_plan_count(plan);
	struct aligner aligner = {plan, memory_zeros(count, sizeof *aligner.frames, err), NULL};
	bool *dropped = aligner.frames == NULL ? NULL : memory_zeros(count, sizeof *dropped, err);
	int status = dropped == NULL ? -1 : 0;

	for (size_t i = 0; status == 0 && i < count; i++)
		status = load_frame(&aligner.frames[i], sky_plan_image(plan, i), &stars[i], err);
	if (status == 0)
		status = match_all(&aligner, threads, err) < 0 ? -1 : apply(&aligner, dropped, err);
	for (size_t i = 0; aligner.frames != NULL && i < count; i++)
		free(aligner.frames[i].directions);
	free(aligner.frames);
	free(dropped);
	return status;
}
