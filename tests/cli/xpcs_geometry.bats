#!/usr/bin/env bats
# Where xpcs-qmap puts pixels and bins: against pyFAI, and against the truth.

load common
load xpcs_tools

PLACE=(--center '27.3,20.6' --distance 0.05m --pixel 75um --energy 10keV)

small() {
	xpcs-qmap --quiet --shape 48x64 "${PLACE[@]}" "$@"
}

# check CASE: run that function of xpcs_geometry.py.
check() {
	py <<<"import xpcs_geometry; xpcs_geometry.$1()"
}

@test "a ring that is partly behind the beam stop gives the simulated D" {
	xpcs-sim --shape 128x128 --photons 1 --diffusion 1e-13m2/s --qmap sim.h5 -o run.imm
	for bins in 4 12; do
		xpcs-qmap --like sim.h5 --q-range 0,0.0045 --bins $bins -o q.h5
		g2 --qmap q.h5 run.imm | xpcs-fit >$bins.tsv
	done
	py <<-'END'
		wide, narrow = (1e-7 / fits["tau_c"] / fits["q_eff"] ** 2 for fits in map(files.read_table, ("4.tsv", "12.tsv")))
		np.testing.assert_allclose(wide, 1, 0.1)
		np.testing.assert_allclose(np.median(narrow), 1, 0.04)
	END
}

@test "bins have the means of their pixels, with symmetry and with several ranges" {
	check means_and_sectors
}

@test "PONI files give pyFAI's q and azimuth for every pixel" {
	check poni_files
}

@test "NXmx transformations give pyFAI's q for the same detector" {
	check nxmx_files
}

@test "grazing incidence, and bins in qx and qy" {
	check components
}

@test "--center auto finds the beam behind a stop and with gaps, or says that it cannot" {
	check centers
}

@test "--center auto on real frames" {
	need_data xpcs
	xpcs-map "$DATA/xpcs/colloid100.h5" | xpcs-mean -o mean.fits
	xpcs-qmap --like mean.fits "${PLACE[@]}" --center auto -o q.h5
	py <<-'END'
		group = h5py.File("q.h5")["qmap"]
		assert np.hypot(group["beam_center_x"][()] - 143, group["beam_center_y"][()] - 132.5) < 1
	END
	# The file states 1677.5,841.5; a Poisson fit to the inner rings gives 1676.8,841.6.
	xpcs-qmap --like "$DATA"/xpcs/E0173_*.hdf --center auto --bins 1 2>&1 | grep 'column 1676.[6-9].*, row 841.[4-8]'
	refuses 1 'cannot find the beam' xpcs-qmap --like "$DATA"/xpcs/Average_*.hdf --center auto
}

@test "a PONI file that cannot be used is refused" {
	local poni=(xpcs-qmap --shape 8x8 --poni bad.poni)
	printf '%s\n' 'Detector: Eiger4M' 'Detector_config: {}' Distance:1 Poni{1,2}:0 Rot{1,2,3}:0.1 Wavelength:1e-10 >good.poni
	while IFS='|' read -r edit message; do
		sed "$edit" good.poni >bad.poni
		refuses 1 "bad.poni: .*$message" "${poni[@]}"
	done <<-'END'
		/Rot3/d|no line 'Rot3:'
		s/Rot1:0.1/Rot1:0,1/|'0,1' is not a number
		s/Distance:1/Distance:0/|must be above 0
		s/Eiger4M/ImXPadS140/|no flat, even grid
		s/Eiger4M/Perkin/|add --pixel
		s/{}/{"splineFile": "a.spline"}/|cannot apply
		s/{}/{"orientation": 5}/|orientation 5
		$aParallax: True|cannot apply
	END
	sed /Wave/d good.poni >bad.poni
	refuses 2 'energy is not known' "${poni[@]}"
	refuses 2 'is tilted' "${poni[@]}" --energy 9keV --center 1,1
	sed s/Eiger4M/Perkin/ good.poni >bad.poni
	"${poni[@]}" --pixel 75um | cmp - <(xpcs-qmap --shape 8x8 --poni good.poni)
}

@test "maps of other programs: qx and qy give q and phi, x and y do not" {
	small --axes qx,qy --bins 4x3 -o q.h5
	py <<-'END'
		import shutil
		for path, names in ("qxy.h5", ["qx", "qy"]), ("xy.h5", ["x", "y"]):
		    with h5py.File(shutil.copy("q.h5", path), "a") as file:
		        del file["qmap/dynamic_bin_means"], file["qmap/static_bin_means"]
		        file["qmap/map_names"][:] = names
	END
	xpcs-qmap --from xy.h5 -o copy.h5
	[ "$(xpcs-qmap --from copy.h5 | cut -f 2,3 | tail -n 1)" = $'nan\tnan' ]
	xpcs-sim --shape 48x64 --frames 20 -o run.imm
	g2 --qmap qxy.h5 run.imm >g2.tsv
	xpcs-qmap --from qxy.h5 >bins.tsv
	py <<-'END'
		group, bins, g2 = h5py.File("q.h5")["qmap"], files.read_table("bins.tsv"), files.read_table("g2.tsv")
		qx, qy = np.repeat(group["dynamic_v_list_dim0"], 3), np.tile(group["dynamic_v_list_dim1"], 4)
		np.testing.assert_allclose([bins["qx"], bins["qy"]], [qx, qy], 1e-12)
		at = g2["qbin"].astype(int) - 1
		np.testing.assert_allclose(g2["q"] * np.exp(1j * np.radians(g2["phi"])), (qx + 1j * qy)[at], 1e-12)
	END
}

@test "an image of labels serves as a q-map, and gets its q from a geometry" {
	xpcs-sim --shape 48x64 --frames 50 -o run.imm
	small --bins 3 --static-bins 3 --circle 27,20,4 -o q.h5
	py <<-'END'
		from astropy.io import fits
		labels = h5py.File("q.h5")["qmap/dynamic_roi_map"][()]
		np.save("labels.npy", np.where(labels, labels.astype("i4"), -1))
		fits.writeto("labels.fits", np.where(labels, labels, np.nan))
		files.write_png("labels.png", labels[..., None])
		h5py.File("labels.h5", "w")["rois"] = labels
		np.save("mean.npy", labels / 2)
	END
	g2 --qmap q.h5 run.imm >wanted.tsv
	for image in labels.{npy,fits,png,h5,h5:/rois}; do
		g2 --qmap "$image" run.imm | cut -f 1,4-11 | cmp - <(cut -f 1,4-11 wanted.tsv)
	done
	xpcs-map run.imm | xpcs-sort | xpcs-corr | qnorm --qmap labels.npy -o results.hdf
	[ "$(xpcs-qmap --from results.hdf | cut -f 2 | tail -n 1)" = nan ]
	xpcs-qmap --from labels.png "${PLACE[@]}" -o placed.h5
	g2 --qmap placed.h5 run.imm | cut -f 1,2,4- | cmp - <(cut -f 1,2,4- wanted.tsv)
	refuses 1 'mean.npy: row .* is not a label' xpcs-map --qmap mean.npy run.imm
}
