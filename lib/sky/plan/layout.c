/* Choosing the grid: from a template, from options, or from the images themselves. */
#include <stdio.h>
#include <stdlib.h>

#include "base/input.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/watch.h"
#include "sky/fits/contents.h"
#include "sky/plan/request.h"
#include "sky/plan/strays.h"
#include "sky/wcs/outline.h"
#include "sky/wcs/position.h"
#include "sky/wcs/wcs_cards.h"

/* Zenithal projections first.  The others keep their reference point on the equator. */
const char *const SKY_PROJECTION_NAMES[SKY_PROJECTIONS + 1] = {
	"TAN", "SIN", "STG", "ARC", "ZEA", "AIT", "CAR", "CEA", "MER", "MOL", "PAR", "SFL", NULL};
enum { TAN = 0, AIT = 5, FIRST_EQUATORIAL = AIT };

static const double TAN_RADIUS_MAX = 60 * SKY_DEGREE;
static const double EDGE_SLACK = 1.0 / 64; /* of a pixel: what an image may stick out of the grid */

struct layout {
	struct sky_plan *plan;
	const struct sky_grid_request *request;
	struct buffer header;
	struct buffer samples; /* of struct sky_direction */
	struct sky_wcs *wcs;
	struct sky_point low, high; /* what the images span on the grid */
};

static int
read_image_header(const struct sky_name *name, struct buffer *header, struct error *err)
{
	struct sky_contents contents = {0};
	const int64_t number = sky_contents_read(&contents, name->path, err) < 0
	                               ? -1
	                               : sky_choose_hdu(&contents, name->path, name->hdu, err);

	if (number >= 0) {
		const struct sky_hdu *hdu = sky_hdu_at(&contents, number);

		buffer_append(header, hdu->header.data, hdu->header.size);
		sky_cards_set_int(header, "NAXIS1", hdu->width, NULL);
		sky_cards_set_int(header, "NAXIS2", hdu->height, NULL);
	}
	sky_contents_free(&contents);
	return number < 0 ? -1 : 0;
}

/* Montage's templates start with SIMPLE too, but are in lines. */
static int
read_template(const struct sky_name *name, struct buffer *header, struct error *err)
{
	struct input in;
	size_t offset = 0;

	if (watch_input(name->path, err) < 0 || input_open(&in, name->path, err) < 0)
		return -1;
	ssize_t seen = input_want(&in, FITS_BLOCK_BYTES, err);
	int status = seen < 0 ? -1 : 0;
	if (seen > 2 * CARD_BYTES && sky_fits_starts(input_bytes(&in), (size_t)seen) &&
	    (input_bytes(&in)[0] != 'S' || memchr(input_bytes(&in), '\n', 2 * CARD_BYTES) == NULL))
		status = read_image_header(name, header, err);
	else if (seen < 0 || (seen = input_want(&in, SKY_HEAD_BYTES_MAX, err)) < 0)
		status = -1;
	else if (sky_cards_parse(header, input_bytes(&in), (size_t)seen, &offset, err) < 0)
		status = error_at(err, "%s", name->path);
	input_close(&in);
	return status;
}

/* Make the header's WCS that of the grid. */
static int
adopt_header(struct layout *layout, const char *name, struct error *err)
{
	struct sky_grid *grid = &layout->plan->job.grid;

	free(grid->wcs);
	sky_wcs_close(layout->wcs);
	grid->wcs = NULL;
	layout->wcs = NULL;
	if (buffer_check(&layout->header, err) < 0 ||
	    (grid->wcs = sky_header_wcs(&layout->header, name, true, err)) == NULL ||
	    (layout->wcs = sky_wcs_open(grid->wcs, 0, 0, err)) == NULL)
		return error_at(err, "%s", name);
	return 0;
}

