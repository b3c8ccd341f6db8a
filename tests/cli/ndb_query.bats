#!/usr/bin/env bats
# Asking an index, spreading the work, and the recipe, pictures, stored formats and manual.
# shellcheck disable=SC2034 # DB is read by the functions of ndb_common
load common
load manual
load ndb_common

T=2016-03-01T00:00

# Two files of MUSER-I, with frames 100 to 109 and 198 to 202 lost, and one of MUSER-II.
setup() {
	enter_sandbox
	mkdir obs
	frames <<-END
		truth(write("obs/b", Muser(1), START, slots([*range(100), *range(110, 198)]))
		      + write("obs/a", Muser(1), START, slots(range(203, 320)))
		      + write("obs/c", Muser(2), START, slots(range(30, 200))))
	END
	index --quiet obs
}

@test "sources are merged in order of time" {
	[ "$(ask | sed -n 1p)" = $'time\tsource\tfile\toffset\tbytes\tband\tpol\tthread' ]
	rows | diff - truth
	rows --source muser-2 --band 20 | diff - <(awk '$2 == "muser-2" && $6 == 20' truth)
	[ "$(count --band 4 --source muser-1) $(count --pol 2) $(count --thread 1)" = '0 0 0' ]
}

@test "a source that the index lacks draws a note" {
	says "no frames of source 'muser1', but some of muser-[12]" ask --source muser1
}

@test "a range includes its start and not its end, in any zone" {
	[ "$(count --start $T:00.003125Z --end $T:00.009375Z)" = 2 ]
	[ "$(count --start $T:00.0031250001Z --end $T:00.0093750001Z)" = 2 ]
	[ "$(count --start '2016-03-01 08:00:00,003125+08' --end 20160229T190000.009375-0500)" = 2 ]
	[ "$(count --start 1066-10-14 --end 9999-12-31)" = 475 ]
	[ "$(count --start $T --end $T)" = 0 ]
}

@test "bad times and options that do not go together" {
	refuses 2 "'yesterday' is not an ISO 8601 time" ask --start yesterday
	refuses 2 'not in the calendar' ask --end 2015-02-29
	refuses 2 'no second 60' ask --end 2015-12-31T23:59:60Z
	refuses 2 'end comes before --start' ask --start 2016-01-02 --end 2016-01-01
	refuses 2 'either --count or --lost' ask --lost --count
	refuses 2 'exact does not go with --summary' ask --summary --exact
	refuses 2 'for --summary' ask --every 1s
	refuses 2 'would pass 4194304 rows' ask --summary --every 1ns
	refuses 2 'name the index with --db' ndb-query
	refuses 2 "unexpected operand 'x'" ask x
}

@test "gaps: between files, cut to the range, by band, and pauses" {
	[ "$(rows --lost | paste -s)" = "$(printf '%s\t' $T:00.312500000Z $T:00.343750000Z muser-1 0 10 \
		$T:00.618750000Z $T:00.634375000Z muser-1 0)5" ]
	[ "$(rows --lost --start $T:00.32 --end $T:00.33 | cut -f 5)" = 3 ]
	[ "$(rows --lost --band 2 | cut -f 5)" = 4 ]
	[ "$(rows --lost --max-gap 20ms | cut -f 5)" = 5 ]
	ask --lost | ask --batch --count | diff - <(printf 'count\tquery\n10\t1\n2\t2\n')
}

@test "the summary" {
	[ "$(rows --summary --source muser-1 | cut -f 1,2,5-)" = \
		"$(printf '%s\t' $T:00.000000000Z $T:01.000000000Z 305 0 15 2 0.046875)0.953125" ]
	[ "$(rows --summary --source muser-1 --every 0.5s | cut -f 9,10 | paste -s)" = \
		$'0.0625\t0.9375\t0.03125\t0.96875' ]
	[ "$(rows --summary --source muser-1 --max-gap 20ms | cut -f 7,10)" = $'5\t0.953125' ]
}

