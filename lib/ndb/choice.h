/* Sets of whole numbers that a query selects, such as the threads 0,4-7. */
#ifndef SLUICE_NDB_CHOICE_H
#define SLUICE_NDB_CHOICE_H

#include "base/buffer.h"
#include "base/list.h"

/* A zeroed struct is open: it has every number, and also NDB_NONE. */
struct ndb_choice {
	struct buffer ranges; /* of struct list_range: in order, and apart from each other */
};

MUST_CHECK int ndb_choice_add(struct ndb_choice *choice, struct list_range range,
                              struct error *err);

/* Add a list such as "0,4-7". */
MUST_CHECK int ndb_choice_add_list(struct ndb_choice *choice, const char *text, struct error *err);

/* Add frequencies such as "1420" or "327,1.2-1.5GHz", in Hz.  The default unit is MHz. */
MUST_CHECK int ndb_choice_add_frequencies(struct ndb_choice *choice, const char *text,
                                          struct error *err);

void ndb_choice_free(struct ndb_choice *choice);

/* How many members lie from 0 up to `end`. */
int64_t ndb_choice_count_below(const struct ndb_choice *choice, int64_t end);

/* The first member from `number` on, or INT64_MAX. */
int64_t ndb_choice_next(const struct ndb_choice *choice, int64_t number);

static inline bool
ndb_choice_is_open(const struct ndb_choice *choice)
{
	return choice->ranges.size == 0;
}

static inline bool
ndb_choice_has(const struct ndb_choice *choice, int64_t number)
{
	return ndb_choice_is_open(choice) || ndb_choice_next(choice, number) == number;
}

#endif
