/* The HDUs of a FITS file, and which of them are pictures of the sky. */
#ifndef SLUICE_SKY_FITS_CONTENTS_H
#define SLUICE_SKY_FITS_CONTENTS_H

#include "sky/fits/fits.h"
#include "sky/fits/names.h"

/* The CREATOR card of our own results starts with this. */
#define SKY_CREATOR "Sluice coadd"

struct sky_contents {
	struct buffer hdus; /* of struct sky_hdu */
	bool has_named_sky; /* some extension is called SCI or IMAGE */
};

/* *contents must be zeroed, and freed even after a failure. */
MUST_CHECK int sky_contents_read(struct sky_contents *contents, const char *path,
                                 struct error *err);
void sky_contents_free(struct sky_contents *contents);

static inline int64_t
sky_hdu_count(const struct sky_contents *contents)
{
	return (int64_t)BUFFER_COUNT(&contents->hdus, struct sky_hdu);
}

static inline struct sky_hdu *
sky_hdu_at(const struct sky_contents *contents, int64_t number)
{
	return &BUFFER_ITEMS(&contents->hdus, struct sky_hdu)[number];
}

/* Whether the EXTNAME is this one, in either case. */
bool sky_hdu_is_named(const struct sky_hdu *hdu, const char *name);

/* What its HDUCLAS, EXTNAME or PRODTYPE cards say that it holds. */
enum sky_map_type sky_hdu_map_type(const struct sky_hdu *hdu);

/* What a file holds whose headers say that it is a map, and nothing but that. */
enum sky_map_type sky_file_map_type(const struct sky_contents *contents);

/* Whether it has two axes or more, and is not named as weights, errors, flags or the like. */
static inline bool
sky_hdu_is_sky(const struct sky_contents *contents, int64_t number)
{
	return sky_hdu_at(contents, number)->is_sky;
}

/* The number of HDUs before `end` that are sky. */
int64_t sky_count_sky(const struct sky_contents *contents, int64_t end);

/* `hdu` itself if it is an image; for SKY_EVERY_HDU the first that is sky; else -1. */
MUST_CHECK int64_t sky_choose_hdu(const struct sky_contents *contents, const char *path,
                                  int64_t hdu, struct error *err);

#endif
