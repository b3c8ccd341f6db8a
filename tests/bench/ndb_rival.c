/*
 * The peer of ndb.sh, and its sets.  LOSS is a share of the frames, or 0 for the paper's set.
 *
 *   ndb_rival insert ROWS LOSS        a SQLite row for each frame; prints the seconds of inserting
 *   ndb_rival query ROWS FOLDER       answer the ranges on stdin, as ndb-query --batch does
 *   ndb_rival index INDEX LOSS FOLDER the index of the same frames, with no files written
 *   ndb_rival year INDEX FOLDER       the same for a year, with the paper's share of gaps
 *   ndb_rival ranges COUNT FRAMES     random ranges of that length
 */
#include <inttypes.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "common/cli.h"
#include "ndb/format/muser.h"
#include "ndb/index/tracker.h"
#include "ndb/query/ranges.h"
#include "ndb/query/rows.h"
#include "ndb/sim.h"
#include "ndb/store/store.h"

enum { FILES = 406, LOSSY_FILES = 20, FRAMES = 19200, YEAR_FILES = 437500 };

static const char START[] = "2015-11-01T12:08:49.354161240+08:00";

static struct error err;

static struct ndb_sim
start_sim(int64_t files, double loss)
{
	struct ndb_sim_plan plan = {.array = 1,
	                            .files = files,
	                            .frames = FRAMES,
	                            .band = NDB_NONE,
	                            .pol = NDB_NONE,
	                            .loss = loss,
	                            .burst = 2,
	                            .lossy_files = loss > 0 ? 0 : files * LOSSY_FILES / FILES,
	                            .seed = 1};
	struct ndb_sim sim;

	cli_check(ndb_time_parse(START, strlen(START), &plan.start, &err), &err);
	cli_check(ndb_sim_start(&sim, &plan, &err), &err);
	return sim;
}

static void
check(sqlite3 *db, bool well)
{
	if (!well)
		cli_check(error_set(&err, "%s", sqlite3_errmsg(db)), &err);
}

static sqlite3_stmt *
open_rows(const char *path, const char *first, const char *sql, sqlite3 **db)
{
	const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
	sqlite3_stmt *statement = NULL;
	const bool well = sqlite3_open_v2(path, db, flags, NULL) == SQLITE_OK &&
	                  sqlite3_exec(*db, first, NULL, NULL, NULL) == SQLITE_OK &&
	                  sqlite3_prepare_v2(*db, sql, -1, &statement, NULL) == SQLITE_OK;

	check(*db, well);
	return statement;
}

static double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void
insert(const char *path, double loss)
{
	static struct ndb_run frames[FRAMES];
	struct ndb_sim sim = start_sim(FILES, loss);
	sqlite3 *db;
	sqlite3_stmt *statement =
		open_rows(path,
	                  "PRAGMA synchronous = OFF; CREATE TABLE frames(time INTEGER PRIMARY KEY, "
	                  "file TEXT, pol INT, band INT, offset INT); BEGIN",
	                  "INSERT INTO frames VALUES(?, ?, ?, ?, ?)", &db);
	double seconds = 0;

	while (ndb_sim_next_file(&sim)) {
		for (int i = 0; i < FRAMES; i++)
			ndb_sim_next_frame(&sim, &frames[i]);
		seconds -= now();
		sqlite3_bind_text(statement, 2, sim.name, -1, SQLITE_STATIC);
		for (int i = 0; i < FRAMES; i++) {
			sqlite3_bind_int64(statement, 1, frames[i].start);
			sqlite3_bind_int64(statement, 3, frames[i].pol);
			sqlite3_bind_int64(statement, 4, frames[i].band);
			sqlite3_bind_int64(statement, 5, frames[i].offset);
			check(db, sqlite3_step(statement) == SQLITE_DONE);
			sqlite3_reset(statement);
		}
		seconds += now();
	}
	check(db, sqlite3_exec(db, "COMMIT", NULL, NULL, NULL) == SQLITE_OK);
	printf("%.3f\n", seconds);
}

/* It reads its ranges and writes its rows with ndb-query's own code, so only the search differs. */
struct rival {
	sqlite3_stmt *statement;
	const char *folder;
	char name[NDB_SIM_NAME];
	struct ndb_rows rows;
	int64_t query;
};

static int
write_row(struct rival *rival, struct error *failure)
{
	sqlite3_stmt *row = rival->statement;
	const char *name = (const char *)sqlite3_column_text(row, 1);
	static struct ndb_run frame;

	if (strcmp(name, rival->name) != 0) {
		char path[PATH_MAX];

		stpcpy(stpcpy(stpcpy(path, rival->folder), "/"), name);
		ndb_rows_name(&rival->rows, "muser-1", path);
		strcpy(rival->name, name);
	}
	frame.start = sqlite3_column_int64(row, 0);
	frame.pol = sqlite3_column_int64(row, 2);
	frame.band = sqlite3_column_int64(row, 3);
	frame.offset = sqlite3_column_int64(row, 4);
	frame.bytes = muser_frame_bytes(1);
	return ndb_rows_add(&rival->rows, &frame, rival->query, failure);
}

