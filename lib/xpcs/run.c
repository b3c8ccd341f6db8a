#include "xpcs/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/number.h"
#include "kv/fields.h"
#include "kv/tally.h"
#include "xpcs/experiment.h"

enum { NAME_BYTES = 64 };

static const char GAP_PREFIX[] = "xpcs.gap.", REDUCERS_PREFIX[] = "xpcs.reducers.";

static const struct kv_field SAMPLING_FACTS[] = {
	KV_FIELD_INT(struct xpcs_run, "xpcs.stride", stride, 1, XPCS_FRAMES_MAX),
	KV_FIELD_INT(struct xpcs_run, "xpcs.average", average, 1, XPCS_FRAMES_MAX), KV_FIELD_END};

/* These are left out of a stream when they are unknown. */
static const struct kv_field OPTIONAL_FACTS[] = {
	KV_FIELD_REAL(struct xpcs_run, "xpcs.period_s", period_s),
	KV_FIELD_REAL(struct xpcs_run, "xpcs.exposure_s", exposure_s),
	KV_FIELD_REAL(struct xpcs_run, "xpcs.center_x", geometry.center_x),
	KV_FIELD_REAL(struct xpcs_run, "xpcs.center_y", geometry.center_y),
	KV_FIELD_REAL(struct xpcs_run, "xpcs.distance_m", geometry.distance_m),
	KV_FIELD_REAL(struct xpcs_run, "xpcs.pixel_m", geometry.pixel_m),
	KV_FIELD_REAL(struct xpcs_run, "xpcs.energy_kev", geometry.energy_kev)};

static double *
optional_value(struct xpcs_run *run, size_t index)
{
	return (void *)((char *)run + OPTIONAL_FACTS[index].offset);
}

int
xpcs_need_version(const struct kv_header *header, int latest, struct error *err)
{
	int64_t version;

	if (kv_get_int(header, "xpcs.version", 1, INT64_MAX, &version, err) < 0)
		return -1;
	if (version > latest)
		return error_set(err,
		                 "the XPCS stream has version %" PRId64
		                 ", but this Sluice reads %d; upgrade it",
		                 version, latest);
	return (int)version;
}

int
xpcs_need_events(const struct kv_header *header, struct xpcs_event_tables *tables,
                 struct error *err)
{
	if (kv_need_kind(header, XPCS_EVENTS_KIND, "give the output of xpcs-map", err) < 0 ||
	    xpcs_need_version(header, XPCS_STREAM_VERSION, err) < 0)
		return -1;
	const char *values = kv_get(header, "xpcs.values");
	const bool counts = values != NULL && strcmp(values, "counts") == 0;

	tables->events =
		kv_need_table(header, "events", counts ? XPCS_COUNT_EVENTS : XPCS_REAL_EVENTS, err);
	tables->masked =
		tables->events == NULL ? NULL : kv_need_table(header, "masked", XPCS_MASKED, err);
	return tables->masked == NULL ? -1 : 0;
}

int
xpcs_write_geometry(struct kv_header *header, const struct xpcs_geometry *geometry,
                    struct error *err)
{
	struct xpcs_run run = {.period_s = NAN, .exposure_s = NAN, .geometry = *geometry};

	for (size_t i = 0; i < COUNT_OF(OPTIONAL_FACTS); i++)
		if (isfinite(*optional_value(&run, i)) &&
		    kv_set_double(header, OPTIONAL_FACTS[i].name, *optional_value(&run, i), err) <
		            0)
			return -1;
	return 0;
}

int
xpcs_write_gap(struct kv_header *header, struct xpcs_span gap, struct error *err)
{
	char name[NAME_BYTES];

	snprintf(name, sizeof name, "%s%09" PRIu32, GAP_PREFIX, gap.first);
	return kv_raise(header, name, gap.end - gap.first, err);
}

static int
write_parts_as_gap(struct kv_header *header, uint32_t first, uint32_t last, uint32_t parts,
                   struct error *err)
{
	int64_t frames;

