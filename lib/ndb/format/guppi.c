/* GUPPI raw: each block follows a header of 80-character cards. */
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "ndb/format/format.h"

enum { CARD = 80, NAME = 8, CARDS_MAX = 2304, DIRECT_IO_ALIGNMENT = 512 };
enum { BLOCK_REACH = 257 << 20 }; /* recorders write blocks of about 128 MiB */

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
	SYNCTIME,
	PKTSTART,
	NPKT,
	NDROP,
	OBSFREQ,
	OBSBW,
	KEYS
};

static const char key_names[KEYS][NAME + 1] = {
	"BLOCSIZE", "OBSNCHAN", "NPOL    ", "NBITS   ", "TBIN    ", "PKTIDX  ", "STT_IMJD",
	"STT_SMJD", "STT_OFFS", "PKTSIZE ", "PIPERBLK", "OVERLAP ", "DIRECTIO", "SYNCTIME",
	"PKTSTART", "NPKT    ", "NDROP   ", "OBSFREQ ", "OBSBW   "};

enum text { TELESCOP, SRC_NAME, PROJID, DROPSTAT, TEXTS };

static const char text_names[TEXTS][NAME + 1] = {"TELESCOP", "SRC_NAME", "PROJID  ", "DROPSTAT"};

struct header {
	double value[KEYS];
	unsigned found; /* a bit for each key */
	int64_t bytes;
	char text[TEXTS][CARD];
};

/* The value of a card, without blanks, quotes or a comment. */
static void
card_value(const char *card, char value[CARD])
{
	const char *start = card + NAME + 1, *end = start;
	bool quoted = false;

	for (; start < card + CARD && (*start == ' ' || (*start == '\'' && !quoted)); end = ++start)
		quoted |= *start == '\'';
	while (end < card + CARD && *end != (quoted ? '\'' : '/'))
		end++;
	while (end > start && end[-1] == ' ')
		end--;
	snprintf(value, CARD, "%.*s", (int)(end - start), start);
}

static void
take_card(const char *card, struct header *header)
{
	char text[CARD];

	for (int i = 0; i < TEXTS; i++)
		if (memcmp(card, text_names[i], NAME) == 0)
			card_value(card, header->text[i]);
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

static int64_t
aligned(int64_t bytes)
{
	return bytes + (-bytes & (DIRECT_IO_ALIGNMENT - 1));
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
				header->bytes = aligned(header->bytes);
			return header->found & 1U << BLOCSIZE;
		}
		if (card == NULL || card[NAME] != '=')
			break;
		take_card(card, header);
	}
	return false;
}

/* Count the samples in a block, less its overlap with the next, and those in `packets`. */
static bool
count_samples(const double value[KEYS], double packets, int64_t *in_block, int64_t *in_packets)
{
	/* With channels the samples are complex.  NPOL should count their halves, but may not. */
	const double parts =
		value[OBSNCHAN] > 1 && value[NPOL] <= 2 ? 2 * value[NPOL] : value[NPOL];
	const double sample_bytes = value[OBSNCHAN] * parts * value[NBITS] / 8;
	const double block = value[BLOCSIZE] / sample_bytes - value[OVERLAP];
	const double packet =
		value[PIPERBLK] > 0 ? block / value[PIPERBLK] : value[PKTSIZE] / sample_bytes;

	if (!(block >= 1 && block < 0x1p40 && packet > 0 && value[PKTIDX] >= 0 &&
	      fabs(packets * packet) < 0x1p53))
		return false;
	*in_block = llround(block);
	*in_packets = llround(packets * packet);
	return true;
}

/*
 * A time that the header states, and the packets from then to the block.  At Green Bank the
 * STT cards give the time of packet 0.  Where SYNCTIME gives that, they give that of PKTSTART.
 */
static ndb_wide
reference_time(const struct header *header, double *packets)
{
	const double *value = header->value;
	const bool synced = value[SYNCTIME] > 0;

	*packets = value[PKTIDX] - (synced ? value[PKTSTART] : 0);
	if (synced && !(header->found & 1U << PKTSTART))
		return (ndb_wide)ndb_elapsed_seconds((int64_t)value[SYNCTIME]) * NDB_SECOND +
		       llround(fmod(value[SYNCTIME], 1) * 1e9);
	return (ndb_wide)ndb_midnight((int64_t)value[STT_IMJD]) * NDB_SECOND +
	       llround(value[STT_SMJD] * 1e9) + llround(value[STT_OFFS] * 1e9);
}

/* The recorder writes a block even if no packet came.  Older ones count lost packets in NPKT. */
static bool
is_empty(const struct header *header)
{
	const double *value = header->value;
	const bool counts_received = value[SYNCTIME] > 0 || header->text[DROPSTAT][0] != '\0';

	return header->found & 1U << NPKT && value[NDROP] > 0 &&
	       value[NPKT] <= (counts_received ? 0 : value[NDROP]);
}

