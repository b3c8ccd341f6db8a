#!/usr/bin/env bats
# The errors of g2 and of the fits against the scatter of repeats, and runs with bad frames.

load common
load xpcs_tools

# The quick form of tests/bench/xpcs_errors.py.  With 20 runs a single ratio is uncertain by 16%,
# so the limits apply to means over rows.
@test "the errors match the scatter of repeated runs, faint and bright" {
	py "$ROOT/tests/bench" <<-'END'
		sys.path.append(sys.argv[1])
		import xpcs_errors as bench
		faint = bench.calibrate("0.003:1:300:3", 20, ["g2"])
		bright = bench.calibrate("0.3:1:300:3", 20, bench.CURVES)
		for name, ratios in [("faint", faint["g2"])] + [(name, bright[name]) for name in bench.CURVES]:
		    assert 0.8 < np.sqrt(np.mean(ratios ** 2)) < 1.25, (name, ratios)
		ratios = np.concatenate([bright[name] for _, name in bench.PARAMETERS])
		assert len(ratios) == 10 and 0.75 < np.sqrt(np.mean(ratios ** 2)) < 1.3, ratios
	END
}

@test "speckles three pixels wide triple the error, in the pipeline and in the oracle" {
	for width in 1 3; do
		xpcs-sim --quiet --shape 160x160 --frames 20 --bins 2 --diffusion 4e-13m2/s --photons 10 --speckle $width --qmap q.h5 -o $width.imm
		g2 --qmap q.h5 $width.imm >$width.tsv
	done
	py <<-'END'
		oracle.assert_g2("3.tsv", oracle.multi_tau(files.read_imm("3.imm"), "q.h5"))
		narrow, wide = (files.read_table(name)["g2_err"] for name in ("1.tsv", "3.tsv"))
		assert 2 < np.median(wide / narrow) < 4, wide / narrow
	END
}

@test "with no coincidence at all, the error is not 0" {
	py <<-'END'
		frames = np.zeros((64, 8, 8), "u2")
		frames.reshape(64, 64)[range(64), range(64)] = 1
		files.write_imm("run.imm", frames)
		files.write_qmap("q.h5", np.ones((8, 8), "u2"), np.ones((8, 8), "u2"))
	END
	xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr --multi-tau --two-time --segments 2 >sums.kv
	for table in g2 g2-segments two-time-g2 aged-g2; do qnorm --table $table sums.kv >$table.tsv; done
	py ./*.tsv <<-'END'
		for path in sys.argv[1:]:
		    table = files.read_table(path)
		    table = table[table["lag"] > 0]
		    assert (table["g2"] == 0).all() and (table["g2_err"] > 0.2).all(), path
	END
}

@test "the modes of averaged repeats keep the errors of the fit" {
	xpcs-sim --quiet --shape 64x64 --frames 300 --bins 5 --photons 3 --diffusion 4e-13m2/s --qmap q.h5 -o run.imm
	g2 --qmap q.h5 run.imm >g2.tsv
	for n in 1 2 3 4; do awk -v OFS='\t' 'NR > 1 { $7 *= 2 } 1' g2.tsv >copy$n.tsv; done
	xpcs-fit g2.tsv >one.tsv
	xpcs-fit copy?.tsv >four.tsv
	cut -f 1-7 g2.tsv | xpcs-fit >plain.tsv 2>said
	grep -q 'errors of the fits may be too small' said
	py <<-'END'
		one, four, plain = (files.read_table(name + ".tsv") for name in ("one", "four", "plain"))
		np.testing.assert_allclose(four["tau_c_err"], one["tau_c_err"], 0.01)
		np.testing.assert_array_equal(plain["tau_c"], one["tau_c"])
		assert plain["contrast_err"][0] < 0.8 * one["contrast_err"][0]
	END
	refuses 1 'line 2: err_mode1 is outside' xpcs-fit <(awk -v OFS='\t' 'NR == 2 { $8 = 7 } 1' g2.tsv)
}

@test "the slope of I(q) in a two-time baseline draws a warning" {
	xpcs-sim --quiet --shape 64x64 --frames 100 --bins 2 --diffusion 1e-11m2/s --qmap q.h5 -o run.imm
	xpcs-map --qmap q.h5 run.imm | xpcs-sort >sorted.kv
	xpcs-corr --two-time --bins 2 sorted.kv | qnorm >dyn.tsv 2>said
	awk -v said="$(sed -n 's/.*baseline to \([0-9.]*\) in bin 2.*--norm static.*/\1/p' said)" '
		$4 > 20 && NR > 1 { sum += $6; n++ } END { exit !(said > 1.02 && (sum / n - said) ^ 2 < 4e-4) }' dyn.tsv
	xpcs-corr --two-time --norm static sorted.kv | qnorm >static.tsv 2>said
	[ ! -s said ]
}

