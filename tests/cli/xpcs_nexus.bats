#!/usr/bin/env bats
# What an HDF5 file says about its frames, masks, values and time is honoured.

load common
load xpcs_tools
load xpcs_frames

@test "a virtual slice beside numbered links, and HDF5_VDS_PREFIX" {
	mkdir raw
	py <<-'END'
		frames = files.speckle(40)
		files.write_events("wanted", frames[14:26])
		files.write_eiger("raw/run", frames, 20)
		for path, sources in (("raw/run_master.h5", [(".", f"{files.STACK}_00000{n}") for n in (1, 2)]),
		                      ("apart.h5", [(f"run_data_00000{n}.h5", files.STACK) for n in (1, 2)])):
		    layout = h5py.VirtualLayout((12, 24, 31), "u2")
		    layout[:6] = h5py.VirtualSource(*sources[0], (20, 24, 31))[14:]
		    for half in np.s_[:12], np.s_[12:]:
		        layout[6:, half] = h5py.VirtualSource(*sources[1], (20, 24, 31))[:6, half]
		    with h5py.File(path, "a") as file:
		        file.create_virtual_dataset(files.STACK, layout)
	END
	events raw/run_master.h5 2>said | cmp - wanted
	[ ! -s said ]
	[ "$(fact frames --dataset /entry/data raw/run_master.h5)" = 40 ]
	refuses 1 'run_data_000001.h5: No such file' xpcs-map apart.h5
	# shellcheck disable=SC2016 # HDF5 expands it
	for prefix in "$PWD/raw" absent:raw '${ORIGIN}/raw'; do
		HDF5_VDS_PREFIX=$prefix events apart.h5 | cmp - wanted
	done
}

@test "areaDetector's numbers and stamps: lost, shuffled and wild" {
	py <<-'END'
		frames = files.speckle(30)
		files.write_events("wanted", frames)
		def write(path, order, numbers=None, stamps=None):
		    files.write_stack(path, frames[order], period=None)
		    h5py.File(path, "a").create_group("/entry/instrument/NDAttributes").update(
		        NDArrayUniqueId=order + 1 if numbers is None else numbers,
		        NDArrayTimeStamp=1e9 + order / 8 if stamps is None else stamps)
		every = np.arange(30)
		write("lost.h5", np.delete(every, [3, 4, 5]))
		write("shuffled.h5", every ^ 1)
		write("uncounted.h5", every, every * 0)
		write("wild-number.h5", every, every + 65536 * (every == 29))
		write("wild-stamp.h5", every, stamps=every / 8 + 50 * (every == 29))
		files.write_stack("keyed.h5", frames)
		h5py.File("keyed.h5", "a")[files.DETECTOR + "image_key"] = 2 * (every < 2) + 3 * (every == 9)
	END
	[ "$(gaps lost.h5): $(fact frames lost.h5) $(fact period_s lost.h5)" = "3 4 5: 30 0.125" ]
	for file in shuffled uncounted wild-number wild-stamp; do
		all_hold wanted $file.h5
		[ "$(fact period_s $file.h5)" = 0.125 ]
	done
	says 'counter of frame 29 is out of step' events wild-number.h5 >/dev/null
	says 'stamp of frame 29 is out of step' events wild-stamp.h5 >/dev/null
	[ "$(gaps keyed.h5)" = "0 1 9" ]
}

@test "masks of several planes and names, limits, scaling, and the period of Lima and NXdetector" {
	py <<-'END'
		frames = files.speckle(4) + 1
		frames[2, 0, :4] = 0, 1, 900, 901
		def write(path, group=files.DETECTOR, stack=files.STACK, **fields):
		    files.write_stack(path, frames, stack, period=None)
		    h5py.File(path, "a").require_group(group).update(fields)
		def mask(planes, *marks):
		    flags = np.zeros((planes, 24, 31), "u4")
		    for plane, col, bits in marks:
		        flags[plane, 0, col] = bits
		    return flags
		write("limits.h5", saturation_value=900, underload_value=1)
		write("tags.h5", pixel_mask=mask(1, (0, 1, 2**31), (0, 2, 2**31 + 1))[0], pixel_mask_2=mask(1, (0, 7, 256))[0])
		write("two.h5", pixel_mask=mask(2, (0, 1, 1), (1, 2, 1)))
		write("each.h5", pixel_mask=mask(4, (3, 5, 16)))
		flags = mask(4, (slice(4), 9, 1), (3, 5, 16))
		flags[1] = 2
		write("void.h5", pixel_mask=flags, sequence_number=[1, 3, 4, 5])
		write("scaled.h5", "/entry/data", data_offset=-1, data_scaling_factor=2)
		files.write_events("scaled", (frames.astype(int) - 1) * 2)
		write("readout.h5", count_time=0.5, detector_readout_time=0.25)
		write("varied.h5", frame_time=[2, 2, 2, 9])
		camera = "/entry_0000/ESRF-ID10/eiger/"
		write("lima.h5", camera + "acquisition", camera + "data", exposure_time=0.5, latency_time=0.125)
		h5py.File("lima.h5", "a")["/entry_0000/measurement/data"] = h5py.SoftLink(camera + "data")
	END
	[ "$(masked limits.h5), $(masked tags.h5), $(masked two.h5), $(masked each.h5)" = "0 3, 2 7, 1 2, 5" ]
	[ "$(masked --bad-frames auto void.h5), $(masked --bad-frames 2,4 void.h5)" = "5 9, 9" ]
	[ "$(masked --mask tags.h5 readout.h5)" = 2 ]
	all_hold scaled scaled.h5
	[ "$(fact period_s readout.h5) $(fact period_s lima.h5) $(fact exposure_s lima.h5)" = "0.75 0.625 0.5" ]
	[ "$(says 'frame_time varies' fact period_s varied.h5)" = 2 ]
}

