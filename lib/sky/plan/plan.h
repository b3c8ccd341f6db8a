/* A plan: everything that mappers must agree on before they start.  See coadd(5). */
#ifndef SLUICE_SKY_PLAN_PLAN_H
#define SLUICE_SKY_PLAN_PLAN_H

#include "kv/kv.h"
#include "sky/fits/names.h"
#include "sky/plan/grid.h"
#include "sky/wcs/frame.h"

enum { SKY_LAYOUT_VERSION = 2, SKY_IMAGES_MAX = 1000000, SKY_MESH_MIN = 4, SKY_FILTER_MAX = 15 };

enum sky_method { SKY_MESH, SKY_MATCH, SKY_NONE };
enum sky_kernel { SKY_LANCZOS3, SKY_LANCZOS2, SKY_LANCZOS4, SKY_BILINEAR, SKY_NEAREST, SKY_AREA };

/* Whether maps of weights hold the noise of the sources. */
enum sky_source_noise { SKY_NOISE_DETECTED, SKY_NOISE_HELD, SKY_NOISE_ABSENT };

/* What a value is multiplied by: the local ratio of pixel areas, 1, or the ratio at the centre. */
enum sky_conserved { SKY_COUNTS, SKY_BRIGHTNESS, SKY_FIXED_RATIO, SKY_BY_UNIT };

extern const char *const SKY_METHOD_NAMES[],
	*const SKY_KERNEL_NAMES[], *const SKY_SOURCE_NOISE_NAMES[], *const SKY_CONSERVED_NAMES[];

/* What holds for all images.  Every stream of a job repeats it in its facts. */
struct sky_job {
	struct sky_grid grid;
	char *only;             /* the names of the tiles to make; "" for all */
	int64_t method, kernel; /* enum sky_method, enum sky_kernel */
	double pixfrac;         /* the side of a drop, in input pixels */
	int64_t mesh, filter;   /* the side of a cell in pixels; of the median filter in cells */
	int64_t trim[4];        /* pixels ignored at the left, right, bottom and top */
	double blank[2];        /* raw values in this range are blank; NaN for none */
	int64_t mask_bits;      /* those that mark a bad pixel; 0 for any value but 0 */
	int64_t skip_bad;       /* a flag */
	int64_t bin;            /* the side of the bins that skies are matched on, in grid pixels */
	int64_t solved; /* a flag: no stars are needed, and the planes of SKY_MATCH are known */
	int64_t images; /* the parts of the tally */
	char *unit, *band, *object, *history;
	double zero_point; /* of the result; NaN if unknown */

	int64_t version;      /* of the stream that it was read from; in version 1 the rest is 0 */
	char *cards;          /* those that the result takes over from the inputs, one a line */
	int64_t source_noise; /* enum sky_source_noise */
	/* Flags. */
	int64_t interpolate, mix_noise;
	int64_t align, match_flux; /* still to be done, from the stars of the images */
	int64_t pixel_axes;        /* the grid's place on the sky is made up */
};

/* One HDU of a file.  The fingerprint tells whether a mapper has the file that was planned. */
struct sky_part {
	char *file; /* "" for none */
	int64_t hdu, fingerprint;
};

struct sky_image {
	struct sky_part pixels, weights, mask;
	int64_t weight_type; /* enum sky_map_type */
	int64_t rescale;     /* a flag: the weights are relative, and are scaled to the noise */
	int64_t width, height;
	char *wcs;
	struct sky_cap cap;
	double pixel_scale;                      /* radians */
	double bias, scale;                      /* value = (pixel - bias) * scale */
	int64_t conserved;                       /* enum sky_conserved */
	double gain, exposure, date, saturation; /* NaN if unknown */
	double plane[3], origin[2]; /* the sky to subtract on the grid: level at origin, slopes */
};

enum { SKY_AUTOMATIC = -1, SKY_PROJECTIONS = 12 };

struct sky_grid_request {
	const char *template;       /* a header or an image; NULL or "" to use the next five */
	const char *center;         /* as typed; NULL or "" for automatic */
	int64_t width, height;      /* 0 for automatic; may complete a template */
	double scale;               /* arcseconds; 0 for automatic */
	int64_t projection, system; /* indexes of their names, or SKY_AUTOMATIC */
};

struct sky_plan {
	struct sky_job job;
	struct sky_grid_request layout; /* while the job needs stars, there is no grid yet */
	struct buffer images;           /* of struct sky_image */
	struct buffer others; /* of char *: files that were named but hold no image of the plan */
};

static inline struct sky_image *
sky_plan_image(const struct sky_plan *plan, size_t index)
{
	return &BUFFER_ITEMS(&plan->images, struct sky_image)[index];
}

static inline size_t
sky_plan_count(const struct sky_plan *plan)
{
	return BUFFER_COUNT(&plan->images, struct sky_image);
}

static inline bool
sky_job_needs_stars(const struct sky_job *job)
{
	return job->align || job->match_flux;
}

void sky_image_free(struct sky_image *image);
void sky_job_free(struct sky_job *job);
void sky_plan_free(struct sky_plan *plan);

/* Forget the files, and keep the job. */
void sky_plan_clear(struct sky_plan *plan);

/* Note that a file was named and is not stacked, so that mappers ignore it. */
MUST_CHECK int sky_plan_ignore_file(struct sky_plan *plan, const char *file, struct error *err);

/* Remove the images whose flag is set, and ignore their files. */
MUST_CHECK int sky_plan_drop(struct sky_plan *plan, const bool *dropped, struct error *err);

MUST_CHECK int sky_fingerprint(const char *path, int64_t *fingerprint, struct error *err);

/* A hash of all that decides the pixels which one image gives, and the same for the whole plan. */
uint64_t sky_image_hash(const struct sky_job *job, const struct sky_image *image);
uint64_t sky_plan_source(const struct sky_plan *plan);

/* Begin the header of a stream of this kind. */
MUST_CHECK int sky_job_to_facts(const struct sky_job *job, const char *kind,
                                struct kv_header *header, struct error *err);
MUST_CHECK int sky_job_from_facts(struct sky_job *job, const struct kv_header *header,
                                  struct error *err);

MUST_CHECK int sky_plan_write(const struct sky_plan *plan, const char *path, bool text,
                              struct error *err);

/* *plan must be zeroed, and freed even after a failure. */
MUST_CHECK int sky_plan_read(struct sky_plan *plan, const char *path, struct error *err);

#endif
