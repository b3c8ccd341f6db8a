/*
 * The interface of an engine; see sluice-stat(7) for the mathematics.
 *
 * A model has one state for each group of rows and each request.  An engine knows
 * one state at a time, and nothing of files, threads, groups or missing values.
 * To add one, fill in a struct stat_engine in engines/ and list it in engine.c.
 */
#ifndef SLUICE_STAT_ENGINE_H
#define SLUICE_STAT_ENGINE_H

#include "kv/fields.h"
#include "stat/model/choices.h"
#include "stat/model/settings.h"
#include "stat/model/store.h"
#include "stat/output.h"
#include "table/read/field.h"

/* What the states of a model share. */
struct stat_context {
	struct stat_spec spec;
	const struct stat_choices *choices; /* NULL while learning */
	struct stat_store *store;

	struct part part; /* of the input that is being learnt */
	uint64_t source;  /* its fingerprint, once it has been read */
	bool incomplete;  /* some parts are missing */

	/* How k-means starts and goes on. */
	uint64_t seed;
	bool first_rows, start_only, one_pass;
};

struct stat_state {
	const struct stat_context *context;
	const struct stat_request *request;
	size_t width;      /* the request's columns */
	const char *group; /* its values, with STAT_GROUP_SEPARATOR between; NULL for all */
	const struct stat_state *known; /* its counterpart in the model that is tested or refined */
	int64_t missing;                /* rows left out */
	void *own;                      /* the engine's `size` bytes, zeroed at first */
};

enum { STAT_GROUP_SEPARATOR = '\037' };

/* A column of strings.  Row i holds texts[codes[i]]; two codes may stand for equal texts. */
struct stat_labels {
	const uint32_t *codes;
	const struct table_text *texts;
	size_t text_count;
};

/* Rows of one group, as an array for each column of the request.  There is at least one row. */
struct stat_rows {
	size_t count;
	const double *const *numbers;
	const struct stat_labels *labels; /* instead, for a request of strings */
	const double *weights; /* above 0: how many times each row counts; NULL for once */
};

static inline double
stat_weight(const struct stat_rows *rows, size_t row)
{
	return rows->weights != NULL ? rows->weights[row] : 1;
}

static inline struct table_text
stat_label(const struct stat_labels *column, size_t row)
{
	return column->texts[column->codes[row]];
}

/* A table of the model's stream.  Its rows must merge in any order, each by itself. */
struct stat_layout {
	const char *name;
	const char *columns; /* after the group and the request; a "count" is an f64 if weighted */
	int64_t since;       /* the first version of the format that has it */
};

enum { STAT_LAYOUTS_MAX = 3, STAT_LAYOUT_WIDTH_MAX = 8 };

/* Consecutive rows of a stream that belong to one state. */
struct stat_saved {
	size_t layout, count;
	bool weighted;
	const size_t
		*places; /* in the request, of the columns as they were saved; NULL if the same */
	const void *columns[STAT_LAYOUT_WIDTH_MAX];
};

struct stat_sink;
struct stat_prior;

typedef int stat_step(struct stat_state *state, struct error *err);

/* A result table, or a test. */
struct stat_product {
	const char *name;
	/* With blanks between; "a_*" is repeated for each column of the model. */
	const char *columns;
	int (*write)(const struct stat_state *state, struct stat_output *table, struct error *err);

	/*
	 * If set, the test needs a table, and is written from the states of this engine.  They
	 * learn from the table with the model as `known`, after the optional prepare() of the
	 * model's states.
	 */
	const struct stat_engine *trial;
	stat_step *prepare;

	/*
	 * If set, the test compares the groups.  Each state is added, in order, to its request's
	 * totals.  write() then gets a state of no group, whose `own` is these totals.
	 */
	void (*gather)(const struct stat_state *state, void *totals);
	size_t totals_size;
};

/* A picture that kv-plot draws of a model: its kind in plot/choose.c, and the table it shows. */
struct stat_picture {
	const char *kind, *product;
	bool for_strings; /* the default, if a request is of strings */
};

enum { STAT_PICTURES_MAX = 4 };

/* A fact that holds a struct stat_list of the spec. */
struct stat_list_fact {
	const char *name;
	size_t offset;
	int64_t least, most;
	size_t longest;
};

/* What an engine remembers between the rows of its survey_row(). */
struct stat_survey {
	bool first_group; /* the row is of the first row's group */
	int64_t run, left;
};

enum stat_values { STAT_NUMBERS, STAT_TEXTS, STAT_EITHER };
enum stat_weights { STAT_NO_WEIGHTS, STAT_WHOLE_WEIGHTS, STAT_ANY_WEIGHTS };

/* Functions return -1 on failure.  Those marked "optional" may be NULL. */
struct stat_engine {
	const char *name;
	const char *options; /* the long options that apply to it, with blanks between */
	size_t width;        /* columns in a request; 0 for any number */
	enum stat_values values;
	enum stat_weights weights;
	bool in_order; /* rows come in the input's order, with NaN where missing; no merge() */
	size_t size;
	/* Optional: about how many bytes start() allocates. */
	size_t (*allocated)(const struct stat_spec *spec, size_t width);

	/* Optional: its own members of the spec, as facts of the stream. */
	const struct kv_field *facts;
	struct stat_list_fact list_fact;
	/* Optional: before learning.  `start` is the spec of the model to refine, or NULL. */
	int (*configure)(struct stat_context *context, const struct stat_settings *settings,
	                 const struct stat_spec *start, struct error *err);
	bool refines; /* it can go on from an earlier model */
	/* Optional: refuse an input that turns out, at its end, to be this part of a source. */
	int (*check_part)(const struct stat_context *context, struct part part, struct error *err);

