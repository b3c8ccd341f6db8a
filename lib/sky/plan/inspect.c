#include "sky/plan/inspect.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/report.h"
#include "base/watch.h"
#include "sky/fits/contents.h"
#include "sky/wcs/correction.h"
#include "sky/wcs/outline.h"
#include "sky/wcs/wcs_cards.h"

/* A file, or with `extension` the image's own, that holds weights or a mask. */
struct companion {
	char *path;
	const char *extension;
	char own[CARD_BYTES]; /* that extension, if the file and not the user has named it */
	int64_t hdu;          /* one that the user has picked, or SKY_EVERY_HDU */
	enum sky_map_type type;
	int64_t fingerprint;
	struct sky_contents contents;
};

struct inspection {
	const struct sky_request *request;
	struct sky_name name;
	struct sky_contents contents;
	int64_t fingerprint;
	bool is_coadd;
	struct companion weights, mask;
};

/* Block k of a .head file goes with the k-th image; a lone block, with the image picked. */
static int
apply_blocks(struct inspection *file, const struct buffer *text, struct error *err)
{
	const struct sky_contents *contents = &file->contents;
	const int64_t images = sky_count_sky(contents, sky_hdu_count(contents));
	struct buffer block = {0};
	int64_t blocks = 0;
	int status;

	for (size_t at = 0;
	     (status = sky_cards_parse(&block, text->data, text->size, &at, err)) > 0;)
		blocks++;
	const bool lone = blocks == 1 && file->name.hdu != SKY_EVERY_HDU;
	if (status == 0 && blocks != images && !lone)
		status = error_set(err,
		                   "has %" PRId64 " headers, each closed by END, for the %" PRId64
		                   " images of %s",
		                   blocks, images, file->name.path);
	size_t at = 0;
	for (int64_t number = 0; status >= 0 && number < sky_hdu_count(contents); number++) {
		if (lone ? number != file->name.hdu : !sky_hdu_is_sky(contents, number))
			continue;
		status = sky_cards_parse(&block, text->data, text->size, &at, err);
		sky_cards_remove(&block, "NAXIS*|EXTNAME");
		sky_header_override(&sky_hdu_at(contents, number)->header, &block);
	}
	buffer_free(&block);
	return status;
}

static int
apply_head(struct inspection *file, struct error *err)
{
	struct buffer path = {0}, text = {0};
	int status = sky_read_head(file->name.path, &path, &text, err);

	if (status == 0 && path.size > 0 && apply_blocks(file, &text, err) < 0)
		status = error_at(err, "%s", path.data);
	buffer_free(&path);
	buffer_free(&text);
	return status;
}

static enum sky_map_type
type_of_extension(const struct sky_contents *contents, const char *name)
{
	for (int64_t number = 0; number < sky_hdu_count(contents); number++) {
		const struct sky_hdu *hdu = sky_hdu_at(contents, number);

		if (sky_hdu_is_named(hdu, name) && sky_hdu_map_type(hdu) != SKY_NO_MAP &&
		    sky_hdu_map_type(hdu) != SKY_MASK_MAP)
			return sky_hdu_map_type(hdu);
	}
	return sky_map_type_by_label(name);
}

static int
use_extension(const struct inspection *file, struct companion *map, const char *extension,
              struct error *err)
{
	map->extension = extension;
	map->type = type_of_extension(&file->contents, extension);
	map->fingerprint = file->fingerprint;
	return (map->path = strdup(file->name.path)) == NULL ? error_memory(err) : 0;
}

/* Whether the HDUs of this name have the shapes of the images, one for one. */
static bool
fits_every_image(const struct sky_contents *contents, const char *name)
{
	int64_t image = 0, maps = 0;

	for (int64_t number = 0; number < sky_hdu_count(contents); number++) {
		const struct sky_hdu *map = sky_hdu_at(contents, number);

		if (map->width == 0 || !sky_hdu_is_named(map, name))
			continue;
		while (image < sky_hdu_count(contents) && !sky_hdu_is_sky(contents, image))
			image++;
		if (image == sky_hdu_count(contents) || map->planes != 1 ||
		    map->width != sky_hdu_at(contents, image)->width ||
		    map->height != sky_hdu_at(contents, image)->height)
			return false;
		image++;
		maps++;
	}
	return maps == sky_count_sky(contents, sky_hdu_count(contents));
}

