#include "table/read/split.h"

#include "base/cpu.h"
#include "base/io.h"

#if CPU_X86
#include <immintrin.h>
#endif

static bool
is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static bool
ends_field(struct table_syntax syntax, const char *at, const char *end)
{
	if (at == end || table_is_line_end(*at))
		return true;
	if (syntax.separator == TABLE_BLANKS)
		return is_blank(*at);
	if (syntax.separator == TABLE_GAPS)
		return *at == '\t' || (*at == ' ' && (at + 1 == end || is_blank(at[1]) ||
		                                      table_is_line_end(at[1])));
	return *at == syntax.separator;
}

/* The mark that closes the quotation opened at `open`, or NULL. */
static const char *
closing_quote(const char *open, const char *end)
{
	for (const char *at = open + 1;; at += 2) {
		at = memchr(at, '"', (size_t)(end - at));
		if (at == NULL || at + 1 == end || at[1] != '"')
			return at;
	}
}

/* The freed bytes become blanks, so that line ends are still counted once. */
static struct table_text
undouble_quotes(char *text, size_t size)
{
	size_t kept = 0;

	for (size_t i = 0; i < size; i += text[kept - 1] == '"' ? 2 : 1)
		text[kept++] = text[i];
	memset(text + kept, ' ', size - kept);
	return (struct table_text){text, kept};
}

/* Read the field at *at, up to its separator: 1 if it was quoted, else 0, or -1. */
static int
split_field(struct table_syntax syntax, char **at, const char *end, struct table_text *field,
            struct error *err)
{
	char *const start = *at, *open = start, *next = start;

	while (open < end && *open == ' ')
		open++;
	if (syntax.quotes && open < end && *open == '"') {
		const char *const close = closing_quote(open, end);

		if (close == NULL)
			return error_set(err, "a quotation mark is never closed; if it is part of "
			                      "the text, give --no-quotes");
		const size_t size = (size_t)(close - open) - 1;
		for (next = open + size + 2; !ends_field(syntax, next, end) && *next == ' ';)
			next++;
		if (ends_field(syntax, next, end)) {
			*field = undouble_quotes(open + 1, size);
			*at = next;
			return 1;
		}
		if (memchr(open, '\n', size + 1) != NULL || memchr(open, '\r', size + 1) != NULL)
			return error_set(err,
			                 "a quotation runs on to the middle of a later field; "
			                 "if the marks are part of the text, give --no-quotes");
	}
	while (!ends_field(syntax, next, end))
		next++;
	*field = (struct table_text){start, (size_t)(next - start)};
	*at = next;
	return 0;
}

int
table_split_row(struct table_syntax syntax, char **at, const char *end, struct buffer *fields,
                struct error *err)
{
	const bool aligned = table_is_aligned(syntax);
	bool empty = true;
	char *next = *at;

	for (fields->size = 0;; next++) {
		struct table_text field;

		while (aligned && next < end && is_blank(*next))
			next++;
		if (aligned && (next == end || table_is_line_end(*next)))
			break;
		const int quoted = split_field(syntax, &next, end, &field, err);
		if (quoted < 0)
			return -1;
		if (BUFFER_COUNT(fields, struct table_text) == TABLE_COLUMNS_MAX)
			return error_set(err, "a row of over %d fields, which is the limit",
			                 TABLE_COLUMNS_MAX);
		buffer_append(fields, &field, sizeof field);
		empty = empty && quoted == 0 && table_trim(field).size == 0;
		if (next == end || table_is_line_end(*next))
			break;
	}
	if (empty)
		fields->size = 0;
	*at = next + (next < end);
	return buffer_check(fields, err);
}

/* A row may start with a byte-order mark, where files were joined. */
static bool
starts_row(const char *text, const char *at)
{
	if (at - text >= 3 && memcmp(at - 3, BYTE_ORDER_MARK, 3) == 0)
		at -= 3;
	return at == text || table_is_line_end(at[-1]);
}

