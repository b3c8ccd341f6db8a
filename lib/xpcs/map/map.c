#include "xpcs/map/map.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/threads.h"
#include "kv/kv.h"
#include "xpcs/experiment.h"
#include "xpcs/map/frame_list.h"
#include "xpcs/map/slab.h"
#include "xpcs/run.h"

/* One thread's slab of frames, on its way from the files to the receiver. */
struct job {
	struct frame_load load;
	struct buffer ordinals; /* of uint32_t: each packet's frame in the output */
	struct buffer gaps;     /* of struct xpcs_span */
	int64_t first_fetched;  /* the detector frame of the first measure */
	struct buffer measures; /* of struct frame_measure, for each frame that was fetched */
	struct xpcs_delivery delivery;
	struct frame_decoder decoder;
	struct frame_events events;
	struct exposure exposure;
	struct slab slab;
	struct buffer records;
	double total;
};

struct xpcs_mapper {
	const struct xpcs_map_options *options;
	struct frame_series *series;
	struct xpcs_layout layout;
	struct corrections corrections;
	struct buffer listed; /* of struct xpcs_span: the bad frames, as the detector counts them */
	struct kv_header header;
	struct xpcs_event_tables tables;
	uint64_t fingerprint; /* of the options */
	bool piped;
	bool rescales; /* an average may lack some members, and is then scaled up from the others */
	bool screens;  /* --bad-frames auto */
	bool measuring; /* in its first pass, which delivers nothing */
	int64_t frames; /* of the whole output */

	/* `next` is the output frame being fetched, of which `member` detector frames are in. */
	int64_t first, next, end, member;
	struct frame_load discarded;
	int64_t lost_count;
	struct buffer measures; /* of all jobs so far */

	struct job *jobs;
	xpcs_receiver *receive;
	void *context;
	bool *is_masked; /* per place */
	size_t flagged_count;
	struct kv_batch masked_rows;
};

static int64_t
detector_frame(const struct xpcs_map_options *options, int64_t frame, int64_t member)
{
	return options->start + (frame * options->average + member) * options->stride;
}

static bool
is_listed(const struct xpcs_mapper *mapper, int64_t frame)
{
	return xpcs_spans_touch(&mapper->listed, (uint64_t)frame, (uint64_t)frame + 1);
}

/* Of an output frame's detector frames, those that are not known in advance to be bad or lost. */
static int64_t
count_good_members(const struct xpcs_mapper *mapper, int64_t average)
{
	int64_t good = 0;

	for (int64_t member = 0; member < mapper->options->average; member++) {
		const int64_t frame = detector_frame(mapper->options, average, member);

		good += !is_listed(mapper, frame) &&
		        (mapper->piped || !xpcs_frames_is_lost(mapper->series, frame));
	}
	return good;
}

/* The stream must say at its start whether it holds counts, and all parts must agree. */
static bool
may_lack_members(const struct xpcs_mapper *mapper)
{
	const int64_t average = mapper->options->average;

	if (average > 1 && mapper->options->bad_frames_count > 0)
		return true;
	for (int64_t frame = 0; average > 1 && !mapper->piped && frame < mapper->frames; frame++)
		if (count_good_members(mapper, frame) < average)
			return true;
	return false;
}

/* The number of frames in the output, given that of the detector's. */
static int64_t
count_frames(const struct xpcs_mapper *mapper, int64_t count, struct error *err)
{
	const struct xpcs_map_options *options = mapper->options;
	const size_t spans = BUFFER_COUNT(&mapper->listed, struct xpcs_span);
	const int64_t last_bad =
		spans > 0 ? BUFFER_ITEMS(&mapper->listed, struct xpcs_span)[spans - 1].end - 1
			  : -1L;

	if (options->end > count)
		return error_set(err, "--end is %" PRId64 ", but there are only %" PRId64 " frames",
		                 options->end, count);
	if (spans > 0 && last_bad >= count)
		return error_set(err,
		                 "--bad-frames names frame %" PRId64
		                 ", but the frames are 0 to %" PRId64,
		                 last_bad, count - 1);
	const int64_t frames = ((options->end > 0 ? options->end : count) - options->start) /
	                       (options->stride * options->average);
	if (frames < 1)
		return error_set(err,
		                 "of the %" PRId64
		                 " frames, --start, --end, --stride and --average leave none",
		                 count);
	return frames;
}

