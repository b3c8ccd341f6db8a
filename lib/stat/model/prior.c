/* Models from tables that people type, which have the columns that stat-derive prints. */
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "stat/stat.h"
#include "table/group.h"

struct stat_prior {
	const struct table *table;
	const struct table_rows *rows;
	size_t row;
	bool keep_missing;
};

/* The column named by the two texts joined, or -1. */
static ssize_t
column_of(const struct table *table, const char *prefix, const char *name)
{
	const size_t size = strlen(prefix);

	for (size_t j = 0; j < table_column_count(table); j++) {
		const char *own = table_column_name(table, j);

		if (strncmp(own, prefix, size) == 0 && strcmp(own + size, name) == 0)
			return (ssize_t)j;
	}
	return -1;
}

static struct table_text
field_of(const struct stat_prior *row, ssize_t column)
{
	return table_trim(table_texts(row->rows, (size_t)column)[row->row]);
}

bool
stat_prior_has(const struct stat_prior *row, const char *prefix, const char *name)
{
	const ssize_t column = column_of(row->table, prefix, name);

	return column >= 0 && !table_is_missing(row->table, field_of(row, column));
}

static int
need_field(const struct stat_prior *row, const char *prefix, const char *name,
           struct table_text *text, struct error *err)
{
	if (!stat_prior_has(row, prefix, name))
		return error_set(err, "a value is needed in a column named %s%s", prefix, name);
	*text = field_of(row, column_of(row->table, prefix, name));
	return 0;
}

static int
need_label(const struct stat_prior *row, const char *prefix, const char *name,
           struct table_text *text, struct error *err)
{
	const ssize_t column = column_of(row->table, prefix, name);

	if (!row->keep_missing || column < 0)
		return need_field(row, prefix, name, text, err);
	*text = table_group_kept(field_of(row, column));
	return 0;
}

int
stat_prior_text(const struct stat_prior *row, const char *name, struct table_text *text,
                struct error *err)
{
	return need_label(row, "", name, text, err);
}

int
stat_prior_number(const struct stat_prior *row, const char *prefix, const char *name, double *value,
                  struct error *err)
{
	struct table_text text;

	if (need_field(row, prefix, name, &text, err) < 0)
		return -1;
	if (!table_to_number(row->rows, text, value) || !isfinite(*value))
		return error_set(err, "column '%s%s': '%.*s' is not a finite number", prefix, name,
		                 (int)text.size, text.bytes);
	return 0;
}

int
stat_prior_count(const struct stat_prior *row, const char *name, int64_t *count, struct error *err)
{
	struct table_text text;
	double value;

	if (need_field(row, "", name, &text, err) < 0)
		return -1;
	if (number_parse_int(text.bytes, text.size, count) && *count >= 0)
		return 0;
	if (!table_to_number(row->rows, text, &value) || !(value >= 0 && value <= 0x1p53) ||
	    value != floor(value))
		return error_set(err, "column '%s': '%.*s' is not a whole number from 0", name,
		                 (int)text.size, text.bytes);
	*count = (int64_t)value;
	return 0;
}

static int
add_text(struct stat_names *names, struct table_text text, struct error *err)
{
	char *name = strndup(text.bytes, text.size);
	const int status = name == NULL ? error_memory(err) : stat_names_add(names, name, err);

	free(name);
	return status;
}

/* The request that a row names, for an engine of one or two columns; it is added if new. */
static int
find_request(struct stat_spec *spec, const struct stat_prior *row, size_t *index, struct error *err)
{
	static const char *const fields[][2] = {{"column"}, {"x", "y"}};
	const size_t width = spec->engine->width;
	struct stat_names names = {0};
	struct table_text text;
	int status = 0;

	*index = 0;
	for (size_t j = 0; status == 0 && j < width; j++)
		status = stat_prior_text(row, fields[width - 1][j], &text, err) < 0
		                 ? -1
		                 : add_text(&names, text, err);
	for (size_t j = 0; status == 0 && j < width && *index < spec->request_count;) {
		const bool same =
			strcmp(spec->requests[*index].columns.items[j], names.items[j]) == 0;

		j = same ? j + 1 : 0;
		*index += !same;
	}
	if (status == 0 && *index == spec->request_count)
		status = stat_spec_request(spec, &names, err);
	stat_names_free(&names);
	return status;
}

static int
name_group(const struct stat_spec *spec, const struct stat_prior *row, struct buffer *name,
           struct error *err)
{
	name->size = 0;
	for (size_t i = 0; i < spec->by.count; i++) {
		const char *prefix =
			column_of(row->table, "by_", spec->by.items[i]) >= 0 ? "by_" : "";
		struct table_text value;

		if (need_label(row, prefix, spec->by.items[i], &value, err) < 0)
			return -1;
		if (i > 0)
			buffer_char(name, STAT_GROUP_SEPARATOR);
		if (table_group_label(&(struct table_every){0}, value, name, err) < 0)
			return -1;
	}
	buffer_string(name);
	return buffer_check(name, err);
}

