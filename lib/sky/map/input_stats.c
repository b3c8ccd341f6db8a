#include "sky/map/input_stats.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/report.h"
#include "kv/fields.h"
#include "table/result.h"

enum { WARNINGS_MAX = 5, OUTLIER_FACTOR = 4, OUTLIER_SCATTERS = 10 };

/* Inputs are too quiet if all others are NOISE_GAP times noisier; or NOISE_STEP, and one
 * NOISE_SPAN. */
enum { NOISE_GAP = 20, NOISE_STEP = 3, NOISE_SPAN = 100 };

static const double BUMP_NOISES_MIN = 0.5;
static const char PREFIX[] = "coadd.input.";
static const char *const STATE_NAMES[] = {"absent", "used", "constant", "empty", "skipped", NULL};

static const struct kv_field ENTRY_FIELDS[] = {
	KV_FIELD_WORD(struct sky_entry, "state", state, STATE_NAMES),
	KV_FIELD_INT(struct sky_entry, "hdu", hdu, 0, INT32_MAX),
	KV_FIELD_INT(struct sky_entry, "x0", box.x0, 0, SKY_GRID_SIDE_MAX),
	KV_FIELD_INT(struct sky_entry, "y0", box.y0, 0, SKY_GRID_SIDE_MAX),
	KV_FIELD_INT(struct sky_entry, "x1", box.x1, 0, SKY_GRID_SIDE_MAX),
	KV_FIELD_INT(struct sky_entry, "y1", box.y1, 0, SKY_GRID_SIDE_MAX),
	KV_FIELD_REAL(struct sky_entry, "sky", sky),
	KV_FIELD_REAL(struct sky_entry, "noise", noise),
	KV_FIELD_REAL(struct sky_entry, "scale", scale),
	KV_FIELD_REAL(struct sky_entry, "weight_scale", weight_scale),
	KV_FIELD_REAL(struct sky_entry, "bump", bump),
	KV_FIELD_REAL(struct sky_entry, "variance", variance),
	KV_FIELD_REAL(struct sky_entry, "gain", gain),
	KV_FIELD_REAL(struct sky_entry, "exptime", exposure),
	KV_FIELD_REAL(struct sky_entry, "mjd", date),
	KV_FIELD_REAL(struct sky_entry, "saturate", saturation),
	KV_FIELD_LABEL(struct sky_entry, "file", file),
	KV_FIELD_END};

int
sky_input_stats_add(struct kv_header *header, uint64_t source, const struct sky_job *job,
                    size_t image, const struct sky_entry *entry, struct error *err)
{
	const struct part part = {(uint32_t)image + 1, (uint32_t)job->images};
	char name[sizeof PREFIX + NUMBER_TEXT_MAX];
	struct buffer line = {0};

	snprintf(name, sizeof name, "%s%07zu", PREFIX, image + 1);
	kv_fields_to_line(ENTRY_FIELDS, entry, &line);
	buffer_string(&line);
	const int status = buffer_check(&line, err) < 0 ? -1 : kv_set(header, name, line.data, err);
	buffer_free(&line);
	return status < 0 ? -1 : kv_tally_add(header, source, part, err);
}

static int
read_entry(struct sky_input_stats *inputs, const struct kv_fact *fact, struct error *err)
{
	const char *digits = fact->name + strlen(PREFIX);
	int64_t number;

	if (!number_parse_int(digits, strlen(digits), &number) || number < 1 ||
	    number > (int64_t)inputs->count || fact->merge != KV_EQUAL)
		return error_set(err, "names no image of the plan");
	struct sky_entry *entry = &inputs->entries[number - 1];
	if (kv_fields_from_line(ENTRY_FIELDS, entry, fact->text, err) < 0)
		return -1;
	if ((entry->state == SKY_USED || entry->state == SKY_CONSTANT) &&
	    !(entry->variance > 0 && isfinite(entry->variance)))
		return error_set(err, "has no variance");
	return 0;
}

