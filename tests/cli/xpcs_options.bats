#!/usr/bin/env bats
# Every option of xpcs-map, against numpy's answer.

load common
load xpcs_tools

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	py <<-'END'
		from astropy.io import fits
		random = np.random.default_rng(3)
		frames = files.speckle(150) * (1 + np.arange(150) % 3)[:, None, None].astype("u2")
		frames[[0, 17]] = 0
		pedestal = random.integers(90, 110, frames.shape[1:])
		darks = (pedestal + random.integers(-3, 4, (9,) + pedestal.shape)).astype("u2")
		ccd = (pedestal + 9 * frames + random.integers(-3, 4, frames.shape)).astype("u2")
		flat = random.uniform(0.5, 2, pedestal.shape).astype("f4")
		flat[3, 3], flat[4, 4] = 0, np.nan
		left, right = random.random((2,) + pedestal.shape) > 0.1
		np.savez("all", frames=frames, darks=darks, ccd=ccd, flat=flat, left=left, right=right)
		files.write_strips("q.h5")
		files.write_imm("run.imm", frames)
		files.write_imm("ccd.imm", ccd, sparse=False)
		files.write_imm("darks-first.imm", np.r_[darks, ccd], sparse=False)
		files.write_stack("darks.h5", darks)
		fits.writeto("dark.fits", darks[0])
		files.write_png("dark.png", darks[0, ..., None].astype(">u2"))
		h5py.File("flat.h5", "w").update({"flat": flat, "dark": darks[0]})
		fits.writeto("flat.fits", flat)
		fits.writeto("left.fits", left.astype("u1"))
		files.write_png("right.png", right[..., None].astype("u1"))
	END
}

