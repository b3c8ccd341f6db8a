#!/usr/bin/env bash
# The statistics engines beside polars, DuckDB and scikit-learn, from a TSV file to the result.
# Debian has only scikit-learn; for the others, let $PEER_PYTHON name a Python that has them.
# $STAT_JOBS narrows the jobs, and $STAT_ROWS changes the size.
# shellcheck source=tests/bench/common.bash
. "$(dirname "$0")/common.bash"

ROWS=${STAT_ROWS:-10000000}
export PEER_PYTHON=${PEER_PYTHON:-$PYTHON} PEERS=$ROOT/tests/bench/stat_peers.py

for kind in numbers labels groups; do
	[ -s "$kind-$ROWS.tsv" ] ||
		"$SLUICE_BUILD/tests/bench/stat_table" "$ROWS" "$kind" >"$kind-$ROWS.tsv"
done

[[ " ${STAT_JOBS:-gzip} " != *" gzip "* || -s numbers-$ROWS.tsv.gz ]] || gzip -k "numbers-$ROWS.tsv"

# Both sides must have found the same numbers.
agree() {
	tr '\t' '\n' <theirs.txt | paste ours.txt - | awk '
		NF != 2 || ($1 "" != $2 "" && !(($1 - $2) ^ 2 <= 1e-18 * (1 + $1 ^ 2))) { print "  DIFFERENT: " $0; exit 1 }'
}

# job NAME KIND LEARN DERIVE FIELDS PEER...: FIELDS are those of the result that the peers print.
job() {
	local name=$1 table=$2-$ROWS.tsv learn=$3 derive=$4 fields=$5 peer wall memory theirs
	shift 5
	[ "$name" != gzip ] || table+=.gz
	[[ " ${STAT_JOBS:-$name} " == *" $name "* ]] || return 0
	read -r wall _ memory <<<"$(measure "stat-learn $learn $table | stat-derive $derive >ours.tsv")"
	figure "$name" "$(calc "$wall" %.3f)" "s, $memory MB"
	for peer; do
		if ! "$PEER_PYTHON" -c "import $peer" 2>/dev/null; then
			echo "    skipped: $PEER_PYTHON has no $peer"
			continue
		fi
		read -r theirs _ memory <<<"$(measure "\$PEER_PYTHON \"\$PEERS\" $peer $name $table >theirs.txt")"
		figure "  $peer" "$(calc "$theirs" %.3f)" \
			"s, $memory MB; Sluice is $(ratio "$theirs" "$wall") times as fast"
		# DuckDB gives the adjusted skewness and kurtosis.
		tail -n +2 ours.tsv | cut -f "$([ "$fields $peer" = "3-6,8,9 duckdb" ] && echo 3-6,10,11 || echo "$fields")" |
			tr '\t' '\n' >ours.txt
		agree
	done
}

heading "stat: $ROWS rows of 4 columns, $(nproc) CPUs"
figure "the table through a pipe" "$(calc "$(yardstick "numbers-$ROWS.tsv")" %.3f)" s
job moments numbers descriptive '' 3-6,8,9 polars duckdb
job quartiles numbers order '--type 7 -p 0.25,0.5,0.75' 3 polars duckdb
job correlation numbers 'correlative -c a,b' '' 4 polars duckdb
job contingency labels 'contingency -c a,b' '' 5 polars duckdb
job groups groups 'descriptive -c b --by a' '' 3-7 polars duckdb
job gzip numbers descriptive '' 3-6,8,9 polars duckdb
job pca numbers pca '' 4 sklearn
job kmeans numbers 'kmeans -k 8 --init first --passes 10 --tolerance 0' '' 11-14 sklearn
job sketch numbers 'order --sketch 0.01' '' ''
