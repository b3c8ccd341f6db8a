#include "ndb/store/entry.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "ndb/format/description.h"

enum { CHECKSUM_BYTES = 4, FLAGS_KNOWN = 2 * NDB_SOURCE_GIVEN - 1 };
enum { STEADY_FRAMES = 16 }; /* a longer run has the true stride; a shorter one may be a burst */

bool
ndb_facts_are_valid(const struct ndb_facts *facts)
{
	return facts->size >= 0 && facts->tail >= 0 && facts->tail <= facts->size &&
	       facts->tolerance >= 0 && facts->tolerance <= NDB_SECOND &&
	       (facts->flags & ~FLAGS_KNOWN) == 0 && facts->rate >= 0 &&
	       facts->rate <= NDB_SECOND && facts->near >= 0 && facts->near <= INT32_MAX &&
	       facts->invalid >= 0 && facts->invalid <= facts->size && facts->leftover >= 0 &&
	       facts->leftover <= facts->size && facts->unreadable >= 0 &&
	       facts->unreadable <= facts->size && facts->partial >= 0 &&
	       facts->partial <= facts->size && facts->low_hz >= 0 &&
	       facts->low_hz <= facts->high_hz && facts->tuning_hz[0] >= NDB_NONE &&
	       facts->tuning_hz[1] >= NDB_NONE &&
	       int_max(facts->tuning_hz[0], facts->tuning_hz[1]) <= facts->high_hz;
}

