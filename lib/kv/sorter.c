#include "kv/sorter.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/heap.h"
#include "base/memory.h"
#include "base/scratch.h"

enum {
	CHUNK_BYTES_MAX = 16 << 20,
	FILE_STEP_MIN = 16 << 10,
	FILE_STEP_MAX = 512 << 10,
	FAN_IN_MIN = 8,
	PREFETCH_BYTES = 2 << 10,
	MERGE_SHARE = 8 /* the merge's buffers get this fraction of the memory */
};

/* An item as it lies in memory and on disk. */
struct stored {
	uint64_t rank;
	uint32_t size, name_size;
	char bytes[];
} __attribute__((packed));

struct entry {
	uint64_t rank;
	const struct stored *item;
};

struct chunk {
	char *bytes;
	size_t size;
};

/* A sorted stretch of the file, with the window through which it is merged. */
struct run {
	uint64_t offset, end;
	bool in_memory; /* instead, the items that were never spilled */
	struct buffer window;
	size_t at;
	const struct stored *item; /* NULL after the last */
};

struct merge {
	struct buffer heap; /* of struct run *, least item first */
	size_t step;
	bool started;
};

struct sorter {
	size_t memory;
	struct buffer chunks; /* of struct chunk */
	size_t chunks_used, chunk_filled, bytes_held;
	struct buffer entries, spare; /* of struct entry */
	size_t entries_given;
	bool named;

	struct scratch file;
	uint64_t file_size;    /* with what is pending */
	struct buffer pending; /* on its way to the file */
	struct buffer runs;    /* of struct run */

	bool merging;
	struct merge merge;
};

struct sorter *
sorter_create(size_t memory, struct error *err)
{
	struct sorter *sorter = memory_zeros(1, sizeof *sorter, err);

	if (sorter != NULL)
		sorter->memory = memory;
	return sorter;
}

void
sorter_free(struct sorter *sorter)
{
	if (sorter == NULL)
		return;
	for (size_t i = 0; i < BUFFER_COUNT(&sorter->chunks, struct chunk); i++)
		free(BUFFER_ITEMS(&sorter->chunks, struct chunk)[i].bytes);
	for (size_t i = 0; i < BUFFER_COUNT(&sorter->runs, struct run); i++)
		buffer_free(&BUFFER_ITEMS(&sorter->runs, struct run)[i].window);
	scratch_close(&sorter->file);
	buffer_free(&sorter->chunks);
	buffer_free(&sorter->entries);
	buffer_free(&sorter->spare);
	buffer_free(&sorter->pending);
	buffer_free(&sorter->runs);
	buffer_free(&sorter->merge.heap);
	free(sorter);
}

static int
compare_items(const struct stored *a, const struct stored *b)
{
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	const int order = memcmp(a->bytes, b->bytes,
	                         a->name_size < b->name_size ? a->name_size : b->name_size);
	return order != 0 ? order : (a->name_size > b->name_size) - (a->name_size < b->name_size);
}

/* Unless some are `named`, the items themselves need not be fetched. */
static bool
comes_before(struct entry a, struct entry b, bool named)
{
	return a.rank != b.rank ? a.rank < b.rank : named && compare_items(a.item, b.item) < 0;
}

static void
merge_sort(struct entry *entries, struct entry *spare, size_t count, bool named)
{
	const size_t half = count / 2;

	if (count < 2)
		return;
	merge_sort(entries, spare, half, named);
	merge_sort(entries + half, spare, count - half, named);
	if (!comes_before(entries[half], entries[half - 1], named))
		return;
	memcpy(spare, entries, half * sizeof *spare);
	for (size_t left = 0, right = half; left < half;) {
		struct entry *to = &entries[left + right - half];

		*to = right < count && comes_before(entries[right], spare[left], named)
		              ? entries[right++]
		              : spare[left++];
	}
}

static int
sort_entries(struct sorter *sorter, struct error *err)
{
	const size_t count = BUFFER_COUNT(&sorter->entries, struct entry);
	struct entry *spare = buffer_array(&sorter->spare, count / 2, sizeof *spare);

	if (spare == NULL)
		return error_memory(err);
	merge_sort(BUFFER_ITEMS(&sorter->entries, struct entry), spare, count, sorter->named);
	return 0;
}

static int
flush_file(struct sorter *sorter, struct error *err)
{
	const size_t size = sorter->pending.size;

	sorter->pending.size = 0;
	if (buffer_check(&sorter->pending, err) < 0)
		return -1;
	if (scratch_append(&sorter->file, sorter->pending.data, size, err) < 0)
		return error_at(err, "spilling past -S (TMPDIR chooses the disk)");
	return 0;
}

