#!/usr/bin/env bats
# xpcs-fit, against SciPy and against known curves.
load common
load manual
load xpcs_tools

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
	{ head -1 g2.tsv; tail -n +2 g2.tsv | sort -r; } | xpcs-fit | cmp - wanted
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

@test "segments and ages give back the decay times of a sample that ages" {
	xpcs-sim --quiet --shape 96x96 --frames 500 --bins 8 --photons 2 --ageing 3 --diffusion 4e-13m2/s --qmap q.h5 -o run.imm
	xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr --segments 5 --multi-tau --two-time --bins 3-5 --norm static >sums.kv
	for table in g2-segments aged-g2; do
		qnorm --table $table sums.kv >curves.tsv
		xpcs-fit --bins 3-5 curves.tsv >$table.tsv
		xpcs-fit --bins 3-5 --table diffusion curves.tsv >$table.D.tsv
		xpcs-fit --bins 3-5 --table g2 curves.tsv | xpcs-fit | cmp - $table.tsv
	done
	py <<-'END'
		for name in "g2-segments", "aged-g2":
		    fits, whole = files.read_table(name + ".tsv"), files.read_table(name + ".D.tsv")
		    np.testing.assert_allclose(whole["age"], [0, 0.1, 0.2, 0.3, 0.4], 1e-6)
		    np.testing.assert_allclose(whole["D"], 4e-13 / (1 + 4 * (whole["age"] + 0.05)), 0.1)
		    wanted = (1 + 4 * (fits["age"] + 0.05)) / (4e7 * fits["q"] ** 2)
		    assert len(fits) == 15 and np.mean(((fits["tau_c"] - wanted) / fits["tau_c_err"]) ** 2) < 2.5
	END
	kv-plot aged-g2.tsv -o age.svg
	grep -q 'age (s)' age.svg
	kv-plot --kind ages --select 3,4 curves.tsv -o map.svg
	[ "$(grep -c '<image' map.svg)" = 2 ]
	kv-plot --kind ages --select 4 --bare --palette grey curves.tsv -o map.png
	py <<-'END'
		from PIL import Image
		cells = np.array(Image.open("map.png").convert("L"), float)
		# The oldest row is the top one; a third of the way along, only the young sample has decayed.
		assert cells.shape == (5, 400) and cells[0, 130] > cells[-1, 130] + 40 > cells[0, -1], cells[:, 130]
	END
	refuses 1 'segment is 0.5' xpcs-fit <(sed '3s/^1/0.5/' curves.tsv)
}

@test "static bins that see few speckles draw a warning, which gives the size of the bias" {
	xpcs-sim --quiet --shape 48x48 --frames 1500 --photons 5 --diffusion 1e-12m2/s --qmap sim.h5 -o run.imm
	for sectors in 1 60; do
		xpcs-qmap --quiet --like sim.h5 --q-range 0.001,0.0012 --bins 1 --static-bins 2 --static-phi-bins $sectors -o q.h5
		xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr --ages 30 >sums.kv
		qnorm sums.kv 2>said >g2.tsv
		[ ! -s said ]
		qnorm --table aged-g2 sums.kv 2>said.$sectors >$sectors.tsv
	done
	[ ! -s said.1 ]
	xpcs-live --qmap q.h5 --wait 0 --ages 30 --table aged-g2 run.imm 2>&1 >live.tsv | sed s/xpcs-live/qnorm/ | cmp - said.60
	py "$(sed -n 's/.*too short in 1 of 1 bins, by roughly \([0-9]*\)%.*/\1/p' said.60)" <<-'END'
		from scipy.optimize import curve_fit
		def tau(name):
		    table = files.read_table(name)
		    table = table[(table["lag"] <= 32) & np.isfinite(table["g2"])]
		    return curve_fit(lambda t, a, b, c: a + b * np.exp(-2 * t / c), table["lag"], table["g2"], (1, 0.3, 8))[0][2]
		short = 1 - tau("60.tsv") / tau("1.tsv")
		assert 0.6 < 100 * short / int(sys.argv[1]) < 1.6, (short, sys.argv[1])
	END
}

