/* The list of engines, and the small services that they share. */
#include "stat/engine.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/report.h"

/* clang-format off */
#define ENGINES(row) \
	row(stat_descriptive) \
	row(stat_order) \
	row(stat_correlative) \
	row(stat_autocorrelative) \
	row(stat_contingency) \
	row(stat_multicorrelative) \
	row(stat_pca) \
	row(stat_kmeans)
/* clang-format on */

#define DECLARE(engine) extern const struct stat_engine engine;
#define LIST(engine) &(engine),
ENGINES(DECLARE)
const struct stat_engine *const stat_engines[] = {ENGINES(LIST) NULL};

const struct stat_engine *
stat_engine_named(const char *name)
{
	const struct stat_engine *const *engine = stat_engines;

	while (*engine != NULL && strcmp((*engine)->name, name) != 0)
		engine++;
	return *engine;
}

bool
stat_word_is_in(const char *word, const char *list)
{
	for (; *list != '\0'; list += strspn(list, " ")) {
		const size_t size = strcspn(list, " ");

		if (table_text_is((struct table_text){list, size}, word))
			return true;
		list += size;
	}
	return false;
}

void
stat_save_count(struct kv_batch *row, double count)
{
	if (row->table->columns[row->next_column].type == KV_INT)
		kv_add_int(row, (int64_t)count);
	else
		kv_add_real(row, count);
}

void
stat_start_row(const struct stat_state *state, struct stat_output *table)
{
	const struct stat_spec *spec = &state->context->spec;
	const char *value = state->group;

	for (size_t i = 0; value != NULL && i < spec->by.count; i++) {
		const char *end = i + 1 < spec->by.count ? strchrnul(value, STAT_GROUP_SEPARATOR)
		                                         : strchr(value, '\0');

		stat_put_bytes(table, value, (size_t)(end - value));
		value = end + (*end != '\0');
	}
	if (spec->engine->width == 0)
		stat_put_int(table, state->request - spec->requests + 1);
	for (size_t i = 0; i < spec->engine->width; i++)
		stat_put_text(table, state->request->columns.items[i]);
}

int
stat_end_test(struct stat_output *table, const char *null_hypothesis, struct error *err)
{
	stat_put_text(table, null_hypothesis);
	return stat_end_row(table, err);
}

void
stat_put_by_column(const struct stat_state *state, struct stat_output *table, const double *values)
{
	const struct stat_names *all = &state->context->spec.columns;
	const struct stat_names *own = &state->request->columns;

	for (size_t i = 0; i < all->count; i++) {
		const bool same_place = i < own->count && strcmp(own->items[i], all->items[i]) == 0;
		const size_t place = same_place ? i : stat_names_find(own, all->items[i]);

		STAT_PUT(table, place < own->count ? values[place] : NAN);
	}
}

int
stat_add_location(const struct stat_state *state, struct error *err)
{
	struct buffer place = {0};

	if (state->context->spec.by.count > 0 && state->group != NULL) {
		buffer_text(&place, "group ");
		for (const char *c = state->group; *c != '\0'; c++)
			buffer_char(&place, *c == STAT_GROUP_SEPARATOR ? ',' : *c);
		buffer_text(&place, ", ");
	}
	buffer_text(&place, state->width == 1 ? "column " : "columns ");
	stat_names_format(&state->request->columns, &place);
	error_prepend(err, "%.400s", buffer_string(&place));
	buffer_free(&place);
	return -1;
}

void
stat_warn(const struct stat_state *state, const char *format, ...)
{
	struct error warning = {0};
	va_list args;

	va_start(args, format);
	vsnprintf(warning.text, sizeof warning.text, format, args);
	va_end(args);
	stat_add_location(state, &warning);
	report_warning("%s", warning.text);
}
