/*
 * Rigaku XSPA: one 64-bit word per event, in order of frame, and no header.  The
 * 3M is six such files, NAME.bin.000 to NAME.bin.005, one for each module.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/cpu.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/watch.h"
#include "xpcs/frames/clock.h"
#include "xpcs/frames/format.h"

enum {
	WORD = sizeof(uint64_t),
	MODULE_ROWS = 512,
	MODULE_COLS = 1024,
	MODULE_PIXELS = MODULE_ROWS * MODULE_COLS,
	RAISED_PIXELS = 1 << 20, /* some modules of the 3M number their pixels from here */
	MODULES_3M = 6,
	ROWS_3M = 1676,
	COLS_3M = 2100,
	ROW_PITCH = 582,
	COL_PITCH = 1076
};

static const char FIRST_OF_SIX[] = ".bin.000";

/* The row and the column of each file's module in the 3M. */
static const uint32_t grid[MODULES_3M][2] = {{0, 1}, {1, 1}, {2, 1}, {2, 0}, {1, 0}, {0, 0}};

struct module {
	char *path;
	struct input in;
	uint64_t words; /* of a pipe, unknown and so the greatest number until its end */
	int64_t first_frame;
	uint32_t first_code; /* what its first pixel is called */
	uint32_t origin;     /* where that pixel lies in the frame */
	int64_t latest;      /* the frame of the last word read, or -1 */
};

struct rigaku {
	struct module modules[MODULES_3M];
	size_t count;
};

static uint64_t
word_at(const char *words, size_t index)
{
	uint64_t word;

	memcpy(&word, words + index * WORD, WORD);
	return word;
}

static int64_t
frame_of(uint64_t word)
{
	return (int64_t)(word >> 40);
}

static uint32_t
code_of(uint64_t word)
{
	return word >> 16 & 0x1fffff;
}

static uint32_t
count_of(uint64_t word)
{
	return word & 0xfff;
}

/* With no magic number to go by, the first words must make sense as events. */
static bool
rigaku_recognise(const struct frame_file *file, const char *start, size_t size)
{
	const size_t words = size / WORD;
	size_t lit = 0, inside = 0;

	/* A module of the 3M may have seen no photon. */
	if (size == 0)
		return io_has_ending(file->path, FIRST_OF_SIX);
	for (size_t i = 0; i < words; i++) {
		const uint64_t word = word_at(start, i);

		if (i > 0 && frame_of(word) < frame_of(word_at(start, i - 1)))
			return false;
		lit += count_of(word) > 0;
		inside += (code_of(word) & ~(uint32_t)RAISED_PIXELS) < MODULE_PIXELS;
	}
	/* Text would put the first photon in frame 600,000 or later. */
	return 2 * lit > words && 2 * inside > words && frame_of(word_at(start, 0)) < 1 << 19;
}

bool
xpcs_rigaku_is_sibling(const char *first, const char *path)
{
	const size_t stem = strlen(first) - 1;

	return io_has_ending(first, FIRST_OF_SIX) && strlen(path) == stem + 1 &&
	       memcmp(first, path, stem) == 0 && path[stem] > '0' && path[stem] < '0' + MODULES_3M;
}

static int
read_word(const struct module *module, uint64_t index, uint64_t *word, struct error *err)
{
	return io_read_at(module->in.fd, word, WORD, index * WORD, module->path, err);
}

/* The offset of the first word whose frame is not before `frame`, by bisection. */
static int
find_frame(const struct module *module, int64_t frame, uint64_t *offset, struct error *err)
{
	uint64_t low = 0, high = module->words, word;

	while (low < high) {
		const uint64_t middle = (low + high) / 2;

		if (read_word(module, middle, &word, err) < 0)
			return -1;
		if (frame_of(word) < frame)
			low = middle + 1;
		else
			high = middle;
	}
	*offset = low * WORD;
	return 0;
}

