/*
 * Learning many groups.  Rows are packed into partitions by their groups' names, and wait there,
 * in memory or on the store's disk.  Each partition is then learnt by itself, within the caches.
 */
#ifndef SLUICE_STAT_PARTITIONS_H
#define SLUICE_STAT_PARTITIONS_H

#include "stat/feed/feed.h"
#include "stat/model/model.h"

/* Teach a group's states their rows of a chunk. */
MUST_CHECK int stat_learn_group(const struct stat_model *model, const struct stat_feed *feed,
                                struct stat_chunk *chunk, size_t group, struct stat_state *states,
                                struct error *err);

/* They take the model's groups over. */
MUST_CHECK struct stat_partitions *
stat_partitions_create(struct stat_model *model, const struct stat_feed *feed, struct error *err);
void stat_partitions_free(struct stat_partitions *partitions);

/* Take in the rows of stat_chunk_pack(), in the order of the input. */
MUST_CHECK int stat_partitions_add(struct stat_partitions *partitions,
                                   const struct buffer packed[STAT_PARTITIONS], struct error *err);

typedef int stat_groups_taker(void *context, const struct stat_groups *groups, struct error *err);

/* Learn and conclude each partition, hand its groups to `take` in turn, and free them. */
MUST_CHECK int stat_partitions_finish(struct stat_partitions *partitions, stat_groups_taker *take,
                                      void *context, struct error *err);

#endif