@test "one image repeated gives <I^2>/<I>^2 at every lag, whatever frames are bad" {
	py <<-'END' >bad
		random = np.random.default_rng(1)
		for name, photons in ("dense", 2), ("sparse", 0.01):
		    image = random.poisson(photons, (16, 32)).astype("u2")
		    files.write_imm(name + ".imm", np.tile(image, (1000, 1, 1)))
		    np.save(name, np.mean(image ** 2.0) / image.mean() ** 2)
		files.write_qmap("q.h5", np.ones((16, 32), "u2"), np.ones((16, 32), "u2"))
		print(*np.sort(random.choice(1000, 20, replace=False)), sep=",")
	END
	for run in dense sparse; do
		g2 --qmap q.h5 --bad-frames "$(<bad)" $run.imm >$run.tsv
		xpcs-live --qmap q.h5 --bad-frames "$(<bad)" --every 130 --wait 0 -o $run.live.tsv $run.imm
	done
	py ./*.tsv <<-'END'
		for path in sys.argv[1:]:
		    table = files.read_table(path)
		    assert table["lag"][-1] == 768, path
		    np.testing.assert_allclose(table["g2"], np.load(path[2:].split(".")[0] + ".npy"), 1e-6)
	END
}

@test "a result file of a run with bad frames has no NaN for the viewer, and loses nothing" {
	xpcs-sim --quiet --shape 48x48 --frames 300 --bins 2 --qmap q.h5 -o run.imm
	xpcs-map --qmap q.h5 --bad-frames 0-69,100 run.imm | xpcs-sort | xpcs-corr >sums.kv
	qnorm --qmap q.h5 sums.kv -o run_results.hdf
	qnorm sums.kv >g2.tsv
	xpcs-fit --table g2 run_results.hdf >back.tsv
	py <<-'END'
		result, table = h5py.File("run_results.hdf")["xpcs"], files.read_table("g2.tsv")
		for name in "spatial_mean/intensity_vs_time", "multitau/normalized_g2", "multitau/normalized_g2_err":
		    assert np.isfinite(result[name]).all(), name
		assert [*result["sluice/bad_frames"]] == [*range(70), 100]
		assert [*result["sluice/empty_lags"]] == [*table["lag"][np.isnan(table["g2"])][:2]] == [224, 256]
		for name in "lag", "g2", "g2_err", "err_mode2":
		    np.testing.assert_allclose(np.nan_to_num(files.read_table("back.tsv")[name]), np.nan_to_num(table[name]), 1e-6)
	END
}

@test "sums and result files of version 2 open" {
	local stored=$ROOT/tests/fixtures/v2
	qnorm "$stored/xpcs_sums.kv" >sums.tsv
	for layout in hdf nxs; do xpcs-fit --table g2 "$stored/xpcs_results.$layout" >$layout.tsv; done
	py <<-'END'
		static = np.tile(np.arange(1, 5, dtype="u2"), (3, 1))
		files.write_qmap("q.h5", (static + 1) // 2, static)
		t, p = np.ogrid[:24, :12]
		wanted = oracle.multi_tau(((t * p + t // 3 + p) % 5).reshape(24, 3, 4), "q.h5", bad=[7])
		for name in "sums", "hdf", "nxs":
		    oracle.assert_g2(name + ".tsv", wanted)
		    np.testing.assert_allclose(files.read_table(name + ".tsv")["err_mode1"],
		                               files.read_table("sums.tsv")["err_mode1"], 1e-6)
	END
}
