#include "kv/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "kv/text.h"

enum { TEXT_BATCH_BYTES = 1 << 20 };

static const char SORT_ADVICE[] = "sort the input with kv-sort, xpcs-sort or sort -n";

enum place { BETWEEN_SEGMENTS, IN_BINARY, IN_TEXT };

struct kv_reader {
	struct paths paths;
	size_t next_path;
	struct input in;
	enum place place;

	struct kv_header header;
	const char *const *local_facts; /* or NULL */
	uint64_t segments;
	bool tables_fixed;
	bool has_late_facts;    /* some came after the first record */
	uint64_t records_given; /* over all files */

	/* Of the binary segment, or the stretch of text, that is being read. */
	struct kv_marks marks;
	uint64_t records, rows;

	uint64_t line_number;
	struct line held_row; /* read, but belonging to the next record */
	struct kv_batch batch;
	struct buffer encoded, scratch;

	uint64_t last_key;
	struct kv_record held_record; /* the first of the next group */
};

static bool
starts_with(const struct input *in, ssize_t seen, const char *prefix)
{
	return seen >= (ssize_t)strlen(prefix) &&
	       memcmp(input_bytes(in), prefix, strlen(prefix)) == 0;
}

int
kv_is_stream(struct input *in, struct error *err)
{
	const ssize_t seen = input_want(in, KV_MAGIC_BYTES, err);

	if (seen <= 0)
		return (int)seen;
	if (starts_with(in, seen, BYTE_ORDER_MARK KV_LINE_PREFIX)) {
		input_consume(in, 3);
		return 1;
	}
	/* A stream cut within its magic is still a stream, and will be reported as cut. */
	return starts_with(in, seen, KV_LINE_PREFIX) ||
	       memcmp(input_bytes(in), KV_MAGIC,
	              seen < KV_MAGIC_BYTES ? (size_t)seen : KV_MAGIC_BYTES) == 0;
}

static int
report_cut(const struct kv_reader *reader, uint64_t at, struct error *err)
{
	return error_set(err,
	                 "%s: ends at byte %" PRIu64 " without an end marker; "
	                 "the program writing it may have failed",
	                 reader->in.name, at);
}

static int
report_damage(const struct kv_reader *reader, uint64_t at, const char *what, struct error *err)
{
	return error_set(err,
	                 "%s: byte %" PRIu64 ": %s; the stream is damaged or cut, so make it again",
	                 reader->in.name, at, what);
}

/* Fold some newly read "#kv." lines into the header.  `whole` is set if they declare every table.
 */
static int
absorb(struct kv_reader *reader, const struct kv_header *news, bool whole, struct error *err)
{
	const size_t tables = kv_table_count(&reader->header);

	if (reader->records_given > 0 && (news->facts.size > 0 || news->cells.size > 0))
		reader->has_late_facts = true;
	if (kv_inherit(&reader->header, news, err) < 0)
		return -1;
	if (!reader->tables_fixed)
		return kv_copy_tables(&reader->header, news, err);
	for (size_t i = 0; i < kv_table_count(news); i++) {
		const struct kv_table *table = kv_table_at(news, i);

		if (kv_find_table(&reader->header, table->name) == NULL)
			return error_set(err, "table %s is in one segment but not in the first",
			                 table->name);
		if (kv_need_table(&reader->header, table->name, table->layout, err) == NULL)
			return -1;
	}
	if (whole && kv_table_count(news) != tables)
		return error_set(err, "one segment has %zu tables and another %zu", tables,
		                 kv_table_count(news));
	return 0;
}

static int
absorb_lines(struct kv_reader *reader, const char *text, size_t size, bool whole, struct error *err)
{
	struct kv_header news = {0};
	int status = 0;

	for (const char *end = text + size; status == 0 && text < end;) {
		const char *newline = memchr(text, '\n', (size_t)(end - text));
		const struct line line = {text, (size_t)((newline != NULL ? newline : end) - text),
		                          true};

		status = kv_parse_mark(line, &news, &reader->marks, err);
		text += line.size + (newline != NULL);
	}
	if (status == 0)
		status = absorb(reader, &news, whole, err);
	kv_header_free(&news);
	return status;
}