	if (first > last)
		return 0;
	if (kv_get_int(header, "xpcs.frames", 1, XPCS_FRAMES_MAX, &frames, err) < 0)
		return -1;
	const struct xpcs_span gap = {
		(uint32_t)io_part_start((struct part){first, parts}, (uint64_t)frames),
		(uint32_t)io_part_end((struct part){last, parts}, (uint64_t)frames)};
	return gap.end > gap.first ? xpcs_write_gap(header, gap, err) : 0;
}

int
xpcs_write_missing_parts(struct kv_header *header, struct error *err)
{
	kv_tally_compact(&header->cells);
	const struct kv_cell *cells = BUFFER_ITEMS(&header->cells, struct kv_cell);
	const struct kv_cell *end = cells + BUFFER_COUNT(&header->cells, struct kv_cell);

	for (const struct kv_cell *cell = cells; cell < end; cell++) {
		const bool starts = cell == cells || cell[-1].shard.index != cell->shard.index;
		const bool ends = cell + 1 == end || cell[1].shard.index != cell->shard.index;

		if (write_parts_as_gap(header, starts ? 1 : cell[-1].last + 1, cell->first - 1,
		                       cell->parts, err) < 0 ||
		    (ends &&
		     write_parts_as_gap(header, cell->last + 1, cell->parts, cell->parts, err) < 0))
			return -1;
	}
	return 0;
}

int
xpcs_write_reducer(struct kv_header *header, struct error *err)
{
	const struct kv_cell *cells = BUFFER_ITEMS(&header->cells, struct kv_cell);
	char name[NAME_BYTES];

	for (size_t i = 0; i < BUFFER_COUNT(&header->cells, struct kv_cell); i++) {
		snprintf(name, sizeof name, "%s%04" PRIu32, REDUCERS_PREFIX, cells[i].shard.index);
		if (kv_get(header, name) == NULL && kv_add(header, name, 1, err) < 0)
			return -1;
	}
	return 0;
}

int
xpcs_check_reducers(const struct kv_header *header, struct error *err)
{
	size_t count;
	const struct kv_fact *facts = kv_facts_under(header, REDUCERS_PREFIX, &count);

	for (size_t i = 0; i < count; i++)
		if (facts[i].number > 1)
			return error_set(
				err, "parts were reduced apart, and their correlations cannot be "
				     "added; sort all the parts together before xpcs-corr");
	return 0;
}

bool
xpcs_shards_are_alike(struct kv_header *header)
{
	kv_tally_compact(&header->cells);
	const struct kv_cell *cells = BUFFER_ITEMS(&header->cells, struct kv_cell);
	const size_t count = BUFFER_COUNT(&header->cells, struct kv_cell);
	size_t per_shard = 1;

	while (per_shard < count && cells[per_shard].shard.index == cells->shard.index)
		per_shard++;
	for (size_t i = per_shard; i < count; i++)
		if (cells[i].first != cells[i - per_shard].first ||
		    cells[i].last != cells[i - per_shard].last ||
		    (cells[i].shard.index != cells[i - 1].shard.index) != (i % per_shard == 0))
			return false;
	return count % per_shard == 0;
}

/* The name holds a hash, since parts may be run with other paths and must not conflict. */
int
xpcs_write_history(struct kv_header *header, int step, const char *command, struct error *err)
{
	char name[NAME_BYTES];

	snprintf(name, sizeof name, "history.%d.%016" PRIx64, step, hash_text(0, command));
	return kv_set(header, name, command, err);
}

void
xpcs_history(const struct kv_header *header, struct buffer *lines)
{
	size_t count;
	const struct kv_fact *facts = kv_facts_under(header, "history.", &count);

	for (size_t i = 0; i < count; i++)
		buffer_printf(lines, "%s\n", facts[i].text);
}

static int
compare_spans(const void *left, const void *right)
{
	const struct xpcs_span *a = left, *b = right;

	return (a->first > b->first) - (a->first < b->first);
}

void
xpcs_spans_tidy(struct buffer *spans)
{
	struct xpcs_span *span = BUFFER_ITEMS(spans, struct xpcs_span);
	const size_t count = BUFFER_COUNT(spans, struct xpcs_span);
	size_t last = 0;

	if (count == 0)
		return;
	qsort(span, count, sizeof *span, compare_spans);
	for (size_t i = 1; i < count; i++) {
		if (span[i].first > span[last].end)
			span[++last] = span[i];
		else if (span[i].end > span[last].end)
			span[last].end = span[i].end;
	}
	spans->size = (last + 1) * sizeof *span;
}