@test "complete cycles of two arrays stay in order, and one spans files" {
	says 'left out 55 frames' ask --cycles
	rows --cycles | diff - <(awk '{ slot = int(substr($1, 18, 12) * 320 + 0.5) }
		$2 == "muser-2" ? slot >= 66 && slot < 198 : slot < 96 || (slot >= 112 && slot < 192) || slot >= 208' truth)
	frames <<<'write("obs/d", Muser(1), START, slots(range(198, 203)))'
	index obs
	[ "$(count --cycles --source muser-1)" = 304 ]
}

@test "batches as people write them" {
	a=$T:00Z b=$T:00.01Z c=$T:00.05Z
	wanted=$'4\t1\n12\t2'
	for table in "$a\t$b\n$b\t$c\n" "$a $b\n\n$b   $c" "\xef\xbb\xbfStart,End\r\n$a,$b\r\n$b,$c\r\n" \
		"# flares\nname;end;start\nx;$b;$a\ny;$c;$b\n" "from,to\n\"$a\",\"$b\"\n$b, $c\n" \
		"${a/T/ }\t${b/T/ }\n${b/T/ }\t${c/T/ }\n" "${a/Z/ UTC},${b/Z/ UTC}\n${b/Z/ UTC},${c/Z/ UTC}\n"; do
		[ "$(printf '%b' "$table" | rows --batch --count)" = "$wanted" ]
	done
	[ "$(ask --batch </dev/null)" = $'time\tsource\tfile\toffset\tbytes\tband\tpol\tthread\tquery' ]
	printf '%s\t%s\n' "$a" "$b" "$b" soon >bad
	refuses 1 "bad: line 2: 'soon' is not an ISO" ask --batch bad
	refuses 1 "line 1: the end comes before" ask --batch <<<"$b $a"
	refuses 1 "'now' is not an ISO" ask --batch <<<"now later"
	refuses 1 "expected a start and an end" ask --batch <<<"$a"
	printf '%s;%s\n' "${a/Z/,0Z}" "${b/./,}" "${b/./,}" "${c/./,}" >commas
	refuses 1 'found 3 columns.*--separator' ask --batch commas
	[ "$(rows --batch --count --separator semicolon commas)" = "$wanted" ]
	printf '%s\n' "$a" "$a,$b" "$b,$c" >short
	refuses 1 'short: ' ask --batch short
	printf '%s\n' '# flares' "${a/Z/ UTC},${b/Z/ UTC}" "$b,$c" >noted
	refuses 1 'give --no-header' ask --batch noted
}

@test "a batch is plain text, so that a query loads few libraries" {
	echo "$T:00Z $T:00.01Z" | tee plain | gzip >packed
	refuses 1 'packed: is compressed.*gzip -dc FILE' ask --batch --count plain packed
	[ "$(gzip -dc packed | rows --batch --count)" = $'4\t1' ]
	[ "$(ldd "$(command -v ndb-query)" | grep -cE 'hdf5|cfitsio|archive')" = 0 ]
}

@test "a changed or missing file is noticed before any byte is handed out" {
	refused() {
		refuses 1 "$1" ask --extract --source muser-1
		[ ! -s "$BATS_TEST_TMPDIR/stdout" ]
		refuses 1 "$1" ask --exact
		cp -p saved obs/a
	}
	cp -p obs/a saved
	truncate -s -1 obs/a
	refused 'obs/a: has changed since it was indexed'
	flip_bit obs/a 1000
	touch -r saved obs/a
	refused 'has changed'
	rm obs/a
	refused 'obs/a: No such file'
}

@test "old frames are extracted from a file that has grown or been touched" {
	cat obs/b obs/a >wanted
	touch -d yesterday obs/b
	echo more >>obs/a
	says 'obs/b: has a new date' ask --extract --source muser-1 -o out
	cmp out wanted
	rows --exact | diff - truth
}

@test "selections take lists, and may be repeated" {
	rows --band 0,2-3 --band 30 --pol 1 | diff - <(awk '$6 ~ /^(0|2|3|30)$/ && $7 == 1' truth)
	[ "$(count --source muser-1 --source muser-2) $(count --source 'muser-1, muser-2,x')" = '475 475' ]
	[ "$(count --thread 0 --thread 1) $(count --pol 0-1 --pol 1)" = '475 475' ]
	refuses 2 'such as 2 or 0,4-7' ask --thread 3-1
	refuses 2 'such as 2 or 0,4-7' ask --band 1,
}

@test "targets, projects and frequencies" {
	frames <<-END
		for name, first, target, project, centre in [
		        ("1", 0, "Crab", "P1", 1400), ("2", 20, "Crab", "P1", 1400), ("3", 30, "3C 48/A", "P2", 1400),
		        ("4", 50, "Crab", "P1", 1400), ("high", 0, "Crab", "P1", 1500)]:
		    form = Guppi(SRC_NAME="'%s'" % target, PROJID="'%s '" % project, OBSFREQ=centre, OBSBW=-80)
		    write("obs/" + name, form, START, slots(range(first, first + 10)))
	END
	index obs
	names() { rows --files "$@" | cut -f 1 | sed 's,.*/,,' | sort | paste -s -d ' '; }
	[ "$(names --target '3C 48/A') $(names --project P2,P3)" = '3 3' ]
	[ "$(names --target Crab --frequency 1420)" = '1 2 4' ]
	[ "$(names --frequency 327,1.45-1.47GHz)" = high ]
	[ "$(names --frequency '1440 MHz' --frequency 1460000kHz)" = '1 2 3 4 high' ]
	says "no frames of target 'crab', but some of (Crab|3C)" ask --target crab
	says 'left out 3 files for which the index has no frequency' ask --frequency 1400
	refuses 2 'expected frequencies' ask --frequency 21cm
	# The lost file is a loss; the time on another target is not.
	[ "$(rows --summary --target Crab --frequency 1400 | cut -f 5,7,10)" = $'30\t10\t0.5' ]
	says 'different frequencies at the same time' ask --summary
	refuses 1 'hold different data for 2016-03-01T00:00:00' ask --extract --target Crab
}

@test "times as MJD, day of year and VEX, also in a batch" {
	[ "$(count --start 57448.0000001 --end 2016y061d00h00m00.05s)" = 13 ]
	[ "$(rows --batch --count <<<$'57448 57448.0000001\n57448.0000001 57448.5' | paste -s)" = $'3\t1\t472\t2' ]
	[ "$(rows --batch --count <<<$'2016y061d,2016:061:00:00:00.01' | paste -s)" = $'4\t1' ]
}

@test "a range inside one frame draws a note, and --overlap gives that frame" {
	inside=(--start "$T:00.004" --end "$T:00.005")
	says "the frame of $T:00.003125000Z reaches into it; --overlap" ask "${inside[@]}"
	ask --extract --overlap "${inside[@]}" | cmp - <(head -c 200000 obs/b | tail -c 100000)
	[ "$(count --overlap --start $T:00.003125 --end $T:00.00625)" = 1 ]
	[ "$(rows --summary --source muser-1 "${inside[@]}" | cut -f 5,7,10)" = $'0\t0\t1' ]
	printf '%s\n' 'frame_bytes = 4' 'time = 0 u32le 1s' 'period = 1d' >daily.format
	printf '\0\0\0\1' >daily
	index --format daily.format daily
	[ "$(count --overlap --start 1970-07-15T01:00 --end 1970-07-15T01:01)" = 1 ]
}

@test "loss at the edges: a thread that stops, an invalid half, and a range beyond the data" {
	frames <<-END
		form = Vdif([0, 1], rate=100)
		write("stops", form, START, slots(range(200), [0, 1]) + slots(range(200, 600)))
		write("late", form, START, slots(range(400)) + slots(range(400, 600), [0, 1]))
		write("invalid", form, START, slots(range(300), [0, 1]) + [None] * 600)
		write("early", form, START, [None] * 600 + slots(range(300, 600), [0, 1]))
		write("short", form, START, slots(range(500)))
	END
	totals() { rows --summary "$@" | awk -F '\t' '{ printf "%s %s %.3f;", $5, $7, $10 }'; }
	for name in stops late invalid early short; do
		ndb-index --db $name.ndb $name
	done
	for DB in stops.ndb late.ndb; do
		[ "$(totals)" = '600 0 1.000;200 400 0.333;' ]
		[ "$(totals --thread 1 --max-gap 1s)" = '200 400 0.333;' ]
		[ "$(sqlite3 $DB 'SELECT thread, lost FROM ndb_gaps')" = '1|400' ]
	done
	[ "$(totals --thread 1 --every 2s)" = '0 200 0.000;0 200 0.000;200 0 1.000;' ]
	for DB in invalid.ndb early.ndb; do
		[ "$(totals)" = '300 300 0.500;300 300 0.500;' ]
		diff <(rows --lost | cut -f 1,2,4,5) <(sqlite3 -tabs $DB 'SELECT start, end, thread, lost FROM ndb_gaps')
	done
	DB=short.ndb
	[ "$(totals --start $T --end 2016-03-01T00:01)" = '500 5500 0.083;' ]
	[ "$(totals --start $T --end 2016-03-01T00:01 --max-gap 10s)" = '500 0 0.083;' ]
	[ "$(totals --start 2016-02-29T23:59:55)" = '500 500 0.500;' ]
	[ "$(totals --start $T:10 --end $T:11)" = '0 100 0.000;' ]
	[ -z "$(totals --start $T:10)" ]
}

@test "a report on bisected files names --scan" {
	says '3 files were bisected.*--scan' ask --summary
	index --scan obs/a obs/b
	says '1 files were bisected.*--scan' ask --lost
	[ -z "$(ask --lost --source muser-1 2>&1 >/dev/null)" ]
}

@test "an extract is of one source, and holds each frame once" {
	refuses 1 'both muser-1 and muser-2.*--source' ask --extract
	[ ! -s "$BATS_TEST_TMPDIR/stdout" ]
	cp obs/a obs/backup
	head -c 5000000 obs/b >obs/unfinished
	index obs
	says 'left out 50 frames that repeat others' ask --extract --source muser-1 -o out
	cat obs/b obs/a | cmp - out
}

@test "-o never replaces a recording that is read" {
	before=$(cksum obs/*)
	refuses 2 'obs/b: is also an input' ask --extract --end $T:00.01 -o obs/b
	refuses 2 'obs/a: is also an input' ask --exact -o obs/a
	refuses 2 'obs/c: is also an input' ndb-index obs -o obs/c
	[ "$(cksum obs/*)" = "$before" ]
	ndb-index obs -o obs/runs.kv
	ndb-index obs -o obs/runs.kv
}

@test "streams: parts, text, sorting and the tally" {
	for part in 1 2 3 4; do ndb-index --text --part $part/4 obs >$part.kv; done
	DB=new.ndb
	refuses 1 'part 2/4' index {1,3,4}.kv
	refuses 1 'counted twice' index {1,2,2,3,4}.kv
	refuses 1 'found 1 sources where 2' index --expect 2 ./?.kv
	refuses 2 'source is for reading files of frames' index --source east ./?.kv
	ndb-index obs | head -c -9 >cut.kv
	refuses 1 cut.kv index cut.kv
	ndb-index --text obs | awk '!/\trun\t/ || ++runs != 2' >less.kv
	refuses 1 'of its runs' index less.kv
	cat ./?.kv <(ndb-index obs/a) >twice.kv
	refuses 1 'give each file once' index twice.kv
	[ "$(count)" = 0 ]
	cat ./?.kv | sort -n | index
	rows --exact | diff - truth
	says '3 unchanged' index obs
	cmp <(ndb-index -j 1 obs) <(ndb-index -j 3 obs)
}

@test "GNU Parallel and kv-run give the same index" {
	DB=parallel.ndb
	parallel --will-cite ndb-index --quiet ::: obs/* | index --expect 3
	rows | diff - truth
	DB=run.ndb
	kv-run --work work --maps 4 --reduces 2 --map 'ndb-index --part {}' --reduce ndb-index obs | index
	rows | diff - truth
}

@test "the recipe, here and on NODES" {
	unset MAKEFLAGS MAKELEVEL
	make -f "$ROOT/share/make/ndb.mk" FRAMES=obs EVERY=0.1s
	ask --lost | diff - lost.tsv
	[ "$(head -c 4 coverage.png | tail -c 3)" = PNG ]
	make -f "$ROOT/share/make/ndb.mk" FRAMES=obs DB=nodes.ndb NODES=: MAPS=2 REDUCES=2 summary.tsv
	ask --summary | diff - summary.tsv
	[ ! -e index.work ]
}

@test "pictures of the summary and of the gaps" {
	ask --summary --every 0.1s -o summary.tsv
	kv-plot summary.tsv -o both.svg
	grep -q 'time covered (%)' both.svg
	grep -q 'muser-2, thread 0' both.svg
	kv-plot summary.tsv --kind loss --select muser-1 -o loss.svg
	grep -q 'frames lost (%)' loss.svg
	run ! grep -q 'muser-2\|covered' loss.svg
	ask --lost | kv-plot -o gaps.svg
	grep -q Gaps gaps.svg
	refuses 1 'no rows to draw' kv-plot summary.tsv --select none -o none.png
}

@test "the simulator: its rate of loss, its parts, and no file replaced" {
	DB=sim.ndb
	ndb-sim --files 4 --frames 2000 --loss 0.2 --jitter 50us --truth sim.tsv -o sim
	index sim
	ask --exact | cmp - sim.tsv
	rows --summary | awk '{ exit !($9 > 0.18 && $9 < 0.22) }'
	[ "$(rows --files | awk '{ runs += $6 } END { print runs }')" -le $(($(rows --lost | wc -l) + 4)) ]
	ndb-sim --files 2 --frames 30 --loss 0.2 --array 2 --band 32 --pol 1 --part 2/2 -o part
	ndb-sim --files 2 --frames 30 --loss 0.2 --array 2 --band 32 --pol 1 -o whole
	cmp part/* whole/*2
	index part
	[ "$(count --source muser-2 --band 32 --pol 1)" = 30 ]
	refuses 1 'File exists' ndb-sim --frames 30 -o whole
	refuses 1 'File exists' ndb-sim --files 2 --frames 30 --array 2 -o part
	[ ! -e part/20151101-1208-000001 ]
	refuses 2 'bands 0 to 3' ndb-sim --band 4 -o x
}

@test "the index and the stream of version 1 still open, and a writer upgrades the index" {
	cp "$ROOT/tests/fixtures/v1/ndb_index.ndb" old.ndb
	cp old.ndb upgraded.ndb
	sqlite3 upgraded.ndb 'CREATE TABLE ours AS SELECT 7; CREATE VIEW names AS SELECT name FROM files'
	mkdir nothing
	ndb-index --db upgraded.ndb nothing
	ndb-index "$ROOT/tests/fixtures/v1/ndb_runs.kv" | ndb-index --db loaded.ndb
	frames <<-END
		truth(write("m", Muser(1), START, slots([*range(20), *range(23, 40)]))
		      + write("d", Drx(), START, slots(range(6), Drx.threads)[1:])
		      + write("x", Described(), START, slots(range(0, 40, 3), Described.threads)))
	END
	for DB in old.ndb loaded.ndb upgraded.ndb; do
		rows | diff - <(sed "s,$(pwd -P),/data," truth)
	done
	cmp old.ndb "$ROOT/tests/fixtures/v1/ndb_index.ndb"
	[ "$(sqlite3 $DB 'SELECT * FROM ours, (SELECT count(*) FROM names); PRAGMA user_version')" = $'7|3\n2' ]
	diff <(rows --files | cut -f 1-5 | sort) \
		<(sqlite3 -tabs $DB 'SELECT file, source, start, end, frames FROM ndb_files' | sort)
	diff <(rows --lost | cut -f 3-5 | sort) <(sqlite3 -tabs $DB 'SELECT source, thread, lost FROM ndb_gaps' | sort)
}

@test "GUPPI files that version 1 indexed draw a warning, and are read again" {
	frames <<<'write("obs/g", Guppi(SRC_NAME="Crab"), START, slots(range(5)))'
	# A record of version 1 is one whose head, the eighth column from the end, is 0.
	ndb-index --text obs | awk -F '\t' -v OFS='\t' '$2 == "file" { $(NF - 7) = 0 } 1' | index
	says '1 files were indexed by an earlier release' ask --count
	mv obs moved
	says 'indexed 1 files: 5 frames.* 3 unchanged' index moved
	[ "$(count --target Crab 2>&1 | tail -n 1) $(rows --files 2>&1 | wc -l)" = '5 4' ]
}

@test "the index and the stream of version 2 open" {
	cp "$ROOT/tests/fixtures/v2/ndb_index.ndb" old.ndb
	ndb-index --db loaded.ndb "$ROOT/tests/fixtures/v2/ndb_runs.kv"
	for DB in old.ndb loaded.ndb; do
		[ "$(rows --files | cut -f 1,2,5,12-16 | paste -s)" = "$(printf '%s\t' \
			/data/d dada-Parkes 100 0 J0437-4715 P456 1374 1390 /data/g guppi-GBT 4 1 Crab P1 1360)1440" ]
		[ "$(sqlite3 $DB 'SELECT g.start, lost, target FROM ndb_gaps g JOIN ndb_files USING(source)')" = \
			"$T:00.000655360Z|3|Crab" ]
	done
}

@test "the examples of the manual" {
	for page in ndb-index.1 ndb-query.1 ndb-sim.1 ndb.5 sluice-ndb.7; do
		cd "$(mktemp -d)"
		run_examples $page all
	done
}
