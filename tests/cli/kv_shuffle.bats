# kv-sort, kv-split and kv-sum, on streams and on plain lines.
load common

mapper() {
	"$SLUICE_BUILD/tests/cli/kv_mapper" "$@"
}

# What kv-sum must make of kv_mapper's rows.
totals() {
	awk -v rows="${1:-1000}" 'BEGIN { print "key\tcount\tshare"
		for (i = 0; i < rows; i++) sum[i * 7 % 50 + 1] += i
		for (key = 1; key <= 50; key++) printf "%d\t%.0f\t%.15g\n", key, sum[key], sum[key] / 4 }'
}

make_pairs() {
	awk 'BEGIN { srand(1); split("a aa é Z 10 9 longer-than-eight longer-than-eight! #x", stem, " ")
		for (i = 0; i < 60000; i++) print stem[1 + i % 9] substr(int(1000 * rand()), 2) "\t" i % 1000 }' >pairs
}

@test "plain lines are sorted by the key's bytes and otherwise keep their order" {
	make_pairs
	LC_ALL=C sort -s -t $'\t' -k 1,1 pairs >wanted
	kv-sort pairs | cmp - wanted
	kv-sort -S 64K <pairs | cmp - wanted
	[ -z "$(ls -A "$TMPDIR")" ]
}

@test "plain lines are split by key, and summed" {
	make_pairs
	awk -F '\t' '{ sum[$1] += $2 } END { for (key in sum) print key "\t" sum[key] }' pairs | kv-sort >wanted
	kv-sum -S 64K pairs | cmp - wanted
	kv-split -n 5 -o shard pairs
	for shard in shard{1..5}; do kv-sum "$shard"; done | kv-sort | cmp - wanted
	[ "$(wc -l <shard5)" -gt 8000 ]
}

@test "sums are exact for whole numbers and compensated for the others" {
	printf '%s\t%s\n' big 9007199254740993 big 2 lost 1e100 lost 0.5 lost -1e100 \
		over 9223372036854775807 over 9223372036854775807 none nan none 1 | kv-sum >found
	printf '%s\t%s\n' big 9007199254740995 lost 0.5 none nan over 18446744073709551616 | cmp - found
}

@test "plain lines as people save them" {
	printf 'a\t3\nb c\t2.5\n' >wanted
	printf '\357\273\277a\t1\r\n\r\n \t\nb c\t 2.5 \r\na\t+2' >saved
	kv-sum saved | cmp - wanted
	kv-sort saved | kv-sum | cmp - wanted
	refuses 1 "line 1: the value 'count' is not a number" kv-sum <(printf 'word\tcount\na\t1\n')
	refuses 1 "line 2: the value '1,5'" kv-sum <(printf 'a\t1\na\t1,5\n')
	refuses 1 'line 1: no tab' kv-sum <(echo a,1)
	refuses 1 'line 2: 2 values, where earlier lines have 1' kv-sum <(printf 'a\t1\na\t1\t2\n')
	refuses 1 'carriage return' kv-sort <(printf 'a\t1\rb\t2\r')
	refuses 1 'binary data' kv-sort <(iconv -t UTF-16 wanted)
}

@test "no lines pass through, but no bytes are a failure" {
	echo | kv-sort | kv-split -n 2 -o shard
	[ -z "$(kv-sum shard1 shard2)" ]
	refuses 1 'is empty' kv-sort /dev/null
	refuses 1 'is empty' kv-split -n 2 -o shard /dev/null
	kv-split --allow-empty -n 2 -o shard /dev/null
}

@test "streams and plain lines do not mix" {
	printf 'a\t1\n' >pairs
	mapper >binary.kv
	mapper --text >text.kv
	refuses 1 'binary data' kv-sort pairs binary.kv
	refuses 1 'belongs to a stream' kv-sort pairs text.kv
	refuses 1 'not a Sluice stream' kv-sort binary.kv pairs
}

@test "a stream's sort is stable, moves the facts to the front, and is the same when it spills" {
	mapper --rows 30000 --part 1/2 >one.kv
	mapper --rows 30000 --part 2/2 --text >two.kv
	kv-sort one.kv two.kv >sorted.kv
	cat one.kv two.kv | kv-sort -S 64K | cmp - sorted.kv
	kv-cat --text sorted.kv >sorted.txt
	mapper --rows 30000 --text | grep -v '^#' | sort -s -n -k 1,1 | cmp - <(grep -v '^#' sorted.txt)
	head -n 6 sorted.txt | tail -n 3 | cmp - <(printf '#kv.%s\n' max.test.end=30000 \
		sum.test.rows=30000 cell=0000000000007530:1-2/2:1/1)
}

