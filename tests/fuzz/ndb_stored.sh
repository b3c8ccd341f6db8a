# shellcheck shell=bash
# Seeds: times, a span, and the records and stream of the fixtures.
fixtures=$(dirname "$0")/../fixtures/v1
printf '2016-12-31T23:59:60.25Z' >leap
printf '20151101 1208+08:00' >zone
printf '40960/196000000.5 ms' >span
kv-cat --text "$fixtures/ndb_runs.kv" >stream
sqlite3 -readonly "$fixtures/ndb_index.ndb" 'SELECT writefile(name, record) FROM files' >/dev/null
