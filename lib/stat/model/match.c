#include "stat/model/match.h"

#include <stdlib.h>

static bool
in_same_order(const struct stat_names *a, const struct stat_names *b)
{
	size_t same = 0;

	while (same < a->count && same < b->count && strcmp(a->items[same], b->items[same]) == 0)
		same++;
	return same == a->count && same == b->count;
}

static int
compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Add a line for each request, which is the same for any order of its columns. */
static int
list_requests(const struct stat_spec *spec, struct stat_names *lines, struct error *err)
{
	char *sorted[STAT_WIDTH_MAX];
	struct buffer line = {0};
	int status = 0;

	for (size_t i = 0; status == 0 && i < spec->request_count; i++) {
		const struct stat_names *columns = &spec->requests[i].columns;

		memcpy(sorted, columns->items, columns->count * sizeof *sorted);
		qsort(sorted, columns->count, sizeof *sorted, compare_names);
		line.size = 0;
		stat_names_format(&(struct stat_names){sorted, columns->count, NULL}, &line);
		const char *text = buffer_string(&line);
		status = line.failed ? error_memory(err) : stat_names_add(lines, text, err);
	}
	buffer_free(&line);
	return status;
}

static int
refuse(const char *line, const char *fault, struct error *err)
{
	return error_set(
		err, "the facts stat.request differ: %.300s %s; learn all models with the same -c",
		line, fault);
}

/* Demand that each line of `a` comes once in it, and also in `b`. */
static int
check_lines(const struct stat_names *a, const struct stat_names *b, struct error *err)
{
	for (size_t i = 0; i < a->count; i++) {
		if (stat_names_find(b, a->items[i]) == b->count)
			return refuse(a->items[i], "is in one model but not in another", err);
		if (stat_names_find(a, a->items[i]) != i)
			return refuse(a->items[i], "comes twice", err);
	}
	return 0;
}

static int
match_columns(struct stat_model *model, const struct stat_names *theirs, struct stat_match *match,
              struct error *err)
{
	const struct stat_names *ours = &model->context.spec.requests[match->request].columns;

	if (in_same_order(ours, theirs))
		return 0;
	if (check_lines(theirs, ours, err) < 0)
		return -1;
	size_t *places = buffer_reserve(&model->places, sizeof places) == NULL
	                         ? NULL
	                         : calloc(theirs->count, sizeof *places);
	if (places == NULL)
		return error_memory(err);
	buffer_append(&model->places, &places, sizeof places);
	for (size_t j = 0; j < theirs->count; j++)
		places[j] = stat_names_find(ours, theirs->items[j]);
	match->places = places;
	return 0;
}

static int
match_by_lines(struct stat_model *model, const struct stat_spec *other, struct stat_match *matches,
               struct error *err)
{
	struct stat_names ours = {0}, theirs = {0};
	int status = list_requests(&model->context.spec, &ours, err) < 0 ||
	                             list_requests(other, &theirs, err) < 0 ||
	                             check_lines(&ours, &theirs, err) < 0
	                     ? -1
	                     : check_lines(&theirs, &ours, err);

	for (size_t i = 0; status == 0 && i < other->request_count; i++) {
		matches[i].request = stat_names_find(&ours, theirs.items[i]);
		status = match_columns(model, &other->requests[i].columns, &matches[i], err);
	}
	stat_names_free(&ours);
	stat_names_free(&theirs);
	return status;
}

int
stat_match_requests(struct stat_model *model, const struct stat_spec *other, struct buffer *matches,
                    struct error *err)
{
	const struct stat_spec *spec = &model->context.spec;
	struct stat_match *match = buffer_array(matches, other->request_count, sizeof *match);
	bool same = spec->request_count == other->request_count;

	if (match == NULL)
		return error_memory(err);
	for (size_t i = 0; i < other->request_count; i++) {
		match[i] = (struct stat_match){i, NULL};
		same = same &&
		       in_same_order(&spec->requests[i].columns, &other->requests[i].columns);
	}
	if (!same && match_by_lines(model, other, match, err) < 0)
		return -1;
	for (size_t i = 0; i < other->request_count; i++)
		if (other->requests[i].strings != spec->requests[match[i].request].strings)
			return error_set(err,
			                 "column %s holds numbers in one model and strings in "
			                 "another; give --numbers or --strings",
			                 other->requests[i].columns.items[0]);
	return 0;
}
