#include "xpcs/frames/photons.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/bounds.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/scratch.h"
#include "xpcs/frames/clock.h"

enum {
	BATCH_PHOTONS = 1 << 20,
	TICKS_LEAST = 16,  /* in a frame; one more or less then moves g2 by 0.1% at most */
	TICK_PHOTONS = 100 /* so many show the tick of their clock */
};

/* Its `bin` counts periods from that of the file's first photon. */
struct photon {
	int32_t bin;
	uint32_t pixel;
};

/* Photons that are in order of time. */
struct batch {
	size_t start, next, end;
	int32_t earliest; /* of this batch and all later ones */
};

struct photons {
	long double origin; /* the bin of the file's first photon, from time 0 */
	uint64_t count;
	struct photon_time first;
	uint64_t tick;  /* the common divisor of the stored times' differences, or 0 */
	bool fractions; /* some of these are not whole */
	int32_t earliest[2], latest[2]; /* the extreme bin, then the one next to it */
	bool in_order;
	struct buffer waiting; /* of struct photon */
	struct buffer batches;
	size_t first_batch; /* those before it are used up */
	struct scratch scratch;
	const struct photon *all; /* the scratch file, in memory */
};

int
xpcs_photons_start(struct frame_file *file, uint64_t rows, uint64_t cols, struct error *err)
{
	const struct frames_options *options = file->options;
	const int64_t *shape = options->shape[0] > 0 ? options->shape : options->usual_shape;

	if (options->period_s == 0)
		return error_misuse(
			err, "%s: is a list of photons; give --period, the length of a frame",
			file->path);
	if (rows == 0) {
		rows = (uint64_t)shape[0];
		cols = (uint64_t)shape[1];
	}
	if (rows == 0 || cols == 0 || rows > XPCS_PIXELS_MAX / cols)
		return error_misuse(
			err,
			"%s: is a list of photons; give the detector's shape with --qmap or "
			"--shape, of at most %d pixels",
			file->path, XPCS_PIXELS_MAX);
	file->info.rows = (uint32_t)rows;
	file->info.cols = (uint32_t)cols;
	file->info.period_s = file->info.exposure_s = options->period_s;
	struct photons *photons = file->state = memory_zeros(1, sizeof *photons, err);
	if (photons == NULL)
		return -1;
	*photons = (struct photons){.earliest = {INT32_MAX, INT32_MAX},
	                            .latest = {INT32_MIN, INT32_MIN},
	                            .in_order = true};
	return 0;
}

static int
compare_photons(const void *left, const void *right)
{
	const struct photon *a = left, *b = right;

	return a->bin != b->bin ? (a->bin > b->bin) - (a->bin < b->bin)
	                        : (a->pixel > b->pixel) - (a->pixel < b->pixel);
}

static int
store_batch(struct frame_file *file, struct error *err)
{
	struct photons *photons = file->state;
	struct buffer *waiting = &photons->waiting;
	const size_t count = BUFFER_COUNT(waiting, struct photon), start = photons->count - count;

	if (count == 0)
		return 0;
	if (!photons->in_order)
		qsort(waiting->data, count, sizeof(struct photon), compare_photons);
	const struct batch batch = {start, start, start + count,
	                            BUFFER_ITEMS(waiting, struct photon)->bin};
	buffer_append(&photons->batches, &batch, sizeof batch);
	file->info.fingerprint = hash_bytes(file->info.fingerprint, waiting->data, waiting->size);
	photons->in_order = true;
	waiting->size = 0;
	return buffer_check(&photons->batches, err) < 0
	               ? -1
	               : scratch_append(&photons->scratch, waiting->data,
	                                count * sizeof(struct photon), err);
}

static void
find_tick(struct photons *photons, long double stored)
{
	const long double step = fabsl(stored - photons->first.stored);

	photons->fractions |= !(step < 0x1p63L) || step != floorl(step);
	for (uint64_t other = photons->fractions ? 0 : (uint64_t)step; other > 0;) {
		const uint64_t rest = photons->tick % other;

		photons->tick = other;
		other = rest;
	}
}

/* Frames that hold now two ticks and now three would look like a flickering sample. */
static void
check_tick(const struct frame_file *file)
{
	const struct photons *photons = file->state;
	const double tick_s = (double)photons->tick * photons->first.unit_s,
		     ticks = file->options->period_s / tick_s;

	if (photons->count >= TICK_PHOTONS && !photons->fractions && ticks < TICKS_LEAST &&
	    fabs(ticks - round(ticks)) > 1e-6 * ticks)
		report_warning(
			"%s: its times come in steps of %g s, so the frames differ in length, "
			"which spoils g2; make --period a multiple of that",
			file->path, tick_s);
}