static int
read_block(struct kv_reader *reader, struct kv_record *block, struct error *err)
{
	struct input *in = &reader->in;
	size_t size = sizeof(struct kv_block);
	ssize_t seen = input_want(in, size, err);

	if (seen >= (ssize_t)size) {
		size = kv_record_at(input_bytes(in)).size;
		if (size > KV_PAYLOAD_MAX + sizeof(struct kv_block))
			return report_damage(reader, in->offset, "a block of impossible size", err);
		seen = input_want(in, size, err);
	}
	if (seen < (ssize_t)size)
		return seen < 0 ? -1 : report_cut(reader, in->offset + (uint64_t)seen, err);
	*block = kv_record_at(input_bytes(in));
	if (!kv_is_intact(block))
		return report_damage(reader, in->offset, "a block fails its checksum", err);
	input_consume(in, size);
	return 0;
}

static int
absorb_block(struct kv_reader *reader, const struct kv_record *block, struct error *err)
{
	if (absorb_lines(reader, block->bytes + sizeof(struct kv_block),
	                 block->size - sizeof(struct kv_block), block->table == KV_HEAD_BLOCK,
	                 err) < 0)
		return error_at(err, "%s", reader->in.name);
	return 0;
}

static int
start_binary(struct kv_reader *reader, struct error *err)
{
	struct kv_record block;

	input_consume(&reader->in, KV_MAGIC_BYTES);
	const uint64_t at = reader->in.offset;
	if (read_block(reader, &block, err) < 0 || absorb_block(reader, &block, err) < 0)
		return -1;
	if (block.table != KV_HEAD_BLOCK || reader->marks.starts != 1)
		return report_damage(reader, at, "no header", err);
	reader->tables_fixed = true;
	reader->place = IN_BINARY;
	return 0;
}

/* 1 for a record, 0 at the end of the segment. */
static int
next_binary(struct kv_reader *reader, struct kv_record *record, struct error *err)
{
	const uint64_t at = reader->in.offset;

	if (read_block(reader, record, err) < 0)
		return -1;
	if (record->table != KV_END_BLOCK) {
		if (record->table >= kv_table_count(&reader->header) || record->key == 0 ||
		    record->key > KV_KEY_MAX || record->rows == 0 || record->rows > KV_ROWS_MAX)
			return report_damage(reader, at, "a record out of range", err);
		reader->records++;
		reader->rows += record->rows;
		return 1;
	}
	if (absorb_block(reader, record, err) < 0)
		return -1;
	if (reader->marks.ends != 1 || record->key != reader->records ||
	    reader->marks.rows != reader->rows)
		return report_damage(reader, at,
		                     "the end marker counts other records than were read", err);
	reader->place = BETWEEN_SEGMENTS;
	return 0;
}

static int
at_line(const struct kv_reader *reader, struct error *err)
{
	return error_at(err, "%s: line %" PRIu64, reader->in.name, reader->line_number);
}

/* With local facts: whether a segment starts here, and all rows of earlier ones have come. */
static int
at_text_boundary(struct kv_reader *reader, struct error *err)
{
	static const char start[] = KV_LINE_PREFIX "version=";
	const struct kv_marks marks = reader->marks;

	if (reader->local_facts == NULL || marks.starts == 0 || marks.ends != marks.starts ||
	    marks.rows != reader->rows)
		return 0;
	const ssize_t seen = input_want(&reader->in, strlen(start), err);
	return seen < 0 ? -1 : starts_with(&reader->in, seen, start);
}