static int
choose_frames(struct xpcs_mapper *mapper, struct error *err)
{
	const struct xpcs_map_options *options = mapper->options;
	const int64_t count = xpcs_frames_info(mapper->series)->count;

	if (options->start > XPCS_FRAMES_MAX || options->end > XPCS_FRAMES_MAX ||
	    options->stride > XPCS_FRAMES_MAX ||
	    options->average > XPCS_FRAMES_MAX / options->stride)
		return error_misuse(err, "a run has at most %d frames", XPCS_FRAMES_MAX);
	for (size_t i = 0; i < options->bad_frames_count; i++) {
		if (strcmp(options->bad_frames[i], "auto") == 0)
			mapper->screens = true;
		else if (xpcs_frame_list_add(&mapper->listed, options->bad_frames[i], err) < 0)
			return -1;
	}
	mapper->piped = count < 0;
	if (mapper->piped && options->part.count > 1)
		return error_misuse(err, "--part needs files, not a pipe");
	if (mapper->piped && mapper->screens)
		return error_misuse(
			err,
			"--bad-frames auto reads the frames twice, so it needs finished files");
	const int64_t frames = mapper->frames =
		count_frames(mapper, mapper->piped ? XPCS_FRAMES_MAX : count, err);
	if (frames < 0)
		return -1;
	mapper->rescales = may_lack_members(mapper);
	mapper->first = mapper->next = (int64_t)io_part_start(options->part, (uint64_t)frames);
	mapper->end = (int64_t)io_part_end(options->part, (uint64_t)frames);
	const int64_t settings[] = {options->start, mapper->piped ? options->end : frames,
	                            options->stride, options->average};
	mapper->fingerprint = hash_bytes(hash_bytes(0, settings, sizeof settings),
	                                 mapper->listed.data, mapper->listed.size);
	if (mapper->screens)
		mapper->fingerprint = hash_text(mapper->fingerprint, "auto");
	return mapper->piped ? 0 : kv_raise(&mapper->header, "xpcs.frames", frames, err);
}

static int
open_inputs(struct xpcs_mapper *mapper, struct paths paths, struct error *err)
{
	const char *path = mapper->options->qmap;
	struct frames_options reading = mapper->options->reading;
	struct xpcs_qmap qmap = {0};

	if (path != NULL && xpcs_qmap_read(&qmap, path, err) < 0)
		return -1;
	reading.usual_shape[0] = qmap.rows;
	reading.usual_shape[1] = qmap.cols;
	reading.end = mapper->options->end;
	mapper->series = xpcs_frames_open(paths, &reading, err);
	int status = mapper->series == NULL ? -1 : choose_frames(mapper, err);
	if (status == 0) {
		const struct xpcs_frames_info *info = xpcs_frames_info(mapper->series);

		status = xpcs_layout_make(&mapper->layout, info->rows, info->cols,
		                          path != NULL ? &qmap : NULL, path, err);
	}
	xpcs_qmap_free(&qmap);
	mapper->fingerprint = hash_int(mapper->fingerprint, (int64_t)mapper->layout.hash);
	return status;
}

