/* A model: a specification, and a state for each group and each request.  See stat-model(5). */
#ifndef SLUICE_STAT_MODEL_MODEL_H
#define SLUICE_STAT_MODEL_MODEL_H

#include "kv/tally.h"
#include "stat/dictionary.h"
#include "stat/engine.h"

struct stat_model {
	struct stat_context context;
	const struct stat_engine
		*trial; /* if set, it makes the states in place of the spec's engine */
	const struct stat_model *known; /* the model that is tested or refined, or NULL */
	struct kv_header header;        /* the tally, and any facts that were loaded */

	struct stat_dictionary names; /* of the groups */
	struct buffer groups;         /* of struct stat_state *: each an array, by request */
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
stat_group_count(const struct stat_model *model)
{
	return BUFFER_COUNT(&model->groups, struct stat_state *);
}

static inline struct stat_state *
stat_group_at(const struct stat_model *model, size_t number)
{
	return BUFFER_ITEMS(&model->groups, struct stat_state *)[number];
}

/* A group's states, or NULL.  A model with no --by has one group, which answers to any name. */
struct stat_state *stat_group_find(const struct stat_model *model, struct table_text name);

/* The same, but a new group is added. */
MUST_CHECK struct stat_state *stat_group_get(struct stat_model *model, struct table_text name,
                                             struct error *err);

/* Empty states for a group that stay outside the model, so that any thread may fill them. */
MUST_CHECK struct stat_state *stat_group_create(const struct stat_model *model,
                                                struct table_text name, struct error *err);
void stat_group_free(const struct stat_model *model, struct stat_state *states);

/* Spill the states if they hold more than the store allows. */
MUST_CHECK int stat_model_relieve(struct stat_model *model, int threads, struct error *err);
MUST_CHECK int stat_model_conclude(struct stat_model *model, int threads, struct error *err);

/* `choices` must outlive the model. */
MUST_CHECK int stat_model_derive(struct stat_model *model, const struct stat_choices *choices,
                                 int threads, struct error *err);

/* Write a result table, with the groups in order.  A NULL path is standard output. */
MUST_CHECK int stat_model_write(const struct stat_model *model, const struct stat_product *product,
                                const char *path, struct error *err);

/* Read and merge models.  The context's source becomes a fingerprint of them. */
MUST_CHECK struct stat_model *stat_model_load(struct paths paths, size_t memory,
                                              struct kv_demand demand, struct error *err);
MUST_CHECK int stat_model_save(struct stat_model *model, const char *path, bool text,
                               struct error *err);

#endif
