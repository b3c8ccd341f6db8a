/* Importing raw arrays: rows of fixed size, with no header of their own. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/report.h"
#include "table/forms/records.h"
#include "table/import/import.h"

enum { READ_BYTES = 1 << 20, FIELDS_MAX = 4096 };

struct field {
	char kind; /* 'i', 'u' or 'f' */
	size_t size, offset;
	bool big_endian;
};

struct raw {
	struct import_stream stream;
	struct field fields[FIELDS_MAX];
	size_t width, row_size;
	uint64_t offset;
	uint64_t first, end; /* the part's rows */
	bool piped;
	struct buffer bytes, values;
};

static bool
parse_type(struct table_text type, struct field *field)
{
	static const char *const names[] = {"i8",  "i16", "i32", "i64", "u8",
	                                    "u16", "u32", "u64", "f32", "f64"};

	field->big_endian = type.size > 2 && memcmp(type.bytes + type.size - 2, "be", 2) == 0;
	type.size -= field->big_endian ? 2 : 0;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (table_text_is(type, names[i])) {
			field->kind = names[i][0];
			field->size = strtoul(names[i] + 1, NULL, 10) / 8;
			return true;
		}
	return false;
}

static enum kv_type
type_of(const struct field *field)
{
	return field->kind != 'f' ? KV_INT : field->size == sizeof(float) ? KV_F32 : KV_F64;
}

static int
parse_layout(struct raw *raw, const char *layout, struct error *err)
{
	const char *at = layout;

	do {
		const size_t size = strcspn(at, ",");
		const char *colon = memrchr(at, ':', size), *type = colon != NULL ? colon + 1 : at;
		struct field *field = &raw->fields[raw->width];

		if (raw->width++ == FIELDS_MAX || colon == at ||
		    !parse_type((struct table_text){type, (size_t)(at + size - type)}, field))
			return error_misuse(
				err,
				"--raw '%s': expected up to %d fields such as u:f32,flag:u8; types "
				"are i8 to i64, u8 to u64, f32 and f64, with be after for "
				"big-endian",
				layout, FIELDS_MAX);
		char *name = colon != NULL ? strndup(at, (size_t)(colon - at)) : strdup("value");
		if (name == NULL)
			return error_memory(err);
		kv_layout_add(&raw->stream.layout, name, type_of(field));
		free(name);
		field->offset = raw->row_size;
		raw->row_size += field->size;
		at += size;
	} while (*at++ == ',');
	return 0;
}

static int
unpack(const struct raw *raw, struct field field, size_t rows, char *values, struct error *err)
{
	const size_t step = type_of(&field) == KV_F32 ? sizeof(float) : sizeof(double);

	for (size_t row = 0; row < rows; row++) {
		const uint64_t value =
			table_bits_at(raw->bytes.data + row * raw->row_size + field.offset,
		                      field.size, field.big_endian, field.kind == 'i');

		if (field.kind == 'u' && value > INT64_MAX)
			return error_set(err,
			                 "row %" PRIu64 ": %" PRIu64
			                 " is more than a stream's int holds",
			                 raw->stream.row - raw->stream.file_start + row + 1, value);
		memcpy(values + row * step, &value, sizeof value);
	}
	return 0;
}

static int
write_rows(struct raw *raw, size_t rows, struct error *err)
{
	char *values = buffer_array(&raw->values, raw->width * rows, sizeof(double));
	const void *columns[FIELDS_MAX];

	if (values == NULL)
		return error_memory(err);
	for (size_t j = 0; j < raw->width; j++, values += rows * sizeof(double)) {
		columns[j] = values;
		if (unpack(raw, raw->fields[j], rows, values, err) < 0)
			return -1;
	}
	return import_arrays(&raw->stream, columns, rows, err);
}

static int
refuse_size(const struct raw *raw, const char *name, struct error *err)
{
	return error_set(err,
	                 "%s: does not hold %" PRIu64
	                 " bytes and then whole rows of %zu; check --raw and --offset",
	                 name, raw->offset, raw->row_size);
}

