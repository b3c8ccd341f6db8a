# For the tests of the frame index: `load ndb_common`, after `load common`.

free_port() {
	"$PYTHON" -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# start_redis [OPTION]...: a server of this test's own, on loopback; sets REDIS and REDIS_PID.
# Its own log must say that it has the port, so that no other server is ever spoken to.
# shellcheck disable=SC2120 # the options come from the tests
start_redis() {
	local log=$BATS_TEST_TMPDIR/redis.log
	for _ in 1 2 3 4 5; do
		REDIS_PORT=$(free_port)
		redis-server --bind 127.0.0.1 --port "$REDIS_PORT" --save '' --dir "$BATS_TEST_TMPDIR" \
			"$@" >"$log" 2>&1 3>&- &
		REDIS_PID=$!
		while kill -0 "$REDIS_PID" 2>/dev/null; do
			if grep -q 'Ready to accept' "$log"; then
				export REDIS=redis://127.0.0.1:$REDIS_PORT
				return
			fi
			sleep 0.02
		done
		REDIS_PID=
	done
	cat "$log" && return 1
}

stop_redis() {
	[ -n "${REDIS_PID-}" ] || return 0
	kill "$REDIS_PID"
	wait "$REDIS_PID" || true
	REDIS_PID=
}

teardown() {
	stop_redis
}

# in_both_stores FUNCTION: run it in a new folder with DB a file, and again with DB a server.
in_both_stores() {
	start_redis
	for DB in "$PWD/index.ndb" "$REDIS"; do
		echo "with $DB"
		cd "$(mktemp -d "$BATS_TEST_TMPDIR/work/XXXX")" || return
		"$1"
	done
}

DB=index.ndb
index() { ndb-index --db "$DB" "$@"; }
ask() { ndb-query --db "$DB" "$@"; }
rows() { ask "$@" | tail -n +2; }
count() { rows --count "$@"; }

# frames <<PYTHON: code that writes files with ndb_frames.py.  `truth` saves rows as ndb-query's.
frames() {
	PYTHONPATH=$ROOT/tests/cli "$PYTHON" -c '
import os, sys
from ndb_frames import *
START = elapsed(2016, 3, 1, 0, 0, 0)
def truth(rows, path="truth"):
    with open(path, "w") as out:
        for r in sorted(rows):
            print(iso(r.time), r.source, os.path.realpath(r.file), *r[4:8], r.thread, sep="\t", file=out)
def slots(numbers, threads=(0,)):
    return [(slot, thread) for slot in numbers for thread in threads]
def patch(path, offset, data):
    with open(path, "r+b") as out:
        out.seek(offset)
        out.write(data)
exec(sys.stdin.read())'
}

# says PATTERN COMMAND...: it succeeds, and says PATTERN on stderr.
says() {
	refuses 0 "$@"
}
