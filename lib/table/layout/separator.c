/* Choosing the separator: split the sample at each, and see which explains it best. */
#include "table/layout/sample.h"

/* How well a separator suits the rows. */
struct merit {
	bool possible;
	bool headed;        /* names stand above values */
	bool one_name;      /* a single word stands right above rows that have no header */
	bool whole_numbers; /* every field is digits alone, but for a sign in the first */
	size_t numbers;
	double value_share;
	size_t agreeing;
};

static struct merit
judge(const struct table_sample *sample)
{
	struct merit merit = {.whole_numbers = true, .agreeing = sample->agreeing};
	size_t first = 0, split = 0, values = 0, words = 0;

	if (sample->width < 2)
		return merit;
	while (sample->rows[first].count != sample->width)
		first++;
	for (size_t i = first; i < sample->row_count; i++) {
		const struct sample_row *row = &sample->rows[i];

		split += table_is_aligned(sample->syntax) ? row->count == sample->width
		                                          : row->count > 1;
		values += row->values;
		words += row->words;
		merit.numbers += row->numbers;
		for (size_t j = 0; j < row->count; j++) {
			const struct table_text text = table_sample_fields(sample, row)[j].text;

			merit.whole_numbers &= text.size == 0 || (table_is_whole(text) &&
			                                          (j == 0 || text.bytes[0] != '-'));
		}
	}
	merit.possible = 2 * split > sample->row_count - first;
	merit.headed = sample->rows[first].values == 0 && values > 0;
	words -= merit.headed ? sample->rows[first].words : 0;
	merit.value_share = values > 0 ? (double)values / (double)(values + words) : 0;
	merit.one_name = !merit.headed && first > 0 && !sample->rows[first].after_blank &&
	                 sample->rows[first - 1].count == 1;
	return merit;
}

static bool
is_better(const struct table_sample *sample, struct merit merit, const struct table_sample *best,
          struct merit best_merit)
{
	if (!merit.possible || !best_merit.possible)
		return merit.possible;
	if (table_is_aligned(best->syntax))
		return merit.agreeing > best_merit.agreeing;
	/* Blanks also occur inside text, so they must explain everything to win. */
	if (table_is_aligned(sample->syntax))
		return merit.value_share == 1 && best_merit.value_share < 1 && !best_merit.headed;
	if (merit.headed != best_merit.headed)
		return merit.headed;
	if (merit.value_share != best_merit.value_share)
		return merit.value_share > best_merit.value_share;
	return merit.agreeing > best_merit.agreeing;
}

/* Whether the rows are better read as one column: 1, 0, or -1 if nobody can tell. */
static int
is_one_column(const struct table_sample *best, struct merit merit,
              const struct table_options *options, struct error *err)
{
	const bool halves =
		best->syntax.separator == ',' && best->width == 2 && merit.whole_numbers;

	if (!merit.possible || (halves && options->decimal == ','))
		return 1;
	if (halves && merit.one_name && options->decimal == 0)
		return error_set(err, "this is either one column with decimal commas, or a title "
		                      "and two columns; give --decimal comma or --separator comma");
	return merit.one_name && merit.numbers == 0 && best->syntax.separator != '\t';
}

int
table_sample_choose(struct table_sample *sample, struct table_text text,
                    const struct table_options *options, struct error *err)
{
	static const char separators[] = {'\t', ';', ',', '|', TABLE_BLANKS, TABLE_GAPS};
	struct table_syntax syntax = {options->separator, !options->no_quotes};
	struct merit best_merit = {0};
	bool too_wide = false;

	if (options->separator != 0)
		return table_sample_split(sample, text, syntax, options, err);
	for (size_t i = 0; i < sizeof separators; i++) {
		struct table_sample trial = {0};

		syntax.separator = separators[i];
		if (memchr(text.bytes, table_is_aligned(syntax) ? ' ' : separators[i], text.size) ==
		    NULL)
			continue;
		if (table_sample_split(&trial, text, syntax, options, err) < 0) {
			table_sample_free(&trial);
			return -1;
		}
		const struct merit merit = judge(&trial);
		too_wide |= trial.too_wide;
		if (is_better(&trial, merit, sample, best_merit)) {
			const struct table_sample beaten = *sample;

			*sample = trial;
			trial = beaten;
			best_merit = merit;
		}
		table_sample_free(&trial);
	}
	const int one_column = is_one_column(sample, best_merit, options, err);
	if (one_column <= 0)
		return one_column;
	if (too_wide)
		return error_set(err, "has over %d columns, which is the limit", TABLE_COLUMNS_MAX);
	table_sample_free(sample);
	syntax.separator = TABLE_WHOLE;
	return table_sample_split(sample, text, syntax, options, err);
}