/* Pass the offset, and the rows of a regular file that come before the part. */
static int
skip_start(struct raw *raw, int fd, const char *name, struct error *err)
{
	const int64_t size = io_size(fd);

	if (size >= 0 && !raw->piped) {
		const uint64_t rows = ((uint64_t)size - raw->offset) / raw->row_size;
		const uint64_t before =
			raw->first > raw->stream.row ? raw->first - raw->stream.row : 0;
		const uint64_t skipped = size_min(before, rows);

		raw->stream.row += skipped;
		return lseek(fd, (off_t)(raw->offset + skipped * raw->row_size), SEEK_SET) < 0
		               ? error_system(err, "%s", name)
		               : 0;
	}
	for (uint64_t left = raw->offset; left > 0;) {
		const ssize_t got =
			io_read(fd, raw->bytes.data, size_min(left, READ_BYTES), name, err);

		if (got <= 0)
			return got < 0 ? -1 : refuse_size(raw, name, err);
		left -= (uint64_t)got;
	}
	return 0;
}

static int
read_file(struct raw *raw, int fd, const char *name, struct error *err)
{
	raw->stream.file_start = raw->stream.row;
	if (skip_start(raw, fd, name, err) < 0)
		return -1;
	while (raw->stream.row < raw->end) {
		const uint64_t left = raw->end - raw->stream.row, most = READ_BYTES / raw->row_size;
		const ssize_t got = io_read(fd, raw->bytes.data,
		                            size_min(left, most) * raw->row_size, name, err);

		if (got == 0 && raw->piped && raw->stream.row == raw->stream.file_start)
			return error_set(
				err, "%s: is empty; the program writing it may have failed", name);
		if (got <= 0)
			return (int)got;
		if ((size_t)got % raw->row_size != 0)
			return refuse_size(raw, name, err);
		if (write_rows(raw, (size_t)got / raw->row_size, err) < 0)
			return error_at(err, "%s", name);
		report_progress("rows", raw->stream.row, 0);
	}
	return 0;
}

/* Count the rows of regular files and take their fingerprint.  A pipe must not be opened twice. */
static int
survey_file(struct raw *raw, const char *path, uint64_t *rows, struct error *err)
{
	struct stat file = {0};

	if (!io_is_stdin(path) && stat(path, &file) < 0)
		return error_system(err, "%s", path);
	if (!S_ISREG(file.st_mode)) {
		raw->piped = raw->stream.sampled = true;
		return 0;
	}
	const uint64_t size = (uint64_t)file.st_size;
	if (size <= raw->offset || (size - raw->offset) % raw->row_size != 0)
		return refuse_size(raw, path, err);
	*rows += (size - raw->offset) / raw->row_size;
	return import_hash_file(&raw->stream, path, err);
}

static int
import_files(struct raw *raw, struct error *err)
{
	const struct import *import = raw->stream.import;
	uint64_t rows = 0;
	int status = 0;

	for (size_t i = 0; i < import->paths.count; i++)
		if (survey_file(raw, import->paths.names[i], &rows, err) < 0)
			return -1;
	if (raw->piped && import->part.count > 1)
		return error_misuse(err, "--part needs regular files, not a pipe");
	raw->first = io_part_start(import->part, rows);
	raw->end = raw->piped ? UINT64_MAX : io_part_end(import->part, rows);
	if (buffer_zeros(&raw->bytes, READ_BYTES, 1) == NULL)
		return error_memory(err);
	if ((!raw->piped && import_check_slabs(rows, raw->stream.slab, err) < 0) ||
	    import_start_arrays(&raw->stream, err) < 0)
		return -1;
	for (; status == 0 && raw->stream.file < import->paths.count; raw->stream.file++) {
		const char *path = import->paths.names[raw->stream.file];
		const int fd = io_open(path, err);

		if (fd < 0)
			return -1;
		status = read_file(raw, fd, io_name(path), err);
		close(fd);
	}
	if (status < 0 ||
	    (raw->piped && import_check_slabs(raw->stream.row, raw->stream.slab, err) < 0))
		return -1;
	return import_end_arrays(&raw->stream, err);
}

int
import_raw(const struct import *import, const char *layout, int64_t offset, struct error *err)
{
	struct raw *raw = memory_zeros(1, sizeof *raw, err);

	if (raw == NULL)
		return -1;
	raw->stream = (struct import_stream){.import = import, .slab = (uint64_t)import->slab};
	raw->offset = (uint64_t)offset;
	raw->stream.fingerprint = hash_int(hash_int(hash_text(0, layout), offset), import->slab);
	int status = parse_layout(raw, layout, err) < 0 ? -1 : import_files(raw, err);
	status = import_finish(&raw->stream, status, err);
	buffer_free(&raw->bytes);
	buffer_free(&raw->values);
	free(raw);
	return status;
}