static int
write_item(struct sorter *sorter, const struct stored *item, struct error *err)
{
	buffer_append(&sorter->pending, item, sizeof *item + item->size);
	sorter->file_size += sizeof *item + item->size;
	return sorter->pending.size >= FILE_STEP_MAX ? flush_file(sorter, err) : 0;
}

static int
spill(struct sorter *sorter, struct error *err)
{
	struct run run = {.offset = sorter->file_size};

	if (sort_entries(sorter, err) < 0)
		return -1;
	for (size_t i = 0; i < BUFFER_COUNT(&sorter->entries, struct entry); i++)
		if (write_item(sorter, BUFFER_ITEMS(&sorter->entries, struct entry)[i].item, err) <
		    0)
			return -1;
	run.end = sorter->file_size;
	buffer_append(&sorter->runs, &run, sizeof run);
	sorter->entries.size = sorter->chunks_used = sorter->bytes_held = 0;
	return flush_file(sorter, err) < 0 ? -1 : buffer_check(&sorter->runs, err);
}

/* Items never move, so they live in chunks, which serve again after each spill. */
static struct stored *
allocate(struct sorter *sorter, size_t size, struct error *err)
{
	const size_t usual = size_clamp(sorter->memory / 16, 4096, CHUNK_BYTES_MAX);
	struct chunk *chunks = BUFFER_ITEMS(&sorter->chunks, struct chunk);

	if (sorter->chunks_used == 0 ||
	    size > chunks[sorter->chunks_used - 1].size - sorter->chunk_filled) {
		if (sorter->chunks_used == BUFFER_COUNT(&sorter->chunks, struct chunk))
			buffer_append(&sorter->chunks, &(struct chunk){0}, sizeof(struct chunk));
		if (buffer_check(&sorter->chunks, err) < 0)
			return NULL;
		chunks = BUFFER_ITEMS(&sorter->chunks, struct chunk);
		struct chunk *next = &chunks[sorter->chunks_used];
		const size_t wanted = size > usual ? size : usual;
		if (next->size != wanted) {
			free(next->bytes);
			*next = (struct chunk){memory_aligned(wanted, err), wanted};
			if (next->bytes == NULL)
				return NULL;
		}
		sorter->chunks_used++;
		sorter->chunk_filled = 0;
		sorter->bytes_held += wanted;
	}
	sorter->chunk_filled += size;
	return (struct stored *)(chunks[sorter->chunks_used - 1].bytes + sorter->chunk_filled -
	                         size);
}

int
sorter_add(struct sorter *sorter, struct sorter_item item, struct error *err)
{
	const size_t size = sizeof(struct stored) + item.size;
	const size_t needed = sorter->bytes_held + 2 * sorter->entries.size + size;

	if (needed > sorter->memory - sorter->memory / MERGE_SHARE && sorter->entries.size > 0 &&
	    spill(sorter, err) < 0)
		return -1;
	struct stored *stored = allocate(sorter, size, err);
	if (stored == NULL)
		return -1;
	sorter->named |= item.name_size > 0;
	stored->rank = item.rank;
	stored->size = (uint32_t)item.size;
	stored->name_size = (uint32_t)item.name_size;
	if (item.size > 0)
		memcpy(stored->bytes, item.bytes, item.size);
	buffer_append(&sorter->entries, &(struct entry){item.rank, stored}, sizeof(struct entry));
	return buffer_check(&sorter->entries, err);
}

/* Bring `size` bytes of the run into its window. */
static int
fill_window(struct run *run, const struct scratch *file, size_t size, size_t step,
            struct error *err)
{
	const size_t kept = run->window.size - run->at;

	if (kept >= size)
		return 0;
	if (kept > 0)
		memmove(run->window.data, run->window.data + run->at, kept);
	run->window.size = kept;
	run->at = 0;
	const size_t wanted =
		size_clamp((size > step ? size : step) - kept, 0, run->end - run->offset);
	void *room = buffer_extend(&run->window, wanted);
	if (room == NULL)
		return error_memory(err);
	run->offset += wanted;
	return scratch_read(file, room, wanted, run->offset - wanted, err);
}

static int
advance(struct sorter *sorter, struct run *run, const struct scratch *file, struct error *err)
{
	run->item = NULL;
	if (run->in_memory) {
		if (sorter->entries_given < BUFFER_COUNT(&sorter->entries, struct entry))
			run->item = BUFFER_ITEMS(&sorter->entries,
			                         struct entry)[sorter->entries_given++]
			                    .item;
		/* Sorted items lie far apart. */
		if (sorter->entries_given < BUFFER_COUNT(&sorter->entries, struct entry) &&
		    run->item != NULL)
			memory_prefetch(
				BUFFER_ITEMS(&sorter->entries, struct entry)[sorter->entries_given]
					.item,
				size_min(sizeof(struct stored) + run->item->size, PREFETCH_BYTES));
		return 0;
	}
	if (run->at == run->window.size && run->offset == run->end) {
		buffer_free(&run->window);
		return 0;
	}
	if (fill_window(run, file, sizeof(struct stored), sorter->merge.step, err) < 0)
		return -1;
	const size_t size =
		sizeof(struct stored) + ((const struct stored *)(run->window.data + run->at))->size;
	if (fill_window(run, file, size, sorter->merge.step, err) < 0)
		return -1;
	run->item = (const struct stored *)(run->window.data + run->at);
	run->at += size;
	return 0;
}

