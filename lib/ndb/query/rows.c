#include "ndb/query/rows.h"

#include "base/number.h"

enum {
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

	return (tens | (twos - 10 * tens) << 8) | 0x3030303030303030;
}

static inline char *
put_time(struct ndb_rows *rows, char *at, int64_t time)
{
	const uint32_t nanoseconds = (uint32_t)(time % NDB_SECOND);
	const uint64_t digits = eight_digits(nanoseconds % 100000000);

	if (rows->second != time / NDB_SECOND + 1) {
		rows->second = time / NDB_SECOND + 1;
		rows->time = ndb_time_format(time);
	}
	memcpy(at, rows->time.text, NDB_TIME_TEXT);
	at[SECOND_TEXT] = (char)('0' + nanoseconds / 100000000);
	memcpy(at + SECOND_TEXT + 1, &digits, sizeof digits);
	return at + NDB_TIME_TEXT;
}

static inline char *
put_number(char *at, char separator, int64_t value)
{
	*at++ = separator;
	if (value == NDB_NONE)
		return mempcpy(at, "nan", 3);
	if (value > 9)
		return at + number_format_int(at, value);
	*at = (char)('0' + value);
	return at + 1;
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
	at = mempcpy(at, rows->names.data, rows->names.size);
	at = put_number(at, separator, frame->offset);
	at = put_number(at, separator, frame->bytes);
	at = put_number(at, separator, frame->band);
	at = put_number(at, separator, frame->pol);
	at = put_number(at, separator, frame->thread);
	if (query > 0)
		at = put_number(at, separator, query);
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
