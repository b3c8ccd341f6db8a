/*
 * A label in a key ends with the byte 0; its own bytes 0 and 1 are written as 1 1 and 1 2.  Pairs
 * are counted as (y, x), so the total of each y can be found in one pass.  They are then sorted
 * again as (x, y, that total), with a rank before each label that puts numbers in order.
 */
#include "stat/engines/contingency/cells.h"

#include <math.h>

#include "stat/math/sort.h"

enum { RANK_BYTES = 10, WORD_RANK = 0xff, ENTRY_BYTES = 96, WORTH_SPILLING = 1 << 16 };

static void
put_label(struct buffer *key, struct table_text label)
{
	char *room = buffer_reserve(key, 2 * label.size + 1);

	if (room == NULL)
		return;
	for (size_t i = 0; i < label.size; i++) {
		const bool escaped = (unsigned char)label.bytes[i] < 2;

		*room = 1;
		room += escaped;
		*room++ = (char)(label.bytes[i] + escaped);
	}
	*room++ = '\0';
	key->size = (size_t)(room - key->data);
}

/* Read the label at *key into `room`, which is large enough, and move both past it. */
static struct table_text
take_label(const char **key, char **room)
{
	const char *start = *room;

	for (; **key != '\0'; ++*key)
		*(*room)++ = **key == 1 ? (char)(*++*key - 1) : **key;
	++*key;
	return (struct table_text){start, (size_t)(*room - start)};
}

static void
put_ranked(struct buffer *key, struct table_text label)
{
	const double value = stat_natural_value(label);

	if (value == INFINITY)
		buffer_char(key, (char)WORD_RANK);
	for (int i = RANK_BYTES - 1; value != INFINITY && i >= 0; i--)
		buffer_char(key, (char)(0x80 | sort_key(value) >> 7 * i));
	put_label(key, label);
}

static struct table_text
take_ranked(const char **key, char **room)
{
	*key += (unsigned char)**key == WORD_RANK ? 1 : RANK_BYTES;
	return take_label(key, room);
}

int
stat_cells_key(struct buffer *key, struct table_text x, struct table_text y, struct error *err)
{
	key->size = 0;
	put_label(key, y);
	put_label(key, x);
	return buffer_check(key, err);
}

/* A pass over a histogram that knows the total of the keys that share their first label. */
struct pass {
	struct histogram_cursor at, ahead;
	int64_t total, end; /* the rank of the last of those keys */
	bool starts;        /* this is the first of them */
	struct buffer labels;
};

static int
next_key(struct pass *pass, struct error *err)
{
	int status = stat_histogram_next(&pass->at, err);

	if (status <= 0)
		return status;
	if (buffer_array(&pass->labels, pass->at.bin.text.size, 1) == NULL)
		return error_memory(err);
	const int64_t start = pass->end;
	pass->starts = pass->at.rank > start;
	if (!pass->starts)
		return 1;
	if (pass->ahead.rank == 0)
		status = stat_histogram_next(&pass->ahead, err);
	while (status > 0 && strcmp(pass->ahead.bin.text.bytes, pass->at.bin.text.bytes) == 0) {
		pass->end = pass->ahead.rank;
		status = stat_histogram_next(&pass->ahead, err);
	}
	pass->total = pass->end - start;
	return status < 0 ? -1 : 1;
}

typedef struct cell cell_reader(const struct pass *pass, const char *key, char *room);

static int
visit_keys(const struct histogram *histogram, cell_reader *read, cell_visitor *visit, void *context,
           struct error *err)
{
	struct pass pass = {0};
	int status = stat_histogram_open(&pass.at, histogram, err);

	if (status == 0)
		status = stat_histogram_open(&pass.ahead, histogram, err);
	while (status == 0 && (status = next_key(&pass, err)) > 0) {
		const struct cell cell = read(&pass, pass.at.bin.text.bytes, pass.labels.data);

		status = visit(context, &cell, err);
	}
	stat_histogram_close(&pass.at);
	stat_histogram_close(&pass.ahead);
	buffer_free(&pass.labels);
	return status;
}

