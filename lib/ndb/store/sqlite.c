/*
 * The index as one SQLite file.  A writer turns on the write-ahead log, so that a
 * commit needs no sync and readers do not wait.  Whoever leaves last turns it off again,
 * so that an index at rest is one file, which can be read from a read-only folder.
 */
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ndb/store/backend.h"
#include "ndb/store/schema.h"

enum { LOCK_WAIT_MS = 60000, RETRY_MS = 5 };

#define FOLDER_ID "(SELECT id FROM folders WHERE path = ?1)"
#define SETUP "?5, ?6, ?7, ?8, ?9"
#define THE_FILE " FROM files WHERE folder = " FOLDER_ID " AND name = ?2"

enum statement {
	GET,
	GET_ID,
	ADD_FOLDER,
	ADD_SETUP,
	PUT,
	ADD_SPAN,
	DROP_SPANS,
	ADD_LEAP,
	REMOVE,
	DROP_FOLDER,
	LIST,
	FETCH,
	STATEMENTS
};

static const char *const sql[STATEMENTS] = {
	[GET] = "SELECT record" THE_FILE,
	[GET_ID] = "SELECT id" THE_FILE,
	[ADD_FOLDER] = "INSERT OR IGNORE INTO folders(path) VALUES(?1)",
	[ADD_SETUP] = "INSERT OR IGNORE INTO setups VALUES(NULL, " SETUP ")",
	[PUT] = "INSERT INTO files VALUES(" FOLDER_ID
		", ?2, ?3, ?4, NULL, (SELECT setup FROM setups"
		" WHERE (source, target, project, low_hz, high_hz) = (" SETUP ")))"
		" ON CONFLICT(folder, name) DO UPDATE SET slot = ?3, record = ?4, setup = "
		"excluded.setup",
	[ADD_SPAN] = "INSERT INTO spans VALUES(?, ?, ?, ?, ?, ?, ?)",
	[DROP_SPANS] = "DELETE FROM spans WHERE id = (SELECT id" THE_FILE ")",
	[ADD_LEAP] = "INSERT OR IGNORE INTO leaps VALUES(?)",
	[REMOVE] = "DELETE" THE_FILE,
	[DROP_FOLDER] = "DELETE FROM folders WHERE path = ?1"
			" AND NOT EXISTS(SELECT 1 FROM files WHERE folder = folders.id)",
	[LIST] = "SELECT path || name FROM folders JOIN files ON folder = folders.id"
		 " WHERE path >= ?1 AND path < ?2",
	[FETCH] = "SELECT path || name, record FROM files CROSS JOIN folders ON folder = folders.id"
		  " WHERE slot BETWEEN ?1 AND ?2"};

struct database {
	sqlite3 *handle;
	sqlite3_stmt *statements[STATEMENTS];
	int64_t version; /* 0 until its first writer has made the tables */
	bool opened, is_index, logging;
	bool unlocked; /* it is read without locks, and must stay as it was `at_open` */
	struct stat at_open;
};

static int
fail(struct database *db, struct error *err)
{
	const int code = sqlite3_errcode(db->handle);

	if (code == SQLITE_NOTADB)
		return error_set(err, "is not a frame index");
	if (code == SQLITE_CORRUPT)
		return error_set(err, "the index is damaged; delete it and index the files again");
	if (code == SQLITE_CANTOPEN && sqlite3_system_errno(db->handle) != 0)
		return error_set(err, "%s", strerror(sqlite3_system_errno(db->handle)));
	return error_set(err, "%s", sqlite3_errmsg(db->handle));
}

static int
execute(struct database *db, const char *text, struct error *err)
{
	return sqlite3_exec(db->handle, text, NULL, NULL, NULL) == SQLITE_OK ? 0 : fail(db, err);
}

/* Commit unless `status` is negative, and pass it on. */
static int
end_transaction(struct database *db, int status, struct error *err)
{
	if (status >= 0 && execute(db, "COMMIT", err) == 0)
		return status;
	sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
	return -1;
}