/* The columns of a matrix or of centers: those with the engine's prefix, or else all others. */
static int
find_wide_request(struct stat_spec *spec, const struct table *table,
                  const struct stat_wishes *wishes, struct error *err)
{
	const char *prefix = spec->engine->prior_prefix, *labels = spec->engine->prior_labels;
	struct stat_names names = {0}, bare = {0};
	int status = 0;

	if (wishes->requests.count > 1)
		return error_misuse(err, "a typed table holds one request; give -c once");
	if (wishes->requests.count == 1)
		status = stat_names_parse(&names, wishes->requests.items[0], err);
	for (size_t j = 0;
	     status == 0 && wishes->requests.count == 0 && j < table_column_count(table); j++) {
		const char *name = table_column_name(table, j);

		if (strncmp(name, prefix, strlen(prefix)) == 0)
			status = stat_names_add(&names, name + strlen(prefix), err);
		else if (labels != NULL && !stat_word_is_in(name, labels) &&
		         stat_names_find(&spec->by, name) == spec->by.count)
			status = stat_names_add(&bare, name, err);
	}
	if (status == 0 && names.count + bare.count == 0)
		status = error_set(err, "%s: has no columns named %sNAME", table_name(table),
		                   prefix);
	if (status == 0)
		status = stat_spec_request(spec, names.count > 0 ? &names : &bare, err);
	stat_names_free(&names);
	stat_names_free(&bare);
	return status;
}

struct survey {
	size_t typed; /* requests that are known to be of numbers or of strings */

	struct buffer first_group, group;
	struct stat_survey of_engine;
};

/* A first pass over the rows completes the spec, which states need. */
static int
survey_row(struct stat_spec *spec, const struct stat_prior *row, const struct stat_wishes *wishes,
           struct survey *survey, struct error *err)
{
	size_t request;

	if (find_request(spec, row, &request, err) < 0)
		return -1;
	if (spec->engine->values == STAT_EITHER && stat_prior_has(row, "", "value")) {
		const bool word = !table_to_number(
			row->rows, field_of(row, column_of(row->table, "", "value")), &(double){0});

		/* The first value decides, so that a slip further down is reported. */
		if (request >= survey->typed)
			spec->requests[request].strings =
				wishes->strings || (word && !wishes->numbers);
		survey->typed = spec->request_count;
	}
	if (spec->engine->survey_row == NULL)
		return 0;
	if (name_group(spec, row, row->row == 0 ? &survey->first_group : &survey->group, err) < 0)
		return -1;
	survey->of_engine.first_group =
		row->row == 0 || strcmp(survey->group.data, survey->first_group.data) == 0;
	return spec->engine->survey_row(spec, row, &survey->of_engine, err);
}

static int
load_row(struct stat_model *model, const struct stat_prior *row, struct buffer *name,
         struct error *err)
{
	struct stat_spec *spec = &model->context.spec;
	struct stat_state *states;
	size_t request;

	if (find_request(spec, row, &request, err) < 0 || name_group(spec, row, name, err) < 0 ||
	    (states = stat_group_get(model, &model->groups, table_text_of(name->data), err)) ==
	            NULL)
		return -1;
	return spec->engine->load_row(&states[request], row, err);
}

static int
load_rows(struct stat_model *model, struct stat_prior row, const struct stat_wishes *wishes,
          struct error *err)
{
	const size_t count = table_row_count(row.rows);
	struct survey survey = {0};
	int status = 0;

	if (count == 0)
		return error_set(err, "%s: has no rows", table_name(row.table));
	for (size_t step = 0; status == 0 && step < 2 * count; step++) {
		row.row = step % count;
		status = step < count ? survey_row(&model->context.spec, &row, wishes, &survey, err)
		                      : load_row(model, &row, &survey.group, err);
	}
	buffer_free(&survey.first_group);
	buffer_free(&survey.group);
	return status < 0 ? table_add_location(row.rows, row.row, err) : 0;
}

static int
load_table(struct stat_model *model, struct table *table, const struct stat_wishes *wishes,
           bool groups_optional, struct error *err)
{
	struct stat_spec *spec = &model->context.spec;
	struct stat_prior row = {.table = table, .keep_missing = wishes->keep_missing};

	if (stat_choose_groups(spec, NULL, wishes, err) < 0)
		return -1;
	if (groups_optional && spec->by.count > 0 && column_of(table, "", spec->by.items[0]) < 0 &&
	    column_of(table, "by_", spec->by.items[0]) < 0)
		stat_names_free(&spec->by);
	if (spec->engine->width > 0 && wishes->requests.count > 0)
		return error_misuse(err, "the typed table names the columns; leave out -c");
	if (spec->engine->width == 0 && find_wide_request(spec, table, wishes, err) < 0)
		return -1;
	for (size_t j = 0; j < table_column_count(table); j++)
		table_want(table, j, TABLE_TEXTS);
	if ((row.rows = table_load(table, err)) == NULL || load_rows(model, row, wishes, err) < 0)
		return -1;
	model->context.source = table_input(table).fingerprint;
	return kv_tally_add(&model->header, model->context.source, PART_WHOLE, err);
}

int
stat_load_prior(struct stat_model *model, struct paths paths, const struct table_options *options,
                const struct stat_wishes *wishes, bool groups_optional, struct error *err)
{
	struct table *table = table_open(paths, options, err);
	const int status =
		table == NULL ? -1 : load_table(model, table, wishes, groups_optional, err);

	table_close(table);
	return status;
}
