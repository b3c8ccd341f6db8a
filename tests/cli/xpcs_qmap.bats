#!/usr/bin/env bats
# xpcs-qmap, and the reading of q-maps, masks and images.

load common
load manual
load xpcs_tools

PLACE=(--center '27.3,20.6' --distance 5m --pixel 75um --energy 10keV)

small() {
	xpcs-qmap --shape 48x64 "${PLACE[@]}" "$@"
}

@test "linear and logarithmic rings and sectors are those of the formulas" {
	small --bins 4 -o rings.h5
	small --bins 5 --static-bins 15 --log --phi-bins 3 --static-phi-bins 6 --circle 27,20,4 -o log.h5
	small --bins 3 --q-range 5e-4,2e-3 --phi-bins 2 --phi-range 150,230 -o wedge.h5
	py <<-'END'
		q, phi = oracle.q_and_phi((48, 64), 27.3, 20.6, 5, 75e-6, 10)

		def check(path, grids, spacing=np.linspace, q_range=None, phi_range=None, phi=phi):
		    group = h5py.File(path)["qmap"]
		    use = group["mask"][()]
		    q_range, phi_range = (r or (v[use].min(), v[use].max()) for r, v in ((q_range, q), (phi_range, phi)))
		    use &= (q >= q_range[0]) & (q <= q_range[1]) & (phi >= phi_range[0]) & (phi <= phi_range[1])
		    for kind, (rings, sectors) in zip(("dynamic", "static"), grids):
		        q_marks, phi_marks = spacing(*q_range, 2 * rings + 1), np.linspace(*phi_range, 2 * sectors + 1)
		        cells = np.digitize(q, q_marks[2:-1:2]) * sectors + np.digitize(phi, phi_marks[2:-1:2])
		        assert np.array_equal(oracle.grid_cells(group, kind), np.where(use, cells, -1)), (path, kind)
		        assert np.array_equal(group[kind + "_index_mapping"], np.unique(cells[use]))
		        assert tuple(group[kind + "_num_pts"]) == (rings, sectors)
		        kept = [q[use & (cells // sectors == ring)] for ring in range(rings)]
		        means = [values.mean() if values.size else middle for values, middle in zip(kept, q_marks[1::2])]
		        np.testing.assert_allclose(group[kind + "_v_list_dim0"], means, 1e-12)
		        np.testing.assert_allclose(group[kind + "_v_list_dim1"], phi_marks[1::2] * (sectors > 1), 0, 1e-10)

		check("rings.h5", ((4, 1), (40, 1)))
		check("log.h5", ((5, 3), (15, 6)), np.geomspace)
		check("wedge.h5", ((3, 2), (30, 2)), q_range=(5e-4, 2e-3), phi_range=(150, 230), phi=phi % 360)
	END
}

@test "the file has the types and attributes of the APS layout" {
	small --bins 30 --phi-bins 2 -o a.h5
	small --bins 30 --phi-bins 2 -o again.h5
	small --bins 30 --phi-bins 2 --circle 3,3,0 -o b.h5
	cmp a.h5 again.h5
	py <<-'END'
		group = h5py.File("a.h5")["qmap"]
		assert [group[name].dtype for name in ("mask", "dynamic_roi_map", "static_roi_map")] == [bool, "u1", "u2"]
		assert list(group["map_names"].asstr()) == ["q", "phi"] and list(group["map_units"].asstr()) == ["Å⁻¹", "deg"]
		assert group["energy"][()] == 10 and group["beam_center_y"][()] == 20.6
		assert group.attrs["hash"] != h5py.File("b.h5")["qmap"].attrs["hash"] and group.attrs["version"]
		assert "--bins 30" in group.attrs["command"]
	END
}

@test "the two real maps are rebuilt but for a few pixels on the edges of rings" {
	need_data xpcs
	local average=("$DATA"/xpcs/Average_B0147*.hdf) single=("$DATA"/xpcs/E0173*.hdf)
	xpcs-qmap --like "${average[0]}" --bins 27 --static-phi-bins 8 -o average.h5
	xpcs-qmap --like "${single[0]}" --bins 36 -o single.h5
	py "${average[0]}" "${single[0]}" <<-'END'
		for theirs, ours, most in (sys.argv[1], "average.h5", (6, 146)), (sys.argv[2], "single.h5", (736, 7142)):
		    theirs, ours = h5py.File(theirs)["xpcs/qmap"], h5py.File(ours)["qmap"]
		    assert np.array_equal(theirs["mask"], ours["mask"])
		    for kind, allowed in zip(("dynamic", "static"), most):
		        assert (oracle.grid_cells(theirs, kind) != oracle.grid_cells(ours, kind)).sum() <= allowed
		        middles, sectors = theirs[kind + "_v_list_dim0"][()], theirs[kind + "_v_list_dim1"][()]
		        np.testing.assert_allclose(ours[kind + "_v_list_dim0"], middles, 0, (middles[1] - middles[0]) / 2)
		        np.testing.assert_allclose(ours[kind + "_v_list_dim1"], sectors * (len(sectors) > 1), 0, 1e-9)
	END
}

@test "rectangles, circles and polygons take out their pixels, edges included" {
	small --rectangle 41,99,40,-5 --circle 10,10,5 --polygon 50,0,60,10,50,20,55,10 \
		--polygon '0,47, 0,37, 10,47' --circle 1e300,0,1 -o q.h5
	py <<-'END'
		y, x = np.indices((48, 64))
		arrow = (x - 50 <= 10 - abs(y - 10)) & (2 * (x - 50) >= 10 - abs(y - 10)) & (y <= 20)
		out = (x == 40) | (x == 41) | (np.hypot(x - 10, y - 10) <= 5) | arrow | (y - 37 >= x)
		group = h5py.File("q.h5")["qmap"]
		assert np.array_equal(group["mask"], ~out) and np.array_equal(group["dynamic_roi_map"][()] == 0, out)
	END
}

@test "masks come from HDF5, FITS and PNG, in either sense" {
	py <<-'END'
		from astropy.io import fits
		use = np.random.default_rng(1).random((48, 64)) > 0.2
		np.save("use.npy", use)
		for path, name, values in (("bool.h5", "mask", use), ("sole.h5", "a/b", use[None] * 7.5),
		                           ("master.h5", files.DETECTOR + "detectorSpecific/pixel_mask", ~use * 2**15 + 2**31),
		                           ("inverse.h5", "bad", ~use)):
		    h5py.File(path, "w").create_dataset(name, data=values, compression="lzf")
		with h5py.File("two.h5", "w") as file:
		    file["one"], file["other"] = use, ~use
		fits.writeto("byte.fits", use.astype("u1"))
		fits.writeto("nan.fits", np.where(use, 0.01, np.nan))
		fits.HDUList([fits.PrimaryHDU(), fits.CompImageHDU(use.astype("i2"))]).writeto("packed.fits")
		files.write_png("grey.png", use[..., None].astype("u1") * 255)
		files.write_png("deep.png", use[..., None].astype(">u2"))
		files.write_png("clear.png", np.dstack([use * 0 + 9] * 3 + [use * 255]).astype("u1"))
		files.write_png("colour.png", np.dstack([use, ~use, use]).astype("u1"))
		fits.writeto("turned.fits", use.T.astype("u1"))
	END
	for mask in bool.h5 sole.h5 master.h5 two.h5:/one byte.fits nan.fits packed.fits {grey,deep,clear}.png; do
		small --mask "$mask" -o "q-${mask%:*}.h5"
	done
	small --bad inverse.h5 -o q-inverse.h5
	small --mask q-inverse.h5 -o q-map.h5
	py q-*.h5 <<-'END'
		assert len(sys.argv) == 13
		for path in sys.argv[1:]:
		    assert np.array_equal(h5py.File(path)["qmap/mask"], np.load("use.npy")), path
	END
	echo text >notes.txt
	head -c 3000 byte.fits >cut.fits
	head -c 200 grey.png >cut.png
	refuses 1 'holds 2 images \(/one, /other\)' small --mask two.h5
	refuses 1 'third: no such data set' small --mask two.h5:/third
	refuses 1 'mask is 64 x 48, but the detector is 48 x 64' small --mask turned.fits
	refuses 1 'colour.png: row 0, column 0: a colour' small --mask colour.png
	refuses 1 'cut.fits: the image is cut short' small --mask cut.fits
	refuses 1 'cut.png: cannot be read as PNG' small --mask cut.png
	refuses 1 'is not an image in' small --mask notes.txt
	refuses 1 'leave no pixel' small --mask bool.h5 --mask inverse.h5
	refuses 2 'two.h5' small --mask two.h5:/one -o two.h5
}

@test "outliers: hot and dead pixels go; speckle, shot noise and lone photons stay" {
	py <<-'END'
		from astropy.io import fits
		random = np.random.default_rng(2)
		y, x = np.indices((200, 200))
		fall = 1 / (1 + (np.hypot(x - 90, y - 110) / 30) ** 2)
		hot, dead = ([20, 100, 150], [30, 100, 199]), ([60, 130], [60, 90])
		for name, counts in (("bright", random.poisson(3000 * fall)), ("dim", random.poisson(0.8 * fall)),
		                     ("frozen", random.poisson(3000 * fall * random.gamma(2, 0.5, fall.shape)))):
		    counts[hot], counts[dead] = 40 * counts.max(), 0
		    image = counts / 1000
		    image[0, 0] = np.nan
		    fits.writeto(name + ".fits", image)
	END
	for image in bright dim frozen; do
		xpcs-qmap --like $image.fits "${PLACE[@]}" --center 90,110 --outliers 6 -o $image.h5
	done
	py <<-'END'
		hot = {(0, 0), (20, 30), (100, 100), (150, 199)}
		for name, wanted in ("bright", hot | {(60, 60), (130, 90)}), ("dim", hot), ("frozen", hot | {(130, 90)}):
		    found = set(map(tuple, np.argwhere(~h5py.File(name + ".h5")["qmap/mask"][()])))
		    assert found == wanted, (name, found)
	END
}

@test "outliers: a dead pixel is found in speckle, also where no pixel is dim" {
	py <<-'END'
		random = np.random.default_rng(3)
		counts = random.poisson(1200 * random.gamma(4, 1 / 4, (100, 100)))
		counts[20, 30] = counts[70, 70:72] = 0
		counts[5, 5] = 1
		np.save("mean.npy", counts / 300)
		counts[5, 5] = 1200
		np.save("bright.npy", counts / 300)
	END
	xpcs-qmap --like mean.npy "${PLACE[@]}" --outliers 6 -o mean.h5
	xpcs-qmap --like bright.npy "${PLACE[@]}" --outliers 6 -o bright.h5
	xpcs-qmap --like mean.npy "${PLACE[@]}" --threshold 0.001,10 -o cut.h5
	py <<-'END'
		for path, more in ("mean.h5", [[5, 5]]), ("bright.h5", []):
		    assert np.argwhere(~h5py.File(path)["qmap/mask"][()]).tolist() == more + [[20, 30], [70, 70], [70, 71]]
		mean = np.load("mean.npy")
		assert np.array_equal(h5py.File("cut.h5")["qmap/mask"], (mean > 0) & (mean <= 10))
	END
}

@test "outliers: the broken column and the hottest pixels of real frames are found" {
	need_data xpcs
	py "$DATA/xpcs/colloid100.h5" <<<'h5py.File("mean.h5", "w")["image"] = files.read_stack(sys.argv[1]).mean(0)'
	xpcs-qmap --like mean.h5 "${PLACE[@]}" --center 143,132.5 --outliers 6 -o q.h5
	py <<-'END'
		mean, use = h5py.File("mean.h5")["image"][()], h5py.File("q.h5")["qmap/mask"][()]
		assert (mean > 100).sum() >= 30 and not use[mean > 100].any()
		assert (~use[:, 143]).sum() > 50 and (~use).mean() < 0.01
	END
}

@test "geometry and bad pixels come from the detector's file, and options override them" {
	xpcs-sim --shape 48x64 --frames 2 --center 20,30 --distance 230cm --wavelength 0.15nm -o run.h5
	xpcs-sim --shape 48x64 --frames 2 -o run.imm
	py <<-'END'
		bad = np.zeros((48, 64))
		bad[5] = 1
		files.write_eiger("eiger", np.ones((2, 48, 64), "u4"), 1, bad)
		with h5py.File("eiger_master.h5", "a") as file:
		    for name, value, unit in (("detector/detector_distance", 1500, "mm"), ("detector/x_pixel_size", 55, "um"),
		                              ("beam/incident_energy", 8000, "eV"), ("detector/beam_center_x", 0, "pixel"),
		                              ("detector/beam_center_y", 0, "pixel")):
		        file.create_dataset("entry/instrument/" + name, data=value).attrs["units"] = np.bytes_(unit)
	END
	xpcs-map run.h5 | xpcs-mean -o mean.fits
	xpcs-map run.h5 | xpcs-mean -o mean.h5
	for like in run.h5 mean.fits mean.h5; do
		xpcs-qmap --like $like -o "q-$like.h5"
	done
	xpcs-qmap --like q-run.h5.h5 --distance 1m -o nearer.h5
	xpcs-qmap --like eiger_master.h5 --center 1,2 -o eiger.h5
	xpcs-qmap --like run.imm "${PLACE[@]}" -o imm.h5
	py <<-'END'
		names = "beam_center_x", "beam_center_y", "detector_distance", "pixel_size", "energy"
		run = [20, 30, 2.3, 75e-6, 12.39841984 / 1.5]
		for path, wanted in (("q-run.h5", run), ("q-mean.fits", run), ("q-mean.h5", run), ("nearer", run[:2] + [1] + run[3:]),
		                     ("eiger", [1, 2, 1.5, 55e-6, 8]), ("imm", [27.3, 20.6, 5, 75e-6, 10])):
		    group = h5py.File(path + ".h5")["qmap"]
		    np.testing.assert_allclose([group[name][()] for name in names], wanted, 1e-14, err_msg=path)
		    assert group["mask"][()].sum() == (47 if path == "eiger" else 48) * 64
	END
	refuses 2 "beam's place is not known; give --center" xpcs-qmap --like eiger_master.h5
	refuses 2 'needs a mean image' xpcs-qmap --like run.h5 --outliers 6
}

@test "old maps and old results are listed, converted and transposed" {
	py <<-'END'
		labels = np.array([[1, 1, 2], [4, 4, 0]], "u4")
		for path, names in (("old.h5", "data/dynamicMap data/staticMap data/dqval data/sqval data/dphival data/sphival data/mask"),
		                    ("legacy.h5", "xpcs/dqmap xpcs/sqmap xpcs/dqlist xpcs/sqlist xpcs/dphilist xpcs/sphilist xpcs/mask")):
		    q, phi = [[0.1, 0.1, np.nan, 0.2]], [[-90, 90, np.nan, 90]]
		    h5py.File(path, "w").update(zip(names.split(), (labels, labels, q, q, phi, phi, [[0, 1, 1], [1, 1, 1]])))
	END
	printf '%s\t%s\t%s\t%s\n' qbin q phi pixels 1 0.1 -90 1 2 0.1 90 1 3 nan nan 0 4 0.2 90 2 >wanted
	xpcs-qmap --from old.h5 | cmp - wanted
	xpcs-qmap --from legacy.h5 | cmp - wanted
	xpcs-qmap --from old.h5 --transpose -o new.h5
	xpcs-qmap --from new.h5 | cmp - wanted
	py <<<'assert h5py.File("new.h5")["qmap/dynamic_roi_map"][()].tolist() == [[0, 4], [1, 4], [2, 0]]'
}

@test "a damaged map is refused" {
	small --bins 4 -o q.h5
	py <<-'END'
		import shutil
		for path, name, values in (("short", "dynamic_index_mapping", [0, 1]), ("outside", "dynamic_index_mapping", [0, 1, 2, 4]),
		                           ("shape", "mask", np.ones((64, 48))), ("flat", "static_roi_map", [1, 2]),
		                           ("zeros", "dynamic_roi_map", np.zeros((48, 64))), ("words", "dynamic_v_list_dim0", "q"),
		                           ("label", "static_roi_map", np.full((48, 64), 2**31))):
		    with h5py.File(shutil.copy("q.h5", path), "a") as file:
		        del file["qmap"][name]
		        file["qmap"][name] = values
		h5py.File("huge", "w").create_dataset("qmap/dynamic_roi_map", (10**6, 10**6), "u1", chunks=(9, 9))
		h5py.File("none", "w")
	END
	head -c 5000 q.h5 >cut.h5
	refuses 1 'short: dynamic_index_mapping: has fewer entries' xpcs-qmap --from short
	refuses 1 'points outside' xpcs-qmap --from outside
	refuses 1 'mask: is 64 x 48, but the dynamic map is 48 x 64' xpcs-qmap --from shape
	refuses 1 'static_roi_map: is not an image' xpcs-qmap --from flat
	refuses 1 'puts no pixel in a bin' xpcs-qmap --from zeros
	refuses 1 'cannot be read as numbers' xpcs-qmap --from words
	refuses 1 'label above' xpcs-qmap --from label
	refuses 1 'more elements than it may' xpcs-qmap --from huge
	refuses 1 'holds no q-map' xpcs-qmap --from none
	refuses 1 'cut short' xpcs-qmap --from cut.h5
}

@test "options that cannot work are refused" {
	refuses 2 'one of --like FILE and --shape' xpcs-qmap "${PLACE[@]}"
	refuses 2 "give --distance" xpcs-qmap --shape 4x4 --center 1,1
	refuses 2 "distance '5': expected a number above 0, with one of the units" small --distance 5
	refuses 2 'not both' small --wavelength 1A
	refuses 2 'ask for a multiple' small --bins 4 --static-bins 10
	refuses 2 'at most 1048576' small --bins 10000 --phi-bins 100
	refuses 2 'a lower and a higher' small --q-range 2,1
	refuses 2 'must start above 0' small --log --q-range 0,1
	refuses 2 'over 360' small --phi-range 0,400
	refuses 2 'expected X,Y,RADIUS' small --circle 1,2
	refuses 2 '3 to 1024 corners' small --polygon 1,2,3,4
	refuses 2 'start anew with --like' xpcs-qmap --from q.h5 --bins 3
	refuses 2 'from 350 and from 5 overlap' small --phi-range 350,370 --phi-range 5,20
	refuses 2 'over 180' small --phi-symmetry 2 --phi-range 0,200
	refuses 2 'qz needs --incidence' small --axes qy,qz
	refuses 2 'phi is not an axis' small --incidence 1 --phi-bins 2
	refuses 2 'axes must differ' small --axes qx,qx
	refuses 2 'auto needs a mean image' small --center auto
	refuses 1 'leave no pixel' small --q-range 1,2 -o q.h5
	refuses 1 'No space left' small -o /dev/full
	[ -z "$(ls)" ]
}

@test "the map of the first release still opens" {
	xpcs-qmap --from "$ROOT/tests/fixtures/v1/xpcs_qmap.h5" >bins.tsv 2>said
	grep 'off the mean over its pixels.*--mean-q' said
	xpcs-qmap --from "$ROOT/tests/fixtures/v1/xpcs_qmap.h5" --mean-q -o new.h5
	xpcs-qmap --quiet --from new.h5 >means.tsv 2>said
	[ ! -s said ]
	py <<-'END'
		q = oracle.q_and_phi((6, 8), 3, 2, 5, 75e-6, 10)[0]
		table = files.read_table("bins.tsv")
		np.testing.assert_allclose(table["q"], [q.max() / 4, q.max() * 3 / 4], 1e-12)
		assert table["pixels"].tolist() == [(q < q.max() / 2).sum(), (q > q.max() / 2).sum()]
		means = [q[q < q.max() / 2].mean(), q[q > q.max() / 2].mean()]
		np.testing.assert_allclose(files.read_table("means.tsv")["q"], means, 1e-12)
	END
}

@test "a map of the second version, for a tilted detector, still opens" {
	local map=$ROOT/tests/fixtures/v2/xpcs_qmap.h5
	xpcs-qmap --from "$map" >stored.tsv
	xpcs-qmap --like "$map" --bins 2 >again.tsv
	py <<-'END'
		stored, again = files.read_table("stored.tsv"), files.read_table("again.tsv")
		for name in "q", "phi", "pixels", "qr", "qz":
		    np.testing.assert_allclose(stored[name], again[name], 1e-12)
	END
}

@test "the examples of xpcs-qmap(1) and (5)" {
	run_examples xpcs-qmap.1
	run_examples xpcs-qmap.5
}
