/* NumPy's .npy: a Python dictionary as text, then the elements. */
#include "image/formats/npy.h"

#include <ctype.h>
#include <stdlib.h>

enum { AT_VERSION = 6, AT_LENGTH = 8, HEADER_BYTES_MAX = 1 << 20, WIDTH_MAX = 1 << 24 };

bool
npy_parse_type(const char *text, struct npy_type *type)
{
	const char *letter = text + (*text != '\0' && strchr("<>|=", *text) != NULL);

	if (*letter == '\0' || strchr("biufcSUVMmO", *letter) == NULL)
		return false;
	const unsigned long items = strtoul(letter + 1, NULL, 10);
	*type = (struct npy_type){*letter, items * (*letter == 'U' ? 4 : 1), *text == '>'};
	return items <= WIDTH_MAX;
}

/* Past a Python string, word, or anything in brackets; NULL if that does not end. */
static const char *
skip_value(const char *at)
{
	for (int depth = 0; *at != '\0'; at++) {
		if (depth == 0 && strchr(",:}", *at) != NULL)
			return at;
		depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
		if (*at == '\'' || *at == '"')
			for (const char quote = *at++; *at != quote; at += *at == '\\' ? 2 : 1)
				if (at[0] == '\0' || at[1] == '\0')
					return NULL;
	}
	return NULL;
}

static bool
parse_shape(const char *at, struct npy_header *header)
{
	header->count = 1;
	for (at += strspn(at, "( "); isdigit((unsigned char)*at); at += strspn(at, "L, ")) {
		char *end;
		const uint64_t size = strtoull(at, &end, 10);

		if (header->rank == NPY_RANK_MAX ||
		    __builtin_mul_overflow(header->count, size, &header->count))
			return false;
		header->sizes[header->rank++] = size;
		at = end;
	}
	return *at == ')';
}

static bool
parse_dictionary(const char *at, struct npy_header *header)
{
	bool has_shape = false, has_order = false;

	for (at += strspn(at, "{ "); *at != '}'; at += strspn(at, ", ")) {
		const char *key = at + 1, *value = skip_value(at);

		if (value == NULL || *value != ':')
			return false;
		value += 1 + strspn(value + 1, " ");
		if ((at = skip_value(value)) == NULL)
			return false;
		if (strncmp(key, "shape", 5) == 0 && !has_shape) {
			has_shape = parse_shape(value, header);
		} else if (strncmp(key, "fortran_order", 13) == 0) {
			header->fortran_order = *value == 'T';
			has_order = *value == 'T' || *value == 'F';
		} else if (strncmp(key, "descr", 5) == 0 && header->descr == NULL) {
			header->descr = *value == '['
			                        ? strndup(value, (size_t)(at - value))
			                        : strndup(value + 1, strcspn(value + 1, "'\""));
		}
	}
	return has_shape && has_order && header->descr != NULL &&
	       (header->descr[0] == '[' || npy_parse_type(header->descr, &header->type));
}

int
npy_read_header(struct input *in, struct npy_header *header, struct error *err)
{
	ssize_t seen = input_want(in, AT_LENGTH + sizeof(uint32_t), err);
	uint32_t length = 0;

	*header = (struct npy_header){0};
	if (seen < 0)
		return -1;
	if ((size_t)seen < AT_LENGTH + sizeof length ||
	    memcmp(input_bytes(in), NPY_MAGIC, AT_VERSION) != 0)
		return error_set(err, "%s: is not a .npy file, or is cut short", in->name);
	const int version = (unsigned char)input_bytes(in)[AT_VERSION];
	const size_t start = AT_LENGTH + (version == 1 ? 2 : 4);

	if (version < 1 || version > 3)
		return error_set(err, "%s: has .npy version %d; 1 to 3 are known", in->name,
		                 version);
	memcpy(&length, input_bytes(in) + AT_LENGTH, start - AT_LENGTH);
	if (length <= HEADER_BYTES_MAX && (seen = input_want(in, start + length, err)) < 0)
		return -1;
	char *text =
		(size_t)seen < start + length ? NULL : strndup(input_bytes(in) + start, length);
	const bool sound = text != NULL && parse_dictionary(text, header);

	free(text);
	if (!sound) {
		free(header->descr);
		header->descr = NULL;
		return error_set(err, "%s: the .npy header is damaged or cut short", in->name);
	}
	header->offset = start + length;
	input_consume(in, start + length);
	return 0;
}
