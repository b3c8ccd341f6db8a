/* SIGPROC filterbanks and time series: a header of names and binary values, then bare samples. */
#include <math.h>
#include <stdio.h>

#include "ndb/format/format.h"

#define MAGIC "\14\0\0\0HEADER_START"

enum { MAGIC_BYTES = sizeof MAGIC - 1, TEXT_MAX = 4096, FILTERBANK = 1, TIME_SERIES = 2 };

enum key {
	TSTART,
	TSAMP,
	NBITS,
	NCHANS,
	NIFS,
	NSAMPLES,
	FCH1,
	FOFF,
	FCHANNEL,
	TELESCOPE,
	BEAM,
	DATA_TYPE,
	BARYCENTRIC,
	PULSARCENTRIC,
	SOURCE_NAME,
	KEYS
};

/* The header does not give the size of a value, so a reader must know every name. */
enum type { NOTHING = 0, BYTE = 1, INT = 4, DOUBLE = 8, TEXT };

static const struct {
	const char *name;
	enum type type;
} keys[] = {[TSTART] = {"tstart", DOUBLE},
            [TSAMP] = {"tsamp", DOUBLE},
            [NBITS] = {"nbits", INT},
            [NCHANS] = {"nchans", INT},
            [NIFS] = {"nifs", INT},
            [NSAMPLES] = {"nsamples", INT},
            [FCH1] = {"fch1", DOUBLE},
            [FOFF] = {"foff", DOUBLE},
            [FCHANNEL] = {"fchannel", DOUBLE},
            [TELESCOPE] = {"telescope_id", INT},
            [BEAM] = {"ibeam", INT},
            [DATA_TYPE] = {"data_type", INT},
            [BARYCENTRIC] = {"barycentric", INT},
            [PULSARCENTRIC] = {"pulsarcentric", INT},
            [SOURCE_NAME] = {"source_name", TEXT},
            /* The rest are skipped. */
            {"rawdatafile", TEXT},
            {"machine_id", INT},
            {"nbeams", INT},
            {"nbins", INT},
            {"npuls", DOUBLE},
            {"signed", BYTE},
            {"az_start", DOUBLE},
            {"za_start", DOUBLE},
            {"src_raj", DOUBLE},
            {"src_dej", DOUBLE},
            {"refdm", DOUBLE},
            {"period", DOUBLE},
            {"FREQUENCY_START", NOTHING},
            {"FREQUENCY_END", NOTHING}};

struct header {
	double value[KEYS];
	int64_t at[KEYS]; /* the offset of each value; 0 if it is absent */
	double lowest_channel, highest_channel;
	char target[NDB_NAME_MAX];
	int64_t bytes; /* read so far */
};

static const uint8_t *
take_bytes(struct ndb_recording *file, struct header *header, size_t size)
{
	header->bytes += (int64_t)size;
	return ndb_recording_view(file, header->bytes - (int64_t)size, size);
}

/* A length, and that many characters. */
static bool
take_text(struct ndb_recording *file, struct header *header, char text[NDB_NAME_MAX])
{
	const uint8_t *bytes = take_bytes(file, header, INT);
	size_t size = bytes != NULL ? ndb_little(bytes, INT) : SIZE_MAX;

	if (size > TEXT_MAX || (bytes = take_bytes(file, header, size)) == NULL)
		return false;
	while (size > 0 && bytes[size - 1] == ' ')
		size--;
	snprintf(text, NDB_NAME_MAX, "%.*s", (int)size, (const char *)bytes);
	return true;
}

static bool
take_value(struct ndb_recording *file, struct header *header, size_t key)
{
	const enum type type = keys[key].type;
	char skipped[NDB_NAME_MAX];

	if (type == TEXT)
		return take_text(file, header, key == SOURCE_NAME ? header->target : skipped);
	const uint8_t *bytes = take_bytes(file, header, type);
	if (bytes == NULL || key >= KEYS)
		return bytes != NULL;
	header->at[key] = header->bytes - type;
	if (type == DOUBLE)
		memcpy(&header->value[key], bytes, DOUBLE);
	else
		header->value[key] = (int32_t)ndb_little(bytes, INT);
	if (key == FCHANNEL) {
		header->lowest_channel = fmin(header->lowest_channel, header->value[key]);
		header->highest_channel = fmax(header->highest_channel, header->value[key]);
	}
	return true;
}