static int
write_facts(struct xpcs_mapper *mapper, struct error *err)
{
	const struct xpcs_frames_info *info = xpcs_frames_info(mapper->series);
	struct corrections *corrections = &mapper->corrections;
	struct kv_header *header = &mapper->header;

	corrections->real_output |= mapper->rescales;
	const char *values = corrections->normalize     ? "shares"
	                     : corrections->real_output ? "reals"
	                                                : "counts";

	if (kv_declare(header, "events",
	               corrections->real_output ? XPCS_REAL_EVENTS : XPCS_COUNT_EVENTS,
	               err) == NULL ||
	    kv_declare(header, "masked", XPCS_MASKED, err) == NULL ||
	    kv_set(header, "kind", XPCS_EVENTS_KIND, err) < 0 ||
	    kv_set_int(header, "xpcs.version", XPCS_STREAM_VERSION, err) < 0 ||
	    kv_set(header, "xpcs.values", values, err) < 0 ||
	    kv_set_int(header, "xpcs.stride", mapper->options->stride, err) < 0 ||
	    kv_set_int(header, "xpcs.average", mapper->options->average, err) < 0 ||
	    (corrections->normalize && kv_add(header, "xpcs.total", 0, err) < 0) ||
	    (isfinite(info->exposure_s) &&
	     kv_set_double(header, "xpcs.exposure_s", info->exposure_s, err) < 0) ||
	    (info->start_time[0] != '\0' &&
	     kv_set(header, "xpcs.start_time", info->start_time, err) < 0) ||
	    xpcs_write_geometry(header, &info->geometry, err) < 0 ||
	    xpcs_experiment_of_run(xpcs_frames_first_path(mapper->series), header, err) < 0 ||
	    xpcs_write_history(header, 1, mapper->options->command, err) < 0 ||
	    xpcs_layout_write(&mapper->layout, header, err) < 0)
		return -1;
	return xpcs_need_events(header, &mapper->tables, err);
}

struct xpcs_mapper *
xpcs_mapper_open(struct paths paths, const struct xpcs_map_options *options, struct error *err)
{
	struct xpcs_mapper *mapper = memory_zeros(1, sizeof *mapper, err);

	if (mapper == NULL)
		return NULL;
	mapper->options = options;
	if ((mapper->jobs = memory_zeros((size_t)options->threads, sizeof *mapper->jobs, err)) !=
	            NULL &&
	    open_inputs(mapper, paths, err) == 0 &&
	    xpcs_corrections_load(&mapper->corrections, &options->corrections,
	                          xpcs_frames_info(mapper->series), &options->reading,
	                          &mapper->fingerprint, err) == 0 &&
	    (mapper->is_masked = memory_zeros(mapper->layout.block_count, XPCS_BLOCK, err)) !=
	            NULL &&
	    write_facts(mapper, err) == 0)
		return mapper;
	xpcs_mapper_close(mapper);
	return NULL;
}

void
xpcs_mapper_close(struct xpcs_mapper *mapper)
{
	if (mapper == NULL)
		return;
	for (int i = 0; mapper->jobs != NULL && i < mapper->options->threads; i++) {
		struct job *job = &mapper->jobs[i];

		xpcs_frame_load_free(&job->load);
		buffer_free(&job->ordinals);
		buffer_free(&job->gaps);
		buffer_free(&job->measures);
		xpcs_frame_decoder_free(&job->decoder);
		xpcs_frame_events_free(&job->events);
		xpcs_exposure_free(&job->exposure);
		xpcs_slab_free(&job->slab);
		buffer_free(&job->records);
	}
	xpcs_frames_close(mapper->series);
	xpcs_layout_free(&mapper->layout);
	xpcs_corrections_free(&mapper->corrections);
	buffer_free(&mapper->listed);
	buffer_free(&mapper->measures);
	kv_header_free(&mapper->header);
	xpcs_frame_load_free(&mapper->discarded);
	kv_batch_free(&mapper->masked_rows);
	free(mapper->is_masked);
	free(mapper->jobs);
	free(mapper);
}

struct kv_header *
xpcs_mapper_header(struct xpcs_mapper *mapper)
{
	return &mapper->header;
}

static double
period_of(const struct xpcs_mapper *mapper)
{
	return mapper->options->reading.period_s > 0 ? mapper->options->reading.period_s
	                                             : xpcs_frames_info(mapper->series)->period_s;
}

