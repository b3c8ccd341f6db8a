/* The names of input files: @lists, name[n], and the files that go with an image. */
#ifndef SLUICE_SKY_FITS_NAMES_H
#define SLUICE_SKY_FITS_NAMES_H

#include "base/io.h"

enum { SKY_EVERY_HDU = -1 };

struct sky_name {
	char *path;
	int64_t hdu;

	/* What a table of inputs says of it: NULL or NaN for nothing. */
	bool is_listed;
	char *weight, *mask;
	double scale, zero_point;
};

/* Append to a buffer of struct sky_name.  The files are protected from being replaced. */
MUST_CHECK int sky_names_expand(struct paths operands, struct buffer *names, struct error *err);

/* The same for the rows of a table with the columns image, weight, mask, scale and zero_point. */
MUST_CHECK int sky_names_from_table(const char *path, struct buffer *names, struct error *err);
void sky_names_free(struct buffer *names);

/* Take a final [n] off the name, unless a file is called just that.  Free name->path. */
MUST_CHECK int sky_name_parse(const char *text, struct sky_name *name, struct error *err);

/* The length of the path without endings such as .fits or .fit.gz. */
size_t sky_stem_length(const char *path);

const char *sky_base_name(const char *path);

/* What a map beside an image holds. */
enum sky_map_type { SKY_NO_MAP, SKY_WEIGHT_MAP, SKY_VARIANCE_MAP, SKY_RMS_MAP, SKY_MASK_MAP };
extern const char *const SKY_MAP_NAMES[];

/* Suffixes that the user has named, such as ".iv.fits", in place of the usual ones; or NULL. */
struct sky_suffixes {
	const char *weight, *mask;
};

/* What a map holds that the user has picked by this extension name or suffix. */
enum sky_map_type sky_map_type_by_label(const char *label);

/* What the name alone says that a file is; *stem is then the length of its image's stem. */
enum sky_map_type sky_map_type_of(const char *path, struct sky_suffixes suffixes, size_t *stem);

/* What a file holds that is named as a survey names the maps of an image beside it; else -1. */
int sky_survey_map_type(const char *path);

/* Whether the name suggests a map without saying what it holds; *stem is as above. */
bool sky_may_be_map(const char *path, size_t *stem);

/* Look beside an image for its mask, or else for its map of weights.  *found may stay NULL. */
MUST_CHECK int sky_find_map(const char *image, struct sky_suffixes suffixes, bool mask,
                            char **found, enum sky_map_type *type, struct error *err);

/* Read the .head file beside an image, if there is one, and leave its name in `path`. */
MUST_CHECK int sky_read_head(const char *image, struct buffer *path, struct buffer *text,
                             struct error *err);

#endif
