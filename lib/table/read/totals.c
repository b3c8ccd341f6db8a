#include "table/read/totals.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/bounds.h"
#include "base/cpu.h"
#include "base/memory.h"
#include "base/report.h"

/* Longer files do not come from spreadsheets, and are spared the sums. */
enum { LAST_ROWS = 5, SHEET_LINES = 1 << 20, LANES = 8 };

static bool
is_total_word(struct table_text text)
{
	static const char *const words[] = {"total", "totals", "sum", "subtotal", "grand total"};

	text.size -= text.size > 0 && text.bytes[text.size - 1] == ':';
	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (text.size == strlen(words[i]) &&
		    strncasecmp(text.bytes, words[i], text.size) == 0)
			return true;
	return false;
}

/* Whether --where asks for rows by their value at this place of the file. */
static bool
is_picked_by(const struct table_request *request, const struct table_file *file, size_t place)
{
	const struct table_filter *filters = BUFFER_ITEMS(&request->filters, struct table_filter);

	for (size_t i = 0; i < BUFFER_COUNT(&request->filters, struct table_filter); i++)
		if (filters[i].accepts == TABLE_EQUAL && file->places[filters[i].column] == place)
			return true;
	return false;
}

int
table_totals_refuse_named(const struct table_rows *rows, const struct table_request *request,
                          struct error *err)
{
	const struct table_layout *layout = &rows->chunk.file->layout;
	struct table_row whole = {0};
	int status = 0;

	if (layout->width == 1 || !table_layout_has_numbers(layout))
		return 0;
	for (size_t row = rows->count - size_min(rows->count, LAST_ROWS);
	     status == 0 && row < rows->count; row++) {
		size_t place = 0;

		table_rows_split_again(rows, row, &whole);
		while (place < whole.count && whole.fields[place].size == 0)
			place++;
		if (place == whole.count || !is_total_word(whole.fields[place]) ||
		    is_picked_by(request, rows->chunk.file, place))
			continue;
		error_fill(err, ERROR_DATA,
		           "this row may hold the sums of the others; give --where '%s!=%.*s' to "
		           "leave it out, or --keep-total if it is data",
		           layout->columns[place].name, table_shown(whole.fields[place]),
		           whole.fields[place].bytes);
		status = table_add_location(rows, row, err);
	}
	table_row_free(&whole);
	return status;
}

/* Of the values that are not missing.  They count from the first, which keeps the variance exact.
 */
struct sums {
	double origin, count, sum, squares;
};

ALWAYS_INLINE void
add_values_loop(struct sums *sums, const double *values, size_t count)
{
	double counts[LANES] = {0}, totals[LANES] = {0}, squares[LANES] = {0};
	size_t at = 0;

	for (; at < count && sums->count == 0; at++)
		*sums = (struct sums){values[at], !isnan(values[at])};
	const double origin = sums->origin;
	for (; at + LANES <= count; at += LANES)
		for (size_t i = 0; i < LANES; i++) {
			const double step = values[at + i] - origin, kept = isnan(step) ? 0 : step;

			counts[i] += isnan(step) ? 0 : 1;
			totals[i] += kept;
			squares[i] += kept * kept;
		}
	for (size_t i = 0; i < LANES; i++) {
		const bool present = at + i < count && !isnan(values[at + i]);
		const double step = present ? values[at + i] - origin : 0;

		sums->count += counts[i] + present;
		sums->sum += totals[i] + step;
		sums->squares += squares[i] + step * step;
	}
}

VECTORIZED(add_values, (struct sums * sums, const double *values, size_t count),
           (sums, values, count))

/* The value of a number's last decimal. */
static double
last_unit(struct table_text text, char mark)
{
	const char *at = memchr(text.bytes, mark, text.size);
	double unit = 1;

	while (at != NULL && ++at < text.bytes + text.size && isdigit((unsigned char)*at))
		unit /= 10;
	return unit;
}

/* How a row's numbers agree with the sums or the means of their columns. */
struct evidence {
	size_t tested, agreeing, exact;
	double chance; /* that a row of data would agree so well */
	const char *what;
};

static void
weigh(struct evidence *evidence, struct sums above, double value, double unit)
{
	if (isnan(value) || above.count < 2)
		return;
	const double mean = above.origin + above.sum / above.count, sum = mean * above.count;
	const double deviation =
		sqrt(fmax(above.squares - above.sum * above.sum / above.count, 0) / above.count);
	const double rounding = 1e-9 * fabs(value),
		     spread = fmax(2.5 * deviation, fabs(value - mean));
	/* A sheet adds numbers with more decimals than it shows. */
	const bool is_sum = fabs(value - sum) <= rounding + unit * sqrt(above.count);
	const bool is_mean = above.count > 2 && fabs(value - mean) <= rounding + unit / 2;
	const double miss = fabs(value - (is_sum ? sum : mean));

	if (spread == 0)
		return;
	evidence->tested++;
	if (!is_sum && !is_mean)
		return;
	evidence->agreeing++;
	evidence->exact += miss <= rounding && value != 0;
	evidence->chance *= above.count > 2 ? fmin(fmax(unit, 2 * miss) / spread, 1) : 1;
	evidence->what = is_sum ? "sums" : "means";
}

