#!/usr/bin/env bats
# xpcs-live as an engine: every product is that of the pipeline.

load common
load xpcs_tools

# make_run FRAMES PHOTONS
make_run() {
	py "$@" <<-'END'
		frames = files.speckle(int(sys.argv[1]), photons=float(sys.argv[2]))
		np.save("frames.npy", frames)
		files.write_imm("run.imm", frames)
		files.write_strips("q.h5")
	END
}

# same NAME...: live.NAME and batch.NAME agree, but for the signs of the modes.
same() {
	py "$@" <<-'END'
		def arrays(path):
		    if path.endswith(".tsv"):
		        table = np.genfromtxt(path, names=True)
		        return {name: table[name] for name in table.dtype.names if name != "frames"}
		    found = {}
		    h5py.File(path).visititems(lambda name, item: found.update({name: item[()]})
		                               if getattr(item, "dtype", np.dtype("S")).kind in "fiu" else None)
		    return found
		for name in sys.argv[1:]:
		    got, wanted = arrays("live." + name), arrays("batch." + name)
		    assert got.keys() == wanted.keys() and len(got) > 2, name
		    for key in wanted:
		        modes = "mode" in key
		        np.testing.assert_allclose(abs(got[key]), abs(wanted[key]), 1e-4 if "err" in key else 2e-6,
		                                   1e-3 if modes else 1e-9, err_msg=f"{name}: {key}")
	END
}

@test "every table and result file of xpcs-live is that of the pipeline" {
	local tables=(g2-segments iq iq-segments intensity contrast mean) table names
	for photons in 1.5 0.03; do
		make_run 333 "$photons"
		for option in --stride=1 --bad-frames=3,150-170 --normalize; do
			xpcs-map --qmap q.h5 $option run.imm | xpcs-sort | xpcs-corr --segments 4 >sums.kv
			names=()
			for table in "${tables[@]}"; do
				qnorm --qmap q.h5 --table "$table" -o "batch.$table.tsv" sums.kv
				# shellcheck disable=SC2046 # two words or none
				xpcs-live --qmap q.h5 $option --wait 0 --table "$table" -o "live.$table.tsv" run.imm \
					$([[ $table == *segments ]] && echo --segments 4 || echo --every 50)
				names+=("$table.tsv")
			done
			for ending in hdf nxs; do
				qnorm --qmap q.h5 -o batch.$ending sums.kv
				xpcs-live --qmap q.h5 $option --segments 4 --every 101 --end 333 -o live.$ending <run.imm
			done
			same "${names[@]}" hdf nxs
		done
	done
}

@test "xpcs-live gives the qx and qy of each bin, as qnorm does" {
	xpcs-sim --quiet --shape 32x32 --frames 40 --bins 2 --qmap q.h5 -o run.imm
	xpcs-qmap --quiet --like q.h5 --axes qx,qy --bins 2x2 --static-bins 4x4 -o xy.h5
	g2 --qmap xy.h5 run.imm >batch.tsv
	xpcs-live --qmap xy.h5 --wait 0 run.imm >live.tsv
	same tsv
	xpcs-qmap --quiet --from xy.h5 | cut -f 1,5,6 >wanted
	awk -v OFS='\t' '{ print $1, $(NF - 1), $NF }' live.tsv | uniq | cmp - wanted
}

@test "the threads do not change the bytes of xpcs-live" {
	make_run 200 0.3
	xpcs-live --qmap q.h5 --every 30 --normalize -j 1 --wait 0 run.imm >one
	xpcs-live --qmap q.h5 --every 30 --normalize -j 3 --wait 0 run.imm | cmp - one
}

@test "xpcs-live says when it falls behind, but not when it waits for the detector" {
	make_run 300 1
	{ sleep 2.5; cat run.imm; } | xpcs-live --qmap q.h5 --every 50 >waited 2>waited.said 3>&- &
	xpcs-live --qmap q.h5 --every 1 run.imm 2>said | { read -r; sleep 3; cat >tables; }
	wait $!
	grep -Eq '^xpcs-live: [0-9]+ s behind the detector at frame' said
	[ ! -s waited.said ]
}

