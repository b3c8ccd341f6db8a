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
		for (size = strcspn(list, ","); list[size - 1] == ' ';)
			size--;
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

static bool
meets_tuning(const struct ndb_choice *frequencies, const struct ndb_facts *facts, int index)
{
	const int64_t centre = facts->tuning_hz[index];
	const int64_t half_width =
		facts->high_hz - int_max(facts->tuning_hz[0], facts->tuning_hz[1]);

	return centre > 0 &&
	       ndb_choice_next(frequencies, centre - half_width) <= centre + half_width;
}

static bool
has_tunings(const struct ndb_facts *facts)
{
	return facts->tuning_hz[0] > 0 || facts->tuning_hz[1] > 0;
}

static bool
meets_band(const struct ndb_choice *frequencies, const struct ndb_facts *facts)
{
	if (has_tunings(facts))
		return meets_tuning(frequencies, facts, 0) || meets_tuning(frequencies, facts, 1);
	return facts->high_hz > 0 && ndb_choice_next(frequencies, facts->low_hz) <= facts->high_hz;
}

int64_t
ndb_selection_other_tuning(const struct ndb_selection *selection, const struct ndb_facts *facts)
{
	for (int i = 0; i < 2 && has_tunings(facts) && !ndb_choice_is_open(&selection->frequencies);
	     i++)
		if (!meets_tuning(&selection->frequencies, facts, i))
			return i + 1;
	return 0;
}

enum ndb_mismatch
ndb_selection_test(const struct ndb_selection *selection, const struct ndb_entry *entry,
                   struct ndb_omissions *omissions)
{
	const int64_t low = entry->facts.low_hz, high = entry->facts.high_hz;

	if (!has_name(selection->sources, entry->source))
		return omit(omissions, NDB_OTHER_SOURCE, entry->source);
	if (!ndb_choice_is_open(&selection->frequencies) &&
	    !meets_band(&selection->frequencies, &entry->facts)) {
		const int64_t *centres = entry->facts.tuning_hz;
		char band[NDB_NAME_MAX];

		snprintf(band, sizeof band, "%.9g-%.9g MHz", (double)low / 1e6, (double)high / 1e6);
		if (centres[0] > 0 && centres[1] > 0)
			snprintf(band, sizeof band, "tunings at %.6g and %.6g MHz",
			         (double)centres[0] / 1e6, (double)centres[1] / 1e6);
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
