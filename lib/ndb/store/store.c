#include "ndb/store/store.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "ndb/store/backend.h"

/*
 * Files are found by slot: a tier by how long they last, then when they start, in
 * ticks of about a second.  A tier bounds how far back a search of it must reach,
 * so that one long file does not slow the search among a million short ones.
 */
enum { TICK_BITS = 30, TIER_SHIFT = 33, TIERS = 8, TIER_0_TICKS = 64, TIER_STEP_BITS = 4 };

struct ndb_store {
	const char *name;
	const struct ndb_backend *backend;
	void *state;
	struct buffer scratch;
};

static int64_t
tier_ticks(int64_t tier)
{
	return (int64_t)TIER_0_TICKS << TIER_STEP_BITS * tier;
}

static int64_t
slot_of(struct ndb_range range)
{
	const int64_t first = range.start >> TICK_BITS, last = (range.end - 1) >> TICK_BITS;
	int64_t tier = 0;

	while (last - first > tier_ticks(tier))
		tier++;
	return tier << TIER_SHIFT | first;
}

static void
add_slots(struct buffer *slots, int64_t tier, const struct ndb_range *ranges, size_t count)
{
	const int64_t base = tier << TIER_SHIFT;
	struct ndb_slots *open = NULL;

	for (const struct ndb_range *range = ranges; range < ranges + count; range++) {
		const struct ndb_slots next = {
			base + int_max((range->start >> TICK_BITS) - tier_ticks(tier), 0),
			base + ((range->end - 1) >> TICK_BITS)};

		if (open != NULL && next.first <= open->last + 1)
			open->last = int_max(open->last, next.last);
		else if ((open = buffer_extend(slots, sizeof next)) != NULL)
			*open = next;
	}
}

static int
add_location(const struct ndb_store *store, int status, struct error *err)
{
	return status < 0 ? error_at(err, "%s", store->name) : status;
}

int
ndb_check_version(int64_t version, struct error *err)
{
	if (version >= 1 && version <= NDB_VERSION)
		return 0;
	return error_set(err,
	                 "the index has version %" PRId64 ", and this release reads up to %d; use "
	                 "a later Sluice",
	                 version, NDB_VERSION);
}

bool
ndb_store_is_file(const char *name)
{
	return strncmp(name + strspn(name, "abcdefghijklmnopqrstuvwxyz"), "://", 3) != 0;
}

struct ndb_store *
ndb_store_open(const char *name, enum ndb_access access, struct error *err)
{
	if (!ndb_store_is_file(name) && strchr(name, '@') != NULL) {
		error_fill(
			err, ERROR_MISUSE,
			"other users can see a password in --db; put it in $SLUICE_REDIS_PASSWORD");
		return NULL;
	}
	struct ndb_store *store = memory_zeros(1, sizeof *store, err);

	if (store == NULL)
		return NULL;
	store->name = name;
	store->backend = ndb_store_is_file(name) ? &ndb_sqlite : &ndb_redis;
	store->state = memory_zeros(1, store->backend->state_size, err);
	if (store->state == NULL ||
	    add_location(store, store->backend->open(store->state, name, access, err), err) < 0) {
		ndb_store_close(store);
		return NULL;
	}
	return store;
}

void
ndb_store_close(struct ndb_store *store)
{
	if (store == NULL)
		return;
	if (store->state != NULL)
		store->backend->close(store->state);
	buffer_free(&store->scratch);
	free(store->state);
	free(store);
}

int
ndb_store_get(struct ndb_store *store, const char *path, struct buffer *record, struct error *err)
{
	record->size = 0;
	const int status = store->backend->get(store->state, path, record, err);

	return buffer_check(record, err) < 0 ? -1 : add_location(store, status, err);
}

int
ndb_store_put(struct ndb_store *store, const struct ndb_entry *entry, const struct buffer *runs,
              struct error *err)
{
	const struct ndb_stored file = {entry, runs, &store->scratch,
	                                slot_of(ndb_runs_range(runs))};

	if (ndb_record_pack(entry, runs, &store->scratch, err) < 0)
		return -1;
	return add_location(store, store->backend->put(store->state, &file, err), err);
}

int
ndb_store_remove(struct ndb_store *store, const char *path, struct error *err)
{
	return add_location(store, store->backend->remove(store->state, path, err), err);
}

int
ndb_store_list(struct ndb_store *store, const char *folder, struct buffer *paths, struct error *err)
{
	struct buffer *end = &store->scratch;

	end->size = 0;
	buffer_printf(end, "%.*s%c", (int)strlen(folder) - 1, folder, '/' + 1);
	const int status =
		store->backend->list(store->state, folder, buffer_string(end), paths, err);

	if (buffer_check(end, err) < 0 || buffer_check(paths, err) < 0)
		return -1;
	return add_location(store, status, err);
}

int
ndb_store_fetch(struct ndb_store *store, const struct ndb_range *ranges, size_t count,
                ndb_receiver *receive, void *context, struct error *err)
{
	struct buffer *slots = &store->scratch;

	slots->size = 0;
	for (int64_t tier = 0; tier < TIERS; tier++)
		add_slots(slots, tier, ranges, count);
	if (buffer_check(slots, err) < 0)
		return -1;
	return add_location(
		store,
		store->backend->fetch(store->state, BUFFER_ITEMS(slots, struct ndb_slots),
	                              BUFFER_COUNT(slots, struct ndb_slots), receive, context, err),
		err);
}
