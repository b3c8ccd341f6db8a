/* Lists of numbers as users type them.  Blanks may stand round each item. */
#ifndef SLUICE_BASE_LIST_H
#define SLUICE_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Numbers with a comma or an x between, such as 143,132.5 or 640x480; "inf" is allowed,
 * "nan" is not.  Returns how many, or 0 if the text is anything else or has over `most`.
 */
size_t list_numbers(const char *text, double *numbers, size_t most);

/* The same, for whole numbers from `least` to `greatest`. */
size_t list_integers(const char *text, int64_t least, int64_t greatest, int64_t *numbers,
                     size_t most);

/* Whole numbers from 0, with both ends included. */
struct list_range {
	int64_t first, last;
};

/* Read one item of a list such as 3,10-12 and move *text past it.  False if there is none. */
bool list_take_range(const char **text, struct list_range *range);

#endif
