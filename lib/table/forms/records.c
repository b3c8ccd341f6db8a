#include "table/forms/records.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "base/report.h"

int
table_records_add(struct table_records *records, struct table_text name, struct table_cell cell,
                  size_t count, struct error *err)
{
	struct table_layout *layout = records->layout;
	struct buffer numbered = {0};
	int status = 0;

	for (size_t i = 0; status == 0 && i < count; i++, cell.offset += cell.size) {
		numbered.size = 0;
		buffer_append(&numbered, name.bytes, name.size);
		if (count > 1 && name.size > 0)
			buffer_printf(&numbered, "_%zu", i + 1);
		buffer_append(&records->cells, &cell, sizeof cell);
		status =
			numbered.failed || records->cells.failed
				? error_memory(err)
				: table_layout_add(
					  layout,
					  table_trim(table_text_of(buffer_string(&numbered))), err);
		if (status == 0)
			layout->columns[layout->width - 1].numeric = cell.kind <= TABLE_FLOAT;
	}
	layout->has_header |= name.size > 0;
	buffer_free(&numbered);
	return status < 0 ? error_at(err, "%s", records->name) : 0;
}

void
table_records_leave_out(const struct table_records *records, struct table_text name)
{
	report_warning("%s: column '%.*s' is left out, as its type cannot be read", records->name,
	               table_shown(name), name.bytes);
}

int
table_choice_fail(const struct table_records *records, const char *from, struct buffer *tables,
                  struct error *err)
{
	if (tables->size == 0)
		return error_set(err,
		                 "%s: holds no table, only images or arrays; see --dataset in "
		                 "kv-cat(1) for those of HDF5",
		                 records->name);
	if (from != NULL)
		return error_set(err, "%s: has no table '%s'; it has %s", records->name, from,
		                 buffer_string(tables));
	return error_set(err, "%s: has the tables %s; name one with --from", records->name,
	                 buffer_string(tables));
}

static const char *
cell_at(const struct table_cell *cell, struct table_fetched rows, size_t index)
{
	return rows.bytes + cell->block * rows.count + cell->offset +
	       rows.chosen[index] * cell->stride;
}

static inline double
value_of(const struct table_cell *cell, uint64_t bits)
{
	const union {
		uint64_t bits;
		double wide;
		float narrow;
	} word = {bits};
	const double stored = cell->kind == TABLE_SIGNED     ? (double)(int64_t)bits
	                      : cell->kind == TABLE_UNSIGNED ? (double)bits
	                      : cell->size == sizeof(float)  ? word.narrow
	                                                     : word.wide;

	for (size_t i = 0; i < cell->fill_count; i++)
		if (cell->fills[i] == (cell->kind == TABLE_SIGNED     ? (long double)(int64_t)bits
		                       : cell->kind == TABLE_UNSIGNED ? (long double)bits
		                                                      : stored))
			return NAN;
	return cell->scaled ? cell->scale * stored + cell->zero : stored;
}

static bool
is_float32(const struct table_cell *cell)
{
	return cell->kind == TABLE_FLOAT && cell->size == sizeof(float) && !cell->scaled;
}

void
table_cell_numbers(const struct table_cell *cell, struct table_fetched rows,
                   struct table_words missing, double *values)
{
	for (size_t i = 0; i < rows.chosen_count; i++)
		values[i] =
			value_of(cell, table_bits_at(cell_at(cell, rows, i), cell->size,
		                                     cell->big_endian, cell->kind == TABLE_SIGNED));
	for (size_t k = 0; k < missing.count; k++) {
		double code;

		if (!number_parse_double(missing.items[k], strlen(missing.items[k]), &code))
			continue;
		code = is_float32(cell) ? (float)code : code;
		for (size_t i = 0; i < rows.chosen_count; i++)
			values[i] = values[i] == code ? NAN : values[i];
	}
}

size_t
table_cell_text_size(const struct table_cell *cell)
{
	return cell->kind <= TABLE_FLOAT   ? NUMBER_TEXT_MAX
	       : cell->kind == TABLE_UTF32 ? cell->size
	                                   : 0;
}

static size_t
write_number(const struct table_cell *cell, const char *at, char *text)
{
	const uint64_t bits =
		table_bits_at(at, cell->size, cell->big_endian, cell->kind == TABLE_SIGNED);
	const double value = value_of(cell, bits);

	if (is_float32(cell))
		return number_format_float(text, (float)value);
	if (cell->kind == TABLE_FLOAT || cell->scaled || isnan(value))
		return number_format_double(text, value);
	return cell->kind == TABLE_SIGNED
	               ? number_format_int(text, (int64_t)bits)
	               : (size_t)snprintf(text, NUMBER_TEXT_MAX, "%" PRIu64, bits);
}

static size_t
write_utf8(const struct table_cell *cell, const char *at, char *text)
{
	size_t size = 0;

	for (const char *end = at + cell->size; at < end; at += sizeof(uint32_t)) {
		const uint64_t code = table_bits_at(at, sizeof(uint32_t), cell->big_endian, false);
		int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

		if (code == 0)
			break;
		text[size++] = (char)(more == 0 ? code : 0xff80U >> more | code >> 6 * more);
		while (more-- > 0)
			text[size++] = (char)(0x80 | (code >> 6 * more & 0x3f));
	}
	return size;
}

char *
table_cell_texts(const struct table_cell *cell, struct table_fetched rows, char *room,
                 struct table_text *texts)
{
	for (size_t i = 0; i < rows.chosen_count; i++) {
		const char *at = cell_at(cell, rows, i);

		if (cell->kind == TABLE_BYTES) {
			texts[i] = (struct table_text){at, strnlen(at, cell->size)};
		} else if (cell->kind == TABLE_APART) {
			texts[i] = table_text_of(rows.bytes +
			                         table_bits_at(at, sizeof(size_t), false, false));
		} else {
			texts[i] = (struct table_text){
				room, (cell->kind == TABLE_UTF32 ? write_utf8
			                                         : write_number)(cell, at, room)};
			room += texts[i].size;
		}
	}
	return room;
}