/* Take an extension that says it is such a map: weights before variances before errors. */
static int
use_own_extension(const struct inspection *file, struct companion *map, struct error *err)
{
	const struct sky_contents *contents = &file->contents;
	enum sky_map_type best = SKY_NO_MAP;

	if (file->name.hdu != SKY_EVERY_HDU && !sky_hdu_is_sky(contents, file->name.hdu))
		return 0;
	for (int64_t number = 0; number < sky_hdu_count(contents); number++) {
		const struct sky_hdu *hdu = sky_hdu_at(contents, number);
		const enum sky_map_type type =
			hdu->is_sky || hdu->width == 0 ? SKY_NO_MAP : sky_hdu_map_type(hdu);
		char name[CARD_BYTES];

		if (type == SKY_NO_MAP || (type == SKY_MASK_MAP) != (map == &file->mask) ||
		    (best != SKY_NO_MAP && type >= best))
			continue;
		sky_cards_text(&hdu->header, "EXTNAME", name);
		if (name[0] != '\0' && fits_every_image(contents, name)) {
			memcpy(map->own, name, sizeof name);
			best = type;
		}
	}
	return best == SKY_NO_MAP ? 0 : use_extension(file, map, map->own, err);
}

static int
read_map(struct companion *map, struct error *err)
{
	return sky_contents_read(&map->contents, map->path, err) < 0
	               ? -1
	               : sky_fingerprint(map->path, &map->fingerprint, err);
}

/* What a map holds is taken from its headers, or else from its name. */
static int
use_listed(struct companion *map, const char *text, struct error *err)
{
	struct sky_name name;
	size_t stem;

	if (sky_name_parse(text, &name, err) < 0)
		return -1;
	map->path = name.path;
	map->hdu = name.hdu;
	if (watch_input(map->path, err) < 0 || read_map(map, err) < 0 ||
	    (name.hdu != SKY_EVERY_HDU &&
	     sky_choose_hdu(&map->contents, name.path, name.hdu, err) < 0))
		return -1;
	const int guesses[] = {
		(int)(name.hdu == SKY_EVERY_HDU
	                      ? sky_file_map_type(&map->contents)
	                      : sky_hdu_map_type(sky_hdu_at(&map->contents, name.hdu))),
		sky_survey_map_type(name.path),
		(int)sky_map_type_of(name.path, (struct sky_suffixes){0}, &stem),
		(int)sky_map_type_by_label(sky_may_be_map(name.path, &stem) ? name.path + stem
	                                                                    : "")};
	for (size_t i = COUNT_OF(guesses); i > 0; i--)
		if (guesses[i - 1] > SKY_NO_MAP && guesses[i - 1] != SKY_MASK_MAP)
			map->type = (enum sky_map_type)guesses[i - 1];
	return 0;
}

static int
open_companion(struct inspection *file, struct companion *map, const char *listed,
               const char *extension, struct error *err)
{
	map->hdu = SKY_EVERY_HDU;
	if (listed != NULL)
		return use_listed(map, listed, err);
	if (extension != NULL)
		return use_extension(file, map, extension, err);
	if (sky_find_map(file->name.path, file->request->suffixes, map == &file->mask, &map->path,
	                 &map->type, err) < 0)
		return -1;
	return map->path == NULL ? use_own_extension(file, map, err) : read_map(map, err);
}

static int
open_companions(struct inspection *file, struct error *err)
{
	const struct sky_request *request = file->request;
	const char *extension = request->weight_extension;

	if (file->is_coadd && extension == NULL && sky_hdu_count(&file->contents) > 1 &&
	    sky_hdu_is_named(sky_hdu_at(&file->contents, 1), "WEIGHT"))
		extension = "WEIGHT";
	if (request->weight_type != SKY_NO_MAP &&
	    open_companion(file, &file->weights, file->name.weight, extension, err) < 0)
		return -1;
	if (request->weight_type != SKY_AUTOMATIC && file->weights.path != NULL)
		file->weights.type = (enum sky_map_type)request->weight_type;
	if (request->weight_type > SKY_NO_MAP && file->weights.path == NULL)
		return error_set(err, "%s: no map of weights lies beside it; see --weight-suffix",
		                 file->name.path);
	return request->no_mask ? 0
	                        : open_companion(file, &file->mask, file->name.mask,
	                                         request->mask_extension, err);
}

/* For the n-th image, the HDU of the n-th map; -1 if the numbers of images and maps differ. */
static int64_t
partner_by_rank(const struct inspection *file, const struct companion *map, int64_t number)
{
	const struct sky_contents *contents =
		map->extension != NULL ? &file->contents : &map->contents;
	const int64_t rank = sky_count_sky(&file->contents, number);
	int64_t count = 0, found = -1;

	for (int64_t other = 0; other < sky_hdu_count(contents); other++) {
		const struct sky_hdu *hdu = sky_hdu_at(contents, other);

		if (hdu->width > 0 &&
		    (map->extension == NULL || sky_hdu_is_named(hdu, map->extension)) &&
		    count++ == rank)
			found = other;
	}
	return count == sky_count_sky(&file->contents, sky_hdu_count(&file->contents)) ? found : -1;
}