/* Not a letter, a date, or a code such as S12. */
static bool
is_word(struct table_text text)
{
	return text.size > 1 && !isdigit((unsigned char)text.bytes[0]) &&
	       (!isdigit((unsigned char)text.bytes[text.size - 1]) ||
	        memchr(text.bytes, ' ', text.size) != NULL);
}

/* Whether the row's label is empty, or a word that does not occur above it. */
static bool
has_own_label(const struct table_rows *rows, size_t row, const struct table_row *whole)
{
	const struct table_layout *layout = &rows->chunk.file->layout;
	const size_t above = BUFFER_ITEMS(&rows->starts, uint32_t)[row];

	for (size_t j = 0; j < whole->count; j++) {
		const struct table_text label = whole->fields[j];

		if (label.size == 0 ? j == 0 || !layout->columns[j].numeric
		                    : !table_may_be_number(label))
			return label.size == 0 ||
			       (is_word(label) &&
			        memmem(rows->chunk.text, above, label.bytes, label.size) == NULL);
	}
	return false;
}

static bool
warn_if_total(const struct sums *above, const struct table_rows *rows, size_t row)
{
	struct evidence found = {.chance = 1};
	struct table_row whole = {0};
	struct error warning;

	for (size_t j = 0; j < rows->width; j++)
		if (table_numbers(rows, j) != NULL)
			weigh(&found, above[j], table_numbers(rows, j)[row],
			      last_unit(table_texts(rows, j)[row],
			                rows->chunk.file->layout.notation.decimal));
	if (found.agreeing == 0 || 2 * found.agreeing < found.tested)
		return false;
	table_rows_split_again(rows, row, &whole);
	const bool last = row + 1 == rows->count;
	/* The more the row looks like a total, the more likely a chance agreement may be. */
	const double rare = !has_own_label(rows, row, &whole) ? 1e-4 * last
	                    : found.exact > 0                 ? (last ? 1 : 0.05)
	                                                      : (last ? 1e-2 : 1e-3);
	table_row_free(&whole);
	if (found.chance > rare)
		return false;
	error_fill(
		&warning, ERROR_DATA,
		"this row holds the %s of the rows above, and is counted with them; remove it or "
		"leave it out with --where, or give --keep-total if it is data",
		found.what);
	table_add_location(rows, row, &warning);
	report_warning("%s", warning.text);
	return true;
}

static void
add_rows(struct sums *sums, const struct table_rows *rows, size_t first, size_t count)
{
	for (size_t j = 0; j < rows->width; j++)
		if (table_numbers(rows, j) != NULL)
			add_values(&sums[j], table_numbers(rows, j) + first, count);
}

/* Add the rows to the sums.  True if one of the file's last rows drew a warning. */
static bool
add_chunk(struct sums *sums, const struct table_rows *rows, const struct table_request *filtering)
{
	const struct table_filter *unsure;
	size_t row = rows->count - (rows->chunk.last ? size_min(rows->count, LAST_ROWS) : 0);

	add_rows(sums, rows, 0, row);
	for (; row < rows->count; row++) {
		if ((filtering == NULL || table_row_passes(rows, filtering, row, &unsure)) &&
		    warn_if_total(sums, rows, row))
			return true;
		add_rows(sums, rows, row, 1);
	}
	return false;
}

int
table_totals_look_unfiltered(struct table_rows *rows, const struct table_request *request,
                             struct error *err)
{
	const struct table_chunk *chunk = &rows->chunk;
	const struct table_layout *layout = &chunk->file->layout;

	if (!chunk->last || chunk->lines != layout->lines || layout->cells != NULL ||
	    request->options->keep_total)
		return 0;
	for (size_t j = 0; j < rows->width; j++) {
		if ((request->uses[j] & TABLE_NUMBERS) == 0)
			continue;
		double *values =
			buffer_array(&rows->columns[j].numbers, rows->count, sizeof *values);
		if (values == NULL)
			return error_memory(err);
		for (size_t row = 0; row < rows->count; row++)
			if (!table_field_number(table_texts(rows, j)[row], &layout->notation,
			                        &values[row]))
				values[row] = NAN;
	}
	struct sums *sums = memory_zeros(rows->width, sizeof *sums, err);
	if (sums == NULL)
		return -1;
	rows->warned_of_total = add_chunk(sums, rows, request);
	free(sums);
	return 0;
}

int
table_totals_add(struct table_totals *totals, const struct table_rows *rows, struct error *err)
{
	const struct table_chunk *chunk = &rows->chunk;

	if (chunk->lines > SHEET_LINES || chunk->file->layout.cells != NULL ||
	    rows->warned_of_total)
		return 0;
	if (totals->file != chunk->file &&
	    buffer_zeros(&totals->sums, rows->width, sizeof(struct sums)) == NULL)
		return error_memory(err);
	totals->file = chunk->file;
	add_chunk(BUFFER_ITEMS(&totals->sums, struct sums), rows, NULL);
	return 0;
}