static int
read_header(struct ndb_recording *file, struct header *header, struct error *err)
{
	char name[NDB_NAME_MAX];

	*header = (struct header){
		.value = {[NCHANS] = 1, [NIFS] = 1, [DATA_TYPE] = FILTERBANK, [FCH1] = NAN},
		.lowest_channel = NAN,
		.highest_channel = NAN,
		.bytes = MAGIC_BYTES};
	while (take_text(file, header, name)) {
		size_t key = 0;

		if (strcmp(name, "HEADER_END") == 0)
			return 0;
		while (key < COUNT_OF(keys) && strcmp(name, keys[key].name) != 0)
			key++;
		if (key == COUNT_OF(keys))
			return error_set(err, "the SIGPROC header has the unknown name '%s'", name);
		if (!take_value(file, header, key))
			break;
	}
	return error_set(err, "the SIGPROC header is cut or damaged");
}

static bool
recognise(struct ndb_recording *file)
{
	const uint8_t *bytes = ndb_recording_view(file, 0, MAGIC_BYTES);

	return bytes != NULL && memcmp(bytes, MAGIC, MAGIC_BYTES) == 0;
}

static void
describe(struct ndb_recording *file, const struct header *header)
{
	const double *value = header->value, step = value[FOFF];

	if (header->at[TELESCOPE] > 0)
		snprintf(file->source, sizeof file->source, "sigproc-%d", (int)value[TELESCOPE]);
	else
		snprintf(file->source, sizeof file->source, "sigproc");
	memcpy(file->target, header->target, sizeof file->target);
	if (header->at[FCHANNEL] > 0)
		ndb_set_band(file, header->lowest_channel, header->highest_channel);
	else
		ndb_set_band(file, value[FCH1] - step / 2,
		             value[FCH1] + (value[NCHANS] - 0.5) * step);
	if (value[BARYCENTRIC] != 0 || value[PULSARCENTRIC] != 0)
		snprintf(file->remark, sizeof file->remark,
		         "its times are barycentric or pulsarcentric, but are indexed as if they "
		         "were UTC");
}

static int
prepare(struct ndb_recording *file, struct error *err)
{
	struct header header;
	const double *value = header.value;

	if (read_header(file, &header, err) < 0)
		return -1;
	if (value[DATA_TYPE] < 0 || value[DATA_TYPE] > TIME_SERIES)
		return error_set(err,
		                 "its SIGPROC data_type is %g, not a filterbank or a time series",
		                 value[DATA_TYPE]);
	if (!(value[TSTART] >= NDB_MJD_OF_1970 && value[TSTART] < 1e6))
		return error_set(err,
		                 "the SIGPROC header's tstart is missing, or no MJD from 1970 on");
	const double day = floor(value[TSTART]);
	const struct ndb_sampling sampling = {
		.seconds = ndb_midnight((int64_t)day),
		.nanoseconds = llround((value[TSTART] - day) * NDB_DAY_SECONDS * NDB_SECOND),
		.sample_ns = value[TSAMP] * NDB_SECOND,
		.sample_bits = value[NBITS] * value[NCHANS] * value[NIFS],
		.block_bytes = 1};

	file->preamble = header.bytes;
	describe(file, &header);
	if (ndb_samples_prepare(file, &sampling, err) < 0)
		return -1;
	file->samples.thread = int_clamp((int64_t)value[BEAM], 0, NDB_THREADS - 1);
	return 0;
}

static int
make_header(struct ndb_recording *file, const struct ndb_run *first, int64_t count,
            struct buffer *made, struct error *err)
{
	struct header header;

	if (read_header(file, &header, err) < 0)
		return error_at(err, "%s", file->path);
	const uint8_t *old = ndb_recording_view(file, 0, (size_t)header.bytes);
	if (old == NULL)
		return ndb_recording_check(file, err);
	buffer_append(made, old, (size_t)header.bytes);
	if (made->failed)
		return error_memory(err);
	const double *value = header.value;
	const int64_t day =
		ndb_posix_seconds(first->start / NDB_SECOND) / NDB_DAY_SECONDS + NDB_MJD_OF_1970;
	const double tstart =
		(double)day + (double)(first->start - ndb_midnight(day) * NDB_SECOND) / NDB_SECOND /
				      NDB_DAY_SECONDS;
	const double samples =
		8 * (double)(count * first->bytes) / (value[NBITS] * value[NCHANS] * value[NIFS]);

	memcpy(made->data + header.at[TSTART], &tstart, DOUBLE);
	if (header.at[NSAMPLES] > 0) /* 0 tells readers to count them */
		memcpy(made->data + header.at[NSAMPLES],
		       &(int32_t){samples <= INT32_MAX ? (int32_t)samples : 0}, INT);
	return 0;
}

const struct ndb_format ndb_sigproc = {.recognise = recognise,
                                       .prepare = prepare,
                                       .read = ndb_samples_read,
                                       .make_header = make_header};