/* The meridian opposite the centre, from both sides: the rim of a map of the whole sky. */
static void
sample_rim(struct layout *layout)
{
	const double opposite = sky_cards_number(&layout->header, "CRVAL1") + 180;

	for (int latitude = -90; latitude <= 90; latitude++) {
		for (int side = -1; side <= 1; side += 2) {
			const struct sky_direction direction = sky_from_frame(
				sky_wcs_frame(layout->wcs), opposite + side * 1e-6, latitude);

			buffer_append(&layout->samples, &direction, sizeof direction);
		}
	}
}

static int
span_image(struct layout *layout, const struct sky_image *image, struct error *err)
{
	if (sky_image_sample(image, &layout->samples, err) < 0)
		return -1;
	if (image->cap.radius >= M_PI)
		sample_rim(layout);
	for (size_t i = 0; i < BUFFER_COUNT(&layout->samples, struct sky_direction); i++) {
		struct sky_point at;

		sky_wcs_to_pixels(layout->wcs,
		                  &BUFFER_ITEMS(&layout->samples, struct sky_direction)[i], 1, &at);
		if (!(fmax(fabs(at.x), fabs(at.y)) < SKY_GRID_SIDE_MAX))
			return error_set(err,
			                 "is too far from the centre of the grid for its scale and "
			                 "projection; change --center, --scale or --projection");
		layout->low =
			(struct sky_point){fmin(layout->low.x, at.x), fmin(layout->low.y, at.y)};
		layout->high =
			(struct sky_point){fmax(layout->high.x, at.x), fmax(layout->high.y, at.y)};
	}
	return 0;
}

static int
span_images(struct layout *layout, struct error *err)
{
	layout->low = layout->high = (struct sky_point){NAN, NAN};
	for (size_t i = 0; i < sky_plan_count(layout->plan); i++)
		if (span_image(layout, sky_plan_image(layout->plan, i), err) < 0)
			return error_at(err, "%s", sky_plan_image(layout->plan, i)->pixels.file);
	return 0;
}

static double
round_to_slack(double pixels)
{
	return round(pixels / EDGE_SLACK) * EDGE_SLACK;
}

/*
 * Crop to what the images span.  A template moves by whole pixels.  Any other grid starts at the
 * very edge, so that north-up images of its own scale keep their pixels.
 */
static int
fit_to_images(struct layout *layout, const char *name, struct error *err)
{
	struct sky_grid *grid = &layout->plan->job.grid;

	if (span_images(layout, err) < 0)
		return -1;
	const bool by_whole_pixels = layout->request->template != NULL;
	const double x0 = by_whole_pixels ? round(layout->low.x + EDGE_SLACK)
	                                  : round_to_slack(layout->low.x + 0.5);
	const double y0 = by_whole_pixels ? round(layout->low.y + EDGE_SLACK)
	                                  : round_to_slack(layout->low.y + 0.5);
	grid->width = int_max(llround(layout->high.x - x0 - EDGE_SLACK) + 1, 1);
	grid->height = int_max(llround(layout->high.y - y0 - EDGE_SLACK) + 1, 1);
	sky_header_crop(&layout->header, x0, y0);
	return adopt_header(layout, name, err);
}

static int
follow_template(struct layout *layout, struct error *err)
{
	const char *text = layout->request->template;
	struct sky_grid *grid = &layout->plan->job.grid;
	struct sky_name name;

	if (sky_name_parse(text, &name, err) < 0)
		return -1;
	const int status = read_template(&name, &layout->header, err);
	free(name.path);
	if (status < 0 || adopt_header(layout, text, err) < 0)
		return -1;
	if (grid->width > 0)
		return 0;
	if (sky_cards_find(&layout->header, "NAXIS1|NAXIS2") == NULL)
		return sky_refuse_strays(layout->plan, err) < 0 ? -1
		                                                : fit_to_images(layout, text, err);
	const double width = sky_cards_number(&layout->header, "NAXIS1");
	const double height = sky_cards_number(&layout->header, "NAXIS2");
	if (!(width >= 1 && width <= SKY_GRID_SIDE_MAX && height >= 1 &&
	      height <= SKY_GRID_SIDE_MAX) ||
	    width != floor(width) || height != floor(height))
		return error_set(err, "%s: NAXIS1 and NAXIS2 must be whole numbers from 1 to %d",
		                 text, SKY_GRID_SIDE_MAX);
	grid->width = (int64_t)width;
	grid->height = (int64_t)height;
	return 0;
}