static int
answer(void *context, const struct ndb_range *ranges, size_t count, struct error *failure)
{
	struct rival *rival = context;

	for (size_t i = 0; i < count; i++) {
		rival->query++;
		sqlite3_bind_int64(rival->statement, 1, ranges[i].start);
		sqlite3_bind_int64(rival->statement, 2, ranges[i].end);
		while (sqlite3_step(rival->statement) == SQLITE_ROW)
			if (write_row(rival, failure) < 0)
				return -1;
		sqlite3_reset(rival->statement);
	}
	return ndb_rows_flush(&rival->rows, failure);
}

static void
query(const char *path, const char *folder)
{
	static const char *const standard_input[] = {"-"};
	struct rival rival = {.folder = folder};
	sqlite3 *db;

	rival.statement = open_rows(path, "PRAGMA mmap_size = 1073741824; BEGIN",
	                            "SELECT * FROM frames WHERE time >= ? AND time < ?", &db);
	rival.rows.table = result_open(NULL, NDB_FRAME_COLUMNS " query", &err);
	if (rival.rows.table == NULL)
		cli_die(&err);
	const int status = ndb_ranges_read((struct paths){standard_input, 1},
	                                   &(struct table_options){0}, answer, &rival, &err);
	cli_check(result_close(rival.rows.table, status, &err), &err);
}

static void
put_file(struct ndb_store *store, const char *folder, const char *name, const struct buffer *runs)
{
	const int64_t second = ndb_runs_range(runs).start / NDB_SECOND;
	char path[PATH_MAX];
	const struct ndb_entry entry = {path,
	                                "muser-1",
	                                "",
	                                {.size = FRAMES * muser_frame_bytes(1),
	                                 .mtime = second * NDB_SECOND,
	                                 .fingerprint = UINT32_MAX,
	                                 .tail = muser_frame_bytes(1),
	                                 .tolerance = 100000,
	                                 .leaps = second - ndb_posix_seconds(second),
	                                 .head = UINT32_MAX},
	                                "",
	                                ""};

	snprintf(path, sizeof path, "%s/%s", folder, name);
	cli_check(ndb_store_put(store, &entry, runs, &err), &err);
}

static void
make_index(const char *path, double loss, const char *folder)
{
	struct ndb_store *store = ndb_store_open(path, NDB_CREATE, &err);
	struct ndb_sim sim = start_sim(FILES, loss);
	struct ndb_run frame;

	if (store == NULL)
		cli_die(&err);
	while (ndb_sim_next_file(&sim)) {
		struct ndb_tracker tracker = {0};

		while (ndb_sim_next_frame(&sim, &frame))
			cli_check(ndb_tracker_add(&tracker, &frame, &err), &err);
		put_file(store, folder, sim.name, &tracker.runs);
		ndb_tracker_free(&tracker);
	}
	ndb_store_close(store);
}

/* Billions of frames cannot be made one by one, so this makes the runs. */
static void
make_year(const char *path, const char *folder)
{
	struct ndb_store *store = ndb_store_open(path, NDB_CREATE, &err);
	struct ndb_sim sim = start_sim(YEAR_FILES, 0);
	struct buffer runs = {0};

	if (store == NULL)
		cli_die(&err);
	while (ndb_sim_next_file(&sim)) {
		const int64_t count = sim.gaps_left + 1;

		runs.size = 0;
		for (int64_t i = 0; i < count; i++) {
			struct ndb_run run = ndb_run_frame(&sim.cadence, sim.slot);

			run.offset = i * FRAMES / count * run.bytes;
			run.count = (i + 1) * FRAMES / count - i * FRAMES / count;
			buffer_append(&runs, &run, sizeof run);
			sim.slot += run.count + (i + 1 < count ? 2 : 0);
		}
		cli_check(buffer_check(&runs, &err), &err);
		put_file(store, folder, sim.name, &runs);
	}
	buffer_free(&runs);
	ndb_store_close(store);
}

static void
write_ranges(int64_t count, int64_t frames)
{
	const struct ndb_sim sim = start_sim(FILES, 0);
	struct random random = {2};

	while (count-- > 0) {
		const int64_t slot =
			(int64_t)random_below(&random, (uint64_t)(FILES * FRAMES - frames));

		printf("%s\t%s\n", ndb_time_format(ndb_run_time(&sim.cadence, slot)).text,
		       ndb_time_format(ndb_run_time(&sim.cadence, slot + frames)).text);
	}
}

int
main(int argc, char **argv)
{
	if (argc == 4 && strcmp(argv[1], "insert") == 0)
		insert(argv[2], strtod(argv[3], NULL));
	else if (argc == 4 && strcmp(argv[1], "query") == 0)
		query(argv[2], argv[3]);
	else if (argc == 5 && strcmp(argv[1], "index") == 0)
		make_index(argv[2], strtod(argv[3], NULL), argv[4]);
	else if (argc == 4 && strcmp(argv[1], "year") == 0)
		make_year(argv[2], argv[3]);
	else if (argc == 4 && strcmp(argv[1], "ranges") == 0)
		write_ranges(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
	else
		return 2;
	return 0;
}
