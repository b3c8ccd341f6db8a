#include "ndb/query/cursor.h"

#include "base/heap.h"

static bool
precedes_at_same_time(const struct ndb_frame *a, const struct ndb_frame *b)
{
	const struct ndb_entry *left = &a->file->record.entry, *right = &b->file->record.entry;
	const int sources = left == right ? 0 : strcmp(left->source, right->source);

	if (sources != 0)
		return sources < 0;
	if (a->alone.thread != b->alone.thread)
		return a->alone.thread < b->alone.thread;
	return left == right ? a->alone.offset < b->alone.offset
	                     : strcmp(left->path, right->path) < 0;
}

static inline bool
precedes(const struct ndb_slice *a, const struct ndb_slice *b)
{
	if (a->frame.alone.start != b->frame.alone.start)
		return a->frame.alone.start < b->frame.alone.start;
	return precedes_at_same_time(&a->frame, &b->frame);
}

HEAP_DEFINE(slices, struct ndb_slice, precedes)

static int
push(struct ndb_cursor *cursor, const struct ndb_slice *slice, struct error *err)
{
	const size_t at = BUFFER_COUNT(&cursor->heap, struct ndb_slice);

	buffer_append(&cursor->heap, slice, sizeof *slice);
	if (buffer_check(&cursor->heap, err) < 0)
		return -1;
	slices_lift(BUFFER_ITEMS(&cursor->heap, struct ndb_slice), at);
	return 0;
}

/* Restore the order after the top has changed, or drop the top if it is `finished`. */
static void
reorder(struct ndb_cursor *cursor, bool finished)
{
	struct ndb_slice *heap = BUFFER_ITEMS(&cursor->heap, struct ndb_slice);
	const size_t count = BUFFER_COUNT(&cursor->heap, struct ndb_slice) - finished;

	cursor->heap.size = count * sizeof *heap;
	if (finished && count > 0)
		heap[0] = heap[count];
	slices_sink(heap, count, 0);
}

/* Move the slice to the first wanted frame from `index` on: 1, 0 if there is none, or -1. */
static int
advance(const struct ndb_cursor *cursor, struct ndb_slice *slice, int64_t index, struct error *err)
{
	const struct ndb_filter *filter = &cursor->filter;
	struct ndb_run *frame = &slice->frame.alone;

	for (; (index = ndb_run_seek(&slice->run, index, &filter->labels)) < slice->end; index++) {
		slice->index = index;
		*frame = ndb_run_frame(&slice->run, index);
		if (cursor->verifier == NULL)
			return 1;
		if (ndb_verify_stamp(cursor->verifier, slice->frame.file, frame, err) < 0)
			return -1;
		if ((filter->overlap ? ndb_run_end(frame) - 1 : frame->start) >=
		            filter->range.start &&
		    frame->start < filter->range.end)
			return 1;
	}
	return 0;
}

/* How long before the range a wanted frame may start. */
static int64_t
look_back(const struct ndb_cursor *cursor)
{
	return cursor->filter.overlap ? cursor->catalog->longest : 0;
}

static int
open_page(struct ndb_cursor *cursor, const struct ndb_file_page *listed, struct error *err)
{
	const struct ndb_filter *filter = &cursor->filter;
	const struct ndb_record *record = &listed->file->record;
	const int64_t margin = cursor->verifier != NULL ? ndb_entry_bound(&record->entry) : 0;
	const struct ndb_range range = {filter->range.start - margin, filter->range.end + margin};
	struct ndb_run runs[NDB_PAGE_RUNS];

	if (listed->page.last < range.start - look_back(cursor))
		return 0;
	int status = ndb_page_runs(record, &listed->page, range.end, runs, err);
	for (int i = 0, count = status; i < count && status >= 0; i++) {
		if (!ndb_choice_has(&filter->threads, runs[i].thread) ||
		    (listed->file->other_tuning != 0 &&
		     runs[i].band == listed->file->other_tuning) ||
		    (filter->overlap ? ndb_run_end(&runs[i]) - 1 : ndb_run_last(&runs[i])) <
		            range.start)
			continue;
		struct ndb_slice slice = {.frame.file = listed->file,
		                          .end = ndb_run_index(&runs[i], range.end),
		                          .run = runs[i]};
		const int64_t first =
			filter->overlap ? int_max(ndb_run_index(&runs[i], range.start + 1) - 1, 0)
					: ndb_run_index(&runs[i], range.start);

		status = advance(cursor, &slice, first, err);
		if (status > 0)
			status = push(cursor, &slice, err);
	}
	return status;
}

