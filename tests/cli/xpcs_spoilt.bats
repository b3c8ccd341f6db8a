#!/usr/bin/env bats
# Spoilt frames are named, and one wild value sets neither the clock nor the length of a run.

load common
load xpcs_tools
load xpcs_frames

@test "dropouts, flashes and frames of the overflow value are named, and auto leaves them out" {
	py <<-'END'
		frames = files.speckle(400)
		frames[:35], frames[200], frames[300] = 0, frames[200] * 5, 65535
		frames[202:205] = files.speckle(3, photons=0.1)
		files.write_stack("run.h5", frames, chunks=(7, 24, 31))
		files.write_strips("q.h5")
		np.save("flat", np.full((24, 31), 1e-9))
	END
	named='frames 0-34,202-204 are empty or far too faint; frames 200 are far too bright; frames 300 are full of the overflow value'
	says "$named; .* --bad-frames auto" xpcs-map --qmap q.h5 -o events run.h5
	says "$named" xpcs-map --flat flat.npy --average 3 -o events run.h5
	for options in '' --normalize '--average 3' '--start 2 --stride 2'; do
		# shellcheck disable=SC2086 # several words
		says 'they are left out' g2 --qmap q.h5 $options --bad-frames auto run.h5 |
			cmp - <(g2 --qmap q.h5 $options --bad-frames 0-34,200,202-204,300 run.h5)
	done
	in_parts --bad-frames auto run.h5 | cmp - <(events --bad-frames 0-34,200,202-204,300 run.h5)
	xpcs-map --bad-frames 0-34,200,202-204,300 -o events run.h5 2>said
	[ ! -s said ]
}

@test "auto takes no frame from faint or drifting runs, and finds long losses in them" {
	py <<-'END'
		random, time = np.random.default_rng(1), np.linspace(0, 1, 2000)
		def write(name, photons):
		    frames = files.speckle(2000, 8, 8, photons[:, None, None] / 64, random.integers(1000))
		    files.write_imm(name, frames)
		for photons in 0.02, 0.5, 5, 50, 5000:
		    for name, drift in ("steady", 1 + 0 * time), ("fading", 30**-time), ("waving", 1.5 + np.sin(20 * time)):
		        write(f"{name}{photons}.imm", photons * drift)
		write("faint", 1.0 * (abs(time - 0.5) > 0.1))
		write("mostly-dark", np.where(time < 0.3, 500, 2))
	END
	for file in ./*.imm; do
		echo "$file"
		[ -z "$(gaps --bad-frames auto "$file")" ]
	done
	[ "$(gaps --bad-frames auto mostly-dark)" = "$(seq -s ' ' 600 1999)" ]
	gaps --bad-frames auto faint | awk '{ exit !($1 > 790 && $1 < 810 && $NF > 1170 && $NF < 1210 && NF > 360) }'
	refuses 2 'needs finished files' xpcs-map --bad-frames auto <faint
}

@test "a faint CCD run, with more events of noise than photons, is not spoilt" {
	py <<-'END'
		random = np.random.default_rng(1)
		for name, photons in ("faint", 0.002), ("fainter", 0.0005):
		    frames = random.normal(0, 3, (500, 20, 20)) + 1000 * random.poisson(photons, (500, 20, 20))
		    np.save(name, frames.astype("f4"))
		np.save("counts", (np.maximum(frames, 0) / 5).astype("u2"))
	END
	for file in ./*.npy; do
		[ -z "$(gaps --bad-frames auto "$file")$(gaps --bad-frames auto --threshold 0.5 "$file")" ]
	done
}

@test "an average does without its lost frames as without bad ones" {
	py <<-'END'
		frames, kept = files.speckle(24), np.r_[0:5, 6:11, 17:24]
		files.write_imm("whole.imm", frames)
		files.write_imm("lost.imm", frames[kept], numbers=kept)
		files.write_stack("lost.h5", frames[kept])
		h5py.File("lost.h5", "a")[files.DETECTOR + "sequence_number"] = kept
		for number in kept:
		    np.save(f"lost{number}", frames[number])
	END
	events --average 4 --bad-frames 5,11-16 whole.imm >wanted
	for run in lost.imm lost.h5 'lost*.npy'; do
		in_parts --average 4 "$run" | cmp - wanted
		[ "$(gaps --average 4 "$run")" = 3 ]
	done
	[ "$(gaps --average 4 <lost.imm)" = "1 2 3 4" ]
}

@test "a wild time stamp or counter in an IMM file, anywhere" {
	py <<-'END'
		import struct
		frames = files.speckle(100, 4, 5)
		files.write_events("wanted", frames)
		for at in 0, 50, 99:
		    for name, form, offset, value in (("late", "<d", 128, 101.596), ("zero", "<d", 128, 0), ("nan", "<d", 128, np.nan),
		                                      ("high", "<I", 160, 70000 + at + 65536), ("low", "<I", 160, at), ("far", "<I", 160, 2**30)):
		        blocks = [bytearray(files.imm_frame(frame, 70000 + t)) for t, frame in enumerate(frames)]
		        struct.pack_into(form, blocks[at], offset, value)
		        open(f"{name}{at}.imm", "wb").write(b"".join(blocks))
		files.write_stack("paused", frames, period=None)
		h5py.File("paused", "a")[files.DETECTOR + "start_time"] = np.r_[0:40, 500:560] / 10
		files.write_imm("lost-at-ends", frames[:4], numbers=[0, 50, 51, 99])
	END
	for file in ./*.imm; do
		all_hold wanted "$file"
		events <"$file" | cmp - wanted
		[ "$(fact period_s "$file") $(fact period_s <"$file")" = "0.001 0.001" ]
	done
	says 'time stamp of frame 99 is out of step' events late99.imm >/dev/null
	says 'time stamp of frame 0 is out of step' events <zero0.imm >/dev/null
	says 'counter of frame 99 is out of step' events high99.imm >/dev/null
	says 'counter of frame 50 is out of step' events high50.imm >/dev/null
	says 'uneven, most of all before frame 40, .* 0.1 s apart' events paused >/dev/null
	[ "$(fact frames lost-at-ends)" = 100 ]
}

@test "runs without a counter are named if the shell has put them out of order" {
	xpcs-sim --shape 8x8 --frames 2 --bins 1 -o run2.h5
	cp run2.h5 run10.h5
	says 'run10.h5 is read before run2.h5' xpcs-map -o events run10.h5 run2.h5
	xpcs-map -o events run2.h5 run10.h5 2>said
	[ ! -s said ]
}

@test "a flipped bit in a Rigaku file's last word" {
	py <<-'END'
		words = files.rigaku_words(files.speckle(50, photons=0.05))
		words[:-1].tofile("sound.bin")
		words[-1] ^= np.uint64(2**63)
		words.tofile("run.bin")
	END
	events sound.bin >wanted
	says 'last event is in frame 8388657, but the others end in frame 49' events run.bin | cmp - wanted
	says 'last event is in frame 8388657' events <run.bin | cmp - wanted
	in_parts --bad-frames auto run.bin | cmp - wanted
	[ "$(fact frames run.bin) $(fact frames <run.bin) $(fact frames --frames 60 <run.bin)" = "50 50 60" ]
}
