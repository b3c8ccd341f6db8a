/*
 * From whole images to the events that they hold, and to the events' `bytes` if there are any.
 * Failures show in the events' buffers.
 */
#ifndef SLUICE_XPCS_FRAMES_SPARSE_H
#define SLUICE_XPCS_FRAMES_SPARSE_H

#include "base/cpu.h"
#include "xpcs/frames/frames.h"

/* Append those of `count` values, each of 1, 2 or 4 bytes, that are not 0. */
void xpcs_sparse_from_values(enum cpu_level level, const char *values, size_t width, size_t count,
                             uint32_t first_pixel, struct frame_events *events);

/* The same from a block of bit planes, as hdf5_bitshuffle_next() gives it, with a buffer's slack.
 */
void xpcs_sparse_from_planes(enum cpu_level level, const char *planes, size_t width, size_t count,
                             uint32_t first_pixel, struct frame_events *events);

#endif
