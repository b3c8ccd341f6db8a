#!/usr/bin/env bats
# xpcs-sim, judged by numpy alone.

load common
load manual
load xpcs_tools

# follows_law CONTRAST STRETCH AGEING: the frames decay as the manual says, at several ages.
follows_law() {
	xpcs-sim --shape 128x128 --frames 200 --photons 20 --diffusion 3e-13m2/s --period 2ms \
		--contrast "$1" --stretch "$2" --ageing "$3" --qmap q.h5 -o run.imm
	py "$@" <<-'END'
		contrast, stretch, ageing = map(float, sys.argv[1:])
		group = h5py.File("q.h5")["qmap"]
		q = oracle.pixel_places(group)[0]
		frames = files.read_imm("run.imm").astype(float)
		assert abs(frames[:, group["mask"][()]].mean() / 20 - 1) < 0.01
		assert not frames[:, ~group["mask"][()]].any()
		static = group["static_roi_map"][()]
		level = np.bincount(static.ravel(), frames.mean(0).ravel()) / np.maximum(np.bincount(static.ravel()), 1)
		slowing = (ageing - 1) / 200
		clock = np.log1p(slowing * np.arange(200)) / slowing if slowing else np.arange(200)
		for ring in (static > 0) & (static <= 90), static > 90:
		    y, rate = frames[:, ring] / level[static[ring]], 3e7 * q[ring] ** 2 * 2e-3
		    for start in 0, 60, 120:
		        for lag in 1, 2, 4, 8, 16, 40:
		            t = np.arange(start, start + 40)
		            steps = np.outer(clock[t + lag] - clock[t], rate)
		            wanted = 1 + contrast * np.exp(-2 * steps ** stretch).mean()
		            found = ((y[t] * y[t + lag]).mean(1) / y[t].mean(1) / y[t + lag].mean(1)).mean()
		            assert abs(found - wanted) < 0.04 * contrast, (start, lag, found, wanted)
	END
}

@test "diffusion decays at the rate D q^2" {
	follows_law 0.3 1 1
}

@test "stretched and compressed decays" {
	follows_law 0.9 0.5 1
	follows_law 0.2 1.8 1
}

@test "ageing slows the decay during the run" {
	follows_law 0.5 1 8
}

@test "every container holds the same frames" {
	for format in imm imm-raw hdf5 deflate eiger; do
		xpcs-sim --shape 67x71 --frames 9 --photons 2 --format $format -o "odd.$format"
	done
	for format in imm rigaku eiger; do
		xpcs-sim --shape 512x1024 --frames 3 --uniform 0.01 --format $format >"wide.$format"
	done
	py <<-'END'
		odd, wide = files.read_imm("odd.imm"), files.read_imm("wide.imm")
		assert odd.shape == (9, 67, 71) and odd[:, -1, -5:].any() and wide.shape == (3, 512, 1024)
		assert np.array_equal(files.read_imm("odd.imm-raw"), odd)
		for kind in "hdf5", "deflate", "eiger":
		    assert np.array_equal(files.read_stack("odd." + kind), odd), kind
		assert np.array_equal(files.read_rigaku("wide.rigaku"), wide)
		assert np.array_equal(files.read_stack("wide.eiger"), wide)
		assert h5py.File("odd.eiger")[files.DETECTOR + "frame_time"][()] == 1e-3
	END
}

@test "uniform photons are Poisson counts at the occupancy asked for, with every pixel in a bin" {
	for share in 0.001 0.2 0.9; do
		xpcs-sim --uniform $share --shape 200x300 --frames 200 --qmap q.h5 -o "$share.imm"
	done
	py <<-'END'
		for share in 0.001, 0.2, 0.9:
		    frames, mean = files.read_imm(f"{share}.imm"), -np.log1p(-share)
		    noise = 5 * np.sqrt(mean / frames.size)
		    assert abs((frames > 0).mean() - share) < noise and abs(frames.mean() - mean) < noise
		    assert abs(frames.sum(0).var() / (200 * mean) - 1) < 0.05
		group = h5py.File("q.h5")["qmap"]
		assert group["dynamic_roi_map"][()].min() == 1 and group["dynamic_roi_map"][()].max() == 18
		assert group["static_roi_map"][()].max() == 180
	END
}

@test "the bytes follow from the seed, and not from the threads" {
	for format in imm eiger; do
		xpcs-sim --shape 40x50 --frames 50 --format $format -j 1 --qmap q1.h5 -o one
		xpcs-sim --shape 40x50 --frames 50 --format $format -j 5 --qmap q5.h5 -o five
		xpcs-sim --shape 40x50 --frames 50 --format $format --seed 2 -o other
		cmp one five
		cmp q1.h5 q5.h5
		run ! cmp one other
	done
}

@test "options that cannot work are refused" {
	refuses 2 'Rigaku module is 512x1024' xpcs-sim --shape 10x10 -o run.bin
	refuses 2 'one of the units' xpcs-sim --diffusion 5 -o run.imm
	refuses 2 'at most 0.9375' xpcs-sim --contrast 1 -o run.imm
	refuses 2 'from 0.1 to 2' xpcs-sim --stretch 3 -o run.imm
	refuses 2 'below 1' xpcs-sim --uniform 1 -o run.imm
	refuses 2 'is for speckle' xpcs-sim --uniform 0.1 --ageing 2 -o run.imm
	refuses 2 'a file each' xpcs-sim --qmap run.h5 -o run.h5
	refuses 2 'ask for a multiple' xpcs-sim --bins 4 --static-bins 10 -o run.imm
	[ -z "$(ls)" ]
}

@test "a full disk leaves neither frames nor a map" {
	for format in imm eiger; do
		refuses 1 'No space left' xpcs-sim --frames 20 --format $format --qmap q.h5 -o /dev/full
		refuses 1 'too large' bash -c "ulimit -f 200; trap '' XFSZ
			xpcs-sim --frames 40 --format $format --qmap q.h5 -o run"
	done
	[ -z "$(ls)" ]
}

@test "the examples of xpcs-sim(1)" {
	run_examples xpcs-sim.1
}
