#!/usr/bin/env bats
# Series of images, CHX files and lists of photons give the events that were put into them.

load common
load xpcs_tools
load xpcs_frames

@test "CBF, TIFF and EDF from fabio: numeric order, parts, patterns and a missing number" {
	py <<-'END'
		from fabio.cbfimage import CbfImage
		from fabio.edfimage import EdfImage
		from fabio.tifimage import TifImage
		frames = files.speckle(12).astype("i4")
		frames[3, 2, 2:5] = 200, 70000, 2**31 - 2
		files.write_events("wanted", frames)
		for number, frame in enumerate(frames, 1):
		    CbfImage(frame).write(f"run2_{number}.cbf")
		    TifImage(frame).write(f"run2_{number}.tif")
		    EdfImage(frame, {"time_of_frame": 5 + number / 400}).write(f"run2_{number}.edf")
	END
	[ "$(fact period_s run2_*.edf)" = 0.0025 ]
	for ending in cbf tif edf; do
		events run2_*."$ending" | cmp - wanted
		in_parts "run2_*.$ending" | cmp - wanted
		rm run2_{5,10}."$ending"
		[ "$(gaps run2_*."$ending")" = "4 9" ]
		events run2_*."$ending" | cmp - <(grep -v '^[49] ' wanted)
	done
	for number in 1 2 11; do
		cp run2_$number.edf "scan${number}_$number.edf"
	done
	says 'in the order of their numbers' events scan{11_11,1_1,2_2}.edf |
		cmp - <(awk '$1 == 10 { $1 = 2; print; next } $1 < 2' wanted)
	cp run2_1.tif first.tif
	says 'taken in the order given' events first.tif run2_2.tif >/dev/null
	refuses 1 'hold the same frames' xpcs-map first.tif first.tif
	cp run2_1.tif run2_01.tif
	refuses 1 'have the same number' xpcs-map run2_*.tif
	mv run2_01.tif run2_9999.tif
	refuses 1 'run2_9999.tif: .* not to belong' xpcs-map run2_*.tif
}

