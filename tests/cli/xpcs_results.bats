#!/usr/bin/env bats
# Result files: writing them, reading them back, and drawing them.
load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	xpcs-sim --quiet --shape 40x48 --frames 600 --bins 4 --photons 2 --diffusion 4e-13m2/s --qmap q.h5 -o run.imm
	xpcs-map --qmap q.h5 --stride 2 run.imm | xpcs-sort |
		xpcs-corr --multi-tau --two-time --bins 2,4 -o sums.kv
	qnorm --qmap q.h5 sums.kv -o run_results.hdf
	qnorm --qmap q.h5 sums.kv -o run.nxs
}

setup() {
	enter_sandbox
	cp "$BATS_FILE_TMPDIR"/* .
}

check() {
	"$PYTHON" "$ROOT/tests/cli/xpcs_results.py" "$@"
}

# shows PICTURE.svg TEXT...
shows() {
	local text
	for text in "${@:2}"; do
		grep -qF -- "$text" "$1" || { echo "$1 lacks: $text" && return 1; }
	done
}

decay_times() {
	xpcs-fit "$@" | awk 'NR > 1 { printf "%d %.4g %.4g %.4g\n", $1, $2, $4, $13 }'
}

@test "both layouts hold what the tables hold" {
	check tables
}

@test "NXxpcs has what its definition requires" {
	check nxxpcs
}

@test "the same sums give the same bytes" {
	sleep 1
	qnorm --qmap q.h5 sums.kv -o again.hdf
	cmp again.hdf run_results.hdf
}

@test "multi-tau has the names, shapes and values of boost_corr" {
	need_data xpcs/reference/sim_boost_results.hdf
	local from=$DATA/xpcs/reference
	xpcs-map --qmap "$from/sim_qmap.h5" --period 0.001 "$from/sim.imm" | xpcs-sort | xpcs-corr |
		qnorm --errors pixel --qmap "$from/sim_qmap.h5" -o ours.hdf
	check boost ours.hdf "$from/sim_boost_results.hdf"
}

@test "two-time has the names, shapes and values of boost_corr" {
	need_data xpcs/reference/colloid100_boost_twotime_results.hdf
	local from=$DATA/xpcs/reference
	xpcs-map --qmap "$from/colloid100_qmap.h5" --period 0.00130068 "$from/../colloid100.h5" |
		xpcs-sort | xpcs-corr --two-time --norm static |
		qnorm --errors pixel --qmap "$from/colloid100_qmap.h5" -o ours.hdf
	check boost ours.hdf "$from/colloid100_boost_twotime_results.hdf"
}

@test "a table and both layouts give the same fits" {
	qnorm sums.kv | decay_times >wanted
	run ! grep nan wanted
	decay_times run_results.hdf | diff - wanted
	decay_times run.nxs | diff - wanted
	xpcs-live --qmap q.h5 --stride 2 --every 100 run.imm | decay_times | diff - wanted
	# As another program would write it, with no q-map of ours.
	"$PYTHON" -c 'import h5py; del h5py.File("run.nxs", "r+")["xpcs"]'
	decay_times run.nxs | diff - wanted
	kv-plot run.nxs -o report.svg
	shows report.svg 'not in this file' 'Two-time, bin 2'
}

@test "files of the first release still open" {
	for file in xpcs_results.hdf xpcs_results.nxs; do
		[ "$(decay_times "$ROOT/tests/fixtures/v1/$file" | xargs)" = "1 0.0003375 0.02736 27.36 2 0.0007206 0.00435 4.35" ]
		kv-plot "$ROOT/tests/fixtures/v1/$file" -o report.svg
		shows report.svg 'Two-time, bin 1' 'Q-map'
	done
}

@test "a damaged result is named" {
	head -c 50000 run_results.hdf >cut.hdf
	refuses 1 'cut.hdf: cannot be opened' xpcs-fit cut.hdf
	refuses 1 'stdin: cannot be opened' kv-plot -o out.png <cut.hdf
	"$PYTHON" -c 'import h5py
group = h5py.File("run_results.hdf", "r+")["xpcs/multitau"]
del group["delay_list"]
group["delay_list"] = [1, 2, 3]'
	refuses 1 'delay_list: has 3 values where 28 belong' xpcs-fit run_results.hdf
	refuses 1 'delay_list' kv-plot run_results.hdf -o out.png
	[ ! -e out.png ]
}

@test "the report has six panels with names and units" {
	kv-plot --title "Bob's run" -o report.svg < <(cat run_results.hdf)
	# shellcheck disable=SC1112 # the picture has a curly apostrophe
	shows report.svg 'Bob’s run' '300 frames, 0.002 s apart' '10⁻¹³ m²/s' 'Mean pattern' 'Q-map' \
		'Intensity' 'I(q)' 'single-exponential fits' 'Two-time, bin 2' 'column (pixel)' \
		'counts per pixel and frame' 'dynamic bin' 'time (s)' 'q (1/Å)' 'delay τ (s)' 't₁ (s)'
	kv-plot --select 3-4 run.nxs -o report.svg
	shows report.svg 'Two-time, bin 4' 'bin 3, q'
	run ! grep 'bin 1, q' report.svg
	xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr | qnorm --qmap q.h5 -o plain.hdf
	kv-plot plain.hdf -o report.svg
	shows report.svg 'Decay time of g1' 'plain.hdf'
}

@test "each kind of picture, and each table, is drawn" {
	while read -r kind text; do
		kv-plot --kind "$kind" run_results.hdf -o out.svg
		shows out.svg "$text"
	done <<-END
		g2 τc =
		two-time Two-time, bin 4
		tau m²/s
		iq last segment
		intensity time (s)
		mean Mean pattern
		qmap dynamic bin
		static static bin
	END
	while read -r table text; do
		qnorm --qmap q.h5 --table "$table" sums.kv | kv-plot -o out.svg
		shows out.svg "$text"
	done <<-END
		g2 bin 4, q
		g2-segments from frame 270
		iq I(q)
		iq-segments by time segment
		intensity time (s)
		contrast Speckle contrast
		mean Mean pattern
		two-time Two-time, bin 2
		two-time-g2 bin 4, q
		aged-g2 from frame 240
		four-time Four-time variance
	END
	xpcs-fit run.nxs | kv-plot -o out.svg; shows out.svg 'm²/s'
	kv-plot q.h5 -o out.svg; shows out.svg 'Q-map'
	kv-plot run.nxs run_results.hdf -o out.svg; shows out.svg run.nxs run_results.hdf
	for mean in mean.fits mean.h5; do
		qnorm --qmap q.h5 --table mean sums.kv -o $mean
		kv-plot $mean -o out.svg; shows out.svg 'Mean pattern'
	done
}

@test "bare maps are the same from a file and from a table, the right way up" {
	kv-plot --bare --kind two-time --select 4 run_results.hdf -o a.png
	qnorm --table two-time sums.kv | kv-plot --bare --select 4 | cmp - a.png
	kv-plot --bare --kind mean run_results.hdf -o a.png
	qnorm --qmap q.h5 --table mean sums.kv | kv-plot --bare | cmp - a.png
	printf 'row\tcol\tmean\n0\t0\t1\n0\t1\t2\n1\t0\t2\n1\t1\tnan\n' | kv-plot --bare --palette grey -o a.png
	[ "$("$PYTHON" -c 'import PIL.Image; print(*PIL.Image.open("a.png").convert("LA").getdata())')" = \
		"(0, 255) (255, 255) (255, 255) (0, 0)" ]
}

@test "pictures that cannot be had are refused" {
	refuses 2 'choose from: report, g2' kv-plot --kind pie run.nxs -o out.png
	refuses 2 'none of the chosen bins' kv-plot --select 9 run.nxs -o out.png
	refuses 2 'none of the chosen bins has a two-time' kv-plot -k two-time --select 1 run.nxs -o out.png
	refuses 2 'choose it with --kind' kv-plot --range 1,2 run.nxs -o out.png
	refuses 2 'this is a chart' kv-plot --bare run.nxs -o out.png
	refuses 2 'shows one file' kv-plot -k iq run.nxs run.nxs -o out.png
	refuses 2 'from 200 to' kv-plot --size 10x10 run.nxs -o out.png
	refuses 1 'line 2: an index' kv-plot -o out.png <<<$'row\tcol\tmean\n1e9\t1e9\t1'
	[ ! -e out.png ]
}

@test "real results of the beamline give reports" {
	need_data xpcs/E0173_H06-c6c5-4_a0009_f100000_r00001_results.hdf
	for result in "$DATA"/xpcs/*_results.hdf "$DATA"/xpcs/reference/*_results.hdf; do
		kv-plot "$result" -o report.svg
		shows report.svg 'Mean pattern' 'bins fitted'
		run ! grep 'not in this file' report.svg
	done
}

@test "bins in qx and qy keep their place in tables and pictures" {
	xpcs-qmap --quiet --like q.h5 --axes qx,qy --bins 2x2 --static-bins 4x4 -o xy.h5
	xpcs-qmap --quiet --from xy.h5 | cut -f 1,5,6 >wanted
	xpcs-map --qmap xy.h5 --end 100 run.imm | xpcs-sort | xpcs-corr --multi-tau --two-time --norm static >sums
	xpcs-map --end 100 run.imm | xpcs-sort | xpcs-corr >pixels
	for table in g2 contrast two-time-g2 four-time; do
		qnorm --table $table sums | awk -v OFS='\t' '{ print $1, $(NF - 1), $NF }' | uniq | cmp - wanted
	done
	qnorm --qmap xy.h5 pixels | awk -v OFS='\t' '{ print $1, $(NF - 1), $NF }' | uniq | cmp - wanted
	qnorm --table g2-segments sums | kv-plot -o segments.svg
	qnorm --qmap xy.h5 sums -o xy.hdf
	kv-plot --kind two-time xy.hdf -o matrices.svg
	kv-plot --kind g2 xy.hdf -o curves.svg
	qnorm sums | kv-plot -o table.svg
	for picture in segments matrices curves table; do
		shows $picture.svg "$(awk 'NR == 2 { printf "bin 1, qx = %.3g/Å, qy = %.3g/Å", $2, $3 }' wanted)"
	done
}

@test "a result with only two-time gives the D of its table" {
	xpcs-map --qmap q.h5 --end 200 run.imm | xpcs-sort | xpcs-corr --two-time --norm static >sums
	qnorm --qmap q.h5 sums -o only.hdf
	xpcs-average only.hdf -o mean.hdf
	qnorm sums >only.tsv
	for input in only.hdf mean.hdf only.tsv; do
		xpcs-fit --quiet --table diffusion $input | awk 'NR == 2 { printf "%.3g\n", $1 }'
	done | uniq -c | grep -x ' *3 [34].*e-13'
}
