# Nothing cut passes as whole: full disks and inputs that change, for every tool from one table.
load common

# The input that is changed (- for none), and a command that writes its files into out/.
jobs_table() {
	cat <<-'END'
		t.tsv       kv-cat t.tsv -o out/t.kv
		t.kv        kv-cat --tsv t.kv -o out/t.tsv
		pairs       kv-sort pairs -o out/sorted
		pairs       kv-sum pairs -o out/sums
		pairs       kv-split -n 3 pairs -o out/shard
		-           kv-run --quiet --work ../work-folder --maps 1 --reduces 1 --map 'cat pairs # {}' --reduce cat -o out/counts
		g2.tsv      kv-plot g2.tsv -o out/g2.png
		g2.tsv      kv-plot g2.tsv -o out/g2.svg
		g2.tsv      kv-plot g2.tsv -o out/g2.pdf
		mean.fits   kv-plot --bare mean.fits -o out/mean.png
		-           xpcs-sim --shape 32x32 --frames 64 --bins 2 --qmap out/q.h5 -o out/run.imm
		-           xpcs-sim --shape 32x32 --frames 64 --bins 2 -o out/run.h5
		run.imm     xpcs-map run.imm -o out/events
		run.h5      xpcs-map run.h5 -o out/events
		events      xpcs-sort events -o out/sorted
		sorted      xpcs-corr sorted -o out/sums
		sums        qnorm sums -o out/g2.tsv
		sums        qnorm --qmap q.h5 sums -o out/run.hdf
		sums        qnorm --qmap q.h5 sums -o out/run.nxs
		events      xpcs-mean --qmap q.h5 events -o out/mean.fits
		events      xpcs-mean --qmap q.h5 events -o out/mean.h5
		q.h5        xpcs-qmap --from q.h5 -o out/q.h5
		q.h5        xpcs-live --qmap q.h5 --wait 0 run.imm -o out/g2.tsv
		run.hdf     xpcs-average run.hdf -o out/mean.hdf
		g2.tsv      xpcs-fit --table g2 g2.tsv -o out/fits.tsv
		-           coadd-sim -n 2 --size 96x96 -o out/f
		f001.fits   coadd-plan f001.fits f002.fits -o out/plan
		f001.fits   coadd-map --plan plan f001.fits f002.fits -o out/pixels
		f001.fits   coadd f001.fits f002.fits --weight-file out/w.fits --table out/t.tsv -o out/m.fits
		f001.fits   coadd --tile 64 f001.fits f002.fits -o out/m.fits
		tile-1-1.fits coadd --join tile-1-1.fits tile-2-1.fits -o out/m.fits
		t.tsv       kde --x a --y b --radius 9 --cell 1 t.tsv -o out/d.tif
		t.tsv       kde --x a --y b --radius 9 --cell 1 t.tsv -o out/d.flt
		t.tsv       kde --x a --y b --radius 9 --cell 1 t.tsv -o out/d.asc
		t.tsv       kde --x a --y b --radius 9 --cell 1 t.tsv -o out/d.png
		t.tsv       kde-map --x a --y b --radius 9 --cell 1 --extent 0,0,99,99 t.tsv -o out/tiles
		t.tsv       stat-learn order t.tsv -o out/m.kv
		model       stat-derive model -o out/t.tsv
		t.tsv       stat-assess --model model t.tsv -o out/rows.tsv
		t.tsv       stat-test --model model t.tsv -o out/test.tsv
		-           ndb-sim --frames 8 --truth out/truth.tsv -o out
		-           ndb-index obs -o out/runs.kv
		ranges      ndb-query --db obs.ndb --batch ranges -o out/frames.tsv
		-           ndb-query --db obs.ndb --extract -o out/frames
	END
}

setup_file() {
	local tool
	for tool in $(jobs_table | awk '{ print $2 }'); do need_tool "$tool"; done
	mkdir "$BATS_FILE_TMPDIR/inputs"
	cd "$BATS_FILE_TMPDIR/inputs" || return
	seq 1000 | sed 's/$/\t1/' >pairs
	seq 3000 | awk 'BEGIN { print "a\tb" } { print $1 % 97 "\t" $1 * $1 % 89 }' >t.tsv
	kv-cat t.tsv >t.kv
	xpcs-sim --quiet --shape 32x32 --frames 64 --bins 2 --qmap q.h5 -o run.imm
	xpcs-sim --quiet --shape 32x32 --frames 64 --bins 2 -o run.h5
	xpcs-map --qmap q.h5 run.imm >events
	xpcs-sort events | tee sorted | xpcs-corr --multi-tau --two-time | tee sums | qnorm >g2.tsv
	qnorm --quiet --qmap q.h5 sums -o run.hdf
	xpcs-mean --qmap q.h5 events -o mean.fits
	coadd-sim --quiet -n 2 --size 96x96 -o f
	coadd-plan --quiet f001.fits f002.fits >plan
	coadd --quiet --tile 64 f001.fits f002.fits -o tile.fits
	stat-learn descriptive t.tsv >model
	ndb-sim --quiet --frames 8 -o obs
	ndb-index --quiet --db obs.ndb obs
	printf '2015-01-01T00:00Z\t2016-01-01T00:00Z\n' >ranges
}