static int
report_cut(const struct module *module, struct error *err)
{
	return error_set(err, "%s: ends in the middle of an event; the file is cut short",
	                 module->in.name);
}

static int
report_disorder(const struct module *module, uint64_t offset, struct error *err)
{
	return error_set(err,
	                 "%s: byte %" PRIu64
	                 ": the events are not in order of frame; the file is damaged",
	                 module->in.name, offset);
}

/* Whether a last event in `frame`, after `words` others that end in frame `before`, is wild. */
static bool
is_stray(const struct frame_file *file, const struct module *module, uint64_t words, int64_t before,
         int64_t frame)
{
	return frame >= file->options->count &&
	       xpcs_clock_is_stray(frame - before, words, before - module->first_frame + 1);
}

static void
drop_stray(struct module *module, uint64_t words, int64_t before, int64_t frame)
{
	report_warning("%s: the last event is in frame %" PRId64
	               ", but the others end in frame %" PRId64
	               "; it is taken for damage and left out, unless --frames includes it",
	               module->in.name, frame, before);
	module->words = words;
}

static int
measure_module(struct frame_file *file, struct module *module, struct error *err)
{
	const int64_t size = io_size(module->in.fd);
	uint64_t last = 0, before = 0;

	if (watch_input(module->path, err) < 0 ||
	    hash_file(&file->info.fingerprint, module->in.fd, module->path, err) < 0)
		return -1;
	if (size % WORD != 0)
		return report_cut(module, err);
	module->words = (uint64_t)size / WORD;
	if ((module->words > 0 && read_word(module, module->words - 1, &last, err) < 0) ||
	    (module->words > 1 && read_word(module, module->words - 2, &before, err) < 0))
		return -1;
	if (module->words > 1 &&
	    is_stray(file, module, module->words - 1, frame_of(before), frame_of(last))) {
		drop_stray(module, module->words - 1, frame_of(before), frame_of(last));
		last = before;
	}
	if (frame_of(last) >= file->info.count)
		file->info.count = frame_of(last) + 1;
	input_close(&module->in);
	return 0;
}

static int
open_module(struct frame_file *file, struct rigaku *rigaku, size_t index, struct error *err)
{
	struct module *module = &rigaku->modules[index];

	if ((module->path = strdup(file->path)) == NULL)
		return error_memory(err);
	if (rigaku->count == MODULES_3M) {
		module->path[strlen(module->path) - 1] = (char)('0' + index);
		module->origin = grid[index][0] * ROW_PITCH * COLS_3M + grid[index][1] * COL_PITCH;
	}
	if (index == 0) {
		module->in = file->in;
		file->in = (struct input){.name = module->in.name, .fd = -1};
	} else if (input_open(&module->in, module->path, err) < 0) {
		return error_at(err, "a Rigaku 3M run is six files");
	}
	const ssize_t seen = xpcs_frame_want(&module->in, file->options, WORD, err);
	if (seen >= WORD) {
		const uint64_t first = word_at(input_bytes(&module->in), 0);

		module->first_code = code_of(first) & RAISED_PIXELS;
		module->first_frame = frame_of(first);
		file->first_event = rigaku->count == 1 ? frame_of(first) : 0;
	}
	return seen < 0 ? -1 : file->seekable ? measure_module(file, module, err) : 0;
}

static int
apply_stated_count(struct frame_file *file, struct error *err)
{
	const int64_t stated = file->options->count;

	if (stated > 0 && stated < file->info.count)
		return error_set(err,
		                 "%s: has events in frame %" PRId64 ", but --frames is %" PRId64
		                 "; --end stops early",
		                 file->in.name, file->info.count - 1, stated);
	if (stated > 0)
		file->info.count = stated;
	return 0;
}