int
sky_input_stats_read(struct sky_input_stats *inputs, const struct kv_header *header,
                     const struct sky_job *job, struct error *err)
{
	size_t count;
	const struct kv_fact *facts = kv_facts_under(header, PREFIX, &count);
	bool any_used = false;

	inputs->entries = memory_zeros((size_t)job->images, sizeof *inputs->entries, err);
	if (inputs->entries == NULL)
		return -1;
	inputs->count = (size_t)job->images;
	for (size_t i = 0; i < count; i++)
		if (read_entry(inputs, &facts[i], err) < 0)
			return error_at(err, "%s", facts[i].name);
	for (size_t i = 0; i < inputs->count; i++)
		any_used |= inputs->entries[i].state == SKY_USED;
	for (size_t i = 0; !any_used && i < inputs->count; i++)
		if (inputs->entries[i].state == SKY_CONSTANT)
			inputs->entries[i].state = SKY_USED;
	return 0;
}

void
sky_input_stats_free(struct sky_input_stats *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		kv_fields_free(ENTRY_FIELDS, &inputs->entries[i]);
	free(inputs->entries);
}

static void
warn_of_unused(const struct sky_input_stats *inputs)
{
	size_t unused = 0, missed = 0;

	for (size_t i = 0; i < inputs->count; i++) {
		const struct sky_entry *entry = &inputs->entries[i];
		const char *reason = entry->state == SKY_CONSTANT ? "all its pixels are equal"
		                     : entry->state == SKY_EMPTY  ? "it has no good pixel"
		                                                  : NULL;

		unused += entry->state == SKY_SKIPPED;
		if (reason != NULL && (unused++, missed++ < WARNINGS_MAX))
			report_warning("%s[%" PRId64 "]: is left out, as %s", entry->file,
			               entry->hdu, reason);
	}
	if (unused > 0)
		report_warning("%zu of %zu images were left out", unused, inputs->count);
}

static double
measure_of(const struct sky_entry *entry, size_t offset)
{
	double value;

	memcpy(&value, (const char *)entry + offset, sizeof value);
	return entry->state == SKY_USED ? value : NAN;
}

/* The median of |measure - center|, or for a NaN center that of the measure itself. */
static double
median_measure(const struct sky_input_stats *inputs, size_t offset, double center, double *values)
{
	size_t count = 0;

	for (size_t i = 0; i < inputs->count; i++) {
		const double value = measure_of(&inputs->entries[i], offset);

		if (!isnan(value))
			values[count++] = isnan(center) ? value : fabs(value - center);
	}
	return sky_median(values, count);
}

/* Name the images whose measure is not within low..high. */
static void
warn_outside(const struct sky_input_stats *inputs, size_t offset, const char *noun, double median,
             double low, double high)
{
	size_t count = 0;

	for (size_t i = 0; i < inputs->count; i++) {
		const struct sky_entry *entry = &inputs->entries[i];
		const double value = measure_of(entry, offset);

		if ((value < low || value > high) && count++ < WARNINGS_MAX)
			report_warning("%s[%" PRId64
			               "]: its %s of %.4g is an outlier; the median is %.4g",
			               entry->file, entry->hdu, noun, value, median);
	}
	if (count > WARNINGS_MAX)
		report_warning("%zu more images are outliers in %s; see --table",
		               count - WARNINGS_MAX, noun);
}

static void
warn_of_outliers(const struct sky_input_stats *inputs, double *values)
{
	static const struct {
		size_t offset;
		const char *noun;
	} factors[] = {{offsetof(struct sky_entry, noise), "noise"},
	               {offsetof(struct sky_entry, scale), "flux scale"},
	               {offsetof(struct sky_entry, weight_scale), "weight scale"}};
	const size_t sky = offsetof(struct sky_entry, sky);

	for (size_t i = 0; i < COUNT_OF(factors); i++) {
		const double median = median_measure(inputs, factors[i].offset, NAN, values);

		warn_outside(inputs, factors[i].offset, factors[i].noun, median,
		             median / OUTLIER_FACTOR, median * OUTLIER_FACTOR);
	}
	const double median = median_measure(inputs, sky, NAN, values);
	const double reach = fmax(
		fabs(median),
		OUTLIER_SCATTERS * fmax(median_measure(inputs, sky, median, values),
	                                median_measure(inputs, factors[0].offset, NAN, values)));
	warn_outside(inputs, sky, "sky", median, median - reach, median + reach);
}

