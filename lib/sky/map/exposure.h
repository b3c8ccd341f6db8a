/* One input in memory, ready to be resampled. */
#ifndef SLUICE_SKY_MAP_EXPOSURE_H
#define SLUICE_SKY_MAP_EXPOSURE_H

#include "sky/fits/fits.h"
#include "sky/map/input_stats.h"
#include "sky/map/mesh.h"
#include "sky/wcs/wcs.h"

/* A file stays open for the next image, since a packed one is inflated at every opening. */
struct sky_open_file {
	struct sky_fits *fits;
	int64_t fingerprint;
};

/* For one thread.  A zeroed struct is ready for sky_exposure_load(). */
struct sky_exposure {
	struct sky_raster pixels;    /* less the bias and any mesh, but not yet scaled */
	struct sky_raster variances; /* of the background, relative to `variance` */
	struct sky_raster factors;   /* the full variance over that, if it `has_source_noise` */
	bool has_variances, has_source_noise;
	bool favours_sources; /* as a map of variances does that is taken for one of weights */
	bool has_data_off_sky;

	/* In the image's own units. */
	enum sky_state state;
	double sky, noise, variance, weight_scale, bump;

	struct sky_open_file files[3];
	struct sky_hdu hdu; /* the last that was selected */
	struct sky_mesh mesh, variance_mesh;
	struct buffer rows;
};

/* `wcs` is the image's, or NULL. */
MUST_CHECK int sky_exposure_load(struct sky_exposure *exposure, const struct sky_job *job,
                                 const struct sky_image *image, struct sky_wcs *wcs,
                                 struct error *err);
void sky_exposure_free(struct sky_exposure *exposure);

#endif
