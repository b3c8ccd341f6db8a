#include "ndb/format/description.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/io.h"
#include "base/number.h"
#include "ndb/run.h"

#define BLANKS " \t"

enum { LINE_MAX_BYTES = 256, REAL_TOLERANCE_NS = 1000 };

typedef int value_parser(char *value, void *target, struct error *err);

/* Split off the next word; "" at the end. */
static char *
next_word(char **text)
{
	char *word = *text + strspn(*text, BLANKS), *end = word + strcspn(word, BLANKS);

	*text = end + strspn(end, BLANKS);
	*end = '\0';
	return word;
}

static bool
is_number(const char *text, size_t size, int64_t least, int64_t most, int64_t *value)
{
	return number_parse_int(text, size, value) && *value >= least && *value <= most;
}

static int
parse_bytes(char *value, void *target, struct error *err)
{
	if (!is_number(value, strlen(value), 0, NDB_FRAME_MAX, target))
		return error_set(err, "expected a number of bytes, up to %d", NDB_FRAME_MAX);
	return 0;
}

static int
parse_steps(char *value, void *target, struct error *err)
{
	if (!is_number(value, strlen(value), 1, NDB_CYCLE_MAX, target))
		return error_set(err, "expected a whole number from 1 to %d", NDB_CYCLE_MAX);
	return 0;
}

static int
parse_source(char *value, void *target, struct error *err)
{
	struct ndb_description *description = target;

	if (value[0] == '\0' || strlen(value) >= sizeof description->source)
		return error_set(err, "expected a name of 1 to %zu bytes",
		                 sizeof description->source - 1);
	strcpy(description->source, value);
	return 0;
}

static int
parse_sync(char *value, void *target, struct error *err)
{
	struct ndb_sync *sync = target;
	char *at = value;

	if (parse_bytes(next_word(&at), &sync->offset, err) < 0)
		return -1;
	while (isxdigit((uint8_t)at[0]) && isxdigit((uint8_t)at[1]) && sync->size < NDB_SYNC_MAX) {
		sync->bytes[sync->size++] = (uint8_t)strtol((char[]){at[0], at[1], '\0'}, NULL, 16);
		at += 2 + strspn(at + 2, BLANKS);
	}
	if (*at != '\0' || sync->size == 0)
		return error_set(err,
		                 "expected an offset and up to %d bytes in hex, such as 0 de c0",
		                 NDB_SYNC_MAX);
	return 0;
}

static bool
is_type(const char *word, struct ndb_field *field)
{
	static const char *const types[] = {"u8",    "u16le", "u16be", "u24le", "u24be",
	                                    "u32le", "u32be", "u48le", "u48be", "u64le",
	                                    "u64be", "f64le", "f64be"};

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (strcasecmp(word, types[i]) == 0) {
			field->size = strtoul(types[i] + 1, NULL, 10) / 8;
			field->real = types[i][0] == 'f';
			field->big_endian = strchr(types[i], 'b') != NULL;
			field->high = 8 * (int)field->size - 1;
			return true;
		}
	return false;
}

static bool
is_bit_range(const char *word, struct ndb_field *field)
{
	const size_t size = strcspn(word, "-");
	const char *second = word[size] == '-' ? word + size + 1 : word;
	int64_t one, other;

	if (field->real || !is_number(word, size, 0, field->high, &one) ||
	    !is_number(second, strlen(second), 0, field->high, &other))
		return false;
	field->high = (int)int_max(one, other);
	field->low = (int)int_min(one, other);
	return true;
}

/* OFFSET TYPE [bits HIGH-LOW], leaving the rest in *text. */
static int
take_field(char **text, struct ndb_field *field, struct error *err)
{
	if (parse_bytes(next_word(text), &field->offset, err) < 0 ||
	    !is_type(next_word(text), field))
		return error_set(err, "expected an offset and a type, such as 8 u32le or 4 u8");
	if (strncmp(*text, "bit", 3) != 0)
		return 0;
	next_word(text);
	if (!is_bit_range(next_word(text), field))
		return error_set(err, "expected bits of a whole number, such as bits 29-0");
	return 0;
}

static int
parse_field(char *value, void *target, struct error *err)
{
	struct ndb_field *field = target;

	if (take_field(&value, field, err) < 0)
		return -1;
	if (*value != '\0' || field->real)
		return error_set(err, "expected an offset, an integer type and perhaps bits");
	return 0;
}