static int
rigaku_open(struct frame_file *file, struct error *err)
{
	struct rigaku *rigaku = file->state = memory_zeros(1, sizeof *rigaku, err);
	const bool six = io_has_ending(file->path, FIRST_OF_SIX);

	if (rigaku == NULL)
		return -1;
	rigaku->count = six ? MODULES_3M : 1;
	file->info.rows = six ? ROWS_3M : MODULE_ROWS;
	file->info.cols = six ? COLS_3M : MODULE_COLS;
	for (size_t i = 0; i < rigaku->count; i++)
		rigaku->modules[i] =
			(struct module){.in.fd = -1, .words = UINT64_MAX, .latest = -1};
	for (size_t i = 0; i < rigaku->count; i++)
		if (open_module(file, rigaku, i, err) < 0)
			return -1;
	return file->seekable ? apply_stated_count(file, err) : 0;
}

/* In a pipe, see whether the word after `count` in view, of a later frame, is the last and wild. */
static int
check_jump(const struct frame_file *file, struct module *module, size_t count, int64_t frame,
           struct error *err)
{
	const uint64_t words = module->in.offset / WORD + count;

	if (file->seekable || words == 0 || !is_stray(file, module, words, module->latest, frame))
		return 0;
	const ssize_t seen = xpcs_frame_want(&module->in, file->options, (count + 2) * WORD, err);
	if (seen == (ssize_t)((count + 1) * WORD))
		drop_stray(module, words, module->latest, frame);
	return seen < 0 ? -1 : 0;
}

/* Consume the words before `frame`, and count those of `frame` itself, which stay in view. */
static ssize_t
gather(const struct frame_file *file, struct module *module, int64_t frame, struct error *err)
{
	struct input *in = &module->in;

	for (size_t count = 0;;) {
		const ssize_t seen = xpcs_frame_want(in, file->options, (count + 1) * WORD, err);

		if (seen < (ssize_t)((count + 1) * WORD))
			return seen < 0           ? -1
			       : seen % WORD != 0 ? report_cut(module, err)
			                          : (ssize_t)count;
		if (count > XPCS_PIXELS_MAX)
			return error_set(err, "%s: frame %" PRId64 " has over %d events", in->name,
			                 frame, XPCS_PIXELS_MAX);
		const size_t in_view = (size_t)seen / WORD,
			     sound = module->words - in->offset / WORD;
		const size_t end = size_min(in_view, sound);
		const char *words = input_bytes(in);
		size_t at = count, earlier = 0;
		int64_t latest = module->latest, found = frame;

		for (;
		     at < end && (found = frame_of(word_at(words, at))) <= frame && found >= latest;
		     at++) {
			earlier += found < frame;
			latest = found;
		}
		module->latest = latest;
		input_consume(in, earlier * WORD);
		count = at - earlier;
		if (at < end && found < latest)
			return report_disorder(module, in->offset + count * WORD, err);
		if (at < end)
			return check_jump(file, module, count, found, err) < 0 ? -1
			                                                       : (ssize_t)count;
		if (end < in_view)
			return (ssize_t)count;
	}
}

static int
reopen_at(struct module *module, int64_t frame, struct error *err)
{
	struct input *in = &module->in;

	if (input_open(in, module->path, err) < 0 ||
	    find_frame(module, frame, &in->offset, err) < 0)
		return -1;
	module->latest = frame;
	return lseek(in->fd, (off_t)in->offset, SEEK_SET) < 0 ? error_system(err, "%s", in->name)
	                                                      : 0;
}

