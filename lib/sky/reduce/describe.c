#include "sky/reduce/describe.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sky/fits/contents.h"
#include "sky/plan/align.h"
#include "sky/wcs/wcs_cards.h"

static const struct {
	const char *name, *comment;
	bool is_count;
} PLANES[SKY_PLANES] = {[SKY_WEIGHTS] = {"WEIGHT", "inverse variance of the background", false},
                        [SKY_DEPTHS] = {"DEPTH", "inputs used", true},
                        [SKY_VARIANCES] = {"VARIANCE", "with the noise of the sources", false},
                        [SKY_CLIPPED_COUNTS] = {"CLIPPED", "inputs rejected", true}};

int
sky_plane_bytes(const struct sky_job *job, enum sky_plane plane)
{
	return PLANES[plane].is_count && job->images <= INT16_MAX ? 2 : 4;
}

static void
add_shape(struct buffer *header, const struct sky_job *job, struct sky_box box,
          enum sky_plane plane, bool is_primary)
{
	if (is_primary)
		sky_cards_set_true(header, "SIMPLE");
	else
		sky_cards_set_text(header, "XTENSION", "IMAGE", NULL);
	sky_cards_set_int(header, "BITPIX",
	                  PLANES[plane].is_count ? 8 * sky_plane_bytes(job, plane) : -32, NULL);
	sky_cards_set_int(header, "NAXIS", 2, NULL);
	sky_cards_set_int(header, "NAXIS1", box.x1 - box.x0, NULL);
	sky_cards_set_int(header, "NAXIS2", box.y1 - box.y0, NULL);
	if (is_primary) {
		sky_cards_set_true(header, "EXTEND");
		sky_cards_set_text(header, "CREATOR", SKY_CREATOR " " SLUICE_VERSION, NULL);
	} else {
		sky_cards_set_int(header, "PCOUNT", 0, NULL);
		sky_cards_set_int(header, "GCOUNT", 1, NULL);
	}
	if (plane != SKY_VALUES)
		sky_cards_set_text(header, "EXTNAME", PLANES[plane].name, PLANES[plane].comment);
}

/* Parsing has moved the values to the left; convention has numbers on the right. */
static void
add_parsed(struct buffer *header, const char *card)
{
	char key[CARD_KEY_BYTES + 1], text[CARD_BYTES];

	sky_card_key(card, key);
	sky_card_text(card, text);
	if (strchr(text, '.') != NULL && memchr(card, '\'', CARD_BYTES) == NULL &&
	    !isnan(sky_card_number(card)))
		sky_cards_set_real(header, key, sky_card_number(card), NULL);
	else
		buffer_append(header, card, CARD_BYTES);
}

/* Where the place on the sky is made up, the axes count the pixels of the first image. */
static void
use_pixel_axes(struct buffer *wcs)
{
	const double per_degree = 3600 / SKY_MADE_UP_ARCSECONDS;
	const double step = round(1e9 * per_degree * sky_cards_number(wcs, "CD2_2")) / 1e9;
	const double x = 1 + (180 - sky_cards_number(wcs, "CRVAL1")) * per_degree;
	const double y = 1 + sky_cards_number(wcs, "CRVAL2") * per_degree;

	sky_cards_remove(wcs, "CTYPE#|CUNIT#|CD#_#|RADESYS|EQUINOX");
	for (int axis = 0; axis < 2; axis++) {
		sky_cards_set_text(wcs, axis == 0 ? "CTYPE1" : "CTYPE2", "PIXEL", NULL);
		sky_cards_set_real(wcs, axis == 0 ? "CRVAL1" : "CRVAL2", axis == 0 ? x : y, NULL);
		sky_cards_set_real(wcs, axis == 0 ? "CDELT1" : "CDELT2", step, NULL);
	}
}

static int
add_wcs(struct buffer *header, const struct sky_job *job, struct sky_box box, struct error *err)
{
	struct buffer wcs = {0};
	size_t offset = 0;
	const int status =
		sky_cards_parse(&wcs, job->grid.wcs, strlen(job->grid.wcs), &offset, err);

	sky_header_crop(&wcs, (double)box.x0, (double)box.y0);
	if (job->pixel_axes)
		use_pixel_axes(&wcs);
	for (size_t i = 0; i < cards_count(&wcs); i++)
		add_parsed(header, cards_at(&wcs, i));
	buffer_free(&wcs);
	return status < 0 ? -1 : 0;
}