int
xpcs_photons_add(struct frame_file *file, struct photon_time time, double pixel, struct error *err)
{
	struct photons *photons = file->state;
	const long double offset_s = time.stored * time.unit_s,
			  periods = (time.zero_s + offset_s) / file->options->period_s,
			  blur = fabsl(offset_s) * time.precision / file->options->period_s;
	/* A time such as 0.003 s belongs to the frame that starts then, however it was rounded. */
	const long double whole = floorl(periods + blur + fabsl(periods) * 4 * DBL_EPSILON);

	if (!(pixel >= 0 && pixel < file->info.rows * file->info.cols && pixel == floor(pixel)))
		return error_set(err,
		                 "the pixel is missing, not whole, or outside the %" PRIu32
		                 " x %" PRIu32 " frame",
		                 file->info.rows, file->info.cols);
	if (photons->count == 0) {
		photons->origin = whole;
		photons->first = time;
	}
	if (!(fabsl(whole - photons->origin) < XPCS_FRAMES_MAX))
		return error_set(err,
		                 "the time is missing, or over %d periods from the first; check "
		                 "--period and --time-unit",
		                 XPCS_FRAMES_MAX);
	if (blur * TICKS_LEAST > 1)
		return error_set(
			err,
			"a time of this size is known only to %.2Lg s, which is too coarse for "
			"this --period; count the times from the start of the run, or store more "
			"digits",
			blur * file->options->period_s);
	const int32_t bin = (int32_t)(whole - photons->origin);

	if (photons->count < BATCH_PHOTONS)
		find_tick(photons, time.stored);
	photons->in_order &= bin >= photons->latest[0];
	photons->earliest[1] =
		(int32_t)int_min(photons->earliest[1], int_max(photons->earliest[0], bin));
	photons->earliest[0] = (int32_t)int_min(photons->earliest[0], bin);
	photons->latest[1] = (int32_t)int_max(photons->latest[1], int_min(photons->latest[0], bin));
	photons->latest[0] = (int32_t)int_max(photons->latest[0], bin);
	buffer_append(&photons->waiting, &(struct photon){bin, (uint32_t)pixel},
	              sizeof(struct photon));
	if (buffer_check(&photons->waiting, err) < 0)
		return -1;
	return ++photons->count % BATCH_PHOTONS == 0 ? store_batch(file, err) : 0;
}

static void
drop_stray(const struct frame_file *file, int32_t extremes[2], int64_t span)
{
	const struct photons *photons = file->state;
	const int64_t gap = llabs((int64_t)extremes[0] - extremes[1]);

	if (photons->count < 3 || !xpcs_clock_is_stray(gap, photons->count, span))
		return;
	report_warning("%s: the photon at %Lg s is %" PRId64 " frames from all others; it is taken "
	               "for damage and left out",
	               file->path, (photons->origin + extremes[0]) * file->options->period_s, gap);
	extremes[0] = extremes[1];
}

int
xpcs_photons_end(struct frame_file *file, struct error *err)
{
	struct photons *photons = file->state;
	const int64_t span = (int64_t)photons->latest[1] - photons->earliest[1] + 1;

	if (photons->count == 0)
		return error_set(err, "%s: lists no photons", file->path);
	if (store_batch(file, err) < 0)
		return -1;
	check_tick(file);
	buffer_free(&photons->waiting);
	struct batch *batches = BUFFER_ITEMS(&photons->batches, struct batch);
	for (size_t i = BUFFER_COUNT(&photons->batches, struct batch) - 1; i > 0; i--)
		batches[i - 1].earliest =
			(int32_t)int_min(batches[i - 1].earliest, batches[i].earliest);
	drop_stray(file, photons->earliest, span);
	drop_stray(file, photons->latest, span);
	file->info.count = (int64_t)photons->latest[0] - photons->earliest[0] + 1;
	if (file->info.count == 1)
		report_warning("%s: all photons fall in one frame; check --period and --time-unit",
		               file->path);
	void *all =
		mmap(NULL, photons->scratch.size, PROT_READ, MAP_SHARED, photons->scratch.fd, 0);
	if (all == MAP_FAILED)
		return error_system(err, "%s: the scratch file of its photons", file->path);
	photons->all = all;
	return 0;
}

/* Move past the photons before `bin`. */
static size_t
skip_to(const struct photons *photons, struct batch *batch, int64_t bin)
{
	while (batch->next < batch->end && photons->all[batch->next].bin < bin)
		batch->next++;
	return batch->next;
}

int
xpcs_photons_fetch(struct frame_file *file, int64_t frame, struct frame_load *load,
                   struct error *err)
{
	struct photons *photons = file->state;
	struct batch *batches = BUFFER_ITEMS(&photons->batches, struct batch);
	const size_t count = BUFFER_COUNT(&photons->batches, struct batch);
	const int64_t bin = photons->earliest[0] + frame;

	for (size_t i = photons->first_batch; i < count && batches[i].earliest <= bin; i++) {
		const size_t start = skip_to(photons, &batches[i], bin);
		const size_t size = skip_to(photons, &batches[i], bin + 1) - start;

		if (size > 0 &&
		    xpcs_frame_load_add(load, (struct frame_packet){frame, file, start, size, true},
		                        size) == NULL)
			return error_memory(err);
		photons->first_batch +=
			i == photons->first_batch && batches[i].next == batches[i].end;
	}
	return 1;
}

int
xpcs_photons_finish(struct frame_file *file, int64_t end, struct error *err)
{
	struct photons *photons = file->state;
	struct batch *batches = BUFFER_ITEMS(&photons->batches, struct batch);

	(void)end;
	(void)err;
	for (size_t i = 0; i < BUFFER_COUNT(&photons->batches, struct batch); i++)
		batches[i].next = batches[i].start;
	photons->first_batch = 0;
	return 0;
}

int
xpcs_photons_decode(struct frame_decoder *decoder, const struct frame_packet *packet,
                    const char *bytes, struct frame_events *events, struct error *err)
{
	const struct photons *photons = packet->file->state;
	uint32_t *pixels = buffer_extend(&events->pixels, packet->size * sizeof *pixels);
	uint32_t *values = buffer_extend(&events->values, packet->size * sizeof *values);

	(void)decoder;
	(void)bytes;
	if (pixels == NULL || values == NULL)
		return error_memory(err);
	for (size_t i = 0; i < packet->size; i++) {
		pixels[i] = photons->all[packet->offset + i].pixel;
		values[i] = 1;
	}
	return 0;
}

void
xpcs_photons_close(struct frame_file *file)
{
	struct photons *photons = file->state;

	if (photons->all != NULL)
		munmap((void *)photons->all, photons->scratch.size);
	scratch_close(&photons->scratch);
	buffer_free(&photons->waiting);
	buffer_free(&photons->batches);
	free(photons);
}
