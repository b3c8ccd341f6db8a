#!/usr/bin/env bash
# The frame index against SQLite with a row for each frame, on 406 MUSER-I files of 19,200 frames.
# $NDB_BENCH chooses among: index queries year.  It needs 2 GB of disk at a time.
# shellcheck source=tests/bench/common.bash
. "$(dirname "$0")/common.bash"

rival=$SLUICE_BUILD/tests/bench/ndb_rival
frames=$(pwd -P)/frames
PARTS=28

# Even sparse, the files take 32 GB, so they are made, read and deleted a part at a time.  Their
# runs go into the store at the end, or each call's sync would wait for the simulator's writes.
bench_index() {
	local part half start total=0 headers=0 inserting
	rm -rf paper.ndb runs.kv rows-0.db "$frames"
	for ((part = 1; part <= PARTS; part++)); do
		for half in 1 0; do
			ndb-sim --files 406 --lossy-files 20 --jitter 0 -o "$frames" \
				--part $((2 * part - half))/$((2 * PARTS)) &
		done
		wait
		start=$EPOCHREALTIME
		ndb-index "$frames" >>runs.kv 2>index.log
		total=$(calc "$total + $EPOCHREALTIME - $start" %.6f)
		headers=$((headers + $(grep -o '[0-9]* headers' index.log | cut -d ' ' -f 1)))
		rm -r "$frames"
	done
	sync -f .
	total=$(calc "$total + $(seconds 'ndb-index --quiet --db paper.ndb runs.kv' 1)")
	inserting=$("$rival" insert rows-0.db 0)
	heading "Indexing $(ndb-query --db paper.ndb --count | tail -n 1) frames"
	versus "reading in $PARTS calls, and storing" "$total" "SQLite's inserts" "$inserting"
	figure "headers read" "$headers"
	figure "size of the index" "$(stat -c %s paper.ndb)" "bytes; SQLite $(stat -c %s rows-0.db)"
}

# bench_queries INDEX LOSS
bench_queries() {
	local spec length count ours theirs
	[ -e "$1" ] || "$rival" index "$1" "$2" "$frames"
	[ -e "rows-$2.db" ] || "$rival" insert "rows-$2.db" "$2" >/dev/null
	heading "Batch queries at a loss of $(ndb-query --db "$1" --summary --quiet |
		awk 'NR == 2 { printf "%.3f%%", 100 * $9 }'); the index has $(stat -c %s "$1") bytes"
	for spec in 1:100000 8:50000 80:10000 640:2000; do
		length=${spec%:*} count=${spec#*:}
		"$rival" ranges "$count" "$length" >ranges.tsv
		ours=$(printf '%q ' ndb-query --db "$1" --batch)
		theirs=$(printf '%q ' "$rival" query "rows-$2.db" "$frames")
		cmp <(eval "$ours" <ranges.tsv) <(eval "$theirs" <ranges.tsv)
		versus "$count queries of $length frames" "$(seconds "$ours <ranges.tsv")" SQLite \
			"$(seconds "$theirs <ranges.tsv")"
	done
	[ -n "${BENCH_KEEP-}" ] || rm "rows-$2.db"
}

# The median milliseconds of a process that lists 640 frames from START.
one_query() {
	hyperfine -N --warmup 20 --runs 300 --export-csv one.csv --style none \
		"ndb-query --db $1 --start $2:00Z --end $2:02Z" >/dev/null 2>&1
	awk -F , 'NR == 2 { printf "%.2f\n", 1000 * $4 }' one.csv
}

bench_year() {
	local small large
	[ -e paper.ndb ] || "$rival" index paper.ndb 0 "$frames"
	[ -e year.ndb ] || "$rival" year year.ndb "$frames"
	heading "One query, with process start, among $(ndb-query --db year.ndb --count | tail -n 1) frames"
	small=$(one_query paper.ndb 2015-11-01T07:30) large=$(one_query year.ndb 2016-05-01T07:30)
	figure "an index of $(stat -c %s year.ndb) bytes" "$large" \
		"ms; $(ratio "$large" "$small") times that on the small set, $small ms"
}

for step in ${NDB_BENCH:-index queries year}; do
	case $step in
	queries)
		bench_queries paper.ndb 0
		for loss in 0.0025 0.005 0.01 0.03 0.05; do
			bench_queries "loss-$loss.ndb" "$loss"
		done
		;;
	*) "bench_$step" ;;
	esac
done
