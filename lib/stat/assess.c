/* The rows of a table again, with a model's scores after them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "stat/stat.h"

struct worker {
	struct stat_chunk chunk;
	struct buffer scores;           /* of double: the chunk's, column by column */
	struct buffer scratch, columns; /* those of one selection */
	struct stat_output table;
	int64_t missing, unknown;
};

struct assessment {
	const struct stat_model *model;
	struct stat_feed feed;
	struct stat_names header; /* the source's columns, then the scores */
	size_t fields;            /* how many are the source's */
	size_t *starts;           /* of each request's scores, and the end of the last */
	struct worker *workers;
	struct result *table;
};

/* The names that the group with the most scores gives them. */
static int
name_scores(const struct stat_model *model, size_t request, struct stat_names *most,
            struct error *err)
{
	int status = 0;

	for (size_t group = 0; status == 0 && group < stat_group_count(&model->groups); group++) {
		struct stat_names names = {0};

		status = stat_engine_of(model)->name_scores(
			stat_group_at(&model->groups, group) + request, &names, err);
		if (names.count > most->count) {
			const struct stat_names fewer = *most;

			*most = names;
			names = fewer;
		}
		stat_names_free(&names);
	}
	return status;
}

/* A score is told apart by its column, or by its request's number; a name in use gains "_". */
static int
add_score(struct assessment *job, size_t request, const char *score, struct error *err)
{
	const struct stat_spec *spec = job->feed.spec;
	struct buffer name = {0};

	buffer_text(&name, score);
	if (spec->engine->width == 1)
		buffer_printf(&name, "_%s", spec->requests[request].columns.items[0]);
	else if (spec->request_count > 1)
		buffer_printf(&name, "_%zu", request + 1);
	while (!name.failed &&
	       stat_names_find(&job->header, buffer_string(&name)) < job->header.count)
		buffer_char(&name, '_');
	const int status =
		name.failed ? error_memory(err) : stat_names_add(&job->header, name.data, err);
	buffer_free(&name);
	return status;
}

static int
plan_columns(struct assessment *job, struct source *source, struct error *err)
{
	const size_t requests = job->feed.spec->request_count;
	int status = (job->starts = memory_zeros(requests + 1, sizeof *job->starts, err)) == NULL
	                     ? -1
	                     : 0;

	job->fields = source_column_count(source);
	for (size_t j = 0; status == 0 && j < job->fields; j++) {
		source_want(source, j, TABLE_TEXTS);
		status = stat_names_add(&job->header, source_column_name(source, j), err);
	}
	for (size_t i = 0; status == 0 && i < requests; i++) {
		struct stat_names scores = {0};

		status = name_scores(job->model, i, &scores, err);
		for (size_t j = 0; status == 0 && j < scores.count; j++)
			status = add_score(job, i, scores.items[j], err);
		job->starts[i + 1] = job->starts[i] + scores.count;
		stat_names_free(&scores);
	}
	return status;
}

static double *
unknown_scores(struct buffer *buffer, size_t count)
{
	double *scores = buffer_array(buffer, count, sizeof *scores);

	for (size_t i = 0; scores != NULL && i < count; i++)
		scores[i] = NAN;
	return scores;
}

static int
score_request(const struct assessment *job, struct worker *own, const struct stat_state *state,
              size_t group, size_t request, struct error *err)
{
	const size_t width = job->starts[request + 1] - job->starts[request],
		     rows = own->chunk.count;
	struct stat_selection selection;

	if (stat_chunk_select(&own->chunk, &job->feed, group, request, &selection, err) < 0)
		return -1;
	const size_t count = selection.rows.count;
	double *scratch = unknown_scores(&own->scratch, width * count);
	double **columns = buffer_array(&own->columns, width, sizeof *columns);
	if (scratch == NULL || columns == NULL)
		return error_memory(err);
	for (size_t j = 0; j < width; j++)
		columns[j] = scratch + j * count;
	if (count > 0 &&
	    stat_engine_of(job->model)->assess(state, &selection.rows, columns, err) < 0)
		return -1;
	for (size_t j = 0; j < width; j++) {
		double *scores =
			BUFFER_ITEMS(&own->scores, double) + (job->starts[request] + j) * rows;

		for (size_t i = 0; i < count; i++)
			scores[selection.places != NULL ? selection.places[i] : i] = columns[j][i];
	}
	own->missing += selection.missing;
	return 0;
}