/* The cards of the inputs never replace our own.  A sum or a chi image is on another scale. */
static int
add_carried(struct buffer *header, const struct sky_provenance *provenance, struct error *err)
{
	const char *text = provenance->job->cards != NULL ? provenance->job->cards : "";
	const int64_t statistic = provenance->rule->statistic;
	struct buffer cards = {0};
	size_t offset = 0;
	const int status = sky_cards_parse(&cards, text, strlen(text), &offset, err);

	if (statistic == SKY_SUM || statistic >= SKY_CHI_SQUARE)
		sky_cards_remove(&cards, "PHOTFLAM");
	for (size_t i = 0; i < cards_count(&cards); i++) {
		char key[CARD_KEY_BYTES + 1];

		sky_card_key(cards_at(&cards, i), key);
		if (sky_cards_find(header, key) == NULL)
			add_parsed(header, cards_at(&cards, i));
	}
	buffer_free(&cards);
	return status < 0 ? -1 : 0;
}

static bool
is_in(const struct sky_entry *entry, struct sky_box box)
{
	return entry->state == SKY_USED && sky_boxes_overlap(entry->box, box);
}

/* Where an input's box starts or ends, along x, and the rows of blocks that it spans. */
struct edge {
	int64_t x, change, first_row, end_row;
};

static int
compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return a->x != b->x ? (a->x < b->x ? -1 : 1) : (int)(a->change - b->change);
}

static struct sky_box
sweep(struct edge *edges, size_t count, int64_t *depths, int64_t y0)
{
	struct sky_box deepest = {0};
	int64_t most = 0;

	qsort(edges, count, sizeof *edges, compare_edges);
	for (const struct edge *edge = edges; edge < edges + count; edge++) {
		for (int64_t row = edge->first_row; row < edge->end_row; row++) {
			const int64_t y = y0 + row * SKY_BLOCK;

			depths[row] += edge->change;
			if (depths[row] > most)
				deepest = (struct sky_box){edge->x, y, edge->x + 1, y + SKY_BLOCK};
			most = int_max(most, depths[row]);
		}
	}
	return deepest;
}

/* A place within `box` where the most inputs' boxes overlap. */
static int
find_deepest(const struct sky_input_stats *inputs, struct sky_box box, struct sky_box *deepest,
             struct error *err)
{
	const int64_t y0 = box.y0 / SKY_BLOCK * SKY_BLOCK;
	int64_t *depths =
		memory_zeros((size_t)((box.y1 - y0) / SKY_BLOCK + 1), sizeof *depths, err);
	struct edge *edges =
		depths == NULL ? NULL : memory_zeros(2 * inputs->count, sizeof *edges, err);
	size_t count = 0;

	for (size_t i = 0; edges != NULL && i < inputs->count; i++) {
		const struct sky_box part = sky_box_meet(inputs->entries[i].box, box);
		const int64_t first = (part.y0 - y0) / SKY_BLOCK,
			      end = (part.y1 - 1 - y0) / SKY_BLOCK + 1;

		if (!is_in(&inputs->entries[i], box))
			continue;
		edges[count++] = (struct edge){part.x0, 1, first, end};
		edges[count++] = (struct edge){part.x1, -1, first, end};
	}
	if (edges != NULL)
		*deepest = sweep(edges, count, depths, y0);
	free(depths);
	free(edges);
	return edges == NULL ? -1 : 0;
}

static void
set_if_known(struct buffer *header, const char *key, double value, const char *comment)
{
	if (isfinite(value))
		sky_cards_set_real(header, key, value, comment);
}

static void
add_depth(struct buffer *header, const struct sky_provenance *provenance, struct sky_box deepest)
{
	const int64_t statistic = provenance->rule->statistic;
	const struct sky_input_stats *inputs = provenance->inputs;
	double exposure = 0, count = 0, weights = 0, noise = 0;

	for (const struct sky_entry *at = inputs->entries; at < inputs->entries + inputs->count;
	     at++) {
		if (!is_in(at, deepest))
			continue;
		const double weight = statistic == SKY_WEIGHTED || statistic == SKY_CLIPPED
		                              ? 1 / at->variance
		                              : 1;
		count++;
		exposure += at->exposure;
		weights += weight;
		noise += weight * weight / at->gain;
	}
	const double loss = statistic == SKY_SUM || statistic == SKY_MIN || statistic == SKY_MAX
	                            ? count
	                    : statistic == SKY_MEDIAN && count > 2 ? M_PI / 2
	                                                           : 1;
	const double gain = weights * weights / noise / loss;
	sky_cards_set_real(header, "EXPTIME", isfinite(exposure) ? exposure : 0,
	                   "[s] at the deepest place; 0 if unknown");
	sky_cards_set_real(header, "GAIN", isfinite(gain) && statistic < SKY_CHI_SQUARE ? gain : 0,
	                   "electrons per unit there; 0 if unknown");
}