/* Open pages until the heap's top is the next frame: 1, 0 at the end, or -1. */
static inline int
fill(struct ndb_cursor *cursor, struct error *err)
{
	const struct buffer *pages = &cursor->catalog->pages;
	const int64_t margin = cursor->verifier != NULL ? cursor->catalog->bound : 0;

	for (; cursor->next_page < BUFFER_COUNT(pages, struct ndb_file_page); cursor->next_page++) {
		const struct ndb_file_page *next =
			BUFFER_ITEMS(pages, struct ndb_file_page) + cursor->next_page;
		const int64_t horizon =
			cursor->heap.size > 0
				? BUFFER_ITEMS(&cursor->heap, struct ndb_slice)->frame.alone.start
				: cursor->filter.range.end - 1;

		if (next->page.first - margin > horizon)
			break;
		if (open_page(cursor, next, err) < 0)
			return -1;
	}
	return cursor->heap.size > 0;
}

void
ndb_cursor_start(struct ndb_cursor *cursor, const struct ndb_catalog *catalog,
                 const struct ndb_filter *filter, struct ndb_verifier *verifier)
{
	const int64_t margin = verifier != NULL ? catalog->bound : 0;

	cursor->catalog = catalog;
	cursor->filter = *filter;
	cursor->filter.overlap &= filter->range.start < filter->range.end;
	cursor->verifier = verifier;
	cursor->next_page =
		ndb_catalog_find(catalog, filter->range.start - margin - look_back(cursor));
	cursor->heap.size = 0;
}

/* Move the top slice on to `index`; 1 or -1. */
static int
consume(struct ndb_cursor *cursor, int64_t index, struct error *err)
{
	const int status =
		advance(cursor, BUFFER_ITEMS(&cursor->heap, struct ndb_slice), index, err);

	reorder(cursor, status <= 0);
	return status < 0 ? -1 : 1;
}

int
ndb_cursor_next(struct ndb_cursor *cursor, struct ndb_frame *frame, struct error *err)
{
	const int status = fill(cursor, err);

	if (status <= 0)
		return status;
	const struct ndb_slice *top = BUFFER_ITEMS(&cursor->heap, struct ndb_slice);

	*frame = top->frame;
	return consume(cursor, top->index + 1, err);
}

/* The earliest time of any frame that is not in the top slice. */
static int64_t
next_other_time(const struct ndb_cursor *cursor)
{
	const struct ndb_slice *heap = BUFFER_ITEMS(&cursor->heap, struct ndb_slice);
	const struct buffer *pages = &cursor->catalog->pages;
	int64_t time = NDB_TIME_END;

	if (cursor->next_page < BUFFER_COUNT(pages, struct ndb_file_page))
		time = BUFFER_ITEMS(pages, struct ndb_file_page)[cursor->next_page].page.first;
	for (size_t i = 1; i <= 2 && i < BUFFER_COUNT(&cursor->heap, struct ndb_slice); i++)
		time = int_min(time, heap[i].frame.alone.start);
	return time;
}

int
ndb_cursor_next_stretch(struct ndb_cursor *cursor, struct ndb_slice *slice, struct error *err)
{
	const struct ndb_filter *filter = &cursor->filter;
	const int status = fill(cursor, err);

	if (status <= 0)
		return status;
	*slice = *BUFFER_ITEMS(&cursor->heap, struct ndb_slice);
	const bool skips = slice->run.bands > 0 && !ndb_labels_are_open(&filter->labels);
	const int64_t end = skips || cursor->verifier != NULL
	                            ? 0
	                            : ndb_run_index(&slice->run, next_other_time(cursor));

	slice->end = int_min(int_max(end, slice->index + 1), slice->end);
	return consume(cursor, slice->end, err);
}

int
ndb_cursor_next_run(struct ndb_cursor *cursor, struct ndb_slice *slice, struct error *err)
{
	const int status = fill(cursor, err);

	if (status > 0) {
		*slice = *BUFFER_ITEMS(&cursor->heap, struct ndb_slice);
		reorder(cursor, true);
	}
	return status;
}

void
ndb_cursor_free(struct ndb_cursor *cursor)
{
	buffer_free(&cursor->heap);
}
