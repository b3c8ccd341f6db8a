/* ndb-index: index files of telescope frames by the breaks in their pattern. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/report.h"
#include "common/ndb_options.h"
#include "ndb/index/index.h"

struct request {
	struct ndb_indexing job;
	struct kv_demand demand;
	const char *db, *format, *output;
	bool remove, text;
};

static int
parse_near(const char *text, void *target, struct error *err)
{
	int64_t time;

	if (cli_parse_time(text, &time, err) < 0)
		return -1;
	*(int64_t *)target = time / NDB_SECOND / NDB_DAY_SECONDS + NDB_MJD_OF_1970;
	return 0;
}

static void
check_options(const struct request *request, struct paths operands)
{
	const struct ndb_settings *settings = &request->job.settings;

	if (request->db == NULL && (request->remove || request->job.prune))
		cli_misuse("--remove and --prune need --db");
	if (request->db != NULL && (request->output != NULL || request->text))
		cli_misuse("choose either --db or a stream (-o, --text)");
	if (request->remove && request->job.prune)
		cli_misuse("choose either --remove or --prune");
	if (request->remove && io_is_stdin(operands.names[0]))
		cli_misuse("name the files or folders to remove");
	if (settings->rate > NDB_RATE_MAX)
		cli_misuse("--rate is at most %d", NDB_RATE_MAX);
	if (settings->source != NULL &&
	    (settings->source[0] == '\0' || strlen(settings->source) >= NDB_NAME_MAX))
		cli_misuse("--source is a name of 1 to %d bytes", NDB_NAME_MAX - 1);
}

/* An option must not be ignored, and a stream's files have been read already. */
static void
check_operand_options(bool streams)
{
	static const char *const for_frames[] = {"scan",          "rate",   "near",
	                                         "posix-seconds", "format", "source",
	                                         "name",          "prune",  "part"};

	if (!streams &&
	    (cli_given("expect") || cli_given("incomplete") || cli_given("allow-repeats")))
		cli_misuse("--expect, --allow-repeats and --incomplete are for loading streams");
	for (size_t i = 0; streams && i < COUNT_OF(for_frames); i++)
		if (cli_given(for_frames[i]))
			cli_misuse("--%s is for reading files of frames, not for loading streams",
			           for_frames[i]);
}

/* A reader, if the operands are streams of runs rather than files of frames. */
static struct kv_reader *
open_streams(struct paths operands)
{
	const bool piped = io_is_stdin(operands.names[0]);
	struct stat status;
	struct input first;
	struct error err;

	if (piped && isatty(STDIN_FILENO))
		cli_misuse("name the files or folders to index");
	if (!piped && (stat(operands.names[0], &status) < 0 || S_ISDIR(status.st_mode)))
		return NULL;
	if (input_open(&first, operands.names[0], &err) < 0)
		return NULL;
	if (kv_is_stream(&first, &err) <= 0) {
		if (piped && input_want(&first, 1, &err) > 0)
			cli_misuse(
				"stdin is not a stream of runs; frames must be in files, so that "
				"queries can find them");
		if (!piped) {
			input_close(&first);
			return NULL;
		}
	}
	struct kv_reader *reader = kv_open_peeked(&first, operands, &err);
	if (reader == NULL)
		cli_die(&err);
	return reader;
}

static int
load(struct ndb_sink *sink, struct kv_reader *reader, struct kv_demand demand, struct error *err)
{
	demand.coverage = sink->store != NULL ? KV_EVERYTHING : KV_ANY_CELLS;
	const int64_t count = ndb_sink_load(sink, reader, demand, err);

	if (count >= 0 && sink->store != NULL)
		report_note("loaded %" PRId64 " files", count);
	return count < 0 ? -1 : 0;
}

/* This and the next return the exit status, or -1. */
static int
drop(struct ndb_store *store, struct paths operands, enum ndb_removal removal, struct error *err)
{
	int64_t total = 0;
	int status = 0;

	for (size_t i = 0; i < operands.count; i++) {
		const int64_t count = ndb_remove(store, operands.names[i], removal, err);

		if (count < 0)
			return -1;
		if (count == 0 && removal == NDB_REMOVE_ALL) {
			report_warning("%s: is not in the index", operands.names[i]);
			status = 1;
		}
		total += count;
	}
	if (removal != NDB_COUNT_VANISHED)
		report_note("removed %" PRId64 " files from the index", total);
	else if (total > 0)
		report_warning("%" PRId64 " indexed files have vanished; --prune drops them",
		               total);
	return status;
}

static int
index_files(struct ndb_sink *sink, struct paths operands, const struct ndb_indexing *job,
            struct error *err)
{
	struct ndb_outcome done;