@test "files of many pages, in every type and byte order" {
	py <<-'END'
		from fabio.edfimage import EdfImage
		from PIL import Image
		frames = files.speckle(7)
		files.write_events("wanted", frames)
		for kind in "u1", "i2", ">u2", "u4", ">i4", "i8", "u8", "f4", ">f8":
		    np.save(f"{kind}.npy", frames.astype(kind))
		for kind in "u1", "u2", "i4", "u8", "f4", "f8":
		    edf = EdfImage(frames[0].astype(kind))
		    for frame in frames[1:]:
		        edf.append_frame(data=frame.astype(kind))
		    edf.write(kind + ".edf")
		head = b"{\nByteOrder = HighByteFirst ;\nDataType = UnsignedShort ;\nDim_1 = 31 ;\nDim_2 = 24 ;\n}\n"
		open("big.edf", "wb").write(b"".join(head + frame.astype(">u2").tobytes() for frame in frames))
		for kind, packing in ("u1", "packbits"), ("u2", "tiff_lzw"), (">u2", "raw"), ("i4", "tiff_adobe_deflate"), ("f4", "raw"):
		    first, *rest = (Image.fromarray(frame.astype(kind)) for frame in frames)
		    first.save(f"{kind}.tif", save_all=True, append_images=rest, compression=packing, strip_size=300)
		for kind in "u2", "u4", "f8":
		    files.write_chx(kind + ".cmp", frames.astype(kind))
		for number, share in enumerate(np.split(frames, [3, 5]), 9):
		    np.save(open(f"share{number}", "wb"), share)
		np.save("columns", np.asfortranarray(frames))
	END
	refuses 1 'Fortran order' xpcs-map columns.npy
	rm columns.npy
	tiffcp -8 -t -w 16 -l 16 u2.tif tiles.tif
	all_hold wanted ./*.{npy,edf,tif,cmp}
	for file in u4.npy u2.edf tiles.tif u2.cmp 'share*'; do
		in_parts "$file" | cmp - wanted
	done
	[ "$(fact period_s u2.cmp) $(fact period_s f8.cmp)" = "0.001 " ]
	refuses 1 'share11: follows share9, so a file of several frames is missing' xpcs-map share9 share11
}

@test "a header's period, cutoff and dummy value are honoured" {
	py <<-'END'
		from fabio.cbfimage import CbfImage
		from fabio.edfimage import EdfImage
		frame = files.speckle(1)[0].astype("i4")
		frame[0, :4] = -1, -2, 999, 1000
		lines = "# Exposure_time 0.0020000 s\r\n# Exposure_period 0.0050000 s\r\n# Count_cutoff 1000 counts"
		CbfImage(frame, {"_array_data.header_convention": "PILATUS_1.2", "_array_data.header_contents": lines}).write("a.cbf")
		EdfImage(frame.astype("f4"), {"Dummy": -2, "DDummy": 0.1}).write("a.edf")
	END
	[ "$(fact period_s a.cbf) $(fact exposure_s a.cbf): $(masked a.cbf)" = "0.005 0.002: 0 1 3" ]
	[ "$(masked a.edf)" = 1 ]
}

@test "a damaged or odd-sized file in a series is named, and nothing is written" {
	py <<-'END'
		import fabio
		frames = files.speckle(4).astype("i4")
		for ending in "cbf", "tif", "edf", "numpy":
		    kind = fabio.factory(ending + "image")
		    for name, frame in zip(("a1", "a2", "a3", "odd"), [*frames[:3], frames[3].T.copy()]):
		        type(kind)(frame).write(f"{name}.{ending.replace('numpy', 'npy')}")
		files.write_chx("a.cmp", frames)
	END
	flip_bit a3.cbf $(($(grep -abo 'X-Binary-Size-Padding' a3.cbf | cut -d : -f 1) + 300))
	refuses 1 'a3.cbf: is damaged' xpcs-map -o events a?.cbf
	for ending in cbf tif edf npy; do
		truncate -s $(($(stat -c %s a2.$ending) * 2 / 3)) a2.$ending
		refuses 1 "a2.$ending: .*cut short" xpcs-map -o events a?.$ending
		mv odd.$ending a2.$ending
		refuses 1 "a2.$ending: has frames of 31 x 24" xpcs-map -o events a?.$ending
	done
	refuses 1 'cannot be read from a pipe' xpcs-map <a1.tif
	truncate -s -2 a.cmp
	refuses 1 'a.cmp: frame 3 is damaged or cut short' xpcs-map -o events a.cmp
	[ ! -e events ]
}

@test "masks, darks and flats in every format of images, and --bad" {
	py <<-'END'
		import fabio
		from PIL import Image
		frames = files.speckle(3) + 2
		files.write_imm("run.imm", frames)
		bad = np.zeros((24, 31), "i4")
		bad[0, 5] = bad[1, 0] = 1
		files.write_events("wanted", (frames - 1) * 2 * (1 - bad))
		for ending in "cbf", "tif", "edf", "numpy":
		    for name, image in ("bad", bad), ("good", 1 - bad), ("dark", bad * 0 + 1), ("flat", bad * 0 + 2):
		        type(fabio.factory(ending + "image"))(image).write(f"{name}.{ending.replace('numpy', 'npy')}")
		Image.fromarray(bad > 0).save("bits.tif")
		np.save("flagged", np.where(bad, -2, 1).astype("i4"))
		np.save("turned", np.asfortranarray(bad > 0))
		np.save("darks", np.arange(3).repeat(24 * 31).reshape(3, 24, 31))
	END
	for ending in cbf tif edf npy; do
		events --mask good.$ending --dark dark.$ending --flat flat.$ending run.imm | cmp - wanted
	done
	for bad in bad.cbf bits.tif turned.npy; do
		events --bad $bad --dark darks.npy --flat flat.npy run.imm | cmp - wanted
	done
	events --dark flagged.npy --flat flat.npy run.imm | cmp - wanted
	says 'bad.edf: leaves out 742 of the 744 pixels; .* --bad' events --mask bad.edf run.imm
	says 'give it to --mask' events --bad good.edf run.imm
}

@test "lists of photons, in any order, as a table or as NXevent_data" {
	py <<-'END'
		frames = files.speckle(40)
		files.write_imm("run.imm", frames)
		files.write_strips("q.h5")
		frame, pixel = files.photons(frames)
		random = np.random.default_rng(1)
		ns = frame * 10**6 + random.choice([0, 500, 999999], frame.size)
		mixed = random.permutation(frame.size)
		np.savetxt("seconds.tsv", np.c_[ns / 1e9 + 7, pixel][mixed], ["%.9f", "%d"], "\t", header="time\tpixel", comments="")
		np.savetxt("ticks.csv", np.c_[pixel % 31, pixel // 31, ns], "%d", ",", header="x,y,ToA", comments="")
		time, row, col = np.nonzero(frames)
		np.savetxt("counts.txt", np.c_[time / 1000, row, col, frames[frames > 0]], "%g", header="time row col count", comments="")
		np.savetxt("epoch.csv", np.c_[ns + 17 * 10**17, pixel], "%d", ",", header="t,pixel", comments="")
		np.savetxt("coarse.csv", np.c_[frame * 25, pixel], "%d", ",", header="t,pixel", comments="")
		h5py.File("floats.nxs", "w").update({"e/event_id": pixel, "e/event_time_offset": (frame / 1000).astype("f4")})
		open("stray.tsv", "w").write(open("seconds.tsv").read() + "9\t3\n")
		with h5py.File("events.nxs", "w") as file:
		    group = file.create_group(files.DETECTOR + "events")
		    group.attrs["NX_class"] = "NXevent_data"
		    group.parent["detector_number"] = 1000 - np.arange(744).reshape(24, 31)
		    group.update(event_id=1000 - pixel, event_time_offset=frame % 7 * 10**6 + 500000,
		                 event_time_zero=np.arange(6) * 7 * 10**6 + 17 * 10**17,
		                 event_index=np.searchsorted(frame, np.arange(6) * 7))
		    group["event_time_offset"].attrs["units"] = "nanosecond"
		    group["event_time_zero"].attrs["units"] = "ns"
	END
	g2 --qmap q.h5 run.imm >wanted
	for file in seconds.tsv counts.txt events.nxs; do
		g2 --qmap q.h5 --period 1ms $file | cmp - wanted
	done
	g2 --qmap q.h5 --period 1ms --time-unit 1ns ticks.csv | cmp - wanted
	says 'the photon at 9 s .* left out' g2 --qmap q.h5 --period 1ms stray.tsv | cmp - wanted
	in_parts --period 1ms events.nxs | cmp - <(events --period 1ms --shape 24x31 seconds.tsv)
	g2 --qmap q.h5 --period 1ms --time-unit 1s --dataset /e floats.nxs | cmp - wanted
	refuses 1 'known only to .* too coarse' xpcs-map --qmap q.h5 --period 1us --time-unit 1ns epoch.csv
	says 'steps of 2.5e-08 s' xpcs-map --qmap q.h5 --period 60ns --time-unit 1ns -o events coarse.csv
	xpcs-map --qmap q.h5 --period 50ns --time-unit 1ns -o events coarse.csv 2>said
	[ ! -s said ]
	refuses 2 'give --period' xpcs-map --qmap q.h5 seconds.tsv
	refuses 2 'shape with --qmap or --shape' xpcs-map --period 1ms seconds.tsv
	refuses 1 'ticks.csv: line [0-9]+: .* outside the 24 x 30 frame' xpcs-map --period 1ms --time-unit 1ns --shape 24x30 ticks.csv
	refuses 1 'check --period and --time-unit' xpcs-map --period 1ms --qmap q.h5 ticks.csv
	refuses 2 'not a list of photons' xpcs-map --shape 24x31 run.imm
}

@test "a list of photons that is longer than one batch, and only roughly in order" {
	py <<-'END'
		frames = files.speckle(30, photons=55)
		frame, pixel = files.photons(frames)
		assert frame.size > 2**20
		order = np.argsort(frame + np.random.default_rng(1).uniform(0, 9, frame.size))
		files.write_events("wanted", frames)
		h5py.File("run.nxs", "w").update({"e/event_id": pixel[order], "e/event_time_offset": frame[order]})
	END
	xpcs-map --text --dataset /e --shape 24x31 --period 2 --time-unit 2 --bad-frames auto run.nxs |
		awk '$2 == "events" { n[$4 " " ($1 - 1) * 256 + $3] += $5 } END { for (k in n) print k, n[k] }' |
		sort -k 1,1n -k 2,2n | cmp - wanted
}