/* Fetch the next detector frame: 1, 0 if a pipe has ended, or -1. */
static int
fetch_member(struct xpcs_mapper *mapper, struct job *job, bool *bad, struct error *err)
{
	const int64_t frame = detector_frame(mapper->options, mapper->next, mapper->member++);
	const bool listed = is_listed(mapper, frame);
	struct frame_load *load = listed ? &mapper->discarded : &job->load;

	xpcs_frame_load_clear(&mapper->discarded);
	const size_t first = BUFFER_COUNT(&load->packets, struct frame_packet);
	const int status =
		listed && !mapper->piped ? 1 : xpcs_frames_fetch(mapper->series, frame, load, err);
	const size_t end = listed ? first : BUFFER_COUNT(&load->packets, struct frame_packet);
	const bool lost = end > first &&
	                  BUFFER_ITEMS(&load->packets, struct frame_packet)[first].file == NULL;

	*bad |= mapper->rescales ? lost && mapper->piped : lost || listed;
	mapper->lost_count += lost;
	buffer_append(&job->measures, &(struct frame_measure){lost || listed ? NAN : 0},
	              sizeof(struct frame_measure));
	if (lost)
		load->packets.size = first * sizeof(struct frame_packet);
	for (size_t i = first; !lost && i < end; i++)
		buffer_append(&job->ordinals, &(uint32_t){(uint32_t)mapper->next},
		              sizeof(uint32_t));
	return status;
}

/*
 * Fetch the detector frames of the output's next frame: 1, 0 if a pipe ends first, or -1.
 * A long average may be left for the next job to go on with, as the reducer adds the shares.
 */
static int
fetch_frame(struct xpcs_mapper *mapper, struct job *job, struct error *err)
{
	const struct xpcs_map_options *options = mapper->options;
	const bool divisible =
		!mapper->piped && !options->corrections.normalize && options->pause_every == 0;
	const size_t packets = BUFFER_COUNT(&job->ordinals, uint32_t);
	const size_t measured = BUFFER_COUNT(&job->measures, struct frame_measure);
	bool bad = false;
	int status;

	do
		status = fetch_member(mapper, job, &bad, err);
	while (status > 0 && mapper->member < options->average &&
	       (!divisible || job->load.weight < 4 * SLAB_EVENTS));
	/* A frame counts only if the whole of its last stride is there. */
	if (status > 0 && mapper->piped && options->stride > 1)
		status = xpcs_frames_fetch(mapper->series,
		                           detector_frame(options, mapper->next + 1, 0) - 1,
		                           &mapper->discarded, err);
	bad |= mapper->rescales && count_good_members(mapper, mapper->next) == 0;
	if (status <= 0 || bad) {
		job->ordinals.size = packets * sizeof(uint32_t);
		job->load.packets.size = packets * sizeof(struct frame_packet);
		for (size_t i = measured; i < BUFFER_COUNT(&job->measures, struct frame_measure);
		     i++)
			BUFFER_ITEMS(&job->measures, struct frame_measure)[i].total = NAN;
	}
	if (status > 0 && bad)
		buffer_append(
			&job->gaps,
			&(struct xpcs_span){(uint32_t)mapper->next, (uint32_t)mapper->next + 1},
			sizeof(struct xpcs_span));
	if (status > 0 && mapper->member == options->average) {
		mapper->next++;
		mapper->member = 0;
	}
	return job->ordinals.failed || job->gaps.failed || job->measures.failed ? error_memory(err)
	                                                                        : status;
}

static int
take_job(void *context, int worker, struct error *err)
{
	struct xpcs_mapper *mapper = context;
	struct job *job = &mapper->jobs[worker];
	const int64_t first = mapper->next, pause = mapper->options->pause_every;
	int64_t end = first + SLAB_FRAMES_MAX;

	if (first == mapper->end)
		return 0;
	if (job->slab.layout == NULL &&
	    xpcs_slab_init(&job->slab, &mapper->layout, mapper->tables.events, err) < 0)
		return -1;
	if (pause > 0 && (first / pause + 1) * pause < end)
		end = (first / pause + 1) * pause;
	xpcs_frame_load_clear(&job->load);
	job->ordinals.size = job->gaps.size = job->measures.size = 0;
	job->first_fetched = detector_frame(mapper->options, first, mapper->member);
	job->slab.first_frame = (uint32_t)first;
	while (mapper->next < end && mapper->next < mapper->end &&
	       job->load.weight < (job->load.in_chunk ? 16 * SLAB_EVENTS : SLAB_EVENTS)) {
		const int status = fetch_frame(mapper, job, err);

		if (status < 0)
			return -1;
		if (status == 0)
			mapper->end = mapper->next;
	}
	job->delivery =
		(struct xpcs_delivery){&job->records, (uint32_t)mapper->next, period_of(mapper)};
	return 1;
}

