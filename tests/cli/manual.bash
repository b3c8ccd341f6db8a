# Runs the examples of the manual: `load manual`, after `load common`.
#
# An example is a `.Bd -literal` block or a `.Dl` line.  Every line of a block is shell code,
# unless some start with "$ ": then those and their continuations are, and the others show output.
# The comment `.\" not run` leaves out the next example.

# manual_lines WANTED PAGE [HEADING]: the "code" or the "output" under one .Sh or .Ss heading.
manual_lines() {
	awk -v wanted="$1" -v heading="${3:-EXAMPLES}" -f "$ROOT/tests/cli/manual.awk" "$ROOT/man/$2"
}

# manual_examples PAGE [HEADING]: print the commands under the heading.  It is EXAMPLES by
# default; "all" is the whole page.
manual_examples() {
	manual_lines code "$@"
}

# run_examples PAGE [HEADING]: run them here, as one script that stops at the first failure, and
# print what they print.  Each line of output that the page shows must be among it, give or take
# blanks; "..." stands for the rest of a line.  head(1) drains its input, to spare the writer.
run_examples() {
	local script=$BATS_TEST_TMPDIR/examples.sh printed=$BATS_TEST_TMPDIR/examples.out shown
	manual_examples "$@" >"$script"
	[ -s "$script" ] || { echo "$1 has no examples under ${2:-EXAMPLES}" >&2 && return 1; }
	# shellcheck disable=SC2016 # expanded by the inner shell
	bash -e -o pipefail -c '
		head() { command head "$@" && cat >/dev/null; }
		trap "echo \"this example failed: \$BASH_COMMAND\" >&2" ERR
		. "$0"' "$script" >"$printed" 2>"$printed.err" </dev/null ||
		{ cat "$printed.err" >&2 && return 1; }
	cat "$printed"
	cat "$printed" "$printed.err" | squeeze_blanks >"$printed.all"
	while IFS= read -r shown; do
		shown=${shown%%...*}
		grep -aqF -- "${shown% }" "$printed.all" ||
			{ echo "$1 shows a line that is not printed: $shown" >&2 && return 1; }
	done < <(manual_lines output "$@" | squeeze_blanks)
}

squeeze_blanks() {
	LC_ALL=C sed 's/[[:blank:]]\{1,\}/ /g; s/^ //; s/ $//'
}
