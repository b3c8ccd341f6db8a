#!/usr/bin/env bats
# Keeping an index: one suite for both stores, then what is particular to each.
# shellcheck disable=SC2030,SC2031 # a change to DB is meant for one test only
load common
load ndb_common

against_rows() {
	"$PYTHON" "$ROOT/tests/cli/ndb_model.py" "$DB" $(seq "$seed" $((seed + 23)))
	seed=$((seed + 24))
}
@test "random files of every format give what a row for each frame gives" {
	seed=0
	in_both_stores against_rows
}

updating() {
	ndb-sim --files 4 --frames 300 --loss 0.02 --truth truth -o all
	mkdir obs
	files=(all/*)
	cp "${files[@]:0:2}" obs
	head -c 12345678 "${files[2]}" >"obs/${files[2]#*/}"
	says 'indexed 3 files: 723 frames' index obs
	says 'indexed 0 files.* 0 headers; 3 unchanged' index ./obs/../obs/
	tail -c +12345679 "${files[2]}" >>"obs/${files[2]#*/}"
	cp "${files[3]}" obs
	says 'indexed 2 files.* 2 unchanged' index obs
	ask --exact | diff - <(sed 's,/all/,/obs/,' truth)

	says 'indexed 4 files: 1200 frames' index --scan obs
	says '4 unchanged' index obs
	head -c 1000000 "${files[3]}" >"obs/${files[0]#*/}"
	says 'indexed 1 files: 10 frames' index obs
	[ "$(rows --summary | cut -f 5,6)" = $'900\t10' ]
	head -c 500 /dev/zero >"obs/${files[0]#*/}"
	refuses 1 'its old frames leave the index' index obs
	[ "$(count)" = 900 ]
}
@test "indexing again reads only what is new, grown or changed" {
	in_both_stores updating
}

growing() {
	frames <<<'write("whole", Vdif([0, 1], edv=0), START, slots(range(1000), [0, 1]))'
	head -c $((1990 * 1032 + 7)) whole >v
	index --rate 250 --source east v
	cp whole v
	says '2000 frames in 2 runs, from 1[0-9] headers' index v
	[ "$(count --source east)" = 2000 ]
}
@test "a grown file is read on from where it ended, with the options that it had" {
	in_both_stores growing
}

