#include "ndb/query/rows.h"

#define ZEROS UINT64_C(0x3030303030303030)

enum {
	EIGHT_DIGITS = 100000000,
	SECOND_TEXT = 20, /* the length of a time, up to its point */
	NUMBERS = 6,
	FLUSH_BYTES = 128 << 10
};

void
ndb_rows_name(struct ndb_rows *rows, const char *source, const char *path)
{
	const char *const names[] = {source, path};

	rows->names.size = 0;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		buffer_char(&rows->names, result_separator(rows->table));
		result_quote(rows->table, &rows->names, names[i], strlen(names[i]));
	}
}

/* Eight digits at once: each step splits every field of the word in two, by multiplication. */
static inline uint64_t
eight_digits(uint32_t value)
{
	const uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	const uint64_t high_twos = fours * 10486 >> 20 & 0x0000007f0000007f;
	const uint64_t twos = high_twos | (fours - 100 * high_twos) << 16;
	const uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;

	return (tens | (twos - 10 * tens) << 8) | ZEROS;
}

static inline char *
put_bytes(char *at, const void *bytes, size_t size)
{
	memcpy(at, bytes, size);
	return at + size;
}

static inline char *
put_time(struct ndb_rows *rows, char *at, int64_t time)
{
	const uint32_t nanoseconds = (uint32_t)(time % NDB_SECOND);
	const uint64_t digits = eight_digits(nanoseconds % EIGHT_DIGITS);

	if (rows->second != time / NDB_SECOND + 1) {
		rows->second = time / NDB_SECOND + 1;
		rows->time = ndb_time_format(time);
	}
	memcpy(at, rows->time.text, NDB_TIME_TEXT);
	at[SECOND_TEXT] = (char)('0' + nanoseconds / EIGHT_DIGITS);
	memcpy(at + SECOND_TEXT + 1, &digits, sizeof digits);
	return at + NDB_TIME_TEXT;
}

/* From 1 up to EIGHT_DIGITS, without zeros in front.  Eight bytes are overwritten. */
static inline char *
put_short(char *at, uint32_t value)
{
	const uint64_t digits = eight_digits(value);
	const int zeros = __builtin_ctzll(digits ^ ZEROS) / 8;

	memcpy(at, &(uint64_t){digits >> 8 * zeros}, sizeof digits);
	return at + 8 - zeros;
}

static inline char *
put_number(char *at, char separator, int64_t value)
{
	*at++ = separator;
	if ((uint64_t)value <= 9) {
		*at = (char)('0' + value);
		return at + 1;
	}
	if (value == NDB_NONE)
		return put_bytes(at, "nan", 3);
	if (value < EIGHT_DIGITS)
		return put_short(at, (uint32_t)value);
	if (value / EIGHT_DIGITS >= EIGHT_DIGITS)
		return at + number_format_int(at, value);
	at = put_short(at, (uint32_t)(value / EIGHT_DIGITS));
	return put_bytes(at, &(uint64_t){eight_digits((uint32_t)(value % EIGHT_DIGITS))}, 8);
}

static inline char *
put_kept(char *at, char separator, int64_t value, struct ndb_kept_number *kept)
{
	if (kept->value != value || kept->size == 0) {
		kept->value = value;
		kept->size = (size_t)(put_number(kept->text, separator, value) - kept->text);
	}
	memcpy(at, kept->text, sizeof kept->text);
	return at + kept->size;
}

int
ndb_rows_add(struct ndb_rows *rows, const struct ndb_run *frame, int64_t query, struct error *err)
{
	char *at = buffer_reserve(&rows->pending, NDB_TIME_TEXT + rows->names.size +
	                                                  NUMBERS * (NUMBER_TEXT_MAX + 1));

	if (at == NULL || rows->names.failed)
		return error_memory(err);
	const char separator = rows->names.data[0];

	at = put_time(rows, at, frame->start);
	at = put_bytes(at, rows->names.data, rows->names.size);
	at = put_number(at, separator, frame->offset);
	at = put_kept(at, separator, frame->bytes, &rows->bytes);
	at = put_number(at, separator, frame->band);
	at = put_number(at, separator, frame->pol);
	at = put_number(at, separator, frame->thread);
	if (query > 0)
		at = put_kept(at, separator, query, &rows->query);
	*at++ = '\n';
	rows->pending.size = (size_t)(at - rows->pending.data);
	return rows->pending.size < FLUSH_BYTES ? 0 : ndb_rows_flush(rows, err);
}

int
ndb_rows_flush(struct ndb_rows *rows, struct error *err)
{
	const size_t size = rows->pending.size;

	rows->pending.size = 0;
	return size > 0 ? result_rows(rows->table, rows->pending.data, size, err) : 0;
}

void
ndb_rows_free(struct ndb_rows *rows)
{
	buffer_free(&rows->pending);
	buffer_free(&rows->names);
}
