/* The options that make a plan, which coadd and coadd-plan share. */
#ifndef SLUICE_SKY_OPTIONS_H
#define SLUICE_SKY_OPTIONS_H

#include <ctype.h>
#include <stdlib.h>

#include "base/list.h"
#include "common/cli.h"
#include "sky/fits/carried.h"
#include "sky/fits/fits.h"
#include "sky/plan/request.h"

/* The words that are typed, until sky_options_finish() has looked them up. */
struct sky_options {
	struct sky_request request;
	const char *projection, *frame, *sky, *kernel, *conserve, *weights, *basis, *source_noise;
	int64_t size[2], tile[2];
	bool skip_bad, interpolate, mix_noise, align, match_flux;
};

static inline int
sky_parse_sides(const char *text, void *target, struct error *err)
{
	return cli_parse_sides(text, SKY_GRID_SIDE_MAX, target, err);
}

static inline int
sky_parse_arcseconds(const char *text, void *target, struct error *err)
{
	struct quantity angle;

	if (quantity_parse_positive(text, QUANTITY_ANGLE | QUANTITY_BARE, &angle, err) < 0)
		return -1;
	*(double *)target = angle.kind == QUANTITY_BARE ? angle.value : angle.value * 3600;
	return 0;
}

static inline int
sky_parse_trim(const char *text, void *target, struct error *err)
{
	int64_t *edges = target;
	const size_t count = list_integers(text, 0, SKY_IMAGE_SIDE_MAX, edges, 4);

	if (count == 1)
		edges[1] = edges[2] = edges[3] = edges[0];
	if (count != 1 && count != 4)
		return error_set(err, "expected pixels at every edge, or LEFT,RIGHT,BOTTOM,TOP");
	return 0;
}

static inline int
sky_parse_blank(const char *text, void *target, struct error *err)
{
	double *range = target;
	const size_t count = list_numbers(text, range, 2);

	if (count == 1)
		range[1] = range[0];
	if (count == 0 || range[0] > range[1])
		return error_set(err, "expected a value, or LOW,HIGH such as -inf,0");
	return 0;
}

static inline int
sky_parse_bits(const char *text, void *target, struct error *err)
{
	char *end;
	const long long bits = strtoll(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);

	*(int64_t *)target = bits;
	if (*end != '\0' || bits < 1 || bits >= 1LL << 53)
		return error_set(err, "expected the sum of up to 53 bits, such as 5 or 0x1c");
	return 0;
}

static inline int
sky_parse_keys(const char *text, void *target, struct error *err)
{
	*(const char **)target = text;
	for (;; text++) {
		char key[CARD_KEY_BYTES + 2] = "";

		for (size_t size = 0; size <= CARD_KEY_BYTES && (isalnum((unsigned char)*text) ||
		                                                 *text == '-' || *text == '_');
		     size++)
			key[size] = (char)toupper((unsigned char)*text++);
		if (!sky_may_carry(key) || (*text != ',' && *text != '\0'))
			return error_set(err,
			                 "expected keys of up to 8 characters with commas between, "
			                 "but none of the WCS or of how pixels are stored");
		if (*text == '\0')
			return 0;
	}
}