static int
rigaku_fetch(struct frame_file *file, int64_t frame, struct frame_load *load, struct error *err)
{
	struct rigaku *rigaku = file->state;
	bool ended = !file->seekable && file->info.count < 0;
	int64_t latest = -1;

	for (uint32_t i = 0; i < rigaku->count; i++) {
		struct module *module = &rigaku->modules[i];

		if (module->in.fd < 0 && reopen_at(module, frame, err) < 0)
			return -1;
		if (file->info.count >= 0 && !file->seekable)
			continue;
		const ssize_t count = gather(file, module, frame, err);
		if (count < 0)
			return -1;
		const struct frame_packet packet = {frame, file, 0, (size_t)count * WORD,
		                                    false, {i}};
		void *room = count > 0 ? xpcs_frame_load_add(load, packet, (size_t)count) : NULL;
		if (count > 0 && room == NULL)
			return error_memory(err);
		if (count > 0)
			memcpy(room, input_bytes(&module->in), packet.size);
		input_consume(&module->in, packet.size);
		ended &= module->in.start == module->in.window.size ||
		         module->in.offset / WORD == module->words;
		latest = int_max(latest, module->latest);
	}
	if (ended) {
		file->info.count = latest + 1;
		if (apply_stated_count(file, err) < 0)
			return -1;
	}
	return file->info.count < 0 || frame < file->info.count;
}

/* A stray word from a later frame would stop the reading early, so see that it got to `end`. */
static int
rigaku_finish(struct frame_file *file, int64_t end, struct error *err)
{
	struct rigaku *rigaku = file->state;

	for (struct module *module = rigaku->modules;
	     file->seekable && module < rigaku->modules + rigaku->count; module++) {
		uint64_t expected = module->words * WORD;

		if (module->in.fd < 0)
			continue;
		const ssize_t unread = gather(file, module, end - 1, err);
		if (unread < 0 ||
		    (end < file->info.count && find_frame(module, end, &expected, err) < 0))
			return -1;
		if (module->in.offset + (uint64_t)unread * WORD != expected)
			return report_disorder(module, module->in.offset + (uint64_t)unread * WORD,
			                       err);
		input_close(&module->in);
	}
	return 0;
}

/* Also find the `last` of the module's pixels that is named. */
ALWAYS_INLINE void
unpack_loop(const char *bytes, size_t count, const struct module *module, uint32_t cols,
            uint32_t *restrict pixels, uint32_t *restrict values, uint32_t *last)
{
	const uint32_t first_code = module->first_code, origin = module->origin;
	uint32_t highest = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t word = word_at(bytes, i);
		const uint32_t pixel = code_of(word) - first_code;

		highest = u32_max(highest, pixel);
		pixels[i] = origin + pixel / MODULE_COLS * cols + pixel % MODULE_COLS;
		values[i] = count_of(word);
	}
	*last = highest;
}

VECTORIZED(unpack,
           (const char *bytes, size_t count, const struct module *module, uint32_t cols,
            uint32_t *pixels, uint32_t *values, uint32_t *last),
           (bytes, count, module, cols, pixels, values, last))

static int
rigaku_decode(struct frame_decoder *decoder, const struct frame_packet *packet, const char *bytes,
              struct frame_events *events, struct error *err)
{
	const struct rigaku *rigaku = packet->file->state;
	const struct module *module = &rigaku->modules[packet->detail[0]];
	uint32_t last;
	const size_t count = packet->size / WORD;
	uint32_t *pixels = buffer_extend(&events->pixels, count * sizeof *pixels);
	uint32_t *values = buffer_extend(&events->values, count * sizeof *values);

	(void)decoder;
	if (pixels == NULL || values == NULL)
		return error_memory(err);
	unpack(bytes, count, module, packet->file->info.cols, pixels, values, &last);
	if (last >= MODULE_PIXELS)
		return error_set(
			err, "pixel %" PRIu32 " is outside the %d x %d module; the file is damaged",
			last + module->first_code, MODULE_ROWS, MODULE_COLS);
	return 0;
}

static void
rigaku_close(struct frame_file *file)
{
	struct rigaku *rigaku = file->state;

	for (size_t i = 0; i < rigaku->count; i++) {
		input_close(&rigaku->modules[i].in);
		free(rigaku->modules[i].path);
	}
	free(rigaku);
}

const struct frame_format xpcs_rigaku_format = {"Rigaku",         FRAME_STREAMS | FRAME_UNCOUNTED,
                                                rigaku_recognise, rigaku_open,
                                                rigaku_fetch,     rigaku_finish,
                                                rigaku_decode,    rigaku_close};
