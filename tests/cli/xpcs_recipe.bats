#!/usr/bin/env bats
# The tutorial, the recipe xpcs.mk and the demo.
load common
load manual

simulate() {
	xpcs-sim --quiet --shape 48x48 --frames 300 --bins 4 --photons 2 --diffusion 4e-13m2/s "$@"
}

recipe() {
	env -u MAKEFLAGS -u MAKELEVEL make -f "$ROOT/share/make/xpcs.mk" "$@"
}

# The tools that a run of the recipe calls, sorted.
redone() {
	recipe -j2 "$@" | grep -oE '^(xpcs-map|xpcs-fit|kv-plot)' | sort | xargs || true
}

@test "the tutorial" {
	PATH=$SLUICE_BUILD/bin:$(dirname "$PYTHON"):$PATH RECIPES=$ROOT/share/make run_examples sluice-xpcs.7 TUTORIAL
	for picture in mean.png qmap.png g2.png tau.png report.pdf two-time.png results/warm_report.png; do
		[ -s $picture ]
	done
}

@test "the examples of xpcs-fit" {
	run_examples xpcs-fit.1 | grep -c 'ok' | grep -x '[5-7]'
	[ -s fits.png ]
}

@test "the demo finds the simulated D to 2%" {
	"$ROOT/share/demo/xpcs.sh" >said
	awk '/^fitted D/ { found = $4 } END { exit !(found > 3.92e-14 && found < 4.08e-14) }' said
	tail -1 said | grep 'xpcs-report.png$'
	[ -s xpcs-report.png ]
}

@test "the recipe makes everything, then only what changed" {
	simulate --qmap q.h5 -o a.imm
	simulate --seed 2 --format eiger -o b_master.h5
	[ "$(redone)" = "kv-plot kv-plot xpcs-fit xpcs-fit xpcs-fit xpcs-fit xpcs-map xpcs-map" ]
	[ "$(cut -f 1 results/diffusion.tsv | xargs)" = "run a b" ]
	xpcs-map --qmap q.h5 a.imm | xpcs-sort | xpcs-corr | qnorm --qmap q.h5 -o a.hdf
	xpcs-fit a.hdf | cmp - results/a_fits.tsv
	recipe -q

	touch b_data_000001.h5
	[ "$(redone)" = "kv-plot xpcs-fit xpcs-fit xpcs-map" ]
	printf 'TEMPERATURE = 20C\nVISCOSITY = 5mPa.s\n' >xpcs.conf
	[ "$(redone)" = "xpcs-fit xpcs-fit" ]
	[ "$(awk '$1 == "a" { printf "%.0e", $4 }' results/diffusion.tsv)" = 1e-07 ]
	[ "$(redone PLOT_FLAGS="--title 'my run'")" = "kv-plot kv-plot" ]
	recipe -q PLOT_FLAGS="--title 'my run'"
	[ "$(redone results TWO_TIME=1,2)" = "xpcs-map xpcs-map" ]
	h5ls -r results/a_results.hdf | grep c2_00002

	rm b_*.h5
	recipe
	[ "$(cut -f 1 results/diffusion.tsv | xargs)" = "run a" ]
	recipe clean
	[ -z "$(find results -name 'a_*')" ]
}

@test "the recipe finds runs with odd names, and their data files" {
	# shellcheck disable=SC2016 # part of the name
	local odd='it'\''s `date` [1] $x'
	simulate --qmap q.h5 --format eiger -o "${odd}_master.h5"
	recipe fits
	[ "$(tail -n +2 results/diffusion.tsv | cut -f 1)" = "$odd" ]
	touch "${odd}_data_000001.h5"
	[ "$(redone results)" = xpcs-map ]
	touch "$odd.bin"
	refuses 2 'same name but for the ending' recipe
	refuses 2 'no q-map other.h5' recipe RUNS=q.h5 QMAP=other.h5
	refuses 2 'no such run: c.imm' recipe RUNS=c.imm
}

@test "with -k, damaged runs are listed with reasons, and the others are summarized" {
	simulate --qmap q.h5 -o a.imm
	cp a.imm c.imm
	head -c 100001 a.imm >b.imm
	refuses 2 '^b: xpcs-map: b.imm' recipe -k -j2
	run ! grep -E '^(xpcs-|qnorm|kv-)' "$BATS_TEST_TMPDIR/stderr"
	[ -s results/c_report.png ]
	[ ! -e results/b_results.hdf ]
	[ "$(cut -f 1 results/diffusion.tsv | xargs)" = "run a c" ]
	[ "$(cut -f 1,2 results/failed.tsv | xargs)" = "run step b results" ]
	grep 'xpcs-map: b.imm' results/failed.tsv
	refuses 2 '^b: xpcs-map' recipe
	refuses 2 '^b: xpcs-map' recipe -k results/b_fits.tsv

	# The old results of a run that is now damaged stay out of the summary.
	mv c.imm whole
	cp b.imm c.imm
	cp a.imm b.imm
	refuses 2 '^c: xpcs-map' recipe -k fits
	[ "$(cut -f 1 results/diffusion.tsv | xargs)" = "run a b" ]
	mv whole c.imm
	recipe -k fits
	[ "$(cut -f 1 results/diffusion.tsv | xargs)" = "run a b c" ]
	[ -z "$(find results -name '*failed*')" ]
}

@test "NODES gives the result of one machine" {
	simulate --qmap q.h5 -o a.imm
	recipe fits TWO_TIME=2
	recipe fits TWO_TIME=2 OUT=spread NODES=: MAPS=3 REDUCES=2
	h5diff -p 1e-6 results/a_results.hdf spread/a_results.hdf /xpcs/multitau
	h5diff -p 1e-5 results/a_results.hdf spread/a_results.hdf /xpcs/twotime/correlation_map
	[ ! -e spread/a_results.hdf.work ]
}
