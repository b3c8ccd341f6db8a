/* A model's result tables. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"
#include "stat/model/backlog.h"

struct worker {
	struct stat_batch batch;
	struct stat_output table;
};

struct writing {
	struct stat_tour tour;
	const struct stat_product *product;
	struct worker *workers;
	char *totals; /* of each request, for a test that compares the groups */
	bool in_turn; /* the rows of a batch are made only once all earlier ones are written */
};

/* Add the names of a product's header, repeating those that end in "*". */
static int
expand_names(const struct stat_spec *spec, const char *words, struct stat_names *names,
             struct error *err)
{
	struct buffer name = {0};
	int status = 0;

	for (; status == 0 && *words != '\0'; words += strspn(words, " ")) {
		const size_t size = strcspn(words, " ");
		const bool repeated = words[size - 1] == '*';

		for (size_t i = 0; status == 0 && i < (repeated ? spec->columns.count : 1); i++) {
			name.size = 0;
			buffer_append(&name, words, size - repeated);
			buffer_text(&name, repeated ? spec->columns.items[i] : "");
			status = stat_names_add(names, buffer_string(&name), err);
		}
		words += size;
	}
	status = status < 0 ? -1 : buffer_check(&name, err);
	buffer_free(&name);
	return status;
}

/* A --by column whose name the product uses too is called by_NAME. */
static int
write_header(const struct stat_spec *spec, const struct stat_product *product,
             struct stat_output *table, struct error *err)
{
	static const char *const leads[] = {"request", "column", "x y"};
	struct stat_names names = {0};
	struct buffer name = {0};
	int status = expand_names(spec, leads[spec->engine->width], &names, err);

	if (status == 0)
		status = expand_names(spec, product->columns, &names, err);
	for (size_t i = 0; product->gather == NULL && i < spec->by.count; i++) {
		const bool taken = stat_names_find(&names, spec->by.items[i]) < names.count;

		name.size = 0;
		buffer_printf(&name, "%s%s", taken ? "by_" : "", spec->by.items[i]);
		stat_put_text(table, buffer_string(&name));
	}
	for (size_t i = 0; i < names.count; i++)
		stat_put_text(table, names.items[i]);
	if (status == 0)
		status = name.failed ? error_memory(err) : stat_end_row(table, err);
	stat_names_free(&names);
	buffer_free(&name);
	return status;
}

static int
take_batch(void *context, int worker, struct error *err)
{
	struct writing *job = context;

	return stat_tour_next(&job->tour, &job->workers[worker].batch, err);
}

static int
write_batch(const struct writing *job, struct worker *own, struct error *err)
{
	const struct stat_product *product = job->product;

	STAT_FOR_VISITS(visit, &own->batch)
	{
		for (size_t i = 0; i < job->tour.model->context.spec.request_count; i++)
			if (product->gather != NULL)
				product->gather(&visit->states[i],
				                job->totals + i * product->totals_size);
			else if (product->write(&visit->states[i], &own->table, err) < 0)
				return -1;
	}
	return 0;
}

static int
derive_batch(void *context, int worker, struct error *err)
{
	const struct writing *job = context;
	const struct stat_model *model = job->tour.model;
	struct worker *own = &job->workers[worker];

	STAT_FOR_VISITS(visit, &own->batch)
	{
		if (visit->from_backlog &&
		    stat_group_step(model, visit->states, stat_engine_of(model)->derive, err) < 0)
			return -1;
	}
	return job->in_turn ? 0 : write_batch(job, own, err);
}

static int
give_batch(void *context, int worker, struct error *err)
{
	const struct writing *job = context;
	struct worker *own = &job->workers[worker];

	if (job->in_turn && write_batch(job, own, err) < 0)
		return -1;
	return stat_output_flush(&own->table, err);
}

static int
write_totals(const struct writing *job, struct stat_output *table, struct error *err)
{
	const struct stat_context *context = &job->tour.model->context;

	for (size_t i = 0; job->product->gather != NULL && i < context->spec.request_count; i++) {
		const struct stat_request *request = &context->spec.requests[i];
		const struct stat_state all = {context, request, request->columns.count,
		                               .own = job->totals + i * job->product->totals_size};

		if (job->product->write(&all, table, err) < 0)
			return -1;
	}
	return stat_output_flush(table, err);
}

static int
write_rows(struct writing *job, struct result *result, int threads, struct error *err)
{
	static const struct conveyor steps = {take_batch, derive_batch, give_batch};
	struct stat_output *first = &job->workers->table;

	for (int i = 0; i < threads; i++) {
		job->workers[i].table = STAT_OUTPUT(result);
		job->workers[i].table.in_turn = job->in_turn;
	}
	if (write_header(&job->tour.model->context.spec, job->product, first, err) < 0 ||
	    stat_output_flush(first, err) < 0 || threads_convey(threads, &steps, job, err) < 0)
		return -1;
	return write_totals(job, first, err);
}

int
stat_model_write(struct stat_model *model, const struct stat_product *product, const char *path,
                 int threads, struct error *err)
{
	/* A state that can spill may have more rows than fit in memory. */
	struct writing job = {{model},
	                      product,
	                      .in_turn = model->backlog == NULL || product->gather != NULL ||
	                                 stat_engine_of(model)->spill != NULL};
	struct result *result = NULL;

	threads = model->backlog == NULL ? 1 : threads;
	const bool ready =
		(job.workers = memory_zeros((size_t)threads, sizeof *job.workers, err)) != NULL &&
		(job.totals = memory_zeros(model->context.spec.request_count * product->totals_size,
	                                   1, err)) != NULL &&
		(result = result_open(path, NULL, err)) != NULL;
	const int status = ready ? write_rows(&job, result, threads, err) : -1;
	for (int i = 0; job.workers != NULL && i < threads; i++) {
		stat_batch_free(model, &job.workers[i].batch);
		buffer_free(&job.workers[i].table.rows);
	}
	free(job.workers);
	free(job.totals);
	free(job.tour.order);
	return result_close(result, status, err);
}