/* By default the frame of the first image; but the ICRS in place of an old equinox. */
static int
choose_frame(const struct layout *layout, struct sky_frame *frame, struct error *err)
{
	enum sky_system system = (enum sky_system)layout->request->system;

	if (layout->request->system == SKY_AUTOMATIC) {
		struct sky_wcs *wcs = sky_wcs_open(sky_plan_image(layout->plan, 0)->wcs, 0, 0, err);

		if (wcs == NULL)
			return -1;
		system = sky_wcs_frame(wcs)->system;
		if (system == SKY_FK4 || system == SKY_FK4_NO_E ||
		    (system == SKY_FK5 && sky_wcs_frame(wcs)->equinox != 2000))
			system = SKY_ICRS;
		sky_wcs_close(wcs);
	}
	*frame = sky_frame_of(system, system == SKY_FK4 ? 1950 : 2000);
	return 0;
}

/* The cap round all images, and their median pixel scale in degrees. */
static int
summarize(const struct sky_plan *plan, struct sky_cap *cap, double *scale, struct error *err)
{
	const size_t count = sky_plan_count(plan);
	struct sky_direction *centers = memory_zeros(count, sizeof *centers, err);
	double *scales = centers == NULL ? NULL : memory_zeros(count, sizeof *scales, err);

	if (scales == NULL) {
		free(centers);
		return -1;
	}
	for (size_t i = 0; i < count; i++) {
		centers[i] = sky_plan_image(plan, i)->cap.center;
		scales[i] = sky_plan_image(plan, i)->pixel_scale;
	}
	*cap = (struct sky_cap){sky_mean_direction(centers, count), 0};
	for (size_t i = 0; i < count; i++)
		cap->radius = fmax(cap->radius, sky_separation(cap->center, centers[i]) +
		                                        sky_plan_image(plan, i)->cap.radius);
	*scale = sky_median(scales, count) / SKY_DEGREE;
	free(centers);
	free(scales);
	return 0;
}

static void
write_wcs(struct buffer *header, const struct sky_frame *frame, int64_t projection,
          struct sky_point center, double scale)
{
	static const char *const axes[][2] = {{"RA--", "DEC-"}, {"RA--", "DEC-"}, {"RA--", "DEC-"},
	                                      {"GLON", "GLAT"}, {"ELON", "ELAT"}, {"SLON", "SLAT"}};
	static const char *const systems[] = {"ICRS", "FK5", "FK4", NULL, "ICRS", NULL};

	for (int axis = 0; axis < 2; axis++) {
		char type[CARD_BYTES];

		snprintf(type, sizeof type, "%s-%s", axes[frame->system][axis],
		         SKY_PROJECTION_NAMES[projection]);
		sky_cards_set_text(header, axis == 0 ? "CTYPE1" : "CTYPE2", type, NULL);
		sky_cards_set_text(header, axis == 0 ? "CUNIT1" : "CUNIT2", "deg", NULL);
	}
	sky_cards_set_real(header, "CRVAL1", center.x, NULL);
	sky_cards_set_real(header, "CRVAL2", projection >= FIRST_EQUATORIAL ? 0 : center.y, NULL);
	sky_cards_set_real(header, "CRPIX1", 1, NULL);
	sky_cards_set_real(header, "CRPIX2", 1, NULL);
	sky_cards_set_real(header, "CD1_1", -scale, NULL);
	sky_cards_set_real(header, "CD1_2", 0, NULL);
	sky_cards_set_real(header, "CD2_1", 0, NULL);
	sky_cards_set_real(header, "CD2_2", scale, NULL);
	if (systems[frame->system] != NULL) {
		sky_cards_set_text(header, "RADESYS", systems[frame->system], NULL);
		sky_cards_set_real(header, "EQUINOX", frame->equinox, NULL);
	}
}