/* NULL after a failure, which the calls that take a statement then report. */
static sqlite3_stmt *
prepared(struct database *db, enum statement which)
{
	if (db->statements[which] == NULL)
		sqlite3_prepare_v2(db->handle, sql[which], -1, &db->statements[which], NULL);
	return db->statements[which];
}

/* The statement, with the path's folder and name as its first parameters. */
static sqlite3_stmt *
for_path(struct database *db, enum statement which, const char *path)
{
	sqlite3_stmt *statement = prepared(db, which);
	const char *name = strrchr(path, '/') + 1;

	if (statement == NULL)
		return NULL;
	sqlite3_bind_text(statement, 1, path, (int)(name - path), SQLITE_STATIC);
	if (sqlite3_bind_parameter_count(statement) > 1)
		sqlite3_bind_text(statement, 2, name, -1, SQLITE_STATIC);
	return statement;
}

/* 1 for a row; otherwise 0 or -1, and the statement is reset. */
static int
step(struct database *db, sqlite3_stmt *statement, struct error *err)
{
	const int code = statement != NULL ? sqlite3_step(statement) : SQLITE_ERROR;

	if (code == SQLITE_ROW)
		return 1;
	const int status = code == SQLITE_DONE ? 0 : fail(db, err);
	sqlite3_reset(statement);
	return status;
}

static int
read_number(struct database *db, const char *query, int64_t *number, struct error *err)
{
	sqlite3_stmt *statement = NULL;

	sqlite3_prepare_v2(db->handle, query, -1, &statement, NULL);
	const int status = step(db, statement, err);
	*number = status > 0 ? sqlite3_column_int64(statement, 0) : 0;
	sqlite3_finalize(statement);
	return status;
}

static int
add_span(struct database *db, int64_t file, size_t number, const struct ndb_run *run, int64_t end,
         struct error *err)
{
	sqlite3_stmt *statement = prepared(db, ADD_SPAN);
	const int64_t numbers[] = {file,       (int64_t)number, run->thread,
	                           run->start, run->count,      end - run->start};

	for (int i = 0; i < (int)COUNT_OF(numbers); i++)
		sqlite3_bind_int64(statement, i + 1, numbers[i]);
	if (run->count > 0 && run->period.den == 1)
		sqlite3_bind_null(statement, COUNT_OF(numbers));
	sqlite3_bind_double(statement, COUNT_OF(numbers) + 1,
	                    (double)run->period.num / (double)run->period.den);
	return step(db, statement, err);
}

static int
add_spans(struct database *db, const struct ndb_stored *file, struct error *err)
{
	const struct ndb_run *runs = BUFFER_ITEMS(file->runs, struct ndb_run);
	const size_t count = BUFFER_COUNT(file->runs, struct ndb_run);
	const struct ndb_range filled = ndb_runs_range(file->runs),
			       span = ndb_entry_span(file->entry, file->runs);
	sqlite3_stmt *statement = for_path(db, GET_ID, file->entry->path);

	if (step(db, statement, err) < 0)
		return -1;
	const int64_t id = sqlite3_column_int64(statement, 0);
	sqlite3_reset(statement);
	for (size_t i = 0; i < count; i++)
		if (add_span(db, id, i, &runs[i], ndb_run_end(&runs[i]), err) < 0)
			return -1;
	if (span.start == filled.start && span.end == filled.end)
		return 0;
	return add_span(db, id, count, &(struct ndb_run){.start = span.start, .period = {0, 1}},
	                span.end, err);
}

static sqlite3_stmt *
with_setup(sqlite3_stmt *statement, const struct ndb_entry *entry)
{
	sqlite3_bind_text(statement, 5, entry->source, -1, SQLITE_STATIC);
	sqlite3_bind_text(statement, 6, entry->target, -1, SQLITE_STATIC);
	sqlite3_bind_text(statement, 7, entry->project, -1, SQLITE_STATIC);
	sqlite3_bind_int64(statement, 8, entry->facts.low_hz);
	sqlite3_bind_int64(statement, 9, entry->facts.high_hz);
	return statement;
}