static int
work_job(void *context, int worker, struct error *err)
{
	const struct xpcs_mapper *mapper = context;
	const struct corrections *corrections = &mapper->corrections;
	const bool as_they_are = mapper->options->average == 1 && corrections->dark == NULL &&
	                         corrections->gain == NULL && !corrections->normalize;
	struct job *job = &mapper->jobs[worker];
	const uint32_t *frames = BUFFER_ITEMS(&job->ordinals, uint32_t);
	const size_t count = BUFFER_COUNT(&job->ordinals, uint32_t);

	job->total = 0;
	job->events.takes_bytes = as_they_are;
	for (size_t i = 0; i < count; i++) {
		const struct frame_packet *packet =
			BUFFER_ITEMS(&job->load.packets, struct frame_packet) + i;
		struct frame_measure *measure =
			BUFFER_ITEMS(&job->measures, struct frame_measure) +
			(packet->frame - job->first_fetched) / mapper->options->stride;
		const bool ends_frame =
			i + 1 == count || frames[i + 1] != frames[i] || mapper->measuring;
		const double scale = ends_frame && mapper->rescales && !mapper->measuring
		                             ? (double)mapper->options->average /
		                                       (double)count_good_members(mapper, frames[i])
		                             : 1;

		if (xpcs_frames_decode(&job->decoder, &job->load, packet, &job->events, err) < 0)
			return -1;
		if (!as_they_are &&
		    (xpcs_exposure_add(&job->exposure, corrections, mapper->layout.places,
		                       &job->events, measure, err) < 0 ||
		     (ends_frame && xpcs_exposure_take(&job->exposure, corrections, scale,
		                                       &job->events, &job->total, err) < 0)))
			return -1;
		if (xpcs_slab_add(&job->slab, frames[i], &job->events,
		                  as_they_are ? measure : &(struct frame_measure){0}, &job->records,
		                  err) < 0)
			return -1;
	}
	return xpcs_slab_encode(&job->slab, &job->records, err);
}

