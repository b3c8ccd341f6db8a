#include "ndb/index/known.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { HEAD, SIZE, TAIL, FINGERPRINT, KEY_PARTS };

struct item {
	int64_t key[KEY_PARTS];
	struct ndb_record *record;
};

bool
ndb_has_vanished(const char *path)
{
	return access(path, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

static int
compare_keys(const int64_t *a, const int64_t *b)
{
	for (int i = 0; i < KEY_PARTS; i++)
		if (a[i] != b[i])
			return a[i] < b[i] ? -1 : 1;
	return 0;
}

static int
compare_items(const void *left, const void *right)
{
	const struct item *a = left, *b = right;
	const int order = compare_keys(a->key, b->key);

	return order != 0 ? order : strcmp(a->record->entry.path, b->record->entry.path);
}

/* A damaged record is left out: its file is repaired by being indexed again. */
static int
receive(void *context, const char *path, const void *bytes, size_t size, struct error *err)
{
	struct buffer *files = context;
	struct ndb_record *record = ndb_record_copy(sizeof *record, path, bytes, size, err);

	if (record == NULL)
		return 0;
	const struct ndb_facts *facts = &record->entry.facts;
	const struct item item = {{facts->head, facts->size, facts->tail, facts->fingerprint},
	                          record};

	buffer_append(files, &item, sizeof item);
	if (files->failed)
		free(record);
	return buffer_check(files, err);
}

int
ndb_known_load(struct ndb_known *known, struct ndb_store *store, struct error *err)
{
	if (known->loaded)
		return 0;
	if (ndb_store_fetch(store, &NDB_ALL_TIME, 1, receive, &known->files, err) < 0)
		return -1;
	if (known->files.size > 0)
		qsort(known->files.data, BUFFER_COUNT(&known->files, struct item),
		      sizeof(struct item), compare_items);
	known->loaded = true;
	return 0;
}

void
ndb_known_free(struct ndb_known *known)
{
	for (size_t i = 0; i < BUFFER_COUNT(&known->files, struct item); i++)
		free(BUFFER_ITEMS(&known->files, struct item)[i].record);
	buffer_free(&known->files);
}

/* The place of the first item whose key is not below this one. */
static size_t
place_of(const struct ndb_known *known, const int64_t key[KEY_PARTS])
{
	size_t low = 0, high = BUFFER_COUNT(&known->files, struct item);

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (compare_keys(BUFFER_ITEMS(&known->files, struct item)[middle].key, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Try the items of this head and of at least this size, with one read for each size and tail. */
static const struct ndb_record *
find_among(const struct ndb_known *known, struct ndb_recording *file, int64_t head, int64_t least)
{
	const struct item *items = BUFFER_ITEMS(&known->files, struct item);
	const size_t end = place_of(known, (int64_t[KEY_PARTS]){head, file->size + 1});
	const struct ndb_record *found = NULL;

	for (size_t at = place_of(known, (int64_t[KEY_PARTS]){head, least}); at < end;) {
		const int64_t size = items[at].key[SIZE], tail = items[at].key[TAIL];
		const int64_t key[KEY_PARTS] = {head, size, tail,
		                                ndb_recording_fingerprint(file, size, tail)};

		for (size_t i = place_of(known, key);
		     i < end && compare_keys(items[i].key, key) == 0; i++) {
			found = items[i].record;
			if (ndb_has_vanished(found->entry.path))
				return found;
		}
		at = size_max(at + 1, place_of(known, (int64_t[KEY_PARTS]){head, size, tail + 1}));
	}
	return found;
}

const struct ndb_record *
ndb_known_find(const struct ndb_known *known, struct ndb_recording *file)
{
	if (known->files.size == 0)
		return NULL;
	const struct ndb_record *found = find_among(known, file, ndb_recording_head(file), 1);

	return found != NULL ? found : find_among(known, file, 0, file->size); /* of version 1 */
}
