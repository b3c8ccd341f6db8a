/* A FITS image of any size, averaged down to that of a picture. */
#ifndef SLUICE_SKY_PLOT_PREVIEW_H
#define SLUICE_SKY_PLOT_PREVIEW_H

#include "sky/fits/contents.h"
#include "sky/wcs/wcs.h"

struct sky_preview {
	struct sky_contents contents;
	const struct sky_hdu *hdu;
	struct sky_wcs *wcs; /* NULL if the image has none that can be used */

	int64_t width, height, factor; /* each value is the mean of factor x factor pixels */
	float *values;                 /* from the bottom row up */
	double sky, noise, bright;     /* of the values: median, robust sd, and a high quantile */
};

/*
 * Read the extension of this name, or for NULL the first image, with no side over `side_max`.
 * *preview must be zeroed, and freed even after a failure.
 */
MUST_CHECK int sky_preview_read(struct sky_preview *preview, const char *path,
                                const char *extension, int64_t side_max, struct error *err);
void sky_preview_free(struct sky_preview *preview);

#endif
