# The promises of sluice(7): what a release offered keeps working, and what it stored opens.
# tests/release/v1 holds what the first release, commit a787823, printed.  Those files never change.
load common

RELEASED=$ROOT/tests/release/v1

columns() {
	sed -n 1p
}

# replay NAME: run each line that starts with "$ ", and compare with the lines after it.
replay() {
	local step
	# shellcheck disable=SC2034 # the commands use it
	local stored=$ROOT/tests/fixtures/v1
	mkdir ../steps
	awk '/^\$ / { name = sprintf("../steps/%03d", ++n); print substr($0, 3) >name; printf "" >(name ".out"); next }
		!/^# / { print >(name ".out") }' "$RELEASED/$1.txt"
	for step in ../steps/???; do
		cat "$step"
		eval "$(cat "$step")" >../printed </dev/null
		awk -f "$ROOT/tests/release/compare.awk" "$step.out" ../printed
	done
}

@test "every tool of the first release has all its options, with or without a value as then" {
	local tool options option
	while read -r tool options; do
		need_tool "${tool%:}"
		"${tool%:}" --help | sed -n 's/^  \(-.,\|   \) \(--[a-z0-9-]*\)\( [^ ]\)\?.*/\1\2\3/p' |
			sed 's/^ *//; s/ .$/=/; p; s/^-.,//' >offered
		for option in $options; do
			grep -qxF -- "$option" offered || { echo "$tool $option is gone" && return 1; }
		done
	done <"$RELEASED/options.txt"
}

@test "every recipe of the first release reads all its variables" {
	local recipe variables variable
	while read -r recipe variables; do
		grep -hv '^#' "$ROOT/share/make/${recipe%:}" "$ROOT/share/make/common.mk" >code
		for variable in $variables; do
			grep -qw "$variable" code || { echo "$recipe $variable is gone" && return 1; }
		done
	done <"$RELEASED/recipes.txt"
}

@test "the comparison notices a changed number, a moved column and a lost row" {
	printf 'a\tb\n1\t0.5\n' >released
	compare() { awk -f "$ROOT/tests/release/compare.awk" released <(printf '%b' "$1"); }
	compare 'a\tb\tnew\n1\t0.5000001\t7\n'
	run -1 compare 'a\tb\n1\t0.50001\n'
	run -1 compare 'b\ta\n0.5\t1\n'
	run -1 compare 'a\tb\n'
}

@test "the stream tools of the first release" {
	replay kv
}

@test "XPCS of the first release" {
	need_tool qnorm
	replay xpcs
}

@test "coadd of the first release" {
	need_tool coadd
	replay sky
}

@test "kde of the first release" {
	need_tool kde
	replay kde
}

@test "stat of the first release" {
	need_tool stat-learn
	replay stat
}

@test "ndb of the first release" {
	need_tool ndb-index
	replay ndb
}
