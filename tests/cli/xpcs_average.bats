#!/usr/bin/env bats
# xpcs-average: against the truth, and against the same sums in numpy.
load common
load manual
load xpcs_tools

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	local seed
	for seed in 1 2 3 4; do simulate r$seed --seed $seed; done
	simulate odd --seed 5 --diffusion 4e-15m2/s
}

# simulate NAME OPTION...
simulate() {
	xpcs-sim --quiet --shape 32x40 --frames 100 --bins 2 --photons 2 --diffusion 4e-13m2/s --qmap q.h5 "${@:2}" -o "$1.imm"
	xpcs-map --qmap q.h5 "$1.imm" | xpcs-sort | xpcs-corr --multi-tau --two-time --bins 2 | tee "$1.kv" |
		qnorm --quiet --qmap q.h5 -o "$1.hdf"
}

setup() {
	enter_sandbox
	cp "$BATS_FILE_TMPDIR"/* .
}

@test "many short, faint runs in a changing beam give the true g2, within true errors" {
	# Speckle of contrast 1/2 that lasts two frames.  A static bin sees about 8 photons in a run.
	py <<-'END'
		static = np.arange(64 * 128).reshape(64, 128) // 8
		files.write_qmap("fine.h5", (static // 32 + 1).astype("u2"), (static + 1).astype("u2"))
		random = np.random.default_rng(7)
		beam = random.uniform(0.02, 0.1, 40).repeat(16)[:, None, None]
		speckle = random.gamma(2, 0.5, (40 * 8, 64, 128)).repeat(2, 0)
		h5py.File("all.h5", "w")["entry/data/data"] = random.poisson(beam * speckle).astype("u1")
	END
	for run in $(seq 0 39); do
		xpcs-map -j 1 --qmap fine.h5 --start $((16 * run)) --end $((16 * run + 16)) all.h5 | xpcs-sort |
			xpcs-corr -j 1 --segments 0 | qnorm --quiet --qmap fine.h5 --period 1 -o "faint$run.hdf"
	done
	xpcs-average faint*.hdf -o mean.hdf
	py <<-'END'
		def g2(name):
		    result = h5py.File(name)["xpcs/multitau"]
		    return result["normalized_g2"][:8], result["normalized_g2_err"][:8]
		truth = np.array([1 + 0.5 * 8 / 15] + [1] * 7)[:, None]
		pooled, error = g2("mean.hdf")
		plain = np.nanmean([g2(f"faint{run}.hdf")[0] for run in range(40)], 0)
		print((pooled - truth).mean(1), (plain - truth).mean(), ((pooled - truth) / error).std())
		assert abs((plain - truth).mean()) > 0.05
		assert abs((pooled - truth).mean()) < 0.01 and abs((pooled - truth)[0].mean()) < 0.03
		assert 0.87 < ((pooled - truth) / error).std() < 1.13
		assert len(h5py.File("mean.hdf")["xpcs/average/file_list"]) == 40
	END
}

@test "the odd run is left out and recorded, and every product is the mean of the others" {
	xpcs-average r1.hdf odd.hdf r2.hdf r3.hdf r4.hdf -o mean.hdf 2>said
	grep -q 'odd.hdf: left out' said
	py <<-'END'
		names = [f"r{i}.hdf" for i in (1, 2, 3, 4)]
		mean, runs = h5py.File("mean.hdf")["xpcs"], [h5py.File(name)["xpcs"] for name in names]
		assert list(mean["average/file_list"].asstr()) == names
		assert list(mean["average/left_out"].asstr()) == ["odd.hdf"]
		for name in ("temporal_mean/scattering_2d", "temporal_mean/scattering_1d", "temporal_mean/scattering_1d_segments",
		             "spatial_mean/intensity_vs_time", "twotime/correlation_map/c2_00001", "twotime/normalized_g2",
		             "twotime/normalized_g2_segments", "twotime/processed_bins", "multitau/delay_list"):
		    np.testing.assert_allclose(mean[name], np.mean([run[name] for run in runs], 0), 1e-5, err_msg=name)
		for kind, slack in ("twotime", 1e-5), ("multitau", 0.05):
		    errors = np.linalg.norm([run[kind + "/normalized_g2_err"] for run in runs], axis=0) / 4
		    np.testing.assert_allclose(mean[kind + "/normalized_g2_err"], errors, slack)
		pixels = runs[0]["sums/groups"][:, 2]
		g2, past, future = np.transpose([run["sums/moments"][()].astype(float) for run in runs], (3, 0, 1, 2))
		def cross(p, f):
		    return p.sum(-1) * f.sum(-1) - (p * f).sum(-1)
		lift = cross(past, future).mean(0) / cross(past.mean(0), future.mean(0))
		groups = pixels * g2.mean(0) / (past.mean(0) * future.mean(0) * lift[:, None])
		np.testing.assert_allclose(mean["multitau/normalized_g2"], groups.reshape(-1, 2, 10).mean(2), 1e-6)
	END
	xpcs-fit --table diffusion mean.hdf >d.tsv
	py <<-'END'
		fit = files.read_table("d.tsv")
		assert abs(fit["D"] - 4e-13) < 3 * fit["D_err"] < 1e-13, fit
	END
	kv-plot mean.hdf -o report.svg
	xpcs-average --keep-all r?.hdf odd.hdf -o all.hdf 2>said
	grep -q 'averaged 5 of 5 runs' said
}

@test "the average of one run is that run, in both layouts, with bad frames and a stride" {
	xpcs-map --qmap q.h5 --stride 2 --bad-frames 3,20-22 r1.imm | xpcs-sort | xpcs-corr --multi-tau --two-time >sums
	for layout in hdf nxs; do qnorm --quiet --qmap q.h5 sums -o one.$layout; done
	xpcs-average one.nxs -o same.hdf
	xpcs-average one.hdf -o same.nxs
	py <<-'END'
		for layout in "hdf", "nxs":
		    one, same, names = h5py.File("one." + layout), h5py.File("same." + layout), []
		    one.visit(names.append)
		    for name in names:
		        lacking = "sums/" in name or "g2_partial" in name or "products/g2_segments" in name
		        if isinstance(one[name], h5py.Dataset) and one[name].dtype.kind in "fi" and not lacking:
		            if name.endswith("modes"):
		                covariance = [np.einsum("lbm,kbm->lkb", f[name], f[name]) for f in (one, same)]
		                np.testing.assert_allclose(*covariance, atol=0.01, err_msg=name)
		            else:
		                np.testing.assert_allclose(same[name], one[name], 1e-5, err_msg=name)
	END
}

@test "results without sums give the plain mean, with a note" {
	py <<-'END'
		del h5py.File("r2.hdf", "a")["xpcs/sums"]
	END
	xpcs-average r1.hdf r2.hdf r3.hdf -o mean.hdf 2>said
	grep -q 'r2.hdf: has no sums' said
	for input in mean.hdf 'r1.hdf r2.hdf r3.hdf'; do
		# shellcheck disable=SC2086
		xpcs-fit --quiet --table g2 $input | awk 'NR > 1 { printf "%.4f %.4f\n", $6, $7 }' >"${input%%.*}.txt"
	done
	cmp mean.txt r1.txt
}

@test "a result of boost_corr can be averaged" {
	need_data xpcs/reference/sim_boost_results.hdf
	cp "$DATA/xpcs/reference/sim_boost_results.hdf" a.hdf
	cp a.hdf b.hdf
	xpcs-average a.hdf b.hdf -o mean.hdf
	py <<-'END'
		one, mean = h5py.File("a.hdf")["xpcs/multitau"], h5py.File("mean.hdf")["xpcs/multitau"]
		np.testing.assert_allclose(mean["normalized_g2"], one["normalized_g2"], 1e-6)
		np.testing.assert_allclose(mean["normalized_g2_err"], one["normalized_g2_err"][()] / 2**0.5, 1e-6)
	END
}

@test "what is not a repeat is refused by name" {
	qnorm --quiet --qmap q.h5 --period 7 r2.kv -o slow.hdf
	xpcs-map --qmap q.h5 r2.imm | xpcs-sort | xpcs-corr --dpl 8 --multi-tau --two-time --bins 2 | qnorm --quiet --qmap q.h5 -o dense.hdf
	simulate short --frames 80
	simulate rings --bins 3
	xpcs-average r1.hdf r2.hdf -o mean.hdf
	refuses 1 'rings.hdf: has other bins than r1.hdf' xpcs-average r1.hdf rings.hdf -o out.hdf
	refuses 1 'short.hdf: has another number of frames' xpcs-average r1.hdf short.hdf -o out.hdf
	refuses 1 'slow.hdf: has another period' xpcs-average r1.hdf slow.hdf -o out.hdf
	refuses 1 'dense.hdf: has other lags' xpcs-average r1.hdf dense.hdf -o out.hdf
	refuses 1 'mean.hdf: is itself an average' xpcs-average r3.hdf mean.hdf -o out.hdf
	refuses 1 'every run was left out' xpcs-average --tail 5,6 r1.hdf r2.hdf -o out.hdf
	refuses 2 'with -o' xpcs-average r1.hdf r2.hdf
	[ ! -e out.hdf ]
}

@test "stored results of versions 1 and 2 can be averaged" {
	xpcs-average "$ROOT/tests/fixtures/v2/xpcs_results.hdf" -o mean.hdf
	xpcs-fit --quiet --table g2 "$ROOT/tests/fixtures/v2/xpcs_results.hdf" | awk '{ printf "%.5f\n", $6 }' >wanted
	for mean in mean.hdf "$ROOT/tests/fixtures/v2/xpcs_average.hdf"; do
		h5dump -d /xpcs/average/method "$mean" | grep -q pooled
		xpcs-fit --quiet --table g2 "$mean" | awk '{ printf "%.5f\n", $6 }' | cmp - wanted
	done
	xpcs-average "$ROOT"/tests/fixtures/v1/xpcs*.hdf -o old.hdf 2>said
	grep -q 'plain mean' said
}

@test "the example of xpcs-average" {
	run_examples xpcs-average.1 | grep -c ok | grep -x 3
}