static int
compare_variances(const void *left, const void *right)
{
	const struct sky_entry *a = left, *b = right;

	return (a->variance > b->variance) - (a->variance < b->variance);
}

/* `used` is in order of variance.  Masks may lie between the weight maps and the images. */
static int
check_gaps(const struct sky_entry *used, size_t count, struct error *err)
{
	for (size_t quiet = 1; 2 * quiet <= count; quiet++) {
		const struct sky_entry *last = &used[quiet - 1];
		const double gap = sqrt(used[quiet].variance / last->variance);
		const double least = gap > NOISE_GAP ? NOISE_GAP : NOISE_SPAN;

		for (const struct sky_entry *other = used + quiet;
		     gap > NOISE_STEP && other < used + count; other++)
			if (other->variance > least * least * last->variance &&
			    sky_boxes_overlap(last->box, other->box))
				return error_set(err,
				                 "%s[%" PRId64
				                 "]: its noise is %.3g times less than that of %s, "
				                 "so it would take nearly all the weight; if one "
				                 "is a weight map or a mask, pair it with "
				                 "--inputs; if both are images, give --mix-noise",
				                 last->file, last->hdu,
				                 sqrt(other->variance / last->variance),
				                 other->file);
	}
	return 0;
}

int
sky_input_stats_check_noise(const struct sky_input_stats *inputs, struct error *err)
{
	struct sky_entry *used = memory_zeros(inputs->count, sizeof *used, err);
	size_t count = 0;

	if (used == NULL)
		return -1;
	for (size_t i = 0; i < inputs->count; i++)
		if (inputs->entries[i].state == SKY_USED && inputs->entries[i].noise > 0)
			used[count++] = inputs->entries[i];
	qsort(used, count, sizeof *used, compare_variances);
	const int status = check_gaps(used, count, err);
	free(used);
	return status;
}

static void
warn_of_bumps(const struct sky_input_stats *inputs)
{
	const struct sky_entry *worst = NULL;
	size_t count = 0;

	for (const struct sky_entry *at = inputs->entries; at < inputs->entries + inputs->count;
	     at++) {
		if (at->state != SKY_USED || !(at->bump > BUMP_NOISES_MIN))
			continue;
		count++;
		worst = worst == NULL || at->bump > worst->bump ? at : worst;
	}
	if (worst != NULL)
		report_warning(
			"%s[%" PRId64
			"]: the sky mesh is removing an extended source or halo, at %.2g "
			"times the noise (%zu of %zu images have one); to keep it, use --sky match "
			"or a larger --mesh",
			worst->file, worst->hdu, worst->bump, count, inputs->count);
}

int
sky_input_stats_review(const struct sky_input_stats *inputs, const struct sky_job *job,
                       struct error *err)
{
	double *values = memory_zeros(inputs->count, sizeof *values, err);

	if (values == NULL)
		return -1;
	warn_of_unused(inputs);
	warn_of_outliers(inputs, values);
	if (job->method == SKY_MESH)
		warn_of_bumps(inputs);
	free(values);
	return 0;
}

int
sky_input_stats_tabulate(const struct sky_input_stats *inputs, struct result *table,
                         struct error *err)
{
	for (const struct sky_entry *at = inputs->entries; at < inputs->entries + inputs->count;
	     at++) {
		if (at->state == SKY_ABSENT)
			continue;
		result_text(table, at->file);
		result_int(table, at->hdu);
		result_text(table, STATE_NAMES[at->state]);
		result_double(table, at->sky);
		result_double(table, at->noise);
		result_double(table, at->scale);
		result_double(table, at->weight_scale);
		result_double(table, at->state == SKY_USED ? 1 / at->variance : 0);
		if (result_end_row(table, err) < 0)
			return -1;
	}
	return 0;
}
