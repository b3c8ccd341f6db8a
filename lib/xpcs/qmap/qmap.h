/* Q-maps: which pixels share a g2 curve (dynamic bins) and a normalisation (static bins). */
#ifndef SLUICE_XPCS_QMAP_QMAP_H
#define SLUICE_XPCS_QMAP_QMAP_H

#include <stdint.h>

#include "image/formats/hdf5.h"
#include "xpcs/qmap/placement.h"
#include "xpcs/qmap/spread.h"

enum { XPCS_BINS_MAX = 1 << 20 };

/* Where a bin lies; NaN when unknown. */
struct xpcs_bin {
	double q, phi;   /* in 1/angstrom and degrees */
	double along[2]; /* on the map's two axes; only the bins of a q-map have these */
	/* Of a dynamic bin: q if its static bins weigh alike, and in a layout also phi_sd. */
	struct xpcs_spread spread;
};

struct xpcs_partition {
	uint32_t *labels;      /* per pixel, from 1 to bin_count; 0 to ignore the pixel */
	uint32_t bin_count;    /* some may have no pixels */
	struct xpcs_bin *bins; /* label b is bins[b - 1] */
	bool has_means;        /* `bins` are means over pixels, not the centres of the grid */

	/* The grid that the bins were cut from, as the APS layout stores it. */
	uint32_t q_count, phi_count;
	double *q_centers, *phi_centers;
	uint32_t *grid_index; /* per bin: iq * phi_count + iphi */
};

enum { XPCS_AXIS_TEXT_MAX = 32 };

struct xpcs_axis {
	char name[XPCS_AXIS_TEXT_MAX], unit[XPCS_AXIS_TEXT_MAX];
};

/* The sample's surface, for grazing incidence.  Angles are in degrees. */
struct xpcs_surface {
	bool is_grazed;
	double incidence;
	double normal_phi; /* the direction in which the beam is reflected */
};

struct xpcs_qmap {
	uint32_t rows, cols;
	uint8_t *mask;                       /* per pixel: 1 if sound; else 0, as are its labels */
	struct xpcs_partition dynamic, fine; /* `fine` is the static map */
	struct xpcs_geometry geometry;
	struct xpcs_placement placement;
	struct xpcs_surface surface;
	struct xpcs_axis axes[2]; /* of the grids; with empty names they are q and phi */
};

/* Whether the file has a map, sound or not. */
bool xpcs_qmap_is_in(const char *path);

/* Read a q-map, that of a result file, or an image of labels.  A failure leaves nothing to free. */
MUST_CHECK int xpcs_qmap_read(struct xpcs_qmap *qmap, const char *path, struct error *err);

/* The same, but with no warning of a q that is not the mean over a bin's pixels. */
MUST_CHECK int xpcs_qmap_read_as_stored(struct xpcs_qmap *qmap, const char *path,
                                        struct error *err);

/* Write the current APS layout as `group`, such as "/qmap". */
MUST_CHECK int xpcs_qmap_write(const struct xpcs_qmap *qmap, hid_t file, const char *group,
                               struct error *err);

/* Write a file that holds the map alone, and the command that made it unless that is NULL. */
MUST_CHECK int xpcs_qmap_save(const struct xpcs_qmap *qmap, const char *command, struct output *out,
                              struct error *err);

/* Write the dynamic bins as the table "qbin q phi pixels", and their place on any other axes. */
MUST_CHECK int xpcs_qmap_list(const struct xpcs_qmap *qmap, const char *path, struct error *err);

/* Swap the rows and the columns of a map that was stored the wrong way round. */
MUST_CHECK int xpcs_qmap_transpose(struct xpcs_qmap *qmap, struct error *err);

/* Does nothing to a zeroed struct. */
void xpcs_qmap_free(struct xpcs_qmap *qmap);

#endif