/* clang-format off */
#define SKY_PLAN_OPTIONS(o) \
	CLI_INPUT(0, "inputs", &(o).request.table, \
	          "a table with the columns image, weight, mask, scale and zero_point"), \
	CLI_TEXT(0, "grid", "FILE", &(o).request.grid.template, \
	         "take the grid from a .head or .hdr file, or an image"), \
	CLI_TEXT(0, "center", "LON,LAT", &(o).request.grid.center, \
	         "the middle of the grid, in degrees or h:m:s,d:m:s"), \
	CLI_CUSTOM(0, "size", "WxH", sky_parse_sides, (o).size, "the size of the grid in pixels"), \
	CLI_CUSTOM(0, "scale", "ARCSEC", sky_parse_arcseconds, &(o).request.grid.scale, \
	             "the side of a pixel (default: the inputs' median)"), \
	CLI_TEXT(0, "projection", "CODE", &(o).projection, "TAN (default), SIN, ZEA, CAR, AIT ..."), \
	CLI_TEXT(0, "frame", "NAME", &(o).frame, "icrs, fk5, fk4, galactic, supergalactic or ecliptic"), \
	CLI_CUSTOM(0, "tile", "WxH", sky_parse_sides, (o).tile, "cut the result into tiles"), \
	CLI_INT(0, "overlap", &(o).request.job.grid.overlap, "pixels that tiles share (default: 0)"), \
	CLI_TEXT(0, "only", "TILES", &(o).request.only, "make only these: 1-1,2-1 or @FILE"), \
	CLI_FLAG(0, "align", &(o).align, "move each image so that its stars lie on those of the first"), \
	CLI_FLAG(0, "match-flux", &(o).match_flux, "scale each image by its stars to the first"), \
	CLI_TEXT(0, "sky", "METHOD", &(o).sky, "mesh (default), match or none"), \
	CLI_COUNT(0, "mesh", &(o).request.job.mesh, "pixels along a cell of the mesh (default: 128)"), \
	CLI_COUNT(0, "mesh-filter", &(o).request.job.filter, \
	          "cells along its median filter (default: 3)"), \
	CLI_TEXT(0, "kernel", "NAME", &(o).kernel, \
	         "lanczos3 (default), lanczos2, lanczos4, bilinear, nearest or area"), \
	CLI_POSITIVE(0, "pixfrac", "F", &(o).request.job.pixfrac, \
	             "for area: shrink each input pixel to this side (default: 1)"), \
	CLI_TEXT(0, "conserve", "WHAT", &(o).conserve, \
	         "counts, brightness or fixed (default: by BUNIT)"), \
	CLI_DOUBLE(0, "zero-point", "MAG", &(o).request.zero_point, \
	           "scale each image from its own zero point to this one"), \
	CLI_TEXT(0, "zero-point-card", "KEY", &(o).request.zero_point_card, \
	         "the card that holds it (default: MAGZP and the like)"), \
	CLI_TEXT(0, "zero-point-per", "WHAT", &(o).basis, \
	         "it is for a total of 1 in the image, or per second (default: by its card)"), \
	CLI_CUSTOM(0, "keep-cards", "KEYS", sky_parse_keys, &(o).request.keep_cards, \
	           "copy these cards too, such as TELESCOP,OBSERVER, if the inputs agree"), \
	CLI_POSITIVE(0, "multiply", "X", &(o).request.multiplier, "multiply all values by X"), \
	CLI_TEXT(0, "weights", "TYPE", &(o).weights, \
	         "maps hold weight, variance or rms; or none (default: by name)"), \
	CLI_TEXT(0, "weight-suffix", "TEXT", &(o).request.suffixes.weight, \
	         "x.fits has the map xTEXT (default: x.weight.fits and the like)"), \
	CLI_TEXT(0, "weight-extension", "NAME", &(o).request.weight_extension, \
	         "the map is this extension of the image's file"), \
	CLI_FLAG(0, "absolute-weights", &(o).request.absolute_weights, \
	         "do not scale maps to the measured noise"), \
	CLI_TEXT(0, "source-noise", "WHETHER", &(o).source_noise, \
	         "maps hold the noise of the sources: yes, no or auto (default)"), \
	CLI_TEXT(0, "mask-suffix", "TEXT", &(o).request.suffixes.mask, \
	         "x.fits has the mask xTEXT (default: x.mask.fits and the like)"), \
	CLI_TEXT(0, "mask-extension", "NAME", &(o).request.mask_extension, \
	         "the mask is this extension of the image's file; or none (default: DQ, MASK)"), \
	CLI_CUSTOM(0, "mask-bits", "N", sky_parse_bits, &(o).request.job.mask_bits, \
	           "the bits that mark a bad pixel (default: all)"), \
	CLI_CUSTOM(0, "blank", "LOW,HIGH", sky_parse_blank, (o).request.job.blank, \
	           "input values in this range are bad"), \
	CLI_CUSTOM(0, "trim", "L,R,B,T", sky_parse_trim, (o).request.job.trim, \
	           "ignore so many pixels at the edges of each input"), \
	CLI_FLAG(0, "interpolate", &(o).interpolate, "fill isolated bad pixels from their neighbours"), \
	CLI_FLAG(0, "skip-bad", &(o).skip_bad, "leave out bad inputs, with a warning"), \
	CLI_FLAG(0, "mix-filters", &(o).request.mix_filters, "stack images of different filters"), \
	CLI_FLAG(0, "mix-units", &(o).request.mix_units, "stack images of different units"), \
	CLI_FLAG(0, "mix-noise", &(o).mix_noise, "stack images whose noise differs over 20 times"), \
	CLI_FLAG(0, "restack", &(o).request.restack, "take earlier outputs as inputs")
