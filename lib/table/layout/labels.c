/* A header of numbers runs in order, and differs from the rows below it. */
#include <inttypes.h>
#include <math.h>

#include "base/report.h"
#include "table/layout/survey.h"

/* The ways in which numbers run in order, as bits. */
enum { YEARS = 1, INDICES = 2, EVEN_STEPS = 4, LONG_RUN = 8, ANY_ORDER = 16 };

/* Which of them a row's numbers follow.  The least counts make chance unlikely. */
static int
orders_of(const struct table_sample *sample, const struct sample_row *row)
{
	const struct sample_field *fields = table_sample_fields(sample, row);
	int orders = (row->numbers >= 2 ? YEARS : 0) | (row->numbers >= 5 ? EVEN_STEPS : 0) |
	             (row->numbers >= (fields->text.size == 0 ? 2 : 3) ? INDICES : 0) |
	             (row->numbers >= 8 ? LONG_RUN : 0) |
	             (row->numbers >= (fields->kind == TABLE_NUMBER ? 3 : 2) ? ANY_ORDER : 0);
	double last = 0, first_step = 0;

	for (size_t j = 0, seen = 0; j < row->count; j++) {
		if (fields[j].kind != TABLE_NUMBER)
			continue;
		const double value = fields[j].value, step = seen > 0 ? value - last : 0;

		first_step = seen == 1 ? step : first_step;
		if (seen > 0 && !(step * first_step > 0))
			return 0;
		if (value != floor(value) || value < 1900 || value > 2100 || fabs(step) > 10)
			orders &= ~YEARS;
		if (value != (double)seen)
			orders &= ~INDICES;
		if (fabs(step - first_step) > 1e-6 * fabs(step))
			orders &= ~EVEN_STEPS;
		last = value;
		seen++;
	}
	return orders;
}

/* Most of its numbers lie far from those below, or all are far or whole above fractions. */
static bool
stands_apart(const struct table_sample *sample, const struct sample_row *row)
{
	const struct sample_field *fields = table_sample_fields(sample, row);
	size_t far = 0, unlike = 0;

	for (size_t j = 0; j < row->count; j++) {
		const struct sample_column below = table_sample_column(sample, row + 1, j);
		const double value = fields[j].value, margin = 2 * (below.most - below.least);

		if (fields[j].kind != TABLE_NUMBER || below.numbers < 2)
			continue;
		const bool is_far = value < below.least - margin || value > below.most + margin;
		far += is_far;
		unlike += is_far || (table_is_whole(fields[j].text) && below.numbers >= 4 &&
		                     4 * below.whole <= below.numbers);
	}
	return 2 * far > row->numbers || (unlike == row->numbers && unlike >= 3);
}

/* Strong signs of a header stop the reading.  Weak ones, which data often show, draw a warning. */
int
table_survey_labels(const struct table_survey *survey, struct error *err)
{
	const struct table_sample *sample = &survey->sample;
	const struct sample_row *row = &sample->rows[survey->body];
	const size_t below = sample->row_count - survey->body - 1;
	int orders = below > 0 ? orders_of(sample, row) : 0;
	const bool apart = (orders & ANY_ORDER) != 0 && stands_apart(sample, row);
	const bool after_name = (orders & ANY_ORDER) != 0 && row->numbers >= 3 &&
	                        table_sample_fields(sample, row)->kind <= TABLE_WORD;

	for (size_t i = 1; i <= below && i < 4; i++)
		orders &= ~orders_of(sample, row + i);
	if ((orders & ~ANY_ORDER) != 0 || (apart && after_name))
		return table_survey_fail(
			survey, row,
			"these numbers run in order and are unlike those below, so they may be a "
			"header or data; give --header or --no-header",
			err);
	if (apart || after_name)
		report_warning("%s: line %" PRIu64
		               ": is counted as data, but its numbers run in order, as "
		               "those of a header may; give --header or --no-header",
		               survey->in->name, table_survey_line(survey, row));
	return 0;
}