@test "what was never written is no data" {
	py <<-'END'
		frames = files.speckle(10)
		for name, length, chunks in ("part", 14, (4, 24, 31)), ("last", 12, (4, 24, 31)), ("tiles", 14, (4, 8, 8)):
		    h5py.File(name + ".h5", "w").create_dataset(files.STACK, (length, 24, 31), "u2", chunks=chunks)[:10] = frames
		for name, chunks in ("plain", None), ("chunked", True):
		    h5py.File(name + ".h5", "w").create_dataset(files.STACK, frames.shape, "u2", chunks=chunks)
		layout = h5py.VirtualLayout((24, 31), "u1")
		layout[:] = h5py.VirtualSource("absent.h5", "mask", (24, 31))
		h5py.File("mask.h5", "w").create_virtual_dataset("mask", layout)
		files.write_stack("unknown.h5", frames, filter_id=32099)
	END
	[ "$(gaps part.h5), $(gaps last.h5), $(gaps tiles.h5)" = "10 11 12 13, 10 11, 10 11 12 13" ]
	refuses 1 'no frame of it was ever written' xpcs-map plain.h5
	refuses 1 'no frame of it was ever written' xpcs-map chunked.h5
	refuses 1 'absent.h5: No such file' xpcs-map --mask mask.h5 part.h5
	refuses 1 'unknown.h5: needs the HDF5 filter 32099; install' xpcs-map unknown.h5
}

@test "an aborted run is read as far as --end or --incomplete asks" {
	py <<-'END'
		frames = files.speckle(40)
		files.write_events("wanted", frames[:30])
		files.write_eiger("run", frames, 10)
		files.write_virtual("virtual.h5", [(f"run_data_00000{n + 1}.h5", 10 * n, 10) for n in range(4)], frames.shape, "u2")
	END
	truncate -s -100 run_data_000004.h5
	for file in run_master.h5 virtual.h5; do
		events --end 30 $file | cmp - wanted
		in_parts --incomplete $file | cmp - wanted
		refuses 1 'run_data_000004.h5' xpcs-map --end 31 $file
	done
	rm run_data_000002.h5
	for file in run_master.h5 virtual.h5; do
		[ "$(fact frames --incomplete $file): $(gaps --incomplete $file)" = "30: $(seq -s ' ' 10 19)" ]
	done
}

@test "a SWMR file whose writer died, alone, linked and as a virtual source" {
	py <<-'END'
		import os
		frames = files.speckle(9)
		files.write_events("wanted", frames)
		h5py.File("master.h5", "w")[files.STACK + "_000001"] = h5py.ExternalLink("run.h5", files.STACK)
		files.write_virtual("virtual.h5", [("run.h5", 0, 9)], frames.shape, "u2")
		halves = h5py.VirtualLayout(frames.shape, "u2")
		for half in np.s_[:, :12], np.s_[:, 12:]:
		    halves[half] = h5py.VirtualSource("run.h5", files.STACK, frames.shape)[half]
		with h5py.File("modules.h5", "w") as file:
		    file.create_virtual_dataset(files.STACK, halves)
		file = h5py.File("run.h5", "w", libver="latest")
		stack = file.create_dataset(files.STACK, (0, 24, 31), "u2", chunks=(2, 24, 31), maxshape=(None, 24, 31))
		file.swmr_mode = True
		stack.resize(9, 0)
		stack[:] = frames
		stack.flush()
		os._exit(0)
	END
	for file in {run,master,virtual,modules}.h5; do
		says 'still at work, or has died; 9 frames' events "$file" | cmp - wanted
	done
}