@test "a pixel that overflows in mid-run is masked from the start, or else named" {
	make_run 200 1
	py <<-'END'
		frames = np.load("frames.npy").astype("u4")
		frames[:, 5, 7] = 500
		frames[120, 5, 7] = 2**32 - 1
		files.write_stack("run.h5", frames)
		files.write_imm("run.imm", frames, width=4)
	END
	for run in run.h5 run.imm; do
		g2 --qmap q.h5 $run >batch.tsv
		xpcs-live --qmap q.h5 --every 50 --wait 0.01 $run >all.tsv 2>said
		grep -q 'reading the run again' said
		[ "$(cut -f 8 all.tsv | uniq | xargs)" = 'frames 50 100 150 200' ]
		awk 'NR == 1 || $8 == 200' all.tsv >live.tsv
		same tsv
	done
	xpcs-live --qmap q.h5 --every 50 <run.imm 2>said >all.tsv
	grep -q '1 pixels were masked after their first counts' said
}

@test "xpcs-live keeps a picture, and refuses what it cannot give" {
	make_run 60 1
	xpcs-live --qmap q.h5 --every 1 -o latest.tsv --plot latest.svg <run.imm
	kv-plot latest.tsv -o wanted.svg
	cmp latest.svg wanted.svg
	xpcs-live --qmap q.h5 --every 40 -o latest.hdf --plot report.svg <run.imm
	grep -q '60 frames' report.svg
	refuses 1 'kv-plot failed' xpcs-live --qmap q.h5 -o latest.tsv --plot absent/latest.svg run.imm
	refuses 2 'need -o FILE' xpcs-live --qmap q.h5 --plot latest.svg run.imm
	refuses 2 'need -o FILE' xpcs-live --qmap q.h5 --table iq --every 5 run.imm
	refuses 2 'needs xpcs-corr --two-time' xpcs-live --qmap q.h5 --table four-time run.imm
	refuses 2 'need the length of the run' xpcs-live --qmap q.h5 --table g2-segments run.imm
	refuses 1 'every frame is bad' xpcs-live --qmap q.h5 --wait 0 --bad-frames 0-59 -o none.hdf run.imm
	[ ! -e none.hdf ]
}

@test "ages hold the pairs that start in them, in the pipeline and in xpcs-live" {
	for photons in 0.03 1.5; do
		make_run 333 "$photons"
		for option in --bad-frames=3,150-170 --stride=1; do
			xpcs-map --qmap q.h5 $option run.imm | xpcs-sort | xpcs-corr --ages 7 | qnorm --table aged-g2 >batch.tsv
			xpcs-live --qmap q.h5 $option --wait 0 --ages 7 --table aged-g2 run.imm >live.tsv
			same tsv
		done
	done
	py <<-'END'
		frames = np.load("frames.npy")[:, :4].astype(float)
		files.write_imm("part.imm", frames.astype("u2"))
		files.write_qmap("one.h5", np.ones((4, 31), "u2"), np.ones((4, 31), "u2"))
	END
	xpcs-map --qmap one.h5 part.imm | xpcs-sort | xpcs-corr --ages 7 | qnorm --table aged-g2 >one.tsv
	py <<-'END'
		frames, table = np.load("frames.npy")[:, :4].astype(float), files.read_table("one.tsv")
		assert table["lag"].max() == 256 and table["segment"].max() == 7
		for age, lag, g2 in zip(table["segment"], table["lag"].astype(int), table["g2"]):
		    size = 2 ** max(int(lag - 1).bit_length() - 3, 0)
		    points = frames[:333 // size * size].reshape(333 // size, size, -1).sum(1)
		    at = np.array([i for i in range(len(points) - lag // size)
		                   if (age - 1) * 333 // 7 <= i * size < age * 333 // 7], int)
		    early, late = points[at], points[at + lag // size]
		    wanted = (early * late).mean() / early.mean() / late.mean() if len(at) else np.nan
		    np.testing.assert_allclose(g2, wanted, 1e-6)
	END
}