/* Within a transaction.  A file with no runs stays out of the views. */
static int
write_file(struct database *db, const struct ndb_stored *file, struct error *err)
{
	const struct ndb_entry *entry = file->entry;

	if (step(db, for_path(db, ADD_FOLDER, entry->path), err) < 0 ||
	    step(db, with_setup(prepared(db, ADD_SETUP), entry), err) < 0 ||
	    step(db, for_path(db, DROP_SPANS, entry->path), err) < 0)
		return -1;
	sqlite3_stmt *statement = with_setup(for_path(db, PUT, entry->path), entry);
	sqlite3_bind_int64(statement, 3, file->slot);
	sqlite3_bind_blob64(statement, 4, file->record->size > 0 ? file->record->data : "",
	                    file->record->size, SQLITE_STATIC);
	if (step(db, statement, err) < 0)
		return -1;
	return file->runs->size > 0 ? add_spans(db, file, err) : 0;
}

static int
list_leaps(struct database *db, struct error *err)
{
	for (size_t i = 0; ndb_leap_second(i) >= 0; i++) {
		sqlite3_bind_int64(prepared(db, ADD_LEAP), 1, ndb_leap_second(i));
		if (step(db, prepared(db, ADD_LEAP), err) < 0)
			return -1;
	}
	return 0;
}

/* The first column, which an undamaged index makes an absolute path. */
static const char *
path_in(sqlite3_stmt *statement)
{
	const char *path = (const char *)sqlite3_column_text(statement, 0);

	return path != NULL && path[0] == '/' ? path : "/";
}

/* Records are copied byte for byte, even those that cannot be read here. */
static int
copy_old_files(struct database *db, struct error *err)
{
	sqlite3_stmt *old = NULL;
	struct buffer runs = {0}, bytes = {0};
	struct ndb_record record;
	int status;

	sqlite3_prepare_v2(db->handle, "SELECT * FROM temp.old", -1, &old, NULL);
	while ((status = step(db, old, err)) > 0) {
		const void *blob = sqlite3_column_blob(old, 1);
		const struct ndb_stored file = {&record.entry, &runs, &bytes,
		                                sqlite3_column_int64(old, 2)};

		bytes.size = 0;
		buffer_append(&bytes, blob, (size_t)sqlite3_column_bytes(old, 1));
		if (ndb_record_open(&record, path_in(old), bytes.data, bytes.size, err) < 0 ||
		    ndb_record_runs(&record, &runs, err) < 0)
			runs.size = 0;
		if (buffer_check(&bytes, err) < 0 || buffer_check(&runs, err) < 0 ||
		    write_file(db, &file, err) < 0) {
			status = -1;
			break;
		}
	}
	sqlite3_finalize(old);
	buffer_free(&runs);
	buffer_free(&bytes);
	return status;
}

/* Make the tables of this version, from none or from those of version 1. */
static int
upgrade(struct database *db, struct error *err)
{
	const char *first =
		db->version == 0
			? NDB_SCHEMA_BASE
			: "CREATE TEMP TABLE old AS SELECT path || name, record, slot FROM files"
			  " JOIN folders ON folder = folders.id; DROP TABLE files";

	if (execute(db, first, err) < 0 || execute(db, NDB_SCHEMA_TABLES, err) < 0 ||
	    execute(db, NDB_SCHEMA_FILES_VIEW NDB_SCHEMA_GAPS_VIEW, err) < 0 ||
	    list_leaps(db, err) < 0 || (db->version > 0 && copy_old_files(db, err) < 0))
		return -1;
	db->version = NDB_VERSION;
	return 0;
}