static int
parse_period(char *value, void *target, struct error *err)
{
	const struct ndb_ratio *period = target;

	if (ndb_duration_parse(value, target, err) < 0)
		return -1;
	return period->num > 0 ? 0 : error_set(err, "expected a span above 0");
}

static int
parse_time(char *value, void *target, struct error *err)
{
	struct ndb_description *description = target;

	if (description->time_fields == NDB_TIME_FIELDS_MAX)
		return error_set(err, "a time has at most %d parts", NDB_TIME_FIELDS_MAX);
	struct ndb_field *field = &description->time[description->time_fields++];
	if (take_field(&value, field, err) < 0)
		return -1;
	return parse_period(value, &field->unit, err) < 0 ? error_at(err, "its unit") : 0;
}

static int
parse_epoch(char *value, void *target, struct error *err)
{
	struct ndb_description *description = target;

	return ndb_instant_parse(value, strlen(value), &description->epoch_seconds,
	                         &description->epoch_nanoseconds, err);
}

static int
parse_answer(char *value, void *target, struct error *err)
{
	*(bool *)target = strcasecmp(value, "yes") == 0;
	if (!*(bool *)target && strcasecmp(value, "no") != 0)
		return error_set(err, "expected yes or no");
	return 0;
}

static int
parse_tolerance(char *value, void *target, struct error *err)
{
	struct ndb_ratio span;

	if (ndb_duration_parse(value, &span, err) < 0)
		return -1;
	*(int64_t *)target = (span.num + span.den - 1) / span.den;
	return 0;
}

#define AT(member) offsetof(struct ndb_description, member)

static const struct key {
	const char *name;
	value_parser *parse;
	size_t target;
} keys[] = {{"time", parse_time, 0},
            {"source", parse_source, 0},
            {"frame_bytes", parse_bytes, AT(frame_bytes)},
            {"skip_bytes", parse_bytes, AT(skip_bytes)},
            {"sync", parse_sync, AT(sync)},
            {"epoch", parse_epoch, 0},
            {"leap_seconds", parse_answer, AT(counts_leap_seconds)},
            {"period", parse_period, AT(period)},
            {"tolerance", parse_tolerance, AT(tolerance)},
            {"thread", parse_field, AT(thread)},
            {"band", parse_field, AT(band)},
            {"pol", parse_field, AT(pol)},
            {"code", parse_field, AT(code)},
            {"invalid", parse_field, AT(invalid)},
            {"bands", parse_steps, AT(bands)},
            {"pols", parse_steps, AT(pols)}};

/* `seen` has a bit for each key. */
static int
parse_line(char *line, struct ndb_description *description, unsigned *seen, struct error *err)
{
	char *value = strchr(line, '=');

	if (value == NULL)
		return error_set(err, "expected NAME = VALUE");
	*value++ = '\0';
	const char *name = next_word(&line);
	for (size_t i = 0; i < COUNT_OF(keys) && *line == '\0'; i++) {
		if (strcasecmp(name, keys[i].name) != 0)
			continue;
		if (*seen >> i & 1 && keys[i].parse != parse_time)
			return error_set(err, "%s is given twice", keys[i].name);
		*seen |= 1U << i;
		if (keys[i].parse(value + strspn(value, BLANKS),
		                  (char *)description + keys[i].target, err) < 0)
			return error_at(err, "%s", keys[i].name);
		return 0;
	}
	return error_set(err, "unknown name '%s'; ndb(5) lists them", name);
}

/* Step past a line; returns its size without a comment or blanks at the end. */
static size_t
next_line(const char **text, const char **line)
{
	*line = *text + strspn(*text, BLANKS);
	size_t size = strcspn(*line, "#\r\n");

	while (size > 0 && strchr(BLANKS, (*line)[size - 1]) != NULL)
		size--;
	*text += strcspn(*text, "\r\n");
	*text += **text == '\r';
	*text += **text == '\n';
	return size;
}

/* Bring the period and the units to one denominator, so that times add up exactly. */
static bool
share_denominator(struct ndb_description *description)
{
	struct ndb_ratio *period = &description->period, lacking;

	for (size_t i = 0; i < description->time_fields; i++) {
		if (!ndb_ratio_make(period->den, description->time[i].unit.den, &lacking) ||
		    (ndb_wide)period->den * lacking.den > NDB_DEN_MAX ||
		    (ndb_wide)period->num * lacking.den > INT64_MAX / 2)
			return false;
		period->num *= lacking.den;
		period->den *= lacking.den;
	}
	return true;
}