@test "fixed, bounded and shared parameters give SciPy's fits" {
	check example
	xpcs-fit --model stretched --fix contrast=0.21 --fix exponent=1.1 g2.tsv >fixed.tsv
	xpcs-fit --model stretched --bound exponent=1.2, --bound tau_c=,10s g2.tsv >bounded.tsv 2>said
	grep -q 'on its bound' said
	xpcs-fit --shared-contrast g2.tsv >shared.tsv
	py <<-'END'
		from scipy.optimize import least_squares
		g2 = files.read_table("g2.tsv")
		fixed, bounded, shared = (files.read_table(name + ".tsv") for name in ("fixed", "bounded", "shared"))
		def misses(i, contrast, tau, baseline, exponent=1):
		    own = g2[g2["qbin"] == i + 1]
		    return (baseline + contrast * np.exp(-2 * (own["tau"] / tau) ** exponent) - own["g2"]) / own["g2_err"]
		def best(function, start, **options):
		    return least_squares(function, start, x_scale=start, xtol=1e-13, ftol=1e-13, **options).x
		for i, tau in enumerate(shared["tau_c"]):
		    np.testing.assert_allclose([fixed[name][i] for name in ("tau_c", "baseline")],
		                               best(lambda p: misses(i, 0.21, *p, 1.1), [tau, 1]), 1e-4)
		    np.testing.assert_allclose([bounded[name][i] for name in ("contrast", "tau_c", "baseline", "exponent")],
		                               best(lambda p: misses(i, *p), [0.2, tau, 1, 1.3], bounds=([0, 0, 0, 1.2], 10)), 1e-4)
		assert (fixed["contrast_err"] == 0).all() and np.isnan(bounded["exponent_err"]).all()
		n = len(shared)
		joint = best(lambda p: np.concatenate([misses(i, p[0], p[1 + i], p[1 + n + i]) for i in range(n)]),
		             np.r_[0.2, shared["tau_c"], shared["baseline"]])
		assert (abs(shared["contrast"] - joint[0]) < 0.2 * shared["contrast_err"]).all()
		assert (abs(shared["tau_c"] - joint[1:1 + n]) < 0.2 * shared["tau_c_err"]).all()
	END
	xpcs-fit --fix baseline=1 g2.tsv | cmp - <(xpcs-fit --baseline 1 g2.tsv)
	[ "$(xpcs-fit --fix baseline=1 --fix contrast=0.2 --fix tau_c=100ms g2.tsv | awk 'NR == 3 { print $3, $4, $5 }')" = '0.2 0.1 1' ]
	refuses 2 'single has no exponent' xpcs-fit --fix exponent=2 g2.tsv
	refuses 2 'such as contrast=0.3' xpcs-fit --fix beta=2 g2.tsv
	refuses 2 'above the upper' xpcs-fit --bound tau_c=2s,1s g2.tsv
	refuses 2 'already fixed' xpcs-fit --fix contrast=0.2 --bound contrast=0,1 g2.tsv
}

@test "the estimates of an unresolved fit can be seen, and stay out of D" {
	check example
	xpcs-fit --max-lag 128 --estimates g2.tsv | awk '$10 == "unresolved"' >found
	[ -s found ]
	[ "$(cut -f 3-8 found | grep -c nan)" = 0 ]
	xpcs-fit --max-lag 128 --estimates --table diffusion g2.tsv | cmp - <(xpcs-fit --max-lag 128 --table diffusion g2.tsv)
}