/* Whether a field starts at this quotation mark, which is outside any quotation. */
static bool
opens_field(struct table_syntax syntax, const char *text, const char *quote)
{
	const char *at = quote;

	while (at > text && at[-1] == ' ')
		at--;
	if (starts_row(text, at))
		return true;
	if (table_is_aligned(syntax))
		return at[-1] == '\t' || quote - at >= (syntax.separator == TABLE_GAPS ? 2 : 1);
	return at[-1] == syntax.separator;
}

size_t
table_whole_rows(struct table_syntax syntax, const char *text, size_t size)
{
	const char *const end = text + size;
	size_t whole = 0;

	for (const char *at = text; at < end;) {
		const char *quote = syntax.quotes ? memchr(at, '"', (size_t)(end - at)) : NULL;
		const char *last = quote != NULL ? quote : end;

		while (last > at && !table_is_line_end(last[-1]))
			last--;
		if (last > at)
			whole = (size_t)(last - text);
		if (quote != NULL && opens_field(syntax, text, quote))
			quote = closing_quote(quote, end);
		at = quote != NULL ? quote + 1 : end;
	}
	return whole;
}

static size_t
marks_plain(const char *text, size_t from, size_t size, char separator, uint32_t *marks)
{
	size_t count = 0;

	for (size_t i = from; i < size; i++) {
		marks[count] = (uint32_t)i;
		count += (unsigned char)text[i] <= '\r' || text[i] == separator || text[i] == '"';
	}
	return count;
}

#if CPU_X86

TARGET_AVX2 ALWAYS_INLINE uint64_t
mark_bits(const char *text, char separator)
{
	const __m256i bytes = _mm256_loadu_si256((const __m256i *)(const void *)text);
	const __m256i control =
		_mm256_cmpeq_epi8(bytes, _mm256_min_epu8(bytes, _mm256_set1_epi8('\r')));
	const __m256i others =
		_mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')),
	                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(separator)));

	return (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(control, others));
}

/* Places are stored ten at a time, wanted or not, which spares most wrongly guessed branches. */
TARGET_AVX2 static size_t
marks_avx2(const char *text, size_t size, char separator, uint32_t *marks)
{
	size_t count = 0, at = 0;

	for (; at + 64 <= size; at += 64) {
		uint64_t bits = mark_bits(text + at, separator) |
		                mark_bits(text + at + 32, separator) << 32;
		uint32_t *out = marks + count;

		count += (size_t)_mm_popcnt_u64(bits);
		do {
			for (int i = 0; i < 10; i++, bits = _blsr_u64(bits))
				*out++ = (uint32_t)(at + _tzcnt_u64(bits));
		} while (bits != 0);
	}
	return count + marks_plain(text, at, size, separator, marks + count);
}

#endif

int
table_find_marks(struct table_syntax syntax, const char *text, size_t size, struct buffer *marks,
                 struct error *err)
{
	uint32_t *places = buffer_array(marks, size + 16, sizeof *places);

	if (places == NULL)
		return error_memory(err);
#if CPU_X86
	if (cpu_level() >= CPU_AVX2) {
		marks->size = marks_avx2(text, size, syntax.separator, places) * sizeof *places;
		return 0;
	}
#endif
	marks->size = marks_plain(text, 0, size, syntax.separator, places) * sizeof *places;
	return 0;
}

uint64_t
table_count_bytes(const char *text, size_t size, char byte)
{
	enum { RUN = 240 }; /* whole vectors, whose count fits a byte */
	uint64_t total = 0;
	size_t at = 0;

	for (; at + RUN <= size; at += RUN) {
		uint8_t count = 0;

		for (size_t i = 0; i < RUN; i++)
			count = (uint8_t)(count + (text[at + i] == byte));
		total += count;
	}
	for (; at < size; at++)
		total += text[at] == byte;
	return total;
}
