/* What stands above a table, and the sample of its first rows. */
#include "table/layout/survey.h"

enum { SAMPLE_BYTES = 64 << 10, SAMPLE_LINES = 20 };

void
table_survey_consume(struct table_survey *survey, size_t size)
{
	survey->layout->lines +=
		table_count_bytes(input_bytes(survey->in), size, survey->layout->newline);
	input_consume(survey->in, size);
}

/* Exactly the next `size` bytes, or the rest, however a pipe may deliver them. */
static int
peek(struct input *in, size_t size, struct table_text *text, struct error *err)
{
	const ssize_t seen = input_want(in, size, err);

	if (seen < 0)
		return -1;
	*text = (struct table_text){seen > 0 ? input_bytes(in) : "",
	                            (size_t)seen < size ? (size_t)seen : size};
	return 0;
}

/* The next line with its end; empty at the end of the file. */
static int
peek_line(struct input *in, struct table_text *line, struct error *err)
{
	for (size_t want = 256; want <= TABLE_ROW_MAX; want *= 2) {
		size_t size = 0;

		if (peek(in, want + 1, line, err) < 0)
			return -1;
		while (size < line->size && !table_is_line_end(line->bytes[size]))
			size++;
		if (size >= want)
			continue;
		size += size + 1 < line->size && memcmp(line->bytes + size, "\r\n", 2) == 0;
		line->size = size + (size < line->size);
		return 0;
	}
	return error_set(err, "a line of over %d MiB", TABLE_ROW_MAX >> 20);
}

static int
skip_preamble(struct table_survey *survey, struct error *err)
{
	const int64_t skip = survey->options->skip_given ? survey->options->skip : 0;
	struct table_text line;

	if (peek(survey->in, SAMPLE_BYTES, &line, err) < 0)
		return -1;
	const bool only_cr = memchr(line.bytes, '\n', line.size) == NULL &&
	                     memchr(line.bytes, '\r', line.size) != NULL;
	survey->layout->newline = only_cr ? '\r' : '\n';
	if (line.size >= 3 && memcmp(line.bytes, BYTE_ORDER_MARK, 3) == 0)
		table_survey_consume(survey, 3);
	for (int64_t skipped = 0;; skipped++) {
		if (peek_line(survey->in, &line, err) < 0)
			return -1;
		if (line.size == 0)
			return buffer_check(&survey->comment, err);
		if (skipped >= skip && !table_is_line_end(line.bytes[0])) {
			if (!table_starts_comment(line))
				return buffer_check(&survey->comment, err);
			survey->comment.size = 0;
			survey->comment_line = survey->layout->lines + 1;
			buffer_append(&survey->comment, line.bytes + 1, line.size - 1);
		}
		table_survey_consume(survey, line.size);
	}
}

int
table_survey_start(struct table_survey *survey, struct error *err)
{
	struct table_text text;
	size_t want = SAMPLE_BYTES;

	if (skip_preamble(survey, err) < 0)
		return -1;
	for (;; want *= 2) {
		if (peek(survey->in, want, &text, err) < 0)
			return -1;
		if (text.size < want || want >= TABLE_ROW_MAX ||
		    table_count_bytes(text.bytes, text.size, survey->layout->newline) >=
		            SAMPLE_LINES)
			break;
	}
	if (text.size == want)
		text.size = table_whole_rows((struct table_syntax){0}, text.bytes, text.size);
	return table_sample_choose(&survey->sample, text, survey->options, err);
}
