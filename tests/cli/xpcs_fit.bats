#!/usr/bin/env bats
# xpcs-fit, against SciPy and against known curves.
load common
load manual

check() {
	"$PYTHON" "$ROOT/tests/cli/xpcs_fit.py" "$1"
}

@test "each model gives SciPy's parameters, errors and chi-square" {
	check models
}

@test "a held baseline, a range of delays and a new period" {
	check options
}

@test "noise gets no numbers" {
	check noise
}

@test "each status has its cause" {
	check statuses
}

@test "the errors match the scatter of the estimates" {
	check coverage
}

@test "power law, diffusion coefficient and radius" {
	check diffusion
}

@test "repeats are averaged without the outlier" {
	check repeats
}

@test "repeats whose periods differ by the jitter of time stamps are averaged" {
	check example
	for factor in 1.004 1.02; do
		awk -v OFS='\t' -v f=$factor 'NR > 1 { $5 *= f } 1' g2.tsv >$factor.tsv
	done
	[ "$(xpcs-fit --table g2 g2.tsv 1.004.tsv | awk 'NR == 2 { printf "%.9f", $5 }')" = 0.001002000 ]
	refuses 1 '1.02.tsv: bin 1: tau differs' xpcs-fit g2.tsv 1.02.tsv
}

@test "the fit table of the reference run" {
	need_data xpcs/reference/sim_g2.tsv
	xpcs-fit --max-tau 128 "$DATA/xpcs/reference/sim_g2.tsv" |
		awk 'NR > 1 { printf "%.4f %.4f %.2f %.2f %.4f %.4f %s\n", $3, $6, $4, $7, $5, $8, $10 }' >found
	diff found - <<-END
		0.5155 0.0056 42.24 1.12 0.9958 0.0030 ok
		0.4949 0.0083 15.26 0.38 1.0038 0.0014 ok
		0.4623 0.0149 8.42 0.34 1.0041 0.0012 ok
		0.4484 0.0351 4.66 0.40 0.9982 0.0016 ok
	END
}

@test "results of boost_corr and xpcs-eigen give the same decay times" {
	need_data xpcs/reference/sim_boost_results.hdf
	xpcs-fit --max-lag 128 "$DATA/xpcs/reference/sim_boost_results.hdf" >boost
	xpcs-fit --max-lag 128 --period 1ms "$DATA/xpcs/reference/sim_eigen_results.hdf" >eigen
	for table in boost eigen; do
		[ "$(awk 'NR > 1 { printf "%.3f ", $4 }' $table)" = "0.042 0.015 0.008 0.005 " ]
	done
}

@test "real runs: the bins that are noise are marked" {
	local run=xpcs/E0173_H06-c6c5-4_a0009_f100000_r00001_results.hdf
	local average=xpcs/Average_B0147_S3_7_300C10p_att00_Rq0_00001_00200_results.hdf
	need_data $run
	for model in single stretched two-step; do
		xpcs-fit --model $model "$DATA/$run" >fits
		[ "$(awk '$1 >= 9 && /noise/ && $4 == "nan"' fits | wc -l)" = 28 ]
		[ "$(awk 'NR > 1 && $1 <= 2 && !/noise/' fits | wc -l)" = 2 ]
	done
	[ "$(xpcs-fit "$DATA/$average" | grep -c noise)" = 27 ]
}

@test "a table gives the same fits in any order, as CSV, and from a pipe" {
	check example
	xpcs-fit g2.tsv >wanted
	{ head -1 g2.tsv && tail -n +2 g2.tsv | sort -r; } | xpcs-fit | cmp - wanted
	tr '\t' , <g2.tsv | sed 's/$/\r/' >g2.csv
	xpcs-fit g2.csv | cmp - wanted
	xpcs-fit --table g2 g2.tsv | xpcs-fit | cmp - wanted
	sed '1s/g2_err/sigma/' g2.tsv | xpcs-fit 2>&1 | grep 'have no g2_err'
	xpcs-fit --bins 1,3-4 g2.tsv | cmp - <(sed 3d wanted)
}

@test "without a period, the decay time is in frames only" {
	check example
	awk -v OFS='\t' 'NR > 1 { $5 = "nan" } 1' g2.tsv >lags.tsv
	xpcs-fit lags.tsv >fits 2>said
	grep -q 'give --period' said
	[ "$(awk 'NR == 3 { printf "%s %.0f", $4, $13 / 10 }' fits)" = "nan 10" ]
	refuses 1 'lags.tsv: tau is unknown' xpcs-fit --table diffusion lags.tsv
	refuses 1 'lags.tsv: bin 1: tau differs' xpcs-fit g2.tsv lags.tsv
}

@test "bad input is refused by name" {
	check example
	cut -f 1-5 g2.tsv >short.tsv
	refuses 1 'short.tsv.*g2' xpcs-fit short.tsv
	refuses 1 'holds no g2' xpcs-fit <(head -1 g2.tsv)
	refuses 1 'bin 1 has the delay 0.001 twice' xpcs-fit <(sed 2p g2.tsv)
	refuses 1 'line 3: qbin is 1.5' xpcs-fit <(sed '3s/^1/1.5/' g2.tsv)
	refuses 1 'both q = nan and q = 0.001' xpcs-fit <(sed '2s/0.001/NA/' g2.tsv)
	refuses 1 'has 191 points' xpcs-fit g2.tsv <(sed 5d g2.tsv)
	refuses 1 'every run was left out' xpcs-fit --tail 2,3 g2.tsv
	xpcs-sim --frames 2 --shape 32x32 --bins 2 --qmap q.h5 -o run.imm
	refuses 1 'q.h5: is not an XPCS result' xpcs-fit q.h5
	refuses 2 'has no bin 9' xpcs-fit --bins 2,9 g2.tsv
	refuses 2 'such as 1,3,5-8' xpcs-fit --bins 3-1 g2.tsv
	refuses 2 'units K C' xpcs-fit --temperature 25 --viscosity 1cP g2.tsv
	refuses 2 'needs both' xpcs-fit --temperature 25C g2.tsv
	refuses 2 'also an input' xpcs-fit g2.tsv -o g2.tsv
}