setup() {
	enter_sandbox
	cp "$BATS_FILE_TMPDIR"/*.* .
}

# gives ANSWER FILE OPTION...: with the q-map first and last, in parts and from a pipe, the options
# give ANSWER.  That is a call of answer(), below, on the arrays of setup_file().
gives() {
	local answer=$1 file=$2
	shift 2
	g2 --qmap q.h5 "$@" "$file" >first.tsv
	g2 --qmap q.h5 "$@" < <(cat "$file") >pipe.tsv
	for part in 3 1 2; do
		xpcs-map --mask q.h5 --part $part/3 "$@" "$file"
	done | xpcs-sort | xpcs-corr | qnorm --qmap q.h5 >last.tsv
	py "$answer" "$*" <<-'END'
		globals().update(np.load("all.npz"))
		binned = h5py.File("q.h5")["qmap/mask"][()]

		def darkened(raw, darks, threshold=0, sigma=0):
		    excess = raw - darks.mean(0)
		    return np.where(excess > threshold + sigma * darks.std(0), excess, 0)

		def answer(frames, stride=1, average=1, normalize=False, bad=(), use=True, period=1e-3):
		    count = len(frames) // (stride * average)
		    taken = np.arange(count * average).reshape(count, average) * stride
		    good = ~np.isin(taken, bad)
		    shares = good / np.maximum(good.sum(1, keepdims=True), 1)
		    frames = np.nan_to_num((frames[taken] * shares[..., None, None]).sum(1)) * (binned & use)
		    if normalize:
		        frames = frames / np.maximum(frames.sum((1, 2), keepdims=True), 1e-30)
		    counts = not any(option in sys.argv[2] for option in ("--dark", "--flat", "--normalize"))
		    counts &= average == 1 or not bad
		    wanted = oracle.multi_tau(frames, "q.h5", bad=np.flatnonzero(~good.any(1)), use=use,
		                              photons=average if counts else np.inf)
		    for path in "first.tsv", "pipe.tsv", "last.tsv":
		        oracle.assert_g2(path, wanted, period * stride * average)

		eval(sys.argv[1])
	END
}

@test "no options" {
	gives 'answer(frames)' run.imm
}

@test "--period overrides the file's, and without either tau is nan" {
	gives 'answer(frames, period=2e-5)' run.imm --period 2e-5
	py <<<'files.write_stack("untimed.h5", files.speckle(4), period=None)'
	[ "$(g2 --qmap q.h5 untimed.h5 | cut -f 5 | sort -u | paste -s -d ' ')" = "nan tau" ]
}

@test "--start and --end" {
	gives 'answer(frames[13:])' run.imm --start 13
	gives 'answer(frames[5:101])' run.imm --start 5 --end 101
	gives 'answer(frames[148:])' run.imm --start 148 --end 150
}

@test "--stride and --average" {
	gives 'answer(frames, stride=4)' run.imm --stride 4
	gives 'answer(frames, average=7)' run.imm --average 7
	gives 'answer(frames[3:140], 3, 2)' run.imm --start 3 --end 140 --stride 3 --average 2
}

@test "--mask, twice" {
	gives 'answer(frames, use=left & right)' run.imm --mask left.fits --mask right.png
}

@test "--flat multiplies, or divides, and masks where it is not positive" {
	gives 'answer(frames * flat, use=flat > 0)' run.imm --flat flat.fits
	gives 'answer(frames / flat.clip(0.1), use=flat > 0)' run.imm --flat flat.h5:/flat --flat-divides
}

@test "--dark from frames, with --threshold and --sigma" {
	gives 'answer(darkened(ccd, darks))' ccd.imm --dark darks.h5
	gives 'answer(darkened(ccd, darks, 1.05, 2))' ccd.imm --dark darks.h5 --threshold 1.05 --sigma 2
	gives 'answer(darkened(ccd, darks, 0, 2.01))' darks-first.imm --dark darks-first.imm --dark-count 9 --start 9 --sigma 2.01
}

@test "--dark from one image, in any format of images" {
	cp dark.fits dark.img
	for dark in dark.fits dark.img dark.png flat.h5:/dark; do
		gives 'answer(darkened(ccd, darks[:1], 4))' ccd.imm --dark $dark --threshold 4
	done
}

@test "--threshold alone" {
	gives 'answer(frames * (frames > 2))' run.imm --threshold 2
}

@test "--normalize, with empty frames" {
	gives 'answer(frames, normalize=True)' run.imm --normalize
	gives 'answer(frames, normalize=True, use=left)' run.imm --normalize --mask left.fits
}

@test "--bad-frames, at the ends too, and counted as the detector counts" {
	gives 'answer(frames, bad=[0, 9, 10, 11, 64, 149])' run.imm --bad-frames 0,9-11 --bad-frames 149,64,10
	gives 'answer(frames[10:], 2, 3, bad=[2, 5, 40, 60, 62, 64])' run.imm --start 10 --stride 2 --average 3 --bad-frames 3,12,15,50,70-74
}

@test "--bad-frames from files, as people save them" {
	g2 --qmap q.h5 --bad-frames 3,10-12 run.imm >wanted
	for list in '3\n10\n11\n12' '\357\273\277frame\r\n3\r\n10 - 12\r\n\r\n' '# beam dump\n10-12 # again\n3\r' \
		'3.000000000000000000e+00\n1.0e+01\n1.1e+01\n1.2e+01\n' '[3, 10, 11, 12]\n' '"3";"10";"11";"12"\n'; do
		printf '%b' "$list" >list
		g2 --qmap q.h5 --bad-frames @list run.imm | cmp - wanted
	done
}

@test "--bad-frames refuses a file that could mean something else" {
	printf '10 12\n40 45\n' >pairs
	printf ',0\n0,3\n1,10\n' >indexed
	printf 'frame,total\n3,17\n' >columns
	printf '0\n0\n1\n0\n' >flags
	printf '3\n4.5\n' >fraction
	refuses 1 'pairs: two columns' xpcs-map --bad-frames @pairs run.imm
	refuses 1 'indexed: two columns' xpcs-map --bad-frames @indexed run.imm
	refuses 1 'columns: line 2: several columns' xpcs-map --bad-frames @columns run.imm
	printf 'frame\nNaN\n7\n' >missing
	refuses 1 "missing: line 2: 'NaN' is not a frame" xpcs-map --bad-frames @missing run.imm
	refuses 1 'flags: holds only 0 and 1' xpcs-map --bad-frames @flags run.imm
	refuses 1 "fraction: line 2: '4.5' is not a frame" xpcs-map --bad-frames @fraction run.imm
}

@test "all corrections at once, in their order" {
	gives 'answer((darkened(ccd, darks, 2.05, 1) * flat)[4:], 2, 2, True, [26], left & (flat > 0))' ccd.imm \
		--dark darks.h5 --threshold 2.05 --sigma 1 --flat flat.fits --mask left.fits --start 4 --stride 2 \
		--average 2 --normalize --bad-frames 30
}

@test "an average too long to be held at once, with a bad frame at its end" {
	xpcs-sim --uniform 0.9 --shape 256x256 --frames 800 --format eiger --bins 1 --static-bins 1 --qmap big-q.h5 -o big.h5
	xpcs-sim --uniform 0.9 --shape 256x256 --frames 800 -o big.imm
	g2 --qmap big-q.h5 --average 200 --bad-frames 399 big.imm >file.tsv
	g2 --qmap big-q.h5 --average 200 --bad-frames 399 <big.imm >pipe.tsv
	py <<-'END'
		frames = files.read_imm("big.imm").reshape(4, 200, 256, 256)
		frames = np.array([members[:199 if i == 1 else 200].mean(0) for i, members in enumerate(frames)])
		for path in "file.tsv", "pipe.tsv":
		    oracle.assert_g2(path, oracle.multi_tau(frames, "big-q.h5", photons=np.inf), tolerance=1e-6)
	END
}

@test "an empty bin gives nan and moves no other bin" {
	py <<-'END'
		labels = h5py.File("q.h5")["qmap/dynamic_roi_map"][()]
		static = h5py.File("q.h5")["qmap/static_roi_map"][()]
		files.write_qmap("unlabelled.h5", labels * (labels != 2), static * (labels != 2))
		h5py.File("hole.h5", "w")["mask"] = labels != 2
		files.write_imm("unlit.imm", np.load("all.npz")["frames"] * (labels != 2))
	END
	g2 --qmap q.h5 run.imm | awk -v OFS='\t' '$1 == 2 { $6 = $7 = $12 = $13 = $14 = "nan"; $8 = $9 = $10 = $11 = 0 } { print }' >wanted
	g2 --qmap unlabelled.h5 run.imm | cmp - wanted
	g2 --qmap q.h5 --mask hole.h5 run.imm | cmp - wanted
	g2 --qmap q.h5 unlit.imm | cmp - wanted
}

@test "the bytes do not depend on the number of threads" {
	xpcs-sim --uniform 0.5 --shape 256x256 --frames 200 --format eiger --qmap big-q.h5 -o big.h5
	for options in "" "--normalize --average 3"; do
		# shellcheck disable=SC2086 # several options
		for threads in 1 5; do
			xpcs-map -j $threads --qmap big-q.h5 $options big.h5 | tee events$threads | xpcs-sort |
				xpcs-corr -j $threads | qnorm >table$threads
		done
		cmp events1 events5
		cmp table1 table5
	done
}

@test "options that cannot work are refused" {
	refuses 2 'must come after' xpcs-map --start 5 --end 5 run.imm
	refuses 1 'only 150 frames' xpcs-map --end 151 run.imm
	refuses 1 'only 150 frames' xpcs-map --end 151 <run.imm
	refuses 1 'leave none' xpcs-map --start 150 run.imm
	refuses 1 'leave none' xpcs-map --average 151 <run.imm
	refuses 1 'frames are 0 to 149' xpcs-map --bad-frames 150 run.imm
	refuses 2 'expected frames from 0' xpcs-map --bad-frames 5-3 run.imm
	refuses 2 'or @FILE' xpcs-map --bad-frames list.txt run.imm
	refuses 2 'need --dark' xpcs-map --sigma 2 run.imm
	refuses 2 'two frames or more' xpcs-map --dark dark.fits --sigma 2 run.imm
	refuses 1 'only 9 frames' xpcs-map --dark darks.h5 --dark-count 10 run.imm
	refuses 2 'needs --flat' xpcs-map --flat-divides run.imm
	refuses 2 'needs files' xpcs-map --part 1/2 <run.imm
	refuses 2 'do not apply' xpcs-map --dataset /x run.imm
	refuses 2 'counts its own frames' xpcs-map --frames 10 run.imm
	refuses 2 'run.imm' xpcs-map -o run.imm run.imm
	refuses 2 'flat.h5' xpcs-map --flat flat.h5:/flat -o flat.h5 run.imm
}