# every_job CHECK: call it with the input and the command's words, beside fresh copies of the inputs.
every_job() {
	local input command failed=0
	while read -r input command; do
		rm -rf ./* ../work-folder
		cp -pr "$BATS_FILE_TMPDIR"/inputs/* .
		mkdir out
		eval "$1 $input $command" </dev/null >../said 2>&1 ||
			{ echo "$command:" && cat ../said && failed=1; }
	done < <(jobs_table)
	return $failed
}

# fails_cleanly PATTERN COMMAND...: status 1, a message, and nothing in out/.
# A pipe takes the message, which a limit on the size of files would cut.
fails_cleanly() {
	local pattern=$1 said
	shift
	said=$("$@" 2>&1; echo "status $?"; ls -A out)
	echo "$said"
	[[ $said =~ $pattern && $said == *'status 1' ]]
}

with_a_size_limit() {
	local largest limit
	shift
	"$@" || return
	largest=$(find out -type f -printf '%s\n' | sort -n | tail -n 1)
	rm -r out && mkdir out || return
	for limit in $((largest - 1)) $((largest / 2)); do
		fails_cleanly 'too large' prlimit --fsize="$limit" "$@" || return
	done
}

# One page less than all the outputs take; a tmpfs cannot have none, so another file takes the first.
on_a_small_disk() {
	local pages
	shift
	"$@" || return
	pages=$(find out -type f -printf '%s %k\n' | awk '{ page = int(($1 + 4095) / 4096)
		total += page < $2 / 4 ? page : int($2 / 4) } END { print total }')
	rm -r out && mkdir out || return
	# shellcheck disable=SC2016 # expanded by the inner shell
	fails_cleanly 'No space left' unshare -rm bash -c 'mount -t tmpfs -o "nr_blocks=$0" none out &&
		echo >out/.other && { "$@"; status=$?; rm out/.other; [ -z "$(ls -A out)" ] && exit $status; }
		ls -A out; exit 99' "$pages" "$@"
}

changing() {
	env LD_PRELOAD="$SLUICE_BUILD/tests/cli/cut_input.so" ASAN_OPTIONS=verify_asan_link_order=0 "$@"
}

with_a_cut_input() {
	local input=$1
	shift
	[ "$input" != - ] || return 0
	fails_cleanly "$input|cut short" changing CUT_FILE="$input" CUT_SIZE=$(($(stat -c %s "$input") * 3 / 4)) "$@"
}

with_a_rewritten_input() {
	local input=$1
	shift
	[ "$input" = - ] || fails_cleanly "$input" changing CUT_FILE="$input" "$@"
}

@test "the table has every tool" {
	diff <(ls "$SLUICE_BUILD/bin") <(jobs_table | awk '{ print $2 }' | sort -u)
}

@test "a limit on the size of files gives status 1 and no file" {
	every_job with_a_size_limit
}

@test "a disk that fills gives status 1 and no file" {
	unshare -rm true || skip "needs a mount namespace"
	every_job on_a_small_disk
}

@test "an input that is cut while it is read gives status 1 and no file" {
	every_job with_a_cut_input
}

@test "an input that is rewritten while it is read gives status 1 and no file" {
	every_job with_a_rewritten_input
}

@test "a cut input fails the end of a pipeline too, and one that only grows draws a warning" {
	seq 1000000 1599999 >numbers
	set +o pipefail
	refuses 1 'numbers: was cut short while it was read' \
		changing CUT_FILE=numbers CUT_SIZE=4000003 sh -c 'stat-learn descriptive numbers | stat-derive'
	[ ! -s "$BATS_TEST_TMPDIR/stdout" ]
	refuses 1 'numbers: was cut short' changing CUT_FILE=numbers CUT_SIZE=3000003 CUT_NAME=old stat-learn descriptive numbers
	printf 'a\t1\n' >log
	mkfifo later
	{ printf 'a\t2\n' | tee -a log; } >later &
	kv-sum log later 2>said
	grep -q 'log: grew while it was read' said
}

@test "a tool's outputs appear together or not at all" {
	local frames=("$BATS_FILE_TMPDIR"/inputs/f00?.fits)
	refuses 1 'No space left' coadd "${frames[@]}" --weight-file w.fits -o /dev/full
	refuses 1 'No space left' xpcs-sim --shape 32x32 --frames 8 --qmap /dev/full -o run.imm
	[ -z "$(ls -A)" ]
	echo old >m.fits
	refuses 1 'No space left' coadd "${frames[@]}" --table /dev/full -o m.fits
	[ "$(cat m.fits)" = old ]
}

@test "more outputs than descriptors still appear together" {
	(ulimit -n 64 && coadd-sim --quiet -n 100 --size 32x32 -o f)
	[ "$(find . -type f | wc -l)" = 100 ]
	[ -e f100.fits ]
}

@test "two-time runs or says that memory is short, under any limit on the address space" {
	local limit status
	need_plain_build
	xpcs-sim --quiet --shape 32x32 --frames 200 --bins 1 --photons 3 --qmap q.h5 -o run.imm
	xpcs-map --qmap q.h5 run.imm | xpcs-sort >sorted
	xpcs-corr --two-time sorted >wanted
	for limit in 150 250 400 1000; do
		status=0
		timeout 30 prlimit --as=${limit}000000 xpcs-corr -j 2 --two-time sorted >sums 2>said || status=$?
		if ((status == 0)); then cmp sums wanted; else grep 'out of memory' said; fi
	done
	[ "$status" = 0 ]
}