static enum ndb_verdict
read_frame(struct ndb_recording *file, struct ndb_run *frame)
{
	const unsigned needed = (1U << STT_OFFS) - 1;
	struct header header;
	const double *value = header.value;
	struct ndb_ratio sample;
	int64_t in_block, before;
	double packets;

	if (!read_header(file, frame->offset, &header) || (header.found & needed) != needed ||
	    fabs(value[STT_IMJD]) + fabs(value[STT_SMJD]) + fabs(value[STT_OFFS]) > 1e6)
		return NDB_JUNK;
	const ndb_wide start = reference_time(&header, &packets);
	if (!count_samples(value, packets, &in_block, &before) ||
	    !ndb_ratio_near(value[TBIN] * 1e9, &sample) || value[BLOCSIZE] < 1 ||
	    __builtin_mul_overflow(in_block, sample.num, &frame->period.num))
		return NDB_JUNK;
	const int64_t block = (int64_t)value[BLOCSIZE];

	frame->period.den = sample.den;
	frame->stride = frame->bytes =
		header.bytes +
		(value[DIRECTIO] != 0 && !file->guppi.unpadded ? aligned(block) : block);
	if (!ndb_run_set_start(frame, start * sample.den + (ndb_wide)before * sample.num) ||
	    !ndb_run_is_valid(frame))
		return NDB_JUNK;
	return is_empty(&header) ? NDB_INVALID : NDB_FRAME;
}

static bool
is_partial(struct ndb_recording *file, const struct ndb_run *frame)
{
	struct header header;

	return read_header(file, frame->offset, &header) && header.value[NDROP] > 0;
}

static bool
is_card(struct ndb_recording *file, int64_t offset)
{
	const uint8_t *card = ndb_recording_view(file, offset, CARD);

	for (int i = 0; card != NULL && i < CARD; i++)
		if (card[i] < ' ' || card[i] > '~')
			return false;
	return card != NULL && card[NAME] == '=';
}

/* Cards come in any order, so find one that every header has, and go back to the first. */
static int64_t
search(struct ndb_recording *file, int64_t from, int64_t limit)
{
	file->sync = (struct ndb_sync){0, NAME + 1, "BLOCSIZE="};
	for (int64_t at = from;
	     (at = ndb_recording_search(file, at, limit + CARDS_MAX * CARD)) >= 0; at++) {
		int64_t start = at;

		while (start >= from && is_card(file, start - CARD))
			start -= CARD;
		if (start >= from)
			return start;
	}
	return -1;
}

/* The rest of a header whose first cards are lost looks whole, but not like the next header. */
static bool
is_whole(struct ndb_recording *file, const struct header *header, int64_t next_at)
{
	const uint8_t *card = ndb_recording_view(file, file->first, NAME);
	const uint64_t name = card != NULL ? ndb_little(card, NAME) : 0;
	struct header next;

	if (!read_header(file, next_at, &next))
		return file->first == 0 || next_at + header->bytes > file->size;
	card = ndb_recording_view(file, next_at, NAME);
	return card != NULL && (file->first == 0 || ndb_little(card, NAME) == name) &&
	       !is_card(file, next_at - CARD);
}

static bool
recognise(struct ndb_recording *file)
{
	struct header header, next;

	if (!read_header(file, file->first, &header))
		return false;
	const int64_t block = (int64_t)header.value[BLOCSIZE], data = file->first + header.bytes;

	/* Recorders pad the block for DIRECTIO, but some programs that rewrite files do not. */
	file->guppi.unpadded = block != aligned(block) && (data + block == file->size ||
	                                                   read_header(file, data + block, &next));
	return is_whole(file, &header, data + (file->guppi.unpadded ? block : aligned(block)));
}

static int
prepare(struct ndb_recording *file, struct error *err)
{
	struct header header;
	const double *value = header.value;
	struct ndb_run frame;

	read_header(file, file->first, &header);
	for (int key = 0; key < STT_OFFS; key++)
		if (!(header.found & 1U << key))
			return error_set(err, "the GUPPI header has no number for %.*s",
			                 (int)strcspn(key_names[key], " "), key_names[key]);
	if (ndb_recording_read(file, file->first, &frame) == NDB_JUNK)
		return error_set(err,
		                 "the GUPPI header gives no time; check TBIN, PKTIDX and PKTSIZE");
	snprintf(file->source, sizeof file->source, "guppi%s%s",
	         header.text[TELESCOP][0] != '\0' ? "-" : "", header.text[TELESCOP]);
	snprintf(file->target, sizeof file->target, "%s", header.text[SRC_NAME]);
	snprintf(file->project, sizeof file->project, "%s", header.text[PROJID]);
	ndb_set_band(file, value[OBSFREQ] - value[OBSBW] / 2, value[OBSFREQ] + value[OBSBW] / 2);
	file->needs_scan = true;
	return 0;
}

const struct ndb_format ndb_guppi = {.reach = BLOCK_REACH,
                                     .search = search,
                                     .recognise = recognise,
                                     .prepare = prepare,
                                     .read = read_frame,
                                     .is_partial = is_partial};
