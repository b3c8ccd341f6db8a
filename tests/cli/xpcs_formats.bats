#!/usr/bin/env bats
# Every container gives xpcs-map exactly the events that numpy put into it.

load common
load xpcs_tools
load xpcs_frames

@test "IMM: sparse and raw, 2 and 4 bytes, old versions, from files and pipes" {
	py <<-'END'
		frames = files.speckle(12)
		frames[[0, 5, 11]] = 0
		frames[3, 2, 2:5] = 255, 256, 65534
		files.write_events("wanted", frames)
		for sparse in True, False:
		    for width in 2, 4:
		        files.write_imm(f"{sparse}{width}.imm", frames, sparse=sparse, width=width)
		files.write_imm("old.imm", frames, sparse=False, version=10)
		files.write_imm("uncounted.imm", frames, numbers=[0] * 12)
		files.write_imm("wrapping.imm", frames, numbers=[(2**32 - 4 + t) % 2**32 for t in range(12)])
		files.write_stack("really-hdf5.imm", frames)
		wide = frames.astype("u4") * 60001
		files.write_events("wide-wanted", wide)
		files.write_imm("wide", wide, width=4)
	END
	all_hold wanted ./*.imm
	all_hold wide-wanted wide
	for file in True2.imm False4.imm; do
		events <$file | cmp - wanted
		events < <(dd if=$file bs=100 status=none) | cmp - wanted
		events <(cat $file) | cmp - wanted
		[ "$(fact frames $file) $(fact frames <$file) $(fact period_s $file)" = "12 12 0.001" ]
	done
}

@test "IMM: events out of order, and a pixel that comes twice, which adds" {
	py <<-'END'
		import struct
		frames = files.speckle(40)
		files.write_strips("q.h5")
		with open("run.imm", "wb") as file:
		    for number, frame in enumerate(frames):
		        pixels = np.random.default_rng(number).permutation(np.repeat(np.arange(frame.size), frame.ravel()))
		        header = bytearray(files.imm_frame(frame, number)[:1024])
		        struct.pack_into("<I", header, 152, pixels.size)
		        file.write(header + pixels.astype("<u4").tobytes() + np.ones(pixels.size, "<u2").tobytes())
		np.save("wanted", oracle.multi_tau(frames, "q.h5"))
	END
	g2 --qmap q.h5 run.imm >g2.tsv
	py <<<'oracle.assert_g2("g2.tsv", np.load("wanted.npy"))'
}

@test "Rigaku 500k: empty frames keep their place, and unused bits are ignored" {
	py <<-'END'
		frames = files.speckle(30, photons=0.05)
		frames[[0, 1, 7, 8, 28, 29]] = 0
		frames[4, -1, -1] = 4095
		files.write_events("wanted", frames, 488, 993, 1024)
		words = files.rigaku_words(frames, 488, 993)
		words.tofile("plain.bin")
		(words | np.uint64(0xE00000F000)).tofile("noisy.bin")
		(words + np.uint64(2**36)).tofile("raised.bin")
	END
	all_hold wanted ./*.bin
	events <plain.bin | cmp - wanted
	[ "$(fact frames plain.bin) $(fact frames --frames 30 plain.bin)" = "28 30" ]
	[ "$(fact frames <plain.bin) $(fact frames --frames 30 <plain.bin)" = "28 30" ]
}

@test "Rigaku 3M: six modules in their places, one of them without events" {
	py <<-'END'
		rows = []
		for number, (row, col) in enumerate([(0, 1), (1, 1), (2, 1), (2, 0), (1, 0), (0, 0)]):
		    frames = files.speckle(10 + number, photons=0.05, seed=number) * (number != 2)
		    (files.rigaku_words(frames, 488, 993) + np.uint64(number % 2 * 2**36)).tofile(f"run.bin.00{number}")
		    if number != 2:
		        files.write_events("module", frames, 582 * row + 488, 1076 * col + 993, 2100)
		        rows += np.loadtxt("module", int).tolist()
		np.savetxt("wanted", sorted(rows), "%d")
	END
	all_hold wanted run.bin.000
	events run.bin.00? | cmp - wanted
	[ "$(fact frames run.bin.000)" = 15 ]
	for part in 1 2 3 4; do
		events --part $part/4 run.bin.000
	done | cmp - wanted
}

@test "HDF5: every filter and type, at every vector level" {
	py <<-'END'
		frames = files.speckle(5, 67, 131)
		frames[2] = 0
		frames[3, -1, -3:] = 126
		files.write_events("wanted", frames)
		one = (1, 67, 131)
		for kind in "u1", "u2", "u4", "i2", "i4":
		    typed = frames.astype(kind)
		    files.write_stack(f"{kind}-lz4.h5", typed, filter_id=files.LZ4)
		    files.write_stack(f"{kind}-deflate.h5", typed, chunks=one, compression="gzip", shuffle=True)
		    for codec in files.STORED, files.WITH_LZ4, files.WITH_ZSTD:
		        files.write_stack(f"{kind}-bitshuffle{codec}.h5", typed, filter_id=files.BITSHUFFLE, codec=codec)
		for kind in "i1", "u8", "i8", ">u2", ">i4", "f4", "f8":
		    files.write_stack(f"{kind}.h5", frames.astype(kind), chunks=one)
		files.write_stack("lzf.h5", frames, chunks=one, compression="lzf")
		files.write_stack("shuffle-lzf.h5", frames, chunks=one, compression="lzf", shuffle=True)
		files.write_stack("checksum.h5", frames, chunks=one, compression="gzip", fletcher32=True)
		files.write_stack("checksum-lzf.h5", frames, chunks=one, compression="lzf", fletcher32=True)
		files.write_stack("scaled.h5", frames, chunks=one, scaleoffset=0)
		files.write_stack("scaled-lzf.h5", frames, chunks=one, scaleoffset=16, compression="lzf")
		files.write_stack("scaled-small-lzf.h5", frames, chunks=one, scaleoffset=0, compression="lzf")
		for name, number in ("zstd", files.ZSTD), ("blosc", files.BLOSC):
		    files.write_stack(name + ".h5", frames, filter_id=number)
		    files.write_stack(name + "-wide.h5", frames.astype("u8"), filter_id=number)
	END
	all_hold wanted ./*.h5
	# Only the widths and the bit planes have vector code.
	for level in plain avx2; do
		SLUICE_CPU=$level all_hold wanted ./[ui][124]-{lz4,bitshuffle?}.h5
	done
}

@test "HDF5: high bit planes, and chunks that a filter could not shrink" {
	py <<-'END'
		frames = np.random.default_rng(1).integers(0, 2**32 - 1, (3, 19, 23), "u4")
		files.write_events("wanted", frames)
		files.write_stack("lzf.h5", frames, chunks=(1, 19, 23), compression="lzf")
		files.write_stack("lz4.h5", frames, filter_id=files.LZ4)
		files.write_stack("bitshuffle.h5", frames, filter_id=files.BITSHUFFLE)
	END
	for level in plain avx512; do
		SLUICE_CPU=$level all_hold wanted ./*.h5
	done
}

@test "HDF5: chunks of any shape" {
	py <<-'END'
		frames = files.speckle(11)
		files.write_events("wanted", frames)
		files.write_stack("contiguous.h5", frames)
		files.write_stack("tiles.h5", frames, chunks=(1, 7, 9), compression="lzf")
		files.write_stack("bricks.h5", frames, chunks=(4, 7, 9), compression="gzip")
		files.write_stack("growable.h5", frames, chunks=(1, 24, 31), maxshape=(None, 24, 31))
		files.write_stack("deep-bitshuffle.h5", frames, filter_id=files.BITSHUFFLE, depth=4)
		files.write_stack("deep-lz4.h5", frames, filter_id=files.LZ4, depth=3)
		files.write_stack("deep-deflate.h5", frames, chunks=(5, 24, 31), compression="gzip", shuffle=True)
	END
	all_hold wanted ./*.h5
	in_parts deep-bitshuffle.h5 | cmp - wanted
	events --start 1 --stride 3 deep-deflate.h5 | cmp - <(events --start 1 --stride 3 contiguous.h5)
}

@test "HDF5: modules with their own chunks, crops and first frames give what h5py reads" {
	py <<-'END'
		random = np.random.default_rng(3)
		for trial, fill in enumerate([0, 0, 7]):
		    layout = h5py.VirtualLayout((13, 24, 31), "u2")
		    for module, (row, col, first, count) in enumerate([(0, 0, 0, 13), (13, 1, 0, 13), (2, 17, 0, 6), (2, 17, 6, 7)]):
		        name, stored = f"{trial}-{module}.module", files.speckle(20)[:, :15, :19]
		        chunks = tuple(int(random.integers(1, size + 1)) for size in (6, 15, 19))
		        files.write_stack(name, stored, chunks=chunks, compression=[None, "gzip", "lzf"][module % 3])
		        t, y, x = random.integers(0, 5, 3)
		        source = h5py.VirtualSource(name, files.STACK, stored.shape)[t:t + count, y:y + 10, x:x + 14]
		        layout[first:first + count, row:row + 10, col:col + 14] = source
		    with h5py.File(f"{trial}.h5", "w") as file:
		        file.create_virtual_dataset(files.STACK, layout, fillvalue=fill)
		    files.write_events(f"wanted{trial}", h5py.File(f"{trial}.h5")[files.STACK][:])
	END
	for trial in 0 1 2; do
		all_hold wanted$trial $trial.h5
		in_parts $trial.h5 | cmp - wanted$trial
	done
}

@test "HDF5: a tile that was never written holds the fill value" {
	py <<-'END'
		frames = files.speckle(6)
		frames[:, 8:16] = 3
		with h5py.File("run.h5", "w") as file:
		    stack = file.create_dataset(files.STACK, frames.shape, "u2", chunks=(3, 8, 31), fillvalue=3)
		    stack[:, :8], stack[:, 16:] = frames[:, :8], frames[:, 16:]
		files.write_events("wanted", frames)
	END
	all_hold wanted run.h5
}

@test "HDF5: the layouts of Dectris, Lambda, Lima and virtual data sets, from another folder" {
	mkdir runs
	py <<-'END'
		frames = files.speckle(23)
		files.write_events("wanted", frames)
		files.write_eiger("runs/eiger", frames, 2)
		files.write_stack("runs/inline.h5", frames, "/entry/data/data_000001")
		files.write_stack("runs/nxmx.h5", frames[:, None], filter_id=files.BITSHUFFLE)
		files.write_stack("runs/lima.h5", frames, "/entry_0000/measurement/data")
		files.write_stack("runs/lambda.nxs", frames, files.DETECTOR + "data", period=None)
		h5py.File("runs/lambda.nxs", "a")[files.DETECTOR + "count_time"] = [2.5]
		sources = [(f"eiger_data_{t // 2 + 1:06}.h5", t, min(2, 23 - t)) for t in range(0, 23, 2)]
		files.write_virtual("runs/virtual.h5", sources, frames.shape, "u2")
		halves = h5py.VirtualLayout(frames.shape, "u2")
		for name, half in ("top.h5", np.s_[:, :12]), ("bottom.h5", np.s_[:, 12:]):
		    files.write_stack("runs/" + name, frames[half], compression="lzf")
		    halves[half] = h5py.VirtualSource(name, files.STACK, frames[half].shape)
		h5py.File("runs/modules.h5", "w").create_virtual_dataset(files.STACK, halves)
		files.write_stack("elsewhere.h5", frames, "/my/frames")
		files.write_stack("channels.h5", np.stack([frames[::-1], frames], 1), chunks=(1, 1, 24, 31))
	END
	all_hold wanted runs/{eiger_master,inline,nxmx,lima,virtual,modules}.h5 runs/lambda.nxs
	events runs/eiger_data_*.h5 | cmp - wanted
	events --dataset /my/frames elsewhere.h5 | cmp - wanted
	events --channel 2 channels.h5 | cmp - wanted
	[ "$(fact period_s runs/eiger_master.h5) $(fact period_s runs/lambda.nxs)" = "0.001 0.0025" ]
	ln -s runs/eiger_master.h5 runs/virtual.h5 .
	all_hold wanted eiger_master.h5 virtual.h5
}

@test "HDF5: virtual data sets that grow, from numbered files or from writers that take turns" {
	py <<-'END'
		from h5py import h5d, h5p, h5s, h5t
		frames = files.speckle(20)
		frame = frames.shape[1:]
		files.write_events("wanted", frames)
		def space(start=0, stride=1, block=1):
		    whole = h5s.create_simple((0, *frame), (h5s.UNLIMITED, *frame))
		    whole.select_hyperslab((start, 0, 0), (h5s.UNLIMITED, 1, 1), (stride, 1, 1), (block, *frame))
		    return whole
		def write(path, mappings):
		    creation = h5p.create(h5p.DATASET_CREATE)
		    for to, name, source in mappings:
		        creation.set_virtual(to, name.encode(), files.STACK.encode(), source)
		    with h5py.File(path, "w") as file:
		        h5d.create(file.create_group("entry/data").id, b"data", h5t.NATIVE_UINT16, space(), creation)
		for n in range(4):
		    files.write_stack(f"block{n}.h5", frames[5 * n:5 * n + 5])
		write("numbered.h5", [(space(0, 5, 5), "block%b.h5", h5s.create_simple((5, *frame)))])
		for n in range(2):
		    files.write_stack(f"turn{n}.h5", frames[n::2])
		write("turns.h5", [(space(n, 2), f"turn{n}.h5", space()) for n in range(2)])
	END
	all_hold wanted numbered.h5 turns.h5
	rm block2.h5 turn1.h5
	refuses 1 'turn1.h5' xpcs-map turns.h5
	refuses 1 'block2.h5' xpcs-map numbered.h5
}

@test "several files, of different formats too, are one series, which parts share out" {
	py <<-'END'
		frames = files.speckle(21)
		files.write_events("wanted", frames)
		files.write_imm("a", frames[:5], numbers=range(100, 105))
		files.write_imm("b", frames[5:6], numbers=[105], sparse=False)
		files.write_stack("c", frames[6:17], filter_id=files.BITSHUFFLE)
		files.write_imm("d", frames[17:])
	END
	events a b c d | cmp - wanted
	for parts in 2 7 30; do
		for ((part = 1; part <= parts; part++)); do
			events --part $part/$parts a b c d
		done | cmp - wanted
	done
}

@test "pixel_mask and gap values take a pixel out of every frame" {
	py <<-'END'
		frames = files.speckle(40)
		files.write_strips("q.h5")
		use = np.ones((24, 31), bool)
		use[:, 7], use[5, 20], use[9, 9] = False, False, False
		np.save("wanted", oracle.multi_tau(frames, "q.h5", use=use))
		for kind, flag in ("u1", 255), ("i1", 127), ("u2", 65535), ("u4", 2**32 - 1), ("i4", -1), ("i2", -2), ("f4", np.nan):
		    flagged = frames.astype(kind)
		    flagged[:, :, 7], flagged[33, 5, 20], flagged[2, 9, 9] = flag, flag, flag
		    files.write_stack(kind + ".h5", flagged, filter_id=files.BITSHUFFLE)
		files.write_eiger("eiger", frames, 25, ~use * 16)
		for name, mask in (("lambda.h5", "pixel_mask"), ("nxmx.h5", "threshold_1_channel/pixel_mask")):
		    files.write_stack(name, frames)
		    h5py.File(name, "a")[files.DETECTOR + mask] = ~use[None] * 256 + 2**31
	END
	for frames in {u1,i1,u2,u4,i4,i2,f4,eiger_master,lambda,nxmx}.h5; do
		g2 --qmap q.h5 "$frames" >"$frames.tsv"
		for part in 1 2 3; do
			xpcs-map --part $part/3 "$frames"
		done | xpcs-sort | xpcs-corr | qnorm --qmap q.h5 >"$frames.parts.tsv"
	done
	py ./*.tsv <<<'[oracle.assert_g2(path, np.load("wanted.npy")) for path in sys.argv[1:]]'
}

@test "lost frames keep their place in time and enter no product" {
	py <<-'END'
		frames, lost = files.speckle(60), [20, 21, 22, 23, 24]
		kept = np.delete(np.arange(60), lost)
		files.write_strips("q.h5")
		np.save("wanted", oracle.multi_tau(frames, "q.h5", bad=lost))
		files.write_imm("counter.imm", frames[kept], numbers=kept + 7)
		files.write_imm("before.imm", frames[:20])
		files.write_imm("after.imm", frames[25:], numbers=range(25, 60))
		files.write_stack("lambda.h5", frames[kept], files.DETECTOR + "data")
		h5py.File("lambda.h5", "a")[files.DETECTOR + "sequence_number"] = kept + 1
		with h5py.File("unwritten.h5", "w") as file:
		    file.create_dataset(files.STACK, frames.shape, "u2", chunks=(1, 24, 31))[kept] = frames[kept]
		    file[files.DETECTOR + "frame_time"] = 1e-3
		files.write_eiger("eiger", frames, 5)
		files.write_virtual("virtual.h5", [(f"eiger_data_{t // 5 + 1:06}.h5", t, 5) for t in kept[::5]], frames.shape, "u2")
		files.write_virtual("over-unwritten.h5", [("unwritten.h5", 0, 60)], frames.shape, "u2")
		with h5py.File("tiles.h5", "w") as file:
		    file.create_dataset(files.STACK, frames.shape, "u2", chunks=(5, 8, 8))[kept] = frames[kept]
		    file[files.DETECTOR + "frame_time"] = 1e-3
		# Two writers take turns at the top module, and the bottom one misses some frames.
		modules = h5py.VirtualLayout(frames.shape, "u2")
		for turn in 0, 1:
		    files.write_stack(f"top{turn}.h5", frames[turn::2, :10])
		    modules[turn::2, :10] = h5py.VirtualSource(f"top{turn}.h5", files.STACK, (30, 10, 31))
		modules[:22, 10:] = h5py.VirtualSource("tiles.h5", files.STACK, frames.shape)[:22, 10:]
		modules[25:, 10:] = h5py.VirtualSource("tiles.h5", files.STACK, frames.shape)[25:, 10:]
		with h5py.File("modules.h5", "w") as file:
		    file.create_virtual_dataset(files.STACK, modules)
		    file[files.DETECTOR + "frame_time"] = 1e-3
	END
	for frames in counter.imm {lambda,unwritten,tiles,virtual,over-unwritten,modules}.h5; do
		g2 --qmap q.h5 "$frames" >"$frames.tsv" 2>warning
		grep '5 frames were lost' warning
	done
	g2 --qmap q.h5 <counter.imm >pipe.tsv
	g2 --qmap q.h5 before.imm after.imm >series.tsv
	rm eiger_data_000005.h5
	g2 --qmap q.h5 --period 0.001 eiger_data_*.h5 >eiger.tsv
	py ./*.tsv <<<'[oracle.assert_g2(path, np.load("wanted.npy"), period=1e-3) for path in sys.argv[1:]]'
}
