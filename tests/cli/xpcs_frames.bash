# For the tests of the frame readers: `load xpcs_frames`, after `load xpcs_tools`.

# all_hold WANTED FILE...: each file holds these events.
all_hold() {
	local wanted=$1 file
	shift
	[ -s "$wanted" ]
	for file; do
		echo "$file"
		events "$file" | cmp - "$wanted"
	done
}

# fact NAME ARGUMENT...: a fact of the stream that xpcs-map writes.
fact() {
	xpcs-map --text "${@:2}" | sed -n "s/^#kv\.\(max\.\)\?xpcs\.$1=//p" | tail -n 1
}

# in_parts ARGUMENT...: the events of three parts in turn.
in_parts() {
	local part
	for part in 1 2 3; do
		events --part $part/3 "$@"
	done
}

# says PATTERN COMMAND...: it succeeds, and says PATTERN on stderr.
says() {
	"${@:2}" 2>"$BATS_TEST_TMPDIR/said"
	cat "$BATS_TEST_TMPDIR/said" >&2
	grep -Eq -- "$1" "$BATS_TEST_TMPDIR/said"
}

# gaps ARGUMENT...: the frames that xpcs-map takes for bad or lost, on one line.
gaps() {
	xpcs-map --text "$@" | sed -n 's/^#kv.*xpcs\.gap\.//p' | sort -u |
		awk -F = '{ for (i = 0; i < $2; i++) print $1 + i }' | xargs
}

# masked ARGUMENT...: the pixels that it masks, on one line.
masked() {
	xpcs-map --text "$@" | awk '$2 == "masked" { print ($1 - 1) * 256 + $3 }' | sort -n | xargs
}