	int (*start)(struct stat_state *state, struct error *err); /* optional */
	void (*clear)(struct stat_state *state);                   /* optional */

	int (*learn)(struct stat_state *state, const struct stat_rows *rows, struct error *err);
	int (*merge)(struct stat_state *state, const struct stat_state *later, struct error *err);
	/* Optional: move what has been charged to the store onto its disk. */
	int (*spill)(struct stat_state *state, struct error *err);
	/* Optional: after the last row. */
	int (*conclude)(struct stat_state *state, int threads, struct error *err);

	struct stat_layout layouts[STAT_LAYOUTS_MAX];
	int (*save)(const struct stat_state *state, struct stat_sink *sink, struct error *err);
	int (*load)(struct stat_state *state, const struct stat_saved *saved, struct error *err);
	/* Take in one row of a table of prior knowledge. */
	int (*load_row)(struct stat_state *state, const struct stat_prior *row, struct error *err);
	/* Optional: complete the spec from such a row, in a pass before load_row(). */
	int (*survey_row)(struct stat_spec *spec, const struct stat_prior *row,
	                  struct stat_survey *survey, struct error *err);
	const char *prior_prefix; /* with a width of 0: of the fields that name the columns */
	const char
		*prior_labels; /* if the prefix may be left out: the fields that are no columns */

	/* Optional: once the model is whole, and before all that follows. */
	int (*derive)(struct stat_state *state, struct error *err);
	const struct stat_product *products; /* the default first; ends with a NULL name */
	struct stat_picture pictures[STAT_PICTURES_MAX]; /* the default first */

	/* Optional: after derive(), if rows are to be scored. */
	stat_step *prepare_scores;
	/* Name the columns that assess() fills for this state. */
	int (*name_scores)(const struct stat_state *state, struct stat_names *names,
	                   struct error *err);
	/* scores[column][row] starts as NaN.  Threads share the state, unless it is in_order. */
	int (*assess)(const struct stat_state *state, const struct stat_rows *rows,
	              double *const *scores, struct error *err);

	const struct stat_product *tests; /* as `products`; NULL if there are none */
};

/* Ends with NULL. */
extern const struct stat_engine *const stat_engines[];

/* NULL if there is none. */
const struct stat_engine *stat_engine_named(const char *name);

/* Whether a word is in a list that has blanks between its words. */
bool stat_word_is_in(const char *word, const char *list);

/* For save(): start a row of a layout, and return the batch to which its values are added. */
struct kv_batch *stat_sink_row(struct stat_sink *sink, size_t layout);
void stat_save_count(struct kv_batch *row, double count);

/* The fast way: begin a record of `rows` rows, kv_put_*() its columns, and end it. */
struct buffer *stat_sink_begin(struct stat_sink *sink, size_t rows);
MUST_CHECK int stat_sink_end(struct stat_sink *sink, size_t layout, struct error *err);

/* For load().  Columns count from the first of the layout's own. */
static inline const int64_t *
stat_saved_ints(const struct stat_saved *saved, size_t column)
{
	return saved->columns[column];
}

static inline const double *
stat_saved_doubles(const struct stat_saved *saved, size_t column)
{
	return saved->columns[column];
}

static inline struct table_text
stat_saved_text(const struct stat_saved *saved, size_t column, size_t row)
{
	return ((const struct table_text *)saved->columns[column])[row];
}

static inline double
stat_saved_count(const struct stat_saved *saved, size_t column, size_t row)
{
	return saved->weighted ? stat_saved_doubles(saved, column)[row]
	                       : (double)stat_saved_ints(saved, column)[row];
}

/* The place in the state's request of a column, from 0, of the request as it was saved. */
static inline size_t
stat_saved_place(const struct stat_saved *saved, size_t place)
{
	return saved->places != NULL ? saved->places[place] : place;
}

/* Refuse a count or a sum of weights, read from a file, that is negative or too large. */
MUST_CHECK static inline int
stat_check_count(double total, double count, struct error *err)
{
	if (!(count >= 0 && total + count < 0x1p62))
		return error_set(err, "counts must not be negative, nor add up to 2^62");
	return 0;
}

/* The same for a whole count, which is then added. */
MUST_CHECK static inline int
stat_add_count(int64_t *total, int64_t count, struct error *err)
{
	if (count < 0 || count >= ((int64_t)1 << 62) - *total)
		return error_set(err, "counts must not be negative, nor add up to 2^62");
	*total += count;
	return 0;
}

/* For load_row().  A field is named by `prefix` and `name` joined. */
bool stat_prior_has(const struct stat_prior *row, const char *prefix, const char *name);
MUST_CHECK int stat_prior_text(const struct stat_prior *row, const char *name,
                               struct table_text *text, struct error *err);
MUST_CHECK int stat_prior_number(const struct stat_prior *row, const char *prefix, const char *name,
                                 double *value, struct error *err);
MUST_CHECK int stat_prior_count(const struct stat_prior *row, const char *name, int64_t *count,
                                struct error *err);

/* For write(): start a row with the group and the request. */
void stat_start_row(const struct stat_state *state, struct stat_output *table);

/* End the row of a test, whose columns end with STAT_TEST_COLUMNS, after its p. */
#define STAT_TEST_COLUMNS "statistic df p null_hypothesis"
MUST_CHECK int stat_end_test(struct stat_output *table, const char *null_hypothesis,
                             struct error *err);

/* Fill a "*" of the header with a value for each column of the request, and nan for others. */
void stat_put_by_column(const struct stat_state *state, struct stat_output *table,
                        const double *values);

/* Put the state's columns and group in front of the text in *err, and return -1. */
int stat_add_location(const struct stat_state *state, struct error *err);
void stat_warn(const struct stat_state *state, const char *format, ...) PRINTF_LIKE(2);

#endif
