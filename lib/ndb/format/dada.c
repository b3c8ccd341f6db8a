/* PSRDADA: a text header of "NAME value" lines, and then bare samples. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/number.h"
#include "ndb/format/format.h"

enum { USUAL_BYTES = 4096, HEADER_MAX = 1 << 20, DATE_BYTES = sizeof "2015-11-01" - 1 };

#define RATE_TOLERANCE 1e-3 /* TSAMP is often rounded to six decimals */

struct text {
	const char *at, *end;
};

/* The file's text, up to a NUL or `size` bytes.  It lasts until the next view. */
static struct text
text_of(struct ndb_recording *file, int64_t size)
{
	const size_t held = (size_t)int_min(size, file->size);
	const char *bytes = held > 0 ? (const char *)ndb_recording_view(file, 0, held) : NULL;

	return bytes != NULL ? (struct text){bytes, bytes + strnlen(bytes, held)}
	                     : (struct text){0};
}

/* Split off the next line, without its line feed. */
static struct text
next_line(struct text *text)
{
	const char *feed = memchr(text->at, '\n', (size_t)(text->end - text->at));
	const struct text line = {text->at, feed != NULL ? feed : text->end};

	text->at = line.end + (feed != NULL);
	return line;
}

static struct text
trim(struct text text)
{
	while (text.at < text.end && isspace((uint8_t)*text.at))
		text.at++;
	while (text.at < text.end && isspace((uint8_t)text.end[-1]))
		text.end--;
	return text;
}

static bool
has_name(struct text line, const char *name)
{
	const size_t size = strlen(name);

	return (size_t)(line.end - line.at) > size && memcmp(line.at, name, size) == 0 &&
	       isblank((uint8_t)line.at[size]);
}

/* The value on the first line of this name.  False, and "", if there is none or it is "unset". */
static bool
find_value(struct text header, const char *name, char value[NDB_NAME_MAX])
{
	value[0] = '\0';
	while (header.at < header.end) {
		struct text line = trim(next_line(&header));

		if (!has_name(line, name))
			continue;
		const char *comment = memchr(line.at, '#', (size_t)(line.end - line.at));
		line = trim((struct text){line.at + strlen(name),
		                          comment != NULL ? comment : line.end});
		snprintf(value, NDB_NAME_MAX, "%.*s", (int)(line.end - line.at), line.at);
		break;
	}
	if (strcasecmp(value, "unset") == 0)
		value[0] = '\0';
	return value[0] != '\0';
}

/* `otherwise` if the name is absent, and NaN if its value is no number. */
static double
find_number(struct text header, const char *name, double otherwise)
{
	char value[NDB_NAME_MAX];
	double number;

	if (!find_value(header, name, value))
		return otherwise;
	return number_parse_double(value, strcspn(value, " \t"), &number) ? number : NAN;
}

/* A header's template, which is text to its end, is not a recording. */
static bool
recognise(struct ndb_recording *file)
{
	const double size = find_number(text_of(file, USUAL_BYTES), "HDR_SIZE", NAN);

	if (!(size >= 1 && size <= HEADER_MAX && size < (double)file->size))
		return false;
	const struct text text = text_of(file, 2 * (int64_t)size);

	if (text.end - text.at == file->size)
		return false;
	file->preamble = (int64_t)size;
	return true;
}

/* UTC_START, or else MJD_START. */
static int
read_start(struct ndb_recording *file, struct text header, struct ndb_sampling *sampling,
           struct error *err)
{
	const double picoseconds = find_number(header, "PICOSECONDS", 0);
	char utc[NDB_NAME_MAX], mjd[NDB_NAME_MAX];
	const bool has_utc = find_value(header, "UTC_START", utc);
	const bool has_mjd = find_value(header, "MJD_START", mjd);
	const char *start = has_utc ? utc : mjd;
	int64_t seconds, nanoseconds;

	if (!has_utc && !has_mjd)
		return error_set(err, "the PSRDADA header has neither UTC_START nor MJD_START");
	if (strlen(utc) > DATE_BYTES && utc[DATE_BYTES] == '-')
		utc[DATE_BYTES] = 'T';
	if (ndb_instant_parse(start, strlen(start), &sampling->seconds, &sampling->nanoseconds,
	                      err) < 0)
		return error_at(err, "%s", has_utc ? "UTC_START" : "MJD_START");
	if (!(fabs(picoseconds) < 1e15))
		return error_set(err, "the PSRDADA header's PICOSECONDS is impossible");
	if (!has_utc)
		return 0;
	if (picoseconds != 0) /* they count from the whole second */
		sampling->nanoseconds = llround(picoseconds / 1000);
	if (has_mjd && ndb_instant_parse(mjd, strlen(mjd), &seconds, &nanoseconds, err) == 0) {
		const double apart = (double)(seconds - sampling->seconds) +
		                     (double)(nanoseconds - sampling->nanoseconds) / NDB_SECOND;
		const double last_digit = pow(10, -(double)strlen(mjd + strcspn(mjd, ".")) + 1);

		if (fabs(apart) > 2e-6 + fabs(picoseconds) / 1e12 + NDB_DAY_SECONDS * last_digit)
			snprintf(file->remark, sizeof file->remark,
			         "MJD_START differs by %.6g s from UTC_START, which is used",
			         apart);
	}
	return 0;
}

