/* A model: a specification, and a state for each group and each request.  See stat-model(5). */
#ifndef SLUICE_STAT_MODEL_MODEL_H
#define SLUICE_STAT_MODEL_MODEL_H

#include "kv/tally.h"
#include "stat/dictionary.h"
#include "stat/engine.h"

struct stat_groups {
	struct stat_dictionary names;
	struct buffer states; /* of struct stat_state *: each an array, by request */
};

struct stat_model {
	struct stat_context context;
	const struct stat_engine
		*trial; /* if set, it makes the states in place of the spec's engine */
	const struct stat_model *known; /* the model that is tested or refined, or NULL */
	struct kv_header header;        /* the tally, and any facts that were loaded */

	struct stat_groups groups;    /* those in memory */
	struct stat_backlog *backlog; /* of a loaded model: the rows of further groups, or NULL */
	struct buffer places; /* of size_t *: what the backlog's rows have as their `places` */
	struct stat_store store;
};

/* With an empty spec, which must be complete before the first group is made. */
MUST_CHECK struct stat_model *stat_model_create(size_t memory, struct error *err);
void stat_model_free(struct stat_model *model);

static inline const struct stat_engine *
stat_engine_of(const struct stat_model *model)
{
	return model->trial != NULL ? model->trial : model->context.spec.engine;
}

static inline size_t
stat_group_count(const struct stat_groups *groups)
{
	return BUFFER_COUNT(&groups->states, struct stat_state *);
}

static inline struct stat_state *
stat_group_at(const struct stat_groups *groups, size_t number)
{
	return BUFFER_ITEMS(&groups->states, struct stat_state *)[number];
}

/* About the memory that a group takes, apart from what its states charge to the store. */
size_t stat_group_bytes(const struct stat_model *model);

/* A group's states, or NULL.  A model with no --by has one group, which answers to any name. */
struct stat_state *stat_group_find(const struct stat_model *model, struct table_text name);

/* The states of one of `groups`, which is added if it is new. */
MUST_CHECK struct stat_state *stat_group_get(const struct stat_model *model,
                                             struct stat_groups *groups, struct table_text name,
                                             struct error *err);

/* Add a new group.  Its states are freed if this fails. */
MUST_CHECK int stat_group_add(const struct stat_model *model, struct stat_groups *groups,
                              struct stat_state *states, struct error *err);
void stat_groups_free(const struct stat_model *model, struct stat_groups *groups);

/* Empty states for a group that stay outside the model, so that any thread may fill them. */
MUST_CHECK struct stat_state *stat_group_create(const struct stat_model *model,
                                                struct table_text name, struct error *err);
void stat_group_free(const struct stat_model *model, struct stat_state *states);

/* Take a step, unless it is NULL, for each state of one group, or of several in threads. */
MUST_CHECK int stat_group_step(const struct stat_model *model, struct stat_state *states,
                               stat_step *step, struct error *err);
MUST_CHECK int stat_groups_step(const struct stat_model *model, const struct stat_groups *groups,
                                stat_step *step, int threads, struct error *err);

/* Spill the states if they hold more than the store allows. */
MUST_CHECK int stat_model_relieve(struct stat_model *model, int threads, struct error *err);

/* With a sink, each state is saved and emptied at once, so a reader works while others conclude. */
MUST_CHECK int stat_groups_conclude(const struct stat_model *model,
                                    const struct stat_groups *groups, struct stat_sink *sink,
                                    int threads, struct error *err);

/* Without --by there is a result even for no rows: give such a model its one group. */
MUST_CHECK int stat_model_ensure_group(struct stat_model *model, struct error *err);

/* Derive the groups in memory; the others follow as they are written.  `choices` must outlive the
 * model. */
MUST_CHECK int stat_model_derive(struct stat_model *model, const struct stat_choices *choices,
                                 int threads, struct error *err);

/*
 * Read and merge models.  The context's source becomes a fingerprint of them.  If there are many
 * groups, most stay in a backlog, which the first write or save uses up.
 */
MUST_CHECK struct stat_model *stat_model_load(struct paths paths, size_t memory,
                                              struct kv_demand demand, struct error *err);

/* Before a loaded model is derived: bring all its groups into memory, so that they can be found. */
MUST_CHECK int stat_model_load_backlog(struct stat_model *model, struct error *err);

/* Write a result table, with the groups in order.  A NULL path is standard output. */
MUST_CHECK int stat_model_write(struct stat_model *model, const struct stat_product *product,
                                const char *path, int threads, struct error *err);
MUST_CHECK int stat_model_save(struct stat_model *model, const char *path, bool text,
                               struct error *err);

/* Or save a model group by group, whether or not it holds them.  A sink that is closed may be NULL.
 */
MUST_CHECK struct stat_sink *stat_sink_open(struct stat_model *model, const char *path, bool text,
                                            struct error *err);
MUST_CHECK int stat_sink_state(struct stat_sink *sink, const struct stat_state *state,
                               struct error *err);
MUST_CHECK int stat_sink_groups(struct stat_sink *sink, const struct stat_groups *groups,
                                struct error *err);
MUST_CHECK int stat_sink_close(struct stat_sink *sink, int status, struct error *err);

#endif
