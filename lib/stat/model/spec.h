/* What a model is a model of.  Only models with equal specifications merge. */
#ifndef SLUICE_STAT_MODEL_SPEC_H
#define SLUICE_STAT_MODEL_SPEC_H

#include "kv/header.h"
#include "stat/dictionary.h"
#include "table/group.h"

enum {
	STAT_VERSION = 2,
	STAT_WIDTH_MAX = 1024,       /* columns of one request */
	STAT_REQUESTS_MAX = 1 << 16, /* of one model */
	STAT_LAG_MAX = 1 << 20,
	STAT_K_MAX = 1 << 16,
	STAT_RUNS_MAX = 1 << 12
};

#define STAT_KIND "stat.model"
#define STAT_SLAB_MAX ((int64_t)1 << 40)

/* Names that the list owns.  A zeroed struct is empty. */
struct stat_names {
	char **items;
	size_t count;
	struct stat_dictionary *index; /* of a long list: a name's count is its first place */
};

MUST_CHECK int stat_names_add(struct stat_names *names, const char *name, struct error *err);

/* For short names that the program makes up. */
int stat_names_printf(struct stat_names *names, struct error *err, const char *format, ...)
	PRINTF_LIKE(3);

/* Append the names of one CSV line.  Blanks around a name are dropped. */
MUST_CHECK int stat_names_parse(struct stat_names *names, const char *line, struct error *err);
void stat_names_format(const struct stat_names *names, struct buffer *line);

/* The index of `name`, or the count if it is absent. */
size_t stat_names_find(const struct stat_names *names, const char *name);
void stat_names_free(struct stat_names *names);

/* Whole numbers.  A zeroed struct is empty; free the items with free(). */
struct stat_list {
	int64_t *items;
	size_t count;
};

MUST_CHECK int stat_list_add(struct stat_list *list, int64_t value, struct error *err);

/* Append numbers within least..most, and ranges of them, as in "1,2,5-8". */
MUST_CHECK int stat_list_parse(struct stat_list *list, const char *text, int64_t least,
                               int64_t most, struct error *err);

/* The same for lags, of which none may come twice. */
MUST_CHECK int stat_lags_parse(struct stat_list *lags, const char *text, struct error *err);

/* Columns that are analysed together. */
struct stat_request {
	struct stat_names columns;
	bool strings; /* the values are texts */
};

struct stat_spec {
	const struct stat_engine *engine;
	struct stat_request *requests;
	size_t request_count;
	struct stat_names columns; /* of all requests, each once */
	struct stat_names by;
	bool lacks_numbers; /* so the requests hold all columns, and serve only if there are no rows
	                     */

	char *weight;     /* the column, or NULL */
	char *every_text; /* as typed, or NULL */
	struct table_every every;
	int64_t every_place;  /* among the `by` columns, from 1; 0 for none */
	int64_t keep_missing; /* 1 if a missing label is a label like any other */

	int64_t sketch_bits; /* order: bits kept after a value's leading one; 0 for all */

	struct stat_list lags; /* autocorrelative */
	int64_t slab;          /* rows in a time slab; 0 for a series */

	struct stat_list runs; /* kmeans: the K of each */
	int64_t passes;
	double tolerance;
	int64_t standardize; /* 0 or 1 */
};

/* Add a request for these columns, or for each one or each pair if the engine takes no more. */
MUST_CHECK int stat_spec_request(struct stat_spec *spec, const struct stat_names *columns,
                                 struct error *err);

/* The oldest version of the format that can hold the spec. */
int64_t stat_spec_version(const struct stat_spec *spec);

/* To and from the facts of a stream. */
MUST_CHECK int stat_spec_write(const struct stat_spec *spec, struct kv_header *header,
                               struct error *err);
MUST_CHECK int stat_spec_read(struct stat_spec *spec, const struct kv_header *header,
                              struct error *err);

MUST_CHECK int stat_spec_copy(struct stat_spec *to, const struct stat_spec *from,
                              struct error *err);
void stat_spec_free(struct stat_spec *spec);

#endif
