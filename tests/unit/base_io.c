/* Buffers, parts, lines, fingerprints and quoting. */
#include "base/hash.h"
#include "base/input.h"
#include "base/shell.h"
#include "scratch.h"

static void
a_failed_buffer_stays_failed(void **state)
{
	struct buffer buffer = {0};
	struct error err;

	buffer_printf(&buffer, "%s=", "n");
	buffer_int(&buffer, INT64_MIN);
	assert_string_equal(buffer_string(&buffer), "n=-9223372036854775808");
	assert_null(buffer_extend(&buffer, SIZE_MAX - 3));
	buffer_char(&buffer, 'x');
	assert_int_equal(buffer.size, 22);
	assert_int_equal(buffer_check(&buffer, &err), -1);
	buffer_free(&buffer);
	assert_null(buffer_zeros(&buffer, SIZE_MAX / 8 + 2, 8));
}

static void
parts_tile_the_whole_evenly(void **state)
{
	static const uint64_t totals[] = {0, 1, 6, 1000003, UINT64_MAX};
	static const uint32_t counts[] = {1, 2, 7, 1000000};

	for (size_t t = 0; t < COUNT_OF(totals); t++) {
		for (size_t c = 0; c < COUNT_OF(counts); c++) {
			uint64_t reached = 0;

			for (struct part part = {1, counts[c]}; part.index <= part.count;
			     part.index++) {
				const uint64_t end = io_part_end(part, totals[t]);

				require(io_part_start(part, totals[t]) == reached &&
				                end - reached - totals[t] / part.count <= 1,
				        "part %u of %u", part.index, part.count);
				reached = end;
			}
			assert_int_equal(reached, totals[t]);
		}
	}
}

static void
lines_cross_the_window(void **state)
{
	struct random random = {2};
	struct buffer text = {0};
	size_t sizes[200];
	struct input in;
	struct line line;
	struct error err;

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		sizes[i] = i == 100 ? 700000 : random_below(&random, 9000);
		char *room = buffer_extend(&text, sizes[i]);
		require(room != NULL, "no memory");
		memset(room, 'a' + (int)i % 26, sizes[i]);
		buffer_text(&text, i % 2 ? "\r\n" : "\n");
	}
	buffer_text(&text, "last");
	const struct scratch file = scratch_file(text.data, text.size);
	assert_ok(input_open(&in, file.path, &err));
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		assert_int_equal(input_line(&in, 1 << 20, &line, &err), 1);
		assert_true(line.whole && line.size == sizes[i]);
		assert_true(line.size == 0 || line.text[line.size - 1] == 'a' + (int)i % 26);
	}
	assert_int_equal(input_line(&in, 1 << 20, &line, &err), 1);
	assert_true(!line.whole && line.size == 4);
	assert_int_equal(input_line(&in, 1 << 20, &line, &err), 0);
	input_close(&in);

	assert_ok(input_open(&in, "/dev/zero", &err));
	assert_int_equal(input_line(&in, 1 << 20, &line, &err), -1);
	input_close(&in);
	assert_int_equal(io_slurp("/dev/zero", 1 << 20, &text, &err), -1);
	buffer_free(&text);
}

static uint64_t
fingerprint(int fd)
{
	uint64_t hash = 0;
	struct error err;

	assert_ok(hash_file(&hash, fd, "scratch", &err));
	return hash;
}

static void
fingerprints_see_both_ends_and_the_size(void **state)
{
	static const off_t sizes[] = {5000, HASH_WHOLE_FILE_BYTES, 1 << 26};

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		const int fd = scratch_file("", 0).fd;
		const off_t places[] = {sizes[i] - 1, 0, sizes[i]};

		assert_int_equal(ftruncate(fd, sizes[i]), 0);
		for (size_t p = 0; p < COUNT_OF(places); p++) {
			const uint64_t before = fingerprint(fd);

			assert_int_equal(pwrite(fd, "x", 1, places[p]), 1);
			assert_int_not_equal(fingerprint(fd), before);
		}
		close(fd);
	}
	/* Stored streams depend on this being XXH3, whose published value for no bytes this is. */
	assert_int_equal(hash_bytes(0, "", 0), 0x2d06800538d394c2);
}

static void
the_shell_gives_quoted_text_back(void **state)
{
	struct buffer command = {0};
	char text[256] = "", back[256] = "";

	for (int byte = 1; byte < 256; byte++)
		text[byte - 1] = (char)byte;
	buffer_text(&command, "printf %s ");
	shell_quote(&command, text);
	FILE *shell = popen(buffer_string(&command), "r");
	require(shell != NULL, "no shell");
	assert_int_equal(fread(back, 1, sizeof back, shell), 255);
	assert_int_equal(pclose(shell), 0);
	assert_string_equal(back, text);
	buffer_free(&command);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failed_buffer_stays_failed),
		cmocka_unit_test(parts_tile_the_whole_evenly),
		cmocka_unit_test(lines_cross_the_window),
		cmocka_unit_test(fingerprints_see_both_ends_and_the_size),
		cmocka_unit_test(the_shell_gives_quoted_text_back)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
