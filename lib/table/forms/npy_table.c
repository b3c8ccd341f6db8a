/* NumPy's .npy as a table: a structured array, a matrix or a vector. */
#include <ctype.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "image/formats/npy.h"
#include "table/forms/records.h"

struct npy_table {
	bool is_open;
	struct input in;
	struct npy_header header;
	bool by_columns;
};

/* False for a type that is neither a number nor text. */
static bool
describe(struct npy_type type, struct table_cell *cell)
{
	static const char letters[] = "iubfSU";
	static const enum table_cell_kind kinds[] = {TABLE_SIGNED, TABLE_UNSIGNED, TABLE_UNSIGNED,
	                                             TABLE_FLOAT,  TABLE_BYTES,    TABLE_UTF32};
	const char *letter = strchr(letters, type.kind);

	if (letter == NULL || type.width == 0)
		return false;
	*cell = (struct table_cell){kinds[letter - letters], type.width,
	                            .big_endian = type.big_endian};
	return cell->kind > TABLE_FLOAT || type.width == 4 || type.width == 8 ||
	       (type.width <= 2 && cell->kind != TABLE_FLOAT);
}

/* The Python string at *at, which moves past it. */
static bool
take_string(const char **at, struct table_text *text)
{
	const char *open = *at + strspn(*at, ", ");
	const char *close = *open == '\'' || *open == '"' ? strchr(open + 1, *open) : NULL;

	if (close == NULL)
		return false;
	*text = (struct table_text){open + 1, (size_t)(close - open) - 1};
	*at = close + 1;
	return true;
}

/* One of ('x', '<f8') and ('x', '<f8', (2, 3)). */
static bool
take_field(const char **at, struct table_text *name, struct npy_type *type, size_t *count)
{
	struct table_text type_text;

	if (*(*at)++ != '(' || !take_string(at, name) || !take_string(at, &type_text) ||
	    !npy_parse_type(type_text.bytes, type) || type->kind == 'O')
		return false;
	*count = 1;
	for (*at += strspn(*at, ", ("); isdigit((unsigned char)**at); *at += strspn(*at, "L, ")) {
		char *end;

		*count *= size_min(strtoul(*at, &end, 10), TABLE_ROW_MAX);
		*count = size_min(*count, TABLE_ROW_MAX);
		*at = end;
	}
	*at += strspn(*at, "), ");
	return true;
}

static int
add_fields(struct table_records *records, const char *list, struct error *err)
{
	for (const char *at = list + 1; *at != ']';) {
		struct table_text name;
		struct table_cell cell;
		struct npy_type type;
		size_t count;

		if (!take_field(&at, &name, &type, &count) || records->row_size > TABLE_ROW_MAX)
			return error_set(err,
			                 "%s: has fields that are nested, Python objects or too "
			                 "large; save plain numbers and texts",
			                 records->name);
		if (describe(type, &cell)) {
			cell.offset = records->row_size;
			if (table_records_add(records, name, cell, count, err) < 0)
				return -1;
		} else if (name.size > 0) { /* padding has no name */
			table_records_leave_out(records, name);
		}
		records->row_size += type.width * count;
	}
	return 0;
}

static int
open_npy(struct table_records *records, const char *from, struct error *err)
{
	struct npy_table *npy = records->state;
	const struct npy_header *header = &npy->header;
	struct table_cell cell;

	(void)from;
	if (input_open(&npy->in, records->path, err) < 0)
		return -1;
	npy->is_open = true;
	npy->in.name = records->name;
	if (npy_read_header(&npy->in, &npy->header, err) < 0)
		return -1;
	const bool structured = header->type.kind == 0;
	if (header->rank == 0 || header->rank > (structured ? 1 : 2))
		return error_set(err, "%s: has %d axes, so it is not a table", records->name,
		                 header->rank);
	const size_t width = header->rank == 2 ? header->sizes[1] : 1;
	if (!structured && !describe(header->type, &cell))
		return error_set(err,
		                 "%s: its type %s cannot be read; save it as numbers of 32 or 64 "
		                 "bits, or as text",
		                 records->name, header->descr);
	if (structured ? add_fields(records, header->descr, err)
	               : table_records_add(records, table_text_of(""), cell, width, err))
		return -1;
	records->row_size += width * header->type.width;
	records->count = header->sizes[0];
	npy->by_columns = header->fortran_order && !structured;
	struct table_cell *cells = BUFFER_ITEMS(&records->cells, struct table_cell);
	for (size_t j = 0; j < records->layout->width; j++) {
		cells[j].stride = npy->by_columns ? cells[j].size : records->row_size;
		cells[j].block = npy->by_columns ? cells[j].offset : 0;
		cells[j].offset -= cells[j].block;
	}
	const uint64_t size = (uint64_t)io_size(npy->in.fd) - header->offset;
	if (records->row_size > 0 &&
	    (size / records->row_size != records->count || size % records->row_size != 0))
		return error_set(err, "%s: is cut short, or holds more than one array",
		                 records->name);
	return 0;
}

static int
fetch_npy(struct table_records *records, uint64_t first, size_t count, struct buffer *bytes,
          struct error *err)
{
	const struct npy_table *npy = records->state;
	const size_t blocks = npy->by_columns ? records->layout->width : 1,
		     size = records->row_size / blocks;

	for (size_t j = 0; j < blocks; j++)
		if (io_read_at(npy->in.fd, bytes->data + j * count * size, count * size,
		               npy->header.offset + (j * records->count + first) * size,
		               records->name, err) < 0)
			return -1;
	return 0;
}

static void
close_npy(void *state)
{
	struct npy_table *npy = state;

	if (npy->is_open)
		input_close(&npy->in);
	free(npy->header.descr);
}

const struct table_binary_form table_npy_form = {sizeof(struct npy_table), open_npy, fetch_npy,
                                                 close_npy};
