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

#endif
