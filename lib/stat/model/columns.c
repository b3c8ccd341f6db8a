/* Turning the columns that a user names, or leaves unnamed, into requests. */
#include <stdlib.h>

#include "base/bounds.h"
#include "base/report.h"
#include "stat/stat.h"

/* The name that finds the column again: its own, or its number if others share that. */
static int
add_column(struct stat_names *names, const struct source *source, size_t column, struct error *err)
{
	const char *name = source_column_name(source, column);

	if (source_find(source, name, err) != (ssize_t)column)
		return stat_names_printf(names, err, "%zu", column + 1);
	return stat_names_add(names, name, err);
}

static int
add_line(struct stat_names *names, const struct source *source, const char *line, struct error *err)
{
	struct stat_names words = {0};
	int status = stat_names_parse(&words, line, err);

	if (status < 0)
		err->kind = ERROR_MISUSE;
	for (size_t i = 0; status == 0 && i < words.count; i++) {
		const ssize_t column =
			source != NULL ? source_find(source, words.items[i], err) : 0;

		status = column < 0       ? -1
		         : source != NULL ? add_column(names, source, (size_t)column, err)
		                          : stat_names_add(names, words.items[i], err);
	}
	stat_names_free(&words);
	return status;
}

static void
note_unused(const struct stat_names *unused)
{
	struct buffer line = {0};

	stat_names_format(unused, &line);
	if (unused->count > 0)
		report_note("left out, as not holding numbers: %.300s", buffer_string(&line));
	buffer_free(&line);
}

int
stat_refuse_no_numbers(const char *name, struct error *err)
{
	return error_set(err, "%s: no column holds numbers; name the columns with -c", name);
}

static int
add_unnamed(struct stat_spec *spec, const struct source *source, bool any_kind,
            struct stat_names *names, struct error *err)
{
	const ssize_t weight = spec->weight != NULL ? source_find(source, spec->weight, err) : -1;
	struct stat_names unused = {0};
	int status = 0;

	for (size_t i = 0; status == 0 && i < source_column_count(source); i++) {
		const enum source_kind kind = source_column_kind(source, i);

		if (kind != SOURCE_KEY && (ssize_t)i != weight &&
		    stat_names_find(&spec->by, source_column_name(source, i)) == spec->by.count)
			status = add_column(any_kind || kind == SOURCE_NUMBERS ? names : &unused,
			                    source, i, err);
	}
	spec->lacks_numbers = names->count == 0;
	if (spec->lacks_numbers) {
		*names = unused;
		unused = (struct stat_names){0};
	}
	if (status == 0 &&
	    names->count < size_max(1, spec->lacks_numbers ? spec->engine->width : 1))
		status = stat_refuse_no_numbers(source_name(source), err);
	if (status == 0 && spec->engine->values == STAT_TEXTS && names->count != 2)
		status = error_misuse(err, "%s: name two of the columns, as in -c x,y",
		                      source_name(source));
	if (status == 0)
		note_unused(&unused);
	stat_names_free(&unused);
	return status;
}

static void
choose_strings(struct stat_spec *spec, const struct source *source,
               const struct stat_wishes *wishes)
{
	for (size_t i = 0; i < spec->request_count && !wishes->numbers; i++) {
		const char *name = spec->requests[i].columns.items[0];
		const ssize_t column = source_find(source, name, &(struct error){0});
		const bool words = source_column_kind(source, (size_t)column) == SOURCE_WORDS;

		spec->requests[i].strings = wishes->strings || words;
		if (words && !wishes->strings)
			report_warning("column %s is put in order as text; --strings or --numbers "
			               "settles this",
			               name);
	}
}

int
stat_choose_groups(struct stat_spec *spec, const struct source *source,
                   const struct stat_wishes *wishes, struct error *err)
{
	spec->keep_missing |= wishes->keep_missing;
	for (size_t i = 0; i < wishes->by.count; i++) {
		if (add_line(&spec->by, source, wishes->by.items[i], err) < 0)
			return -1;
		if (wishes->every != NULL && (wishes->every_after == 0 || i < wishes->every_after))
			spec->every_place = (int64_t)spec->by.count;
	}
	if (wishes->every == NULL)
		return 0;
	free(spec->every_text);
	if ((spec->every_text = strdup(wishes->every)) == NULL)
		return error_memory(err);
	return table_every_parse(spec->every_text, &spec->every, err);
}

static int
choose_weight(struct stat_spec *spec, const struct source *source, const char *typed,
              struct error *err)
{
	const ssize_t column = source_find(source, typed, err);
	struct stat_names name = {0};
	int status = column < 0 ? -1 : add_column(&name, source, (size_t)column, err);

	if (status == 0 && (spec->weight = strdup(name.items[0])) == NULL)
		status = error_memory(err);
	stat_names_free(&name);
	return status;
}

int
stat_choose_columns(struct stat_spec *spec, const struct source *source,
                    const struct stat_wishes *wishes, struct error *err)
{
	const bool any_kind = spec->engine->values == STAT_TEXTS || wishes->strings;
	int status = spec->by.count > 0 ? 0 : stat_choose_groups(spec, source, wishes, err);

	if (status == 0 && wishes->weight != NULL)
		status = choose_weight(spec, source, wishes->weight, err);
	if (spec->request_count > 0)
		return status;
	for (size_t i = 0; status == 0 && (i == 0 || i < wishes->requests.count); i++) {
		struct stat_names names = {0};

		status = wishes->requests.count > 0
		                 ? add_line(&names, source, wishes->requests.items[i], err)
		                 : add_unnamed(spec, source, any_kind, &names, err);
		if (status == 0)
			status = stat_spec_request(spec, &names, err);
		stat_names_free(&names);
	}
	if (status == 0 && spec->engine->values == STAT_EITHER && !spec->lacks_numbers)
		choose_strings(spec, source, wishes);
	return status;
}
