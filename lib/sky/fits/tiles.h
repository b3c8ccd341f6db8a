/* Cut-outs of one grid, read as one image.  A single file is a set of one. */
#ifndef SLUICE_SKY_FITS_TILES_H
#define SLUICE_SKY_FITS_TILES_H

#include "sky/fits/contents.h"
#include "sky/numbers.h"

struct sky_tile {
	const char *path;
	struct sky_contents contents;
	struct sky_box box;    /* in the whole */
	struct sky_fits *fits; /* open only while its rows are being read */
};

struct sky_tiles {
	struct sky_tile *at;
	size_t count;
	int64_t number;     /* of the HDU that is being read */
	struct sky_hdu hdu; /* that of the first tile, with the size and the WCS of the whole */
	struct buffer row;
};

/* Read the headers.  *tiles must be zeroed, and freed even after a failure. */
MUST_CHECK int sky_tiles_open(struct sky_tiles *tiles, struct paths paths, struct error *err);
void sky_tiles_free(struct sky_tiles *tiles);

/* Turn to this HDU of every tile.  Fails only if they are not parts of one image. */
MUST_CHECK int sky_tiles_select(struct sky_tiles *tiles, int64_t number, struct error *err);

/* Read the rows in turn, with NaN where there is no tile.  Tiles that overlap must agree. */
MUST_CHECK int sky_tiles_read(struct sky_tiles *tiles, int64_t y, float *pixels, struct error *err);

#endif
