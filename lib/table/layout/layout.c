#include "table/layout/layout.h"

#include <inttypes.h>
#include <stdlib.h>

#include "table/layout/survey.h"

uint64_t
table_survey_line(const struct table_survey *survey, const struct sample_row *row)
{
	return survey->layout->lines + 1 +
	       table_count_bytes(input_bytes(survey->in), row->start, survey->layout->newline);
}

int
table_survey_fail(const struct table_survey *survey, const struct sample_row *row, const char *why,
                  struct error *err)
{
	return error_set(err, "line %" PRIu64 ": %s", table_survey_line(survey, row), why);
}

/* With no row in the sample, the file is empty, or its first row cannot be split. */
static int
explain_no_rows(struct table_survey *survey, struct error *err)
{
	struct buffer *text = &survey->sample.text, fields = {0};
	int status = 0;

	for (char *at = text->data; status == 0 && at < text->data + text->size;)
		status = table_split_row(survey->sample.syntax, &at, text->data + text->size,
		                         &fields, err);
	buffer_free(&fields);
	if (status < 0)
		return -1;
	table_survey_consume(survey, text->size);
	const ssize_t left = input_want(survey->in, 1, err);
	return left > 0 ? error_set(err, "the first %zu bytes hold no row", text->size) : (int)left;
}

static int
survey_file(struct table_survey *survey, struct error *err)
{
	const struct table_sample *sample = &survey->sample;

	if (table_survey_start(survey, err) < 0)
		return -1;
	if (sample->row_count == 0)
		return explain_no_rows(survey, err);
	if (table_survey_header(survey, err) < 0 || table_survey_columns(survey, err) < 0)
		return -1;
	if (!survey->layout->has_header && !survey->options->no_header &&
	    table_survey_labels(survey, err) < 0)
		return -1;
	survey->layout->syntax = sample->syntax;
	survey->layout->titles = survey->body - (survey->header != NULL);
	table_survey_consume(survey, survey->body > 0 ? sample->rows[survey->body - 1].end : 0);
	return 0;
}

int
table_layout_read(struct table_layout *layout, struct input *in,
                  const struct table_options *options, struct error *err)
{
	struct table_survey survey = {.layout = layout, .in = in, .options = options};
	const int status = survey_file(&survey, err);

	buffer_free(&survey.comment);
	table_sample_free(&survey.sample);
	free(survey.holds_values);
	return status < 0 && err->kind != ERROR_SYSTEM ? error_at(err, "%s", in->name) : status;
}