static int
check_schema(struct database *db, struct error *err)
{
	int64_t id, changes;

	if (read_number(db, "PRAGMA application_id", &id, err) < 0 ||
	    read_number(db, "PRAGMA user_version", &db->version, err) < 0 ||
	    read_number(db, "PRAGMA schema_version", &changes, err) < 0)
		return -1;
	if (id == NDB_APPLICATION_ID)
		return ndb_check_version(db->version, err);
	db->version = 0;
	return id != 0 || changes != 0 ? error_set(err, "is a SQLite file, but not a frame index")
	                               : 0;
}

/* The name goes into a URI, so that names such as ":memory:" and "file:x" are those of files. */
static int
connect_to(struct database *db, const char *name, int flags, struct error *err)
{
	struct buffer uri = {0};

	buffer_text(&uri, name[0] == '/' ? "file://" : "file:./");
	for (const char *at = name; *at != '\0'; at++)
		buffer_printf(&uri, strchr("%?#", *at) != NULL ? "%%%02X" : "%c", *at);
	buffer_text(&uri, db->unlocked ? "?immutable=1" : "");
	const char *text = buffer_string(&uri);
	const int code =
		uri.failed ? SQLITE_NOMEM
			   : sqlite3_open_v2(text, &db->handle,
	                                     flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);

	buffer_free(&uri);
	if (code != SQLITE_OK)
		return fail(db, err);
	db->opened = true;
	sqlite3_busy_timeout(db->handle, LOCK_WAIT_MS);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	const int status = execute(db, "BEGIN", err) < 0 ? -1 : check_schema(db, err);

	/* A failed transaction ends when the handle is closed, so that its error code stays. */
	return status < 0 ? -1 : execute(db, "COMMIT", err);
}

static bool
has_log(const struct database *db)
{
	return access(sqlite3_filename_wal(sqlite3_db_filename(db->handle, "main")), F_OK) == 0;
}

/*
 * Another program may leave the file marked for a log, but with none beside it.  It is then
 * complete, but a user who may not make the log can read it only without locks.
 */
static bool
cannot_make_log(const struct database *db)
{
	const int code = sqlite3_extended_errcode(db->handle);

	return (code == SQLITE_READONLY_DIRECTORY || code == SQLITE_CANTOPEN) && db->opened &&
	       !has_log(db);
}

static int
open_file(void *state, const char *name, enum ndb_access access, struct error *err)
{
	struct database *db = state;
	/* Readers too open for writing if they may, to recover after a writer that was killed. */
	const int flags = SQLITE_OPEN_READWRITE | (access == NDB_CREATE ? SQLITE_OPEN_CREATE : 0);

	if (stat(name, &db->at_open) == 0 && !S_ISREG(db->at_open.st_mode))
		return error_set(err, "is not a regular file, so cannot be an index");
	if (connect_to(db, name, flags, err) < 0) {
		if (access != NDB_READ || !cannot_make_log(db))
			return -1;
		sqlite3_close(db->handle);
		db->handle = NULL;
		db->unlocked = true;
		return connect_to(db, name, SQLITE_OPEN_READONLY, err);
	}
	db->is_index = true;
	if (db->version == NDB_VERSION || access == NDB_READ ||
	    (access == NDB_WRITE && db->version == 0))
		return 0;
	/* Another writer may have been faster. */
	if (execute(db, "PRAGMA page_size = 1024; BEGIN IMMEDIATE", err) < 0)
		return -1;
	const int status = check_schema(db, err);

	return end_transaction(
		db, status == 0 && db->version < NDB_VERSION ? upgrade(db, err) : status, err);
}

