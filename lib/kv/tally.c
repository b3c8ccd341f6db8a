#include "kv/tally.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/report.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static const char INCOMPLETE_FACT[] = "incomplete";

/* The cells that are missing, and the first of them in words. */
struct shortfall {
	uint64_t cells;
	uint64_t source;
	char first[128];
};

int
kv_tally_add(struct kv_header *header, uint64_t source, struct part part, struct error *err)
{
	const struct kv_cell cell = {source, part.index, part.index, part.count, PART_WHOLE};

	buffer_append(&header->cells, &cell, sizeof cell);
	return buffer_check(&header->cells, err);
}

/* The name of a fact about a source, or the start of several. */
struct source_fact {
	char name[64];
};

static struct source_fact
fact_of(uint64_t source, const char *ending)
{
	struct source_fact fact;

	snprintf(fact.name, sizeof fact.name, "source.%016" PRIx64 ".%s", source, ending);
	return fact;
}

int
kv_tally_add_input(struct kv_header *header, struct kv_input input, struct part part,
                   struct error *err)
{
	const uint64_t source = input.content != 0
	                                ? hash_int(input.fingerprint, (int64_t)input.content)
	                                : input.fingerprint;
	char files[256], ending[32];

	snprintf(files, sizeof files, "%.200s%s", io_name(input.files.names[0]),
	         input.files.count > 1 ? " ..." : "");
	snprintf(ending, sizeof ending, "file.%08" PRIx32, (uint32_t)hash_text(0, files));
	if (kv_set(header, fact_of(source, ending).name, files, err) < 0 ||
	    kv_raise(header, fact_of(source, "used").name, !input.empty, err) < 0)
		return -1;
	snprintf(ending, sizeof ending, "whole.%016" PRIx64, source);
	if (input.content != 0 &&
	    kv_set(header, fact_of(input.fingerprint, ending).name, "yes", err) < 0)
		return -1;
	return kv_tally_add(header, source, part, err);
}

static bool
is_empty(const struct kv_header *header, uint64_t source)
{
	const struct kv_fact *used = kv_find_fact(header, fact_of(source, "used").name);

	return used != NULL && used->merge == KV_MAX && used->number == 0;
}

/* Put the files that a source was read from, if any are known, in front of the message. */
static int
add_files(const struct kv_header *header, uint64_t source, struct error *err)
{
	size_t count;
	const struct kv_fact *files = kv_facts_under(header, fact_of(source, "file.").name, &count);

	if (count == 0 || files[0].text == NULL)
		return -1;
	if (count == 1 || files[1].text == NULL)
		return error_at(err, "%s", files[0].text);
	return error_at(err, "%s and %s", files[0].text, files[1].text);
}

static int
compare_cells(const void *left, const void *right)
{
	const struct kv_cell *a = left, *b = right;

	if (a->source != b->source)
		return ORDER(a->source, b->source);
	if (a->shard.index != b->shard.index)
		return ORDER(a->shard.index, b->shard.index);
	return ORDER(a->first, b->first);
}

void
kv_tally_compact(struct buffer *cells)
{
	struct kv_cell *cell = BUFFER_ITEMS(cells, struct kv_cell);
	const size_t count = BUFFER_COUNT(cells, struct kv_cell);
	size_t last = 0;

	if (count == 0)
		return;
	qsort(cell, count, sizeof *cell, compare_cells);
	for (size_t i = 1; i < count; i++) {
		if (cell[i].source == cell[last].source && cell[i].parts == cell[last].parts &&
		    cell[i].shard.index == cell[last].shard.index &&
		    cell[i].shard.count == cell[last].shard.count &&
		    cell[i].first == cell[last].last + 1)
			cell[last].last = cell[i].last;
		else
			cell[++last] = cell[i];
	}
	cells->size = (last + 1) * sizeof *cell;
}

bool
kv_tally_has_shard(const struct kv_header *header, uint64_t key, uint32_t shift)
{
	const struct kv_cell *cells = BUFFER_ITEMS(&header->cells, struct kv_cell);

	for (size_t i = 0; i < BUFFER_COUNT(&header->cells, struct kv_cell); i++)
		if (cells[i].shard.index == kv_shard_of(key, shift, cells[i].shard.count))
			return true;
	return false;
}

static void
name_cell(char *text, size_t size, const struct kv_cell *like, uint32_t part, uint32_t shard)
{
	char of_shard[48] = "";

	if (like->shard.count > 1)
		snprintf(of_shard, sizeof of_shard, ", shard %" PRIu32 "/%" PRIu32, shard,
		         like->shard.count);
	snprintf(text, size, "part %" PRIu32 "/%" PRIu32 "%s of source %016" PRIx64, part,
	         like->parts, of_shard, like->source);
}

static void
miss(struct shortfall *missing, uint64_t cells, const struct kv_cell *like, uint32_t part,
     uint32_t shard)
{
	if (cells > 0 && missing->cells == 0) {
		name_cell(missing->first, sizeof missing->first, like, part, shard);
		missing->source = like->source;
	}
	missing->cells += cells;
}

/* Sweep the ordered cells of one source. */
static int
check_source(const struct kv_cell *cells, size_t count, struct kv_demand demand,
             struct shortfall *missing, struct error *err)
{
	const char *advice =
		demand.one_source ? "" : ", or --allow-repeats if the data really repeat";
	const bool all_shards = demand.coverage == KV_EVERYTHING;
	const uint32_t parts = cells->parts;
	uint32_t shard = 0, next_part = parts + 1;