/* Put `center` at the middle of the grid, and size the grid if need be. */
static int
center_grid(struct layout *layout, struct sky_point center, struct error *err)
{
	const struct sky_direction direction =
		sky_from_frame(sky_wcs_frame(layout->wcs), center.x, center.y);
	struct sky_grid *grid = &layout->plan->job.grid;
	struct sky_point at;

	sky_wcs_to_pixels(layout->wcs, &direction, 1, &at);
	if (isnan(at.x))
		return error_misuse(err, "the projection cannot show the centre of the grid");
	if (grid->width == 0) {
		if (span_images(layout, err) < 0)
			return -1;
		grid->width = 2 * llround(fmax(layout->high.x - at.x, at.x - layout->low.x)) + 1;
		grid->height = 2 * llround(fmax(layout->high.y - at.y, at.y - layout->low.y)) + 1;
	}
	const bool zenithal = sky_cards_number(&layout->header, "CRVAL2") == center.y;
	sky_cards_set_real(&layout->header, "CRPIX1", (double)(grid->width + 1) / 2, NULL);
	sky_cards_set_real(&layout->header, "CRPIX2",
	                   (double)(grid->height + 1) / 2 - (zenithal ? 0 : at.y), NULL);
	return adopt_header(layout, "the grid", err);
}

static int
follow_options(struct layout *layout, struct error *err)
{
	const struct sky_grid_request *request = layout->request;
	struct sky_frame frame;
	struct sky_point center;
	struct sky_cap cap;
	double scale;

	if (((request->width == 0 || request->center == NULL) &&
	     sky_refuse_strays(layout->plan, err) < 0) ||
	    choose_frame(layout, &frame, err) < 0 || summarize(layout->plan, &cap, &scale, err) < 0)
		return -1;
	sky_to_frame(&frame, cap.center, &center.x, &center.y);
	if (cap.radius >= M_PI)
		center = (struct sky_point){sky_system_has_equinox(frame.system) ? 180 : 0, 0};
	if (request->center != NULL && sky_parse_position(request->center, frame.system <= SKY_FK4,
	                                                  &center.x, &center.y, err) < 0)
		return -1;
	const bool is_wide = cap.radius > TAN_RADIUS_MAX && request->width == 0;
	write_wcs(&layout->header, &frame,
	          request->projection != SKY_AUTOMATIC ? request->projection
	          : is_wide                            ? AIT
	                                               : TAN,
	          center, request->scale > 0 ? request->scale / 3600 : scale);
	if (adopt_header(layout, "the grid", err) < 0)
		return -1;
	return request->width == 0 && request->center == NULL
	               ? fit_to_images(layout, "the grid", err)
	               : center_grid(layout, center, err);
}

int
sky_lay_out(struct sky_plan *plan, const struct sky_grid_request *asked, struct error *err)
{
	struct sky_grid_request completed = *asked;
	const struct sky_grid_request *request = &completed;
	struct layout layout = {.plan = plan, .request = request};

	completed.template =
		asked->template != NULL && asked->template[0] != '\0' ? asked->template : NULL;
	completed.center = asked->center != NULL && asked->center[0] != '\0' ? asked->center : NULL;
	plan->job.grid.width = request->width;
	plan->job.grid.height = request->height;
	const int status = request->template != NULL ? follow_template(&layout, err)
	                                             : follow_options(&layout, err);
	sky_wcs_close(layout.wcs);
	buffer_free(&layout.header);
	buffer_free(&layout.samples);
	return status < 0 ? -1 : sky_grid_check(&plan->job.grid, err);
}