moving() {
	mkdir obs backup
	frames <<-END
		write("whole", Vdif(edv=0), START, slots(range(40)))
		write("obs/m", Mark5b(), START, slots(range(40)))
	END
	head -c $((30 * 1032)) whole >obs/v
	index --rate 250 --source east obs/v
	index --near 2016-01-01 obs/m
	mv obs archive
	says '0 headers; 2 unchanged' index archive
	[ "$(rows --files | cut -f 1,2,5 | paste -s)" = "$(printf '%s\t' "$(realpath archive/v)" east 30 "$(realpath archive/m)" mark5b)40" ]
	rm archive/v
	mv whole archive/grown
	says '1 files have moved' index archive
	[ "$(count --source east) $(rows --files | wc -l)" = '40 2' ]

	cp archive/* backup
	index backup
	[ "$(count) $(rows --summary | cut -f 6 | uniq)" = '80 0' ]
	[ "$(rows --files --source east | cut -f 17 | paste -s)" = "nan	$(realpath archive/grown)" ]
	rm archive/grown
	[ "$(rows --source east | cut -f 3 | uniq)" = "$(realpath backup/grown)" ]
	ask --extract --source east | cmp - backup/grown

	# Equal ends do not make a copy.
	cp backup/m backup/holed
	frames <<<'patch("backup/holed", 20 * 10016, FILL * 2504)'
	index backup
	[ "$(rows --files --source mark5b | cut -f 5 | sort | paste -s)" = $'39\t40\t40' ]
}
@test "a moved file keeps its options and counts once, and a query uses a copy that is there" {
	in_both_stores moving
}

removing() {
	for folder in a a/deep a0 ab b; do
		ndb-sim --files 2 --frames 10 --seed $((++seed)) -o $folder
	done
	index a a0 ab b
	says 'removed 4 files' index --remove a
	[ "$(count)" = 60 ]
	refuses 1 'a: is not in the index' index --remove a
	rm -r b/*1 ab a0
	says '1 indexed files have vanished; --prune' index b
	[ "$(count)" = 60 ]
	says 'removed 3 files' index --prune b ab
	says 'removed 2 files' index --prune
	[ "$(rows --files | cut -f 1)" = "$(realpath b/*)" ]
	gone=$(echo b/*)
	rm -r b
	index --remove "$gone"
	[ "$(count)" = 0 ]
}
@test "--remove and --prune" {
	in_both_stores removing
}

# The index holds only whole files; prints how many.
whole_files() {
	rows --files | awk -F '\t' '$5 != 12 { exit 1 } END { print NR }'
}

# Wait until the index holds more than this many files, or the process has ended.
wait_for_files() {
	while kill -0 "$2" 2>/dev/null && [ "$(whole_files)" -le "$1" ]; do :; done
}

killing() {
	ndb-sim --files 1500 --frames 12 --loss 0.3 --truth truth -o obs
	mkdir nothing
	index nothing
	held=0
	for delay in 0 0.001 0.002 0.003 0.005 0.007 wait wait wait; do
		ndb-index --quiet --db "$DB" obs &
		if [ $delay = wait ]; then wait_for_files "$held" $!; else sleep $delay; fi
		kill -9 $! 2>/dev/null || true
		wait $! || true
		now=$(whole_files)
		[ "$now" -ge "$held" ]
		held=$now
	done
	index obs
	ask --exact | cmp - truth
	[[ $DB = redis:* ]] || [ "$(sqlite3 "$DB" 'PRAGMA integrity_check')" = ok ]
}
@test "kill -9 leaves a whole index" {
	in_both_stores killing
}

sharing() {
	ndb-sim --files 600 --frames 12 --loss 0.3 --truth truth -o obs
	writers=()
	for part in 1 2 3; do
		index --part $part/3 obs &
		writers+=($!)
	done
	for writer in "${writers[@]}"; do wait "$writer"; done
	ask --exact | cmp - truth

	# A reader that is stuck on a full pipe holds up no writer.
	mkfifo pipe
	ask >pipe &
	exec 4<pipe
	read -r <&4
	(for _ in 1 2 3 4 5; do index --force obs || exit; done) &
	while kill -0 $! 2>/dev/null; do [ "$(whole_files)" = 600 ]; done
	wait $!
	[ "$(wc -l <&4)" = 7200 ]
	exec 4<&-
}
@test "several writers at once, and queries while they write" {
	in_both_stores sharing
}

odd_names() {
	ndb-sim --frames 3 -o obs
	names=($'tab\there' $'new\nline' "it's \"%s\" \$(touch x) *" $'caf\xe9' '-dash')
	for name in "${names[@]}"; do
		cp obs/2* "./$name"
		printf %s "$name" | dd of="./$name" bs=1 seek=1000 conv=notrunc status=none
	done
	index --source "a,b'); DROP TABLE files;--" -- "${names[@]}"
	ask --exact -o out.csv
	"$PYTHON" - "${names[@]}" <<-END
		import csv, os, sys
		rows = list(csv.DictReader(open("out.csv", newline="", errors="surrogateescape")))
		assert sorted(row["file"] for row in rows) == sorted(map(os.path.realpath, sys.argv[1:] * 3))
		assert {row["source"] for row in rows} == {"a,b'); DROP TABLE files;--"}
	END
	says 'removed 5 files' index --remove .
}
@test "any name stays a name" {
	in_both_stores odd_names
}

long_files() {
	printf '%s\n' 'frame_bytes = 4' 'time = 0 u32le 1s' 'period = 1s' >slow.format
	frames <<-END
		import struct
		for power in range(0, 32, 2):
		    open("f%d" % power, "wb").write(struct.pack("<2I", 2**31 - 2**power, 2**31))
	END
	index --format slow.format f*
	[ "$(count --start 2038-01-19T03:14:08Z --end 2038-01-19T03:14:09Z)" = 16 ]
}
@test "files that last from a second to decades are all found" {
	in_both_stores long_files
}

@test "folders: links count once, notes are passed over, and unknown files are named" {
	ndb-sim --files 2 --frames 10 -o obs
	ln -s "$(realpath obs/*1)" obs/link
	ln -s .. obs/loop
	echo notes >obs/README
	: >obs/new
	head -c 99 /dev/zero >obs/.hidden
	DB=obs/index.ndb
	index obs
	says '2 unchanged, 3 not of frames, 0 faulty' index obs obs/link
	head -c 99999 /dev/zero >obs/zeros
	refuses 1 'zeros: is not MUSER, VDIF' index obs
	index --name '2015*' obs
	refuses 1 'README: is not MUSER' index obs/README
	refuses 1 'new: is empty' index obs/new
	refuses 1 'absent: No such file' index absent obs/link
	mkfifo fifo
	refuses 1 'fifo: is not a regular file' index obs/link fifo
	refuses 2 'frames must be in files' index <obs/link
	[ "$(count)" = 20 ]
}

@test "an index at rest is one file, and is not touched without need" {
	ndb-sim --frames 10 -o obs
	index obs
	[ "$(echo index*)" = index.ndb ]
	[ "$(sqlite3 "$DB" 'PRAGMA journal_mode')" = delete ]
	cp "$DB" before
	index obs
	ask
	cmp "$DB" before
	DB=:memory:
	index obs
	[ "$(count)" = 10 ]
}

@test "an index that is left with its log turned on can be read without write access, and is mended" {
	as_user=()
	[ "$(id -u)" != 0 ] || as_user=(setpriv --bounding-set=-dac_override)
	ndb-sim --frames 2000 -o obs
	mkdir 'a?b%'
	DB='a?b%/index.ndb'
	index obs
	sqlite3 "$DB" 'PRAGMA journal_mode = WAL' # as if a writer were at work
	mkfifo pipe
	ask >pipe &
	exec 4<pipe
	read -r <&4
	index --force obs
	[ "$(wc -l <&4)" = 2000 ]
	wait $!
	[ "$(sqlite3 "$DB" 'PRAGMA journal_mode')" = delete ]

	sqlite3 "$DB" 'PRAGMA journal_mode = WAL'
	chmod a-w "$DB" 'a?b%'
	found=$("${as_user[@]}" ndb-query --db "$DB" --count || true)
	chmod u+w "$DB" 'a?b%'
	[ "$found" = $'count\n2000' ]
	[ "$(count)" = 2000 ]
	[ "$(sqlite3 "$DB" 'PRAGMA journal_mode')" = delete ]
}

@test "files that are no index, a later version or damaged are refused, and left as they are" {
	ndb-sim --frames 10 -o obs
	refuses 1 'index.ndb: No such file' ask
	refuses 1 'index.ndb: No such file' index --remove obs
	refuses 1 'no/x: No such file' ndb-index --db no/x obs
	refuses 1 'obs: is not a regular file' ndb-index --db obs obs
	sqlite3 other.db 'CREATE TABLE t(x)'
	before=$(cat obs/* other.db | cksum)
	refuses 1 'is not a frame index' ndb-index --db obs/2* obs
	refuses 1 'SQLite file, but not a frame index' ndb-index --db other.db obs
	[ "$(cat obs/* other.db | cksum)" = "$before" ]

	index obs
	run ! ask -o "$DB"
	[ "$(count)" = 10 ]
	sqlite3 "$DB" "UPDATE files SET record = CAST(record || x'00' AS BLOB)"
	refuses 1 'its record in the index is damaged' ask
	index obs
	[ "$(count)" = 10 ]
	sqlite3 "$DB" 'PRAGMA user_version = 3'
	refuses 1 'the index has version 3' ask
	refuses 1 'the index has version 3' index obs
}

@test "Redis: databases, passwords, versions and a server that is gone" {
	ndb-sim --frames 10 -o obs
	start_redis --requirepass secret
	DB=$REDIS/3
	refuses 1 'SLUICE_REDIS_PASSWORD' index obs
	refuses 2 'put it in .SLUICE_REDIS_PASSWORD' ndb-query --db "redis://:secret@127.0.0.1:$REDIS_PORT"
	refuses 2 'expected a file, redis://HOST:PORT' ndb-query --db "$REDIS/x"
	export SLUICE_REDIS_PASSWORD=secret
	index obs
	[ "$(count)" = 10 ]
	refuses 1 'holds no frame index' ndb-query --db "$REDIS"
	REDISCLI_AUTH=secret redis-cli -h 127.0.0.1 -p "$REDIS_PORT" -n 3 set sluice:ndb:version 3
	refuses 1 'the index has version 3' ask
	stop_redis
	refuses 1 "^ndb-query: $DB: cannot reach the server: Connection refused" ask
	refuses 1 'cannot reach the server' index obs
}

@test "Redis: a user who may only read, a link that the server closes, and an index of version 1" {
	ndb-sim --frames 10 -o obs
	start_redis --user reader on '>secret' '~sluice:*' +@read
	DB=$REDIS
	server() { redis-cli -h 127.0.0.1 -p "$REDIS_PORT" "$@"; }
	index "$ROOT/tests/fixtures/v1/ndb_runs.kv"
	server set sluice:ndb:version 1
	before=$(count)
	index obs
	[ "$(server get sluice:ndb:version)" = 2 ]
	[ "$(SLUICE_REDIS_USER=reader SLUICE_REDIS_PASSWORD=secret count)" = $((before + 10)) ]
	SLUICE_REDIS_USER=reader SLUICE_REDIS_PASSWORD=secret refuses 1 NOPERM index --remove obs

	mkfifo ranges
	SLUICE_REDIS_USER=reader SLUICE_REDIS_PASSWORD=secret rows --batch --count <ranges >answer &
	exec 4>ranges
	is_idle() { [[ $(server client list) = *cmd=get*user=reader* ]]; }
	is_closed() { ! is_idle; }
	await is_idle
	server config set timeout 1
	await is_closed
	echo 2015-11-01 2015-11-02 >&4
	exec 4>&-
	wait $!
	[ "$(<answer)" = $'10\t1' ]
}

@test "a full Redis server is an error" {
	ndb-sim --frames 10 -o obs
	start_redis --maxmemory 1
	refuses 1 'the server says: OOM' ndb-index --db "$REDIS" obs
}