	for (const struct kv_cell *cell = cells; cell < cells + count; cell++) {
		if (cell->parts != parts || cell->shard.count != cells->shard.count)
			return error_set(
				err,
				"source %016" PRIx64 " comes both as %" PRIu32 " parts in %" PRIu32
				" shards and as %" PRIu32 " parts in %" PRIu32
				" shards; use one --part I/N and one kv-split -n throughout",
				cell->source, parts, cells->shard.count, cell->parts,
				cell->shard.count);
		if (cell->shard.index != shard) {
			miss(missing, parts + 1 - next_part, cell, next_part, shard);
			if (all_shards)
				miss(missing, (uint64_t)parts * (cell->shard.index - shard - 1),
				     cell, 1, shard + 1);
			shard = cell->shard.index;
			next_part = 1;
		}
		if (cell->first < next_part) {
			char name[sizeof missing->first];

			name_cell(name, sizeof name, cell, cell->first, shard);
			return error_set(err, "%s is counted twice; give each input once%s", name,
			                 advice);
		}
		miss(missing, cell->first - next_part, cell, next_part, shard);
		next_part = cell->last + 1;
	}
	miss(missing, parts + 1 - next_part, cells, next_part, shard);
	if (all_shards)
		miss(missing, (uint64_t)parts * (cells->shard.count - shard), cells, 1, shard + 1);
	return 0;
}

/* Move the ordered cells of one copy of a source to the front, and return their number. */
static size_t
take_one_copy(struct kv_cell *cells, size_t count)
{
	size_t taken = 1;

	for (size_t i = 1; i < count; i++) {
		const struct kv_cell cell = cells[i], *last = &cells[taken - 1];

		if (cell.parts != last->parts ||
		    (cell.shard.index == last->shard.index && cell.first <= last->last))
			continue;
		memmove(cells + taken + 1, cells + taken, (i - taken) * sizeof cell);
		cells[taken++] = cell;
	}
	return taken;
}

/* A large file that was read whole has a source of its own, beside that of its samples. */
static int
refuse_whole_twin(const struct kv_header *header, uint64_t source, struct error *err)
{
	size_t count;
	const struct kv_fact *twin = kv_facts_under(header, fact_of(source, "whole.").name, &count);

	if (count == 0)
		return 0;
	error_set(err,
	          "was read whole, and seems to be counted twice: source %016" PRIx64
	          " has the same size and samples, and is known by nothing else; give each input "
	          "once, or --allow-repeats if both are meant",
	          source);
	return add_files(header, strtoull(strrchr(twin->name, '.') + 1, NULL, 16), err);
}

static int
check_sources(const struct kv_header *header, const struct buffer *ordered, struct kv_demand demand,
              struct shortfall *missing, struct error *err)
{
	struct kv_cell *cells = BUFFER_ITEMS(ordered, struct kv_cell);
	const size_t count = BUFFER_COUNT(ordered, struct kv_cell);
	int64_t sources = 0;

	for (size_t start = 0, end = 0; start < count; start = end, sources++) {
		const uint64_t source = cells[start].source;
		const bool may_repeat = demand.repeats || is_empty(header, source);

		while (end < count && cells[end].source == source)
			end++;
		if (may_repeat)
			end = start + take_one_copy(cells + start, end - start);
		if (demand.one_source && start > 0)
			return error_set(
				err,
				"sources %016" PRIx64 " and %016" PRIx64
				" are mixed; the parts come from different runs or options",
				cells[0].source, cells[start].source);
		if (check_source(cells + start, end - start, demand, missing, err) < 0 ||
		    (!may_repeat && refuse_whole_twin(header, source, err) < 0))
			return add_files(header, source, err);
	}
	if (demand.one_source && sources == 0)
		return error_set(err, "the stream has no tally; keep its #kv.cell lines");
	if (demand.sources == 0 || sources == demand.sources)
		return 0;
	error_set(err, "found %" PRId64 " sources where %" PRId64 " were expected", sources,
	          demand.sources);
	if (sources > demand.sources || !demand.incomplete)
		return -1;
	report_warning("incomplete: %s", err->text);
	return 0;
}

int
kv_tally_check(struct kv_header *header, struct kv_demand demand, struct error *err)
{
	struct shortfall missing = {0};
	struct buffer ordered = {0};
	char others[64] = "";

	buffer_append(&ordered, header->cells.data, header->cells.size);
	kv_tally_compact(&ordered);
	const int status = ordered.failed ? error_memory(err)
	                                  : check_sources(header, &ordered, demand, &missing, err);
	buffer_free(&ordered);
	if (status < 0 || demand.coverage == KV_ANY_CELLS)
		return status;

	if (missing.cells == 0 && kv_get(header, INCOMPLETE_FACT) == NULL)
		return 0;
	if (missing.cells == 0) {
		error_set(err, "parts were reduced apart, with --incomplete");
	} else {
		if (missing.cells > 1)
			snprintf(others, sizeof others, ", and %" PRIu64 " more",
			         missing.cells - 1);
		error_set(err, "%s is missing%s", missing.first, others);
		add_files(header, missing.source, err);
	}
	if (!demand.incomplete) {
		const struct error found = *err;

		return error_set(err, "%.800s; %s, or take a quick look with --incomplete",
		                 found.text,
		                 demand.coverage == KV_WHOLE_SHARDS || missing.cells == 0
		                         ? "sort all the parts together before they are reduced"
		                         : "run the lost task again");
	}
	report_warning("incomplete: %s", err->text);
	return demand.coverage == KV_WHOLE_SHARDS ? kv_set(header, INCOMPLETE_FACT, "yes", err) : 0;
}
