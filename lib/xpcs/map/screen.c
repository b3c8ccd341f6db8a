/*
 * From a typical frame, the screen walks to both ends of the run and follows the level of the good
 * frames, so a slow drift is no fault.  A frame is spoilt only if it is far from that level both
 * in ratio and in likelihood.  In a faint run, a dropout needs many frames to be sure.
 */
#include "xpcs/map/screen.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "xpcs/frames/clock.h"
#include "xpcs/frames/frames.h"

enum {
	CERTAIN = 25,       /* a log-likelihood ratio that chance does not reach in 1e10 frames */
	LEVEL_EVENTS = 100, /* the level rests on at least so many events, */
	LEVEL_FRAMES = 8,   /* and frames */
	FLASH_RATIO = 2,
	DROPOUT_RATIO = 10, /* it is tested for; what is under 39% of the level is nearer to that */
	OVERFLOW_SHARE = 20, /* of the pixels, beyond those that are usually flagged */
	WILD_SHARE = 100,    /* of the frames, which the noise does not rest on */
	OCTAVES = 256,
	SPANS_SHOWN = 20
};

struct screen {
	const struct frame_measure *measures;
	size_t count, pixels;
	uint8_t *verdicts;
	size_t anchor;     /* a typical frame */
	double level;      /* the mean total there */
	double quantum;    /* what one photon adds to a total */
	double dispersion; /* the variance of a total, over its mean */
};

/* Values that are not negative, gathered by their power of two. */
struct octaves {
	double sums[OCTAVES], counts[OCTAVES], count;
};

struct block {
	size_t first;
	double level, events; /* means over its frames */
};

static bool
is_usable(const struct screen *screen, size_t frame)
{
	return !isnan(screen->measures[frame].total) && screen->verdicts[frame] == FRAME_GOOD;
}

static void
find_overflows(const struct screen *screen)
{
	const uint32_t margin = (uint32_t)size_max(screen->pixels / OVERFLOW_SHARE, 2);
	uint32_t usual = UINT32_MAX;

	for (size_t i = 0; i < screen->count; i++)
		if (is_usable(screen, i) &&
		    screen->measures[i].events + screen->measures[i].flagged > 0)
			usual = u32_min(usual, screen->measures[i].flagged);
	for (size_t i = 0; i < screen->count; i++)
		if (is_usable(screen, i) && screen->measures[i].flagged > (uint64_t)usual + margin)
			screen->verdicts[i] = FRAME_OVERFLOW;
}

static void
gather(struct octaves *octaves, float value)
{
	const uint32_t octave = frame_bits(value) >> (FLT_MANT_DIG - 1) & (OCTAVES - 1);

	octaves->sums[octave] += value;
	octaves->counts[octave]++;
	octaves->count++;
}

/* Without the highest octaves, as far as they hold only a few wild values. */
static double
trimmed_mean(const struct octaves *octaves)
{
	double sum = 0, higher = 0;

	for (size_t octave = OCTAVES; octave-- > 0;)
		if ((higher += octaves->counts[octave]) > 2 + octaves->count / WILD_SHARE)
			sum += octaves->sums[octave];
	return sum / fmax(octaves->count, 1);
}

/*
 * How many frames hold LEVEL_EVENTS.  Of a CCD's events, most are noise and a few are photons,
 * so count at most the photons that would give a total its variance.  Bright pixels raise one
 * estimate of that variance, and spoilt frames the other.
 */
static double
block_length(struct screen *screen)
{
	struct octaves squares = {0}, steps = {0};
	double events = 0, total = 0;
	float last = NAN;

	for (size_t i = 0; i < screen->count; i++) {
		const struct frame_measure measure = screen->measures[i];

		if (!is_usable(screen, i))
			continue;
		events += measure.events;
		total += measure.total;
		gather(&squares, measure.squares);
		if (!isnan(last))
			gather(&steps, (measure.total - last) * (measure.total - last) / 2);
		last = measure.total;
	}
	if (!(events > 0 && total > 0))
		return HUGE_VAL;
	screen->quantum =
		fmin(trimmed_mean(&squares), trimmed_mean(&steps)) * squares.count / total;
	return ceil(LEVEL_EVENTS * squares.count * fmax(1 / events, screen->quantum / total));
}

static void
make_blocks(const struct screen *screen, struct buffer *blocks, double length)
{
	double frames = 0;
	struct block block = {0};

	for (size_t i = 0; i < screen->count; i++) {
		if (!is_usable(screen, i))
			continue;
		block.first = frames == 0 ? i : block.first;
		block.level += screen->measures[i].total / length;
		block.events += screen->measures[i].events / length;
		if (++frames == length) {
			buffer_append(blocks, &block, sizeof block);
			block = (struct block){0};
			frames = 0;
		}
	}
}

