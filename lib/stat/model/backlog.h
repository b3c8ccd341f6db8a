/* The rows of a loaded model whose groups are not in memory, sorted so that they can be visited. */
#ifndef SLUICE_STAT_MODEL_BACKLOG_H
#define SLUICE_STAT_MODEL_BACKLOG_H

#include "stat/model/model.h"

/* The tables of a model's stream: the engine's layouts, and this one. */
enum { STAT_MISSING_TABLE = STAT_LAYOUTS_MAX, STAT_TABLES, STAT_FIRST_COLUMN = 2 };

/* Declare the tables of a spec, or check that they are the ones already there. */
MUST_CHECK int stat_declare_tables(struct kv_header *header, const struct stat_spec *spec,
                                   const struct kv_table *tables[STAT_TABLES], struct error *err);

/* Merge saved rows of any table into a state. */
MUST_CHECK int stat_state_load(struct stat_state *state, const struct stat_saved *saved,
                               struct error *err);

MUST_CHECK struct stat_backlog *stat_backlog_create(const struct stat_model *model,
                                                    struct error *err);
void stat_backlog_free(struct stat_backlog *backlog);
MUST_CHECK int stat_backlog_add(struct stat_backlog *backlog, struct table_text group,
                                size_t request, const struct stat_saved *saved, struct error *err);

/* Some consecutive groups of a model.  A zeroed struct is empty. */
struct stat_batch {
	struct buffer groups; /* of struct stat_visit */
};

struct stat_visit {
	struct stat_state *states;
	bool from_backlog; /* so it is not derived, and belongs to the batch */
};

/* A visit to all groups of a model, in their natural order.  Zeroed, with `model` set, it is ready.
 */
struct stat_tour {
	struct stat_model *model;
	size_t *order, done; /* of the groups in memory */
};

/* Replace the batch's groups by the next ones: 1, 0 at the end, or -1.  At the end, free `order`.
 */
MUST_CHECK int stat_tour_next(struct stat_tour *tour, struct stat_batch *batch, struct error *err);
void stat_batch_free(const struct stat_model *model, struct stat_batch *batch);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define STAT_FOR_VISITS(visit, batch)                                                              \
	for (struct stat_visit *visit = BUFFER_ITEMS(&(batch)->groups, struct stat_visit);         \
	     (char *)visit < (batch)->groups.data + (batch)->groups.size; visit++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
