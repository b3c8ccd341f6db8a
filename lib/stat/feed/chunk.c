/* Sorting a chunk's rows into groups, at once or after they have been packed. */
#include <math.h>

#include "base/bounds.h"
#include "base/hash.h"
#include "base/random.h"
#include "stat/feed/feed.h"
#include "table/group.h"

#define NO_GROUP UINT32_MAX

enum { UNPACKED_VALUES = 1 << 17 };

void
stat_chunk_free(struct stat_chunk *chunk)
{
	struct buffer *buffers[] = {&chunk->order,   &chunk->starts,  &chunk->labels,
	                            &chunk->name,    &chunk->kept,    &chunk->columns,
	                            &chunk->values,  &chunk->coded,   &chunk->group_of_code,
	                            &chunk->sources, &chunk->weighed, &chunk->weights,
	                            &chunk->unpacked};

	for (size_t i = 0; i < BUFFER_COUNT(&chunk->coded, struct stat_coded); i++) {
		struct stat_coded *column = BUFFER_ITEMS(&chunk->coded, struct stat_coded) + i;

		stat_dictionary_free(&column->fields);
		buffer_free(&column->codes);
		buffer_free(&column->texts);
	}
	stat_dictionary_free(&chunk->groups);
	for (size_t i = 0; i < COUNT_OF(buffers); i++)
		buffer_free(buffers[i]);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_FIELDS(field, feed)                                                                    \
	for (const struct stat_field *field = BUFFER_ITEMS(&(feed)->fields, struct stat_field);    \
	     (const char *)field < (feed)->fields.data + (feed)->fields.size; field++)
/* NOLINTEND(bugprone-macro-parentheses) */

static int
start_chunk(struct stat_chunk *chunk, const struct stat_feed *feed, const struct source_rows *rows,
            struct error *err)
{
	const void **sources =
		buffer_array(&chunk->sources, 2 * feed->source_width, sizeof *sources);

	stat_dictionary_free(&chunk->groups);
	chunk->rows = rows;
	chunk->count = rows != NULL ? rows->count : 0;
	chunk->ungrouped = 0;
	chunk->all_rows = feed->spec->by.count == 0 && feed->input->sample == 0;
	if (sources == NULL ||
	    (chunk->coded.size == 0 &&
	     buffer_zeros(&chunk->coded, feed->source_width, sizeof(struct stat_coded)) == NULL))
		return error_memory(err);
	FOR_FIELDS(field, feed)
	{
		BUFFER_ITEMS(&chunk->coded, struct stat_coded)[field->column].ready = false;
		if (chunk->count > 0)
			sources[stat_slot_of(*field)] =
				field->strings ? (const void *)source_texts(rows, field->column)
					       : source_numbers(rows, field->column);
	}
	return 0;
}

/* Most labels are of plain letters and digits, and need no further look. */
static bool
is_plain(struct table_text text)
{
	bool plain = true;

	for (size_t i = 0; i < text.size; i++)
		plain &= (unsigned char)(text.bytes[i] - '!') < 0x7f - '!';
	return plain;
}

/* Append the label of a row in one --by column: 1, or 0 if it is missing. */
static int
add_label(struct stat_chunk *chunk, const struct stat_feed *feed, size_t place, size_t row,
          struct error *err)
{
	const struct stat_spec *spec = feed->spec;
	const struct table_words codes = feed->input->options.table.missing;
	struct table_text text = source_texts(chunk->rows, feed->by[place])[row];
	const bool binned = (int64_t)place + 1 == spec->every_place;
	bool missing = table_field_is_missing(text, codes);
	char room[TABLE_NUMBER_MAX];

	if (binned && !missing) {
		text = source_plain_text(chunk->rows, feed->by[place], text, room);
		missing = table_group_lacks_number(&spec->every, text, codes);
	}
	if (missing && !spec->keep_missing)
		return 0;
	if (!missing && binned)
		return table_group_label(&spec->every, text, &chunk->name, err) < 0 ? -1 : 1;
	const bool plain = is_plain(text);
	text = table_group_kept(plain ? text : table_trim(text));
	if (plain) {
		buffer_append(&chunk->name, text.bytes, text.size);
		return 1;
	}
	if (memchr(text.bytes, '\0', text.size) != NULL ||
	    memchr(text.bytes, STAT_GROUP_SEPARATOR, text.size) != NULL)
		return error_set(err, "a group's name holds the control character 0 or 31");
	return table_group_label(&(struct table_every){0}, text, &chunk->name, err) < 0 ? -1 : 1;
}

/* Put the name of a row's group in chunk->name: 1, or 0 if one of its values is missing. */
static int
name_group(struct stat_chunk *chunk, const struct stat_feed *feed, size_t row, struct error *err)
{
	int status = 1;

	chunk->name.size = 0;
	for (size_t i = 0; status > 0 && i < feed->spec->by.count; i++) {
		if (i > 0)
			buffer_char(&chunk->name, STAT_GROUP_SEPARATOR);
		if ((status = add_label(chunk, feed, i, row, err)) < 0) {
			error_prepend(err, "column '%s'", feed->spec->by.items[i]);
			return source_add_location(chunk->rows, row, err);
		}
	}
	return buffer_reserve(&chunk->name, 1) == NULL ? error_memory(err) : status;
}

/* Find or add the group of a row, or leave *group alone if it has none. */
static int
find_group(struct stat_chunk *chunk, const struct stat_feed *feed, size_t row, uint32_t *group,
           struct error *err)
{
	const int named = name_group(chunk, feed, row, err);

	if (named <= 0)
		return named;
	const int64_t number = stat_dictionary_add(
		&chunk->groups, (struct table_text){chunk->name.data, chunk->name.size}, 0);
	*group = (uint32_t)number;
	return number < 0 ? error_memory(err) : 0;
}

/* Whether a row is in the sample depends on where it lies in the input, and on nothing else. */
static bool
is_sampled(const struct stat_chunk *chunk, const struct stat_input *input, size_t row)
{
	struct random random = {
		hash_int((uint64_t)input->seed, (int64_t)source_row_id(chunk->rows, row))};

	return random_uniform(&random) < input->sample;
}

/* Give each row its group.  With one --by column or none, that is found once for each field. */
static int
label_rows(struct stat_chunk *chunk, const struct stat_feed *feed, uint32_t *labels,
           struct error *err)
{
	const size_t by = feed->spec->by.count;
	struct stat_dictionary fields = {0};
	const bool coded =
		by != 1 || stat_dictionary_encode(&fields, source_texts(chunk->rows, feed->by[0]),
	                                          chunk->count, labels);
	const size_t codes = size_max(1, stat_dictionary_size(&fields));
	uint32_t *group_of_code = buffer_array(&chunk->group_of_code, codes, sizeof *group_of_code);

	stat_dictionary_free(&fields);
	if (!coded || group_of_code == NULL)
		return error_memory(err);
	for (size_t code = 0; code < codes; code++)
		group_of_code[code] = NO_GROUP;
	for (size_t row = 0; row < chunk->count; row++) {
		uint32_t *group = by > 1 ? &labels[row] : &group_of_code[by > 0 ? labels[row] : 0];

		labels[row] = NO_GROUP;
		if (feed->input->sample > 0 && !is_sampled(chunk, feed->input, row))
			continue;
		if (*group == NO_GROUP && find_group(chunk, feed, row, group, err) < 0)
			return -1;
		labels[row] = *group;
		chunk->ungrouped += *group == NO_GROUP;
	}
	return 0;
}

static int
sort_rows(struct stat_chunk *chunk, const uint32_t *labels, struct error *err)
{
	struct stat_entry *groups = BUFFER_ITEMS(&chunk->groups.entries, struct stat_entry);
	size_t *order = buffer_array(&chunk->order, chunk->count, sizeof *order);
	size_t *starts = buffer_array(&chunk->starts, chunk->count, sizeof *starts);

	if (order == NULL || starts == NULL)
		return error_memory(err);
	for (size_t row = 0; row < chunk->count; row++)
		if (labels[row] != NO_GROUP)
			groups[labels[row]].count++;
	for (size_t group = 0, end = 0; group < stat_dictionary_size(&chunk->groups); group++)
		starts[group] = end += (size_t)groups[group].count;
	for (size_t row = chunk->count; row-- > 0;)
		if (labels[row] != NO_GROUP)
			order[--starts[labels[row]]] = row;
	return 0;
}

int
stat_chunk_group(struct stat_chunk *chunk, const struct stat_feed *feed,
                 const struct source_rows *rows, struct error *err)
{
	if (start_chunk(chunk, feed, rows, err) < 0)
		return -1;
	if (rows->count == 0)
		return 0;
	if (chunk->all_rows)
		return stat_dictionary_add(&chunk->groups, table_text_of(""),
		                           (int64_t)rows->count) < 0
		               ? error_memory(err)
		               : 0;
	uint32_t *labels = buffer_array(&chunk->labels, rows->count, sizeof *labels);
	if (labels == NULL)
		return error_memory(err);
	return label_rows(chunk, feed, labels, err) < 0 ? -1 : sort_rows(chunk, labels, err);
}

size_t
stat_partition_of(struct table_text group)
{
	return hash_bytes(0, group.bytes, group.size) % STAT_PARTITIONS;
}

/* A packed row is its group and its fields.  A text is its size, in 32 bits, and its bytes. */
static void
pack_text(struct buffer *packed, struct table_text text)
{
	buffer_append(packed, &(uint32_t){(uint32_t)text.size}, sizeof(uint32_t));
	buffer_append(packed, text.bytes, text.size);
}

static struct table_text
unpack_text(const char **at)
{
	uint32_t size;

	memcpy(&size, *at, sizeof size);
	*at += sizeof size + size;
	return (struct table_text){*at - size, size};
}

/* A packed row does not know its line, so what a selection would refuse is refused now. */
static int
check_rows(struct stat_chunk *chunk, const struct stat_feed *feed, struct error *err)
{
	bool doubtful = false;
	struct stat_selection selection;

	FOR_FIELDS(field, feed)
	{
		const double *values = stat_chunk_field(chunk, *field);

		for (size_t row = 0; !field->strings && row < chunk->count; row++)
			doubtful |= (ssize_t)field->column == feed->weight
			                    ? stat_weight_fault(feed, values[row]) != NULL
			                    : isinf(values[row]) &&
			                              feed->spec->engine->values != STAT_EITHER;
	}
	if (doubtful && stat_chunk_group(chunk, feed, chunk->rows, err) < 0)
		return -1;
	for (size_t group = 0; group < stat_dictionary_size(&chunk->groups); group++)
		for (size_t i = 0; i < feed->spec->request_count; i++)
			if (stat_chunk_select(chunk, feed, group, i, &selection, err) < 0)
				return -1;
	chunk->ungrouped = 0;
	return 0;
}

int
stat_chunk_pack(struct stat_chunk *chunk, const struct stat_feed *feed,
                const struct source_rows *rows, struct buffer packed[STAT_PARTITIONS],
                struct error *err)
{
	if (start_chunk(chunk, feed, rows, err) < 0 ||
	    (rows->count > 0 && check_rows(chunk, feed, err) < 0))
		return -1;
	for (size_t row = 0; row < rows->count; row++) {
		if (feed->input->sample > 0 && !is_sampled(chunk, feed->input, row))
			continue;
		const int named = name_group(chunk, feed, row, err);
		if (named < 0)
			return -1;
		chunk->ungrouped += named == 0;
		if (named == 0)
			continue;
		const struct table_text name = {chunk->name.data, chunk->name.size};
		struct buffer *out = &packed[stat_partition_of(name)];
		pack_text(out, name);
		FOR_FIELDS(field, feed)
		{
			if (field->strings)
				pack_text(out, ((const struct table_text *)stat_chunk_field(
						       chunk, *field))[row]);
			else
				buffer_append(out,
				              (const double *)stat_chunk_field(chunk, *field) + row,
				              sizeof(double));
		}
		if (out->failed)
			return error_memory(err);
	}
	return 0;
}

int
stat_chunk_unpack(struct stat_chunk *chunk, const struct stat_feed *feed, struct table_text *packed,
                  struct error *err)
{
	const size_t width = BUFFER_COUNT(&feed->fields, struct stat_field) + 1,
		     most = UNPACKED_VALUES / width + 1;
	/* The groups' names, then as much room for each field. */
	struct table_text *names = buffer_array(&chunk->unpacked, width * most, sizeof *names);
	uint32_t *labels = buffer_array(&chunk->labels, most, sizeof *labels);
	const char *at = packed->bytes, *end = at + packed->size;

	if (names == NULL || labels == NULL)
		return error_memory(err);
	if (start_chunk(chunk, feed, NULL, err) < 0)
		return -1;
	for (; at < end && chunk->count < most; chunk->count++) {
		struct table_text *column = names;

		names[chunk->count] = unpack_text(&at);
		FOR_FIELDS(field, feed)
		{
			BUFFER_ITEMS(&chunk->sources, const void *)
			[stat_slot_of(*field)] = column += most;
			if (field->strings) {
				column[chunk->count] = unpack_text(&at);
			} else {
				memcpy((char *)column + chunk->count * sizeof(double), at,
				       sizeof(double));
				at += sizeof(double);
			}
		}
	}
	*packed = (struct table_text){at, (size_t)(end - at)};
	if (!stat_dictionary_encode(&chunk->groups, names, chunk->count, labels))
		return error_memory(err);
	return sort_rows(chunk, labels, err);
}