/* The median block, of those that are not dark beside the brightest tenth.  False if none is. */
static bool
choose_anchor(struct screen *screen, const struct block *blocks, size_t count, double length,
              double *scratch)
{
	size_t lit = 0, steps = 0;

	for (size_t i = 0; i < count; i++)
		scratch[i] = blocks[i].level;
	xpcs_clock_median(scratch, count);
	const double dark = fmax(scratch[(count - 1) * 9 / 10] / DROPOUT_RATIO, 0);
	while (lit < count && scratch[count - 1 - lit] > dark)
		lit++;
	/* A few flashes must not make all other frames look dark. */
	if (lit < LEVEL_FRAMES && scratch[(count - 1) / 2] > 0)
		lit = count;
	if (lit == 0)
		return false;
	screen->level = scratch[count - 1 - lit / 2];
	for (size_t i = 0; i < count; i++) {
		if (blocks[i].level == screen->level) {
			screen->anchor = blocks[i].first;
			screen->quantum = fmax(screen->quantum, blocks[i].level / blocks[i].events);
		}
		if (i > 0 && blocks[i].level > dark && blocks[i - 1].level > dark)
			scratch[steps++] = fabs(blocks[i].level - blocks[i - 1].level);
	}
	/* The median step is about one deviation.  Speckle bunches photons, hence the 2. */
	const double step = steps >= LEVEL_FRAMES / 2 ? xpcs_clock_median(scratch, steps) : 0;
	screen->dispersion = fmax(2 * screen->quantum, step * step * length / screen->level);
	return true;
}

/* Totals are scaled to photons of the same relative noise, for which Poisson's law holds. */
static double
photons_per_unit(const struct screen *screen, double level)
{
	return 1 / (screen->dispersion + 2 * level / (double)screen->pixels);
}

/* Give a verdict on the usable frames from `from` to `to`; good ones move the level. */
static void
settle(const struct screen *screen, ssize_t from, ssize_t to, ssize_t step,
       enum frame_verdict verdict, double *level)
{
	for (ssize_t i = from; i != to + step; i += step) {
		if (!is_usable(screen, (size_t)i))
			continue;
		screen->verdicts[i] = (uint8_t)verdict;
		if (verdict == FRAME_GOOD)
			*level += (fmax(screen->measures[i].total, 0) - *level) /
			          fmax(LEVEL_FRAMES, LEVEL_EVENTS * screen->quantum / *level);
	}
}

/* The evidence of a dropout adds up over frames, until it is certain or gone. */
static void
walk(const struct screen *screen, ssize_t start, ssize_t step)
{
	double level = screen->level, evidence = 0;

	for (ssize_t i = start, open = start; i >= 0 && i < (ssize_t)screen->count; i += step) {
		if (!is_usable(screen, (size_t)i))
			continue;
		const double total = fmax(screen->measures[i].total, 0),
			     scale = photons_per_unit(screen, level);

		if (total > FLASH_RATIO * level &&
		    scale * (total * log(total / level) - total + level) > CERTAIN) {
			screen->verdicts[i] = FRAME_FLASH;
			continue;
		}
		evidence += scale * (level - level / DROPOUT_RATIO - total * log(DROPOUT_RATIO));
		if (evidence <= 0 || evidence >= CERTAIN) {
			settle(screen, open, i, step, evidence <= 0 ? FRAME_GOOD : FRAME_DROPOUT,
			       &level);
			evidence = evidence <= 0 ? 0 : CERTAIN;
			open = i + step;
		}
	}
}

int
xpcs_screen(const struct frame_measure *measures, size_t count, size_t pixels, uint8_t *verdicts,
            struct error *err)
{
	struct screen screen = {measures, count, size_max(pixels, 1), verdicts};
	struct buffer blocks = {0};

	memset(verdicts, FRAME_GOOD, count);
	find_overflows(&screen);
	const double length = block_length(&screen);
	make_blocks(&screen, &blocks, length);
	const size_t block_count = BUFFER_COUNT(&blocks, struct block);
	double *scratch = buffer_check(&blocks, err) < 0
	                          ? NULL
	                          : memory_zeros(block_count, sizeof *scratch, err);

	if (scratch != NULL && block_count > 2 &&
	    choose_anchor(&screen, BUFFER_ITEMS(&blocks, struct block), block_count, length,
	                  scratch)) {
		walk(&screen, (ssize_t)screen.anchor, 1);
		walk(&screen, (ssize_t)screen.anchor - 1, -1);
	}
	buffer_free(&blocks);
	const int status = scratch == NULL ? -1 : 0;
	free(scratch);
	return status;
}

void
xpcs_screen_describe(const uint8_t *verdicts, size_t count, int64_t first, int64_t stride,
                     struct buffer *text)
{
	static const char *const faults[FRAME_VERDICTS] = {
		[FRAME_DROPOUT] = "empty or far too faint",
		[FRAME_FLASH] = "far too bright",
		[FRAME_OVERFLOW] = "full of the overflow value"};

	for (int verdict = FRAME_DROPOUT; verdict < FRAME_VERDICTS; verdict++) {
		size_t spans = 0, frames = 0;

		for (size_t start = 0, end; start < count; start = end) {
			for (end = start + 1; end < count && verdicts[end] == verdicts[start];)
				end++;
			if (verdicts[start] != verdict)
				continue;
			frames += end - start;
			if (spans++ >= SPANS_SHOWN)
				continue;
			buffer_printf(text, "%s%" PRId64,
			              spans > 1        ? ","
			              : text->size > 0 ? "; frames "
			                               : "frames ",
			              first + (int64_t)start * stride);
			if (end - start > 1)
				buffer_printf(text, "-%" PRId64,
				              first + (int64_t)(end - 1) * stride);
		}
		if (spans > SPANS_SHOWN)
			buffer_printf(text, " and more, %zu in all,", frames);
		if (spans > 0)
			buffer_printf(text, " are %s", faults[verdict]);
	}
}
