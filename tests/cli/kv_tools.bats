# What sluice(7) promises of every tool.  Each test lists all the tools that fall short.
load common

# every_tool CHECK
every_tool() {
	local tool failed=0
	for tool in "$SLUICE_BUILD"/bin/*; do
		"$1" "${tool##*/}" || { echo "${tool##*/} fails $1" && failed=1; }
	done
	return $failed
}

has_help() {
	"$1" --help >usage && grep -q "^Usage: $1" usage && sed -n '/^Example/,/^See/{/^See/!p}' usage | grep -qw -- "$1"
}

has_version() {
	"$1" --version | grep -qE "^$1 \(Sluice\) [0-9]+\.[0-9]+\.[0-9]+\$"
}

refuses_misuse() {
	refuses 2 "^$1: unknown option --no-such-thing" "$1" --no-such-thing >/dev/null
}

# An option may go by its letter.  --help, --version and --quiet may be left to sluice(7), and
# options that tools share to the page that defines them, if this one refers to it.
has_page() {
	local option shared missing=
	MANWIDTH=2000 LC_ALL=C man -l "$ROOT/man/$1.1" >page || return
	cp page pages
	for shared in sluice-table.5 coadd-plan.1; do
		! grep -q "^.Xr ${shared/./ }" "$ROOT/man/$1.1" ||
			MANWIDTH=2000 LC_ALL=C man -l "$ROOT/man/$shared" >>pages
	done
	for option in $("$1" --help | sed -n 's/^  \(-.,\|   \) \(--[a-z0-9-]*\).*/\1\2/p' | tr , '|'); do
		[[ $option =~ --(help|version|quiet)$ ]] ||
			grep -qE -- "[^a-z0-9-]($option)([^a-z0-9-]|\$)" pages || missing+=" $option"
	done
	[ -z "$missing" ] || { echo "$1(1) lacks$missing" && return 1; }
	grep -q '^EXAMPLES' page
}

completes() {
	local COMP_WORDS=("$1" --ver) COMP_CWORD=1 COMPREPLY=()
	complete -p "$1" >/dev/null && _sluice "$1" && [[ " ${COMPREPLY[*]} " == *" --version "* ]]
}

@test "--help has an example" {
	every_tool has_help
}

@test "--version" {
	every_tool has_version
}

@test "misuse has status 2" {
	every_tool refuses_misuse
}

@test "the manual has a page with each option and with examples" {
	every_tool has_page
}

@test "bash completes the options" {
	# shellcheck source=share/completion/sluice.bash
	. "$ROOT/share/completion/sluice.bash"
	every_tool completes
}

@test "options and their values are read strictly" {
	refuses 2 'is --memory meant' kv-sort --mem 1G
	refuses 2 'unknown option -x' kv-sort -x
	refuses 2 '-S needs a value' kv-sort -S
	refuses 2 'value is empty' kv-sort -o ''
	for size in 500 1X 1Gx -1G 1K 1e3; do refuses 2 'expected a size' kv-sort -S $size; done
	for size in 64k 1.5G 500MB 2GiB; do echo a | kv-sort -S $size; done
	for count in 0 -1 2x 1.5; do refuses 2 'whole number from 1' kv-split -o x -n $count; done
	for part in 0/2 3/2 1 1/ /2 1/2/3; do refuses 2 'expected I/N' "$SLUICE_BUILD/tests/cli/kv_mapper" --part $part; done
}

@test "an option that is given twice is never dropped in silence" {
	echo a | kv-sort -o first -o second --quiet 2>said
	grep -qF -- "--output is given twice; 'second' is used, not 'first'" said
	[ "$(echo ./*)" = './said ./second' ]
	echo a | kv-sort -S 1G -S 1G 2>said
	[ ! -s said ]
}

@test "every time takes the same units" {
	local sums=$ROOT/tests/fixtures/v1/xpcs_sums.kv period
	need_tool qnorm
	qnorm --period 0.002 "$sums" >wanted
	for period in 2ms '2000 us' 2000µs 1/500s 2e6ns; do qnorm --period "$period" "$sums" | cmp - wanted; done
	refuses 2 'units ns us ms s min h d' qnorm --period 2m "$sums"
}

@test "messages do not pass control characters on" {
	refuses 1 "the value '\?\[2J'" kv-sum <(printf 'a\t\033[2J\n')
}
