#include "ndb/query/catalog.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/report.h"
#include "ndb/format/recording.h"

/* Within a file only DRX changes its period, and that stays below this. */
#define PERIOD_CHANGE_MAX (2 * NDB_SECOND)

struct loading {
	struct ndb_catalog *catalog;
	struct ndb_omissions omissions;
	int64_t selected, outdated;
};

static int
receive(void *context, const char *path, const void *record, size_t size, struct error *err)
{
	struct loading *loading = context;
	struct ndb_catalog *catalog = loading->catalog;
	struct ndb_file *file = ndb_record_copy(sizeof *file, path, record, size, err);

	if (file == NULL)
		return -1;
	const enum ndb_mismatch mismatch =
		ndb_selection_test(catalog->selection, &file->record.entry, &loading->omissions);
	const bool kept = mismatch == NDB_SELECTED ||
	                  (catalog->keeps_other_targets && mismatch >= NDB_OTHER_TARGET);

	file->number = BUFFER_COUNT(&catalog->files, struct ndb_file *);
	file->selected = mismatch == NDB_SELECTED;
	file->other_tuning =
		ndb_selection_other_tuning(catalog->selection, &file->record.entry.facts);
	loading->selected += file->selected;
	loading->outdated += file->selected && ndb_record_is_outdated(&file->record);
	if (kept)
		buffer_append(&catalog->files, &file, sizeof file);
	if (!kept || catalog->files.failed)
		free(file);
	return buffer_check(&catalog->files, err);
}

/* 0 for copies: files of one source that have the same size, fingerprint and runs. */
static int
compare_content(const void *left, const void *right)
{
	const struct ndb_record *a = &(*(struct ndb_file *const *)left)->record,
				*b = &(*(struct ndb_file *const *)right)->record;
	const int64_t ours[] = {a->model.start, a->entry.facts.fingerprint, a->entry.facts.size,
	                        a->end - a->at};
	const int64_t theirs[] = {b->model.start, b->entry.facts.fingerprint, b->entry.facts.size,
	                          b->end - b->at};

	for (size_t i = 0; i < COUNT_OF(ours); i++)
		if (ours[i] != theirs[i])
			return ours[i] < theirs[i] ? -1 : 1;
	int order = strcmp(a->entry.source, b->entry.source);

	if (order == 0)
		order = memcmp(&a->model, &b->model, sizeof a->model);
	return order != 0 ? order : memcmp(a->at, b->at, (size_t)(a->end - a->at));
}

static int
compare_paths(const void *left, const void *right)
{
	return strcmp((*(struct ndb_file *const *)left)->record.entry.path,
	              (*(struct ndb_file *const *)right)->record.entry.path);
}

/* Of files with equal content, use the first by path among those that are in the best state. */
static void
choose_copy(struct ndb_file **files, size_t count)
{
	enum ndb_presence best = NDB_ABSENT;

	qsort(files, count, sizeof *files, compare_paths);
	struct ndb_file *used = files[0];
	for (size_t i = 0; i < count && best != NDB_UNTOUCHED; i++) {
		const enum ndb_presence presence = ndb_entry_presence(&files[i]->record.entry);

		if (presence > best) {
			best = presence;
			used = files[i];
		}
	}
	for (size_t i = count; i-- > 0;)
		if (files[i] != used) {
			files[i]->copy_of = used;
			files[i]->next_copy = used->next_copy;
			used->next_copy = files[i];
		}
}

static int
add_pages(struct ndb_catalog *catalog, const struct ndb_file *file, struct error *err)
{
	struct ndb_file_page listed = {.file = file};
	struct ndb_record rest = file->record;
	int status;

	catalog->bound = int_max(catalog->bound, ndb_entry_bound(&rest.entry));
	catalog->longest =
		int_max(catalog->longest, 2 * ndb_half_period(&rest.model) + PERIOD_CHANGE_MAX);
	while ((status = ndb_record_page(&rest, &listed.page, err)) > 0)
		buffer_append(&catalog->pages, &listed, sizeof listed);
	return status < 0 ? -1 : buffer_check(&catalog->pages, err);
}

static int
add_files(struct ndb_catalog *catalog, struct error *err)
{
	struct ndb_file **files = BUFFER_ITEMS(&catalog->files, struct ndb_file *);
	const size_t count = BUFFER_COUNT(&catalog->files, struct ndb_file *);

	if (count > 0)
		qsort(files, count, sizeof *files, compare_content);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (++end < count && compare_content(&files[first], &files[end]) == 0)
			;
		if (end - first > 1)
			choose_copy(files + first, end - first);
	}
	for (size_t i = 0; i < count; i++)
		if (files[i]->copy_of == NULL && add_pages(catalog, files[i], err) < 0)
			return -1;
	return 0;
}

static int
compare_ranges(const void *left, const void *right)
{
	const struct ndb_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static int
compare_pages(const void *left, const void *right)
{
	const struct ndb_file_page *a = left, *b = right;

	return (a->page.first > b->page.first) - (a->page.first < b->page.first);
}

static void
order_pages(struct ndb_file_page *pages, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (compare_pages(&pages[i - 1], &pages[i]) > 0) { /* seldom, with one source */
			qsort(pages, count, sizeof *pages, compare_pages);
			break;
		}
	for (size_t i = 0; i < count; i++)
		pages[i].reach = int_max(pages[i].page.last, i > 0 ? pages[i - 1].reach : 0);
}

int
ndb_catalog_load(struct ndb_catalog *catalog, struct ndb_store *store, struct ndb_range *ranges,
                 size_t count, struct error *err)
{
	struct loading loading = {.catalog = catalog};

	ndb_catalog_free(catalog);
	if (count == 0)
		return 0;
	qsort(ranges, count, sizeof *ranges, compare_ranges);
	if (ndb_store_fetch(store, ranges, count, receive, &loading, err) < 0 ||
	    add_files(catalog, err) < 0)
		return -1;
	order_pages(BUFFER_ITEMS(&catalog->pages, struct ndb_file_page),
	            BUFFER_COUNT(&catalog->pages, struct ndb_file_page));
	ndb_omissions_report(&loading.omissions, catalog->selection, loading.selected > 0);
	if (loading.outdated > 0 && !catalog->has_reported)
		report_warning("%" PRId64
		               " files were indexed by an earlier release, which could miss fill "
		               "or give wrong GUPPI times; run ndb-index on them again",
		               loading.outdated);
	catalog->has_reported |= loading.outdated > 0;
	return 0;
}

void
ndb_catalog_free(struct ndb_catalog *catalog)
{
	for (size_t i = 0; i < BUFFER_COUNT(&catalog->files, struct ndb_file *); i++)
		free(BUFFER_ITEMS(&catalog->files, struct ndb_file *)[i]);
	buffer_free(&catalog->files);
	buffer_free(&catalog->pages);
	catalog->bound = catalog->longest = 0;
}

size_t
ndb_catalog_find(const struct ndb_catalog *catalog, int64_t time)
{
	const struct ndb_file_page *pages = BUFFER_ITEMS(&catalog->pages, struct ndb_file_page);
	size_t low = 0, high = BUFFER_COUNT(&catalog->pages, struct ndb_file_page);

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (pages[middle].reach < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
