#include "stat/model/spec.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "stat/engine.h"

static const struct kv_field version_2_facts[] = {
	KV_FIELD_TEXT(struct stat_spec, "stat.weight", weight),
	KV_FIELD_TEXT(struct stat_spec, "stat.every", every_text),
	KV_FIELD_INT(struct stat_spec, "stat.every_place", every_place, 0, STAT_REQUESTS_MAX),
	KV_FIELD_INT(struct stat_spec, "stat.keep_missing", keep_missing, 0, 1),
	KV_FIELD_INT(struct stat_spec, "stat.standardize", standardize, 0, 1),
	KV_FIELD_END};

int64_t
stat_spec_version(const struct stat_spec *spec)
{
	return spec->weight != NULL || spec->every_place > 0 || spec->keep_missing ||
	                       spec->standardize
	               ? 2
	               : 1;
}

static int
add_request(struct stat_spec *spec, char *const *columns, size_t count, struct error *err)
{
	if (spec->request_count == STAT_REQUESTS_MAX)
		return error_set(err, "more than %d requests; name fewer columns with -c",
		                 STAT_REQUESTS_MAX);
	/* The room doubles at each power of two. */
	struct stat_request *request =
		(spec->request_count & (spec->request_count - 1)) != 0
			? spec->requests
			: reallocarray(spec->requests, 2 * spec->request_count + 1,
	                               sizeof *request);
	if (request == NULL)
		return error_memory(err);
	spec->requests = request;
	request += spec->request_count++;
	*request = (struct stat_request){.strings = spec->engine->values == STAT_TEXTS};
	for (size_t i = 0; i < count; i++) {
		if (stat_names_add(&request->columns, columns[i], err) < 0)
			return -1;
		if (stat_names_find(&spec->columns, columns[i]) == spec->columns.count &&
		    stat_names_add(&spec->columns, columns[i], err) < 0)
			return -1;
	}
	return 0;
}

int
stat_spec_request(struct stat_spec *spec, const struct stat_names *columns, struct error *err)
{
	const struct stat_engine *engine = spec->engine;
	char *const *name = columns->items;
	int status = 0;

	if (engine->width == 2 && columns->count < 2)
		return error_misuse(err, "%s needs two columns, as in -c x,y", engine->name);
	if (engine->width == 0 && columns->count > STAT_WIDTH_MAX)
		return error_set(err, "%zu columns, but %s takes at most %d", columns->count,
		                 engine->name, STAT_WIDTH_MAX);
	if (engine->width == 0)
		return add_request(spec, name, columns->count, err);
	for (size_t i = 0; status == 0 && i < columns->count; i++) {
		if (engine->width == 1)
			status = add_request(spec, &name[i], 1, err);
		for (size_t j = i + 1; status == 0 && engine->width == 2 && j < columns->count; j++)
			status = add_request(spec, (char *[]){name[i], name[j]}, 2, err);
	}
	return status;
}

/* Set the fact to the text, and free that. */
static int
set_text(struct kv_header *header, const char *fact, struct buffer *text, struct error *err)
{
	const char *value = buffer_string(text);
	const int status = text->failed ? error_memory(err) : kv_set(header, fact, value, err);

	buffer_free(text);
	return status;
}

static int
set_names(struct kv_header *header, const char *fact, const struct stat_names *names,
          struct error *err)
{
	struct buffer line = {0};

	stat_names_format(names, &line);
	return set_text(header, fact, &line, err);
}

static int
set_list(struct kv_header *header, const char *fact, struct stat_list list, struct error *err)
{
	struct buffer text = {0};

	for (size_t first = 0, last; first < list.count; first = last + 1) {
		last = first;
		while (last + 1 < list.count && list.items[last + 1] == list.items[last] + 1)
			last++;
		buffer_printf(&text, "%s%" PRId64, first > 0 ? "," : "", list.items[first]);
		if (last > first)
			buffer_printf(&text, "-%" PRId64, list.items[last]);
	}
	return set_text(header, fact, &text, err);
}

struct fact_name {
	char text[48];
};

static struct fact_name
name_of(const char *fact, size_t request)
{
	struct fact_name name;

	snprintf(name.text, sizeof name.text, "stat.%s.%zu", fact, request + 1);
	return name;
}

static int
write_settings(const struct stat_spec *spec, struct kv_header *header, struct error *err)
{
	const struct stat_engine *engine = spec->engine;
	const struct stat_list *list =
		(const void *)((const char *)spec + engine->list_fact.offset);

	if (engine->list_fact.name != NULL &&
	    set_list(header, engine->list_fact.name, *list, err) < 0)
		return -1;
	return engine->facts != NULL ? kv_fields_to_facts(engine->facts, spec, header, err) : 0;
}

/* 1, 10, 11, 2 ... and 0 after the last.  A header takes facts quickly in the order of their names.
 */
static size_t
next_in_text_order(size_t number, size_t last)
{
	if (number * 10 <= last)
		return number * 10;
	while (number > 0 && (number % 10 == 9 || number == last))
		number /= 10;
	return number > 0 ? number + 1 : 0;
}