/* Finished runs go last; of equal items, that of the earlier run goes first. */
static bool
run_leads(struct run *const *left, struct run *const *right)
{
	const struct run *a = *left, *b = *right;

	if (a->item == NULL || b->item == NULL)
		return a->item != NULL;
	const int order = compare_items(a->item, b->item);
	return order != 0 ? order < 0 : a < b;
}

HEAP_DEFINE(runs, struct run *, run_leads)

static int
start_merge(struct sorter *sorter, struct run *runs, size_t count, const struct scratch *file,
            struct error *err)
{
	struct merge *merge = &sorter->merge;
	struct run **heap = buffer_array(&merge->heap, count, sizeof *heap);

	if (heap == NULL)
		return error_memory(err);
	merge->step =
		size_clamp(sorter->memory / MERGE_SHARE / count, FILE_STEP_MIN, FILE_STEP_MAX);
	merge->started = false;
	for (size_t i = count; i-- > 0;) {
		heap[i] = &runs[i];
		if (advance(sorter, heap[i], file, err) < 0)
			return -1;
		runs_sink(heap, count, i);
	}
	return 0;
}

static int
next_merged(struct sorter *sorter, const struct scratch *file, const struct stored **item,
            struct error *err)
{
	struct run **heap = BUFFER_ITEMS(&sorter->merge.heap, struct run *);

	if (sorter->merge.started && heap[0]->item != NULL) {
		if (advance(sorter, heap[0], file, err) < 0)
			return -1;
		runs_sink(heap, BUFFER_COUNT(&sorter->merge.heap, struct run *), 0);
	}
	sorter->merge.started = true;
	*item = heap[0]->item;
	return *item != NULL;
}

/* Merge each `fan_in` neighbouring runs into one, in a new file. */
static int
merge_pass(struct sorter *sorter, size_t fan_in, struct error *err)
{
	struct run *runs = BUFFER_ITEMS(&sorter->runs, struct run);
	const size_t count = BUFFER_COUNT(&sorter->runs, struct run);
	struct scratch old_file = sorter->file;
	size_t merged = 0;
	int status = 0;

	sorter->file = (struct scratch){0};
	sorter->file_size = 0;
	for (size_t first = 0; status == 0 && first < count; first += fan_in) {
		const uint64_t offset = sorter->file_size;
		const struct stored *item;

		status = start_merge(sorter, runs + first, size_clamp(count - first, 1, fan_in),
		                     &old_file, err);
		while (status == 0 && (status = next_merged(sorter, &old_file, &item, err)) > 0)
			status = write_item(sorter, item, err);
		if (status == 0)
			runs[merged++] = (struct run){.offset = offset, .end = sorter->file_size};
	}
	scratch_close(&old_file);
	if (status < 0)
		return -1;
	sorter->runs.size = merged * sizeof *runs;
	return flush_file(sorter, err);
}

static int
start_last_merge(struct sorter *sorter, struct error *err)
{
	const size_t fan_in =
		size_clamp(sorter->memory / MERGE_SHARE / FILE_STEP_MIN, FAN_IN_MIN, SIZE_MAX);

	while (BUFFER_COUNT(&sorter->runs, struct run) > fan_in)
		if (merge_pass(sorter, fan_in, err) < 0)
			return -1;
	buffer_append(&sorter->runs, &(struct run){.in_memory = true}, sizeof(struct run));
	if (buffer_check(&sorter->runs, err) < 0 || sort_entries(sorter, err) < 0)
		return -1;
	sorter->merging = true;
	return start_merge(sorter, BUFFER_ITEMS(&sorter->runs, struct run),
	                   BUFFER_COUNT(&sorter->runs, struct run), &sorter->file, err);
}

int
sorter_next(struct sorter *sorter, struct sorter_item *item, struct error *err)
{
	const struct stored *stored;

	if (!sorter->merging && start_last_merge(sorter, err) < 0)
		return -1;
	const int status = next_merged(sorter, &sorter->file, &stored, err);
	if (status > 0)
		*item = (struct sorter_item){stored->rank, stored->bytes, stored->size,
		                             stored->name_size};
	return status;
}
