#include "ndb/query/selection.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/report.h"

static bool
is_in_list(const char *list, const char *name)
{
	if (strcmp(list, name) == 0) /* the name itself may hold a comma */
		return true;
	for (size_t size; *(list += strspn(list, ", ")) != '\0'; list += size) {
		size = strcspn(list, ",");
		if (size == strlen(name) && memcmp(list, name, size) == 0)
			return true;
	}
	return false;
}

static bool
has_name(struct ndb_names names, const char *name)
{
	for (size_t i = 0; i < names.count; i++)
		if (is_in_list(names.items[i], name))
			return true;
	return names.count == 0;
}

static enum ndb_mismatch
omit(struct ndb_omissions *omissions, enum ndb_mismatch reason, const char *value)
{
	if (value[0] == '\0')
		omissions->unstated[reason]++;
	else if (omissions->example[reason][0] == '\0')
		snprintf(omissions->example[reason], NDB_NAME_MAX, "%s", value);
	return reason;
}

enum ndb_mismatch
ndb_selection_test(const struct ndb_selection *selection, const struct ndb_entry *entry,
                   struct ndb_omissions *omissions)
{
	const int64_t low = entry->facts.low_hz, high = entry->facts.high_hz;

	if (!has_name(selection->sources, entry->source))
		return omit(omissions, NDB_OTHER_SOURCE, entry->source);
	if (!ndb_choice_is_open(&selection->frequencies) &&
	    (high == 0 || ndb_choice_next(&selection->frequencies, low) > high)) {
		char band[NDB_NAME_MAX];

		snprintf(band, sizeof band, "%.9g-%.9g MHz", (double)low / 1e6, (double)high / 1e6);
		return omit(omissions, NDB_OTHER_FREQUENCY, high > 0 ? band : "");
	}
	if (!has_name(selection->targets, entry->target))
		return omit(omissions, NDB_OTHER_TARGET, entry->target);
	if (!has_name(selection->projects, entry->project))
		return omit(omissions, NDB_OTHER_PROJECT, entry->project);
	return NDB_SELECTED;
}

void
ndb_omissions_report(const struct ndb_omissions *omissions, const struct ndb_selection *selection,
                     bool found_any)
{
	const struct {
		const char *what;
		struct ndb_names asked;
	} tests[NDB_MISMATCHES] = {[NDB_OTHER_SOURCE] = {"source", selection->sources},
	                           [NDB_OTHER_FREQUENCY] = {"frequency", {0}},
	                           [NDB_OTHER_TARGET] = {"target", selection->targets},
	                           [NDB_OTHER_PROJECT] = {"project", selection->projects}};

	for (int i = NDB_MISMATCHES - 1; i > NDB_SELECTED; i--) {
		if (omissions->unstated[i] > 0)
			report_note("left out %" PRId64 " files for which the index has no %s",
			            omissions->unstated[i], tests[i].what);
		if (found_any || omissions->example[i][0] == '\0')
			continue;
		if (tests[i].asked.count == 1)
			report_note("found no frames of %s '%s', but some of %s", tests[i].what,
			            tests[i].asked.items[0], omissions->example[i]);
		else
			report_note("found no frames of such a %s, but some of %s", tests[i].what,
			            omissions->example[i]);
		found_any = true; /* some files did pass the earlier tests */
	}
}
