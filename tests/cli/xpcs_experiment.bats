#!/usr/bin/env bats
# What a result file carries beside g2: the experiment, and the sums of each pixel.
load common
load xpcs_tools

setup() {
	enter_sandbox
	xpcs-sim --quiet --shape 24x32 --frames 64 --bins 2 --period 1ms --qmap q.h5 -o run.imm
}

write_metadata() {
	py "$@" <<-'END'
		with h5py.File(sys.argv[1], "a") as f:
		    f["entry/sample/temperature"] = np.float32(293.15)
		    f["entry/sample/temperature"].attrs["units"] = "K"
		    f["entry/sample"].attrs["NX_class"] = "NXsample"
		    f["entry/sample/name"] = "gel\t5 µm\n# second line"
		    f["entry/sample/log"] = [1.5, np.nan, 3]
		    f["entry/sample/stamp"] = 2**62 + 1
		    f["entry/sample/photo"] = np.ones((4, 4))
		    f["entry/sample/loop"] = h5py.SoftLink("/entry/sample/loop")
		    f["entry/sample/away"] = h5py.ExternalLink("gone.h5", "/")
		    f["entry/instrument/detector_1/frame_time"] = float(sys.argv[2])
		    f["entry/instrument/detector_1/frame_time"].attrs["units"] = "ms"
	END
}

holds_metadata() {
	py "$@" <<-'END'
		f = h5py.File(sys.argv[1])
		sample = f["entry/sample"]
		assert sorted(sample) == ["log", "name", "stamp", "temperature"], list(sample)
		assert sample.attrs["NX_class"] == "NXsample"
		assert (sample["temperature"][()], sample["temperature"].attrs["units"]) == (293.15, "K")
		assert sample["name"].asstr()[()] == "gel\t5 µm\n# second line"
		assert sample["stamp"][()] == 2**62 + 1
		np.testing.assert_equal(sample["log"][()], [1.5, np.nan, 3])
	END
}

@test "--metadata reaches both layouts, and a period that differs draws a warning" {
	write_metadata other.hdf 2
	xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr >sums
	for result in r.hdf r.nxs; do
		qnorm --qmap q.h5 --metadata other.hdf sums -o $result 2>said
		grep -q 'a period of 0.001 s is used, but the metadata file gives 0.002 s' said
		holds_metadata $result
		[ "$(xpcs-fit --quiet --table g2 $result | awk 'NR == 2 { print $5 }')" = 0.001 ]
	done
}

@test "every data set of a real APS sample and instrument is kept" {
	local real=xpcs/E0173_H06-c6c5-4_a0009_f100000_r00001_results.hdf
	need_data $real
	xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr | qnorm --qmap q.h5 --metadata "$DATA/$real" -o r.hdf
	py "$DATA/$real" <<-'END'
		theirs, ours, names = h5py.File(sys.argv[1])["entry"], h5py.File("r.hdf")["entry"], []
		theirs.visit(names.append)
		names = [n for n in names if n.startswith(("sample/", "instrument/")) and isinstance(theirs[n], h5py.Dataset)]
		differ = {n.split("/")[-1] for n in names if theirs[n][()] != ours[n][()]}
		assert len(names) > 60 and differ <= {"frame_time", "count_time", "incident_energy"}, differ
	END
}

@test "--per-pixel stores G2, IP and IF of every pixel" {
	py <<-'END'
		h5py.File("run.h5", "w")["entry/data/data"] = np.random.default_rng(1).poisson(0.5, (64, 24, 32)).astype("u2")
	END
	xpcs-map --average 2 run.h5 | xpcs-sort | xpcs-corr | qnorm --qmap q.h5 --period 1 --per-pixel -o r.hdf
	py <<-'END'
		x = h5py.File("run.h5")["entry/data/data"][()].reshape(32, 2, 24, 32).mean(1)
		result = h5py.File("r.hdf")["xpcs/multitau"]
		assert len(result["unnormalized_G2"]) == len(result["delay_list"]) > 12
		for delay, stored in zip(result["delay_list"], result["unnormalized_G2"]):
		    width = 1 if delay <= 8 else 2 if delay <= 16 else 4
		    y, k = x.reshape(-1, width, 24, 32).mean(1), delay // width
		    np.testing.assert_allclose(stored, [(y[:-k] * y[k:]).mean(0), y[:-k].mean(0), y[k:].mean(0)], 1e-6)
	END
	xpcs-map --qmap q.h5 run.imm | xpcs-sort | xpcs-corr >sums
	refuses 2 'without --qmap' qnorm --qmap q.h5 --per-pixel sums -o binned.hdf
	refuses 2 'for a result file' qnorm --per-pixel sums
}

@test "a metadata file beside a run gives the experiment and the period, also in parts" {
	xpcs-sim --quiet --shape 512x1024 --frames 16 --photons 0.002 --bins 1 --qmap wide.h5 -o a.bin
	cp a.bin a_2.bin
	write_metadata a_metadata.hdf 0.02
	for part in 1 2; do xpcs-map --qmap wide.h5 --part $part/2 a.bin -o part$part; done
	xpcs-sort part1 part2 | xpcs-corr --text | qnorm --qmap wide.h5 -o a.hdf
	holds_metadata a.hdf
	[ "$(xpcs-fit --quiet --table g2 a.hdf | awk 'NR == 2 { print $5 }')" = 2e-05 ]
	[ "$(g2 --qmap wide.h5 a_2.bin | awk 'NR == 2 { print $5 }')" = nan ]
}

@test "the file of the frames gives the experiment" {
	xpcs-sim --quiet --shape 24x32 --frames 64 --bins 2 -o run.h5
	write_metadata run.h5 1
	xpcs-map --qmap q.h5 run.h5 | xpcs-sort | xpcs-corr | qnorm --qmap q.h5 -o r.hdf
	holds_metadata r.hdf
}

@test "the recipe follows a metadata file, and a damaged one only draws a warning" {
	echo damaged >run_metadata.hdf
	env -u MAKEFLAGS -u MAKELEVEL make -s -f "$ROOT/share/make/xpcs.mk" results 2>said
	grep -q 'run_metadata.hdf' said
	rm run_metadata.hdf
	touch -d '1 minute ago' run.imm q.h5 results/.correlate results/run_results.hdf
	write_metadata run_metadata.hdf 1
	env -u MAKEFLAGS -u MAKELEVEL make -s -f "$ROOT/share/make/xpcs.mk" results
	holds_metadata results/run_results.hdf
}