@test "text survives sort -n in any locale" {
	export LOCPATH=$PWD
	for part in 1 2 3; do mapper --text --part $part/3; done >text.kv
	# These differ in their order of signs and letters, and in their marks within numbers.
	for name in en_US de_DE fr_FR; do localedef -i $name -f UTF-8 "$PWD/$name"; done
	[ "$(printf 'B\na\n' | LC_ALL=de_DE sort | xargs)" = "a B" ]
	for name in C en_US de_DE fr_FR; do
		LC_ALL=$name sort -n text.kv | LC_ALL=$name kv-sum | cmp - <(totals)
	done
}

@test "text that is filtered says so, and text that is cut or doubled is refused" {
	mapper --text >text.kv
	awk '/^#/ || $1 <= 25' text.kv | kv-sum 2>said | cmp - <(totals | head -n 26)
	grep 'holds 500 of the 1000 rows' said
	sed 's/$/\r/' text.kv | kv-sum | cmp - <(totals)
	refuses 1 '#kv.end line is missing' kv-sum <(head -n -1 text.kv | sort -n)
	refuses 1 'may be doubled' kv-sum <(sed 10p text.kv)
	refuses 1 'line 10: count is .x' kv-sum <(sed '10s/row\t/&x/' text.kv)
	refuses 1 'format version 2' kv-sum <(sed 1s/1/2/ text.kv)
	refuses 1 "fact kind is 'test' in one segment and 'other'" kv-sum text.kv <(sed s/=test/=other/ text.kv)
}

@test "a lost, doubled or foreign shard is named" {
	for part in 1 2 3; do mapper --part $part/3 | kv-split -n 60 -o "part$part."; done
	kv-sum part* | cmp - <(totals)
	kv-sort --text part* | grep -x '#kv.sum.test.rows=1000'
	refuses 1 'part 2/3, shard 7/60 .* counted twice' kv-sum part* part2.7
	refuses 1 'already shard 7/60' kv-split -n 2 -o again part2.7
	refuses 1 '2 sources where 1' kv-sum --expect 1 part* <(mapper --rows 5)
	rm part3.60 # which holds no rows
	refuses 1 'part 3/3, shard 60/60 .* is missing' kv-sum part*
	kv-sum --incomplete part* 2>said | cmp - <(totals)
	grep incomplete said
}

@test "keys that agree in their high bits share a shard" {
	mapper --text | sed '1a#kv.split_shift=4' | kv-split --text -n 3 -o shard
	[ "$(grep -v '^#' shard1 | cut -f 1 | sort -nu | xargs)" = "$(echo {1..16} 49 50)" ]
}

@test "a mapper that dies fails the pipeline, even without pipefail" {
	mapper >whole.kv
	refuses 1 'without an end marker' sh -c 'head -c 9000 whole.kv | kv-sort | kv-sum'
	[ ! -s "$BATS_TEST_TMPDIR/stdout" ]
	refuses 1 'without an end marker' kv-split -n 3 -o shard <(head -c 9000 whole.kv)
	[ ! -e shard1 ]
}

@test "-S bounds the memory" {
	need_plain_build
	mapper --rows 1500000 >large.kv
	[ "$(stat -c %s large.kv)" -gt 60000000 ]
	(ulimit -v 50000 && kv-sum -S 8M large.kv) | cmp - <(totals 1500000)
	refuses 1 'out of memory' bash -c 'ulimit -v 50000 && kv-sort large.kv'
}

@test "a block that claims a great size is refused without that memory" {
	need_plain_build
	mapper >stream.kv
	printf '\377\377\377\017' | dd of=stream.kv bs=1 seek=24 conv=notrunc status=none
	refuses 1 'without an end marker' bash -c 'ulimit -v 50000 && kv-sort stream.kv'
	printf '\377' | dd of=stream.kv bs=1 seek=27 conv=notrunc status=none
	refuses 1 'impossible size' bash -c 'ulimit -v 50000 && kv-sort stream.kv'
}

@test "streams of version 1 still open" {
	local kept=$ROOT/tests/fixtures/v1
	kv-cat --text "$kept/stream.kv" | cmp - "$kept/stream.txt"
	printf '%s\t' 3 -280 1819 -1000000000 20 20780 97.5 >wanted
	kv-sum --table numbers "$kept/stream.txt" | tail -n 1 | grep -F "$(cat wanted)"
}