struct xpcs_span
xpcs_spans_next(const struct buffer *spans, uint64_t first)
{
	const struct xpcs_span *span = BUFFER_ITEMS(spans, struct xpcs_span);
	const size_t count = BUFFER_COUNT(spans, struct xpcs_span);
	size_t low = 0, high = count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (span[middle].end <= first)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count ? span[low] : (struct xpcs_span){UINT32_MAX, UINT32_MAX};
}

bool
xpcs_spans_touch(const struct buffer *spans, uint64_t first, uint64_t end)
{
	const struct xpcs_span next = xpcs_spans_next(spans, first);

	return next.first < next.end && next.first < end;
}

static int
read_gaps(struct xpcs_run *run, const struct kv_header *header, struct error *err)
{
	size_t count;
	const struct kv_fact *facts = kv_facts_under(header, GAP_PREFIX, &count);

	for (size_t i = 0; i < count; i++) {
		const char *digits = facts[i].name + strlen(GAP_PREFIX);
		int64_t first, length;

		if (!number_parse_int(digits, strlen(digits), &first) || first < 0 ||
		    first >= run->frames)
			return error_set(err, "the fact %s names no frame of the run",
			                 facts[i].name);
		if (kv_get_int(header, facts[i].name, 1, run->frames - first, &length, err) < 0)
			return -1;
		buffer_append(&run->gaps,
		              &(struct xpcs_span){(uint32_t)first, (uint32_t)(first + length)},
		              sizeof(struct xpcs_span));
	}
	xpcs_spans_tidy(&run->gaps);
	run->good_frames = run->frames;
	for (size_t i = 0; i < BUFFER_COUNT(&run->gaps, struct xpcs_span); i++) {
		const struct xpcs_span gap = BUFFER_ITEMS(&run->gaps, struct xpcs_span)[i];

		run->good_frames -= gap.end - gap.first;
	}
	return buffer_check(&run->gaps, err);
}

static int
read_optional(const struct kv_header *header, const char *name, double *value, struct error *err)
{
	*value = NAN;
	return kv_get(header, name) == NULL ? 0 : kv_get_double(header, name, value, err);
}

static int
read_scale(struct xpcs_run *run, const struct kv_header *header, struct error *err)
{
	const char *values = kv_get(header, "xpcs.values");
	double total;

	run->real = values == NULL || strcmp(values, "counts") != 0;
	run->scale = 1 / (double)run->average;
	if (values == NULL || strcmp(values, "shares") != 0)
		return 0;
	/* Of the shards, only the first holds the total. */
	if (read_optional(header, "xpcs.total", &total, err) < 0)
		return -1;
	run->scale *= total / XPCS_TOTAL_UNITS / run->good_frames;
	return 0;
}

int
xpcs_run_read(struct xpcs_run *run, const struct kv_header *header, struct error *err)
{
	int64_t frames;

	*run = (struct xpcs_run){0};
	if (kv_get_int(header, "xpcs.frames", 1, XPCS_FRAMES_MAX, &frames, err) < 0 ||
	    kv_fields_from_facts(SAMPLING_FACTS, run, header, err) < 0)
		return -1;
	run->frames = (uint32_t)frames;
	for (size_t i = 0; i < COUNT_OF(OPTIONAL_FACTS); i++)
		if (read_optional(header, OPTIONAL_FACTS[i].name, optional_value(run, i), err) < 0)
			return -1;
	if ((isnan(run->period_s) &&
	     read_optional(header, XPCS_STATED_PERIOD, &run->period_s, err) < 0) ||
	    (!(run->exposure_s > 0) && kv_get(header, XPCS_STATED_EXPOSURE) != NULL &&
	     kv_get_double(header, XPCS_STATED_EXPOSURE, &run->exposure_s, err) < 0))
		return -1;
	return read_gaps(run, header, err) < 0 ? -1 : read_scale(run, header, err);
}

void
xpcs_run_free(struct xpcs_run *run)
{
	buffer_free(&run->gaps);
}
