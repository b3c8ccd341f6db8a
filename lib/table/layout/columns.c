/* The columns' names, what they hold, and how numbers are written. */
#include <inttypes.h>

#include "base/report.h"
#include "table/layout/survey.h"

/*
 * R writes no name for its row names, but a lost last name or a split number looks the same.
 * R's own marks are quotes round both kinds of name, or else tabs and rows named by words.
 */
static int
check_short_header(const struct table_survey *survey, struct error *err)
{
	const struct table_sample *sample = &survey->sample;
	bool quoted = true;

	for (const struct sample_row *row = survey->header; row < sample->rows + sample->row_count;
	     row++)
		quoted &= sample->text.data[row->start] == '"';
	if (quoted)
		return 0;
	if (sample->syntax.separator != '\t' ||
	    table_sample_column(sample, survey->header + 1, 0).numbers > 0)
		return table_survey_fail(
			survey, survey->header,
			"the header is one name short, so the rows have names, or a field too "
			"many; add the name, or give --no-header and column numbers",
			err);
	report_warning("%s: line %" PRIu64 ": the header is one name short; the first column is "
	               "taken for row names, as R writes them",
	               survey->in->name, table_survey_line(survey, survey->header));
	return 0;
}

/* Name the columns from `row`, which may be NULL. */
static int
name_columns(struct table_survey *survey, const struct table_sample *sample,
             const struct sample_row *row, struct error *err)
{
	size_t width = row != NULL && row->filled > 0 ? row->filled : 1;

	/* Separators at the end of every line add no column. */
	for (size_t i = survey->body; i < survey->sample.row_count; i++) {
		const size_t filled = survey->sample.rows[i].filled;

		width = filled > width && filled <= survey->sample.width ? filled : width;
	}
	const size_t unnamed = row != NULL && row->count + 1 == width;
	if (unnamed && row == survey->header && check_short_header(survey, err) < 0)
		return -1;
	survey->layout->has_header = row != NULL;
	for (size_t j = 0; j < width; j++) {
		const bool named = row != NULL && j >= unnamed && j - unnamed < row->count;

		if (table_layout_add(survey->layout,
		                     named ? table_sample_fields(sample, row)[j - unnamed].text
		                           : table_text_of(""),
		                     err) < 0)
			return -1;
	}
	return 0;
}

/* A comment such as "# x y z" right above the data is a header, as NumPy and gnuplot write it. */
static int
read_names(struct table_survey *survey, struct error *err)
{
	const struct table_sample *sample = &survey->sample;
	const struct table_text comment = {survey->comment.data, survey->comment.size};
	struct table_sample line = {0};

	if (survey->header != NULL || comment.size == 0)
		return name_columns(survey, sample, survey->header, err);
	int status = table_sample_split(&line, comment, sample->syntax, survey->options, err);
	const bool fits = status == 0 && line.width == sample->width && line.row_count == 1;
	if (fits && line.rows->values > 0 && line.rows->words > 0 &&
	    !table_is_aligned(sample->syntax))
		report_warning("%s: line %" PRIu64
		               ": is left out as a comment, but looks like a row; "
		               "if it is one, quote its first field",
		               survey->in->name, survey->comment_line);
	if (status == 0)
		status = name_columns(survey, &line,
		                      fits && line.rows->values == 0 && !survey->options->no_header
		                              ? line.rows
		                              : NULL,
		                      err);
	table_sample_free(&line);
	return status;
}

/* Semicolons come from places that write 1,5 for 1.5, and 1.500 for 1500. */
static struct table_notation
find_notation(const struct table_survey *survey)
{
	const struct table_sample *sample = &survey->sample;
	const bool semicolons = sample->syntax.separator == ';';
	const struct table_notation point = {'.', !semicolons}, comma = {','},
				    grouped = {',', true};
	bool doubtful_points = semicolons;
	int64_t votes = 0; /* for the comma */
	double value;

	if (survey->options->decimal != 0)
		return (struct table_notation){survey->options->decimal, true,
		                               survey->options->missing};
	for (size_t i = survey->body; i < sample->row_count; i++) {
		const struct sample_field *fields = table_sample_fields(sample, &sample->rows[i]);

		for (size_t j = 0; j < sample->rows[i].count; j++) {
			if (fields[j].kind != TABLE_NUMBER)
				continue;
			votes += table_field_number(fields[j].text, &comma, &value) -
			         table_field_number(fields[j].text, &point, &value);
			doubtful_points = doubtful_points &&
			                  table_field_number(fields[j].text, &grouped, &value);
		}
	}
	return (struct table_notation){votes > 0 ? ',' : '.', false, survey->options->missing,
	                               doubtful_points && votes <= 0};
}

int
table_survey_columns(struct table_survey *survey, struct error *err)
{
	struct table_layout *layout = survey->layout;

	if (read_names(survey, err) < 0)
		return -1;
	for (size_t j = 0; j < layout->width; j++) {
		const struct sample_column column =
			table_sample_column(&survey->sample, survey->sample.rows + survey->body, j);
		const size_t others = column.words + column.stamps;

		layout->columns[j].numeric =
			column.numbers > others && (others <= 2 || others <= column.numbers / 10);
		layout->columns[j].identifiers = column.identifiers > 0;
		layout->columns[j].zeros_matter = column.padded > 0 && column.uneven;
	}
	layout->notation = find_notation(survey);
	return 0;
}