@test "wide rings give the simulated D, from tables and from a result file" {
	xpcs-sim --quiet --shape 128x128 --frames 400 --bins 2 --photons 3 --diffusion 4e-13m2/s --qmap q.h5 -o run.imm
	xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr >sums.kv
	qnorm --qmap q.h5 sums.kv -o run_results.hdf
	qnorm sums.kv >g2.tsv
	xpcs-fit --table diffusion <g2.tsv >table.tsv
	xpcs-fit --table diffusion run_results.hdf >result.tsv
	cut -f 1-11 g2.tsv | xpcs-fit --bins 1 --table diffusion >plain.tsv
	awk -v OFS='\t' 'NR > 1 { $2 *= 2 } 1' g2.tsv | xpcs-fit --table diffusion >doubled.tsv
	xpcs-fit g2.tsv >fits.tsv
	py <<-'END'
		table, result, plain, doubled, fits = (files.read_table(name + ".tsv") for name in ("table", "result", "plain", "doubled", "fits"))
		assert abs(table["D"] - 4e-13) < min(3 * table["D_err"], 0.03 * 4e-13), table
		np.testing.assert_allclose([result["D"], 4 * doubled["D"]], [table["D"]] * 2, 1e-4)
		np.testing.assert_allclose(1e-20 / fits["tau_c"] / fits["q_eff"] ** 2, 4e-13, 0.06)
		assert plain["D"] < 0.8 * 4e-13
	END
	refuses 1 'line 2: q_rel_sd is negative' xpcs-fit <(awk -v OFS='\t' 'NR == 2 { $13 = -1 } 1' g2.tsv)
}

@test "wide static bins give the simulated D, by every way to g2" {
	xpcs-sim --quiet --shape 128x128 --frames 400 --photons 3 --diffusion 4e-13m2/s --qmap sim.h5 -o run.imm
	local map=(xpcs-qmap --quiet --like sim.h5 --q-range '0.0008,0.0048' -o q.h5)
	"${map[@]}" --axes qx,qy --bins 6x6 --static-bins 6x6
	g2 --qmap q.h5 run.imm | xpcs-fit --table diffusion >squares.tsv
	"${map[@]}" --bins 4 --static-bins 4
	xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr >sums.kv
	qnorm sums.kv >g2.tsv
	qnorm --qmap q.h5 sums.kv -o run.hdf
	cp run.hdf again.hdf
	xpcs-average run.hdf again.hdf -o all.hdf
	xpcs-map run.imm | xpcs-sort | xpcs-corr | qnorm --qmap q.h5 >rebinned.tsv
	xpcs-live --wait 0 --qmap q.h5 run.imm >live.tsv
	xpcs-fit --each --table diffusion g2.tsv rebinned.tsv live.tsv run.hdf all.hdf >rings.tsv
	py <<-'END'
		g2, rings, squares = (files.read_table(name + ".tsv") for name in ("g2", "rings", "squares"))
		for found in rings[0], squares:
		    assert abs(found["D"] - 4e-13) < 3 * found["D_err"] < 0.08 * 4e-13, found
		np.testing.assert_allclose(rings["D"], rings["D"][0], 1e-3)
		with h5py.File("run.hdf") as f:
		    light, qmap = f["xpcs/temporal_mean/scattering_2d"][0], f["xpcs/qmap"]
		    rows, cols = np.indices(light.shape)
		    radius = np.hypot(cols - qmap["beam_center_x"][()], rows - qmap["beam_center_y"][()])
		    for row in g2[g2["lag"] == 1]:
		        own = qmap["dynamic_roi_map"][()] == row["qbin"]
		        q, weights = radius[own] / radius[own].mean(), light[own] ** 2
		        mean = np.average(q, weights=weights)
		        second, third = (np.average((q - mean) ** n, weights=weights) for n in (2, 3))
		        np.testing.assert_allclose([row["q_rel_mean"], row["q_rel_sd"]], [mean, second ** 0.5], atol=0.004)
		        assert abs(row["q_skew"] - third / second ** 1.5) < 0.1
	END
}