/* Take in "#" lines up to the next row, which is then held: 1, or 0 where the text ends. */
static int
hold_row(struct kv_reader *reader, struct error *err)
{
	while (reader->held_row.text == NULL) {
		const ssize_t seen = input_want(&reader->in, 1, err);
		struct line line;

		if (seen <= 0 || input_bytes(&reader->in)[0] == KV_MAGIC[0])
			return seen < 0 ? -1 : 0;
		const int boundary = at_text_boundary(reader, err);
		if (boundary != 0)
			return boundary < 0 ? -1 : 0;
		if (input_line(&reader->in, KV_PAYLOAD_MAX, &line, err) <= 0)
			return -1;
		reader->line_number++;
		if (!line.whole &&
		    !(line.size > 8 && memcmp(line.text, KV_LINE_PREFIX "end=", 8) == 0))
			return error_set(err,
			                 "%s: line %" PRIu64
			                 " has no line end; the program writing it may have failed",
			                 reader->in.name, reader->line_number);
		if (line.size > 0 && line.text[0] != '#')
			reader->held_row = line;
		else if (absorb_lines(reader, line.text, line.size, false, err) < 0)
			return at_line(reader, err);
	}
	return 1;
}

static int
end_text(struct kv_reader *reader, struct error *err)
{
	const struct kv_marks marks = reader->marks;
	const char *name = reader->in.name;

	if (marks.starts == 0 || marks.ends > marks.starts)
		return error_set(err, "%s: a #kv.version line is missing; keep all the # lines",
		                 name);
	if (marks.ends < marks.starts)
		return error_set(
			err,
			"%s: a #kv.end line is missing; the program writing it may have failed",
			name);
	if (reader->rows > marks.rows)
		return error_set(err,
		                 "%s: holds %" PRIu64 " rows, but its #kv.end says %" PRIu64
		                 "; some may be doubled",
		                 name, reader->rows, marks.rows);
	if (reader->rows < marks.rows)
		report_warning("%s: holds %" PRIu64 " of the %" PRIu64 " rows that were written",
		               name, reader->rows, marks.rows);
	reader->place = BETWEEN_SEGMENTS;
	return 0;
}

/* Gather consecutive rows of one key and table into a record: 1, or 0 where the text ends. */
static int
next_text(struct kv_reader *reader, struct kv_record *record, struct error *err)
{
	struct kv_batch *batch = &reader->batch;
	uint64_t key = 0;
	int status = 0;

	for (size_t bytes = 0; bytes < TEXT_BATCH_BYTES && (status = hold_row(reader, err)) > 0;) {
		struct line values = reader->held_row;
		const struct kv_table *table;
		uint64_t row_key;

		if (kv_parse_key(&values, &reader->header, &row_key, &table, err) < 0)
			return at_line(reader, err);
		if (key != 0 && (row_key != key || table != batch->table))
			break;
		if ((key == 0 && kv_batch_start(batch, table, err) < 0) ||
		    kv_parse_values(values, batch, &reader->scratch, err) < 0)
			return at_line(reader, err);
		key = row_key;
		bytes += reader->held_row.size;
		reader->held_row.text = NULL;
		reader->rows++;
	}
	if (status < 0)
		return -1;
	if (key == 0)
		return end_text(reader, err);
	reader->encoded.size = 0;
	if (kv_encode(batch, key, &reader->encoded, err) < 0)
		return at_line(reader, err);
	*record = kv_record_at(reader->encoded.data);
	return 1;
}

static int
start_text(struct kv_reader *reader, struct error *err)
{
	const int status = hold_row(reader, err);

	reader->tables_fixed = true;
	reader->place = IN_TEXT;
	return status < 0 ? -1 : 0;
}

/* 1 when a segment has been started, 0 after the last file. */
static int
start_segment(struct kv_reader *reader, struct error *err)
{
	struct input *in = &reader->in;
	ssize_t seen;

	while ((seen = input_want(in, KV_MAGIC_BYTES, err)) == 0) {
		if (in->offset == 0)
			return error_set(err,
			                 "%s: is empty; the program writing it may have failed",
			                 in->name);
		if (reader->next_path == reader->paths.count)
			return 0;
		input_close(in);
		reader->line_number = 0;
		if (input_open(in, reader->paths.names[reader->next_path++], err) < 0)
			return -1;
	}
	const int known = seen < 0 ? -1 : kv_is_stream(in, err);
	if (known < 0)
		return -1;
	if (known == 0 && in->offset > 0)
		return report_damage(reader, in->offset, "other data follow the end marker", err);
	if (known == 0)
		return error_set(
			err, "%s: is not a Sluice stream (text must keep its #kv. lines, in front)",
			in->name);
	for (size_t i = 0; reader->local_facts != NULL && reader->local_facts[i] != NULL; i++)
		kv_unset_under(&reader->header, reader->local_facts[i]);
	reader->segments++;
	reader->marks = (struct kv_marks){0};
	reader->records = reader->rows = 0;
	if (input_bytes(in)[0] == '#')
		return start_text(reader, err) < 0 ? -1 : 1;
	if (seen < KV_MAGIC_BYTES)
		return report_cut(reader, in->offset + (uint64_t)seen, err);
	return start_binary(reader, err) < 0 ? -1 : 1;
}

