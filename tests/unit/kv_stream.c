/* Writing and reading streams: round trips in both forms, and every cut and flipped bit. */
#include "kv/kv.h"
#include "scratch.h"

enum { TEXT_MAX = 6 };

static const char AWKWARD[] = ",a,,b:\t\\n\r\n=#,";

struct row {
	uint64_t key;
	int64_t whole;
	double real;
	float single;
	size_t text_size;
	char text[TEXT_MAX];
};

/* Each style leads to another encoding: constant, each width, and both kinds of runs. */
static int64_t
draw_whole(struct random *random, uint64_t style, int64_t before)
{
	static const uint64_t masks[] = {0,       0xff,       0x100,       0xffff,
	                                 0x10000, 0xffffffff, 0x100000000, UINT64_MAX};

	if (style < COUNT_OF(masks))
		return (int64_t)((random_bits(random) & masks[style]) + (UINT64_MAX - 7));
	if (random_below(random, 30) == 0)
		return random_below(random, 2) ? INT64_MAX - 3 : (int64_t)random_bits(random);
	return (int64_t)((uint64_t)before + style % 2);
}

static void
draw_row(struct random *random, uint64_t style, struct row *row)
{
	static const char letters[] = "\t\n\r\\\0#n \211";
	const uint64_t bits = random_bits(random);

	row->whole = draw_whole(random, style, row->whole);
	memcpy(&row->real, &bits, sizeof row->real);
	memcpy(&row->single, &bits, sizeof row->single);
	row->text_size = random_below(random, TEXT_MAX);
	for (size_t i = 0; i < row->text_size; i++)
		row->text[i] = letters[random_below(random, sizeof letters - 1)];
}

static const struct kv_table *
declare(struct kv_header *header)
{
	struct buffer layout = {0};
	struct error err;

	kv_layout_add(&layout, "whole", KV_INT);
	kv_layout_add(&layout, AWKWARD, KV_F64);
	kv_layout_add(&layout, ",,", KV_F32);
	kv_layout_add(&layout, "", KV_TEXT);
	const struct kv_table *table = kv_declare(header, "rows", buffer_string(&layout), &err);
	assert_made(table);
	assert_made(kv_declare(header, "earlier", "x:int", &err));
	assert_ok(kv_set(header, "note", AWKWARD, &err));
	assert_ok(kv_add(header, "count", 5, &err));
	buffer_free(&layout);
	return table;
}

/* Append a segment to the file, and its rows to `rows`. */
static void
write_segment(const char *path, bool text, uint64_t seed, int records, size_t longest,
              struct buffer *rows)
{
	struct random random = {seed};
	struct kv_header header = {0};
	struct kv_batch batch = {0};
	struct error err;
	const struct kv_table *table = declare(&header);
	struct kv_writer *writer = kv_create(path, text, &header, &err);

	assert_made(writer);
	assert_ok(kv_batch_start(&batch, table, &err));
	for (int record = 0; record < records; record++) {
		struct row row = {.key = record == 1 ? KV_KEY_MAX : 1 + random_below(&random, 4)};

		for (size_t n = 1 + random_below(&random, longest); n > 0; n--) {
			draw_row(&random, record % 10, &row);
			kv_add_int(&batch, row.whole);
			kv_add_real(&batch, row.real);
			kv_add_real(&batch, row.single);
			kv_add_text(&batch, row.text, row.text_size);
			buffer_append(rows, &row, sizeof row);
		}
		assert_ok(kv_write_batch(writer, row.key, &batch, &err));
	}
	assert_ok(kv_add(&header, "count", 2, &err));
	assert_ok(kv_raise(&header, "most", (int64_t)seed, &err));
	assert_ok(kv_finish(writer, kv_tally_add(&header, seed, PART_WHOLE, &err), &err));
	kv_batch_free(&batch);
	kv_header_free(&header);
}

static bool
same_real(double a, double b)
{
	return isnan(a) ? isnan(b) : a == b && signbit(a) == signbit(b);
}

static bool
holds(const struct kv_batch *batch, size_t index, const struct row *row)
{
	size_t size;
	const char *text = kv_text(batch, 3, index, &size);

	return kv_ints(batch, 0)[index] == row->whole &&
	       same_real(kv_doubles(batch, 1)[index], row->real) &&
	       same_real(kv_floats(batch, 2)[index], row->single) && size == row->text_size &&
	       memcmp(text, row->text, size) == 0;
}

static void
joined_segments_of_both_forms_come_back(void **state)
{
	const struct scratch file = scratch_file("", 0);
	struct buffer rows = {0};
	struct kv_batch batch = {0};
	struct kv_record record;
	struct error err;
	size_t seen = 0;
	int status;

	for (uint64_t seed = 1; seed <= 8; seed++)
		write_segment(file.path, seed % 4 >= 2, seed, seed == 5 ? 0 : 60, 400, &rows);
	const char *paths[] = {file.path, file.path};
	struct kv_reader *reader = kv_open((struct paths){paths, 2}, &err);
	assert_made(reader);
	const struct kv_header *header = kv_header_of(reader);
	const size_t count = BUFFER_COUNT(&rows, struct row);
	while ((status = kv_next(reader, &record, &err)) > 0) {
		assert_ok(kv_decode(&batch, header, &record, &err));
		for (size_t i = 0; i < batch.rows; i++, seen++) {
			const struct row *row = BUFFER_ITEMS(&rows, struct row) + seen % count;

			require(record.key == row->key && holds(&batch, i, row), "row %zu", seen);
		}
	}
	assert_ok(status);
	assert_int_equal(seen, 2 * count);
	assert_string_equal(kv_table_at(header, 1)->columns[1].name, AWKWARD);
	assert_string_equal(kv_table_at(header, 1)->columns[2].name, ",,");
	assert_string_equal(kv_get(header, "note"), AWKWARD);
	assert_string_equal(kv_get(header, "count"), "112");
	assert_string_equal(kv_get(header, "most"), "8");
	assert_int_equal(BUFFER_COUNT(&header->cells, struct kv_cell), 16);
	kv_close(reader);
	kv_batch_free(&batch);
	buffer_free(&rows);
}

