/* GUPPI raw: each block follows a header of 80-character cards. */
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "ndb/format/format.h"

enum { CARD = 80, NAME = 8, CARDS_MAX = 2304, DIRECT_IO_ALIGNMENT = 512, FINE_DEN = 1 << 30 };

enum key {
	BLOCSIZE,
	OBSNCHAN,
	NPOL,
	NBITS,
	TBIN,
	PKTIDX,
	STT_IMJD,
	STT_SMJD,
	/* The rest may be absent. */
	STT_OFFS,
	PKTSIZE,
	PIPERBLK,
	OVERLAP,
	DIRECTIO,
	KEYS
};

static const char key_names[KEYS][NAME + 1] = {
	"BLOCSIZE", "OBSNCHAN", "NPOL    ", "NBITS   ", "TBIN    ", "PKTIDX  ", "STT_IMJD",
	"STT_SMJD", "STT_OFFS", "PKTSIZE ", "PIPERBLK", "OVERLAP ", "DIRECTIO"};

struct header {
	double value[KEYS];
	unsigned found; /* a bit for each key */
	int64_t bytes;
	char telescope[CARD];
};

/* The value of a card, without blanks, quotes or a comment. */
static void
card_value(const char *card, char value[CARD])
{
	const char *start = card + NAME + 1, *end = start;

	while (start < card + CARD && (*start == ' ' || *start == '\''))
		end = ++start;
	while (end < card + CARD && *end != '\'' && *end != '/')
		end++;
	while (end > start && end[-1] == ' ')
		end--;
	snprintf(value, CARD, "%.*s", (int)(end - start), start);
}

static void
take_card(const char *card, struct header *header)
{
	char text[CARD];

	if (memcmp(card, "TELESCOP", NAME) == 0)
		card_value(card, header->telescope);
	for (int key = 0; key < KEYS; key++)
		if (memcmp(card, key_names[key], NAME) == 0) {
			card_value(card, text);
			if (number_parse_double(text, strlen(text), &header->value[key]) &&
			    fabs(header->value[key]) < 0x1p53)
				header->found |= 1U << key;
			else
				header->value[key] = 0;
		}
}

static bool
read_header(struct ndb_recording *file, int64_t offset, struct header *header)
{
	*header = (struct header){0};
	for (int64_t i = 0; i < CARDS_MAX; i++) {
		const char *card = (const char *)ndb_recording_view(file, offset + i * CARD, CARD);

		if (card != NULL && memcmp(card, "END     ", NAME) == 0) {
			header->bytes = (i + 1) * CARD;
			if (header->value[DIRECTIO] != 0)
				header->bytes += -header->bytes & (DIRECT_IO_ALIGNMENT - 1);
			return header->found & 1U << BLOCSIZE;
		}
		if (card == NULL || card[NAME] != '=')
			break;
		take_card(card, header);
	}
	return false;
}

/* The simplest ratio that explains a decimal of 14 digits: 341.333333333333 is 1024/3. */
static bool
simplest_ratio(double value, struct ndb_ratio *ratio)
{
	double num[2] = {0, 1}, den[2] = {1, 0};

	for (double rest = value; value > 0 && num[1] < 0x1p53 && den[1] < FINE_DEN;) {
		const double whole = floor(rest);
		const double next_num = whole * num[1] + num[0], next_den = whole * den[1] + den[0];

		num[0] = num[1], num[1] = next_num;
		den[0] = den[1], den[1] = next_den;
		if (fabs(next_num / next_den - value) <= 1e-13 * value)
			return next_num < 0x1p53 &&
			       ndb_ratio_make((int64_t)next_num, (int64_t)next_den, ratio);
		rest = 1 / (rest - whole);
	}
	return false;
}

/* Count the samples in a block, less its overlap with the next, and those before it. */
static bool
count_samples(const double value[KEYS], int64_t *in_block, int64_t *before)
{
	/* NPOL is 4 for two complex polarisations, but many writers put 2. */
	const double parts = value[OBSNCHAN] > 1 && value[NPOL] == 2 ? 4 : value[NPOL];
	const double sample_bytes = value[OBSNCHAN] * parts * value[NBITS] / 8;
	const double block = value[BLOCSIZE] / sample_bytes - value[OVERLAP];
	const double packet =
		value[PIPERBLK] > 0 ? block / value[PIPERBLK] : value[PKTSIZE] / sample_bytes;

	if (!(block >= 1 && block < 0x1p40 && packet > 0 && value[PKTIDX] >= 0 &&
	      value[PKTIDX] * packet < 0x1p53))
		return false;
	*in_block = llround(block);
	*before = llround(value[PKTIDX] * packet);
	return true;
}

static enum ndb_verdict
read_frame(struct ndb_recording *file, struct ndb_run *frame)
{
	const unsigned needed = (1U << STT_OFFS) - 1;
	struct header header;
	const double *value = header.value;
	struct ndb_ratio sample;
	int64_t in_block, before;

	if (!read_header(file, frame->offset, &header) || (header.found & needed) != needed ||
	    !count_samples(value, &in_block, &before) ||
	    !simplest_ratio(value[TBIN] * 1e9, &sample) || value[BLOCSIZE] < 1 ||
	    fabs(value[STT_IMJD]) + fabs(value[STT_SMJD]) + fabs(value[STT_OFFS]) > 1e6 ||
	    __builtin_mul_overflow(in_block, sample.num, &frame->period.num))
		return NDB_JUNK;
	const int64_t day = (int64_t)value[STT_IMJD] - NDB_MJD_OF_1970;
	const ndb_wide start = (ndb_wide)ndb_elapsed_seconds(day * NDB_DAY_SECONDS) * NDB_SECOND +
	                       llround(value[STT_SMJD] * 1e9) + llround(value[STT_OFFS] * 1e9);

	frame->period.den = sample.den;
	frame->stride = frame->bytes = header.bytes + (int64_t)value[BLOCSIZE];
	return ndb_run_set_start(frame, start * sample.den + (ndb_wide)before * sample.num) &&
	                       ndb_run_is_valid(frame)
	               ? NDB_FRAME
	               : NDB_JUNK;
}

static bool
recognise(struct ndb_recording *file)
{
	struct header header;

	return read_header(file, file->first, &header);
}

static int
prepare(struct ndb_recording *file, struct error *err)
{
	struct header header;
	struct ndb_run frame;

	read_header(file, file->first, &header);
	for (int key = 0; key < STT_OFFS; key++)
		if (!(header.found & 1U << key))
			return error_set(err, "the GUPPI header has no number for %.*s",
			                 (int)strcspn(key_names[key], " "), key_names[key]);
	if (ndb_recording_read(file, file->first, &frame) != NDB_FRAME)
		return error_set(err,
		                 "the GUPPI header gives no time; check TBIN, PKTIDX and PKTSIZE");
	snprintf(file->source, sizeof file->source, "guppi%s%s",
	         header.telescope[0] != '\0' ? "-" : "", header.telescope);
	return 0;
}

const struct ndb_format ndb_guppi = {{0}, recognise, prepare, read_frame};
