#include "ndb/query/catalog.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"

struct loading {
	struct ndb_catalog *catalog;
	const char *source;
};

static int
add_file(struct ndb_catalog *catalog, struct ndb_file *file, struct error *err)
{
	struct ndb_file_page listed = {.file = file};
	int status;

	file->number = BUFFER_COUNT(&catalog->files, struct ndb_file *);
	buffer_append(&catalog->files, &file, sizeof file);
	if (catalog->files.failed) {
		free(file);
		return error_memory(err);
	}
	catalog->bound = int_max(catalog->bound, ndb_entry_bound(&file->record.entry));
	while ((status = ndb_record_page(&file->record, &listed.page, err)) > 0)
		buffer_append(&catalog->pages, &listed, sizeof listed);
	return status < 0 ? -1 : buffer_check(&catalog->pages, err);
}

static int
receive(void *context, const char *path, const void *record, size_t size, struct error *err)
{
	const struct loading *loading = context;
	struct ndb_file *file = memory_zeros(1, sizeof *file + size + strlen(path) + 1, err);

	if (file == NULL)
		return -1;
	if (size > 0)
		memcpy(file->bytes, record, size);
	const char *kept_path = strcpy(file->bytes + size, path);
	const int status = ndb_record_open(&file->record, kept_path, file->bytes, size, err);

	if (status == 0 &&
	    (loading->source == NULL || strcmp(loading->source, file->record.entry.source) == 0))
		return add_file(loading->catalog, file, err);
	if (status == 0)
		snprintf(loading->catalog->other_source, NDB_SOURCE_MAX, "%s",
		         file->record.entry.source);
	free(file);
	return status;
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
                 size_t count, const char *source, struct error *err)
{
	struct loading loading = {catalog, source};

	ndb_catalog_free(catalog);
	if (count == 0)
		return 0;
	qsort(ranges, count, sizeof *ranges, compare_ranges);
	if (ndb_store_fetch(store, ranges, count, receive, &loading, err) < 0)
		return -1;
	order_pages(BUFFER_ITEMS(&catalog->pages, struct ndb_file_page),
	            BUFFER_COUNT(&catalog->pages, struct ndb_file_page));
	if (catalog->files.size == 0 && catalog->other_source[0] != '\0')
		report_note("found no frames of source '%s', but some of %s", source,
		            catalog->other_source);
	return 0;
}

void
ndb_catalog_free(struct ndb_catalog *catalog)
{
	for (size_t i = 0; i < BUFFER_COUNT(&catalog->files, struct ndb_file *); i++)
		free(BUFFER_ITEMS(&catalog->files, struct ndb_file *)[i]);
	buffer_free(&catalog->files);
	buffer_free(&catalog->pages);
	*catalog = (struct ndb_catalog){0};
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