static void
close_file(void *state)
{
	struct database *db = state;

	for (int i = 0; i < STATEMENTS; i++)
		sqlite3_finalize(db->statements[i]);
	if (db->is_index &&
	    has_log(db)) { /* while others have the file open this fails, and does no harm */
		sqlite3_busy_timeout(db->handle, 0);
		sqlite3_exec(db->handle, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
	}
	sqlite3_close(db->handle);
}

static int
begin_writing(struct database *db, struct error *err)
{
	const bool first_write = !db->logging;

	/* SQLite does not itself wait for the lock that a change of mode needs. */
	for (int waited = 0; !db->logging; waited += RETRY_MS) {
		db->logging = execute(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
		                      err) == 0;
		if (db->logging)
			break;
		if (sqlite3_errcode(db->handle) != SQLITE_BUSY || waited >= LOCK_WAIT_MS)
			return -1;
		sqlite3_sleep(RETRY_MS);
	}
	if (execute(db, "BEGIN IMMEDIATE", err) < 0)
		return -1;
	return first_write && list_leaps(db, err) < 0 ? end_transaction(db, -1, err) : 0;
}

static int
get(void *state, const char *path, struct buffer *record, struct error *err)
{
	struct database *db = state;

	if (db->version == 0)
		return 0;
	sqlite3_stmt *statement = for_path(db, GET, path);
	const int status = step(db, statement, err);

	if (status > 0) {
		const void *bytes = sqlite3_column_blob(statement, 0);

		buffer_append(record, bytes, (size_t)sqlite3_column_bytes(statement, 0));
		sqlite3_reset(statement);
	}
	return status;
}

static int
put(void *state, const struct ndb_stored *file, struct error *err)
{
	struct database *db = state;

	return begin_writing(db, err) < 0 ? -1
	                                  : end_transaction(db, write_file(db, file, err), err);
}

static int
remove_file(void *state, const char *path, struct error *err)
{
	struct database *db = state;

	if (db->version == 0)
		return 0;
	if (begin_writing(db, err) < 0)
		return -1;
	if (step(db, for_path(db, DROP_SPANS, path), err) < 0 ||
	    step(db, for_path(db, REMOVE, path), err) < 0)
		return end_transaction(db, -1, err);
	const int removed = sqlite3_changes(db->handle);
	return end_transaction(
		db, step(db, for_path(db, DROP_FOLDER, path), err) < 0 ? -1 : removed, err);
}

static int
list(void *state, const char *from, const char *end, struct buffer *paths, struct error *err)
{
	struct database *db = state;
	int status;

	if (db->version == 0)
		return 0;
	sqlite3_stmt *statement = prepared(db, LIST);
	sqlite3_bind_text(statement, 1, from, -1, SQLITE_STATIC);
	sqlite3_bind_text(statement, 2, end, -1, SQLITE_STATIC);
	while ((status = step(db, statement, err)) > 0)
		buffer_append(paths, path_in(statement), strlen(path_in(statement)) + 1);
	return status;
}

static int
fetch_slots(struct database *db, struct ndb_slots slots, ndb_receiver *receive, void *context,
            struct error *err)
{
	sqlite3_stmt *statement = prepared(db, FETCH);
	int status;

	sqlite3_bind_int64(statement, 1, slots.first);
	sqlite3_bind_int64(statement, 2, slots.last);
	while ((status = step(db, statement, err)) > 0) {
		const void *record = sqlite3_column_blob(statement, 1);
		const size_t size = (size_t)sqlite3_column_bytes(statement, 1);

		if (receive(context, path_in(statement), record, size, err) < 0) {
			sqlite3_reset(statement);
			return -1;
		}
	}
	return status;
}

static bool
is_unchanged(const struct database *db)
{
	struct stat now;

	return stat(sqlite3_db_filename(db->handle, "main"), &now) == 0 &&
	       now.st_mtim.tv_sec == db->at_open.st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == db->at_open.st_mtim.tv_nsec;
}

static int
fetch(void *state, const struct ndb_slots *slots, size_t count, ndb_receiver *receive,
      void *context, struct error *err)
{
	struct database *db = state;

	if (db->version == 0)
		return 0;
	int status = execute(db, "BEGIN", err);
	for (size_t i = 0; status == 0 && i < count; i++)
		status = fetch_slots(db, slots[i], receive, context, err);
	status = end_transaction(db, status, err);
	if (db->unlocked && !is_unchanged(db))
		return error_set(err, "a writer changed the index during the query; ask again");
	return status;
}

const struct ndb_backend ndb_sqlite = {
	sizeof(struct database), open_file, close_file, get, put, remove_file, list, fetch};