static int
pair(const struct inspection *file, const struct companion *map, int64_t number,
     struct sky_part *part, struct error *err)
{
	const struct sky_contents *contents =
		map->extension != NULL ? &file->contents : &map->contents;
	const struct sky_hdu *image = sky_hdu_at(&file->contents, number);

	if ((part->file = strdup(map->path != NULL ? map->path : "")) == NULL)
		return error_memory(err);
	if (map->path == NULL)
		return 0;
	part->fingerprint = map->fingerprint;
	if (map->hdu != SKY_EVERY_HDU && file->name.hdu == SKY_EVERY_HDU &&
	    sky_count_sky(&file->contents, sky_hdu_count(&file->contents)) > 1)
		return error_set(err, "has several images, but its map is one HDU of %s",
		                 map->path);
	part->hdu = map->hdu != SKY_EVERY_HDU ? map->hdu : partner_by_rank(file, map, number);
	if (part->hdu < 0 && map->extension != NULL)
		return error_set(err, "there is not one %s extension for each image",
		                 map->extension);
	if (part->hdu < 0 && (part->hdu = number) >= sky_hdu_count(contents))
		return error_set(err, "its map %s has no HDU %" PRId64, map->path, number);
	const struct sky_hdu *hdu = sky_hdu_at(contents, part->hdu);
	if (hdu->width != image->width || hdu->height != image->height || hdu->planes != 1)
		return error_set(err,
		                 "has %" PRId64 " x %" PRId64 " pixels, but its map %s[%" PRId64
		                 "] has %" PRId64 " x %" PRId64 "%s",
		                 image->width, image->height, map->path, part->hdu, hdu->width,
		                 hdu->height, hdu->planes != 1 ? " and further planes" : "");
	return 0;
}

/* With --align an image may have none, and image->wcs then stays NULL. */
static int
read_wcs(const struct inspection *file, int64_t number, struct sky_image *image, struct error *err)
{
	const char *path = file->name.path;
	const struct buffer *header = &sky_hdu_at(&file->contents, number)->header;
	/* Among other images, one that a default has misplaced would give ghosts of its stars. */
	const bool is_alone = file->request->files == 1 &&
	                      (file->name.hdu != SKY_EVERY_HDU ||
	                       sky_count_sky(&file->contents, sky_hdu_count(&file->contents)) == 1);

	if ((image->wcs = sky_header_wcs(header, path, is_alone, err)) != NULL &&
	    sky_wcs_add_tables(&image->wcs, path, &file->contents, number, err) == 0 &&
	    sky_image_locate(image, err) == 0)
		return 0;
	if (!file->request->job.align)
		return -1;
	if (sky_header_has_wcs(header))
		report_warning("%s: is aligned without its WCS: %s", path, err->text);
	free(image->wcs);
	image->wcs = NULL;
	return 0;
}

static int
describe(const struct inspection *file, int64_t number, struct sky_image *image,
         struct sky_label *label, struct error *err)
{
	struct sky_hdu *hdu = sky_hdu_at(&file->contents, number);
	const struct buffer *primary = &sky_hdu_at(&file->contents, 0)->header;

	*image = (struct sky_image){.pixels = {strdup(file->name.path), number, file->fingerprint},
	                            .weight_type = file->weights.path != NULL ? file->weights.type
	                                                                      : SKY_NO_MAP,
	                            .rescale = !file->request->absolute_weights &&
	                                       !file->is_coadd && file->weights.type != SKY_RMS_MAP,
	                            .width = hdu->width,
	                            .height = hdu->height};
	if (hdu->planes > 1)
		return error_set(err, "is a cube of %" PRId64 " planes; extract one", hdu->planes);
	if (int_max(hdu->width, hdu->height) > SKY_IMAGE_SIDE_MAX ||
	    hdu->width * hdu->height > SKY_IMAGE_PIXELS_MAX)
		return error_set(err,
		                 "has %" PRId64 " x %" PRId64 " pixels, over the limit of 2^18 "
		                 "a side and 2^30 in all",
		                 hdu->width, hdu->height);
	if (read_wcs(file, number, image, err) < 0 ||
	    pair(file, &file->weights, number, &image->weights, err) < 0 ||
	    pair(file, &file->mask, number, &image->mask, err) < 0)
		return -1;
	if (number > 0)
		buffer_append(&hdu->header, primary->data, primary->size);
	if (image->pixels.file == NULL || hdu->header.failed)
		return error_memory(err);
	memcpy(label->own_weights, file->weights.own, CARD_BYTES);
	memcpy(label->own_mask, file->mask.own, CARD_BYTES);
	return sky_read_photometry(&hdu->header, &file->name, file->request, image, label, err);
}

