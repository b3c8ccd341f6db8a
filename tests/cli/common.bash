# Loaded by every bats file.  Each test runs in an empty folder, with its own TMPDIR.
bats_require_minimum_version 1.5.0

: "${SLUICE_BUILD:?run the tests with make check}"
ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
DATA=${SLUICE_DATA:-$ROOT/../shared/data}
export PYTHON=${PYTHON:-/usr/bin/python3} PYTHONDONTWRITEBYTECODE=1

enter_sandbox() {
	export TMPDIR=$BATS_TEST_TMPDIR/tmp PARALLEL_HOME=$BATS_TEST_TMPDIR/parallel
	mkdir "$TMPDIR" "$PARALLEL_HOME" "$BATS_TEST_TMPDIR/work"
	cd "$BATS_TEST_TMPDIR/work" || return
	set -o pipefail
}

setup() {
	enter_sandbox
}

# Skip the test unless this file or folder of outside data is there.
need_data() {
	[ -e "$DATA/$1" ] || skip "needs the outside data $1"
}

# Skip the test if configure left this tool's family out.
need_tool() {
	[ -x "$SLUICE_BUILD/bin/$1" ] || skip "needs $1"
}

# Sanitizers reserve terabytes of address space, so tests of memory limits cannot run under them.
need_plain_build() {
	[[ $(ldd "$SLUICE_BUILD/bin/kv-sort") != *lib[at]san* ]] || skip "not under a sanitizer"
}

# refuses STATUS PATTERN COMMAND...: it ends with STATUS, says PATTERN and leaves no temporary file.
refuses() {
	local wanted=$1 pattern=$2 status=0
	shift 2
	"$@" >"$BATS_TEST_TMPDIR/stdout" 2>"$BATS_TEST_TMPDIR/stderr" || status=$?
	cat "$BATS_TEST_TMPDIR/stderr"
	[ "$status" = "$wanted" ] || { echo "status $status, not $wanted" && return 1; }
	grep -Eq -- "$pattern" "$BATS_TEST_TMPDIR/stderr" || { echo "no match for: $pattern" && return 1; }
	[ -z "$(find . "$TMPDIR" -name '.sluice.*')" ]
}

# flip_bit FILE OFFSET
flip_bit() {
	local byte
	byte=$(od -An -tu1 -j "$2" -N 1 "$1")
	printf '%b' "\\0$(printf %o $((byte ^ 4)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# await COMMAND...: until it succeeds, for two minutes at most.
await() {
	local deadline=$((SECONDS + 120))
	until "$@"; do
		((SECONDS < deadline)) || { echo "waited in vain for: $*" && return 1; }
		sleep 0.05
	done
}

# signal_tree SIGNAL PID: to a process and its descendants, all stopped first so that none escapes.
signal_tree() {
	local child
	kill -STOP "$2" 2>/dev/null || return 0
	for child in $(pgrep -P "$2"); do
		signal_tree "$1" "$child"
	done
	kill "-$1" "$2" 2>/dev/null || true
}
