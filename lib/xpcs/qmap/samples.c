#include "xpcs/qmap/samples.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "base/number.h"
#include "xpcs/layout.h"
#include "xpcs/qmap/means.h"

/* A stream names a shell by a letter. */
enum { SHELLS = 26, NAME_BYTES = 64 };

/* A first look at a group takes PROBES pixels.  One that needs under SAMPLES_MIN is narrow. */
enum { PROBES = 32, SAMPLES_MIN = 64, SAMPLES_MAX = 8192 };

/* Samples are so many that the standard error of their mean q is this share of it. */
static const double Q_PRECISION = 0.002;

static const double DEGREE = M_PI / 180;

/*
 * The place of one of `count` samples.  Each lies in its own stretch of the group, at an offset
 * that steps by the golden ratio, since even steps could all hit one column of a rectangle.
 */
static uint32_t
place_of(const struct xpcs_group *group, uint64_t index, uint64_t count)
{
	const uint64_t position = index << 16 | (index * 40503 & 0xffff);

	return group->first_block * XPCS_BLOCK + (uint32_t)(position * group->pixels / count >> 16);
}

/* To a few digits, so that mappers on different machines state the same facts. */
static double
rounded(double value)
{
	char text[NAME_BYTES];

	snprintf(text, sizeof text, "%.5g", value);
	return strtod(text, NULL);
}

/* Sums of twice phi, since a flow looks the same from opposite sides. */
struct directions {
	double count, cosine, sine;
};

/* Pixels that spread over more than about 110 degrees are no sector. */
static double
phi_sd_of(struct directions sums)
{
	const double length = fmin(hypot(sums.cosine, sums.sine) / sums.count, 1);

	return sums.count > 0 && length > 0.5 ? rounded(sqrt(2 * log(1 / length)) / 2 / DEGREE) : 0;
}

struct sampler {
	struct xpcs_layout *layout;
	const struct xpcs_qmap *qmap;
	uint32_t *pixels; /* by place */
	double *q;        /* room for one group's samples */
};

static double
locate(const struct sampler *sampler, uint32_t place, double *phi)
{
	const enum xpcs_coordinate *axes = sampler->layout->axes;
	double at[XPCS_COORDINATES];

	xpcs_locate(sampler->qmap, sampler->pixels[place], at);
	*phi = at[XPCS_PHI] * DEGREE;
	return at[axes[0] == XPCS_QR || axes[1] == XPCS_QR ? XPCS_QR : XPCS_Q];
}

/* Returns the number of samples that the group needs. */
static size_t
probe(const struct sampler *sampler, const struct xpcs_group *group, struct directions *directions)
{
	const struct xpcs_layout *layout = sampler->layout;
	const size_t count = size_min(PROBES, group->pixels);
	struct xpcs_spread spread = {0};
	double total = 0, phi;

	for (size_t i = 0; i < count; i++) {
		xpcs_spread_add(
			&spread, &total,
			(struct xpcs_spread){locate(sampler, place_of(group, i, count), &phi)}, 1);
		directions->cosine += cos(2 * phi) / (double)count;
		directions->sine += sin(2 * phi) / (double)count;
	}
	directions->count++;
	const double needed = pow(spread.deviation / spread.mean / Q_PRECISION, 2);
	const double stated = xpcs_diffusion_q(&layout->sbins[group->sbin - 1], layout->axes);
	/* A map that was transposed no longer fits its geometry. */
	if (!(needed >= SAMPLES_MIN && fabs(stated - spread.mean) < 3 * spread.deviation))
		return 0;
	return size_min((size_t)fmin(needed, SAMPLES_MAX), group->pixels);
}

static void
sample_group(const struct sampler *sampler, size_t index, size_t count)
{
	struct xpcs_layout *layout = sampler->layout;
	const struct xpcs_group *group = &layout->groups[index];
	double low = INFINITY, high = 0, phi;

	for (size_t i = 0; i < count; i++) {
		sampler->q[i] = locate(sampler, place_of(group, i, count), &phi);
		low = fmin(low, sampler->q[i]);
		high = fmax(high, sampler->q[i]);
	}
	const double step = (high - low) / SHELLS;
	layout->shells[index] =
		(struct xpcs_shells){BUFFER_COUNT(&layout->samples, struct xpcs_sample), count,
	                             rounded(low + step / 2), rounded(step)};
	for (size_t i = 0; i < count; i++) {
		const uint32_t place = place_of(group, i, count);
		const struct xpcs_sample sample = {
			place, sampler->pixels[place],
			(uint8_t)fmin((sampler->q[i] - low) / step, SHELLS - 1)};

		buffer_append(&layout->samples, &sample, sizeof sample);
	}
}

static void
sample_groups(const struct sampler *sampler)
{
	struct xpcs_layout *layout = sampler->layout;
	struct directions directions = {0};

	for (uint32_t pixel = 0; pixel < layout->rows * layout->cols; pixel++)
		if (layout->places[pixel] != XPCS_NO_PLACE)
			sampler->pixels[layout->places[pixel]] = pixel;
	for (size_t i = 0; i < layout->group_count; i++) {
		const struct xpcs_group *group = &layout->groups[i];
		const size_t count = probe(sampler, group, &directions);

		if (count > 0)
			sample_group(sampler, i, count);
		if (i + 1 == layout->group_count || group[1].qbin != group->qbin) {
			layout->qbins[group->qbin - 1].spread.phi_sd = phi_sd_of(directions);
			directions = (struct directions){0};
		}
	}
}

