/* The texts that name groups and categories. */
#ifndef SLUICE_STAT_LABEL_H
#define SLUICE_STAT_LABEL_H

#include "table/read/field.h"

/* The label of a trimmed field where missing ones are kept. */
static inline struct table_text
stat_kept_label(struct table_text text)
{
	return text.size > 0 ? text : table_text_of("nan");
}

/* Make no-break spaces plain, in place: the caller must own the bytes. */
static inline struct table_text
stat_plain_spaces(struct table_text text)
{
	char *bytes = (char *)text.bytes;
	size_t size = 0;

	for (size_t i = 0; i < text.size; size++) {
		const size_t blank = (unsigned char)bytes[i] < 0x80
		                             ? 0
		                             : table_no_break_space((struct table_text){
						       bytes + i, text.size - i});

		bytes[size] = blank > 0 ? (char)' ' : bytes[i];
		i += blank > 0 ? blank : 1;
	}
	return (struct table_text){bytes, size};
}

#endif
