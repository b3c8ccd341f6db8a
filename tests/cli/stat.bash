# What the tests of the stat tools share: `load stat`, after `load common`.
# shellcheck disable=SC2034 # used by the tests
ENGINES=('descriptive -c a,b' 'order -c a,b' 'order -c tag --strings' 'order -c a --sketch 0.01'
	'correlative -c a,b -c c,a' 'autocorrelative -c a --lags 0-3,40' 'contingency -c tag,site'
	'multicorrelative -c a,b,c' 'pca -c a,b,c')

oracle() {
	"$PYTHON" "$ROOT/tests/cli/stat_oracle.py" "$@"
}

small_table() {
	printf '%s\t%s\n' x y 2 1 4 3 4 2 4 5 5 4 5 7 7 6 9 11 12 9 20 15 >xy.tsv
}

# has TABLE ROW NAME=VALUE...: that row, from 1, holds these values, within $WITHIN of each.
has() {
	awk -F '\t' -v row="$2" -v pairs="${*:3}" -v within="${WITHIN:-1e-11}" '
		NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
		NR == row + 1 {
			for (n = split(pairs, pair, " "); n > 0; n--) {
				split(pair[n], side, "=")
				found = side[1] in at ? $at[side[1]] : "absent"
				numbers = found side[2] ~ /^[-+.0-9e]+$/
				if (numbers ? (found - side[2]) ^ 2 > (within * side[2]) ^ 2 : found "" != side[2] "") {
					print pair[n] " but found " found
					bad = 1
				}
			}
			seen = 1
		}
		END { exit bad || !seen }' "$1"
}

# column_is TABLE NAME VALUE...
column_is() {
	diff <(awk -F '\t' -v name="$2" 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
		NR > 1 { print $at[name] }' "$1") <(printf '%s\n' "${@:3}")
}

# alike A B: two tables agree in their texts, and in their numbers to rounding.
alike() {
	[ "$(wc -l <"$1")" -gt 1 ] && [ "$(wc -l <"$1")" = "$(wc -l <"$2")" ] &&
		paste "$1" "$2" | awk -F '\t' '{
			for (i = 1; i <= NF / 2; i++) {
				a = $i; b = $(i + NF / 2)
				if (a "" != b "" && (a b !~ /^[-+.0-9e]+$/ || (a - b) ^ 2 > 1e-22 * (1 + a ^ 2))) {
					print "line " NR ": " a " is not " b
					exit 1
				}
			} }'
}

# in_parts N STAT-LEARN ARGUMENT...: the models of the parts, the last one first.
in_parts() {
	local part
	for ((part = $1; part > 0; part--)); do stat-learn --part "$part/$1" "${@:2}" || return; done
}