@test "exact curves of wide sectors and multi-tau lags give the D and the speed of a flow" {
	py <<-'END'
		lags = [(lag, 1) for lag in range(1, 9)] + [(n << level, 1 << level) for level in range(1, 7) for n in range(5, 9)]
		with open("g2.tsv", "w") as out:
		    print("qbin q phi lag tau g2 g2_err q_rel_mean q_rel_sd phi_sd", file=out)
		    for qbin, (q, phi) in enumerate(((q, phi) for q in (0.002, 0.003) for phi in range(0, 180, 30)), 1):
		        along = 2e5 * q * np.cos(np.radians(phi - 50 + np.linspace(-14.9, 14.9, 150)))
		        for lag, frames in lags:
		            t = 1e-3 * (lag + np.subtract.outer(range(frames), range(frames)).reshape(-1, 1))
		            g2 = 1 + 0.3 * np.mean(np.exp(-2 * 4e6 * q * q * t) * np.sinc(along * t / (2 * np.pi)) ** 2)
		            print(qbin, q, phi, lag, lag / 1000, g2, 0.001, 1, 0, 30 / 12 ** 0.5, file=out)
	END
	xpcs-fit --model flow --table diffusion g2.tsv >D.tsv 2>said
	run ! grep 'too high' said
	xpcs-fit --model flow --table flow g2.tsv >flow.tsv 2>said
	run ! grep phi_sd said
	cut -d ' ' -f 1-9 g2.tsv | xpcs-fit --model flow --table flow 2>&1 | grep 'unless each bin is a narrow sector'
	cut -d ' ' -f 1-9 g2.tsv | xpcs-fit --model flow --table diffusion >plain.tsv 2>said
	grep -q 'too high' said
	py <<-'END'
		found, flow, plain = (files.read_table(name + ".tsv") for name in ("D", "flow", "plain"))
		np.testing.assert_allclose(np.r_[found["D"], flow["speed"], flow["direction"]], [4e-14, 20e-6, 50], 0.005)
		assert plain["D"] > 1.1 * 4e-14
	END
}

@test "the speed and the direction of a simulated flow come back" {
	xpcs-sim --quiet --shape 96x96 --frames 500 --flow 20um/s --flow-phi 120 --photons 3 --qmap sim.h5 -o run.imm
	xpcs-qmap --quiet --like sim.h5 --q-range 0.001,0.0036 --bins 3 --phi-bins 24 -o q.h5
	g2 --qmap q.h5 run.imm >g2.tsv
	xpcs-fit --model flow --table flow g2.tsv >flow.tsv
	xpcs-fit --model flow --table diffusion g2.tsv >D.tsv
	py <<-'END'
		flow, found = files.read_table("flow.tsv"), files.read_table("D.tsv")
		assert abs(found["D"] - 4e-14) < 3 * found["D_err"] < 0.15 * 4e-14, found
		np.testing.assert_allclose(np.median(files.read_table("g2.tsv")["phi_sd"]), 15 / 12 ** 0.5, 0.03)
		assert abs(flow["speed"] - 20e-6) < 3 * flow["speed_err"] < 1e-6, flow
		assert abs(flow["direction"] - 120) < 3 * flow["direction_err"] < 3, flow
	END
	xpcs-fit --model flow --table flow --bins 1,13 g2.tsv >flow.tsv 2>said
	grep -q 'three directions' said
	grep -q '^nan' flow.tsv
	refuses 2 'needs --model flow' xpcs-fit --table flow g2.tsv
	refuses 2 'tau_flow cannot be fixed' xpcs-fit --model flow --table flow --fix tau_flow=20ms g2.tsv
	refuses 2 'tau_c cannot be fixed' xpcs-fit --table diffusion --fix tau_c=20ms g2.tsv
	refuses 2 'tau_c cannot be fixed' xpcs-fit --temperature 20C --viscosity 1cP --bound tau_c=1,1 g2.tsv
	refuses 2 'such as 2um/s' xpcs-sim --flow 2um -o none.imm
}

