/*
 * The index as one SQLite file.  A writer turns on the write-ahead log, so that a
 * commit needs no sync and readers do not wait; it turns it off again as it leaves,
 * so that an index at rest is one file, which can be read from a read-only folder.
 */
#include <sqlite3.h>
#include <sys/stat.h>

#include "ndb/store/backend.h"

#define APPLICATION_ID 1397638210 /* "SNDB" */
#define TEXT_OF(number) #number
#define QUOTED(macro) TEXT_OF(macro)

enum { LOCK_WAIT_MS = 60000, RETRY_MS = 5 };

static const char SCHEMA[] =
	"CREATE TABLE folders(id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE);"
	"CREATE TABLE files(folder INTEGER NOT NULL, name TEXT NOT NULL, slot INTEGER NOT NULL,"
	" record BLOB NOT NULL, UNIQUE(folder, name));"
	"CREATE INDEX slots ON files(slot);"
	"PRAGMA application_id = " QUOTED(APPLICATION_ID) "; PRAGMA user_version = 1";

#define FOLDER_ID "(SELECT id FROM folders WHERE path = ?1)"
#define THE_FILE " FROM files WHERE folder = " FOLDER_ID " AND name = ?2"

enum statement { GET, ADD_FOLDER, PUT, REMOVE, DROP_FOLDER, LIST, FETCH, STATEMENTS };

static const char *const sql[STATEMENTS] = {
	[GET] = "SELECT record" THE_FILE,
	[ADD_FOLDER] = "INSERT OR IGNORE INTO folders(path) VALUES(?1)",
	[PUT] = "INSERT INTO files VALUES(" FOLDER_ID ", ?2, ?3, ?4)"
		" ON CONFLICT(folder, name) DO UPDATE SET slot = ?3, record = ?4",
	[REMOVE] = "DELETE" THE_FILE,
	[DROP_FOLDER] = "DELETE FROM folders WHERE path = ?1"
			" AND NOT EXISTS(SELECT 1 FROM files WHERE folder = id)",
	[LIST] = "SELECT path || name FROM folders JOIN files ON folder = id"
		 " WHERE path >= ?1 AND path < ?2",
	[FETCH] = "SELECT path || name, record FROM files CROSS JOIN folders ON folder = id"
		  " WHERE slot BETWEEN ?1 AND ?2"};

struct database {
	sqlite3 *handle;
	sqlite3_stmt *statements[STATEMENTS];
	bool blank; /* its first writer has not yet made the tables */
	bool logging;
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
check_schema(struct database *db, bool create, struct error *err)
{
	int64_t id, version, changes;

	if (read_number(db, "PRAGMA application_id", &id, err) < 0 ||
	    read_number(db, "PRAGMA user_version", &version, err) < 0 ||
	    read_number(db, "PRAGMA schema_version", &changes, err) < 0)
		return -1;
	db->blank = false;
	if (id == APPLICATION_ID)
		return ndb_check_version(version, err);
	if (id != 0 || changes != 0)
		return error_set(err, "is a SQLite file, but not a frame index");
	db->blank = !create;
	return create ? execute(db, SCHEMA, err) : 0;
}

static int
check_file(struct database *db, bool create, struct error *err)
{
	if (execute(db, create ? "PRAGMA page_size = 1024; BEGIN IMMEDIATE" : "BEGIN", err) < 0)
		return -1;
	return end_transaction(db, check_schema(db, create, err), err);
}

static int
open_file(void *state, const char *name, enum ndb_access access, struct error *err)
{
	struct database *db = state;
	struct stat status;
	/* Readers too open for writing if they may, to recover after a writer that was killed. */
	const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX |
	                  (access == NDB_CREATE ? SQLITE_OPEN_CREATE : 0);

	if (stat(name, &status) == 0 && !S_ISREG(status.st_mode))
		return error_set(err, "is not a regular file, so cannot be an index");
	/* To SQLite, names such as ":memory:" and "file:x" are not those of files. */
	char *path = sqlite3_mprintf("%s%s", name[0] == '/' ? "" : "./", name);
	const int code =
		path != NULL ? sqlite3_open_v2(path, &db->handle, flags, NULL) : SQLITE_NOMEM;
	sqlite3_free(path);
	if (code != SQLITE_OK)
		return fail(db, err);
	sqlite3_busy_timeout(db->handle, LOCK_WAIT_MS);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	if (check_file(db, false, err) < 0)
		return -1;
	return db->blank && access == NDB_CREATE ? check_file(db, true, err) : 0;
}

static void
close_file(void *state)
{
	struct database *db = state;

	for (int i = 0; i < STATEMENTS; i++)
		sqlite3_finalize(db->statements[i]);
	if (db->logging) { /* while others have the file open this fails, and does no harm */
		sqlite3_busy_timeout(db->handle, 0);
		sqlite3_exec(db->handle, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
	}
	sqlite3_close(db->handle);
}

static int
begin_writing(struct database *db, struct error *err)
{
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
	return execute(db, "BEGIN IMMEDIATE", err);
}

static int
get(void *state, const char *path, struct buffer *record, struct error *err)
{
	struct database *db = state;

	if (db->blank)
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
put(void *state, const char *path, int64_t slot, const struct buffer *record, struct error *err)
{
	struct database *db = state;

	if (begin_writing(db, err) < 0)
		return -1;
	if (step(db, for_path(db, ADD_FOLDER, path), err) < 0)
		return end_transaction(db, -1, err);
	sqlite3_stmt *statement = for_path(db, PUT, path);
	sqlite3_bind_int64(statement, 3, slot);
	sqlite3_bind_blob64(statement, 4, record->data, record->size, SQLITE_STATIC);
	return end_transaction(db, step(db, statement, err), err);
}

static int
remove_file(void *state, const char *path, struct error *err)
{
	struct database *db = state;

	if (db->blank)
		return 0;
	if (begin_writing(db, err) < 0)
		return -1;
	if (step(db, for_path(db, REMOVE, path), err) < 0)
		return end_transaction(db, -1, err);
	const int removed = sqlite3_changes(db->handle);
	return end_transaction(
		db, step(db, for_path(db, DROP_FOLDER, path), err) < 0 ? -1 : removed, err);
}

/* The first column, which an undamaged index makes an absolute path. */
static const char *
path_in(sqlite3_stmt *statement)
{
	const char *path = (const char *)sqlite3_column_text(statement, 0);

	return path != NULL && path[0] == '/' ? path : "/";
}

static int
list(void *state, const char *from, const char *end, struct buffer *paths, struct error *err)
{
	struct database *db = state;
	int status;

	if (db->blank)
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

static int
fetch(void *state, const struct ndb_slots *slots, size_t count, ndb_receiver *receive,
      void *context, struct error *err)
{
	struct database *db = state;

	if (db->blank)
		return 0;
	int status = execute(db, "BEGIN", err);
	for (size_t i = 0; status == 0 && i < count; i++)
		status = fetch_slots(db, slots[i], receive, context, err);
	return end_transaction(db, status, err);
}

const struct ndb_backend ndb_sqlite = {
	sizeof(struct database), open_file, close_file, get, put, remove_file, list, fetch};
