/* The tables and views of a SQLite index.  See ndb(5). */
#ifndef SLUICE_NDB_STORE_SCHEMA_H
#define SLUICE_NDB_STORE_SCHEMA_H

#define NDB_APPLICATION_ID 1397638210 /* "SNDB" */
#define NDB_TEXT_OF(number) #number
#define NDB_QUOTED(macro) NDB_TEXT_OF(macro)

/* clang-format off */
/* What versions 1 and 2 share. */
#define NDB_SCHEMA_BASE \
	"PRAGMA application_id = " NDB_QUOTED(NDB_APPLICATION_ID) ";" \
	"CREATE TABLE folders(id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE);"

/*
 * Queries read only the record; the rest is there for the views.  Files share a setup to save
 * space.  A span is a run, whose length is NULL if that is frames x period; or, with no frames,
 * the time of a whole file that has invalid frames at an end.
 */
#define NDB_SCHEMA_TABLES \
	"PRAGMA user_version = 2;" \
	"CREATE TABLE files(folder INTEGER NOT NULL, name TEXT NOT NULL, slot INTEGER NOT NULL," \
	" record BLOB NOT NULL, id INTEGER PRIMARY KEY, setup INTEGER, UNIQUE(folder, name));" \
	"CREATE INDEX slots ON files(slot);" \
	"CREATE TABLE setups(setup INTEGER PRIMARY KEY, source TEXT, target TEXT, project TEXT," \
	" low_hz INTEGER, high_hz INTEGER, UNIQUE(source, target, project, low_hz, high_hz));" \
	"CREATE TABLE spans(id INTEGER, number INTEGER, thread INTEGER, start INTEGER," \
	" frames INTEGER, length INTEGER, period NUMERIC, PRIMARY KEY(id, number)) WITHOUT ROWID;" \
	"CREATE TABLE leaps(second INTEGER PRIMARY KEY);"

#define NDB_SQL_END "start+coalesce(length, frames*period)"

/* From the elapsed nanoseconds in column `t`. */
#define NDB_SQL_POSIX(t) t "/1000000000-(SELECT count(*) FROM leaps WHERE second<=" t "/1000000000)"
#define NDB_SQL_UTC(t) \
	"strftime('%Y-%m-%dT%H:%M:%S'," NDB_SQL_POSIX(t) ",'unixepoch')" \
	"||printf('.%09dZ'," t "%1000000000)"
#define NDB_SQL_MJD(t) "40587+(" NDB_SQL_POSIX(t) "+" t "%1000000000/1e9)/86400"
#define NDB_SQL_TIMES \
	NDB_SQL_UTC("a") " AS start," NDB_SQL_UTC("b") " AS end," \
	NDB_SQL_MJD("a") " AS start_mjd," NDB_SQL_MJD("b") " AS end_mjd"

#define NDB_SCHEMA_FILES_VIEW \
	"CREATE VIEW ndb_files AS SELECT path||name AS file, source, nullif(target,'') AS target," \
	" nullif(project,'') AS project, CASE WHEN high_hz THEN low_hz/1e6 END AS low_mhz," \
	" nullif(high_hz,0)/1e6 AS high_mhz," NDB_SQL_TIMES ", frames FROM" \
	" (SELECT id, min(start) AS a, max(" NDB_SQL_END ") AS b, sum(frames) AS frames" \
	" FROM spans WHERE frames GROUP BY id)" \
	" JOIN files USING(id) JOIN setups USING(setup) JOIN folders ON folder=folders.id;"

/* Each thread gets an empty run at both ends of its source's recording, so that edges count. */
#define NDB_SCHEMA_GAPS_VIEW \
	"CREATE VIEW ndb_gaps AS WITH" \
	" runs AS (SELECT source, thread, start AS a, " NDB_SQL_END " AS b, period" \
	" FROM spans JOIN files USING(id) JOIN setups USING(setup))," \
	" edges AS (SELECT source, min(a) AS t FROM runs GROUP BY 1" \
	" UNION SELECT source, max(b) FROM runs GROUP BY 1)," \
	" marks AS (SELECT * FROM runs WHERE period UNION ALL SELECT source, thread, t, t, NULL" \
	" FROM edges JOIN (SELECT DISTINCT source, thread FROM runs WHERE period) USING(source))," \
	" steps AS (SELECT source, thread, max(b) OVER w AS a, a AS b," \
	" coalesce(last_value(period) OVER w, period) AS period FROM marks WINDOW w AS" \
	" (PARTITION BY source, thread ORDER BY a, b" \
	" ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))" \
	" SELECT source, thread," NDB_SQL_TIMES "," \
	" CAST(round(1.0*(b-a)/period) AS INTEGER) AS lost FROM steps WHERE 2*(b-a)>=period;"
/* clang-format on */

#endif
