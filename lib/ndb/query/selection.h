/* Selecting whole files, by what their headers say. */
#ifndef SLUICE_NDB_QUERY_SELECTION_H
#define SLUICE_NDB_QUERY_SELECTION_H

#include "ndb/store/entry.h"

/* Each item is a name, or several with commas between.  No items select all. */
struct ndb_names {
	const char *const *items;
	size_t count;
};

/* A zeroed struct selects all. */
struct ndb_selection {
	struct ndb_names sources, targets, projects;
	struct ndb_choice frequencies; /* Hz, of which the file's band must hold one */
};

enum ndb_mismatch {
	NDB_SELECTED,
	NDB_OTHER_SOURCE,
	NDB_OTHER_FREQUENCY,
	NDB_OTHER_TARGET,
	NDB_OTHER_PROJECT,
	NDB_MISMATCHES
};

/* Why files were left out.  A zeroed struct is ready. */
struct ndb_omissions {
	int64_t unstated[NDB_MISMATCHES];           /* files whose headers lack the value */
	char example[NDB_MISMATCHES][NDB_NAME_MAX]; /* a value that another file has */
};

/* The first test, in the order above, that the file fails; which is added to `omissions`. */
enum ndb_mismatch ndb_selection_test(const struct ndb_selection *selection,
                                     const struct ndb_entry *entry,
                                     struct ndb_omissions *omissions);

/* The band of a selected DRX file that has none of the frequencies; or 0. */
int64_t ndb_selection_other_tuning(const struct ndb_selection *selection,
                                   const struct ndb_facts *facts);

void ndb_omissions_report(const struct ndb_omissions *omissions,
                          const struct ndb_selection *selection, bool found_any);

#endif