static struct cell
read_counted(const struct pass *pass, const char *key, char *room)
{
	const struct table_text y = take_label(&key, &room), x = take_label(&key, &room);

	return (struct cell){x, y, pass->at.bin.count, .in_y = pass->total};
}

static struct cell
read_ordered(const struct pass *pass, const char *key, char *room)
{
	const struct table_text x = take_ranked(&key, &room), y = take_ranked(&key, &room);
	struct cell cell = {
		x, y, pass->at.bin.count, pass->total, 0, pass->starts, pass->at.rank == pass->end};

	memcpy(&cell.in_y, key, sizeof cell.in_y);
	return cell;
}

static struct cell
read_y(const struct pass *pass, const char *key, char *room)
{
	return (struct cell){.y = take_ranked(&key, &room), .in_y = pass->total};
}

int
stat_cells_visit_counted(const struct histogram *counted, cell_visitor *visit, void *context,
                         struct error *err)
{
	return visit_keys(counted, read_counted, visit, context, err);
}

int
stat_cells_visit(const struct ordered_cells *ordered, cell_visitor *visit, void *context,
                 struct error *err)
{
	return visit_keys(&ordered->cells, read_ordered, visit, context, err);
}

int
stat_cells_visit_ys(const struct ordered_cells *ordered, cell_visitor *visit, void *context,
                    struct error *err)
{
	return visit_keys(&ordered->ys, read_y, visit, context, err);
}

struct ordering {
	struct ordered_cells *ordered;
	struct buffer key;
	int64_t left; /* rows of the current y that are still to come */
	size_t held;  /* bytes since the last spill */
};

static int
count_key(struct ordering *job, struct histogram *histogram, int64_t count, struct error *err)
{
	const struct bin bin = {0, {job->key.data, job->key.size}, count};

	job->held += job->key.size + ENTRY_BYTES;
	job->key.size = 0;
	return job->key.failed ? error_memory(err) : stat_histogram_count(histogram, &bin, err);
}

static int
spill_both(struct ordering *job, struct error *err)
{
	job->held = 0;
	return stat_histogram_spill(&job->ordered->cells, err) < 0
	               ? -1
	               : stat_histogram_spill(&job->ordered->ys, err);
}

static int
order_cell(void *context, const struct cell *cell, struct error *err)
{
	struct ordering *job = context;
	struct ordered_cells *ordered = job->ordered;

	if (job->left == 0) {
		job->left = cell->in_y;
		ordered->y_count++;
		put_ranked(&job->key, cell->y);
		if (count_key(job, &ordered->ys, cell->in_y, err) < 0)
			return -1;
	}
	job->left -= cell->count;
	put_ranked(&job->key, cell->x);
	put_ranked(&job->key, cell->y);
	buffer_append(&job->key, &cell->in_y, sizeof cell->in_y);
	if (count_key(job, &ordered->cells, cell->count, err) < 0)
		return -1;
	return job->held > ordered->cells.store->limit / 2 ? spill_both(job, err) : 0;
}

int
stat_cells_order(const struct histogram *counted, struct ordered_cells *ordered, struct error *err)
{
	struct stat_store *store = counted->store;
	struct ordering job = {.ordered = ordered};

	ordered->cells = ordered->ys = (struct histogram){.strings = true, .store = store};
	const int status = stat_cells_visit_counted(counted, order_cell, &job, err);
	buffer_free(&job.key);
	if (status < 0 || stat_histogram_settle(&ordered->cells, err) < 0 ||
	    stat_histogram_settle(&ordered->ys, err) < 0)
		return -1;
	return store->held > store->limit && job.held > WORTH_SPILLING ? spill_both(&job, err) : 0;
}

void
stat_cells_free(struct ordered_cells *ordered)
{
	stat_histogram_free(&ordered->cells);
	stat_histogram_free(&ordered->ys);
}