@test "a real decay without plateaus is unresolved, until its baseline is held" {
	local run=xpcs/E0173_H06-c6c5-4_a0009_f100000_r00001_results.hdf
	need_data $run
	xpcs-fit --model stretched --bins 1-3 "$DATA/$run" >free.tsv 2>said
	[ "$(grep -c unresolved free.tsv)" = 3 ]
	grep -q 'no plateau.*--baseline 1' said
	xpcs-fit --model stretched --bins 1-3 --shared-contrast "$DATA/$run" 2>&1 | grep 'no contrast to share'
	xpcs-fit --model stretched --bins 1-3 --baseline 1 "$DATA/$run" 2>&1 | grep 'give --shared-contrast'
	[ "$(xpcs-fit --model stretched --bins 1-4 --baseline 1 --shared-contrast "$DATA/$run" | cut -f 12 | xargs)" = 'status poor ok ok noise' ]
	xpcs-fit --bins 2 --table g2 "$DATA/$run" >g2.tsv
	xpcs-fit --model stretched --baseline 1 g2.tsv >stretched.tsv
	xpcs-fit --model two-step --baseline 1 --fix exponent=1 --fix exponent2=1 g2.tsv >steps.tsv
	py <<-'END'
		from scipy.optimize import curve_fit
		g2, one, two = (files.read_table(name + ".tsv") for name in ("g2", "stretched", "steps"))
		def compare(fits, model, start):
		    best = curve_fit(model, g2["tau"], g2["g2"], start, g2["g2_err"], xtol=1e-13, ftol=1e-13)[0]
		    np.testing.assert_allclose([fits[name][0] for name in model.__code__.co_varnames[1:]], best, 1e-3)
		compare(one, lambda t, contrast, tau_c, exponent: 1 + contrast * np.exp(-2 * (t / tau_c) ** exponent), [0.1, 1, 0.3])
		compare(two, lambda t, contrast, tau_c, fraction, tau_c2:
		        1 + contrast * (fraction * np.exp(-t / tau_c) + (1 - fraction) * np.exp(-t / tau_c2)) ** 2, [0.1, 0.03, 0.3, 3])
	END
}

@test "other axes are passed on, and under grazing incidence D comes from qr" {
	xpcs-sim --quiet --shape 64x64 --frames 200 --photons 3 --diffusion 4e-13m2/s --qmap sim.h5 -o run.imm
	xpcs-qmap --quiet --like sim.h5 --incidence 0.02deg --range qz=0.0005,0.002 --bins 2x2 -o q.h5
	xpcs-qmap --from q.h5 >bins.tsv
	xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr | qnorm --qmap q.h5 -o run_results.hdf
	xpcs-fit run_results.hdf >fits.tsv
	xpcs-fit --table g2 run_results.hdf | xpcs-fit | cmp - fits.tsv
	py <<-'END'
		fits, bins = files.read_table("fits.tsv"), files.read_table("bins.tsv")
		for name in "qr", "qz":
		    np.testing.assert_allclose(fits[name], bins[name], 1e-6)
		with open("surface.tsv", "w") as out:
		    print("qbin q tau g2 qz qr", file=out)
		    for qbin, qr in enumerate([0.001, 0.002, 0.003], 1):
		        for tau in np.geomspace(1e-4, 1, 30):
		            print(qbin, np.hypot(qr, 0.02), tau, 1 + 0.3 * np.exp(-2 * 4e7 * qr ** 2 * tau), 0.02, qr, file=out)
	END
	xpcs-fit --table diffusion surface.tsv >D.tsv 2>said
	grep -q 'along the surface' said
	[ "$(awk 'NR == 2 { printf "%.3e %.3f", $1, $5 }' D.tsv)" = '4.000e-13 -2.000' ]
	refuses 1 'the place on the map' xpcs-fit surface.tsv <(sed 's/ 0.02 / 0.03 /' surface.tsv)
	refuses 1 'a flow needs q and phi' xpcs-fit --model flow --table flow surface.tsv
}

