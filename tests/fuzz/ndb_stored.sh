# shellcheck shell=bash
# Seeds: times, a span, and the records and stream of the fixtures.
fixtures=$(dirname "$0")/../fixtures
printf '2016-12-31T23:59:60.25Z' >leap
printf '20151101 1208+08:00' >zone
printf '40960/196000000.5 ms' >span
printf '2016y366d23h59m60.5s' >vex
printf 'MJD 57448.25' >mjd
printf '327,1.2-1.5GHz' >frequencies
for version in v1 v2; do
	kv-cat --text "$fixtures/$version/ndb_runs.kv" >stream-$version
	sqlite3 -readonly "$fixtures/$version/ndb_index.ndb" \
		"SELECT writefile(name || '-$version', record) FROM files" >/dev/null
done
