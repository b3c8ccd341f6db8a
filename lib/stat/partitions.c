#include "stat/partitions.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "base/threads.h"

enum {
	WAITING_MAX = 256 << 20, /* bytes of packed rows in memory */
	READ_BYTES = 1 << 20,
	ROUND = 4, /* partitions that are learnt between two looks at the memory */
	GROWTH = 8 /* a state that keeps rows may take this many times their packed size */
};

struct block {
	uint64_t offset;
	size_t size;
};

struct partition {
	struct stat_groups groups;
	struct buffer blocks; /* of struct block: the earlier rows, on the disk */
	struct buffer rows;
	size_t learnt; /* bytes of rows since its states were last spilled */
};

struct worker {
	struct partition *partition;
	struct stat_chunk chunk;
	struct buffer rows;
};

struct stat_partitions {
	struct stat_model *model;
	const struct stat_feed *feed;
	struct partition items[STAT_PARTITIONS];
	struct worker *workers;
	size_t waiting; /* bytes of rows in memory */
	bool full;      /* the states may grow no further, so rows go to the disk */

	size_t next;
	stat_groups_taker *take;
	void *context;
};

int
stat_learn_group(const struct stat_model *model, const struct stat_feed *feed,
                 struct stat_chunk *chunk, size_t group, struct stat_state *states,
                 struct error *err)
{
	for (size_t i = 0; i < feed->spec->request_count; i++) {
		struct stat_selection selection;

		if (stat_chunk_select(chunk, feed, group, i, &selection, err) < 0)
			return -1;
		states[i].missing += selection.missing;
		if (selection.rows.count > 0 &&
		    stat_engine_of(model)->learn(&states[i], &selection.rows, err) < 0)
			return stat_add_location(&states[i], err);
	}
	return 0;
}

struct stat_partitions *
stat_partitions_create(struct stat_model *model, const struct stat_feed *feed, struct error *err)
{
	struct stat_partitions *all = memory_zeros(1, sizeof *all, err);

	if (all == NULL)
		return NULL;
	all->model = model;
	all->feed = feed;
	all->full = stat_engine_of(model)->spill != NULL;
	all->workers = memory_zeros((size_t)feed->input->threads, sizeof *all->workers, err);
	int status = all->workers == NULL ? -1 : 0;
	for (size_t i = 0; status == 0 && i < stat_group_count(&model->groups); i++) {
		struct stat_state **states =
			BUFFER_ITEMS(&model->groups.states, struct stat_state *) + i;

		status = stat_group_add(
			model,
			&all->items[stat_partition_of(table_text_of((*states)->group))].groups,
			*states, err);
		*states = NULL;
	}
	stat_groups_free(model, &model->groups);
	if (status == 0)
		return all;
	stat_partitions_free(all);
	return NULL;
}

static void
free_partition(const struct stat_model *model, struct partition *partition)
{
	stat_groups_free(model, &partition->groups);
	buffer_free(&partition->blocks);
	buffer_free(&partition->rows);
}

void
stat_partitions_free(struct stat_partitions *partitions)
{
	if (partitions == NULL)
		return;
	for (size_t i = 0; i < STAT_PARTITIONS; i++)
		free_partition(partitions->model, &partitions->items[i]);
	for (int i = 0; partitions->workers != NULL && i < partitions->feed->input->threads; i++) {
		stat_chunk_free(&partitions->workers[i].chunk);
		buffer_free(&partitions->workers[i].rows);
	}
	free(partitions->workers);
	free(partitions);
}

/* Teach a partition some packed rows, and empty them. */
static int
learn_rows(const struct stat_partitions *all, struct partition *partition, struct stat_chunk *chunk,
           struct buffer *rows, struct error *err)
{
	const struct stat_model *model = all->model;
	struct table_text rest = {rows->data, rows->size};

	rows->size = 0;
	while (rest.size > 0) {
		const size_t size = rest.size;

		if (stat_chunk_unpack(chunk, all->feed, &rest, err) < 0)
			return -1;
		for (size_t i = 0; i < stat_dictionary_size(&chunk->groups); i++) {
			struct stat_state *states =
				stat_group_get(model, &partition->groups,
			                       stat_dictionary_text(&chunk->groups, i), err);

			if (states == NULL ||
			    stat_learn_group(model, all->feed, chunk, i, states, err) < 0)
				return -1;
		}
		partition->learnt += size - rest.size;
		if (partition->learnt * GROWTH <= model->store.limit / 2)
			continue;
		partition->learnt = 0;
		if (stat_groups_step(model, &partition->groups, stat_engine_of(model)->spill, 1,
		                     err) < 0)
			return -1;
	}
	return 0;
}