/* CPSR2 has the shorter name. */
static double
find_offset(struct text header)
{
	return find_number(header, "OBS_OFFSET", find_number(header, "OFFSET", 0));
}

/*
 * Some recorders put all antennas or beams in a sample, and others only mention their number.
 * BYTES_PER_SECOND tells which.
 */
static void
count_signals(struct ndb_recording *file, struct text header, struct ndb_sampling *sampling)
{
	const double antennas = find_number(header, "NANT", 1),
		     beams = find_number(header, "NBEAM", 1);
	const double counts[] = {1, antennas, beams, antennas * beams};
	const double stated = find_number(header, "BYTES_PER_SECOND", 0);
	const double rate = sampling->sample_bits / 8 * NDB_SECOND / sampling->sample_ns;

	for (size_t i = 0; i < COUNT_OF(counts); i++)
		if (fabs(counts[i] * rate - stated) < RATE_TOLERANCE * stated) {
			sampling->sample_bits *= counts[i];
			return;
		}
	if (stated > 0)
		snprintf(
			file->remark, sizeof file->remark,
			"BYTES_PER_SECOND is %.10g, but TSAMP and the size of a sample give %.10g, "
			"which is used",
			stated, rate);
	else if (antennas > 1 || beams > 1)
		snprintf(file->remark, sizeof file->remark,
		         "taking a sample to hold one antenna and one beam, despite NANT or NBEAM; "
		         "if it holds more, the header needs BYTES_PER_SECOND");
}

static int
prepare(struct ndb_recording *file, struct error *err)
{
	static const char *const project_names[] = {"PID", "PROPOSAL_ID", "PROJECT_ID"};
	const struct text header = text_of(file, file->preamble);
	const double centre = find_number(header, "FREQ", NAN),
		     width = find_number(header, "BW", 0);
	struct ndb_sampling sampling = {
		.bytes_before = find_offset(header),
		.sample_ns = 1000 * find_number(header, "TSAMP", NAN),
		.sample_bits = find_number(header, "NBIT", NAN) * find_number(header, "NDIM", 1) *
	                       find_number(header, "NPOL", 1) * find_number(header, "NCHAN", 1),
		.block_bytes = fmax(find_number(header, "RESOLUTION", 1), 1)};
	char telescope[NDB_NAME_MAX];

	if (isnan(sampling.sample_ns) || isnan(sampling.sample_bits))
		return error_set(
			err,
			"the PSRDADA header lacks a number for TSAMP, NBIT, NDIM, NPOL or NCHAN");
	if (find_number(header, "BLOCK_HEADER_BYTES", 0) != 0)
		return error_set(err, "has BLOCK_HEADER_BYTES, but only PSRDADA files of bare "
		                      "samples can be read");
	count_signals(file, header, &sampling);
	const bool named = find_value(header, "TELESCOPE", telescope);
	snprintf(file->source, sizeof file->source, "dada%s%.100s", named ? "-" : "", telescope);
	find_value(header, "SOURCE", file->target);
	for (size_t i = 0; i < COUNT_OF(project_names) && file->project[0] == '\0'; i++)
		find_value(header, project_names[i], file->project);
	ndb_set_band(file, centre - width / 2, centre + width / 2);
	return read_start(file, header, &sampling, err) < 0
	               ? -1
	               : ndb_samples_prepare(file, &sampling, err);
}

static int
make_header(struct ndb_recording *file, const struct ndb_run *first, int64_t count,
            struct buffer *header, struct error *err)
{
	struct text text = trim(text_of(file, file->preamble));
	const int64_t offset = (int64_t)find_offset(text) + first->offset - file->preamble;
	char value[NDB_NAME_MAX];

	if (!find_value(text, "OBS_OFFSET", value))
		buffer_printf(header, "OBS_OFFSET %" PRId64 "\n", offset);
	while (text.at < text.end) {
		const struct text line = trim(next_line(&text));

		if (has_name(line, "OBS_OFFSET"))
			buffer_printf(header, "OBS_OFFSET %" PRId64 "\n", offset);
		else if (has_name(line, "FILE_SIZE"))
			buffer_printf(header, "FILE_SIZE %" PRId64 "\n", count * first->bytes);
		else if (!has_name(line, "NDAT") && !has_name(line, "OFFSET"))
			buffer_printf(header, "%.*s\n", (int)(line.end - line.at), line.at);
	}
	if (header->size > (size_t)file->preamble)
		return error_set(err, "%s: its header has no room for a new OBS_OFFSET",
		                 file->path);
	while (header->size < (size_t)file->preamble && !header->failed)
		buffer_char(header, '\0');
	return 0;
}

const struct ndb_format ndb_dada = {.recognise = recognise,
                                    .prepare = prepare,
                                    .read = ndb_samples_read,
                                    .make_header = make_header};