@test "runs of other temperatures draw a warning, and ordinary runs of one bin are kept" {
	for n in 1 2 3; do
		xpcs-sim --quiet --shape 32x32 --frames 60 --bins 1 --photons 3 --diffusion 4e-12m2/s --seed $n --qmap q.h5 -o $n.h5
		py $n <<-'END'
			with h5py.File(sys.argv[1] + ".h5", "a") as f:
			    f["entry/sample/temperature"] = {"1": 300, "2": 300.1, "3": 320}[sys.argv[1]]
			    f["entry/sample/name"] = "glass" if sys.argv[1] == "3" else "gel"
			    if sys.argv[1] != "1":
			        f["entry/sample/pressure"] = int(sys.argv[1])
		END
		xpcs-map --qmap q.h5 $n.h5 | xpcs-sort | xpcs-corr | qnorm --qmap q.h5 -o $n.hdf
	done
	for tool in 'xpcs-average -o all.hdf' 'xpcs-fit -o all.tsv'; do
		$tool 1.hdf 2.hdf 2>said
		run ! grep differ said
		$tool --keep-all 1.hdf 2.hdf 3.hdf 2>said
		grep -q 'differ in /entry/sample/temperature: from 300 in 1.hdf to 320 in 3.hdf' said
		grep -q 'differ in /entry/sample/name: that of 3.hdf' said
		grep -q 'differ in /entry/sample/pressure: from 2 in 2.hdf to 3 in 3.hdf' said
	done
	for shift in 0 0.1 1 5; do
		xpcs-fit --table g2 1.hdf | awk -v OFS='\t' -v n=$shift 'NR > 1 { $6 += n * $7 } 1' >$shift.tsv
	done
	[ "$(xpcs-fit --table runs 0.tsv 0.1.tsv 1.tsv | cut -f 4 | sort -u | wc -l)" = 2 ]
	xpcs-fit 0.tsv 0.1.tsv 5.tsv 2>&1 | grep '5.tsv: left out'
}

@test "kv-plot draws no line for D through decay times that were fixed" {
	check example
	xpcs-fit g2.tsv | kv-plot -o free.svg
	grep -q 'D = \|not diffusive' free.svg
	xpcs-fit --fix tau_c=100ms g2.tsv | kv-plot -o fixed.svg
	run ! grep 'D = \|not diffusive' fixed.svg
}

@test "each run gets its own rows, with chosen metadata" {
	for t in 280 300; do
		xpcs-sim --quiet --shape 48x48 --frames $t --bins 3 --photons 3 --diffusion ${t}e-14m2/s --period 0.2ms --qmap q.h5 -o $t.h5
		py $t <<-'END'
			with h5py.File(sys.argv[1] + ".h5", "a") as f:
			    f["entry/sample/temperature"] = float(sys.argv[1]) + np.array([-1, np.nan, 1])
			    f["entry/sample/full name"] = "gel, batch " + sys.argv[1]
		END
		xpcs-map --qmap q.h5 $t.h5 | xpcs-sort | xpcs-corr | qnorm --qmap q.h5 -o $t.hdf
		xpcs-fit --table diffusion $t.hdf | tail -1 >>alone
	done
	xpcs-fit --table diffusion --metadata temperature --metadata 'full name' 280.hdf 300.hdf >all.tsv
	tail -n +2 all.tsv | cut -f 1-11 | cmp - alone
	[ "$(cut -f 12- all.tsv | tr '\t\n' '|/')" = 'run|temperature|full_name/280.hdf|280|gel, batch 280/300.hdf|300|gel, batch 300/' ]
	[ "$(xpcs-fit --each --bins 2 280.hdf 300.hdf | cut -f 1,16 | xargs)" = 'qbin run 2 280.hdf 2 300.hdf' ]
	refuses 1 '280.hdf.*pressure' xpcs-fit --metadata pressure 280.hdf
	refuses 1 'has no metadata' xpcs-fit --metadata temperature <(xpcs-fit --table g2 280.hdf)
	refuses 2 'average no runs' xpcs-fit --each --reject 4 280.hdf
}

@test "a small page has fewer panels and shorter names, or a warning" {
	check example
	kv-plot --size 490x400 g2.tsv -o few.svg 2>said
	[ ! -s said ]
	[ "$(grep -c 'bin [0-9]*, q' few.svg)" -le 4 ]
	kv-plot --size 490x400 --select 1-3 g2.tsv -o three.svg 2>said
	[ ! -s said ]
	kv-plot --size 300x300 --select 1-4 g2.tsv -o all.svg 2>&1 | grep 'too small to print'
	cp g2.tsv "start$(printf 'é%.0s' {1..100})end.tsv"
	kv-plot --size 490x400 --select 1 g2.tsv start* -o names.svg
	grep -q 'starté*é…é.*end.tsv' names.svg
}