static int
learn_early(void *context, size_t index, int worker, struct error *err)
{
	struct stat_partitions *all = context;
	struct partition *partition = &all->items[all->next + index];

	return learn_rows(all, partition, &all->workers[worker].chunk, &partition->rows, err);
}

/* Learn the waiting rows for as long as the groups fit in memory; put the rest on the disk. */
static int
relieve(struct stat_partitions *all, struct error *err)
{
	struct stat_store *store = &all->model->store;

	for (all->next = 0; !all->full && all->next < STAT_PARTITIONS; all->next += ROUND) {
		size_t groups = 0;

		if (threads_for(all->feed->input->threads, ROUND, learn_early, all, err) < 0)
			return -1;
		for (size_t i = 0; i < STAT_PARTITIONS; i++)
			groups += stat_group_count(&all->items[i].groups);
		all->full = groups * stat_group_bytes(all->model) > store->limit / 2;
	}
	for (struct partition *item = all->items; item < all->items + STAT_PARTITIONS; item++) {
		struct block block = {.size = item->rows.size};

		if (block.size > 0 &&
		    stat_store_put(store, item->rows.data, block.size, &block.offset, err) < 0)
			return -1;
		buffer_append(&item->blocks, &block, block.size > 0 ? sizeof block : 0);
		buffer_free(&item->rows);
		if (item->blocks.failed)
			return error_memory(err);
	}
	all->waiting = 0;
	return 0;
}

int
stat_partitions_add(struct stat_partitions *partitions, const struct buffer packed[STAT_PARTITIONS],
                    struct error *err)
{
	for (size_t i = 0; i < STAT_PARTITIONS; i++) {
		buffer_append(&partitions->items[i].rows, packed[i].data, packed[i].size);
		if (partitions->items[i].rows.failed)
			return error_memory(err);
		partitions->waiting += packed[i].size;
	}
	return partitions->waiting > size_min(partitions->model->store.limit / 2, WAITING_MAX)
	               ? relieve(partitions, err)
	               : 0;
}

static int
take_partition(void *context, int worker, struct error *err)
{
	struct stat_partitions *all = context;

	(void)err;
	if (all->next == STAT_PARTITIONS)
		return 0;
	all->workers[worker].partition = &all->items[all->next++];
	return 1;
}

static int
learn_partition(void *context, int worker, struct error *err)
{
	const struct stat_partitions *all = context;
	struct worker *own = &all->workers[worker];
	struct partition *partition = own->partition;
	const size_t count = BUFFER_COUNT(&partition->blocks, struct block);

	for (size_t i = 0; i < count; i++) {
		const struct block block = BUFFER_ITEMS(&partition->blocks, struct block)[i];
		void *room = buffer_extend(&own->rows, block.size);

		if (room == NULL)
			return error_memory(err);
		if (scratch_read(&all->model->store.file, room, block.size, block.offset, err) <
		            0 ||
		    ((own->rows.size >= READ_BYTES || i + 1 == count) &&
		     learn_rows(all, partition, &own->chunk, &own->rows, err) < 0))
			return -1;
	}
	if (learn_rows(all, partition, &own->chunk, &partition->rows, err) < 0)
		return -1;
	return stat_groups_conclude(all->model, &partition->groups, NULL, 1, err);
}

static int
give_partition(void *context, int worker, struct error *err)
{
	const struct stat_partitions *all = context;
	struct partition *partition = all->workers[worker].partition;
	const int status = all->take(all->context, &partition->groups, err);

	free_partition(all->model, partition);
	return status;
}

int
stat_partitions_finish(struct stat_partitions *partitions, stat_groups_taker *take, void *context,
                       struct error *err)
{
	static const struct conveyor steps = {take_partition, learn_partition, give_partition};

	partitions->next = 0;
	partitions->take = take;
	partitions->context = context;
	return threads_convey(partitions->feed->input->threads, &steps, partitions, err);
}
