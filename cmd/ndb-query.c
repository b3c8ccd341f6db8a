/* ndb-query: find frames by time, band, polarisation and thread. */
#include "common/ndb_options.h"
#include "common/table_options.h"
#include "ndb/query/query.h"

/* The options that choose an answer other than the table of frames. */
static const char *const answers[] = {[NDB_COUNT] = "count",
                                      [NDB_BYTES] = "extract",
                                      [NDB_GAPS] = "lost",
                                      [NDB_SUMMARY] = "summary",
                                      [NDB_FILES] = "files"};

static int
parse_numbers(const char *text, void *target, struct error *err)
{
	return ndb_choice_add_list(target, text, err);
}

static int
parse_frequencies(const char *text, void *target, struct error *err)
{
	return ndb_choice_add_frequencies(target, text, err);
}

static enum ndb_answer
choose_answer(const bool asked[])
{
	enum ndb_answer answer = NDB_FRAMES;

	for (enum ndb_answer other = NDB_COUNT; other <= NDB_FILES; other++) {
		if (asked[other] && answer != NDB_FRAMES)
			cli_misuse("choose either --%s or --%s", answers[answer], answers[other]);
		if (asked[other])
			answer = other;
	}
	return answer;
}

static void
check_options(const struct ndb_query *query, struct paths operands)
{
	static const char *const for_frames[] = {"batch", "exact", "cycles"};
	const bool of_losses = query->answer == NDB_GAPS || query->answer == NDB_SUMMARY;

	for (size_t i = 0; i < COUNT_OF(for_frames); i++)
		if (cli_given(for_frames[i]) && (of_losses || query->answer == NDB_FILES))
			cli_misuse("--%s does not go with --%s", for_frames[i],
			           answers[query->answer]);
	if (query->filter.overlap && of_losses)
		cli_misuse("--overlap does not go with --%s", answers[query->answer]);
	if (cli_given("max-gap") && (!of_losses || query->max_gap == 0))
		cli_misuse("--max-gap is a span above 0, for --lost and --summary");
	if (cli_given("every") && (query->answer != NDB_SUMMARY || query->every == 0))
		cli_misuse("--every is a span above 0, for --summary");
	if (query->filter.range.end < query->filter.range.start)
		cli_misuse("--end comes before --start");
	if (!cli_given("batch") && (operands.count > 1 || !io_is_stdin(operands.names[0])))
		cli_misuse(
			"unexpected operand '%s'; name the index with --db, or ranges with --batch",
			operands.names[0]);
}

static int
run(struct ndb_store *store, const struct ndb_query *query, struct error *err)
{
	if (query->answer == NDB_FILES)
		return ndb_query_files(store, query, err);
	if (query->answer == NDB_GAPS || query->answer == NDB_SUMMARY)
		return ndb_query_losses(store, query, err);
	return ndb_query_frames(store, query, err);
}

int
main(int argc, char **argv)
{
	struct ndb_query query = {.filter = NDB_ANY_FRAME};
	bool asked[COUNT_OF(answers)] = {false}, batch = false;
	struct cli_list sources = {0}, targets = {0}, projects = {0};
	const char *db = NULL;
	const struct cli_option options[] = {
		CLI_CUSTOM(0, "db", "INDEX", cli_parse_input, &db, "a file, or redis://HOST:PORT"),
		CLI_TIME("start", &query.filter.range.start,
	                 "the first instant wanted: ISO 8601, VEX or MJD"),
		CLI_TIME("end", &query.filter.range.end, "the first instant no longer wanted"),
		CLI_FLAG(0, "overlap", &query.filter.overlap,
	                 "also frames that start earlier and reach into the range"),
		CLI_LIST(0, "source", "NAMES", &sources, "only these instruments or stations"),
		CLI_LIST(0, "target", "NAMES", &targets, "only files of these targets"),
		CLI_LIST(0, "project", "NAMES", &projects, "only files of these projects"),
		CLI_REPEATED(0, "frequency", "LIST", parse_frequencies,
	                     &query.selection.frequencies,
	                     "only files whose band has one of these: 327,1.2-1.5GHz"),
		CLI_REPEATED(0, "band", "LIST", parse_numbers, &query.filter.labels.bands,
	                     "only these bands, such as 0,4-7"),
		CLI_REPEATED(0, "pol", "LIST", parse_numbers, &query.filter.labels.pols,
	                     "only these polarisations"),
		CLI_REPEATED(0, "thread", "LIST", parse_numbers, &query.filter.threads,
	                     "only these threads"),
		CLI_FLAG(0, "cycles", &query.cycles, "only frames of complete band cycles"),
		CLI_FLAG(0, "exact", &query.exact, "read the true stamps from the files"),
		CLI_FLAG(0, "count", &asked[NDB_COUNT], "print the number of frames"),
		CLI_FLAG(0, "extract", &asked[NDB_BYTES],
	                 "write the frames, as a file of their format"),
		CLI_FLAG(0, "lost", &asked[NDB_GAPS], "list the gaps"),
		CLI_FLAG(0, "summary", &asked[NDB_SUMMARY], "sum up coverage and loss"),
		CLI_FLAG(0, "files", &asked[NDB_FILES], "list the files"),
		CLI_SPAN("every", &query.every, "a row of the summary for each SPAN, such as 10s"),
		CLI_SPAN("max-gap", &query.max_gap, "a longer gap is a pause, not a loss"),
		CLI_OUTPUT(&query.output, "write to FILE"),
		CLI_FLAG(0, "batch", &batch,
	                 "answer each range in RANGES: a start and an end a line"),
		CLI_TABLE_OPTIONS(&query.batch_options),
		CLI_END};
	const struct cli_command command = {
		"ndb-query", "[RANGES]...", "Find frames by time, band, polarisation and thread.",
		"ndb-query --db obs.ndb --start 2015-11-01T04:09Z --end 2015-11-01T04:10Z --band 2",
		options};
	const struct paths operands = cli_parse(argc, argv, &command);
	struct error err;

	if (db == NULL)
		cli_misuse("name the index with --db");
	cli_check(watch_allow(db, WATCH_ANY, &err), &err);
	query.answer = choose_answer(asked);
	check_options(&query, operands);
	query.selection.sources = (struct ndb_names){sources.items, sources.count};
	query.selection.targets = (struct ndb_names){targets.items, targets.count};
	query.selection.projects = (struct ndb_names){projects.items, projects.count};
	if (batch)
		query.batch = operands;
	struct ndb_store *store = ndb_store_open(db, NDB_READ, &err);
	const int status = store != NULL ? run(store, &query, &err) : -1;

	ndb_store_close(store);
	ndb_choice_free(&query.selection.frequencies);
	ndb_choice_free(&query.filter.labels.bands);
	ndb_choice_free(&query.filter.labels.pols);
	ndb_choice_free(&query.filter.threads);
	cli_check(status, &err);
	return cli_finish();
}
