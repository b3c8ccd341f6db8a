# Sourced by every benchmark, which then runs in an empty folder that is removed at the end.
# A figure is the best of several runs, and is set against a peer's or the yardstick's from the
# same run.  COMMAND is one string of bash code, run under pipefail, whose output is dropped.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export DATA=${SLUICE_DATA:-$ROOT/../shared/data}
export PYTHON=${PYTHON:-/usr/bin/python3} PYTHONDONTWRITEBYTECODE=1
RUNS=${BENCH_RUNS:-3}

# $BENCH_KEEP names a folder to use instead, and to keep, so that data is made only once.
if [ -n "${BENCH_KEEP-}" ]; then
	WORK=$BENCH_KEEP
	mkdir -p "$WORK"
else
	WORK=$(mktemp -d)
	trap 'rm -rf "$WORK"' EXIT
fi
cd "$WORK"

# measure COMMAND [RUNS]: "wall seconds, CPU seconds, peak megabytes" of the fastest run.
measure() {
	local run start
	for ((run = 0; run < ${2:-$RUNS}; run++)); do
		start=$EPOCHREALTIME
		/usr/bin/time -o "$WORK/.time" -f '%U %S %M' bash -e -o pipefail -c "$1" >/dev/null ||
			{ echo "bench: this failed: $1" >&2 && exit 1; }
		awk -v wall="$(calc "$EPOCHREALTIME - $start" %.4f)" \
			'{ printf "%s %.2f %.0f\n", wall, $1 + $2, $3 / 1024 }' "$WORK/.time"
	done | sort -n | sed -n 1p
}

# seconds COMMAND [RUNS], and the same for the peak memory of its largest process.
seconds() { measure "$@" | cut -d ' ' -f 1; }
megabytes() { measure "$1" 1 | cut -d ' ' -f 3; }

# calc EXPRESSION [FORMAT]
calc() { awk "BEGIN { printf \"${2:-%.4g}\\n\", ($1) }"; }

# ratio A B
ratio() { calc "$1 / $2" %.2f; }

# yardstick FILE...: the seconds that merely passing these bytes through a pipe takes.
yardstick() { seconds "cat $(printf '%q ' "$@") | cat"; }

# heading TEXT
heading() { printf '\n%s\n' "$1"; }

# figure LABEL VALUE [UNIT]
figure() { printf '  %-52s %10s %s\n' "$1" "$2" "${3-}"; }

# versus LABEL OUR_SECONDS PEER PEER_SECONDS
versus() { figure "$1" "$(calc "$2" %.3f)" "s; $3 $(calc "$4" %.3f) s; $(ratio "$4" "$2") times as fast"; }

# have_data NAME: whether this outside data is there; if not, say that its figures are skipped.
have_data() {
	[ -e "$DATA/$1" ] || { echo "  skipped: needs the outside data $1" && return 1; }
}
