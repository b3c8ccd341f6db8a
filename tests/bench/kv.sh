#!/usr/bin/env bash
# The shuffle against GNU sort, and what kv-run costs.
# shellcheck source=tests/bench/common.bash
. "$(dirname "$0")/common.bash"

heading "Plain lines: 5 million, with a million keys; one thread"
awk 'BEGIN { srand(1); for (i = 0; i < 5e6; i++) print "k" int(1e6 * rand()) "\t" i % 1000 }' >pairs
gnu_sort="sort -s -t \$'\\t' -k 1,1 --parallel=1"
cmp <(kv-sort pairs) <(bash -c "$gnu_sort pairs")
versus "kv-sort, in memory" "$(seconds 'kv-sort pairs')" "GNU sort" "$(seconds "$gnu_sort -S 1G pairs" 1)"
versus "kv-sort -S 16M" "$(seconds 'kv-sort -S 16M pairs')" "GNU sort" "$(seconds "$gnu_sort -S 16M pairs" 1)"

heading "kv-run on two slots: four awk mappers of at least 5 s"
# A histogram of the logistic map, started from the number of the part.
cat >orbit.awk <<'END'
BEGIN {
	x = 0.1 + 0.01 * part
	for (i = 0; i < steps; i++) { x = 3.99 * x * (1 - x); count[int(1000 * x)]++ }
	for (bin in count) print bin "\t" count[bin]
}
END
steps=$(calc "5e6 * 5.5 / $(seconds 'awk -v steps=5e6 -f orbit.awk')" %.0f)
mapper="awk -v steps=$steps -f orbit.awk -v part="
serial=$(seconds "for part in {1..4}/4; do $mapper\$part; done | kv-sort | kv-sum >serial" 1)
shared=$(seconds "rm -rf work; kv-run --work work -j 2 --maps 4 --reduces 2 --map '$mapper{}' \
	--reduce kv-sum >shared" 1)
kv-sort shared | cmp - serial
figure "one mapper after another" "$(calc "$serial" %.1f)" s
figure "kv-run -j 2" "$(calc "$shared" %.1f)" "s; $(ratio "$shared" "($serial / 2)") times half of that"

idle_job() {
	seconds "rm -rf work; kv-run --work work -j 2 --maps $1 --map 'echo {}' --reduce cat"
}
few=$(idle_job 2)
figure "a job that does nothing" "$(calc "$few" %.2f)" s
figure "each further task" "$(calc "($(idle_job 102) - $few) * 10" %.0f)" ms