	if (ndb_index(sink, operands, job, &done, err) < 0)
		return -1;
	report_note("indexed %" PRId64 " files: %" PRId64 " frames in %" PRId64
	            " runs, from %" PRId64 " headers; %" PRId64 " unchanged, %" PRId64
	            " not of frames, %" PRId64 " faulty",
	            done.indexed, done.frames, done.runs, done.headers_read, done.unchanged,
	            done.passed_over, done.faulty);
	if (done.moved > 0)
		report_note("%" PRId64 " files have moved, and their old paths have left the index",
		            done.moved);
	if (sink->store != NULL &&
	    drop(sink->store, operands, job->prune ? NDB_REMOVE_VANISHED : NDB_COUNT_VANISHED,
	         err) < 0)
		return -1;
	return done.faulty > 0;
}

static int
run(const struct request *request, struct paths operands, struct error *err)
{
	static const char *const everywhere[] = {"/"};
	const bool only_prune = request->job.prune && io_is_stdin(operands.names[0]);
	const bool adding = !request->remove && !only_prune;
	struct kv_reader *streams = adding ? open_streams(operands) : NULL;
	struct ndb_sink sink = {0};
	int status;

	check_operand_options(streams != NULL);
	if (request->db != NULL)
		sink.store = ndb_store_open(request->db, adding ? NDB_CREATE : NDB_WRITE, err);
	if (request->db != NULL
	            ? sink.store == NULL
	            : ndb_sink_stream(&sink, request->output, request->text, streams, err) < 0)
		status = -1;
	else if (request->remove)
		status = drop(sink.store, operands, NDB_REMOVE_ALL, err);
	else if (only_prune)
		status = drop(sink.store, (struct paths){everywhere, 1}, NDB_REMOVE_VANISHED, err);
	else if (streams != NULL)
		status = load(&sink, streams, request->demand, err);
	else
		status = index_files(&sink, operands, &request->job, err);
	if (streams != NULL)
		kv_close(streams);
	return ndb_sink_close(&sink, status, err) < 0 ? -1 : status;
}

int
main(int argc, char **argv)
{
	struct request request = {0};
	struct ndb_indexing *job = &request.job;
	const struct cli_option options[] = {
		CLI_TEXT(0, "db", "INDEX", &request.db,
	                 "a file, or redis://HOST:PORT (default: write a stream)"),
		CLI_FLAG(0, "scan", &job->scan, "read every header, rather than bisect"),
		CLI_COUNT(0, "rate", &job->settings.rate,
	                  "VDIF, Mark 4, 5B: frames a second in a thread"),
		CLI_CUSTOM(0, "near", "DATE", parse_near, &job->settings.near,
	                   "Mark 4, 5B: a date within a year of the recording"),
		CLI_FLAG(0, "posix-seconds", &job->settings.posix_seconds,
	                 "VDIF: the writer ignored leap seconds"),
		CLI_INPUT(0, "format", &request.format, "the files are as this description says"),
		CLI_TEXT(0, "source", "NAME", &job->settings.source, "call the instrument NAME"),
		CLI_TEXT(0, "name", "PATTERN", &job->pattern, "in folders, take only such files"),
		CLI_FLAG(0, "force", &job->force, "index anew, whatever the index knows"),
		CLI_FLAG(0, "prune", &job->prune, "drop files that have vanished"),
		CLI_FLAG(0, "remove", &request.remove, "drop these files and folders"),
		CLI_COUNT(0, "expect", &request.demand.sources, "demand streams of N sources"),
		CLI_INCOMPLETE(&request.demand.incomplete),
		CLI_REPEATS(&request.demand.repeats),
		CLI_PART(&job->part),
		CLI_THREADS(&job->threads),
		CLI_TEXT_FORM(&request.text),
		CLI_OUTPUT(&request.output, "write the stream to FILE"),
		CLI_END};
	const struct cli_command command = {
		"ndb-index", "[FILE|DIR|STREAM]...",
		"Index files of telescope frames by the breaks in their pattern.",
		"ndb-index --db obs.ndb /data/20151101", options};
	const struct paths operands = cli_parse(argc, argv, &command);
	char *description = NULL;
	struct error err;

	check_options(&request, operands);
	for (size_t i = 0; i < operands.count; i++)
		cli_check(watch_allow(operands.names[i], WATCH_ANY, &err), &err);
	if (request.format != NULL &&
	    (description = ndb_description_load(request.format, &err)) == NULL)
		cli_die(&err);
	job->settings.description = description;
	job->store_path = request.db != NULL && ndb_store_is_file(request.db) ? request.db : NULL;
	const int status = run(&request, operands, &err);

	free(description);
	cli_check(status, &err);
	return cli_finish() + status;
}
