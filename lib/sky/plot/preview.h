/* A FITS image of any size, or the tiles of one, averaged down to that of a picture. */
#ifndef SLUICE_SKY_PLOT_PREVIEW_H
#define SLUICE_SKY_PLOT_PREVIEW_H

#include "sky/fits/tiles.h"
#include "sky/wcs/wcs.h"

struct sky_preview {
	struct sky_tiles tiles;
	const struct sky_hdu *hdu;
	struct sky_wcs *wcs; /* NULL if the image has none that can be used */

	int64_t width, height, factor; /* each value is the mean of factor x factor pixels */
	float *values;                 /* from the bottom row up */
	double sky, noise, bright;     /* of the values: median, robust sd, and a high quantile */
};

/*
 * Find the extension of this name, or for NULL the first image: 1, or 0 if the files are not tiles
 * of one image, as *err then says, or -1.  *preview must be zeroed, and freed even after a failure.
 */
MUST_CHECK int sky_preview_open(struct sky_preview *preview, struct paths paths,
                                const char *extension, struct error *err);

/* Then read it, with no side over `side_max`. */
MUST_CHECK int sky_preview_read(struct sky_preview *preview, int64_t side_max, struct error *err);
void sky_preview_free(struct sky_preview *preview);

#endif