int
xpcs_samples_take(struct xpcs_layout *layout, const struct xpcs_qmap *qmap, struct error *err)
{
	if ((layout->shells = memory_zeros(layout->group_count, sizeof *layout->shells, err)) ==
	    NULL)
		return -1;
	/* The geometry in other programs' maps need not be the one that they were cut by. */
	if (!qmap->fine.has_means || !xpcs_can_locate(qmap))
		return 0;
	const struct sampler sampler = {
		layout, qmap, memory_zeros(layout->block_count, XPCS_BLOCK * sizeof(uint32_t), err),
		memory_zeros(SAMPLES_MAX, sizeof(double), err)};
	const bool made = sampler.pixels != NULL && sampler.q != NULL;

	if (made)
		sample_groups(&sampler);
	free(sampler.pixels);
	free(sampler.q);
	return made ? buffer_check(&layout->samples, err) : -1;
}

static const char *
fact_name(char name[NAME_BYTES], const char *kind, size_t index)
{
	snprintf(name, NAME_BYTES, "xpcs.%s.%07zu", kind, index + 1);
	return name;
}

int
xpcs_samples_write(const struct xpcs_layout *layout, struct kv_header *header, struct error *err)
{
	const struct xpcs_sample *samples = BUFFER_ITEMS(&layout->samples, struct xpcs_sample);
	struct buffer text = {0};
	char name[NAME_BYTES];
	int status = 0;

	for (size_t i = 0; status == 0 && i < layout->qbin_count; i++)
		if (layout->qbins[i].spread.phi_sd > 0)
			status = kv_set_double(header, fact_name(name, "phi_sd", i),
			                       layout->qbins[i].spread.phi_sd, err);
	for (size_t group = 0; status == 0 && group < layout->group_count; group++) {
		const struct xpcs_shells shells = layout->shells[group];

		if (shells.count == 0)
			continue;
		text.size = 0;
		buffer_printf(&text, "%.5g,%.5g,", shells.low, shells.step);
		for (size_t i = 0; i < shells.count; i++)
			buffer_char(&text, (char)('a' + samples[shells.first + i].shell));
		status = buffer_check(&text, err) < 0
		                 ? -1
		                 : kv_set(header, fact_name(name, "shells", group),
		                          buffer_string(&text), err);
	}
	buffer_free(&text);
	return status;
}

static bool
parse_shells(struct xpcs_layout *layout, size_t index, const char *text)
{
	const struct xpcs_group *group = &layout->groups[index];
	struct xpcs_shells *shells = &layout->shells[index];
	double *const numbers[] = {&shells->low, &shells->step};

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		const size_t size = strcspn(text, ",");

		if (text[size] != ',' || !number_parse_double(text, size, numbers[i]) ||
		    !(*numbers[i] >= 0 && isfinite(*numbers[i])))
			return false;
		text += size + 1;
	}
	shells->first = BUFFER_COUNT(&layout->samples, struct xpcs_sample);
	shells->count = strlen(text);
	for (size_t i = 0; i < shells->count; i++) {
		const struct xpcs_sample sample = {place_of(group, i, shells->count),
		                                   .shell = (uint8_t)(text[i] - 'a')};

		if (sample.shell >= SHELLS || shells->count > SAMPLES_MAX)
			return false;
		buffer_append(&layout->samples, &sample, sizeof sample);
	}
	return true;
}

int
xpcs_samples_read(struct xpcs_layout *layout, const struct kv_header *header, struct error *err)
{
	char name[NAME_BYTES];

	if ((layout->shells = memory_zeros(layout->group_count, sizeof *layout->shells, err)) ==
	    NULL)
		return -1;
	for (size_t i = 0; i < layout->qbin_count; i++)
		if (kv_get(header, fact_name(name, "phi_sd", i)) != NULL &&
		    kv_get_double(header, name, &layout->qbins[i].spread.phi_sd, err) < 0)
			return -1;
	for (size_t group = 0; group < layout->group_count; group++) {
		const char *text = kv_get(header, fact_name(name, "shells", group));

		if (text != NULL && !parse_shells(layout, group, text))
			return error_set(err, "the fact %s is damaged", name);
	}
	return buffer_check(&layout->samples, err);
}

double
xpcs_samples_spread(const struct xpcs_layout *layout, size_t group, const float *light,
                    struct xpcs_spread *spread)
{
	const struct xpcs_sample *samples = BUFFER_ITEMS(&layout->samples, struct xpcs_sample);
	const struct xpcs_shells shells = layout->shells[group];
	double sums[SHELLS] = {0}, counts[SHELLS] = {0}, squares = 0, sum = 0, count = 0;

	for (size_t i = shells.first; i < shells.first + shells.count; i++) {
		if (!isnan(light[i])) {
			sums[samples[i].shell] += light[i];
			counts[samples[i].shell]++;
		}
	}
	*spread = (struct xpcs_spread){0};
	for (int shell = 0; shell < SHELLS; shell++) {
		if (sums[shell] != 0)
			xpcs_spread_add(spread, &squares,
			                (struct xpcs_spread){shells.low + shell * shells.step},
			                sums[shell] * sums[shell] / counts[shell]);
		sum += sums[shell];
		count += counts[shell];
	}
	if (sum != 0)
		return squares * count / (sum * sum);
	*spread = (struct xpcs_spread){
		xpcs_diffusion_q(&layout->sbins[layout->groups[group].sbin - 1], layout->axes)};
	return 1;
}