int
stat_spec_write(const struct stat_spec *spec, struct kv_header *header, struct error *err)
{
	if (kv_set(header, "kind", STAT_KIND, err) < 0 ||
	    kv_set_int(header, "stat.version", stat_spec_version(spec), err) < 0 ||
	    kv_set(header, "stat.engine", spec->engine->name, err) < 0 ||
	    kv_set_int(header, "stat.requests", (int64_t)spec->request_count, err) < 0 ||
	    set_names(header, "stat.group_by", &spec->by, err) < 0)
		return -1;
	for (size_t n = 1; n > 0; n = next_in_text_order(n, spec->request_count))
		if (set_names(header, name_of("request", n - 1).text,
		              &spec->requests[n - 1].columns, err) < 0)
			return -1;
	for (size_t n = 1; n > 0 && spec->engine->values == STAT_EITHER;
	     n = next_in_text_order(n, spec->request_count))
		if (kv_set(header, name_of("values", n - 1).text,
		           spec->requests[n - 1].strings ? "strings" : "numbers", err) < 0)
			return -1;
	if (stat_spec_version(spec) > 1 &&
	    kv_fields_to_facts(version_2_facts, spec, header, err) < 0)
		return -1;
	return write_settings(spec, header, err);
}

static const char *
need_fact(const struct kv_header *header, const char *fact, struct error *err)
{
	const char *text = kv_get(header, fact);

	if (text == NULL)
		error_fill(err, ERROR_DATA, "the fact %s is missing", fact);
	return text;
}

static int
get_list(const struct kv_header *header, struct stat_list_fact fact, struct stat_spec *spec,
         struct error *err)
{
	struct stat_list *list = (void *)((char *)spec + fact.offset);
	const char *text = need_fact(header, fact.name, err);

	if (text == NULL)
		return -1;
	if (stat_list_parse(list, text, fact.least, fact.most, err) < 0)
		return error_at(err, "%s", fact.name);
	return list->count > fact.longest
	               ? error_set(err, "%s has over %zu numbers", fact.name, fact.longest)
	               : 0;
}

static int
read_settings(struct stat_spec *spec, const struct kv_header *header, struct error *err)
{
	const struct stat_engine *engine = spec->engine;

	if (engine->list_fact.name != NULL && get_list(header, engine->list_fact, spec, err) < 0)
		return -1;
	return engine->facts != NULL ? kv_fields_from_facts(engine->facts, spec, header, err) : 0;
}

static int
read_request(struct stat_spec *spec, const struct kv_header *header, size_t index,
             struct error *err)
{
	const char *line = need_fact(header, name_of("request", index).text, err);
	const char *values = kv_get(header, name_of("values", index).text);
	const size_t width = spec->engine->width;
	struct stat_names columns = {0};
	int status = line == NULL ? -1 : stat_names_parse(&columns, line, err);

	if (status == 0 && width != 0 && columns.count != width)
		status = error_set(err, "request %zu has %zu columns, but %s takes %zu", index + 1,
		                   columns.count, spec->engine->name, width);
	if (status == 0)
		status = stat_spec_request(spec, &columns, err);
	if (status == 0 && spec->engine->values == STAT_EITHER)
		spec->requests[index].strings = values != NULL && strcmp(values, "strings") == 0;
	stat_names_free(&columns);
	return status;
}

static int
read_version_2(struct stat_spec *spec, const struct kv_header *header, struct error *err)
{
	if (kv_fields_from_facts(version_2_facts, spec, header, err) < 0)
		return -1;
	if (*spec->weight == '\0') {
		free(spec->weight);
		spec->weight = NULL;
	} else if (spec->engine->weights == STAT_NO_WEIGHTS) {
		return error_set(err, "%s takes no weights", spec->engine->name);
	}
	return spec->every_place > 0 ? table_every_parse(spec->every_text, &spec->every, err) : 0;
}

int
stat_spec_read(struct stat_spec *spec, const struct kv_header *header, struct error *err)
{
	const char *by = kv_get(header, "stat.group_by"), *engine;
	int64_t version, requests;

	if (kv_need_kind(header, STAT_KIND, "models come from stat-learn", err) < 0 ||
	    kv_get_int(header, "stat.version", 1, STAT_VERSION, &version, err) < 0 ||
	    kv_get_int(header, "stat.requests", 1, STAT_REQUESTS_MAX, &requests, err) < 0 ||
	    (engine = need_fact(header, "stat.engine", err)) == NULL)
		return -1;
	if ((spec->engine = stat_engine_named(engine)) == NULL)
		return error_set(err, "the model is of an unknown engine, %s", engine);
	if (by != NULL && *by != '\0' && stat_names_parse(&spec->by, by, err) < 0)
		return -1;
	for (size_t i = 0; i < (size_t)requests; i++)
		if (read_request(spec, header, i, err) < 0)
			return -1;
	return version > 1 && read_version_2(spec, header, err) < 0
	               ? -1
	               : read_settings(spec, header, err);
}

int
stat_spec_copy(struct stat_spec *to, const struct stat_spec *from, struct error *err)
{
	struct kv_header facts = {0};
	const int status =
		stat_spec_write(from, &facts, err) < 0 ? -1 : stat_spec_read(to, &facts, err);

	kv_header_free(&facts);
	return status;
}

void
stat_spec_free(struct stat_spec *spec)
{
	for (size_t i = 0; i < spec->request_count; i++)
		stat_names_free(&spec->requests[i].columns);
	free(spec->requests);
	stat_names_free(&spec->columns);
	stat_names_free(&spec->by);
	kv_fields_free(version_2_facts, spec);
	free(spec->lags.items);
	free(spec->runs.items);
	*spec = (struct stat_spec){0};
}
