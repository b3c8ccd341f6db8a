# What the kde tests share.
KERNELS=(quartic epanechnikov triweight uniform triangular gaussian)
GRID=(--radius 30km --cell 0.02 --extent '177,48,-177,52')
export KERNELS GRID OPENBLAS_NUM_THREADS=1

# Write points.csv: clusters on both sides of the antimeridian.
make_points() {
	awk -v count="${1:-3000}" 'BEGIN { print "name,lat,lon,weight"
		for (i = 1; i <= count; i++) {
			lon = 178.5 + i % 3 + sin(i * 1.7) * sin(i * 0.31)
			printf "p%d,%.5f,%.5f,%.2f\n", i, 49.5 + i % 2 + cos(i) * sin(i * 0.77) / 2,
				(lon > 180 ? lon - 360 : lon), 0.25 + i % 7
		} }' >points.csv
}

# near FOUND WANTED SHARE
near() {
	awk -v a="$1" -v b="$2" -v share="$3" 'BEGIN { print a, "against", b
		exit !(a != "" && (a - b) ^ 2 <= (share * b) ^ 2) }'
}

# The sum, and the greatest value, of a table on standard input.
total() { awk 'NR > 1 { sum += $3 } END { printf "%.15g\n", sum }'; }
peak() { awk 'NR > 1 && $3 > most { most = $3 } END { printf "%.15g\n", most }'; }

# same_table A B [SHARE]: the same cells, to within a share of the peak.
same_table() {
	[ "$(wc -l <"$1")" -gt 1 ]
	awk -v share="${3:-1e-12}" 'FNR > 1 { gap[$1 " " $2 " " $4] += (FNR == NR ? $3 : -$3); if ($3 > most) most = $3 }
		END { for (cell in gap) if (gap[cell] ^ 2 > (share * most) ^ 2) { print cell, gap[cell]; exit 1 } }' "$1" "$2"
}

# matches_definition FILE 'Y X [WEIGHT]' OPTION...
matches_definition() {
	kde "${@:3}" --partial --text "$1" >stream.txt
	kde stream.txt >table.tsv
	# shellcheck disable=SC2086 # two or three words
	"$PYTHON" "$ROOT/tests/cli/kde_brute.py" stream.txt table.tsv "$1" $2
}
