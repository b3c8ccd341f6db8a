/* Users' tables.  Small chunks and parts must give the rows that one large chunk gives. */
#include <stdlib.h>

#include "base/hash.h"
#include "fuzz.h"
#include "table/reader.h"

struct digest {
	const struct table *table;
	uint64_t hash;
};

static int
digest_rows(void *context, const struct table_rows *rows, int worker, struct error *err)
{
	struct digest *digest = context;

	for (size_t i = 0; i < table_row_count(rows); i++) {
		digest->hash = hash_int(digest->hash, (int64_t)table_row_id(rows, i));
		for (size_t j = 0; j < table_column_count(digest->table); j++) {
			const struct table_text text = table_texts(rows, j)[i];

			digest->hash = hash_bytes(digest->hash, text.bytes, text.size);
		}
	}
	return 0;
}

static int
digest_part(const char *path, const struct table_options *options, struct part part,
            size_t chunk_bytes, struct digest *digest)
{
	const struct table_scan scan = {1, part, chunk_bytes, NULL, digest_rows, digest};
	struct error err;
	struct table *table = table_open((struct paths){&path, 1}, options, &err);

	if (table == NULL)
		return -1;
	for (size_t j = 0; j < table_column_count(table); j++)
		table_want(table, j,
		           table_looks_numeric(table, j) ? TABLE_NUMBERS | TABLE_TEXTS
		                                         : TABLE_TEXTS);
	digest->table = table;
	const int status = table_scan(table, &scan, &err);
	table_close(table);
	return status;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct table_options options = {
		.keep_total = true, .pad = size % 2 == 0, .no_quotes = size % 7 == 0};
	const char *path = fuzz_file("table", data, size);
	struct digest whole = {0}, pieces = {0};
	const int status = digest_part(path, &options, PART_WHOLE, 0, &whole);
	int pieces_status = 0;

	for (uint32_t i = 1; i <= 3; i++)
		pieces_status |= digest_part(path, &options, (struct part){i, 3}, 16, &pieces);
	if (status != pieces_status || (status == 0 && whole.hash != pieces.hash))
		abort();
	return 0;
}
