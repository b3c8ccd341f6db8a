/* Telling titles, the header and data apart, by the words that stand above values. */
#include "base/memory.h"
#include "table/layout/survey.h"

/* What a row has in the columns that hold values. */
struct census {
	size_t words, values;
};

static struct census
census_of(const struct table_survey *survey, const struct sample_row *row)
{
	const struct sample_field *fields = table_sample_fields(&survey->sample, row);
	struct census census = {0};

	for (size_t j = 0; j < row->count && j < survey->sample.width; j++) {
		census.words += survey->holds_values[j] && fields[j].kind == TABLE_WORD;
		census.values += survey->holds_values[j] && fields[j].kind >= TABLE_STAMP;
	}
	return census;
}

/* One phrase on a line, perhaps padded with separators by a spreadsheet. */
static bool
is_lone(const struct table_survey *survey, const struct sample_row *row)
{
	return survey->sample.width > 1 && row->filled == 1 && (row->count == 1 || row->words == 1);
}

static bool
is_data(const struct table_survey *survey, const struct sample_row *row)
{
	const struct census census = census_of(survey, row);

	return census.words == 0 && census.values > 0 && !is_lone(survey, row);
}

static bool
fits(const struct table_survey *survey, const struct sample_row *row)
{
	return row->count >= survey->sample.width && row->filled <= survey->sample.width &&
	       !is_lone(survey, row);
}

/* Of the rows above `data`, the one of the table's width that has the most names. */
static const struct sample_row *
best_header(const struct table_survey *survey, size_t data)
{
	const struct sample_row *best = NULL;
	bool parted = false; /* a blank row lies between `best` and here */

	for (size_t i = 0; i < data; i++) {
		const struct sample_row *row = &survey->sample.rows[i];

		parted |= row->after_blank || survey->sample.width == 1;
		if (!fits(survey, row) || census_of(survey, row).words == 0)
			continue;
		if (best == NULL || row->words > best->words ||
		    (row->words == best->words && parted)) {
			best = row;
			parted = false;
		}
	}
	return best;
}

/* A header over rows that leave out their last fields, or over R's unnamed row names. */
static bool
is_uneven_header(const struct table_survey *survey, const struct sample_row *row)
{
	if (row->values > 0 || is_lone(survey, row) || row[1].after_blank ||
	    row->count == survey->sample.width)
		return false;
	if (table_is_aligned(survey->sample.syntax))
		return row->count + 1 == survey->sample.width &&
		       survey->sample.text.data[row->start] == '"';
	return row->count + 1 >= survey->sample.width;
}

static int
find_value_columns(struct table_survey *survey, struct error *err)
{
	const struct table_sample *sample = &survey->sample;

	survey->holds_values = memory_zeros(sample->width, sizeof(bool), err);
	for (size_t j = 0; survey->holds_values != NULL && j < sample->width; j++) {
		struct census census = {0};

		for (const struct sample_row *row = sample->rows;
		     row < sample->rows + sample->row_count; row++)
			if (row->count == sample->width) {
				census.words +=
					table_sample_fields(sample, row)[j].kind == TABLE_WORD;
				census.values +=
					table_sample_fields(sample, row)[j].kind >= TABLE_STAMP;
			}
		survey->holds_values[j] = census.values > 0 && census.values >= census.words;
	}
	return survey->holds_values != NULL ? 0 : -1;
}

int
table_survey_header(struct table_survey *survey, struct error *err)
{
	const struct table_options *options = survey->options;
	const struct sample_row *rows = survey->sample.rows;
	const size_t count = survey->sample.row_count;
	size_t first = 0, data = 0;

	if (find_value_columns(survey, err) < 0)
		return -1;
	while (!options->skip_given && first + 1 < count && !fits(survey, &rows[first]) &&
	       !is_data(survey, &rows[first]))
		first++;
	while (data < count && !is_data(survey, &rows[data]))
		data++;
	survey->body = first;
	if (options->no_header)
		return 0;
	if (data < count)
		survey->header = best_header(survey, options->skip_given && data > 0 ? 1 : data);
	if (survey->header == NULL && data > 0 && data < count &&
	    is_uneven_header(survey, &rows[data - 1]))
		survey->header = &rows[data - 1];
	if (survey->header == NULL &&
	    (options->header || (data == count && rows[first].words > 0))) {
		survey->header = &rows[first];
		survey->layout->header_assumed = !options->header;
	}
	if (survey->header == NULL)
		return 0;
	survey->body = (size_t)(survey->header - rows) + 1;
	if (options->header || survey->header->count != survey->sample.width ||
	    census_of(survey, survey->header).values == 0)
		return 0;
	return table_survey_fail(
		survey, survey->header,
		"both words and numbers stand above numbers, so this may be a header or "
		"data; give --header or --no-header",
		err);
}
