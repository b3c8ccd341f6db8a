/*
 * Lists of photons, each a time and a pixel, cut into frames of the period that the user gives.
 * The times need not be in order.  The list waits in a scratch file, at 8 bytes a photon.
 */
#ifndef SLUICE_XPCS_FRAMES_PHOTONS_H
#define SLUICE_XPCS_FRAMES_PHOTONS_H

#include "xpcs/frames/format.h"

/* It is zero_s + stored * unit_s. */
struct photon_time {
	long double zero_s, stored;
	double unit_s;
	double precision; /* of `stored`, relative to it; 0 for an integer type */
};

/* A format's open() calls these in turn.  `rows` and `cols` are 0 if the file gives none. */
MUST_CHECK int xpcs_photons_start(struct frame_file *file, uint64_t rows, uint64_t cols,
                                  struct error *err);
MUST_CHECK int xpcs_photons_add(struct frame_file *file, struct photon_time time, double pixel,
                                struct error *err);
MUST_CHECK int xpcs_photons_end(struct frame_file *file, struct error *err);

/* The rest of such a format. */
MUST_CHECK int xpcs_photons_fetch(struct frame_file *file, int64_t frame, struct frame_load *load,
                                  struct error *err);
MUST_CHECK int xpcs_photons_finish(struct frame_file *file, int64_t end, struct error *err);
MUST_CHECK int xpcs_photons_decode(struct frame_decoder *decoder, const struct frame_packet *packet,
                                   const char *bytes, struct frame_events *events,
                                   struct error *err);
void xpcs_photons_close(struct frame_file *file);

#endif