static int
score_chunk(const struct assessment *job, const struct source_rows *rows, struct worker *own,
            struct error *err)
{
	if (unknown_scores(&own->scores, (job->header.count - job->fields) * rows->count) == NULL)
		return error_memory(err);
	if (stat_chunk_group(&own->chunk, &job->feed, rows, err) < 0)
		return -1;
	own->unknown += own->chunk.ungrouped;
	for (size_t group = 0; group < stat_dictionary_size(&own->chunk.groups); group++) {
		const struct stat_state *states = stat_group_find(
			job->model, stat_dictionary_text(&own->chunk.groups, group));

		if (states == NULL)
			own->unknown += stat_dictionary_count(&own->chunk.groups, group);
		for (size_t i = 0; states != NULL && i < job->feed.spec->request_count; i++)
			if (score_request(job, own, &states[i], group, i, err) < 0)
				return -1;
	}
	return 0;
}

/* Numbers with a decimal comma get a point, as the scores have. */
static int
make_rows(const struct assessment *job, const struct source_rows *rows, struct worker *own,
          struct error *err)
{
	char room[TABLE_NUMBER_MAX];

	if (score_chunk(job, rows, own, err) < 0)
		return -1;
	for (size_t row = 0; row < rows->count; row++) {
		for (size_t j = 0; j < job->fields; j++) {
			const struct table_text field =
				source_plain_text(rows, j, source_texts(rows, j)[row], room);

			stat_put_bytes(&own->table, field.bytes, field.size);
		}
		for (size_t j = 0; j < job->header.count - job->fields; j++)
			STAT_PUT(&own->table,
			         BUFFER_ITEMS(&own->scores, double)[j * rows->count + row]);
		if (stat_end_row(&own->table, err) < 0)
			return -1;
	}
	return 0;
}

static int
work(void *context, const struct source_rows *rows, int worker, struct error *err)
{
	const struct assessment *job = context;

	return stat_engine_of(job->model)->in_order
	               ? 0
	               : make_rows(job, rows, &job->workers[worker], err);
}

static int
write_chunk(void *context, const struct source_rows *rows, int worker, struct error *err)
{
	const struct assessment *job = context;
	struct worker *own = &job->workers[worker];

	if (stat_engine_of(job->model)->in_order && make_rows(job, rows, own, err) < 0)
		return -1;
	return stat_output_flush(&own->table, err);
}

static int
scan(struct assessment *job, struct source *source, const struct stat_input *input,
     struct error *err)
{
	const struct source_scan steps = {
		input->threads, input->part, !stat_engine_of(job->model)->in_order,
		work,           write_chunk, job};
	int64_t missing = 0, unknown = 0;

	/* Only the first part has the header, so that the parts join into one table. */
	for (size_t j = 0; input->part.index == 1 && j < job->header.count; j++)
		result_text(job->table, job->header.items[j]);
	if ((input->part.index == 1 && result_end_row(job->table, err) < 0) ||
	    (job->workers = memory_zeros((size_t)input->threads, sizeof *job->workers, err)) ==
	            NULL)
		return -1;
	for (int i = 0; i < input->threads; i++)
		job->workers[i].table = STAT_OUTPUT(job->table);
	const int status = source_scan(source, &steps, err);
	for (struct worker *own = job->workers; own < job->workers + input->threads; own++) {
		missing += own->missing;
		unknown += own->unknown;
		stat_chunk_free(&own->chunk);
		buffer_free(&own->scores);
		buffer_free(&own->scratch);
		buffer_free(&own->columns);
		buffer_free(&own->table.rows);
	}
	free(job->workers);
	if (status == 0 && missing > 0)
		report_warning("scores that are nan for a missing value: %" PRId64, missing);
	if (status == 0 && unknown > 0)
		report_warning("rows scored nan as the model lacks their group: %" PRId64, unknown);
	return status;
}

int
stat_assess(struct stat_model *model, const struct stat_input *input, const char *path,
            struct error *err)
{
	struct assessment job = {.model = model};

	if (stat_engine_of(model)->in_order && input->part.count > 1)
		return error_misuse(err, "%s scores a row by earlier ones, and so takes no --part",
		                    stat_engine_of(model)->name);
	struct source *source = source_open(input->paths, &input->options, err);
	int status = source == NULL ? -1
	                            : stat_feed_open(&job.feed, &model->context.spec, source, input,
	                                             false, err);
	if (status == 0)
		status = stat_groups_step(model, &model->groups,
		                          stat_engine_of(model)->prepare_scores, input->threads,
		                          err);
	if (status == 0)
		status = plan_columns(&job, source, err);
	if (status == 0)
		status = (job.table = result_open(path, NULL, err)) == NULL
		                 ? -1
		                 : scan(&job, source, input, err);
	stat_feed_close(&job.feed);
	stat_names_free(&job.header);
	free(job.starts);
	source_close(source);
	return result_close(job.table, status, err);
}