/* clang-format on */

/* For when the plan is made already. */
static inline void
sky_options_refuse(const char *reason)
{
	struct sky_options unused;
	const struct cli_option options[] = {SKY_PLAN_OPTIONS(unused)};

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (cli_given(options[i].name))
			cli_misuse("--%s: %s", options[i].name, reason);
}

static inline void
sky_options_look_up(struct sky_options *options)
{
	static const char *const weight_types[] = {"none", "weight", "variance", "rms", NULL};
	static const char *const bases[] = {"image", "second", NULL};
	struct sky_request *request = &options->request;

	if (options->projection != NULL)
		request->grid.projection =
			cli_choose("--projection", options->projection, SKY_PROJECTION_NAMES);
	if (options->frame != NULL)
		request->grid.system = cli_choose("--frame", options->frame, SKY_SYSTEM_NAMES);
	if (options->sky != NULL)
		request->job.method = cli_choose("--sky", options->sky, SKY_METHOD_NAMES);
	if (options->kernel != NULL)
		request->job.kernel = cli_choose("--kernel", options->kernel, SKY_KERNEL_NAMES);
	if (options->conserve != NULL)
		request->conserved = (enum sky_conserved)cli_choose("--conserve", options->conserve,
		                                                    SKY_CONSERVED_NAMES);
	if (options->source_noise != NULL)
		request->job.source_noise =
			cli_choose("--source-noise", options->source_noise, SKY_SOURCE_NOISE_NAMES);
	if (options->basis != NULL)
		request->zero_point_basis = cli_choose("--zero-point-per", options->basis, bases);
	request->no_mask =
		request->mask_extension != NULL && strcmp(request->mask_extension, "none") == 0;
	if (options->weights != NULL)
		request->weight_type = cli_choose("--weights", options->weights, weight_types);
}

/* With a table of inputs, standard input is not the default operand. */
static inline struct paths
sky_options_operands(const struct sky_options *options, struct paths operands)
{
	if (options->request.table != NULL && operands.count == 1 && io_is_stdin(operands.names[0]))
		operands.count = 0;
	return operands;
}

/* Complete options->request, or die of misuse. */
static inline void
sky_options_finish(struct sky_options *options, int threads)
{
	struct sky_request *request = &options->request;
	struct sky_job *job = &request->job;

	sky_options_look_up(options);
	request->threads = threads;
	request->history = cli_history();
	request->grid.width = options->size[0];
	request->grid.height = options->size[1];
	job->grid.tile_width = options->tile[0];
	job->grid.tile_height = options->tile[1];
	job->skip_bad = options->skip_bad;
	job->interpolate = options->interpolate;
	job->mix_noise = options->mix_noise;
	job->align = options->align;
	job->match_flux = options->match_flux;
	if (cli_given("grid") && (cli_given("center") || cli_given("scale") ||
	                          cli_given("projection") || cli_given("frame")))
		cli_misuse("--grid already sets the centre, scale, projection and frame");
	if (!cli_given("tile") && (cli_given("overlap") || cli_given("only")))
		cli_misuse("--overlap and --only need --tile");
	if (job->grid.overlap > int_min(options->tile[0], options->tile[1]) / 2)
		cli_misuse("--overlap can be at most half of --tile");
	if (job->pixfrac > 1 || job->pixfrac < 0.01 ||
	    (cli_given("pixfrac") && job->kernel != SKY_AREA))
		cli_misuse("--pixfrac runs from 0.01 to 1, and needs --kernel area");
	if (job->mesh < SKY_MESH_MIN || job->mesh > SKY_IMAGE_SIDE_MAX)
		cli_misuse("--mesh runs from %d to %d", SKY_MESH_MIN, SKY_IMAGE_SIDE_MAX);
	if (job->filter > SKY_FILTER_MAX || job->filter % 2 == 0)
		cli_misuse("--mesh-filter must be odd, and at most %d", SKY_FILTER_MAX);
	if ((cli_given("weight-suffix") && cli_given("weight-extension")) ||
	    (cli_given("mask-suffix") && cli_given("mask-extension")))
		cli_misuse("a map is either a file with a suffix or an extension");
}

#endif