static void
add_photometry(struct buffer *header, const struct sky_provenance *provenance, struct sky_box box)
{
	const struct sky_job *job = provenance->job;
	const struct sky_input_stats *inputs = provenance->inputs;
	double date = NAN, saturation = NAN;
	int64_t count = 0;

	for (const struct sky_entry *at = inputs->entries; at < inputs->entries + inputs->count;
	     at++) {
		if (!is_in(at, box))
			continue;
		count++;
		date = fmin(date, at->date);
		saturation = fmin(saturation, at->saturation);
	}
	if (job->object[0] != '\0')
		sky_cards_set_text(header, "OBJECT", job->object, NULL);
	if (job->band[0] != '\0')
		sky_cards_set_text(header, "FILTER", job->band, NULL);
	if (provenance->rule->statistic < SKY_CHI_SQUARE && job->unit[0] != '\0')
		sky_cards_set_text(header, "BUNIT", job->unit, NULL);
	if (provenance->rule->statistic < SKY_CHI_SQUARE &&
	    provenance->rule->statistic != SKY_SUM) {
		set_if_known(header, "MAGZP", job->zero_point, "magnitude of a total of 1");
		set_if_known(header, "SATURATE", saturation, "the least among the inputs");
	}
	set_if_known(header, "MJD-OBS", date, "of the earliest input");
	sky_cards_set_int(header, "NCOMBINE", count, "inputs");
}

static void
spell_rule(const struct sky_rule *rule, struct buffer *command)
{
	buffer_printf(command, "coadd --combine %s", SKY_STATISTIC_NAMES[rule->statistic]);
	if (rule->statistic == SKY_CLIPPED)
		buffer_printf(command, " --clip-sigma %g --clip-fraction %g --clip-gradient %g",
		              rule->clip_sigma, rule->clip_fraction, rule->clip_gradient);
}

static void
add_methods(struct buffer *header, const struct sky_provenance *provenance, struct sky_box box)
{
	const struct sky_job *job = provenance->job;
	const struct sky_input_stats *inputs = provenance->inputs;
	struct buffer line = {0};

	sky_cards_set_text(header, "SKYTYPE", SKY_METHOD_NAMES[job->method], "--sky");
	sky_cards_set_text(header, "RESAMPT", SKY_KERNEL_NAMES[job->kernel], "--kernel");
	sky_cards_set_text(header, "COMBINET", SKY_STATISTIC_NAMES[provenance->rule->statistic],
	                   "--combine");
	if (provenance->incomplete)
		sky_cards_set_true(header, "INCOMPL");
	sky_cards_add_history(header, job->history);
	if (provenance->was_combined)
		spell_rule(provenance->rule, &line);
	sky_cards_add_history(header, buffer_string(&line));
	sky_cards_add_history(header, provenance->history);
	for (const struct sky_entry *at = inputs->entries; at < inputs->entries + inputs->count;
	     at++) {
		if (!is_in(at, box))
			continue;
		line.size = 0;
		buffer_printf(&line, "input %s[%" PRId64 "]", sky_base_name(at->file), at->hdu);
		sky_cards_add_history(header, buffer_string(&line));
	}
	header->failed |= line.failed;
	buffer_free(&line);
}

int
sky_describe(const struct sky_provenance *provenance, struct sky_box box, enum sky_plane plane,
             bool is_primary, struct buffer *header, struct error *err)
{
	struct sky_box deepest = {0};

	header->size = 0;
	add_shape(header, provenance->job, box, plane, is_primary);
	if (add_wcs(header, provenance->job, box, err) < 0)
		return -1;
	if (plane == SKY_VALUES) {
		if (find_deepest(provenance->inputs, box, &deepest, err) < 0)
			return -1;
		add_photometry(header, provenance, box);
		add_depth(header, provenance, deepest);
		add_methods(header, provenance, box);
		if (add_carried(header, provenance, err) < 0)
			return -1;
	}
	sky_cards_finish(header);
	return buffer_check(header, err);
}