/* Stamps that cannot show the period exactly are off by up to their finest unit. */
static int64_t
default_tolerance(const struct ndb_description *description)
{
	const struct ndb_ratio period = description->period;
	int64_t finest = INT64_MAX;

	for (size_t i = 0; i < description->time_fields; i++) {
		const struct ndb_ratio unit = description->time[i].unit;

		if (description->time[i].real)
			return REAL_TOLERANCE_NS;
		if ((ndb_wide)period.num * unit.den % ((ndb_wide)unit.num * period.den) == 0)
			return 0;
		finest = int_min(finest, (unit.num + unit.den - 1) / unit.den);
	}
	return finest;
}

static bool
fields_fit(const struct ndb_description *d)
{
	const struct ndb_field *others[] = {&d->thread, &d->band, &d->pol, &d->code, &d->invalid};
	int64_t end = d->sync.offset + (int64_t)d->sync.size;

	for (size_t i = 0; i < COUNT_OF(others); i++)
		end = int_max(end, others[i]->offset + (int64_t)others[i]->size);
	for (size_t i = 0; i < d->time_fields; i++)
		end = int_max(end, d->time[i].offset + (int64_t)d->time[i].size);
	return end <= d->frame_bytes;
}

static int
complete(struct ndb_description *d, struct error *err)
{
	const bool cycles = d->bands > 0 || d->pols > 0;

	if (d->frame_bytes == 0 || d->time_fields == 0 || d->period.num == 0)
		return error_set(err, "a description needs frame_bytes, time and period");
	if (!fields_fit(d))
		return error_set(err, "a field lies past the frame's %" PRId64 " bytes",
		                 d->frame_bytes);
	if (d->period.num < d->period.den || !share_denominator(d))
		return error_set(
			err,
			"the period is below 1 ns, or cannot be kept exactly with these units");
	if (d->tolerance < 0)
		d->tolerance = default_tolerance(d);
	if (d->tolerance > NDB_SECOND ||
	    (ndb_wide)2 * d->tolerance * d->period.den >= d->period.num)
		return error_set(err,
		                 "the tolerance, which is by default the finest unit of time, must "
		                 "be below half the period and at most 1s");
	if (d->code.size > 0 && (!cycles || d->band.size > 0 || d->pol.size > 0))
		return error_set(err, "code needs bands or pols, and excludes band and pol");
	if (d->code.size == 0 &&
	    ((d->bands > 1 && d->band.size == 0) || (d->pols > 1 && d->pol.size == 0)))
		return error_set(
			err, "a cycle needs a field that gives its step: code, or band and pol");
	d->bands = int_max(d->bands, cycles);
	d->pols = int_max(d->pols, cycles);
	return 0;
}

int
ndb_description_parse(const char *text, struct ndb_description *description, struct error *err)
{
	unsigned seen = 0;

	*description = (struct ndb_description){.source = "frames", .tolerance = -1};
	for (int number = 1; *text != '\0'; number++) {
		char copy[LINE_MAX_BYTES];
		const char *line;
		const size_t size = next_line(&text, &line);

		if (size >= sizeof copy)
			return error_set(err, "line %d: is longer than %zu bytes", number,
			                 sizeof copy - 1);
		snprintf(copy, sizeof copy, "%.*s", (int)size, line);
		if (size > 0 && parse_line(copy, description, &seen, err) < 0)
			return error_at(err, "line %d", number);
	}
	return complete(description, err);
}

static int
strip(struct buffer *content, struct buffer *stripped, struct error *err)
{
	struct ndb_description description;
	const char *text = buffer_string(content), *line;

	if (strlen(text) != content->size)
		return error_set(err, "is not plain text; save it as UTF-8");
	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	if (ndb_description_parse(text, &description, err) < 0)
		return -1;
	while (*text != '\0') {
		const size_t size = next_line(&text, &line);

		if (size > 0)
			buffer_printf(stripped, "%.*s\n", (int)size, line);
	}
	buffer_string(stripped);
	return buffer_check(stripped, err);
}

char *
ndb_description_load(const char *path, struct error *err)
{
	struct buffer content = {0}, stripped = {0};
	int status = io_slurp(path, NDB_DESCRIPTION_MAX, &content, err);

	if (status == 0 && strip(&content, &stripped, err) < 0)
		status = error_at(err, "%s", io_name(path));
	buffer_free(&content);
	if (status < 0)
		buffer_free(&stripped);
	return stripped.data;
}