static bool
is_accepted(const char *bytes, size_t size)
{
	const struct scratch file = scratch_file(bytes, size);
	struct error err;
	struct kv_reader *reader = kv_open((struct paths){&(const char *){file.path}, 1}, &err);
	const bool accepted = reader != NULL && kv_drain(reader, &err) == 0;

	kv_close(reader);
	close(file.fd);
	return accepted;
}

static struct buffer
small_stream(bool text)
{
	const struct scratch file = scratch_file("", 0);
	struct buffer rows = {0}, stream = {0};
	struct error err;

	write_segment(file.path, text, 1, 10, 3, &rows);
	assert_ok(io_slurp(file.path, 1 << 20, &stream, &err));
	assert_true(is_accepted(stream.data, stream.size));
	buffer_free(&rows);
	return stream;
}

/* The text form may lose its very last line end. */
static void
every_cut_is_refused(void **state)
{
	for (int text = 0; text <= 1; text++) {
		struct buffer stream = small_stream(text), joined = {0};

		for (size_t size = 0; size < stream.size - text; size++) {
			require(!is_accepted(stream.data, size), "cut at %zu", size);
			joined.size = 0;
			buffer_append(&joined, stream.data, stream.size);
			buffer_append(&joined, stream.data, size);
			require(size == 0 || !is_accepted(joined.data, joined.size),
			        "a second segment cut at %zu", size);
			joined.size = 0;
			buffer_append(&joined, stream.data, size);
			buffer_append(&joined, stream.data, stream.size);
			require(size == 0 || !is_accepted(joined.data, joined.size),
			        "a first segment cut at %zu", size);
		}
		buffer_free(&stream);
		buffer_free(&joined);
	}
}

static void
every_flipped_bit_is_refused(void **state)
{
	struct buffer stream = small_stream(false);
	unsigned char *bytes = BUFFER_ITEMS(&stream, unsigned char);

	for (size_t bit = 0; bit < 8 * stream.size; bit++) {
		bytes[bit / 8] ^= 1U << bit % 8;
		require(!is_accepted(stream.data, stream.size), "bit %zu", bit);
		bytes[bit / 8] ^= 1U << bit % 8;
	}
	buffer_free(&stream);
}

static void
a_lost_or_doubled_block_is_refused(void **state)
{
	struct buffer stream = small_stream(false), changed = {0};
	struct kv_record block;

	for (size_t start = 8, end = 8; kv_records_next(&stream, &end, &block); start = end) {
		for (int doubled = 0; doubled <= 1; doubled++) {
			const size_t resume = doubled ? start : end;

			changed.size = 0;
			buffer_append(&changed, stream.data, doubled ? end : start);
			buffer_append(&changed, stream.data + resume, stream.size - resume);
			require(!is_accepted(changed.data, changed.size), "block at %zu", start);
		}
	}
	buffer_free(&stream);
	buffer_free(&changed);
}

static void
facts_that_cannot_hold_are_refused(void **state)
{
	static const char *const names[] = {"",        "a b",  "a=b",   "end",
	                                    "version", "cell", "sum.a", "table.a"};
	struct kv_header header = {0};
	struct error err;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		assert_int_equal(kv_set(&header, names[i], "1", &err), -1);
	assert_ok(kv_add(&header, "n", INT64_MAX, &err));
	assert_int_equal(kv_raise(&header, "n", 1, &err), -1);
	assert_int_equal(kv_add(&header, "n", 1, &err), -1);
	kv_header_free(&header);
}

/* Nine bytes a column could otherwise call for 128 MiB each. */
static void
a_record_of_too_many_values_is_refused(void **state)
{
	struct buffer layout = {0}, block = {0};
	struct kv_header header = {0};
	struct kv_batch batch = {0};
	struct error err;

	kv_begin(&block);
	for (int i = 0; i < 9; i++) {
		kv_layout_add(&layout, "x", KV_INT);
		kv_put_constant(&block, i);
	}
	const struct kv_table *table = kv_declare(&header, "wide", buffer_string(&layout), &err);
	assert_made(table);
	assert_int_equal(kv_end(&block, 0, 1, table, KV_ROWS_MAX, &err), -1);
	kv_seal(&block, 0, 1, 0, KV_ROWS_MAX);
	const struct kv_record record = kv_record_at(block.data);
	assert_int_equal(kv_decode(&batch, &header, &record, &err), -1);
	assert_non_null(strstr(err.text, "values"));
	kv_batch_free(&batch);
	kv_header_free(&header);
	buffer_free(&layout);
	buffer_free(&block);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(joined_segments_of_both_forms_come_back),
		cmocka_unit_test(every_cut_is_refused),
		cmocka_unit_test(every_flipped_bit_is_refused),
		cmocka_unit_test(a_lost_or_doubled_block_is_refused),
		cmocka_unit_test(facts_that_cannot_hold_are_refused),
		cmocka_unit_test(a_record_of_too_many_values_is_refused)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