static int
compare_places(const void *left, const void *right)
{
	const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

/* Append records that mask those of the places which are not masked yet; returns their number. */
static ssize_t
mask_places(struct xpcs_mapper *mapper, struct buffer *places, struct buffer *records,
            struct error *err)
{
	const uint32_t *place = BUFFER_ITEMS(places, uint32_t);
	const size_t count = BUFFER_COUNT(places, uint32_t);
	struct kv_batch *rows = &mapper->masked_rows;
	ssize_t fresh = 0;

	if (buffer_check(places, err) < 0 || kv_batch_start(rows, mapper->tables.masked, err) < 0)
		return -1;
	if (count > 0)
		qsort(places->data, count, sizeof *place, compare_places);
	for (size_t i = 0; i < count; i++) {
		const size_t block = place[i] / XPCS_BLOCK;

		if (!mapper->is_masked[place[i]]) {
			mapper->is_masked[place[i]] = true;
			kv_add_int(rows, place[i] % XPCS_BLOCK);
			fresh++;
		}
		if ((i + 1 == count || place[i + 1] / XPCS_BLOCK != block) &&
		    kv_encode(rows, xpcs_key_of(&mapper->layout, block), records, err) < 0)
			return -1;
	}
	places->size = 0;
	return fresh;
}

static int
give_measures(void *context, int worker, struct error *err)
{
	struct xpcs_mapper *mapper = context;
	struct job *job = &mapper->jobs[worker];

	buffer_append(&mapper->measures, job->measures.data, job->measures.size);
	job->records.size = 0;
	report_progress("frames", job->delivery.frames_done - (uint64_t)mapper->first,
	                mapper->piped ? 0 : (uint64_t)(mapper->end - mapper->first));
	return buffer_check(&mapper->measures, err);
}

static int
give_job(void *context, int worker, struct error *err)
{
	struct xpcs_mapper *mapper = context;
	struct job *job = &mapper->jobs[worker];
	const ssize_t flagged = mask_places(mapper, &job->slab.flagged, &job->records, err);
	const double total = job->total * XPCS_TOTAL_UNITS;

	if (flagged < 0)
		return -1;
	mapper->flagged_count += (size_t)flagged;
	xpcs_spans_tidy(&job->gaps);
	for (size_t i = 0; i < BUFFER_COUNT(&job->gaps, struct xpcs_span); i++)
		if (xpcs_write_gap(&mapper->header, BUFFER_ITEMS(&job->gaps, struct xpcs_span)[i],
		                   err) < 0)
			return -1;
	if (mapper->corrections.normalize && total > 0x1p62)
		return error_set(err,
		                 "the frames are too bright to normalise: over 1e13 counts in all");
	if (mapper->corrections.normalize &&
	    kv_add(&mapper->header, "xpcs.total", llround(total), err) < 0)
		return -1;
	return mapper->receive(mapper->context, &job->delivery, err) < 0
	               ? -1
	               : give_measures(mapper, worker, err);
}

/* Masks travel as rows, so that keys depend on the q-map alone.  Masked events stay behind. */
static int
deliver_masks(struct xpcs_mapper *mapper, struct error *err)
{
	uint32_t *places = mapper->layout.places;
	struct buffer masked = {0}, records = {0};

	for (size_t pixel = 0; pixel < mapper->corrections.pixels; pixel++) {
		if (mapper->corrections.unusable[pixel] && places[pixel] != XPCS_NO_PLACE) {
			buffer_append(&masked, &places[pixel], sizeof *places);
			places[pixel] = XPCS_NO_PLACE;
		}
	}
	const struct xpcs_delivery delivery = {&records, (uint32_t)mapper->first,
	                                       period_of(mapper)};
	const int status = mask_places(mapper, &masked, &records, err) < 0
	                           ? -1
	                           : mapper->receive(mapper->context, &delivery, err);
	buffer_free(&masked);
	buffer_free(&records);
	return status;
}

/* Name the spoilt frames among those measured, and under --bad-frames auto list them as bad. */
static int
screen_frames(struct xpcs_mapper *mapper, struct error *err)
{
	const size_t count = BUFFER_COUNT(&mapper->measures, struct frame_measure);
	const int64_t first = detector_frame(mapper->options, mapper->first, 0),
		      stride = mapper->options->stride;
	uint8_t *verdicts = memory_zeros(count, 1, err);
	struct buffer text = {0};
	size_t pixels = 0;

	for (size_t pixel = 0; pixel < mapper->corrections.pixels; pixel++)
		pixels += mapper->layout.places[pixel] != XPCS_NO_PLACE;
	if (verdicts == NULL || xpcs_screen(BUFFER_ITEMS(&mapper->measures, struct frame_measure),
	                                    count, pixels, verdicts, err) < 0) {
		free(verdicts);
		return -1;
	}
	xpcs_screen_describe(verdicts, count, first, stride, &text);
	if (text.size > 0)
		report_warning("%s; %s", buffer_string(&text),
		               mapper->screens ? "they are left out"
		               : mapper->piped
		                       ? "they spoil g2, so give them to --bad-frames"
		                       : "they spoil g2, so leave them out with --bad-frames auto");
	for (size_t i = 0; mapper->screens && i < count; i++) {
		const uint32_t frame = (uint32_t)(first + (int64_t)i * stride);

		if (verdicts[i] != FRAME_GOOD)
			buffer_append(&mapper->listed, &(struct xpcs_span){frame, frame + 1},
			              sizeof(struct xpcs_span));
	}
	xpcs_spans_tidy(&mapper->listed);
	buffer_free(&text);
	free(verdicts);
	return buffer_check(&mapper->listed, err);
}

/* The first pass of --bad-frames auto.  Each part measures the whole run, so that all agree. */
static int
find_bad_frames(struct xpcs_mapper *mapper, struct error *err)
{
	static const struct conveyor steps = {take_job, work_job, give_measures};
	const int64_t first = mapper->first, end = mapper->end;
	const bool normalize = mapper->corrections.normalize;

	mapper->first = mapper->next = 0;
	mapper->end = mapper->frames;
	mapper->measuring = true;
	mapper->corrections.normalize = false;
	if (threads_convey(mapper->options->threads, &steps, mapper, err) < 0 ||
	    xpcs_frames_finish(mapper->series, detector_frame(mapper->options, mapper->end, 0),
	                       err) < 0 ||
	    screen_frames(mapper, err) < 0)
		return -1;
	for (int i = 0; i < mapper->options->threads; i++) {
		xpcs_slab_free(&mapper->jobs[i].slab);
		mapper->jobs[i].slab = (struct slab){0};
	}
	mapper->first = mapper->next = first;
	mapper->end = end;
	mapper->measuring = false;
	mapper->corrections.normalize = normalize;
	mapper->lost_count = 0;
	return 0;
}

static int
conclude(struct xpcs_mapper *mapper, struct error *err)
{
	const struct xpcs_map_options *options = mapper->options;
	const struct xpcs_frames_info *info = xpcs_frames_info(mapper->series);

	if (mapper->piped && ((info->count >= 0 && count_frames(mapper, info->count, err) < 0) ||
	                      kv_raise(&mapper->header, "xpcs.frames", mapper->end, err) < 0))
		return -1;
	if (xpcs_frames_finish(mapper->series, detector_frame(options, mapper->end, 0), err) < 0 ||
	    (!mapper->screens && screen_frames(mapper, err) < 0))
		return -1;
	if (mapper->lost_count > 0)
		report_warning("%" PRId64
		               " frames were lost; they keep their place in time and count as bad",
		               mapper->lost_count);
	if (mapper->flagged_count > 0)
		report_warning("%zu pixels hold a gap, overflow or NaN value in some frame, and "
		               "are masked in all%s",
		               mapper->flagged_count,
		               options->corrections.normalize
		                       ? "; give them to --mask, or their other counts enter the "
		                         "totals of --normalize"
		                       : "");
	if (isfinite(period_of(mapper)) &&
	    kv_set_double(&mapper->header, "xpcs.period_s", period_of(mapper), err) < 0)
		return -1;
	return kv_tally_add(&mapper->header,
	                    hash_int(mapper->fingerprint, (int64_t)info->fingerprint),
	                    options->part, err);
}

int
xpcs_mapper_run(struct xpcs_mapper *mapper, xpcs_receiver *receive, void *context,
                struct error *err)
{
	static const struct conveyor steps = {take_job, work_job, give_job};

	mapper->receive = receive;
	mapper->context = context;
	if (deliver_masks(mapper, err) < 0 ||
	    (mapper->screens && find_bad_frames(mapper, err) < 0) ||
	    threads_convey(mapper->options->threads, &steps, mapper, err) < 0)
		return -1;
	return conclude(mapper, err);
}

static int
write_delivery(void *writer, const struct xpcs_delivery *delivery, struct error *err)
{
	return kv_write_all(writer, delivery->records, err);
}

int
xpcs_map(struct paths paths, const struct xpcs_map_options *options, const char *path, bool text,
         struct error *err)
{
	struct xpcs_mapper *mapper = xpcs_mapper_open(paths, options, err);
	struct kv_writer *writer =
		mapper == NULL ? NULL : kv_create(path, text, &mapper->header, err);
	const int status = kv_finish(
		writer, writer == NULL ? -1 : xpcs_mapper_run(mapper, write_delivery, writer, err),
		err);

	xpcs_mapper_close(mapper);
	return status;
}