struct kv_reader *
kv_open_peeked(struct input *first, struct paths paths, struct error *err)
{
	struct kv_reader *reader = memory_zeros(1, sizeof *reader, err);

	if (reader == NULL) {
		input_close(first);
		return NULL;
	}
	reader->in = *first;
	*first = (struct input){.name = first->name, .fd = -1};
	reader->paths = paths;
	reader->next_path = 1;
	if (start_segment(reader, err) < 0) {
		kv_close(reader);
		return NULL;
	}
	return reader;
}

struct kv_reader *
kv_open(struct paths paths, struct error *err)
{
	struct input first;

	return input_open(&first, paths.names[0], err) < 0 ? NULL
	                                                   : kv_open_peeked(&first, paths, err);
}

void
kv_close(struct kv_reader *reader)
{
	if (reader == NULL)
		return;
	input_close(&reader->in);
	kv_header_free(&reader->header);
	kv_batch_free(&reader->batch);
	buffer_free(&reader->encoded);
	buffer_free(&reader->scratch);
	free(reader);
}

struct kv_header *
kv_header_of(struct kv_reader *reader)
{
	return &reader->header;
}

void
kv_set_local_facts(struct kv_reader *reader, const char *const *prefixes)
{
	reader->local_facts = prefixes;
}

uint64_t
kv_segment_of(const struct kv_reader *reader)
{
	return reader->segments;
}

const char *
kv_reader_name(const struct kv_reader *reader)
{
	return reader->in.name;
}

int
kv_next(struct kv_reader *reader, struct kv_record *record, struct error *err)
{
	int status = 0;

	while (status == 0) {
		if (reader->place == BETWEEN_SEGMENTS && (status = start_segment(reader, err)) <= 0)
			return status;
		status = reader->place == IN_BINARY ? next_binary(reader, record, err)
		                                    : next_text(reader, record, err);
	}
	reader->records_given++;
	return status;
}

int
kv_next_sorted(struct kv_reader *reader, struct kv_record *record, struct error *err)
{
	/* From here on every fact is late, even in a stream that has no records. */
	reader->records_given += reader->records_given == 0;
	const int status = kv_next(reader, record, err);

	if (status > 0 && record->key < reader->last_key)
		return error_set(err, "%s: key %" PRIu64 " follows key %" PRIu64 "; %s",
		                 reader->in.name, record->key, reader->last_key, SORT_ADVICE);
	if (status >= 0 && reader->has_late_facts)
		return error_set(err, "%s: facts follow the records; %s", reader->in.name,
		                 SORT_ADVICE);
	if (status > 0)
		reader->last_key = record->key;
	return status;
}

int
kv_next_group(struct kv_reader *reader, uint64_t *key, struct buffer *records, struct error *err)
{
	struct kv_record *held = &reader->held_record;
	int status = held->bytes != NULL ? 1 : kv_next_sorted(reader, held, err);

	records->size = 0;
	*key = held->key;
	while (status > 0 && held->key == *key) {
		buffer_append(records, held->bytes, held->size);
		status = records->failed ? error_memory(err) : kv_next_sorted(reader, held, err);
	}
	if (status <= 0)
		held->bytes = NULL;
	return status < 0 ? -1 : records->size > 0;
}

int
kv_drain(struct kv_reader *reader, struct error *err)
{
	struct kv_record record;
	int status;

	while ((status = kv_next(reader, &record, err)) > 0)
		continue;
	return status;
}