static int
compare_runs(const void *left, const void *right)
{
	const struct ndb_run *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

void
ndb_runs_sort(struct buffer *runs)
{
	if (runs->size > 0)
		qsort(runs->data, BUFFER_COUNT(runs, struct ndb_run), sizeof(struct ndb_run),
		      compare_runs);
}

static struct ndb_range
range_of(const struct ndb_run *runs, size_t count)
{
	struct ndb_range range = {runs->start, runs->start};

	for (size_t i = 0; i < count; i++)
		range.end = int_max(range.end, ndb_run_last(&runs[i]) + 1);
	return range;
}

struct ndb_range
ndb_runs_range(const struct buffer *runs)
{
	const struct ndb_run *run = BUFFER_ITEMS(runs, struct ndb_run);
	struct ndb_range range = {run->start, run->start};

	for (size_t i = 0; i < BUFFER_COUNT(runs, struct ndb_run); i++)
		range.end = int_clamp(ndb_run_end(&run[i]), range.end, NDB_TIME_END);
	return range;
}

static int64_t
end_offset(const struct ndb_run *run)
{
	return ndb_run_offset(run, run->count - 1) + run->bytes;
}

/* How many of the run's periods it takes to record `bytes`. */
static int64_t
periods_in(int64_t bytes, const struct ndb_run *run, int64_t threads)
{
	const int64_t by_stride = int_max(run->stride / run->burst, 1);
	const int64_t by_threads = int_max(threads * run->bytes, 1);
	int64_t in_period = by_threads;

	if (run->count > STEADY_FRAMES + run->burst)
		in_period = by_stride;
	else if (run->count > 2 * run->burst)
		in_period = int_max(by_stride, by_threads);
	return int_clamp(bytes / in_period, 0, INT64_MAX - run->count);
}

static int64_t
skip_bytes(const struct ndb_entry *entry)
{
	struct ndb_description format;
	struct error ignored;

	return ndb_description_parse(entry->description, &format, &ignored) == 0 ? format.skip_bytes
	                                                                         : 0;
}

struct ndb_range
ndb_entry_span(const struct ndb_entry *entry, const struct buffer *runs)
{
	const struct ndb_facts *facts = &entry->facts;
	const struct ndb_run *run = BUFFER_ITEMS(runs, struct ndb_run), *first = run, *last = run;
	const struct ndb_range range = ndb_runs_range(runs);

	if (facts->invalid == 0 && facts->unreadable == 0)
		return range;
	uint8_t seen[NDB_THREADS / 8] = {0};
	int64_t threads = 0;

	for (size_t i = 0; i < BUFFER_COUNT(runs, struct ndb_run); i++) {
		threads += !(seen[run[i].thread / 8] >> run[i].thread % 8 & 1);
		seen[run[i].thread / 8] |= (uint8_t)(1 << run[i].thread % 8);
		first = run[i].offset < first->offset ? &run[i] : first;
		last = end_offset(&run[i]) > end_offset(last) ? &run[i] : last;
	}
	const int64_t before =
		int_min(periods_in(first->offset - skip_bytes(entry), first, threads),
	                ndb_run_due_since(first, 0));
	const int64_t after = periods_in(facts->size - end_offset(last), last, threads);

	return (struct ndb_range){
		int_min(range.start, ndb_run_rewind(first, before).start),
		int_clamp(ndb_run_time(last, last->count + after), range.end, NDB_TIME_END)};
}

static uint32_t
checksum(const char *path, const void *bytes, size_t size)
{
	return (uint32_t)hash_bytes(hash_bytes(0, path, strlen(path)), bytes, size);
}

static void
put_varint(struct buffer *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_char(out, (char)(value | 0x80));
	buffer_char(out, (char)value);
}

static bool
take_varint(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
	*value = 0;
	for (int shift = 0; *at < end && shift < 64; shift += 7) {
		const uint8_t byte = *(*at)++;

		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static uint64_t
number_at(const void *numbers, int index)
{
	uint64_t number;

	memcpy(&number, (const char *)numbers + (size_t)index * sizeof number, sizeof number);
	return number;
}

/* A mask of the numbers that differ from those `before`, then each difference, zigzagged. */
static void
put_changes(struct buffer *out, const void *numbers, const void *before, int count)
{
	uint64_t mask = 0;

	for (int i = 0; i < count; i++)
		mask |= (uint64_t)(number_at(numbers, i) != number_at(before, i)) << i;
	put_varint(out, mask);
	for (int i = 0; i < count; i++) {
		const uint64_t change = number_at(numbers, i) - number_at(before, i);

		if (change != 0)
			put_varint(out, change << 1 ^ -(change >> 63));
	}
}

static bool
take_changes(const uint8_t **at, const uint8_t *end, void *numbers, int count)
{
	uint64_t mask, change;

	if (!take_varint(at, end, &mask) || mask >> count != 0)
		return false;
	for (; mask != 0; mask &= mask - 1) {
		const int i = __builtin_ctzll(mask);

		if (!take_varint(at, end, &change))
			return false;
		const uint64_t number = number_at(numbers, i) + (change >> 1 ^ -(change & 1));
		memcpy((char *)numbers + (size_t)i * sizeof number, &number, sizeof number);
	}
	return true;
}

static void
put_page(struct buffer *out, const struct ndb_run *model, const struct ndb_run *runs, size_t count,
         struct buffer *scratch)
{
	const struct ndb_range range = range_of(runs, count);
	struct ndb_run before = *model;

	before.start = range.start;
	scratch->size = 0;
	for (size_t i = 0; i < count; before = runs[i++])
		put_changes(scratch, &runs[i], &before, NDB_RUN_NUMBERS);
	put_varint(out, (uint64_t)(range.start - model->start));
	put_varint(out, (uint64_t)(range.end - 1 - range.start));
	put_varint(out, scratch->size);
	buffer_append(out, scratch->data, scratch->size);
	out->failed |= scratch->failed;
}

int
ndb_record_pack(const struct ndb_entry *entry, const struct buffer *runs, struct buffer *record,
                struct error *err)
{
	const struct ndb_run *run = BUFFER_ITEMS(runs, struct ndb_run);
	const size_t count = BUFFER_COUNT(runs, struct ndb_run);
	struct buffer scratch = {0};

	buffer_zeros(record, CHECKSUM_BYTES, 1);
	put_changes(record, &entry->facts, &(struct ndb_facts){0}, NDB_FACT_NUMBERS);
	buffer_append(record, entry->source, strlen(entry->source) + 1);
	buffer_append(record, entry->description, strlen(entry->description) + 1);
	if (entry->facts.head != 0) {
		buffer_append(record, entry->target, strlen(entry->target) + 1);
		buffer_append(record, entry->project, strlen(entry->project) + 1);
	}
	put_changes(record, run, &(struct ndb_run){0}, NDB_RUN_NUMBERS);
	for (size_t i = 0; i < count; i += NDB_PAGE_RUNS)
		put_page(record, run, run + i,
		         count - i < NDB_PAGE_RUNS ? count - i : NDB_PAGE_RUNS, &scratch);
	buffer_free(&scratch);
	if (record->failed || record->data == NULL)
		return error_memory(err);
	if (record->size > NDB_RECORD_MAX)
		return error_set(err, "%s: its %zu runs take more than %d MiB; split the file",
		                 entry->path, count, NDB_RECORD_MAX >> 20);
	const uint32_t sum =
		checksum(entry->path, record->data + CHECKSUM_BYTES, record->size - CHECKSUM_BYTES);
	memcpy(record->data, &sum, sizeof sum);
	return 0;
}

static int
damaged(const struct ndb_record *record, struct error *err)
{
	return error_set(err, "%s: its record in the index is damaged; index the file again",
	                 record->entry.path);
}

static bool
take_text(struct ndb_record *record, const char **text)
{
	const uint8_t *nul = memchr(record->at, '\0', (size_t)(record->end - record->at));

	*text = (const char *)record->at;
	record->at = nul != NULL ? nul + 1 : record->end;
	return nul != NULL;
}

int
ndb_record_open(struct ndb_record *record, const char *path, const void *bytes, size_t size,
                struct error *err)
{
	struct ndb_entry *entry = &record->entry;
	uint32_t sum;

	*record = (struct ndb_record){.entry = {.path = path, .target = "", .project = ""}};
	if (size < CHECKSUM_BYTES)
		return damaged(record, err);
	memcpy(&sum, bytes, sizeof sum);
	record->at = (const uint8_t *)bytes + CHECKSUM_BYTES;
	record->end = (const uint8_t *)bytes + size;
	if (sum != checksum(path, record->at, size - CHECKSUM_BYTES) ||
	    !take_changes(&record->at, record->end, &entry->facts, NDB_FACT_NUMBERS) ||
	    !ndb_facts_are_valid(&entry->facts) || !take_text(record, &entry->source) ||
	    !take_text(record, &entry->description) ||
	    (entry->facts.head != 0 &&
	     (!take_text(record, &entry->target) || !take_text(record, &entry->project))) ||
	    !take_changes(&record->at, record->end, &record->model, NDB_RUN_NUMBERS) ||
	    !ndb_run_is_valid(&record->model) || record->at == record->end)
		return damaged(record, err);
	const int64_t second = record->model.start / NDB_SECOND;
	if (entry->facts.leaps != second - ndb_posix_seconds(second))
		return error_set(
			err,
			"%s: was indexed with another list of leap seconds; update the ERFA "
			"library here, or index the file again",
			path);
	return 0;
}

void *
ndb_record_copy(size_t holder_size, const char *path, const void *bytes, size_t size,
                struct error *err)
{
	void *holder = memory_zeros(1, holder_size + size + strlen(path) + 1, err);

	if (holder == NULL)
		return NULL;
	char *copy = (char *)holder + holder_size;
	if (size > 0)
		memcpy(copy, bytes, size);
	if (ndb_record_open(holder, strcpy(copy + size, path), copy, size, err) == 0)
		return holder;
	free(holder);
	return NULL;
}

bool
ndb_record_is_outdated(const struct ndb_record *record)
{
	const struct ndb_facts *facts = &record->entry.facts;
	const struct ndb_run *run = &record->model;
	const bool bisected_mark5b = facts->near != 0 && !(facts->flags & NDB_SCANNED);
	const bool guppi =
		facts->rate == 0 && run->band == NDB_NONE && record->entry.description[0] == '\0';

	return facts->head == 0 &&
	       (bisected_mark5b || guppi || run->period.num / run->period.den > NDB_OLD_PERIOD_MAX);
}

int
ndb_record_page(struct ndb_record *record, struct ndb_page *page, struct error *err)
{
	const uint64_t room = (uint64_t)(NDB_TIME_END - record->model.start);
	uint64_t delay, span, size;

	if (record->at == record->end)
		return 0;
	if (!take_varint(&record->at, record->end, &delay) || delay >= room ||
	    !take_varint(&record->at, record->end, &span) || span >= room - delay ||
	    !take_varint(&record->at, record->end, &size) || size == 0 ||
	    size > (size_t)(record->end - record->at))
		return damaged(record, err);
	page->first = record->model.start + (int64_t)delay;
	page->last = page->first + (int64_t)span;
	page->at = record->at;
	page->end = record->at += size;
	return 1;
}

int
ndb_page_runs(const struct ndb_record *record, const struct ndb_page *page, int64_t end,
              struct ndb_run runs[NDB_PAGE_RUNS], struct error *err)
{
	struct ndb_run run = record->model;
	int count = 0;

	run.start = page->first;
	for (const uint8_t *at = page->at; at < page->end; runs[count++] = run) {
		if (count == NDB_PAGE_RUNS ||
		    !take_changes(&at, page->end, &run, NDB_RUN_NUMBERS) ||
		    !ndb_run_is_valid(&run) || run.start < page->first)
			return damaged(record, err);
		if (run.start >= end)
			break;
	}
	return count;
}

int
ndb_record_runs(const struct ndb_record *record, struct buffer *runs, struct error *err)
{
	struct ndb_run unpacked[NDB_PAGE_RUNS];
	struct ndb_record rest = *record;
	struct ndb_page page;
	int status;

	runs->size = 0;
	while ((status = ndb_record_page(&rest, &page, err)) > 0) {
		const int count = ndb_page_runs(record, &page, NDB_TIME_END, unpacked, err);

		if (count < 0)
			return -1;
		buffer_append(runs, unpacked, (size_t)count * sizeof *unpacked);
	}
	return status < 0 ? -1 : buffer_check(runs, err);
}
