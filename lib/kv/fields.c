#include "kv/fields.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/number.h"

#define MEMBER(type, field, item) (*(type *)(void *)((char *)(item) + (field)->offset))

static const char *
text_of(const struct kv_field *field, const void *item)
{
	const char *text = MEMBER(char *, field, item);

	return text != NULL ? text : "";
}

static void
format(const struct kv_field *field, const void *item, struct buffer *text)
{
	if (field->words != NULL)
		buffer_text(text, field->words[MEMBER(int64_t, field, item)]);
	else if (field->type == KV_INT)
		buffer_int(text, MEMBER(int64_t, field, item));
	else if (field->type == KV_F64)
		buffer_double(text, MEMBER(double, field, item));
	else
		buffer_text(text, text_of(field, item));
}

static int
refuse(const struct kv_field *field, struct error *err)
{
	return error_set(err, "%s has a value that this version cannot use", field->name);
}

static int
store_int(const struct kv_field *field, void *item, int64_t value, struct error *err)
{
	MEMBER(int64_t, field, item) = value;
	return value >= field->least && value <= field->most ? 0 : refuse(field, err);
}

static int
parse(const struct kv_field *field, void *item, const char *text, size_t size, struct error *err)
{
	int64_t value = 0;

	if (field->words != NULL) {
		while (field->words[value] != NULL &&
		       (strlen(field->words[value]) != size ||
		        memcmp(field->words[value], text, size) != 0))
			value++;
		MEMBER(int64_t, field, item) = value;
		return field->words[value] != NULL ? 0 : refuse(field, err);
	}
	if (field->type == KV_INT)
		return number_parse_int(text, size, &value) ? store_int(field, item, value, err)
		                                            : refuse(field, err);
	if (field->type == KV_F64)
		return number_parse_double(text, size, &MEMBER(double, field, item))
		               ? 0
		               : refuse(field, err);
	free(MEMBER(char *, field, item));
	MEMBER(char *, field, item) = strndup(size > 0 ? text : "", size);
	return MEMBER(char *, field, item) == NULL ? error_memory(err) : 0;
}

uint64_t
kv_fields_hash(uint64_t seed, const struct kv_field *fields, const void *item)
{
	for (const struct kv_field *field = fields; field->name != NULL; field++) {
		char number[NUMBER_TEXT_MAX];

		if (field->incidental)
			continue;
		if (field->type == KV_INT)
			number_format_int(number, MEMBER(int64_t, field, item));
		if (field->type == KV_F64) /* as text, so that all NaNs are alike */
			number_format_double(number, MEMBER(double, field, item));
		seed = hash_text(seed, field->type == KV_TEXT ? text_of(field, item) : number);
	}
	return seed;
}

void
kv_fields_free(const struct kv_field *fields, void *item)
{
	for (const struct kv_field *field = fields; field->name != NULL; field++) {
		if (field->type == KV_TEXT) {
			free(MEMBER(char *, field, item));
			MEMBER(char *, field, item) = NULL;
		}
	}
}

int
kv_fields_to_facts(const struct kv_field *fields, const void *item, struct kv_header *header,
                   struct error *err)
{
	struct buffer text = {0};
	int status = 0;

	for (const struct kv_field *field = fields; status == 0 && field->name != NULL; field++) {
		text.size = 0;
		format(field, item, &text);
		status = kv_set(header, field->name, buffer_string(&text), err);
	}
	if (status == 0)
		status = buffer_check(&text, err);
	buffer_free(&text);
	return status;
}

int
kv_fields_from_facts(const struct kv_field *fields, void *item, const struct kv_header *header,
                     struct error *err)
{
	for (const struct kv_field *field = fields; field->name != NULL; field++) {
		const char *text = kv_get(header, field->name);

		if (text == NULL)
			return error_set(err, "the fact %s is missing; keep all the # lines",
			                 field->name);
		if (parse(field, item, text, strlen(text), err) < 0)
			return -1;
	}
	return 0;
}

void
kv_fields_to_line(const struct kv_field *fields, const void *item, struct buffer *line)
{
	for (const struct kv_field *field = fields; field->name != NULL; field++) {
		if (field > fields)
			buffer_char(line, ' ');
		format(field, item, line);
	}
}

int
kv_fields_from_line(const struct kv_field *fields, void *item, const char *line, struct error *err)
{
	for (const struct kv_field *field = fields; field->name != NULL; field++) {
		const size_t size = field->type == KV_TEXT ? strlen(line) : strcspn(line, " ");

		if (parse(field, item, line, size, err) < 0)
			return -1;
		line += size + (line[size] == ' ');
	}
	return 0;
}

void
kv_fields_layout(const struct kv_field *fields, struct buffer *layout)
{
	for (const struct kv_field *field = fields; field->name != NULL; field++)
		kv_layout_add(layout, field->name, field->words != NULL ? KV_TEXT : field->type);
}

void
kv_fields_to_row(const struct kv_field *fields, const void *item, struct kv_batch *batch)
{
	for (const struct kv_field *field = fields; field->name != NULL; field++) {
		if (field->type == KV_F64) {
			kv_add_real(batch, MEMBER(double, field, item));
		} else if (field->type == KV_INT && field->words == NULL) {
			kv_add_int(batch, MEMBER(int64_t, field, item));
		} else {
			const char *text = field->words != NULL
			                           ? field->words[MEMBER(int64_t, field, item)]
			                           : text_of(field, item);

			kv_add_text(batch, text, strlen(text));
		}
	}
}

int
kv_fields_from_row(const struct kv_field *fields, void *item, const struct kv_batch *batch,
                   size_t row, struct error *err)
{
	int status = 0;

	for (size_t column = 0; status == 0 && fields[column].name != NULL; column++) {
		const struct kv_field *field = &fields[column];

		if (field->type == KV_F64) {
			MEMBER(double, field, item) = kv_doubles(batch, column)[row];
		} else if (field->type == KV_INT && field->words == NULL) {
			status = store_int(field, item, kv_ints(batch, column)[row], err);
		} else {
			size_t size;
			const char *text = kv_text(batch, column, row, &size);

			status = parse(field, item, text, size, err);
		}
	}
	return status;
}