static int
add_image(const struct inspection *file, int64_t number, struct sky_found *found, struct error *err)
{
	struct sky_label *label = buffer_extend(&found->labels, sizeof *label);

	if (label == NULL)
		return error_memory(err);
	*label = (struct sky_label){0};
	struct sky_image *image = buffer_extend(&found->images, sizeof *image);
	if (image == NULL)
		return error_memory(err);
	if (describe(file, number, image, label, err) == 0)
		return 0;
	return number == 0 ? error_at(err, "%s", file->name.path)
	                   : error_at(err, "%s[%" PRId64 "]", file->name.path, number);
}

/* Where other HDUs have a WCS, one that has none is a dead detector or a calibration. */
static int
add_all_images(const struct inspection *file, struct sky_found *found, struct error *err)
{
	const struct sky_contents *contents = &file->contents;
	bool any_wcs = false;

	for (int64_t number = 0; number < sky_hdu_count(contents); number++)
		any_wcs |= sky_hdu_is_sky(contents, number) &&
		           sky_header_has_wcs(&sky_hdu_at(contents, number)->header);
	for (int64_t number = 0; number < sky_hdu_count(contents); number++) {
		const struct sky_hdu *hdu = sky_hdu_at(contents, number);

		if (number > 0 && hdu->width == 0 && hdu->header.size > 0)
			report_warning("%s[%" PRId64 "]: is empty, and is left out",
			               file->name.path, number);
		if (!sky_hdu_is_sky(contents, number))
			continue;
		if (any_wcs && !sky_header_has_wcs(&hdu->header))
			report_warning("%s[%" PRId64 "]: has no WCS, and is left out",
			               file->name.path, number);
		else if (add_image(file, number, found, err) < 0)
			return -1;
	}
	return 0;
}

/* A hash of the cards that say when it was taken; without those, of where it lies. */
static uint64_t
identify_exposure(const struct sky_contents *contents)
{
	static const char *const keys[] = {"EXPNUM", "DATE-OBS", "TIME-OBS", "MJD-OBS", "CCDNUM",
	                                   "CRVAL1", "CRVAL2",   "CRPIX1",   "CRPIX2"};
	enum { FIRST_OF_PLACE = 5 };
	uint64_t hash = 0;

	for (size_t i = 0; i < COUNT_OF(keys) && (i != FIRST_OF_PLACE || hash == 0); i++) {
		char text[CARD_BYTES] = "";

		for (int64_t number = 0;
		     text[0] == '\0' && number < int_min(sky_hdu_count(contents), 2); number++)
			sky_cards_text(&sky_hdu_at(contents, number)->header, keys[i], text);
		hash = text[0] != '\0' ? hash_text(hash_text(hash, keys[i]), text) : hash;
	}
	return hash;
}

static int
inspect(struct inspection *file, struct sky_found *found, struct error *err)
{
	const char *path = file->name.path;
	char creator[CARD_BYTES];

	if (sky_contents_read(&file->contents, path, err) < 0)
		return -1;
	found->exposure = identify_exposure(&file->contents);
	if (file->name.hdu == SKY_EVERY_HDU &&
	    (found->map_type = sky_file_map_type(&file->contents)) != SKY_NO_MAP)
		return 0;
	if (sky_choose_hdu(&file->contents, path, file->name.hdu, err) < 0)
		return -1;
	sky_cards_text(&sky_hdu_at(&file->contents, 0)->header, "CREATOR", creator);
	file->is_coadd = strncmp(creator, SKY_CREATOR, strlen(SKY_CREATOR)) == 0;
	if (file->is_coadd && !file->request->restack)
		return error_set(err,
		                 "%s: is an earlier output of coadd; leave it out, or stack it "
		                 "again with --restack",
		                 path);
	if (sky_fingerprint(path, &file->fingerprint, err) < 0 || apply_head(file, err) < 0 ||
	    open_companions(file, err) < 0)
		return -1;
	return file->name.hdu == SKY_EVERY_HDU ? add_all_images(file, found, err)
	                                       : add_image(file, file->name.hdu, found, err);
}

int
sky_inspect(struct sky_name name, const struct sky_request *request, struct sky_found *found,
            struct error *err)
{
	struct inspection file = {.request = request, .name = name};
	const int status = inspect(&file, found, err);

	sky_contents_free(&file.contents);
	sky_contents_free(&file.weights.contents);
	sky_contents_free(&file.mask.contents);
	free(file.weights.path);
	free(file.mask.path);
	return status;
}

void
sky_labels_free(struct buffer *labels)
{
	for (size_t i = 0; i < BUFFER_COUNT(labels, struct sky_label); i++)
		buffer_free(&BUFFER_ITEMS(labels, struct sky_label)[i].cards);
	buffer_free(labels);
}

void
sky_found_free(struct sky_found *found)
{
	for (size_t i = 0; i < BUFFER_COUNT(&found->images, struct sky_image); i++)
		sky_image_free(&BUFFER_ITEMS(&found->images, struct sky_image)[i]);
	buffer_free(&found->images);
	sky_labels_free(&found->labels);
}
